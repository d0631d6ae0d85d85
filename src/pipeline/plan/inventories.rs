//! The inventory that each group is held against. Groups that name the same files share one.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::fatal::{Fatal, Result};
use crate::inventory::Inventory;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::plan::group::Group;
use crate::pipeline::project::Project;
use crate::source::{Sources, paths};

pub(crate) struct Inventories<'a> {
    /// Those of `--nodes`, which take the place of any in the config.
    named: &'a [PathBuf],
    by_paths: FxHashMap<&'a [PathBuf], Inventory>,
}

impl<'a> Inventories<'a> {
    pub(crate) fn load(
        project: &Project<'a>,
        workspace: &mut Workspace<'_>,
        groups: &[Group<'a>],
    ) -> Result<Self> {
        let mut inventories = Self {
            named: &project.options.nodes,
            by_paths: FxHashMap::default(),
        };
        let mut wanted: Vec<_> = groups
            .iter()
            .map(|group| inventories.paths_of(group))
            .collect();
        wanted.push(inventories.named);
        wanted.retain(|paths| !paths.is_empty());
        for &paths in &wanted {
            if !inventories.by_paths.contains_key(paths) {
                let mut inventory = read(project, paths, workspace.sources)?;
                inventory.is_patched = is_patched(paths, workspace, groups);
                inventory.open |= inventory.is_patched;
                inventories.by_paths.insert(paths, inventory);
            }
        }
        if !groups.is_empty() {
            for (key, value) in &project.options.without {
                inventories.remove_nodes(key, value, wanted.first().copied())?;
            }
        }
        Ok(inventories)
    }

    pub(crate) fn of(&self, group: &Group<'a>) -> Option<&Inventory> {
        self.by_paths.get(self.paths_of(group))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_paths.is_empty()
    }

    fn paths_of(&self, group: &Group<'a>) -> &'a [PathBuf] {
        match group.cluster {
            Some(cluster) if self.named.is_empty() => &cluster.nodes,
            _ => self.named,
        }
    }

    /// If no node has the label, the help comes from the inventory of `example`.
    fn remove_nodes(&mut self, key: &str, value: &str, example: Option<&[PathBuf]>) -> Result<()> {
        let mut is_found = false;
        for inventory in self.by_paths.values_mut() {
            is_found |= inventory.remove(key, value)?;
        }
        if is_found {
            return Ok(());
        }
        let help = match example {
            Some(paths) => self.by_paths[paths].nearest_label(key, value),
            None => "It needs an inventory: give one with --nodes.".to_owned(),
        };
        Err(Fatal::new(format!("--without {key}={value} matches no node")).help(help))
    }
}

/// Whether an overlay patches the NodePools in these files, which are read as they are written.
fn is_patched(inventory: &[PathBuf], workspace: &Workspace<'_>, groups: &[Group<'_>]) -> bool {
    let repo = &workspace.repo;
    let files: Vec<_> = inventory
        .iter()
        .filter_map(|path| repo.file(&repo.fs.absolute(path)))
        .collect();
    let mut members = groups
        .iter()
        .flat_map(|group| &group.units)
        .flat_map(|unit| &unit.members);
    members.any(|member| files.contains(&member.file) && member.scope.patches_kind("NodePool"))
}

/// The config may name an inventory outside the checkout, but nothing of such a file is quoted.
fn read(project: &Project<'_>, paths: &[PathBuf], sources: &mut Sources) -> Result<Inventory> {
    let is_private = |path: &&PathBuf| {
        project.options.nodes.is_empty() && project.checkout.resolve(path).is_err()
    };
    let Some(private) = paths.iter().find(is_private) else {
        return Inventory::load(paths, sources);
    };
    let first = sources.upcoming_id(0);
    let inventory = Inventory::load(paths, sources);
    let outside = sources
        .since(first)
        .filter(|source| source.path.as_ref().is_some_and(|path| is_private(&path)));
    for file in outside.map(|source| source.id).collect::<Vec<_>>() {
        sources.redact(file, &[]);
    }
    inventory.map_err(|_| {
        let name = paths::display(private);
        Fatal::new(format!(
            "cannot use the inventory with {name}, which lies outside the checkout"
        ))
        .help(format!("To see why, run `podlint nodes {name}`."))
    })
}
