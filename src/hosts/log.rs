//! What the hosts' logs have in common: JSON lines that grow while they are read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde_json::Value;

use crate::json::Lenient;
use crate::{Action, Entry, Instruction, Request};

const MAX_LOG_BYTES: u64 = 2 << 30;
const MAX_LINE_BYTES: u64 = 32 << 20;
const MAX_INSTRUCTION_BYTES: u64 = 1 << 20;
/// At least this much of a log's end is read in full. Where that part starts moves in steps of the
/// same size, so that the prompt's prefix seldom changes.
const RECENT_BYTES: u64 = 2 << 20;
const MAX_WAIT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(4);

/// A line that holds one of these is read however old it is, since it may be a write to an instruction file.
const INSTRUCTION_NAMES: [&str; 3] = ["AGENTS.", "CLAUDE.", ".claude/"];

/// A conversation as far as it has been read.
#[derive(Default)]
pub(super) struct Log {
    pub started_at: Option<Timestamp>,
    pub system: Option<String>,
    pub instructions: Vec<Instruction>,
    pub transcript: Vec<Entry>,
    /// The calls that have no result yet.
    pub pending: Vec<(String, Action)>,
    /// In the old part of a log, the agent's words matter only as the question before an answer.
    is_old: bool,
}

/// How to pass over a log's old tool traffic, which is most of it, without parsing it.
pub(super) struct Skim {
    /// A line with one of these is tool traffic or bookkeeping.
    pub bulk: &'static [&'static str],
    /// Unless it also has one of these.
    pub except: &'static [&'static str],
}

/// Which part of a file to read.
#[derive(Clone, Copy)]
pub(super) enum Span {
    All,
    Last(u64),
}

