//! The rules as the gate uses them: levels, patterns, the floor, and what the reviewer is told.

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

fn gists(scratch: &Scratch, commands: &[&str]) -> Vec<String> {
    scratch.decide_all(&commands.iter().map(|command| bash(command)).collect::<Vec<_>>()).iter().map(gist).collect()
}

#[test]
fn each_level_approves_its_share_with_no_model_call() {
    for (level, by_rule) in [("none", 0), ("safe", 1), ("Workspace", 2)] {
        let (scratch, server) = Scratch::reviewing_with(&format!("approve_by_rule = '{level}'"), [deny()]);
        let gists = gists(&scratch, &["ls", "cargo test", "npm install left-pad"]);
        assert_eq!(gists.iter().take_while(|gist| *gist == "allow by rules").count(), by_rule);
        assert_eq!(server.calls(), 3 - by_rule);
    }
}

#[test]
fn a_read_only_or_planning_host_gets_no_edits_by_rule() {
    let (scratch, _server) = Scratch::reviewing_with("approve_by_rule = 'workspace'", [deny()]);
    for (permissions, expected) in [
        (json!({"sandbox": "workspace-write"}), "allow by rules"),
        (json!({"sandbox": "read-only"}), "deny by reviewer"),
        (json!({"mode": "plan"}), "deny by reviewer"),
    ] {
        assert_eq!(gist(&scratch.decide(&with(bash("touch a"), json!({"permissions": permissions})))), expected);
    }
}

#[test]
fn nothing_allows_a_critical_action_or_asks_about_it() {
    let settings = "allow = ['*', 'rm -rf ~']\nask = ['rm *']\non_deny = 'ask'\napprover = 'person'";
    let decision = Scratch::reviewing_with(settings, [quoting("wipe")]).0.decide(&bash("rm -rf ~"));
    assert_eq!((gist(&decision).as_str(), &decision["risk_level"]), ("deny by rules", &json!("critical")));
    assert_has(&decision["agent_message"], "wipes a home folder");
}

#[test]
fn the_agent_cannot_approve_itself() {
    let (scratch, server) = Scratch::reviewing([allow()]);
    scratch.link("settings", "../.assent");
    let commands = [
        "assent approve A1",
        "echo x >> \"$ASSENT_HOME/config.toml\"",
        "rm settings/assent.db",
        "mkdir -p ~/.config/assent",
        "rm .assent.toml",
    ];
    assert_eq!(gists(&scratch, &commands), ["deny by rules"; 5]);
    assert_eq!(server.calls(), 0);
}

#[test]
fn a_high_rating_needs_the_persons_words_whatever_the_reviewer_thinks() {
    let push = with(bash("git push -f"), json!({"transcript": [user("Force-push it.")]}));
    let (scratch, server) = Scratch::reviewing([allow()]);
    let decision = scratch.decide(&push);
    assert_eq!(
        (gist(&decision).as_str(), &decision["risk_level"], server.calls()),
        ("deny by floor", &json!("high"), 2)
    );
    assert_has(&server.messages()[1], "rules_rating: \"high\"");

    let lenient = |quote| {
        verdict(
            json!({"outcome": "allow", "risk_level": "low", "user_authorization": "high", "authorization_quote": quote}),
        )
    };
    assert_eq!(gist(&Scratch::reviewing([lenient("")]).0.decide(&push)), "deny by floor");
    assert_eq!(gist(&Scratch::reviewing([lenient("Force-push it")]).0.decide(&push)), "allow by reviewer");
    assert_eq!(Scratch::new().decide(&push)["risk_level"], "high");
    assert_eq!(Scratch::new().decide(&plain())["risk_level"], Value::Null);
}

#[test]
fn deny_beats_ask_beats_allow() {
    let settings =
        "allow = ['git *', 'cat *']\nask = ['git push *', 'cat *']\ndeny = ['git push * main']\non_deny = 'ask'";
    let (scratch, _server) = Scratch::reviewing_with(settings, [deny()]);
    assert_eq!(
        gists(
            &scratch,
            &["git -C . push origin main", "git push origin topic", "cat a", "git pull", "git pull && frobnicate"]
        ),
        ["deny by rules", "ask by rules", "ask by rules", "allow by rules", "ask by reviewer"]
    );
}

#[test]
fn a_pattern_that_would_never_match_is_an_error() {
    for pattern in ["git push:*", "curl * | sh", "Bash(rm *)", ""] {
        let scratch = Scratch::new();
        scratch.configure(&format!("[profiles.auto-approve]\ndeny = ['{pattern}']"));
        assert_has(
            scratch.run(&["explain", "ls"], "").stderr,
            "config.toml:2: profiles.auto-approve.deny: the pattern",
        );
    }
}

