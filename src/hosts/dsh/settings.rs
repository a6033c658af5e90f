//! DSH's settings: the plugin's file, and a block in the patch that applies to every profile.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::hosts::{Change, Hook, Host, check_program, folder};
use crate::json::Lenient;

const PLUGIN: &str = include_str!("plugin.mjs");
const PATCH_FILE: &str = "cordis.patch.yml";
const PRESET: &str = "auto-approve";
pub(super) const DEFERRED: &str = "deferred";
const BEGIN: &str =
    "# assent: begin. `assent install dsh` replaces this block, and `assent uninstall dsh` removes it.\n";
const END: &str = "# assent: end\n";
const MAX_FILE_BYTES: u64 = 4 << 20;

pub(super) fn home() -> PathBuf {
    folder("DSH_HOME", ".dsh")
}

/// The plugin, with the tools' schemas written in.
fn plugin() -> String {
    PLUGIN.replace("const TOOLS = []", &format!("const TOOLS = {}", json!(crate::approvals::tools::specs())))
}

fn plugin_path() -> PathBuf {
    home().join("assent-plugin.mjs")
}

/// The patch file's text before Assent's block, the block, and the text after it.
fn split(text: &str) -> (&str, &str, &str) {
    let parts =
        text.split_once(BEGIN.trim_end()).and_then(|(before, rest)| Some((before, rest.split_once(END.trim_end())?)));
    parts.map_or((text, "", ""), |(before, (block, after))| {
        (before, block, after.trim_start_matches('\r').strip_prefix('\n').unwrap_or(after))
    })
}

fn yaml(text: &str) -> Result<Value, String> {
    let parsed: serde_norway::Value = serde_norway::from_str(text).map_err(|error| error.to_string())?;
    serde_json::to_value(parsed).map_err(|error| error.to_string())
}

fn yaml_file(path: &Path) -> Value {
    crate::text::read_file(path, MAX_FILE_BYTES).ok().and_then(|text| yaml(&text).ok()).unwrap_or_default()
}

fn permission_rows(patch: &Value) -> impl Iterator<Item = &Value> {
    patch.list("").iter().filter(|row| row.text("/id") == "permission").map(|row| row.at("/config"))
}

/// A patch replaces a row's whole config, so Assent's must repeat every preset that there is: the
/// stock ones, and those of each profile, of its bundles, and of the user's own patch.
fn permission_config(own_patch: &Value) -> Value {
    let mut presets = Map::new();
    for (mode, approval) in [("read-only", "ask"), ("workspace-write", "ask"), ("danger-full-access", "never")] {
        presets.insert(mode.into(), json!({"sandbox": mode, "approval": approval}));
    }
    let mut profiles: Vec<PathBuf> =
        home().join("profiles").read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    profiles.sort();
    let mut patches = Vec::new();
    for profile in profiles {
        let manifest = yaml_file(&profile.join("package.json"));
        let bundles = manifest
            .list("/dsh/profile/bundles")
            .iter()
            .map(|bundle| profile.join("node_modules").join(bundle.text("")));
        patches.extend(
            bundles.map(|bundle| {
                yaml_file(&bundle.join(yaml_file(&bundle.join("package.json")).text("/dsh/bundle/patch")))
            }),
        );
        patches.push(yaml_file(&profile.join(PATCH_FILE)));
    }
    let mut default = json!(PRESET);
    for config in patches.iter().chain([own_patch]).flat_map(permission_rows) {
        presets.extend(config.at("/presets").as_object().cloned().unwrap_or_default());
        // This row holds for every profile, so one profile's default may narrow it and never widen it.
        let is_narrow =
            |name: &&Value| presets.get(name.text("")).is_some_and(|preset| preset.text("/sandbox") == "read-only");
        default = config.get("defaultPreset").filter(is_narrow).cloned().unwrap_or(default);
    }
    let default =
        permission_rows(own_patch).filter_map(|config| config.get("defaultPreset")).last().unwrap_or(&default);
    for (key, name, description) in [
        (PRESET, "Auto Approve", "Assent answers approval requests: by rule, or by a reviewer model."),
        (DEFERRED, "Deferred", "Requests wait for you in `assent inbox`, and the agent goes on with other work."),
    ] {
        presets.insert(
            key.into(),
            json!({"sandbox": "workspace-write", "approval": "ask", "name": name, "description": description}),
        );
    }
    json!({"presets": presets, "defaultPreset": default})
}

