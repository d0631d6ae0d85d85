//! A field or an API version is one that the cluster's release of Kubernetes drops or refuses.

use crate::manifest::features::Condition;
use crate::manifest::schema::{Mismatch, Problem};
use crate::manifest::{Body, features};
use crate::rules::{Check, Finding, Rule, Scope, Written};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "unsupported-feature",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/unsupported-feature.md"),
    checks: &[Check::Field(field), Check::Written(device_api)],
};

fn field(mismatch: &Mismatch<'_>) -> Option<Finding> {
    let Problem::NotInEveryRelease { feature } = mismatch.problem else {
        return None;
    };
    let node = mismatch.node;
    let owner = mismatch.path.last().map_or("", |&(name, _)| name);
    let message = format!("sets `{}` under `{owner}`", node.name());
    let cure = match node.name() {
        "resources" => "Move the figures to the containers, or upgrade the cluster.",
        "source" => "Move its entry up one level.",
        _ => "Remove it, or upgrade the cluster.",
    };
    let finding = RULE.finding(message, node.key().span(), "").help(cure);
    Some(finding.under(Some(Condition::Uses(feature))))
}

fn device_api(written: &Written<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(api) = written.object.device_api() {
        let finding = RULE.finding(format!("is written in {}", api.feature.name), api.span, "");
        findings.push(
            finding
                .help("Write it in a version that the cluster serves, or upgrade the cluster.")
                .under(Some(Condition::Uses(api.feature))),
        );
    }
    if let Body::DeviceClaim(claim) = &written.object.body
        && let Some(span) = claim.first_available
    {
        let finding = RULE.finding("sets `firstAvailable`", span, "");
        findings.push(
            finding
                .help("Keep one of the alternatives, or upgrade the cluster.")
                .under(Some(Condition::Uses(features::PRIORITIZED_DEVICES))),
        );
    }
    findings
}
