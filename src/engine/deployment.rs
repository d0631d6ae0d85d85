//! Judges each group against its cluster.

use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::focus::Focus;
use super::group::Group;
use super::judge;
use super::outcome::Outcome;
use super::project::Project;
use super::rendering::{Prepared, Renders};
use super::sieve::Sieve;
use super::workspace::Workspace;
use crate::fatal::{Fatal, Result};
use crate::inventory::Inventory;
use crate::source::{Sources, paths};

pub(super) fn check(
    project: &Project<'_>,
    workspace: &mut Workspace<'_>,
    focus: &Focus,
    groups: Vec<Group<'_>>,
    outcome: &mut Outcome,
) -> Result<()> {
    let mut inventories = inventories(project, workspace.sources, &groups)?;
    for (paths, inventory) in &mut inventories {
        inventory.is_patched = is_patched(paths, workspace, &groups);
        inventory.open |= inventory.is_patched;
    }
    let mut renders = Renders::new(project, workspace, &groups)?;
    let mut prepared = Vec::new();
    for mut group in groups {
        let units = std::mem::take(&mut group.units);
        prepared.push((renders.prepare(workspace, units, &group.charts)?, group));
    }
    let workspace = &*workspace;
    let judge = |(prepared, group): &(Prepared, Group<'_>)| {
        judge::judge(
            project,
            workspace,
            group,
            prepared,
            inventories.get(nodes(project, group)),
        )
    };
    let judgements: Vec<_> = prepared.par_iter().map(judge).collect();

    let mut sieve = Sieve::new(project, workspace, focus, outcome);
    for ((prepared, group), judgement) in prepared.into_iter().zip(judgements) {
        let has_inventory = inventories.contains_key(nodes(project, &group));
        sieve.take_group(group.for_files, prepared, judgement, has_inventory);
    }
    sieve.finish(!inventories.is_empty());
    Ok(())
}

/// `--nodes` takes the place of any inventory in the config.
fn nodes<'a>(project: &Project<'a>, group: &Group<'a>) -> &'a [PathBuf] {
    group
        .cluster
        .filter(|_| project.options.nodes.is_empty())
        .map_or(&project.options.nodes, |cluster| &cluster.nodes)
}

/// Whether an overlay patches the NodePools in these files, which are read as they are written.
fn is_patched(inventory: &[PathBuf], workspace: &Workspace<'_>, groups: &[Group<'_>]) -> bool {
    let files: Vec<_> = inventory
        .iter()
        .filter_map(|path| workspace.repo.file(&paths::absolute(path)))
        .collect();
    let mut members = groups
        .iter()
        .flat_map(|group| &group.units)
        .flat_map(|unit| &unit.members);
    members.any(|member| files.contains(&member.file) && member.scope.patches_kind("NodePool"))
}

fn inventories<'a>(
    project: &Project<'a>,
    sources: &mut Sources,
    groups: &[Group<'a>],
) -> Result<FxHashMap<&'a [PathBuf], Inventory>> {
    let mut inventories = FxHashMap::default();
    let mut in_order = Vec::new();
    for paths in groups
        .iter()
        .map(|group| nodes(project, group))
        .chain([&project.options.nodes[..]])
        .filter(|paths| !paths.is_empty())
    {
        if !inventories.contains_key(paths) {
            inventories.insert(paths, Inventory::load(paths, sources)?);
            in_order.push(paths);
        }
    }
    for (key, value) in project
        .options
        .without
        .iter()
        .filter(|_| !groups.is_empty())
    {
        let help = in_order.first().map_or(
            "It needs an inventory: give one with --nodes.".to_owned(),
            |first| inventories[first].nearest_label(key, value),
        );
        let removed = inventories
            .values_mut()
            .map(|inventory| inventory.remove(key, value))
            .collect::<Result<Vec<_>>>()?;
        if !removed.contains(&true) {
            return Err(Fatal::new(format!("--without {key}={value} matches no node")).help(help));
        }
    }
    Ok(inventories)
}
