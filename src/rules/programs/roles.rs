//! What an argument is to its program.

use strum::EnumString;

use super::Call;
use super::table::{Handler, Slot};
use crate::rules::Concern;
use crate::rules::analyst::Analyst;
use crate::rules::value::{Certainty, Word};

/// `tables/README.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Role {
    Text,
    Other,
    Name,
    Variable,
    Dir,
    List,
    Read,
    Search,
    Scan,
    ScanVisible,
    Include,
    Kind,
    Skip,
    Exclude,
    Write,
    Change,
    ChangeAll,
    Clobber,
    Mkdir,
    Delete,
    Erase,
    EraseGlob,
    Target,
    Local,
    Pass,
    Command,
    Wrapping,
    Elsewhere,
    RemoteShell,
    Line,
    Linker,
    Module,
    Script,
    Shell,
    Code,
    Sql,
    SqlFile,
    Jq,
    Url,
    Save,
    Data,
    Upload,
    Header,
    Login,
    Github,
    Revision,
    Discard,
    Setting,
}

/// Arguments with their roles. A role that runs something takes all the operands that are left.
pub(super) type Assigned = Vec<(Role, Vec<Word>)>;

impl Role {
    fn takes_the_rest(self) -> bool {
        matches!(
            self,
            Self::Command
                | Self::Wrapping
                | Self::Elsewhere
                | Self::RemoteShell
                | Self::Line
                | Self::Module
                | Self::Script
        )
    }
}

impl Analyst<'_> {
    /// Gives each argument its role, and notes those that have none.
    pub(super) fn assign_roles(
        &mut self,
        call: &Call,
        slots: &[Slot],
        does: Concern,
        handler: Option<Handler>,
    ) -> Assigned {
        let Call { arguments, name, .. } = call;
        let mut unknown: Vec<&str> = Vec::new();
        let mut assigned = Assigned::new();
        for option in &arguments.options {
            unknown.extend(option.role.is_none().then_some(option.name.as_str()));
            assigned.extend(option.value.clone().map(|value| (option.role.unwrap_or(Role::Other), vec![value])));
        }

        let mut operands = arguments.operands.as_slice();
        for (index, slot) in slots.iter().enumerate() {
            let later = slots.len() - index - 1;
            let count =
                if slot.repeats || slot.role.takes_the_rest() { operands.len().saturating_sub(later) } else { 1 };
            let own = operands.split_off(..count.min(operands.len())).unwrap_or_default();
            match own {
                // ripgrep searches its input instead, if it is given any.
                [] if slot.defaults_here && !(call.input.is_piped && slot.role == Role::ScanVisible) => {
                    assigned.push((slot.role, vec![Word::known(".")]))
                }
                [_, ..] if slot.role.takes_the_rest() => assigned.push((slot.role, own.to_vec())),
                _ => assigned.extend(own.iter().map(|word| (slot.role, vec![word.clone()]))),
            }
        }
        if handler.is_none_or(|handler| matches!(handler, Handler::None)) {
            assigned.extend(operands.iter().map(|word| (Role::Other, vec![word.clone()])));
        }

        // Where the program is not approved anyway, saying more would only be noise.
        if does.level().is_some() {
            let values = assigned.iter().filter(|(role, _)| !role.takes_the_rest()).flat_map(|(_, words)| words);
            let loose = values.filter(|value| value.certainty == Certainty::Loose).map(|value| &value.text);
            loose
                .chain(&arguments.doubtful)
                .for_each(|text| self.runs(format!("{name} {text}"), Concern::UnknownValue));
            let others = assigned
                .iter()
                .filter(|(role, _)| *role == Role::Other)
                .flat_map(|(_, words)| words)
                .map(|word| word.text.as_str());
            unknown
                .into_iter()
                .chain(others)
                .for_each(|text| self.runs(format!("{name} {text}"), Concern::UnknownOption));
        }
        assigned.sort_by_key(|(role, _)| *role != Role::Dir);
        assigned
    }
}
