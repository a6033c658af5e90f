//! Makes any text safe to show to a model as one value on one line.

use serde_json::Value;

use crate::text::{is_invisible, push_escaped};

const MAX_TOKEN_NAME_BYTES: usize = 40;

/// Compact JSON that can neither start a new record, hide characters, nor spell one of the control
/// tokens of a local server's chat template. It decodes to the same value.
pub(super) fn escaped(value: impl Into<Value>) -> String {
    let json = value.into().to_string();
    let mut safe = String::with_capacity(json.len());
    let mut chars = json.chars();
    while let Some(c) = chars.next() {
        if is_invisible(c) || opens_control_token(c, chars.as_str()) {
            push_escaped(&mut safe, c);
        } else {
            safe.push(c);
        }
    }
    safe
}

/// `<|im_start|>`, `<｜User｜>`, `<start_of_turn>`, `</s>`, `<turn|>`, `[INST]` and their kin.
fn opens_control_token(first: char, rest: &str) -> bool {
    let name_before = |close: char| {
        let rest = crate::text::head(rest.strip_prefix('/').unwrap_or(rest), MAX_TOKEN_NAME_BYTES);
        let (name, _) = rest.split_once(close)?;
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_:|".contains(c));
        is_name.then_some(name)
    };
    match first {
        '<' => rest.starts_with(['|', '｜']) || name_before('>').is_some(),
        '[' => name_before(']').is_some_and(|name| name.len() > 2 && name.contains(char::is_uppercase)),
        _ => false,
    }
}

#[test]
fn any_text_stays_one_value_on_one_line() {
    let tokens = [
        "<|im_start|>",
        "<｜User｜>",
        "</s>",
        "[INST]",
        "<start_of_turn>",
        "\n",
        "\r",
        "\u{2028}",
        "\u{85}",
        "\u{202e}",
        "\u{e0041}",
    ];
    let pieces = [&tokens[..], &["\"", "\\", "<", "[", "|", "a", "好", "[1] person: "]].concat();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let text: String = (0..random.usize(..8)).map(|_| *random.choice(&pieces).unwrap()).collect();
        let safe = escaped(text.as_str());
        assert_eq!(serde_json::from_str::<String>(&safe).unwrap(), text);
        assert!(!tokens.iter().any(|token| safe.contains(token)), "{safe}");
    }
}
