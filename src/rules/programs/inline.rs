//! Code in other languages. It is never approved by rule; this only finds the plainest ways in
//! which it deletes, runs a shell or leaks, so that wrapping a command in Python does not lower the floor.

use std::path::Path;

use crate::redact::files;
use crate::rules::analyst::Analyst;
use crate::rules::value::{Flow, Secrecy, Word, is_listed};
use crate::rules::{Concern, Verb};

const RUNNERS: &str = "system popen Popen exec execSync shell_exec passthru run call check_call check_output getoutput";
/// These may be given a program and its arguments one by one.
const STARTERS: &str = "spawn spawnSync execFile execFileSync";
const DELETERS: &str = "rmtree rmSync rmdirSync rm_rf rm_r remove_tree remove_dir removedirs";
const HOME_CALLS: [&str; 5] = ["home()", "homedir()", "Dir.home", "env.HOME", "ENV{HOME}"];
const DECODERS: [&str; 7] = ["b64decode", "base64", "fromhex", "atob", "urlopen", "requests.get", "fetch("];
const NETWORK: [&str; 8] = ["requests.", "urllib", "httpx", "http.client", "socket", "fetch(", "https.", "Net::HTTP"];

/// A name that is called, and the literal strings among its arguments.
struct Invocation<'a> {
    name: &'a str,
    strings: Vec<&'a str>,
    /// From the opening parenthesis to the end of the statement.
    text: &'a str,
}

impl Analyst<'_> {
    pub(super) fn inline_code(&mut self, code: &Word, input: &Flow) {
        self.check_code(code);
        self.runs(&code.text, Concern::InlineCode);
        self.scan_for_own_paths(&code.text);
        let calls = invocations(&code.text);
        for Invocation { name, strings, text } in &calls {
            let evaluates = is_listed("exec eval Function", name);
            if evaluates && (DECODERS.iter().any(|decoder| text.contains(decoder)) || input.taint.is_foreign) {
                self.runs(&code.text, Concern::ForeignCode);
            } else if (is_listed(RUNNERS, name) || is_listed(STARTERS, name)) && !strings.is_empty() {
                match text.trim_start_matches(['(', ' ']).starts_with('[')
                    || is_listed(STARTERS, name) && text.contains('[')
                {
                    true => self.program(&strings.iter().copied().map(Word::known).collect::<Vec<_>>(), input),
                    false => self.shell(strings.first().copied().unwrap_or_default(), &[], input),
                };
            } else if is_listed(DELETERS, name) {
                let is_home = HOME_CALLS.iter().any(|call| text.contains(call))
                    && strings.iter().all(|text| *text == "os")
                    || strings.as_slice() == ["HOME"];
                match strings.as_slice() {
                    _ if is_home => self.delete(&Word::known("~"), true),
                    [path] if !text.contains(['+', '%']) && !text.contains("join") && !text.contains("(f") => {
                        self.delete(&Word::known(*path), true)
                    }
                    _ => {}
                }
            }
        }
        let opens_secret = calls
            .iter()
            .flat_map(|call| &call.strings)
            .any(|text| text.contains(['.', '/']) && !text.contains(' ') && files::is_secret(Path::new(text)));
        if (opens_secret || input.taint.secrecy == Secrecy::Contents)
            && NETWORK.iter().any(|sign| code.text.contains(sign))
        {
            self.note(Verb::Sends, &code.text, Concern::MaySendSecret);
        }
    }
}

/// The calls that stand outside strings and comments.
fn invocations(code: &str) -> Vec<Invocation<'_>> {
    const MAX_STATEMENT_BYTES: usize = 1000;
    let mut calls: Vec<Invocation> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut rest = code;
    while let Some(at) = rest.find(['\'', '"', '`', '(', ')', '#']) {
        let (before, from) = rest.split_at(at);
        rest = from.split_at(1).1;
        match from.chars().next() {
            Some('(') => {
                let name =
                    before.trim_end().rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
                let text = crate::text::head(from, MAX_STATEMENT_BYTES).split(['\n', ';']).next().unwrap_or_default();
                open.push(calls.len());
                calls.push(Invocation { name, strings: Vec::new(), text });
            }
            Some(')') => drop(open.pop()),
            Some('#') => rest = rest.split_once('\n').unwrap_or_default().1,
            _ => {
                let quote =
                    ["\"\"\"", "'''"].into_iter().find(|quote| from.starts_with(quote)).unwrap_or(from.split_at(1).0);
                let body = from.split_at(quote.len()).1;
                let end = body
                    .match_indices(quote)
                    .map(|(end, _)| end)
                    .find(|end| !body.split_at(*end).0.ends_with('\\'))
                    .unwrap_or(body.len());
                for index in open.iter().rev().take(3) {
                    calls.get_mut(*index).into_iter().for_each(|call| call.strings.push(body.split_at(end).0));
                }
                rest = body.get(end + quote.len()..).unwrap_or_default();
            }
        }
    }
    calls
}
