//! Bases, overlays, patches and templates, with no program run.

use crate::gitops_support::*;
use crate::support::{Folder, Run, deployment};

fn overlaid(overlay: &str) -> Folder {
    repo(&[
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", &deployment("web", 1, HDD)),
        (
            "prod/kustomization.yaml",
            &format!("resources: [../base]\n{overlay}"),
        ),
        (
            "prod/change.yaml",
            &patch("web", "nodeSelector: {disktype: ssd}"),
        ),
        (
            "extra/kustomization.yaml",
            "kind: Component\nreplicas: [{name: web, count: 2}]",
        ),
    ])
}

#[test]
fn a_base_that_nothing_patches_gets_errors() {
    for overlay in [
        "",
        "patches: [{target: {kind: Service}, patch: '[]'}]",
        "replicas: [{name: other, count: 2}]",
    ] {
        let found = overlaid(overlay).findings(&with_nodes(&[]));
        assert_eq!(
            found,
            ["error unsatisfiable-selector base/web.yaml:13"],
            "{overlay}"
        );
    }
}

#[test]
fn a_patched_base_gets_warnings_that_point_to_render() {
    for overlay in [
        "patches: [{path: change.yaml}]",
        "patchesStrategicMerge: [change.yaml]",
        "patches: [{target: {name: 'w.*'}, patch: '[]'}]",
        "patchesJson6902: [{target: {kind: Deployment, name: web}, path: change.yaml}]",
        "patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}'}]",
        "replacements: [{targets: [{select: {kind: Deployment}}]}]",
        "components: [../extra]",
        "components: ['https://example.com/components//spot']",
    ] {
        let report = overlaid(overlay).report(&with_nodes(&[]));
        let finding = &report["findings"][0];
        assert_eq!(finding["severity"], "warning", "{overlay}");
        assert!(
            finding["help"].as_str().unwrap().contains("--render"),
            "{overlay}"
        );
    }
}

#[test]
fn a_base_is_patched_if_any_overlay_of_a_root_patches_it() {
    let folder = overlaid("patches: [{path: change.yaml}]");
    folder.write(
        "plain/kustomization.yaml",
        "resources: [../base]\nnamePrefix: a-",
    );
    folder.write("kustomization.yaml", "resources: [plain, prod]");
    assert_eq!(
        folder.findings(&with_nodes(&[])),
        ["warning unsatisfiable-selector base/web.yaml:13"]
    );
}

#[test]
fn a_patch_is_a_fragment_however_whole_it_looks() {
    let folder = repo(&[
        ("kustomization.yaml", "patches: [{path: web.yaml}]"),
        ("web.yaml", &deployment("web", 1, HDD)),
        ("unnamed.yaml", &patch("api", HDD)),
    ]);
    assert_eq!(
        folder.findings(&with_nodes(&[])),
        [
            "warning unsatisfiable-selector unnamed.yaml:8",
            "warning unsatisfiable-selector web.yaml:13"
        ]
    );
}

#[test]
fn null_in_a_patch_removes() {
    let resources = "{requests: {cpu: 1}, limits: {cpu: null}}";
    let removal = patch(
        "web",
        &format!(
            "{{nodeSelector: {{gpu: null}}, containers: [{{name: app, resources: {resources}}}]}}"
        ),
    );
    assert_eq!(
        repo(&[("a.yaml", &removal)]).findings(&with_nodes(&[])),
        [""; 0]
    );
}

#[test]
fn the_outermost_namespace_wins() {
    let folder = overlaid("namespace: shop");
    folder.write("prod/change.yaml", "");
    assert_eq!(
        workloads(&folder.report(&with_nodes(&[]))),
        ["shop/web unschedulable"]
    );
    folder.write(
        "flux.yaml",
        flux_kustomization("apps", "path: ./prod\ntargetNamespace: store"),
    );
    assert_eq!(
        workloads(&folder.report(&with_nodes(&[]))),
        ["store/web unschedulable"]
    );
}

#[test]
fn overlays_are_never_added_up_to_an_error() {
    let large = deployment(
        "web",
        2,
        "containers: [{name: app, image: app, resources: {requests: {cpu: 3}}}]",
    );
    let folder = repo(&[
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", &large),
        ("a/kustomization.yaml", "resources: [../base]\nnamespace: a"),
        ("b/kustomization.yaml", "resources: [../base]\nnamespace: b"),
    ]);
    assert_eq!(folder.findings(&with_nodes(&[])), [""; 0]);
}

#[test]
fn kustomizations_in_a_circle_end() {
    let folder = repo(&[
        (
            "a/kustomization.yaml",
            "resources: [../b, web.yaml]\nreplicas: [{name: x, count: 1}]",
        ),
        ("a/web.yaml", &deployment("web", 1, "")),
        (
            "b/kustomization.yaml",
            "resources: [../a]\nreplicas: [{name: y, count: 1}]",
        ),
    ]);
    assert_eq!(
        workloads(&folder.report(&with_nodes(&[]))),
        ["default/web fits"]
    );
}

