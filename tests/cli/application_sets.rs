//! What an ApplicationSet generates. The expectations follow Argo CD's `applicationset/generators` and its tests.

use crate::gitops_support::{object, repo, unchecked, with_nodes, workloads};
use crate::support::{Folder, deployment};

const CLUSTERS: &str = "\
apiVersion: v1
kind: Secret
metadata:
  name: own
  labels: {argocd.argoproj.io/secret-type: cluster, env: prod}
  annotations: {team: shop}
stringData: {name: Hub_1, server: 'https://kubernetes.default.svc'}
---
apiVersion: v1
kind: Secret
metadata:
  name: encoded
  labels: {argocd.argoproj.io/secret-type: cluster, env: test}
data: {name: bGFi, server: aHR0cHM6Ly9sYWIuZXhhbXBsZQ==}
";

/// Each Application deploys one workload, to the namespace that the template gives.
fn with_set(spec: &str, namespace: &str) -> Folder {
    let template = format!(
        "{{metadata: {{name: {namespace:?}}}, spec: {{source: {{path: app}}, destination: {{namespace: {namespace:?}}}}}}}"
    );
    let set = object(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "all",
        &format!("{spec}\ntemplate: {template}"),
    );
    repo(&[
        ("set.yaml", &set),
        ("clusters.yaml", CLUSTERS),
        ("app/web.yaml", &deployment("web", 1, "")),
        (
            "teams/Team_A/eu/config.json",
            r#"{"size": {"class": "big"}}"#,
        ),
        (
            "teams/b/config.json",
            r#"[{"size": {"class": "one"}}, {"size": {"class": "two"}}]"#,
        ),
        ("teams/.hidden/notes.txt", ""),
    ])
}

