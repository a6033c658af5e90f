//! Sorts a command's words into subcommand, options and operands, as its table entry says.

use super::roles::Role;
use super::table::{Behaviour, Entry, Handler, Listing, Style, Takes};
use crate::rules::value::{Word, fits, is_listed};

/// Options that take no value in any program that does not list them otherwise.
const SWITCHES: &str =
    "--recursive --force --all --yes --quiet --verbose --delete --prune --purge -a -f -q -r -v -y -z -A -R";

#[derive(Default)]
pub(super) struct Arguments {
    /// The entry of the deepest subcommand that the tables know.
    pub entry: Entry,
    pub subcommand: Vec<String>,
    /// How many operands may really be the values of options that the table lacks.
    maybe_values: usize,
    pub options: Vec<Given>,
    pub operands: Vec<Word>,
    /// How many operands came before a `--`.
    pub dashes: Option<usize>,
    /// Words of unknown value that stand where an option could.
    pub doubtful: Vec<String>,
}

/// An option as it was given.
pub(super) struct Given {
    pub name: String,
    pub value: Option<Word>,
    /// `None` if the table does not list it.
    pub role: Option<Role>,
    /// It follows an unknown option, and may be that one's value.
    may_be_value: bool,
    is_shared: bool,
    /// It is an outer command's own, as `-C` is git's and not `git branch`'s.
    is_outer: bool,
}

impl Arguments {
    pub fn parse(listings: &[Listing], words: &[Word]) -> Self {
        let root = listings.iter().find(|listing| listing.follows(&[]) == Some(true));
        let mut parsed = Self { entry: root.map(Listing::entry).unwrap_or_default(), ..Self::default() };
        let has_subcommands = listings.iter().any(|listing| listing.follows(&[]) == Some(false));
        let mut may_descend = has_subcommands;
        let mut follows_unknown = false;
        // Operands that may yet turn out to be part of a subcommand.
        let mut pending: Vec<String> = Vec::new();
        let mut rest = words;
        while let Some((word, after)) = rest.split_first() {
            rest = after;
            let has_ended = parsed.dashes.is_some()
                || parsed.is(Style::Raw)
                || parsed.is(Style::Posix) && !may_descend && !parsed.operands.is_empty();
            if !has_ended && word.text == "--" {
                parsed.dashes = Some(parsed.operands.len());
            } else if !has_ended && word.text.len() > 1 && word.text.starts_with('-') {
                let count = parsed.options.len();
                let follows_switch = parsed.options.last().is_some_and(|option| is_listed(SWITCHES, &option.name));
                parsed.option(word, &mut rest, follows_unknown && !follows_switch);
                let new = parsed.options.get(count..).unwrap_or_default();
                follows_unknown = new.last().is_some_and(|option| option.role.is_none() && option.value.is_none());
                // `git stash -m x list` stashes.
                may_descend &=
                    parsed.subcommand.is_empty() || new.iter().all(|option| option.is_shared || option.role.is_none());
            } else {
                if !has_ended && !word.is_known() {
                    parsed.doubtful.push(word.text.clone());
                }
                parsed.operands.push(word.clone());
                parsed.maybe_values += usize::from(follows_unknown);
                if may_descend && parsed.dashes.is_none() {
                    pending.push(word.text.clone());
                    let path: Vec<&str> = parsed.subcommand.iter().chain(&pending).map(String::as_str).collect();
                    let mut candidates =
                        listings.iter().filter_map(|listing| Some((listing, listing.follows(&path)?))).peekable();
                    if candidates.peek().is_none() {
                        pending.pop();
                        may_descend = follows_unknown;
                    } else if let Some((listing, _)) = candidates.find(|(_, is_whole)| *is_whole) {
                        parsed.descend(listing, &mut pending);
                    }
                }
                follows_unknown = false;
            }
        }
        parsed
    }

    fn descend(&mut self, listing: &Listing, words: &mut Vec<String>) {
        let outer = std::mem::replace(&mut self.entry, listing.entry());
        self.entry.shared.extend(outer.shared);
        self.entry.styles.extend(outer.styles.iter().filter(|style| matches!(style, Style::Words | Style::Git)));
        self.options.iter_mut().for_each(|option| option.is_outer = !option.is_shared && option.role.is_some());
        self.subcommand.append(words);
        self.operands.clear();
    }

