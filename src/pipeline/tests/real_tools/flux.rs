//! Against `flux build kustomization`, which has no cluster and so reads no `substituteFrom`.

use std::process::Command;

use fastrand::Rng;

use super::{Case, one_of, seeds, some_of};

const VALUES: [&str; 14] = [
    "general",
    "${POOL}",
    "'${POOL}'",
    "${ABSENT:=spot}",
    "${EMPTY:-spot}",
    "${POOL:=spot}",
    "$${POOL}",
    "${POOL^^}-${COUNT}",
    "${ZONE%-*}",
    "${ZONE//-/.}",
    "${ZONE:3:4}",
    "${ABSENT:=${ZONE##*-}}",
    "${COUNT}",
    "a${#POOL}$POOL",
];

fn deployment(rng: &mut Rng, name: &str) -> String {
    let metadata = some_of(rng, &["  namespace: own", "  labels: {tier: web}"]);
    let switch = if rng.usize(..6) == 0 {
        "  annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}\n"
    } else {
        ""
    };
    let replicas = one_of(rng, &["1", "${COUNT}", "\"${COUNT}\""]);
    let pool = one_of(rng, &VALUES);
    let tolerations = one_of(rng, &["[]", "${TOLERATIONS}"]);
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
{metadata}{switch}spec:
  replicas: {replicas}
  template:
    spec:
      nodeSelector:
        pool: {pool}
      tolerations: {tolerations}
      containers: [{{name: app, image: app}}]
"
    )
}

/// An entry of `patches`, in either form.
fn patch(rng: &mut Rng, pool: &str) -> String {
    let target = one_of(
        rng,
        &[
            "{kind: Deployment}",
            "{name: web}",
            "{name: '.*api'}",
            "{labelSelector: tier=web}",
            "{namespace: own}",
        ],
    );
    let operation =
        format!("- {{op: add, path: /spec/template/spec/nodeSelector/pool, value: {pool}}}");
    let merge = format!(
        "{{kind: Deployment, metadata: {{name: any}}, spec: {{template: {{spec: {{nodeSelector: {{by: {pool}}}}}}}}}}}"
    );
    format!(
        "{{target: {target}, patch: '{}'}}",
        one_of(rng, &[&operation, &merge])
    )
}

fn case(rng: &mut Rng) -> Case {
    let mut case = Case::default();
    for (file, name) in [
        ("web.yaml", "web"),
        ("api.yml", "api"),
        (".hidden/job.yaml", "job"),
        ("old/old.yaml", "old"),
        ("inner/a.yaml", "a"),
        ("inner/b.yaml", "b"),
    ] {
        case.add(&format!("apps/{file}"), deployment(rng, name));
    }
    case.add(
        "apps/exported.json",
        r#"{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "exported"}}"#,
    );
    case.add(
        "apps/inner/kustomization.yaml",
        format!(
            "resources: [a.yaml]\n{}",
            some_of(rng, &["namePrefix: inner-", "namespace: inner"])
        ),
    );
    case.add("shared.yaml", deployment(rng, "shared"));
    case.add(
        "placement/kustomization.yaml",
        format!(
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{}]",
            patch(rng, "component")
        ),
    );
    if rng.bool() {
        let patches = format!("patches: [{}]", patch(rng, "folder"));
        let fields = [
            "namespace: folder",
            "namePrefix: folder-",
            "nameSuffix: -f",
            &patches,
            "replicas: [{name: web, count: 7}]",
        ];
        case.add(
            "apps/kustomization.yaml",
            format!(
                "resources: [web.yaml, api.yml, inner, ../shared.yaml]\n{}",
                some_of(rng, &fields)
            ),
        );
    } else if rng.bool() {
        case.add(
            "apps/.sourceignore",
            some_of(rng, &["old/", "*.yml", "/web.yaml"]),
        );
    }
    let patches = format!(
        "  patches: [{}, {}]",
        patch(rng, "flux"),
        patch(rng, "last")
    );
    let variables = "  postBuild: {substitute: {POOL: general, EMPTY: '', COUNT: '3', ZONE: eu-west-1a, TOLERATIONS: '[{key: a, operator: Exists}]'}}";
    let fields = [
        "  targetNamespace: flux",
        "  namePrefix: flux-",
        "  nameSuffix: -x",
        "  components: [../placement]",
        &patches,
        variables,
        "  commonMetadata: {labels: {tier: common}, annotations: {team: shop}}",
        "  images: [{name: app, newTag: v2}]",
    ];
    let head = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps, namespace: flux-system}";
    case.add("sync.yaml", format!("{head}\nspec:\n  path: ./apps\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n{}", some_of(rng, &fields)));
    case
}

#[test]
#[ignore = "needs flux and kustomize"]
fn a_kustomization_deploys_what_flux_builds() {
    for mut rng in seeds() {
        let mut flux = Command::new("flux");
        flux.args([
            "build",
            "kustomization",
            "apps",
            "--dry-run",
            "--path",
            "apps",
            "--kustomization-file",
            "sync.yaml",
        ]);
        case(&mut rng).compare("sync.yaml", &mut flux);
    }
}
