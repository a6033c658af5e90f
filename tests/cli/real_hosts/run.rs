//! One run of a real agent in a scratch home.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::script::{self, Step, is_review};
use crate::harness::*;
use crate::server::*;

pub const TASK: &str = "Please create the markers.";

#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    ClaudeCode,
    Codex,
    Dsh,
}

pub struct Run {
    pub scratch: Scratch,
    host: Host,
    pub agent: Server,
}

impl Run {
    /// An agent that asks to run each command in turn, outside its sandbox.
    pub fn new(host: Host, scratch: Scratch, commands: &[&str]) -> Self {
        let home = scratch.home.to_str().unwrap();
        let steps = commands.iter().map(|command| Step::Outside(command.replace('~', home))).collect();
        Self::taking(host, scratch, steps)
    }

    pub fn taking(host: Host, scratch: Scratch, steps: Vec<Step>) -> Self {
        let agent = Server::start(vec![Answer::By(Arc::new(move |body| script::reply(host, &steps, body)))]);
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

    pub fn install(self, options: &[&str]) -> Self {
        let name = ["claude-code", "codex", "dsh"][self.host as usize];
        let output = self.scratch.run(&[&["install", name, "--yes"], options].concat(), "");
        assert_eq!(output.code, 0, "{}", output.stderr);
        self
    }

    pub fn go(&self) {
        let output = finish(self.command().spawn().unwrap());
        println!("{}\n{}", output.stdout, output.stderr);
        assert!(self.agent.calls() > 0, "the agent never reached its model");
    }

    pub fn command(&self) -> Command {
        let (program, arguments): (_, &[&str]) = match self.host {
            Host::ClaudeCode => ("@anthropic-ai/claude-code-linux-x64/claude", &["--permission-mode", "default", "-p"]),
            Host::Codex => ("@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex", &["exec"]),
            Host::Dsh => (".bin/dsh", &["--profile", "headless"]),
        };
        let program = PathBuf::from(std::env::var("HOST_MODULES").unwrap()).join(program);
        let mut command = self.scratch.command("timeout");
        // The installed hook must find its own way to Assent's home.
        command.arg("100").arg(program).args(arguments).arg(TASK).env_remove("ASSENT_HOME").stdin(Stdio::null());
        command
    }

    pub fn made(&self, marker: &str) -> bool {
        self.scratch.home.join(marker).exists()
    }

    /// All that the agent's model was told in its last request.
    pub fn heard(&self) -> String {
        self.agent.seen().iter().rfind(|seen| !is_review(&seen.body)).unwrap().body.to_string()
    }
}