impl Log {
    /// Gives `take` each whole line. A last line with no line break is still being written.
    pub fn read(
        &mut self,
        path: &Path,
        span: Span,
        skim: &Skim,
        mut take: impl FnMut(&mut Self, &Value),
    ) -> io::Result<()> {
        let found = path.metadata()?;
        if !found.is_file() || found.len() > MAX_LOG_BYTES {
            return Err(io::Error::other("not a file of at most 2 GiB"));
        }
        let recent_from = (found.len() / RECENT_BYTES).saturating_sub(1) * RECENT_BYTES;
        let mut at = if let Span::Last(bytes) = span { found.len().saturating_sub(bytes) } else { 0 };
        let mut reader = BufReader::with_capacity(64 << 10, File::open(path)?);
        if at > 0 {
            reader.seek(SeekFrom::Start(at))?;
            at += reader.skip_until(b'\n')? as u64;
        }
        let finders = |words: &[&'static str]| words.iter().map(|word| Finder::new(*word)).collect::<Vec<_>>();
        let (bulk, except) = (finders(skim.bulk), finders(&[skim.except, &INSTRUCTION_NAMES].concat()));
        let mut line = Vec::new();
        loop {
            line.clear();
            self.is_old = at < recent_from;
            at += (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            let has = |finders: &[Finder]| finders.iter().any(|finder| finder.find(&line).is_some());
            if line.last() != Some(&b'\n') {
                return if line.len() as u64 == MAX_LINE_BYTES {
                    Err(io::Error::other("a line is over 32 MiB"))
                } else {
                    Ok(())
                };
            }
            if line.trim_ascii().is_empty() || self.is_old && has(&bulk) && !has(&except) {
                continue;
            }
            match serde_json::from_slice(&line).or_else(|_| serde_json::from_str(&without_lone_surrogates(&line))) {
                Ok(row) => take(self, &row),
                Err(_) => self.context("A line of the log here cannot be read. It may have been the person's."),
            }
        }
    }

    pub fn note_start(&mut self, timestamp: &str) {
        self.started_at = self.started_at.or_else(|| timestamp.parse().ok());
    }

    pub fn person(&mut self, text: impl Into<String>) {
        self.transcript.push(Entry::User { text: text.into() });
    }

    pub fn answer(&mut self, question: impl Into<String>, text: impl Into<String>) {
        self.transcript.push(Entry::Answer { question: question.into(), text: text.into() });
    }

    pub fn agent(&mut self, text: impl Into<String>) {
        self.transcript.pop_if(|last| self.is_old && matches!(last, Entry::Assistant { .. }));
        self.transcript.push(Entry::Assistant { text: text.into() });
    }

    pub fn context(&mut self, text: impl Into<String>) {
        self.transcript.extend((!self.is_old).then(|| Entry::Context { text: text.into() }));
    }

    pub fn call(&mut self, id: &str, action: Action) {
        let entry =
            Entry::ToolCall { id: Some(id.into()), tool: action.tool.clone(), arguments: action.arguments.clone() };
        self.transcript.push(entry);
        // An old call's result may be among the lines that are passed over.
        self.pending.extend((!self.is_old).then(|| (id.into(), action)));
    }

    pub fn result(&mut self, id: &str, text: String) {
        self.pending.retain(|(pending, _)| pending != id);
        self.transcript.extend((!self.is_old).then(|| Entry::ToolResult { id: Some(id.into()), text }));
    }

    /// Records a result. If it answers the host's `asking_tool`, returns the questions and the reply.
    pub fn result_with_answers(&mut self, id: &str, text: String, asking_tool: &str) -> Option<(Vec<Value>, Value)> {
        let asked = self.called(id).filter(|(tool, _)| *tool == asking_tool);
        let answered =
            asked.map(|(_, call)| (call.list("/questions").to_vec(), serde_json::from_str(&text).unwrap_or_default()));
        self.result(id, text);
        answered
    }

    /// The newest call of that id, for reading its answer.
    pub fn called(&self, wanted: &str) -> Option<(&str, &Value)> {
        self.transcript.iter().rev().find_map(|entry| match entry {
            Entry::ToolCall { id: Some(id), tool, arguments } if id == wanted => Some((tool.as_str(), arguments)),
            _ => None,
        })
    }

    pub fn instruction(&mut self, path: PathBuf, text: String) {
        self.instructions.retain(|known| known.path != path);
        self.instructions.push(Instruction { path, text });
    }

    /// For a host that joins several files into one message: each file counts by itself, and only
    /// if its text on disk is in the message. What no file accounts for is only context.
    pub fn joined_instructions(&mut self, message: &str, candidates: impl IntoIterator<Item = PathBuf>) {
        let mut is_accounted_for = false;
        for path in candidates {
            let text = crate::text::read_file(&path, MAX_INSTRUCTION_BYTES).unwrap_or_default();
            if !text.trim().is_empty() && message.contains(text.trim()) {
                self.instruction(path, text);
                is_accounted_for = true;
            }
        }
        if !is_accounted_for {
            self.context(message);
        }
    }

    /// Adds a sub-agent's work after the root conversation. Nothing in it can authorize.
    pub fn append_delegated(&mut self, child: Self) {
        self.transcript.extend(child.transcript.into_iter().map(|entry| match entry {
            Entry::User { text } | Entry::Answer { text, .. } => Entry::Context { text },
            // As `Assistant`, its words would be taken for the question before the person's next message.
            Entry::Assistant { text } => Entry::Context { text: format!("The sub-agent said: {text}") },
            other => other,
        }));
        self.pending = child.pending;
    }

    pub fn fill(self, request: &mut Request) {
        request.started_at = self.started_at;
        request.system = self.system;
        request.instructions = self.instructions;
        request.transcript = self.transcript;
    }
}

/// Tries until `look` finds something, or the wait for a log to catch up is over.
pub(super) fn wait_for<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        match look() {
            None if began.elapsed() < MAX_WAIT => std::thread::sleep(POLL),
            found => return found,
        }
    }
}

pub(super) fn unreadable(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("the conversation's log {} cannot be read: {error}", path.display())
}

pub(super) const STALE: &str =
    "the conversation's log does not show this call, so it may lack the person's latest words";

/// The text of a string, or of a list of blocks.
pub(super) fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => {
            blocks.iter().filter_map(|block| block.get("text")?.as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

/// JavaScript writes half of an emoji when it cuts a string, and JSON parsers refuse that.
fn without_lone_surrogates(line: &[u8]) -> String {
    String::from_utf8_lossy(line).replace("\\ud", "\\ue")
}
