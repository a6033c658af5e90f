//! `find` and `xargs`, which run commands on files that the command line does not name.

use super::Call;
use crate::rules::analyst::Analyst;
use crate::rules::paths::Write;
use crate::rules::value::{Certainty, Flow, Names, Word, is_listed};
use crate::rules::{Concern, Verb};

/// These leave every file in play.
const PLAIN: &str = "-print -print0 -depth -xdev -mount -a -and -true -prune -quit -ls -daystart -noleaf";
const PLAIN_WITH_VALUE: &str = "-type -maxdepth -mindepth -printf -regextype";
/// These narrow the files in a way that is not followed.
const TESTS: &str = "-empty -readable -writable -executable -false -nouser -nogroup";
const TESTS_WITH_VALUE: &str = "-path -ipath -wholename -regex -iregex -lname -size -perm -user -group -links -inum -xtype -mtime -mmin -atime \
    -amin -ctime -cmin -newer -newermt -newerct -samefile";

/// What an expression has said so far about the files that reach its next action.
#[derive(Default)]
struct Filter<'a> {
    tokens: Vec<&'a str>,
    is_narrowed: bool,
}

impl Analyst<'_> {
    pub(super) fn find(&mut self, call: &mut Call) {
        let words = call.arguments.operands.clone();
        let words = words.strip_prefix(&[Word::known("-P")]).unwrap_or(&words);
        let leading = words.iter().take_while(|word| is_listed("-L -H -E -x -O* -d -s", &word.text)).count();
        let (flags, words) = words.split_at(leading);
        flags.iter().for_each(|flag| self.runs(format!("find {}", flag.text), Concern::UnknownOption));
        let (roots, mut rest) =
            words.split_at(words.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count());
        let roots = if roots.is_empty() { &[Word::known(".")] } else { roots };
        roots.iter().for_each(|root| self.list(root));

        let mut filter = Filter::default();
        let mut prints_names = true;
        while let Some(word) = rest.split_off_first() {
            let primary = word.text.as_str();
            let found = |filter: &Filter| {
                roots.iter().map(|root| Word { among: Some(filter.names()), ..root.clone() }).collect::<Vec<_>>()
            };
            match primary {
                "-delete" if filter.tokens.contains(&"-empty") && filter.is_conjunction() => {
                    self.note(Verb::Deletes, "empty files or folders", Concern::Irreversible)
                }
                "-delete" => found(&filter).iter().for_each(|files| self.delete(files, true)),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let is_end = |pair: &[Word]| matches!(pair, [before, end] if end.text == ";" || end.text == "+" && before.text == "{}");
                    let (command, after) =
                        rest.split_at(rest.windows(2).position(is_end).map_or(rest.len(), |at| at + 1));
                    rest = after.get(1..).unwrap_or_default();
                    if primary != "-exec" || !command.iter().all(Word::is_known) {
                        self.runs(format!("find {primary}"), Concern::UnknownOption);
                    }
                    for files in found(&filter) {
                        call.output.taint |= self.program(&replaced(command, "{}", &files), &Flow::default()).taint;
                    }
                    prints_names = false;
                }
                "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                    self.runs(format!("find {primary}"), Concern::UnknownOption);
                    rest.split_off_first()
                        .into_iter()
                        .for_each(|file| self.write(file, Write::Replace, &Flow::default()));
                }
                _ if word.is_known()
                    && (is_listed("-name -iname", primary)
                        || is_listed(PLAIN_WITH_VALUE, primary)
                        || is_listed(TESTS_WITH_VALUE, primary)) =>
                {
                    let value = rest.split_off_first();
                    if value.is_some_and(|value| value.certainty == Certainty::Loose) {
                        self.runs(format!("find {primary}"), Concern::UnknownValue);
                    }
                    prints_names &= primary != "-printf";
                    filter.is_narrowed |= is_listed(TESTS_WITH_VALUE, primary);
                    if primary.ends_with("name") && !is_listed(TESTS_WITH_VALUE, primary) {
                        filter
                            .tokens
                            .extend(["-name", value.filter(|value| value.is_known()).map_or("*", |value| &value.text)]);
                    } else {
                        filter.tokens.push("-test");
                    }
                }
                _ if is_listed("( ) ! -not -o -or", primary)
                    || is_listed(PLAIN, primary)
                    || is_listed(TESTS, primary) =>
                {
                    prints_names &= primary != "-ls";
                    filter.is_narrowed |= is_listed(TESTS, primary);
                    filter.tokens.push(primary);
                }
                _ => {
                    self.runs(format!("find {primary}"), Concern::UnknownOption);
                    filter.tokens.push("-o");
                }
            }
        }
        // A `-print` before the last test prints more than the whole filter lets through.
        let prints_early = filter.tokens.iter().rev().skip(1).any(|token| token.starts_with("-print"));
        let names = if prints_early { Names::default() } else { filter.names() };
        if prints_names {
            call.output.paths = roots.iter().map(|root| Word { among: Some(names.clone()), ..root.clone() }).collect();
        }
    }

    pub(super) fn xargs(&mut self, call: &mut Call) {
        let input = call.input;
        let placeholder = call.arguments.values("-I|-J").next().map(|word| word.text.clone());
        let placeholder = placeholder.or(call.arguments.has("-i|--replace").then(|| "{}".into()));
        let items = match &input.text {
            _ if call.arguments.has("-a|--arg-file|-d|--delimiter") => None,
            _ if !input.paths.is_empty() => Some(input.paths.clone()),
            Some(text)
                if !text.contains(['\'', '"', '\\'])
                    && (placeholder.is_none() && !call.arguments.has("-0|--null")
                        || !text.trim().contains(char::is_whitespace)) =>
            {
                Some(text.split_whitespace().map(Word::known).collect())
            }
            _ => None,
        };
        let items = items.unwrap_or_else(|| {
            vec![Word { certainty: Certainty::Loose, ..Word::unknown("what xargs reads", input.taint) }]
        });
        let command = if call.arguments.operands.is_empty() {
            vec![Word::known("echo")]
        } else {
            call.arguments.operands.clone()
        };
        // In batches, any item can be the last argument, which is where `cp` and `uniq` write.
        let commands: Vec<Vec<Word>> = match &placeholder {
            Some(placeholder) => items.iter().map(|item| replaced(&command, placeholder, item)).collect(),
            None if items.iter().any(|item| item.among.is_some()) => {
                // With no item at all, the command still runs once.
                vec![[command.as_slice(), &items, &items].concat(), command]
            }
            None if call.arguments.has("-n|--max-args|-L") && items.len() > 1 => {
                let singly = items.iter().map(|item| [command.as_slice(), std::slice::from_ref(item)].concat());
                singly.chain([[command.as_slice(), &items].concat()]).collect()
            }
            None => vec![[command, items].concat()],
        };
        for command in commands {
            call.output.taint |= self.program(&command, &Flow::default()).taint;
        }
    }
}

