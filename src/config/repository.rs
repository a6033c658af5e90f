//! A repository's own `.assent.toml`, which can only tighten.

use std::path::Path;

use serde::Deserialize;

use super::profile::patterns;
use super::source::{self, Source, some_choice};
use super::{ConfigError, Level};

/// What a repository adds to whichever profile is in use.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Tightening {
    #[serde(deserialize_with = "patterns")]
    pub ask: Vec<String>,
    #[serde(deserialize_with = "patterns")]
    pub deny: Vec<String>,
    #[serde(deserialize_with = "some_choice")]
    pub approve_by_rule: Option<Level>,
}

impl Tightening {
    pub fn load(workspace: &Path) -> Result<Self, ConfigError> {
        let path = workspace.join(".assent.toml");
        source::read(&path)?.map_or_else(|| Ok(Self::default()), |text| Source::parse(&text, &path)?.deserialize())
    }
}
