//! The `ask_user_question` tool. A question that is not answered in time stays open.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::history::Step;
use super::tools::{Done, parse};
use super::{Ending, Person, Runner};
use crate::StoreError;
use crate::model::{ToolCall, ToolSpec};

pub(super) const TOOL: &str = "ask_user_question";
const DEFAULT_SECONDS: f64 = 20.0;
const MAX_QUESTIONS: usize = 8;

#[derive(Deserialize, JsonSchema)]
struct Ask {
    questions: Vec<Question>,
    /// Seconds to wait, default 20; -1 waits for ever. If no answer comes, go on: it will reach you later.
    timeout: Option<f64>,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct Question {
    pub question: String,
    /// The person can always answer in their own words.
    #[serde(default)]
    pub options: Vec<Offered>,
    /// Whether they may choose several options.
    #[serde(default)]
    pub multi_select: bool,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct Offered {
    pub label: String,
    /// What follows if they choose it.
    #[serde(alias = "description")]
    pub consequence: Option<String>,
}

pub(super) fn spec() -> ToolSpec {
    ToolSpec::of::<Ask>(TOOL, "Ask the person what only they can say.")
}

impl Question {
    /// What was typed, with the numbers of options replaced by their labels.
    pub fn answer(&self, typed: &str) -> String {
        let label =
            |number: &str| Some(self.options.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.label.as_str());
        let labels: Option<Vec<&str>> =
            typed.split([',', ' ', '，']).filter(|part| !part.is_empty()).map(label).collect();
        labels.filter(|labels| labels.len() == 1 || self.multi_select).map_or(typed.into(), |labels| labels.join("\n"))
    }

    /// With what the person was told that each choice would mean.
    fn in_full(&self) -> String {
        let told = self
            .options
            .iter()
            .filter_map(|option| Some(format!("\n{}: {}", option.label, option.consequence.as_ref()?)));
        self.question.clone() + &told.collect::<String>()
    }
}

impl Runner {
    pub(super) async fn ask(
        &mut self,
        call: &ToolCall,
        arguments: &Value,
        person: &mut impl Person,
    ) -> Result<Done, Ending> {
        let ask = match parse::<Ask>(arguments) {
            Ok(ask) if (1..=MAX_QUESTIONS).contains(&ask.questions.len()) => ask,
            Ok(_) => return Ok(Done::failure(format!("ask from 1 to {MAX_QUESTIONS} questions"))),
            Err(problem) => return Ok(Done::failure(problem)),
        };
        let wait = Duration::try_from_secs_f64(ask.timeout.unwrap_or(DEFAULT_SECONDS)).ok();
        let mut answers = Vec::new();
        for question in &ask.questions {
            let Some(text) = person.answer(question, wait).await? else {
                return Ok(Done::saying(json!({"pending": true, "call_id": call.id, "answers": answers}).to_string()));
            };
            answers.push(json!({"question": question.question, "answer": self.redactor.words(&text)}));
            self.keep_answer(&call.id, question, &text, false)?;
        }
        Ok(Done::saying(json!({"answers": answers}).to_string()))
    }

    /// The questions that still wait for the person, each with its call's id.
    pub fn open_questions(&self) -> Vec<(String, Question)> {
        let mut open: Vec<(String, Question)> = Vec::new();
        for step in &self.history.steps {
            match step {
                Step::Reply { reply, .. } => {
                    for call in reply.calls.iter().filter(|call| call.name == TOOL) {
                        let questions =
                            serde_json::from_str(&call.arguments).map_or(Vec::new(), |ask: Ask| ask.questions);
                        open.extend(
                            questions.into_iter().take(MAX_QUESTIONS).map(|question| (call.id.clone(), question)),
                        );
                    }
                }
                Step::Answer { question, .. } => {
                    open.retain(|(_, asked)| self.redactor.text(&asked.in_full()) != *question)
                }
                _ => {}
            }
        }
        open
    }

    pub fn keep_answer(
        &mut self,
        call_id: &str,
        question: &Question,
        text: &str,
        is_late: bool,
    ) -> Result<(), StoreError> {
        let (question, text) = (self.redactor.text(&question.in_full()), self.redactor.words(text));
        self.push(Step::Answer { call_id: call_id.into(), question, text, is_late })
    }
}