fn namespaces(folder: &Folder) -> String {
    let found = workloads(&folder.report(&with_nodes(&[])));
    found
        .iter()
        .filter_map(|line| line.split('/').next())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn simple_templates_get_flat_parameters() {
    for (generator, namespace, expected) in [
        (
            "list: {elements: [{a: x, values: {b: z}}]}",
            "{{a}}-{{ values.b }}",
            "x-z",
        ),
        (
            "clusters: {}",
            "{{nameNormalized}}-{{metadata.labels.env}}",
            "hub-1-prod lab-test",
        ),
        (
            "clusters: {selector: {matchLabels: {env: prod}}, values: {of: '{{metadata.annotations.team}}'}}",
            "{{values.of}}",
            "shop",
        ),
        (
            "git: {directories: [{path: teams/*}]}",
            "{{path[0]}}-{{path.basenameNormalized}}",
            "teams-b teams-team-a",
        ),
        (
            "git: {files: [{path: teams/*/config.json}]}",
            "{{path.basename}}-{{size.class}}",
            "b-one b-two eu-big",
        ),
        (
            "git: {files: [{path: '*.json'}, {path: teams/b/*, exclude: true}], pathParamPrefix: own}",
            "{{own.path.basename}}",
            "eu",
        ),
    ] {
        assert_eq!(
            namespaces(&with_set(
                &format!("generators: [{{{generator}}}]"),
                namespace
            )),
            expected,
            "{generator}"
        );
    }
}

#[test]
fn go_templates_get_nested_parameters() {
    let list = |elements: &str| format!("{{list: {{elements: [{elements}]}}}}");
    let selector = "selector: {matchExpressions: [{key: a.b, operator: NotIn, values: [y]}]}";
    for (generator, namespace, expected) in [
        (format!("{{list: {{elements: [{{a: {{b: X}}}}, {{a: {{b: y}}}}]}}, {selector}}}"), "{{ .a.b | lower }}", "x"),
        (format!("{{matrix: {{generators: [{}, {}]}}}}", list("{a: first}"), list("{a: second, b: '{{ .a }}'}")), "{{ .a }}-{{ .b }}", "first-first"),
        (format!("{{matrix: {{generators: [{}, {{list: {{elementsYaml: '{{{{ toJson .all }}}}'}}}}]}}}}", list("{all: [{a: p}, {a: q}]}")), "{{ .a }}", "p q"),
        (format!("{{merge: {{mergeKeys: [k], generators: [{}, {}]}}}}", list("{k: a, v: old}, {k: b, v: old}"), list("{k: b, v: new}, {k: c}")), "{{ .k }}-{{ .v }}", "a-old b-new"),
        ("{clusters: {flatList: true}}".to_owned(), "of-{{ len .clusters }}", "of-2"),
        ("{git: {directories: [{path: teams/*/*}]}}".to_owned(), "{{ index .path.segments 1 | normalize }}", "team-a"),
        ("{list: {elements: [{}], template: {metadata: {}, spec: {destination: {namespace: own}}}}}".to_owned(), "shared", "own"),
    ] {
        assert_eq!(namespaces(&with_set(&format!("goTemplate: true\ngenerators: [{generator}]"), namespace)), expected, "{generator}");
    }
}

#[test]
fn a_template_patch_is_merged_in() {
    let patch = "templatePatch: |\n  {{ if .moves }}\n  spec: {destination: {namespace: moved}}\n  {{ end }}";
    let spec = format!(
        "goTemplate: true\ngenerators: [{{list: {{elements: [{{a: x}}, {{a: z, moves: true}}]}}}}]\n{patch}"
    );
    assert_eq!(namespaces(&with_set(&spec, "{{ .a }}")), "moved x");
}

#[test]
fn what_cannot_be_generated_is_unchecked() {
    let many = format!("{{list: {{elements: [{}]}}}}", "{a: b},".repeat(101));
    for (spec, reason) in [
        (
            "generators: [{pullRequest: {}}]".to_owned(),
            "asks a service",
        ),
        (
            "generators: [{matrix: {generators: [{clusters: {}}, {plugin: {}}]}}]".to_owned(),
            "asks a service",
        ),
        (
            "generators: [{git: {directories: [{path: absent/*}]}}]".to_owned(),
            "yield nothing",
        ),
        (
            format!("generators: [{{matrix: {{generators: [{many}, {many}]}}}}]"),
            "over 10,000",
        ),
        (
            "goTemplate: true\ngoTemplateOptions: [missingkey=error]\ngenerators: [{clusters: {}}]"
                .to_owned(),
            "cannot be filled in",
        ),
    ] {
        let report = with_set(&spec, "{{ .absent }}").report(&with_nodes(&[]));
        assert!(
            matches!(unchecked(&report)[..], [own] if own.contains(reason)),
            "{spec}: {:?}",
            unchecked(&report)
        );
    }
}

#[test]
fn values_in_a_matrix_see_both_generators() {
    let spec = "goTemplate: true\ngenerators:\n- matrix:\n    generators:\n    - list: {elements: [{team: BigShop}]}\n    \
        - clusters: {selector: {matchLabels: {env: test}}, values: {a: '{{ kebabcase .team }}', b: '{{ .name }}'}}";
    assert_eq!(
        namespaces(&with_set(spec, "{{.values.a}}-{{.values.b}}")),
        "big-shop-lab"
    );
}

#[test]
fn an_application_of_which_nothing_can_be_read_is_counted() {
    for (source, reason) in [
        (
            "repoURL: 'https://git.example/a', plugin: {name: a}",
            "its source names neither",
        ),
        (
            "repoURL: 'oci://registry.example/a', path: .",
            "its files are in an artifact",
        ),
    ] {
        let app = object(
            "argoproj.io/v1alpha1",
            "Application",
            "a",
            &format!("source: {{{source}}}"),
        );
        let report = repo(&[("app.yaml", &app)]).report(&with_nodes(&[]));
        assert!(
            matches!(unchecked(&report)[..], [own] if own.starts_with(reason)),
            "{report}"
        );
    }
}

#[test]
fn a_resource_set_leaves_out_what_is_disabled_and_is_counted_if_empty() {
    let report = |spec: &str| {
        let set = object("fluxcd.controlplane.io/v1", "ResourceSet", "all", spec);
        repo(&[("set.yaml", &set)]).report(&with_nodes(&[]))
    };
    let spec = "\
inputs: [{name: a, switch: enabled}, {name: b, switch: disabled}]
resources:
- apiVersion: v1
  kind: Pod
  metadata: {name: << inputs.name >>, annotations: {fluxcd.controlplane.io/reconcile: << inputs.switch >>}}
  spec: {containers: [{name: app, image: app}]}";
    assert_eq!(workloads(&report(spec)), ["default/a fits"]);
    assert_eq!(unchecked(&report("inputs: [{name: a}]")).len(), 1);
}
