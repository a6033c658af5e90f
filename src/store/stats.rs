//! Sums over the ledger.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::{Store, StoreError};
use crate::Language;

/// Every time zone's midnight falls on a multiple of this.
const SLOT_MS: i64 = 15 * 60 * 1000;

/// With `observe`, a decision counts as what it would have been.
#[derive(Default, Serialize)]
pub(crate) struct Stats {
    pub decisions: u64,
    /// Of which `observe` left this many to the person.
    pub observed: u64,
    /// Settled by the rules, the reviewer, the floor or the breaker, so that nobody was asked.
    pub prompts_saved: u64,
    pub outcomes: Outcomes,
    pub decided_by: BTreeMap<String, u64>,
    pub model_calls: u64,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub latency_without_model: Option<Latency>,
    pub latency_with_model: Option<Latency>,
    pub days: BTreeMap<Date, Outcomes>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Outcomes {
    pub allow: u64,
    pub deny: u64,
    pub ask: u64,
    pub pending: u64,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Latency {
    pub median_ms: f64,
    pub p95_ms: f64,
}

impl Stats {
    /// The share of input tokens that came from the provider's cache, in percent.
    pub fn cache_hits(&self) -> Option<u64> {
        (self.cached_tokens * 100).checked_div(self.input_tokens)
    }
}

impl Outcomes {
    fn count(&mut self, outcome: &str) {
        *match outcome {
            "allow" => &mut self.allow,
            "deny" => &mut self.deny,
            "ask" => &mut self.ask,
            _ => &mut self.pending,
        } += 1;
    }
}

impl Latency {
    pub fn describe(self, language: Language) -> String {
        let Self { median_ms, p95_ms } = self;
        language.pick(
            format!("median {median_ms:.1} ms, 95% within {p95_ms:.1} ms"),
            format!("中位数 {median_ms:.1} ms，95% 在 {p95_ms:.1} ms 内"),
        )
    }

    pub fn of(mut microseconds: Vec<i64>) -> Option<Self> {
        let last = microseconds.len().checked_sub(1)?;
        let mut at =
            |percent: usize| *microseconds.select_nth_unstable((last * percent).div_ceil(100)).1 as f64 / 1000.0;
        Some(Self { median_ms: at(50), p95_ms: at(95) })
    }
}

impl Store {
    pub(crate) fn stats(&self, since_ms: i64, session: Option<&str>) -> Result<Stats, StoreError> {
        let query = format!(
            "SELECT at_ms, coalesce(observed, outcome), decided_by, observed NOT NULL, latency_us, model_calls, input_tokens,
            cached_tokens, output_tokens FROM ledger WHERE at_ms >= :since AND {}",
            super::history::of_session(session)
        );
        let (mut stats, mut quick, mut slow) = (Stats::default(), Vec::new(), Vec::new());
        let (zone, mut slots) = (TimeZone::system(), BTreeMap::new());
        self.read(|tables| {
            let mut statement = tables.0.prepare(&query)?;
            let mut rows = statement.query(rusqlite::named_params! {":since": since_ms, ":session": session})?;
            while let Some(row) = rows.next()? {
                let (at_ms, outcome, by) =
                    (row.get::<_, i64>(0)?, row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_str()?);
                let number = |column| row.get::<_, u32>(column).map(u64::from);
                let day = || zone.to_datetime(Timestamp::from_millisecond(at_ms).unwrap_or_default()).date();
                stats.days.entry(*slots.entry(at_ms / SLOT_MS).or_insert_with(day)).or_default().count(outcome);
                stats.outcomes.count(outcome);
                match stats.decided_by.get_mut(by) {
                    Some(count) => *count += 1,
                    None => drop(stats.decided_by.insert(by.into(), 1)),
                }
                let is_settled =
                    matches!(outcome, "allow" | "deny") && matches!(by, "rules" | "reviewer" | "floor" | "breaker");
                stats.decisions += 1;
                stats.prompts_saved += u64::from(is_settled);
                stats.observed += number(3)?;
                let calls = number(5)?;
                if calls == 0 { &mut quick } else { &mut slow }.push(row.get(4)?);
                stats.model_calls += calls;
                stats.input_tokens += number(6)?;
                stats.cached_tokens += number(7)?;
                stats.output_tokens += number(8)?;
            }
            Ok(())
        })?;
        Ok(Stats { latency_without_model: Latency::of(quick), latency_with_model: Latency::of(slow), ..stats })
    }
}
