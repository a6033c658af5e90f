//! The queue and plans in the real agents.

use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};

use super::run::{Host, Run, TASK};
use super::script::Step;
use crate::harness::*;
use crate::server::*;

const ALLOWED: &str = "[Assent] The person allowed #A1";

fn touch(scratch: &Scratch, marker: &str) -> Step {
    Step::Outside(format!("touch {}", scratch.home.join(marker).display()))
}

fn person_answers(scratch: &Scratch, answer: Value) -> Step {
    let state = scratch.state.clone();
    Step::Meanwhile(Arc::new(move || drop(answer_in(&state, "A1", answer.clone()).unwrap())))
}

fn under_deferred_preset(scratch: Scratch, steps: Vec<Step>) -> Run {
    scratch.write("../.dsh/settings.yaml", "permission:\n  defaultPreset: deferred\n");
    Run::taking(Host::Dsh, scratch, steps).install(&[])
}

#[test]
#[ignore = "needs the real agent; run .ci/hosts"]
fn claude_code_and_codex_are_told_after_their_next_tool_and_retry() {
    for host in [Host::ClaudeCode, Host::Codex] {
        let scratch = Scratch::new();
        let (call, answer) = (touch(&scratch, "m0"), person_answers(&scratch, json!({"choice": "once"})));
        let steps = vec![call.clone(), answer, Step::Inside("ls".into()), Step::Until(ALLOWED, None), call];
        let run = Run::taking(host, scratch, steps).install(&["--profile", "deferred"]);
        run.go();
        assert_has(run.heard(), "pending #A1, not run");
        assert_eq!(
            (run.made("m0"), run.scratch.ledger()),
            (true, vec!["pending by profile".into(), "allow by grant".into()])
        );
    }
}

#[test]
#[ignore = "needs the real agent; run .ci/hosts"]
fn dsh_is_interrupted_in_its_thinking_and_has_the_pending_tool() {
    let scratch = Scratch::new();
    let (call, answer) = (touch(&scratch, "m0"), person_answers(&scratch, json!({"choice": "once"})));
    let (list, withdraw) = (Step::Tool("pending", json!({})), Step::Tool("pending", json!({"withdraw": "A1"})));
    let run = under_deferred_preset(
        scratch,
        vec![call.clone(), list, answer, Step::Until(ALLOWED, Some(Answer::Drip)), withdraw, call],
    );
    run.go();
    ["pending #A1, not run", "`) waits.", "#A1 is already approved"]
        .iter()
        .for_each(|part| assert_has(run.heard(), part));
    assert!(run.made("m0"));
}

#[test]
#[ignore = "needs the real agent; run .ci/hosts"]
fn dsh_never_loses_a_running_tool_to_news() {
    let scratch = Scratch::new();
    let slow = Step::Inside("touch begun; until [ -e go ]; do sleep 0.05; done; echo $((6 * 7))-whole".into());
    let steps = vec![touch(&scratch, "m0"), slow];
    let run = under_deferred_preset(scratch, steps);
    std::thread::scope(|scope| {
        scope.spawn(|| run.go());
        assert!(eventually(|| run.scratch.has("begun")));
        run.scratch.answer("A1", json!({"choice": "once"})).unwrap();
        let news = || run.scratch.database().query_row("SELECT count(*) FROM news", [], |row| row.get(0));
        assert!(eventually(|| news() == Ok(0)));
        std::thread::sleep(std::time::Duration::from_millis(300));
        run.scratch.write("go", "");
    });
    assert_has(run.heard(), "42-whole");
    assert_has(run.heard(), ALLOWED);
}

#[test]
#[ignore = "needs the real agent; run .ci/hosts"]
fn dsh_carries_out_a_plan_under_auto_approve() {
    let (scratch, reviewer) = Scratch::reviewing([deny()]);
    let items = json!([
        {"id": "a", "tool": "bash", "arguments": {"command": "touch inside"}, "why": "First."},
        {"id": "b", "tool": "bash", "arguments": outside(&format!("touch {}/m0", scratch.home.display())), "why": "Then.", "depends_on": ["a"]},
    ]);
    let steps = vec![
        Step::Tool("request_approvals", json!({"title": "Markers", "items": items})),
        person_answers(&scratch, json!({"choice": "plan", "items": ["a", "b"]})),
        Step::Until("approved these items", Some(Answer::Drip)),
        Step::Inside("touch inside".into()),
        touch(&scratch, "m0"),
    ];
    let run = Run::taking(Host::Dsh, scratch, steps).install(&[]);
    run.go();
    assert_eq!(run.scratch.ledger(), ["pending by profile", "allow by grant", "allow by grant"]);
    assert_eq!((run.made("m0"), reviewer.calls()), (true, 0));
}

