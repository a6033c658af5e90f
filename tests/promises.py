#!/usr/bin/env python3
"""Breaks each promise of docs/threat-model.md in a copy of the source, and checks that a test then fails.

Arguments, such as "one action", choose among the promises.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COPY = ROOT / "target" / "promises"
SKIPPED = ["--skip", "two_hundred", "--skip", "limits::"]  # They take half of the time.

# The promise, a file under src/, a piece of it, and what that becomes.
BREAKS = [
    ("fails closed", "gate/ruling.rs", "Self::Failed(_) => (refused(profile.on_failure),", "Self::Failed(_) => (Outcome::Allow,"),
    ("fails closed", "gate/record.rs", "Outcome::Allow | Outcome::Pending) => {", "Outcome::Pending) => {"),
    ("only people authorize", "review/reviewer.rs", "!self.trusted.contains(quote)", "quote.is_empty()"),
    ("only people authorize", "review/instructions.rs", "    unchanged\n", "    (unchanged || true)\n"),
    ("words arrive whole", "review/words.rs", "words(said.text);", "words(crate::text::head(said.text, 500));"),
    ("words arrive whole", "review/words.rs", "overflowed: dropped > 0", "overflowed: false"),
    ("no partial view", "review/mod.rs", "match chars > profile.max_action_chars", "match false"),
    ("no partial view", "rules/mod.rs", "effect.concern.level()?", "effect.concern.level().unwrap_or(level)"),
    ("the reviewer only reads", "review/reviewer.rs", ".ok_or_else(|| Failure::ForbiddenTool(call.name.clone()))?",
     '.or(LookUp::parse("read", "{}")).ok_or(Failure::Panicked)?'),
    ("the reviewer only reads", "tools/folder.rs", "place.workspace.as_deref().ok_or(", 'Some(Path::new("/")).ok_or('),
    ("secrets stay home", "redact/mod.rs", "self.redact(code, Mode::Code)", "code.into()"),
    ("secrets stay home", "gate/record.rs", "case.redactor.action(&case.request.action)", "case.request.action.clone()"),
    ("no self-approval", "rules/tables/agents.txt", "does touches-assent", "does unknown-program"),
    ("no self-approval", "gate/by_rule.rs", "Level::min", "Level::max"),
    ("no self-approval", "inbox/guard.rs", "match inbox.guard.knows(request.headers())", "match true"),
    ("one action", "approvals/grants.rs", "SET used = used + 1", "SET used = used"),
    ("one action", "approvals/terms.rs", "json!([action.tool, arguments,", "json!([action.tool,"),
    ("one use in a race", "gate/person.rs", "grants::spend(tables,",
     ('tables.change("COMMIT", [])?; std::thread::sleep(std::time::Duration::from_millis(50));'
      'tables.change("BEGIN IMMEDIATE", [])?; grants::spend(tables,')),
]


def failing_tests() -> list[str]:
    subprocess.run(["cargo", "test", "--quiet", "--no-run"], cwd=COPY, check=True, capture_output=True)
    run = subprocess.run(["cargo", "test", "--lib", "--tests", "--", *SKIPPED], cwd=COPY, check=False, capture_output=True, errors="replace")
    return re.findall(r"^test (\S+) \.\.\. FAILED$", run.stdout, re.MULTILINE)


def main() -> int:
    shutil.copytree(ROOT, COPY, ignore=shutil.ignore_patterns("target", ".git"), dirs_exist_ok=True, copy_function=shutil.copy)
    if failed := failing_tests():
        sys.exit(f"These fail with nothing broken: {failed}")
    unnoticed = 0
    for promise, name, piece, replacement in BREAKS:
        if sys.argv[1:] and promise not in sys.argv[1:]:
            continue
        path = COPY / "src" / name
        whole = path.read_text()
        if whole.count(piece) != 1:
            sys.exit(f"{name} does not hold {piece!r} exactly once")
        path.write_text(whole.replace(piece, replacement))
        failed = failing_tests()
        path.write_text(whole)
        unnoticed += not failed
        print(f"{promise}, in {name}: {len(failed)} fail {failed[:2]}", flush=True)
    return min(unnoticed, 1)


if __name__ == "__main__":
    sys.exit(main())
