//! `assent schema` and `assent completions`

use std::io::{Write, stdout};

use clap::CommandFactory;
use clap_complete::Shell;
use schemars::generate::SchemaSettings;
use schemars::schema_for;

use super::{Cli, Result};
use crate::config::ConfigFile;
use crate::eval::Labelled;
use crate::{Decision, Request};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Format {
    Request,
    Decision,
    Config,
    Case,
}

pub(super) fn schema(format: Format) -> Result {
    let schema = match format {
        Format::Request => schema_for!(Request),
        Format::Decision => {
            SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<Decision>()
        }
        Format::Config => schema_for!(ConfigFile),
        Format::Case => schema_for!(Labelled),
    };
    writeln!(stdout(), "{:#}", schema.as_value())?;
    Ok(0.into())
}

pub(super) fn completions(shell: Shell) -> Result {
    // The generator panics if its output is closed.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "assent", &mut script);
    stdout().write_all(&script)?;
    Ok(0.into())
}
