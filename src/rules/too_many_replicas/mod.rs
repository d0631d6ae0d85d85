//! Only some of a workload's replicas can run.

mod claims;

pub(crate) use claims::sharing_a_claim;

use super::bounds::{Explanation, explain};
use super::say;
use crate::rules::{Finding, Rule};
use crate::schedule::room::{Bound, Limit, Room};
use crate::schedule::{Scene, Tenant};
use crate::severity::Severity;
use crate::source::Span;
use crate::words;

pub(crate) static RULE: Rule = Rule::new(
    "too-many-replicas",
    Severity::Error,
    include_str!("../../../rules/too-many-replicas.md"),
);

pub(crate) fn check<'a>(
    scene: &Scene<'a>,
    tenant: &Tenant<'a>,
    room: &Room<'_, 'a>,
) -> Option<Finding> {
    let scale = tenant.scale;
    let nodes = &tenant.placement.room;
    let scaler = scale.scaler.map(|(scaler, _)| say::object(scaler));
    if let Some(bound) = room.short_of(scale.least, nodes) {
        let (pods, setting) = match &scaler {
            Some(scaler) => (
                format!("the {} replicas that {scaler} keeps", scale.least),
                "the minimum",
            ),
            None if tenant.deployed.object.meta.kind.ends_with("Job") => (
                format!("its {} parallel pods", scale.least),
                "`parallelism`",
            ),
            None => (
                format!("its {}", words::count(scale.least, "replica")),
                "`replicas`",
            ),
        };
        return Some(shortfall(
            scene,
            tenant,
            bound,
            &pods,
            (scale.least, scale.span),
            setting,
        ));
    }
    let beyond_reach = scale.most().zip(scaler).and_then(|((most, span), scaler)| {
        let pods = format!("the {most} replicas that {scaler} may ask for");
        Some(
            shortfall(
                scene,
                tenant,
                room.short_of(most, nodes)?,
                &pods,
                (most, span),
                "the maximum",
            )
            .unproved(),
        )
    });
    beyond_reach.or_else(|| claims::sharing_one_node(tenant, room))
}

/// `pods` words the number that is wanted, and `setting` names what asks for it.
fn shortfall(
    scene: &Scene<'_>,
    tenant: &Tenant<'_>,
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
    } = explain(scene, tenant, bound);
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
        .notes(tenant.scale.scaler.map(|(scaler, _)| {
            (
                say::name(tenant),
                format!("scaled by {}", say::object(scaler)),
            )
        }));
    let how = if matches!(bound.limit, Limit::AntiAffinity(_) | Limit::Affinity(_)) {
        say::HOW_TO_PREFER
    } else {
        ""
    };
    facts
        .into_iter()
        .fold(finding, Finding::help)
        .help(words::choices(cures))
        .help(how)
}

/// A DaemonSet has a pod for every node, whatever else limits them.
pub(crate) fn per_node<'a>(scene: &Scene<'a>, tenant: &Tenant<'a>) -> Option<Finding> {
    if tenant.pod.pod_terms.is_empty() && tenant.mounts.is_empty() {
        return None;
    }
    let nodes = &tenant.placement.selected.sure & &tenant.placement.room;
    let wanted = scene.classes.sure_nodes(&nodes);
    // Its own room is taken already, and its pods, each pinned to its node, are never skewed.
    let bound = Room::new(scene, tenant)
        .without_daemons()
        .without_spread()
        .short_of(wanted, &nodes)
        .filter(|bound| !matches!(bound.limit, Limit::Resource { .. }))?;
    let Explanation { cause, notes, .. } = explain(scene, tenant, bound);
    let finding = RULE.finding(
        format!(
            "can run on only {} of its {wanted} nodes: {cause}",
            bound.pods
        ),
        say::name(tenant),
        "makes a pod for each node",
    );
    Some(
        finding
            .notes(notes)
            .help("Remove the constraint, or select fewer nodes."),
    )
}

pub(super) fn in_trial(tenant: &Tenant<'_>, message: String) -> Finding {
    let span = tenant
        .pod
        .required_spread()
        .next()
        .map_or(say::name(tenant), |spread| spread.max_skew.span);
    RULE.finding(message, span, "rules out the nodes that have room")
        .help("Add room where it has the fewest pods, raise `maxSkew`, or set `whenUnsatisfiable: ScheduleAnyway`.")
}

pub(super) fn apart_in_trial(tenant: &Tenant<'_>, message: String) -> Finding {
    RULE.finding(
        message,
        say::own_span(tenant, Some(tenant.scale.span), None),
        "its pods keep each other apart",
    )
    .help("Lower the replicas, add nodes that it can use, or let its pods share a node.")
}
