//! An object as one unit deploys it.

use index_vec::IndexVec;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::gitops::doubt::Doubt;
use crate::gitops::units::{Member, Role, Unit};
use crate::manifest::catalog::{Deployed, UnitId};
use crate::manifest::workload::Form;
use crate::manifest::{self, Body, ObjectId};
use crate::pipeline::analyze::Reported;
use crate::pipeline::load::parsed::Entry;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::plan::deployment::Deployment;
use crate::rules::Finding;
use crate::severity::Severity;
use crate::source::{FileId, Span};

index_vec::define_index_type! {
    pub(crate) struct InstanceId = u32;
}

pub(crate) type Instances<'a> = IndexVec<InstanceId, Instance<'a>>;

pub(crate) struct Instance<'a> {
    pub entry: &'a Entry,
    pub deployed: Deployed<'a>,
    /// The file that deploys it.
    pub root: FileId,
    pub doubt: Option<InDoubt>,
    /// It is a patch or a lone fragment, which runs no pods of its own.
    pub is_patch: bool,
    pub is_relabelled: bool,
    pub is_kustomized: bool,
    is_renamed: bool,
    /// Another unit deploys the same source, so the two are most likely for different clusters.
    pub is_alternative: bool,
}

/// Why an object may differ from what is deployed.
#[derive(Clone, Copy)]
pub(crate) struct InDoubt {
    pub doubt: Doubt,
    /// The patch that is the cause.
    pub patch: Option<Span>,
}

pub(crate) fn all<'a>(
    workspace: &'a Workspace<'_>,
    deployment: &'a Deployment,
    default_namespace: &'a str,
) -> Instances<'a> {
    let units = deployment
        .units
        .par_iter()
        .zip(alternatives(workspace, &deployment.units));
    let of_unit = |(place, (unit, is_alternative)): (usize, (&'a Unit, bool))| {
        deployed_entries(workspace, unit).map(move |(member, entry)| {
            let meta = &entry.object.meta;
            let scope = &member.scope;
            let namespace = scope
                .namespace_of(meta)
                .map_or(default_namespace, |namespace| namespace);
            let is_lone_fragment = unit.build.is_none()
                && entry.is_fragment()
                && workspace.sources[unit.root].path.is_some();
            let instance = Instance {
                doubt: unit
                    .doubt
                    .or(entry.is_guessed.then_some(Doubt::UNKNOWN_KIND))
                    .map(InDoubt::from),
                is_patch: member.role == Role::Patch || is_lone_fragment,
                is_relabelled: scope.relabels,
                is_kustomized: scope.is_kustomized,
                is_renamed: scope.renames,
                is_alternative,
                ..Instance::new(entry, namespace, place, unit.root)
            };
            let patch = scope
                .patch_of(meta)
                .filter(|_| member.role == Role::Resource);
            (instance, patch.map(|patch| (meta.extent, patch)))
        })
    };
    let (instances, patches): (Vec<_>, Vec<_>) = units
        .enumerate()
        .with_min_len(64)
        .flat_map_iter(of_unit)
        .unzip();
    let mut instances = Instances::from(instances);
    let patches: FxHashMap<_, _> = patches.into_iter().flatten().collect();
    // A base that any overlay patches is in doubt for all of them.
    for instance in instances
        .iter_mut()
        .filter(|instance| instance.doubt.is_none_or(|own| own.doubt != Doubt::BASE))
    {
        if let Some(&patch) = patches.get(&instance.entry.object.meta.extent) {
            instance.doubt = Some(InDoubt {
                doubt: if deployment.is_rendered {
                    Doubt::PATCH_NOT_APPLIED
                } else {
                    Doubt::PATCHED
                },
                patch: Some(patch),
            });
        }
    }
    for values in &deployment.values {
        let namespace = values.namespace.as_deref().unwrap_or(default_namespace);
        let doubt = if deployment.is_rendered {
            Doubt::VALUES_NOT_RENDERED
        } else {
            Doubt::VALUES
        };
        let instance = |entry| Instance::new(entry, namespace, deployment.units.len(), values.root);
        instances.extend(values.entries.iter().map(|entry| Instance {
            doubt: Some(doubt.into()),
            ..instance(entry)
        }));
    }
    instances
}

fn deployed_entries<'a>(
    workspace: &'a Workspace<'_>,
    unit: &'a Unit,
) -> impl Iterator<Item = (&'a Member, &'a Entry)> {
    let of_member = |member: &'a Member| {
        let entries = workspace.parsed(member.file).entries.iter();
        entries.map(move |entry| (member, entry))
    };
    unit.members
        .iter()
        .flat_map(of_member)
        .filter(|(member, entry)| {
            let object = &entry.object;
            !unit.overridden.contains(&object.meta.extent)
                && (member.role != Role::Patch
                    || matches!(object.body, Body::Workload(_) | Body::Other))
        })
}

