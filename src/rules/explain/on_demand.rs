//! What Karpenter and Fargate have to do with a pod that gets no node.

use super::blocked::Blocked;
use crate::fit::Fit;
use crate::inventory::classes::{Classes, Mode};
use crate::inventory::pool::Pool;
use crate::manifest::admission::Admitted;
use crate::manifest::labels::Requirement;
use crate::rules::Finding;
use crate::schedule::constraints::fargate;
use crate::schedule::constraints::taints::repels;
use crate::schedule::filter::Constraint;

/// More than so many NodePools help nobody.
const MOST_NAMED: usize = 3;

/// A clause on which nodes Fargate's profiles leave the pod.
pub(crate) fn by_fargate(classes: &Classes<'_>, admitted: &Admitted<'_>) -> String {
    let profiles = classes.fargate_profiles.iter();
    let answers = profiles.map(|profile| (fargate::takes(profile, admitted), &profile.name));
    match (answers.max(), fargate::unsupported(admitted)) {
        (Some((Fit::Yes, name)), Some(what)) => {
            format!("Fargate profile {name} selects it, and Fargate runs no pod with {what}")
        }
        (Some((Fit::Yes, name)), None) => {
            format!("Fargate profile {name} selects it, so it can use no other nodes")
        }
        (Some((Fit::Unknown, name)), _) => format!("Fargate profile {name} may select it"),
        _ if admitted.spec.per_node => "Fargate runs no DaemonSet".to_owned(),
        _ => "no Fargate profile selects it".to_owned(),
    }
}

pub(super) fn add_to(mut finding: Finding, blocked: &Blocked<'_, '_>) -> Finding {
    let classes = blocked.classes;
    let admitted = blocked.admitted;
    let idle = classes
        .inventory
        .idle_node_pools()
        .filter(|(pool, ..)| is_meant_for(pool, blocked));
    for (pool, span, reason) in idle.take(MOST_NAMED) {
        finding = finding.note(span, reason).help(format!(
            "NodePool {} might take it, but can launch nothing: {reason}.",
            pool.name
        ));
    }
    if blocked
        .conflict
        .narrowing
        .iter()
        .any(|filter| matches!(filter.constraint, Constraint::Fargate))
    {
        let mut clause = by_fargate(classes, admitted);
        clause[..1].make_ascii_uppercase();
        finding = finding.help(format!("{clause}."));
    }
    if classes.mode == Mode::Proof {
        return finding;
    }
    for filter in blocked.conflict.members() {
        let reason = classes.inventory.offerings().find_map(|(pool, _)| match filter.constraint {
            Constraint::Label(requirement, _) => lost_label(pool, requirement),
            Constraint::Terms(terms) => terms.requirements().find_map(|own| lost_label(pool, own)),
            Constraint::Taints => {
                let mut taints = pool.taints.iter();
                let taint = taints.find(|own| own.is_for_startup() && repels(admitted, classes, own))?;
                Some(format!(
                    "Move {} to the `startupTaints` of NodePool {}, or Karpenter launches no node for this pod. \
                     A node that is up loses the taint, so this is only a warning.",
                    taint.key, pool.name
                ))
            }
            _ => None,
        });
        if let Some(reason) = reason {
            return finding.unproved_because(&reason);
        }
    }
    finding
}

fn lost_label(pool: &Pool, requirement: &Requirement) -> Option<String> {
    pool.has_lost_label(&requirement.key).then(|| {
        format!(
            "The dump's nodes of NodePool {} have {}, but the NodePool does not declare it, so new ones will lack it. \
             An agent may set it, so this is only a warning.",
            pool.name, requirement.key
        )
    })
}

/// Whether the pool's own labels and taints would let the pod in.
fn is_meant_for(pool: &Pool, blocked: &Blocked<'_, '_>) -> bool {
    let is_of_machine = |key| {
        pool.offering
            .as_ref()
            .is_some_and(|offering| offering.provider.is_of_machine(key))
    };
    blocked
        .placement
        .filters
        .iter()
        .all(|filter| match filter.constraint {
            Constraint::Label(requirement, _) => {
                is_of_machine(&requirement.key) || pool.may_meet(requirement)
            }
            Constraint::Taints => !pool
                .taints
                .iter()
                .any(|taint| repels(blocked.admitted, blocked.classes, taint)),
            Constraint::NodeName(_) => false,
            _ => true,
        })
}
