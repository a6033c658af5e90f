//! `assent doctor`

use std::collections::BTreeMap;
use std::io::{self, Write, stdout};
use std::sync::Arc;
use std::time::Instant;

use console::style;

use super::{Result, load_config, print};
use crate::config::{Approver, Config, Level, Profile, Tightening};
use crate::hosts::Host;
use crate::model::{HttpModel, Model};
use crate::place::Place;
use crate::{Action, DecidedBy, Gate, Request, Store};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Check this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

type Finding = std::result::Result<String, String>;

pub(super) async fn run(arguments: Arguments) -> Result {
    let (config, home) = load_config()?;
    let profile = config.profile(arguments.profile.as_deref())?;
    let file = home.config_file();
    let origin = if file.exists() {
        file.display().to_string()
    } else {
        format!("defaults, as {} does not exist", file.display())
    };
    report("config", &Ok(format!("profile {} from {origin}", profile.name)))?;

    let store = Store::at(home.store_file()).check().map_err(|error| error.to_string());
    let store = store.map(|count| format!("{}, decisions so far: {count}", home.store_file().display()));
    report("store", &store)?;

    let project = Place::of(&Request::default(), &[]).root().to_owned();
    let hooks: Vec<(Host, Vec<String>)> = Host::ALL
        .into_iter()
        .filter_map(|host| Some((host, host.faults(&project).unwrap_or_else(|error| Some(vec![error]))?)))
        .collect();
    let repository =
        Tightening::load(&project).map_err(|error| format!("{error}; until then every decision here fails"));
    repository.as_ref().err().map(|problem| report("project", &Err(problem.clone()))).transpose()?;

    // Each profile that a hook decides under, with the hosts of those hooks.
    let mut in_use = BTreeMap::<String, Vec<Host>>::new();
    for (host, _) in &hooks {
        let named = arguments.profile.clone().or_else(|| host.profile());
        in_use.entry(named.unwrap_or(profile.name.clone())).or_default().push(*host);
    }
    in_use.extend(hooks.is_empty().then(|| (profile.name.clone(), Vec::new())));
    let mut reviewers_work = true;
    for (name, hosts) in &in_use {
        let reviewer = check_reviewer(&config, name, hosts).await;
        reviewers_work &= reviewer.is_ok();
        report("reviewer", &reviewer)?;
    }
    for (host, faults) in &hooks {
        report(
            &host.to_string(),
            &if faults.is_empty() { Ok("the hook is installed".into()) } else { Err(faults.join("\n")) },
        )?;
    }
    if hooks.is_empty() {
        report("hooks", &Ok("none; `assent install HOST` adds one".into()))?;
    }
    Ok(u8::from(
        store.is_err() || repository.is_err() || !reviewers_work || hooks.iter().any(|(_, faults)| !faults.is_empty()),
    )
    .into())
}

/// One real review of a made-up request, so that nothing of the user's is sent.
async fn check_reviewer(config: &Config, name: &str, hosts: &[Host]) -> Finding {
    let profile = config.profile(Some(name)).map_err(|error| error.to_string())?;
    if profile.approver != Approver::Reviewer {
        return Ok(format!("the {name} profile needs no model"));
    }
    let model = HttpModel::reviewer(config, profile).map_err(|error| error.to_string())?;
    if model.is_none() && !hosts.is_empty() && hosts.iter().all(|host| host.lends_model()) {
        return Ok("each agent's own model reviews; that is not tried from here".into());
    }
    let model = Arc::new(model.ok_or("no model is set; run `assent init`, or use the `assisted` profile")?);
    let probe = Profile {
        approve_by_rule: Level::None,
        timeout_ms: profile.timeout_ms,
        max_output_tokens: profile.max_output_tokens,
        ..Profile::default()
    };
    let gate = Gate::new(probe, Store::in_memory()).with_model(model.clone()).with_keys(config.keys());
    let request = Request { cwd: Some("/".into()), ..Request::new(Action::bash("date")).with_user("What time is it?") };

    let _spinner = print::spinner("Asking the reviewer");
    let began = Instant::now();
    let decision = gate.decide(request).await;
    match decision.decided_by {
        DecidedBy::Failure => Err(format!("{}: {}", model.route(), decision.rationale)),
        _ => Ok(format!(
            "{} answered `{}` to a test request in {:.1?}",
            model.route(),
            decision.outcome,
            began.elapsed()
        )),
    }
}

fn report(subject: &str, finding: &Finding) -> io::Result<()> {
    let (mark, text) = match finding {
        Ok(text) => (style("✓").green(), text),
        Err(text) => (style("✗").red(), text),
    };
    writeln!(stdout(), "{mark} {subject:12}{}", print::lines(text, &" ".repeat(14)))
}
