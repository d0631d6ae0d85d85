//! Policies and webhooks that change a pod before the scheduler sees it.

use crate::cluster_support::*;
use crate::support::{Folder, NODES};

const TAINTED: &str = "pools: [{name: batch, count: 2, labels: {pool: batch}, allocatable: {cpu: 4}, \
    taints: [batch:NoSchedule]}]";
const TOLERATION: &str = "tolerations: [{key: batch, operator: Exists}]";
const ERROR: [&str; 1] = ["error untolerated-taint web"];
const WARNING: [&str; 1] = ["warning untolerated-taint web"];

fn kyverno(selection: &str, patch: &str) -> String {
    let rule =
        format!("{{name: a, {selection}, mutate: {{patchStrategicMerge: {{spec: {{{patch}}}}}}}}}");
    object(
        "kyverno.io/v1",
        "ClusterPolicy",
        "place",
        &format!("spec: {{rules: [{rule}]}}"),
    )
}

fn matching(resources: &str) -> String {
    format!("match: {{any: [{{resources: {{{resources}}}}}]}}")
}

fn beside(policy: &str) -> Vec<String> {
    judge(TAINTED, &[&(replicas("web", 1, "") + policy)], &[])
}

fn with_config(mutation: &str, manifests: &str) -> serde_json::Value {
    let config = format!("nodes: nodes.yaml\nmutations: [{{{mutation}}}]");
    let files = [
        ("nodes.yaml", TAINTED),
        ("podlint.yaml", &config),
        ("web.yaml", manifests),
    ];
    Folder::with(&files).report(&[])
}

#[test]
fn each_engines_rule_may_add_a_toleration() {
    let pods = "resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]";
    let patch = r#"[JSONPatch{op: "add", path: "/spec/tolerations/-", value: {"key": "batch"}}]"#;
    for policy in [
        kyverno(&matching("kinds: [Pod]"), TOLERATION),
        object(
            "mutations.gatekeeper.sh/v1",
            "Assign",
            "place",
            "spec: {applyTo: [{groups: [''], kinds: [Pod], versions: [v1]}], location: spec.tolerations}",
        ),
        object(
            "admissionregistration.k8s.io/v1beta1",
            "MutatingAdmissionPolicy",
            "place",
            &format!(
                "spec: {{matchConstraints: {{{pods}}}, mutations: [{{jsonPatch: {{expression: '{patch}'}}}}]}}"
            ),
        ),
    ] {
        assert_eq!(beside(&policy), WARNING, "{policy}");
        assert_eq!(
            verdicts(TAINTED, &(replicas("web", 1, "") + &policy), &[]),
            ["unknown"]
        );
    }
}

#[test]
fn a_rule_for_other_objects_excuses_nothing() {
    let excluded =
        matching("kinds: [Pod]") + ", exclude: {any: [{resources: {namespaces: [default]}}]}";
    for selection in [
        matching("kinds: [Service]"),
        matching("kinds: [Pod], namespaces: ['team-*']"),
        matching("kinds: [Pod], selector: {matchLabels: {app: other}}"),
        excluded,
    ] {
        assert_eq!(
            beside(&kyverno(&selection, TOLERATION)),
            ERROR,
            "{selection}"
        );
    }
    let selection =
        matching("kinds: [Pod], namespaces: ['def*'], selector: {matchLabels: {app: web}}");
    assert_eq!(beside(&kyverno(&selection, TOLERATION)), WARNING);
}

#[test]
fn a_rule_excuses_only_what_it_could_cure() {
    let pods = matching("kinds: [Pod]");
    assert_eq!(beside(&kyverno(&pods, "dnsPolicy: Default")), ERROR);
    let selecting = replicas("web", 1, "nodeSelector: {disktype: hdd}");
    let with = |patch| judge(NODES, &[&selecting, &kyverno(&pods, patch)], &[]);
    for patch in [
        TOLERATION,
        "nodeSelector: {pool: a}",
        "nodeSelector: {+(disktype): ssd}",
    ] {
        assert_eq!(with(patch), ["error unsatisfiable-selector web"], "{patch}");
    }
    assert_eq!(
        with("nodeSelector: {disktype: ssd}"),
        ["warning unsatisfiable-selector web"]
    );
}

