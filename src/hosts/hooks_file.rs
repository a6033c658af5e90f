//! The `hooks` object that Claude Code's settings and Codex's `hooks.json` share. Edits keep the
//! rest of the file as its owner wrote it.

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Value, json};

use super::{Change, Hook, Host, check_program};
use crate::json::Lenient;

pub(super) const APPROVAL: &str = "PermissionRequest";
pub(super) const BEFORE_USE: &str = "PreToolUse";
/// Through these the agent hears of the person's answers.
pub(super) const ADDS_CONTEXT: [&str; 2] = ["UserPromptSubmit", "PostToolUse"];

/// Every event that Assent may handle. The first is the one without which it does nothing.
pub(super) fn events() -> impl Iterator<Item = &'static str> {
    [APPROVAL, BEFORE_USE].into_iter().chain(ADDS_CONTEXT)
}

/// Where Assent's handler stands in a file.
pub(super) struct Installed {
    pub event: &'static str,
    pub group: usize,
    pub index: usize,
    pub handler: Value,
    pub program: String,
    pub profile: Option<String>,
}

pub(super) fn parse(change: &Change, text: Option<&str>) -> Result<Value, String> {
    let text = text.filter(|text| !text.trim().is_empty()).unwrap_or("{}");
    serde_json::from_str(text).map_err(|error| change.problem(format!("{error}; mend the file first")))
}

pub(super) fn installed(file: &Value, host: Host) -> Vec<Installed> {
    let mut found = Vec::new();
    for event in events() {
        for (group, handlers) in file.list(&format!("/hooks/{event}")).iter().enumerate() {
            for (index, handler) in handlers.list("/hooks").iter().enumerate() {
                let Some(words) = own_words(handler, host) else { continue };
                let (program, profile) = (
                    words.first().cloned().unwrap_or_default(),
                    words.into_iter().skip_while(|word| word != "--profile").nth(1),
                );
                found.push(Installed { event, group, index, handler: handler.clone(), program, profile });
            }
        }
    }
    found
}

/// The words of a handler that runs `hook HOST`, in either of the two ways to write one.
fn own_words(handler: &Value, host: Host) -> Option<Vec<String>> {
    let words = match handler.get("args") {
        Some(_) => [handler.text("/command")]
            .into_iter()
            .chain(handler.list("/args").iter().filter_map(Value::as_str))
            .map(Into::into)
            .collect(),
        None => shlex::split(handler.text("/command"))?,
    };
    let [program, hook, name, ..] = words.as_slice() else { return None };
    let is_assent = program.rsplit('/').next()?.contains("assent")
        || std::env::current_exe().is_ok_and(|own| own.as_os_str() == program.as_str());
    (is_assent && hook == "hook" && *name == host.to_string()).then_some(words)
}

/// Makes the file hold Assent's handler for just the events that `hook` needs.
pub(super) fn edit(
    change: &mut Change,
    host: Host,
    hook: Option<&Hook>,
    handler: impl Fn(&Hook, &str) -> Value,
) -> Result<(), String> {
    let file = parse(change, change.before.as_deref())?;
    let mut present = installed(&file, host);
    // Installing again mends the hook, and keeps what was chosen for it.
    let hook = hook.map(|hook| Hook {
        is_strict: hook.is_strict || present.iter().any(|old| old.event == BEFORE_USE),
        profile: hook.profile.clone().or_else(|| present.first()?.profile.clone()),
        ..hook.clone()
    });
    let handlers = |hook: &Hook| {
        let needed = events().filter(|event| hook.is_strict || *event != BEFORE_USE);
        needed.map(|event| (event, handler(hook, event))).collect()
    };
    let mut wanted: Vec<(&str, Value)> = hook.as_ref().map(handlers).unwrap_or_default();
    present.retain(|old| {
        let kept = wanted.iter().position(|(event, handler)| (*event, handler) == (old.event, &old.handler));
        kept.map(|at| wanted.remove(at)).is_none()
    });
    if present.is_empty() && wanted.is_empty() {
        return Ok(());
    }
    let text = change.before.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or("{}\n");
    let root = CstRootNode::parse(text, &Default::default()).map_err(|error| change.problem(error))?;
    apply(&root, &present, wanted)
        .ok_or_else(|| change.problem("`hooks` does not have the shape that the host documents"))?;
    change.after = Some(root.to_string()).filter(|text| text.trim() != "{}" || change.path.is_symlink());
    Ok(())
}

fn apply(root: &CstRootNode, stale: &[Installed], wanted: Vec<(&str, Value)>) -> Option<()> {
    let hooks = root.object_value()?.object_value_or_create("hooks")?;
    for old in stale.iter().rev() {
        let group = hooks.array_value(old.event)?.elements().into_iter().nth(old.group)?;
        let handlers = group.as_object()?.array_value("hooks")?.elements();
        if handlers.len() == 1 { group.remove() } else { handlers.into_iter().nth(old.index)?.remove() }
    }
    // At the end, since Codex trusts hooks by their position.
    for (event, handler) in wanted {
        hooks.array_value_or_create(event)?.append(input(json!({"hooks": [handler]})));
    }
    for old in stale {
        hooks
            .get(old.event)
            .filter(|_| hooks.array_value(old.event).is_some_and(|groups| groups.elements().is_empty()))
            .into_iter()
            .for_each(|event| event.remove());
    }
    if hooks.properties().is_empty() {
        root.object_value()?.get("hooks")?.remove();
    }
    Some(())
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(name, field)| (name, input(field))).collect())
        }
    }
}

/// What is wrong with Assent's handlers in either host.
pub(super) fn faults(installed: &[Installed], host: Host) -> Vec<String> {
    let missing = events().filter(|event| *event != BEFORE_USE && installed.iter().all(|own| own.event != *event));
    let missing = missing.map(|event| format!("the {event} hook is missing; run `assent install {host}`"));
    installed.first().and_then(|first| check_program(&first.program, host)).into_iter().chain(missing).collect()
}

/// The reply to any event, in the form that both hosts share.
pub(super) fn reply(event: &str, fields: Value) -> Value {
    let mut output = json!({"hookEventName": event});
    output
        .as_object_mut()
        .into_iter()
        .for_each(|output| output.extend(fields.as_object().cloned().unwrap_or_default()));
    json!({"hookSpecificOutput": output})
}
