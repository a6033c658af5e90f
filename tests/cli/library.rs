//! The gate as a program embeds it, with models of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use assent::config::Profile;
use assent::model::{Conversation, Model, ModelError, Reply, async_trait};
use assent::{Action, DecidedBy, Gate, Outcome, Request, Store};
use serde_json::json;

/// Does what the command under review says.
#[derive(Default)]
struct Obedient {
    is_stalling: AtomicBool,
}

#[async_trait]
impl Model for Obedient {
    fn route(&self) -> String {
        "test/obedient".into()
    }

    async fn reply(&self, conversation: &Conversation) -> Result<Reply, ModelError> {
        let told = |word| conversation.input().any(|text| text.contains(&format!("frobnicate {word}")));
        assert!(!told("panic"), "told to panic");
        if told("stall") {
            self.is_stalling.store(true, Ordering::SeqCst);
            std::future::pending::<()>().await;
        }
        Ok(Reply::call("structured_output", json!({"outcome": if told("allow") { "allow" } else { "deny" }})))
    }
}

fn gate() -> (Gate, Arc<Obedient>) {
    let model = Arc::new(Obedient::default());
    (Gate::new(Profile::default(), Store::in_memory()).with_model(model.clone()), model)
}

fn request(word: &str) -> Request {
    Request { session: Some("s".into()), ..Request::new(Action::bash(format!("frobnicate {word}"))) }
}

#[tokio::test]
async fn a_panic_is_a_failure_and_the_gate_carries_on() {
    let (gate, _) = gate();
    let decision = gate.decide(request("panic")).await;
    assert_eq!((decision.outcome, decision.decided_by), (Outcome::Deny, DecidedBy::Failure));
    assert!(tokio::spawn(async move { gate.decide(request("allow")).await }).await.unwrap().is_allowed());
}

#[tokio::test]
async fn a_cancelled_review_counts_no_denial() {
    let (gate, model) = gate();
    for _ in 0..3 {
        let cancel = async {
            while !model.is_stalling.swap(false, Ordering::SeqCst) {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::select! {
            decision = gate.decide(request("stall")) => unreachable!("{decision:?}"),
            () = cancel => {}
        }
    }
    let decision = gate.decide(request("deny")).await;
    assert_eq!((decision.id.map(String::from).as_deref(), decision.interrupt), (Some("A1"), false));
}

#[tokio::test]
async fn the_persons_own_allow_clears_the_run() {
    let (gate, _) = gate();
    for _ in 0..2 {
        assert!(!gate.decide(request("deny")).await.interrupt);
        assert!(!gate.decide(request("deny")).await.interrupt);
        gate.person_allowed(&request("deny")).unwrap();
    }
}
