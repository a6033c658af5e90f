//! The command line: arguments and printing only.

mod card;
mod describe;
mod doctor;
mod eval;
mod explain;
mod inbox;
mod init;
mod input;
mod install;
mod log;
mod print;
mod prompt;
mod queue;
mod review;
mod run;
mod show;
mod terminal;
mod tour;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::{Config, Home};
use crate::hosts::{self, Host, Invocation};
use crate::runner::sandbox::supervisor;
use crate::{Language, Store};

/// Bad usage, config or input. Clap exits with the same code.
const BAD_INPUT: u8 = 2;
/// As a shell reports a program that the signal ended.
const BROKEN_PIPE: u8 = 141;

type Result<T = ExitCode> = std::result::Result<T, Box<dyn Error>>;

/// Answers a coding agent's permission requests: by rule, by an isolated reviewer model, or by asking you.
#[derive(Parser)]
#[command(name = "assent", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log ids, routes, steps and verdicts to stderr
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Decide requests from a file, stdin or the command line
    Review(review::Arguments),
    /// Show what the rules make of a command: effects, rating, reasons and facts
    Explain(explain::Arguments),
    /// Run a coding agent in a sandbox, with the gate built in
    Run(run::Arguments),
    /// List the requests that wait for you
    Pending(queue::Listing),
    /// Allow a request that waits, approve a plan, or override a denial
    Approve(queue::Approval),
    /// Deny a request, and take back what you allowed for it
    Deny(queue::Denial),
    /// List what your answers still allow
    Grants(queue::Listing),
    /// Take back a grant
    Revoke(queue::Target),
    /// Serve the page where you answer requests and see what was decided
    Inbox(inbox::Arguments),
    /// List or export decisions
    Log(log::Arguments),
    /// Tell the whole story of one decision
    Show(show::Arguments),
    /// Sum up the decisions: prompts saved, model calls, cache hits and latency
    Stats(log::StatsArguments),
    /// Score a profile on labelled cases
    Eval(eval::Arguments),
    /// Choose a reviewer model and write the config
    Init(init::Arguments),
    /// Plug Assent into an agent
    Install(install::Arguments),
    /// Undo `install`
    Uninstall(install::Removal),
    /// Answer one approval request of an agent; `install` makes the agent call this
    Hook(HookArguments),
    /// Check the config, the store, the reviewer model and the hooks
    Doctor(doctor::Arguments),
    /// Show a few decisions, with replayed model replies and no key
    Tour,
    /// Print the JSON Schema of one of the formats
    Schema { format: describe::Format },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
struct HookArguments {
    host: Host,
    /// Decide under this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Use this folder as `ASSENT_HOME`
    #[arg(long, value_name = "FOLDER")]
    home: Option<PathBuf>,
    /// The hook also runs before each tool use
    #[arg(long)]
    strict: bool,
}

/// Runs the command that this process was started with.
pub fn main() -> ExitCode {
    // It is no command for people, and stands before each of the runner's own, so it skips all set-up.
    if std::env::args_os().nth(1).is_some_and(|first| first == supervisor::SUBCOMMAND) {
        return exit(supervisor::main().map(|()| ExitCode::SUCCESS));
    }
    let cli = Cli::parse();
    // Only Assent's own events: its dependencies log whole response bodies.
    let level = if cli.verbose { Level::DEBUG } else { Level::WARN };
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false))
        .with(Targets::new().with_target("assent", level))
        .init();
    let result = match cli.command {
        Command::Review(arguments) => block_on(review::run(arguments)),
        Command::Explain(arguments) => block_on(explain::run(arguments)),
        Command::Run(arguments) => block_on(run::run(arguments)),
        Command::Pending(arguments) => queue::pending(arguments),
        Command::Approve(arguments) => queue::approve(arguments),
        Command::Deny(arguments) => queue::deny(arguments),
        Command::Grants(arguments) => queue::grants(arguments),
        Command::Revoke(arguments) => queue::revoke(arguments),
        Command::Inbox(arguments) => block_on(inbox::run(arguments)),
        Command::Log(arguments) => log::log(arguments),
        Command::Show(arguments) => show::run(arguments),
        Command::Stats(arguments) => log::stats(arguments),
        Command::Init(arguments) => init::run(arguments),
        Command::Doctor(arguments) => block_on(doctor::run(arguments)),
        Command::Install(arguments) => install::install(arguments),
        Command::Uninstall(arguments) => install::uninstall(arguments),
        Command::Hook(arguments) => block_on(hook(arguments)),
        Command::Eval(arguments) => block_on(eval::run(arguments)),
        Command::Schema { format } => describe::schema(format),
        Command::Completions { shell } => describe::completions(shell),
        Command::Tour => block_on(tour::run()),
    };
    exit(result)
}

fn exit(result: Result) -> ExitCode {
    result.unwrap_or_else(|error| {
        // Whoever reads the output, such as `head`, has seen enough. A decision that nobody heard is still no allow.
        let is_unread =
            error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
        if is_unread {
            return BROKEN_PIPE.into();
        }
        print::problem("error", &error.to_string());
        BAD_INPUT.into()
    })
}

async fn hook(HookArguments { host, profile, home, strict }: HookArguments) -> Result {
    if let Some(reply) = hosts::answer(Invocation { host, profile, home, is_strict: strict }).await {
        print::json(&reply)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn block_on(work: impl Future<Output = Result>) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // Dropping it would wait for a name look-up or a search that timed out.
    runtime.shutdown_background();
    result
}

fn load_config() -> Result<(Config, Home)> {
    let home = Home::locate()?;
    let config = Config::load(&home)?;
    config.warnings.iter().for_each(|warning| print::problem("warning", warning));
    Ok((config, home))
}

/// The store with nothing in it that is past its time, and the language if the config fixes one.
fn open_store() -> Result<(Store, Option<Language>)> {
    let (config, home) = load_config()?;
    let store = Store::at(home.store_file());
    // A store that cannot be written can still be read.
    store.prune(config.keep_days).unwrap_or_else(|error| print::problem("warning", &error.to_string()));
    Ok((store, config.profile(None)?.fixed_language()))
}
