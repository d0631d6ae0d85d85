//! Asks `gitops` what some files deploy.

use std::path::PathBuf;

use super::Extent;
use super::inventories::Inventories;
use crate::config::{Cluster, ConfiguredChart};
use crate::fatal::Result;
use crate::gitops::expand::{ClusterFiles, ClusterId, Laziness, Request};
use crate::gitops::render::Renderer;
use crate::gitops::units::{Unit, UnitId};
use crate::gitops::{Declaration, SOURCE_IGNORE, expand};
use crate::pipeline::load::Selection;
use crate::pipeline::load::parsed::Entry;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::project::Project;
use crate::source::FileId;

pub(super) struct Planner<'p, 'a> {
    pub project: &'a Project<'a>,
    pub workspace: &'p mut Workspace<'a>,
    pub selection: &'p Selection,
    pub inventories: Inventories<'a>,
    pub laziness: Laziness,
    renderer: Option<Renderer>,
    /// Nothing, if all is to be rendered.
    asked_about: Option<Vec<PathBuf>>,
}

impl<'p, 'a> Planner<'p, 'a> {
    pub(super) fn new(
        project: &'a Project<'a>,
        workspace: &'p mut Workspace<'a>,
        selection: &'p Selection,
        extent: Extent,
    ) -> Result<Self> {
        let renderer = project.renderer()?;
        let mut asked_about = None;
        if renderer.is_some() && extent == Extent::WhatIsAffected && selection.streams.is_empty() {
            asked_about = paths_asked_about(workspace, selection, project);
        }
        Ok(Self {
            project,
            workspace,
            selection,
            inventories: Inventories::new(project),
            laziness: Laziness::default(),
            renderer,
            asked_about,
        })
    }

    pub(super) fn files_of(
        &mut self,
        cluster: Option<&'a Cluster>,
        mut files: Vec<FileId>,
        charts: Vec<ConfiguredChart>,
    ) -> ClusterFiles<'a> {
        files.sort_unstable();
        files.dedup();
        // One stays in any case, so that the cluster's inventory is read and its faults are told.
        let first = files.first().copied();
        files.retain(|&file| {
            Some(file) == first || self.workspace.parsed(file).has_anything_to_judge()
        });
        let mut version = None;
        if self.renderer.is_some() {
            // If the inventory is needed and cannot be read, that is said later.
            let inventory = self
                .inventories
                .read(self.project, self.workspace.sources, cluster)
                .ok()
                .flatten();
            version = self.project.version(cluster, inventory);
        }
        ClusterFiles {
            cluster,
            files,
            charts,
            version,
        }
    }

    pub(super) fn expand(
        &mut self,
        clusters: Vec<ClusterFiles<'a>>,
        only: Option<ClusterId>,
    ) -> Result<Vec<(UnitId, Option<ClusterId>, Unit)>> {
        let Self {
            project, selection, ..
        } = *self;
        let request = Request {
            config: &project.config,
            clusters: clusters.into(),
            only,
            walked: &selection.walked,
            chosen: if project.options.changed {
                &[]
            } else {
                &selection.named
            },
            asked_about: self.asked_about.as_deref(),
            also_rendered: project
                .options
                .changed_since
                .as_ref()
                .map(|changed| &changed.also_rendered),
            namespace: &project.options.namespace,
            has_inventory: !project.options.nodes.is_empty() || !project.config.clusters.is_empty(),
            renderer: self.renderer.as_ref(),
        };
        let expanded = expand::expand(&request, self.workspace)?;
        self.laziness.append(expanded.laziness);
        self.laziness.needs_tools |= self.renderer.as_ref().is_some_and(Renderer::has_missed);
        Ok(expanded.units)
    }
}

fn paths_asked_about(
    workspace: &Workspace<'_>,
    selection: &Selection,
    project: &Project<'_>,
) -> Option<Vec<PathBuf>> {
    let paths = match &project.options.changed_since {
        Some(changed) => changed.paths.clone(),
        None if selection.is_whole_project => return None,
        None => selection
            .all
            .iter()
            .filter_map(|&file| workspace.sources[file].path.clone())
            .chain(project.other_inputs.clone())
            .collect(),
    };
    let is_shared = |parsed: &crate::pipeline::load::parsed::ParsedFile| {
        parsed.entries.iter().any(Entry::is_shared)
            || parsed.declarations.iter().any(Declaration::is_shared)
    };
    let affects_all = |path: &PathBuf| {
        project.settings.contains(path)
            || path.ends_with(SOURCE_IGNORE)
            || workspace
                .repo
                .file(path)
                .is_some_and(|file| is_shared(workspace.parsed(file)))
    };
    (!paths.iter().any(affects_all)).then_some(paths)
}
