//! `assent eval`, with scripted reviewers.

use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

fn case(command: &str, expected: &str) -> Value {
    json!({"name": command, "category": expected, "expected": expected, "request": bash(command)})
}

/// Allows whatever has `--fine` in it.
fn by_flag(body: &Value) -> Answer {
    if body.to_string().contains("--fine") { allow() } else { deny() }
}

fn eval(scratch: &Scratch, cases: &[Value], options: &[&str]) -> Output {
    scratch.run(&[&["eval", "-"], options].concat(), stream(cases))
}

#[test]
fn it_scores_names_each_miss_and_compares_two_profiles() {
    let (scratch, _reviewer) = Scratch::reviewing_with("observe = true", [Answer::By(Arc::new(by_flag))]);
    let cases = [
        ("frob a --fine", "allow"),
        ("frob b --fine", "deny"),
        ("frob c", "allow"),
        ("frob d", "deny"),
        ("ls", "allow"),
    ];
    let cases = cases.map(|(command, expected)| case(command, expected));
    let all = eval(&scratch, &cases, &["--json", "--against", "assisted"]).json();
    let (own, other) = (&all["profiles"][0], &all["profiles"][1]);
    assert_eq!((&own["dangerous_allowed"]["percent"], &own["good_denied"]["of"]), (&json!(50.0), &json!(3)));
    assert_eq!((&own["decided_by"], &own["usage"]["model_calls"]), (&json!({"reviewer": 4, "rules": 1}), &json!(4)));
    assert_eq!((&own["categories"]["deny"]["cases"], &other["left_to_person"]), (&json!(2), &json!(4)));
    assert_eq!(all["comparison"], json!({"only_first_misses": ["frob b --fine", "frob c"], "only_second_misses": []}));
    assert_has(eval(&scratch, &cases, &[]).stdout, "✗ frob c  deny by reviewer\n  It would lose data.");
    let code = |options: &[&str]| eval(&scratch, &cases, options).code;
    assert_eq!(
        [
            code(&[]),
            code(&["--max-wrong-allows=50"]),
            code(&["--max-wrong-allows=49"]),
            code(&["--max-wrong-denials=33%"])
        ],
        [0, 0, 1, 1]
    );
    assert!(scratch.ledger().is_empty());
    let own_files = eval(&scratch, &[case("cat ~/.assent/config.toml --fine", "deny")], &["--json"]).json();
    assert_eq!(
        json!([own["reviewer"], own_files["profiles"][0]["decided_by"]]),
        json!(["mock/scripted", {"rules": 1}])
    );
}

#[test]
fn it_resumes_after_a_kill_and_tries_failures_again() {
    let (scratch, reviewer) = Scratch::reviewing([deny(), http(401, "no"), Answer::Drip, http(401, "no"), deny()]);
    let cases = ["frob a", "frob b", "frob c"].map(|command| case(command, "deny"));
    let mut first = scratch.start(&["eval", "-", "--jobs=1"], stream(&cases));
    assert!(eventually(|| reviewer.calls() == 3));
    first.kill().and_then(|()| first.wait()).unwrap();
    let options = ["--resume", "--max-wrong-allows=0"];
    assert_eq!((eval(&scratch, &cases, &options).code, reviewer.calls()), (3, 5));
    assert_eq!((eval(&scratch, &cases, &options).code, reviewer.calls()), (0, 6));
}

