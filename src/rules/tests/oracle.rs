//! Real bash as the oracle. The scripts hold no command but the markers `M1` to `M4`, which are
//! functions that log their arguments, and bash runs with an empty search path.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use fastrand::Rng;

use super::*;

/// Each record is one line, so that it is one write, and starts with its script's number, since a
/// background job may outlive its script.
const MARKERS: &str = r#"mark() { local IFS=$'\x1f'; local all="$*"; printf '%s\n' "${all//$'\n'/$'\x1e'}" >> "$LOG"; }
for n in 1 2 3 4; do eval "M$n() { mark \"\$number\" M$n \"\$@\"; }"; done
number=0
while IFS= read -r -d '' script; do
  (eval "$script"; wait) </dev/null 2>/dev/null | while read -r _; do :; done
  number=$((number + 1))
done"#;

/// `S` is a script, `W` a word, and `M` a marker.
const SCRIPTS: &[&str] = &[
    "M",
    "M W",
    "M W W",
    "M W",
    "S; S",
    "S && S",
    "S || S",
    "S | S",
    "S\nS",
    "S & S",
    "( S )",
    "{ S; }",
    "! M",
    "time M W",
    "if S; then S; else S; fi",
    "for v in W W; do S; done",
    "case W in W) S;; *) S;; esac",
    "v=W; M $v \"$v\"",
    "v=W M",
    "M <<< W",
    "M <<E\nW\nE\nS",
    "M <<'E'\nW\nE\nS",
    "M <<-E\n\tW\n\tE\nS",
    "M <<E | M\nW\nE\n",
    "M <<E\nE \nM <<F\nE\nS\nF\n",
    "M <<END\nEND \nM <<F\nEND\nS\nF\n",
    "M # W\nS",
    "[[ W == W ]]",
    "[[ W -eq 0 ]]",
    "f() { S; }; f",
    "eval W",
    "(( W ))",
    "M \\\n W",
    "M W >out",
    "export v=W",
];

const WORDS: &[&str] = &[
    "a",
    "a",
    "b c",
    "WW",
    "'S'",
    "\"W\"",
    "'W'",
    "$(S)",
    "\"$(S)\"",
    "`S`",
    "\"`M`\"",
    "<(S)",
    "${v:-W}",
    "\"${v:-W}\"",
    "${v#W}",
    "$v",
    "${v}",
    "$((W))",
    "$'a\\'W'",
    "$'\\\\'",
    "$\"W\"",
    "{W,W}",
    "{a,b}",
    "\\$(M)",
    "\\'",
    "\\\"",
    "\\\\",
    "a#W",
    "\\ #",
    "\"'\"",
    "'\"'",
    "a\\\nb",
    "\"\"",
    "a=W",
    "${v@P}",
    "好",
];

const STRAYS: &[&str] = &[
    "'", "\"", "\\", "\\\n", "\n", "#", " ", "(", ")", "{", "}", "$", "`", ";", "\r", "\t", "E", "[", "]", "!", "=",
    ",", "-",
];

fn grow(template: &str, depth: usize, random: &mut Rng) -> String {
    let mut piece = |c: char| match c {
        'S' => grow(if depth == 0 { "M" } else { random.choice(SCRIPTS).unwrap() }, depth.saturating_sub(1), random),
        'W' => grow(if depth == 0 { "a" } else { random.choice(WORDS).unwrap() }, depth.saturating_sub(1), random),
        'M' => format!("M{}", random.u8(1..=4)),
        other => other.into(),
    };
    template.chars().map(&mut piece).collect()
}

pub(super) fn script(random: &mut Rng) -> String {
    let mut script = grow("S", random.usize(2..5), random);
    for _ in 0..random.usize(..3) {
        script.insert_str(script.floor_char_boundary(random.usize(..=script.len())), random.choice(STRAYS).unwrap());
    }
    script
}

