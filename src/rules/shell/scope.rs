//! What a shell may hold at one point of a script: its folder and its variables.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use crate::rules::value::{Flow, Word};

/// With more folders that the shell might be in, its folder is unknown.
const MAX_FOLDERS: usize = 4;

#[derive(Clone, PartialEq)]
pub(super) struct Scope {
    /// A `cd` can fail, so there may be several. `None` is one that is unknown.
    pub folders: Vec<Option<Folder>>,
    pub variables: Variables,
    /// `$0`, `$1` and so on, or nothing if they are unknown.
    pub arguments: Rc<[Word]>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Folder {
    /// The way that the shell came, links and all, which is the way that `cd ..` goes back.
    pub logical: PathBuf,
    pub real: PathBuf,
}

/// The variables that the action itself set.
#[derive(Clone, Default, PartialEq)]
pub(in crate::rules) struct Variables(Rc<BTreeMap<String, Variable>>);

#[derive(Clone, PartialEq)]
struct Variable {
    value: Word,
    is_exported: bool,
}

/// How a command may end. A scope is absent if it cannot end that way.
#[derive(Default)]
pub(super) struct Exit {
    pub success: Option<Scope>,
    pub failure: Option<Scope>,
    /// The scope at a `break`, `continue` or `return`.
    pub jump: Option<Scope>,
    pub output: Flow,
}

impl Scope {
    pub fn new(cwd: Option<PathBuf>, variables: Variables, arguments: &[Word]) -> Self {
        Self {
            folders: vec![cwd.map(|real| Folder { logical: real.clone(), real })],
            variables,
            arguments: arguments.into(),
        }
    }

    /// What holds whichever of two ways the script took.
    pub fn join(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        let (mut one, other) = match (one, other) {
            (Some(one), Some(other)) => (one, other),
            (one, other) => return one.or(other),
        };
        for folder in other.folders {
            if !one.folders.contains(&folder) {
                one.folders.push(folder);
            }
        }
        if one.folders.len() > MAX_FOLDERS {
            one.folders.truncate(MAX_FOLDERS - 1);
            one.folders.retain(Option::is_some);
            one.folders.push(None);
        }
        if one.arguments != other.arguments {
            one.arguments = [].into();
        }
        one.variables.join(&other.variables);
        Some(one)
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Word> {
        self.0.get(name).map(|variable| &variable.value)
    }

    pub fn set(&mut self, name: &str, value: Word, exports: bool) {
        let is_exported = exports || self.0.get(name).is_some_and(|variable| variable.is_exported);
        Rc::make_mut(&mut self.0).insert(name.into(), Variable { value, is_exported });
    }

    /// What a new process gets. A variable that was set but not exported may still have come from
    /// the environment, so there it is unknown.
    pub fn exported(&self) -> Self {
        let mut inherited = self.clone();
        for (name, variable) in self.0.iter().filter(|(_, variable)| !variable.is_exported) {
            inherited.set(name, Word::unknown(format!("${name}"), variable.value.taint), false);
        }
        inherited
    }

    fn join(&mut self, other: &Self) {
        if Rc::ptr_eq(&self.0, &other.0) {
            return;
        }
        let before = self.clone();
        for name in before.0.keys().chain(other.0.keys()).filter(|name| before.0.get(*name) != other.0.get(*name)) {
            let taint = [before.get(name), other.get(name)].into_iter().flatten().map(|value| value.taint).collect();
            self.set(name, Word::unknown(format!("${name}"), taint), false);
        }
    }
}

impl Exit {
    /// The command may succeed or fail, and leaves the same scope either way.
    pub fn either(scope: Scope, output: Flow) -> Self {
        Self { success: Some(scope.clone()), failure: Some(scope), jump: None, output }
    }

    pub fn success(scope: Scope) -> Self {
        Self { success: Some(scope), output: Flow::of(Word::default()), ..Self::default() }
    }

    /// The scope in which the next command starts, if one does.
    pub fn after(&self) -> Option<Scope> {
        Scope::join(self.success.clone(), self.failure.clone())
    }

    /// Either of two ways to end.
    pub fn or(self, other: Self) -> Self {
        let taint = [self.output.taint, other.output.taint].into_iter().collect();
        Self {
            success: Scope::join(self.success, other.success),
            failure: Scope::join(self.failure, other.failure),
            jump: Scope::join(self.jump, other.jump),
            output: if self.output == other.output { self.output } else { Flow::tainted(taint) },
        }
    }

    /// This command and then the next, which prints after it.
    pub fn then(self, mut next: Self) -> Self {
        next.jump = Scope::join(self.jump, next.jump);
        next.output.taint |= self.output.taint;
        if self.output.text.as_deref() != Some("") {
            next.output.text = self.output.text.zip(next.output.text).map(|(first, second)| first + &second);
            next.output.paths.clear();
            next.output.source = None;
        }
        next
    }
}
