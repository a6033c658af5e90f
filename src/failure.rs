//! The ways in which no verdict is reached.

use std::time::Duration;

use crate::config::ConfigError;
use crate::model::ModelError;
use crate::store::StoreError;

/// Why nobody judged the action. None of these says anything about its safety.
#[derive(Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Failure {
    MissingArguments,
    TooLarge {
        chars: usize,
        limit: usize,
    },
    NoModel,
    TimedOut(Duration),
    Model(ModelError),
    ForbiddenTool(String),
    BadAssessment(String),
    NoAssessment,
    Store(StoreError),
    Config(ConfigError),
    /// The host sent something that makes no request.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the hooks have a host"))]
    Host(String),
    Panicked,
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self::Model(error)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::Config(error)
    }
}
