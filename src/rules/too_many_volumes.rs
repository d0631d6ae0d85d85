//! One pod needs more volumes of a CSI driver than its nodes attach.

use crate::manifest::quantity::Quantity;
use crate::manifest::resources;
use crate::rules::explain::blocked::Blocked;
use crate::rules::explain::{self, room};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::filter::Constraint;
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "too-many-volumes",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/too-many-volumes.md"),
    checks: &[Check::Conflict(check)],
};

fn check(blocked: &Blocked<'_, '_>) -> Option<Finding> {
    let Constraint::Attachments(attachments) = blocked.conflict.last.constraint else {
        return None;
    };
    let classes = blocked.classes;
    let resource = attachments.resource;
    let limits = &classes.room(resource).of_class;
    let class = blocked
        .conflict
        .left
        .iter()
        .rev()
        .max_by_key(|&class| limits[class])?;
    let most = limits[class]?.holds(Quantity::ONE);
    let needed = resources::described(
        Quantity::ONE.times(attachments.volumes.len() as u64),
        resource,
    );
    let message = format!(
        "{}: it needs {needed}, and no node{} attaches more than {most}",
        blocked.consequence(),
        blocked.qualifier()
    );
    let (within, beyond) = attachments.volumes.split_at_checked(most as usize)?;
    let finding = RULE
        .finding(
            message,
            explain::own_span(blocked.admitted, beyond.first().copied(), None),
            "one volume too many",
        )
        .notes(
            within
                .iter()
                .take(4)
                .map(|&span| (span, "counts too".to_owned())),
        )
        .notes(room::size_notes(classes, class, resource));
    Some(finding.help(format!("Mount at most {most} of them, as by putting several folders on one volume with `subPath`, or add a node that attaches more.")))
}
