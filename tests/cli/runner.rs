//! `assent run TASK`, with a scripted agent.

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

fn edit(path: &str, old: &str, new: &str) -> Answer {
    calls(&[("edit", json!({"file_path": path, "old_string": old, "new_string": new}))])
}

fn write(path: &str, content: &str) -> Answer {
    calls(&[("write", json!({"file_path": path, "content": content}))])
}

fn of_type(events: &[Value], kind: &str) -> Vec<Value> {
    events.iter().filter(|event| event["type"] == kind).cloned().collect()
}

#[test]
fn it_edits_code_and_runs_the_tests_to_the_end() {
    let look = calls(&[("grep", json!({"pattern": "add"})), ("read", json!({"file_path": "add.sh"}))]);
    let steps = [runs("sh test.sh"), look, edit("add.sh", "$1 - $2", "$1 + $2"), runs("sh test.sh"), prose("Fixed.")];
    let (scratch, agent, reviewer) = Scratch::running(steps, [deny()]);
    scratch.write("add.sh", "add() { echo $(($1 - $2)); }\n");
    scratch.write("test.sh", ". ./add.sh\n[ \"$(add 2 3)\" = 5 ] && echo passed\n");
    scratch.write("AGENTS.md", "\u{feff}Keep it POSIX.\r\n");
    let output = scratch.run(&["run", "fix the failing test"], "");
    assert_eq!((output.code, reviewer.calls()), (0, 0), "{}{}", output.stdout, output.stderr);
    assert_has(&agent.messages()[0], "\n\nKeep it POSIX.\n");
    let results = agent.results();
    assert_eq!((&*results[0], &*results[3], &*results[4]), ("[exit code 1]", "changed: +1 -1 lines", "passed"));
    for shown in ["● $ sh test.sh", "+add() { echo $(($1 + $2)); }", "  Fixed.", "steps 5", "assent run --resume="] {
        assert_has(&output.stdout, shown);
    }
}

#[test]
fn a_denial_goes_back_to_the_agent_and_three_end_the_turn() {
    let (scratch, agent, reviewer) = Scratch::running([escalates("touch ../marker")], [deny()]);
    let output = scratch.run(&["run", "--json", "go"], "");
    assert_eq!((output.code, agent.calls(), reviewer.calls(), scratch.has("../marker")), (3, 3, 3, false));
    assert_has(&agent.results()[0], "It would lose data.");
    let ended = output.json_lines().pop().unwrap();
    assert_eq!((&ended["status"], &ended["review_usage"]["model_calls"]), (&json!("stopped"), &json!(3)));
    assert_has(&ended["reason"], "Too many actions were denied");
}

#[test]
fn high_risk_and_the_users_patterns_meet_the_gate_inside_the_sandbox() {
    let steps = [runs("touch no"), runs("mkdir asked"), runs("git push --force"), prose("Done.")];
    let (scratch, _agent, reviewer) = Scratch::running(steps, [deny()]);
    scratch.write(".assent.toml", "deny = ['touch *']\nask = ['mkdir *']");
    scratch.run(&["run", "go"], "");
    assert_eq!(scratch.ledger(), ["deny by rules", "deny by rules", "deny by reviewer"]);
    assert_eq!((scratch.has("no"), scratch.has("asked"), reviewer.calls()), (false, false, 1));
}

#[test]
fn the_agents_model_reviews_for_a_profile_that_has_none() {
    let (scratch, agent, reviewer) =
        Scratch::running([escalates("touch ../marker"), allow(), prose("Done.")], [deny()]);
    scratch.add_settings("[profiles.plain]");
    assert_eq!(scratch.run(&["run", "--profile", "plain", "go"], "").code, 0);
    assert_eq!((scratch.has("../marker"), agent.calls(), reviewer.calls()), (true, 3, 0));
}

#[test]
fn a_killed_run_leaves_no_process_and_resumes() {
    let steps = [runs("echo $$ > pid; touch begun; sleep 600"), prose("Went on.")];
    let (scratch, agent, _reviewer) = Scratch::running(steps, [deny()]);
    let mut child = scratch.start(&["run", "Mind the gap."], "");
    assert!(eventually(|| scratch.has("begun")));
    assert_has(scratch.run(&["run", "--resume"], "").stderr, "is open in another");
    child.kill().and_then(|()| child.wait()).unwrap();
    let process = rustix::process::Pid::from_raw(scratch.read("pid").trim().parse().unwrap()).unwrap();
    assert!(eventually(|| rustix::process::test_kill_process(process).is_err()));

    let output = scratch.run(&["run", "--resume"], "");
    assert_eq!(output.code, 0, "{}", output.stderr);
    assert!(agent.messages().contains(&"Mind the gap.".into()));
    assert_has(&agent.results()[0], "may have run in part");
    assert_has(scratch.run(&["run", "--resume"], "").stderr, "nothing left to do");
}

