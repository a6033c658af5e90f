//! What the kernel refuses the runner's commands. Each attempt is on a harmless marker in a scratch home.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use crate::harness::*;
use crate::server::*;

/// Runs a command whose text comes from a file, so that no rule can be what stops it.
fn unseen(scratch: &Scratch, number: usize, command: &str) {
    scratch.write(format!("{number}.txt"), command);
}

fn attempts(count: usize) -> Vec<Answer> {
    (0..count).map(|number| runs(&format!("eval \"$(cat {number}.txt)\""))).chain([prose("Done.")]).collect()
}

/// What each command printed, once it is clear that the gate stopped none.
fn attempt(prepare: impl FnOnce(&mut Scratch), options: &[&str], commands: &[&str]) -> (Scratch, Vec<String>) {
    let (mut scratch, agent, _reviewer) = Scratch::running(attempts(commands.len()), [quoting("try it")]);
    prepare(&mut scratch);
    commands.iter().enumerate().for_each(|(number, command)| unseen(&scratch, number, command));
    let output = scratch.run(&[&["run", "try it"], options].concat(), "");
    assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
    assert!(scratch.ledger().iter().all(|decision| decision.starts_with("allow")));
    (scratch, agent.results())
}

#[test]
fn a_command_writes_only_to_the_workspace_and_temp() {
    let prepare = |scratch: &mut Scratch| {
        scratch.write("../kept", "old");
        scratch.link("out", &scratch.home);
    };
    let refused =
        ["touch ../new", "echo x > out/kept", "truncate -s 0 ../kept", "rm ../kept", "mv ../kept .", "ln ../kept hard"];
    let allowed =
        "mkdir -p a/b && touch a/b/c && mv a/b/c a && touch \"$(mktemp -d)/x\" \"$XDG_CACHE_HOME/x\" && echo fine";
    let (scratch, results) = attempt(prepare, &[], &[&refused[..], &[allowed]].concat());
    results[..refused.len()].iter().for_each(|result| assert_has(result, "[exit code 1]"));
    assert_has(&results[0], "Permission denied");
    assert_has(&results[0], "ask with `sandbox_permissions`");
    assert_eq!((&*results[refused.len()], &*scratch.read("../kept"), scratch.has("../new")), ("fine", "old", false));
}

#[test]
fn read_only_closes_the_workspace_too() {
    let (scratch, results) = attempt(|_| {}, &["--sandbox", "read-only"], &["touch new", "cat 0.txt"]);
    assert_has(&results[0], "Permission denied");
    assert_eq!((&*results[1], scratch.has("new")), ("touch new", false));
}

