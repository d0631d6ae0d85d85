//! A controller takes over a Pod or a ReplicaSet that matches its selector and has no owner, and
//! makes fewer pods of its own.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::fit::Fit;
use crate::manifest::admission::Admitted;
use crate::manifest::labels::Operator;
use crate::schedule::WorkloadId;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Adoption {
    None,
    Adopts,
    IsAdopted,
}

pub(crate) fn find(
    workloads: &IndexVec<WorkloadId, Admitted<'_>>,
) -> IndexVec<WorkloadId, Adoption> {
    let kind = |id: WorkloadId| workloads[id].deployed.object.meta.kind.as_str();
    let mut found = index_vec::index_vec![Adoption::None; workloads.len()];
    let mut orphans = FxHashMap::<_, Vec<WorkloadId>>::default();
    for (id, own) in workloads.iter_enumerated() {
        if matches!(kind(id), "Pod" | "ReplicaSet") && own.spec.owner.is_none() {
            for label in &own.pod.labels {
                orphans
                    .entry((
                        kind(id),
                        own.deployed.namespace,
                        label.key.as_str(),
                        label.value.as_str(),
                    ))
                    .or_default()
                    .push(id);
            }
        }
    }
    let namespaces: FxHashSet<_> = orphans
        .keys()
        .map(|&(_, namespace, ..)| namespace)
        .collect();
    for (id, own) in workloads.iter_enumerated() {
        if !namespaces.contains(own.deployed.namespace) {
            continue;
        }
        let Some(selector) = &own.spec.selector else {
            continue;
        };
        let Some(first) = selector
            .requirements
            .iter()
            .find(|each| each.test == Some(Operator::In))
        else {
            continue;
        };
        let wanted = if kind(id) == "Deployment" {
            "ReplicaSet"
        } else {
            "Pod"
        };
        let adopts = |other: &mut WorkloadId| {
            let other = &workloads[*other];
            // A StatefulSet takes only pods that are named after it.
            let is_named = kind(id) != "StatefulSet"
                || other
                    .deployed
                    .object
                    .meta
                    .name
                    .starts_with(own.deployed.object.meta.name.as_str());
            is_named && selector.matches(|key| other.pod.label(key)) == Fit::Yes
        };
        for value in &first.values {
            let candidates = orphans.get_mut(&(
                wanted,
                own.deployed.namespace,
                first.key.as_str(),
                value.as_str(),
            ));
            for other in candidates
                .into_iter()
                .flat_map(|list| list.extract_if(.., adopts))
            {
                found[other] = Adoption::IsAdopted;
                found[id] = Adoption::Adopts;
            }
        }
    }
    found
}
