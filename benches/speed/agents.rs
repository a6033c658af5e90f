//! Beside the real agents: Assent's review against Codex's own, and the runner against all three.

use std::time::Duration;

use serde_json::Value;

use crate::harness::Scratch;
use crate::measure::{median, timed};
use crate::run::{Host, Run, TASK};
use crate::script::{Step, is_codex_review};
use crate::server::{Seen, allow, prose, runs};

const SOURCE: &str = include_str!("../../src/gate/mod.rs");

/// All the text of a request, in its order, with the tools first as providers put them.
fn prompt(seen: &Seen) -> String {
    fn texts(value: &Value) -> String {
        match value {
            Value::Array(items) => items.iter().map(texts).collect(),
            Value::Object(fields) => {
                fields.iter().filter(|(name, _)| !name.ends_with("id")).map(|(_, field)| texts(field)).collect()
            }
            other => other.as_str().map(|text| format!("{text}\n")).unwrap_or_default(),
        }
    }
    seen.body["tools"].to_string()
        + &["instructions", "system", "input", "messages"].map(|name| texts(&seen.body[name])).concat()
}

fn tokens(text: &str) -> usize {
    tiktoken_rs::cl100k_base_singleton().encode_ordinary(text).len()
}

/// The median tokens of a review: all, and those after what it shares with the one before.
fn cost(reviews: &[Seen]) -> [usize; 2] {
    let prompts: Vec<String> = reviews.iter().map(prompt).collect();
    let fresh = |pair: &[String]| {
        let shared = pair[0].bytes().zip(pair[1].bytes()).take_while(|(old, new)| old == new).count();
        tokens(pair[1].split_at(pair[1].floor_char_boundary(shared)).1)
    };
    [median(prompts.iter().map(|text| tokens(text))), median(prompts.windows(2).map(fresh))]
}

/// Codex reads three pieces of a source file before each call that needs approval.
fn codex(approvals: usize, is_assent: bool) -> (Duration, [usize; 2]) {
    let (scratch, reviewer) = Scratch::reviewing([allow()]);
    scratch.write("gate.rs", SOURCE);
    let read = |at: usize| Step::Inside(format!("sed -n {},{}p gate.rs", at % 7 * 30 + 1, at % 7 * 30 + 40));
    let touch = |at| Step::Outside(format!("touch {}/m{at}", scratch.home.display()));
    let steps = (0..approvals).flat_map(|at| [read(3 * at), read(3 * at + 1), read(3 * at + 2), touch(at)]).collect();
    let mut run = Run::taking(Host::Codex, scratch, steps);
    if is_assent {
        run = run.install(&[]);
    } else {
        run.scratch.write(
            "../.codex/config.toml",
            run.scratch.read("../.codex/config.toml") + "approvals_reviewer = 'auto_review'\n",
        );
    }
    timed(run.command(), "");
    assert!(run.made(&format!("m{}", approvals - 1)));
    let (own_reviews, steps): (Vec<_>, Vec<_>) =
        run.agent.seen().into_iter().partition(|seen| is_codex_review(&seen.body));
    let gaps: Vec<Duration> = steps.windows(2).map(|pair| pair[1].at - pair[0].at).collect();
    (median(gaps.into_iter().skip(3).step_by(4)), cost(&if is_assent { reviewer.seen() } else { own_reviews }))
}

pub fn run() {
    if std::env::var_os("HOST_MODULES").is_none() {
        return println!("Run `.ci/hosts --bench` for this part.");
    }
    println!("In Codex, a step that needs approval: its time, and a review's tokens, all and not cached");
    for approvals in [6, 60] {
        let [own, peer] = [true, false].map(|is_assent| codex(approvals, is_assent));
        let ratio = |at: usize| own.1[at] as f64 / peer.1[at] as f64;
        println!(
            "  {approvals:2} approvals: Assent {own:.0?}, Codex's reviewer {peer:.0?}, ratios {:.2}, {:.2}, {:.2}",
            own.0.div_duration_f64(peer.0),
            ratio(0),
            ratio(1)
        );
    }
    println!("A task of reading commands: its time, median of 5, and the tokens of its first request");
    for count in [3, 30] {
        let own = || {
            let (scratch, agent, _reviewer) =
                Scratch::running([vec![runs("ls"); count], vec![prose("Done.")]].concat(), [allow()]);
            scratch.shell("git init -q && echo Markers are welcome here. > AGENTS.md");
            (timed(scratch.assent(&["run", TASK]), "Done."), tokens(&prompt(&agent.seen()[0])))
        };
        println!("  {count:2} commands: assent run {:.0?}", median((0..5).map(|_| own())));
        for (name, host) in [("Claude Code", Host::ClaudeCode), ("Codex", Host::Codex), ("DSH", Host::Dsh)] {
            let peer = || {
                let run = Run::taking(host, Scratch::new(), vec![Step::Inside("ls".into()); count]);
                let took = timed(run.command(), "");
                assert!(run.agent.calls() > count);
                (took, tokens(&prompt(&run.agent.seen()[0])))
            };
            println!("  {count:2} commands: {name} {:.0?}", median((0..5).map(|_| peer())));
        }
    }
}
