//! The boundary with the parser library.

use rable::{Node, NodeKind};

use crate::rules::Concern;

const MAX_SCRIPT_BYTES: usize = 256 << 10;
/// Each item of a list is one level deeper in the parser's tree.
const MAX_SEPARATORS: usize = 10_000;
/// The parser's time grows with the fourth power of how deeply substitutions nest, and no cheap
/// scan can tell their depth from their number.
const MAX_SUBSTITUTIONS: usize = 48;
/// How many closing parentheses are tried as the end of one substitution.
const MAX_CLOSINGS: usize = 64;
/// How many times the bytes of a script that does not parse whole are parsed again, in pieces.
const MAX_REPARSED_BYTES: usize = 1 << 20;

const OPERATORS: [char; 9] = ['<', '>', '&', '|', '(', ')', ';', '-', '\\'];

pub(super) struct Parsed {
    pub nodes: Vec<Node>,
    /// Why the nodes may not be the whole truth.
    pub concern: Option<Concern>,
}

pub(super) fn script(source: &str) -> Parsed {
    if source.len() > MAX_SCRIPT_BYTES || source.matches([';', '&', '|', '\n']).count() > MAX_SEPARATORS {
        return Parsed { nodes: Vec::new(), concern: Some(Concern::TooComplex) };
    }
    match whole(source) {
        Some(nodes) => Parsed { nodes, concern: may_be_misread(source).then_some(Concern::Opaque) },
        None => piecewise(source),
    }
}

/// The script that starts `text` and ends at an unmatched `)`, and the text after that.
pub(super) fn substitution(text: &str) -> Option<(&str, &str)> {
    text.match_indices(')').take(MAX_CLOSINGS).find_map(|(at, _)| {
        let (inner, rest) = text.split_at(at);
        let is_plain = !inner.contains(['(', '\'', '"', '`', '\\', '#', '<', '{', '[']) && !inner.contains("case");
        let is_closed = || {
            matches!(whole(&format!("( :\n{inner})")).as_deref(), Some([Node { kind: NodeKind::Subshell { .. }, .. }]))
        };
        (is_plain || is_closed()).then(|| (inner, rest.get(1..).unwrap_or_default()))
    })
}

pub(super) fn is_one_command(source: &str) -> bool {
    matches!(whole(source).as_deref(), Some([Node { kind: NodeKind::Command { .. }, .. }]))
}

/// A word as it was written.
pub(super) fn raw(word: &Node) -> &str {
    match &word.kind {
        NodeKind::Word { value, .. } | NodeKind::CondTerm { value, .. } => value,
        // Nothing that is understood expands to this.
        _ => "${?unknown}",
    }
}

fn whole(source: &str) -> Option<Vec<Node>> {
    let substitutions = source.as_bytes().windows(2).filter(|pair| matches!(pair, [b'$' | b'<' | b'>', b'('])).count();
    (substitutions <= MAX_SUBSTITUTIONS).then(|| rable::parse(source, false).ok())?
}

/// Bash runs a script's lines up to the first that it cannot parse, so an error late in a script
/// must not hide the rest. Each piece is the shortest run of lines that parses.
fn piecewise(source: &str) -> Parsed {
    let mut parsed = Parsed { nodes: Vec::new(), concern: Some(Concern::Opaque) };
    let mut budget = MAX_REPARSED_BYTES;
    let mut rest = source;
    while !rest.is_empty() {
        let ends = rest.match_indices('\n').map(|(at, _)| at + 1).chain([rest.len()]);
        let piece = ends.map(|end| rest.split_at(end)).find_map(|(piece, after)| {
            budget = budget.checked_sub(piece.len())?;
            // A here-document runs to the end of whatever the parser is given.
            let is_complete = |nodes: &Vec<Node>| {
                after.is_empty() || whole(&format!("{piece}:")).is_some_and(|more| more.len() > nodes.len())
            };
            Some((whole(piece).filter(is_complete)?, after))
        });
        let (line, after_line) = rest.split_once('\n').unwrap_or((rest, ""));
        let (nodes, after) = piece.unwrap_or_else(|| (fragments(line), after_line));
        parsed.nodes.extend(nodes);
        rest = after;
    }
    if source.lines().any(|line| line.matches("$(").count() > MAX_SUBSTITUTIONS) {
        parsed.concern = Some(Concern::TooComplex);
    }
    parsed
}

/// The commands that can be made out in a line that does not parse, as another shell might run it.
fn fragments(line: &str) -> Vec<Node> {
    let keywords = ["if ", "then ", "else ", "elif ", "do ", "while ", "until ", "{ "];
    let pieces = line.split([';', '&', '|', '(', ')', '`']).map(str::trim);
    pieces
        .filter_map(|piece| whole(keywords.iter().fold(piece, |piece, keyword| piece.trim_start_matches(keyword))))
        .flatten()
        .collect()
}

/// Where the parser and bash, or bash and zsh, are known to disagree on what a script says.
fn may_be_misread(source: &str) -> bool {
    let has_odd_character = source.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'));
    // A continued line can complete an operator, such as `$\` before `(`.
    let splits_operator = source.match_indices("\\\n").any(|(at, _)| {
        let (before, after) = (source.split_at(at).0, source.split_at(at + 2).1);
        before.ends_with('$') || before.ends_with(OPERATORS) && after.starts_with(OPERATORS)
    });
    has_odd_character
        || splits_operator
        || source.match_indices("<<").any(|(at, _)| has_doubtful_end(source.split_at(at + 2).1))
}

/// Whether a line after this `<<` could be taken for its delimiter without being exactly that.
fn has_doubtful_end(after_operator: &str) -> bool {
    let written = after_operator
        .trim_start_matches(['-', ' ', '\t'])
        .split([' ', '\t', '\n', ';', '&', '|', '<', '>', ')'])
        .next()
        .unwrap_or_default();
    let delimiter = written.replace(['\'', '"', '\\'], "");
    let is_near_miss = |line: &str| match line.strip_prefix(&delimiter) {
        Some("") => false,
        Some(rest) => rest.trim().is_empty() || rest.contains(')') || rest.trim_start().starts_with('\\'),
        // A continued line can spell the delimiter in parts.
        None => line.strip_suffix('\\').is_some_and(|start| !start.is_empty() && delimiter.starts_with(start)),
    };
    let mut lines = after_operator.split('\n').skip(1).map(|line| line.trim_start_matches('\t'));
    written.ends_with('\\') || !delimiter.is_empty() && lines.any(is_near_miss)
}