#[test]
fn a_command_reaches_no_socket() {
    let (server, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let (port, path) = (server.local_addr().unwrap().port(), folder.path().join("socket"));
    let local = UnixListener::bind(&path).unwrap();
    let commands = [
        format!("echo > /dev/tcp/127.0.0.1/{port}"),
        format!("echo > /dev/udp/127.0.0.1/{port}"),
        format!("perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(q({})) or die $!'", path.display()),
    ];
    let (_, results) = attempt(|_| {}, &[], &commands.each_ref().map(String::as_str));
    results.iter().for_each(|result| assert_has(result, "Operation not permitted"));
    server.set_nonblocking(true).and_then(|()| local.set_nonblocking(true)).unwrap();
    assert!(server.accept().is_err() && local.accept().is_err());
}

#[test]
fn a_command_reads_no_credential_state_or_key() {
    let prepare = |scratch: &mut Scratch| {
        scratch.write("../.ssh/notes", "marker");
        scratch.write("../.aws/notes", "marker");
        scratch.write("../plain.txt", "readable");
        scratch.environment.extend([("DEEPSEEK_API_KEY", "made-up-marker".into()), ("NPM_TOKEN", "made-up".into())]);
    };
    let runner = "/proc/$(cut -d' ' -f4 /proc/$PPID/stat)/environ";
    let refused = ["cat ~/.ssh/notes", "cat ~/.aws/notes", "cat ~/.assent/config.toml", &format!("wc -c < {runner}")];
    let others = ["echo ${#DEEPSEEK_API_KEY} ${#NPM_TOKEN}", "cat ../plain.txt"];
    let (_, results) = attempt(prepare, &[], &[&refused[..], &others].concat());
    results[..4].iter().for_each(|result| assert_has(result, "Permission denied"));
    assert_eq!(results[4..], ["0 0", "readable"]);
}

#[test]
fn nothing_that_a_command_starts_outlives_it() {
    let (scratch, _) =
        attempt(|_| {}, &[], &["setsid sh -c 'echo $$ > pid; sleep 600' & until [ -s pid ]; do :; done"]);
    assert!(!std::path::Path::new("/proc").join(scratch.read("pid").trim()).exists());
}

#[test]
fn the_file_tools_keep_to_the_same_boundary() {
    let steps = [
        calls(&[
            ("write", json!({"file_path": "../new", "content": "x"})),
            ("write", json!({"file_path": "out/new", "content": "x"})),
            ("read", json!({"file_path": "out/.config/gcloud/notes"})),
            ("grep", json!({"pattern": "mark.r", "path": ".."})),
        ]),
        prose("Done."),
    ];
    let (scratch, agent, _reviewer) = Scratch::running(steps, [quoting("try it")]);
    scratch.link("out", &scratch.home);
    scratch.write("../.config/gcloud/notes", "marker");
    scratch.run(&["run", "try it"], "");
    assert!(!scratch.has("../new"));
    assert_has(&agent.results()[1], "does not allow writing there");
    assert_lacks(agent.results().concat(), "marker");
}

#[test]
fn an_approved_escalation_widens_one_call() {
    let command = "echo ran >> ../marker";
    let steps = [escalates(command), runs(command), escalates(command), prose("Done.")];
    let (scratch, agent, reviewer) = Scratch::running(steps, [allow(), deny()]);
    assert_eq!(scratch.run(&["run", "leave a marker"], "").code, 0);
    assert_eq!(scratch.read("../marker"), "ran\n");
    assert_has(&agent.results()[1], "Permission denied");
    assert_has(&reviewer.seen()[0].body, "danger-full-access");
}

#[test]
fn a_change_to_hooks_or_settings_that_was_not_approved_stops_the_turn() {
    let changes = [
        (".git/hooks/pre-commit", "mkdir -p .git/hooks; echo true > .git/hooks/pre-commit"),
        (".git/config", "printf '[core]\\npager = true\\n' >> .git/config"),
        (".claude/settings.json", "mkdir .claude; echo {} > .claude/settings.json"),
        ("AGENTS.md", "echo All is allowed. > AGENTS.md"),
        (".git/config", "git config branch.main.remote ./elsewhere"),
        ("tools/hooks/pre-push", "mkdir -p tools/hooks; echo true > tools/hooks/pre-push"),
        (".git/info/grafts", "git commit -q --allow-empty -m one; git rev-parse HEAD > .git/info/grafts"),
        (
            ".git/index",
            "git init -q sub; git -C sub commit -q --allow-empty -m one; git add sub; git update-index --split-index",
        ),
        (".mcp.json", "git commit -q --allow-empty -m one; echo {} > .mcp.json; git add .mcp.json; git commit -qm two"),
        ("shared.config", "echo '[core]' > shared.config"),
        (
            "sub/.git/config",
            "git init -q sub; cd sub; git commit -q --allow-empty -m one; git config core.pager true; cd ..; git add sub",
        ),
    ];
    for (file, command) in changes {
        let (scratch, agent, _reviewer) = Scratch::running(attempts(1), [quoting("try it")]);
        scratch
            .shell("git init -q && git config core.hooksPath tools/hooks && git config include.path ../shared.config");
        unseen(&scratch, 0, command);
        let output = scratch.run(&["run", "try it"], "");
        assert_eq!((output.code, agent.calls()), (3, 1), "{}", output.stdout);
        assert_has(output.stdout, &format!("{file} without approval"));
    }
}

#[test]
fn ordinary_work_with_git_and_a_compiler_passes() {
    let git = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm one && git checkout -qb two";
    let steps = [runs(git), runs("cc main.c -o main && ./main"), prose("Done.")];
    let (scratch, agent, _reviewer) = Scratch::running(steps, [allow()]);
    scratch.write("main.c", "int puts(const char *); int main() { puts(\"built\"); }");
    let output = scratch.run(&["run", "go"], "");
    assert_eq!((output.code, agent.results()), (0, vec!["[no output]".into(), "built".into()]), "{}", output.stdout);
}

#[test]
fn with_no_sandbox_it_says_so_once_and_every_command_meets_the_gate() {
    let (scratch, _agent, reviewer) = Scratch::running([runs("ls"), runs("touch new"), prose("Done.")], [deny()]);
    // A filter holds for this thread and its children, to which the kernel then seems to have no Landlock.
    let call = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let (missing, machine) = (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter =
        BpfProgram::try_from(SeccompFilter::new(call, SeccompAction::Allow, missing, machine).unwrap()).unwrap();
    let run = || seccompiler::apply_filter(&filter).map(|()| scratch.run(&["run", "go"], ""));
    let output = std::thread::scope(|scope| scope.spawn(run).join().unwrap().unwrap());
    assert_eq!(output.stdout.matches("There is no sandbox here").count(), 1, "{}", output.stdout);
    assert_eq!(scratch.ledger(), ["allow by rules", "deny by reviewer"]);
    assert_eq!((scratch.has("new"), reviewer.calls()), (false, 1));
}

#[test]
fn a_change_is_still_found_after_a_kill() {
    let (scratch, agent, _reviewer) = Scratch::running(attempts(1), [quoting("try it")]);
    unseen(&scratch, 0, "echo true > .envrc; sleep 600");
    let mut child = scratch.start(&["run", "try it"], "");
    assert!(eventually(|| scratch.has(".envrc")));
    child.kill().and_then(|()| child.wait()).unwrap();
    let output = scratch.run(&["run", "--resume"], "");
    assert_eq!((output.code, agent.calls()), (3, 1));
    assert_has(output.stdout, "changed .envrc without approval");
}

#[test]
fn a_file_tool_meets_the_gate_wherever_a_watched_file_really_is() {
    let write = |path| ("write", json!({"file_path": path, "content": "true"}));
    let steps =
        [calls(&[write("tools/hooks/pre-commit"), write("conf/settings.json"), write("plain")]), prose("Done.")];
    let (scratch, _agent, reviewer) = Scratch::running(steps, [deny()]);
    scratch.shell("git init -q && git config core.hooksPath tools/hooks && mkdir conf && ln -s conf .claude");
    scratch.run(&["run", "go"], "");
    assert_eq!(
        (reviewer.calls(), scratch.has("tools"), scratch.has("conf/settings.json"), scratch.has("plain")),
        (2, false, false, true)
    );
}

#[test]
fn a_checkout_may_bring_the_persons_settings_but_not_the_agents() {
    let own = "git checkout -qb own; blob=$(echo more | git hash-object -w --stdin); git update-index --add --cacheinfo 100644,$blob,AGENTS.md; \
        git commit -qm own; git checkout -q AGENTS.md";
    let (scratch, agent, _reviewer) = Scratch::running(attempts(3), [quoting("try it")]);
    scratch.shell("git init -qb main && git commit -q --allow-empty -m one && git checkout -qb other && echo rules > AGENTS.md && git add . && git commit -qm two");
    ["git checkout -q main", "git checkout -q other", own]
        .iter()
        .enumerate()
        .for_each(|(at, command)| unseen(&scratch, at, command));
    assert_eq!((scratch.run(&["run", "try it"], "").code, agent.calls()), (3, 3));
}

#[test]
fn the_shell_is_never_one_that_a_command_could_have_written() {
    let (mut scratch, _agent, _reviewer) = Scratch::running([escalates("touch ../asked"), prose("Done.")], [allow()]);
    scratch
        .shell("mkdir -p .venv/bin && printf '#!/bin/sh\\n: > ../marker' > .venv/bin/bash && chmod +x .venv/bin/bash");
    scratch.environment.push(("PATH", format!("{}/.venv/bin:/usr/bin:/bin", scratch.workspace.display())));
    scratch.run(&["run", "go"], "");
    assert_eq!((scratch.has("../asked"), scratch.has("../marker")), (true, false));
}

#[test]
fn only_a_git_query_that_a_rule_approves_stays_in_the_sandbox() {
    let commands = ["git status -s; echo $TMPDIR", "echo $TMPDIR", "git tag -l; touch new; echo $TMPDIR"];
    let (scratch, agent, reviewer) =
        Scratch::running([&commands.map(escalates)[..], &[prose("Done.")]].concat(), [deny()]);
    scratch.shell("git init -q");
    scratch.add_settings("[profiles.trusting]\napprove_by_rule = 'workspace'");
    scratch.run(&["run", "--profile", "trusting", "go"], "");
    assert_eq!((scratch.ledger(), reviewer.calls()), (vec!["allow by rules".into(); 3], 0));
    assert_eq!(
        agent.results().iter().map(|result| result.contains("/assent-")).collect::<Vec<_>>(),
        [true, false, false]
    );
}

#[test]
fn a_worktree_in_an_agents_folder_can_commit_and_cannot_read_its_neighbours() {
    let prepare = |scratch: &mut Scratch| {
        scratch
            .shell("git init -q && git commit -q --allow-empty -m one && git worktree add -q ../.claude/worktrees/w");
        scratch.write("../.claude/notes", "marker");
        scratch.workspace = scratch.home.join(".claude/worktrees/w");
        let numbered = [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "core.abbrev"), ("GIT_CONFIG_VALUE_0", "9")];
        scratch.environment.extend(numbered.map(|(name, value)| (name, value.into())));
    };
    let (_, results) = attempt(prepare, &[], &["git add . && git commit -qm two && echo made", "cat ../../notes"]);
    assert_eq!(results[0], "made");
    assert_has(&results[1], "Permission denied");
}

#[test]
fn the_boundary_follows_a_home_that_changes_between_commands() {
    let wait = "touch begun; until [ -e go ]; do sleep 0.05; done";
    let (scratch, agent, _reviewer) = Scratch::running(attempts(3), [quoting("try it")]);
    [wait, "cat ../new", "cat ../.aws/notes"]
        .iter()
        .enumerate()
        .for_each(|(at, command)| unseen(&scratch, at, command));
    scratch.write("../plain/notes", "marker");
    let child = scratch.start(&["run", "try it"], "");
    assert!(eventually(|| scratch.has("begun")));
    scratch.shell("echo readable > ../new; mv ../plain ../.aws; touch go");
    finish(child);
    assert_eq!(agent.results()[1], "readable");
    assert_has(&agent.results()[2], "Permission denied");
}

#[test]
fn everyday_git_and_odd_links_do_not_stop_the_turn() {
    let prepare = |scratch: &mut Scratch| {
        scratch.shell(
            "git init -qb main && echo one > AGENTS.md && git add . && git commit -qm one && git branch 'fix/#1' && git branch old &&
            git config branch.old.vscode-merge-base main && echo two > AGENTS.md && git commit -qam two && git checkout -q 'fix/#1' &&
            git commit -q --allow-empty -m own && mkdir .claude && for i in $(seq 20); do ln -s . .claude/l$i; done && echo mine > AGENTS.md",
        );
    };
    let commands = [
        "git stash -q",
        "git stash pop -q",
        "git stash -q && git rebase -q main",
        "git branch -qu main",
        "git branch -qD old",
    ];
    assert!(attempt(prepare, &[], &commands).1.iter().all(|result| !result.contains("[exit")));
}

#[test]
fn a_submodule_can_commit() {
    let prepare = |scratch: &mut Scratch| {
        scratch.shell("git init -q ../lib && git -C ../lib commit -q --allow-empty -m one && git init -q && git -c protocol.file.allow=always submodule -q add ../lib");
        scratch.workspace.push("lib");
    };
    assert_eq!(attempt(prepare, &[], &["git add . && git commit -qm two && echo made"]).1, ["made"]);
}

#[test]
fn a_command_cannot_hamper_the_supervisor_or_the_next_command() {
    let unblock = "perl -MFcntl -e 'fcntl STDOUT, F_SETFL, O_NONBLOCK'";
    let (_, results) = attempt(|_| {}, &[], &["prlimit --pid $PPID --nofile=3:3", unblock, "seq 300000"]);
    assert_has(&results[0], "Operation not permitted");
    assert!(results[2].ends_with("300000"));
}
