//! awk programs that only print.

use super::Call;
use crate::rules::analyst::Analyst;
use crate::rules::paths::Reach;

/// The ways out of awk besides redirected output. They count even inside a string.
const WAYS_OUT: [&str; 9] = ["system", "getline", "ENVIRON", "ARGV", "ARGC", "SYMTAB", "@", "extension", "\\\n"];

impl Analyst<'_> {
    pub(super) fn awk(&mut self, call: &mut Call) {
        let mut operands = call.arguments.operands.as_slice();
        if !call.arguments.has("-f|--file")
            && let Some(program) = operands.split_off_first()
            && (!program.is_known() || !only_prints(&program.text))
        {
            self.inline_code(program, call.input);
        }
        let is_assignment = |text: &str| {
            text.split_once('=')
                .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_'))
        };
        for file in operands.iter().filter(|operand| !is_assignment(&operand.text)) {
            call.output.taint |= self.read_operand(file, &Reach::File, call.input).taint;
        }
    }
}

fn only_prints(program: &str) -> bool {
    !WAYS_OUT.iter().any(|word| program.contains(word))
        && !program.match_indices("print").any(|(at, _)| may_redirect(program.split_at(at).1))
}

/// Whether the statement that starts here may hold a `>` or a `|` outside its strings.
fn may_redirect(statement: &str) -> bool {
    let mut in_string = false;
    let mut chars = statement.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => in_string = !in_string,
            '\\' => drop(chars.next()),
            _ if in_string => {}
            ';' | '}' => return false,
            '>' | '|' => return true,
            // A regular expression or a comment could hold a quote, so strings cannot be told from here on.
            '/' | '#' => return chars.as_str().contains(['>', '|']),
            _ => {}
        }
    }
    false
}
