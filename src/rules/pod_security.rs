//! The namespace's Pod Security profile refuses the pods.

use super::explain;
use crate::manifest::admission::Admitted;
use crate::manifest::admission::platform::SecurityDefault;
use crate::manifest::labels;
use crate::manifest::security::{Profile, Violation};
use crate::manifest::version::{Release, Version};
use crate::manifest::workload::Form;
use crate::rules::{Check, Finding, PodContext, Rule, Scope};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule {
    id: "pod-security",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/pod-security.md"),
    checks: &[Check::Admission(check)],
};

fn check(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    let default = pod
        .context
        .platform
        .and_then(|platform| platform.security_default.as_ref());
    Vec::from_iter(finding(pod.admitted, pod.context.release, default))
}

fn finding(
    admitted: &Admitted<'_>,
    release: Release<'_>,
    default: Option<&SecurityDefault>,
) -> Option<Finding> {
    let namespace = admitted.namespace?;
    if default.is_some_and(|default| default.exempts(admitted.deployed.namespace, admitted.pod)) {
        return None;
    }
    let label = labels::find(&namespace.labels, "pod-security.kubernetes.io/enforce");
    let (enforce, enforced_at) = match label {
        Some(label) => (&label.value, label.span),
        None => (&default?.enforce, default?.enforce.span),
    };
    let profile = match enforce.as_str() {
        "baseline" => Profile::Baseline,
        "restricted" => Profile::Restricted,
        _ => return None,
    };
    let version = labels::find(
        &namespace.labels,
        "pod-security.kubernetes.io/enforce-version",
    );
    let pinned = version
        .map(|version| version.value.as_str())
        .or_else(|| default?.version.as_deref())
        .and_then(|version| version.strip_prefix("v1.")?.parse().ok())
        .unwrap_or(u32::MAX);
    // What a pod that is not all there lacks, something else may add.
    let is_whole = admitted.spec.form == Form::Whole;

    let applies = |violation: &&Violation| {
        violation.profile <= profile
            && violation
                .versions
                .contains(&release.oldest().minor.min(pinned))
            && violation
                .field_of
                .is_none_or(|feature| release.surely_has(feature))
            && (is_whole || violation.cure.is_empty())
    };
    let mut violations: Vec<_> = admitted.pod.violations.iter().filter(applies).collect();
    // The standards end below u32::MAX.
    let newest = release.newest().minor.min(pinned).min(u32::MAX - 1);
    let is_proved = violations
        .iter()
        .any(|violation| violation.versions.contains(&newest));
    if is_proved {
        violations.retain(|violation| violation.versions.contains(&newest));
    }
    let distinct = |part: fn(&Violation) -> &'static str| {
        let mut parts = Vec::new();
        violations
            .iter()
            .map(|violation| part(violation))
            .filter(|part| !part.is_empty())
            .for_each(|part| parts.extend((!parts.contains(&part)).then_some(part)));
        parts
    };
    let first = violations.first()?;
    let forbidden = words::list(distinct(|violation| {
        if violation.cure.is_empty() {
            violation.what
        } else {
            ""
        }
    }));
    let cures = distinct(|violation| violation.cure);
    let demands = [
        (!forbidden.is_empty()).then(|| format!("forbids {forbidden}")),
        (!cures.is_empty()).then(|| "demands a stricter securityContext".to_owned()),
    ];
    let message = format!(
        "{}: namespace {} enforces the {} profile, which {}",
        explain::refused(admitted),
        admitted.deployed.namespace,
        enforce,
        demands
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", and ")
    );
    let note = |violation: &Violation| {
        let here = violations
            .iter()
            .filter(|other| other.span == violation.span);
        let fields = here.filter_map(|other| Some(other.cure.split_once(':')?.0));
        if violation.cure.is_empty() {
            "forbidden".to_owned()
        } else {
            format!("falls short on {}", words::list(fields))
        }
    };
    let mut finding = RULE.finding(message, first.span, note(first)).notes(
        violations
            .iter()
            .take(16)
            .map(|violation| (violation.span, note(violation))),
    );
    if !cures.is_empty() {
        finding = finding
            .help("Set this on each container, init containers too:")
            .snippet(["securityContext:"])
            .snippet(cures.iter().map(|cure| format!("  {cure}")));
    }
    if violations.iter().any(|violation| violation.cure.is_empty()) {
        finding = finding.help(
            "Remove what is forbidden, or run the pod in a namespace with a more lenient profile.",
        );
    }
    if label.is_none() {
        return Some(finding.note(enforced_at, "gives this cluster its default profile").unproved_because(
            "The namespace has no pod-security.kubernetes.io/enforce label, so the cluster's default holds. \
             Something else may add that label, so this is only a warning.",
        ));
    }
    finding = finding.note(enforced_at, "enforced here");
    if is_proved {
        return Some(finding);
    }
    let finding = finding.help(format!(
        "From {} on, the profile allows this.",
        Version {
            minor: first.versions.end
        }
    ));
    Some(finding.unproved_because(&explain::versions::why_unsure(release)))
}
