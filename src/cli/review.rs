//! `assent review`

use std::io::{IsTerminal, Write, stdin, stdout};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::input::Objects;
use super::{Result, load_config, print};
use crate::config::{Config, Route};
use crate::model::{HttpModel, Model, Recorder, Replay};
use crate::{Action, Gate, Outcome, Request};

#[derive(clap::Args)]
#[command(after_help = "Exit code: 0 allow, 1 deny, 3 ask or pending, 2 bad usage, config or input. \
    A stream exits with the code of its first decision that is not an allow.")]
pub(super) struct Arguments {
    /// One JSON request, or a stream of them [default: stdin]
    #[arg(conflicts_with = "command")]
    file: Option<PathBuf>,
    /// Review this shell command instead of reading a request
    #[arg(long, short, allow_hyphen_values = true)]
    command: Option<String>,
    /// What the person said; repeat it for several messages
    #[arg(long, short, value_name = "TEXT", requires = "command", allow_hyphen_values = true)]
    user: Vec<String>,
    /// Decide under this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Print one JSON decision a line
    #[arg(long)]
    json: bool,
    /// Print the model request and send nothing
    #[arg(long, conflicts_with_all = ["record", "replay"])]
    dry_run: bool,
    /// Append the model's replies to this file
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    record: Option<PathBuf>,
    /// Take the model's replies from this file
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let (config, home) = load_config()?;
    let mut gate = Gate::from_config(&config, &home, arguments.profile.as_deref())?;
    let model = HttpModel::reviewer(&config, gate.profile())?;
    let requests = requests(&arguments)?;
    if arguments.dry_run {
        return dry_run(&gate, &model.map_or_else(|| stand_in(&config), Ok)?, requests, arguments.json).await;
    }
    if let Some(path) = &arguments.replay {
        gate = gate.with_model(Arc::new(Replay::open(path).map_err(about(path))?));
    } else if let Some(path) = &arguments.record {
        let model: Arc<dyn Model> = Arc::new(model.ok_or("there is no model to record; run `assent init`")?);
        let recorder = Recorder::new(model, path);
        gate = gate.with_model(Arc::new(recorder.map_err(about(path))?));
    }

    let mut first_refusal = None;
    for request in requests {
        let decision = match arguments.json {
            true => {
                let decision = gate.decide(request?).await;
                print::json(&decision)?;
                decision
            }
            false => print::deciding(&gate, request?).await?,
        };
        first_refusal = first_refusal.or(match decision.outcome {
            Outcome::Allow => None,
            Outcome::Deny => Some(1),
            Outcome::Ask | Outcome::Pending => Some(3),
        });
    }
    Ok(first_refusal.unwrap_or(0).into())
}

type Incoming = Box<dyn Iterator<Item = std::result::Result<Request, String>>>;

fn requests(arguments: &Arguments) -> Result<Incoming> {
    Ok(match (&arguments.command, &arguments.file) {
        (Some(command), _) if command.trim().is_empty() => return Err("the command is empty".into()),
        (Some(command), _) => {
            let request = arguments.user.iter().fold(Request::new(Action::bash(command)), Request::with_user);
            Box::new([Ok(request)].into_iter())
        }
        (None, None) if stdin().is_terminal() => return Err("give a FILE, pipe a request in, or use --command".into()),
        (None, path) => Box::new(Objects::open(path.as_deref().unwrap_or("-".as_ref()), "request")?),
    })
}

async fn dry_run(gate: &Gate, model: &HttpModel, requests: Incoming, json: bool) -> Result {
    for request in requests {
        let body = model.body(&gate.preview(request?).await?);
        match json {
            true => print::json(&body)?,
            false => writeln!(stdout(), "{}", print::lines(&format!("{body:#}"), ""))?,
        }
    }
    Ok(0.into())
}

/// With no model set, a dry run shows the request in the commonest format.
fn stand_in(config: &Config) -> Result<HttpModel> {
    let route = Route { provider: "deepseek".into(), model: "(not set)".into(), reasoning_effort: None };
    Ok(HttpModel::new(config.provider(&route.provider)?.clone(), route))
}

fn about(path: &Path) -> impl Fn(std::io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}
