//! `nodeName` names a node that the inventory does not have.

use super::blocked::Blocked;
use super::say::labels;
use crate::manifest::names::NODE_NAME;
use crate::rules::{Finding, Rule};
use crate::severity::Severity;
use crate::yaml::Text;

pub(crate) static RULE: Rule = Rule::new(
    "unknown-node",
    Severity::Error,
    include_str!("../../rules/unknown-node.md"),
);

pub(super) fn check(blocked: &Blocked<'_, '_>, name: &Text) -> Finding {
    let message = format!("{}: no node is named {name}", blocked.consequence());
    let finding = RULE.finding(
        message,
        name.span,
        "bypasses the scheduler, so the pod waits with no event",
    );
    labels::other_name(blocked.classes, NODE_NAME, name)
        .add_to(finding)
        .help("Name a node that exists, or use a nodeSelector, which still works when a node is replaced.")
}
