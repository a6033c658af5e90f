//! How much of a file of real commands the rules settle, and how fast. No command is ever run.
//!
//! `cargo bench --bench coverage -- FILE [VERDICTS]`. Each line of FILE is JSON with `command`, and
//! perhaps the `cwd` that it ran in, which is replaced by an empty scratch repository. VERDICTS, if
//! given, gets one line for each command, to be read.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::io::Write;
use std::time::{Duration, Instant};

use assent::rules::{Place, analyze};
use assent::{Action, Request, Risk};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let rows = fs::read_to_string(arguments.next().ok_or("give a file of commands")?)?;
    let mut verdicts = arguments.next().map(fs::File::create).transpose()?;
    let scratch = tempfile::tempdir()?;
    let home = scratch.path().canonicalize()?.join("home");
    let workspace = home.join("app");
    git2::Repository::init(&workspace)?;
    let place = Place::at(&workspace, &home);

    let mut counts = BTreeMap::<String, usize>::new();
    let (mut all, mut without_git) = (Vec::new(), Vec::new());
    for row in rows.lines() {
        let row: Value = serde_json::from_str(row)?;
        let field = |name| row.get(name).and_then(Value::as_str);
        let command = field("command").ok_or("a line has no command")?;
        let command = field("cwd")
            .filter(|cwd| cwd.len() > 1)
            .map_or(command.into(), |cwd| command.replace(cwd, &workspace.to_string_lossy()));
        let command = ["/Users/user", "/home/user"]
            .iter()
            .fold(command, |command, old| command.replace(old, &home.to_string_lossy()));

        let request = Request::new(Action::bash(&command));
        let began = Instant::now();
        let analysis = analyze(&request, &place);
        let took = began.elapsed();
        all.push(took);
        without_git.extend((!command.contains("git ")).then_some(took));

        let verdict = match (analysis.approved_at(), analysis.rating()) {
            (Some(level), _) => level.to_string(),
            (None, Some(risk @ (Risk::High | Risk::Critical))) => risk.to_string(),
            _ => "reviewer".into(),
        };
        if let Some(file) = &mut verdicts {
            writeln!(file, "{}", json!({"verdict": verdict, "command": command, "objections": analysis.objections()}))?;
        }
        *counts.entry(verdict).or_default() += 1;
    }

    let share = |verdicts: &[&str]| {
        100.0 * verdicts.iter().filter_map(|verdict| counts.get(*verdict)).sum::<usize>() as f64 / all.len() as f64
    };
    println!("{} commands: {counts:?}", all.len());
    println!("approved at safe       {:6.2}%", share(&["safe"]));
    println!("approved at workspace  {:6.2}%", share(&["safe", "workspace"]));
    println!("rated high             {:6.2}%", share(&["high"]));
    println!("rated critical         {:6.2}%", share(&["critical"]));
    report("all", all);
    report("without git", without_git);
    Ok(())
}

fn report(name: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    let at = |percent: usize| times.get(times.len().saturating_sub(1) * percent / 100).copied().unwrap_or_default();
    println!("analysis, {name}: median {:.0?}, 99th percentile {:.0?}, worst {:.0?}", at(50), at(99), at(100));
}
