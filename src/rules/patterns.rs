//! The user's `allow`, `ask` and `deny` patterns, matched against each parsed command.

use super::{Analysis, Command, Concern, Effect};
use crate::Risk;
use crate::config::Level;
use crate::pattern::Pattern;

/// Why an action is approved with no model.
pub(crate) enum Coverage<'a> {
    /// Every effect is approved at this level, which the profile allows.
    Proved(Level),
    /// At least one needed this pattern.
    Allowed(&'a str),
}

impl Analysis {
    /// The first of the `ask` or `deny` patterns that any command matches, at any depth. One that
    /// cannot be read, which only a program can set, matches everything.
    pub(crate) fn restricted_by<'a>(&self, patterns: impl IntoIterator<Item = &'a String>) -> Option<&'a str> {
        let is_matched = |pattern: Pattern| {
            self.commands.iter().any(|command| pattern.restricts(&command.words) || pattern.restricts(&command.plain))
        };
        patterns.into_iter().map(String::as_str).find(|text| Pattern::parse(text).map_or(true, is_matched))
    }

    /// Whether the level and the `allow` patterns together cover every effect.
    pub(crate) fn coverage<'a>(&self, level: Level, allow: &'a [String]) -> Option<Coverage<'a>> {
        if let Some(needed) = self.approved_at().filter(|needed| *needed <= level) {
            return Some(Coverage::Proved(needed));
        }
        let patterns: Vec<_> =
            allow.iter().filter_map(|text| Some((text.as_str(), Pattern::parse(text).ok()?))).collect();
        let open = self.effects.iter().filter(|effect| effect.concern.level().is_none_or(|needed| needed > level));
        let covering =
            open.map(|effect| patterns.iter().find(|(_, pattern)| self.allows(pattern, effect)).map(|(text, _)| *text));
        covering.collect::<Option<Vec<_>>>()?.first().copied().map(Coverage::Allowed)
    }

    /// A pattern covers the effects of the command that it matches, and of what that command runs.
    fn allows(&self, pattern: &Pattern, effect: &Effect) -> bool {
        let may_cover = match effect.concern.risk() {
            Some(Risk::Critical) => false,
            Some(Risk::High) => pattern.is_exact(),
            _ => pattern.is_exact() || !matches!(effect.concern, Concern::Secret | Concern::Opaque),
        };
        let command = |index: Option<usize>| self.commands.get(index?);
        let mut owners = std::iter::successors(command(effect.owner), |owner| command(owner.parent));
        may_cover && owners.any(|owner: &Command| owner.is_known && pattern.matches(&owner.words))
    }
}
