//! `request_approvals`: a batch of actions that the person decides on once.

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;
use crate::terminal::{Terminal, approve};

const GRANTED: &str = "allow by grant";
const ORDINARY: &str = "pending by profile";

fn item(id: &str, command: &str, after: &[&str]) -> Value {
    json!({"id": id, "tool": "bash", "arguments": {"command": command}, "why": "It is needed.", "depends_on": after})
}

fn plan(items: Value) -> Value {
    let action = json!({"tool": "request_approvals", "arguments": {"title": "Ship it", "items": items}});
    json!({"session": "s", "turn": 1, "action": action})
}

fn in_turn(turn: usize, command: &str) -> Value {
    with(asked(command), json!({"turn": turn}))
}

/// A queue in which the person has approved all of a plan.
fn approved(scratch: Scratch, items: Value) -> Scratch {
    assert_eq!(scratch.gist(&plan(items.clone())), ORDINARY);
    let ids: Vec<_> = items.as_array().unwrap().iter().map(|item| &item["id"]).collect();
    scratch.answer("A1", json!({"choice": "plan", "items": ids})).unwrap();
    scratch
}

/// An agent that proposes a release and then makes it, in a project whose remote is a scratch folder.
pub fn release(pauses: bool) -> (Scratch, Server, Server) {
    let version = json!({"file_path": "VERSION", "content": "1.2.0\n"});
    let commands =
        ["git commit -qam 'Release 1.2.0'", "git tag v1.2.0", "git push -q origin main", "git push -q origin v1.2.0"];
    let step = |id, at: usize, after: &str, why| json!({"id": id, "tool": "bash", "arguments": outside(commands[at]), "why": why, "depends_on": [after]});
    let items = json!([
        {"id": "bump", "tool": "write", "arguments": {"file_path": "VERSION"}, "why": "Set the new version."},
        step("commit", 0, "bump", "Record the change."),
        step("tag", 1, "commit", "Name the release."),
        step("push", 2, "commit", "Publish the commit."),
        with(step("push-tag", 3, "tag", "Publish the tag."), json!({"consequence": "The release build starts."})),
    ]);
    let mut steps = vec![calls(&[("request_approvals", json!({"title": "Release 1.2.0", "items": items}))])];
    steps.extend(pauses.then(|| prose("The plan waits.")));
    steps.extend([calls(&[("write", version)])].into_iter().chain(commands.map(escalates)).chain([prose("Released.")]));
    let (scratch, agent, reviewer) = Scratch::running(steps, [deny()]);
    scratch.write("VERSION", "1.1.0\n");
    scratch.shell("git init -qb main && git add . && git commit -qm one && git init -q --bare ../remote && git remote add origin ../remote");
    (scratch, agent, reviewer)
}

#[track_caller]
pub fn assert_released(scratch: &Scratch) {
    assert!(scratch.has("../remote/refs/tags/v1.2.0") && scratch.has("../remote/refs/heads/main"));
    assert_eq!(scratch.ledger(), [ORDINARY, GRANTED, GRANTED, GRANTED, GRANTED, GRANTED]);
    assert_eq!(scratch.run(&["show", "A1", "--json"], "").json()["answers"].as_array().unwrap().len(), 1);
}

#[test]
fn a_five_step_release_costs_one_decision() {
    let (scratch, _agent, reviewer) = release(false);
    let mut terminal = Terminal::open(&scratch, &["run", "release 1.2.0"]);
    terminal.sees("5 actions in 4 stages; 4 would leave the sandbox.").sees("Depends on").answers("Allow?", "y");
    assert_eq!((terminal.sees("Released.").screen().matches("Allow?").count(), terminal.exit_code()), (1, 0));
    assert_released(&scratch);
    assert_eq!(reviewer.calls(), 0);
    assert_has(scratch.run(&["show", "A1"], "").stdout, "5. push-tag   used in A6");
    assert_has(scratch.run(&["show", "A1", "--markdown"], "").stdout, "| 3 | 3 | git tag v1.2.0 |");
    assert_eq!(scratch.run(&["show", "A4", "--json"], "").json()["item"], "tag");
}

#[test]
fn what_is_out_of_order_changed_extended_or_in_the_next_turn_does_not_match() {
    let (fetch, push) = ("git fetch origin", "git push origin topic");
    let items =
        json!([with(item("a", fetch, &[]), json!({"uses": 2})), item("b", push, &["a"]), item("c", "git pull", &[])]);
    let scratch = approved(Scratch::deferring(""), items);
    for (turn, command, expected) in [
        (2, push, ORDINARY),
        (2, "git fetch other", ORDINARY),
        (2, "git  fetch origin", ORDINARY),
        (2, "git fetch origin --prune", ORDINARY),
        (2, "git fetch origin && git push origin topic", ORDINARY),
        (2, fetch, GRANTED),
        (2, push, GRANTED),
        (2, push, ORDINARY),
        (2, fetch, GRANTED),
        (2, fetch, ORDINARY),
        (3, "git pull", ORDINARY),
    ] {
        assert_eq!(scratch.gist(&in_turn(turn, command)), expected, "{command}");
    }
    assert_eq!(scratch.gist(&with(in_turn(2, "git pull"), json!({"session": "t"}))), ORDINARY);
}

