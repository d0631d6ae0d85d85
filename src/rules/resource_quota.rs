//! A ResourceQuota refuses some or all of the pods.

use std::collections::BTreeSet;

use super::explain;
use crate::fit::Fit;
use crate::manifest::admission::{Admitted, quota};
use crate::manifest::labels::{Requirement, Value};
use crate::manifest::pod::Container;
use crate::manifest::policy::{PriorityClass, Quota};
use crate::manifest::quantity::Quantity;
use crate::manifest::references::Target;
use crate::manifest::resources::Amount;
use crate::manifest::workload::Form;
use crate::manifest::{Body, Object};
use crate::rules::{Check, Finding, PodContext, Rule, Scope};
use crate::schedule::supply::{Consumer, Unmet};
use crate::severity::Severity;
use crate::words;
use crate::yaml::is_placeholder;

pub(crate) static RULE: Rule = Rule {
    id: "resource-quota",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/resource-quota.md"),
    checks: &[Check::Admission(one_pod), Check::Supply(totals)],
};

/// "ResourceQuota budget allows `pods: 10`".
pub(super) fn allowance(quota: &Object, hard: &Amount) -> String {
    format!(
        "{} allows `{}: {}`",
        explain::object(quota),
        hard.resource,
        hard.text
    )
}

fn reach(quota: &Object) -> &'static str {
    match &quota.body {
        Body::Quota(quota) if !quota.scopes.is_empty() => "for all pods in its scope",
        _ => "for the whole namespace",
    }
}

/// What one pod alone is refused for.
fn one_pod(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    let PodContext {
        admitted, context, ..
    } = *pod;
    let lead = explain::refused(admitted);
    let may_be_defaulted = admitted.may_get_other_defaults(context);
    let mut findings = Vec::from_iter(critical_without_quota(pod));
    for (object, quota) in quota::applying(admitted, context) {
        if admitted.spec.form == Form::Whole && !may_be_defaulted {
            findings.extend(omissions(admitted, object, &quota.hard));
        }
        for (hard, usage) in quota
            .hard
            .iter()
            .map(|hard| (hard, quota::pod_usage(admitted, hard)))
        {
            if hard.quantity.is_some_and(|most| usage > most) {
                let usage = usage.show(&hard.resource);
                let total = quota::pod_total(admitted, hard);
                let needed = total
                    .as_ref()
                    .map_or(usage.clone(), |(_, total)| explain::sum(total));
                let ((span, note), parts) = match &total {
                    Some((side, total)) => explain::parts(admitted, total, *side),
                    None => (
                        (explain::name(admitted), "counts as a pod".to_owned()),
                        Vec::new(),
                    ),
                };
                let message = format!(
                    "{lead}: {}, and one pod needs {needed}",
                    allowance(object, hard)
                );
                let finding = RULE
                    .finding(message, span, note)
                    .notes(parts)
                    .note(hard.text.span, reach(object));
                findings.push(finding.help(format!(
                    "Raise the quota to {usage} or more, or ask for less."
                )));
            }
        }
        findings.extend(
            quota
                .hard
                .iter()
                .filter_map(|hard| besides_pods(admitted, object, quota, hard)),
        );
    }
    findings
}

/// The starts of the namespaces in which GKE has a quota for critical pods of its own.
const GKE_NAMESPACES: [&str; 4] = ["kube-system", "gke-", "gmp-", "config-management-"];

/// <https://kubernetes.io/docs/concepts/policy/resource-quotas/#limit-priority-class-consumption-by-default>
fn critical_without_quota(pod: &PodContext<'_, '_>) -> Option<Finding> {
    let admitted = pod.admitted;
    let class = admitted.pod.priority_class.as_ref()?;
    let namespace = admitted.deployed.namespace;
    if !pod.context.plugins.limits_critical_pods
        || admitted.spec.is_live
        || PriorityClass::BUILT_IN
            .iter()
            .all(|(name, _)| class != name)
        || GKE_NAMESPACES
            .iter()
            .any(|start| namespace.starts_with(start))
        || is_placeholder(namespace)
    {
        return None;
    }
    let covers = |scope: &Requirement| {
        scope.key == "PriorityClass" && scope.admits(Value::Is(class)) != Fit::No
    };
    let quotas = pod
        .context
        .everything
        .all(Target::ResourceQuota, admitted.deployed);
    if quotas
        .iter()
        .any(|object| matches!(&object.body, Body::Quota(quota) if quota.scopes.iter().any(covers)))
    {
        return None;
    }
    let message = format!(
        "{}: GKE admits a pod of {class} only under a ResourceQuota for that class, and namespace {namespace} has none",
        explain::refused(admitted)
    );
    let finding = RULE
        .finding(message, class.span, "needs a quota")
        .help("Use a PriorityClass of your own, or add a ResourceQuota to the namespace with this `spec`:")
        .snippet([
            "hard: {pods: \"1000\"}".to_owned(),
            "scopeSelector:".to_owned(),
            format!("  matchExpressions: [{{scopeName: PriorityClass, operator: In, values: [{class}]}}]"),
        ]);
    Some(
        finding.unproved_because(
            "The cluster may have such a quota already, so this is only a warning.",
        ),
    )
}