fn replaced(command: &[Word], placeholder: &str, item: &Word) -> Vec<Word> {
    let replace = |word: &Word| match word.text.as_str() {
        text if text == placeholder => item.clone(),
        text if !text.contains(placeholder) => word.clone(),
        text if item.is_known() && item.among.is_none() => word.with_text(text.replace(placeholder, &item.text)),
        text => Word::unknown(text.replace(placeholder, "$FILE"), item.taint),
    };
    command.iter().map(replace).collect()
}

impl Filter<'_> {
    fn is_conjunction(&self) -> bool {
        !self.tokens.iter().any(|token| is_listed("( ! -not -o -or", token))
    }

    /// Globs that every file that gets this far matches one of. They are known where a `-name`, or
    /// a group of nothing but alternative names, must hold whatever else does.
    fn names(&self) -> Names {
        let mut required: Option<Vec<&str>> = None;
        let mut rest = self.tokens.as_slice();
        let mut is_negated = false;
        while let Some(token) = rest.split_off_first() {
            let globs = match *token {
                "-o" | "-or" => return self.unnamed(),
                "-name" => rest.split_off_first().map(|glob| vec![*glob]),
                "(" => {
                    let Some(end) = rest.iter().position(|token| *token == ")") else { return self.unnamed() };
                    let group = rest.split_off(..=end).unwrap_or_default();
                    if group.contains(&"(") {
                        return self.unnamed();
                    }
                    let glob = |choice: &[&'_ str]| matches!(choice, ["-name", _, "-o" | "-or" | ")"]);
                    group.chunks(3).all(glob).then(|| group.iter().skip(1).step_by(3).copied().collect())
                }
                _ => None,
            };
            required = required
                .or(globs.filter(|globs| !is_negated && globs.iter().all(|glob| !glob.trim_matches('*').is_empty())));
            is_negated = matches!(*token, "!" | "-not") && !is_negated;
        }
        required.map_or_else(|| self.unnamed(), |globs| Names(globs.into_iter().map(Into::into).collect()))
    }

    /// Any file may get this far, though with a test on the way, perhaps not every one.
    fn unnamed(&self) -> Names {
        let has_name = self.tokens.windows(2).any(|pair| matches!(pair, ["-name", glob] if *glob != "*"));
        Names(if self.is_narrowed || has_name { vec!["*".into()] } else { Vec::new() })
    }
}
