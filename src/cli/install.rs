//! `assent install` and `assent uninstall`

use std::io::{IsTerminal, Write, stderr, stdin, stdout};

use console::style;
use similar::TextDiff;

use super::terminal::confirm;
use super::{Result, init, load_config, print};
use crate::Redactor;
use crate::config::{Approver, Config, Home, Level, Profile};
use crate::hosts::{Change, Hook, Host};

#[derive(clap::Args)]
pub(super) struct Removal {
    host: Host,
    /// Make the changes without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    common: Removal,
    /// Also gate actions rated high or critical where the host would not ask (claude-code, codex)
    #[arg(long)]
    strict: bool,
    /// Decide under this profile, not the configured one
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

pub(super) fn install(arguments: Arguments) -> Result {
    let Removal { host, yes } = arguments.common;
    let (config, home) = load_config()?;
    let own_home =
        std::env::var_os("ASSENT_HOME").filter(|folder| !folder.is_empty()).map(std::path::absolute).transpose()?;
    let hook = Hook {
        program: std::env::current_exe()?,
        home: own_home,
        is_strict: arguments.strict,
        profile: arguments.profile,
    };
    let profile = config.profile(hook.profile.as_deref())?;
    if host == Host::Codex {
        writeln!(stdout(), "Codex runs only hooks that you trust, so this also records your trust in this one.")?;
    }
    if !apply(&host.plan(Some(&hook))?, yes)? {
        return Ok(1.into());
    }
    writeln!(stdout(), "Assent is installed for {host}. Restart it to pick that up.")?;
    if host == Host::ClaudeCode && !hook.is_strict {
        writeln!(
            stdout(),
            "In its own auto mode, which some plans start in, it asks no hook: use the default mode, or --strict."
        )?;
    }
    advise(host, &config, profile, &home, yes)?;
    for fault in host.faults(&std::env::current_dir()?)?.unwrap_or_default() {
        print::problem("warning", &fault);
    }
    Ok(0.into())
}

pub(super) fn uninstall(Removal { host, yes }: Removal) -> Result {
    if !apply(&host.plan(None)?, yes)? {
        return Ok(1.into());
    }
    writeln!(stdout(), "Assent is not installed for {host} now. Its config and its store are kept.")?;
    Ok(0.into())
}

/// Shows the changes, and makes them if the person agrees.
fn apply(changes: &[Change], yes: bool) -> Result<bool> {
    for change in changes {
        show(change)?;
    }
    if !changes.is_empty() && !yes && !confirm("Make these changes?", true)? {
        return Ok(false);
    }
    for Change { path, after, .. } in changes {
        let result = after.as_ref().map_or_else(|| std::fs::remove_file(path), |text| crate::private::save(path, text));
        result.map_err(|error| format!("{}: {error}", path.display()))?;
    }
    Ok(true)
}

fn show(change: &Change) -> std::io::Result<()> {
    let mut out = stdout();
    writeln!(out, "{}", style(print::lines(&change.path.to_string_lossy(), "")).bold())?;
    let (before, after) = (change.before.as_deref().unwrap_or_default(), change.after.as_deref().unwrap_or_default());
    if change.path.extension().is_some_and(|ending| ending == "mjs") {
        return writeln!(out, "  the plugin: {} lines", after.lines().count());
    }
    // Settings hold keys, which the lines around a change could show.
    let diff = Redactor::default().text(
        &TextDiff::from_lines(before, after).unified_diff().context_radius(1).missing_newline_hint(false).to_string(),
    );
    for line in diff.lines().filter(|line| !line.starts_with("@@")) {
        let shown = style(print::lines(line, ""));
        writeln!(
            out,
            "  {}",
            match line.chars().next() {
                Some('+') => shown.green(),
                Some('-') => shown.red(),
                _ => shown.dim(),
            }
        )?;
    }
    Ok(())
}

/// Says who will review, and offers the settings that make the hook worth having. `--yes` takes no offer.
fn advise(host: Host, config: &Config, profile: &Profile, home: &Home, yes: bool) -> Result<()> {
    let mut out = stdout();
    let mut name = profile.name.as_str();
    let may_ask = !yes && stdin().is_terminal() && stderr().is_terminal();
    match config.reviewer(profile) {
        _ if profile.approver != Approver::Reviewer => {
            writeln!(out, "Under the {name} profile, you decide what the rules cannot.")?
        }
        Some(route) => writeln!(out, "The reviewer is {}/{}.", route.provider, print::lines(&route.model, ""))?,
        None if host.lends_model() => {
            writeln!(out, "The agent's own model will review, at its own endpoint. `assent init` sets another.")?
        }
        None => {
            writeln!(
                out,
                "There is no reviewer model: {host} has no API key in this environment, and Assent never uses a subscription's\n\
                 login. Until you run `assent init`, what the rules cannot settle is denied. With `profile = \"assisted\"` in\n\
                 {}, you are asked instead.",
                home.config_file().display()
            )?;
            if may_ask && confirm("Use the assisted profile for now?", true)? {
                name = "assisted";
                init::change(home, &[], "profile", name)?;
            }
        }
    }
    if host != Host::Dsh && config.profile(Some(name))?.approve_by_rule == Level::Safe {
        writeln!(
            out,
            "Each edit, build or test that {host} asks about now needs an approver. With approve_by_rule = \"workspace\"\n\
             the rules approve those, which also lets the agent run code that it wrote, outside any sandbox."
        )?;
        if may_ask && confirm("Set approve_by_rule = \"workspace\"?", false)? {
            init::change(home, &["profiles", name], "approve_by_rule", "workspace")?;
        }
    }
    Ok(())
}
