//! talhelper's talconfig.yaml. The order of the patches is from its pkg/config/nodeconfigs.go and pkg/generate/config.go.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::changes::{Change, Changes, Setting};
use super::machine::Machine;
use crate::fatal::{Fatal, Result};
use crate::inventory::pool::Count;
use crate::source::{FileSystem, Source, Sources, paths};
use crate::yaml::{Node, Text};

/// One entry of `nodes`. Its patch files are yet to be read.
pub(super) struct Entry {
    name: Text,
    count: u64,
    steps: Vec<Step>,
}

#[derive(Clone)]
enum Step {
    Changes(Vec<Change>),
    /// What follows an `@`.
    File(String),
}

pub(super) fn is_talconfig(root: Node<'_>) -> bool {
    root.get("nodes").key().exists()
        && (root.get("clusterName").exists() || root.get("talosVersion").exists())
}

pub(super) fn entries(root: Node<'_>, changes: &mut Changes) -> Result<Vec<Entry>> {
    if root.get("nodes").items().next().is_none() {
        return Err(Fatal::new(format!(
            "{} is a talconfig that lists no `nodes`",
            root.source().name
        )));
    }
    root.get("nodes")
        .items()
        .map(|node| entry(root, node, changes))
        .collect()
}

fn entry(root: Node<'_>, node: Node<'_>, changes: &mut Changes) -> Result<Entry> {
    let hostname = node.get("hostname");
    if hostname.text().is_none() {
        let line = root.source().line_number(node.place().start);
        return Err(Fatal::new(format!(
            "the node at line {line} of {} has no hostname",
            root.source().name
        )));
    }
    let name = changes.text(hostname);
    let role = node.get("controlPlane");
    let shared = root.get(if role.is_true() {
        "controlPlane"
    } else {
        "worker"
    });
    if role.placeholder().is_none() {
        let kind = if role.is_true() {
            "controlplane"
        } else {
            "worker"
        };
        let span = changes.show(role.or(hostname));
        changes
            .list
            .push(Change::Set(Setting::Type, Text::new(kind, span)));
    }
    // One entry may stand for several machines, which then get their names from elsewhere.
    let count = node
        .get("ipAddress")
        .str()
        .unwrap_or_default()
        .split(',')
        .count() as u64;
    if count == 1 && !node.get("ignoreHostname").is_true() {
        changes.read_setting(Setting::Hostname, hostname)?;
    }
    for switch in
        ["allowSchedulingOnMasters", "allowSchedulingOnControlPlanes"].map(|name| root.get(name))
    {
        if switch.boolean() != Some(false) {
            changes.read_setting(Setting::SchedulesOnControlPlane, switch)?;
        }
    }
    // A node's own take the place of its role's, and are not merged with them.
    changes.read_setting(
        Setting::Labels,
        node.get("nodeLabels").or(shared.get("nodeLabels")),
    )?;
    changes.read_setting(
        Setting::Taints,
        node.get("nodeTaints").or(shared.get("nodeTaints")),
    )?;
    let mut steps = vec![Step::Changes(std::mem::take(&mut changes.list))];

    let mut owners = vec![shared, node, root];
    if node.get("overridePatches").is_true() && node.get("patches").exists() {
        owners.remove(0);
    }
    for patch in owners.iter().flat_map(|owner| owner.get("patches").items()) {
        steps.push(step(patch, changes)?);
    }
    for manifest in [node, shared]
        .iter()
        .flat_map(|owner| owner.get("extraManifests").items())
    {
        steps.push(Step::File(
            manifest
                .str()
                .unwrap_or_default()
                .trim_start_matches('@')
                .to_owned(),
        ));
    }
    Ok(Entry { name, count, steps })
}

fn step(patch: Node<'_>, changes: &mut Changes) -> Result<Step> {
    let text = patch.str().unwrap_or_default();
    if let Some(path) = text.strip_prefix('@') {
        return Ok(Step::File(path.trim().to_owned()));
    }
    // Only the first of several documents in a string can be read with its lines.
    let is_one_document = !text.trim_start().contains("\n---");
    let is_readable = !super::has_statements(text) && patch.str().is_some();
    match patch.embedded() {
        Some(tree) if is_readable && is_one_document => changes.read(tree.root())?,
        Some(tree) if is_readable => {
            changes.read(tree.root())?;
            changes.doubt_what_is_mentioned(
                text.trim_start().split_once("\n---").unwrap_or_default().1,
            );
        }
        _ => changes.doubt_what_is_mentioned(patch.source().slice(patch.span())),
    }
    Ok(Step::Changes(std::mem::take(&mut changes.list)))
}

/// Reads each patch file once. A talconfig cannot name one outside its checkout.
pub(super) struct PatchFiles {
    folder: PathBuf,
    checkout: FileSystem,
    read: FxHashMap<String, Vec<Change>>,
    /// Those that could not be read, as they are written.
    pub missing: Vec<String>,
}

impl PatchFiles {
    pub(super) fn beside(talconfig: &Source, fs: &FileSystem) -> Self {
        let folder = talconfig
            .path
            .as_deref()
            .map_or(fs.working_folder(), paths::folder);
        let top = match fs.git_top(folder) {
            Some(top) => top,
            None if folder.starts_with(fs.working_folder()) => fs.working_folder(),
            None => folder,
        };
        Self {
            folder: folder.to_owned(),
            checkout: fs.confined_to(&[top.to_owned()]),
            read: FxHashMap::default(),
            missing: Vec::new(),
        }
    }

    fn changes(&mut self, written: &str, sources: &mut Sources) -> Result<Vec<Change>> {
        if let Some(known) = self.read.get(written) {
            return Ok(known.clone());
        }
        let path = paths::join(&self.folder, written);
        let mut changes = Changes::default();
        match self.checkout.read(&path) {
            Ok(decoded) => {
                let file = sources.add(sources.fs.display(&path), Some(path), decoded);
                let result = read_patch_file(&sources[file], &mut changes);
                sources.redact(file, &changes.shown);
                result?;
            }
            Err(_) => {
                changes.doubt_everything();
                self.missing.push(written.to_owned());
            }
        }
        self.read.insert(written.to_owned(), changes.list.clone());
        Ok(changes.list)
    }
}

/// talhelper takes a patch as a template, which need not be YAML.
fn read_patch_file(source: &Source, changes: &mut Changes) -> Result<()> {
    match super::parse(source) {
        Ok(trees) if !super::has_statements(source.text()) => {
            trees.iter().try_for_each(|tree| changes.read(tree.root()))
        }
        Err(fault) if !source.text().contains("{{") && !source.text().contains("${") => Err(fault),
        _ => {
            changes.doubt_what_is_mentioned(source.text());
            Ok(())
        }
    }
}

impl Entry {
    /// The machine, with the name and the count of its pool in case it has no hostname.
    pub(super) fn finish(
        self,
        files: &mut PatchFiles,
        sources: &mut Sources,
    ) -> Result<(Machine, Text, Count)> {
        let mut machine = Machine::generated(self.name.span);
        for step in self.steps {
            machine.apply(match step {
                Step::Changes(changes) => changes,
                Step::File(written) => files.changes(&written, sources)?,
            });
        }
        Ok((machine, self.name, Count::exactly(self.count)))
    }
}