#[test]
fn the_config_states_what_a_webhook_adds() {
    let verdict = |mutation: &str| {
        with_config(mutation, &replicas("web", 1, ""))["workloads"][0]["verdict"].clone()
    };
    assert_eq!(
        verdict(&format!("namespaces: ['def*'], {TOLERATION}")),
        "fits"
    );
    assert_eq!(
        verdict(&format!(
            "namespaces: ['*'], podLabels: {{app: web}}, {TOLERATION}"
        )),
        "fits"
    );
    for other in [
        "namespaces: [shop]",
        "namespaces: ['*'], podLabels: {app: db}",
        "namespaces: ['*'], nodeSelector: {pool: gpu}",
    ] {
        assert_eq!(
            verdict(&format!("{other}, {TOLERATION}")),
            "unschedulable",
            "{other}"
        );
    }
}

#[test]
fn a_stated_effect_replaces_the_doubt_of_a_policy() {
    let manifests =
        replicas("web", 1, "") + &kyverno(&matching("kinds: [Pod]"), "nodeSelector: {pool: batch}");
    let report = with_config(
        &format!("namespaces: ['*'], nodeSelector: {{pool: batch}}, {TOLERATION}"),
        &manifests,
    );
    assert_eq!(report["workloads"][0]["verdict"], "fits");
}

#[test]
fn a_namespace_may_give_its_pods_tolerations() {
    let annotation = r#"scheduler.alpha.kubernetes.io/defaultTolerations: '[{"key": "KEY", "operator": "Exists"}]'"#;
    let namespace = |key| {
        object(
            "v1",
            "Namespace",
            &format!(
                "default, annotations: {{{}}}",
                annotation.replace("KEY", key)
            ),
            "",
        )
    };
    assert_eq!(
        verdicts(
            TAINTED,
            &(replicas("web", 1, "") + &namespace("batch")),
            &[]
        ),
        ["unknown"]
    );
    assert_eq!(beside(&namespace("other")), ERROR);
    let with_plugin = |state| {
        let nodes = format!("{TAINTED}\nadmission: {{PodTolerationRestriction: {state}}}");
        judge(
            &nodes,
            &[&(replicas("web", 1, "") + &namespace("batch"))],
            &[],
        )
    };
    assert_eq!(with_plugin("true"), NONE);
    assert_eq!(with_plugin("false"), ERROR);
}

#[test]
fn a_match_condition_that_is_false_rules_a_policy_out() {
    let verdict = |condition: &str| {
        let policy = format!(
            "---\napiVersion: admissionregistration.k8s.io/v1\nkind: MutatingAdmissionPolicy\nmetadata: {{name: place}}\nspec:\n  \
             matchConstraints: {{resourceRules: [{{operations: [CREATE], resources: [pods]}}]}}\n  \
             mutations: [{{jsonPatch: {{expression: /spec/nodeSelector}}}}]\n  \
             matchConditions:\n  - expression: >-\n      {}\n",
            condition.replace("META", "object.metadata")
        );
        verdicts(
            "pools: [{name: a}]",
            &(replicas("web", 1, "") + &policy),
            &[],
        )
    };
    for never in [
        "META.namespace == 'other' && object.spec.containers.size() > 0",
        "object.spec.hostNetwork && request.namespace in ['a', 'b']",
        "has(META.labels) && 'owner' in META.labels && META.labels['owner'] == 'x'",
        "META.?labels['owner'].orValue('') == 'x'",
        "META.labels.app != 'web'",
        "has(META.labels.owner)",
        "has(META.annotations) && 'example.com/place' in META.annotations",
        "META.?annotations['place'].orValue('') == 'yes'",
        "has(META.generateName) && META.generateName.startsWith('backup-')",
        "request.operation == 'UPDATE'",
    ] {
        assert_eq!(verdict(never), ["fits"], "{never}");
    }
    for maybe in [
        "META.labels['app'] == 'web'",
        "META.namespace == 'other' || has(object.spec.volumes)",
        "has(META.annotations)",
        "'pod-template-hash' in META.labels",
        "META.labels.exists(key, key.endsWith('hash'))",
        "size(META.labels) > 1",
        "META.labels['owner'] == 'x'",
        "'kubernetes.io/limit-ranger' in META.annotations",
        "META.generateName.startsWith('we')",
        "META.generateName.startsWith('web-7')",
        "META.name.startsWith('other')",
        "request.userInfo.username == 'me'",
        "((",
    ] {
        assert_eq!(verdict(maybe), ["unknown"], "{maybe}");
    }
}

