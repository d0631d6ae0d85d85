//! The README's commands on the example repositories.

use crate::support::{Folder, Run};

#[test]
#[ignore = "needs helm and kustomize"]
fn each_command_finds_its_planted_fault() {
    let lines = include_str!("../../README.md").lines();
    let examples = lines.filter_map(|line| line.strip_prefix("podlint examples/"));
    let cache = Folder::with(&[]);
    let mut found = Vec::new();
    for example in examples {
        let path = format!("examples/{}", example.split(' ').next().unwrap());
        let mut command = cache.command(&[&path, "--format", "short"]);
        let run = Run::of(command.current_dir(env!("CARGO_MANIFEST_DIR")), "");
        assert_eq!(run.code, 1, "{}", run.stderr);
        let place_and_rule = |line: &str| line.split("]: ").next().unwrap().to_owned();
        found.extend(run.stdout.lines().map(place_and_rule));
    }
    let planted = [
        "examples/flux/clusters/production/settings.yaml:8:16: error[unsatisfiable-selector",
        "examples/hub/apps/till/till.yaml:17:43: error[exceeds-allocatable",
    ];
    assert_eq!(found, planted);
}
