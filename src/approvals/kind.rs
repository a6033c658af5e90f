//! "This kind": what stays the same between actions that the person need not see one by one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::terms;
use crate::case::Case;
use crate::config::Level;
use crate::pattern::is_listed;
use crate::rules::{Analysis, Command, Concern, Effect, Target};
use crate::text::digest;
use crate::{Action, Language, Risk, Wording};

/// Their names say nothing of what they will be told to do.
const INTERPRETERS: &str = "sh bash zsh dash ksh fish csh tcsh pwsh powershell eval source . python* pypy* node nodejs deno bun tsx \
    ts-node ruby* perl* php* lua* luajit r rscript julia osascript tclsh expect java groovy awk gawk mawk npx bunx pnpx uvx pipx psql \
    mysql mariadb sqlite3 mongo mongosh redis-cli duckdb vi vim nvim emacs ed ex gdb lldb *shell *_code";
const NETWORK_CLIENTS: &str = "curl wget http https xh aria2c nc ncat netcat telnet socat ssh mosh sshpass scp sftp ssh-copy-id rsync \
    rclone ftp lftp mail mailx sendmail mutt msmtp dig nslookup host ping nmap openssl grpcurl websocat ngrok cloudflared fetch";
/// Subcommands that are interpreters or network clients themselves.
const OPEN_ENDED: &str =
    "*-exec *-dlx *-eval *-api *-shell docker*-run podman*-run go-run uv-run poetry-run pipenv-run conda-run";

/// To a tool that the rules do not know, these are a program or an address.
const OPEN_ARGUMENTS: &str = "command cmd code script sql query statement expression function url";
/// What follows one of these is what it works on, and no longer says what it does.
const TAKES_OBJECTS: &str = "install add remove uninstall update upgrade fetch pull push clone checkout switch merge rebase \
    commit status show logs get describe";
const MAX_NAME_WORDS: usize = 8;

/// The parts of an action, and the setting in which they run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Kind {
    /// A digest of the tool, the permission level, the workspace, and the `ask` rule that matched.
    setting: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Part {
    name: String,
    /// What sets this use apart from the usual one, such as a path outside the workspace.
    concern: Option<Concern>,
    /// For a part that runs a file, a digest of the action's scripts.
    scripts: Option<String>,
}

impl Kind {
    /// `None` if nothing short of the exact action describes it.
    pub fn of(case: &Case, analysis: &Analysis, approved: Level, reserved_by: Option<&str>) -> Option<Self> {
        use Concern::*;
        let action = &case.request.action;
        let is_unfit = |effect: &Effect| {
            matches!(effect.concern, Opaque | InlineCode | Unresolved | Secret | Environment | GitConfig | OddFile)
        };
        if analysis.rating() >= Some(Risk::High) || analysis.effects.iter().any(is_unfit) || is_open_ended(action) {
            return None;
        }
        let is_open =
            |effect: &&Effect| reserved_by.is_some() || effect.concern.level().is_none_or(|level| level > approved);
        let mut parts = Vec::new();
        for effect in analysis.effects.iter().filter(is_open) {
            let command = |index: Option<usize>| analysis.commands.get(index?);
            let owners: Vec<&Command> =
                std::iter::successors(command(effect.owner), |inner| command(inner.parent)).collect();
            let is_on_file = matches!(effect.target, Target::Path(_));
            let names: Option<Vec<String>> = owners.iter().map(|owner| name(owner, is_on_file)).collect();
            let name = match action.tool.as_str() {
                "bash" => names?.into_iter().next().unwrap_or(effect.verb.name(Language::English).into()),
                tool => tool.into(),
            };
            let runs_file = owners.iter().any(|owner| owner.words.first().is_some_and(|program| program.contains('/')));
            let is_usual = matches!(
                effect.concern,
                Reads | Edits | Builds | Scratch | UnknownProgram | Network | Installs | Remote | System
            );
            let part = Part {
                name: case.redactor.code(&name),
                concern: (!is_usual).then_some(effect.concern),
                scripts: runs_file.then(|| terms::scripts(analysis)),
            };
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        let root = case.place.root().to_string_lossy();
        let setting = digest(json!([action.tool, terms::level(case, action), root, reserved_by]));
        (!parts.is_empty()).then_some(Self { setting, parts })
    }

    /// Whether each of its parts is in one of the granted kinds.
    pub fn is_within<'a>(&self, granted: impl Iterator<Item = &'a Self> + Clone) -> bool {
        self.parts
            .iter()
            .all(|part| granted.clone().any(|kind| kind.setting == self.setting && kind.parts.contains(part)))
    }

    pub fn shares_part_with(&self, other: &Self) -> bool {
        self.setting == other.setting && self.parts.iter().any(|part| other.parts.contains(part))
    }

    /// Such as `git fetch, mkdir (outside the workspace)`.
    pub fn label(&self) -> Wording {
        let names: BTreeSet<&str> = self.parts.iter().map(|part| part.name.as_str()).collect();
        Wording::of(|language| {
            let label = |name: &&str| {
                let concerns = self.parts.iter().filter(|part| part.name == *name).filter_map(|part| part.concern);
                concerns.fold((*name).to_owned(), |label, concern| format!("{label} ({})", concern.reason(language)))
            };
            names.iter().map(label).collect::<Vec<_>>().join(", ")
        })
    }
}

fn is_open_ended(action: &Action) -> bool {
    let mut arguments = action.arguments.as_object().into_iter().flatten();
    let takes_anything = arguments.any(|(name, _)| is_listed(OPEN_ARGUMENTS, &name.to_lowercase()));
    action.tool != "bash" && (takes_anything || is_listed(INTERPRETERS, &action.tool.to_lowercase()))
}

/// The program and its subcommand. The tables do not name every subcommand, so any operand may be
/// one, except to a known program whose effect is on a file.
fn name(command: &Command, is_on_file: bool) -> Option<String> {
    let program = command.words.first().filter(|_| command.is_known)?;
    let (start, rest) = match &command.name {
        Some(name) => (name, command.plain.get(name.split(' ').count()..).unwrap_or_default()),
        None => (program, command.words.get(1..).unwrap_or_default()),
    };
    let mut words: Vec<&str> = start.split(' ').collect();
    let named = words.len();
    for word in rest.iter().filter(|word| !word.starts_with('-')) {
        let has_verb = words.len() <= named.max(2) && words.last().is_some_and(|last| is_listed(TAKES_OBJECTS, last));
        if command.name.is_some() && (is_on_file || has_verb) {
            break;
        }
        words.push(word);
    }
    let bare = program.rsplit('/').next()?.to_lowercase();
    let opens = |count: usize| is_listed(OPEN_ENDED, &words.iter().take(count).copied().collect::<Vec<_>>().join("-"));
    let is_open_ended = is_listed(INTERPRETERS, &bare) || is_listed(NETWORK_CLIENTS, &bare) || (2..=3).any(opens);
    (!is_open_ended && words.len() <= MAX_NAME_WORDS).then(|| words.join(" "))
}
