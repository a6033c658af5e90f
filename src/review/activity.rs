//! What the agent said and did lately. None of it is trusted.

use super::budget::{Budget, excerpt, json_excerpt, newest};
use super::escape::escaped;
use crate::Entry;
use crate::case::Case;
use crate::config::Profile;
use crate::redact::files;
use crate::rules::reads_secret_file;
use crate::text::clip;

const SLACK: usize = 2;
const MAX_TOOL_NAME_BYTES: usize = 100;

/// Room for a record's label beside its value.
const LABEL_TOKENS: usize = 16;

/// The agent's recent messages and calls, oldest first, without those at the indexes in `shown`.
pub(super) fn recent(case: &Case, profile: &Profile, shown: &[usize]) -> Vec<String> {
    let Case { request, redactor, .. } = case;
    let is_under_review = |index: usize, id: &Option<String>| {
        index + 1 == request.transcript.len() && id.is_some() && *id == request.call_id
    };
    let entries: Vec<_> = (request.transcript.iter().enumerate())
        .filter(|(index, entry)| match entry {
            Entry::ToolCall { id, .. } => !is_under_review(*index, id),
            Entry::Assistant { .. } | Entry::Context { .. } => shown.binary_search(index).is_err(),
            _ => false,
        })
        .collect();

    let call_tokens = profile.max_tool_transcript_tokens - result_tokens(profile).sum::<usize>();
    let within = |entry: usize, all: usize| entry.min(all.saturating_sub(LABEL_TOKENS));
    let per_call = within(profile.max_tool_entry_tokens, call_tokens);
    let per_message = within(profile.max_message_entry_tokens, profile.max_message_transcript_tokens);
    let mut calls = Budget::new(call_tokens);
    let mut messages = Budget::new(profile.max_message_transcript_tokens);
    let mut places = 0..profile.max_recent_non_user_entries;
    let mut records = newest(&entries, SLACK, |(index, entry)| {
        places.next()?;
        let message = |text| excerpt(&redactor.text(text), per_message);
        let (budget, label, value) = match entry {
            Entry::ToolCall { tool, arguments, .. } => {
                let label = format!("call {}", escaped(clip(&redactor.text(tool), MAX_TOOL_NAME_BYTES)));
                (&mut calls, label, json_excerpt(redactor.arguments(arguments), per_call))
            }
            Entry::Assistant { text } => (&mut messages, "agent".into(), message(text)),
            Entry::Context { text } => (&mut messages, "injected".into(), message(text)),
            _ => return None,
        };
        Some(format!("[{index}] {label}: {value}\n")).filter(|record| budget.admits(record))
    });
    if records.len() < entries.len() {
        records.insert(0, format!("note: {} older entries are left out.\n", entries.len() - records.len()));
    }
    records
}

/// The newest tool results, oldest first.
pub(super) fn results(case: &Case, profile: &Profile) -> Vec<String> {
    let transcript = &case.request.transcript;
    let newest_first = transcript.iter().enumerate().rev().filter_map(|(index, entry)| match entry {
        Entry::ToolResult { id, text } => Some((index, id, text)),
        _ => None,
    });
    let mut records: Vec<String> = (newest_first.zip(result_tokens(profile)))
        .map(|((index, answered, text), budget)| {
            let call = transcript.iter().enumerate().take(index).rev().find_map(|(index, entry)| match entry {
                Entry::ToolCall { id, tool, arguments } if id == answered => Some((index, tool, arguments)),
                _ => None,
            });
            let text = match call {
                Some((_, tool, arguments)) if reads_secret_file(&case.place, tool, arguments) => {
                    files::names_only(text)
                }
                _ => case.redactor.text(text),
            };
            let of = call.map(|(index, ..)| format!(" of [{index}]")).unwrap_or_default();
            format!("[{index}] result{of}: {}\n", excerpt(&text, budget))
        })
        .collect();
    records.reverse();
    records
}

/// Results change with every review, so no cache covers them. The newest gets a whole entry and
/// the two before it a glance, from the half of the tool budget that calls cannot need.
fn result_tokens(profile: &Profile) -> impl Iterator<Item = usize> {
    let entry = profile.max_tool_entry_tokens.min(profile.max_tool_transcript_tokens / 3);
    [entry, entry / 4, entry / 4].into_iter().take(profile.max_recent_non_user_entries)
}
