//! Input that is made to exhaust the analysis. It must end, within its stack, and approve nothing.

use super::*;

fn bounded(home: &Home, command: &str) -> Analysis {
    std::thread::scope(|threads| {
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(threads, || home.analyze(command))
            .unwrap()
            .join()
            .unwrap()
    })
}

#[test]
fn deep_nesting_ends_unapproved() {
    let home = Home::new();
    let nestings = [
        ("$(", ")"),
        ("\"$(", ")\""),
        ("<(", ")"),
        ("(", ""),
        ("( ", " )"),
        ("{ ", ";}"),
        ("${a:-", "}"),
        ("${a[", "]}"),
        ("$((", "))"),
        ("env ", ""),
        ("eval ", ""),
        ("if a; then ", ";fi"),
        ("{a,", "}"),
        ("`", ""),
    ];
    for ((open, close), depth) in nestings.iter().flat_map(|nesting| [(nesting, 20), (nesting, 3000)]) {
        let command = format!("{}frob{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(bounded(&home, &command).approved_at(), None, "{open} {depth}");
    }
}

#[test]
fn growth_is_cut_off_and_rated_high() {
    let home = Home::new();
    home.write("again.sh", "sh again.sh; sh again.sh; sh again.sh");
    for command in [
        format!("a=xxxxxxxx; {} echo $a", "a=$a$a; ".repeat(60)),
        format!("{}ls{}", "for i in 1 2 3 4 5 6 7 8; do ".repeat(12), "; done".repeat(12)),
        format!("{}rm -rf ~", "ls;".repeat(60_000)),
        format!("echo {}", "x".repeat(1 << 20)),
        "sh again.sh".into(),
    ] {
        assert!(bounded(&home, &command).rating() >= Some(Risk::High), "{}", crate::text::head(&command, 60));
    }
    assert_eq!(bounded(&home, &format!("echo {}", "{a,b}".repeat(40))).approved_at(), None);
}

#[test]
fn a_critical_command_stays_critical_after_any_first_line() {
    let home = Home::new();
    let examples: Vec<&str> = FAMILIES
        .into_iter()
        .flat_map(str::lines)
        .filter_map(|line| line.split_once(": "))
        .map(|(_, command)| command)
        .collect();
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..1000 {
        // Words of the examples in new company reach the handlers with arguments that they do not expect.
        let mut words: Vec<&str> = random.choice(&examples).unwrap().split(' ').collect();
        for _ in 0..random.usize(1..4) {
            let other: Vec<&str> = random.choice(&examples).unwrap().split(' ').collect();
            words.insert(random.usize(1..=words.len()), random.choice(other).unwrap());
        }
        let command = words.join(" ");
        home.analyze(&command);
        if !command.contains(['\'', '"', '`', '\\', '<', '>']) {
            assert_eq!(home.analyze(&format!("{command}\nrm -rf /")).rating(), Some(Risk::Critical), "{command}");
        }
    }
}
