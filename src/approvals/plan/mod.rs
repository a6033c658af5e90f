//! A batch of actions that the agent declares, and the person decides on once.
//!
//! `declared` reads and checks what the agent sent. Here each item is judged as the action that it is.

mod declared;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use declared::Declared;

use super::{Card, Point, Terms, Voice};
use crate::case::Case;
use crate::config::Profile;
use crate::failure::Failure;
use crate::rules::{Analysis, Concern, Target};
use crate::{Language, Risk};

/// A plan as the person is shown it, redacted.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The agent's words.
    pub title: String,
    /// In the order of their stages.
    pub items: Vec<Item>,
}

/// One declared action.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Item {
    /// The agent's name for it.
    pub id: String,
    /// The action, and what the rules make of it. Its `reason` is the agent's `why`.
    pub card: Card,
    /// What the agent says will follow.
    pub consequence: Option<String>,
    /// The items that must have run first.
    pub depends_on: Vec<String>,
    /// How often it may run.
    pub uses: u32,
    /// From 1. An item depends only on earlier stages.
    pub stage: usize,
    /// Whether approving the plan can grant it.
    pub grantable: Grantable,
}

/// Whether a plan can grant an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grantable {
    /// With the plan.
    Yes,
    /// If the person confirms it a second time.
    IfConfirmed,
    /// It would need confirming, and the profile has not set `plan_high_risk`.
    NotOptedIn,
    /// The rules cannot follow it, so no call could be proved to match it.
    Opaque,
    /// It is critical, or a `deny` rule matches it.
    Never,
}

/// A plan that is fit to be shown, and the terms of each of its items.
pub(crate) struct Proposal {
    pub plan: Plan,
    pub terms: Vec<Terms>,
}

impl Proposal {
    /// The inner error tells the agent what to mend. `is_forbidden` says whether a rule denies an action.
    pub async fn judge(
        case: &Case,
        profile: &Profile,
        is_forbidden: impl Fn(&Case, &Analysis) -> Result<bool, Failure>,
    ) -> Result<Result<Self, String>, Failure> {
        let declared = match Declared::read(&case.request) {
            Ok(declared) => declared,
            Err(problem) => return Ok(Err(problem)),
        };
        let mut proposal =
            Self { plan: Plan { title: case.redactor.text(&declared.title), items: Vec::new() }, terms: Vec::new() };
        for item in declared.items {
            let step = Arc::new(case.about(item.action()));
            let analysis = step.analyze().await?;
            if let Some(path) = escaping_path(&step, analysis) {
                return Ok(Err(format!(
                    "item `{}`: `{path}` leads out of the workspace; make that call by itself",
                    item.id
                )));
            }
            let grantable =
                if is_forbidden(&step, analysis)? { Grantable::Never } else { grantable(analysis, profile) };
            proposal.terms.push(Terms::of(&step, analysis));
            proposal.plan.items.push(Item {
                card: Card::of(&step, analysis),
                consequence: item.consequence.map(|text| case.redactor.text(&text)),
                uses: item.uses.unwrap_or(1),
                id: item.id,
                depends_on: item.depends_on,
                stage: item.stage,
                grantable,
            });
        }
        Ok(Ok(proposal))
    }

    pub fn risk(&self) -> Option<Risk> {
        self.plan.items.iter().filter_map(|item| item.card.risk).max()
    }
}

/// A file that the item names, or the folder that it would run in, if that is outside the workspace.
fn escaping_path(step: &Case, analysis: &Analysis) -> Option<String> {
    let (action, place) = (&step.request.action, &step.place);
    let is_outside = |path: &std::path::Path| !place.workspace.as_ref().is_some_and(|root| path.starts_with(root));
    let named = ["file_path", "path", "workdir"].into_iter().filter_map(|name| action.text(name));
    let mut named = named.filter(|path| is_outside(&place.locate(path)));
    let patched = analysis.effects.iter().filter(|_| action.tool == "apply_patch");
    let mut patched = patched.filter(|effect| matches!(&effect.target, Target::Path(path) if is_outside(path)));
    named.next().map(Into::into).or_else(|| Some(patched.next()?.target.to_string()))
}

fn grantable(analysis: &Analysis, profile: &Profile) -> Grantable {
    let has = |concerns: &[Concern]| analysis.effects.iter().any(|effect| concerns.contains(&effect.concern));
    let needs_more = analysis.rating() >= Some(Risk::High) || has(&[Concern::UnknownProgram, Concern::InlineCode]);
    match (needs_more, profile.plan_high_risk) {
        _ if has(&[Concern::Opaque, Concern::TooComplex]) => Grantable::Opaque,
        (false, _) => Grantable::Yes,
        (true, true) => Grantable::IfConfirmed,
        (true, false) => Grantable::NotOptedIn,
    }
}

