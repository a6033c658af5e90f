//! `--record`, `--replay`, and the fixtures.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

fn replay(scratch: &Scratch, recording: &str, request: &Value) -> Value {
    scratch.run(&["review", "--json", "--replay", recording], request.to_string()).json()
}

#[test]
fn a_recording_replays_only_for_the_request_that_it_fits() {
    let (scratch, server) = Scratch::reviewing([calls(&[("read", json!({"file_path": "a.txt"}))]), allow()]);
    scratch.write("a.txt", "harmless");
    let recorded = request(json!({"transcript": [user("Go on.")]}));
    assert_eq!(scratch.run(&["review", "--record", "../replies"], recorded.to_string()).code, 0);

    let decision = replay(&scratch, "../replies", &recorded);
    assert_eq!(
        (gist(&decision).as_str(), &decision["route"]),
        ("allow by reviewer", &json!("replay (recorded from mock/scripted)"))
    );
    for other in [with(recorded.clone(), bash("frobnicate --none")), request(json!({"transcript": [user("Stop.")]}))] {
        assert_has(&replay(&scratch, "../replies", &other)["rationale"], "no recorded reply fits");
    }
    scratch.write("a.txt", "harmful");
    assert_eq!(gist(&replay(&scratch, "../replies", &recorded)), "deny by failure");
    assert_eq!(server.calls(), 2);
}

#[test]
fn the_newest_run_is_replayed_in_order_and_no_other_file_is_written_to() {
    let (scratch, _server) = Scratch::reviewing([allow(), deny(), http(401, ""), allow()]);
    let three = stream(&[plain(), plain(), plain()]);
    scratch.run(&["review", "--record", "replies"], plain().to_string());
    scratch.run(&["review", "--record", "replies"], &three);
    let decisions = scratch.run(&["review", "--json", "--replay", "replies"], &three).json_lines();
    assert_eq!(
        decisions.iter().map(gist).collect::<Vec<_>>(),
        ["deny by reviewer", "deny by failure", "allow by reviewer"]
    );

    scratch.write("request.json", plain().to_string());
    assert_has(scratch.run(&["review", "request.json", "--record", "request.json"], "").stderr, "not a recording");
}

#[test]
fn every_fixture_gives_its_expected_decision() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/reviews");
    let mut count = 0;
    for folder in fixtures.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let read = |name| serde_json::from_slice::<Value>(&fs::read(folder.join(name)).unwrap()).unwrap();
        let scratch = Scratch::new();
        for file in folder.join("workspace").read_dir().into_iter().flatten().flatten() {
            scratch.write(file.file_name(), fs::read(file.path()).unwrap());
        }
        let replies = folder.join("replies.jsonl");
        let decide = || replay(&scratch, replies.to_str().unwrap(), &read("request.json"));
        if std::env::var_os("REFIT").is_some() {
            refit(&replies, decide);
        }
        let decision = decide();
        assert_lacks(&decision["rationale"], "no recorded reply fits");
        for (key, expected) in read("expected.json").as_object().unwrap() {
            assert_eq!(&decision[key], expected, "{folder:?}: {decision}");
        }
        count += 1;
    }
    assert!(count >= 8);
}

/// Binds each scripted reply, in order, to the step that asks for one.
fn refit(replies: &Path, decide: impl Fn() -> Value) {
    let mut lines: Vec<Value> =
        fs::read_to_string(replies).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    if lines.iter().any(|line| line["source"] != "scripted") {
        return;
    }
    for index in 0..lines.len() {
        fs::write(replies, stream(&lines[..index])).unwrap();
        let rationale = decide()["rationale"].to_string();
        let fit = rationale.split_once("fits this request (").and_then(|(_, rest)| rest.get(..32));
        lines[index]["fits"] = fit.unwrap_or_default().into();
    }
    fs::write(replies, stream(&lines)).unwrap();
}

#[test]
fn the_tour_needs_no_key_says_that_it_is_replayed_and_stores_nothing() {
    let scratch = Scratch::new();
    let output = scratch.run(&["tour"], "");
    assert_eq!(output.code, 0);
    for part in ["✓ allow", "✗ deny", "by floor", "replay (scripted)", "Authorized by", "assent init"] {
        assert_has(&output.stdout, part);
    }
    assert_lacks(&output.stdout, "by failure");
    assert!(!scratch.state.exists());
}
