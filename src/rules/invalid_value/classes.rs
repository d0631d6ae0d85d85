//! Fields that admission works out from a class, and refuses if the pod states them otherwise.

use super::RULE;
use crate::manifest::admission::{Admitted, Context};
use crate::manifest::references::Target;
use crate::manifest::resources;
use crate::rules::{Finding, explain};
use crate::source::Span;

pub(super) fn check(admitted: &Admitted<'_>, context: Context<'_>) -> Vec<Finding> {
    // Admission has set these fields in a pod that was read back.
    if admitted.spec.is_live && admitted.deployed.object.meta.kind == "Pod" {
        return Vec::new();
    }
    let mut findings = priority(admitted, context);
    findings.extend(overhead(admitted));
    findings
}

fn differs(admitted: &Admitted<'_>, span: Span, what: &str, field: &str) -> Finding {
    RULE.finding(
        format!("{}: {what}", explain::refused(admitted)),
        span,
        "admission refuses this",
    )
    .help(format!(
        "Remove `{field}`: admission sets it from the class."
    ))
}

fn priority(admitted: &Admitted<'_>, context: Context<'_>) -> Vec<Finding> {
    let pod = admitted.pod;
    let Some(given) = admitted.given_priority else {
        return Vec::new();
    };
    let source = admitted
        .priority_class
        .map_or("a pod with no PriorityClass".to_owned(), |name| {
            format!("PriorityClass {name}")
        });
    let mut findings = Vec::new();
    if let Some(stated) = pod.priority
        && let Some(value) = stated.value
        && value != given
    {
        findings.push(differs(
            admitted,
            stated.span,
            &format!("it states priority {value}, and {source} has {given}"),
            "priority",
        ));
    }
    let policy = if admitted.preempts {
        "PreemptLowerPriority"
    } else {
        "Never"
    };
    if let Some(stated) = &pod.preemption_policy
        && matches!(stated.as_str(), "PreemptLowerPriority" | "Never")
        && *stated != policy
    {
        findings.push(differs(
            admitted,
            stated.span,
            &format!("it states `preemptionPolicy: {stated}`, and {source} has {policy}"),
            "preemptionPolicy",
        ));
    }
    if admitted.priority_class.is_some() || context.knows_all(Target::PriorityClass) {
        return findings;
    }
    let in_doubt = |finding: Finding| {
        finding.unproved_because(
            "The cluster may have a default PriorityClass that agrees, so this is only a warning.",
        )
    };
    findings.into_iter().map(in_doubt).collect()
}

fn overhead(admitted: &Admitted<'_>) -> Option<Finding> {
    let stated = &admitted.pod.overhead;
    let first = stated.first()?;
    let given = &admitted.runtime?.overhead;
    if stated
        .iter()
        .chain(given)
        .any(|amount| amount.quantity.is_none())
    {
        return None;
    }
    let is_given = |amount: &&resources::Amount| {
        resources::find(given, &amount.resource)
            .is_some_and(|other| other.quantity == amount.quantity)
    };
    let other = stated.iter().find(|amount| !is_given(amount));
    if other.is_none() && stated.len() == given.len() {
        return None;
    }
    let class = admitted.pod.runtime_class.as_ref()?;
    let has = given
        .iter()
        .map(|amount| format!("{}: {}", amount.resource, amount.text));
    let has = if given.is_empty() {
        "none".to_owned()
    } else {
        crate::words::list(has)
    };
    let what = format!("its `overhead` differs from that of RuntimeClass {class}, which has {has}");
    let finding = differs(
        admitted,
        other.unwrap_or(first).text.span,
        &what,
        "overhead",
    );
    Some(
        finding.notes(
            given
                .first()
                .map(|amount| (amount.text.span, "the class's overhead".to_owned())),
        ),
    )
}
