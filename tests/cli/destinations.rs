//! Which cluster an app is judged on, which repository its path is in, and what nothing applies.

use crate::gitops_support::{
    HDD, application, flux_kustomization, object, repo, unchecked, with_nodes,
};
use crate::support::{Folder, deployment};

const OWN: &str = "https://git.example/acme/fleet.git";
const ERROR: &str = "error unsatisfiable-selector";
const WARNING: &str = "warning unsatisfiable-selector";

fn app(name: &str, url: &str, more: &str) -> String {
    application(
        name,
        &format!("source: {{repoURL: '{url}', path: {name}{more}"),
    )
}

/// Each finding's level and rule.
fn levels(folder: &Folder, args: &[&str]) -> Vec<String> {
    folder
        .findings(args)
        .iter()
        .map(|line| line.rsplit_once(' ').unwrap().0.to_owned())
        .collect()
}

/// The hub has SSDs, and the edge has what `web` wants.
fn hub(declaration: &str) -> Folder {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {argocd.argoproj.io/secret-type: cluster}}, \
                  stringData: {name: store-1, server: 'https://edge.example'}}";
    repo(&[
        (
            "podlint.yaml",
            "clusters:\n  hub: {nodes: .nodes/nodes.yaml, paths: hub}\n  edge: {nodes: .nodes/edge.yaml, destinations: ['https://edge.example', edge-access]}",
        ),
        (
            ".nodes/edge.yaml",
            "pools: [{name: shop, count: 1, labels: {disktype: hdd}}]",
        ),
        ("hub/secret.yaml", secret),
        ("hub/web.yaml", declaration),
        ("web/web.yaml", &deployment("web", 1, HDD)),
    ])
}

#[test]
fn an_app_is_judged_on_its_destination_only() {
    let to = |destination: &str| app("web", OWN, &format!("}}\ndestination: {{{destination}}}"));
    for (declaration, expected) in [
        (
            to("server: 'https://kubernetes.default.svc'"),
            "hub unschedulable",
        ),
        (to("server: 'https://edge.example/'"), "edge fits"),
        (to("name: edge"), "edge fits"),
        (to("name: store-1"), "edge fits"),
        (
            flux_kustomization(
                "web",
                "path: web\nkubeConfig: {secretRef: {name: edge-access}}",
            ),
            "edge fits",
        ),
    ] {
        let report = hub(&declaration).report(&[]);
        let judged = report["workloads"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| format!("{} {}", each["cluster"], each["verdict"]).replace('"', ""));
        assert_eq!(judged.collect::<Vec<_>>(), [expected], "{declaration}");
    }
    assert_eq!(
        hub(&to("name: edge")).report(&["--cluster", "edge"])["workloads"][0]["verdict"],
        "fits"
    );
}

#[test]
fn an_unknown_destination_is_unchecked_and_its_text_is_still_read() {
    let folder = hub(&app("web", OWN, "}\ndestination: {name: kiosk}"));
    folder.write(
        "web/web.yaml",
        deployment("web", 1, &format!("{HDD}\nhostpid: true")),
    );
    assert_eq!(
        unchecked(&folder.report(&[])),
        ["it goes to another cluster (add `kiosk` to a cluster's `destinations`)"]
    );
    assert_eq!(levels(&folder, &[]), ["error unknown-field"]);
    assert_eq!(folder.report(&[])["workloads"], serde_json::json!([]));
}

#[test]
fn a_path_is_here_only_if_its_source_is() {
    let root = app("root", "git@git.example:acme/fleet", "}");
    let remote = format!("[remote \"origin\"]\n\turl = {OWN}\n");
    for evidence in [("root/root.yaml", root.as_str()), (".git/config", &remote)] {
        let both = app("web", OWN, "}") + &app("vendor", "https://git.example/other/thing", "}");
        let folder = repo(&[
            evidence,
            ("root/apps.yaml", &both),
            ("web/a.yaml", &deployment("web", 1, HDD)),
            ("vendor/a.yaml", &deployment("sample", 1, HDD)),
        ]);
        assert_eq!(levels(&folder, &with_nodes(&[])), [WARNING, ERROR]);
        assert_eq!(
            unchecked(&folder.report(&with_nodes(&[]))),
            ["its path is in another repository (use --fetch-charts)"]
        );
    }
}

#[test]
fn a_pinned_app_proves_nothing_of_the_working_tree() {
    for (revision, level) in [("main", ERROR), ("v1.2.0", WARNING), ("0a1b2c3d", WARNING)] {
        let folder = repo(&[
            (
                "app.yaml",
                &app("web", OWN, &format!(", targetRevision: {revision}}}")),
            ),
            ("web/a.yaml", &deployment("web", 1, HDD)),
        ]);
        assert_eq!(levels(&folder, &with_nodes(&[])), [level], "{revision}");
    }
}

#[test]
fn an_app_on_another_branch_proves_nothing_until_that_is_checked_out() {
    for (branch, head, level) in [
        ("main", "", ERROR),
        ("edge", "ref: refs/heads/main", WARNING),
        ("edge", "ref: refs/heads/edge\n", ERROR),
    ] {
        let folder = repo(&[
            (
                "apps/root.yaml",
                &app("apps", OWN, ", targetRevision: HEAD}"),
            ),
            (
                "apps/web.yaml",
                &app("web", OWN, &format!(", targetRevision: {branch}}}")),
            ),
            ("web/a.yaml", &deployment("web", 1, HDD)),
        ]);
        folder.write(".git/HEAD", head);
        assert_eq!(
            levels(&folder, &with_nodes(&[])),
            [level],
            "{branch} {head}"
        );
    }
}

