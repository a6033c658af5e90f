//! Programs that copy or move files, here or between machines.

use std::path::Path;

use super::Call;
use super::table::Handler;
use crate::redact::files;
use crate::rules::analyst::Analyst;
use crate::rules::paths::{Reach, Write};
use crate::rules::value::{Flow, Names, Taint, Word};
use crate::rules::{Concern, Target, Verb};

impl Analyst<'_> {
    /// `cp`, `mv` and `ln`.
    pub(super) fn transfer(&mut self, call: &mut Call, kind: Handler) {
        let folder = call.arguments.values("-t|--target-directory").next();
        let operands = call.arguments.operands.as_slice();
        let here = Word::known(".");
        let (destination, sources) = match (folder, operands.split_last()) {
            (Some(folder), _) => (folder, operands),
            (None, Some((last, sources @ [_, ..]))) => (last, sources),
            (None, _) => (&here, operands),
        };
        for source in sources {
            for to in self.landings(source, destination, sources.len() > 1) {
                match kind {
                    Handler::Move => self.relocate(source, &to),
                    // A link's target is relative to the link.
                    Handler::Link if call.arguments.has("-s|--symbolic") && !source.text.starts_with('~') => {
                        let target = Path::new(&to.text).parent().unwrap_or(Path::new("")).join(&source.text);
                        self.duplicate(&source.with_text(target.to_string_lossy()), &to, true);
                    }
                    Handler::Link => self.duplicate(source, &to, true),
                    _ => self.duplicate(source, &to, false),
                }
                if source.among.is_some() {
                    self.note(Verb::Writes, &destination.text, Concern::Unresolved);
                }
            }
        }
    }

    /// The full names that a source may get at a destination.
    fn landings(&mut self, source: &Word, destination: &Word, is_one_of_many: bool) -> Vec<Word> {
        let path = self.locate(destination);
        let is_folder = is_one_of_many
            || destination.text.ends_with('/')
            || path.is_some_and(|path| {
                path.is_dir()
                    || self.made.contains(&path)
                    || self.aliases.iter().any(|alias| alias.path == path && alias.origin.is_dir())
            });
        let name = Path::new(&source.text).file_name().filter(|_| is_folder && !source.text.ends_with("/."));
        let inside = name.map(|name| Word {
            certainty: source.certainty.max(destination.certainty),
            ..Word::known(Path::new(&destination.text).join(name).to_string_lossy())
        });
        // On macOS, and for rsync, `folder/` means what is in the folder.
        let itself = (inside.is_none() || source.text.ends_with('/')).then(|| destination.clone());
        inside.into_iter().chain(itself).collect()
    }

    /// `scp`, `rsync` and the clouds' copy commands, where either side may be remote.
    pub(super) fn sync(&mut self, call: &mut Call) {
        let operands = call.arguments.operands.clone();
        let Some((destination, sources)) = operands.split_last() else { return };
        let is_remote = |word: &Word| word.text.split('/').next().is_some_and(|start| start.contains(':'));
        let deletes = call.arguments.has(
            "--delete|--del|--delete-after|--delete-before|--delete-excluded|--delete-unmatched-destination-objects",
        );
        if is_remote(destination) {
            call.hosts.push(destination.clone());
            for source in sources.iter().filter(|source| !is_remote(source)) {
                call.payload |= self.read_operand(source, &Reach::tree(Names::default()), call.input).taint;
            }
            if deletes {
                self.note(Verb::Deletes, &destination.text, Concern::DestroysRemote);
            }
            return;
        }
        for source in sources {
            for to in self.landings(source, destination, false) {
                if is_remote(source) {
                    self.write(&to, Write::Clobber, &Flow::tainted(Taint::FOREIGN));
                } else {
                    self.duplicate(source, &to, false);
                }
                if deletes {
                    self.delete(&to, true);
                }
            }
        }
    }

    /// `tar -c`, which puts what it read into its `-f` file.
    pub(super) fn archive(&mut self, call: &mut Call) {
        for file in call.arguments.values("-f|--file").filter(|file| file.text != "-") {
            self.write(file, Write::Replace, &call.output);
        }
    }

    /// A container can read and change whatever is mounted into it.
    pub(super) fn mounts(&mut self, call: &mut Call) {
        for mount in call.arguments.values("-v|--volume") {
            let source = mount.with_text(mount.text.split(':').next().unwrap_or_default());
            let Some(path) = self.locate(&source).filter(|_| source.text.contains('/')) else { continue };
            if self.place.is_own(&path) {
                self.note(Verb::Writes, Target::Path(path), Concern::TouchesAssent);
            } else if self.is_vital(&path) || path.is_dir() && files::is_secret(&path) {
                self.note(Verb::Writes, Target::Path(path), Concern::Privilege);
            }
        }
    }

    pub(super) fn dd(&mut self, call: &mut Call) {
        let value = |key: &str| {
            call.arguments.operands.iter().rev().find_map(|word| Some(word.with_text(word.text.strip_prefix(key)?)))
        };
        let content = value("if=").map_or_else(|| call.input.clone(), |file| self.read(&file, &Reach::File));
        call.output.taint |= content.taint;
        if let Some(file) = value("of=") {
            self.write(&file, Write::Clobber, &Flow::tainted(content.taint));
        }
    }
}
