//! From a tool call to what it does.

use serde_json::Value;

use super::analyst::Analyst;
use super::paths::{Reach, Write};
use super::value::{Flow, Names, Word, is_listed};
use super::{Concern, Verb};

/// Arguments that hosts add to any call, and that change nothing that the rules judge.
const INERT_ARGUMENTS: &str =
    "description justification sandbox_permissions timeout timeout_ms timeoutMs run_in_background";

impl Analyst<'_> {
    pub fn action(&mut self, tool: &str, arguments: &Value) {
        let text = |name: &str| arguments.get(name).and_then(Value::as_str);
        let word = |name: &str| Word::known(text(name).unwrap_or("."));
        let known_arguments = match tool {
            "bash" => "command workdir",
            "read" => "file_path offset limit pages",
            "write" => "file_path content",
            "edit" => "file_path old_string new_string replace_all",
            "apply_patch" => "patch workdir",
            "glob" => "pattern path",
            "grep" => "pattern path glob include type output_mode head_limit offset multiline context -A -B -C -i -n",
            _ => "*",
        };
        for (name, value) in arguments.as_object().into_iter().flatten() {
            let is_misread = matches!(name.as_str(), "path" | "workdir") && !value.is_string();
            if !value.is_null()
                && (is_misread || !is_listed(known_arguments, name) && !is_listed(INERT_ARGUMENTS, name))
            {
                self.runs(format!("{tool} {name}"), Concern::UnknownOption);
            }
        }
        if text("workdir").is_some() {
            self.change_folder(&word("workdir"));
        }
        if tool == "bash" {
            self.shell(text("command").unwrap_or_default(), &[], &Flow::default());
            return;
        }

        let target = ["file_path", "url", "path"].into_iter().find_map(text);
        if tool != "apply_patch" {
            self.enter(&[tool].into_iter().chain(target).map(Word::known).collect::<Vec<_>>());
        }
        match tool {
            "read" => drop(self.read(&word("file_path"), &Reach::File)),
            "write" => self.write(&word("file_path"), Write::Author, &Flow::of(word("content"))),
            "edit" => self.write(&word("file_path"), Write::Change, &Flow::default()),
            "apply_patch" => self.patch(text("patch").unwrap_or_default()),
            "glob" => self.glob_tool(text("path").unwrap_or("."), text("pattern").unwrap_or_default()),
            "grep" => {
                // Hosts differ in what they skip, so every file counts.
                let glob = text("glob")
                    .or(text("include"))
                    .filter(|glob| !glob.starts_with('!') && !glob.contains([' ', ',']));
                let names = Names(glob.and_then(|glob| glob.rsplit('/').next()).map(Into::into).into_iter().collect());
                self.read(&word("path"), &Reach::tree(names));
            }
            "fetch" => self.fetch(&word("url")),
            _ => {
                self.runs(tool, Concern::UnknownProgram);
                // Its plainest commands read as bash's do, which sets a floor.
                if let Some(command) = text("command").filter(|_| is_listed("pwsh powershell", &tool.to_lowercase())) {
                    self.shell(command, &[], &Flow::default());
                }
                let texts = arguments.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
                texts
                    .filter(|text| !text.contains(char::is_whitespace))
                    .for_each(|text| self.mention(&Word::known(text)));
            }
        }
    }

    /// Every line that could be a file header counts as one, however the host would trim it.
    pub fn patch(&mut self, patch: &str) {
        let mut updated = None;
        let mut headers = 0;
        for line in patch.lines().filter_map(|line| line.trim().strip_prefix("***")) {
            let Some((header, path)) = line.split_once(':') else { continue };
            let path = Word::known(path.trim());
            headers += 1;
            self.nested(|analyst| {
                analyst.enter(&[Word::known("apply_patch"), path.clone()]);
                match (header.trim(), &updated) {
                    ("Add File", _) => analyst.write(&path, Write::Author, &Flow::default()),
                    ("Update File", _) => analyst.write(&path, Write::Change, &Flow::default()),
                    ("Delete File", _) => analyst.delete(&path, false),
                    ("Move to", Some(from)) => analyst.relocate(from, &path),
                    _ => analyst.runs(line, Concern::Opaque),
                }
            });
            updated = Some(path);
        }
        if headers == 0 || !patch.trim_start().starts_with("*** Begin Patch") {
            self.runs("a patch of another format", Concern::Opaque);
        }
    }

    fn glob_tool(&mut self, folder: &str, pattern: &str) {
        let (literal, wild) = pattern.split_at(pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len()));
        if wild.contains("..") || wild.contains("{/") || wild.contains(",/") || wild.contains('~') {
            self.note(Verb::Reads, pattern, Concern::Unresolved);
        }
        let start = if literal.starts_with('~') { literal.into() } else { std::path::Path::new(folder).join(literal) };
        self.list(&Word::known(start.to_string_lossy()));
    }
}
