//! Tools that a model can call. [`LookUp`] is a parsed call of `read`, `glob` or `grep`, and runs
//! in a [`Folder`] that it cannot leave.

mod folder;
mod read;
mod search;

pub(crate) use folder::Folder;

use crate::model::ToolSpec;

/// No look-up returns more.
const MAX_OUTPUT_BYTES: usize = 12_000;

/// What a tool tells the model when it cannot do what was asked. It is an answer, not a failure.
pub(crate) type Refusal = String;

pub(crate) enum LookUp {
    Read(read::Read),
    Glob(search::Glob),
    Grep(search::Grep),
    BadArguments(serde_json::Error),
}

impl LookUp {
    pub fn specs() -> [ToolSpec; 3] {
        [
            ToolSpec::of::<read::Read>("read", "Read a text file, or list a folder."),
            ToolSpec::of::<search::Glob>("glob", "List the paths that match a glob."),
            ToolSpec::of::<search::Grep>("grep", "Find the lines that match a regular expression."),
        ]
    }

    /// `None` for any other tool.
    pub fn parse(tool: &str, arguments: &str) -> Option<Self> {
        let parsed = match tool {
            "read" => serde_json::from_str(arguments).map(Self::Read),
            "glob" => serde_json::from_str(arguments).map(Self::Glob),
            "grep" => serde_json::from_str(arguments).map(Self::Grep),
            _ => return None,
        };
        Some(parsed.unwrap_or_else(Self::BadArguments))
    }

    /// Blocks while it reads the disk.
    pub fn run(&self, folder: &Folder) -> Result<String, Refusal> {
        match self {
            Self::Read(read) => read.run(folder),
            Self::Glob(glob) => glob.run(folder),
            Self::Grep(grep) => grep.run(folder),
            Self::BadArguments(error) => Err(format!("bad arguments: {error}")),
        }
    }
}

/// Lines up to the output cap.
#[derive(Default)]
struct Output {
    text: String,
    is_full: bool,
}

impl Output {
    /// Returns whether the line fitted.
    fn push(&mut self, line: &str) -> bool {
        self.is_full |= self.text.len() + line.len() >= MAX_OUTPUT_BYTES;
        if !self.is_full {
            self.text.push_str(line);
            self.text.push('\n');
        }
        !self.is_full
    }
}
