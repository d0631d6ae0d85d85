//! Files that are not applied as they are written, and so prove less than they seem to.

use crate::gitops_support::*;
use crate::support::{Folder, NODES, deployment};

fn found(files: &[(&str, &str)]) -> Vec<String> {
    repo(files).findings(&with_nodes(&[]))
}

#[test]
fn kustomize_quotes_what_kubectl_takes_for_a_boolean() {
    let web = deployment(
        "web",
        1,
        "containers: [{name: app, image: app, args: [on]}]",
    )
    .replace("  name: web\n", "  name: web\n  annotations: {wave: 5}\n");
    assert_eq!(
        found(&[("a/web.yaml", &web)]),
        [
            "error invalid-value a/web.yaml:6",
            "error invalid-value a/web.yaml:14"
        ]
    );
    for through in [
        ("a/kustomization.yaml", "resources: [web.yaml]"),
        ("flux.yaml", &flux_kustomization("a", "path: a")),
    ] {
        assert_eq!(found(&[("a/web.yaml", &web), through]), [""; 0]);
        let still_wrong = web.replace("[on]", "[true]");
        assert_eq!(
            found(&[("a/web.yaml", &still_wrong), through]),
            ["error invalid-value a/web.yaml:14"]
        );
    }
}

#[test]
fn assertions_and_local_configuration_are_passed_over() {
    let local = deployment("web", 1, HDD).replace(
        "  name: web\n",
        "  name: web\n  annotations: {config.kubernetes.io/local-config: 'true'}\n",
    );
    for text in [
        patch("web", "volumes: {(length(@)): 2}"),
        patch("web", "~.containers: {name: a}"),
        local.clone(),
        local.replace(
            "config.kubernetes.io/local-config: 'true'",
            "argocd.argoproj.io/hook: Skip",
        ),
    ] {
        assert_eq!(found(&[("web.yaml", &text)]), [""; 0], "{text}");
    }
    assert_eq!(
        found(&[("web.yaml", &local.replace("'true'", "'false'"))]),
        ["error unsatisfiable-selector web.yaml:14"]
    );
}

#[test]
fn a_blank_of_any_style_is_no_error() {
    for blank in ["@COUNT@", "%COUNT%", "((count))", "#{Count}#"] {
        let web = deployment(
            "web",
            1,
            &format!("priority: {blank}\nnodeSelector:\n  disktype: {blank}"),
        );
        assert_eq!(found(&[("web.yaml", &web)]), [""; 0], "{blank}");
    }
    for (value, level) in [("CPU_REQUEST", "warning"), ("lots", "error")] {
        for field in [
            "ports: [{containerPort: _}]",
            "resources: {requests: {cpu: _}}",
        ] {
            let spec = format!(
                "containers: [{{name: a, image: a, {}}}]",
                field.replace('_', value)
            );
            assert_eq!(
                found(&[("web.yaml", &deployment("web", 1, &spec))]),
                [format!("{level} invalid-value web.yaml:13")]
            );
        }
    }
}

#[test]
fn what_another_tool_may_change_gets_warnings() {
    let web = deployment("web", 1, HDD);
    for (other, level) in [
        (
            ("a/fleet.yaml", "targetCustomizations: [{name: prod}]"),
            "warning",
        ),
        (
            (
                "a/overlays/disk.yaml",
                "#@ load(\"@ytt:overlay\", \"overlay\")\n",
            ),
            "warning",
        ),
        (
            (
                "a/.argocd-source.yaml",
                "kustomize: {patches: [{patch: '[]'}]}",
            ),
            "warning",
        ),
        (
            (
                "a/kustomization.yaml",
                "configMapGenerator: [{name: a, files: [web.yaml]}]",
            ),
            "warning",
        ),
        (
            (
                "a/.argocd-source-web.yaml",
                "helm:\n  parameters:\n  - name: image.tag\n    value: v2\n",
            ),
            "error",
        ),
        (
            ("b/fleet.yaml", "targetCustomizations: [{name: prod}]"),
            "error",
        ),
    ] {
        let expected = format!("{level} unsatisfiable-selector a/web.yaml:13");
        assert_eq!(
            found(&[("a/web.yaml", &web), other]),
            [expected],
            "{other:?}"
        );
    }
}

#[test]
fn a_namespace_may_get_another_security_level() {
    let namespace = "apiVersion: v1\nkind: Namespace\n\
        metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: restricted}}\n";
    let all = namespace.to_owned() + &deployment("web", 1, "");
    let level = |above: (&str, &str)| {
        found(&[("a/all.yaml", &all), above])[0]
            .split(' ')
            .next()
            .unwrap()
            .to_owned()
    };
    let labels = "{pod-security.kubernetes.io/enforce: privileged}";
    assert_eq!(
        level((
            "a/kustomization.yaml",
            "resources: [all.yaml]\nlabels: [{pairs: {a: b}}]"
        )),
        "error"
    );
    assert_eq!(
        level((
            "a/kustomization.yaml",
            &format!("resources: [all.yaml]\nlabels: [{{pairs: {labels}}}]")
        )),
        "warning"
    );
    let flux = flux_kustomization(
        "a",
        &format!("path: a\ncommonMetadata: {{labels: {labels}}}"),
    );
    assert_eq!(level(("flux.yaml", &flux)), "warning");
}

#[test]
fn a_node_pool_that_an_overlay_patches_proves_nothing() {
    let pool = |label: &str| {
        object(
            "karpenter.sh/v1",
            "NodePool",
            "a",
            &format!("template: {{metadata: {{labels: {{{label}}}}}, spec: {{}}}}"),
        )
    };
    let folder = Folder::with(&[
        ("podlint.yaml", "nodes: base/pool.yaml"),
        ("base/kustomization.yaml", "resources: [pool.yaml]"),
        ("base/pool.yaml", &pool("disktype: ssd")),
        ("web.yaml", &deployment("web", 1, HDD)),
    ]);
    assert_eq!(
        folder.findings(&[]),
        ["error unsatisfiable-selector web.yaml:13"]
    );
    folder.write(
        "prod/kustomization.yaml",
        "resources: [../base]\npatches: [{path: pool.yaml}]",
    );
    folder.write("prod/pool.yaml", pool("disktype: hdd"));
    assert_eq!(
        folder.findings(&[]),
        ["warning unsatisfiable-selector web.yaml:13"]
    );
}

#[test]
fn a_caller_may_supply_tolerations_and_a_container_other_sizes() {
    let tainted = format!("{NODES}    taints: [\"a=b:NoSchedule\"]\n");
    for (kind, expected) in [
        ("Workflow", &["error untolerated-taint a.yaml:4"][..]),
        ("WorkflowTemplate", &[]),
    ] {
        let flow = object(
            "argoproj.io/v1alpha1",
            kind,
            "a",
            "templates: [{name: a, container: {image: a}}]",
        );
        assert_eq!(
            Folder::with(&[("a.yaml", &flow), ("nodes", &tainted)]).findings(&["--nodes=nodes"]),
            expected
        );
    }
    for (name, level) in [("proxy", "error"), ("prometheus", "warning")] {
        let spec = format!(
            "resources: {{requests: {{cpu: 8}}}}\ncontainers: [{{name: {name}, resources: {{}}}}]"
        );
        let server = object("monitoring.coreos.com/v1", "Prometheus", "a", &spec);
        assert_eq!(
            found(&[("a.yaml", &server)]),
            [format!("{level} exceeds-allocatable a.yaml:6")]
        );
    }
}
