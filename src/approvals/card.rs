//! An action as the person is shown it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::terms;
use crate::case::Case;
use crate::rules::{Analysis, Concern};
use crate::text::clip;
use crate::{Action, Language, Risk, Wording};

const MAX_FINDINGS: usize = 24;
const MAX_REASON_BYTES: usize = 2000;

/// All that is needed to judge an action, redacted. Only `action.reason` is the agent's own claim.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Card {
    /// The exact action.
    pub action: Action,
    /// The folder in which it runs.
    pub cwd: String,
    /// The conversation's root.
    pub workspace: String,
    /// The host's permissions, and any wider ones that it asks for.
    pub permissions: Value,
    /// The rules' rating, or the reviewer's if that is higher.
    pub risk: Option<Risk>,
    /// What it would do according to the rules, the worst first.
    pub findings: Vec<Finding>,
    /// What "this kind" would allow, where that is on offer.
    pub kind: Option<Wording>,
    /// The conversation's language.
    pub language: Language,
}

/// One thing that an action would do.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// What, to what, and why that matters.
    pub text: Wording,
    /// Its rating, if the rules understand it.
    pub risk: Option<Risk>,
}

/// A labelled line about an action.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Point<'a> {
    /// What it is about.
    pub label: &'a str,
    /// It may hold any character, so escape it for wherever it is shown.
    pub text: String,
    /// Who speaks.
    pub voice: Voice,
}

/// Who speaks in a [`Point`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Voice {
    /// Part of the action itself.
    Argument,
    /// The agent, whose word is not evidence.
    Claim,
    /// Assent.
    Assent,
    /// Assent, of something rated high or critical.
    Warning,
}

impl<'a> Point<'a> {
    /// Each argument that an action's summary leaves out, and the reason that the agent gave.
    pub fn of(action: &'a Action, language: Language) -> Vec<Self> {
        let in_summary = if action.tool == "bash" {
            "command"
        } else if action.text("file_path").is_some() {
            "file_path"
        } else {
            "url"
        };
        let is_summarized = action.is_known() && action.text(in_summary).is_some();
        let arguments = action.arguments.as_object().into_iter().flatten().filter(|_| is_summarized);
        let arguments = arguments.filter(|(name, value)| {
            ![in_summary, "justification", "sandbox_permissions"].contains(&name.as_str()) && !value.is_null()
        });
        let argument = |(label, value): (&'a String, &Value)| Self {
            label,
            text: value.as_str().map_or_else(|| value.to_string(), Into::into),
            voice: Voice::Argument,
        };
        let claim = action.reason.iter().map(|text| Self::claim(language.pick("Agent claims", "智能体声称"), text));
        arguments.map(argument).chain(claim).collect()
    }

    /// The same points, with no label that repeats the one above it.
    pub fn labelled_once(points: &[Self]) -> Vec<Self> {
        let mut above = "";
        let shown = |point: &Self| match std::mem::replace(&mut above, point.label) == point.label {
            true => Self { label: "", ..point.clone() },
            false => point.clone(),
        };
        points.iter().map(shown).collect()
    }

    pub(super) fn claim(label: &'a str, text: &str) -> Self {
        Self { label, text: format!("“{text}”"), voice: Voice::Claim }
    }
}

impl Card {
    pub(super) fn of(case: &Case, analysis: &Analysis) -> Self {
        let mut effects: Vec<_> = analysis.effects.iter().filter(|effect| effect.concern != Concern::Reads).collect();
        effects.sort_by_key(|effect| std::cmp::Reverse((effect.concern.level().is_none(), effect.concern.risk())));
        let mut findings: Vec<Finding> = (effects.iter().take(MAX_FINDINGS))
            .map(|effect| Finding {
                text: Wording::of(|language| case.describe(effect, language)),
                risk: effect.concern.risk(),
            })
            .collect();
        findings.dedup_by(|one, other| one.text == other.text);
        let left = effects.len().saturating_sub(MAX_FINDINGS);
        let more = |language: Language| {
            language.pick(format!("and {left} more, none worse"), format!("另有 {left} 项，风险均不高于以上各项"))
        };
        findings.extend((left > 0).then(|| Finding { text: Wording::of(more), risk: None }));

        let mut action = case.redactor.action(&case.request.action);
        let claim = action.reason.as_deref().or(action.text("justification"));
        action.reason = claim.map(|claim| clip(claim, MAX_REASON_BYTES));
        Self {
            cwd: case.redactor.code(&case.place.cwd.to_string_lossy()),
            workspace: case.redactor.code(&case.place.root().to_string_lossy()),
            permissions: case.redactor.arguments(&terms::level(case, &action)),
            risk: analysis.rating(),
            findings,
            kind: None,
            language: case.language,
            action,
        }
    }

    /// The action in one string, without a file's contents.
    pub fn summary(&self) -> String {
        self.action.summary()
    }

    /// All that there is to say beside the summary. The rules' findings come last, so that a long
    /// action cannot push them out of view.
    pub fn points(&self, language: Language) -> Vec<Point<'_>> {
        let point = |english, chinese, text, voice| Point { label: language.pick(english, chinese), text, voice };
        let mut points = Point::of(&self.action, language);
        points.extend((self.cwd != self.workspace).then(|| point("In", "目录", self.cwd.clone(), Voice::Assent)));
        points.extend(self.reach(language).map(|reach| point("Runs", "权限", reach, Voice::Assent)));
        let hidden = language.pick(
            "A numbered marker stands for a value in `.env` or the environment, which the agent may have set.",
            "带编号的标记代表 `.env` 或环境变量中的某个值，该值可能由智能体设置。",
        );
        let hides = self.action.arguments.to_string().contains("[redacted ");
        points.extend(hides.then(|| point("Hidden", "已隐藏", hidden.into(), Voice::Assent)));
        points.extend(self.findings.iter().map(|finding| {
            let voice = if finding.risk >= Some(Risk::High) { Voice::Warning } else { Voice::Assent };
            point("Rules say", "规则判断", finding.text.get(language).into(), voice)
        }));
        points
    }

    /// The rights with which it would run, where they are more than the sandbox's.
    pub fn reach(&self, language: Language) -> Option<String> {
        let is = |name: &str, value: Value| self.permissions.get(name) == Some(&value);
        let unbounded = language.pick("outside the sandbox, with your rights", "在沙箱之外，以你的权限运行");
        match self.permissions.get("asks_for").or(self.permissions.get("additional_permissions")) {
            Some(mode) if mode == "danger-full-access" => Some(unbounded.into()),
            _ if is("leaves_sandbox", true.into()) => Some(unbounded.into()),
            Some(wider) => {
                let wider = wider.as_str().map_or_else(|| wider.to_string(), Into::into);
                Some(language.pick(format!("with the sandbox widened to {wider}"), format!("沙箱放宽至 {wider}")))
            }
            None => is("sandbox", "none".into()).then(|| unbounded.into()),
        }
    }
}
