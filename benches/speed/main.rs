//! Every feature through every interface, with scripted models on loopback that answer at once:
//! `cargo bench --bench speed -- [PART…]`.
//!
//! With `PEER_HOOK` naming another approval hook's program, that gets the same payloads. The part
//! `agents` needs the real agents, and so runs only through `.ci/hosts --bench`.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark fails by panicking")]
#![expect(dead_code, reason = "it shares the tests' harness, and needs only part of it")]

mod agents;
mod decide;
mod hooks;
mod ledger;
mod measure;
mod runner;

#[path = "../../tests/cli/harness.rs"]
mod harness;
#[path = "../../tests/cli/page.rs"]
mod page;
#[path = "../../tests/cli/real_hosts/run.rs"]
mod run;
#[path = "../../tests/cli/real_hosts/script.rs"]
mod script;
#[path = "../../tests/cli/server.rs"]
mod server;
#[path = "../../tests/cli/terminal.rs"]
mod terminal;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let parts: [(&str, fn()); 5] = [
        ("decide", decide::run),
        ("hooks", hooks::run),
        ("runner", runner::run),
        ("ledger", ledger::run),
        ("agents", agents::run),
    ];
    for (name, part) in
        parts.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("\n# {name}");
        part();
    }
}
