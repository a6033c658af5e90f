//! The generated schemas and completions.

use serde_json::Value;

use crate::harness::*;

fn schema(format: &str) -> Value {
    serde_json::from_str(&Scratch::new().run(&["schema", format], "").stdout).unwrap()
}

fn keys(schema: &Value) -> Vec<String> {
    match schema {
        Value::Object(fields) => {
            let own =
                fields.get("properties").and_then(Value::as_object).into_iter().flat_map(|own| own.keys().cloned());
            own.chain(fields.values().flat_map(keys)).collect()
        }
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn the_manual_names_every_key_of_every_schema() {
    let (requests, eval) = (include_str!("../../docs/requests.md"), include_str!("../../docs/eval.md"));
    let config = [
        include_str!("../../docs/configuration.md"),
        include_str!("../../docs/approvals.md"),
        include_str!("../../docs/runner.md"),
    ];
    for (format, pages, known) in [
        ("request", requests.into(), "transcript"),
        ("decision", requests.into(), "decided_by"),
        ("config", config.concat(), "api_key_env"),
        ("case", [requests, eval].concat(), "expected"),
    ] {
        let (keys, pages): (_, String) = (keys(&schema(format)), pages);
        assert!(keys.iter().any(|key| key == known));
        let words: Vec<&str> = pages.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        assert_eq!(keys.iter().filter(|key| !words.contains(&key.as_str())).collect::<Vec<_>>(), [""; 0], "{format}");
    }
}

#[test]
fn bash_completes_a_command() {
    let scratch = Scratch::new();
    scratch.write("assent.bash", scratch.run(&["completions", "bash"], "").stdout);
    scratch.shell("bash -c '. ./assent.bash; COMP_WORDS=(assent inb) COMP_CWORD=1; _assent assent inb assent; echo $COMPREPLY > reply'");
    assert_eq!(scratch.read("reply"), "inbox\n");
}
