//! A constraint adds nothing to the others.

use crate::fit::Fit;
use crate::manifest::labels::{Requirement, Value};
use crate::manifest::pod::Pod;
use crate::manifest::taint::Toleration;
use crate::manifest::workload::Workload;
use crate::rules::{Check, Finding, Rule, Scope, Written};
use crate::schedule::contradiction::{self, DeadTerm};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule {
    id: "redundant-constraint",
    severity: Severity::Advice,
    scope: Scope::Manifests,
    page: include_str!("../../rules/redundant-constraint.md"),
    checks: &[Check::Written(check)],
};

fn check(written: &Written<'_>) -> Vec<Finding> {
    let Some(Workload { pod, .. }) = written.object.workload() else {
        return Vec::new();
    };
    let dead = contradiction::dead_terms(pod);
    if !dead.is_empty() && dead.iter().all(Option::is_some) {
        return repeated_tolerations(pod).collect();
    }
    let required = pod
        .node_affinity
        .iter()
        .flat_map(|affinity| affinity.requirements());
    let implied = required.filter_map(|requirement| implied(pod, requirement));
    dead.into_iter()
        .flatten()
        .map(dead_term)
        .chain(implied)
        .chain(repeated_tolerations(pod))
        .collect()
}

fn dead_term(term: DeadTerm<'_>) -> Finding {
    let (span, why) = match term {
        DeadTerm::Empty(term) => (term.span, "an empty term matches no node".to_owned()),
        DeadTerm::Clash(clash) => (
            clash[clash.len() - 1].span,
            format!("no node can have {}", words::all_of(clash)),
        ),
    };
    RULE.finding("has a node affinity term that can never match", span, why)
        .help("Only the other terms count. Correct or remove this one.")
}

fn implied(pod: &Pod, requirement: &Requirement) -> Option<Finding> {
    let selector = pod
        .node_selector
        .iter()
        .find(|selector| selector.column() == requirement.column())?;
    (requirement.admits(Value::Is(selector.values[0].known()?)) == Fit::Yes).then(|| {
        RULE.finding(
            format!("requires {requirement}, which its nodeSelector settles already"),
            requirement.span,
            "adds nothing",
        )
        .note(selector.span, "must hold as well")
        .help("Remove one of the two. To allow every listed value, remove the nodeSelector's line.")
    })
}

fn repeated_tolerations(pod: &Pod) -> impl Iterator<Item = Finding> {
    fn identity(toleration: &Toleration) -> (Option<&str>, bool, Option<&str>, Option<&str>) {
        (
            toleration.key.as_deref(),
            toleration.takes_any_value(),
            toleration.value.as_deref(),
            toleration.effect.as_deref(),
        )
    }
    let mut seen = rustc_hash::FxHashMap::default();
    pod.tolerations
        .iter()
        .filter(|toleration| toleration.seconds.is_none())
        .filter_map(move |toleration| {
            let first = seen.insert(identity(toleration), toleration.span)?;
            Some(
                RULE.finding(
                    "has the same toleration twice",
                    toleration.span,
                    "adds nothing",
                )
                .note(first, "stated here")
                .help("Remove one."),
            )
        })
}
