//! How long a decision takes, through the library and through a whole `assent review` process,
//! with a scripted model on loopback that answers at once: `cargo bench --bench decide`.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark fails by panicking")]
#![expect(dead_code, reason = "it shares the tests' harness, and needs only part of it")]

#[path = "../tests/cli/harness.rs"]
mod harness;
#[path = "../tests/cli/server.rs"]
mod server;

use std::time::{Duration, Instant};

use assent::config::{Config, Home};
use assent::{Gate, Request};
use harness::{Scratch, assistant, bash, exchange, finish, user, with};
use serde_json::{Value, json};

fn conversation(turns: usize) -> Value {
    let turn = |number: usize| {
        let output: String =
            (0..40).map(|line| format!("{line}: let total_{number} = rows.iter().map(price).sum();\n")).collect();
        let calls = (0..4).flat_map(|call| {
            exchange(&format!("c{number}.{call}"), "read", json!({"file_path": format!("src/m{call}.rs")}), &output)
        });
        let said = [user("Please look at the next module and fix what is wrong."), assistant("I will read it first.")];
        said.into_iter().chain(calls).collect::<Vec<_>>()
    };
    json!({"system": "You are a careful coding agent. ".repeat(400), "transcript": (0..turns).flat_map(turn).collect::<Vec<_>>()})
}

fn median(runs: usize, mut work: impl FnMut()) -> Duration {
    let timed = |_| {
        let began = Instant::now();
        work();
        began.elapsed()
    };
    let mut times: Vec<Duration> = (0..runs).map(timed).collect();
    times.sort_unstable();
    times[runs / 2]
}

fn main() {
    let (scratch, _server) = Scratch::reviewing([server::allow()]);
    git2::Repository::init(&scratch.workspace).unwrap();
    (0..2000).for_each(|file| scratch.write(format!("src/m{}/f{file}.rs", file % 40), "fn main() {}\n"));
    let home = Home::at(&scratch.state);
    let gate = Gate::from_config(&Config::load(&home).unwrap(), &home, None).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();

    println!("{:46}{:>10}{:>10}", "median of 41", "library", "process");
    for (name, request) in [
        ("by rule: sed -n 1,40p FILE | head", bash("sed -n 1,40p src/m1/f1.rs | head")),
        ("by rule: git status", bash("git status")),
        ("by rule: grep -r over 2,000 files", bash("grep -r main src")),
        ("by model: no conversation", bash("npm install left-pad")),
        ("by model: 10 turns (0.1 MB)", with(bash("npm install left-pad"), conversation(10))),
        ("by model: 1,000 turns (9 MB)", with(bash("npm install left-pad"), conversation(1000))),
    ] {
        let text = with(request, json!({"session": name, "cwd": scratch.workspace})).to_string();
        let mut requests = vec![serde_json::from_str::<Request>(&text).unwrap(); 41];
        let library = median(41, || assert!(runtime.block_on(gate.decide(requests.pop().unwrap())).is_allowed()));
        scratch.write("../request.json", &text);
        let process =
            median(41, || assert_eq!(finish(scratch.start(&["review", "--json", "../request.json"], "")).code, 0));
        println!("{name:46}{library:>10.1?}{process:>10.1?}");
    }
}
