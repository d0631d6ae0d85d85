//! The nodes that are left are tainted or cordoned.

use super::explain::{self, Nodes};
use crate::rules::explain::blocked::{Blocked, place};
use crate::rules::explain::taints::{fewest, near_miss, repelling, state, with_cure};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::filter::Constraint;
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "untolerated-taint",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/untolerated-taint.md"),
    checks: &[Check::Conflict(check)],
};

fn check(blocked: &Blocked<'_, '_>) -> Option<Finding> {
    let Constraint::Taints = blocked.conflict.last.constraint else {
        return None;
    };
    let left = &blocked.conflict.left;
    let kinds = repelling(blocked, &blocked.conflict.left);
    let shared = match &kinds[..] {
        [(taints, _)] => state(taints),
        _ if kinds
            .iter()
            .flat_map(|(taints, _)| taints)
            .any(|taint| taint.is_cordon()) =>
        {
            "tainted or cordoned".to_owned()
        }
        _ => "tainted".to_owned(),
    };
    let message = format!(
        "{}: every node{} is {shared}",
        blocked.consequence(),
        blocked.qualifier()
    );
    let (taints, nodes) = fewest(blocked, left);
    let mut finding = match (
        near_miss(blocked, &taints),
        blocked.conflict.narrowing.last(),
    ) {
        (Some((toleration, why)), _) => RULE.finding(message, toleration.span, why),
        (None, Some(filter)) => RULE.finding(
            message,
            place(blocked.admitted, filter),
            explain::leaves(blocked.classes, &filter.fits.possible),
        ),
        (None, None) => {
            let is_cordon = taints.iter().all(|taint| taint.is_cordon());
            let note = if is_cordon {
                "a cordoned node takes no new pods"
            } else {
                "has no matching toleration"
            };
            RULE.finding(message, explain::name(blocked.admitted), note)
        }
    };
    let listed = if kinds.len() > 1 { 4 } else { 0 };
    for (taints, set) in kinds.iter().take(listed) {
        let nodes = Nodes::of(blocked.classes, set);
        finding = finding.help(format!(
            "{nodes} {} {}.",
            nodes.verb("is", "are"),
            state(taints)
        ));
    }
    Some(with_cure(finding, blocked, &taints, &nodes))
}
