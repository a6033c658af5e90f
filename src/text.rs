//! Small operations on text that came from someone else.

use std::fmt::Write;
use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};

/// Writes control, invisible and direction-changing characters as `\uXXXX`, so that text can
/// neither drive a terminal nor hide part of itself. Compact JSON stays valid and equal.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_invisible(c) {
            push_escaped(&mut shown, c);
        } else {
            shown.push(c);
        }
    }
    shown
}

pub(crate) fn push_escaped(text: &mut String, c: char) {
    for unit in c.encode_utf16(&mut [0; 2]) {
        let _ = write!(text, "\\u{unit:04x}");
    }
}

pub(crate) fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{180E}' | '\u{3164}'
            | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
            | '\u{FEFF}' | '\u{FFA0}' | '\u{FFF9}'..='\u{FFFB}' | '\u{E0000}'..='\u{E0FFF}')
}

/// Reads text as editors save it: UTF-8, or whatever its byte order mark says.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// Reads a regular file of at most `limit` bytes. A pipe or a device is refused, not waited for.
pub(crate) fn read_file(path: &std::path::Path, limit: u64) -> io::Result<String> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    if metadata.len() > limit {
        return Err(io::Error::other(format!("larger than {limit} bytes")));
    }
    io::read_to_string(decoded(std::fs::File::open(path)?.take(limit))).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => io::Error::new(error.kind(), "it is not UTF-8; save it in that encoding"),
        _ => error,
    })
}

/// The first `bytes` bytes, to a character boundary.
pub(crate) fn head(text: &str, bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(bytes)).0
}

/// The last `bytes` bytes, to a character boundary.
pub(crate) fn tail(text: &str, bytes: usize) -> &str {
    text.split_at(text.ceil_char_boundary(text.len().saturating_sub(bytes))).1
}

/// At most `bytes` bytes, and an ellipsis if there was more.
pub(crate) fn clip(text: &str, bytes: usize) -> String {
    format!("{}{}", head(text, bytes), if text.len() > bytes { "…" } else { "" })
}

/// A 128-bit name for a JSON value, whatever the order of its keys.
pub(crate) fn digest(mut value: serde_json::Value) -> String {
    value.sort_all_objects();
    Sha256::digest(value.to_string()).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

/// The text up to the `close` that matches an `open` before it, and the text after that.
pub(crate) fn closing(text: &str, open: char, close: char) -> Option<(&str, &str)> {
    let mut depth = 1;
    let at = text.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth == 0
    })?;
    Some((text.split_at(at).0, text.split_at(at + 1).1))
}
