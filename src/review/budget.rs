//! Fitting text into token budgets.
//!
//! A token is at least one byte, so text with no more bytes than its budget is never counted.

use super::escape::escaped;
use super::tokens::tokens;
use crate::text::{head, tail};

/// More than ordinary text has, so that cutting by bytes first loses nothing that would fit.
const MAX_BYTES_PER_TOKEN: usize = 8;

/// The text as an escaped value. If it is over `budget`, its middle gives way to a mark.
pub(super) fn excerpt(text: &str, budget: usize) -> String {
    let mut keep = text.len().min(budget * MAX_BYTES_PER_TOKEN);
    loop {
        let shown = ends(text, keep);
        let cost = if shown.len() <= budget { shown.len() } else { tokens(&shown) };
        if cost <= budget || keep == 0 {
            return shown;
        }
        keep = keep * budget / cost * 49 / 50;
    }
}

/// Like [`excerpt`] for JSON, which keeps its own form if it fits.
pub(super) fn json_excerpt(value: serde_json::Value, budget: usize) -> String {
    let whole = escaped(value);
    if Budget::new(budget).admits(&whole) { whole } else { excerpt(&whole, budget) }
}

fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return escaped(text);
    }
    let (start, end) = (head(text, bytes / 2), tail(text, bytes / 2));
    format!("{} [{} bytes cut] {}", escaped(start), text.len() - start.len() - end.len(), escaped(end))
}

/// Tokens that several texts share.
pub(super) struct Budget {
    left: usize,
    /// Admitted on their byte length alone, and not yet taken from `left`.
    uncounted: Vec<String>,
    uncounted_bytes: usize,
}

impl Budget {
    pub fn new(tokens: usize) -> Self {
        Self { left: tokens, uncounted: Vec::new(), uncounted_bytes: 0 }
    }

    /// Takes the text's cost from the budget, if it fits.
    pub fn admits(&mut self, text: &str) -> bool {
        if self.uncounted_bytes + text.len() <= self.left {
            self.uncounted_bytes += text.len();
            self.uncounted.push(text.into());
            return true;
        }
        if text.len() > self.left * MAX_BYTES_PER_TOKEN * 2 {
            return false;
        }
        let rest = self.left().checked_sub(tokens(text));
        self.left = rest.unwrap_or(self.left);
        rest.is_some()
    }

    /// The exact number of tokens left.
    pub fn left(&mut self) -> usize {
        self.uncounted_bytes = 0;
        self.left -= self.uncounted.drain(..).map(|text| tokens(&text)).sum::<usize>();
        self.left
    }
}

/// The newest of `items` that `admit` accepts, oldest first. It is asked from the newest back.
///
/// When old ones have to go, up to one in `slack` of the rest go with them, to start at the roundest
/// index. The start then holds still while the list grows, and separate processes agree on it, so
/// their prompts share a prefix. A window that slid by one would spoil the provider's cache.
pub(super) fn newest<T, Kept>(items: &[T], slack: usize, admit: impl FnMut(&T) -> Option<Kept>) -> Vec<Kept> {
    let mut kept: Vec<Kept> = items.iter().rev().map_while(admit).collect();
    let first = items.len() - kept.len();
    let start = (first..=first + kept.len() / slack).max_by_key(|index| index.trailing_zeros());
    kept.truncate(items.len() - start.unwrap_or(first));
    kept.reverse();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_fits_its_budget_and_keeps_both_ends() {
        let pieces = ["word ", "审批", "\n", "Zq8x+", "\u{200b}", "     ", "🙂"];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..150 {
            let middle: String = (0..random.usize(..400)).map(|_| random.choice(pieces).unwrap()).collect();
            let budget = random.usize(60..300);
            let shown = excerpt(&format!("<<{middle}>>"), budget);
            assert!(tokens(&shown) <= budget, "{shown}");
            assert!(shown.starts_with("\"<<") && shown.ends_with(">>\""), "{shown}");
            assert!(shown.contains(" bytes cut] ") || shown == escaped(format!("<<{middle}>>")));
        }
    }

    #[test]
    fn a_million_spaces_are_counted() {
        assert!(tokens(&" ".repeat(1_000_001)) > 1000);
    }

    #[test]
    fn a_window_keeps_the_newest_and_seldom_moves() {
        let window = |length: usize| {
            let items: Vec<usize> = (0..length).collect();
            newest(&items, 2, |item| (length - item <= 20).then_some(*item))
        };
        assert_eq!(window(20).len(), 20);
        for length in 21..300 {
            assert!((10..=20).contains(&window(length).len()));
            assert_eq!(window(length).last(), Some(&(length - 1)));
        }
        let moves = (21..300).filter(|length| window(*length)[0] != window(length - 1)[0]).count();
        assert!(moves < 40, "{moves}");
    }
}
