//! Small programs whose output can be known, so that what is built from it can be followed.

use std::path::Path;

use super::Call;
use crate::rules::analyst::Analyst;
use crate::rules::paths::{Reach, Write, temp_folder};
use crate::rules::value::{Certainty, Flow, Taint, Word, is_listed};
use crate::rules::{Concern, Verb};

impl Call<'_> {
    pub(super) fn prints(&mut self, line: impl AsRef<Path>) {
        self.output.text = Some(format!("{}\n", line.as_ref().display()));
    }
}

pub(super) fn echo(call: &mut Call) {
    let operands = call.arguments.operands.as_slice();
    let flags = operands.iter().take_while(|word| is_listed("-n -e -E -ne -en", &word.text)).count();
    let line = Word::joined(operands.get(flags..).unwrap_or_default());
    let has = |letter| operands.iter().take(flags).any(|flag| flag.text.contains(letter));
    // Without `-e`, shells differ on what a backslash means.
    let text = unescape(&line.text, &mut call.output.taint)
        .filter(|_| line.is_known() && (has('e') || !line.text.contains('\\')));
    call.output.text = text.map(|text| if has('n') { text } else { text + "\n" });
}

pub(super) fn dirname(call: &mut Call) {
    if let [path] = call.arguments.operands.as_slice()
        && let Some(parent) = Path::new(&path.text)
            .parent()
            .filter(|_| path.is_known() && path.among.is_none() && !path.text.ends_with('.'))
    {
        let parent = if parent.as_os_str().is_empty() { Path::new(".") } else { parent }.to_owned();
        call.prints(parent);
    }
}

/// Text that is spelt in numbers, as in `\x72\x6d`, counts as encoded.
fn unescape(text: &str, taint: &mut Taint) -> Option<String> {
    let plain = text.replace("\\n", "\n").replace("\\t", "\t");
    taint.is_foreign |=
        plain.split('\\').skip(1).any(|after| after.starts_with(|c: char| c.is_ascii_digit() || "xu".contains(c)));
    (!plain.contains('\\')).then_some(plain)
}

