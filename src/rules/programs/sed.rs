//! sed scripts, which can also read files, write files and run commands.

use std::str::Chars;

use super::Call;
use crate::rules::Concern;
use crate::rules::analyst::Analyst;
use crate::rules::paths::{Reach, Write};
use crate::rules::value::{Flow, Word};

/// What a script does beyond editing its stream.
enum Extra<'a> {
    Reads(&'a str),
    Writes(&'a str),
    Runs(&'a str),
}

impl Analyst<'_> {
    pub(super) fn sed(&mut self, call: &mut Call) {
        let in_place = call.arguments.has("-i|--in-place");
        let mut operands = call.arguments.operands.as_slice();
        // On macOS, `-i` takes the suffix of the backup as its own argument.
        if in_place && operands.first().is_some_and(|word| word.text.is_empty()) {
            operands.split_off_first();
        }
        let mut scripts: Vec<&Word> = call.arguments.values("-e|--expression").collect();
        if scripts.is_empty() && !call.arguments.has("-f|--file") {
            scripts.extend(operands.split_off_first());
        }
        let is_plain_suffix = |suffix: &Word| suffix.text.starts_with(['.', '~']) && !suffix.text.contains(['/', '*']);
        if !call.arguments.values("-i|--in-place").all(is_plain_suffix) {
            self.runs("sed -i", Concern::UnknownOption);
        }

        let text = scripts.iter().map(|script| script.text.as_str()).collect::<Vec<_>>().join("\n");
        let mut extras = Vec::new();
        if parse(&text, &mut extras).is_none() || !scripts.iter().all(|script| script.is_known()) {
            self.runs(&text, Concern::InlineCode);
        }
        for extra in extras {
            match extra {
                Extra::Reads(file) => {
                    call.output.taint |= self.read_operand(&Word::known(file), &Reach::File, call.input).taint
                }
                Extra::Writes(file) => {
                    self.write(&Word::known(file), Write::Replace, &Flow::tainted(call.output.taint))
                }
                Extra::Runs(command) => {
                    self.runs(&text, Concern::InlineCode);
                    self.shell(command, &[], &Flow::default());
                }
            }
        }
        let drops_all = call.arguments.has("-n|--quiet|--silent") || matches!(text.trim(), "d" | "1,$d" | "q" | "Q");
        for file in operands {
            call.output.taint |= self.read_operand(file, &Reach::File, call.input).taint;
            if in_place {
                self.write(file, if drops_all { Write::Clobber } else { Write::Change }, &Flow::default());
            }
        }
    }
}

/// `None` at the first thing that is not understood.
fn parse<'a>(script: &'a str, extras: &mut Vec<Extra<'a>>) -> Option<()> {
    let mut chars = script.chars();
    while let Some(command) = chars.next() {
        match command {
            '0'..='9' | '$' | ',' | '+' | '~' | '!' | 'I' | ' ' | '\t' | '\n' | ';' | '{' | '}' => {}
            'p' | 'P' | 'd' | 'D' | 'n' | 'N' | 'g' | 'G' | 'h' | 'H' | 'x' | 'l' | 'q' | 'Q' | '=' | 'z' => {}
            '/' => skip_part(&mut chars, '/', true)?,
            '\\' => chars.next().and_then(|delimiter| skip_part(&mut chars, delimiter, true))?,
            's' | 'y' => {
                let delimiter = chars.next().filter(|delimiter| !"\\\n[".contains(*delimiter))?;
                skip_part(&mut chars, delimiter, command == 's')?;
                skip_part(&mut chars, delimiter, false)?;
                // The flags `w` and `e` are read on as the commands of those names.
                chars = chars
                    .as_str()
                    .trim_start_matches(|flag: char| flag.is_ascii_digit() || "gpiImM \t".contains(flag))
                    .chars();
                chars.clone().next().is_none_or(|next| ";}\nwe".contains(next)).then_some(())?;
            }
            ':' | 'b' | 't' | 'T' => {
                chars = chars
                    .as_str()
                    .trim_start_matches(' ')
                    .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
                    .chars()
            }
            'a' | 'i' | 'c' => {
                // Text runs to the end of its line, or on past one that ends in a backslash.
                while rest_of_line(&mut chars).chars().rev().take_while(|c| *c == '\\').count() % 2 == 1 {}
            }
            '#' => drop(rest_of_line(&mut chars)),
            'r' | 'R' => extras.push(Extra::Reads(rest_of_line(&mut chars).trim_start())),
            'w' | 'W' => extras.push(Extra::Writes(rest_of_line(&mut chars).trim_start())),
            'e' => extras.push(Extra::Runs(rest_of_line(&mut chars))),
            _ => return None,
        }
    }
    Some(())
}

/// Skips to the next `delimiter`. Versions of sed differ on whether one inside brackets counts.
fn skip_part(chars: &mut Chars, delimiter: char, is_pattern: bool) -> Option<()> {
    let mut bracket_from = None;
    for position in 0.. {
        match chars.next()? {
            found if found == delimiter => return bracket_from.is_none().then_some(()),
            '\\' if bracket_from.is_none() => drop(chars.next()?),
            '[' if is_pattern && bracket_from.is_none() => {
                bracket_from = Some(position + usize::from(chars.as_str().starts_with('^')))
            }
            '[' if bracket_from.is_some() && chars.as_str().starts_with([':', '.', '=']) => {
                let (class, rest) = chars.as_str().split_once(":]")?;
                class.chars().skip(1).all(char::is_alphabetic).then_some(())?;
                *chars = rest.chars();
                bracket_from = Some(0).filter(|_| position > 0);
            }
            // A `]` that comes first is an ordinary member.
            ']' => bracket_from = bracket_from.filter(|from| position == from + 1),
            _ => {}
        }
    }
    None
}

fn rest_of_line<'a>(chars: &mut Chars<'a>) -> &'a str {
    let (line, rest) = chars.as_str().split_once('\n').unwrap_or((chars.as_str(), ""));
    *chars = rest.chars();
    line
}
