//! What a pod counts for in a namespace's ResourceQuotas.

use rustc_hash::FxHashSet;

use super::sizes::{Side, Total};
use super::{Admitted, Context};
use crate::fit::Fit;
use crate::manifest::admission::Mount;
use crate::manifest::labels::{Requirement, Value};
use crate::manifest::pod::Container;
use crate::manifest::policy::Quota;
use crate::manifest::quantity::Quantity;
use crate::manifest::references::Target;
use crate::manifest::resources::{self, Amount};
use crate::manifest::workload::Form;
use crate::manifest::{Body, Object};

/// The quotas whose scopes surely take in the pod.
pub(crate) fn applying<'a>(
    admitted: &Admitted<'a>,
    context: Context<'a>,
) -> Vec<(&'a Object, &'a Quota)> {
    let applies = |object: &'a Object| match &object.body {
        Body::Quota(quota)
            if quota
                .scopes
                .iter()
                .all(|scope| is_in_scope(admitted, scope)) =>
        {
            Some((object, quota))
        }
        _ => None,
    };
    context
        .catalog
        .all(Target::ResourceQuota, admitted.deployed)
        .into_iter()
        .filter_map(applies)
        .collect()
}

fn is_in_scope(admitted: &Admitted<'_>, scope: &Requirement) -> bool {
    let pod = admitted.pod;
    let sizes = &admitted.sizes;
    let is_sized = || {
        let figures = sizes
            .containers
            .iter()
            .map(|(_, figures)| figures)
            .chain([&sizes.pod]);
        let mut all = figures.flat_map(|figures| figures.requests.iter().chain(&figures.limits));
        all.any(|figure| {
            matches!(figure.resource, "cpu" | "memory") && figure.quantity != Some(Quantity::ZERO)
        })
    };
    match scope.key.as_str() {
        "Terminating" => pod.has_deadline,
        "NotTerminating" => !pod.has_deadline,
        "BestEffort" => {
            !is_sized() && pod.placeholder.is_none() && admitted.spec.form == Form::Whole
        }
        "NotBestEffort" => is_sized(),
        "PriorityClass" => {
            scope.admits(admitted.priority_class.map_or(Value::Absent, Value::Is)) == Fit::Yes
        }
        "CrossNamespacePodAffinity" => pod.pod_terms.iter().any(|term| {
            !term.peers.namespaces.is_empty() || term.peers.namespace_selector.is_some()
        }),
        _ => false,
    }
}

/// The figure that a quota's key counts, if it is one of a pod's.
fn counted(key: &str) -> Option<(Side, &str)> {
    let is_standard = |resource| matches!(resource, "cpu" | "memory" | "ephemeral-storage");
    match key.split_once('.') {
        Some(("limits", resource)) => is_standard(resource).then_some((Side::Limit, resource)),
        Some(("requests", resource)) => {
            (resource != "storage").then_some((Side::Request, resource))
        }
        _ => (is_standard(key) || resources::is_huge_pages(key)).then_some((Side::Request, key)),
    }
}

/// What one pod adds under a quota's key, leaving its claims aside.
pub(crate) fn pod_usage<'a>(admitted: &Admitted<'a>, hard: &'a Amount) -> Quantity {
    if matches!(hard.resource.as_str(), "pods" | "count/pods") {
        return Quantity::ONE;
    }
    pod_total(admitted, hard)
        .map(|(_, total)| total.quantity)
        .unwrap_or_default()
}

pub(crate) fn pod_total<'a>(
    admitted: &Admitted<'a>,
    hard: &'a Amount,
) -> Option<(Side, Total<'a>)> {
    let (side, resource) = counted(&hard.resource)?;
    Some((side, admitted.sizes.with_overhead(side, resource)?))
}

/// What the workload itself adds under a key such as `count/deployments.apps`.
pub(crate) fn object_usage(admitted: &Admitted<'_>, hard: &Amount) -> Quantity {
    let kind = &admitted.deployed.object.meta.kind;
    let key = hard
        .resource
        .strip_prefix("count/")
        .unwrap_or(&hard.resource);
    let counted = key
        .trim_end_matches(".apps")
        .trim_end_matches(".batch")
        .strip_suffix('s')
        .unwrap_or_default();
    let is_its_kind = counted != "pod" && counted.eq_ignore_ascii_case(kind);
    // A Deployment makes its pods through a ReplicaSet.
    let is_made = counted == "replicaset" && *kind == "Deployment";
    if is_its_kind || is_made {
        Quantity::ONE
    } else {
        Quantity::ZERO
    }
}

/// What one claim adds. One that exists is left out, since it is never refused.
pub(crate) fn claim_usage(mount: &Mount<'_>, hard: &Amount) -> Quantity {
    let key = match hard.resource.split_once(".storageclass.storage.k8s.io/") {
        Some((class, key)) if Some(class) == mount.class_name => key,
        _ => &hard.resource,
    };
    match key {
        _ if mount.exists => Quantity::ZERO,
        "requests.storage" => mount.claim.quantity(),
        "persistentvolumeclaims" | "count/persistentvolumeclaims" => Quantity::ONE,
        _ => Quantity::ZERO,
    }
}

/// What a workload adds with its first pod, besides that pod. A quota with a scope counts only pods.
pub(crate) fn usage_besides_pods(
    admitted: &Admitted<'_>,
    quota: &Quota,
    hard: &Amount,
) -> Quantity {
    if !quota.scopes.is_empty() {
        return Quantity::ZERO;
    }
    let mut seen = FxHashSet::default();
    let claims = admitted
        .mounts
        .iter()
        .filter(|mount| seen.insert(std::ptr::from_ref(mount.claim)));
    claims
        .map(|mount| claim_usage(mount, hard))
        .sum::<Quantity>()
        + object_usage(admitted, hard)
}

/// A quota on CPU or memory demands that figure of every container, unless the pod is sized as a whole.
pub(crate) fn omitted_by<'a>(admitted: &Admitted<'a>, hard: &Amount) -> Vec<&'a Container> {
    let sized_as_whole = admitted.pod.resources.all().next().is_some();
    let Some((side, resource)) = counted(&hard.resource)
        .filter(|(_, resource)| matches!(*resource, "cpu" | "memory") && !sized_as_whole)
    else {
        return Vec::new();
    };
    let containers = admitted.sizes.containers.iter();
    containers
        .filter(|(container, figures)| {
            !container.resources.open && figures.get(side, resource).is_none()
        })
        .map(|(container, _)| *container)
        .collect()
}
