//! `assent show`

use std::fmt::Write as _;
use std::io::{Write, stdout};

use console::style;

use super::{Result, card, log, open_store, print};
use crate::approvals::story::Story;
use crate::approvals::{Approvals, Item, Plan, Point};
use crate::text::visible;
use crate::{Id, Language, Risk};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The decision, such as A7
    id: Id,
    /// Print one JSON record
    #[arg(long)]
    json: bool,
    /// Print a plan as Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub(super) fn run(Arguments { id, json, markdown }: Arguments) -> Result {
    let (store, language) = open_store()?;
    let story = Approvals::new(&store).story(id)?.ok_or(format!("there is no decision {id}"))?;
    let language = language.or(story.filed.as_ref().map(|filed| filed.card.language)).unwrap_or(Language::English);
    let plan = story.filed.as_ref().and_then(|filed| filed.plan.as_ref());
    match (json, markdown) {
        (true, _) => print::json(&story)?,
        (_, true) => write!(stdout(), "{}", as_markdown(&story, plan.ok_or(format!("{id} is not a plan"))?, language))?,
        _ => write!(stdout(), "{}", as_text(&story, plan, language))?,
    }
    Ok(0.into())
}

fn as_text(story: &Story, plan: Option<&Plan>, language: Language) -> String {
    let decision = &story.decision;
    let heading = |english, chinese| format!("\n{}\n", style(language.pick(english, chinese)).bold().underlined());
    let mut text = match (&story.filed, &decision.action) {
        (Some(filed), _) => card::filed(filed, language),
        (None, action) => {
            let summary = style(print::lines(&decision.summary(), "  │ ")).bold().to_string();
            let pruned =
                language.pick("Its arguments, reasons and trace have been pruned.", "其参数、理由和审查记录已被清理。");
            let rest =
                action.as_ref().map_or(format!("  {pruned}\n"), |action| card::points(&Point::of(action, language)));
            format!("{}  {}\n  {summary}\n{rest}", style(decision.id).bold(), style(print::time(decision.at_ms)).dim())
        }
    };
    let _ = writeln!(text, "\n{}", print::heading(decision.outcome, language));
    text.extend(story.facts(language).iter().map(|(label, value)| card::field(label, value)));
    if let Some(filed) = &story.filed {
        text += &card::field(language.pick("Now", "当前状态"), &filed.state.name(language));
        text.extend(filed.note.iter().map(|note| card::field(language.pick("Your note", "你的备注"), note)));
    }
    if !story.answers.is_empty() || !story.uses.is_empty() {
        text += &heading("Afterwards", "后续");
    }
    for given in &story.answers {
        let _ = writeln!(
            text,
            "       {} {} ({})",
            style(print::time(given.at_ms)).dim(),
            given.choice.name(language),
            given.via
        );
    }
    text.extend(story.uses.iter().map(|later| print::fitted(&log::line(later, language)) + "\n"));
    if let Some(plan) = plan {
        text += &heading("What became of each item", "各项的结果");
        text.extend(
            plan.items
                .iter()
                .zip(1..)
                .map(|(item, number)| card::field(&format!("{number}. {}", item.id), &story.fate(item, language))),
        );
    }
    if story.trace.is_some() {
        text += &heading("The review", "审查过程");
        text.extend(story.exchanges(language).iter().map(|(speaker, said)| card::field(speaker, said.trim_end())));
    }
    text
}

fn as_markdown(story: &Story, plan: &Plan, language: Language) -> String {
    let [what, grants] = plan.summary(language);
    let mut text =
        format!("# {}: {} ({})\n\n{what}\n{grants}\n\n", story.decision.id, plain(&plan.title), plan.counts(language));
    let risk = |item: &Item| Risk::name_of(item.card.risk, language);
    for (item, number) in plan.items.iter().zip(1..).filter(|(item, _)| item.is_hazard()) {
        let _ = writeln!(text, "> **{number}: {}** {}\n", risk(item), plain(&item.card.summary()));
    }
    text += language
        .pick("| Stage | # | Action | Risk | Depends on | Outcome |", "| 阶段 | # | 操作 | 风险 | 依赖 | 结果 |");
    text += "\n|---|---|---|---|---|---|\n";
    for (item, number) in plan.items.iter().zip(1..) {
        let (action, fate) = (plain(&item.card.summary()), story.fate(item, language));
        let _ = writeln!(
            text,
            "| {} | {number} | {action} | {} | {} | {fate} |",
            item.stage,
            risk(item),
            plan.waits_for(item)
        );
    }
    for (item, number) in plan.items.iter().zip(1..) {
        let _ = write!(text, "\n## {number}. {}\n\n    {}\n\n", plain(&item.id), visible(&item.card.summary()));
        let points = item.points(language).into_iter();
        text.extend(points.map(|point| format!("- {}: {}\n", plain(point.label), plain(&point.text))));
    }
    text
}

/// Text that can make no link, image, tag or table cell.
fn plain(text: &str) -> String {
    visible(text).chars().flat_map(|c| "\\`*_[]<>|&~$!#@:".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
