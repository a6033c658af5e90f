//! A DSH session's events, in formats 0 to 4. Who wrote a message is in its `source`, never its role.

use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use crate::hosts::log::{Log, text_of};
use crate::json::Lenient;

pub(super) fn read(header: &Value, session: &Value) -> Log {
    let mut log = Log::default();
    log.started_at = header.at("/createdAt").as_i64().and_then(|time| Timestamp::from_millisecond(time).ok());
    log.system = session.filled("/system");
    for event in session.list("/events") {
        let data = event.at("/data");
        match event.text("/type") {
            "user/message" => user_message(&mut log, data, Path::new(header.text("/cwd"))),
            "system/message" => log.system = Some(text_of(data.at("/message/content"))),
            "assistant/message" => {
                let spoken = data.list("/message/content").iter().filter(|block| block.text("/type") == "text");
                spoken.for_each(|block| log.agent(block.text("/text")));
            }
            "tool/call" | "tool/code-dispatch-start" | "tool/ptc-dispatch-start" => {
                let arguments = serde_json::from_str(&data.arguments("/arguments")).unwrap_or_default();
                log.call(
                    &data.filled("/subCallId").unwrap_or(data.text("/callId").into()),
                    super::action(data.text("/name"), arguments),
                );
            }
            "tool/result" => tool_result(&mut log, data.at("/message")),
            _ => {}
        }
    }
    // In a sub-agent's session, `user` is the parent model.
    if header.text("/origin") == "subagent" {
        let child = std::mem::take(&mut log);
        log.append_delegated(child);
    }
    log
}

fn user_message(log: &mut Log, message: &Value, workspace: &Path) {
    let text = text_of(message.at("/content"));
    match message.text("/source/kind") {
        "user" => log.person(text),
        "user-question-reply" => {
            let reply: Value = serde_json::from_str(&text).unwrap_or_default();
            answers(log, reply.list("/questions"), &reply);
        }
        "agent-instructions" => {
            let named = message.list("/source/changes").iter().map(|change| workspace.join(change.text("/path")));
            log.joined_instructions(&text, [super::settings::home().join("AGENTS.md")].into_iter().chain(named));
        }
        // Assent's own notices, and the host's standing description of itself, say nothing new.
        _ if message.at("/source").to_string().contains("assent") || message.text("/source/form") == "snapshot" => {}
        _ => log.context(text),
    }
}

fn tool_result(log: &mut Log, message: &Value) {
    // From format 4 on, the result's fields are on the message itself.
    let result = if message.get("toolCallId").is_some() { message } else { message.at("/content/0") };
    let (id, text) = (result.text("/toolCallId"), text_of(result.at("/content")));
    if let Some((questions, reply)) = log.result_with_answers(id, text, "ask_user_question") {
        answers(log, &questions, &reply);
    }
}

fn answers(log: &mut Log, questions: &[Value], reply: &Value) {
    for answer in reply.list("/answers") {
        let question = questions.iter().find(|question| question.at("/id") == answer.at("/id"));
        let words: Vec<&str> =
            answer.list("/selected").iter().chain(answer.get("custom")).filter_map(Value::as_str).collect();
        if let Some(question) = question.filter(|_| !words.is_empty()) {
            log.answer(question.text("/question"), words.join("\n"));
        }
    }
}
