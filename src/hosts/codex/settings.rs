//! Codex's settings: the hook, its trust, the agent's provider, and what stays with the person.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toml_edit::{DocumentMut, Item, Table};

use crate::Reserved;
use crate::config::{Api, Provider};
use crate::hosts::hooks_file::{self, APPROVAL, BEFORE_USE, Installed};
use crate::hosts::{Change, Hook, Host, folder};
use crate::json::Lenient;
use crate::text::closing;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// The sandbox keeps these read-only even inside the workspace.
const PROTECTED_FOLDERS: [&str; 3] = [".git", ".codex", ".agents"];

pub(super) fn home() -> PathBuf {
    folder("CODEX_HOME", ".codex")
}

pub(in crate::hosts) fn user_file() -> PathBuf {
    home().join("hooks.json")
}

/// The user's config, under its active profile.
fn config() -> Value {
    let text = crate::text::read_file(&home().join("config.toml"), MAX_FILE_BYTES).unwrap_or_default();
    let mut config: serde_json::Map<String, Value> = toml::from_str(&text).unwrap_or_default();
    let profile =
        config.get("profile").and_then(|name| config.get("profiles")?.get(name.as_str()?)?.as_object().cloned());
    config.extend(profile.unwrap_or_default());
    config.into()
}

/// Whether Codex's own reviewer, and not a person, answers what a hook passes on.
pub(super) fn reviews_by_itself() -> bool {
    config().filled("/approvals_reviewer").is_some_and(|reviewer| reviewer != "user")
}

pub(super) fn sandbox_mode() -> String {
    config().filled("/sandbox_mode").unwrap_or("read-only".into())
}

/// The provider that the agent uses, if the environment has its API key. `auth.json` is never read.
pub(in crate::hosts) fn provider(name: Option<&str>) -> Option<Provider> {
    let config = config();
    let name = name.map(String::from).or(config.filled("/model_provider")).unwrap_or("openai".into());
    let provider = match config.at("/model_providers").get(&name) {
        Some(table) if table.at("/requires_openai_auth") != true || table.get("env_key").is_some() => {
            let api = if table.text("/wire_api") == "chat" { Api::Chat } else { Api::Responses };
            Provider::new(api, &table.filled("/base_url")?, table.filled("/env_key").as_deref())
        }
        None if name == "openai" => {
            let base = config.filled("/openai_base_url").or_else(|| std::env::var("OPENAI_BASE_URL").ok());
            let variable = if std::env::var_os("CODEX_API_KEY").is_some() { "CODEX_API_KEY" } else { "OPENAI_API_KEY" };
            Provider::new(Api::Responses, base.as_deref().unwrap_or("https://api.openai.com/v1"), Some(variable))
        }
        _ => return None,
    };
    (provider.api_key_env.is_none() || provider.key().is_some()).then_some(provider)
}

/// The user's `prompt` rules, and the folders that Codex protects.
pub(super) fn reserved(project: &Path) -> Reserved {
    let folders = [home().join("rules"), project.join(".codex/rules")];
    let files = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten().map(|file| file.path());
    let texts = files
        .filter(|file| file.extension().is_some_and(|ending| ending == "rules"))
        .filter_map(|file| crate::text::read_file(&file, MAX_FILE_BYTES).ok());
    Reserved {
        commands: texts
            .flat_map(|text| {
                text.split("prefix_rule(").skip(1).filter_map(prompt_patterns).flatten().collect::<Vec<_>>()
            })
            .collect(),
        writes: PROTECTED_FOLDERS.iter().flat_map(|name| [format!("*/{name}"), format!("*/{name}/*")]).collect(),
        reads: Vec::new(),
    }
}

/// From `pattern = ["git", ["push", "fetch"]], decision = "prompt"`, one pattern for each choice.
/// A list in Starlark is one in TOML too.
fn prompt_patterns(rule: &str) -> Option<Vec<String>> {
    let rule = closing(rule, '(', ')').map_or(rule, |(rule, _)| rule);
    rule.replace('\'', "\"").contains("\"prompt\"").then_some(())?;
    let list = closing(rule.split_once("pattern")?.1.split_once('[')?.1, '[', ']')?.0;
    // A pattern that is computed could be anything.
    let words: Value = toml::from_str(&format!("words = [{list}]")).unwrap_or_default();
    let mut patterns = vec![String::new()];
    for word in words.list("/words") {
        let choices = word
            .as_array()
            .map_or(std::slice::from_ref(word), Vec::as_slice)
            .iter()
            .filter_map(|choice| shlex::try_quote(choice.text("")).ok());
        patterns = choices.flat_map(|choice| patterns.iter().map(move |start| format!("{start}{choice} "))).collect();
    }
    Some(patterns.into_iter().map(|start| start + "*").collect())
}

