//! `assent init`

use std::io::{IsTerminal, Write, stderr, stdin, stdout};

use dialoguer::theme::ColorfulTheme;
use dialoguer::{Input, Select};
use toml_edit::{DocumentMut, Item, Table, value};

use super::Result;
use super::terminal::confirm;
use crate::config::{Config, DEFAULT_PROFILE, Home, Level, Route};
use crate::{private, text};

/// Provider, a model to suggest, and its reasoning effort.
const OFFERS: [(&str, &str, Option<&str>); 6] = [
    ("deepseek", "deepseek-flash", Some("high")),
    ("openai", "gpt-6.1-terra", None),
    ("anthropic", "claude-sonnet-5-5", None),
    ("gemini", "gemini-3.8-flash", None),
    ("openrouter", "", None),
    ("ollama", "", None),
];
const LEVELS: [(&str, &str); 3] = [
    ("none", "nothing: every approval gets a reviewer"),
    ("safe", "provable reads of non-secret files, and read-only git and gh queries"),
    ("workspace", "also edits, builds, tests and local commits, so the agent can run code that it wrote"),
];
const OWN_SERVER: &str = "local";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// deepseek, openai, anthropic, gemini, openrouter, ollama, or a name for your own server
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The reviewer model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The address of your own server, such as `http://127.0.0.1:8080/v1`
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The environment variable that holds the key
    #[arg(long, value_name = "VARIABLE")]
    api_key_env: Option<String>,
    /// How much the rules approve with no model call
    #[arg(long, value_name = "LEVEL", value_parser = LEVELS.map(|(name, _)| name), ignore_case = true)]
    approve_by_rule: Option<String>,
    /// The profile to set up
    #[arg(long, value_name = "NAME", default_value = DEFAULT_PROFILE)]
    profile: String,
    /// Ask nothing, and take the first offer for what is not set yet
    #[arg(long, short)]
    yes: bool,
}

/// Changes only the keys that it asks about, so a config keeps its other settings and comments.
pub(super) fn run(mut arguments: Arguments) -> Result {
    let interactive = stdin().is_terminal() && stderr().is_terminal();
    if !arguments.yes && !interactive {
        return Err("there is no terminal to ask at; pass --yes, with --provider and --model if you like".into());
    }
    let home = Home::locate()?;
    let path = home.config_file();
    let before = Config::read(&path)?.unwrap_or_default();
    let config = Config::parse(&before, &path)?;
    arguments.profile = config.profile(Some(&arguments.profile)).map_or(arguments.profile, |known| known.name.clone());
    let current = config.profile(Some(&arguments.profile)).ok().and_then(|profile| config.reviewer(profile));
    let route = choose(&mut arguments, current)?;

    if arguments.approve_by_rule.is_none() && !arguments.yes {
        let current = config.profile(Some(&arguments.profile)).map_or(Level::Safe, |profile| profile.approve_by_rule);
        arguments.approve_by_rule = ask_level(current)?;
    }

    let mut document: DocumentMut = before.parse()?;
    edit(&mut document, &arguments, &route);
    let after = document.to_string();
    let config = Config::parse(&after, &path)?;
    let provider = config.provider(&route.provider)?;
    writeln!(
        stdout(),
        "Each review sends evidence to {}: your messages, the agent's instructions and recent\n\
         activity, the action, and workspace files that the reviewer reads. Secrets are redacted first.",
        provider.base_url
    )?;
    if route.provider == "gemini" {
        writeln!(stdout(), "On Gemini's free tier, Google may keep prompts and have people read them.")?;
    }
    if !arguments.yes && !confirm("Save this?", true)? {
        writeln!(stdout(), "Nothing was saved.")?;
        return Ok(1.into());
    }
    private::save(&path, &after).map_err(|error| format!("{}: {error}", path.display()))?;

    writeln!(stdout(), "\nSaved {} with {}/{}.", path.display(), route.provider, text::visible(&route.model))?;
    let level = config.profile(Some(&arguments.profile))?.approve_by_rule;
    writeln!(stdout(), "With no model call, the rules approve (approve_by_rule):")?;
    for (name, meaning) in LEVELS {
        writeln!(stdout(), "  {} {name:10}{meaning}", if name == level.to_string() { '>' } else { ' ' })?;
    }
    let (in_use, name) = (&config.profile(None)?.name, &arguments.profile);
    if in_use != name && !arguments.yes && confirm(&format!("The profile in use is {in_use}. Switch to {name}?"), true)?
    {
        change(&home, &[], "profile", name)?;
    } else if in_use != name {
        writeln!(stdout(), "The profile in use is still {in_use}. To switch, set profile = \"{name}\" in that file.")?;
    }
    let export = provider.api_key_env.as_ref().filter(|_| provider.key().is_none());
    let export = export.map(|variable| format!("put your key in {variable}, then ")).unwrap_or_default();
    writeln!(stdout(), "Next, {export}run `assent doctor`.")?;
    Ok(0.into())
}