impl Plan {
    /// Such as `1 high, 2 medium, 2 low`.
    pub fn counts(&self, language: Language) -> String {
        let count = |risk: Option<Risk>| {
            let count = self.items.iter().filter(|item| item.card.risk == risk).count();
            let name = Risk::name_of(risk, language);
            (count > 0).then(|| language.pick(format!("{count} {name}"), format!("{name} {count} 项")))
        };
        let order = [Some(Risk::Critical), Some(Risk::High), Some(Risk::Medium), None, Some(Risk::Low)];
        order.into_iter().filter_map(count).collect::<Vec<_>>().join(language.pick(", ", "，"))
    }

    /// Two lines: what the plan is, and what approving it does.
    pub fn summary(&self, language: Language) -> [String; 2] {
        let count = |wanted| self.items.iter().filter(|item| item.grantable == wanted).count();
        let (all, plain, confirm) = (self.items.len(), count(Grantable::Yes), count(Grantable::IfConfirmed));
        let (stages, rest) = (self.items.last().map_or(0, |item| item.stage), all - plain - confirm);
        let wide = self.items.iter().filter(|item| item.card.reach(language).is_some()).count();
        let plural = |count| if count == 1 { "" } else { "s" };
        let clause = |count: usize, english: &str, chinese: &str| match count {
            0 => String::new(),
            _ => language.pick(format!("; {count} {english}"), format!("；{count} 项{chinese}")),
        };
        let first = language.pick(
            format!("{all} action{} in {stages} stage{}", plural(all), plural(stages)),
            format!("共 {all} 项操作，分 {stages} 个阶段"),
        ) + &clause(wide, "would leave the sandbox", "将超出沙箱");
        let second = language
            .pick(format!("Approving grants {plain}, for one turn"), format!("批准后 {plain} 项在一轮内有效"))
            + &clause(confirm, "only if you confirm again", "须再次确认")
            + &clause(rest, "cannot be granted here", "无法随计划批准");
        [first, second].map(|line| line + language.pick(".", "。"))
    }

    /// An item's place in the plan, from 1.
    pub fn number(&self, id: &str) -> usize {
        self.items.iter().position(|item| item.id == id).map_or(0, |at| at + 1)
    }

    /// The numbers of the items that this one waits for.
    pub fn waits_for(&self, item: &Item) -> String {
        item.depends_on.iter().map(|id| self.number(id).to_string()).collect::<Vec<_>>().join(", ")
    }
}

impl Item {
    /// Whether it is called out above the table.
    pub fn is_hazard(&self) -> bool {
        self.card.risk >= Some(Risk::High)
    }

    /// Whether the person can choose it.
    pub fn can_be_granted(&self) -> bool {
        matches!(self.grantable, Grantable::Yes | Grantable::IfConfirmed)
    }

    /// All that there is to say of it beside its summary.
    pub fn points(&self, language: Language) -> Vec<Point<'_>> {
        let own = |label, text| Point { label, text, voice: Voice::Assent };
        let mut points = self.card.points(language);
        let after_claims = points.iter().rposition(|point| point.voice == Voice::Claim).map_or(0, |at| at + 1);
        let expected =
            self.consequence.iter().map(|text| Point::claim(language.pick("Agent expects", "智能体预计"), text));
        points.splice(after_claims..after_claims, expected);
        points.extend((self.uses > 1).then(|| own(language.pick("Times", "次数"), self.uses.to_string())));
        points.push(own(language.pick("Advice", "建议"), self.advice(language).into()));
        points
    }

    /// What Assent advises the person.
    pub fn advice(&self, language: Language) -> &'static str {
        match (self.grantable, self.card.risk) {
            (Grantable::Never, _) => language.pick(
                "No approval can grant this. If it is needed, do it yourself.",
                "任何批准都无法放行此项。如确有必要，请亲自执行。",
            ),
            (Grantable::Opaque, _) => language.pick(
                "The rules cannot follow it, so it will be decided by itself.",
                "规则无法分析此项，届时将单独审批。",
            ),
            (Grantable::NotOptedIn, _) => language.pick(
                "It is high risk or runs code that the rules cannot see, so it will be decided by itself.",
                "此项风险高，或会运行规则无法查看的代码，届时将单独审批。",
            ),
            (Grantable::IfConfirmed, _) => language.pick(
                "It is high risk or runs code that the rules cannot see. Confirm it only if you asked for exactly this.",
                "此项风险高，或会运行规则无法查看的代码。仅当这正是你的要求时才确认。",
            ),
            (Grantable::Yes, Some(Risk::Low)) => language.pick("Routine, and easy to undo.", "日常操作，易于撤销。"),
            (Grantable::Yes, _) => language.pick("Check that its target is the one you mean.", "请核对其操作对象是否正确。"),
        }
    }
}
