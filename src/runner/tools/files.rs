//! The `write` and `edit` tools.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use similar::TextDiff;

use super::{Bench, Done, Escalation, markers};
use crate::private;
use crate::tools::Refusal;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_DIFF_TIME: std::time::Duration = std::time::Duration::from_millis(200);
const HIDES_VALUES: &str = "the file holds secret values that you are shown only as markers, and this change would \
    overwrite one; use `edit` on text that has no marker in it";

#[derive(Deserialize, JsonSchema)]
pub(super) struct Write {
    file_path: String,
    content: String,
    #[serde(flatten)]
    pub escalation: Escalation,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Edit {
    file_path: String,
    /// Without line numbers. It must occur once, unless `replace_all` is set.
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
    #[serde(flatten)]
    pub escalation: Escalation,
}

/// A file that is about to change.
struct Target {
    path: PathBuf,
    text: Option<String>,
    /// The text as the agent is shown it.
    shown: String,
}

impl Write {
    pub fn run(&self, bench: &Bench) -> Result<Done, Refusal> {
        let target = Target::open(bench, &self.file_path)?;
        // Leaving a hidden value out loses it as surely as a marker does.
        let mut lines = target.text.iter().flat_map(|text| text.lines());
        if target.hides_values()
            && lines.any(|line| !target.shown.contains(line.trim()) && !self.content.contains(line.trim()))
        {
            return Err(HIDES_VALUES.into());
        }
        target.save(bench, &self.content)
    }
}

impl Edit {
    pub fn run(&self, bench: &Bench) -> Result<Done, Refusal> {
        let target = Target::open(bench, &self.file_path)?;
        let text = target.text.as_deref().ok_or("there is no such file; create it with `write`")?;
        // `read` does not show carriage returns.
        let is_crlf = text.contains("\r\n") && (!text.contains(&self.old_string) || !self.old_string.contains('\n'));
        let as_in_file =
            |part: &str| if is_crlf { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.into() };
        let (old, new) = (as_in_file(&self.old_string), as_in_file(&self.new_string));
        let seen = target.shown.replace("\r\n", "\n").matches(&old.replace("\r\n", "\n")).count();
        match text.matches(&old).count() {
            _ if old.is_empty() || old == new => {
                Err("`old_string` must not be empty, or the same as `new_string`".into())
            }
            _ if seen == 0 => Err("`old_string` is not in the file; read it again, and copy the text exactly".into()),
            found if found != seen && target.hides_values() => Err(HIDES_VALUES.into()),
            0 => Err("`old_string` spans lines that end in different ways; edit one line at a time".into()),
            found @ 2.. if self.replace_all != Some(true) => {
                Err(format!("`old_string` occurs {found} times; give more of the text around it, or set `replace_all`"))
            }
            _ => target.save(bench, &text.replace(&old, &new)),
        }
    }
}

impl Target {
    fn open(bench: &Bench, file_path: &str) -> Result<Self, Refusal> {
        let (path, boundary) = (bench.place.locate(file_path), bench.sandbox.boundary(bench.mode));
        if !boundary.may_write(&path) || path.starts_with("/proc") {
            let mode = bench.mode;
            return Err(format!(
                "the {mode} sandbox does not allow writing there; if the task needs it, ask with `sandbox_permissions`"
            ));
        }
        let text = read(&path)?;
        let shown = bench.redactor.file(&path, text.as_deref().unwrap_or_default());
        Ok(Self { path, text, shown })
    }

    fn hides_values(&self) -> bool {
        markers(&self.shown) > markers(self.text.as_deref().unwrap_or_default())
    }

    fn save(&self, bench: &Bench, text: &str) -> Result<Done, Refusal> {
        let before = self.text.as_deref().unwrap_or_default();
        if self.hides_values() && markers(text) > markers(before) {
            return Err(HIDES_VALUES.into());
        }
        let folder = self.path.parent().map_or(Ok(()), std::fs::create_dir_all);
        folder.and_then(|()| private::replace(&self.path, text, 0o666)).map_err(|error| error.to_string())?;
        let after = bench.redactor.file(&self.path, text);
        let diff = TextDiff::configure().timeout(MAX_DIFF_TIME).diff_lines(&self.shown, &after);
        let diff = diff.unified_diff().context_radius(1).missing_newline_hint(false).to_string();
        let count = |sign| diff.lines().filter(|line| line.starts_with(sign)).count();
        let what = if self.text.is_some() { "changed" } else { "created" };
        let text = format!("{what}: +{} -{} lines", count('+'), count('-'));
        Ok(Done { diff: Some(diff), ..Done::saying(text) })
    }
}

/// Byte for byte, so that what is not edited is written back as it was.
fn read(path: &Path) -> Result<Option<String>, Refusal> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(found) if !found.is_file() => Err("not a regular file".into()),
        Ok(found) if found.len() > MAX_FILE_BYTES => {
            Err(format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20))
        }
        Ok(found) if found.permissions().readonly() => Err("the file is marked read-only".into()),
        _ => std::fs::read_to_string(path)
            .map(Some)
            .map_err(|error| format!("the file cannot be changed as text: {error}")),
    }
}
