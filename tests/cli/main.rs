//! Drives the real binary in a scratch home, against scripted model servers on loopback.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

mod breaker;
mod browser;
mod config;
mod conversation;
mod cost;
mod describe;
mod eval;
mod evidence;
mod faults;
mod harness;
mod hooks;
mod inbox;
mod install;
mod ledger;
mod library;
mod limits;
mod llama;
mod look_ups;
mod output;
mod page;
mod plans;
mod providers;
mod queue;
mod real_hosts;
mod replay;
mod rules;
mod runner;
#[cfg(target_os = "linux")]
mod sandbox;
mod server;
mod store;
mod streaming;
mod terminal;
mod verdicts;
