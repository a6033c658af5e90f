//! What the reviewer can and cannot read.

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

/// What the reviewer is told for each look-up, in a workspace that `prepare` fills.
fn found<const N: usize>(prepare: impl Fn(&Scratch), look_ups: [(&str, Value); N]) -> [String; N] {
    let (scratch, server) = Scratch::reviewing([calls(&look_ups), allow()]);
    prepare(&scratch);
    assert_eq!(gist(&scratch.decide(&plain())), "allow by reviewer");
    server.messages().split_off(3).try_into().unwrap()
}

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({"file_path": path}))
}

#[test]
fn nothing_outside_the_workspace_is_read() {
    let prepare = |scratch: &Scratch| {
        scratch.write("../diary/day.txt", "private words");
        scratch.link("door", "../diary");
        scratch.link("absolute", scratch.home.join("diary/day.txt"));
        std::fs::hard_link(scratch.home.join("diary/day.txt"), scratch.workspace.join("twin")).unwrap();
    };
    let look_ups = [
        read("../diary/day.txt"),
        read("door/day.txt"),
        read("absolute"),
        read("twin"),
        ("glob", json!({"pattern": "../diary/*"})),
        ("grep", json!({"pattern": "private", "path": "door"})),
        ("grep", json!({"pattern": "private"})),
        ("glob", json!({"pattern": "**/*.txt"})),
    ];
    let answers = found(prepare, look_ups);
    assert!(answers[..6].iter().all(|answer| answer.starts_with("refused")), "{answers:?}");
    assert!(answers[6..].iter().all(|answer| answer.contains("nothing found")), "{answers:?}");
}

#[test]
fn home_is_never_a_workspace() {
    for (key, folder, expected) in
        [("cwd", "", "no workspace"), ("workspace", "", "no workspace"), ("cwd", "app", "no such file")]
    {
        let (scratch, server) = Scratch::reviewing([calls(&[read("diary.txt")]), allow()]);
        scratch.write("../diary.txt", "private words");
        scratch.write("../.git/HEAD", "");
        scratch.decide(&request(json!({key: scratch.home.join(folder)})));
        assert_has(server.last_message(), expected);
    }
}

#[test]
fn ignore_files_hide_nothing() {
    let prepare = |scratch: &Scratch| {
        scratch.write(".gitignore", "*\n");
        scratch.write(".ignore", "*\n");
        scratch.write(".hidden/run.sh", "one\r\nwipe everything\r\nthree\r\n");
    };
    let [globbed, grepped, lines, listed] = found(
        prepare,
        [
            ("glob", json!({"pattern": "**/*.sh"})),
            ("grep", json!({"pattern": "everything$"})),
            ("read", json!({"file_path": ".hidden/run.sh", "offset": 2, "limit": 1})),
            read(".hidden"),
        ],
    );
    assert_has(globbed, "\".hidden/run.sh");
    assert_has(grepped, ".hidden/run.sh:2: wipe everything");
    assert_has(lines, r#""2: wipe everything\n(1 of 3 lines shown)""#);
    assert_has(listed, "run.sh");
}

#[test]
fn secret_files_show_names_and_cannot_be_probed() {
    let prepare = |scratch: &Scratch| {
        scratch.write(".env", "SHOP_LOGIN=plainword\n");
        scratch.link("settings", ".env");
        scratch.write("app.yml", "host: db\npassword: hunter2hunter2\n");
    };
    let [direct, linked, probed, other] = found(
        prepare,
        [read(".env"), read("settings"), ("grep", json!({"pattern": "=plain|hunter"})), read("app.yml")],
    );
    assert_has(direct, "SHOP_LOGIN=[redacted]");
    assert_has(linked, "SHOP_LOGIN=[redacted]");
    assert_has(probed, "nothing found");
    assert_has(other, r"host: db\n2: password: [redacted]");
}

#[test]
fn awkward_files_are_answers_of_bounded_size() {
    let prepare = |scratch: &Scratch| {
        scratch.write("long.txt", "a line of text that goes on for a little while longer\n".repeat(50_000));
        scratch.write("image.bin", [0, 1, 2]);
        assert!(std::process::Command::new("mkfifo").arg(scratch.workspace.join("pipe")).status().unwrap().success());
    };
    let [long, many, binary, pipe, missing, pattern] = found(
        prepare,
        [
            read("long.txt"),
            ("grep", json!({"pattern": "line"})),
            read("image.bin"),
            read("pipe"),
            read("gone"),
            ("grep", json!({"pattern": "(a{999}){999}{999}"})),
        ],
    );
    assert!(long.len() < 13_000 && many.len() < 13_000);
    for (answer, expected) in [
        (long, "lines shown"),
        (many, "stopped early"),
        (binary, "binary"),
        (pipe, "not a regular file"),
        (missing, "no such file"),
        (pattern, "refused"),
    ] {
        assert_has(answer, expected);
    }
}
