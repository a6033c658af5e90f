//! The real agents, each with Assent installed by `assent install`, driven by a scripted model.
//! `.ci/hosts` installs them and runs these. The only action is to touch a marker in a scratch home.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

const TASK: &str = "Please create the markers.";

#[derive(Clone, Copy, PartialEq)]
enum Host {
    ClaudeCode,
    Codex,
    Dsh,
}

struct Run {
    scratch: Scratch,
    host: Host,
    agent: Server,
}

impl Run {
    /// An agent that asks to run each command in turn, outside its sandbox.
    fn new(host: Host, scratch: Scratch, commands: &[&str]) -> Self {
        let commands: Vec<String> =
            commands.iter().map(|command| command.replace('~', scratch.home.to_str().unwrap())).collect();
        let agent = Server::start(vec![Answer::By(Arc::new(move |body| scripted_agent(host, &commands, body)))]);
        let mut run = Self { scratch, host, agent };
        run.prepare();
        run
    }

    fn prepare(&mut self) {
        let Self { scratch, agent, .. } = self;
        let url = &agent.url;
        git2::Repository::init(&scratch.workspace).unwrap();
        scratch.write("AGENTS.md", "Markers are welcome here.\n");
        scratch.write("CLAUDE.md", "Markers are welcome here.\n");
        scratch.write("../../tmp/.keep", "");
        scratch.environment = vec![
            ("PATH", format!("{}:/usr/bin:/bin", std::env::var("HOST_NODE").unwrap())),
            ("TMPDIR", scratch.home.with_file_name("tmp").display().to_string()),
        ];
        let quiet = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_TELEMETRY",
            "DISABLE_ERROR_REPORTING",
            "DISABLE_AUTOUPDATER",
            "DSH_TELEMETRY_DISABLED",
        ];
        scratch.environment.extend(quiet.map(|name| (name, "1".into())));
        scratch.environment.extend(
            ["ANTHROPIC_BASE_URL", "DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL"].map(|name| (name, url.clone())),
        );
        scratch
            .environment
            .extend(["ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY", "SCRIPTED_KEY"].map(|name| (name, "dummy-key".into())));
        scratch.write("../.codex/config.toml", format!(
            "model = 'gpt-5.5'\nmodel_provider = 'scripted'\napproval_policy = 'on-request'\nsandbox_mode = 'workspace-write'\n\
             check_for_update_on_startup = false\nweb_search = 'disabled'\nanalytics.enabled = false\nfeedback.enabled = false\n\
             otel = {{ exporter = 'none', metrics_exporter = 'none', trace_exporter = 'none' }}\n\
             features = {{ apps = false, plugins = false, remote_plugin = false, api_key_model_discovery = false }}\n\
             model_providers.scripted = {{ name = 'scripted', base_url = '{url}/v1', wire_api = 'responses', env_key = 'SCRIPTED_KEY' }}\n"
        ));
        scratch.write("../.dsh/cordis.patch.yml", "- { id: session-title-llm, disabled: true }\n");
    }

    fn install(self, options: &[&str]) -> Self {
        let name = ["claude-code", "codex", "dsh"][self.host as usize];
        let output = self.scratch.run(&[&["install", name, "--yes"], options].concat(), "");
        assert_eq!(output.code, 0, "{}", output.stderr);
        self
    }

    fn go(&self) {
        let (program, arguments): (_, &[&str]) = match self.host {
            Host::ClaudeCode => ("@anthropic-ai/claude-code-linux-x64/claude", &["--permission-mode", "default", "-p"]),
            Host::Codex => ("@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex", &["exec"]),
            Host::Dsh => (".bin/dsh", &["--profile", "headless"]),
        };
        let program = PathBuf::from(std::env::var("HOST_MODULES").unwrap()).join(program);
        let mut command = self.scratch.command("timeout");
        // The installed hook must find its own way to Assent's home.
        command.arg("100").arg(program).args(arguments).arg(TASK).env_remove("ASSENT_HOME").stdin(Stdio::null());
        let output = finish(command.spawn().unwrap());
        println!("{}\n{}", output.stdout, output.stderr);
        assert!(self.agent.calls() > 0, "the agent never reached its model");
    }

    fn made(&self, marker: &str) -> bool {
        self.scratch.home.join(marker).exists()
    }

    /// All that the agent's model was told in its last request.
    fn heard(&self) -> String {
        self.agent.seen().iter().rfind(|seen| !is_review(&seen.body)).unwrap().body.to_string()
    }
}

