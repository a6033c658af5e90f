//! A TOML file that can say on which line each key stands.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;

use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer};
use toml::Spanned;
use toml::de::DeTable;

use crate::text;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A setting that cannot be used. It names the file, the line and the key, where there is one.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(super) String);

pub(super) struct Source<'a> {
    text: &'a str,
    path: &'a Path,
    table: Spanned<DeTable<'a>>,
}

/// The file's text, or `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<String>, ConfigError> {
    match text::read_file(path, MAX_FILE_BYTES) {
        Ok(text) => Ok(Some(text)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(ConfigError(format!("{}: {error}", path.display()))),
    }
}

impl<'a> Source<'a> {
    pub fn parse(text: &'a str, path: &'a Path) -> Result<Self, ConfigError> {
        // The library's own report prints the whole line, which may hold a key pasted by mistake.
        let table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text::head(text, offset).rsplit('\n').next().unwrap_or_default();
            let key = line.split_once('=').map_or("not valid TOML", |(key, _)| key.trim());
            located(text, path, offset, key, error.message())
        })?;
        Ok(Self { text, path, table })
    }

    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        serde_path_to_error::deserialize(toml::Deserializer::from(self.table.clone())).map_err(|error| {
            let offset = error.inner().span().map_or(0, |span| span.start);
            located(self.text, self.path, offset, &error.path().to_string(), error.inner().message())
        })
    }

    pub fn has(&self, key: &[&str]) -> bool {
        self.offsets(key).count() == key.len()
    }

    /// An error at the key, or at the nearest table around it that is there.
    pub fn error(&self, key: &[&str], problem: impl Display) -> ConfigError {
        let offset = self.offsets(key).last().unwrap_or(0);
        located(self.text, self.path, offset, &key.join("."), problem)
    }

    fn offsets(&self, key: &[&str]) -> impl Iterator<Item = usize> {
        key.iter().scan(Some(self.table.get_ref()), |table, name| {
            let (key, value) = (*table)?.iter().find(|(key, _)| key.get_ref() == name)?;
            *table = value.get_ref().as_table();
            Some(key.span().start)
        })
    }
}

fn located(text: &str, path: &Path, offset: usize, key: &str, problem: impl Display) -> ConfigError {
    let line = text::head(text, offset).matches('\n').count() + 1;
    ConfigError(format!("{}:{line}: {key}: {problem}", path.display()))
}

/// Reads one of an enum's names in any letter case.
pub(crate) fn choice<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    T::deserialize(String::deserialize(input)?.trim().to_lowercase().into_deserializer())
}

pub(super) fn some_choice<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Option<T>, D::Error> {
    choice(input).map(Some)
}
