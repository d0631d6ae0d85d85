//! Kustomize roots, and the paths that Flux and Argo CD apply.

use crate::gitops_support::*;
use crate::support::{Folder, Run, deployment};
use crate::{error_at, rendered, report};

fn overlaid(base: &str, overlay: &str, files: &[(&str, &str)]) -> Folder {
    let web = deployment("web", 1, base);
    let overlay = format!("resources: [../base]\n{overlay}");
    let own = [
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", &web),
        ("prod/kustomization.yaml", &overlay),
    ];
    repo(&[&own, files].concat())
}

const ADD_HDD: &str = "- {op: add, path: /spec/template/spec/nodeSelector, value: {disktype: hdd}}";

#[test]
#[ignore = "needs helm and kustomize"]
fn the_example_has_its_two_faults_proved() {
    let run = Run::of(
        Folder::with(&[])
            .command(&["--render", "--format", "json"])
            .current_dir(example()),
        "",
    );
    let line = |each: &serde_json::Value| {
        format!(
            "{} {} {}:{}",
            each["severity"], each["cluster"], each["file"], each["line"]
        )
    };
    let found: Vec<_> = run.json()["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| line(each).replace('"', ""))
        .collect();
    assert_eq!(
        found,
        [
            "error production apps/production/fast-disks.yaml:9",
            "error staging clusters/staging/worker.yaml:15"
        ]
    );
    assert_eq!(
        (
            run.code,
            workloads(&run.json()).len(),
            unchecked(&run.json()).len()
        ),
        (1, 3, 0)
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_patch_decides_the_fate_of_its_base() {
    let folder = overlaid(
        HDD,
        "patches: [{path: a.yaml}]",
        &[(
            "prod/a.yaml",
            &patch("web", "nodeSelector: {disktype: ssd}"),
        )],
    );
    assert_eq!(workloads(&report(&folder)), ["default/web fits"]);
    folder.write(
        "prod/a.yaml",
        patch("web", "nodeSelector: {disktype: tape}"),
    );
    assert_eq!(
        workloads(&folder.report(&with_nodes(&["--render", "prod/a.yaml"]))),
        ["default/web unschedulable"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_finding_points_at_the_base_under_any_name() {
    let folder = overlaid(
        HDD,
        "namePrefix: prod-\npatches: [{path: a.yaml}]",
        &[("prod/a.yaml", &patch("web", "hostNetwork: false"))],
    );
    folder.write(
        "base/web.yaml",
        deployment("web", 1, "") + &deployment("web-api", 1, HDD),
    );
    assert_eq!(rendered(&folder), error_at("base/web.yaml:26"));
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_finding_points_at_the_patch_in_each_form() {
    let target = "target: {kind: Deployment, name: web}";
    let merge = patch("web", HDD);
    let nameless = patch("any", HDD);
    let files = [
        ("prod/merge.yaml", merge.as_str()),
        ("prod/any.yaml", &nameless),
        ("prod/ops.yaml", ADD_HDD),
        ("prod/other.yaml", ADD_HDD),
    ];
    for (overlay, place) in [
        (
            "patches: [{path: merge.yaml}]".to_owned(),
            "prod/merge.yaml:8",
        ),
        (
            format!("patches: [{{path: any.yaml, {target}}}]"),
            "prod/any.yaml:8",
        ),
        (
            format!(
                "patches: [{{path: ops.yaml, {target}}}, {{path: other.yaml, target: {{name: api}}}}]"
            ),
            "prod/ops.yaml:1",
        ),
        (
            format!("patches:\n- {target}\n  patch: |\n    {ADD_HDD}"),
            "prod/kustomization.yaml:5",
        ),
    ] {
        let mut found = rendered(&overlaid("", &overlay, &files));
        found.retain(|finding| finding.starts_with("error"));
        assert_eq!(found, error_at(place), "{overlay}");
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_count_points_at_the_kustomization() {
    let port = "containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}]}]";
    let folder = overlaid(port, "replicas: [{name: web, count: 5}]", &[]);
    assert_eq!(
        rendered(&folder),
        ["error too-many-replicas prod/kustomization.yaml:2"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_comment_in_the_source_ignores_a_rendered_finding() {
    let folder = overlaid(
        &format!("{HDD} # podlint: ignore[unsatisfiable-selector]"),
        "",
        &[],
    );
    assert_eq!(rendered(&folder), [""; 0]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn flux_and_argo_cd_apply_their_own_patches() {
    let patches =
        format!("patches:\n  - target: {{kind: Deployment}}\n    patch: |\n      {ADD_HDD}");
    let flux = flux_kustomization(
        "web",
        &format!("path: ./apps\ntargetNamespace: shop\n{patches}"),
    );
    let folder = repo(&[
        ("sync.yaml", &flux),
        ("apps/web.yaml", &deployment("web", 1, "")),
        ("apps/notes.yaml", "a: 1"),
    ]);
    assert_eq!(rendered(&folder), error_at("sync.yaml:11"));
    assert_eq!(workloads(&report(&folder)), ["shop/web unschedulable"]);

    let source = format!(
        "source:\n  path: prod\n  kustomize:\n    {}",
        patches.replace('\n', "\n    ")
    );
    let folder = overlaid(
        "",
        "",
        &[(
            "sync.yaml",
            &application(
                "web",
                &format!("{source}\ndestination: {{namespace: shop}}"),
            ),
        )],
    );
    assert_eq!(rendered(&folder), error_at("sync.yaml:12"));
    assert_eq!(workloads(&report(&folder)), ["shop/web unschedulable"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_patched_flux_kustomization_applies_what_it_has_become() {
    let redirect = "patches: [{target: {kind: Kustomization}, patch: '- {op: replace, path: /spec/path, value: ./prod}'}]";
    let folder = overlaid(
        HDD,
        "patches: [{path: a.yaml}]",
        &[
            (
                "prod/a.yaml",
                &patch("web", "nodeSelector: {disktype: ssd}"),
            ),
            (
                "flux/sync.yaml",
                &flux_kustomization("web", "path: ./base\ntargetNamespace: shop"),
            ),
            (
                "flux/kustomization.yaml",
                &format!("resources: [sync.yaml]\n{redirect}"),
            ),
        ],
    );
    assert_eq!(workloads(&report(&folder)), ["shop/web fits"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_root_that_fails_is_checked_unrendered() {
    let folder = overlaid(
        HDD,
        "patches: [{path: a.yaml}]",
        &[("prod/a.yaml", &patch("nobody", "hostNetwork: false"))],
    );
    assert_eq!(
        rendered(&folder),
        [
            "error unsatisfiable-selector base/web.yaml:13",
            "warning render-failed prod/kustomization.yaml:1"
        ]
    );
    assert!(
        report(&folder)["findings"][1]["message"]
            .as_str()
            .unwrap()
            .contains("nobody")
    );
}