#[test]
fn a_named_file_is_judged_with_its_overlays_and_shown_alone() {
    let folder = overlaid("patches: [{path: change.yaml}]");
    folder.write("base/kustomization.yaml", "resources: [web.yaml, api.yaml]");
    folder.write("base/api.yaml", deployment("api", 1, HDD));
    for path in ["base/web.yaml", "./base/../base/web.yaml"] {
        let found = folder.findings(&with_nodes(&[path]));
        assert!(
            matches!(&found[..], [only] if only.starts_with("warning") && only.ends_with("web.yaml:13")),
            "{found:?}"
        );
    }
    assert_eq!(
        folder.findings(&with_nodes(&["base/api.yaml"])),
        ["error unsatisfiable-selector base/api.yaml:13"]
    );
}

#[test]
fn a_named_kustomization_stands_for_what_it_includes() {
    let folder = overlaid("");
    folder.write("other.yaml", deployment("other", 1, HDD));
    let expected = ["error unsatisfiable-selector base/web.yaml:13"];
    assert_eq!(
        folder.findings(&with_nodes(&["prod/kustomization.yaml"])),
        expected
    );
    folder.write("podlint.yaml", "nodes: .nodes/nodes.yaml");
    assert_eq!(
        folder.findings(&["--changed", "prod/kustomization.yaml"]),
        expected
    );
}

#[test]
fn a_named_file_takes_its_neighbours_only_from_a_config() {
    let quota = object("v1", "ResourceQuota", "small", "hard: {pods: 1}");
    let folder = repo(&[
        ("web.yaml", &deployment("web", 2, "")),
        ("quota.yaml", &quota),
        ("api.yaml", &patch("api", HDD)),
    ]);
    assert_eq!(
        folder.findings(&with_nodes(&["web.yaml", "quota.yaml"])),
        [""; 0]
    );
    folder.write("podlint.yaml", "nodes: .nodes/nodes.yaml");
    let found = folder.findings(&["web.yaml"]);
    assert!(
        matches!(&found[..], [only] if only.starts_with("error resource-quota")),
        "{found:?}"
    );
}

#[test]
fn templates_are_skipped_and_counted() {
    let folder = repo(&[
        ("chart/Chart.yaml", "name: web"),
        ("chart/templates/web.yaml", &deployment("web", 1, HDD)),
        ("web.yaml.j2", &deployment("web", 1, "{% if gpu %}")),
    ]);
    let report = folder.report(&with_nodes(&[]));
    assert_eq!(report["findings"].as_array().unwrap().len(), 0);
    assert_eq!(
        unchecked(&report),
        [
            "it is a chart (use --render)",
            "it is a template (pipe its output to `podlint -`)"
        ]
    );
    assert_eq!(report["summary"]["skipped"].as_array().unwrap().len(), 3);
}

#[test]
fn a_placeholder_is_unknown() {
    for value in [
        "${DISK}",
        "$(DISK)",
        "'{{ disk }}'",
        "ENC[AES256_GCM,data:abc,type:str]",
    ] {
        let folder = repo(&[(
            "web.yaml",
            &deployment("web", 1, &format!("nodeSelector:\n  disktype: {value}")),
        )]);
        assert_eq!(folder.findings(&with_nodes(&[])), [""; 0], "{value}");
        assert_eq!(
            workloads(&folder.report(&with_nodes(&[]))),
            ["default/web unknown"],
            "{value}"
        );
    }
}

#[test]
fn what_was_not_seen_fails_the_gate() {
    let folder = repo(&[("web.yaml", &deployment("web", 1, ""))]);
    let gate = with_nodes(&["--fail-on-unchecked"]);
    assert_eq!(folder.run(&gate).code, 0);
    folder.write(
        "kustomization.yaml",
        "resources: [web.yaml, gone.yaml, 'example.com/org/repo//base?ref=v1']",
    );
    assert_eq!(
        (folder.run(&with_nodes(&[])).code, folder.run(&gate).code),
        (0, 1)
    );
    assert_eq!(
        unchecked(&folder.report(&gate)),
        [
            "it is a remote base (use --fetch-charts)",
            "it is included, and does not exist (correct the path)"
        ]
    );
}

#[test]
fn the_example_gets_warnings_with_no_program_at_hand() {
    let folder = Folder::with(&[]);
    let run = Run::of(
        folder
            .command(&["--format", "json"])
            .current_dir(example())
            .env("PATH", ""),
        "",
    );
    let findings = run.json()["findings"].as_array().unwrap().clone();
    let places: Vec<_> = findings
        .iter()
        .map(|each| format!("{} {}:{}", each["severity"], each["file"], each["line"]))
        .collect();
    assert_eq!(
        places,
        [
            r#""warning" "apps/production/fast-disks.yaml":9"#,
            r#""warning" "clusters/staging/worker.yaml":15"#
        ]
    );
}
