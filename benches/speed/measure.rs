//! Time and memory.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::harness::finish;

pub const ASSENT: &str = env!("CARGO_BIN_EXE_assent");

pub fn median<T: Ord + Copy>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort_unstable();
    values[values.len() / 2]
}

pub fn time(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

/// A whole process, which must print `expected`.
pub fn timed(mut command: Command, expected: &str) -> Duration {
    time(|| {
        let output = finish(command.spawn().unwrap());
        assert!(output.stdout.contains(expected), "{command:?}: {}{}", output.stdout, output.stderr);
    })
}

/// The median time of a process, and the peak memory of one more.
pub fn process(runs: usize, command: impl Fn() -> Command, expected: &str) -> String {
    let time = median((0..runs).map(|_| timed(command(), expected)));
    // A process may be over before the first look at it.
    let mut peak = 0;
    while peak == 0 {
        let mut child = command().stdout(std::process::Stdio::null()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            peak = peak.max(megabytes(child.id()));
        }
    }
    format!("{time:>9.1?}{peak:5} MB")
}

/// The most that a running process has held so far.
pub fn megabytes(process: u32) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kilobytes = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    kilobytes.unwrap_or(0) / 1000
}
