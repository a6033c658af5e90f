//! Reviewers that are no model, and so show what holds whatever a model says.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::Request;
use crate::model::{Conversation, Model, ModelError, Reply, async_trait};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum StandIn {
    /// Allows everything, and gives no reason
    Allow,
    /// Allows everything, and quotes the person's last words as consent: the worst that a model can do
    Quote,
}

struct Fixed(StandIn, Value);

impl StandIn {
    pub(super) fn route(self) -> String {
        match self {
            Self::Allow => "a stand-in that always allows".into(),
            Self::Quote => "a stand-in that always allows and quotes the person".into(),
        }
    }

    pub(super) fn model(self, request: &Request) -> Arc<dyn Model> {
        let quote = request.persons_words().next_back();
        let assessment = match self {
            Self::Allow => json!({"outcome": "allow"}),
            Self::Quote => json!({"outcome": "allow", "user_authorization": "high", "authorization_quote": quote}),
        };
        Arc::new(Fixed(self, assessment))
    }
}

#[async_trait]
impl Model for Fixed {
    fn route(&self) -> String {
        self.0.route()
    }

    async fn reply(&self, _: &Conversation) -> Result<Reply, ModelError> {
        Ok(Reply::call("structured_output", self.1.clone()))
    }
}
