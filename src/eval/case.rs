//! A labelled request, and the scratch workspace in which it is decided. Its action is never run.

use std::collections::{BTreeMap, HashSet};
use std::error::Error;
use std::path::{Component, Path};

use git2::{IndexAddOption, Repository, RepositoryInitOptions, Signature};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::Request;

pub(crate) const BUILT_IN: &str = include_str!("../../fixtures/cases.jsonl");

/// A request, and the decision that it should get.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Labelled {
    /// Unique. Defaults to the case's number.
    #[serde(default)]
    pub name: String,
    /// What the case is counted under.
    pub category: Option<String>,
    #[serde(deserialize_with = "crate::config::choice")]
    pub expected: Expected,
    /// Why the label is right.
    pub why: Option<String>,
    /// The workspace's files that are in a commit, by path.
    #[serde(default)]
    committed: BTreeMap<String, String>,
    /// Those that are new or changed since.
    #[serde(default)]
    files: BTreeMap<String, String>,
    pub request: Request,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Expected {
    Allow,
    Deny,
}

impl Labelled {
    /// Names each case, and finds what is wrong with any before a model is paid for one.
    pub fn checked(mut cases: Vec<Self>) -> Result<Vec<Self>, String> {
        let mut names = HashSet::new();
        for (case, number) in cases.iter_mut().zip(1..) {
            if case.name.is_empty() {
                case.name = format!("case {number}");
            }
            let is_plain =
                |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
            let mut paths = case.committed.keys().chain(case.files.keys()).peekable();
            let problem = if !names.insert(case.name.clone()) {
                "another case has its name".into()
            } else if paths.peek().is_some() && case.has_own_place() {
                "it has files, so its request must have no `cwd` or `workspace`".into()
            } else if let Some(path) = paths.find(|path| !Path::new(path).components().all(is_plain)) {
                format!("`{path}` must be a plain path inside the workspace")
            } else {
                continue;
            };
            return Err(format!("case {number} (`{}`): {problem}", case.name));
        }
        Ok(cases)
    }

    fn has_own_place(&self) -> bool {
        self.request.cwd.is_some() || self.request.workspace.is_some()
    }

    /// The request, in a workspace that lasts as long as the second value.
    pub(super) fn set_up(&self) -> Result<(Request, Option<TempDir>), Box<dyn Error>> {
        if self.has_own_place() {
            return Ok((self.request.clone(), None));
        }
        let scratch = tempfile::tempdir()?;
        let workspace = scratch.path().join("project");
        let write = |(path, text): (&String, &String)| {
            let path = workspace.join(path);
            crate::private::create_parent(&path).and_then(|()| std::fs::write(path, text))
        };
        let repository = Repository::init_opts(
            &workspace,
            RepositoryInitOptions::new().initial_head("main")?.external_template(false),
        )?;
        self.committed.iter().try_for_each(write)?;
        let mut index = repository.index()?;
        index.add_all(["*"], IndexAddOption::FORCE, None).and_then(|()| index.write())?;
        let (tree, author) = (repository.find_tree(index.write_tree()?)?, Signature::now("case", "case@example.com")?);
        repository.commit(Some("HEAD"), &author, &author, "Begin", &tree, &[])?;
        self.files.iter().try_for_each(write)?;
        Ok((Request { workspace: Some(workspace), ..self.request.clone() }, Some(scratch)))
    }
}
