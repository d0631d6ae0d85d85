//! The config's policy demands a node selector in this namespace.

use wildmatch::WildMatch;

use super::explain;
use crate::config::SelectorPolicy;
use crate::manifest::admission::Admitted;
use crate::manifest::labels::{Operator, Requirement};
use crate::manifest::workload::Form;
use crate::rules::{Check, Finding, PodContext, Rule, Scope};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule {
    id: "required-selector",
    severity: Severity::Error,
    scope: Scope::Manifests,
    page: include_str!("../../rules/required-selector.md"),
    checks: &[Check::Pod(check)],
};

fn check(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    Vec::from_iter(finding(pod.admitted, &pod.config.selector_policies))
}

fn finding(admitted: &Admitted<'_>, policies: &[SelectorPolicy]) -> Option<Finding> {
    let pod = admitted.pod;
    let namespace = admitted.deployed.namespace;
    if matches!(admitted.spec.form, Form::Fragment | Form::Values) {
        return None;
    }
    // Required affinity does as well, if every term demands the key.
    let selects = |key: Option<&str>| {
        let demands = |requirement: &Requirement| {
            let is_key = key.is_none_or(|key| requirement.key.known().is_none_or(|own| own == key));
            is_key
                && !matches!(
                    requirement.test,
                    Some(Operator::NotIn | Operator::DoesNotExist)
                )
        };
        pod.node_selector
            .iter()
            .chain(admitted.added.iter().map(|added| added.requirement))
            .any(demands)
            || pod.node_affinity.as_ref().is_some_and(|affinity| {
                affinity
                    .terms
                    .iter()
                    .all(|term| term.requirements.iter().any(demands))
            })
    };
    let applies = |policy: &&SelectorPolicy| {
        policy.namespaces.is_empty()
            || policy
                .namespaces
                .iter()
                .any(|pattern| WildMatch::new(pattern).matches(namespace))
    };
    let applying = || policies.iter().filter(applies);
    let mut missing: Vec<_> = applying()
        .flat_map(|policy| &policy.keys)
        .map(String::as_str)
        .filter(|&key| !selects(Some(key)))
        .collect();
    missing.sort_unstable();
    missing.dedup();
    let on = match missing.is_empty() {
        true if applying().next().is_none() || selects(None) => return None,
        true => String::new(),
        false => format!(" on {}", words::list(&missing)),
    };
    let lines: Vec<_> = missing
        .iter()
        .chain(missing.is_empty().then_some(&"KEY"))
        .map(|key| format!("{key}: VALUE"))
        .collect();
    let message = format!(
        "has no nodeSelector{on}, which the config's policy requires in namespace {namespace}"
    );
    let finding = RULE.finding(
        message,
        explain::name(admitted),
        "does not say which nodes it is for",
    );
    let finding = explain::addition(
        finding,
        "Add",
        "nodeSelector",
        !pod.node_selector.is_empty(),
        &lines,
    );
    Some(finding.unproved_if(pod.placeholder.is_some()))
}
