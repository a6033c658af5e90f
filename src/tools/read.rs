use schemars::JsonSchema;
use serde::Deserialize;

use super::{Folder, Output, Refusal, search};
use crate::text::clip;

const DEFAULT_LINES: usize = 300;
const MAX_LINE_BYTES: usize = 4000;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Read {
    file_path: String,
    /// The first line, from 1.
    offset: Option<usize>,
    /// How many lines.
    limit: Option<usize>,
}

impl Read {
    pub(super) fn run(&self, folder: &Folder) -> Result<String, Refusal> {
        let path = folder.locate(&self.file_path)?;
        if folder.is_dir(&path) {
            return Ok(search::list(folder, &path, Some(1), |_| true));
        }
        let text = folder.text(&path)?;
        let skipped = self.offset.unwrap_or(1).saturating_sub(1);
        let limit = self.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LINES);
        let mut output = Output::default();
        let shown = (text.lines().zip(1..).skip(skipped).take(limit))
            .take_while(|(line, number)| output.push(&format!("{number}: {}", clip(line, MAX_LINE_BYTES))))
            .count();
        let total = text.lines().count();
        if shown < total || total == 0 {
            output.text += &format!("({shown} of {total} lines shown)");
        }
        Ok(output.text)
    }
}
