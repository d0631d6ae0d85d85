//! Runs the whole pipeline on files that are only in memory.

mod account;
mod generate;
mod properties;
mod real_tools;

use proptest::test_runner::{Config as ProptestConfig, RngSeed};

use super::{Options, run};
use crate::inventory::Inventory;
use crate::inventory::classes::{Classes, Mode, NodeAttributes};
use crate::pipeline::Outcome;
use crate::severity::Severity;
use crate::source::{FileSystem, Sources};

/// The same cases in every run.
fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn in_memory(files: &[(&str, &str)]) -> Sources {
    Sources::new(FileSystem::in_memory(
        files.iter().map(|&(name, text)| (name, text.as_bytes())),
    ))
}

/// Of the working folder, against `nodes.yaml`.
fn options() -> Options {
    Options {
        paths: vec![".".into()],
        nodes: vec!["nodes.yaml".into()],
        namespace: "default".to_owned(),
        list_nodes: true,
        ..Options::default()
    }
}

fn lint(files: &[(&str, &str)]) -> Outcome {
    run(&options(), &mut in_memory(files)).unwrap()
}

const NODES: &str = "pools: [{name: general, count: 3, labels: {disk: ssd}}]";
const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: web}, \
    spec: {nodeSelector: {disk: hdd}, containers: [{name: app, image: app}]}}";

fn levels(outcome: &Outcome) -> Vec<(&str, Severity)> {
    outcome
        .findings
        .iter()
        .map(|finding| (finding.rule.id, finding.severity))
        .collect()
}

#[test]
fn a_repository_in_memory_has_its_config_ignores_and_overlays() {
    let outcome = lint(&[
        ("nodes.yaml", NODES),
        ("podlint.yaml", "rules: {unsatisfiable-selector: warning}"),
        (".gitignore", "scratch/\n"),
        ("scratch/pod.yaml", POD),
        ("base/pod.yaml", POD),
        ("base/kustomization.yaml", "resources: [pod.yaml]"),
        (
            "shop/kustomization.yaml",
            "{namespace: shop, resources: [../base]}",
        ),
    ]);
    assert_eq!(
        levels(&outcome),
        [("unsatisfiable-selector", Severity::Warning)]
    );
    let names: Vec<_> = outcome
        .workloads
        .iter()
        .map(|each| each.id.to_string())
        .collect();
    assert_eq!(names, ["Pod shop/web"]);
}

#[test]
fn a_buffer_hides_the_saved_file() {
    let mut sources = in_memory(&[("nodes.yaml", NODES), ("pod.yaml", POD)]);
    let saved = run(&options(), &mut sources).unwrap();
    assert_eq!(
        levels(&saved),
        [("unsatisfiable-selector", Severity::Error)]
    );
    let path = sources.fs.working_folder().join("pod.yaml");
    sources.fs = sources.fs.with_buffers([(path, POD.replace("hdd", "ssd"))]);
    assert_eq!(levels(&run(&options(), &mut sources).unwrap()), []);
}

#[test]
fn a_label_that_no_pod_uses_can_still_be_read() {
    let node = |name: &str, rack: &str| {
        format!(
            "---\n{{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {{rack: {rack}, row: a}}}}}}\n"
        )
    };
    let mut sources = in_memory(&[("nodes.yaml", &(node("one", "r1") + &node("two", "r2")))]);
    let inventory = Inventory::load(&["nodes.yaml".into()], &mut sources).unwrap();
    let classes = Classes::new(&inventory, &NodeAttributes::default(), Mode::Proof);
    let values = ["row", "rack", "hall"].map(|key| classes.column(key).of_class[0]);
    use crate::manifest::labels::Value::{Absent, Is, Unknown};
    assert_eq!(values, [Is("a"), Unknown, Absent]);
    assert_eq!(classes.room("example.com/gpu").least, None);
}
