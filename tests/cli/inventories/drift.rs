use super::*;

const COMMITTED: &str = "\
pools:
  - {name: web, min: 1, max: 2, labels: {pool: web}, allocatable: {cpu: 1930m, memory: 7032Mi}}
  - {name: gpu, min: 0, max: 2, labels: {pool: gpu}, instanceType: g5.xlarge}
";

fn check(committed: &str, live: &str) -> (i32, String) {
    let run = Folder::with(&[("nodes.yaml", committed)])
        .pipe(&["nodes", "--check", "nodes.yaml", "-"], live);
    (run.code, run.stdout)
}

fn web(name: &str) -> Value {
    node(name, json!({"pool": "web"}))
}

#[test]
fn a_pool_at_zero_a_count_in_range_and_a_passing_state_are_no_drift() {
    let mut drained = web("n2");
    drained["spec"] = json!({"unschedulable": true, "taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoExecute"}]});
    assert_eq!(
        check(COMMITTED, &dump(&[web("n1"), drained])),
        (0, "No drift from nodes.yaml.\n".to_owned())
    );
}

#[test]
fn each_difference_is_named() {
    let with = |part: &str, key: &str, value: Value| {
        let mut changed = web("n1");
        changed.pointer_mut(part).unwrap()[key] = value;
        vec![changed]
    };
    for (nodes, expected) in [
        (
            vec![web("n1"), web("n2"), web("n3")],
            "pool web: 3 nodes, and the inventory says 1 to 2",
        ),
        (
            with("/metadata/labels", "disk", "ssd".into()),
            "pool web: label disk=ssd is new (n1)",
        ),
        (
            with("/metadata/labels", "pool", "www".into()),
            "label pool=www, and the inventory says web",
        ),
        (
            with(
                "/spec",
                "taints",
                json!([{"key": "a", "effect": "NoSchedule"}]),
            ),
            "taint a:NoSchedule is new",
        ),
        (
            with("/status/allocatable", "memory", "4Gi".into()),
            "memory 4Gi, and the inventory says 7032Mi",
        ),
        (
            vec![web("n1"), node("n2", json!({"agentpool": "new"}))],
            "pool new: not in the inventory (n2)",
        ),
    ] {
        let (code, said) = check(COMMITTED, &dump(&nodes));
        assert!(code == 1 && said.contains(expected), "{said}");
    }
}

#[test]
fn declarations_are_compared_too() {
    assert_eq!(check(&folded(EKSCTL), EKSCTL).0, 0);
    let (code, said) = check(&folded(EKSCTL), &EKSCTL.replace("maxSize: 4", "maxSize: 5"));
    assert!(
        code == 1 && said.contains("pool web: `max: 5` is new"),
        "{said}"
    );
}

#[test]
fn a_node_that_is_listed_by_name_must_still_be_there() {
    let (code, said) = check(
        &folded(&dump(&[web("n1"), web("n2")])),
        &dump(&[web("n1"), web("n3")]),
    );
    assert!(
        code == 1 && said.contains("pool web: node n2 is gone"),
        "{said}"
    );
}