/// For each unit, whether an earlier one deploys a workload from the same file.
fn alternatives(workspace: &Workspace<'_>, units: &[Unit]) -> Vec<bool> {
    let has_workload = |file: FileId| {
        let mut entries = workspace.parsed(file).entries.iter();
        entries.any(|entry| entry.object.workload().is_some())
    };
    let mut first_users = FxHashMap::default();
    first_users.reserve(units.len());
    let mut found = vec![false; units.len()];
    for (place, unit) in units.iter().enumerate() {
        for member in unit.with_role(Role::Resource).chain(&unit.rendered_from) {
            let first = *first_users.entry(member.file).or_insert(place);
            found[place] |= first != place && has_workload(member.file);
        }
    }
    found
}

impl From<Doubt> for InDoubt {
    fn from(doubt: Doubt) -> Self {
        Self { doubt, patch: None }
    }
}

impl<'a> Instance<'a> {
    fn new(entry: &'a Entry, namespace: &'a str, unit: usize, root: FileId) -> Self {
        let deployed = Deployed {
            object: &entry.object,
            namespace,
            unit: Some(UnitId::new(unit)),
        };
        Self {
            entry,
            deployed,
            root,
            doubt: None,
            is_patch: false,
            is_relabelled: false,
            is_kustomized: false,
            is_renamed: false,
            is_alternative: false,
        }
    }

    /// Nothing, if it is no workload.
    pub(crate) fn form(&self) -> Option<Form> {
        self.entry.object.workload().map(|workload| workload.form)
    }

    /// A class that gets a prefix or suffix exists under a name that is not to be seen.
    pub(crate) fn is_renamed_class(&self) -> bool {
        self.is_renamed && self.entry.object.meta.kind.ends_with("Class")
    }

    /// Equal for one object in one namespace, whichever units deploy it.
    pub(crate) fn key(&self) -> (usize, &'a str) {
        (
            std::ptr::from_ref(self.entry).addr(),
            self.deployed.namespace,
        )
    }

    pub(crate) fn id(&self) -> ObjectId {
        let meta = &self.entry.object.meta;
        let namespace = if manifest::is_cluster_scoped(&meta.kind) {
            ""
        } else {
            self.deployed.namespace
        };
        ObjectId {
            kind: meta.kind.to_string(),
            namespace: namespace.to_owned(),
            name: meta.name.to_string(),
        }
    }

    pub(crate) fn in_doubt(&self, mut finding: Finding) -> Finding {
        let Some(InDoubt { doubt, patch }) = self.doubt else {
            return finding;
        };
        if finding.severity == Severity::Error
            && let Some(patch) = patch
        {
            finding = finding.note(patch, "may change it");
        }
        finding.unproved_because(doubt.help)
    }

    /// No patch can cure what kustomize refuses to read.
    pub(crate) fn in_doubt_as_written(&self, finding: Finding) -> Finding {
        let is_refused = finding.under_kustomize == Some(Severity::Error);
        let is_applied = self.doubt.is_none_or(|own| !own.doubt.is_unapplied());
        if is_refused && is_applied {
            finding
        } else {
            self.in_doubt(finding)
        }
    }

    /// What parsing found, at the level that it has for the tool that reads it.
    pub(crate) fn findings_of_its_text(&self) -> Vec<Finding> {
        let mut findings = self.entry.findings.clone();
        for finding in &mut findings {
            if self.is_kustomized
                && let Some(level) = finding.under_kustomize
            {
                finding.severity = level;
                finding.ceiling = level;
            }
        }
        findings.retain(|finding| finding.severity != Severity::Off);
        findings
    }

    /// Puts the object's name on a finding.
    pub(crate) fn report(&self, finding: Finding, cluster: Option<&String>) -> Reported {
        let id = self.id();
        let part = self.entry.object.identity().2;
        let part = if part.is_empty() || part == "spec" {
            String::new()
        } else {
            format!(" ({part})")
        };
        let finding = Finding {
            message: format!("{id}{part} {}", finding.message),
            object: Some(id),
            cluster: cluster.cloned(),
            template: self.entry.template.as_deref().map(str::to_owned),
            ..finding
        };
        Reported {
            finding,
            root: self.root,
            subject: Some(self.entry.object.meta.name.span),
        }
    }
}
