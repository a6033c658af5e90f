use std::path::PathBuf;

use etcetera::BaseStrategy;

use super::ConfigError;

/// The folders where Assent keeps its config and its state.
#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    state: PathBuf,
}

impl Home {
    /// `ASSENT_HOME` if it is set, else the platform's usual folders.
    pub fn locate() -> Result<Self, ConfigError> {
        if let Some(folder) = std::env::var_os("ASSENT_HOME").filter(|folder| !folder.is_empty()) {
            return Ok(Self::at(folder));
        }
        Self::usual().ok_or_else(|| ConfigError("there is no home folder; set ASSENT_HOME".into()))
    }

    fn usual() -> Option<Self> {
        let platform = etcetera::choose_base_strategy().ok()?;
        let state = platform.state_dir().unwrap_or_else(|| platform.data_dir());
        Some(Self { config: platform.config_dir().join("assent"), state: state.join("assent") })
    }

    /// Config and state in one folder.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let config = folder.into();
        Self { state: config.clone(), config }
    }

    /// Where `config.toml` is, or would be.
    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// Where the SQLite store is, or would be.
    pub fn store_file(&self) -> PathBuf {
        self.state.join("assent.db")
    }

    /// The lines that were typed at the runner's prompt.
    #[cfg(feature = "cli")]
    pub(crate) fn history_file(&self) -> PathBuf {
        self.state.join("history")
    }

    /// What a runner holds while it has a conversation open.
    #[cfg(feature = "cli")]
    pub(crate) fn lock_file(&self, session: &str) -> PathBuf {
        self.state.join("locks").join(session)
    }

    /// The verdicts of an evaluation that can be resumed.
    #[cfg(feature = "cli")]
    pub(crate) fn trial_file(&self, name: &str) -> PathBuf {
        self.state.join("trials").join(name).with_extension("jsonl")
    }

    /// The folders that no agent may touch: these, and the usual ones, which another process may be using.
    pub fn folders(&self) -> Vec<PathBuf> {
        let mut folders: Vec<PathBuf> =
            [self.clone()].into_iter().chain(Self::usual()).flat_map(|home| [home.config, home.state]).collect();
        folders.dedup();
        folders
    }
}
