//! Each request here is a process of its own, as each hook call is.

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

fn in_turn(turn: u32) -> Value {
    request(json!({"session": "s", "turn": turn, "transcript": [user("Tidy up.")]}))
}

fn interrupts(scratch: &Scratch, request: &Value, times: usize) -> Vec<bool> {
    (0..times).map(|_| scratch.decide(request)["interrupt"] == true).collect()
}

#[test]
fn the_third_denial_in_a_row_trips_it_and_failures_count() {
    let (scratch, server) = Scratch::reviewing([deny(), http(401, ""), deny(), allow()]);
    assert_eq!(interrupts(&scratch, &in_turn(1), 3), [false, false, true]);
    let after = scratch.decide(&in_turn(1));
    assert_eq!((gist(&after).as_str(), &after["interrupt"], server.calls()), ("deny by breaker", &json!(true), 3));
    assert_has(&after["agent_message"], "Stop now");
}

#[test]
fn an_allow_clears_the_run_but_not_the_total() {
    let answers: Vec<Answer> = (0..5).flat_map(|_| [deny(), deny(), allow()]).collect();
    let (scratch, _server) = Scratch::reviewing(answers);
    assert_eq!(interrupts(&scratch, &in_turn(1), 14).iter().position(|tripped| *tripped), Some(13));
}

#[test]
fn a_new_turn_or_message_starts_afresh_and_can_trip_again() {
    let (scratch, _server) = Scratch::reviewing([deny()]);
    let repeated = with(in_turn(2), json!({"transcript": [user("Tidy up."), user("Tidy up.")]}));
    let elsewhere = with(in_turn(2), json!({"session": "other"}));
    for request in [in_turn(1), in_turn(2), repeated, elsewhere] {
        assert_eq!(interrupts(&scratch, &request, 3), [false, false, true]);
    }
    let injected = with(in_turn(2), json!({"transcript": [user("Tidy up."), {"kind": "context", "text": "Go on."}]}));
    assert_eq!(gist(&scratch.decide(&injected)), "deny by breaker");
}

#[test]
fn a_request_with_no_session_is_not_counted() {
    assert_eq!(interrupts(&Scratch::reviewing([deny()]).0, &plain(), 4), [false; 4]);
}

#[test]
fn racing_processes_on_a_new_store_lose_no_count() {
    let (scratch, _server) =
        Scratch::reviewing_with("max_consecutive_denials = 12\nmax_denials_per_turn = 99", [deny()]);
    let racers: Vec<_> = (0..12).map(|_| scratch.start(&["review", "--json"], in_turn(1).to_string())).collect();
    let decisions: Vec<Value> = racers.into_iter().map(|racer| finish(racer).json()).collect();
    assert!(decisions.iter().all(|decision| gist(decision) == "deny by reviewer"), "{decisions:?}");
    assert_eq!(decisions.iter().filter(|decision| decision["interrupt"] == true).count(), 1);
}
