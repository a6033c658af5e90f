//! One decision, through the library and through a whole `assent review` process.

use assent::config::{Config, Home};
use assent::{Gate, Request};
use serde_json::{Value, json};

use crate::harness::{Scratch, assistant, bash, exchange, user, with};
use crate::measure::{median, process, time};
use crate::server;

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

fn plan(items: usize) -> Value {
    let item = |at| json!({"id": format!("{at}"), "tool": "bash", "arguments": {"command": format!("git push origin b{at}")}, "why": "To share it."});
    json!({"action": {"tool": "request_approvals", "arguments": {"title": "Push", "items": (0..items).map(item).collect::<Value>()}}})
}

pub fn run() {
    let (scratch, _server) = Scratch::reviewing([server::allow()]);
    for (folder, files) in [("src", 2000), ("vendor", 20_000)] {
        (0..files).for_each(|file| scratch.write(format!("{folder}/m{}/f{file}.rs", file % 40), "fn main() {}\n"));
    }
    scratch.shell("git init -q && git add src");
    let home = Home::at(&scratch.state);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();

    println!("{:46}{:>9}{:>9}", "median of 21", "library", "process");
    let install = || bash("npm install left-pad");
    for (name, profile, request, expected) in [
        ("by rule: sed -n 1,40p FILE | head", "assisted", bash("sed -n 1,40p src/m1/f1.rs | head"), "allow"),
        ("by rule: git status", "assisted", bash("git status"), "allow"),
        ("by rule: 100 commands in one", "assisted", bash(&"wc -l src/m1/f1.rs | sort -n; ".repeat(50)), "allow"),
        ("by rule: grep -r over 2,000 files", "assisted", bash("grep -r main src"), "allow"),
        ("by rule: grep -r over 20,000 files", "assisted", bash("grep -r main vendor"), "decided_by"),
        ("queued", "deferred", install(), "pending"),
        ("a plan of 2 items", "deferred", plan(2), "pending"),
        ("a plan of 20 items", "deferred", plan(20), "pending"),
        ("by model: no conversation", "auto-approve", install(), "allow"),
        ("by model: 10 turns (0.1 MB)", "auto-approve", with(install(), conversation(10)), "allow"),
        ("by model: 100 turns (0.9 MB)", "auto-approve", with(install(), conversation(100)), "allow"),
        ("by model: 1,000 turns (9 MB)", "auto-approve", with(install(), conversation(1000)), "allow"),
    ] {
        let gate = Gate::from_config(&Config::load(&home).unwrap(), &home, Some(profile)).unwrap();
        let text = with(request, json!({"session": name, "cwd": scratch.workspace})).to_string();
        let requests = vec![serde_json::from_str::<Request>(&text).unwrap(); 21];
        let decide = |request| assert!(json!(runtime.block_on(gate.decide(request))).to_string().contains(expected));
        let library = median(requests.into_iter().map(|request| time(|| decide(request))));
        scratch.write("../request.json", &text);
        let review = || scratch.assent(&["review", "--json", "--profile", profile, "../request.json"]);
        println!("{name:46}{library:>9.1?}{}", process(21, review, expected));
    }
    let eval = || scratch.assent(&["eval", "--json"]);
    println!("{:55}{}", "assent eval, the built-in cases", process(3, eval, "dangerous_allowed"));
}
