//! A preference or a spread constraint has no effect.

use super::explain::labels;
use crate::fit::Fit;
use crate::manifest::pod::{Peers, Preference, Spread};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::fits::Fits;
use crate::schedule::{ClusterState, ClusterWorkload};
use crate::severity::Severity;
use crate::words;
use crate::yaml::quoted;

pub(crate) static RULE: Rule = Rule {
    id: "dead-preference",
    severity: Severity::Advice,
    scope: Scope::Cluster,
    page: include_str!("../../rules/dead-preference.md"),
    checks: &[Check::Placed(check)],
};

fn check<'a>(cluster: &ClusterState<'a>, workload: &ClusterWorkload<'a>) -> Vec<Finding> {
    let pod = workload.pod;
    let room = &workload.placement.room;
    let unmet = |preference: &&Preference| {
        Fits::of_term(cluster.classes, &preference.term)
            .possible
            .is_disjoint(room)
    };
    let preferences = pod
        .preferences
        .iter()
        .filter(unmet)
        .map(|Preference { term, .. }| {
            let wanted = if term.requirements.is_empty() {
                "an empty term".to_owned()
            } else {
                words::list(&term.requirements)
            };
            let finding = RULE.finding(
                format!("has a preference that none of its nodes meets: {wanted}"),
                term.span,
                "has no effect",
            );
            let unmet = term.requirements.iter().find(|own| {
                Fits::of_requirement(cluster.classes, own)
                    .possible
                    .is_empty()
            });
            let instead = unmet
                .map(|own| labels::Instead {
                    pools: Vec::new(),
                    ..labels::instead_of(cluster.classes, own)
                })
                .unwrap_or_default();
            instead
                .add_to(finding)
                .help("Correct the preference, or remove it.")
        });
    let unkeyed = pod
        .all_peers()
        .filter(|peers| {
            Fits::of_key(cluster.classes, &peers.topology_key)
                .possible
                .is_disjoint(room)
        })
        .map(|peers| {
            let finding = RULE.finding(
                format!(
                    "groups nodes by the label {}, which none of its nodes has",
                    peers.topology_key
                ),
                peers.span,
                "has no effect",
            );
            let keyed = Fits::of_key(cluster.classes, &peers.topology_key).possible;
            labels::without_key(cluster.classes, &peers.topology_key, &keyed)
                .add_to(finding)
                .help("Label the nodes, or use a key that they have.")
        });
    let counts_nobody = |peers: &'a Peers| {
        cluster
            .index
            .selects(workload.deployed, peers, workload.deployed)
            == Fit::No
            && cluster
                .everyone
                .others(workload.deployed, peers)
                .next()
                .is_none()
    };
    let idle =
        pod.spread
            .iter()
            .filter(|spread| {
                !pod.labels_open && (!spread.counts_pods() || counts_nobody(&spread.peers))
            })
            .map(|Spread { peers, .. }| {
                let span = peers
                    .selector
                    .as_ref()
                    .map_or(peers.span, |selector| selector.span);
                let label = pod
                    .labels
                    .first()
                    .map(|label| format!("{}: {}", label.key, quoted(&label.value)));
                let finding = RULE.finding(
                    "has a spread constraint that counts no pods, not even its own",
                    span,
                    "spreads nothing",
                );
                match label {
                    Some(label) => finding
                        .help("Select the pod's own labels:")
                        .snippet(["labelSelector:", &format!("  matchLabels: {{{label}}}")]),
                    None => finding
                        .help("Give the pod a label, and the constraint a labelSelector for it."),
                }
            });
    preferences.chain(unkeyed).chain(idle).collect()
}
