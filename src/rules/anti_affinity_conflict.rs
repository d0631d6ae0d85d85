//! Anti-affinity between two workloads keeps one of them out.

use super::{rivals, say};
use crate::manifest::labels;
use crate::manifest::pod::Peers;
use crate::rules::{Finding, Rule};
use crate::schedule::exclusion::{Cause, Exclusion};
use crate::schedule::{Scene, Tenant};
use crate::severity::Severity;
use crate::source::Span;

pub(crate) static RULE: Rule = Rule::new(
    "anti-affinity-conflict",
    Severity::Error,
    include_str!("../../rules/anti-affinity-conflict.md"),
);

const CURE: &str =
    "Narrow the labelSelector to the pods that are meant, make the term preferred, or add nodes.";

/// The label by which a term selects a pod.
fn selected_label(tenant: &Tenant<'_>, peers: &Peers) -> Span {
    let mut requirements = peers
        .selector
        .iter()
        .flat_map(|selector| &selector.requirements);
    requirements
        .find_map(|requirement| labels::find(&tenant.pod.labels, &requirement.key))
        .map_or(say::name(tenant), |label| label.span)
}

fn term_span(peers: &Peers) -> Span {
    peers.selector.as_ref().map_or(peers.span, |selector| {
        selector
            .requirements
            .first()
            .map_or(selector.span, |first| first.span)
    })
}

/// A note in the loser's text, and one in the rival's.
fn notes(
    loser: &Tenant<'_>,
    rival: &Tenant<'_>,
    peers: &Peers,
    is_losers_term: bool,
) -> [(Span, String); 2] {
    let (owner, selected) = if is_losers_term {
        (loser, rival)
    } else {
        (rival, loser)
    };
    let term = (
        term_span(peers),
        format!("{} keeps away from the pods that this selects", owner.id()),
    );
    let label = (
        selected_label(selected, peers),
        format!("makes the pods of {} match", selected.id()),
    );
    if is_losers_term {
        [term, label]
    } else {
        [label, term]
    }
}

pub(crate) fn check(scene: &Scene<'_>, exclusion: &Exclusion<'_>) -> Option<Finding> {
    let terms = exclusion
        .rivals
        .iter()
        .take(3)
        .filter_map(|&(rival, cause)| match cause {
            Cause::Term(owner, peers) => Some(notes(
                &scene.tenants[exclusion.loser],
                &scene.tenants[rival],
                peers,
                owner == exclusion.loser,
            )),
            Cause::Ports(..) => None,
        });
    let mut notes = terms.flatten();
    let (span, note) = notes.next()?;
    let phrases = rivals::phrases(scene, exclusion);
    let message = format!(
        "{}: anti-affinity forbids them to share a {}; {}",
        phrases.lead,
        say::unit(exclusion.key),
        phrases.shortfall
    );
    Some(
        RULE.finding(message, span, note)
            .notes(notes)
            .notes(phrases.notes)
            .help(phrases.help)
            .help(CURE)
            .help(say::HOW_TO_PREFER)
            .unproved_if(!phrases.is_proved),
    )
}

pub(super) fn in_trial<'a>(
    scene: &Scene<'a>,
    tenant: &Tenant<'a>,
    rival: &Tenant<'a>,
    message: String,
) -> Finding {
    let term = |owner: &Tenant<'a>, other: &Tenant<'a>| {
        owner.pod.required_anti_affinity().find(|peers| {
            scene.index.selects(owner.deployed, peers, other.deployed) == crate::fit::Fit::Yes
        })
    };
    let found = term(tenant, rival)
        .map(|peers| notes(tenant, rival, peers, true))
        .or_else(|| Some(notes(tenant, rival, term(rival, tenant)?, false)));
    let [(span, note), other] = found.unwrap_or_else(|| {
        [
            (say::name(tenant), "is kept out".to_owned()),
            (say::name(rival), "by this".to_owned()),
        ]
    });
    RULE.finding(message, span, note).notes([other]).help(CURE)
}
