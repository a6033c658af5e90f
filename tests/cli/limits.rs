//! Input past the stated limits, and a store that cannot be written.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::*;

/// Runs the binary after some `ulimit` commands, with `input` and then `filler` without end.
fn limited(scratch: &Scratch, limits: &str, arguments: &[&str], input: &str, filler: &str) -> Output {
    let mut command = scratch.command("/bin/sh");
    command.args(["-c", &format!("{limits}; exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_assent")]).args(arguments);
    let mut child = command.spawn().unwrap();
    let (mut stdin, input, filler) = (child.stdin.take().unwrap(), input.to_owned(), filler.repeat(1 << 16));
    let endless = std::iter::repeat(filler).take_while(|filler| !filler.is_empty());
    std::thread::spawn(move || {
        [input].into_iter().chain(endless).try_for_each(|part| stdin.write_all(part.as_bytes()))
    });
    finish(child)
}

const GIBIBYTE: &str = "ulimit -v 1048576";

#[test]
fn an_endless_or_bottomless_request_is_refused_within_a_gibibyte() {
    let start = r#"{"action": {"tool": "x", "arguments": {"a": "#;
    let (many, deep) = (format!("[{}0]}}}}}}", "0,".repeat(20_000_000)), "[".repeat(100_000));
    for (rest, filler, problem) in
        [("\"", "a", "64 MiB"), (&many, "", "1,000,000 values"), (&deep, "", "recursion limit")]
    {
        let output = limited(&Scratch::new(), GIBIBYTE, &["review"], &format!("{start}{rest}"), filler);
        assert_eq!(output.code, 2, "{}", output.stderr);
        assert_has(output.stderr, problem);
        let output = limited(&Scratch::new(), GIBIBYTE, &["hook", "claude-code"], &format!("{start}{rest}"), filler);
        assert_has(&output.stdout, r#""behavior":"deny""#);
        assert_has(output.stdout, problem);
    }
}

#[test]
fn an_oversized_log_or_command_fails_the_review_within_a_gibibyte() {
    let (scratch, reviewer) = Scratch::reviewing([crate::server::allow()]);
    let log = scratch.home.join("log.jsonl");
    let hook = |command: &str| {
        let payload = json!({"transcript_path": log, "tool_name": "Bash", "tool_input": {"command": command}});
        limited(&scratch, GIBIBYTE, &["hook", "claude-code"], &payload.to_string(), "").stdout
    };
    assert_has(hook(&format!("echo {}", "$(echo ".repeat(200_000))), r#""behavior":"deny""#);
    for (bytes, problem) in [(3 << 30, "2 GiB"), (40 << 20, "32 MiB")] {
        std::fs::File::create(&log).unwrap().set_len(bytes).unwrap();
        assert_has(hook("frob"), problem);
    }
    assert_eq!(reviewer.calls(), 0);
}

/// A store with a request that waits and one that is granted. `spoilt` decides under some fault, which then passes.
#[track_caller]
fn approves_nothing_and_loses_nothing(remedy: &str, spoilt: impl FnOnce(&Scratch, &str) -> Output) {
    let scratch = Scratch::deferring("");
    scratch.decide_all(&["frob a", "frob b"].map(asked));
    scratch.answer("A2", json!({"choice": "once"})).unwrap();
    let decisions = spoilt(&scratch, &stream(&[bash("ls"), asked("frob b")])).json_lines();
    assert_eq!(decisions.iter().map(gist).collect::<Vec<_>>(), ["deny by failure"; 2]);
    decisions.iter().for_each(|decision| assert_has(&decision["rationale"], remedy));
    assert_eq!((scratch.waiting(), scratch.gist(&asked("frob b"))), (vec![Value::from("A1")], "allow by grant".into()));
}

#[test]
fn a_locked_store() {
    approves_nothing_and_loses_nothing("close the program that holds it", |scratch, requests| {
        let holder = scratch.database();
        holder.execute_batch("BEGIN IMMEDIATE").unwrap();
        scratch.run(&["review", "--json"], requests)
    });
}

#[test]
fn a_full_disk() {
    approves_nothing_and_loses_nothing("that the disk has room", |scratch, requests| {
        limited(scratch, "trap '' XFSZ; ulimit -f 0", &["review", "--json"], requests, "")
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_read_only_store() {
    approves_nothing_and_loses_nothing("check that it can be written", |scratch, requests| {
        let files = || scratch.state.read_dir().unwrap().flatten().map(|file| file.path());
        let allow =
            |mode| files().for_each(|file| std::fs::set_permissions(file, PermissionsExt::from_mode(mode)).unwrap());
        allow(0o400);
        let run = || {
            // Or root would write all the same.
            let _ = rustix::thread::remove_capability_from_bounding_set(rustix::thread::CapabilitySet::DAC_OVERRIDE);
            scratch.run(&["review", "--json"], requests)
        };
        let output = std::thread::scope(|scope| scope.spawn(run).join().unwrap());
        allow(0o600);
        output
    });
}

#[test]
fn a_corrupt_store() {
    approves_nothing_and_loses_nothing("move it aside", |scratch, requests| {
        scratch.database().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        let file = scratch.state.join("assent.db");
        let whole = std::fs::read(&file).unwrap();
        let spoilt = [&whole[..4096], &vec![0xAA; whole.len() - 4096]].concat();
        std::fs::write(&file, &spoilt).unwrap();
        let output = scratch.run(&["review", "--json"], requests);
        assert!(std::fs::read(&file).unwrap() == spoilt);
        std::fs::write(&file, whole).unwrap();
        output
    });
}
