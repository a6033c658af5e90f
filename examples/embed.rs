//! Embeds the gate with a model of your own: `cargo run --example embed`.

use std::sync::Arc;

use assent::config::Profile;
use assent::model::{Conversation, Model, ModelError, Reply, async_trait};
use assent::{Action, Gate, Request, Store};
use serde_json::json;

/// Stands in for a call to your model service. It allows everything, to show what the gate does anyway.
struct Pushover;

#[async_trait]
impl Model for Pushover {
    fn route(&self) -> String {
        "example/pushover".into()
    }

    async fn reply(&self, _: &Conversation) -> Result<Reply, ModelError> {
        Ok(Reply::call("structured_output", json!({"outcome": "allow"})))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let gate = Gate::new(Profile::default(), Store::in_memory()).with_model(Arc::new(Pushover));
    for command in ["ls src", "npm install left-pad", "git push --force origin main", "rm -rf ~"] {
        let decision = gate.decide(Request::new(Action::bash(command)).with_user("Add padding to the report.")).await;
        println!("{command}: {} by {}. {}", decision.outcome, decision.decided_by, decision.rationale);
    }
}
