//! What a rule is made of. The pipeline does the walking, and calls each check at its step.

use std::fmt;

use crate::config::Config;
use crate::manifest::Object;
use crate::manifest::admission::{Admitted, Context};
use crate::manifest::schema::Mismatch;
use crate::rules::Finding;
use crate::rules::explain::blocked::Blocked;
use crate::rules::explain::simulated::Simulated;
use crate::schedule::contradiction::Contradiction;
use crate::schedule::problems::Problem;
use crate::schedule::supply::{Consumer, Unmet};
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};
use crate::severity::Severity;
use crate::source::Source;
use crate::yaml::Tree;

pub(crate) struct Rule {
    pub id: &'static str,
    pub severity: Severity,
    pub scope: Scope,
    /// The rule's page in `rules/`: a title, a one-line summary, and the rest.
    pub page: &'static str,
    pub checks: &'static [Check],
}

/// What a rule's findings can depend on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// The manifests alone, so it finds all that it can without an inventory.
    Manifests,
    /// The cluster too.
    Cluster,
    /// Which other workloads are looked at, too. One cause may then show at several lines.
    Neighbours,
}

/// In the order in which the pipeline gets to them.
pub(crate) enum Check {
    /// Each YAML document that holds Kubernetes objects.
    Document(fn(&Tree<'_>) -> Vec<Finding>),
    /// Each field of a workload that is not as the API server's schema has it.
    Field(fn(&Mismatch<'_>) -> Option<Finding>),
    /// Each object as it is written.
    Written(fn(&Written<'_>) -> Vec<Finding>),
    /// Each pod at admission. An error makes its verdict `rejected`.
    Admission(fn(&PodContext<'_, '_>) -> Vec<Finding>),
    /// What each pod waits for, whatever the nodes. An error makes its verdict `unschedulable`.
    Startup(fn(&PodContext<'_, '_>) -> Vec<Finding>),
    /// Each pod, with no effect on its verdict.
    Pod(fn(&PodContext<'_, '_>) -> Vec<Finding>),
    /// Each pod whose own constraints exclude each other.
    Contradiction(fn(&Admitted<'_>, &Contradiction<'_>) -> Option<Finding>),
    /// Each smallest set of constraints that leaves a pod no node.
    Conflict(fn(&Blocked<'_, '_>) -> Option<Finding>),
    /// Each quota or set of volumes that falls short of what a workload takes.
    Supply(fn(&Consumer<'_, '_>, &Unmet<'_, '_>) -> Option<Finding>),
    /// Each problem between workloads, with the one that loses.
    Problem(for<'a> fn(&ClusterState<'a>, WorkloadId, &Problem<'a>) -> Option<Finding>),
    /// The first failure of a simulated deployment.
    Simulation(fn(&Simulated<'_, '_>) -> Option<Finding>),
    /// Each workload that has a node.
    Placed(for<'a> fn(&ClusterState<'a>, &ClusterWorkload<'a>) -> Vec<Finding>),
}

/// An object, and how much of it the text at hand settles.
pub(crate) struct Written<'a> {
    pub object: &'a Object,
    pub source: &'a Source,
    /// It is a program's output, so what is missing stays missing.
    pub is_rendered: bool,
    /// Kustomize adds labels to it.
    pub is_relabelled: bool,
}

/// An admitted pod, and what it is deployed among.
pub(crate) struct PodContext<'s, 'a> {
    pub admitted: &'s Admitted<'a>,
    pub context: Context<'a>,

    pub config: &'s Config,
    /// Something that was not rendered may hold what seems to be missing.
    pub has_unrendered: bool,
}

impl PodContext<'_, '_> {
    /// For a finding that something does not exist.
    pub(crate) fn unless_unrendered(&self, finding: Finding) -> Finding {
        if !self.has_unrendered {
            return finding;
        }
        finding.unproved_because(
            "Something that was not rendered may define it, so this is only a warning. \
             The summary says how to render it.",
        )
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id)
    }
}
