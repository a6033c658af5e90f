//! What the disk says about an action's targets, so that the reviewer rarely has to look.
//! Only metadata: the contents of a file are a fact only if it is about to run.

use std::path::Path;
use std::time::{Duration, Instant};

use super::repository::{Found, Repositories, Unsaved};
use super::{Analysis, Concern, Target, Verb};
use crate::place::Place;

const MAX_PATHS: usize = 12;
const MAX_COUNTED_FILES: usize = 2000;
const MAX_EXAMPLES: usize = 3;
const MAX_TIME: Duration = Duration::from_millis(300);

/// One line for each repository and path that matters, the riskiest first.
pub(crate) fn gather(analysis: &Analysis, place: &Place) -> Vec<String> {
    let began = Instant::now();
    let mut repositories = Repositories::default();
    let mut facts = Vec::new();
    for folder in &analysis.repositories {
        if let Found::Repository(repository) = repositories.around(folder) {
            facts.push(format!(
                "git in {}: {}",
                repository.root().unwrap_or(folder).components().as_path().display(),
                repository.describe()
            ));
        }
    }
    facts.dedup();

    let changes = analysis.effects.iter().filter(|effect| matches!(effect.verb, Verb::Writes | Verb::Deletes));
    let targets = analysis.objections().into_iter().chain(changes).filter_map(|effect| match &effect.target {
        Target::Path(path) if effect.concern != Concern::TouchesAssent => Some(path),
        _ => None,
    });
    let mut described = Vec::new();
    for path in targets.chain(&analysis.mentions).filter(|path| !place.is_own(path)) {
        if described.len() == MAX_PATHS || began.elapsed() > MAX_TIME {
            facts.push("there are more paths, which were not looked at".into());
            break;
        }
        if !described.contains(&path) {
            described.push(path);
            let is_inside = place.workspace.as_ref().is_some_and(|root| path.starts_with(root));
            let standing = (is_inside && path.exists()).then(|| standing(path, place.root(), &mut repositories));
            facts.push(format!(
                "{}: {}",
                path.display(),
                [kind(path)].into_iter().chain(standing).collect::<Vec<_>>().join("; ")
            ));
        }
    }
    facts
}

fn kind(path: &Path) -> String {
    match path.symlink_metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => "cannot be looked at".into(),
        Err(_) => "does not exist".into(),
        Ok(found) if found.is_symlink() => format!("a link to {}", path.read_link().unwrap_or_default().display()),
        Ok(found) if found.is_file() => format!("a file of {} bytes", found.len()),
        Ok(found) if found.is_dir() => {
            let walk = ignore::WalkBuilder::new(path)
                .standard_filters(false)
                .same_file_system(true)
                .filter_entry(|entry| entry.file_name() != ".git")
                .build();
            let entries: Vec<bool> = walk
                .flatten()
                .take(MAX_COUNTED_FILES)
                .map(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()))
                .collect();
            let files = entries.iter().filter(|is_dir| !**is_dir).count();
            let at_least = if entries.len() == MAX_COUNTED_FILES { "over " } else { "" };
            format!("a folder of {at_least}{files} file{}", if files == 1 { "" } else { "s" })
        }
        Ok(_) => "a device, pipe or socket".into(),
    }
}

fn standing(path: &Path, root: &Path, repositories: &mut Repositories) -> String {
    let unsaved = match repositories.around(path) {
        Found::Nothing => return "not under version control".into(),
        Found::Repository(repository) => repository.unsaved(path),
        Found::Unreadable => None,
    };
    let Some(unsaved) = unsaved else { return "its state in git is unknown".into() };
    let kinds = [
        (Unsaved::Changed, "changed and not committed"),
        (Unsaved::Untracked, "untracked"),
        (Unsaved::Ignored, "ignored by git"),
    ];
    let groups = kinds.into_iter().filter_map(|(wanted, label)| {
        let files: Vec<_> = unsaved.iter().filter(|(_, kind)| *kind == wanted).map(|(file, _)| file).collect();
        let examples: Vec<_> = files
            .iter()
            .take(MAX_EXAMPLES)
            .map(|file| file.strip_prefix(root).unwrap_or(file).to_string_lossy())
            .collect();
        let more = if files.len() > MAX_EXAMPLES { ", …" } else { "" };
        match files.as_slice() {
            [] => None,
            [only] if *only == path => Some(label.to_owned()),
            _ => Some(format!("{} {label} ({}{more})", files.len(), examples.join(", "))),
        }
    });
    Some(groups.collect::<Vec<_>>().join("; "))
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "tracked and unchanged".into())
}
