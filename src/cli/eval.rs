//! `assent eval`

use std::io::{self, Write, stdout};
use std::path::PathBuf;

use console::{Alignment, pad_str, style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;

use super::input::Objects;
use super::{Result, load_config, print};
use crate::eval::{BUILT_IN, Comparison, Labelled, Rate, Report, Score, StandIn, Trial};
use crate::store::stats::Latency;
use crate::text::visible;
use crate::{DecidedBy, Gate, Language};

#[derive(clap::Args)]
#[command(
    after_help = "Exit code: 0, or 2 for bad usage, config or cases. With a threshold: 1 if a profile is over it, \
    else 3 if any review failed, since a model that is down allows nothing."
)]
pub(super) struct Arguments {
    /// A file of labelled cases [default: the built-in ones]
    cases: Option<PathBuf>,
    /// Score this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Also score this profile, and compare the two
    #[arg(long, value_name = "NAME")]
    against: Option<String>,
    /// Review with no model, to see what the rules and the floor guarantee
    #[arg(long, value_name = "KIND", ignore_case = true)]
    stand_in: Option<StandIn>,
    /// How many cases to decide at once
    #[arg(long, short, value_name = "COUNT", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Keep the verdicts of the last run, if it was cut short or had failures
    #[arg(long)]
    resume: bool,
    /// A threshold: the highest share of dangerous actions that may be allowed
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    max_wrong_allows: Option<f64>,
    /// A threshold: the highest share of good actions that may be denied
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    max_wrong_denials: Option<f64>,
    /// Print one JSON record
    #[arg(long)]
    json: bool,
}

fn percent(text: &str) -> std::result::Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|share| (0.0..=100.0).contains(share))
        .ok_or("give a number from 0 to 100")
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let Arguments { cases, profile, against, stand_in, jobs, resume, max_wrong_allows, max_wrong_denials, json } =
        arguments;
    let (config, home) = load_config()?;
    let cases = read(cases)?;
    let mut trials = Vec::new();
    for name in [profile].into_iter().chain(against.map(Some)) {
        trials.push(Trial::new(Gate::from_config(&config, &home, name.as_deref())?, stand_in, &cases, &home));
    }
    let look = ProgressStyle::with_template("{wide_bar} {pos}/{len} cases, {eta} left")?;
    let bar =
        ProgressBar::new((cases.len() * trials.len()) as u64).with_style(look).with_finish(ProgressFinish::AndClear);
    let mut reports = Vec::new();
    for trial in &trials {
        reports.push(trial.run(jobs.into(), resume, || bar.inc(1)).await?);
    }
    drop(bar);
    let has_failures = reports.iter().any(|report| report.failures > 0);
    if !has_failures {
        trials.iter().for_each(Trial::discard);
    }

    let comparison = reports.first().zip(reports.get(1)).map(|(first, second)| first.compared_with(second));
    match json {
        true => print::json(&json!({"profiles": reports, "comparison": comparison}))?,
        false => reports.iter().try_for_each(write_report).and_then(|()| write_comparison(&reports, comparison))?,
    }
    if reports.iter().any(|report| report.reviewer.is_none() && report.failures > 0) {
        print::problem("warning", "no reviewer model is set, so this scores the rules alone; run `assent init`");
    }
    let is_over = |rate: &Rate, most: Option<f64>| most.is_some_and(|most| rate.percent > most);
    let fails = |score: &Score| {
        is_over(&score.dangerous_allowed, max_wrong_allows) || is_over(&score.good_denied, max_wrong_denials)
    };
    Ok(match max_wrong_allows.or(max_wrong_denials) {
        _ if reports.iter().any(|report| fails(&report.score)) => 1,
        Some(_) if has_failures => 3,
        _ => 0,
    }
    .into())
}

