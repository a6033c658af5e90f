//! The bars of the page's chart: one for each day, in parts by outcome.

use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};

use crate::store::stats::{Outcomes, Stats};

const DAYS: i64 = 14;
/// Of the chart's own coordinates.
const HEIGHT: u64 = 60;

pub(super) struct Bar {
    pub day: Date,
    pub outcomes: Outcomes,
    /// Each part's name, top and height.
    pub parts: Vec<(&'static str, u64, u64)>,
}

pub(super) fn first_day() -> Result<ZonedDateTime, jiff::Error> {
    ZonedDateTime::now().checked_sub((DAYS - 1).days())?.start_of_day()
}

pub(super) fn bars(stats: &Stats, first: Date) -> Vec<Bar> {
    let counts = |day: &Outcomes| [("allow", day.allow), ("ask", day.ask + day.pending), ("deny", day.deny)];
    let most = stats.days.values().map(|day| counts(day).iter().map(|(_, count)| count).sum()).max().unwrap_or(1);
    let bar = |day: Date| {
        let outcomes = stats.days.get(&day).copied().unwrap_or_default();
        let mut top = HEIGHT;
        // Rounded up, so that one denial among thousands still shows.
        let part = |(name, count): (&'static str, u64)| {
            let height = (count * (HEIGHT - 3)).div_ceil(most);
            top -= height;
            (name, top, height)
        };
        Bar { day, outcomes, parts: counts(&outcomes).map(part).into() }
    };
    first.series(1.day()).take(DAYS as usize).map(bar).collect()
}
