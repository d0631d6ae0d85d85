//! Puts rendered text in place of a group's kustomize roots and charts, and notes what stays unrendered.

mod expansion;
mod jobs;
mod unrendered;

use std::path::PathBuf;

use expansion::Expansion;
use jobs::Jobs;
use rustc_hash::FxHashSet;

use crate::config::ConfiguredChart;
use crate::fatal::Result;
use crate::gitops::install::{Finder, Install, Store, used_charts};
use crate::gitops::units::{Role, Unit};
use crate::manifest::Body;
use crate::manifest::version::Version;
use crate::pipeline::load::parsed::Entry;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::plan::group::Group;
use crate::pipeline::project::Project;
use crate::rules::Finding;
use crate::source::{FileId, Span};
use crate::yaml::Text;

/// A chart or a root whose pods were not seen.
pub(crate) struct Unrendered {
    pub root: FileId,
    pub span: Span,
    pub what: String,
    pub reason: String,
}

/// The scheduling blocks in the values of a chart that was not rendered.
pub(crate) struct ValuesBlocks {
    pub root: FileId,
    pub namespace: Option<Text>,
    pub entries: Vec<Entry>,
}

/// What one group deploys, as far as that could be worked out.
#[derive(Default)]
pub(crate) struct Deployment {
    pub units: Vec<Unit>,
    pub values: Vec<ValuesBlocks>,
    pub unrendered: Vec<Unrendered>,
    /// Each with the file that deploys what failed.
    pub failures: Vec<(FileId, Finding)>,
    /// Rendering was asked for.
    pub is_rendered: bool,
}

impl Deployment {
    /// The files in which rendering may find more than this run could.
    pub(crate) fn unrendered_inputs(&self, workspace: &Workspace<'_>) -> Vec<FileId> {
        let unbuilt = self.units.iter().filter(|unit| unit.build.is_some());
        let mut files: Vec<_> = unbuilt.flat_map(Unit::files).collect();
        files.extend(
            self.unrendered
                .iter()
                .map(|unrendered| unrendered.span.file),
        );
        files.extend(&workspace.understood);
        files
    }
}

/// What the groups of a project share.
pub(crate) struct Renders<'a> {
    project: &'a Project<'a>,
    /// The charts that something installs, in any group.
    used: FxHashSet<PathBuf>,
    /// Nothing, without --render.
    jobs: Option<Jobs<'a>>,
}

impl<'a> Renders<'a> {
    pub(crate) fn new(
        project: &'a Project<'a>,
        workspace: &Workspace<'_>,
        groups: &[Group<'_>],
    ) -> Result<Self> {
        let mut used = used_charts(
            &workspace.repo,
            groups.iter().flat_map(|group| &group.units),
        );
        used.extend(
            project
                .config
                .charts
                .iter()
                .map(|entry| entry.folder.clone()),
        );
        Ok(Self {
            project,
            used,
            jobs: project.renders().then(|| Jobs::new(project)).transpose()?,
        })
    }

    pub(crate) fn prepare(
        &mut self,
        workspace: &mut Workspace<'_>,
        units: Vec<Unit>,
        configured: &[ConfiguredChart],
        version: Version,
    ) -> Result<Deployment> {
        for unit in &units {
            workspace.understood.extend(
                unit.with_role(Role::Patch)
                    .map(|patch| patch.file)
                    .chain(unit.data.clone()),
            );
        }
        let charts = Charts {
            project: self.project,
            used: &self.used,
            configured,
        };
        let mut deployment = match &mut self.jobs {
            Some(jobs) => {
                jobs.version = version;
                Expansion::new(charts, jobs, workspace).run(units)?
            }
            None => {
                let installs = charts.installs(workspace, &units, &[]);
                let mut deployment = Deployment {
                    units,
                    ..Deployment::default()
                };
                for install in &installs {
                    deployment.note_chart(
                        workspace,
                        install,
                        unrendered::advice(&self.project.fs, install).to_owned(),
                    );
                }
                deployment
            }
        };
        deployment.is_rendered = self.project.renders();
        deployment.note_absent(workspace);
        for patch in deployment
            .units
            .iter()
            .flat_map(|unit| unit.with_role(Role::Patch))
        {
            workspace.mark_as_patch(patch.file);
        }
        Ok(deployment)
    }
}

/// Finds what some units install.
#[derive(Clone, Copy)]
struct Charts<'a> {
    project: &'a Project<'a>,
    used: &'a FxHashSet<PathBuf>,
    configured: &'a [ConfiguredChart],
}

impl<'a> Charts<'a> {
    fn finder(self, workspace: &'a Workspace<'_>) -> Finder<'a> {
        let configured = self.configured;
        Finder {
            repo: &workspace.repo,
            sources: workspace.sources,
            configured,
            used: self.used,
            stores: <_>::default(),
        }
    }

    /// Their values may be stored in `others` too.
    fn installs(self, workspace: &Workspace<'_>, units: &[Unit], others: &[Unit]) -> Vec<Install> {
        let mut finder = self.finder(workspace);
        let declarations = units
            .iter()
            .flat_map(|unit| &unit.members)
            .flat_map(|member| workspace.repo.declared_in(member.file));
        let has_releases = declarations
            .into_iter()
            .any(|declaration| !declaration.releases().is_empty());
        let members = units
            .iter()
            .chain(others)
            .take_while(|_| has_releases)
            .flat_map(|unit| &unit.members);
        for member in members {
            for object in workspace
                .parsed(member.file)
                .entries
                .iter()
                .map(|entry| &entry.object)
            {
                if let Body::Named(target, name) = &object.body {
                    let store = Store {
                        meta: &object.meta,
                        namespace: member.scope.namespace_of(&object.meta),
                    };
                    finder
                        .stores
                        .entry((*target, name))
                        .or_default()
                        .push(store);
                }
            }
        }
        units
            .iter()
            .flat_map(|unit| finder.installs(unit))
            .collect()
    }
}
