//! The `bash` tool.

use std::collections::VecDeque;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt};

use super::{Bench, Done, Escalation};
use crate::redact::files::names_only;
use crate::rules;
use crate::runner::sandbox::supervisor::{Order, Supervisor};
use crate::text::{head, tail};
use crate::tools::Refusal;

const DEFAULT_TIMEOUT_MS: u64 = 120_000;
const MAX_TIMEOUT_MS: u64 = 3_600_000;
/// Linux passes no longer argument to a program.
const MAX_COMMAND_BYTES: usize = 120 << 10;
const SHOWN_HEAD_BYTES: usize = 6000;
const SHOWN_TAIL_BYTES: usize = 12_000;
/// Of each end. It is more than is shown, so that a secret is redacted whole before it is cut.
const KEPT_BYTES: usize = 64 << 10;
const SIGNS_OF_THE_SANDBOX: [&str; 9] = [
    "system error 1 ",
    "permission denied",
    "not permitted",
    "eacces",
    "eperm",
    "resolve host",
    "name resolution",
    "connect to",
    "eai_again",
];

#[derive(Deserialize, JsonSchema)]
pub(super) struct Bash {
    command: String,
    /// The folder to run it in.
    workdir: Option<String>,
    /// Default 120000.
    timeout_ms: Option<u64>,
    #[serde(flatten)]
    pub escalation: Escalation,
}

/// The two ends of a command's output.
#[derive(Default)]
struct Ends {
    first: Vec<u8>,
    last: VecDeque<u8>,
    bytes: usize,
}

impl Bash {
    pub async fn run(&self, bench: &Bench<'_>, arguments: &Value) -> Result<Done, Refusal> {
        let folder = bench.place.locate(self.workdir.as_deref().unwrap_or("."));
        if !folder.is_dir() {
            return Err("`workdir` is not a folder".into());
        }
        if self.command.len() > MAX_COMMAND_BYTES {
            return Err(format!("a command may have {MAX_COMMAND_BYTES} bytes; use `write` for a file's contents"));
        }
        let limit = self.timeout_ms.filter(|limit| *limit > 0).unwrap_or(DEFAULT_TIMEOUT_MS).min(MAX_TIMEOUT_MS);
        let mut running = bench.sandbox.supervisor(bench.mode).map_err(|error| error.to_string())?;
        running.tell(&Order { command: self.command.clone(), folder }).map_err(|error| error.to_string())?;
        let mut ends = Ends::default();
        let report = tokio::time::timeout(Duration::from_millis(limit), ends.follow(&mut running)).await.ok();
        let code = report
            .map(|line| line.trim().parse::<u8>().or(Err(format!("the command did not run to its end. {line}"))))
            .transpose()?;
        if code.is_none() {
            running.stop();
        }
        ends.drain(&running);
        if code.is_some() {
            bench.sandbox.take_back(running, bench.mode);
        }

        let (place, arguments) = (bench.place.clone(), arguments.clone());
        let is_secret = rules::bounded(move || rules::reads_secret_file(&place, "bash", &arguments));
        let failed = code != Some(0);
        // A command that was refused the file has only its complaint to show.
        let is_refused = failed && ends.lines() == 1 && seems_blocked(&ends.shown(str::to_owned));
        let is_secret = !is_refused && is_secret.await.ok().flatten().unwrap_or(true);
        let mut text = ends.shown(|text| if is_secret { names_only(text) } else { bench.redactor.text(text) });
        // In a linked worktree, git reports success without this lock.
        let is_blocked =
            (failed || text.contains("packed-refs.lock")) && bench.sandbox.confines(bench.mode) && seems_blocked(&text);
        match code {
            None => text += &format!("\n[stopped after {limit} ms; raise `timeout_ms` if it needs longer]"),
            Some(0) if text.is_empty() => text += "[no output]",
            Some(0) => {}
            Some(code) => text += &format!("\n[exit code {code}]"),
        }
        if is_blocked {
            text += "\n[The sandbox may have caused this. If the task needs it, ask with `sandbox_permissions`.]";
        }
        Ok(Done { failed, ..Done::saying(text.trim_start_matches('\n')) })
    }
}

fn seems_blocked(output: &str) -> bool {
    let output = output.to_lowercase();
    SIGNS_OF_THE_SANDBOX.iter().any(|sign| output.contains(sign))
}

impl Ends {
    /// Reads until the command is over, even if something that it started still holds the pipe.
    /// Returns the supervisor's report.
    async fn follow(&mut self, running: &mut Supervisor) -> String {
        let (mut report, mut buffer) = (String::new(), vec![0; KEPT_BYTES]);
        let read_all = async {
            while let Ok(count @ 1..) = running.output.read(&mut buffer).await {
                self.push(buffer.get(..count).unwrap_or_default());
            }
            std::future::pending().await
        };
        tokio::select! {
            _ = running.reports.read_line(&mut report) => {}
            () = read_all => {}
        }
        report
    }

    /// Takes what is in the pipe, which is never more than a few buffers.
    fn drain(&mut self, running: &Supervisor) {
        let mut buffer = vec![0; KEPT_BYTES];
        for _ in 0..16 {
            let Ok(count @ 1..) = rustix::io::read(&running.output, &mut buffer) else { break };
            self.push(buffer.get(..count).unwrap_or_default());
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len();
        let (first, last) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.first.len()));
        self.first.extend(first);
        self.last.extend(last);
        self.last.drain(..self.last.len().saturating_sub(KEPT_BYTES));
    }

    fn lines(&self) -> usize {
        self.first.trim_ascii().split(|byte| *byte == b'\n').count()
    }

    fn shown(&self, redact: impl Fn(&str) -> String) -> String {
        let is_whole = self.bytes <= 2 * KEPT_BYTES;
        let kept: Vec<u8> =
            self.first.iter().chain(if is_whole { &b""[..] } else { b"\n" }).chain(&self.last).copied().collect();
        let text = redact(&console::strip_ansi_codes(&String::from_utf8_lossy(&kept)));
        match text.trim_end() {
            text if is_whole && text.len() <= SHOWN_HEAD_BYTES + SHOWN_TAIL_BYTES => text.into(),
            text => {
                let (start, end) = (head(text, SHOWN_HEAD_BYTES), tail(text, SHOWN_TAIL_BYTES));
                format!("{start}\n[the middle of {} bytes is left out]\n{end}", self.bytes)
            }
        }
    }
}
