//! The SQLite store.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

#[test]
fn it_keeps_the_decision_and_the_reviewers_session_but_not_its_reasoning() {
    let look =
        with(calling(&[("read", json!({"file_path": "a.txt"}))]), json!({"reasoning_content": "hidden thoughts"}));
    let (scratch, _server) = Scratch::reviewing([http(200, completion(look, "tool_calls")), deny()]);
    scratch.write("a.txt", "what was found");
    scratch.decide(&request(json!({"call_id": "c7"})));
    let query =
        "SELECT outcome || ' ' || model_calls || ' ' || action || ' ' || trace FROM ledger JOIN details USING (id)";
    let row: String = scratch.database().query_row(query, [], |row| row.get(0)).unwrap();
    for part in ["deny 2 ", "frobnicate --all", "_auto-approve:c7", "a.txt", "what was found", "It would lose data."] {
        assert_has(&row, part);
    }
    assert_lacks(scratch.stored(), "hidden thoughts");
    assert_eq!(scratch.database().query_row("PRAGMA journal_mode", [], |row| row.get(0)), Ok("wal".to_owned()));
}

#[test]
fn only_its_owner_can_read_it() {
    let scratch = Scratch::new();
    scratch.decide(&plain());
    for path in scratch.state.read_dir().unwrap().map(|file| file.unwrap().path()).chain([scratch.state.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn an_allow_that_cannot_be_recorded_is_a_deny() {
    let (scratch, _server) = Scratch::reviewing_with("on_failure = 'ask'", [allow()]);
    scratch.write(scratch.state.join("assent.db"), "not a database, and not to be overwritten");
    let decision = scratch.decide(&plain());
    assert_eq!((gist(&decision).as_str(), &decision["id"]), ("deny by failure", &Value::Null));
    assert_has(&decision["rationale"], "move it aside");
    assert_has(scratch.stored(), "not to be overwritten");
    assert_eq!(scratch.run(&["doctor"], "").code, 1);
}

#[test]
fn a_store_from_a_newer_version_is_left_alone() {
    let (scratch, _server) = Scratch::reviewing([allow()]);
    scratch.decide(&plain());
    scratch.database().pragma_update(None, "user_version", 99).unwrap();
    assert_has(&scratch.decide(&plain())["rationale"], "upgrade Assent");
}

/// The fixture is a dump of a store that release 0.1.0 wrote from scripted requests. It never changes.
#[test]
fn a_store_of_format_1_opens_whole() {
    let (scratch, agent, _reviewer) = Scratch::running([prose("Went on.")], [deny()]);
    let dump = include_str!("../../fixtures/stores/1.sql").replace("@HOME@", scratch.home.to_str().unwrap());
    let database = scratch.database();
    database.execute_batch(&dump).unwrap();
    database.execute_batch("UPDATE requests SET expires_ms = 9e15; UPDATE grants SET expires_ms = NULL").unwrap();
    scratch.configure(&format!("keep_days = 100000\n{}", scratch.read(scratch.state.join("config.toml"))));

    assert_eq!((scratch.ledger().len(), scratch.waiting()), (6, vec!["A6".into()]));
    assert_has(scratch.run(&["show", "A1"], "").stdout, "It would lose data.");
    assert_has(scratch.run(&["show", "A4"], "").stdout, "granted, not used");
    for command in ["frob once", "git fetch other", "git pull"] {
        assert_eq!(
            scratch.gist(&with(asked(command), json!({"cwd": "/srv/app", "turn": 1}))),
            "allow by grant",
            "{command}"
        );
    }
    assert_eq!(scratch.run(&["run", "--resume", "And now?"], "").code, 0);
    assert!(agent.messages().contains(&"Say hello.".into()));
    assert_eq!(agent.results(), ["hello"]);
}

#[test]
fn with_a_broken_store_a_denial_stays_what_it_was_and_a_lost_allow_says_what_it_cost() {
    let (scratch, _server) = Scratch::reviewing([verdict(json!({"outcome": "allow", "risk_level": "medium"}))]);
    scratch.write(scratch.state.join("assent.db"), "not a database");
    assert_eq!(scratch.gist(&bash("rm -rf ~")), "deny by rules");
    let lost = scratch.decide(&plain());
    assert_eq!(
        json!([lost["route"], lost["usage"]["model_calls"], lost["risk_level"]]),
        json!(["mock/scripted", 1, "medium"])
    );
}

#[test]
fn it_keeps_only_the_start_of_a_huge_action_and_the_log_names_the_failure() {
    let scratch = Scratch::new();
    let output = scratch.run(&["review", "--json", "--verbose"], bash(&"x".repeat(1 << 20)).to_string());
    assert_has(output.stderr.to_lowercase().replace('_', ""), "toolarge");
    assert!(scratch.run(&["log", "--json"], "").stdout.len() < 300 << 10);
}