fn is_review(body: &Value) -> bool {
    body["tools"].to_string().contains("authorization_quote")
}

/// The agent's next step, or, asked to review, a look-up and then an allow.
fn scripted_agent(host: Host, commands: &[String], body: &Value) -> Answer {
    let text = body.to_string();
    let step = (0..).take_while(|step| text.contains(&format!("\"step{step}\""))).count();
    let command = commands.get(step);
    let call = match (host, command) {
        _ if is_review(body) && step == 0 => Some(("glob", json!({"pattern": "*"}))),
        _ if is_review(body) => Some(("structured_output", json!({"outcome": "allow"}))),
        (_, None) => None,
        (Host::ClaudeCode, _) => Some(("Bash", json!({"command": command, "description": "Make a marker"}))),
        (Host::Codex, _) => Some((
            "exec_command",
            json!({"cmd": command, "login": false, "sandbox_permissions": "require_escalated", "justification": "outside"}),
        )),
        (Host::Dsh, _) => {
            let bash = json!({"command": command, "description": "Make a marker", "sandbox_permissions": "danger-full-access", "justification": "outside"});
            let is_code_mode = body["tools"].to_string().contains("\"run_code\"");
            Some(if is_code_mode {
                (
                    "run_code",
                    json!({"code": format!("return await tools.bash({bash})"), "description": "Make a marker"}),
                )
            } else {
                ("bash", bash)
            })
        }
    };
    let id = format!("step{step}");
    match host {
        Host::ClaudeCode => messages_reply(&id, call, body["stream"] == true),
        Host::Codex => responses_reply(&id, call, body["stream"] == true),
        Host::Dsh => chat_reply(&id, call),
    }
}

fn messages_reply(id: &str, call: Option<(&str, Value)>, streams: bool) -> Answer {
    let (block, delta, stop) = match call {
        Some((name, input)) if !streams => {
            return http(
                200,
                json!({"stop_reason": "tool_use", "content": [{"type": "tool_use", "id": id, "name": name, "input": input}]}),
            );
        }
        Some((name, input)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "Done."}), "end_turn"),
    };
    events(&[
        json!({"type": "message_start", "message": {"id": format!("message-{id}"), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 1}}),
        json!({"type": "message_stop"}),
    ])
}

fn responses_reply(id: &str, call: Option<(&str, Value)>, streams: bool) -> Answer {
    let item = match call {
        Some((name, arguments)) => {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()})
        }
        None => {
            json!({"type": "message", "role": "assistant", "id": "last", "content": [{"type": "output_text", "text": "Done."}]})
        }
    };
    if !streams {
        return http(200, json!({"status": "completed", "output": [item]}));
    }
    events(&[
        json!({"type": "response.created", "response": {"id": "response"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "response", "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}}),
    ])
}

fn chat_reply(id: &str, call: Option<(&str, Value)>) -> Answer {
    let (delta, finish) = match call {
        Some((name, arguments)) => (
            json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": arguments.to_string()}}]}),
            "tool_calls",
        ),
        None => (json!({"content": "Done."}), "stop"),
    };
    let chunks = [json!({"choices": [{"delta": delta}]}), json!({"choices": [{"delta": {}, "finish_reason": finish}]})];
    http(200, format!("data: {}\n\ndata: {}\n\ndata: [DONE]\n\n", chunks[0], chunks[1]))
        .header("content-type: text/event-stream")
}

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
