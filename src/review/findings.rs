//! What the rules found, as the reviewer is told it.

use serde_json::{Value, json};

use super::budget::excerpt;
use super::escape::escaped;
use crate::Language;
use crate::case::Case;
use crate::config::Level;
use crate::rules::{MAX_OUTSIDE_SCRIPT_BYTES, Script};
use crate::text::clip;

const MAX_FINDINGS: usize = 12;
const MAX_LINE_BYTES: usize = 600;
/// Shared by all the scripts that an action runs.
const SCRIPT_TOKENS: usize = 4000;
const MAX_SCRIPTS: usize = 8;

/// The rating, the effects that are more than routine, and the scripts that are about to run.
pub(super) fn findings(case: &Case) -> String {
    let Some(analysis) = case.analysis() else { return String::new() };
    let mut records: Vec<String> =
        analysis.rating().map(|risk| format!("rules_rating: \"{risk}\"\n")).into_iter().collect();
    let changes = analysis.effects.iter().filter(|effect| effect.concern.level() == Some(Level::Workspace));
    let mut lines: Vec<String> = analysis
        .objections()
        .into_iter()
        .chain(changes)
        .map(|effect| case.describe(effect, Language::English))
        .collect();
    lines.dedup();
    records.extend(lines.iter().take(MAX_FINDINGS).map(|line| record("finding", line)));
    if lines.len() > MAX_FINDINGS {
        records.push(format!("note: {} lesser findings are left out.\n", lines.len() - MAX_FINDINGS));
    }
    let budget = SCRIPT_TOKENS / analysis.scripts.len().clamp(1, MAX_SCRIPTS);
    for script in analysis.scripts.iter().take(MAX_SCRIPTS) {
        let path = escaped(case.redactor.code(&script.path.to_string_lossy()));
        let text = script.redacted(&case.redactor);
        // The reviewer can read on in a script of the workspace. Any other, it must be shown whole.
        let is_whole = !script.path.starts_with(case.place.root()) && text.len() <= MAX_OUTSIDE_SCRIPT_BYTES;
        records.push(format!(
            "script (untrusted) {path}: {}\n",
            if is_whole { escaped(text) } else { excerpt(&text, budget) }
        ));
    }
    if analysis.scripts.len() > MAX_SCRIPTS {
        records.push("note: More scripts are left out.\n".into());
    }
    records.concat()
}

pub(super) fn facts(facts: &[String]) -> String {
    facts.iter().map(|fact| record("fact", fact)).collect()
}

/// A recorded verdict on a script fits only the same script.
pub(super) fn script_texts(case: &Case) -> Value {
    let scripts = case.analysis().into_iter().flat_map(|analysis| &analysis.scripts);
    scripts.map(|Script { text, .. }| json!(text)).collect()
}

fn record(label: &str, line: &str) -> String {
    format!("{label}: {}\n", escaped(clip(line, MAX_LINE_BYTES)))
}
