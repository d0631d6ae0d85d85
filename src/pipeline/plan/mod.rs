//! Step 2: decides what is deployed together and to which cluster, and renders it.

pub(crate) mod deployment;
pub(crate) mod group;
mod inventories;
mod planner;

use deployment::Deployment;
use group::Group;
use inventories::Inventories;
use planner::Planner;
use rustc_hash::FxHashSet;

use super::load::workspace::Workspace;
use super::load::{Loaded, Selection};
use super::project::Project;
use crate::fatal::Result;
use crate::gitops::expand::Laziness;
use crate::manifest::Body;

pub(crate) struct Plan<'a> {
    pub workspace: Workspace<'a>,
    pub selection: Selection,
    pub groups: Vec<(Group<'a>, Deployment)>,
    pub inventories: Inventories<'a>,
    pub laziness: Laziness,
}

/// How much is rendered when only some of a project's files are asked about.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    WhatIsAffected,
    Everything,
}

pub(crate) fn plan<'a>(
    project: &'a Project<'a>,
    loaded: Loaded<'a>,
    extent: Extent,
) -> Result<Plan<'a>> {
    let Loaded {
        mut workspace,
        selection,
    } = loaded;
    let mut planner = Planner::new(project, &mut workspace, &selection, extent)?;
    let groups = group::groups(&mut planner)?;
    let Planner {
        mut inventories,
        mut laziness,
        ..
    } = planner;
    inventories.finish(project, &mut workspace, &groups)?;
    if !laziness.put_off.is_empty() && project.options.changed_since.is_some() {
        laziness.shared = shared_objects(&workspace, &groups);
    }
    let mut deployed = Vec::new();
    for mut group in groups {
        let units = std::mem::take(&mut group.units);
        deployed.push((
            group,
            Deployment::new(&mut workspace, units, project.renders()),
        ));
    }
    Ok(Plan {
        workspace,
        selection,
        groups: deployed,
        inventories,
        laziness,
    })
}

/// The text of each deployed object on which any workload may depend.
fn shared_objects(workspace: &Workspace<'_>, groups: &[Group<'_>]) -> FxHashSet<String> {
    let members = groups
        .iter()
        .flat_map(|group| &group.units)
        .flat_map(|unit| &unit.members);
    let shared = members
        .flat_map(|member| &workspace.parsed(member.file).entries)
        .filter(|entry| entry.is_shared());
    shared
        .map(|entry| entry.object.meta.extent)
        .map(|extent| workspace.sources[extent.file].slice(extent).to_owned())
        .collect()
}

impl Plan<'_> {
    /// A quota adds up all the pods of its namespace, so each of them must be rendered.
    pub(crate) fn has_quota(&self) -> bool {
        let deployed = self
            .workspace
            .files()
            .flat_map(|(_, parsed)| &parsed.entries)
            .map(|entry| &entry.object);
        deployed
            .chain(self.inventories.objects())
            .any(|object| matches!(object.body, Body::Quota(_)))
    }
}
