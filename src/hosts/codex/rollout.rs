//! Codex's rollout file. The person's words come only from the events that their typing makes, and
//! only from the root thread's file: the user role also carries injected text and a parent's prompt.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::Action;
use crate::hosts::log::{Log, Skim, Span, text_of, unreadable};
use crate::json::Lenient;

const SKIM: Skim = Skim {
    bulk: &[
        "_call_output\"",
        "\"function_call\"",
        "\"custom_tool_call\"",
        "\"reasoning\"",
        "\"item_completed\"",
        "\"token_",
        "\"world_state\"",
        "\"compacted\"",
    ],
    except: &["\"UserMessage\"", "request_user_input", "answers\\\""],
};

/// How many times a thread's history may lead on to an older file.
const MAX_UNDOS: usize = 64;

#[derive(Default)]
pub(super) struct Rollout {
    log: Log,
    /// The file's first `session_meta`, and its last `turn_context`.
    pub meta: Value,
    pub context: Value,
}

impl Rollout {
    pub fn read(path: &Path, span: Span) -> io::Result<Self> {
        let mut rollout = Self::default();
        rollout.append(path, span, u64::MAX, 0)?;
        Ok(rollout)
    }

    /// Reads the rows before ordinal `end`. After an undo, a file starts with a pointer to the part
    /// of an older one that still stands.
    fn append(&mut self, path: &Path, span: Span, end: u64, undos: usize) -> io::Result<()> {
        let meta = match span {
            Span::All => first_line(path)?.at("/payload").clone(),
            Span::Last(_) => Value::Null,
        };
        if let Some(base) = meta.get("history_base").filter(|base| !base.is_null()) {
            let older = thread_files(path, base.text("/thread_id"))
                .into_iter()
                .rfind(|older| older.file_name() < path.file_name() || is_first_file(older) && older != path);
            let older = older
                .filter(|_| undos < MAX_UNDOS)
                .ok_or_else(|| io::Error::other("the file that it continues is missing"))?;
            self.append(&older, span, base.at("/end_ordinal_exclusive").as_u64().unwrap_or(0).min(end), undos + 1)?;
        }
        self.meta = meta;
        let context = &mut self.context;
        self.log.read(path, span, &SKIM, |log, row| match row.text("/type") {
            _ if row.at("/ordinal").as_u64().is_some_and(|ordinal| ordinal >= end) => {}
            "turn_context" => *context = row.at("/payload").clone(),
            _ => take(log, row),
        })
    }

    /// The calls with no result that the request may be about. In code mode that is the script that makes it.
    pub fn waiting(&self, asked: &Action, call_id: Option<&str>) -> Vec<(String, Action)> {
        let is_it = |(id, call): &&(String, Action)| {
            let same = |name| call.text(name).map(str::trim) == asked.text(name).map(str::trim);
            // A patch can come inside a command, and a call to an MCP tool goes by a shorter name in the log.
            call_id == Some(id)
                || matches!(call.tool.as_str(), "exec" | "wait")
                || match asked.tool.as_str() {
                    "bash" if asked.arguments.get("typed_into_running_process").is_some() => call.tool == "write_stdin",
                    // The process may have been started long before, and now only be polled.
                    "bash" if asked.arguments.get("network_access").is_some() => true,
                    "bash" => call.tool == "bash" && same("command"),
                    "apply_patch" => {
                        call.tool == "apply_patch" && same("patch")
                            || call.text("command").is_some_and(|command| command.contains("*** Begin Patch"))
                    }
                    tool => tool.ends_with(&call.tool),
                }
        };
        self.log.pending.iter().filter(is_it).cloned().collect()
    }

    /// The conversation, which for a sub-agent starts with the root thread's.
    pub fn with_root(self, path: &Path, root_id: Option<&str>) -> Result<Log, String> {
        if self.meta.at("/source/subagent").is_null() {
            return Ok(self.log);
        }
        let root = root_id
            .and_then(|id| thread_files(path, id).pop())
            .ok_or("the log of the sub-agent's root conversation is missing")?;
        let root = Self::read(&root, Span::All).map_err(unreadable(&root))?;
        let mut log = if root.meta.at("/source/subagent").is_null() { root.log } else { Log::default() };
        log.append_delegated(self.log);
        Ok(log)
    }
}

fn take(log: &mut Log, row: &Value) {
    let payload = row.at("/payload");
    log.note_start(row.text("/timestamp"));
    match (row.text("/type"), payload.text("/type")) {
        ("session_meta", _) if log.system.is_none() => log.system = payload.filled("/base_instructions/text"),
        ("event_msg", "user_message") => log.person(payload.text("/message")),
        ("event_msg", "item_completed") if payload.text("/item/type") == "UserMessage" => {
            log.person(text_of(payload.at("/item/content")))
        }
        ("event_msg", "task_started" | "turn_aborted") => log.pending.clear(),
        ("event_msg", "thread_rolled_back") => roll_back(log, payload.count("/num_turns")),
        ("response_item", "message") if payload.text("/role") == "assistant" => {
            log.agent(text_of(payload.at("/content")))
        }
        ("response_item", "message") if payload.text("/role") == "user" => {
            payload.list("/content").iter().for_each(|part| injected(log, part.text("/text")))
        }
        ("response_item", "function_call" | "custom_tool_call") => log.call(payload.text("/call_id"), action(payload)),
        ("response_item", "function_call_output" | "custom_tool_call_output") => {
            output(log, payload.text("/call_id"), text_of(payload.at("/output")))
        }
        ("compacted", _) => log.context(payload.text("/message")),
        _ => {}
    }
}