fn admission_policy(kind: &str, resource: &str, fields: &str) -> String {
    let spec = format!(
        "spec: {{matchConstraints: {{resourceRules: [{{operations: [CREATE], resources: [{resource}]}}]}}, \
         mutations: [{{jsonPatch: {{expression: /spec/nodeSelector}}}}], {fields}}}"
    );
    object("admissionregistration.k8s.io/v1", kind, "place", &spec)
}

#[test]
fn a_cron_jobs_jobs_are_known_by_the_start_of_their_names() {
    let policy = admission_policy(
        "MutatingAdmissionPolicy",
        "jobs",
        "matchConditions: [{expression: \"object.metadata.name.startsWith('volsync-')\"}]",
    );
    let verdict = |name: &str| {
        let spec = "spec: {schedule: '0 * * * *', jobTemplate: {spec: {template: {spec: \
                    {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}";
        let manifests = object("batch/v1", "CronJob", name, spec) + &policy;
        verdicts("pools: [{name: a}]", &manifests, &[])
    };
    assert_eq!(verdict("report"), ["fits"]);
    assert_eq!(verdict("volsync"), ["unknown"]);
    assert_eq!(verdict("volsync-prune"), ["unknown"]);
}

#[test]
fn a_condition_that_fails_rules_out_a_policy_that_ignores_failures() {
    let verdict = |condition: &str| {
        let fields =
            format!("failurePolicy: Ignore, matchConditions: [{{expression: \"{condition}\"}}]");
        let policy = admission_policy("MutatingAdmissionPolicy", "pods", &fields);
        verdicts(
            "pools: [{name: a}]",
            &(replicas("web", 1, "") + &policy),
            &[],
        )
    };
    let owned = "object.metadata.labels['owner'] == 'x'";
    assert_eq!(verdict(owned), ["fits"]);
    assert_eq!(
        verdict(&format!("{owned} || object.spec.hostNetwork")),
        ["unknown"]
    );
}

#[test]
fn a_policy_holds_only_where_one_of_its_bindings_does() {
    for kind in ["MutatingAdmissionPolicy", "ValidatingAdmissionPolicy"] {
        let verdict = |namespaces: &[&str]| {
            let mut manifests = replicas("web", 1, "") + &admission_policy(kind, "pods", "");
            for namespace in namespaces {
                let spec = format!(
                    "spec: {{policyName: place, validationActions: [Deny], matchResources: \
                     {{namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {namespace}}}}}}}}}"
                );
                manifests += &object(
                    "admissionregistration.k8s.io/v1",
                    &format!("{kind}Binding"),
                    namespace,
                    &spec,
                );
            }
            verdicts("pools: [{name: a}]", &manifests, &[])
        };
        assert_eq!(verdict(&["other"]), ["fits"], "{kind}");
        assert_eq!(verdict(&["other", "default"]), ["unknown"], "{kind}");
    }
}
