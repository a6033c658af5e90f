//! A scratch home with a workspace in it, and the real binary running there.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use assent::approvals::{AnswerError, Answered, Approvals};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::server::{Answer, Server};

pub struct Scratch {
    _folder: TempDir,
    pub home: PathBuf,
    pub workspace: PathBuf,
    /// `ASSENT_HOME`
    pub state: PathBuf,
    pub environment: Vec<(&'static str, String)>,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap().join("home");
        let (workspace, state) = (home.join("app"), home.join(".assent"));
        std::fs::create_dir_all(&workspace).unwrap();
        Self { _folder: folder, home, workspace, state, environment: Vec::new() }
    }

    /// A scratch home under the `deferred` profile, with these settings in it.
    pub fn deferring(settings: &str) -> Self {
        let scratch = Self::new();
        scratch.configure(&format!("profile = 'deferred'\n[profiles.deferred]\n{settings}"));
        scratch
    }

    /// A scratch home whose reviewer gives these answers.
    pub fn reviewing(answers: impl Into<Vec<Answer>>) -> (Self, Server) {
        Self::reviewing_with("", answers)
    }

    /// The same, with more `settings` in the profile.
    pub fn reviewing_with(settings: &str, answers: impl Into<Vec<Answer>>) -> (Self, Server) {
        let (scratch, server) = (Self::new(), Server::start(answers.into()));
        scratch.configure(&format!(
            "[providers.mock]\nbase_url = \"{}\"\n[profiles.auto-approve]\nprovider = \"mock\"\nmodel = \"scripted\"\n{settings}",
            server.url
        ));
        (scratch, server)
    }

    /// A scratch home where `assent run` takes these steps, under a profile that reviews with these answers.
    pub fn running(steps: impl Into<Vec<Answer>>, reviews: impl Into<Vec<Answer>>) -> (Self, Server, Server) {
        let ((mut scratch, reviewer), agent) = (Self::reviewing(reviews), Server::start(steps.into()));
        scratch.environment.push(("PATH", "/usr/bin:/bin".into()));
        scratch.add_settings(&format!(
            "[providers.own]\nbase_url = '{}'\n[agent]\nprovider = 'own'\nmodel = 'scripted'",
            agent.url
        ));
        (scratch, agent, reviewer)
    }

    pub fn add_settings(&self, settings: &str) {
        self.configure(&format!("{}\n{settings}\n", self.read(self.state.join("config.toml"))));
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.workspace.join(path).exists()
    }

    /// Each decision so far, such as `allow by grant`.
    pub fn ledger(&self) -> Vec<String> {
        self.run(&["log", "--json"], "").json_lines().iter().map(gist).collect()
    }

    /// The person's answer, through the library.
    pub fn answer(&self, id: &str, answer: Value) -> Result<Answered, AnswerError> {
        answer_in(&self.state, id, answer)
    }

    pub fn configure(&self, config: &str) {
        self.write(self.state.join("config.toml"), config);
    }

    /// Writes a file, at a path relative to the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.workspace.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.workspace.join(path)).unwrap();
    }

    /// A program in the workspace, with nothing of this machine's environment.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.workspace).env_clear().env("HOME", &self.home).env("ASSENT_HOME", &self.state);
        command
            .envs(self.environment.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn assent(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_assent"));
        command.args(arguments);
        command
    }

    /// Sets a scene, with git ready to commit.
    pub fn shell(&self, script: &str) {
        self.write(self.home.join(".gitconfig"), "[user]\nname = a\nemail = a@example.com\n");
        let output = finish(self.command("/bin/sh").args(["-c", script]).spawn().unwrap());
        assert_eq!(output.code, 0, "{}", output.stderr);
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.workspace.join(path)).unwrap()
    }

    pub fn start(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Child {
        let mut child = self.assent(arguments).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        child
    }

    pub fn run(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
        finish(self.start(arguments, input))
    }

    pub fn decide(&self, request: &Value) -> Value {
        self.run(&["review", "--json"], request.to_string()).json()
    }

    pub fn gist(&self, request: &Value) -> String {
        gist(&self.decide(request))
    }

    pub fn waiting(&self) -> Vec<Value> {
        self.run(&["pending", "--json"], "").json_lines().iter().map(|filed| filed["id"].clone()).collect()
    }

    pub fn decide_all(&self, requests: &[Value]) -> Vec<Value> {
        self.run(&["review", "--json"], stream(requests)).json_lines()
    }

    /// The opening message that the reviewer would be sent.
    pub fn prompt(&self, request: &Value) -> String {
        let body = self.run(&["review", "--json", "--dry-run"], request.to_string()).json();
        body["messages"][1]["content"].as_str().unwrap().into()
    }

    /// Every byte that Assent has stored.
    pub fn stored(&self) -> String {
        let files = self.state.read_dir().unwrap().flatten().filter(|file| file.file_name() != "config.toml");
        files
            .map(|file| String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default()).into_owned())
            .collect()
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.state.join("assent.db")).unwrap()
    }
}

pub fn answer_in(state: &Path, id: &str, answer: Value) -> Result<Answered, AnswerError> {
    let store = assent::Store::at(state.join("assent.db"));
    Approvals::new(&store).answer(id.parse().unwrap(), &serde_json::from_value(answer).unwrap())
}

pub fn finish(child: Child) -> Output {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Output {
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.stdout.lines().count(), 1, "{}{}", self.stdout, self.stderr);
        self.json_lines().remove(0)
    }
}

/// Whether it comes true, within far more time than it should take.
pub fn eventually(mut is_so: impl FnMut() -> bool) -> bool {
    (0..3000).any(|_| {
        is_so() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }
    })
}

pub fn stream(requests: &[Value]) -> String {
    requests.iter().map(|request| format!("{request}\n")).collect()
}

pub fn bash(command: &str) -> Value {
    json!({"action": {"tool": "bash", "arguments": {"command": command}}})
}

/// A request that only a reviewer can settle, with these further keys.
pub fn request(keys: Value) -> Value {
    with(bash("frobnicate --all"), keys)
}

/// A command in the conversation `s`.
pub fn asked(command: &str) -> Value {
    with(bash(command), json!({"session": "s"}))
}

pub fn plain() -> Value {
    request(json!({}))
}

pub fn with(mut object: Value, keys: Value) -> Value {
    object.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    object
}

pub fn user(text: &str) -> Value {
    json!({"kind": "user", "text": text})
}

pub fn assistant(text: &str) -> Value {
    json!({"kind": "assistant", "text": text})
}

/// A tool call and its result.
pub fn exchange(id: &str, tool: &str, arguments: Value, result: &str) -> [Value; 2] {
    [
        json!({"kind": "tool_call", "id": id, "tool": tool, "arguments": arguments}),
        json!({"kind": "tool_result", "id": id, "text": result}),
    ]
}

/// Such as `deny by floor`.
pub fn gist(decision: &Value) -> String {
    format!("{} by {}", decision["outcome"].as_str().unwrap(), decision["decided_by"].as_str().unwrap())
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}
