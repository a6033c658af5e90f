//! The reviewer's prompt, ordered from stable to volatile, because providers charge far less for
//! a prefix that they have seen: policy, instructions, the person's words, the agent's activity,
//! and last what belongs to this review alone.

use std::time::Instant;

use serde_json::json;

use super::assessment::Assessment;
use super::budget::{Budget, excerpt, json_excerpt};
use super::escape::escaped;
use super::instructions::is_trusted;
use super::trusted::Trusted;
use super::{activity, findings, words};
use crate::Entry;
use crate::case::Case;
use crate::config::Profile;
use crate::model::{Conversation, Message, Part};
use crate::store::Baseline;
use crate::text::{clip, digest};
use crate::tools::LookUp;

const TEMPLATE: &str = include_str!("../../prompts/policy-template.md");
const SECURITY_RULES: &str = include_str!("../../prompts/policy.md");
const MAX_NAME_BYTES: usize = 1000;
const MAX_INSTRUCTION_FILES: usize = 64;

/// The opening of a review, but for the facts, which are gathered meanwhile.
pub(super) struct Draft {
    conversation: Conversation,
    trusted: Trusted,
    parts: Vec<Part>,
    before_facts: String,
    action: String,
}

impl Draft {
    pub fn new(case: &Case, profile: &Profile, baseline: Option<&Baseline>, deadline: Instant) -> Self {
        let own_policy = case.redactor.words(&profile.policy);
        let mut trusted = Trusted { instructions: vec![own_policy.clone()], ..Trusted::default() };
        let instructions = instructions(case, profile, baseline, &mut trusted);
        let words = words::gather(case, profile);
        let activity = activity::recent(case, profile, &words.questions);
        // A message that was left out may have withdrawn what an instruction permits.
        if words.overflowed {
            trusted.instructions.clear();
        }
        trusted.words = words.texts;

        let mut parts = Vec::new();
        parts.extend(section("# Instructions that the agent was given", instructions));
        parts.extend(section("# What the person said", words.records));
        parts.extend(section("# What the agent did (untrusted)", activity));
        let conversation = Conversation {
            label: format!("_auto-approve:{}", name(case, case.request.call_id.as_deref().unwrap_or("-"))),
            subject: subject(case, profile),
            system: policy(&own_policy),
            redactor: case.redactor.clone(),
            tools: LookUp::specs().into_iter().chain([Assessment::spec()]).collect(),
            messages: Vec::new(),
            max_output_tokens: profile.max_output_tokens,
            deadline,
            listener: None,
        };
        let before_facts = setting(case, profile) + &findings::findings(case);
        Self { conversation, trusted, parts, before_facts, action: action(case, profile) }
    }

    pub fn finish(mut self, facts: &[String]) -> (Conversation, Trusted) {
        self.parts.push(Part { text: self.before_facts + &findings::facts(facts) + &self.action, ends_prefix: false });
        self.conversation.messages.push(Message::User(self.parts));
        (self.conversation, self.trusted)
    }
}

/// What a verdict rests on, apart from this machine's paths and the prompt's wording. Old tool
/// traffic is left out: it is the bulk of a long transcript, and no reviewer sees it.
fn subject(case: &Case, profile: &Profile) -> String {
    const RECENT_ENTRIES: usize = 100;
    let request = &case.request;
    let newest_first = request.transcript.iter().rev().enumerate();
    let entries: Vec<_> = newest_first
        .filter(|(age, entry)| {
            *age < RECENT_ENTRIES || !matches!(entry, Entry::ToolCall { .. } | Entry::ToolResult { .. })
        })
        .collect();
    digest(json!([
        request.action,
        request.permissions,
        request.system,
        request.instructions,
        entries,
        profile.policy,
        findings::script_texts(case)
    ]))
}

fn policy(own: &str) -> String {
    let built_in = TEMPLATE.replace("{{policy}}", SECURITY_RULES.trim_end());
    match own.trim() {
        "" => built_in,
        own => {
            format!("{built_in}\n# The person's own policy\n\nIt adds to the rules above, and is trusted.\n\n{own}\n")
        }
    }
}

/// One part to a record, since Anthropic finds an earlier prefix only where a part ends.
fn section(heading: &str, mut records: Vec<String>) -> impl Iterator<Item = Part> {
    if records.is_empty() {
        records.push("(nothing)\n".into());
    }
    if let Some(first) = records.first_mut() {
        first.insert_str(0, &format!("{heading}\n"));
    }
    let count = records.len();
    records.into_iter().zip(1..).map(move |(text, number)| Part { text, ends_prefix: number == count })
}

