//! `assent log`, `show` and `stats`.

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

fn ids(scratch: &Scratch, options: &[&str]) -> Vec<Value> {
    let rows = scratch.run(&[&["log", "--json"], options].concat(), "").json_lines();
    rows.iter().map(|row| row["id"].clone()).collect()
}

#[test]
fn the_log_filters_and_show_tells_the_whole_story() {
    let look = calls(&[("read", json!({"file_path": "a.txt"}))]);
    let (scratch, _reviewer) = Scratch::reviewing([look, deny()]);
    scratch.write("a.txt", "what was found");
    scratch.decide_all(&[asked("frob \"50%\""), bash("ls"), bash("rm -rf ~")]);
    scratch.answer("A1", json!({"choice": "once"})).unwrap();
    scratch.decide(&asked("frob \"50%\""));
    let filters: [(&[&str], &[&str]); 8] = [
        (&["--outcome", "Deny"], &["A1", "A3"]),
        (&["--by", "grant"], &["A4"]),
        (&["--risk", "critical"], &["A3"]),
        (&["--session", "s", "--since", "1h"], &["A1", "A4"]),
        (&["--since", "2999-01-01"], &[]),
        (&["\"50%"], &["A1", "A4"]),
        (&["l%s"], &[]),
        (&["-n", "1"], &["A4"]),
    ];
    filters.iter().for_each(|(options, expected)| assert_eq!(ids(&scratch, options), *expected, "{options:?}"));
    let story = scratch.run(&["show", "A1"], "").stdout;
    for part in ["frob \"50%\"", "It would lose data.", "mock/scripted", "what was found", "allowed once", "A4 "] {
        assert_has(&story, part);
    }
    assert_eq!(scratch.run(&["show", "A9"], "").code, 2);
}

#[test]
fn no_cell_of_the_csv_is_a_formula() {
    let scratch = Scratch::new();
    scratch.decide_all(&["=1+1", " @SUM(A1)", "-2,\"x\"\n+3"].map(|text| with(bash(text), json!({"session": text}))));
    let text = scratch.run(&["log", "--csv"], "").stdout;
    let rows: Vec<_> = csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 3);
    assert!(rows.iter().flatten().all(|cell| !cell.trim_start().starts_with(['=', '+', '-', '@'])), "{text}");
    assert_has(&text, "\"'=1+1\"");
}

#[test]
fn stats_count_what_would_have_been_decided() {
    let usage = json!({"usage": {"prompt_tokens": 4000, "prompt_cache_hit_tokens": 3000, "completion_tokens": 9}});
    let answer = with(completion(calling(&[("structured_output", json!({"outcome": "allow"}))]), "tool_calls"), usage);
    let (scratch, _reviewer) = Scratch::reviewing_with("observe = true\nask = ['mkdir *']", [http(200, answer)]);
    scratch.decide_all(&["ls", "frob", "rm -rf ~", "mkdir a"].map(bash));
    let stats = scratch.run(&["stats", "--json"], "").json();
    assert_eq!(stats["outcomes"], json!({"allow": 2, "deny": 1, "ask": 1, "pending": 0}));
    let text = scratch.run(&["stats"], "").stdout;
    for line in
        ["Only observed 4", "Prompts saved 3 (75%)", "Model calls   1", "Cache hits    75%", "With a model  median"]
    {
        assert_has(&text, line);
    }
    assert_eq!(ids(&scratch, &["--outcome", "allow"]), ["A1", "A2"]);
}

#[test]
fn the_ledger_is_never_changed_and_all_that_was_said_is_pruned() {
    let (scratch, _reviewer) = Scratch::reviewing([deny()]);
    scratch.decide_all(&[asked("frob old-words"), asked("frob new-words")]);
    let database = scratch.database();
    assert!(database.execute("DELETE FROM ledger", []).is_err());
    let age = "UPDATE ledger SET at_ms = at_ms - 15 * 86400000 WHERE id = 1";
    assert!(database.execute(age, []).is_err());
    database.execute_batch(&format!("DROP TRIGGER ledger_is_not_changed; {age}")).unwrap();
    drop(database);
    assert_has(scratch.run(&["show", "A1"], "").stdout, "have been pruned");
    assert_eq!(scratch.ledger(), ["deny by reviewer"; 2]);
    assert_has(scratch.stored(), "new-words");
    assert_lacks(scratch.stored(), "old-words");
}

#[test]
fn a_decision_prunes_what_is_older_than_keep_days() {
    let scratch = Scratch::new();
    scratch.configure("keep_days = 2");
    scratch.decide_all(&[bash("ls"), bash("ls")]);
    let database = scratch.database();
    database
        .execute_batch("DROP TRIGGER ledger_is_not_changed; UPDATE ledger SET at_ms = at_ms - (5 - 2 * id) * 86400000")
        .unwrap();
    scratch.decide(&bash("ls"));
    assert_eq!(database.query_row("SELECT group_concat(id) FROM details", [], |row| row.get(0)), Ok("2,3".to_owned()));
}
