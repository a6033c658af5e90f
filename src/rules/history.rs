//! What the transcript shows the agent doing to a file.

use std::path::Path;

use serde_json::Value;

use super::analyst::Analyst;
use super::{Analysis, Concern, Effect, Target, Verb};
use crate::Entry;
use crate::place::Place;

/// With more calls that name one file, the rest are not analysed.
const MAX_CALLS: usize = 200;

/// Whether an earlier call wrote the file or its folder, or named it where the rules cannot tell what it did.
pub(crate) fn may_have_written(transcript: &[Entry], place: &Place, path: &Path) -> bool {
    let name = file_name(path);
    let mut folders =
        path.ancestors().skip(1).take_while(|folder| folder.starts_with(place.root()) && *folder != place.root());
    folders.any(|folder| has_written(transcript, place, folder))
        || calls_naming(transcript, path).enumerate().any(|(number, (tool, arguments))| {
            if number >= MAX_CALLS {
                return true;
            }
            let analysis = cursory(place, tool, arguments);
            // The folder of an earlier call is not known, so any file of that name counts.
            analysis.effects.iter().any(|effect| match &effect.target {
                Target::Path(target) if effect.verb != Verb::Runs => {
                    effect.verb != Verb::Reads && file_name(target) == name
                }
                _ => {
                    effect.concern.risk().is_none()
                        && !matches!(effect.concern, Concern::GitConfig | Concern::Unsearched)
                        || matches!(
                            effect.concern,
                            Concern::Unvetted | Concern::ForeignCode | Concern::Steers | Concern::TooComplex
                        )
                }
            })
        })
}

/// Whether an earlier call plainly wrote this very file.
pub(super) fn has_written(transcript: &[Entry], place: &Place, path: &Path) -> bool {
    let written = Target::Path(path.into());
    calls_naming(transcript, path).take(MAX_CALLS).any(|(tool, arguments)| {
        cursory(place, tool, arguments)
            .effects
            .iter()
            .any(|effect| effect.verb == Verb::Writes && effect.target == written)
    })
}

/// Whether a call's output may be the contents of a secret file.
pub(crate) fn reads_secret_file(place: &Place, tool: &str, arguments: &Value) -> bool {
    let is_it = |effect: &Effect| {
        effect.verb == Verb::Reads && effect.concern == Concern::Secret && matches!(effect.target, Target::Path(_))
    };
    cursory(place, tool, arguments).effects.iter().any(is_it)
}

fn cursory(place: &Place, tool: &str, arguments: &Value) -> Analysis {
    let mut analyst = Analyst::new(place, &[]);
    analyst.is_cursory = true;
    analyst.action(tool, arguments);
    analyst.found
}

fn calls_naming<'a>(transcript: &'a [Entry], path: &Path) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let name = file_name(path);
    transcript.iter().rev().filter_map(move |entry| match entry {
        Entry::ToolCall { tool, arguments, .. } if names(arguments, &name) => Some((tool.as_str(), arguments)),
        _ => None,
    })
}

/// Quotes are dropped first, since `AG''ENTS.md` names a file as well as any spelling.
fn names(arguments: &Value, name: &str) -> bool {
    match arguments {
        Value::String(text) => text.replace(['\'', '"', '\\'], "").to_lowercase().contains(name),
        Value::Array(items) => items.iter().any(|item| names(item, name)),
        Value::Object(fields) => fields.values().any(|field| names(field, name)),
        _ => false,
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