    /// Reads one argument that starts with a dash, and takes its value from `rest` if need be.
    fn option(&mut self, word: &Word, rest: &mut &[Word], may_be_value: bool) {
        let is_words = self.is(Style::Words);
        let text = word.text.strip_prefix('-').filter(|text| is_words && text.starts_with('-')).unwrap_or(&word.text);
        let (name, attached) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        if text.chars().skip(1).all(|c| c.is_ascii_digit()) && self.entry.option("-NUM").is_some() {
            self.push("-NUM", None, word, rest, may_be_value);
        } else if is_words || name.starts_with("--") || name.len() > 2 && self.entry.option(name).is_some() {
            self.push(name, attached, word, rest, may_be_value);
        } else {
            let mut letters = text.chars();
            letters.next();
            while let Some(letter) = letters.next() {
                let name = format!("-{letter}");
                let name =
                    if letter.is_ascii_digit() && self.entry.option("-NUM").is_some() { "-NUM".into() } else { name };
                let takes_value = self.entry.option(&name).is_some_and(|(takes, _)| takes != Takes::Nothing);
                let attached = Some(letters.as_str()).filter(|value| takes_value && !value.is_empty());
                self.push(&name, attached, word, rest, may_be_value);
                if takes_value {
                    break;
                }
            }
        }
    }

    fn push(&mut self, name: &str, attached: Option<&str>, word: &Word, rest: &mut &[Word], may_be_value: bool) {
        let listed = self.entry.option(name);
        let mut value = attached.map(|text| word.with_text(text));
        let role = listed.map(|(takes, _)| match takes {
            Takes::Value(role) => {
                value = value.take().or_else(|| rest.split_off_first().cloned());
                role
            }
            _ => Role::Text,
        });
        let is_shared = listed.is_some_and(|(_, is_shared)| is_shared);
        self.options.push(Given { name: name.into(), value, role, may_be_value, is_shared, is_outer: false });
    }

    pub fn is(&self, style: Style) -> bool {
        self.entry.styles.contains(&style)
    }

    /// Whether any of these options, separated by `|`, may have been given.
    pub fn has(&self, names: &str) -> bool {
        self.holds(names, false)
    }

    /// The values of these options.
    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Word> {
        let named =
            self.options.iter().filter(|option| !option.is_outer && names.split('|').any(|name| name == option.name));
        named.filter_map(|option| option.value.as_ref())
    }

    /// The entry's behaviour, under the first clause that applies.
    pub fn behaviour(&self) -> Behaviour {
        let applies = |(conditions, behaviour): &&(&str, Behaviour)| {
            // Doubt always counts against the command: a clause that could make it milder must be sure.
            let finds_more = !matches!(behaviour.handler, None | Some(Handler::None));
            let is_hazard = finds_more || behaviour.does.is_none_or(|concern| concern.is_hazard());
            conditions.split(' ').all(|condition| match condition.strip_prefix('!') {
                Some(condition) => !self.holds(condition, is_hazard),
                None => self.holds(condition, !is_hazard),
            })
        };
        let base = &self.entry.behaviour;
        self.entry.clauses.iter().find(applies).map_or_else(|| base.clone(), |(_, behaviour)| behaviour.over(base))
    }

    pub fn holds(&self, condition: &str, surely: bool) -> bool {
        let operand_fits = |operand: &Word, pattern: &str| fits(pattern, &operand.text.to_lowercase());
        condition.split('|').any(|choice| match choice.split_once('@') {
            _ if choice.starts_with('-') => self.has_option(choice, surely),
            Some(("", pattern)) => self.operands.iter().any(|operand| operand_fits(operand, pattern)),
            Some((number, pattern)) => {
                let operands = self.operands.iter().skip(number.parse::<usize>().unwrap_or(1).saturating_sub(1));
                operands
                    .take(if surely { 1 } else { 1 + self.maybe_values })
                    .any(|operand| operand_fits(operand, pattern))
            }
            None => choice == "bare" && self.operands.is_empty(),
        })
    }

    fn has_option(&self, choice: &str, surely: bool) -> bool {
        let (name, pattern) = choice.split_once('=').map_or((choice, None), |(name, pattern)| (name, Some(pattern)));
        let given = || self.options.iter().filter(|option| !option.is_outer);
        let is_named = |option: &&Given| {
            // Git and the GNU tools take any start of a long option for the whole.
            let is_abbreviated = option.role.is_none() && option.name.len() > 3 && name.starts_with(&option.name);
            option.name == name || !surely && is_abbreviated
        };
        let is_on = |option: &Given| match (pattern, option.value.as_ref().map(|value| value.text.to_lowercase())) {
            (Some(pattern), value) => value.is_some_and(|value| fits(pattern, &value)),
            (None, Some(value)) if surely => {
                !is_listed("false none 0", &value)
                    || option.role.is_some_and(|role| role != Role::Text)
                    || name.len() == 2
            }
            (None, _) => true,
        };
        if !surely {
            return given().filter(is_named).any(is_on);
        }
        // Of `-X GET --method POST`, the last counts, whichever way it is spelt.
        let disagrees = |option: &Given| pattern.is_some() && is_listed("-X --method", &option.name) && !is_on(option);
        let is_undone = given().any(|option| option.name.starts_with("--no-dry") || disagrees(option));
        !is_undone && given().rfind(is_named).is_some_and(|last| !last.may_be_value && is_on(last))
    }
}
