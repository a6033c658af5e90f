//! A request together with all that was worked out about it before anyone judges it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;

use crate::config::Profile;
use crate::failure::Failure;
use crate::place::Place;
use crate::rules::{self, Analysis, Concern, Effect, Target};
use crate::{Action, Language, Redactor, Request, Risk};

pub(crate) struct Case {
    pub request: Request,
    pub place: Place,
    pub redactor: Redactor,
    pub language: Language,
    pub received: Timestamp,
    analysis: OnceLock<Analysis>,
}

impl Case {
    /// `own` are Assent's folders, and `keys` the provider keys that it holds.
    pub fn new(mut request: Request, profile: &Profile, own: &[PathBuf], keys: Vec<String>) -> Self {
        request.action.normalize_tool();
        let place = Place::of(&request, own);
        Self {
            redactor: Redactor::new(keys, place.workspace.as_deref()),
            language: profile.language_for(&request),
            received: Timestamp::now(),
            analysis: OnceLock::new(),
            place,
            request,
        }
    }

    /// Another action in the same place, with no conversation around it.
    pub fn about(&self, action: Action) -> Self {
        let request = Request { permissions: self.request.permissions.clone(), ..Request::new(action) };
        let (place, redactor) = (self.place.clone(), self.redactor.clone());
        Self { request, place, redactor, language: self.language, received: self.received, analysis: OnceLock::new() }
    }

    /// Has the rules analyse the action, the first time that it is asked.
    pub async fn analyze(self: &Arc<Self>) -> Result<&Analysis, Failure> {
        if let Some(analysis) = self.analysis.get() {
            return Ok(analysis);
        }
        let case = self.clone();
        let analysis = rules::bounded(move || rules::analyze(&case.request, &case.place)).await?;
        Ok(self.analysis.get_or_init(|| analysis.unwrap_or_else(Analysis::unfinished)))
    }

    /// The analysis, once there is one.
    pub fn analysis(&self) -> Option<&Analysis> {
        self.analysis.get()
    }

    /// The floor that the rules set, if they set one.
    pub fn rating(&self) -> Option<Risk> {
        self.analysis()?.rating()
    }

    /// What the disk says about the action's targets.
    pub async fn facts(self: &Arc<Self>) -> Result<Vec<String>, Failure> {
        self.analyze().await?;
        let case = self.clone();
        let gather =
            move || case.analysis().map(|analysis| rules::facts::gather(analysis, &case.place)).unwrap_or_default();
        let facts = rules::bounded(gather).await?.unwrap_or_else(|| vec!["the disk did not answer in time".into()]);
        Ok(facts.iter().map(|fact| self.redactor.code(fact)).collect())
    }

    /// Such as `deletes /home/dev: wipes a home folder, a system folder or a disk`.
    pub fn describe(&self, effect: &Effect, language: Language) -> String {
        let target = self.redactor.code(&effect.target.to_string());
        let target = match effect.target {
            Target::Through(_) => language.pick(format!("through `{target}`"), format!("`{target}` 的操作对象")),
            _ => target,
        };
        let verb = if effect.concern == Concern::Network {
            language.pick("contacts", "访问")
        } else {
            effect.verb.name(language)
        };
        format!("{verb} {target}{}{}", language.pick(": ", "："), effect.concern.reason(language))
    }
}