pub(in crate::hosts) fn plan(hook: Option<&Hook>) -> Result<Vec<Change>, String> {
    let mut hooks = Change::to(user_file())?;
    let is_unattended = reviews_by_itself();
    hooks_file::edit(&mut hooks, Host::Codex, hook, |hook, event| {
        let words = [vec![hook.program.to_string_lossy().into_owned()], hook.arguments(Host::Codex)].concat();
        let mut handler = json!({"type": "command", "command": shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(), "timeout": 600});
        let blocks = is_unattended && event == APPROVAL || event == BEFORE_USE;
        handler
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.extend(blocks.then(|| ("onFailure".into(), "block".into()))));
        handler
    })?;
    let (before, after) =
        (hooks_file::parse(&hooks, hooks.before.as_deref())?, hooks_file::parse(&hooks, hooks.after.as_deref())?);

    let mut config = Change::to(home().join("config.toml"))?;
    let mut document: DocumentMut = config
        .before
        .as_deref()
        .unwrap_or_default()
        .parse()
        .map_err(|error: toml_edit::TomlError| config.problem(error.message()))?;
    retrust(&mut document, &hooks.path, &before, &after)
        .ok_or_else(|| config.problem("`hooks.state` is not a table"))?;
    config.after = Some(document.to_string()).filter(|text| !text.is_empty() || config.path.is_symlink());
    Ok(vec![hooks, config])
}

/// Trusts Assent's handlers, and moves the trust of any other whose position changed.
fn retrust(document: &mut DocumentMut, file: &Path, before: &Value, after: &Value) -> Option<()> {
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let hooks = document.entry("hooks").or_insert(Item::Table(implicit.clone())).as_table_like_mut()?;
    let state = hooks.entry("state").or_insert(Item::Table(implicit)).as_table_like_mut()?;
    let (old, new) = (handlers(file, before), handlers(file, after));
    let mut moved = Vec::new();
    for (key, handler) in old.iter().filter(|placed| !new.contains(placed)) {
        let event = key.rsplit(':').nth(2);
        let new_key =
            new.iter().find(|(new_key, new)| new == handler && new_key.rsplit(':').nth(2) == event).map(|(key, _)| key);
        moved.extend(new_key.zip(state.remove(key)));
    }
    moved.into_iter().for_each(|(key, trust)| drop(state.insert(key, trust)));
    for own in hooks_file::installed(after, Host::Codex) {
        let trust = state
            .entry(&key(file, own.event, own.group, own.index))
            .or_insert(toml_edit::table())
            .as_table_like_mut()?;
        if trust.get("trusted_hash").and_then(Item::as_str) != Some(&hash(&own)) {
            trust.insert("trusted_hash", toml_edit::value(hash(&own)));
        }
    }
    Some(())
}

fn handlers<'a>(file: &Path, hooks: &'a Value) -> Vec<(String, &'a Value)> {
    let mut all = Vec::new();
    for event in hooks_file::events() {
        for (group, handlers) in hooks.list(&format!("/hooks/{event}")).iter().enumerate() {
            all.extend(
                handlers
                    .list("/hooks")
                    .iter()
                    .enumerate()
                    .map(|(index, handler)| (key(file, event, group, index), handler)),
            );
        }
    }
    all
}

fn key(file: &Path, event: &str, group: usize, index: usize) -> String {
    let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
    format!(
        "{}:{}:{group}:{index}",
        folder.map_or(file.into(), |folder| folder.join("hooks.json")).display(),
        snake_case(event)
    )
}

fn snake_case(event: &str) -> String {
    let marked = event.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase()));
    marked.skip(1).collect()
}

/// What Codex compares a hook with before it runs it.
fn hash(own: &Installed) -> String {
    let mut handler = json!({"async": false, "timeout": 600});
    handler
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.extend(own.handler.as_object().cloned().unwrap_or_default()));
    let mut identity = json!({"event_name": snake_case(own.event), "hooks": [handler]});
    identity.sort_all_objects();
    Sha256::digest(identity.to_string()).iter().fold("sha256:".into(), |hash, byte| hash + &format!("{byte:02x}"))
}

pub(in crate::hosts) fn faults() -> Result<Option<Vec<String>>, String> {
    let file = Change::to(user_file())?;
    let installed = hooks_file::installed(&hooks_file::parse(&file, file.before.as_deref())?, Host::Codex);
    let Some(first) = installed.first() else { return Ok(None) };
    let config = config();
    let is_trusted = |own: &Installed| {
        let state = config.at("/hooks/state").get(key(&file.path, own.event, own.group, own.index));
        state.is_some_and(|state| state.text("/trusted_hash") == hash(own) && state.at("/enabled") != false)
    };
    let never_asks = config.text("/approval_policy") == "never" || config.text("/sandbox_mode") == "danger-full-access";
    let faults = [
        (
            !installed.iter().all(is_trusted),
            "Codex does not trust the hook, or has it disabled, and skips it silently; run `assent install codex`, or `/hooks` in Codex",
        ),
        (config.at("/features/hooks") == false, "config.toml turns the `hooks` feature off; remove that key"),
        (
            never_asks && installed.iter().all(|own| own.event != BEFORE_USE),
            "with this approval policy or sandbox mode Codex never asks; change it, or run `assent install codex --strict`",
        ),
        (
            reviews_by_itself() && first.handler.get("onFailure").is_none(),
            "Codex's own reviewer would answer if the hook died; run `assent install codex`",
        ),
    ];
    let faults = faults.into_iter().filter(|(is_so, _)| *is_so).map(|(_, fault)| fault.to_owned());
    Ok(Some(hooks_file::faults(&installed, Host::Codex).into_iter().chain(faults).collect()))
}

#[test]
fn the_hash_is_the_one_that_codex_computes() {
    let handler = json!({"type": "command", "command": "reviewer hook codex"});
    let own = Installed { event: APPROVAL, group: 0, index: 0, handler, program: String::new(), profile: None };
    assert_eq!(hash(&own), "sha256:fb196d1f9d5b993205466061e49eac4ce9da06ba415abbd0b7d28a4302cc86ae");
}
