//! Pods that end, have ended, run already, or are counted by something else.

use crate::cluster_support::*;
use crate::support::{NODES, deployment};

const ONE_NODE: &str = "pools: [{name: a, count: 1, allocatable: {cpu: 4}}]";
const HOST: &str = "kubernetes.io/hostname";

/// `metadata` goes after the name, and `spec` after the containers.
fn pod(metadata: &str, spec: &str, status: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {metadata}}}, spec: {{{}, {spec}}}, status: {{{status}}}}}\n",
        sized("3")
    )
}

fn scaler(kind: &str, metadata: &str, spec: &str) -> String {
    let group = if kind == "ScaledObject" {
        "keda.sh/v1alpha1"
    } else {
        "autoscaling/v2"
    };
    format!(
        "---\n{{apiVersion: {group}, kind: {kind}, metadata: {{name: web, {metadata}}}, \
         spec: {{scaleTargetRef: {{kind: Deployment, name: web}}, {spec}}}}}\n"
    )
}

#[test]
fn a_pod_that_has_ended_needs_nothing() {
    let stranded = "nodeName: a, nodeSelector: {gone: x}";
    let with = |status| judge(ONE_NODE, &[&pod("old", stranded, status)], &[]);
    assert_eq!(with("phase: Succeeded"), NONE);
    assert_eq!(with("phase: Failed, reason: Evicted"), NONE);
    assert_eq!(
        with("phase: Failed, reason: NodeAffinity"),
        ["error unsatisfiable-selector old"]
    );
    assert_eq!(
        with("phase: Running"),
        ["warning unsatisfiable-selector old"]
    );
    assert_eq!(with("phase: Pending"), ["error unsatisfiable-selector old"]);
    for gone in [
        pod("old", "", "phase: Failed"),
        pod("old, deletionTimestamp: '2026-01-01T00:00:00Z'", "", ""),
    ] {
        assert_eq!(judge(ONE_NODE, &[&(gone + &pod("new", "", ""))], &[]), NONE);
    }
    let done = job("once", "nodeSelector: {gone: x}")
        + "status: {conditions: [{type: Complete, status: 'True'}]}";
    assert_eq!(judge(ONE_NODE, &[&done], &[]), NONE);
}

#[test]
fn pods_that_may_never_end_are_warned_of_each_other() {
    let both = pod("a", "restartPolicy: Never", "") + &pod("b", "restartPolicy: OnFailure", "");
    assert_eq!(
        judge(ONE_NODE, &[&both], &[]),
        ["warning insufficient-capacity b"]
    );
}

#[test]
fn an_owned_object_takes_room_only_in_its_owners_absence() {
    let owned = |name: &str| {
        pod(
            &format!("{name}, ownerReferences: [{{kind: ReplicaSet, name: web-5d4}}]"),
            "",
            "",
        )
    };
    let pods = owned("web-5d4-a") + &owned("web-5d4-b");
    assert_eq!(
        judge(ONE_NODE, &[&pods], &[]),
        ["warning insufficient-capacity web-5d4-b"]
    );
    assert_eq!(
        judge(ONE_NODE, &[&(pods + &replicas("web", 1, &sized("3")))], &[]),
        NONE
    );
}

#[test]
fn what_runs_before_the_rest_is_not_held_against_it() {
    let web = replicas("web", 1, &sized("3"));
    let once = job("once", &sized("3"));
    let hook = |events: &str| {
        once.replace(
            "  name: once\n",
            &format!("  name: once\n  annotations: {{helm.sh/hook: '{events}'}}\n"),
        )
    };
    for manifest in [
        format!("{once}{web}"),
        format!("{web}{}", hook("pre-install")),
    ] {
        assert_eq!(judge(ONE_NODE, &[&manifest], &[]), NONE);
    }
    for later in [once.clone(), hook("pre-install,pre-upgrade")] {
        assert_eq!(
            judge(ONE_NODE, &[&format!("{web}{later}")], &[]),
            ["warning insufficient-capacity once"]
        );
    }
}

#[test]
fn a_job_can_keep_its_pods_apart_by_its_name() {
    let manifest =
        job("once", &apart("job-name: once", HOST)).replace("parallelism: 1", "parallelism: 4");
    assert_eq!(
        judge(NODES, &[&manifest], &[]),
        ["warning too-many-replicas once"]
    );
}