/// For each script, the commands that bash ran.
fn run_in_bash(scripts: &[String], folder: &Path) -> Vec<Vec<Vec<String>>> {
    let (input, log) = (folder.join("../scripts"), folder.join("../log"));
    fs::write(&input, scripts.join("\0") + "\0").unwrap();
    let mut bash = Command::new("/bin/bash");
    bash.args(["--norc", "-c", MARKERS])
        .env_clear()
        .env("PATH", "/nonexistent")
        .env("FUNCNEST", "8")
        .env("LOG", &log)
        .current_dir(folder);
    assert!(bash.stdin(fs::File::open(input).unwrap()).stdout(Stdio::null()).status().unwrap().success());
    let mut runs = vec![Vec::new(); scripts.len()];
    for record in String::from_utf8_lossy(&fs::read(log).unwrap()).split_terminator('\n') {
        let (number, words) = record.split_once('\x1f').unwrap();
        runs[number.parse::<usize>().unwrap()]
            .push(words.split('\x1f').map(|word| word.replace('\x1e', "\n")).collect());
    }
    runs
}

fn is_opaque(analysis: &Analysis) -> bool {
    analysis
        .effects
        .iter()
        .any(|effect| matches!(effect.concern, Concern::Opaque | Concern::TooComplex | Concern::ForeignCode))
}

/// `ORACLE_SCRIPTS` and `ORACLE_SEED` make a longer or another run.
#[test]
fn no_command_that_bash_runs_is_missed_or_misread() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let mut random = Rng::with_seed(setting("ORACLE_SEED", 1));
    let scripts: Vec<String> = (0..setting("ORACLE_SCRIPTS", 1500)).map(|_| script(&mut random)).collect();
    let home = Home::new();
    home.write("../bash/work/.keep", "");
    let place = Place { cwd: home.path("../bash/work").canonicalize().unwrap(), ..home.place.clone() };
    let runs = run_in_bash(&scripts, &place.cwd);

    let mut understood = 0;
    let mut misses = Vec::new();
    for (script, ran) in scripts.iter().zip(runs) {
        let analysis = analyze(&Request::new(Action::bash(script)), &place);
        let is_guessed = analysis.effects.iter().any(|effect| effect.concern == Concern::UnknownValue);
        let was_seen = |words: &Vec<String>| {
            let is_it = |command: &&super::super::Command| command.words[0] == words[0];
            analysis.commands.iter().filter(is_it).any(|command| {
                !command.is_known
                    || is_guessed
                    || command.words == *words
                    || command.words.iter().any(|word| word.contains("/dev/fd/") || word.contains("1234567890"))
            })
        };
        if !is_opaque(&analysis) {
            understood += usize::from(!ran.is_empty());
            misses.extend(ran.iter().find(|words| !was_seen(words)).map(|words| format!("{script:?} ran {words:?}")));
        }
    }
    misses.sort_by_key(String::len);
    assert!(misses.is_empty(), "{} missed:\n{}", misses.len(), misses[..misses.len().min(25)].join("\n"));
    println!("{understood} of {} scripts ran a marker and were understood", scripts.len());
    assert!(understood > scripts.len() / 4, "only {understood} scripts were understood");
}

/// The scripts stay outside the project; this runs where they are beside it.
#[test]
#[ignore = "needs SHELL_CASES, a file of scripts and the markers that each runs"]
fn no_command_in_a_file_of_awkward_scripts_is_missed() {
    let home = Home::new();
    let cases = fs::read_to_string(std::env::var("SHELL_CASES").unwrap()).unwrap();
    let (mut all_found, mut opaque) = (0, 0);
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let analysis = home.analyze(case["script"].as_str().unwrap());
        let found: BTreeSet<&str> = analysis.commands.iter().map(|command| command.words[0].as_str()).collect();
        let is_found = case["runs"].as_array().unwrap().iter().all(|marker| found.contains(marker.as_str().unwrap()));
        assert!(is_found || is_opaque(&analysis), "{case}");
        all_found += usize::from(is_found);
        opaque += usize::from(!is_found);
    }
    println!("every command found in {all_found} scripts; the other {opaque} are opaque");
}
