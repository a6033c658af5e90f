//! `assent run`: a small coding agent with the gate built in.
//!
//! A [`Runner`] holds one conversation, whose `history` is saved as it goes. In a `turn` the model
//! and its `tools` alternate. Each `call` passes the gate and runs in the `sandbox`, and `watch`
//! covers what the sandbox cannot. The runner prints nothing: it reports [`Event`]s, and puts its
//! questions to a [`Person`].

mod call;
mod event;
mod history;
mod instructions;
mod question;
pub(crate) mod sandbox;
mod shorten;
mod tools;
mod turn;
mod watch;

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use event::{Ending, Event};
use history::{History, Step};
pub(crate) use question::Question;
use sandbox::Sandbox;
use watch::{Snapshot, Watch};

use crate::approvals::{Answer, Filed};
use crate::config::{Config, ConfigError, DEFAULT_PROFILE, Home, Mode, Profile, Route};
use crate::model::{HttpModel, Model};
use crate::place::Place;
use crate::{Entry, Gate, Instruction, Language, Redactor, Request, StoreError, Usage};

/// Whoever is at the terminal. An error ends the turn.
pub(crate) trait Person {
    fn is_present(&self) -> bool;

    /// What they have typed while the agent was at work.
    fn interjection(&mut self) -> Option<String>;

    async fn approve(&mut self, request: &Filed) -> Result<Answer, Ending>;

    /// `None` if no answer was begun within the wait.
    async fn answer(&mut self, question: &Question, wait: Option<Duration>) -> Result<Option<String>, Ending>;
}

pub(crate) type Show = Arc<dyn Fn(Event) + Send + Sync>;

/// What the command line chose. The rest comes from the conversation, else from the config.
pub(crate) struct Choices {
    /// A conversation's id, or with none the project's latest.
    pub resume: Option<Option<String>>,
    pub profile: Option<String>,
    pub sandbox: Option<Mode>,
    /// No model was named, so a conversation goes on with its own.
    pub keeps_model: bool,
}

pub(crate) struct Runner {
    pub config: Config,
    pub gate: Gate,
    pub mode: Mode,
    home: Home,
    model: Arc<dyn Model>,
    place: Place,
    sandbox: Sandbox,
    watch: Watch,
    history: History,
    instructions: Vec<Instruction>,
    redactor: Redactor,
    show: Show,
    review_usage: Usage,
    notes_usage: Usage,
    /// The watched files as they were before the command that is running.
    before: Option<Snapshot>,
    /// Why the turn must end after the call that is running.
    halt: Option<String>,
}

