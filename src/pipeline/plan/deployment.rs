//! What one group deploys, in the form in which it is judged.

use crate::gitops::install::Install;
use crate::gitops::units::{Role, Unit};
use crate::gitops::values;
use crate::gitops::values::{Found, Layer};
use crate::manifest::{Body, Meta, Object};
use crate::pipeline::load::document;
use crate::pipeline::load::parsed::Entry;
use crate::pipeline::load::workspace::Workspace;
use crate::source::{FileId, Sources};
use crate::yaml::{Node, Text};

#[derive(Default)]
pub(crate) struct Deployment {
    pub units: Vec<Unit>,
    pub values: Vec<ValuesBlocks>,
    /// Rendering was asked for.
    pub is_rendered: bool,
}

/// The scheduling blocks in the values of a chart that was not rendered.
pub(crate) struct ValuesBlocks {
    pub root: FileId,
    pub namespace: Option<Text>,
    pub entries: Vec<Entry>,
}

impl Deployment {
    pub(super) fn new(workspace: &mut Workspace<'_>, units: Vec<Unit>, is_rendered: bool) -> Self {
        let mut values = Vec::new();
        for unit in &units {
            let patches = unit
                .as_written()
                .iter()
                .filter(|member| member.role == Role::Patch);
            workspace.understood.extend(
                patches
                    .map(|patch| patch.file)
                    .chain(unit.data.iter().copied()),
            );
            for patch in unit.with_role(Role::Patch) {
                workspace.mark_as_patch(patch.file);
            }
            values.extend(
                unit.unrendered
                    .as_ref()
                    .map(|install| ValuesBlocks::of(install, unit.root, workspace.sources)),
            );
        }
        Self {
            units,
            values,
            is_rendered,
        }
    }

    /// Something that may run pods, or define what they need, was not seen.
    pub(crate) fn has_gaps(&self) -> bool {
        self.units.iter().any(|unit| !unit.gaps.is_empty())
    }

    /// The files in which rendering may find more than this run could.
    pub(crate) fn unrendered_inputs(&self, workspace: &Workspace<'_>) -> Vec<FileId> {
        let unbuilt = self
            .units
            .iter()
            .filter(|unit| unit.build.is_some() || !unit.gaps.is_empty());
        let mut files: Vec<_> = unbuilt.flat_map(Unit::files).collect();
        files.extend(
            self.units
                .iter()
                .flat_map(|unit| &unit.gaps)
                .map(|gap| gap.span.file),
        );
        files.extend(&workspace.understood);
        files
    }
}

impl ValuesBlocks {
    fn of(install: &Install, root: FileId, sources: &Sources) -> Self {
        let read = |layers: &[Node<'_>]| {
            values::find(layers)
                .into_iter()
                .map(|found| entry(found, install.meta()))
                .collect()
        };
        let namespace = install
            .own_namespace
            .as_ref()
            .or(install.namespace())
            .cloned();
        Self {
            root,
            namespace,
            entries: Layer::read_all(&install.layers(), sources, read),
        }
    }
}

/// The blocks go by the name of their release.
fn entry(Found { workload, blocks }: Found<'_>, release: &Meta) -> Entry {
    let mismatches = |&(block, type_name): &(Node<'_>, _)| {
        document::mismatches(block, type_name, &format!("{}.", block.name()))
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
