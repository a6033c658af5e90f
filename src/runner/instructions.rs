//! What the agent is told before the conversation: its job, and the project's `AGENTS.md`.

use std::io::ErrorKind;
use std::path::Path;

use super::sandbox::Boundary;
use crate::place::Place;
use crate::text::read_file;
use crate::{Instruction, Redactor};

pub(super) const JOB: &str = include_str!("../../prompts/agent.md");
const FILE_NAME: &str = "AGENTS.md";
const MAX_FILE_BYTES: u64 = 256 << 10;

/// The file of each folder from the workspace down to the current one, and why any could not be read.
pub(super) fn load(place: &Place, workspace: &Path, boundary: &Boundary) -> (Vec<Instruction>, Vec<String>) {
    let (mut files, mut problems) = (Vec::new(), Vec::new());
    for path in
        place.cwd.ancestors().take_while(|folder| folder.starts_with(workspace)).map(|folder| folder.join(FILE_NAME))
    {
        let real = place.locate(&path.to_string_lossy());
        match read_file(&path, MAX_FILE_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            // A cloned repository could link it to anything, and so send that to the provider.
            _ if !real.starts_with(workspace) || boundary.hides(&real) || crate::redact::files::is_secret(&real) => {
                problems.push(format!("{} is not read: it is a link that leads out of the project", path.display()));
            }
            Err(error) => problems.push(format!("{} is not read: {error}", path.display())),
            Ok(text) => files.insert(0, Instruction { path, text: text.replace("\r\n", "\n") }),
        }
    }
    (files, problems)
}

pub(super) fn system(place: &Place, files: &[Instruction], redactor: &Redactor) -> String {
    let (system, folder, root) = (std::env::consts::OS, place.cwd.display(), place.root().display());
    let mut text = format!("{JOB}\nSystem: {system}. Workspace: {root}. Current folder: {folder}.\n");
    for file in files {
        text += &format!(
            "\n# The project's instructions, from {}\n\n{}\n",
            file.path.display(),
            redactor.words(&file.text)
        );
    }
    text
}