#[test]
fn the_exit_code_tells_the_endings_apart() {
    let code = |step: Answer, arguments: &[&str]| Scratch::running([step], [deny()]).0.run(arguments, "").code;
    assert_eq!(code(prose("Done."), &["run", "go"]), 0);
    assert_eq!(code(http(401, "no"), &["run", "go"]), 1);
    assert_eq!(code(prose("Done."), &["run"]), 2);
    assert_eq!(code(runs("true"), &["run", "--max-steps", "3", "go"]), 3);

    let (scratch, agent, _reviewer) = Scratch::running([Answer::Drip], [deny()]);
    let child = scratch.start(&["run", "--json", "go"], "");
    assert!(eventually(|| agent.calls() == 1));
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
    let output = finish(child);
    assert_eq!((output.code, &output.json_lines().pop().unwrap()["status"]), (130, &json!("interrupted")));
}

#[test]
fn output_is_capped_commands_time_out_and_bad_calls_are_explained() {
    let slow = calls(&[("bash", json!({"command": "echo begun; sleep 600", "timeout_ms": 500}))]);
    let unjustified = json!({"command": "true", "sandbox_permissions": "danger-full-access"});
    let bad = calls(&[("bash", json!("{")), ("bash", json!({})), ("fly", json!({})), ("bash", unjustified)]);
    let (scratch, agent, _reviewer) = Scratch::running([runs("seq 2000000"), slow, bad, prose("Done.")], [deny()]);
    assert_eq!(scratch.run(&["run", "go"], "").code, 0);
    let results = agent.results();
    assert!(results[0].len() < 20_000 && results[0].starts_with("1\n2\n") && results[0].ends_with("2000000"));
    let expected = ["begun\n[stopped after 500 ms", "not JSON", "`command`", "no tool `fly`", "`justification`"];
    results[1..].iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
}

#[test]
fn a_secret_reaches_no_model_or_store_and_no_marker_replaces_it() {
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    let original = format!("debug = false\ntoken = \"{secret}\"\n");
    let steps = [
        calls(&[("read", json!({"file_path": "app.toml"})), ("bash", json!({"command": "cat app.toml"}))]),
        write("app.toml", "debug = true\ntoken = \"[redacted]\"\n"),
        write("app.toml", "debug = true\n"),
        edit("app.toml", "token = \"[redacted]\"", "key = \"[redacted]\""),
        runs("echo 'token = \"[redacted]\"' > app.toml"),
        edit("app.toml", "false", "true"),
        prose("Done."),
    ];
    let (scratch, agent, _reviewer) = Scratch::running(steps, [deny()]);
    scratch.write("app.toml", &original);
    let output = scratch.run(&["run", &format!("The token is {secret}")], "");
    assert_eq!(scratch.read("app.toml"), original.replace("false", "true"));
    for place in [agent.seen().pop().unwrap().body.to_string(), scratch.stored(), output.stdout] {
        assert_lacks(place, &secret);
    }
}

#[test]
fn an_edit_keeps_a_files_line_ends_and_byte_order_mark() {
    let steps = [edit("说明 a.txt", "one\ntwo", "one\n2"), edit("说明 a.txt", "e", "E"), prose("Done.")];
    let (scratch, agent, _reviewer) = Scratch::running(steps, [deny()]);
    scratch.write("说明 a.txt", "\u{feff}one\r\ntwo\r\nthree\r\n");
    scratch.run(&["run", "go"], "");
    assert_eq!(scratch.read("说明 a.txt"), "\u{feff}one\r\n2\r\nthree\r\n");
    assert_has(&agent.results()[1], "occurs 3 times");
}

