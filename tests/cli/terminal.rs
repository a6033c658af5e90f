//! The real binary in a pseudo-terminal, and what a person would see there.

use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};

use pty_process::blocking::{Command, Pty};

use crate::harness::{Scratch, eventually};

const ROWS: u16 = 300;
const COLUMNS: u16 = 140;

pub struct Terminal {
    pub child: Child,
    pty: Arc<Pty>,
    screen: Arc<Mutex<vt100::Parser>>,
}

impl Terminal {
    pub fn open(scratch: &Scratch, arguments: &[&str]) -> Self {
        let (pty, its_end) = pty_process::blocking::open().unwrap();
        pty.resize(pty_process::Size::new(ROWS, COLUMNS)).unwrap();
        let command = Command::new(env!("CARGO_BIN_EXE_assent")).args(arguments).current_dir(&scratch.workspace);
        let command = command.env_clear().env("HOME", &scratch.home).env("ASSENT_HOME", &scratch.state);
        let child = command.env("TERM", "xterm").envs(scratch.environment.iter().cloned()).spawn(its_end).unwrap();
        let (pty, screen) = (
            Arc::new(pty),
            Arc::new(Mutex::new(vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0))),
        );
        let (output, shown) = (pty.clone(), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = (&*output).read(&mut buffer) {
                shown.lock().unwrap().process(&buffer[..count]);
            }
        });
        Self { child, pty, screen }
    }

    pub fn screen(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }

    #[track_caller]
    pub fn sees(&self, text: &str) -> &Self {
        assert!(eventually(|| self.screen().contains(text)), "{text:?} never came:\n{}", self.screen());
        self
    }

    /// Waits until the last line is this prompt, and types a line there.
    #[track_caller]
    pub fn answers(&self, prompt: &str, line: &str) -> &Self {
        let before = self.at_prompt(prompt).screen();
        self.presses(&format!("{line}\r"));
        assert!(line.is_empty() || eventually(|| self.screen() != before));
        self
    }

    #[track_caller]
    pub fn at_prompt(&self, prompt: &str) -> &Self {
        assert!(eventually(|| self.screen().trim_end().ends_with(prompt)), "no {prompt:?}:\n{}", self.screen());
        self
    }

    pub fn presses(&self, keys: &str) -> &Self {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        assert!(eventually(|| self.child.try_wait().unwrap().is_some()), "it did not end:\n{}", self.screen());
        self.child.wait().unwrap().code().unwrap_or(-1)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Runs `assent approve ID`, and types `key` at its prompt.
#[track_caller]
pub fn approve(scratch: &Scratch, id: &str, key: &str) -> Terminal {
    let mut terminal = Terminal::open(scratch, &["approve", id]);
    terminal.answers("Allow?", key);
    assert_eq!(terminal.exit_code(), 0, "{}", terminal.screen());
    terminal
}