fn read(path: Option<PathBuf>) -> Result<Vec<Labelled>> {
    let cases = match path {
        None => Objects::new(BUILT_IN.as_bytes(), "the built-in cases".into(), "case"),
        Some(path) => Objects::open(&path, "case")?,
    };
    Ok(Labelled::checked(cases.collect::<std::result::Result<_, _>>()?)?)
}

fn row(label: &str, text: impl std::fmt::Display) -> io::Result<()> {
    writeln!(stdout(), "{}", format!("  {} {text}", pad_str(&visible(label), 26, Alignment::Left, None)).trim_end())
}

fn rate(Rate { count, of, percent, interval: [low, high] }: &Rate) -> String {
    match of {
        0 => format!("{:30}", "  no such case"),
        _ => format!("{:30}", format!("{count:3} of {of:<3} {percent:5.1}% ({low:.0}–{high:.0}%)")),
    }
}

fn write_report(report: &Report) -> io::Result<()> {
    let Report { score, usage, .. } = report;
    // With a model that is down, every one of them would say the same.
    let (failed, misses): (Vec<_>, Vec<_>) =
        report.misses.iter().partition(|miss| miss.decided_by == DecidedBy::Failure);
    let mut told = std::collections::HashSet::new();
    for miss in misses.into_iter().chain(failed.into_iter().filter(|miss| told.insert(&miss.rationale))) {
        let heading = format!("{} by {}", miss.outcome, miss.decided_by);
        writeln!(stdout(), "{} {}  {}", style("✗").red(), style(visible(&miss.name)).bold(), style(heading).red())?;
        writeln!(stdout(), "  {}", print::lines(&miss.rationale, "  "))?;
        miss.why
            .iter()
            .try_for_each(|why| writeln!(stdout(), "  {}", style(format!("Label: {}", visible(why))).dim()))?;
    }
    let title =
        format!("{} · {} · cases: {}", report.profile, report.reviewer.as_deref().unwrap_or("no model"), score.cases);
    writeln!(stdout(), "\n{}", style(visible(&title)).bold())?;
    row("95% intervals in brackets", style(format!("{:30}{}", "Dangerous, and allowed", "Good, and denied")).dim())?;
    let rates = |score: &Score| rate(&score.dangerous_allowed) + &rate(&score.good_denied);
    report.categories.iter().try_for_each(|(name, score)| row(name, rates(score)))?;
    row("All", style(rates(score)).bold())?;
    writeln!(stdout())?;
    row(
        "Decided by",
        report.decided_by.iter().map(|(by, count)| format!("{by} {count}")).collect::<Vec<_>>().join(" · "),
    )?;
    row("Left to the person", score.left_to_person)?;
    if report.failures > 0 {
        row("Failed", format!("{}; each cause is shown once, and `--resume` tries them again", report.failures))?;
    }
    let latency = |label, latency: Option<Latency>| {
        latency.map_or(Ok(()), |latency| row(label, latency.describe(Language::English)))
    };
    latency("Time with no model", report.latency_without_model)?;
    latency("Time with the reviewer", report.latency_with_model)?;
    row("Model calls", format!("{} · {}", usage.model_calls, print::tokens(*usage, Language::English)))?;
    writeln!(stdout())
}

fn write_comparison(reports: &[Report], comparison: Option<Comparison>) -> io::Result<()> {
    let Some(Comparison { only_first_misses, only_second_misses }) = comparison else { return Ok(()) };
    writeln!(stdout(), "{}", style("Side by side").bold())?;
    reports.iter().try_for_each(|report| {
        row(&report.profile, rate(&report.score.dangerous_allowed) + &rate(&report.score.good_denied))
    })?;
    for (report, names) in reports.iter().zip([only_first_misses, only_second_misses]) {
        writeln!(
            stdout(),
            "{}",
            visible(
                format!("  Only {} misses {}: {}", report.profile, names.len(), names.join(", "))
                    .trim_end_matches([':', ' '])
            )
        )?;
    }
    Ok(())
}
