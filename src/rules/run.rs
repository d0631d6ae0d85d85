//! Runs the checks of every rule for one step.

use super::ALL;
use crate::manifest::admission::Admitted;
use crate::manifest::schema::Mismatch;
use crate::rules::explain::blocked::Blocked;
use crate::rules::explain::simulated::Simulated;
use crate::rules::{Check, Finding, PodContext, Written};
use crate::schedule::contradiction::Contradiction;
use crate::schedule::problems::Problem;
use crate::schedule::simulation::Failure;
use crate::schedule::supply::{Consumer, Unmet};
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};
use crate::yaml::Tree;

fn checks() -> impl Iterator<Item = &'static Check> {
    ALL.iter().flat_map(|rule| rule.checks)
}

/// What all checks of one kind find.
macro_rules! findings {
    ($kind:ident($($argument:expr),*)) => {{
        let mut findings = Vec::new();
        for check in checks() {
            if let Check::$kind(check) = check {
                findings.extend(check($($argument),*));
            }
        }
        findings
    }};
}

pub(crate) fn on_document(tree: &Tree<'_>) -> Vec<Finding> {
    findings!(Document(tree))
}

pub(crate) fn on_field(mismatch: &Mismatch<'_>) -> Vec<Finding> {
    findings!(Field(mismatch))
}

pub(crate) fn on_written(written: &Written<'_>) -> Vec<Finding> {
    findings!(Written(written))
}

pub(crate) fn on_admission(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    findings!(Admission(pod))
}

pub(crate) fn on_startup(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    findings!(Startup(pod))
}

pub(crate) fn on_pod(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    findings!(Pod(pod))
}

pub(crate) fn on_contradiction(admitted: &Admitted<'_>, found: &Contradiction<'_>) -> Vec<Finding> {
    findings!(Contradiction(admitted, found))
}

pub(crate) fn on_conflict(blocked: &Blocked<'_, '_>) -> Vec<Finding> {
    let findings = findings!(Conflict(blocked));
    findings
        .into_iter()
        .map(|finding| blocked.complete(finding))
        .collect()
}

pub(crate) fn on_supply(consumer: &Consumer<'_, '_>, unmet: &Unmet<'_, '_>) -> Vec<Finding> {
    findings!(Supply(consumer, unmet))
}

pub(crate) fn on_problem<'a>(
    cluster: &ClusterState<'a>,
    loser: WorkloadId,
    problem: &Problem<'a>,
) -> Vec<Finding> {
    findings!(Problem(cluster, loser, problem))
}

pub(crate) fn on_simulation<'a>(
    cluster: &ClusterState<'a>,
    failure: &Failure<'a>,
) -> Option<Finding> {
    let simulated = Simulated::new(cluster, failure)?;
    let finding = findings!(Simulation(&simulated)).pop()?;
    Some(simulated.complete(finding))
}

pub(crate) fn on_placed<'a>(
    cluster: &ClusterState<'a>,
    workload: &ClusterWorkload<'a>,
) -> Vec<Finding> {
    findings!(Placed(cluster, workload))
}
