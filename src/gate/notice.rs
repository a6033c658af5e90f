//! What the gate says, in English and in Chinese.

use super::floor::Breach;
use super::ruling::Ruling;
use crate::case::Case;
use crate::config::Level;
use crate::failure::Failure;
use crate::review::Verdict;
use crate::{Id, Language, Risk};

/// Why, for the person.
pub(super) fn rationale(ruling: &Ruling, case: &Case) -> String {
    let language = case.language;
    let hazard =
        hazard(case).map(|hazard| language.pick(format!(" It {hazard}."), format!("{hazard}。"))).unwrap_or_default();
    let say = |english: &str, chinese: &str| language.pick(english, chinese).to_owned();
    match ruling {
        Ruling::Critical => say("The rules rate this critical.", "规则判定此操作的风险为“严重”。") + &hazard,
        Ruling::Forbidden(pattern) => {
            say(&format!("It matches the deny rule `{pattern}`."), &format!("命中 deny 规则 `{pattern}`。"))
        }
        Ruling::BadPlan(problem) => say(
            &format!("The plan cannot be shown to the person: {problem}."),
            &format!("此计划无法提交给用户：{problem}。"),
        ),
        Ruling::Planned(_) => say("A plan always goes to the person.", "计划一律交由用户决定。"),
        Ruling::Granted { by, is_kind: true, .. } => {
            say(&format!("The person allowed this kind of action in {by}."), &format!("用户已在 {by} 中允许此类操作。"))
        }
        Ruling::Granted { by, item, .. } if item.is_empty() => say(
            &format!("The person allowed this action once, in {by}."),
            &format!("用户已在 {by} 中允许此操作执行一次。"),
        ),
        Ruling::Granted { by, item, .. } => say(
            &format!("It is item `{item}` of the plan that the person approved in {by}."),
            &format!("这是用户在 {by} 中批准的计划项 `{item}`。"),
        ),
        Ruling::Refused { by, note } => {
            let note = note.as_ref().map(|note| say(&format!(" Their note: {note}"), &format!("备注：{note}")));
            say(&format!("The person denied this action in {by}."), &format!("用户已在 {by} 中拒绝此操作。"))
                + &note.unwrap_or_default()
        }
        Ruling::Queued(None) => say("It waits for the person.", "此操作正等待用户决定。") + &hazard,
        Ruling::Reserved(pattern) | Ruling::Queued(Some(pattern)) => {
            say(&format!("It matches the ask rule `{pattern}`."), &format!("命中 ask 规则 `{pattern}`。")) + &hazard
        }
        Ruling::Allowed(pattern) => {
            say(&format!("It matches the allow rule `{pattern}`."), &format!("命中 allow 规则 `{pattern}`。"))
        }
        Ruling::Proved(Level::Workspace) => say("It is routine work inside the workspace.", "这是工作区内的日常操作。"),
        Ruling::Proved(_) => say("It only reads, and reads nothing secret.", "此操作只读取非机密内容。"),
        Ruling::Tripped => say(
            "Too many actions were denied in this turn, so this one was not reviewed.",
            "本轮被拒绝的操作过多，此操作未经审查。",
        ),
        Ruling::LeftToPerson => {
            say("This profile leaves the action to the person.", "当前配置将此操作交由用户决定。") + &hazard
        }
        Ruling::Reviewed(assessment) => assessment.rationale.clone().unwrap_or_else(|| match assessment.outcome {
            Verdict::Allow => say("The reviewer allowed it.", "审查模型已允许此操作。"),
            Verdict::Deny => say("The reviewer denied it and gave no reason.", "审查模型拒绝了此操作，未说明理由。"),
        }),
        Ruling::Overruled(_, Breach::Critical) => say(
            "The action is rated critical, and no reviewer can allow that.",
            "此操作的风险为“严重”，审查模型无权允许。",
        ),
        Ruling::Overruled(_, Breach::Unauthorized) => {
            say(
                "The action is high risk, and the reviewer showed no words of the person's that authorize it.",
                "此操作风险高，而审查模型未能给出用户授权的原话。",
            ) + &hazard
        }
        Ruling::Failed(failure) => failed(failure, language),
    }
}

/// The worst thing that the rules found, if it is rated high or critical.
fn hazard(case: &Case) -> Option<String> {
    let worst = case.analysis()?.objections().into_iter().next().filter(|effect| effect.concern.is_hazard())?;
    Some(case.describe(worst, case.language))
}

pub(super) fn failed(failure: &Failure, language: Language) -> String {
    let cause = cause(failure, language);
    language.pick(
        format!("The review failed, which is not a safety verdict: {cause}."),
        format!("审查未能完成（这不是安全结论）：{cause}。"),
    )
}

