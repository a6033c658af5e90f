use std::path::Path;

use globset::GlobBuilder;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::Searcher;
use grep_searcher::sinks::UTF8;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Folder, Output, Refusal};
use crate::text::clip;

const MAX_PATTERN_BYTES: usize = 1000;
const MAX_COMPILED_BYTES: usize = 4 << 20;
const MAX_MATCH_BYTES: usize = 300;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Glob {
    /// Such as `src/**/*.sh`.
    pattern: String,
    /// The folder to search.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Grep {
    pattern: String,
    /// The file or folder to search.
    path: Option<String>,
}

impl Glob {
    pub(super) fn run(&self, folder: &Folder) -> Result<String, Refusal> {
        // The folders before the first wildcard say where to start.
        let pattern = bounded(&self.pattern)?;
        let literal = pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
        let (prefix, pattern) = pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
        let start = Path::new(self.path.as_deref().unwrap_or_default()).join(prefix);
        let start = folder.locate(&start.to_string_lossy())?;
        let pattern = if pattern.is_empty() { "*" } else { pattern };
        let glob = GlobBuilder::new(pattern).literal_separator(true).build();
        let glob = glob.map_err(|error| error.to_string())?.compile_matcher();
        let depth = (!pattern.contains("**")).then(|| pattern.matches('/').count() + 1);
        let below = start.strip_prefix(".").unwrap_or(&start);
        Ok(list(folder, &start, depth, |path| path.strip_prefix(below).is_ok_and(|rest| glob.is_match(rest))))
    }
}

impl Grep {
    pub(super) fn run(&self, folder: &Folder) -> Result<String, Refusal> {
        let matcher = RegexMatcherBuilder::new()
            .size_limit(MAX_COMPILED_BYTES)
            .dfa_size_limit(MAX_COMPILED_BYTES)
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(bounded(&self.pattern)?)
            .map_err(|error| error.to_string())?;
        let start = folder.locate(self.path.as_deref().unwrap_or_default())?;
        if !folder.is_dir(&start) {
            folder.text(&start)?;
        }
        let mut output = Output::default();
        let mut searcher = Searcher::new();
        let complete = folder.walk(&start, None, |path, _| {
            // Redacted first, so that a pattern cannot probe a secret.
            let Ok(text) = folder.text(path) else { return true };
            let sink = UTF8(|number, line| {
                let line = clip(line.trim_end(), MAX_MATCH_BYTES);
                Ok(output.push(&format!("{}:{number}: {line}", folder.name(path, false))))
            });
            searcher.search_slice(&matcher, text.as_bytes(), sink).is_ok() && !output.is_full
        });
        Ok(finish(output, complete))
    }
}

pub(super) fn list(folder: &Folder, start: &Path, depth: Option<usize>, wanted: impl Fn(&Path) -> bool) -> String {
    let mut output = Output::default();
    let complete = folder.walk(start, depth, |path, is_dir| !wanted(path) || output.push(&folder.name(path, is_dir)));
    finish(output, complete)
}

fn finish(output: Output, complete: bool) -> String {
    match complete {
        false => output.text + "(stopped early, so there may be more; narrow the search)",
        true if output.text.is_empty() => "nothing found".into(),
        true => output.text,
    }
}

fn bounded(pattern: &str) -> Result<&str, Refusal> {
    Some(pattern).filter(|pattern| pattern.len() <= MAX_PATTERN_BYTES).ok_or_else(|| "the pattern is too long".into())
}
