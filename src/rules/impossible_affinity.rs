//! A pod's own constraints contradict each other, so no cluster could run it.

use super::say;
use crate::manifest::admission::Admitted;
use crate::manifest::labels::{Operator, Requirement};
use crate::rules::{Finding, Rule};
use crate::schedule::contradiction::{self, DeadTerm};
use crate::schedule::filter::Constraint;
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule::new(
    "impossible-affinity",
    Severity::Error,
    include_str!("../../rules/impossible-affinity.md"),
);

const CONSEQUENCE: &str = "cannot be scheduled on any cluster";

/// A contradiction, with the keys that it is about.
pub(crate) struct Contradiction<'a> {
    pub finding: Finding,
    /// Admission refuses the pod, so it never waits.
    pub is_refused: bool,
    keys: Vec<&'a str>,
}

impl Contradiction<'_> {
    /// Whether the constraint has been reported with it, and so needs no finding against the inventory.
    pub(crate) fn covers(&self, constraint: Constraint<'_>) -> bool {
        match constraint {
            Constraint::Label(requirement, _) => self.keys.contains(&requirement.column()),
            Constraint::Terms(_) => !self.is_refused,
            _ => false,
        }
    }
}

pub(crate) fn check<'a>(admitted: &Admitted<'a>) -> Option<Contradiction<'a>> {
    let found = with_admission(admitted)
        .or_else(|| on_nodes(admitted))
        .or_else(|| among_pods(admitted))?;
    let selects_nothing = admitted.workload.per_node && !found.is_refused;
    Some(Contradiction {
        finding: found.finding.unproved_if(selects_nothing),
        ..found
    })
}

fn with_admission<'a>(admitted: &Admitted<'a>) -> Option<Contradiction<'a>> {
    let (own, added) = admitted.selector_clash()?;
    let by = say::object(added.by);
    let message = format!(
        "{}: its selector {own} contradicts {}, which {by} adds",
        say::refused(admitted),
        added.requirement
    );
    let finding = RULE.finding(
        message,
        say::own_span(admitted, Some(own.span), None),
        format!("wants {own}"),
    );
    let finding = finding
        .note(added.requirement.span, "added to the pod at admission")
        .help(format!(
            "Admission refuses a pod with both. Remove the selector, or change that of {by}."
        ));
    Some(Contradiction {
        finding,
        is_refused: true,
        keys: vec![own.column()],
    })
}

fn on_nodes<'a>(admitted: &Admitted<'a>) -> Option<Contradiction<'a>> {
    let pod = admitted.pod;
    let dead: Vec<_> = contradiction::dead_terms(pod)
        .into_iter()
        .collect::<Option<_>>()?;
    let is_selector = |requirement: &Requirement| {
        pod.node_selector
            .iter()
            .any(|own| std::ptr::eq(own, requirement))
    };
    let mut keys = Vec::new();
    let mut notes = Vec::new();
    for term in &dead {
        match term {
            DeadTerm::Empty(term) => {
                notes.push((term.span, "an empty term matches no node".to_owned()))
            }
            DeadTerm::Clash(clash) => {
                keys.extend(clash.iter().map(|requirement| requirement.column()));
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
    Some(Contradiction {
        finding,
        is_refused: false,
        keys,
    })
}

fn among_pods<'a>(admitted: &Admitted<'a>) -> Option<Contradiction<'a>> {
    let (wanted, banned) = contradiction::attracted_and_repelled(admitted.pod)?;
    let selector = wanted.selector.as_ref()?;
    // The first pod of a group that selects itself needs no company, so one replica does run.
    if selector.matches(|key| admitted.pod.label(key)) != crate::fit::Fit::No
        || admitted.pod.node_name.is_some()
    {
        return None;
    }
    let message = format!(
        "{CONSEQUENCE}: its affinity demands a {} with a pod that has {selector}, and its anti-affinity forbids that",
        say::unit(&wanted.topology_key)
    );
    let finding = RULE
        .finding(message, banned.span, "keeps it from those pods")
        .note(wanted.span, "ties it to those pods");
    let finding = finding.help(
        "Remove one of the terms, or give the affinity a wider topologyKey than the anti-affinity.",
    );
    Some(Contradiction {
        finding,
        is_refused: false,
        keys: Vec::new(),
    })
}