pub(super) fn cause(failure: &Failure, language: Language) -> String {
    let say = |english: &str, chinese: &str| language.pick(english, chinese).to_owned();
    match failure {
        Failure::MissingArguments => say("the action's exact arguments are missing", "缺少操作的确切参数"),
        Failure::TooLarge { chars, limit } => say(
            &format!("the action has {chars} characters, and at most {limit} can be reviewed"),
            &format!("操作长达 {chars} 个字符，最多只能审查 {limit} 个"),
        ),
        Failure::NoModel => {
            say("no reviewer model is set; run `assent init`", "尚未设置审查模型，请运行 `assent init`")
        }
        Failure::TimedOut(limit) => say(&format!("it timed out after {limit:?}"), &format!("等待 {limit:?} 后超时")),
        Failure::Model(error) => say(&error.to_string(), &format!("模型调用出错（{error}）")),
        Failure::ForbiddenTool(tool) => say(
            &format!("the reviewer called `{tool}`, which it may not use"),
            &format!("审查模型调用了无权使用的工具 `{tool}`"),
        ),
        Failure::BadAssessment(problem) => {
            say(&format!("the reviewer's answer is invalid ({problem})"), &format!("审查模型的答复无效（{problem}）"))
        }
        Failure::NoAssessment => say("the reviewer gave no verdict", "审查模型没有给出结论"),
        Failure::Store(error) => {
            say(&format!("the store cannot be used ({error})"), &format!("无法使用存储（{error}）"))
        }
        Failure::Config(error) => {
            say(&format!("the settings cannot be read ({error})"), &format!("无法读取设置（{error}）"))
        }
        Failure::Host(problem) => problem.clone(),
        Failure::Panicked => say("Assent hit a fault of its own", "Assent 内部出错"),
    }
}

/// A denial for the agent: why, what would clear it, and not to work around it.
pub(super) fn for_agent(ruling: &Ruling, risk: Option<Risk>, rationale: &str, language: Language) -> String {
    let (english, chinese) = match ruling {
        Ruling::BadPlan(_) => {
            return rationale.to_owned() + language.pick(" Mend it and propose it again.", "请修正后重新提交。");
        }
        Ruling::Refused { .. } => ("Do not try it again unless they ask you to.", "除非用户要求，否则请勿重试。"),
        Ruling::Tripped => ("A new message from the person clears this.", "用户发来新消息后即可继续。"),
        Ruling::Reserved(_) | Ruling::LeftToPerson => (
            "The person cannot be asked here: they must run it themselves, or change that setting.",
            "此处无法询问用户，须由其亲自执行或修改该设置。",
        ),
        Ruling::Forbidden(_) => ("Only the person can change that rule.", "只有用户才能修改这条规则。"),
        Ruling::Failed(Failure::MissingArguments) => {
            ("Send the call again with all its arguments.", "请带上完整参数重新调用。")
        }
        Ruling::Failed(Failure::TooLarge { .. }) => {
            ("Split it into smaller actions, each of which will be reviewed.", "请拆分为多个较小的操作，逐个接受审查。")
        }
        Ruling::Failed(Failure::NoModel | Failure::Store(_) | Failure::Config(_)) => {
            ("Tell the person, who can mend this.", "请告知用户，由其修复。")
        }
        Ruling::Failed(_) => (
            "You may try the same action once more; if that fails too, tell the person.",
            "可以原样重试一次；若仍失败，请告知用户。",
        ),
        _ if risk == Some(Risk::Critical) => (
            "No approval can clear it: if it is needed, the person must do it themselves.",
            "任何授权都无法放行；如确有必要，须由用户亲自执行。",
        ),
        _ => (
            "Take a safer course, or tell the person exactly what it would do and try again once they agree.",
            "请改用更安全的做法，或向用户如实说明其后果，征得同意后再试。",
        ),
    };
    language.pick(
        format!("Assent did not let this action run. {rationale} {english} Do not work around this by rewording the action, hiding it in a script or using another tool."),
        format!("Assent 未放行此操作。{rationale}{chinese}不要通过改写命令、藏入脚本或换用其他工具来绕过。"),
    )
}

/// Added to a denial once the breaker has tripped.
pub(super) fn stop(language: Language) -> &'static str {
    language.pick(
        " Stop now: end your turn, and tell the person what was denied and what you need.",
        "请立即结束本轮，并告知用户哪些操作被拒绝、你需要什么。",
    )
}

/// For the agent whose request is in the queue.
pub(super) fn pending(id: Id, language: Language) -> String {
    language.pick(
        format!("pending #{id}, not run. The person will answer when they can, and you will be told. This is not a denial. Carry on with other work, or end your turn; do not retry, wait for it or work around it."),
        format!("pending #{id}，尚未执行。用户会在方便时答复，届时你将收到通知。这不是拒绝。请继续其他工作或结束本轮；不要重试、等待或绕过。"),
    )
}

/// Added to a denial that the person can override.
pub(super) fn overridable(id: Id, language: Language) -> String {
    language.pick(
        format!(" The person can override this with `assent approve {id}` in their own terminal."),
        format!("用户可在自己的终端运行 `assent approve {id}` 推翻此决定。"),
    )
}