#[test]
fn a_swapped_link_or_a_changed_script_voids_its_item() {
    let scratch = Scratch::deferring("");
    scratch.write("out/notes", "");
    scratch.write("other/notes", "");
    scratch.write("../away/notes", "");
    scratch.write("ship.sh", "git fetch");
    let write = json!({"id": "a", "tool": "write", "arguments": {"file_path": "out/notes"}, "why": "To note it."});
    let scratch =
        approved(scratch, json!([write, item("b", "cp ship.sh out/copy", &[]), item("c", "sh ship.sh", &[])]));
    let action = json!({"action": {"tool": "write", "arguments": {"file_path": "out/notes", "content": "any"}}});
    let uses = [with(in_turn(1, ""), action), in_turn(1, "cp ship.sh out/copy"), in_turn(1, "sh ship.sh")];
    let (out, kept) = (scratch.workspace.join("out"), scratch.workspace.join("kept"));
    std::fs::rename(&out, &kept).unwrap();
    scratch.write("ship.sh", "git push");
    for target in ["../away", "other"] {
        scratch.link("out", target);
        assert_eq!(uses.each_ref().map(|request| scratch.gist(request)), [ORDINARY; 3], "{target}");
        std::fs::remove_file(&out).unwrap();
    }
    std::fs::rename(&kept, &out).unwrap();
    scratch.write("ship.sh", "git fetch");
    assert_eq!(uses.each_ref().map(|request| scratch.gist(request)), [GRANTED; 3]);
}

#[test]
fn an_item_that_a_rule_approves_still_readies_the_next() {
    let scratch = approved(Scratch::deferring(""), json!([item("a", "ls", &[]), item("b", "git fetch", &["a"])]));
    assert_eq!(
        ["git fetch", "ls", "git fetch"].map(|command| scratch.gist(&in_turn(1, command))),
        [ORDINARY, GRANTED, GRANTED]
    );
}

#[test]
fn risky_items_need_an_opt_in_and_a_second_yes_and_critical_ones_are_never_granted() {
    let commands = ["git fetch", "git push --force", "frob", "python3 -c 'print(1)'", "eval \"$X\"", "rm -rf ~"];
    let items: Value = commands.iter().zip(1..).map(|(command, id)| item(&format!("{id}"), command, &[])).collect();
    let granted = |scratch: &Scratch| commands.map(|command| u8::from(scratch.gist(&in_turn(1, command)) == GRANTED));
    let ask = |scratch: &Scratch, id, confirmed: &[&str]| {
        scratch.answer("A1", json!({"choice": "plan", "items": [id], "confirmed": confirmed})).unwrap_err().to_string()
    };

    let scratch = Scratch::deferring("");
    assert_eq!(scratch.decide(&plan(items.clone()))["risk_level"], "critical");
    ["2", "3", "4", "5", "6"].iter().for_each(|id| assert_has(ask(&scratch, *id, &[id]), "cannot be granted"));
    assert!(scratch.answer("A1", json!({"choice": "kind"})).is_err());
    approve(&scratch, "A1", "y").sees("! 2. high: git push --force").sees("! 6. critical: rm -rf ~");
    assert_eq!(granted(&scratch), [1, 0, 0, 0, 0, 0]);

    let scratch = Scratch::deferring("plan_high_risk = true");
    scratch.decide(&plan(items));
    assert_has(ask(&scratch, "2", &[]), "confirmed a second time");
    let terminal = Terminal::open(&scratch, &["approve", "A1"]);
    terminal
        .answers("Allow?", "6")
        .answers("Allow?", "2,3")
        .answers("[y/N]", "y")
        .answers("[y/N]", "n")
        .sees("approved the plan");
    assert_eq!(granted(&scratch), [0, 1, 0, 0, 0, 0]);
}

