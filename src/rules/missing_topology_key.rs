//! The nodes that are left lack a required `topologyKey`.

use super::explain::labels;
use crate::manifest::names;
use crate::manifest::pod::Peers;
use crate::rules::explain::blocked::Blocked;
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::filter::Constraint;
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "missing-topology-key",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/missing-topology-key.md"),
    checks: &[Check::Conflict(check)],
};

fn check(blocked: &Blocked<'_, '_>) -> Option<Finding> {
    let Constraint::Topology(peers) = blocked.conflict.last.constraint else {
        return None;
    };
    Some(finding(blocked, peers))
}

fn finding(blocked: &Blocked<'_, '_>, peers: &Peers) -> Finding {
    let classes = blocked.classes;
    let key = &peers.topology_key;
    let keyed = &blocked.conflict.last.fits.possible;
    let (what, soften) = if blocked
        .admitted
        .pod
        .spread
        .iter()
        .any(|spread| std::ptr::eq(&spread.peers, peers))
    {
        (
            "topology spread constraint",
            "Set `whenUnsatisfiable: ScheduleAnyway`",
        )
    } else {
        ("pod affinity", "Make the affinity preferred")
    };
    let message = format!(
        "{}: no node{} has the label {key}, which its {what} requires",
        blocked.consequence(),
        blocked.qualifier()
    );
    let example = blocked
        .conflict
        .left
        .first()
        .map(|class| classes.classes[class].pool());
    let instead = labels::without_key(classes, key, keyed);
    let finding = instead.add_to(RULE.finding(
        message,
        peers.span,
        "rules out every node without this label",
    ));
    if !instead.guess.is_empty() {
        return finding;
    }
    let finding = finding.notes(example.map(|pool| (pool.span, format!("has no label {key}"))));
    match example {
        _ if !names::is_label_key(key) => {
            finding.help("No label can have that key. Use one that the nodes have.")
        }
        Some(node) if node.is_node => finding
            .help(format!(
                "{soften}, or give each node the label and refresh the inventory:"
            ))
            .snippet([format!("kubectl label node {} {key}=VALUE", node.name)]),
        _ => finding.help(format!(
            "{soften}, or label the nodes and add the label to their pool's `labels`."
        )),
    }
}
