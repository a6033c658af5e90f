//! Reading a line from the person, with editing and history.

use std::io::{self, IsTerminal, Write, stdin, stdout};
use std::path::PathBuf;

use dialoguer::Confirm;
use dialoguer::theme::ColorfulTheme;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector, Termios};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

const MAX_HISTORY_LINES: usize = 1000;
const PASTE_MARKS_ON: &str = "\x1b[?2004h";
const PASTE_MARKS_OFF: &str = "\x1b[?2004l";
const ERASE_LINE: &str = "\r\x1b[K";

pub(super) struct Terminal {
    editor: DefaultEditor,
    history: Option<PathBuf>,
}

pub(super) enum Typed {
    Line(String),
    /// Ctrl-C
    Interrupted,
    /// Ctrl-D
    Closed,
}

/// A prompt that is on show while the terminal passes on each key at once. Dropping it takes it away.
struct Waiting(Termios);

impl Terminal {
    /// `None` if nobody is there.
    pub fn open(history: Option<PathBuf>) -> Option<Self> {
        (stdin().is_terminal() && stdout().is_terminal()).then_some(())?;
        let config = rustyline::Config::builder().max_history_size(MAX_HISTORY_LINES).ok()?.build();
        let mut editor = DefaultEditor::with_config(config).ok()?;
        // There is none at first.
        let _ = history.as_ref().map(|path| editor.load_history(path));
        Some(Self { editor, history })
    }

    /// Blocks until the line is whole.
    pub fn line(&mut self, prompt: &str) -> Typed {
        match self.editor.readline(prompt) {
            Ok(line) => Typed::Line(line.trim().into()),
            Err(ReadlineError::Interrupted) => Typed::Interrupted,
            Err(_) => Typed::Closed,
        }
    }

    /// The same, but gives way to `other` if that comes before the first key.
    pub async fn line_unless<T>(&mut self, prompt: &str, other: impl Future<Output = T>) -> Result<Typed, T> {
        let waiting = Waiting::show(prompt);
        tokio::select! {
            () = key() => {}
            other = other => return Err(other),
        }
        // The terminal stays as it is until the line is read, or keys that follow at once would be echoed twice.
        let _ = write!(stdout(), "\r").and_then(|()| stdout().flush());
        let typed = self.line(prompt);
        drop(waiting);
        Ok(typed)
    }

    /// The whole lines that were typed while no prompt was shown.
    pub fn typed_ahead(&self) -> Vec<String> {
        let line = || {
            let mut buffer = [0; 4096];
            let count =
                has_input(0).then(|| rustix::io::read(stdin(), &mut buffer).ok())?.filter(|count| *count > 0)?;
            Some(String::from_utf8_lossy(buffer.get(..count)?).trim().to_owned())
        };
        std::iter::from_fn(line).filter(|line| !line.is_empty()).collect()
    }

    /// What was typed before a question was shown is no answer to it.
    pub fn forget_keys(&self) {
        let _ = termios::tcflush(stdin(), QueueSelector::IFlush);
    }

    pub fn remember(&mut self, line: &str) {
        if let (Some(path), Ok(true)) = (&self.history, self.editor.add_history_entry(line)) {
            let _ = self.editor.append_history(path);
        }
    }
}

/// Waits for input, and leaves it unread.
async fn key() {
    while !tokio::task::spawn_blocking(|| has_input(100)).await.unwrap_or(true) {}
}

fn has_input(within_ms: i64) -> bool {
    let wait = Timespec { tv_sec: 0, tv_nsec: within_ms * 1_000_000 };
    let ready = rustix::event::poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Some(&wait));
    !matches!(ready, Ok(0) | Err(rustix::io::Errno::INTR))
}

impl Waiting {
    fn show(prompt: &str) -> io::Result<Self> {
        let before = termios::tcgetattr(stdin())?;
        let mut by_key = before.clone();
        by_key.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
        termios::tcsetattr(stdin(), OptionalActions::Now, &by_key)?;
        let waiting = Self(before);
        write!(stdout(), "{}{prompt}", if is_dumb() { "" } else { PASTE_MARKS_ON })?;
        stdout().flush().map(|()| waiting)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let _ = if is_dumb() { write!(stdout(), "\r") } else { write!(stdout(), "{ERASE_LINE}{PASTE_MARKS_OFF}") };
        let _ = stdout().flush();
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.0);
    }
}

fn is_dumb() -> bool {
    std::env::var_os("TERM").is_some_and(|kind| kind == "dumb")
}

/// Waits for Enter, which would otherwise answer the next question.
pub(super) fn confirm(question: &str, default: bool) -> super::Result<bool> {
    if !stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err("there is no terminal to ask at, so nothing was changed; pass --yes to go ahead".into());
    }
    let theme = ColorfulTheme::default();
    Ok(Confirm::with_theme(&theme).with_prompt(question).default(default).wait_for_newline(true).interact()?)
}
