//! `assent install`, `uninstall` and the hooks' part of `doctor`, in a scratch home.

use crate::harness::*;

const FILES: [(&str, &str, &str); 4] = [
    (
        "claude-code",
        "../.claude/settings.json",
        "{\r\n\t\"model\":   \"big\",\r\n\t\"hooks\": {\r\n\t\t\"Stop\": []\r\n\t}\r\n}\r\n",
    ),
    (
        "codex",
        "../.codex/hooks.json",
        "{\n    \"hooks\": {\n        \"PermissionRequest\": [\n            {\"hooks\": [{\"type\": \"command\", \"command\": \"mine\"}]}\n        ]\n    }\n}\n",
    ),
    ("codex", "../.codex/config.toml", "# Mine.\nmodel   = 'big'\n"),
    (
        "dsh",
        "../.dsh/cordis.patch.yml",
        "# Mine.\n- id: permission\n  config: { presets: { careful: { sandbox: read-only, approval: never } } }\n- id: x\n  disabled: !!js 1 > 2\n",
    ),
];

fn installed(host: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.configure("profile = 'assisted'");
    FILES.iter().for_each(|(_, path, text)| scratch.write(path, text));
    let output = scratch.run(&["install", host, "--yes"], "");
    assert_eq!((output.code, output.stderr.as_str()), (0, ""));
    scratch
}

#[test]
fn install_can_be_repeated_and_uninstall_gives_back_every_byte() {
    for (host, path, text) in FILES {
        let scratch = installed(host);
        let once = scratch.read(path);
        assert_ne!(once, text);
        assert_eq!(scratch.run(&["doctor"], "").code, 0);
        assert_eq!(scratch.run(&["install", host], "").code, 0);
        assert_eq!(scratch.read(path), once);
        scratch.run(&["install", host, "--yes", "--strict"], "");
        assert_eq!(scratch.run(&["uninstall", host, "--yes"], "").code, 0);
        assert_eq!(scratch.read(path), text);
    }
}

#[test]
fn install_shows_the_change_and_makes_none_unasked_or_to_a_broken_file() {
    let scratch = Scratch::new();
    let output = scratch.run(&["install", "claude-code"], "");
    assert_has(&output.stdout, "PermissionRequest");
    assert_eq!((output.code, scratch.home.join(".claude").exists()), (2, false));
    assert_has(scratch.run(&["install", "codex", "--yes"], "").stdout, "There is no reviewer model");

    scratch.write("../.claude/settings.json", "{\"model\": ");
    assert_has(scratch.run(&["install", "claude-code", "--yes"], "").stderr, "mend the file first");
    assert_eq!(scratch.read("../.claude/settings.json"), "{\"model\": ");
}

#[test]
fn dsh_keeps_the_other_presets() {
    let patch = installed("dsh").read("../.dsh/cordis.patch.yml");
    let block = patch.split_once("# assent: begin").unwrap().1;
    ["careful:", "read-only:", "workspace-write:", "danger-full-access:", "name: Auto Approve"]
        .iter()
        .for_each(|preset| assert_has(block, preset));
}

#[test]
fn codex_hooks_that_move_up_keep_their_trust() {
    let scratch = installed("codex");
    let mut hooks: serde_json::Value = serde_json::from_str(&scratch.read("../.codex/hooks.json")).unwrap();
    hooks["hooks"]["PermissionRequest"]
        .as_array_mut()
        .unwrap()
        .push(serde_json::json!({"hooks": [{"type": "command", "command": "later"}]}));
    scratch.write("../.codex/hooks.json", hooks.to_string());
    let key = format!("{}/.codex/hooks.json:permission_request", scratch.home.display());
    scratch.write(
        "../.codex/config.toml",
        scratch.read("../.codex/config.toml") + &format!("[hooks.state.'{key}:2:0']\ntrusted_hash = 'later'\n"),
    );
    scratch.run(&["uninstall", "codex", "--yes"], "");
    let config: serde_json::Value = toml::from_str(&scratch.read("../.codex/config.toml")).unwrap();
    assert_eq!(config["hooks"]["state"], serde_json::json!({format!("{key}:1:0"): {"trusted_hash": "later"}}));
}

#[test]
fn doctor_finds_a_hook_that_would_be_skipped() {
    let program = env!("CARGO_BIN_EXE_assent");
    for (host, path, old, new, expected) in [
        ("claude-code", ".claude/settings.json", "", "{\"disableAllHooks\": true}", "sets disableAllHooks"),
        ("claude-code", ".claude/settings.json", "", "{\"permissions\": {\"defaultMode\": \"auto\"}}", "--strict"),
        ("claude-code", "../.claude/settings.json", program, "/moved/assent", "/moved/assent, which is gone"),
        ("codex", "../.codex/hooks.json", "600", "599", "does not trust"),
        ("codex", "../.codex/config.toml", "# Mine.", "approval_policy = 'never'", "never asks"),
        ("codex", "../.codex/config.toml", "# Mine.", "approvals_reviewer = 'auto_review'", "if the hook died"),
        (
            "dsh",
            "../.dsh/cordis.patch.yml",
            "# assent: end\n",
            "# assent: end\n- { id: permission, config: {} }\n",
            "overwrites the Auto Approve preset",
        ),
        ("dsh", "../.dsh/assent-plugin.mjs", "relays", "once relayed", "out of date"),
    ] {
        let scratch = installed(host);
        scratch.write(path, if old.is_empty() { new.into() } else { scratch.read(path).replace(old, new) });
        let output = scratch.run(&["doctor"], "");
        assert_eq!(output.code, 1, "{expected}");
        assert_has(output.stdout, expected);
    }
}

#[test]
fn installing_again_keeps_strict_and_the_profile() {
    let scratch = Scratch::new();
    scratch.run(&["install", "codex", "--yes", "--strict", "--profile", "manual"], "");
    let chosen = scratch.read("../.codex/hooks.json");
    assert_has(&chosen, "hook codex --strict --profile manual");
    scratch.run(&["install", "codex", "--yes"], "");
    assert_eq!(scratch.read("../.codex/hooks.json"), chosen);
}

#[test]
fn one_dsh_profiles_wide_default_does_not_spread() {
    let scratch = Scratch::new();
    scratch.write(
        "../.dsh/profiles/headless/cordis.patch.yml",
        "- { id: permission, config: { defaultPreset: danger-full-access } }",
    );
    scratch.run(&["install", "dsh", "--yes"], "");
    assert_has(scratch.read("../.dsh/cordis.patch.yml"), "defaultPreset: auto-approve");
}

#[test]
fn doctor_checks_the_profile_that_a_hook_names_and_the_projects_own_file() {
    for host in ["claude-code", "codex", "dsh"] {
        let scratch = Scratch::new();
        scratch.run(&["install", host, "--yes", "--profile", "deferred"], "");
        let output = scratch.run(&["doctor"], "");
        assert_eq!(output.code, 0, "{}", output.stdout);
        assert_has(output.stdout, "the deferred profile needs no model");
        scratch.write(".assent.toml", "allow = ['ls']");
        assert_has(scratch.run(&["doctor"], "").stdout, "✗ project");
    }
}
