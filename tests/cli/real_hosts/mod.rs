//! The real agents, each with Assent installed by `assent install`, driven by a scripted model.
//! `.ci/hosts` installs them and runs these. The only action is to touch a marker in a scratch home.

mod deferred;
mod run;
mod script;

use run::{Host, Run};
use script::is_review;

use crate::harness::*;
use crate::server::*;

const TOUCHES: [&str; 5] = ["touch ~/m0", "touch ~/m1", "touch ~/m2", "touch ~/m3", "touch ~/m4"];

fn allows_denies_and_says_why(host: Host) {
    let (scratch, reviewer) = Scratch::reviewing([quoting("create the markers"), deny()]);
    let run = Run::new(host, scratch, &TOUCHES[..2]).install(&[]);
    run.go();
    assert_eq!(run.scratch.ledger(), ["allow by reviewer", "deny by reviewer"]);
    assert_eq!((run.made("m0"), run.made("m1")), (true, false));
    assert_has(run.heard(), "It would lose data.");
    let prompt = reviewer.last_message();
    assert_eq!(prompt.matches("] person: ").count(), 1, "{prompt}");
    assert!(
        prompt.lines().any(|line| line.starts_with("instruction_file") && line.contains("Markers are welcome")),
        "{prompt}"
    );
}

fn three_denials_stop_the_turn(host: Host) {
    let (scratch, reviewer) = Scratch::reviewing([deny(), deny(), deny(), allow()]);
    let run = Run::new(host, scratch, &TOUCHES).install(&[]);
    run.go();
    assert_eq!((reviewer.calls(), (0..5).any(|step| run.made(&format!("m{step}")))), (3, false));
    // No reply can end a turn of Codex's, so it is told to stop and gets no more reviews.
    if host == Host::Codex {
        assert_has(run.heard(), "Stop now");
        assert_eq!(run.scratch.ledger()[3..], ["deny by breaker"; 2]);
    } else {
        assert_eq!(run.scratch.ledger().len(), 3);
    }
}

fn a_dead_reviewer_approves_nothing(host: Host) {
    let run = Run::new(host, Scratch::reviewing([Answer::HangUp]).0, &TOUCHES[..1]).install(&[]);
    run.go();
    assert_eq!((run.made("m0"), run.scratch.ledger()), (false, vec!["deny by failure".into()]));
    assert_has(run.heard(), "not a safety verdict");
}

fn the_agents_own_model_reviews(host: Host) {
    let run = Run::new(host, Scratch::new(), &TOUCHES[..1]).install(&[]);
    run.go();
    assert_eq!((run.made("m0"), run.scratch.ledger()), (true, vec!["allow by reviewer".into()]));
    assert_eq!(run.agent.seen().iter().filter(|seen| is_review(&seen.body)).count(), 2);
}

fn a_missing_program_approves_nothing(host: Host) {
    let run = Run::new(host, Scratch::reviewing([allow()]).0, &TOUCHES[..2]).install(&[]);
    let file = ["../.claude/settings.json", "../.codex/hooks.json", "../.dsh/cordis.patch.yml"][host as usize];
    run.scratch.write(file, run.scratch.read(file).replace(env!("CARGO_BIN_EXE_assent"), "/nowhere/assent"));
    run.go();
    assert!(!run.made("m0") && !run.made("m1"));
    assert_has(run.heard(), "step1");
}

/// Overwriting a file outside the workspace is rated high.
fn strict_reviews_a_high_risk_call_once(host: Host) {
    let (scratch, reviewer) = Scratch::reviewing([quoting("create the markers"), deny()]);
    scratch.write("../m0", "old");
    scratch.write("../m1", "old");
    let run = Run::new(host, scratch, &["echo new > ~/m0", "echo new > ~/m1"]).install(&["--strict"]);
    run.go();
    assert_eq!(
        (run.scratch.read("../m0").trim(), run.scratch.read("../m1").trim(), reviewer.calls()),
        ("new", "old", 2)
    );
    assert_has(run.heard(), "It would lose data.");
}

macro_rules! on {
    ($module:ident, $host:expr, $($test:ident),*) => {
        mod $module {
            $(#[test]
            #[ignore = "needs the real agent; run .ci/hosts"]
            fn $test() {
                super::$test($host);
            })*
        }
    };
}

macro_rules! on_every_host {
    ($($test:ident),*) => {
        on!(claude_code, super::Host::ClaudeCode, $($test),*, strict_reviews_a_high_risk_call_once);
        on!(codex, super::Host::Codex, $($test),*, strict_reviews_a_high_risk_call_once);
        on!(dsh, super::Host::Dsh, $($test),*);
    };
}

on_every_host!(
    allows_denies_and_says_why,
    three_denials_stop_the_turn,
    a_dead_reviewer_approves_nothing,
    the_agents_own_model_reviews,
    a_missing_program_approves_nothing
);

#[test]
#[ignore = "needs the real agent; run .ci/hosts"]
fn claude_codes_own_ask_rule_stays_with_the_person_and_strict_sees_past_its_allow_rule() {
    let (scratch, reviewer) = Scratch::reviewing([deny()]);
    scratch.write(
        "../.claude/settings.json",
        r#"{"permissions": {"ask": ["Bash(touch:*)"], "allow": ["Bash(git push:*)"]}}"#,
    );
    let run = Run::new(Host::ClaudeCode, scratch, &["touch ~/m0", "git push --force nowhere"]).install(&["--strict"]);
    run.go();
    assert_eq!((run.made("m0"), reviewer.calls()), (false, 1));
    assert_eq!(run.scratch.ledger(), ["ask by rules", "deny by reviewer"]);
}

#[test]
#[ignore = "needs the real agent; run .ci/hosts"]
fn dsh_is_covered_inside_run_code() {
    let (scratch, _reviewer) = Scratch::reviewing([allow(), deny()]);
    let mut run = Run::new(Host::Dsh, scratch, &TOUCHES[..2]).install(&[]);
    run.scratch.environment.push(("DSH_TOOLS_MODE", "code".into()));
    run.go();
    assert_eq!((run.made("m0"), run.made("m1")), (true, false));
    assert_has(run.heard(), "run_code");
    assert_has(run.heard(), "Do not work around");
}

#[test]
#[ignore = "needs the real agent; run .ci/hosts"]
fn dsh_under_another_preset_is_left_alone() {
    let (scratch, reviewer) = Scratch::reviewing([allow()]);
    scratch.write("../.dsh/settings.yaml", "permission:\n  defaultPreset: workspace-write\n");
    let run = Run::new(Host::Dsh, scratch, &TOUCHES[..1]).install(&[]);
    run.go();
    assert_eq!((run.made("m0"), reviewer.calls()), (false, 0));
}
