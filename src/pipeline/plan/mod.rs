//! Step 2: decides what is deployed together and to which cluster, and renders it.

pub(crate) mod deployment;
pub(crate) mod group;
mod inventories;
mod planner;

use deployment::Deployment;
use group::Group;
use inventories::Inventories;
use planner::Planner;

use super::load::workspace::Workspace;
use super::load::{Loaded, Selection};
use super::project::Project;
use crate::fatal::Result;

pub(crate) struct Plan<'a> {
    pub workspace: Workspace<'a>,
    pub selection: Selection,
    pub groups: Vec<(Group<'a>, Deployment)>,
    pub inventories: Inventories<'a>,
    /// Something was left unrendered because no file that was asked about affects it.
    pub is_partial: bool,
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
        is_partial,
        ..
    } = planner;
    inventories.finish(project, &mut workspace, &groups)?;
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
        is_partial,
    })
}
