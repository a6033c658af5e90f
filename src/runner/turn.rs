//! One turn: the runner's role in the agent loop, and what can break in on it.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::history::Step;
use super::tools::Done;
use super::{Ending, Event, Person, Runner, call, instructions, shorten};
use crate::agent::{Next, Role, Session};
use crate::approvals::Approvals;
use crate::model::{Conversation, Listener, Message, Reply, ToolCall, ToolResult};
use crate::{Redactor, Store, StoreError, Usage};

/// For one reply, with its retries.
const MAX_REPLY_TIME: Duration = Duration::from_secs(900);
const NEWS_INTERVAL: Duration = Duration::from_millis(100);
pub(super) const CUT_SHORT: &str =
    "[Assent] This call was interrupted. It may have run in part: check before you repeat it.";
const NOT_RUN: &str = "[Assent] This call did not run, as the turn had ended or the person spoke.";

struct Turn<'a, P> {
    runner: &'a mut Runner,
    person: &'a mut P,
    /// Since when the model has been at work on a reply, if it is.
    thinking: &'a Cell<Option<Instant>>,
}

impl<P: Person> Role for Turn<'_, P> {
    type Output = Ending;
    type Error = Ending;

    async fn prepare(&mut self, conversation: &mut Conversation) -> Result<(), Ending> {
        self.runner.hear_person(self.person)?;
        self.runner.hear_news()?;
        conversation.deadline = Instant::now() + MAX_REPLY_TIME;
        self.runner.show(Event::Thinking);
        self.runner.shorten_if_due(conversation).await?;
        conversation.messages = self.runner.history.messages();
        self.thinking.set(Some(Instant::now()));
        Ok(())
    }

    async fn act(&mut self, reply: &Reply, _: usize) -> Result<Next<Ending>, Ending> {
        let Self { runner, person, thinking } = self;
        thinking.set(None);
        runner.push(Step::Reply {
            reply: Reply { raw: Default::default(), ..reply.clone() },
            raw: reply.raw.clone(),
            route: runner.model.route(),
        })?;
        if !reply.text.is_empty() {
            runner.show(Event::Message { text: &reply.text });
        }
        for call in &reply.calls {
            if runner.hear_person(*person)? {
                return Ok(Next::Continue(Vec::new()));
            }
            // A command may have changed `.env`.
            runner.redactor = Redactor::new(runner.config.keys(), Some(runner.workspace()));
            let Done { text, failed, diff } = runner.call(call, *person).await?;
            runner.show(Event::ToolResult {
                id: &call.id,
                tool: &call.name,
                text: &text,
                failed,
                diff: diff.as_deref(),
            });
            runner.keep_result(call, &text)?;
            if let Some(reason) = runner.halt.take() {
                return Ok(Next::Finish(Ending::Stopped(reason)));
            }
        }
        let is_over = reply.calls.is_empty() && !runner.has_news() && !runner.hear_person(*person)?;
        Ok(if is_over { Next::Finish(Ending::Finished) } else { Next::Continue(Vec::new()) })
    }
}

impl Runner {
    /// Lets the agent work until it is done, or `interrupt` comes. `message` is what the person said, if they did.
    pub async fn turn(
        &mut self,
        message: Option<&str>,
        person: &mut impl Person,
        interrupt: impl Future<Output = ()>,
    ) -> Ending {
        let mut session = Session::new(self.conversation());
        self.review_usage = Usage::default();
        let ending = tokio::select! {
            ending = self.work(&mut session, message, person) => ending.unwrap_or_else(|ending| ending),
            () = interrupt => Ending::Interrupted,
        };
        self.check_settings(None);
        let ending = self.halt.take().map_or(ending, Ending::Stopped);
        let ending = self.close(&ending).map_or_else(Ending::from, |()| ending);
        session.usage += std::mem::take(&mut self.notes_usage);
        self.show(Event::Ended { ending: &ending, usage: session.usage, review_usage: self.review_usage });
        ending
    }

    async fn work(
        &mut self,
        session: &mut Session,
        message: Option<&str>,
        person: &mut impl Person,
    ) -> Result<Ending, Ending> {
        self.begin(message)?;
        if let Some(reason) = self.halt.take() {
            return Ok(Ending::Stopped(reason));
        }
        let (model, limit, thinking) = (self.model.clone(), self.config.agent.max_steps, Cell::new(None));
        let (store, id) = (Store::at(self.home.store_file()), self.session().to_owned());
        let is_eager = self.gate.profile().interrupt_on_decision;
        loop {
            let steps_left = limit.saturating_sub(session.usage.model_calls as usize);
            let mut turn = Turn { runner: self, person, thinking: &thinking };
            // A running tool is never broken in on.
            let news_or_silence = async {
                loop {
                    sleep(NEWS_INTERVAL).await;
                    match thinking.get() {
                        Some(since) if since.elapsed() > MAX_REPLY_TIME => {
                            return Err(Ending::Failed("the model did not answer in time".into()));
                        }
                        Some(_) if is_eager && Approvals::new(&store).has_news(&id)? => return Ok(()),
                        _ => {}
                    }
                }
            };
            tokio::select! {
                ending = session.run(&*model, &mut turn, steps_left) => return Ok(ending?.unwrap_or_else(|| self.out_of_steps())),
                news = news_or_silence => news.map(|()| thinking.set(None))?,
            }
        }
    }

