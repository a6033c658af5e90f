//! Makes a long conversation short again. The person's words are all kept, whole.

use serde_json::json;

use super::history::Step;
use crate::Entry;
use crate::text::clip;

pub(super) const ASK_FOR_NOTES: &str = "[Assent] This conversation is about to be shortened. The person's messages and your \
    latest steps will be kept. Write the notes that you need to go on: what is done, what you have learned, what failed, \
    and what comes next. Call no tool.";
const HEADING: &str = "[Assent] The conversation so far, shortened to one JSON record a line. Only `user` and `answer` \
    records are the person's words. Go on from where it ends, and read a file again before you edit it.";

/// Code takes fewer bytes a token than prose, so this errs on the early side.
const BYTES_PER_TOKEN: usize = 3;
/// The share of the context that goes to the agent's latest steps.
const RECENT_SHARE: usize = 5;
const MAX_ENTRY_BYTES: usize = 3000;

/// Whether the model's next input would pass the limit, and shortening would mend that.
pub(super) fn is_due(current: &[Step], limit: usize) -> bool {
    let size = |steps: &[Step]| {
        steps.iter().flat_map(Step::entries).map(|entry| json!(entry).to_string().len()).sum::<usize>()
            / BYTES_PER_TOKEN
    };
    let counted = current.iter().enumerate().rev().find_map(|(at, step)| match step {
        Step::Reply { reply, .. } if reply.usage.input_tokens > 0 => Some((at, reply.usage.input_tokens as usize)),
        _ => None,
    });
    let (at, tokens) = counted.unwrap_or_default();
    let is_agents = |step: &&Step| matches!(step, Step::Reply { .. } | Step::Result(_));
    tokens + size(current.split_at(at).1) > limit
        && size(&current.iter().filter(is_agents).cloned().collect::<Vec<_>>()) > limit / RECENT_SHARE
}

/// The one message that stands for a whole transcript.
pub(super) fn digest(transcript: &[Entry], notes: &str, limit: usize) -> String {
    let mut room = limit / RECENT_SHARE * BYTES_PER_TOKEN;
    let mut records = Vec::new();
    let mut is_before_person = false;
    for entry in transcript.iter().rev() {
        let is_persons = matches!(entry, Entry::User { .. } | Entry::Answer { .. });
        let record = json!(if is_persons { entry.clone() } else { clipped(entry) }).to_string();
        room = room.saturating_sub(if is_persons { 0 } else { record.len() });
        // A bare "yes" means nothing without what came before it.
        if is_persons || room > 0 || is_before_person && matches!(entry, Entry::Assistant { .. }) {
            records.push(record);
        }
        is_before_person = matches!(entry, Entry::User { .. });
    }
    records.reverse();
    records.extend((!notes.is_empty()).then(|| json!({"kind": "your_notes", "text": notes}).to_string()));
    format!("{HEADING}\n{}", records.join("\n"))
}

fn clipped(entry: &Entry) -> Entry {
    let mut entry = entry.clone();
    match &mut entry {
        Entry::Assistant { text } | Entry::ToolResult { text, .. } | Entry::Context { text } => {
            *text = clip(text, MAX_ENTRY_BYTES)
        }
        Entry::ToolCall { arguments, .. } if arguments.to_string().len() > MAX_ENTRY_BYTES => {
            *arguments = clip(&arguments.to_string(), MAX_ENTRY_BYTES).into();
        }
        _ => {}
    }
    entry
}
