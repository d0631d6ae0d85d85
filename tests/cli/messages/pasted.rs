//! The YAML that a message offers cures the finding when it is pasted where the message says.

use super::*;

/// The indented lines of the first finding's help.
fn offered(nodes: &str, manifests: &str) -> String {
    let report = folder(nodes, manifests).report(&ARGS);
    let lines = report["findings"][0]["help"]
        .as_str()
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix("  "));
    let yaml: String = lines.flat_map(|line| [line, "\n"]).collect();
    assert!(!yaml.is_empty(), "nothing to paste: {report:#}");
    yaml
}

#[track_caller]
fn assert_cured(nodes: &str, manifests: &str) {
    assert_eq!(
        folder(nodes, manifests).findings(&ARGS),
        [""; 0],
        "{manifests}"
    );
}

#[test]
fn a_first_toleration() {
    let spec = "nodeSelector: {pool: gpu}\n";
    assert_cured(
        &dump(),
        &web(&format!("{spec}{}", offered(&dump(), &web(spec)))),
    );
}

#[test]
fn a_further_toleration() {
    let spec = "nodeSelector: {pool: batch}\ntolerations:\n- {key: spot, operator: Exists}\n";
    assert_cured(
        POOLS,
        &web(&format!("{spec}{}", offered(POOLS, &web(spec)))),
    );
}

#[test]
fn the_toleration_for_a_node_that_is_large_enough() {
    let spec = requests("cpu: 3");
    assert_cured(
        POOLS,
        &web(&format!("{spec}{}", offered(POOLS, &web(&spec)))),
    );
}

#[test]
fn affinity_for_a_key_that_is_listed_twice() {
    assert_cured(
        POOLS,
        &web(&offered(
            POOLS,
            &web(&format!("nodeSelector:\n  {ZONE}: a\n  {ZONE}: b")),
        )),
    );
}

#[test]
fn a_strategy_that_lets_an_old_pod_stop() {
    let hanging = web(&requests("cpu: 3"));
    let strategy: String = offered(&dump(), &hanging)
        .lines()
        .map(|line| format!("  {line}\n"))
        .collect();
    assert_cured(&dump(), &(hanging + &strategy));
}

#[test]
fn the_size_that_is_advised_fits_a_node_that_the_pod_may_use() {
    let sized = |cpu| {
        stateful_set(
            "web",
            1,
            &format!("nodeSelector: {{disktype: ssd}}\n{}", requests(cpu)),
        )
    };
    assert!(shown(&dump(), &sized("cpu: 12")).contains("Lower the request to 1930m or less"));
    assert_cured(&dump(), &sized("cpu: 1930m"));
}
