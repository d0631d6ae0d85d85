//! A field or an API version is one that the cluster's release of Kubernetes drops or refuses.

use crate::manifest::features::Condition;
use crate::manifest::schema::{Mismatch, Problem};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "unsupported-feature",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/unsupported-feature.md"),
    checks: &[Check::Field(field)],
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
