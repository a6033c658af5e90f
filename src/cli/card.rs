//! A request, or a plan, laid out for a terminal.

use std::fmt::Write;

use console::{Alignment, Color, measure_text_width, pad_str, style};

use super::print::{self, lines};
use crate::approvals::{Card, Filed, Item, Plan, Point, Voice};
use crate::text::visible;
use crate::{Language, Risk};

const LABEL_WIDTH: usize = 14;
const TABLE_ACTION_WIDTH: usize = 56;

pub(super) fn filed(filed: &Filed, language: Language) -> String {
    let about =
        [filed.agent.as_deref().map(visible), Some(visible(&filed.card.workspace)), Some(print::time(filed.at_ms))];
    let about = about.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let heading = format!("{} {}  {}\n", style(filed.id).bold(), risk(filed.card.risk, language), style(about).dim());
    heading
        + &filed
            .plan
            .as_ref()
            .map_or_else(|| action(&filed.card, &filed.card.points(language)), |found| plan(found, language))
}

pub(super) fn risk(risk: Option<Risk>, language: Language) -> String {
    let color = match risk {
        Some(Risk::Critical | Risk::High) => Color::Red,
        Some(Risk::Medium) | None => Color::Yellow,
        Some(Risk::Low) => Color::Green,
    };
    style(Risk::name_of(risk, language)).fg(color).to_string()
}

/// A label, and beside it text that may be anybody's.
pub(super) fn field(label: &str, text: &str) -> String {
    let label = visible(label);
    let indent = format!("{:LABEL_WIDTH$}│ ", "");
    format!("  {} {}\n", style(pad_str(&label, LABEL_WIDTH - 1, Alignment::Left, None)).dim(), lines(text, &indent))
}

pub(super) fn points(points: &[Point]) -> String {
    let line = |point: &Point| match point.voice {
        Voice::Warning => style(field(point.label, &point.text)).red().to_string(),
        _ => field(point.label, &point.text),
    };
    Point::labelled_once(points).iter().map(line).collect()
}

fn action(card: &Card, about: &[Point]) -> String {
    format!("  {}\n{}", style(lines(&card.summary(), "  │ ")).bold(), points(about))
}

fn plan(plan: &Plan, language: Language) -> String {
    let title = language.pick("Plan", "计划");
    let mut text =
        format!("  {} ({})\n", style(format!("{title}: “{}”", visible(&plan.title))).bold(), plan.counts(language));
    text.extend(plan.summary(language).map(|line| format!("  {line}\n")));
    for (item, number) in plan.items.iter().zip(1..) {
        let _ = write!(
            text,
            "\n{} {}\n{}",
            style(format!("{number}.")).bold(),
            risk(item.card.risk, language),
            action(&item.card, &item.points(language))
        );
    }
    text.push('\n');
    for (item, number) in plan.items.iter().zip(1..).filter(|(item, _)| item.is_hazard()) {
        let call_out =
            format!("! {number}. {}: {}", Risk::name_of(item.card.risk, language), visible(&item.card.summary()));
        let _ = writeln!(text, "{}", style(call_out).red().bold());
    }
    text + &table(plan, language)
}

fn table(plan: &Plan, language: Language) -> String {
    let summary = |item: &Item| visible(&item.card.summary());
    let width = plan
        .items
        .iter()
        .map(|item| measure_text_width(&summary(item)))
        .max()
        .unwrap_or(0)
        .clamp(6, TABLE_ACTION_WIDTH);
    let row = |[stage, number, action, risk, after]: [&str; 5]| {
        let cell =
            |text, width| pad_str(text, width, Alignment::Left, (measure_text_width(text) > width).then_some("…"));
        let line =
            format!("  {} {} {}  {} {after}", cell(stage, 6), cell(number, 3), cell(action, width), cell(risk, 9));
        format!("{}\n", line.trim_end())
    };
    let heading =
        row(language.pick(["Stage", "#", "Action", "Risk", "Depends on"], ["阶段", "#", "操作", "风险", "依赖"]));
    let mut text = style(heading).dim().to_string();
    let mut last_stage = 0;
    for (item, number) in plan.items.iter().zip(1..) {
        let stage = if std::mem::replace(&mut last_stage, item.stage) == item.stage {
            String::new()
        } else {
            item.stage.to_string()
        };
        text += &row([
            &stage,
            &format!("{number}"),
            &summary(item),
            &risk(item.card.risk, language),
            &plan.waits_for(item),
        ]);
    }
    text
}
