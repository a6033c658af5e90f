//! Reads the tables of programs. `tables/README.md` gives their format.
//!
//! They are text inside the binary, so they cost nothing at start-up: the headers are indexed when
//! the first command is looked up, and only the entries that it needs are parsed.

use std::str::FromStr;
use std::sync::LazyLock;

use strum::EnumString;

use super::roles::Role;
use crate::rules::Concern;
use crate::rules::value::fits;

pub(in crate::rules) const FAMILIES: [&str; 16] = [
    include_str!("../tables/text.txt"),
    include_str!("../tables/files.txt"),
    include_str!("../tables/shell.txt"),
    include_str!("../tables/system.txt"),
    include_str!("../tables/network.txt"),
    include_str!("../tables/git.txt"),
    include_str!("../tables/github.txt"),
    include_str!("../tables/javascript.txt"),
    include_str!("../tables/python.txt"),
    include_str!("../tables/rust-go.txt"),
    include_str!("../tables/other-languages.txt"),
    include_str!("../tables/tasks.txt"),
    include_str!("../tables/containers.txt"),
    include_str!("../tables/cloud.txt"),
    include_str!("../tables/databases.txt"),
    include_str!("../tables/agents.txt"),
];

/// Sorted by program, and for each program in the order written.
static INDEX: LazyLock<Vec<Listing>> = LazyLock::new(|| {
    let mut index = Vec::with_capacity(1400);
    for (headers, body) in FAMILIES.into_iter().flat_map(sections) {
        for header in headers.split(", ") {
            let (programs, subcommand) = header.split_once(' ').unwrap_or((header, ""));
            index.extend(programs.split('|').map(|program| Listing { program, subcommand, body }));
        }
    }
    index.sort_by_key(|listing| listing.program);
    index
});

pub(super) struct Listing {
    program: &'static str,
    subcommand: &'static str,
    body: &'static str,
}

/// What the tables say of one program or subcommand.
#[derive(Default)]
pub(super) struct Entry {
    options: Vec<&'static str>,
    /// Options that hold for its subcommands too.
    pub shared: Vec<&'static str>,
    pub styles: Vec<Style>,
    pub behaviour: Behaviour,
    /// The first whose conditions all hold overrides the behaviour.
    pub clauses: Vec<(&'static str, Behaviour)>,
}

#[derive(Clone, Default)]
pub(super) struct Behaviour {
    pub does: Option<Concern>,
    pub operands: Option<Vec<Slot>>,
    pub gives: Option<Gives>,
    pub handler: Option<Handler>,
}

/// The role of one operand, or of any number.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub role: Role,
    pub repeats: bool,
    /// With no operand, the program takes the current folder.
    pub defaults_here: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Nothing,
    /// A value, attached or as the next argument.
    Value(Role),
    /// A value only if it is attached.
    Attached,
}

#[derive(Clone, Copy, PartialEq, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Style {
    /// Options end at the first operand.
    Posix,
    /// One dash or two mean the same, and letters are never bundled.
    Words,
    /// It has no options in the usual sense: every argument is an operand.
    Raw,
    /// It sends its input on.
    Relays,
    /// It runs in a git repository.
    Git,
}

/// What a program's output is.
#[derive(Clone, Copy, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Gives {
    Credential,
    Secrets,
    Foreign,
}

/// Code for a program whose arguments are a language of their own.
#[derive(Clone, Copy, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Handler {
    None,
    Archive,
    Awk,
    Cat,
    Checkout,
    Clean,
    Composer,
    Copy,
    Dd,
    Deno,
    Dirname,
    Echo,
    Find,
    GitAlias,
    GitConfig,
    GitRemote,
    GitRoot,
    GoEnv,
    Graphql,
    Interpreter,
    Jq,
    Just,
    Lifecycle,
    Link,
    Make,
    Mise,
    Mktemp,
    Mounts,
    Move,
    Npm,
    Npx,
    Patch,
    Printf,
    Pwd,
    RemoteInput,
    Reset,
    Sed,
    Shell,
    Silent,
    Sql,
    Subtask,
    Sync,
    Tasks,
    Tee,
    Test,
    Toolchain,
    Xargs,
}

/// A family's entries, each as its headers and its body.
pub(in crate::rules) fn sections(family: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    family.split("\n[").skip(1).filter_map(|section| section.split_once("]\n"))
}

pub(super) fn listings(program: &str) -> &'static [Listing] {
    let (start, end) = (
        INDEX.partition_point(|listing| listing.program < program),
        INDEX.partition_point(|listing| listing.program <= program),
    );
    INDEX.get(start..end).unwrap_or_default()
}

