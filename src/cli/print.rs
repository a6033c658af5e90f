//! Output for people and for programs. Text from anyone else passes through [`visible`].

use std::io::{self, Write, stderr, stdout};
use std::time::Duration;

use console::{Color, style};
use indicatif::{ProgressBar, ProgressFinish};
use serde::Serialize;

use crate::text::{clip, visible};
use crate::{Decision, Gate, Language, Outcome, Request, Usage};

const MAX_ACTION_BYTES: usize = 1200;
const INDENT: &str = "        ";

pub(super) fn json(value: &impl Serialize) -> io::Result<()> {
    json_to(&mut stdout(), value)
}

pub(super) fn json_to(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    writeln!(out, "{}", visible(&serde_json::to_string(value)?))
}

pub(super) fn problem(kind: &str, message: &str) {
    let color = if kind == "error" { Color::Red } else { Color::Yellow };
    let _ = writeln!(stderr(), "{}: {}", style(kind).fg(color).bold().for_stderr(), lines(message, "  "));
}

/// Foreign text with its line breaks kept, and each later line behind `indent`, so that none can
/// pass for a line of Assent's own.
pub(super) fn lines(text: &str, indent: &str) -> String {
    let lines: Vec<String> = text.split('\n').map(|line| visible(&line.replace('\t', "    "))).collect();
    lines.join(&format!("\n{indent}"))
}

/// In the person's time zone.
pub(super) fn time(at_ms: i64) -> String {
    let at = jiff::Timestamp::from_millisecond(at_ms).unwrap_or_default();
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// Cuts a line that would not fit the terminal.
pub(super) fn fitted(line: &str) -> String {
    let width = console::Term::stdout().size_checked().map_or(160, |(_, columns)| usize::from(columns).max(20));
    console::truncate_str(line, width, "…").into()
}

/// Shows a spinner on a terminal until the value is dropped.
pub(super) fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message).with_finish(ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(80));
    }
    spinner
}

/// Decides a request behind a spinner, and prints the decision.
pub(super) async fn deciding(gate: &Gate, request: Request) -> io::Result<Decision> {
    let language = gate.profile().language_for(&request);
    let action = clip(&gate.redactor(&request).action(&request.action).summary(), MAX_ACTION_BYTES);
    let spinner = spinner(language.pick("Reviewing", "正在审查"));
    let decision = gate.decide(request).await;
    drop(spinner);
    write_decision(&mut stdout(), &action, &decision, language)?;
    Ok(decision)
}

/// Such as `✓ allow`, in its colour.
pub(super) fn heading(outcome: Outcome, language: Language) -> String {
    let (mark, color) = match outcome {
        Outcome::Allow => ('✓', Color::Green),
        Outcome::Deny => ('✗', Color::Red),
        Outcome::Ask => ('?', Color::Yellow),
        Outcome::Pending => ('…', Color::Yellow),
    };
    style(format!("{mark} {}", outcome.name(language))).fg(color).bold().to_string()
}

fn write_decision(out: &mut impl Write, action: &str, decision: &Decision, language: Language) -> io::Result<()> {
    let heading = heading(decision.outcome, language);
    let heading = console::pad_str(&heading, INDENT.len() - 1, console::Alignment::Left, None);
    let continued = format!("{INDENT}│ ");
    writeln!(out, "{heading} {}", style(lines(action, &continued)).bold())?;
    writeln!(out, "{INDENT}{}", lines(&decision.rationale, INDENT))?;
    if let Some(quote) = &decision.authorization_quote {
        writeln!(
            out,
            "{INDENT}{}“{}”",
            language.pick("Authorized by: ", "授权依据："),
            style(lines(quote, &continued)).cyan()
        )?;
    }
    if decision.interrupt {
        let notice = language.pick("Too many denials: the turn should end.", "拒绝次数过多，本轮应当结束。");
        writeln!(out, "{INDENT}{}", style(notice).red())?;
    }
    writeln!(out, "{INDENT}{}", style(visible(&details(decision, language).join(" · "))).dim())
}

fn details(decision: &Decision, language: Language) -> Vec<String> {
    let Decision { usage, .. } = decision;
    let labelled = |english: &str, chinese: &str, value: &str| {
        language.pick(format!("{english} {value}"), format!("{chinese}：{value}"))
    };
    [
        decision.id.map(String::from),
        decision.observed.map(|observed| labelled("would", "仅观察，原本结果", &observed.name(language))),
        Some(labelled("by", "依据", &decision.decided_by.name(language))),
        decision.risk_level.map(|level| labelled("risk", "风险", &level.name(language))),
        decision.user_authorization.map(|level| labelled("authorization", "授权", &level.name(language))),
        decision.route.clone(),
        (usage.input_tokens > 0).then(|| tokens(*usage, language)),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub(super) fn tokens(Usage { input_tokens, cached_tokens, output_tokens, .. }: Usage, language: Language) -> String {
    language.pick(
        format!("{input_tokens} tokens in ({cached_tokens} cached), {output_tokens} out"),
        format!("输入 {input_tokens} token（缓存 {cached_tokens}），输出 {output_tokens}"),
    )
}
