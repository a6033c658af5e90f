//! The ledger's commands and the inbox, over a long history.

use crate::harness::{Scratch, asked, bash};
use crate::measure::{median, megabytes, process, time};
use crate::page::Page;

/// Copies the first row, a minute apart for each hundred, so that a million span a week and none is pruned.
const FILL: &str = "
    WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ROWS)
    INSERT INTO ledger SELECT n, at_ms - (ROWS - n) * 600, 'codex', 's' || (n / 500), n / 20, NULL, profile, tool, hex(randomblob(16)),
        iif(n % 20, 'allow', 'deny'), NULL, iif(n % 2, 'rules', 'reviewer'), 'low', NULL, 0, NULL, 1 - n % 2, 3000, 2000, 80, n % 9000,
        NULL, NULL FROM numbers, ledger WHERE id = 1;
    INSERT INTO details SELECT id, '/home/dev/app', json_object('tool', 'bash', 'arguments', json_object('command', 'make part' || id)),
        'It builds the part that the person asked for.', NULL, NULL FROM ledger WHERE id > 1;
    INSERT INTO requests SELECT ledger.id, ledger.session, said, ledger.fingerprint, 'unanswered', at_ms, NULL, terms, card
        FROM ledger, requests WHERE requests.id = 1 AND outcome = 'deny';
    PRAGMA wal_checkpoint(TRUNCATE);";

pub fn run() {
    for rows in [10_000, 100_000, 1_000_000] {
        println!("{rows} rows, median of 11");
        let scratch = Scratch::deferring("");
        scratch.decide(&asked("frob first"));
        scratch.database().execute_batch(&FILL.replace("ROWS", &rows.to_string())).unwrap();
        scratch.decide_all(&(0..10).map(|at| asked(&format!("frob {at}"))).collect::<Vec<_>>());
        scratch.write("../read.json", bash("ls").to_string());
        scratch.write("../queued.json", asked("npm install left-pad").to_string());
        for (command, expected) in [
            ("review ../read.json", "allow"),
            ("review ../queued.json", "pending"),
            ("pending", "frob 9"),
            ("deny A20", "A20"),
            ("log", "allow"),
            ("log --session s1", "make part"),
            ("log absent", "No decisions"),
            ("show A20", "frob first"),
            ("stats --since 1h", "Decisions"),
            ("stats", "Decisions"),
        ] {
            let assent = || scratch.assent(&command.split(' ').collect::<Vec<_>>());
            println!("  assent {command:33}{}", process(11, assent, expected));
        }
        let page = Page::open(&scratch);
        for path in ["now", "history", "history?session=s1", "history?search=absent", "story/A20", "stats"] {
            let get = |_| time(|| assert_eq!(page.get(&format!("/api/{path}")).0, 200));
            println!(
                "  inbox  {path:33}{:>9.1?}{:5} MB",
                median((0..11).map(get)),
                megabytes(page.terminal.child.id())
            );
        }
    }
}