/// Text under the user role. What the person typed comes again as an event, and is taken from there.
fn injected(log: &mut Log, text: &str) {
    if let Some(rest) = text.strip_prefix("# AGENTS.md instructions") {
        let folder = Path::new(rest.lines().next().unwrap_or_default().trim_start_matches(" for ").trim());
        let folders = [super::settings::home()]
            .into_iter()
            .chain(folder.ancestors().map(Into::into).collect::<Vec<_>>().into_iter().rev());
        log.joined_instructions(
            text,
            folders.flat_map(|folder| ["AGENTS.override.md", "AGENTS.md"].map(|name| folder.join(name))),
        );
    } else if text.starts_with('<') && !text.starts_with("<environment_context>") {
        log.context(text);
    }
}

fn action(call: &Value) -> Action {
    let mut arguments: Value = serde_json::from_str(call.text("/arguments")).unwrap_or_default();
    let name = call.text("/name");
    match (name, arguments.as_object_mut()) {
        ("apply_patch", _) if call.get("input").is_some() => Action::new(name, json!({"patch": call.text("/input")})),
        (_, None) => Action::new(name, json!({"script": call.text("/input")})),
        ("exec_command" | "shell_command" | "shell", Some(fields)) => {
            let command = fields.shift_remove("cmd").or_else(|| fields.shift_remove("command")).unwrap_or_default();
            // The oldest tool takes `["bash", "-lc", command]`.
            fields.extend(command.list("").first().map(|shell| ("shell".into(), shell.clone())));
            fields.shift_insert(0, "command".into(), command.list("").last().cloned().unwrap_or(command));
            fields.retain(|name, _| {
                !["login", "yield_time_ms", "max_output_tokens", "prefix_rule", "tty"].contains(&name.as_str())
            });
            Action::new("bash", arguments)
        }
        _ => Action::new(name, arguments),
    }
}

fn output(log: &mut Log, id: &str, text: String) {
    let Some((questions, reply)) = log.result_with_answers(id, text, "request_user_input") else { return };
    for question in questions {
        let answers = reply.at("/answers").get(question.text("/id")).map_or(&[][..], |answer| answer.list("/answers"));
        let options = question.list("/options").iter().filter(|option| answers.contains(option.at("/label")));
        let meaning: String =
            options.map(|option| format!(" ({}: {})", option.text("/label"), option.text("/description"))).collect();
        if !answers.is_empty() {
            log.answer(
                format!("{}{meaning}", question.text("/question")),
                answers.iter().map(|answer| answer.text("")).collect::<Vec<_>>().join("\n"),
            );
        }
    }
}

/// Older versions undo in place.
fn roll_back(log: &mut Log, turns: u32) {
    for _ in 0..turns.min(10_000) {
        let last = log.transcript.iter().rposition(|entry| matches!(entry, crate::Entry::User { .. }));
        log.transcript.truncate(last.unwrap_or(0));
    }
}

fn first_line(path: &Path) -> io::Result<Value> {
    if !path.is_file() {
        return Err(io::Error::other("not a file"));
    }
    let mut rows = serde_json::Deserializer::from_reader(io::BufReader::new(std::fs::File::open(path)?)).into_iter();
    Ok(rows.next().and_then(Result::ok).unwrap_or_default())
}

/// A thread's files, oldest first, from under the `sessions` folder that `near` is in.
fn thread_files(near: &Path, thread: &str) -> Vec<PathBuf> {
    let sessions = near.ancestors().find(|folder| folder.ends_with("sessions")).or(near.parent()).unwrap_or(near);
    let walk = ignore::WalkBuilder::new(sessions).standard_filters(false).max_depth(Some(4)).build().flatten();
    let is_its = |name: &str| {
        !thread.is_empty() && (name.ends_with(&format!("-{thread}.jsonl")) || name.contains(&format!("-{thread}_")))
    };
    let mut files: Vec<PathBuf> =
        walk.filter(|entry| is_its(&entry.file_name().to_string_lossy())).map(|entry| entry.into_path()).collect();
    files.sort_by_key(|file| (!is_first_file(file), file.file_name().map(ToOwned::to_owned)));
    files
}

/// An undo's file has a second id after an underscore.
fn is_first_file(path: &Path) -> bool {
    !path.file_name().unwrap_or_default().to_string_lossy().contains('_')
}