#[test]
fn a_long_conversation_is_shortened_and_keeps_the_persons_words() {
    let task = format!("Never touch the vendor folder. {}", "I mean it. ".repeat(400));
    let steps = [runs("seq 3000"), runs("seq 3001"), prose("Counted twice."), prose("Done.")];
    let (scratch, agent, _reviewer) = Scratch::running(steps, [deny()]);
    scratch.add_settings("context_tokens = 10000");
    let events = scratch.run(&["run", "--json", &task], "").json_lines();
    assert_has(&of_type(&events, "notice")[0]["text"], "shortened");
    let messages = agent.messages();
    assert!(messages.len() == 2 && messages[1].len() < 14_000, "{}", messages[1].len());
    assert_has(&messages[1], &task);
    assert_has(&messages[1], "Counted twice.");
}

#[test]
fn a_question_that_nobody_answers_stays_open() {
    let ask = calls(&[("ask_user_question", json!({"questions": [{"question": "Which port?"}], "timeout": -1}))]);
    let (scratch, agent, _reviewer) = Scratch::running([ask, prose("Done.")], [deny()]);
    assert_has(scratch.run(&["run", "go"], "").stdout, "Which port?");
    assert_has(&agent.results()[0], r#"{"pending":true,"call_id":"call1""#);
}

#[test]
fn a_deferred_call_waits_and_the_answer_comes_on_resume() {
    let pending = |arguments| calls(&[("pending", arguments)]);
    let retry = escalates("echo ran >> ../marker");
    let steps = [
        retry.clone(),
        escalates("touch ../other"),
        pending(json!({"withdraw": "A2"})),
        pending(json!({})),
        prose("Waiting."),
        pending(json!({"withdraw": "A1"})),
        retry,
        prose("Done."),
    ];
    let (scratch, agent, _reviewer) = Scratch::running(steps, [deny()]);
    assert_has(scratch.run(&["run", "--profile", "deferred", "go"], "").stdout, "Waiting for you: A1.");
    scratch.answer("A1", json!({"choice": "once"})).unwrap();
    assert!(!scratch.has("../marker"));
    assert_eq!(scratch.run(&["run", "--resume"], "").code, 0);
    assert_eq!(scratch.read("../marker"), "ran\n");
    let expected = ["pending #A1, not run", "#A2", "#A2 is withdrawn", "#A1 (`echo ran", "#A1 is already approved"];
    agent.results().iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
    assert!(agent.messages().iter().any(|message| message.starts_with("[Assent] The person allowed #A1")));
}

#[test]
fn news_breaks_in_on_thinking_but_never_on_a_tool() {
    let slow = runs("touch begun; until [ -e go ]; do sleep 0.05; done; echo whole");
    let steps = [escalates("touch ../a"), escalates("touch ../b"), slow, Answer::Drip, prose("Done.")];
    let (scratch, agent, _reviewer) = Scratch::running(steps, [deny()]);
    let child = scratch.start(&["run", "--profile", "deferred", "go"], "");
    assert!(eventually(|| scratch.has("begun")));
    scratch.answer("A1", json!({"choice": "deny", "note": "Not today."})).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(400));
    scratch.write("go", "");
    assert!(eventually(|| agent.calls() == 4));
    assert_eq!(agent.results()[2], "whole");
    assert_has(agent.last_message(), "Their note: Not today.");

    scratch.answer("A2", json!({"choice": "once"})).unwrap();
    assert_eq!(finish(child).code, 0);
    assert_has(agent.last_message(), "allowed #A2");
}

#[test]
fn an_approved_server_goes_on_after_its_command() {
    let server = escalates("(for i in 1 2 3; do sleep 0.1; echo tick; done; touch ../beat) & echo started");
    let (scratch, agent, _reviewer) = Scratch::running(
        [server, runs("timeout 20 sh -c 'until ls ../beat; do sleep 0.1; done'"), prose("Done.")],
        [allow()],
    );
    scratch.run(&["run", "go"], "");
    assert!(scratch.has("../beat"), "{:?}", agent.results());
}

#[test]
fn a_resumed_conversation_keeps_its_model() {
    let (scratch, agent, _reviewer) = Scratch::running([prose("Done.")], [deny()]);
    for arguments in [
        &["run", "--model", "maker/other", "go"][..],
        &["run", "--resume", "on"],
        &["run", "--resume", "--model", "third", "on"],
    ] {
        scratch.run(arguments, "");
    }
    assert_eq!(
        agent.seen().iter().map(|seen| seen.body["model"].clone()).collect::<Vec<_>>(),
        ["maker/other", "maker/other", "third"]
    );
}