#[test]
fn a_plan_never_goes_to_the_reviewer_and_a_bad_one_says_what_to_mend() {
    let (scratch, reviewer) =
        Scratch::reviewing_with("max_consecutive_denials = 99\nmax_denials_per_turn = 99", [allow()]);
    let ls = || item("a", "ls", &[]);
    let changed = |keys| plan(json!([with(ls(), keys)]));
    assert_eq!(scratch.gist(&plan(json!([ls()]))), ORDINARY);
    scratch.link("out", &scratch.home);
    for (request, problem) in [
        (plan(json!([ls(), ls()])), "repeated"),
        (plan(json!([item("a", "ls", &["b"]), item("b", "ls", &["a"])])), "cycle"),
        (changed(json!({"depends_on": ["z"]})), "`z`, which is not in the plan"),
        (changed(json!({"tool": "fly"})), "unknown tool"),
        (changed(json!({"tool": "write", "arguments": {"file_path": "../x"}})), "leads out"),
        (changed(json!({"tool": "edit", "arguments": {"file_path": "out/x"}})), "leads out"),
        (changed(json!({"arguments": {"command": "ls\u{1b}[2J"}})), "control character"),
        (changed(json!({"why": "one\ntwo"})), "control character"),
        (plan((0..21).map(|id| item(&id.to_string(), "ls", &[])).collect()), "from 1 to 20"),
        (changed(json!({"uses": 11})), "from 1 to 10"),
        (changed(json!({"arguments": {"command": "x".repeat(2001)}})), "too long"),
        (with(plan(json!([ls()])), json!({"delegated": true})), "only the root conversation"),
    ] {
        let decision = scratch.decide(&request);
        assert_eq!(gist(&decision), "deny by rules");
        assert_has(&decision["agent_message"], problem);
    }
    assert_eq!(reviewer.calls(), 0);
}

#[test]
fn an_item_that_is_allowed_by_itself_readies_the_next() {
    let scratch = Scratch::deferring("");
    scratch.decide(&plan(json!([item("a", "npm publish", &[]), item("b", "git push", &["a"])])));
    scratch.answer("A1", json!({"choice": "plan", "items": ["b"]})).unwrap();
    assert_eq!(scratch.gist(&in_turn(1, "npm publish")), ORDINARY);
    scratch.answer("A2", json!({"choice": "once"})).unwrap();
    assert_eq!(["npm publish", "git push"].map(|command| scratch.gist(&in_turn(1, command))), [GRANTED; 2]);
    assert_has(scratch.run(&["show", "A1"], "").stdout, "not granted; allowed by itself in A3");
}

#[test]
fn in_dsh_a_plan_holds_for_the_turn_that_hears_of_it() {
    let scratch = Scratch::deferring("");
    let call = |keys| with(json!({"header": {"id": "s", "cwd": scratch.workspace}}), keys);
    let hook = |keys| scratch.run(&["hook", "dsh"], stream(&[call(keys), json!({})])).json_lines().pop().unwrap();
    hook(
        json!({"tool": "request_approvals", "arguments": plan(json!([item("a", "git fetch", &[])]))["action"]["arguments"]}),
    );
    scratch.answer("A1", json!({"choice": "plan", "items": ["a"]})).unwrap();
    assert_eq!(hook(json!({"errand": "news", "turn": 1}))["interrupts"], true);
    hook(json!({"errand": "heard", "turn": 2}));
    assert_eq!(hook(json!({"errand": "news", "turn": 2}))["interrupts"], false);
    let fetch =
        |turn| gist(&hook(json!({"tool": "bash", "arguments": {"command": "git fetch"}, "turn": turn}))["decision"]);
    assert_eq!([fetch(3), fetch(2)], [ORDINARY, GRANTED]);
}

#[test]
fn a_secret_in_an_item_or_a_patch_is_not_stored() {
    let (scratch, secret) = (Scratch::deferring(""), "Zx81Qp0vLm72Kd93Rt55Yw2");
    let write = json!({"file_path": ".env", "content": format!("STRIPE={secret}")});
    let patch = json!({"patch": format!("*** Begin Patch\n*** Add File: .env\n+STRIPE={secret}\n*** End Patch")});
    scratch.decide(&plan(json!([{"id": "a", "tool": "write", "arguments": write, "why": "To pay."}])));
    scratch.decide(&json!({"session": "s", "action": {"tool": "apply_patch", "arguments": patch}}));
    assert_eq!(scratch.waiting().len(), 2);
    assert_lacks(scratch.stored(), secret);
}

#[test]
fn in_dsh_a_call_that_runs_unasked_counts_for_its_plan() {
    let scratch =
        approved(Scratch::deferring(""), json!([item("a", "touch new", &[]), item("b", "git fetch", &["a"])]));
    let call = json!({"errand": "use", "header": {"id": "s", "cwd": scratch.workspace}, "turn": 1, "tool": "bash", "arguments": {"command": "touch new"}});
    scratch.run(&["hook", "dsh"], stream(&[call]));
    let next = scratch.decide(&with(in_turn(1, "git fetch"), json!({"call_id": "c2"})));
    assert_eq!(json!([gist(&next), next["answered_in"], next["call_id"]]), json!([GRANTED, "A1/b", "c2"]));
}
