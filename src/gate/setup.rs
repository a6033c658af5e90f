//! The ways to make a gate.

use std::sync::Arc;

use super::Gate;
use crate::Store;
use crate::config::{Config, ConfigError, Home, Profile};
use crate::model::{HttpModel, Model};

impl Gate {
    /// A gate with no model, which reads no config.
    pub fn new(profile: Profile, store: Store) -> Self {
        let own = store.path().map(Into::into).into_iter().collect();
        Self {
            profile: Arc::new(profile),
            store,
            model: None,
            own,
            keys: Vec::new(),
            keep_days: crate::config::keep_days(),
        }
    }

    /// The gate that the user configured: their profile, model and store.
    pub fn open() -> Result<Self, ConfigError> {
        let home = Home::locate()?;
        Self::from_config(&Config::load(&home)?, &home, None)
    }

    /// The gate for a named profile of a config, or for its default one.
    pub fn from_config(config: &Config, home: &Home, profile: Option<&str>) -> Result<Self, ConfigError> {
        let profile = config.profile(profile)?;
        Ok(Self {
            model: HttpModel::reviewer(config, profile)?.map(|model| Arc::new(model) as _),
            own: home.folders(),
            keys: config.keys(),
            keep_days: config.keep_days,
            ..Self::new(profile.clone(), Store::at(home.store_file()))
        })
    }

    /// Reviews with this model instead.
    #[must_use]
    pub fn with_model(self, model: Arc<dyn Model>) -> Self {
        Self { model: Some(model), ..self }
    }

    /// Also redacts these exact values, wherever they appear.
    #[must_use]
    pub fn with_keys(mut self, keys: impl IntoIterator<Item = String>) -> Self {
        self.keys.extend(keys);
        self
    }
}

#[cfg(feature = "cli")]
impl Gate {
    /// The reviewer's name, if there is one.
    pub(crate) fn route(&self) -> Option<String> {
        self.model.as_ref().map(|model| model.route())
    }

    /// The same gate with an empty store of its own, which acts on what it decides.
    pub(crate) fn rehearsal(&self) -> Self {
        let gate = Self::new(Profile { observe: false, ..self.profile().clone() }, Store::in_memory());
        Self { model: self.model.clone(), own: self.own.clone(), keys: self.keys.clone(), ..gate }
    }

    /// Shortens the profile's deadline to what the caller can wait.
    pub(crate) fn within(mut self, milliseconds: usize) -> Self {
        let profile = Arc::make_mut(&mut self.profile);
        profile.timeout_ms = profile.timeout_ms.min(milliseconds);
        self
    }

    /// Starts a review's slow set-up, while the caller waits for the conversation.
    pub(crate) fn warm_up(&self) {
        let model = self.model.clone();
        if self.profile.approver == crate::config::Approver::Reviewer {
            let _ = std::thread::Builder::new().spawn(crate::review::load_tokenizer);
            let _ = std::thread::Builder::new().spawn(move || model.map(|model| model.prepare()));
        }
    }
}
