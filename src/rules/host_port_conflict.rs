//! Another workload holds a host port that this one needs.

use super::rivals;
use crate::rules::{Finding, Rule};
use crate::schedule::exclusion::{Cause, Exclusion, host_ports};
use crate::schedule::{Scene, Tenant};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule::new(
    "host-port-conflict",
    Severity::Error,
    include_str!("../../rules/host-port-conflict.md"),
);

const CURE: &str = "Give one of them another host port, replace its host port with a Service, or select different nodes for each.";

pub(crate) fn check(scene: &Scene<'_>, exclusion: &Exclusion<'_>) -> Option<Finding> {
    let mut pairs = exclusion
        .rivals
        .iter()
        .filter_map(|&(rival, cause)| match cause {
            Cause::Ports(owner, a, b) => Some(if owner == exclusion.loser {
                (rival, a, b)
            } else {
                (rival, b, a)
            }),
            Cause::Term(..) => None,
        })
        .peekable();
    let &(_, own, _) = pairs.peek()?;
    let phrases = rivals::phrases(scene, exclusion);
    let message = format!(
        "{}: each needs host port {}/{}; {}",
        phrases.lead, own.number.value?, own.protocol, phrases.shortfall
    );
    let notes = pairs.take(3).map(|(rival, _, theirs)| {
        (
            theirs.number.span,
            format!("{} takes the same port", scene.tenants[rival].id()),
        )
    });
    let finding = RULE
        .finding(
            message,
            own.number.span,
            how_taken(&scene.tenants[exclusion.loser]),
        )
        .notes(notes)
        .notes(phrases.notes);
    Some(
        finding
            .help(phrases.help)
            .help(CURE)
            .unproved_if(!phrases.is_proved),
    )
}

pub(super) fn how_taken(tenant: &Tenant<'_>) -> &'static str {
    if tenant.pod.host_network {
        "with hostNetwork, this is a port of the node"
    } else {
        "only one pod on a node can have this port"
    }
}

pub(super) fn in_trial(
    tenant: &Tenant<'_>,
    rival: &Tenant<'_>,
    message: String,
) -> Option<Finding> {
    let (own, theirs) = host_ports(tenant.pod).find_map(|own| {
        Some((
            own,
            host_ports(rival.pod).find(|&theirs| own.clashes(theirs))?,
        ))
    })?;
    Some(
        RULE.finding(message, own.number.span, how_taken(tenant))
            .note(
                theirs.number.span,
                format!("{} takes the same port", rival.id()),
            )
            .help(CURE),
    )
}
