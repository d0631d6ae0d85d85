//! Judges the pods that share the nodes: by the bounds first, and then in simulation.

use std::cell::LazyCell;

use rayon::prelude::*;

use crate::pipeline::analyze::Mode;
use crate::rules::{Finding, rollout_deadlock, run};
use crate::schedule::problems::{self, Problems};
use crate::schedule::{ClusterState, WorkloadId, simulation};
use crate::severity::Severity;

pub(crate) type Findings = Vec<(WorkloadId, Finding)>;

pub(crate) struct Together {
    pub findings: Findings,
    /// The failure of a simulated deployment, if it is no proof and nothing else explains it.
    pub simulated: Option<(WorkloadId, Finding)>,
}

/// With `is_explained`, some pod is known to wait already, and a simulation would only say so again.
pub(crate) fn check(
    cluster: &mut ClusterState<'_>,
    has_unrendered: bool,
    is_explained: bool,
) -> Together {
    let mut findings = Findings::new();
    for search in problems::PROOFS {
        for (loser, finding) in worded(cluster, search(cluster)) {
            cluster.workloads[loser].runs &= finding.severity != Severity::Error;
            findings.push((loser, finding));
        }
    }
    let cluster = &*cluster;
    let is_likely = cluster.classes.mode == Mode::Likely;
    let warnings = LazyCell::new(|| worded(cluster, problems::likely(cluster, has_unrendered)));

    let has_error = findings
        .iter()
        .any(|(_, finding)| finding.severity == Severity::Error);
    let is_settled = is_explained || has_error || (is_likely && !findings.is_empty());
    let mut simulated = None;
    if !is_settled && let Some(failure) = simulation::first_failure(cluster) {
        let found =
            run::on_simulation(cluster, &failure).map(|finding| (failure.workload, finding));
        let says_it = |(_, warning): &(WorkloadId, Finding)| {
            failure.in_rollout || warning.rule != &rollout_deadlock::RULE
        };
        if failure.is_proved {
            findings.extend(found);
        } else if findings.is_empty() && !warnings.iter().any(says_it) {
            simulated = found;
        }
    }
    if is_likely {
        findings.extend(warnings.iter().cloned());
        let advice = cluster.running().flat_map_iter(|(id, workload)| {
            run::on_placed(cluster, workload)
                .into_iter()
                .map(move |finding| (id, finding))
        });
        findings.par_extend(advice);
    }
    Together {
        findings,
        simulated,
    }
}

fn worded<'a>(cluster: &ClusterState<'a>, problems: Problems<'a>) -> Findings {
    let problems = problems.into_par_iter().with_min_len(16);
    problems
        .flat_map_iter(|(loser, problem)| {
            run::on_problem(cluster, loser, &problem)
                .into_iter()
                .map(move |finding| (loser, finding))
        })
        .collect()
}
