//! Nothing declares the scheduler that the pod names.

use crate::manifest::admission::{Admitted, Context};
use crate::manifest::references::Target;
use crate::rules::{Check, Finding, PodContext, Rule, Scope};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule {
    id: "unknown-scheduler",
    severity: Severity::Warning,
    scope: Scope::Cluster,
    page: include_str!("../../rules/unknown-scheduler.md"),
    checks: &[Check::Startup(check)],
};

/// Schedulers that a cloud runs out of sight.
const MANAGED: [&str; 3] = [
    "fargate-scheduler",
    "gke.io/optimize-utilization-scheduler",
    "gke.io/default-scheduler",
];

fn check(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    let found = finding(pod.admitted, pod.context);
    Vec::from_iter(found.map(|finding| pod.unless_unrendered(finding)))
}

fn finding(admitted: &Admitted<'_>, context: Context<'_>) -> Option<Finding> {
    if admitted.pod.node_name.is_some() {
        return None;
    }
    let name = admitted.pod.scheduler.as_ref()?;
    let is_listed = context.listed.contains(&Target::Scheduler);
    let operated = admitted.spec.operated.as_ref();
    let is_implied =
        MANAGED.contains(&name.as_str()) || operated.is_some_and(|own| own.brings_scheduler);
    if context.everything.has(Target::Scheduler, "", name.known()?) || (!is_listed && is_implied) {
        return None;
    }
    let known = context.everything.names(Target::Scheduler, "");
    let consequence = if is_listed {
        "cannot be scheduled"
    } else {
        "may never be scheduled"
    };
    let finding = RULE.finding(
        format!("{consequence}: nothing declares the scheduler {name}"),
        name.span,
        "if no such scheduler runs, the pod waits with no event",
    );
    let finding = finding
        .help(if known.is_empty() {
            String::new()
        } else {
            format!("The cluster has {}.", words::list(&known))
        })
        .help(words::did_you_mean(
            name,
            known.iter().copied().chain(["default-scheduler"]),
        ))
        .help("Remove `schedulerName` to use the default.")
        .help("If the cluster does run this one, list it under `schedulers` in a pool file.");
    Some(if is_listed {
        finding.severity(Severity::Error)
    } else {
        finding
    })
}