impl Analyst<'_> {
    pub(super) fn cat(&mut self, call: &mut Call) {
        let operands = call.arguments.operands.clone();
        let contents: Vec<Flow> =
            operands.iter().map(|file| self.read_operand(file, &Reach::File, call.input)).collect();
        call.output = match contents.as_slice() {
            [] if call.arguments.options.is_empty() => call.input.clone(),
            [only] if call.arguments.options.is_empty() => only.clone(),
            all => Flow::tainted(all.iter().map(|content| content.taint).chain([call.output.taint]).collect()),
        };
    }

    /// `-v` and `%n` assign to a variable, whose name can hold code.
    pub(super) fn printf(&mut self, call: &mut Call) {
        let operands = call.arguments.operands.as_slice();
        let operands = operands.strip_prefix(&[Word::known("--")]).unwrap_or(operands);
        let Some((format, values)) = operands.split_first() else { return };
        let conversions =
            format.text.split('%').skip(1).filter_map(|rest| rest.chars().find(char::is_ascii_alphabetic));
        let conversions: String = conversions.collect();
        // zsh evaluates a number's argument as arithmetic.
        let evaluates = conversions.contains(|c| c != 's')
            && values.iter().any(|value| !value.is_known() || value.text.contains('['));
        if !format.is_known() || format.text.starts_with("-v") || conversions.contains(['n', 'l', 'h']) || evaluates {
            self.runs(format!("printf {}", format.text), Concern::UnknownOption);
        }
        let is_simple = format.is_known()
            && values.iter().all(Word::is_known)
            && format.text.matches('%').count() == format.text.matches("%s").count();
        let Some(template) = unescape(&format.text, &mut call.output.taint).filter(|_| is_simple) else { return };
        let fill = |values: &[Word]| {
            let values = values.iter().map(|value| value.text.as_str()).chain(std::iter::repeat(""));
            template.split("%s").zip(values).map(|(literal, value)| format!("{literal}{value}")).collect::<String>()
        };
        call.output.text = Some(match template.matches("%s").count() {
            slots if slots == 0 || values.is_empty() => fill(&[]),
            slots => values.chunks(slots).take(100).map(fill).collect(),
        })
        .filter(|_| values.len() <= 100);
    }

    /// `test -v` evaluates a subscript, so an unknown word may stand only where no operator can.
    pub(super) fn test(&mut self, call: &mut Call) {
        let words: Vec<&Word> = call.arguments.operands.iter().filter(|word| !is_listed("] !", &word.text)).collect();
        for clause in words.split(|word| is_listed("-a -o", &word.text)) {
            let is_tight =
                clause.iter().all(|word| word.certainty != Certainty::Loose || is_listed("$? $#", &word.text));
            match clause {
                [operator, _] if is_tight && is_listed("-n -z -t", &operator.text) => {}
                [operator, path] if is_tight && is_listed("-e -f -d -s -r -w -x -L -h -p -S", &operator.text) => {
                    self.list(path)
                }
                [_, operator, _] if is_tight && is_listed("= == != -eq -ne -lt -le -gt -ge", &operator.text) => {}
                [_] | [] if is_tight => {}
                _ => self.runs(format!("test {}", Word::joined(&call.arguments.operands).text), Concern::UnknownOption),
            }
        }
        call.output.text = Some(String::new());
    }

    pub(super) fn pwd(&mut self, call: &mut Call) {
        if let Some(cwd) = &self.context.cwd {
            call.prints(cwd);
        }
    }

    /// The name is random, so it stands for a path that nothing else has.
    pub(super) fn mktemp(&mut self, call: &mut Call) {
        let template = call.arguments.operands.first().filter(|_| !call.arguments.has("-t"));
        let name = template.map_or_else(
            || temp_folder().join("tmp.XXXXXX").to_string_lossy().into_owned(),
            |template| template.text.clone(),
        );
        let folder = call.arguments.values("-p").last();
        let name = folder.map_or(name, |folder| {
            format!("{}/{}", folder.text, template.map_or("tmp.XXXXXX", |template| &template.text))
        });
        let parts: Vec<Word> = template.into_iter().chain(folder).cloned().collect();
        let word = Word::joined(&parts).with_text(format!("{name}{}", self.found.commands.len()));
        self.write(&word, Write::Change, &Flow::default());
        if let Some(path) = self.locate(&word) {
            call.prints(&path);
            self.made.extend(call.arguments.has("-d|--directory").then_some(path));
        }
    }

    /// Agents find a dependency's source through these.
    pub(super) fn go_env(&mut self, call: &mut Call) {
        let is_moved =
            ["GOPATH", "GOMODCACHE", "GOROOT", "GOENV"].iter().any(|name| self.context.variables.get(name).is_some());
        let gopath = std::env::var_os("GOPATH").map(Into::into).or_else(|| Some(self.place.home.as_ref()?.join("go")));
        match (call.arguments.operands.as_slice(), gopath.filter(|_| !is_moved)) {
            ([name], Some(gopath)) if name.text == "GOPATH" => call.prints(gopath),
            // Wherever Go itself is installed, it is a toolchain, and this stands for it.
            ([name], Some(_)) if name.text == "GOROOT" => call.prints("/usr/local/go"),
            ([name], Some(gopath)) if name.text == "GOMODCACHE" => call.prints(gopath.join("pkg/mod")),
            // The addresses of proxies may hold passwords.
            (names, _) if names.is_empty() || names.iter().any(|name| is_listed("GOPROXY GOAUTH", &name.text)) => {
                self.note(Verb::Reads, "Go's settings", Concern::Secret);
            }
            _ => {}
        }
    }

    /// A filter can print the environment, and load code from a file.
    pub(super) fn jq(&mut self, filter: &Word, call: &mut Call) {
        let is_word = |c: char| c.is_alphanumeric() || "_.".contains(c);
        let names = |wanted: &str| filter.text.split(|c| !is_word(c)).any(|word| is_listed(wanted, word));
        if names("env env.* ENV ENV.* strenv envsubst") {
            call.output.taint |= self.whole_environment().taint;
        }
        if !filter.is_known() || names("import include load load_* eval system") {
            self.runs(&filter.text, Concern::InlineCode);
        }
    }

    /// jq's `--arg` takes two words, and yq's filter is optional, which a table cannot say. So each operand is judged as a filter, and each that names a file as a file.
    pub(super) fn jq_with_values(&mut self, call: &mut Call) {
        for operand in call.arguments.operands.clone() {
            self.jq(&operand, call);
            let path = self.context.cwd.as_ref().map(|cwd| cwd.join(&operand.text));
            let is_file =
                |path: std::path::PathBuf| path.exists() && !path.is_dir() || operand.text.starts_with(['/', '~']);
            if path.is_none_or(is_file) || self.has_changed_things() && !operand.text.contains(' ') {
                call.output.taint |= self.read_operand(&operand, &Reach::File, call.input).taint;
            }
        }
    }

    pub(super) fn apply_patch(&mut self, call: &mut Call) {
        let patch = call.arguments.operands.first().cloned().unwrap_or_else(|| call.input.word("its input"));
        self.check_code(&patch);
        self.patch(&patch.text);
    }
}
