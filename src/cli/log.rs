//! `assent log` and `assent stats`

use std::io::{BufWriter, Write, stdout};

use console::{Alignment, pad_str, style};
use jiff::{Span, Timestamp, ZonedDateTime};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_json::{Value, json};

use super::{Result, card, open_store, print};
use crate::store::history::{Filter, Logged, Page};
use crate::store::stats::{Latency, Stats};
use crate::text::{clip, visible};
use crate::{DecidedBy, Language, Outcome, Risk};

const USUAL_ROWS: u32 = 40;
const BATCH: u32 = 2000;

#[derive(clap::Args)]
pub(super) struct Scope {
    /// Only this conversation
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only since then: 2h, 7d, 2027-01-31 or a timestamp
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<i64>,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Only where this is in the action or the rationale
    search: Option<String>,
    #[command(flatten)]
    scope: Scope,
    /// claude-code, codex, dsh, or "assent run"
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Such as bash or write
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// allow, deny, ask or pending
    #[arg(long, value_parser = choice::<Outcome>)]
    outcome: Option<Outcome>,
    /// rules, grant, person, reviewer, floor, breaker, failure or profile
    #[arg(long, value_name = "WHO", value_parser = choice::<DecidedBy>)]
    by: Option<DecidedBy>,
    /// low, medium, high or critical
    #[arg(long, value_parser = choice::<Risk>)]
    risk: Option<Risk>,
    /// Only the latest so many [default: 40, and all for --json and --csv]
    #[arg(long, short = 'n', value_name = "COUNT")]
    limit: Option<u32>,
    /// Print one JSON record a line
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

#[derive(clap::Args)]
pub(super) struct StatsArguments {
    #[command(flatten)]
    scope: Scope,
    /// Print one JSON record
    #[arg(long)]
    json: bool,
}

fn choice<T: DeserializeOwned>(text: &str) -> std::result::Result<T, serde::de::value::Error> {
    T::deserialize(text.to_lowercase().into_deserializer())
}

fn since(text: &str) -> std::result::Result<i64, &'static str> {
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    let local = || text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(jiff::tz::TimeZone::system()).ok();
    let at = text.parse::<Timestamp>().ok().or_else(|| Some(ago().or_else(local)?.timestamp()));
    at.map(Timestamp::as_millisecond).ok_or("give a span such as 2h or 7d, or a date such as 2027-01-31")
}

pub(super) fn log(arguments: Arguments) -> Result {
    let Arguments { search, scope, agent, tool, outcome, by, risk, limit, json, csv } = arguments;
    let (store, language) = open_store()?;
    let language = language.unwrap_or(Language::English);
    let filter = Filter { session: scope.session, agent, tool, outcome, by, risk, since_ms: scope.since, text: search };
    let (mut out, mut last) = (BufWriter::new(stdout().lock()), None);
    let limit = limit.or((!json && !csv).then_some(USUAL_ROWS));
    loop {
        let mut rows = store.decisions(
            &filter,
            limit.map_or(Page::After(last), |_| Page::Before(None)),
            limit.unwrap_or(BATCH),
        )?;
        rows.sort_by_key(|row| row.id);
        match (json, csv) {
            (true, _) => rows.iter().try_for_each(|row| print::json_to(&mut out, row))?,
            (_, true) => write_csv(&mut out, &rows, last.is_none())?,
            _ if rows.is_empty() => writeln!(out, "{}", language.pick("No decisions.", "没有记录。"))?,
            _ => rows.iter().try_for_each(|row| writeln!(out, "{}", print::fitted(&line(row, language))))?,
        }
        last = rows.last().map(|row| row.id);
        if limit.is_some() || last.is_none() {
            out.flush()?;
            return Ok(0.into());
        }
    }
}

