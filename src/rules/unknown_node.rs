//! `nodeName` names a node that the inventory does not have.

use super::explain::labels;
use crate::manifest::names::NODE_NAME;
use crate::rules::explain::blocked::Blocked;
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::filter::Constraint;
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "unknown-node",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/unknown-node.md"),
    checks: &[Check::Conflict(check)],
};

fn check(blocked: &Blocked<'_, '_>) -> Option<Finding> {
    let Constraint::NodeName(name) = blocked.conflict.last.constraint else {
        return None;
    };
    let message = format!("{}: no node is named {name}", blocked.consequence());
    let finding = RULE.finding(
        message,
        name.span,
        "bypasses the scheduler, so the pod waits with no event",
    );
    Some(labels::other_name(blocked.classes, NODE_NAME, name)
        .add_to(finding)
        .help("Name a node that exists, or use a nodeSelector, which still works when a node is replaced."))
}