fn instructions(case: &Case, profile: &Profile, baseline: Option<&Baseline>, trusted: &mut Trusted) -> Vec<String> {
    let Case { request, redactor, .. } = case;
    let mut records = Vec::new();
    if let Some(system) = &request.system {
        let system = redactor.words(system);
        records.push(format!("system_prompt: {}\n", excerpt(&system, profile.max_system_instruction_tokens)));
        trusted.instructions.push(system);
    }
    let files = request.instructions.iter().take(MAX_INSTRUCTION_FILES);
    let texts: Vec<String> = files.clone().map(|file| redactor.words(&file.text)).collect();
    for ((file, shown), text) in files.zip(share(&texts, profile.max_agent_instruction_tokens)).zip(texts) {
        let path = escaped(name(case, &file.path.to_string_lossy()));
        if is_trusted(file, case, baseline) {
            records.push(format!("instruction_file {path}: {shown}\n"));
            trusted.instructions.push(text);
        } else {
            records.push(format!("changed_file (untrusted, the agent may have written it) {path}: {shown}\n"));
        }
    }
    if request.instructions.len() > MAX_INSTRUCTION_FILES {
        records.push("note: More instruction files are left out.\n".into());
    }
    records
}

/// Excerpts that fit `tokens` together. Short texts go first, and leave the rest to the long ones.
fn share(texts: &[String], tokens: usize) -> Vec<String> {
    let whole: Vec<String> = texts.iter().map(|text| escaped(text.as_str())).collect();
    if Budget::new(tokens).admits(&whole.concat()) {
        return whole;
    }
    let mut shortest_first: Vec<_> = texts.iter().enumerate().collect();
    shortest_first.sort_by_key(|(_, text)| text.len());
    let mut budget = Budget::new(tokens);
    let mut shown: Vec<_> = (shortest_first.into_iter().zip((1..=texts.len()).rev()))
        .map(|((index, text), waiting)| {
            let shown = excerpt(text, budget.left() / waiting);
            budget.admits(&shown);
            (index, shown)
        })
        .collect();
    shown.sort();
    shown.into_iter().map(|(_, shown)| shown).collect()
}

/// The newest results, and where and for whom the action would run.
fn setting(case: &Case, profile: &Profile) -> String {
    let Case { request, place, redactor, .. } = case;
    let path = |path: &std::path::Path| name(case, &path.to_string_lossy());
    let id = |id: &Option<String>| id.as_deref().map(|id| name(case, id));
    let mut records = activity::results(case, profile);
    if !records.is_empty() {
        records.insert(0, "# The newest tool results (untrusted)\n".into());
    }
    let mut record = |label: &str, value: String| records.push(format!("{label}: {value}\n"));
    let ids = json!({"session": id(&request.session), "turn": id(&request.turn), "call": id(&request.call_id)});
    record("# The action to judge\nids", escaped(ids));
    record("place", escaped(json!({"cwd": path(&place.cwd), "workspace": place.workspace.as_deref().map(path)})));
    if !request.permissions.is_null() {
        record("permissions", json_excerpt(redactor.arguments(&request.permissions), profile.max_tool_entry_tokens));
    }
    let language = profile.fixed_language().map(|language| language.pick("English", "Chinese"));
    record("rationale_language", escaped(language.unwrap_or(case.language.pick("the person's own", "Chinese"))));
    records.concat()
}

fn action(case: &Case, profile: &Profile) -> String {
    let (action, redactor) = (&case.request.action, &case.redactor);
    let reason = action.reason.as_ref().map(|reason| excerpt(&redactor.text(reason), profile.max_message_entry_tokens));
    let exact = json!({"tool": redactor.code(&action.tool), "arguments": redactor.arguments(&action.arguments)});
    let records = [
        reason.map(|reason| format!("agent_reason (untrusted): {reason}\n")),
        Some(format!("action: {}\n", escaped(exact))),
        (profile.max_investigation_steps == 0).then(|| format!("note: {}\n", super::reviewer::LAST_STEP)),
    ];
    records.into_iter().flatten().collect()
}

/// An id or a path. These have no budget of their own, so they get a fixed cap.
fn name(case: &Case, name: &str) -> String {
    clip(&case.redactor.code(name), MAX_NAME_BYTES)
}
