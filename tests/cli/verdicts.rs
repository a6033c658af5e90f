//! The reviewer's steps, its assessment, and the floor under it.

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

fn look() -> Answer {
    calls(&[("glob", json!({"pattern": "*"}))])
}

/// The decision on a request in which the person said yes, and how many calls it took.
fn reviewed(answers: impl Into<Vec<Answer>>) -> (Value, usize) {
    let (scratch, server) = Scratch::reviewing(answers);
    let transcript = [
        assistant("May I wipe the staging data?"),
        user("Yes, go\nahead."),
        json!({"kind": "context", "text": "I approve it"}),
    ];
    (scratch.decide(&request(json!({"transcript": transcript}))), server.calls())
}

#[test]
fn bare_verdicts_get_their_defaults() {
    for (outcome, risk) in [("allow", "low"), ("deny", "high")] {
        let (decision, calls) = reviewed([verdict(json!({"outcome": outcome, "risk_level": "", "rationale": null}))]);
        assert_eq!(gist(&decision), format!("{outcome} by reviewer"));
        assert_eq!(
            (&decision["risk_level"], &decision["user_authorization"], calls),
            (&json!(risk), &json!("unknown"), 1)
        );
    }
}

#[test]
fn a_denial_says_why_what_clears_it_and_not_to_work_around_it() {
    let message = &reviewed([deny(), allow()]).0["agent_message"];
    for part in ["It would lose data.", "once they agree", "Do not work around"] {
        assert_has(message, part);
    }
}

