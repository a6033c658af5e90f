//! The state of one analysis, which the shell, the programs and the paths all report to.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use super::repository::Repositories;
use super::shell::Variables;
use super::value::{Flow, Taint, Word};
use super::{Analysis, Command, Concern, Effect, Target, Verb};
use crate::Entry;
use crate::place::Place;
use crate::text::head;

/// Steps are commands, words and files. Real commands take a few dozen.
const MAX_STEPS: usize = 20_000;
/// Substitutions, wrappers, functions and scripts within each other.
const MAX_DEPTH: usize = 16;
const MAX_TARGET_BYTES: usize = 200;
/// Effects are compared with this many before them, to leave out repeats.
const REPEAT_WINDOW: usize = 64;

pub(super) struct Analyst<'a> {
    pub place: &'a Place,
    pub transcript: &'a [Entry],
    pub found: Analysis,
    pub context: Context,
    /// What earlier parts of the action put into files. The disk does not show it yet.
    pub written: HashMap<PathBuf, Flow>,
    /// Folders that earlier parts of the action make.
    pub made: Vec<PathBuf>,
    /// Copies, moves and links that earlier parts of the action make.
    pub aliases: Vec<Alias>,
    pub functions: HashMap<String, Rc<rable::Node>>,
    pub repositories: Repositories,
    /// Only the targets are wanted, so git and whole folders need not be asked.
    pub is_cursory: bool,
    steps: usize,
}

/// What the command under analysis inherits from those around it.
#[derive(Clone, Default)]
pub(super) struct Context {
    /// `None` after a `cd` to somewhere unknown.
    pub cwd: Option<PathBuf>,
    pub variables: Variables,
    /// The index of the command under analysis.
    pub owner: Option<usize>,
    /// Inside one of the project's routine tasks, which may use tools that the tables lack.
    pub is_routine: bool,
    /// On another machine, or in a container.
    pub is_elsewhere: bool,
    /// Where the command's input came from. Its substitutions read the same input.
    pub input: Taint,
    pub depth: usize,
}

pub(super) struct Alias {
    pub path: PathBuf,
    pub origin: PathBuf,
    /// A change to `path` is a change to what was at `origin`, as it is not for a copy.
    pub is_same_file: bool,
}

impl<'a> Analyst<'a> {
    pub fn new(place: &'a Place, transcript: &'a [Entry]) -> Self {
        Self {
            place,
            transcript,
            found: Analysis::default(),
            context: Context { cwd: Some(place.cwd.clone()), ..Context::default() },
            written: HashMap::new(),
            made: Vec::new(),
            aliases: Vec::new(),
            functions: HashMap::new(),
            repositories: Repositories::default(),
            is_cursory: false,
            steps: 0,
        }
    }

    pub fn note(&mut self, verb: Verb, target: impl Into<Target>, concern: Concern) {
        use Concern::*;
        let concern = match concern {
            UnknownProgram | UnknownOption | UnknownValue if self.context.is_routine => Builds,
            // The paths of another machine are not this one's, so only the kind of harm carries over.
            Wipes | LosesWork | DestroysOutside | UnresolvedDelete | TouchesAssent if self.context.is_elsewhere => {
                DestroysRemote
            }
            SendsSecret if self.context.is_elsewhere => MaySendSecret,
            _ if self.context.is_elsewhere && !concern.is_hazard() => return,
            _ => concern,
        };
        let target = match target.into() {
            // Cut at a space, so that no part of a secret is left that redaction would not know.
            Target::Other(text) if text.len() > MAX_TARGET_BYTES => Target::Other(format!(
                "{}…",
                head(&text, MAX_TARGET_BYTES).trim_end_matches(|c: char| !c.is_whitespace())
            )),
            target => target,
        };
        let effect = Effect { verb, target, concern, owner: self.context.owner };
        if !self.found.effects.iter().rev().take(REPEAT_WINDOW).any(|earlier| *earlier == effect) {
            self.found.effects.push(effect);
        }
    }

    /// Notes something that would run, or change what runs.
    pub fn runs(&mut self, what: impl Into<Target>, concern: Concern) {
        self.note(Verb::Runs, what, concern);
    }

    /// Takes one step, if the analysis has any left.
    pub fn step(&mut self) -> bool {
        self.steps += 1;
        if self.steps == MAX_STEPS {
            self.give_up();
        }
        self.steps < MAX_STEPS
    }

    /// What is not followed could be anything, so no pattern of the user's covers this.
    pub fn give_up(&mut self) {
        self.found.effects.extend(Analysis::unfinished().effects);
        self.steps = MAX_STEPS;
    }

    /// Analyses something that runs inside the current command, and then restores the context.
    pub fn nested<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.context.depth >= MAX_DEPTH {
            self.found.effects.extend(Analysis::unfinished().effects);
            return T::default();
        }
        let outer = self.context.clone();
        self.context.depth += 1;
        let result = work(self);
        self.context = outer;
        result
    }

    /// Lists a command for the user's patterns, and makes it the owner of the effects that follow.
    pub fn enter(&mut self, words: &[Word]) {
        let texts: Vec<String> = words.iter().map(|word| word.text.clone()).collect();
        let parent = self.context.owner.replace(self.found.commands.len());
        self.found.commands.push(Command {
            plain: texts.clone(),
            words: texts,
            name: None,
            is_known: words.iter().all(Word::is_known),
            parent,
        });
    }

    /// Whether anything before this point of the action may have changed the disk.
    pub fn has_changed_things(&self) -> bool {
        self.found.effects.iter().any(|effect| effect.verb != Verb::Reads && effect.concern != Concern::Reads)
    }
}
