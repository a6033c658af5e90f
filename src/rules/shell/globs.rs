//! Brace expansion, and globs matched against the disk.

use std::path::Path;

use glob::{MatchOptions, Pattern};

use super::parse;
use crate::rules::analyst::Analyst;
use crate::rules::value::{Certainty, Names, Word};

const MAX_ALTERNATIVES: usize = 128;
const MAX_MATCHES: usize = 1000;
const MAX_FOLDER_ENTRIES: usize = 20_000;

/// The words that `a{b,c}` stands for, still as written. `None` if there are too many, or if braces
/// are mixed with what this cannot see through.
pub(super) fn braces(written: &str) -> Option<Vec<String>> {
    let mut pending = vec![written.to_owned()];
    let mut done = Vec::new();
    while let Some(word) = pending.pop() {
        match first_group(&word)? {
            None => done.push(word),
            Some((before, items, after)) => {
                pending.extend(items.iter().rev().map(|item| format!("{before}{item}{after}")))
            }
        }
        if pending.len() + done.len() > MAX_ALTERNATIVES {
            return None;
        }
    }
    Some(done)
}

type Group<'a> = (&'a str, Vec<String>, &'a str);

fn first_group(word: &str) -> Option<Option<Group<'_>>> {
    if !word.contains('{') || !(word.contains(',') || word.contains("..")) {
        return Some(None);
    }
    let mut quote = None;
    let mut chars = word.char_indices();
    while let Some((at, c)) = chars.next() {
        let (before, rest) = word.split_at(at);
        match (quote, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            // An escaped `$` starts no expansion, though the arms below would take it for one.
            (None, '{') | (Some('"'), '(') if before.ends_with("\\$") => return None,
            // The quotes and braces inside a substitution are not the word's own.
            (None | Some('"'), '(')
                if before.ends_with(['$', '<', '>']) && (quote.is_none() || before.ends_with('$')) =>
            {
                let (script, _) = parse::substitution(rest.split_at(1).1)?;
                chars.nth(script.chars().count());
            }
            (None | Some('"'), '`') => return None,
            (None, '\'') if before.ends_with('$') => return None,
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, '{') if !before.ends_with('$') && !rest.starts_with("{}") => {
                let (inner, after) = rest.split_at(1).1.split_once('}')?;
                // After a `${`, these braces may be inside that expansion, where they are plain text.
                if inner.contains(['{', '\'', '"', '\\', '$', '`']) || inner.is_empty() || before.contains("${") {
                    return None;
                }
                return match (inner.contains(','), inner.split_once("..")) {
                    (true, _) => Some(Some((before, inner.split(',').map(Into::into).collect(), after))),
                    (false, Some((first, last))) => {
                        let number = |text: &str| text.parse::<u8>().ok().filter(|number| number.to_string() == text);
                        let numbers = number(first)?..=number(last)?;
                        (!numbers.is_empty())
                            .then(|| Some((before, numbers.map(|number| number.to_string()).collect(), after)))
                    }
                    (false, None)
                        if after.contains([',', '}']) && after.matches('}').count() > after.matches('{').count() =>
                    {
                        None
                    }
                    (false, None) => continue,
                };
            }
            _ => {}
        }
    }
    Some(None)
}

impl Analyst<'_> {
    /// The paths that a pattern matches now. With none, the shell passes the word as it is.
    pub(super) fn glob(&mut self, pattern: &str, word: Word) -> Vec<Word> {
        let (folder, last) = word
            .text
            .trim_end_matches('/')
            .rsplit_once('/')
            .map_or((".", word.text.trim_end_matches('/')), |(folder, last)| (folder, last));
        let takes_all = matches!(last, "*" | "**" | ".*" | ".[!.]*" | ".??*");
        let folder = Word::known(if folder.is_empty() { "/" } else { folder });
        let sweeps = takes_all.then(|| self.locate(&folder)).flatten();
        // In zsh, and in bash with `globstar`, `**` reaches to any depth.
        if let Some((start, _)) =
            word.text.split_once("**/").filter(|(start, rest)| !start.contains(['*', '?', '[']) && !rest.contains(".."))
        {
            let names = Names(if takes_all { Vec::new() } else { vec![last.into()] });
            return vec![Word { text: format!("{start}."), among: Some(names), ..word }];
        }
        let found = self.matches(pattern);
        let like = |text: String| Word { text, sweeps: sweeps.clone(), taint: word.taint, ..Word::default() };
        match found {
            Some(paths) if paths.is_empty() => vec![like(word.text.clone())],
            Some(paths) => paths.into_iter().map(like).collect(),
            None => vec![Word { certainty: Certainty::Loose, ..like(word.text.clone()) }],
        }
    }

    /// `None` if the matches cannot be told.
    fn matches(&mut self, pattern: &str) -> Option<Vec<String>> {
        if pattern.contains("[^") || pattern.contains("[:") || pattern.contains("**/") {
            return None;
        }
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let mut paths = vec![String::new()];
        for (index, part) in pattern.split('/').enumerate() {
            let slash = if index > 0 { "/" } else { "" };
            let glob = part.contains(['*', '?', '[']).then(|| Pattern::new(&part.replace("**", "*")));
            let mut longer = Vec::new();
            for path in paths {
                let path = path + slash;
                match &glob {
                    // A lone `[`, as in the test command, is an ordinary character, but not beside a wildcard or an escape.
                    Some(Err(_)) if ["*", "?", "[[]", "[]]"].iter().any(|special| part.contains(special)) => {
                        return None;
                    }
                    None | Some(Err(_)) => longer.push(path + part),
                    Some(Ok(glob)) => {
                        let names = self.names_in(if path.is_empty() { "." } else { &path })?;
                        longer.extend(
                            names
                                .iter()
                                .filter(|name| glob.matches_with(name, options))
                                .map(|name| format!("{path}{name}")),
                        );
                    }
                }
            }
            paths = Some(longer).filter(|paths| paths.len() <= MAX_MATCHES)?;
        }
        paths.sort();
        Some(paths)
    }

    /// What is in a folder, and what earlier parts of the action put there.
    fn names_in(&mut self, folder: &str) -> Option<Vec<String>> {
        self.list(&Word::known(folder));
        let folder = self.locate(&Word::known(folder))?;
        if self.aliases.iter().any(|alias| folder.starts_with(&alias.path)) {
            return None;
        }
        let on_disk = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let new = self.written.keys().filter(|file| file.parent() == Some(&folder) && !file.exists());
        let names =
            on_disk.take(MAX_FOLDER_ENTRIES).chain(new.map(Path::new).filter_map(Path::file_name).map(Into::into));
        let names: Vec<String> = names.map(|name| name.into_string().ok()).collect::<Option<_>>()?;
        (names.len() < MAX_FOLDER_ENTRIES).then_some(names)
    }
}
