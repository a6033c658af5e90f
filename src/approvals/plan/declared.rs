//! A plan as the agent sends it, and all that can be wrong with its form.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::text::{clip, is_invisible};
use crate::{Action, Request};

const MAX_ITEMS: usize = 20;
const MAX_USES: u32 = 10;
const MAX_ID_CHARS: usize = 40;
const MAX_WORDS_CHARS: usize = 500;
const MAX_COMMAND_CHARS: usize = 2000;
const MAX_ARGUMENTS_BYTES: usize = 16_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declared {
    pub(super) title: String,
    pub(super) items: Vec<Step>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Step {
    /// A short name.
    pub id: String,
    tool: String,
    /// Exactly as you will send them, with `sandbox_permissions` if the call needs it. A write or an edit may give just `file_path`.
    arguments: Map<String, Value>,
    why: String,
    /// What follows from it, above all what cannot be undone.
    pub consequence: Option<String>,
    /// The ids of the items that must run first.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// How often it will run. Default 1.
    pub uses: Option<u32>,
    #[serde(skip)]
    pub stage: usize,
}

impl Declared {
    /// The plan with its items in the order of their stages, or what the agent must mend.
    pub(super) fn read(request: &Request) -> Result<Self, String> {
        if request.delegated {
            return Err("only the root conversation may propose a plan; tell your parent what you need".into());
        }
        if request.session.is_none() {
            return Err("a plan needs a `session`, to which its grants are bound".into());
        }
        let plan = serde_path_to_error::deserialize(&request.action.arguments);
        let mut plan: Self = plan.map_err(|error| clip(&error.to_string(), 300))?;
        check_words("title", &plan.title)?;
        if !(1..=MAX_ITEMS).contains(&plan.items.len()) {
            return Err(format!("it has {} items, and must have from 1 to {MAX_ITEMS}", plan.items.len()));
        }
        for (at, step) in plan.items.iter().enumerate() {
            let is_name = step.id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
            if !is_name || !(1..=MAX_ID_CHARS).contains(&step.id.chars().count()) {
                return Err(format!("item {}: an id is 1 to {MAX_ID_CHARS} letters, digits, `-`, `_` or `.`", at + 1));
            }
            step.check(&plan.items).map_err(|problem| format!("item `{}`: {problem}", step.id))?;
        }
        plan.put_in_stages()?;
        Ok(plan)
    }

    fn put_in_stages(&mut self) -> Result<(), String> {
        let mut left = std::mem::take(&mut self.items);
        for stage in 1..=left.len() {
            let is_ready =
                |step: &mut Step| step.depends_on.iter().all(|id| self.items.iter().any(|done| done.id == *id));
            let ready: Vec<Step> = left.extract_if(.., is_ready).map(|step| Step { stage, ..step }).collect();
            self.items.extend(ready);
        }
        let ids: Vec<&str> = left.iter().map(|step| step.id.as_str()).collect();
        if ids.is_empty() {
            Ok(())
        } else {
            Err(format!("`depends_on` has a cycle, which holds up {}", ids.join(", ")))
        }
    }
}

impl Step {
    pub fn action(&self) -> Action {
        let tool = if self.tool == "web_fetch" { "fetch" } else { &self.tool };
        let mut action = Action { reason: Some(self.why.clone()), ..Action::new(tool, self.arguments.clone().into()) };
        action.normalize_tool();
        action
    }

    fn check(&self, all: &[Self]) -> Result<(), String> {
        let action = self.action();
        let names_only_path = ["write", "edit"].contains(&action.tool.as_str())
            && action.text("file_path").is_some()
            && self
                .arguments
                .keys()
                .all(|name| ["file_path", "sandbox_permissions", "justification"].contains(&name.as_str()));
        let unknown = self.depends_on.iter().find(|id| all.iter().all(|step| step.id != **id));
        // A file's contents may be laid out in lines. What says where or what to run may not.
        let is_content = |name: &str| ["content", "old_string", "new_string", "patch"].contains(&name);
        let hides = |(name, value): (&String, &Value)| {
            value.as_str().is_some_and(|text| {
                text.chars().any(|c| is_invisible(c) && !(is_content(name) && "\n\r\t".contains(c)))
            })
        };
        let problem = if all.iter().filter(|step| step.id == self.id).count() > 1 {
            "its id is repeated; give each item its own".into()
        } else if !action.is_known() {
            format!(
                "`{}` is an unknown tool; a plan holds bash, read, write, edit, apply_patch, glob, grep or fetch",
                clip(&self.tool, 60)
            )
        } else if !action.is_complete() && !names_only_path {
            format!("give all the arguments of `{}`", action.tool)
        } else if let Some(id) = unknown {
            format!("it depends on `{}`, which is not in the plan", clip(id, 60))
        } else if self.uses.is_some_and(|uses| !(1..=MAX_USES).contains(&uses)) {
            format!("`uses` must be from 1 to {MAX_USES}")
        } else if action.text("command").is_some_and(|command| command.chars().count() > MAX_COMMAND_CHARS) {
            format!("its command is too long, at over {MAX_COMMAND_CHARS} characters; split it")
        } else if action.arguments.to_string().len() > MAX_ARGUMENTS_BYTES {
            format!("its arguments are too long, at over {MAX_ARGUMENTS_BYTES} bytes; name just the path")
        } else if self.arguments.iter().any(hides) {
            "its arguments hold a control character; write a command on one line".into()
        } else {
            check_words("why", &self.why)?;
            let consequence = self.consequence.as_deref().filter(|text| !text.is_empty());
            return consequence.map_or(Ok(()), |text| check_words("consequence", text));
        };
        Err(problem)
    }
}

fn check_words(name: &str, text: &str) -> Result<(), String> {
    match text {
        _ if text.chars().any(is_invisible) => Err(format!("`{name}` holds a control character; write it on one line")),
        _ if text.trim().is_empty() || text.chars().count() > MAX_WORDS_CHARS => {
            Err(format!("`{name}` must have from 1 to {MAX_WORDS_CHARS} characters"))
        }
        _ => Ok(()),
    }
}