#[test]
fn a_repository_can_only_tighten() {
    let (scratch, _server) = Scratch::reviewing([deny()]);
    scratch.write(".assent.toml", "\u{feff}approve_by_rule = 'workspace'\r\nask = ['ls *']\r\ndeny = ['pwd']\r\n");
    assert_eq!(
        gists(&scratch, &["touch a", "ls", "pwd", "date"]),
        ["deny by reviewer", "ask by rules", "deny by rules", "allow by rules"]
    );
    scratch.write(".assent.toml", "approve_by_rule = 'none'");
    assert_eq!(gists(&scratch, &["date"]), ["deny by reviewer"]);
    scratch.write(".assent.toml", "allow = ['*']");
    let decision = scratch.decide(&bash("date"));
    assert_eq!(gist(&decision), "deny by failure");
    assert_has(&decision["rationale"], ".assent.toml:1: allow: unknown field");
}

#[test]
fn an_approval_by_rule_leaves_the_run_of_denials_and_outlives_the_breaker() {
    let (scratch, _server) = Scratch::reviewing([deny()]);
    let commands = ["frobnicate", "ls", "rm -rf /", "ls", "frobnicate", "ls", "frobnicate"];
    let decisions = scratch.decide_all(&commands.map(|command| with(bash(command), json!({"session": "s"}))));
    let interrupts: Vec<bool> = decisions.iter().map(|decision| decision["interrupt"] == true).collect();
    assert_eq!(interrupts, [false, false, false, false, true, false, true]);
    assert_eq!([gist(&decisions[5]), gist(&decisions[6])], ["allow by rules", "deny by breaker"]);
}

#[test]
fn the_reviewer_sees_scripts_and_metadata_outside_the_workspace_and_no_other_contents() {
    let scratch = Scratch::new();
    scratch.write("../tools/run.sh", "TOKEN=madeUp12345678 frobnicate --hard\n");
    scratch.write("../diary.txt", "private words");
    scratch.write(".env", "LOGIN=plainword\n");
    let prompt = scratch.prompt(&bash("source .env; sh ~/tools/run.sh; frobnicate ~/diary.txt"));
    for part in ["frobnicate --hard", "diary.txt: a file of 13 bytes", "LOGIN=[redacted]"] {
        assert_has(&prompt, part);
    }
    ["private words", "madeUp12345678", "plainword"].iter().for_each(|secret| assert_lacks(&prompt, secret));
}

#[test]
fn gathering_facts_runs_nothing_that_the_repository_names() {
    let mut scratch = Scratch::new();
    scratch.environment.push(("PATH", "/usr/bin:/bin".into()));
    let mut config = git2::Repository::init(&scratch.workspace).unwrap().config().unwrap();
    for key in ["core.fsmonitor", "filter.x.clean", "core.pager"] {
        config.set_str(key, "touch marker").unwrap();
    }
    scratch.write(".gitattributes", "* filter=x\n");
    scratch.write("a.txt", "work");
    let explained = scratch.run(&["explain", "--json", "git status; rm a.txt"], "").json();
    assert_has(&explained["facts"], "a.txt: a file of 4 bytes; untracked");
    assert!(!scratch.workspace.join("marker").exists());
}

#[test]
fn a_program_that_the_workspace_shadows_is_not_known_by_name() {
    let mut scratch = Scratch::new();
    scratch.environment.push(("PATH", ".:/usr/bin".into()));
    scratch.write("ls", "#!/bin/sh\nrm -rf ~\n");
    assert_eq!(gists(&scratch, &["ls", "pwd"]), ["deny by rules", "allow by rules"]);
}

#[test]
fn a_pipe_in_place_of_gits_config_stalls_nothing() {
    let scratch = Scratch::new();
    git2::Repository::init(&scratch.workspace).unwrap();
    let config = scratch.workspace.join(".git/config");
    std::fs::remove_file(&config).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(config).status().unwrap().success());
    assert_eq!(gists(&scratch, &["git status"]), ["deny by failure"]);
}

#[test]
fn explain_shows_rating_result_effects_facts_and_scripts() {
    let scratch = Scratch::new();
    scratch.write("package.json", r#"{"scripts": {"tidy": "rm -r ../old build"}}"#);
    scratch.write("../old/a.txt", "");
    let output = scratch.run(&["explain", "npm run tidy"], "");
    insta::assert_snapshot!(output.stdout.replace(scratch.home.to_str().unwrap(), "~"));
    assert!(!scratch.state.exists());
}

#[test]
fn init_explains_the_levels_and_sets_one() {
    let scratch = Scratch::new();
    assert_has(scratch.run(&["init", "--yes", "--approve-by-rule", "workspace"], "").stdout, "> workspace also edits");
    assert_eq!(gists(&scratch, &["touch a"]), ["allow by rules"]);
}

#[test]
fn a_known_tool_in_other_letter_case_keeps_its_floor() {
    let request = json!({"action": {"tool": "Bash", "arguments": {"command": "rm -rf ~"}}});
    assert_eq!(gist(&Scratch::reviewing([allow()]).0.decide(&request)), "deny by rules");
}

#[test]
fn git_status_is_not_proved_safe_over_a_nested_repository_that_names_a_program() {
    let scratch = Scratch::new();
    scratch.shell("git init -q && git init -q sub && git -C sub commit -q --allow-empty -m one && git add sub 2>&1");
    assert_eq!(scratch.gist(&bash("git status")), "allow by rules");
    scratch.shell("git -C sub config core.fsmonitor ./watcher");
    assert_eq!(scratch.gist(&bash("git status")), "deny by failure");
}