pub(in crate::hosts) fn plan(hook: Option<&Hook>) -> Result<Vec<Change>, String> {
    if hook.is_some_and(|hook| hook.is_strict) {
        return Err("--strict is for claude-code and codex".into());
    }
    let mut patch = Change::to(home().join(PATCH_FILE))?;
    let (before, block, after) = split(patch.before.as_deref().unwrap_or_default());
    let own = format!("{before}{after}");
    let Some(hook) = hook else {
        let after = if block.is_empty() { patch.before.clone() } else { Some(own).filter(|text| !text.is_empty()) };
        // DSH takes a file of nothing but comments for a broken one.
        let is_bare = |text: &String| !block.is_empty() && yaml(text).is_ok_and(|rows| rows.is_null());
        patch.after = after.map(|text| if is_bare(&text) { text + "[]\n" } else { text });
        return Ok(vec![patch, Change { after: None, ..Change::to(plugin_path())? }]);
    };

    let own_rows = yaml(&own).map_err(|error| patch.problem(error))?;
    let row = json!({"id": "assent", "name": plugin_path(), "config": {"command": hook.program, "args": hook.arguments(Host::Dsh)}});
    let rows = json!([{"id": "permission", "config": permission_config(&own_rows)}, {"insert": [row]}]);
    let mut text: String = own.split_inclusive('\n').filter(|line| line.trim_end() != "[]").collect();
    text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
    text += &format!("{BEGIN}{}{END}", serde_norway::to_string(&rows).map_err(|error| error.to_string())?);
    if yaml(&text).ok().is_none_or(|all| all.list("").len() != own_rows.list("").len() + 2) {
        return Err(
            patch.problem("rows cannot be added to it; write it as a list with one `- ` at the start of each row")
        );
    }
    patch.after = Some(text);
    Ok(vec![Change { after: Some(plugin()), ..Change::to(plugin_path())? }, patch])
}

pub(in crate::hosts) fn profile() -> Option<String> {
    let patch = Change::to(home().join(PATCH_FILE)).ok()?.before?;
    let rows = yaml(split(&patch).1).ok()?;
    rows.list("/1/insert/0/config/args").iter().skip_while(|word| *word != "--profile").nth(1)?.filled("")
}

pub(in crate::hosts) fn faults() -> Result<Option<Vec<String>>, String> {
    let patch = Change::to(home().join(PATCH_FILE))?;
    let (before, block, after) = split(patch.before.as_deref().unwrap_or_default());
    if block.is_empty() {
        return Ok(None);
    }
    let parse = |text: &str| yaml(text).map_err(|error| patch.problem(error));
    let (rows, all) = (parse(block)?, parse(patch.before.as_deref().unwrap_or_default())?);
    let config = permission_rows(&all).last().cloned().unwrap_or_default();
    let wanted = permission_config(&parse(&format!("{before}{after}"))?);
    let default = yaml_file(&home().join("settings.yaml"))
        .filled("/permission/defaultPreset")
        .or(config.filled("/defaultPreset"));
    let faults = [
        (
            config.at("/presets").get(PRESET).is_none(),
            "a later row overwrites the Auto Approve preset; run `assent install dsh`",
        ),
        (
            config.at("/presets").get(PRESET).is_some() && config.at("/presets") != wanted.at("/presets"),
            "presets that were added since the install are hidden by it; run `assent install dsh`",
        ),
        (
            Change::to(plugin_path())?.before != Some(plugin()),
            "the plugin is missing or out of date; run `assent install dsh`",
        ),
        (
            !matches!(default.as_deref(), Some(PRESET | DEFERRED)),
            "new sessions start under another preset; use `/permission auto-approve`, or make it the default in DSH's settings",
        ),
    ];
    let faults = faults.into_iter().filter(|(is_so, _)| *is_so).map(|(_, fault)| fault.to_owned());
    Ok(Some(check_program(rows.text("/1/insert/0/config/command"), Host::Dsh).into_iter().chain(faults).collect()))
}