    fn out_of_steps(&self) -> Ending {
        let limit = self.config.agent.max_steps;
        Ending::Stopped(self.language().pick(
            format!("The turn reached its limit of {limit} steps (`--max-steps`)."),
            format!("本轮已达到 {limit} 步的上限（`--max-steps`）。"),
        ))
    }

    fn conversation(&self) -> Conversation {
        let show = self.show.clone();
        Conversation {
            label: format!("run:{}", self.session()),
            subject: self.session().into(),
            system: instructions::system(&self.place, &self.instructions, &self.redactor),
            tools: call::specs(),
            messages: Vec::new(),
            max_output_tokens: self.config.agent.max_output_tokens,
            deadline: Instant::now(),
            redactor: self.redactor.clone(),
            listener: Some(Listener(Arc::new(move |text| {
                if !text.is_empty() {
                    show(Event::Text { text });
                }
            }))),
        }
    }

    fn begin(&mut self, message: Option<&str>) -> Result<(), StoreError> {
        self.push(Step::Turn)?;
        let (profile, sandbox) = (self.gate.profile().name.clone(), self.mode);
        if self.history.settings() != Some((&profile, sandbox)) {
            let text = match self.sandbox.confines(sandbox) {
                true => format!("[Assent] The sandbox mode is {sandbox}."),
                false => format!(
                    "[Assent] The mode is {sandbox}, and there is no sandbox: each command is judged before it runs."
                ),
            };
            self.push(Step::Settings { profile, sandbox })?;
            self.push(Step::Notice { text })?;
        }
        self.hear_news()?;
        message.map_or(Ok(()), |text| self.push(Step::Person { text: self.redactor.words(text) }))
    }

    /// Leaves the conversation in a state from which it can go on.
    fn close(&mut self, ending: &Ending) -> Result<(), StoreError> {
        match ending {
            Ending::Stopped(reason) => {
                self.close_calls(NOT_RUN)?;
                self.push(Step::Notice { text: format!("[Assent] Your turn was stopped. {reason}") })
            }
            _ => self.close_calls(CUT_SHORT),
        }
    }

    /// Providers refuse a call that has no result. Only the first of them can have begun.
    pub(super) fn close_calls(&mut self, first: &str) -> Result<(), StoreError> {
        let texts = [first].into_iter().chain(std::iter::repeat(NOT_RUN));
        self.history.unanswered().iter().zip(texts).try_for_each(|(call, text)| self.keep_result(call, text))
    }

    fn keep_result(&mut self, call: &ToolCall, text: &str) -> Result<(), StoreError> {
        self.push(Step::Result(ToolResult { id: call.id.clone(), name: call.name.clone(), text: text.into() }))
    }

    /// Whether they spoke. What they say may forbid a call that has not yet run, so none does.
    fn hear_person(&mut self, person: &mut impl Person) -> Result<bool, StoreError> {
        let Some(text) = person.interjection() else { return Ok(false) };
        self.close_calls(NOT_RUN)?;
        self.push(Step::Person { text: self.redactor.words(&text) }).map(|()| true)
    }

    fn hear_news(&mut self) -> Result<(), StoreError> {
        let Some(text) = self.gate.approvals().take_news(self.session(), Some(&self.history.turn()))? else {
            return Ok(());
        };
        self.show(Event::News { text: &text });
        self.push(Step::Notice { text })
    }

    /// Another model cannot be sent this one's replies in their own form, so it too starts from a digest.
    async fn shorten_if_due(&mut self, conversation: &Conversation) -> Result<(), StoreError> {
        let (limit, own) = (self.config.agent.context_tokens, self.model.route());
        let is_foreign =
            self.history.current().iter().any(|step| matches!(step, Step::Reply { route, .. } if *route != own));
        if !is_foreign && !shorten::is_due(self.history.current(), limit) {
            return Ok(());
        }
        let mut notes = String::new();
        if !is_foreign {
            let messages = self.history.messages().into_iter().chain([Message::user(shorten::ASK_FOR_NOTES)]).collect();
            let asking = Conversation { messages, listener: None, ..conversation.clone() };
            // The digest stands without notes, so a failure here is none of the turn's.
            if let Ok(Ok(reply)) = tokio::time::timeout(MAX_REPLY_TIME, self.model.reply(&asking)).await {
                self.notes_usage += Usage { model_calls: 1, ..reply.usage };
                notes = reply.text;
            }
        }
        let text = self
            .language()
            .pick("The conversation was shortened. Your own words are all kept.", "对话已精简，你的原话全部保留。");
        self.show(Event::Notice { text });
        self.push(Step::Shortened {
            text: self.redactor.words(&shorten::digest(&self.history.transcript(), &notes, limit)),
        })
    }
}
