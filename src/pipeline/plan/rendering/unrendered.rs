//! What can still be said of charts, patches and paths that were not rendered.

use crate::gitops::charts::ChartSource;
use crate::gitops::install::Install;
use crate::gitops::units::Role;
use crate::gitops::values::{self, Found, Layer};
use crate::manifest::{Body, Meta, Object};
use crate::pipeline::load::parsed::Entry;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::plan::rendering::{Deployment, Unrendered, ValuesBlocks};
use crate::source::{FileSystem, Span};
use crate::yaml::{Node, Text};

/// Why a chart goes unchecked without --render.
pub(crate) fn advice(fs: &FileSystem, install: &Install) -> &'static str {
    match &install.release.source {
        ChartSource::Unknown => "its chart's source is not in the repository, or has a placeholder",
        source if source.folder().is_some_and(|folder| fs.is_folder(folder)) => {
            "it is a chart (use --render)"
        }
        _ => "it installs a chart (use --render --fetch-charts)",
    }
}

pub(crate) fn described(meta: &Meta) -> String {
    format!("{} {}", meta.kind, meta.name)
}

impl Deployment {
    /// Counts a chart as unchecked, and keeps the scheduling blocks of its values.
    pub(crate) fn note_chart(
        &mut self,
        workspace: &mut Workspace<'_>,
        install: &Install,
        reason: String,
    ) {
        let root = install.root;
        let meta = &install.release.meta;
        self.unrendered
            .extend((!install.is_patch).then(|| Unrendered {
                root,
                span: meta.name.span,
                what: described(meta),
                reason,
            }));
        workspace
            .understood
            .extend(install.layers.iter().map(|layer| layer.node.file));
        let entries = Layer::read_all(&install.layers, workspace.sources, |layers| {
            values::find(layers)
                .into_iter()
                .map(|found| entry(found, meta))
                .collect()
        });
        let namespace = install
            .own_namespace
            .as_ref()
            .or(install.namespace())
            .cloned();
        self.values.push(ValuesBlocks {
            root,
            namespace,
            entries,
        });
    }

    /// Counts the bases, files and paths that are not in the repository.
    pub(crate) fn note_absent(&mut self, workspace: &Workspace<'_>) {
        for unit in &self.units {
            let mut note = |span: Span, what: String, reason: &str| {
                self.unrendered.push(Unrendered {
                    root: unit.root,
                    span,
                    what,
                    reason: reason.to_owned(),
                });
            };
            unit.remote
                .iter()
                .for_each(|base| note(base.span, base.to_string(), "it is a remote base"));
            unit.missing.iter().for_each(|path| {
                note(
                    path.span,
                    path.to_string(),
                    "it is included, and does not exist",
                )
            });
            if let Some(build) = unit.build.as_ref().filter(|_| unit.members.is_empty()) {
                note(
                    build.span,
                    workspace.repo.fs.display(&build.folder),
                    "it is applied, and holds no manifests",
                );
            }
            for sync in unit
                .with_role(Role::Resource)
                .flat_map(|member| workspace.repo.syncs_in(member.file))
            {
                // One with values has been counted as a chart.
                let has_values = sync
                    .release
                    .as_ref()
                    .is_some_and(|release| !release.values.is_empty());
                if !has_values && workspace.repo.folder_of(sync).is_none() {
                    note(
                        sync.meta.name.span,
                        described(&sync.meta),
                        sync.why_unseen(),
                    );
                }
            }
        }
    }
}

/// The blocks go by the name of their release.
fn entry(Found { workload, blocks }: Found<'_>, release: &Meta) -> Entry {
    let mismatches = |&(block, type_name): &(Node<'_>, _)| {
        crate::pipeline::load::document::mismatches(block, type_name, &format!("{}.", block.name()))
    };
    let first = blocks[0].0;
    let sized = blocks
        .iter()
        .find(|(block, _)| block.name() == "resources")
        .unwrap_or(&blocks[0])
        .0;
    let meta = Meta {
        name: Text::new(release.name.as_str(), first.place()),
        extent: sized.span(),
        ..release.clone()
    };
    let findings = blocks.iter().flat_map(mismatches).collect();
    Entry {
        findings,
        ..Entry::new(Object {
            meta,
            body: Body::Workload(Box::new(workload)),
        })
    }
}
