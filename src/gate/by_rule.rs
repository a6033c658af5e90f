//! The steps that need no model, in their order: what is denied, what is kept for the person, and
//! what is approved.

use std::path::Path;

use serde_json::Value;

use super::ruling::Ruling;
use crate::Risk;
use crate::case::Case;
use crate::config::{Level, Profile, Tightening};
use crate::failure::Failure;
use crate::pattern::fits;
use crate::rules::{Analysis, Coverage, Target, Verb};

const READ_ONLY_MODES: [&str; 4] = ["read-only", "readonly", "plan", "planning"];

pub(super) fn settle(case: &Case, analysis: &Analysis, profile: &Profile) -> Result<Option<Ruling>, Failure> {
    if analysis.rating() == Some(Risk::Critical) {
        return Ok(Some(Ruling::Critical));
    }
    // The user's own denials hold even if the repository's file cannot be read.
    if let Some(pattern) = analysis.restricted_by(&profile.deny) {
        return Ok(Some(Ruling::Forbidden(pattern.into())));
    }
    let repository = Tightening::load(case.place.root())?;
    if let Some(pattern) = analysis.restricted_by(&repository.deny) {
        return Ok(Some(Ruling::Forbidden(pattern.into())));
    }
    if let Some(pattern) = analysis
        .restricted_by(profile.ask.iter().chain(&repository.ask).chain(&case.request.reserved.commands))
        .or_else(|| reserved_path(case, analysis))
    {
        return Ok(Some(Ruling::Reserved(pattern.into())));
    }
    let ceilings = [repository.approve_by_rule, is_read_only(&case.request.permissions).then_some(Level::Safe)];
    let level = ceilings.into_iter().flatten().fold(profile.approve_by_rule, Level::min);
    Ok(analysis.coverage(level, &profile.allow).map(|coverage| match coverage {
        Coverage::Proved(level) => Ruling::Proved(level),
        Coverage::Allowed(pattern) => Ruling::Allowed(pattern.into()),
    }))
}

fn reserved_path<'a>(case: &'a Case, analysis: &Analysis) -> Option<&'a str> {
    let reserved = &case.request.reserved;
    analysis.effects.iter().find_map(|effect| {
        let Target::Path(path) = &effect.target else { return None };
        let patterns =
            if matches!(effect.verb, Verb::Writes | Verb::Deletes) { &reserved.writes } else { &reserved.reads };
        // The workspace may itself lie in a protected folder, as a worktree does.
        let inside = Path::new("/").join(path.strip_prefix(case.place.root()).unwrap_or(path));
        patterns
            .iter()
            .map(String::as_str)
            .find(|pattern| fits(pattern, &if pattern.starts_with('*') { &inside } else { path }.to_string_lossy()))
    })
}

/// Whether the host is in a mode in which the person expects nothing to change.
fn is_read_only(permissions: &Value) -> bool {
    match permissions {
        Value::String(mode) => READ_ONLY_MODES.contains(&mode.to_lowercase().replace('_', "-").as_str()),
        Value::Object(fields) => fields.values().any(is_read_only),
        _ => false,
    }
}
