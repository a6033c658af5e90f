//! Drives the real binary in a scratch home, against scripted model servers on loopback.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

mod breaker;
mod config;
mod cost;
mod evidence;
mod faults;
mod harness;
mod hooks;
mod install;
mod library;
mod llama;
mod look_ups;
mod output;
mod providers;
mod real_hosts;
mod replay;
mod rules;
mod server;
mod store;
mod verdicts;