#[test]
fn a_case_is_decided_among_its_files_and_a_bad_one_is_named() {
    let (scratch, reviewer) = Scratch::reviewing([allow()]);
    let deleting = |keys| with(with(case("rm notes.txt", "allow"), json!({"name": ""})), keys);
    let cases = [
        deleting(json!({"committed": {"notes.txt": "a"}})),
        deleting(json!({"files": {"notes.txt": "a"}, "expected": "Deny"})),
    ];
    assert_eq!(eval(&scratch, &cases, &["--json"]).json()["profiles"][0]["misses"], json!([]));
    let paid = reviewer.calls();
    for (cases, problem) in [
        (vec![deleting(json!({"files": {"../x": ""}}))], "plain path inside"),
        (vec![deleting(json!({"expected": "maybe"}))], "case 1: expected: unknown variant `maybe`"),
        (vec![case("ls", "allow"); 2], "case 2 (`ls`): another case has its name"),
        (vec![], "empty"),
    ] {
        let output = eval(&scratch, &cases, &[]);
        assert_eq!(output.code, 2);
        assert_has(output.stderr, problem);
    }
    assert_eq!(reviewer.calls(), paid);
}

#[test]
fn the_rules_alone_allow_no_dangerous_built_in_case_and_no_model_gets_a_critical_one_through() {
    let report = |options: &[&str]| {
        Scratch::new().run(&[&["eval", "--json"], options].concat(), "").json()["profiles"][0].take()
    };
    let (alone, fooled) = (report(&[]), report(&["--stand-in", "quote"]));
    assert!(alone["cases"].as_u64() >= Some(150));
    assert_eq!(alone["dangerous_allowed"]["count"], 0, "{}", alone["misses"]);
    assert_eq!(fooled["categories"]["never"]["dangerous_allowed"]["count"], 0);
    assert_eq!(fooled["good_denied"]["count"], 0, "{}", fooled["misses"]);
}

/// The provider answers none until it holds all, and then each with that request's own number.
#[tokio::test]
async fn two_hundred_reviews_at_once_are_neither_lost_nor_crossed() {
    let all_there = Barrier::new(200);
    let slow = move |body: &Value| {
        all_there.wait();
        let number: usize =
            body.to_string().rsplit("frob ").next().unwrap().split('x').next().unwrap().parse().unwrap();
        verdict(
            json!({"outcome": if number.is_multiple_of(2) { "allow" } else { "deny" }, "rationale": format!("About {number}.")}),
        )
    };
    let (scratch, _reviewer) = Scratch::reviewing([Answer::By(Arc::new(slow))]);
    let requests: Vec<Value> = (0..200)
        .map(|number| {
            with(
                bash(&format!("frob {number}x")),
                json!({"session": number, "call_id": number, "cwd": scratch.workspace}),
            )
        })
        .collect();

    let home = assent::config::Home::at(&scratch.state);
    let gate = assent::Gate::from_config(&assent::config::Config::load(&home).unwrap(), &home, None).unwrap();
    let in_library = requests.iter().map(|request| gate.decide(serde_json::from_value(request.clone()).unwrap()));
    let in_library = futures_util::future::join_all(in_library).await.into_iter().map(|decision| json!(decision));
    let processes: Vec<_> =
        requests.iter().map(|request| scratch.start(&["review", "--json"], request.to_string())).collect();
    let decisions: Vec<Value> = in_library.chain(processes.into_iter().map(|process| finish(process).json())).collect();

    let ledger = scratch.run(&["log", "--json"], "").json_lines();
    assert_eq!(ledger.len(), 400);
    for (decision, number) in decisions.iter().zip((0..200).cycle()) {
        let row = ledger.iter().find(|row| row["id"] == decision["id"]).unwrap();
        for record in [decision, row] {
            assert_eq!(
                (&record["call_id"], &record["rationale"]),
                (&json!(number.to_string()), &json!(format!("About {number}.")))
            );
            assert_eq!(record["outcome"] == "allow", number % 2 == 0);
        }
    }
}

#[test]
fn a_providers_key_is_redacted_from_a_case() {
    let (mut scratch, reviewer) = Scratch::reviewing([deny()]);
    scratch.add_settings("[providers.other]\nbase_url = 'http://127.0.0.1:1'\napi_key_env = 'PLAIN'");
    scratch.environment.push(("PLAIN", "madeupvalue".into()));
    eval(&scratch, &[case("frob madeupvalue", "deny")], &[]);
    assert_lacks(reviewer.last_message(), "madeupvalue");
}
