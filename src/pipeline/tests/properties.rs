//! What must hold for any cluster and any workloads.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;

use super::generate::{documents, node, toleration, workload};
use super::{in_memory, lint, seeded};
use crate::inventory::Inventory;
use crate::pipeline::Outcome;
use crate::rules::{Finding, Scope};
use crate::severity::Severity;

fn judge(nodes: &str, workloads: &[Value]) -> Outcome {
    lint(&[
        ("nodes.yaml", nodes),
        ("apps.yaml", &documents(workloads).concat()),
    ])
}

/// Each workload's name, with each node that it may use.
fn placements(outcome: &Outcome) -> BTreeSet<(String, String)> {
    let mut pairs = BTreeSet::new();
    for workload in &outcome.workloads {
        pairs.extend(
            workload
                .nodes
                .iter()
                .map(|node| (workload.id.name.clone(), node.clone())),
        );
    }
    pairs
}

/// Of workloads that cannot all run, the last is blamed, so such a finding goes by its rule alone.
fn errors(outcome: &Outcome) -> BTreeSet<(&'static str, String)> {
    let errors = outcome
        .findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error);
    let identity = |finding: &Finding| match finding.rule.scope {
        Scope::Neighbours => ("no room", String::new()),
        _ => (finding.rule.id, finding.message.clone()),
    };
    errors.map(identity).collect()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn another_node_takes_no_node_from_a_pod(
        nodes in vec(node(), 2..6),
        workloads in vec(workload(), 1..4),
    ) {
        let nodes = documents(&nodes);
        let before = judge(&nodes[1..].concat(), &workloads);
        let after = judge(&nodes.concat(), &workloads);
        prop_assert!(placements(&before).is_subset(&placements(&after)));
    }

    #[test]
    fn another_toleration_takes_no_node_from_a_pod(
        nodes in vec(node(), 1..5),
        mut workload in workload(),
        toleration in toleration(),
    ) {
        let nodes = documents(&nodes).concat();
        let before = judge(&nodes, &[workload.clone()]);
        let tolerations = &mut workload["spec"]["template"]["spec"]["tolerations"];
        tolerations.as_array_mut().unwrap().push(toleration);
        prop_assert!(placements(&before).is_subset(&placements(&judge(&nodes, &[workload]))));
    }

    #[test]
    fn the_order_of_files_and_documents_changes_no_error(
        nodes in vec(node(), 1..5),
        workloads in vec(workload(), 3),
        order in Just(vec![0, 1, 2]).prop_shuffle(),
    ) {
        let nodes = documents(&nodes).concat();
        let apps = documents(&workloads);
        let in_order = |order: &[usize]| lint(&[
            ("podlint.yaml", "nodes: nodes.yaml"),
            ("nodes.yaml", &nodes),
            ("a.yaml", &apps[order[0]]),
            ("b.yaml", &(apps[order[1]].clone() + &apps[order[2]])),
        ]);
        let [plain, shuffled] = [in_order(&[0, 1, 2]), in_order(&order)];
        prop_assert_eq!(errors(&plain), errors(&shuffled));
        prop_assert_eq!(placements(&plain), placements(&shuffled));
    }

    #[test]
    fn a_folded_inventory_gives_no_error_that_its_dump_does_not(
        nodes in vec(node(), 1..7),
        workload in workload(),
    ) {
        let dump = documents(&nodes).concat();
        let mut sources = in_memory(&[("dump", &dump)]);
        let folded = Inventory::load(&["dump".into()], &mut sources).unwrap().to_pool_file();
        let has_error = |nodes| judge(nodes, std::slice::from_ref(&workload)).count(Severity::Error) > 0;
        prop_assert!(has_error(&dump) || !has_error(&folded), "{folded}");
    }
}