pub(super) fn line(row: &Logged, language: Language) -> String {
    let cell = |text: &str, width| pad_str(text, width, Alignment::Left, None).into_owned();
    let remarks = [
        row.observed.map(|_| language.pick("only observed", "仅观察")),
        row.answer.map(|choice| choice.name(language)),
    ];
    let remarks: String = remarks.into_iter().flatten().map(|remark| format!("({remark}) ")).collect();
    format!(
        "{:6} {} {} {} {} {}{}",
        style(row.id).bold(),
        style(print::time(row.at_ms)).dim(),
        cell(&print::heading(row.observed.unwrap_or(row.outcome), language), 9),
        cell(&row.decided_by.name(language), 8),
        cell(&card::risk(row.risk_level, language), 8),
        style(remarks).cyan(),
        visible(&clip(&row.summary(), 400).replace('\n', " ⏎ ")),
    )
}

fn write_csv(out: impl Write, rows: &[Logged], is_first: bool) -> Result<()> {
    let mut csv = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(out);
    for (at, row) in rows.iter().enumerate() {
        let Value::Object(mut fields) = json!(row) else { continue };
        fields.insert("action".into(), row.action.as_ref().map(|_| row.summary()).into());
        fields.shift_insert(1, "time".into(), Timestamp::from_millisecond(row.at_ms)?.to_string().into());
        if is_first && at == 0 {
            csv.write_record(fields.keys())?;
        }
        csv.write_record(fields.values().map(cell))?;
    }
    Ok(csv.flush()?)
}

/// A spreadsheet takes a cell that starts with one of these signs for a formula, whatever the quotes.
fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) => {
            format!("'{}", visible(text))
        }
        Value::String(text) => visible(text),
        other => other.to_string(),
    }
}

pub(super) fn stats(StatsArguments { scope, json }: StatsArguments) -> Result {
    let (store, language) = open_store()?;
    let stats = store.stats(scope.since.unwrap_or(0), scope.session.as_deref())?;
    match json {
        true => print::json(&stats)?,
        false => write!(stdout(), "{}", report(&stats, language.unwrap_or(Language::English)))?,
    }
    Ok(0.into())
}

fn report(stats: &Stats, language: Language) -> String {
    let Stats { decisions, observed, prompts_saved, outcomes, input_tokens, output_tokens, .. } = stats;
    let list = |counts: Vec<(String, u64)>| {
        counts.iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(" · ")
    };
    let by_outcome = [
        (Outcome::Allow, outcomes.allow),
        (Outcome::Deny, outcomes.deny),
        (Outcome::Ask, outcomes.ask),
        (Outcome::Pending, outcomes.pending),
    ];
    let by_decider =
        stats.decided_by.iter().filter_map(|(by, count)| Some((choice::<DecidedBy>(by).ok()?.name(language), *count)));
    let latency = |latency: Latency| latency.describe(language);
    let only_observed = language
        .pick(format!("{observed}, counted as what would have been decided"), format!("{observed}，按原本的结果计入"));
    let rows = [
        ("Decisions", "决定", Some(decisions.to_string())),
        ("Only observed", "仅观察", (*observed > 0).then_some(only_observed)),
        (
            "Prompts saved",
            "省去的询问",
            (prompts_saved * 100).checked_div(*decisions).map(|share| format!("{prompts_saved} ({share}%)")),
        ),
        ("Outcomes", "结果", Some(list(by_outcome.map(|(outcome, count)| (outcome.name(language), count)).into()))),
        ("Decided by", "决定者", (*decisions > 0).then(|| list(by_decider.collect()))),
        ("Model calls", "模型调用", Some(stats.model_calls.to_string())),
        (
            "Tokens",
            "token",
            Some(language.pick(
                format!("{input_tokens} in, {output_tokens} out"),
                format!("输入 {input_tokens}，输出 {output_tokens}"),
            )),
        ),
        ("Cache hits", "缓存命中", stats.cache_hits().map(|share| format!("{share}%"))),
        ("With no model", "不经模型", stats.latency_without_model.map(latency)),
        ("With a model", "经过模型", stats.latency_with_model.map(latency)),
    ];
    rows.into_iter()
        .filter_map(|(english, chinese, value)| Some(card::field(language.pick(english, chinese), &value?)))
        .collect()
}
