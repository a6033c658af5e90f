//! The one loop in which a model and its tools take turns. A [`Role`] says what the model is for:
//! it runs the tools, and knows when the work is done.

use crate::Usage;
use crate::model::{Conversation, Message, Model, ModelError, Reply};

/// What happens after a reply.
pub(crate) enum Next<T> {
    /// Send these messages, and take another step.
    Continue(Vec<Message>),
    Finish(T),
}

pub(crate) trait Role {
    type Output;
    type Error: From<ModelError>;

    /// May change the conversation before the model is asked.
    async fn prepare(&mut self, _: &mut Conversation) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Acts on a reply. With no `steps_left`, continuing ends the run without an output.
    async fn act(&mut self, reply: &Reply, steps_left: usize) -> Result<Next<Self::Output>, Self::Error>;
}

/// A conversation with a model. It outlives a run that fails or is dropped, so that the caller can
/// still record what was said and spent.
pub(crate) struct Session {
    pub conversation: Conversation,
    pub usage: Usage,
}

impl Session {
    pub fn new(conversation: Conversation) -> Self {
        Self { conversation, usage: Usage::default() }
    }

    /// Takes up to `max_steps` steps. `None` means that they ran out.
    pub async fn run<R: Role>(
        &mut self,
        model: &dyn Model,
        role: &mut R,
        max_steps: usize,
    ) -> Result<Option<R::Output>, R::Error> {
        for steps_left in (0..max_steps).rev() {
            role.prepare(&mut self.conversation).await?;
            self.usage.model_calls += 1;
            let reply = model.reply(&self.conversation).await;
            self.usage +=
                Usage { model_calls: 0, ..reply.as_ref().map_or_else(|error| error.usage, |reply| reply.usage) };
            let reply = reply?;
            tracing::debug!(
                session = ?self.conversation.label,
                step = max_steps - steps_left,
                calls = reply.calls.len(),
                "model replied"
            );
            self.conversation.messages.push(Message::Assistant(reply.clone()));
            match role.act(&reply, steps_left).await? {
                Next::Continue(messages) => self.conversation.messages.extend(messages),
                Next::Finish(output) => return Ok(Some(output)),
            }
        }
        Ok(None)
    }
}