/// DSH's web profile, which stays up between turns.
struct Web(Child, u16);

impl Web {
    fn start(run: &Run) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = run.scratch.command(format!("{}/.bin/dsh", std::env::var("HOST_MODULES").unwrap()));
        command.args(["web", "--no-open", "--host", "127.0.0.1", "--port", &port.to_string()]).stdout(Stdio::null());
        Self(command.spawn().unwrap(), port)
    }

    fn call(&self, method: &str, payload: Value) -> Value {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let body = json!({"type": "client-request", "rpcId": fastrand::u64(..).to_string(), "method": method, "payload": payload});
        let send = async || {
            client.post(format!("http://127.0.0.1:{}/api/{method}", self.1)).json(&body).send().await?.json().await
        };
        let mut reply = Value::Null;
        let is_answered = || {
            reply = runtime.block_on(send()).unwrap_or_default();
            reply["result"]["ok"] == true
        };
        assert!(eventually(is_answered), "{reply}");
        reply["result"]["value"].take()
    }

    fn say(&self, session: &Value) {
        self.call(
            "session.prompt",
            json!({"sessionId": session, "mode": "queue", "content": [{"type": "text", "text": TASK}]}),
        );
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), rustix::process::Signal::TERM);
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs the real agent; run .ci/hosts"]
fn dsh_wakes_when_idle_and_hears_on_resume() {
    let scratch = Scratch::new();
    let (first, second) = (touch(&scratch, "m0"), touch(&scratch, "m1"));
    let steps = vec![
        first.clone(),
        second.clone(),
        Step::Until(ALLOWED, None),
        first,
        Step::Until("allowed #A2", None),
        second,
    ];
    let run = under_deferred_preset(scratch, steps);
    let web = Web::start(&run);
    let session = web.call("session.create", json!({"cwd": run.scratch.workspace}))["sessionId"].take();
    let is_idle_after = |calls| {
        assert!(eventually(|| run.agent.calls() == calls), "{}", run.agent.calls());
        std::thread::sleep(std::time::Duration::from_secs(1));
    };
    web.say(&session);
    is_idle_after(3);
    run.scratch.answer("A1", json!({"choice": "once"})).unwrap();
    is_idle_after(5);
    assert!(run.made("m0"));

    drop(web);
    run.scratch.answer("A2", json!({"choice": "once"})).unwrap();
    let web = Web::start(&run);
    web.say(&session);
    assert!(eventually(|| run.made("m1")));
}

/// No version that can be installed here has timed questions, so a stand-in takes the settings of one that has.
#[test]
#[ignore = "needs the real agent; run .ci/hosts"]
fn dsh_times_questions_where_its_tool_has_settings() {
    let run = under_deferred_preset(Scratch::new(), vec![Step::Inside("sleep 1".into())]);
    let stand_in = "import fs from 'node:fs'
        const Config = { '~standard': { validate: value => ({ value }) } }
        const tool = { name: 'tool-ask-user', Config, apply: (_, config) => fs.writeFileSync('config.json', JSON.stringify(config)) }
        export const apply = ctx => ctx.on('agent/session-start', () => { ctx.plugin(tool, { timeout: 60 }) })";
    run.scratch.write("../stand-in.mjs", stand_in);
    let row = json!({"insert": [{"id": "stand-in", "name": run.scratch.home.join("stand-in.mjs")}]});
    run.scratch.write("../.dsh/cordis.patch.yml", format!("{}- {row}\n", run.scratch.read("../.dsh/cordis.patch.yml")));
    run.go();
    assert_eq!(run.scratch.read("config.json"), r#"{"mode":"timed","timeout":60}"#);
}