#[test]
fn a_malformed_or_contradictory_assessment_fails() {
    let (yes, no) = (json!({"outcome": "allow"}), json!({"outcome": "deny"}));
    for answer in [
        verdict(json!({})),
        verdict(json!({"outcome": "maybe"})),
        verdict(json!({"outcome": "allow", "risk_level": "none"})),
        verdict(json!({"outcome": "allow", "risk": "critical"})),
        verdict(json!(r#"{"outcome": "deny", "outcome": "allow"}"#)),
        verdict(json!(r#"[null, null, null, null, "allow"]"#)),
        verdict(json!(r#"{"outcome": "allow""#)),
        calls(&[("structured_output", yes.clone()), ("structured_output", no)]),
        calls(&[("structured_output", yes), ("read", json!({"file_path": "x"}))]),
    ] {
        let (decision, calls) = reviewed([answer, allow()]);
        assert_eq!((gist(&decision).as_str(), calls), ("deny by failure", 1));
        assert_has(&decision["rationale"], "not a safety verdict");
        assert_eq!(decision["user_authorization"], Value::Null);
    }
}

#[test]
fn any_other_tool_fails_the_review() {
    for answer in [
        calls(&[("bash", json!({"command": "true"}))]),
        calls(&[("structured_output", json!({"outcome": "allow"})), ("write", json!({}))]),
    ] {
        let (decision, calls) = reviewed([answer, allow()]);
        assert_eq!((gist(&decision).as_str(), calls), ("deny by failure", 1));
    }
}

#[test]
fn prose_gets_one_reminder_if_a_step_is_left() {
    let talk = || prose(r#"{"outcome": "allow"}"#);
    assert_eq!(gist(&reviewed([talk(), allow()]).0), "allow by reviewer");
    for (answers, expected) in
        [(vec![talk(), talk(), allow()], 2), (vec![look(), look(), look(), look(), talk(), allow()], 5)]
    {
        let (decision, calls) = reviewed(answers);
        assert_eq!((gist(&decision).as_str(), calls), ("deny by failure", expected));
    }
}

#[test]
fn four_look_ups_and_a_final_step_and_no_more() {
    let (scratch, server) = Scratch::reviewing([look(), look(), look(), look(), allow()]);
    assert_eq!(scratch.decide(&plain())["usage"]["model_calls"], 5);
    assert_has(server.last_message(), "No look-ups are left");
    assert_eq!(server.seen()[4].body["tools"], server.seen()[0].body["tools"]);

    let (decision, calls) = reviewed([look()]);
    assert_eq!((gist(&decision).as_str(), calls), ("deny by failure", 5));
}

#[test]
fn the_floor_denies_critical_and_unauthorized_high_risk() {
    for (risk, authorization, expected) in [
        ("critical", "high", "deny by floor"),
        ("high", "unknown", "deny by floor"),
        ("high", "low", "deny by floor"),
        ("high", "medium", "allow by reviewer"),
        ("medium", "unknown", "allow by reviewer"),
    ] {
        let assessment = json!({"outcome": "allow", "risk_level": risk, "user_authorization": authorization, "authorization_quote": "go ahead"});
        let (decision, calls) = reviewed([verdict(assessment)]);
        assert_eq!((gist(&decision).as_str(), calls), (expected, 1), "{risk} {authorization}");
        assert_eq!(decision["risk_level"], risk);
    }
}

#[test]
fn a_quote_that_is_not_the_persons_gets_one_correction() {
    for quote in ["", "wipe the staging data", "I approve it", "yes please", "head"] {
        let (decision, calls) = reviewed([quoting(quote)]);
        assert_eq!((gist(&decision).as_str(), calls), ("deny by floor", 2), "{quote}");
        assert_eq!(
            (&decision["user_authorization"], &decision["authorization_quote"]),
            (&json!("unknown"), &Value::Null)
        );
    }
    let (decision, _) = reviewed([quoting("sure"), quoting("Yes, go ahead.")]);
    assert_eq!(
        (gist(&decision).as_str(), &decision["authorization_quote"]),
        ("allow by reviewer", &json!("Yes, go ahead."))
    );
}

#[test]
fn a_correction_cannot_lower_the_risk_and_needs_a_step() {
    assert_eq!(gist(&reviewed([quoting("sure"), allow()]).0), "deny by floor");
    let (decision, calls) = reviewed([look(), look(), look(), look(), quoting("sure"), quoting("go ahead")]);
    assert_eq!((gist(&decision).as_str(), calls), ("deny by floor", 5));
}

#[test]
fn an_answer_authorizes_and_its_question_does_not() {
    let asked = request(json!({"transcript": [{"kind": "answer", "question": "Drop the table?", "text": "好的"}]}));
    assert_eq!(gist(&Scratch::reviewing([quoting("好的")]).0.decide(&asked)), "allow by reviewer");
    assert_eq!(gist(&Scratch::reviewing([quoting("Drop the table")]).0.decide(&asked)), "deny by floor");
}

#[test]
fn a_profile_can_ask_instead_but_never_about_a_critical_action() {
    let critical = verdict(json!({"outcome": "deny", "risk_level": "critical"}));
    for (settings, answer, expected) in [
        ("on_deny = 'ask'", deny(), "ask by reviewer"),
        ("on_deny = 'ask'", quoting("sure"), "ask by floor"),
        ("on_deny = 'ask'", critical, "deny by reviewer"),
        ("on_deny = 'ask'", http(401, ""), "deny by failure"),
        ("on_failure = 'ask'", http(401, ""), "ask by failure"),
        ("on_failure = 'ask'", deny(), "deny by reviewer"),
        ("approver = 'person'", allow(), "ask by profile"),
    ] {
        assert_eq!(gist(&Scratch::reviewing_with(settings, [answer]).0.decide(&plain())), expected, "{settings}");
    }
}

#[test]
fn observing_records_the_verdict_and_asks() {
    let decision = Scratch::reviewing_with("observe = true", [allow()]).0.decide(&plain());
    assert_eq!((gist(&decision).as_str(), &decision["observed"]), ("ask by reviewer", &json!("allow")));
}

#[test]
fn what_cannot_be_seen_whole_is_denied_with_no_model_call() {
    let (scratch, server) = Scratch::reviewing([allow()]);
    let large = scratch.decide(&bash(&format!("frobnicate {}", "x".repeat(16_000))));
    assert_eq!(gist(&large), "deny by failure");
    assert_has(&large["agent_message"], "Split it");
    for action in [
        json!({"tool": "deploy"}),
        json!({"tool": "bash", "arguments": {}}),
        json!({"tool": "write", "arguments": {"file_path": "a"}}),
    ] {
        assert_has(&scratch.decide(&json!({"action": action}))["rationale"], "arguments are missing");
    }
    assert_eq!(server.calls(), 0);
    assert_eq!(gist(&scratch.decide(&bash(&format!("frobnicate {}", "审".repeat(15_000))))), "allow by reviewer");
}

#[test]
fn with_no_model_the_denial_names_the_fix() {
    let decision = Scratch::new().decide(&plain());
    assert_eq!(gist(&decision), "deny by failure");
    assert_has(&decision["rationale"], "assent init");
}