impl Listing {
    /// Whether its subcommand starts with these words, and then whether that is all of it.
    pub fn follows(&self, words: &[&str]) -> Option<bool> {
        let mut parts = self.subcommand.split_ascii_whitespace();
        let mut is_next =
            |word: &&str| parts.next().is_some_and(|part| part.split('|').any(|choice| fits(choice, word)));
        words.iter().all(&mut is_next).then(|| parts.next().is_none())
    }

    /// A test parses every entry, so a faulty one never ships. If it did, it would approve nothing.
    pub fn entry(&self) -> Entry {
        Entry::parse(self.body).unwrap_or_default()
    }
}

impl Entry {
    pub fn parse(body: &'static str) -> Result<Self, &'static str> {
        let mut entry = Self::default();
        for line in body.lines() {
            match line.split_once(' ').unwrap_or((line, "")) {
                ("" | "#" | "safe:" | "workspace:" | "judge:" | "high:" | "critical:", _) => {}
                ("options", options) => entry.options.push(options),
                ("shared", options) => entry.shared.push(options),
                ("like", set) => entry.options.extend(listings(set).first().ok_or(line)?.entry().options),
                ("style", styles) => {
                    entry.styles = styles.split(' ').map(Style::from_str).collect::<Result<_, _>>().or(Err(line))?
                }
                ("if", clause) => {
                    let (conditions, fields) = clause.split_once(" -> ").ok_or(line)?;
                    let mut behaviour = Behaviour::default();
                    fields.split("; ").try_for_each(|field| behaviour.set(field)).ok_or(line)?;
                    entry.clauses.push((conditions, behaviour));
                }
                _ => entry.behaviour.set(line).ok_or(line)?,
            }
        }
        Ok(entry)
    }

    /// What an option takes, if it is listed, and whether it is a shared one.
    pub fn option(&self, name: &str) -> Option<(Takes, bool)> {
        let takes = |specs: &Vec<&str>| {
            specs.iter().flat_map(|line| line.split(' ')).find_map(|spec| takes(spec.strip_prefix(name)?))
        };
        takes(&self.options).map(|takes| (takes, false)).or_else(|| Some((takes(&self.shared)?, true)))
    }

    #[cfg(test)]
    pub fn option_specs(&self) -> impl Iterator<Item = &'static str> {
        self.options.iter().chain(&self.shared).flat_map(|line| line.split(' '))
    }
}

/// Reads what follows an option's name in its spec.
pub(super) fn takes(suffix: &str) -> Option<Takes> {
    match suffix {
        "" => Some(Takes::Nothing),
        "?" => Some(Takes::Attached),
        "=" => Some(Takes::Value(Role::Text)),
        _ => Some(Takes::Value(suffix.strip_prefix('=')?.parse().ok()?)),
    }
}

impl Behaviour {
    fn set(&mut self, field: &str) -> Option<()> {
        let slot = |spec: &str| {
            let role = spec.trim_end_matches(['*', '.']).parse().ok()?;
            Some(Slot { role, repeats: spec.contains('*'), defaults_here: spec.ends_with('.') })
        };
        match field.split_once(' ').unwrap_or((field, "")) {
            ("does", concern) => self.does = Some(concern.parse().ok()?),
            ("gives", output) => self.gives = Some(output.parse().ok()?),
            ("handler", handler) => self.handler = Some(handler.parse().ok()?),
            ("operands", slots) => {
                self.operands = Some(slots.split_ascii_whitespace().map(slot).collect::<Option<_>>()?)
            }
            _ => return None,
        }
        Some(())
    }

    /// This behaviour, with the gaps filled from `base`.
    pub fn over(&self, base: &Self) -> Self {
        Self {
            does: self.does.or(base.does),
            operands: self.operands.as_ref().or(base.operands.as_ref()).cloned(),
            gives: self.gives.or(base.gives),
            handler: self.handler.or(base.handler),
        }
    }
}

#[test]
fn every_entry_parses_and_has_an_example() {
    for (headers, body) in FAMILIES.into_iter().flat_map(sections) {
        let entry = Entry::parse(body).unwrap_or_else(|line| panic!("[{headers}] {line}"));
        for spec in entry.option_specs() {
            let suffix = spec.trim_start_matches(|c: char| !"=?".contains(c));
            assert!(spec.starts_with('-') && takes(suffix).is_some(), "[{headers}] {spec}");
        }
        let has_example = body.lines().any(|line| line.split(' ').next().is_some_and(|word| word.ends_with(':')));
        assert!(has_example || headers.starts_with('+'), "[{headers}] has no example");
    }
}
