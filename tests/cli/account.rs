//! All that may run pods is counted once: in full, in part or not at all.

use crate::cluster_support::NONE;
use crate::gitops_support::{HDD, object, patch, repo, unchecked, with_nodes, workloads};
use crate::support::{Folder, deployment};

fn custom(kind: &str, spec: &str) -> String {
    object("example.com/v1", kind, "thing", spec)
}

fn counts(files: &[(&str, &str)]) -> [u64; 3] {
    let report = repo(files).report(&with_nodes(&[]));
    ["full", "partial", "unchecked"].map(|key| report["summary"]["checked"][key].as_u64().unwrap())
}

#[test]
fn a_pod_template_in_an_unknown_kind_gets_warnings() {
    let pod = format!("spec: {{{HDD}, containers: [{{name: a, image: a}}]}}");
    let files = [(
        "a.yaml",
        &*custom("Farm", &format!("leader: {{{pod}}}\nworkers: [{{{pod}}}]")),
    )];
    let found = repo(&files).findings(&with_nodes(&[]));
    assert_eq!(
        found,
        ["a.yaml:6", "a.yaml:7"].map(|at| format!("warning unsatisfiable-selector {at}"))
    );
    assert_eq!(counts(&files), [0, 2, 0]);
}

#[test]
fn placement_fields_count_only_in_a_pods_shapes() {
    for spec in [HDD, "mon: {tolerations: [{operator: Exists}]}"] {
        assert_eq!(
            counts(&[("a.yaml", &custom("Ledger", spec))]),
            [0, 0, 1],
            "{spec}"
        );
    }
    for spec in [
        "nodeSelector: {matchLabels: {a: b}}",
        "tolerations: 3",
        "affinity: cookie",
    ] {
        assert_eq!(
            counts(&[("a.yaml", &custom("Route", spec))]),
            [0, 0, 0],
            "{spec}"
        );
    }
}

#[test]
fn a_policy_that_matches_pods_runs_none() {
    let policy = object(
        "kyverno.io/v1",
        "Policy",
        "p",
        "pattern: {spec: {containers: [{image: '*'}]}}",
    );
    assert_eq!(counts(&[("a.yaml", &policy)]), [0, 0, 0]);
}

#[test]
fn each_subscription_is_unchecked() {
    let subscription = |name| {
        object(
            "operators.coreos.com/v1alpha1",
            "Subscription",
            name,
            "name: x",
        )
    };
    assert_eq!(
        counts(&[("a.yaml", &(subscription("one") + &subscription("two")))]),
        [0, 0, 2]
    );
}

#[test]
fn the_workloads_of_an_openshift_template_are_checked() {
    let pod = format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: web}}, spec: {{{HDD}, containers: [{{name: a, image: a}}]}}}}"
    );
    let template =
        format!("apiVersion: template.openshift.io/v1\nkind: Template\nobjects:\n- {pod}\n");
    assert_eq!(
        repo(&[("a.yaml", &template)]).findings(&with_nodes(&[])),
        ["error unsatisfiable-selector a.yaml:4"]
    );
}

#[test]
fn patches_and_encrypted_files_are_no_workloads() {
    let folder = repo(&[
        ("web.yaml", &deployment("web", 1, "")),
        ("size.yaml", &patch("any", "hostNetwork: false")),
        (
            "kustomization.yaml",
            "{resources: [web.yaml], patches: [{path: size.yaml, target: {kind: Deployment}}]}",
        ),
        ("secret.yaml", "\0GITCRYPT\0\u{1}\u{2}"),
    ]);
    let report = folder.report(&with_nodes(&[]));
    assert_eq!(workloads(&report), ["default/web unknown"]);
    assert_eq!(unchecked(&report), NONE);
}

#[test]
fn a_go_template_is_no_manifest_however_it_hides() {
    let pasted = format!(
        "{{{{ if .On }}}}\n---\n# Source: a/templates/a.yaml\n{}{{{{ end }}}}\n",
        &deployment("web", 1, "")[4..]
    );
    let branches = deployment(
        "web",
        1,
        "# {{ if .A }}\ndnsPolicy: Default\n# {{ else }}\ndnsPolicy: None\n# {{ end }}",
    );
    for text in [pasted, branches] {
        let files = [("a.yaml", &*text)];
        assert_eq!(repo(&files).findings(&with_nodes(&[])), NONE);
        assert_eq!(counts(&files), [0, 0, 1]);
    }
}

#[test]
fn the_summary_leads_with_what_went_unchecked_and_its_cure() {
    let folder = repo(&[
        ("web.yaml", &deployment("web", 1, "")),
        ("a.yaml", &custom("Ledger", HDD)),
    ]);
    let expected = "\
Not everything was checked: 1 workload in full, 0 in part and 1 not at all.
  1 not at all: podlint does not know the pods of its kind (describe it under `customResources`): Ledger thing
No findings in 2 files.
";
    assert_eq!(folder.run(&with_nodes(&[])).stdout, expected);
}

#[test]
fn a_late_subcommand_is_explained() {
    let run = repo(&[]).run(&["--nodes", ".nodes/nodes.yaml", "fit"]);
    assert!(
        run.code == 2 && run.stderr.contains("Write `podlint fit`"),
        "{}",
        run.stderr
    );
}

#[test]
fn sarif_keeps_the_errors_within_githubs_limit() {
    let containers: String = (0..250)
        .map(|n| format!("\n- {{name: c{n}, image: a, resources: {{limits: {{memory: 5m}}}}}}"))
        .collect();
    let warnings: String = (0..101)
        .map(|n| deployment(&format!("w{n}"), 1, &format!("containers:{containers}")))
        .collect();
    let folder = repo(&[
        ("a.yaml", &warnings),
        ("z.yaml", &deployment("z", 1, "nodeselector: {}")),
    ]);
    let log = folder.run(&["--format", "sarif"]).json();
    let run = &log["runs"][0];
    assert_eq!(run["results"].as_array().unwrap().len(), 25_000);
    assert_eq!(run["results"][0]["level"], "error");
    assert!(
        run["invocations"]
            .to_string()
            .contains("251 of the least severe")
    );
}

#[test]
fn a_helmfile_without_releases_is_unchecked_only_if_values_could_add_some() {
    let switched = "releases:\n- {name: web, chart: shop/web, condition: web.enabled}\n";
    let switched = format!(
        "environments: {{default: {{values: [{{web: {{enabled: false}}}}]}}}}\n---\n{switched}"
    );
    for (helmfile, unchecked) in [("releases: []\n", 0), (&switched, 1)] {
        let report = Folder::with(&[("helmfile.yaml", helmfile)]).report(&[]);
        assert_eq!(report["summary"]["checked"]["unchecked"], unchecked);
    }
}