impl Runner {
    pub fn open(config: Config, home: Home, choices: &Choices, show: Show) -> Result<Self, Box<dyn Error>> {
        let here = Place::of(&Request::default(), &home.folders());
        let history = match &choices.resume {
            Some(id) => History::resume(&home, id.as_deref(), here.root())?,
            None => History::new(&home, here.root().into(), here.cwd.clone())?,
        };
        let (workspace, cwd) = (history.opening.workspace.clone(), history.opening.cwd.clone());
        let place =
            Place::of(&Request { workspace: Some(workspace.clone()), cwd: Some(cwd), ..Request::default() }, &here.own);
        if place.workspace.as_ref() != Some(&workspace) || place.is_own(&workspace) || !place.cwd.is_dir() {
            return Err(
                format!("{} cannot be a workspace; start in a project's own folder", workspace.display()).into()
            );
        }

        let earlier = history.settings();
        let gate =
            Gate::from_config(&config, &home, choices.profile.as_deref().or(earlier.map(|(profile, _)| profile)))?;
        let mode = choices.sandbox.or(earlier.map(|(_, mode)| mode)).unwrap_or(config.agent.sandbox);
        let usual = usual_model(&config, gate.profile());
        let last = history.last_model().filter(|last| choices.keeps_model && config.provider(&last.provider).is_ok());
        let is_other = |last: &Route| {
            usual.as_ref().is_none_or(|usual| (&usual.provider, &usual.model) != (&last.provider, &last.model))
        };
        let route = last.filter(is_other).or(usual);
        let route = route.ok_or("no model is set; run `assent init`, or give --provider and --model")?;
        let model: Arc<dyn Model> = Arc::new(HttpModel::new(config.provider(&route.provider)?.clone(), route));
        let sandbox = Sandbox::new(&place, &workspace, &config)?;
        let (instructions, problems) = instructions::load(&place, &workspace, &sandbox.boundary(Mode::ReadOnly));

        let (session, profile, confined) = (&history.opening.session, &gate.profile().name, sandbox.confines(mode));
        show(Event::Started {
            session,
            workspace: &workspace,
            model: &model.route(),
            profile,
            sandbox: mode,
            confined,
        });
        let missing = sandbox
            .missing
            .iter()
            .map(|why| format!("There is no sandbox here, so every command goes through the gate: {why}."));
        missing.chain(problems).for_each(|text| show(Event::Notice { text: &text }));
        let mut runner = Self {
            redactor: Redactor::new(config.keys(), Some(&workspace)),
            gate: with_fallback(gate, &model),
            review_usage: Usage::default(),
            notes_usage: Usage::default(),
            watch: Watch::new(&place),
            // The last runner may have been killed in the middle of a command.
            before: history
                .last_watched()
                .filter(|_| history.unanswered().first().is_some_and(|call| call.name == "bash"))
                .cloned(),
            halt: None,
            config,
            mode,
            home,
            model,
            place,
            sandbox,
            history,
            instructions,
            show,
        };
        runner.check_settings(None);
        runner.halt.iter().for_each(|text| runner.show(Event::Notice { text }));
        runner.close_calls(turn::CUT_SHORT)?;
        Ok(runner)
    }

    pub fn set_profile(&mut self, name: &str) -> Result<(), ConfigError> {
        self.gate = with_fallback(Gate::from_config(&self.config, &self.home, Some(name))?, &self.model);
        Ok(())
    }

    pub fn session(&self) -> &str {
        &self.history.opening.session
    }

    /// Whether there is anything to resume.
    pub fn is_saved(&self) -> bool {
        self.history.is_saved()
    }

    /// Whether the agent was at work when the conversation was left.
    pub fn was_cut_short(&self) -> bool {
        !self.history.is_at_rest()
    }

    pub fn has_news(&self) -> bool {
        self.gate.approvals().has_news(self.session()).unwrap_or(false)
    }

    pub fn transcript(&self) -> Vec<Entry> {
        self.history.transcript()
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// `next` is a message that the person is about to send.
    pub fn language_with(&self, next: &str) -> Language {
        let said = self.history.steps.iter().filter_map(|step| match step {
            Step::Person { text } | Step::Answer { text, .. } => Some(text.as_str()),
            _ => None,
        });
        self.gate.profile().fixed_language().unwrap_or_else(|| Language::of_words(said.chain([next])))
    }

    pub fn language(&self) -> Language {
        self.language_with("")
    }

    fn workspace(&self) -> &Path {
        &self.history.opening.workspace
    }

    fn show(&self, event: Event) {
        (self.show)(event);
    }

    fn push(&mut self, step: Step) -> Result<(), StoreError> {
        self.history.push(step, &self.redactor)
    }
}

/// The `[agent]` table's, else that of the nearest profile that has one.
pub(crate) fn usual_model(config: &Config, profile: &Profile) -> Option<Route> {
    let others = [None, Some(DEFAULT_PROFILE)].into_iter().filter_map(|name| config.profile(name).ok());
    config.agent.route().or_else(|| [profile].into_iter().chain(others).find_map(|profile| config.reviewer(profile)))
}

/// A profile with no model of its own reviews with the agent's.
fn with_fallback(gate: Gate, model: &Arc<dyn Model>) -> Gate {
    if gate.route().is_some() { gate } else { gate.with_model(model.clone()) }
}