#[test]
fn a_plugin_takes_the_folders_that_it_discovers() {
    for (discover, source, level) in [
        ("fileName: ./a.y*", "}", WARNING),
        ("find: {glob: '**/a.yaml'}", "}", WARNING),
        ("fileName: b.yaml", "}", ERROR),
        ("fileName: a.yaml", ", directory: {recurse: true}}", ERROR),
    ] {
        let plugin = format!(
            "cmp:\n  plugins:\n    own: {{discover: {{{discover}}}, generate: {{command: [make]}}}}"
        );
        let folder = repo(&[
            ("app.yaml", &app("web", OWN, source)),
            ("argo/values.yaml", &plugin),
            ("web/a.yaml", &deployment("web", 1, HDD)),
        ]);
        assert_eq!(levels(&folder, &with_nodes(&[])), [level], "{discover}");
    }
}

fn with_test_data(more: &[(&str, &str)]) -> Folder {
    let sync = flux_kustomization("apps", "path: apps");
    let sample = deployment("sample", 1, HDD);
    let own = [
        ("sync.yaml", sync.as_str()),
        ("apps/kustomization.yaml", "resources: []"),
        ("tests/sample.yaml", &sample),
    ];
    repo(&[&own, more].concat())
}

#[test]
fn what_nothing_applies_gives_no_error() {
    let folder = with_test_data(&[("tests/broken.yaml", "apiVersion: v1\nkind: Pod\nspec: [")]);
    assert_eq!(
        levels(&folder, &with_nodes(&[])),
        ["warning invalid-yaml", WARNING]
    );
    assert_eq!(
        levels(&folder, &with_nodes(&["--changed", "tests/sample.yaml"]))[0]
            .split(' ')
            .nth(1),
        Some("unsatisfiable-selector")
    );
    assert_eq!(
        levels(&folder, &with_nodes(&["tests/sample.yaml"])),
        [ERROR]
    );

    let commented_out = [(
        "apps/old/sync.yaml",
        &*flux_kustomization("old", "path: tests"),
    )];
    assert_eq!(
        levels(&with_test_data(&commented_out), &with_nodes(&[])),
        [WARNING]
    );
}

#[test]
fn a_claim_or_an_open_path_keeps_the_error() {
    let config = "clusters: {all: {nodes: .nodes/nodes.yaml, paths: [sync.yaml, tests]}}";
    assert_eq!(
        levels(&with_test_data(&[("podlint.yaml", config)]), &[]),
        [ERROR]
    );
    let open = flux_kustomization("other", "path: ./${FOLDER}");
    assert_eq!(
        levels(&with_test_data(&[("other.yaml", &open)]), &with_nodes(&[])),
        [ERROR]
    );
}

#[test]
fn argo_cd_takes_what_its_settings_say() {
    let web = |pod_spec| deployment("web", 1, pod_spec);
    let sources = application(
        "web",
        "sources: [{path: first}, {path: second, directory: {recurse: true, exclude: 'old/*'}}]",
    );
    let skipped = format!(
        "# +argocd:skip-file-rendering\n{}",
        deployment("skipped", 1, HDD)
    );
    let folder = repo(&[
        ("app.yaml", &sources),
        ("first/web.yaml", &web(HDD)),
        ("second/deep/web.yaml", &web("")),
        ("second/old/old.yaml", &deployment("old", 1, HDD)),
        ("second/skipped.yaml", &skipped),
    ]);
    assert_eq!(
        folder.findings(&with_nodes(&[])),
        [
            format!("{WARNING} second/old/old.yaml:13"),
            format!("{WARNING} second/skipped.yaml:14")
        ]
    );
}

#[test]
fn a_managed_namespace_has_its_labels() {
    let policy = "syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}";
    let declaration = application(
        "web",
        &format!("source: {{path: web}}\ndestination: {{namespace: shop}}\n{policy}"),
    );
    let folder = repo(&[
        ("podlint.yaml", "nodes: .nodes/nodes.yaml"),
        ("app.yaml", &declaration),
        ("web/a.yaml", &deployment("web", 1, "hostPID: true")),
    ]);
    assert_eq!(levels(&folder, &[]), ["error pod-security"]);
}

#[test]
fn a_resource_set_is_expanded_for_each_input() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: '<< inputs.name >>'}, spec: {nodeSelector: {disktype: '<< inputs.disk >>'}, containers: [{name: a, image: a}]}}";
    let set = object(
        "fluxcd.controlplane.io/v1",
        "ResourceSet",
        "all",
        &format!("inputs:\n- {{name: a, disk: ssd}}\n- {{name: b, disk: hdd}}\nresources: [{pod}]"),
    );
    assert_eq!(
        repo(&[("set.yaml", &set)]).findings(&with_nodes(&[])),
        [format!("{ERROR} set.yaml:8")]
    );
}

#[test]
fn a_release_is_not_its_own_data() {
    let release = crate::gitops_support::helm_release(
        "web",
        &format!("chartRef: {{kind: OCIRepository, name: web}}\nvalues: {{{HDD}}}"),
    );
    assert_eq!(
        levels(
            &repo(&[("a.yaml", &(release + "---\n" + &deployment("api", 1, HDD)))]),
            &with_nodes(&[])
        ),
        [WARNING, ERROR]
    );
}
