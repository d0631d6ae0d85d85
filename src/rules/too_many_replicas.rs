//! Only some of a workload's replicas can run.

use super::explain;
use crate::manifest::admission::mounts::Mount;
use crate::rules::explain::bounds::{Explanation, explain_bound};
use crate::rules::explain::simulated::{Blame, Simulated};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::problems::Problem;
use crate::schedule::room::{Bound, Limit};
use crate::schedule::simulation::Obstacle;
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};
use crate::severity::Severity;
use crate::source::Span;
use crate::words;

pub(crate) static RULE: Rule = Rule {
    id: "too-many-replicas",
    severity: Severity::Error,
    scope: Scope::Neighbours,
    page: include_str!("../../rules/too-many-replicas.md"),
    checks: &[Check::Problem(check), Check::Simulation(simulated)],
};

fn check<'a>(cluster: &ClusterState<'a>, id: WorkloadId, problem: &Problem<'a>) -> Option<Finding> {
    let workload = &cluster.workloads[id];
    let scale = workload.scale;
    let is_job = workload.spec.operated.is_none()
        && matches!(
            workload.deployed.object.meta.kind.as_str(),
            "Job" | "CronJob"
        );
    let scaler = scale.scaler.map(|(scaler, _)| explain::object(scaler));
    Some(match *problem {
        Problem::TooManyReplicas(bound) => {
            let field = match &workload.spec.operated {
                Some(operated) => operated.count_field.as_deref(),
                None => Some("replicas"),
            };
            let field = field.map_or("the number of pods".to_owned(), |field| {
                format!("`{field}`")
            });
            let (pods, setting) = match scaler {
                Some(scaler) => (
                    format!("the {} replicas that {scaler} keeps", scale.least),
                    "the minimum",
                ),
                None if is_job => (
                    format!("its {} parallel pods", scale.least),
                    "`parallelism`",
                ),
                None => (
                    format!("its {}", words::count(scale.least, "replica")),
                    field.as_str(),
                ),
            };
            let finding = shortfall(
                cluster,
                workload,
                bound,
                &pods,
                (scale.least, scale.span),
                setting,
            );
            if is_job && bound.pods > 0 {
                finding.unproved_because(
                    "The rest start as the first ones end, so this is only a warning.",
                )
            } else {
                finding
            }
        }
        Problem::MaximumOutOfReach(bound) => {
            let (most, span) = scale.most()?;
            let pods = format!("the {most} replicas that {} may ask for", scaler?);
            shortfall(cluster, workload, bound, &pods, (most, span), "the maximum").unproved()
        }
        Problem::DaemonLimited { nodes, bound } => {
            let Explanation { cause, notes, .. } = explain_bound(cluster, workload, bound);
            let message = format!(
                "can run on only {} of its {nodes} nodes: {cause}",
                bound.pods
            );
            RULE.finding(
                message,
                explain::name(workload),
                "makes a pod for each node",
            )
            .notes(notes)
            .help("Remove the constraint, or select fewer nodes.")
        }
        Problem::ClaimOnOneNode { mount, mode, most } => {
            on_one_node(scale.least, mount, mode, most)
        }
        Problem::ClaimTaken {
            claim,
            mode,
            own,
            holder,
            theirs,
        } => {
            let holder = cluster.workloads[holder].id();
            let message = format!(
                "cannot run beside {holder}: both use claim {claim}, which is ReadWriteOncePod"
            );
            RULE.finding(message, own, "needs the same claim")
                .note(theirs, format!("{holder} needs the claim"))
                .note(mode, "one pod at a time")
                .help("Give each workload a claim of its own, or use another access mode.")
                .unproved_if(!workload.is_lasting)
        }
        _ => return None,
    })
}

/// `pods` words the number that is wanted, and `setting` names what asks for it.
fn shortfall(
    cluster: &ClusterState<'_>,
    workload: &ClusterWorkload<'_>,
    bound: Bound<'_>,
    pods: &str,
    (wanted, span): (u64, Span),
    setting: &str,
) -> Finding {
    let Explanation {
        cause,
        notes,
        facts,
        mut cures,
    } = explain_bound(cluster, workload, bound);
    cures.extend((bound.pods > 0).then(|| format!("lower {setting} to {}", bound.pods)));
    let message = format!(
        "has room for {} of {pods}: {cause}",
        words::only(bound.pods)
    );
    let finding = RULE
        .finding(
            message,
            span,
            format!(
                "{} would stay Pending",
                words::count(wanted - bound.pods, "pod")
            ),
        )
        .notes(notes)
        .notes(workload.scale.scaler.map(|(scaler, _)| {
            (
                explain::name(workload),
                format!("scaled by {}", explain::object(scaler)),
            )
        }));
    let how = match bound.limit {
        Limit::AntiAffinity(peers) | Limit::Affinity(peers) if peers.switch_off.is_none() => {
            explain::HOW_TO_PREFER
        }
        _ => "",
    };
    facts
        .into_iter()
        .fold(finding, Finding::help)
        .help(words::choices(cures))
        .help(how)
}

/// Most drivers attach such a volume to one node, but some do not enforce that.
fn on_one_node(replicas: u64, mount: &Mount<'_>, mode: Span, most: u64) -> Finding {
    let message = format!(
        "can start only {most} of its {replicas} replicas: claim {} attaches to one node, and no node holds more",
        mount.claim.name
    );
    RULE.finding(message, mount.span, "shared by every replica")
        .note(mode, "one node at a time")
        .help("Use ReadWriteMany, or give each pod its own claim, as a StatefulSet's `volumeClaimTemplates` do.")
        .unproved()
}

fn simulated(simulated: &Simulated<'_, '_>) -> Option<Finding> {
    let workload = simulated.workload;
    let (span, note, help) = match simulated.blame {
        Blame::Obstacle(Obstacle::Spread) => (
            workload.pod.required_spread().next()?.max_skew.span,
            "rules out the nodes that have room",
            "Add room where it has the fewest pods, raise `maxSkew`, or set `whenUnsatisfiable: ScheduleAnyway`.",
        ),
        Blame::OwnPods => (
            explain::own_span(workload, Some(workload.scale.span), None),
            "its pods keep each other apart",
            "Lower the replicas, add nodes that it can use, or let its pods share a node.",
        ),
        _ => return None,
    };
    Some(RULE.finding(&simulated.message, span, note).help(help))
}
