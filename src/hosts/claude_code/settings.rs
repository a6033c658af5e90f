//! Claude Code's settings: where the hook goes, what switches it off, and what stays with the person.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::Reserved;
use crate::hosts::hooks_file::{self, BEFORE_USE};
use crate::hosts::{Change, Hook, Host, folder};
use crate::json::Lenient;
use crate::pattern::Pattern;

const MAX_SETTINGS_BYTES: u64 = 4 << 20;
const MANAGED: [&str; 2] =
    ["/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"];

/// The host asks about a change to these in every mode.
const PROTECTED_FOLDERS: [&str; 7] = [".git", ".claude", ".vscode", ".idea", ".husky", ".cargo", ".devcontainer"];
const PROTECTED_FILES: [&str; 11] = [
    ".gitconfig",
    ".gitmodules",
    ".bashrc",
    ".bash_profile",
    ".zshrc",
    ".zprofile",
    ".profile",
    ".envrc",
    ".ripgreprc",
    ".mcp.json",
    ".claude.json",
];

pub(in crate::hosts) fn user_file() -> PathBuf {
    folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json")
}

/// Each settings file that applies in a project, the weakest first.
fn in_force(project: &Path) -> impl Iterator<Item = (PathBuf, Value)> {
    let own = ["settings.json", "settings.local.json"].map(|name| project.join(".claude").join(name));
    let paths = [user_file()].into_iter().chain(own).chain(MANAGED.map(Into::into));
    paths
        .filter_map(|path| {
            Some((serde_json::from_str(&crate::text::read_file(&path, MAX_SETTINGS_BYTES).ok()?).ok()?, path))
        })
        .map(|(file, path)| (path, file))
}

pub(in crate::hosts) fn plan(hook: Option<&Hook>) -> Result<Vec<Change>, String> {
    let mut change = Change::to(user_file())?;
    hooks_file::edit(&mut change, Host::ClaudeCode, hook, |hook, event| {
        let mut handler = json!({"type": "command", "command": hook.program.to_string_lossy(), "args": hook.arguments(Host::ClaudeCode), "timeout": 600});
        // On `PermissionRequest` this would take away the fallback to the person.
        handler
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.extend((event == BEFORE_USE).then(|| ("onFailure".into(), "block".into()))));
        handler
    })?;
    Ok(vec![change])
}

pub(in crate::hosts) fn faults(project: &Path) -> Result<Option<Vec<String>>, String> {
    let file = Change::to(user_file())?;
    let installed = hooks_file::installed(&hooks_file::parse(&file, file.before.as_deref())?, Host::ClaudeCode);
    if installed.is_empty() {
        return Ok(None);
    }
    let settings: Vec<_> = in_force(project).collect();
    let strongest = |key: &str| {
        settings.iter().rev().map(|(path, file)| (path.display(), file.at(key))).find(|(_, value)| !value.is_null())
    };

    let mut faults = hooks_file::faults(&installed, Host::ClaudeCode);
    for key in ["disableAllHooks", "allowManagedHooksOnly"] {
        let set = strongest(&format!("/{key}")).filter(|(_, value)| **value == true);
        faults.extend(set.map(|(path, _)| format!("{path} sets {key}, so the hook is skipped; remove that key")));
    }
    let skips_asking = strongest("/permissions/defaultMode")
        .filter(|(_, mode)| ["auto", "dontAsk", "bypassPermissions"].contains(&mode.text("")));
    if let Some((path, mode)) = skips_asking.filter(|_| installed.iter().all(|hook| hook.event != BEFORE_USE)) {
        faults.push(format!("{path} sets the mode {mode}, in which the hook is never asked; set it to \"default\", or run `assent install claude-code --strict`"));
    }
    Ok(Some(faults))
}

/// The user's `permissions.ask` rules and the host's protected paths. A hook's allow would
/// override both, so the gate must know of them.
pub(super) fn reserved(tool: &str, project: &Path) -> Reserved {
    let folders = PROTECTED_FOLDERS.iter().flat_map(|name| [format!("*/{name}"), format!("*/{name}/*")]);
    let mut reserved = Reserved {
        writes: folders.chain(PROTECTED_FILES.map(|name| format!("*/{name}"))).collect(),
        ..Reserved::default()
    };
    for (_, file) in in_force(project) {
        for rule in file.list("/permissions/ask").iter().filter_map(Value::as_str) {
            let (name, scope) = rule.strip_suffix(')').and_then(|rule| rule.split_once('(')).unwrap_or((rule, "*"));
            let edits = ["Edit", "Write", "MultiEdit", "NotebookEdit"];
            let names_tool = crate::pattern::fits(name, tool)
                || tool.starts_with(&format!("{name}__"))
                || name == "Edit" && edits.contains(&tool);
            match (name, scope.strip_prefix("domain:")) {
                ("Bash", _) if matches!(tool, "Bash" | "Monitor") => reserved.commands.push(command_pattern(scope)),
                ("Read", _) if scope != "*" => reserved.reads.extend(path_patterns(scope, project)),
                _ if scope != "*" && edits.contains(&name) => reserved.writes.extend(path_patterns(scope, project)),
                ("WebFetch", Some(domain)) => reserved.commands.push(format!("fetch *{domain}*")),
                _ if names_tool => reserved.commands.push("*".into()),
                _ => {}
            }
        }
    }
    reserved
}

/// A rule that is more than one plain command is taken for its first word.
fn command_pattern(scope: &str) -> String {
    let pattern = scope.strip_suffix(":*").map_or(scope.into(), |prefix| format!("{prefix} *"));
    if Pattern::parse(&pattern).is_ok() {
        pattern
    } else {
        format!("{} *", scope.split(' ').next().unwrap_or_default())
    }
}

/// A path and all beneath it, in the host's spelling: `//` is absolute, and `/` is the project's root.
fn path_patterns(scope: &str, project: &Path) -> [String; 2] {
    let scope = scope.replace("**/", "*").replace("**", "*");
    let path = match (scope.strip_prefix("//"), scope.strip_prefix("~/")) {
        (Some(absolute), _) => format!("/{absolute}"),
        (_, Some(rest)) => std::env::home_dir().unwrap_or_default().join(rest).to_string_lossy().into(),
        _ if scope.starts_with('/') => format!("{}{scope}", project.display()),
        _ => format!("*/{}", scope.trim_start_matches("./")),
    };
    let path = path.strip_suffix("/*").unwrap_or(path.trim_end_matches('/'));
    [format!("{path}/*"), path.into()]
}