/// The workload itself, or the claims of one pod, exceed a line.
fn besides_pods(
    admitted: &Admitted<'_>,
    object: &Object,
    quota: &Quota,
    hard: &Amount,
) -> Option<Finding> {
    let usage = quota::usage_besides_pods(admitted, quota, hard);
    if usage <= hard.quantity? {
        return None;
    }
    let usage = usage.show(&hard.resource);
    let claim = admitted
        .mounts
        .iter()
        .find(|mount| quota::claim_usage(mount, hard) > Quantity::ZERO);
    let (span, note) = match claim {
        Some(mount) => (mount.span, "the pod needs this claim, which is refused"),
        None => (explain::name(admitted), "counts toward the quota"),
    };
    let finding = RULE.finding(
        format!(
            "cannot start: {}, and it needs {usage}",
            allowance(object, hard)
        ),
        span,
        note,
    );
    Some(finding.note(hard.text.span, reach(object)).help(format!(
        "Raise the quota to {usage} or more, or ask for less."
    )))
}

/// A quota on CPU or memory demands that figure of every container.
fn omissions(admitted: &Admitted<'_>, quota: &Object, lines: &[Amount]) -> Option<Finding> {
    let omitted: Vec<_> = lines
        .iter()
        .map(|hard| (hard, quota::omitted_by(admitted, hard)))
        .filter(|(_, by)| !by.is_empty())
        .collect();
    // A quota's plain `cpu` means `requests.cpu`.
    let field = |hard: &Amount| {
        format!(
            "{}{}",
            if hard.resource.contains('.') {
                ""
            } else {
                "requests."
            },
            hard.resource
        )
    };
    let fields = |container: Option<&Container>| {
        let lacks = |by: &[&Container]| {
            container.is_none_or(|own| by.iter().any(|&other| std::ptr::eq(own, other)))
        };
        omitted
            .iter()
            .filter(|(_, by)| lacks(by))
            .map(|(hard, _)| field(hard))
            .collect::<BTreeSet<_>>()
    };
    let containers = admitted
        .pod
        .containers
        .iter()
        .map(|container| (container, fields(Some(container))));
    let mut notes =
        containers
            .filter(|(_, fields)| !fields.is_empty())
            .map(|(container, fields)| {
                (
                    container.name.span,
                    format!("states no {}", words::either(fields)),
                )
            });
    let (span, note) = notes.next()?;
    let keys = words::list(fields(None));
    let message = format!(
        "{}: {} demands that every container state {keys}",
        explain::refused(admitted),
        explain::object(quota)
    );
    let finding = RULE
        .finding(message, span, note)
        .notes(notes.take(7))
        .notes(
            omitted
                .iter()
                .map(|(hard, _)| (hard.resource.span, "counted here".to_owned())),
        );
    Some(finding.help(format!(
        "State {keys} under each container's `resources`, or add a LimitRange with defaults."
    )))
}

fn totals(loser: &Consumer<'_, '_>, unmet: &Unmet<'_, '_>) -> Option<Finding> {
    let Unmet::Quota { account, wanted } = unmet else {
        return None;
    };
    let key = &account.hard.resource;
    let is_lasting = |consumer: &Consumer<'_, '_>| consumer.admitted.is_lasting;
    let mut shares: Vec<_> = account
        .shares
        .iter()
        .filter(|(consumer, _)| is_lasting(consumer) || consumer.id == loser.id)
        .collect();
    shares.sort_by_key(|&&(_, share)| std::cmp::Reverse(share));
    let note = |&&(consumer, share): &&(&Consumer<'_, '_>, Quantity)| {
        let id = consumer.admitted.id();
        let pods = words::count(consumer.pods, "pod");
        let text = if key.ends_with("pods") {
            format!("{id} has {pods}")
        } else {
            format!("{id} needs {} for {pods}", share.show(key))
        };
        (consumer.admitted.scale.span, text)
    };
    let (span, own) = shares
        .iter()
        .find(|(consumer, _)| consumer.id == loser.id)
        .map(note)?;
    let who = if shares.len() == 1 {
        "it needs".to_owned()
    } else {
        format!("{} workloads together need", shares.len())
    };
    let message = format!(
        "will not get all of its pods: {}, and {who} {}",
        allowance(account.quota, account.hard),
        wanted.show(key)
    );
    let finding = RULE
        .finding(message, span, own)
        .notes(shares.iter().take(4).map(note))
        .note(account.hard.text.span, reach(account.quota));
    let order = if shares.len() > 1 {
        " Whichever workload is applied last is the one that is refused."
    } else {
        ""
    };
    let finding = finding.help(format!(
        "Raise the quota to {}, or ask for less.{order}",
        wanted.show(key)
    ));
    Some(if is_lasting(loser) {
        finding
    } else {
        finding.unproved_because("Its pods end by themselves, so they may still get their turn.")
    })
}
