//! A tool call in a few lines: the call, its decision, and its output or diff.

use std::io::{self, Write, stdout};

use console::style;

use crate::cli::print::{self, fitted, lines};
use crate::text::{clip, visible};
use crate::{Action, Decision, Language, Outcome};

const OUTPUT_LINES: usize = 5;
const DIFF_LINES: usize = 16;
const COMMAND_LINES: usize = 6;
pub(super) const MAX_LINE_BYTES: usize = 1000;

pub(super) fn call(action: &Action) -> io::Result<()> {
    let summary = match action.text("pattern") {
        Some(pattern) => format!("{} {pattern} {}", action.tool, action.text("path").unwrap_or_default()),
        None if action.tool == "bash" => format!("$ {}", action.summary()),
        None => action.summary().trim_end_matches(" {}").into(),
    };
    let mut shown: Vec<String> = summary.lines().take(COMMAND_LINES).map(|line| clip(line, MAX_LINE_BYTES)).collect();
    shown.extend(summary.lines().nth(COMMAND_LINES).map(|_| "…".into()));
    let wider = action.text("sandbox_permissions").map(|mode| format!("  [{}]", visible(mode))).unwrap_or_default();
    writeln!(
        stdout(),
        "{} {}{}",
        style("●").blue(),
        style(lines(shown.join("\n").trim_end(), "  │ ")).bold(),
        style(wider).yellow()
    )
}

pub(super) fn decided(decision: &Decision, language: Language) -> io::Result<()> {
    let about = [
        decision.id.map(String::from),
        Some(decision.decided_by.name(language)),
        decision.risk_level.map(|risk| risk.name(language)),
    ];
    let about = about.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let line = format!(
        "{} {} {}",
        print::heading(decision.outcome, language),
        style(about).dim(),
        visible(&decision.rationale.replace('\n', " "))
    );
    // Why something did not run is worth reading to its end.
    writeln!(stdout(), "{}", if decision.outcome == Outcome::Deny { line } else { fitted(&line) })
}

pub(super) fn output(text: &str, failed: bool) -> io::Result<()> {
    let all: Vec<&str> = text
        .lines()
        .filter(|line| !["", "[no output]"].contains(&line.trim()) && !line.starts_with("[The sandbox may"))
        .collect();
    let skipped = all.len().saturating_sub(OUTPUT_LINES);
    let bar = if failed { style("│").red() } else { style("│").dim() };
    let more = (skipped > 0).then(|| format!("… +{skipped}"));
    let shown = more.into_iter().chain(all.iter().skip(skipped).map(|line| lines(&clip(line, MAX_LINE_BYTES), "")));
    shown.into_iter().try_for_each(|line| writeln!(stdout(), "{}", fitted(&format!("  {bar} {}", style(line).dim()))))
}

pub(super) fn changed(diff: &str) -> io::Result<()> {
    for line in diff.lines().skip(1).take(DIFF_LINES) {
        let shown = style(lines(&clip(line, MAX_LINE_BYTES), ""));
        let shown = match line.chars().next() {
            Some('+') => shown.green(),
            Some('-') => shown.red(),
            _ => shown.dim(),
        };
        writeln!(stdout(), "{}", fitted(&format!("  {shown}")))?;
    }
    match diff.lines().count().saturating_sub(DIFF_LINES + 1) {
        0 => Ok(()),
        more => writeln!(stdout(), "  {}", style(format!("… +{more}")).dim()),
    }
}
