//! A pod's own constraints contradict each other, so no cluster could run it.

use super::explain;
use crate::manifest::admission::{Added, Admitted};
use crate::manifest::labels::{Operator, Requirement};
use crate::manifest::pod::{Peers, Pod};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::contradiction::{Contradiction, DeadTerm};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule {
    id: "impossible-affinity",
    severity: Severity::Error,
    scope: Scope::Manifests,
    page: include_str!("../../rules/impossible-affinity.md"),
    checks: &[Check::Contradiction(check)],
};

const CONSEQUENCE: &str = "cannot be scheduled on any cluster";

fn check(admitted: &Admitted<'_>, contradiction: &Contradiction<'_>) -> Option<Finding> {
    let finding = match contradiction {
        Contradiction::WithAdmission(own, added) => {
            return Some(with_admission(admitted, own, added));
        }
        Contradiction::OnNodes(dead) => on_nodes(admitted.pod, dead)?,
        Contradiction::AmongPods { wanted, banned } => among_pods(wanted, banned)?,
    };
    // A DaemonSet that selects no node has no pod to wait.
    Some(finding.unproved_if(admitted.spec.per_node))
}

fn with_admission(admitted: &Admitted<'_>, own: &Requirement, added: &Added<'_>) -> Finding {
    let by = added.by;
    let message = format!(
        "{}: its selector {own} contradicts {}, which {by} adds",
        explain::refused(admitted),
        added.requirement
    );
    let finding = RULE.finding(
        message,
        explain::own_span(admitted, Some(own.span), None),
        format!("wants {own}"),
    );
    finding
        .note(added.requirement.span, "added to the pod at admission")
        .help(format!(
            "Admission refuses a pod with both. Remove the selector, or change that of {by}."
        ))
}

fn on_nodes(pod: &Pod, dead: &[DeadTerm<'_>]) -> Option<Finding> {
    let is_selector = |requirement: &Requirement| {
        pod.node_selector
            .iter()
            .any(|own| std::ptr::eq(own, requirement))
    };

    let mut notes = Vec::new();
    for term in dead {
        match term {
            DeadTerm::Empty(term) => {
                notes.push((term.span, "an empty term matches no node".to_owned()))
            }
            DeadTerm::Clash(clash) => {
                notes.extend(
                    clash
                        .iter()
                        .rev()
                        .map(|requirement| (requirement.span, format!("wants {requirement}"))),
                );
            }
        }
    }
    let (cause, cure) = match dead.first()? {
        DeadTerm::Empty(_) => (
            "a term of its node affinity is empty".to_owned(),
            "Give the term an expression, or remove the required affinity.".to_owned(),
        ),
        DeadTerm::Clash(clash) if clash.len() == 1 => (
            format!("no node can have {}", clash[0]),
            format!(
                "`{}` compares whole numbers, and no label is negative. Correct the value.",
                clash[0].operator
            ),
        ),
        DeadTerm::Clash(clash) => {
            let cure = if is_selector(clash[0]) {
                "nodeSelector and required node affinity must both hold. Remove the key from one of them."
            } else if clash
                .iter()
                .all(|requirement| requirement.test == Some(Operator::In))
            {
                "The expressions of one term must all hold. To allow any of the values, list them under one `In`."
            } else {
                "The expressions of one term must all hold. Remove one, or give each its own term."
            };
            (
                format!("no node can have {}", words::all_of(clash)),
                cure.to_owned(),
            )
        }
    };
    let others = if dead.len() > 1 {
        ", and its other terms fail too"
    } else {
        ""
    };
    let (span, note) = notes.first().cloned()?;
    let finding = RULE
        .finding(format!("{CONSEQUENCE}: {cause}{others}"), span, note)
        .notes(notes.into_iter().take(8))
        .help(cure);
    Some(finding)
}

fn among_pods(wanted: &Peers, banned: &Peers) -> Option<Finding> {
    let selector = wanted.selector.as_ref()?;
    let message = format!(
        "{CONSEQUENCE}: its affinity demands a {} with a pod that has {selector}, and its anti-affinity forbids that",
        explain::unit(&wanted.topology_key)
    );
    let finding = RULE
        .finding(message, banned.span, "keeps it from those pods")
        .note(wanted.span, "ties it to those pods");
    let finding = finding.help(
        "Remove one of the terms, or give the affinity a wider topologyKey than the anti-affinity.",
    );
    Some(finding)
}