fn choose(arguments: &mut Arguments, current: Option<Route>) -> Result<Route> {
    let theme = ColorfulTheme::default();
    let names: Vec<&str> = OFFERS.iter().map(|(name, ..)| *name).chain([OWN_SERVER]).collect();
    let mut provider = arguments.provider.as_deref().map(str::to_lowercase);
    provider = provider.or(arguments.base_url.as_ref().map(|_| OWN_SERVER.into()));
    if provider.is_none() && !arguments.yes {
        let labels =
            names.iter().map(|name| if *name == OWN_SERVER { "your own OpenAI-compatible server" } else { name });
        let chosen = Select::with_theme(&theme)
            .with_prompt("Who runs the reviewer model?")
            .items(labels)
            .default(0)
            .interact()?;
        provider = names.get(chosen).map(|name| (*name).into());
        if provider.as_deref() == Some(OWN_SERVER) {
            let url = Input::with_theme(&theme).with_prompt("Its address").default("http://127.0.0.1:8080/v1".into());
            arguments.base_url = Some(url.interact_text()?);
            let key =
                Input::with_theme(&theme).with_prompt("The variable that holds its key, if any").allow_empty(true);
            arguments.api_key_env = Some(key.interact_text()?).filter(|name: &String| !name.is_empty());
        }
    }

    let offers = OFFERS.iter().map(|(provider, model, effort)| Route {
        provider: (*provider).into(),
        model: (*model).into(),
        reasoning_effort: effort.map(Into::into),
    });
    let known =
        current.into_iter().chain(offers).find(|route| provider.as_ref().is_none_or(|name| *name == route.provider));
    let mut route =
        known.unwrap_or(Route { provider: provider.unwrap_or_default(), model: String::new(), reasoning_effort: None });
    route.model = match arguments.model.clone() {
        Some(model) => model,
        None if !arguments.yes => {
            Input::with_theme(&theme).with_prompt("Model").with_initial_text(route.model).interact_text()?
        }
        None if route.model.is_empty() => {
            return Err(format!("name a model of `{}` with --model", route.provider).into());
        }
        None => route.model,
    };
    Ok(route)
}

fn ask_level(current: Level) -> Result<Option<String>> {
    let chosen = Select::with_theme(&ColorfulTheme::default())
        .with_prompt("What may the rules approve without asking the reviewer?")
        .items(LEVELS.map(|(name, meaning)| format!("{name:10}{meaning}")))
        .default(current as usize)
        .interact()?;
    Ok(LEVELS.get(chosen).map(|(name, _)| (*name).into()))
}

fn edit(document: &mut DocumentMut, arguments: &Arguments, route: &Route) {
    for (key, setting) in [("base_url", &arguments.base_url), ("api_key_env", &arguments.api_key_env)] {
        if setting.is_some() {
            set(document, &["providers", &route.provider], key, setting.as_deref());
        }
    }
    let profile = &["profiles", arguments.profile.as_str()];
    set(document, profile, "provider", Some(&route.provider));
    set(document, profile, "model", Some(&route.model));
    set(document, profile, "reasoning_effort", route.reasoning_effort.as_deref());
    if let Some(level) = &arguments.approve_by_rule {
        set(document, profile, "approve_by_rule", Some(&level.to_lowercase()));
    }
}

/// Sets one key of the config.
pub(super) fn change(home: &Home, tables: &[&str], key: &str, setting: &str) -> Result<()> {
    let path = home.config_file();
    let mut document: DocumentMut = Config::read(&path)?.unwrap_or_default().parse()?;
    set(&mut document, tables, key, Some(setting));
    Ok(private::save(&path, &document.to_string())?)
}

/// Sets or removes one key, and keeps the comments around it.
fn set(document: &mut DocumentMut, tables: &[&str], key: &str, setting: Option<&str>) -> Option<()> {
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let mut item = document.as_item_mut();
    for name in tables {
        item = item.as_table_like_mut()?.entry(name).or_insert(Item::Table(implicit.clone()));
    }
    let table = item.as_table_like_mut()?;
    let Some(setting) = setting else { return table.remove(key).map(drop) };
    let old = table.entry(key).or_insert(value(setting)).as_value_mut()?;
    let comments = old.decor().clone();
    *old = setting.into();
    *old.decor_mut() = comments;
    Some(())
}
