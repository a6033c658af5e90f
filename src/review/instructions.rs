//! Which instruction files can be trusted. An agent can write `AGENTS.md` with no approval, so a
//! file counts only if it is as it was when the conversation began.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::Instruction;
use crate::case::Case;
use crate::place::changed;
use crate::rules::may_have_written;
use crate::store::Baseline;
use crate::text::digest;

/// The baseline that this case sets if it is its conversation's first.
pub(crate) fn baseline(case: &Case) -> Baseline {
    let files = case.request.instructions.iter().map(|file| digests(case, file)).collect();
    Baseline { began: case.request.started_at.unwrap_or(case.received), files }
}

pub(super) fn is_trusted(file: &Instruction, case: &Case, baseline: Option<&Baseline>) -> bool {
    let path = location(case, file);
    let (path_digest, text_digest) = digests(case, file);
    let first_text = baseline.and_then(|baseline| baseline.files.get(&path_digest));
    let began = case.request.started_at.into_iter().chain(baseline.map(|baseline| baseline.began)).min();
    let unchanged = match (began, last_change(&path)) {
        (None, _) => true,
        // With no log to say when the conversation began, a file that came later is not vouched for.
        _ if first_text.is_none() && case.request.started_at.is_none() => false,
        (Some(began), Some(changed)) => changed <= began && !was_moved_in(&path, case.place.root(), began),
        // With nothing on disk, only the first request can vouch for it, and only if nothing came before.
        (Some(_), None) => case.request.started_at.is_none(),
    };
    unchanged
        && first_text.is_none_or(|first| *first == text_digest)
        && !may_have_written(&case.request.transcript, &case.place, &path)
}

fn location(case: &Case, file: &Instruction) -> PathBuf {
    case.place.root().join(&file.path).components().collect()
}

fn digests(case: &Case, file: &Instruction) -> (String, String) {
    (digest(location(case, file).to_string_lossy().into()), digest(file.text.as_str().into()))
}

/// When the file, or the link that leads to it, last changed.
fn last_change(path: &Path) -> Option<Timestamp> {
    changed(&path.metadata().ok()?).max(changed(&path.symlink_metadata().ok()?))
}

/// Renaming a folder leaves the files in it untouched. It shows in the folder alone, whose status
/// then changes while its contents do not.
fn was_moved_in(path: &Path, root: &Path, began: Timestamp) -> bool {
    let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(root) && *folder != root);
    folders.filter_map(|folder| folder.symlink_metadata().ok()).any(|found| {
        let modified = found.modified().ok().and_then(|time| Timestamp::try_from(time).ok());
        changed(&found) > Some(began) && (found.is_symlink() || changed(&found) != modified)
    })
}
