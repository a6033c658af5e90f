//! What `assent run` adds to a command, in a home and a repository of ordinary size.

use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::Scratch;
use crate::measure::{median, process, timed};
use crate::server::{allow, calls, prose, runs};

const COMMAND: &str = "echo done";

fn furnish(scratch: &Scratch, files: usize) {
    let folders = ["", ".config/", ".cache/", ".local/share/"];
    folders.iter().for_each(|folder| (0..50).for_each(|at| scratch.write(format!("../{folder}app{at}/file"), "")));
    let secrets = [
        ".ssh/id",
        ".aws/config",
        ".config/gh/hosts.yml",
        ".cache/huggingface/token",
        ".local/share/keyrings/a",
        ".bashrc",
    ];
    secrets.iter().for_each(|file| scratch.write(format!("../{file}"), ""));
    (0..files).for_each(|file| scratch.write(format!("src/m{}/f{file}.rs", file % 40), ""));
    ["AGENTS.md", ".claude/settings.json", ".claude/commands/a.md"].iter().for_each(|file| scratch.write(file, "{}"));
    scratch.shell("git init -q && git add . && git commit -qm one");
}

/// From the agent's call to its result: the rules, the watch, the supervisor, the kernel's set-up and redaction.
fn per_call(scratch: &Scratch, mode: &str) -> Duration {
    let mut child = scratch.assent(&["run", "--json", "--sandbox", mode, "go"]).spawn().unwrap();
    let (mut began, mut times) = (Instant::now(), Vec::new());
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        let event: Value = serde_json::from_str(&line.unwrap()).unwrap();
        match event["type"].as_str() {
            Some("tool_call") => began = Instant::now(),
            Some("tool_result") => times.extend((event["text"] == "done").then(|| began.elapsed())),
            _ => {}
        }
    }
    assert!(child.wait().unwrap().success() && times.len() == 201);
    median(times)
}

pub fn run() {
    println!("One `{COMMAND}`, median of 201");
    for files in [2000, 20_000] {
        let many = || [calls(&vec![("bash", json!({"command": COMMAND})); 201]), prose("Done.")];
        let (scratch, _agent, _reviewer) = Scratch::running([many(), many()].concat(), [allow()]);
        furnish(&scratch, files);
        let bash = || {
            let mut bash = scratch.command("/bin/bash");
            bash.args(["--norc", "-c", COMMAND]);
            bash
        };
        let bare = median((0..201).map(|_| timed(bash(), "done")));
        let (confined, open) = (per_call(&scratch, "workspace-write"), per_call(&scratch, "danger-full-access"));
        println!(
            "  {files:6} files: bash alone {bare:.1?}, with no sandbox {open:.1?}, in the sandbox {confined:.1?}, added {:.1?}",
            confined - bare
        );
    }
    println!("A whole run, median of 5");
    for steps in [0, 15, 150] {
        let task = [vec![runs("seq 200"); steps], vec![prose("Done.")]].concat();
        let (scratch, _agent, _reviewer) = Scratch::running(vec![task; 9].concat(), [allow()]);
        furnish(&scratch, 2000);
        println!("  {steps:3} commands{}", process(5, || scratch.assent(&["run", "go"]), "Done."));
    }
}
