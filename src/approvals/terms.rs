//! What an approval is bound to: one action, and the state of the disk that gave it its meaning.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::case::Case;
use crate::pattern::is_listed;
use crate::rules::{Analysis, Concern, Target, Verb};
use crate::text::digest;
use crate::{Action, Risk};

/// They say nothing of what a known tool does. To any other tool, they may be the content.
const REMARKS: &str = "justification description timeout timeout_ms timeoutMs";
const SCRIPT_NAMES: &str = "*.sh *.bash *.py *.js *.mjs *.cjs *.ts *.rb *.pl *.php *.lua *.sql *.go *.ps1 *.r";
/// An action that has gained one of these since it was approved reaches somewhere new.
const REACHES: [Concern; 5] =
    [Concern::Secret, Concern::Outside, Concern::Sensitive, Concern::OddFile, Concern::GitConfig];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub fingerprint: String,
    scripts: String,
    /// A digest of each path that it changes or may send, with links followed.
    targets: Vec<String>,
    concerns: Vec<Concern>,
}

/// Names a call by its tool, arguments, folder and permission level.
pub(crate) fn fingerprint(case: &Case, action: &Action) -> String {
    let arguments = action.arguments.as_object().into_iter().flatten();
    let escalates = action.arguments.get("sandbox_permissions").is_some();
    let is_remark = |name: &str| action.is_known() && is_listed(REMARKS, name) || escalates && name == "justification";
    let mut arguments: serde_json::Map<_, _> = arguments
        .filter(|(name, value)| {
            !(is_remark(name) || *name == "sandbox_permissions" || action.is_known() && value.is_null())
        })
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    if let Some(path) = action.text("file_path").filter(|_| action.is_known()) {
        arguments.insert("file_path".into(), case.place.locate(path).to_string_lossy().into());
    }
    digest(json!([action.tool, arguments, case.place.cwd.to_string_lossy(), level(case, action)]))
}

/// The host's permissions, with any wider ones that the call asks for.
pub(super) fn level(case: &Case, action: &Action) -> Value {
    let mut level = match &case.request.permissions {
        Value::Object(fields) => fields.clone(),
        other => [("mode".into(), other.clone())].into_iter().collect(),
    };
    level.extend(action.arguments.get("sandbox_permissions").map(|wider| ("asks_for".into(), wider.clone())));
    level.retain(|_, value| !value.is_null());
    level.into()
}

/// The fingerprint of any change to the file that a `write` or an `edit` names.
pub(super) fn by_path(case: &Case) -> Option<String> {
    let mut action =
        Some(case.request.action.clone()).filter(|action| ["write", "edit"].contains(&action.tool.as_str()))?;
    action.arguments.as_object_mut()?.retain(|name, _| name == "file_path" || name == "sandbox_permissions");
    Some(fingerprint(case, &action))
}

impl Terms {
    pub fn of(case: &Case, analysis: &Analysis) -> Self {
        Self {
            fingerprint: fingerprint(case, &case.request.action),
            scripts: scripts(analysis),
            targets: targets(analysis).map(|path| name(path)).collect(),
            concerns: analysis.effects.iter().map(|effect| effect.concern).filter(is_weighty).collect(),
        }
    }

    /// Whether the action still means what it meant: the same scripts, no other target, and no more risk.
    pub fn hold_for(&self, analysis: &Analysis) -> bool {
        // A copy goes to a folder's own path before the folder is made, and into it afterwards.
        let was_target = |path: &PathBuf| path.ancestors().take(2).any(|place| self.targets.contains(&name(place)));
        let mut concerns = analysis.effects.iter().map(|effect| effect.concern).filter(is_weighty);
        self.scripts == scripts(analysis)
            && targets(analysis).all(was_target)
            && concerns.all(|concern| self.concerns.contains(&concern))
    }
}

fn is_weighty(concern: &Concern) -> bool {
    REACHES.contains(concern) || concern.risk() >= Some(Risk::High)
}

fn targets(analysis: &Analysis) -> impl Iterator<Item = &PathBuf> {
    paths(analysis, &[Verb::Writes, Verb::Deletes]).chain(may_be_sent(analysis))
}

fn may_be_sent(analysis: &Analysis) -> impl Iterator<Item = &PathBuf> {
    let sends = analysis.effects.iter().any(|effect| effect.verb == Verb::Sends);
    paths(analysis, &[Verb::Reads, Verb::Sends]).filter(move |_| sends)
}

fn paths<'a>(analysis: &'a Analysis, verbs: &'a [Verb]) -> impl Iterator<Item = &'a PathBuf> {
    analysis.effects.iter().filter_map(|effect| match &effect.target {
        Target::Path(path) if verbs.contains(&effect.verb) => Some(path),
        _ => None,
    })
}

fn name(path: &Path) -> String {
    digest(path.to_string_lossy().into())
}

/// A digest of all the code that the action runs and does not itself spell out.
pub(super) fn scripts(analysis: &Analysis) -> String {
    let texts: Vec<_> = analysis.scripts.iter().map(|script| (script.path.to_string_lossy(), &script.text)).collect();
    let recipes: Vec<_> =
        analysis.commands.iter().filter(|part| part.parent.is_some()).map(|part| &part.words).collect();
    let named = analysis.mentions.iter().chain(may_be_sent(analysis)).filter(|path| is_script(path));
    let unread =
        analysis.code.iter().chain(named).filter(|path| analysis.scripts.iter().all(|read| read.path != **path));
    let stamp =
        |path: PathBuf| path.metadata().ok().map(|file| (name(&path), file.len(), crate::place::changed(&file)));
    digest(json!([texts, recipes, unread.flat_map(|path| files_of(path)).map(stamp).collect::<Vec<_>>()]))
}

/// An interpreter may be given a package's folder, or a file without its ending.
fn files_of(code: &Path) -> BTreeSet<PathBuf> {
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    match code.parent() {
        _ if code.is_dir() => entries(code).filter(|path| is_script(path)).collect(),
        Some(folder) if !code.exists() => {
            entries(folder).filter(|path| is_script(path) && path.with_extension("") == code).collect()
        }
        _ => [code.into()].into(),
    }
}

fn is_script(path: &Path) -> bool {
    is_listed(SCRIPT_NAMES, &path.to_string_lossy())
}