#[test]
fn a_paused_scaler_keeps_its_own_number() {
    let web = deployment("web", 1, &apart("app: web", HOST));
    let with = |metadata| {
        judge(
            NODES,
            &[&(web.clone() + &scaler("ScaledObject", metadata, "minReplicaCount: 5"))],
            &[],
        )
    };
    assert_eq!(with(""), ["error too-many-replicas web"]);
    assert_eq!(
        with("annotations: {autoscaling.keda.sh/paused-replicas: '1'}"),
        NONE
    );
}

#[test]
fn an_update_starts_from_the_stated_replicas_despite_an_autoscaler() {
    let autoscaler = scaler(
        "HorizontalPodAutoscaler",
        "",
        "minReplicas: 1, maxReplicas: 3",
    );
    let with = |count| {
        judge(
            NODES,
            &[&(deployment("web", count, &apart("app: web", HOST)) + &autoscaler)],
            &[],
        )
    };
    assert_eq!(
        (with(2), with(3)),
        (vec![], vec!["warning rollout-deadlock web".to_owned()])
    );
}

#[test]
fn a_target_with_no_pods_is_no_company() {
    let web = replicas(
        "web",
        1,
        &apart("app: cache", HOST).replace("podAntiAffinity", "podAffinity"),
    );
    let with = |count| judge(NODES, &[&(replicas("cache", count, "") + &web)], &[]);
    assert_eq!(
        (with(1), with(0)),
        (
            vec![],
            vec!["warning unsatisfiable-pod-affinity web".to_owned()]
        )
    );
}

#[test]
fn a_controller_that_makes_no_pods_takes_no_room() {
    let web = replicas("web", 1, &sized("3"));
    let other =
        deployment("other", 1, &sized("3")).replace("replicas: 1", "strategy: {type: Recreate}");
    assert_eq!(
        judge(ONE_NODE, &[&(web.clone() + &other)], &[]),
        ["error insufficient-capacity other"]
    );
    for idle in [
        other.replace("strategy", "paused: true\n  strategy"),
        job("once", &sized("3")).replace("parallelism: 1", "managedBy: example.com/other"),
    ] {
        assert_eq!(judge(ONE_NODE, &[&(web.clone() + &idle)], &[]), NONE);
    }
}

#[test]
fn an_adopted_pod_is_one_of_the_replicas() {
    let with = |app: &str| {
        let orphan = pod(&format!("old, labels: {{app: {app}}}"), "", "");
        judge(
            ONE_NODE,
            &[&(orphan + &replicas("web", 1, &sized("3")))],
            &[],
        )
    };
    assert_eq!(with("web"), NONE);
    assert_eq!(with("other"), ["error insufficient-capacity web"]);
}

#[test]
fn a_scaler_finds_its_target_by_kind_too() {
    let set = deployment("web", 1, &apart("app: web", HOST)).replace("Deployment", "StatefulSet");
    let hpa = scaler(
        "HorizontalPodAutoscaler",
        "",
        "minReplicas: 4, maxReplicas: 4",
    );
    assert_eq!(judge(NODES, &[&(set.clone() + &hpa)], &[]), NONE);
    assert_eq!(
        judge(
            NODES,
            &[&(set + &hpa.replace("Deployment", "StatefulSet"))],
            &[]
        ),
        ["error too-many-replicas web"]
    );
}

#[test]
fn a_scaler_tells_an_operators_kind_from_kubernetes_own() {
    let own = deployment("web", 1, &apart("app: web", HOST)).replace("Deployment", "StatefulSet");
    let operators = own.replace("apps/v1", "apps.kruise.io/v1beta1");
    let with = |set: &str, api_version: &str| {
        let hpa = scaler(
            "HorizontalPodAutoscaler",
            "",
            "minReplicas: 4, maxReplicas: 4",
        );
        let target = format!("StatefulSet, apiVersion: {api_version}");
        judge(
            NODES,
            &[&(set.to_owned() + &hpa.replace("Deployment", &target))],
            &[],
        )
    };
    let too_many = ["error too-many-replicas web"];
    assert_eq!(with(&own, "apps/v1"), too_many);
    assert_eq!(with(&own, "apps.kruise.io/v1beta1"), NONE);
    assert_eq!(with(&operators, "apps/v1"), NONE);
    assert_eq!(with(&operators, "apps.kruise.io/v1beta1"), too_many);
}

#[test]
fn a_jobs_long_name_is_reported_once() {
    let name = "j".repeat(64);
    let long = job("short", "").replacen("name: short", &format!("name: {name}"), 1);
    assert_eq!(
        judge(NODES, &[&long], &[]),
        [format!("error invalid-value {name}")]
    );
}
