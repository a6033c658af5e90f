//! `assent explain`

use std::io::{Write, stdout};

use console::{Color, style};
use serde_json::json;

use super::{Result, load_config, print};
use crate::case::Case;
use crate::config::{Approver, Level};
use crate::rules::{Analysis, Concern, Effect, Verb};
use crate::text::clip;
use crate::{Action, Decision, Gate, Language, Request, Risk};

const MAX_EFFECTS: usize = 40;
const MAX_SCRIPT_BYTES: usize = 1500;
const INDENT: &str = "         ";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The shell command, in quotes. It is never run
    #[arg(allow_hyphen_values = true)]
    command: String,
    /// Apply this profile's level and patterns
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    if arguments.command.trim().is_empty() {
        return Err("the command is empty".into());
    }
    let (config, home) = load_config()?;
    let gate = Gate::from_config(&config, &home, arguments.profile.as_deref())?;
    let (case, decision) = gate.explain(Request::new(Action::bash(arguments.command))).await?;
    let (Some(analysis), Ok(facts)) = (case.analysis(), case.facts().await) else {
        return Err("the analysis failed".into());
    };
    let scripts =
        analysis.scripts.iter().map(|script| (script.path.to_string_lossy(), script.redacted(&case.redactor)));
    if arguments.json {
        let effect = |effect: &Effect| {
            let (target, reason) =
                (case.redactor.code(&effect.target.to_string()), effect.concern.reason(case.language));
            json!({"verb": effect.verb, "target": target, "concern": effect.concern, "risk": effect.concern.risk(), "reason": reason})
        };
        print::json(&json!({
            "outcome": decision.map(|decision| decision.outcome),
            "approved_at": analysis.approved_at(),
            "rating": analysis.rating(),
            "effects": effects(analysis).into_iter().map(effect).collect::<Vec<_>>(),
            "facts": facts,
            "scripts": scripts.map(|(path, text)| json!({"path": path, "text": text})).collect::<Vec<_>>(),
        }))?;
        return Ok(0.into());
    }

    let language = case.language;
    let rating = analysis.rating().map_or(language.pick("none", "无").into(), |risk| risk.name(language));
    section(language.pick("Rating", "风险"), [style(rating).fg(color(analysis.rating())).bold().to_string()])?;
    section(
        language.pick("Result", "结果"),
        [print::lines(&result(&case, decision, gate.profile().approver), INDENT)],
    )?;
    let effects = effects(analysis);
    let line = |effect: &&Effect| {
        style(print::lines(&case.describe(effect, language), INDENT)).fg(color(effect.concern.risk())).to_string()
    };
    let more = effects.len().checked_sub(MAX_EFFECTS + 1).map(|_| "…".to_owned());
    section(language.pick("Effects", "影响"), effects.iter().take(MAX_EFFECTS).map(line).chain(more))?;
    section(language.pick("Facts", "事实"), facts.iter().map(|fact| print::lines(fact, INDENT)))?;
    let script = |(path, text): (_, String)| {
        print::lines(&format!("{path}\n{}", clip(text.trim_end(), MAX_SCRIPT_BYTES)), &format!("{INDENT}│ "))
    };
    section(language.pick("Scripts", "脚本"), scripts.map(script))?;
    Ok(0.into())
}

/// The worst first, each once. That a harmless program runs is said only if there is nothing else to say.
fn effects(analysis: &Analysis) -> Vec<&Effect> {
    let approved = analysis.effects.iter().filter(|effect| effect.concern.level().is_some());
    let is_noise =
        |effect: &&Effect| effect.verb == Verb::Runs && effect.concern == Concern::Reads && analysis.effects.len() > 1;
    let mut shown: Vec<&Effect> = Vec::new();
    for effect in analysis.objections().into_iter().chain(approved).filter(|effect| !is_noise(effect)) {
        if !shown
            .iter()
            .any(|other| (other.verb, &other.target, other.concern) == (effect.verb, &effect.target, effect.concern))
        {
            shown.push(effect);
        }
    }
    shown
}

fn result(case: &Case, decision: Option<Decision>, approver: Approver) -> String {
    let language: Language = case.language;
    if let Some(decision) = decision {
        return format!(
            "{}{}{}",
            decision.outcome.name(language),
            language.pick(" by rule. ", "（依据规则）。"),
            decision.rationale
        );
    }
    let level = case.analysis().and_then(Analysis::approved_at).filter(|level| *level > Level::None);
    let level = level.map(|level| {
        language.pick(
            format!(" With approve_by_rule = \"{level}\", a rule would approve it."),
            format!("若设置 approve_by_rule = \"{level}\"，规则即可放行。"),
        )
    });
    let next = match (approver, case.rating()) {
        (Approver::Person, _) => language.pick("The person decides.", "由用户决定。"),
        (_, Some(Risk::High)) => language.pick(
            "The reviewer decides, and can allow it only by quoting your consent.",
            "由审查模型决定，且须引用你的授权原话才能放行。",
        ),
        _ => language.pick("The reviewer decides.", "由审查模型决定。"),
    };
    format!("{next}{}", level.unwrap_or_default())
}

fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> std::io::Result<()> {
    let headings = [console::pad_str(heading, INDENT.len(), console::Alignment::Left, None)]
        .into_iter()
        .chain(std::iter::repeat(INDENT.into()));
    headings.zip(lines).try_for_each(|(heading, line)| writeln!(stdout(), "{}{line}", style(heading).dim()))
}

fn color(risk: Option<Risk>) -> Color {
    match risk {
        Some(Risk::Low) => Color::Green,
        None | Some(Risk::Medium) => Color::Yellow,
        Some(Risk::High | Risk::Critical) => Color::Red,
    }
}
