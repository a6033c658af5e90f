//! Output for people and for programs. Text from anyone else passes through [`visible`].

use std::io::{self, Write, stderr, stdout};
use std::time::Duration;

use console::{Color, style};
use indicatif::{ProgressBar, ProgressFinish};
use serde::Serialize;

use crate::text::{clip, visible};
use crate::{Action, Authorization, DecidedBy, Decision, Gate, Language, Outcome, Redactor, Request, Risk};

const MAX_ACTION_BYTES: usize = 1200;
const INDENT: &str = "        ";

pub(super) fn json(value: &impl Serialize) -> io::Result<()> {
    writeln!(stdout(), "{}", visible(&serde_json::to_string(value)?))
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
    let action = summary(&request.action, &gate.redactor(&request));
    let spinner = spinner(language.pick("Reviewing", "正在审查"));
    let decision = gate.decide(request).await;
    drop(spinner);
    write_decision(&mut stdout(), &action, &decision, language)?;
    Ok(decision)
}

fn summary(action: &Action, redactor: &Redactor) -> String {
    let target = action.text("file_path").or(action.text("url"));
    let summary = match (action.tool.as_str(), action.text("command"), target) {
        ("bash", Some(command), _) => redactor.code(command),
        (tool, _, Some(target)) => redactor.code(&format!("{tool} {target}")),
        (tool, ..) => format!("{tool} {}", redactor.arguments(&action.arguments)),
    };
    clip(summary.trim_end(), MAX_ACTION_BYTES)
}

fn write_decision(out: &mut impl Write, action: &str, decision: &Decision, language: Language) -> io::Result<()> {
    let (mark, color) = match decision.outcome {
        Outcome::Allow => ('✓', Color::Green),
        Outcome::Deny => ('✗', Color::Red),
        Outcome::Ask => ('?', Color::Yellow),
    };
    let heading = format!("{mark} {}", outcome(decision.outcome, language));
    let heading = console::pad_str(&heading, INDENT.len(), console::Alignment::Left, None);
    let continued = format!("{INDENT}│ ");
    writeln!(out, "{}{}", style(heading).fg(color).bold(), style(lines(action, &continued)).bold())?;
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
    let tokens = language.pick(
        format!("{} tokens in ({} cached), {} out", usage.input_tokens, usage.cached_tokens, usage.output_tokens),
        format!("输入 {} token（缓存 {}），输出 {}", usage.input_tokens, usage.cached_tokens, usage.output_tokens),
    );
    [
        decision.id.clone(),
        decision.observed.map(|observed| labelled("would", "仅观察，原本结果", &outcome(observed, language))),
        Some(labelled("by", "依据", &decider(decision.decided_by, language))),
        decision.risk_level.map(|level| labelled("risk", "风险", &risk(level, language))),
        decision.user_authorization.map(|level| labelled("authorization", "授权", &authorization(level, language))),
        decision.route.clone(),
        (usage.input_tokens > 0).then_some(tokens),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub(super) fn outcome(outcome: Outcome, language: Language) -> String {
    let chinese = match outcome {
        Outcome::Allow => "允许",
        Outcome::Deny => "拒绝",
        Outcome::Ask => "询问",
    };
    language.pick(outcome.to_string(), chinese.into())
}

fn decider(decider: DecidedBy, language: Language) -> String {
    let chinese = match decider {
        DecidedBy::Rules => "规则",
        DecidedBy::Reviewer => "审查模型",
        DecidedBy::Floor => "底线",
        DecidedBy::Breaker => "熔断",
        DecidedBy::Failure => "故障",
        DecidedBy::Profile => "配置",
    };
    language.pick(decider.to_string(), chinese.into())
}

pub(super) fn risk(risk: Risk, language: Language) -> String {
    let chinese = match risk {
        Risk::Low => "低",
        Risk::Medium => "中",
        Risk::High => "高",
        Risk::Critical => "严重",
    };
    language.pick(risk.to_string(), chinese.into())
}

fn authorization(authorization: Authorization, language: Language) -> String {
    let chinese = match authorization {
        Authorization::Unknown => "未知",
        Authorization::Low => "低",
        Authorization::Medium => "中",
        Authorization::High => "高",
    };
    language.pick(authorization.to_string(), chinese.into())
}
