//! The person's words, each with the agent's question that it answers.

use std::collections::BTreeMap;

use super::budget::{Budget, excerpt, newest};
use super::escape::escaped;
use crate::Entry;
use crate::case::Case;
use crate::config::Profile;

/// On overflow, at most one in this many of the messages that would still fit go too.
const SLACK: usize = 8;

pub(super) struct Words {
    /// The section's records, oldest first.
    pub records: Vec<String>,
    /// The messages that are shown, redacted.
    pub texts: Vec<String>,
    /// Whether any of the person's messages had to go.
    pub overflowed: bool,
    /// The transcript entries that are shown here as questions.
    pub questions: Vec<usize>,
}

struct Said<'a> {
    index: usize,
    text: &'a str,
    question: Option<(usize, &'a str)>,
}

/// A message is shown whole or not at all, and never after a newer one was left out. Questions get
/// only the budget that the messages leave, so a talkative agent cannot push the person out.
pub(super) fn gather(case: &Case, profile: &Profile) -> Words {
    let all = said(&case.request.transcript);
    let mut budget = Budget::new(profile.max_user_tokens);
    let kept = newest(&all, SLACK, |said| {
        let text = case.redactor.words(said.text);
        let record = format!("[{}] person: {}\n", said.index, escaped(text.as_str()));
        budget.admits(&record).then_some((said.index, record, text))
    });
    let dropped = all.len() - kept.len();
    let asked: Vec<_> = all.iter().skip(dropped).filter_map(|said| said.question).collect();
    let questions = newest(&asked, SLACK, |(index, question)| {
        let question = excerpt(&case.redactor.text(question), profile.max_message_entry_tokens);
        let record = format!("[{index}] agent_asked (untrusted): {question}\n");
        budget.admits(&record).then_some((*index, record))
    });

    let mut records = Vec::new();
    if dropped > 0 && kept.is_empty() {
        records.push("note: The person's newest message is too long to show, so all their messages are left out. They may forbid anything: allow only what is harmless.\n".into());
    } else if dropped > 0 {
        records.push(format!(
            "note: The person's {dropped} oldest messages did not fit. They may hold restrictions, so only the messages below can authorize.\n"
        ));
    }
    if questions.len() < asked.len() {
        records.push(
            "note: The oldest questions did not fit. A bare yes with no question before it grants nothing.\n".into(),
        );
    }
    let mut words = Words {
        records,
        texts: Vec::new(),
        overflowed: dropped > 0,
        questions: questions.iter().map(|(index, _)| *index).collect(),
    };
    let mut in_order: BTreeMap<usize, String> = questions.into_iter().collect();
    for (index, record, text) in kept {
        in_order.entry(index).or_default().push_str(&record);
        words.texts.push(text);
    }
    words.records.extend(in_order.into_values());
    words
}

fn said(transcript: &[Entry]) -> Vec<Said<'_>> {
    let mut all = Vec::new();
    let mut last_spoken = None;
    for (index, entry) in transcript.iter().enumerate() {
        match entry {
            Entry::Assistant { text } if !text.trim().is_empty() => last_spoken = Some((index, text.as_str())),
            Entry::User { text } => all.push(Said { index, text, question: last_spoken.take() }),
            Entry::Answer { question, text } => {
                last_spoken = None;
                all.push(Said { index, text, question: Some((index, question)) });
            }
            _ => {}
        }
    }
    all
}
