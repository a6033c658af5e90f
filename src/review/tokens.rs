//! Counts `cl100k` tokens, which are an estimate for most providers and err on the high side.
//!
//! Every hook call is a new process, and tiktoken's own tables take ten times as long to load as all
//! the rest of a review. So its merge is given only the entries that a piece of text can use, from a
//! table that `build.rs` has made.

use std::collections::HashMap;
use std::sync::LazyLock;

use fst::raw::{Fst, Output};
use regex::Regex;

/// The merge takes quadratic time. Cutting a longer piece adds at most a few tokens to it.
const MAX_PIECE_BYTES: usize = 256;

static RANKS: LazyLock<Option<Fst<&[u8]>>> =
    LazyLock::new(|| Fst::new(&include_bytes!(concat!(env!("OUT_DIR"), "/cl100k.fst"))[..]).ok());
/// No token spans two of these pieces.
static PIECE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(?:'(?i:[sdmt]|ll|ve|re)|[^\r\n\pL\pN]?\pL+|\d{1,3}|\pN| ?[^\s\pL\pN]+[\r\n]*|\s*[\r\n]|\s+)").ok()
});

pub(super) fn tokens(mut text: &str) -> usize {
    let Some((ranks, piece)) = RANKS.as_ref().zip(PIECE.as_ref()) else { return text.len() };
    let (mut total, mut counted) = (0, HashMap::new());
    while let Some(found) = piece.find(crate::text::head(text, MAX_PIECE_BYTES)).map(|found| found.as_str()) {
        // The last of several spaces belongs to the word after it.
        let is_before_word =
            found.len() < text.len() && found.chars().all(char::is_whitespace) && !found.ends_with(['\r', '\n']);
        let last = found.char_indices().next_back().map(|(at, _)| at).filter(|at| is_before_word && *at > 0);
        let (piece, rest) = text.split_at(last.unwrap_or(found.len()));
        total += *counted
            .entry(piece)
            .or_insert_with(|| if ranks.contains_key(piece) { 1 } else { merged(piece.as_bytes(), ranks) });
        text = rest;
    }
    total
}

fn merged<'a>(piece: &[u8], ranks: &'a Fst<&[u8]>) -> usize {
    let starting = |from: &[u8]| {
        let step = |(node, sum): &mut (fst::raw::Node<'a>, Output), (byte, length): (&u8, usize)| {
            let next = node.transition(node.find_input(*byte)?);
            (*node, *sum) = (ranks.node(next.addr), sum.cat(next.out));
            Some(
                from.get(..length)
                    .filter(|_| node.is_final())
                    .map(|token| (token.to_vec(), sum.cat(node.final_output()).value() as u32)),
            )
        };
        from.iter().zip(1..).scan((ranks.root(), Output::zero()), step).flatten().collect::<Vec<_>>()
    };
    let usable = (0..piece.len()).flat_map(|at| starting(piece.split_at(at).1)).collect();
    tiktoken_rs::byte_pair_split(piece, &usable).len()
}

#[test]
fn the_count_is_tiktokens() {
    let whole = |text: &str| tiktoken_rs::cl100k_base_singleton().encode_ordinary(text).len();
    let files = [
        include_str!("../../README.zh.md"),
        include_str!("../../prompts/policy-template.md"),
        include_str!("budget.rs"),
    ];
    files.iter().for_each(|text| assert_eq!(tokens(text), whole(text)));
    let parts = ["word", " ", "  ", "'ll", "审批", "\n", "\r\n", "\t", "Zq8x+", "12345", "\u{200b}", "🙂", "é", "();"];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..500 {
        let text: String = (0..random.usize(..30)).map(|_| random.choice(parts).unwrap()).chain(["."]).collect();
        assert_eq!(tokens(&text), whole(&text), "{text:?}");
    }
}
