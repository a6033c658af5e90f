//! Asking the person about a request at a terminal: for `assent approve`, and in the runner.

use std::io::{Write, stdout};

use console::style;

use super::card;
use super::terminal::{Terminal, Typed};
use crate::Language;
use crate::approvals::{Answer, Choice, Filed, Grantable, Item, Plan};
use crate::text::visible;

/// Shows a request and reads the answer. `None` if they left without one. `yes` is what `y` means.
pub(super) fn ask(terminal: &mut Terminal, filed: &Filed, yes: Choice, language: Language) -> Option<Answer> {
    write!(stdout(), "\n{}", card::filed(filed, language)).ok()?;
    let kind = filed.card.kind.as_ref().map(|kind| visible(kind.get(language)));
    let of_kind = kind
        .map(|kind| language.pick(format!("allow for this conversation: {kind}"), format!("在本次对话中允许：{kind}")));
    let once = language.pick("allow once", "允许一次").to_owned();
    let offers = match (&filed.plan, yes) {
        (Some(_), _) => vec![
            ("y", language.pick("approve all that a plan can grant", "批准全部可批准的项").into()),
            ("1,3", language.pick("approve some", "批准其中几项").into()),
        ],
        (None, Choice::Kind) => of_kind.map(|offer| ("y", offer)).into_iter().collect(),
        (None, _) => [("y", once)].into_iter().chain(of_kind.map(|offer| ("k", offer))).collect(),
    };
    let deny = ("n", language.pick("deny; words after it go to the agent", "拒绝；其后的文字会转告智能体").into());
    writeln!(stdout()).ok()?;
    for (key, meaning) in offers.into_iter().chain([deny]) {
        writeln!(stdout(), "  {:4}{meaning}", style(key).cyan().bold()).ok()?;
    }
    let hint = language.pick("Type one of the answers above.", "请输入上面列出的选项之一。");
    terminal.forget_keys();
    loop {
        let Typed::Line(line) = terminal.line(language.pick("Allow? ", "是否允许？")) else { return None };
        let (word, note) = line.split_once(' ').unwrap_or((&line, ""));
        match (word.trim_end_matches([',', ':']).to_lowercase().as_str(), &filed.plan) {
            ("n" | "no", _) => return Some(Answer { note: Some(note.into()), ..Answer::new(Choice::Deny) }),
            ("y" | "yes", None) if note.is_empty() => return Some(Answer::new(yes)),
            ("k", None) if note.is_empty() && filed.card.kind.is_some() => return Some(Answer::new(Choice::Kind)),
            (word, Some(plan)) => match chosen(plan, if note.is_empty() { word } else { &line }) {
                Ok(numbers) => return confirm(terminal, plan, &numbers, language),
                Err(Some(item)) => writeln!(stdout(), "{}", item.advice(language)).ok()?,
                Err(None) => writeln!(stdout(), "{hint}").ok()?,
            },
            _ => writeln!(stdout(), "{hint}").ok()?,
        }
    }
}

/// The numbers of the items that were chosen. The error has an item that cannot be, if that is what is wrong.
fn chosen<'a>(plan: &'a Plan, typed: &str) -> Result<Vec<usize>, Option<&'a Item>> {
    let can_be = |number: &usize| plan.items.get(number.wrapping_sub(1)).is_some_and(|item| item.can_be_granted());
    if ["y", "yes"].contains(&typed) {
        return Ok((1..=plan.items.len()).filter(can_be).collect());
    }
    let numbers = typed.split([',', ' ', '，']).filter(|part| !part.is_empty()).map(str::parse);
    let numbers: Vec<usize> = numbers.collect::<Result<_, _>>().or(Err(None))?;
    match numbers.iter().find(|number| !can_be(number)) {
        Some(number) => Err(plan.items.get(number.wrapping_sub(1))),
        None if numbers.is_empty() => Err(None),
        None => Ok(numbers),
    }
}

fn confirm(terminal: &mut Terminal, plan: &Plan, numbers: &[usize], language: Language) -> Option<Answer> {
    let mut answer = Answer::new(Choice::Plan);
    for (item, number) in plan.items.iter().zip(1..).filter(|(_, number)| numbers.contains(number)) {
        if item.grantable == Grantable::IfConfirmed {
            writeln!(stdout(), "{}", style(format!("{number}. {}", visible(&item.card.summary()))).red().bold())
                .ok()?;
            terminal.forget_keys();
            let Typed::Line(line) = terminal.line(language.pick("Grant this too? [y/N] ", "确认批准此项？[y/N] "))
            else {
                return None;
            };
            if !["y", "yes"].contains(&line.to_lowercase().as_str()) {
                continue;
            }
            answer.confirmed.push(item.id.clone());
        }
        answer.items.push(item.id.clone());
    }
    Some(if answer.items.is_empty() { Answer::new(Choice::Deny) } else { answer })
}
