//! Step 2: decides what is deployed together and to which cluster, and renders it.

pub(crate) mod group;
mod inventories;
pub(crate) mod rendering;

use crate::fatal::Result;
use crate::manifest::version::Version;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::load::{Loaded, Selection};
use crate::pipeline::plan::group::Group;
use crate::pipeline::plan::inventories::Inventories;
use crate::pipeline::plan::rendering::{Deployment, Renders};
use crate::pipeline::project::Project;

pub(crate) struct Plan<'a> {
    pub workspace: Workspace<'a>,
    pub selection: Selection,
    pub groups: Vec<(Group<'a>, Deployment)>,
    pub inventories: Inventories<'a>,
}

pub(crate) fn plan<'a>(project: &'a Project<'a>, loaded: Loaded<'a>) -> Result<Plan<'a>> {
    let Loaded {
        mut workspace,
        selection,
    } = loaded;
    let groups = group::groups(project, &workspace, &selection)?;
    let inventories = Inventories::load(project, &mut workspace, &groups)?;
    let mut renders = Renders::new(project, &workspace, &groups)?;
    let mut deployed = Vec::new();
    for mut group in groups {
        let units = std::mem::take(&mut group.units);
        let version = project
            .version(group.cluster, inventories.of(&group))
            .unwrap_or(Version::DEFAULT);
        let deployment = renders.prepare(&mut workspace, units, &group.charts, version)?;
        deployed.push((group, deployment));
    }
    Ok(Plan {
        workspace,
        selection,
        groups: deployed,
        inventories,
    })
}
