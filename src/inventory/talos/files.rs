//! Puts machines together from configs and patches, where no talconfig says which goes with which.

use super::changes::{Change, Setting};
use super::machine::Machine;
use crate::inventory::pool::Count;
use crate::source::Span;
use crate::yaml::Text;

/// What people call the file or the folder of each type of machine.
const ROLE_NAMES: [(&str, &str); 6] = [
    ("controlplane", "controlplane"),
    ("controlplanes", "controlplane"),
    ("control-plane", "controlplane"),
    ("controller", "controlplane"),
    ("worker", "worker"),
    ("workers", "worker"),
];

/// A machine config, or a patch for one.
#[derive(Debug)]
pub(super) struct File {
    /// That of the file, without its extensions.
    pub name: Text,
    is_whole: bool,
    /// Its own `type`, or else that for which the file or its folder is named.
    role: Option<String>,
    changes: Vec<Change>,
}

impl File {
    pub(super) fn new(path: &str, span: Span, is_whole: bool, changes: Vec<Change>) -> Self {
        let mut parts = path.rsplit('/');
        let file_name = parts.next().unwrap_or(path);
        let name = file_name.split(".y").next().unwrap_or(file_name);
        let names = [name, parts.next().unwrap_or_default()];
        let by_name = ROLE_NAMES
            .iter()
            .find(|row| names.contains(&row.0))
            .map(|row| row.1);
        let mut file = Self {
            name: Text::new(name, span),
            is_whole,
            role: None,
            changes,
        };
        file.role = match file.stated_role() {
            Some("init") => Some("controlplane".to_owned()),
            stated => stated.or(by_name).map(str::to_owned),
        };
        file
    }

    fn stated_role(&self) -> Option<&str> {
        self.changes.iter().rev().find_map(|change| match change {
            Change::Set(Setting::Type, text) => Some(text.as_str()),
            _ => None,
        })
    }

    fn names_a_host(&self) -> bool {
        let is_hostname = |change: &Change| {
            matches!(
                change,
                Change::Set(Setting::Hostname, _) | Change::Unknown(Setting::Hostname)
            )
        };
        self.changes.iter().any(is_hostname)
    }

    /// A hostname that is yet to be filled in serves any number of machines.
    fn count(&self) -> Count {
        if self
            .changes
            .iter()
            .any(|change| matches!(change, Change::Set(Setting::Hostname, _)))
        {
            Count::exactly(1)
        } else {
            Count::between(Some(1), None)
        }
    }

    fn may_serve(&self, other: &Self) -> bool {
        self.role.is_none() || other.role.is_none() || self.role == other.role
    }

    fn weakened(&self) -> impl Iterator<Item = Change> {
        self.changes.iter().filter_map(Change::weakened)
    }
}

/// A config with a hostname is one machine. One without is any number of them, unless patches name those one by one.
pub(super) fn machines(files: &[File]) -> Vec<(Machine, Text, Count)> {
    let of_sort = |is_whole: bool, names_a_host: bool| -> Vec<&File> {
        let is_such =
            |file: &&File| file.is_whole == is_whole && file.names_a_host() == names_a_host;
        files.iter().filter(is_such).collect()
    };
    let bases = of_sort(true, false);
    let host_patches = of_sort(false, true);
    let shared_patches = of_sort(false, false);
    let mut machines = Vec::new();
    for config in of_sort(true, true) {
        let mut machine = Machine::default();
        machine.apply(config.changes.clone());
        // It may have been made from these patches, or be waiting for them.
        for patch in shared_patches
            .iter()
            .filter(|patch| patch.may_serve(config))
        {
            machine.doubt_what_is_new(patch.weakened());
        }
        machines.push((machine, config.name.clone(), config.count()));
    }
    for patch in &host_patches {
        let mut machine = Machine::default();
        let below: Vec<_> = bases.iter().filter(|base| base.may_serve(patch)).collect();
        match below[..] {
            [base] => machine.apply(base.changes.clone()),
            _ => machine.apply(below.iter().flat_map(|base| base.weakened())),
        }
        apply_shared(&mut machine, patch, &shared_patches);
        machine.apply(patch.changes.clone());
        machines.push((machine, patch.name.clone(), patch.count()));
    }
    let is_described = |base: &File| host_patches.iter().any(|patch| base.may_serve(patch));
    for base in bases.iter().filter(|base| !is_described(base)) {
        let mut machine = Machine::default();
        machine.apply(base.changes.clone());
        apply_shared(&mut machine, base, &shared_patches);
        machines.push((machine, base.name.clone(), base.count()));
    }
    machines
}

/// Only a patch that states the machine's own type is sure to be applied to it.
fn apply_shared(machine: &mut Machine, own: &File, patches: &[&File]) {
    for patch in patches.iter().filter(|patch| patch.may_serve(own)) {
        if patch.stated_role().is_some() && patch.role == own.role {
            machine.apply(patch.changes.clone());
        } else {
            machine.apply(patch.weakened());
        }
    }
}
