//! What Karpenter asks of a pod beyond the scheduler's filters, and the pods that are not for its nodes.

use rustc_hash::FxHashSet;

use crate::fit::Fit;
use crate::inventory::classes::{ClassSet, Classes, Mode};
use crate::inventory::karpenter::POOL_LABEL;
use crate::inventory::on_demand::MinValues;
use crate::inventory::pool::Pool;
use crate::manifest::admission::Admitted;
use crate::manifest::labels::{Operator, Requirement, Term, Value};
use crate::schedule::fits::Fits;

/// The starts of labels that only the nodes beside Karpenter's have.
const OF_OTHER_NODES: [&str; 7] = [
    "eks.amazonaws.com/nodegroup",
    "eks.amazonaws.com/capacityType",
    "eks.amazonaws.com/compute-type",
    "alpha.eksctl.io/",
    "kops.k8s.io/instancegroup",
    "node-role.kubernetes.io/control-plane",
    // The examples of terraform-aws-modules/terraform-aws-eks put it on the node group for Karpenter itself.
    "karpenter.sh/controller",
];

/// A NodePool of which a pod leaves too few kinds of machine.
pub(crate) struct TooNarrow<'a> {
    pub pool: &'a Pool,
    pub min_values: &'a MinValues,
    pub left: usize,
}

/// `SatisfiesMinValues` in kubernetes-sigs/karpenter, for a pod that passes the other filters on these classes.
pub(crate) fn too_narrow<'a>(classes: &Classes<'a>, passing: &ClassSet) -> Vec<TooNarrow<'a>> {
    let mut found = Vec::new();
    for (pool, offering) in classes.inventory.offerings() {
        for min_values in &offering.min_values {
            let column = classes.column(&min_values.key);
            let left = classes
                .of_pool(pool)
                .filter(|&class| passing.contains(class));
            let values: FxHashSet<_> = left.map(|class| column.of_class[class]).collect();
            let left = values
                .iter()
                .filter(|value| **value != Value::Absent)
                .count();
            if !values.is_empty() && !values.contains(&Value::Unknown) && left < min_values.least {
                found.push(TooNarrow {
                    pool,
                    min_values,
                    left,
                });
            }
        }
    }
    found
}

/// Karpenter can be told to relax `minValues`, and a node that is up takes the pod, so this is no part of a proof.
pub(crate) fn min_values_filter<'f>(
    admitted: &Admitted<'_>,
    classes: &Classes<'_>,
    others: impl Iterator<Item = &'f Fits>,
) -> Option<Fits> {
    let mut offerings = classes.inventory.offerings();
    if classes.mode == Mode::Proof
        || admitted.spec.per_node
        || admitted.pod.node_name.is_some()
        || offerings.all(|(_, offering)| offering.min_values.is_empty())
    {
        return None;
    }
    let passing = others.fold(Fits::everywhere(classes, Fit::Yes), Fits::and);
    let mut refused = classes.none();
    for narrow in too_narrow(classes, &passing.possible) {
        refused.extend(classes.of_pool(narrow.pool));
    }
    (!refused.is_empty()).then(|| {
        let others = &classes.all() ^ &refused;
        Fits::of_parts(classes, [(Fit::Yes, &others)].into_iter())
    })
}

/// The pod asks for nodes that are not Karpenter's, and the inventory has only NodePools.
pub(crate) fn needs_other_nodes(admitted: &Admitted<'_>, classes: &Classes<'_>) -> bool {
    let is_for_others = |requirement: &Requirement| {
        let key = requirement.key.as_str();
        let names_them = match requirement.test {
            Some(Operator::DoesNotExist) => {
                key == POOL_LABEL || key == "karpenter.sh/capacity-type"
            }
            Some(Operator::In | Operator::Exists) => {
                OF_OTHER_NODES.iter().any(|start| key.starts_with(start))
            }
            _ => false,
        };
        names_them
            && Fits::of_requirement(classes, requirement)
                .possible
                .is_empty()
    };
    let pod = admitted.pod;
    let mut terms = pod
        .node_affinity
        .iter()
        .flat_map(|affinity| &affinity.terms);
    let is_met = |term: &Term| !Fits::of_term(classes, term).possible.is_empty();
    classes.inventory.has_only_node_pools()
        && (pod.node_selector.iter().any(is_for_others)
            || (terms
                .clone()
                .any(|term| term.requirements.iter().any(is_for_others))
                && !terms.any(is_met)))
}
