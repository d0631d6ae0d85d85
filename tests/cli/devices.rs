//! Dynamic Resource Allocation.

use crate::cluster_support::*;
use crate::support::{Folder, NODES, deployment};

const API: &str = "resource.k8s.io/v1";
const UNAVAILABLE: [&str; 1] = ["error unavailable-device web"];
const TOO_MANY: [&str; 1] = ["error too-many-replicas web"];

/// Each device is given as its model and NUMA node.
fn slice(name: &str, reach: &str, devices: &[(&str, u32)]) -> String {
    let device = |(place, (model, numa)): (usize, &(&str, u32))| {
        format!(
            "{{name: gpu-{place}, attributes: {{model: {{string: {model}}}, numa: {{int: {numa}}}, uuid: {{string: {name}-{place}}}}}, capacity: {{memory: {{value: 16Gi}}}}}}"
        )
    };
    let devices: Vec<_> = devices.iter().enumerate().map(device).collect();
    let pool = format!("pool: {{name: {name}, generation: 1, resourceSliceCount: 1}}");
    object(
        API,
        "ResourceSlice",
        name,
        &format!(
            "spec: {{driver: gpu.example.com, {reach}, {pool}, devices: [{}]}}",
            devices.join(", ")
        ),
    )
}

fn class() -> String {
    object(
        API,
        "DeviceClass",
        "gpu",
        r#"spec: {selectors: [{cel: {expression: 'device.driver == "gpu.example.com"'}}]}"#,
    )
}

fn bare_nodes() -> String {
    node("a", "size: s") + &node("b", "size: l") + &node("c", "")
}

fn slices() -> String {
    slice("a", "nodeName: a", &[("small", 0), ("small", 1)])
        + &slice(
            "b",
            "nodeName: b",
            &[("small", 0), ("large", 1), ("large", 1)],
        )
}

fn dump() -> String {
    bare_nodes() + &slices() + &class()
}

fn selecting(test: &str) -> String {
    format!(
        r#"selectors: [{{cel: {{expression: 'device.attributes["gpu.example.com"].{test}'}}}}]"#
    )
}

fn large() -> String {
    selecting(r#"model == "large""#)
}

/// A template with a request for each of these.
fn template(requests: &[&str], constraints: &str) -> String {
    let request = |(place, fields): (usize, &&str)| {
        format!("{{name: r{place}, exactly: {{deviceClassName: gpu, {fields}}}}}")
    };
    let requests: Vec<_> = requests.iter().enumerate().map(request).collect();
    let devices = format!(
        "requests: [{}], constraints: [{constraints}]",
        requests.join(", ")
    );
    object(
        API,
        "ResourceClaimTemplate",
        "gpus",
        &format!("spec: {{spec: {{devices: {{{devices}}}}}}}"),
    )
}

const CLAIMING: &str = "resourceClaims: [{name: gpus, resourceClaimTemplateName: gpus}]";

fn web(pods: u32, template: &str) -> String {
    replicas("web", pods, CLAIMING) + template
}

/// The findings, which must be the same on the dump and on its pool file.
fn on(dump: &str, manifests: &str) -> Vec<String> {
    let pools = Folder::with(&[("dump.yaml", dump)])
        .run(&["nodes", "dump.yaml"])
        .stdout;
    let found = judge(dump, &[manifests], &[]);
    assert_eq!(judge(&pools, &[manifests], &[]), found, "{pools}");
    if found.is_empty() {
        assert!(
            verdicts(&pools, manifests, &[])
                .iter()
                .all(|verdict| verdict == "fits"),
            "{manifests}"
        );
    }
    found
}

#[test]
fn all_requests_are_met_from_one_node() {
    let with = |requests: &[&str]| on(&dump(), &web(1, &template(requests, "")));
    let small = selecting(r#"model == "small""#);
    let all_large = format!("allocationMode: All, {}", large());
    assert_eq!(with(&["count: 3"]), NONE);
    assert_eq!(with(&["count: 4"]), UNAVAILABLE);
    assert_eq!(with(&[&selecting("numa > 1")]), UNAVAILABLE);
    // The first request must leave the small device to the second.
    assert_eq!(with(&["count: 2", &small]), NONE);
    assert_eq!(with(&[&large(), &small, &small]), UNAVAILABLE);
    assert_eq!(with(&[&all_large, ""]), NONE);
    assert_eq!(with(&[&all_large, &large()]), UNAVAILABLE);
    assert_eq!(with(&[&all_large.replace("large", "huge")]), UNAVAILABLE);
}

#[test]
fn the_devices_must_be_where_the_pod_may_go() {
    let with = |size| {
        on(
            &dump(),
            &(replicas(
                "web",
                1,
                &format!("{CLAIMING}\nnodeSelector: {{size: {size}}}"),
            ) + &template(&[&large()], "")),
        )
    };
    assert_eq!(with("l"), NONE);
    assert_eq!(with("s"), UNAVAILABLE);
}

#[test]
fn a_constraint_binds_the_requests_that_it_names() {
    let with = |requests: &[&str], only: &str| {
        on(
            &dump(),
            &web(
                1,
                &template(
                    requests,
                    &format!("{{matchAttribute: gpu.example.com/numa, requests: [{only}]}}"),
                ),
            ),
        )
    };
    assert_eq!(with(&["count: 2"], ""), NONE);
    assert_eq!(with(&["count: 2", ""], ""), UNAVAILABLE);
    assert_eq!(with(&["count: 2", ""], "r0"), NONE);
}

#[test]
fn any_alternative_will_do() {
    let with = |count: u32| {
        let alternatives = format!(
            "firstAvailable: [{{name: a, deviceClassName: gpu, count: 9}}, {{name: b, deviceClassName: gpu, count: {count}}}]"
        );
        judge(
            &dump(),
            &[&web(
                1,
                &template(&[""], "").replace("exactly: {deviceClassName: gpu, }", &alternatives),
            )],
            &[],
        )
    };
    assert_eq!(with(3), NONE);
    assert_eq!(with(4), UNAVAILABLE);
}

#[test]
fn replicas_cannot_outnumber_the_devices() {
    let with = |pods, request: &str| on(&dump(), &web(pods, &template(&[request], "")));
    for (most, request) in [
        (5, ""),
        (2, "count: 2"),
        (2, &large()),
        (2, "allocationMode: All"),
    ] {
        assert_eq!(with(most, request), NONE, "{request}");
        assert_eq!(with(most + 1, request), TOO_MANY, "{request}");
    }
}

#[test]
fn workloads_compete_for_devices() {
    let with = |pods| {
        let other = web(2, &template(&[&large()], ""))
            .replace("web", "other")
            .replace("gpus", "large");
        on(&dump(), &(other + &web(pods, &template(&[""], ""))))
    };
    assert_eq!(with(3), NONE);
    assert_eq!(with(4), ["error insufficient-capacity web"]);
    let rolling = deployment("web", 2, CLAIMING).replace(
        "  replicas: 2",
        "  replicas: 2\n  strategy: {rollingUpdate: {maxUnavailable: 0}}",
    );
    assert_eq!(
        on(&dump(), &(rolling + &template(&[&large()], ""))),
        ["warning rollout-deadlock web"]
    );
}

#[test]
fn a_shared_claim_keeps_its_pods_on_one_node() {
    let claim = object(
        API,
        "ResourceClaim",
        "gpus",
        "spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu, count: 2}}]}}",
    );
    let with = |pods| {
        on(
            &dump(),
            &(replicas(
                "web",
                pods,
                &format!("{}\n{}", CLAIMING.replace("Template", ""), sized("1")),
            ) + &claim),
        )
    };
    assert_eq!(with(4), NONE);
    assert_eq!(with(5), TOO_MANY);
}

#[test]
fn devices_on_the_network_are_counted_once() {
    let reach =
        "nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: size, operator: Exists}]}]}";
    let dump = bare_nodes() + &slice("shared", reach, &[("small", 0); 3]) + &class();
    assert_eq!(on(&dump, &web(3, &template(&[""], ""))), NONE);
    assert_eq!(on(&dump, &web(4, &template(&[""], ""))), TOO_MANY);
}

#[test]
fn only_the_newest_generation_counts() {
    let newer = slice("b", "nodeName: b", &[("small", 0)])
        .replace("generation: 1", "generation: 2")
        .replacen("name: b", "name: b2", 1);
    assert_eq!(
        on(&(dump() + &newer), &web(1, &template(&[&large()], ""))),
        UNAVAILABLE
    );
}

#[test]
fn slices_may_be_among_the_manifests() {
    let with = |count: &str| slices() + &class() + &web(1, &template(&[count], ""));
    assert_eq!(verdicts(&bare_nodes(), &with("count: 3"), &[]), ["fits"]);
    assert_eq!(judge(&bare_nodes(), &[&with("count: 4")], &[]), UNAVAILABLE);
    assert_eq!(verdicts(NODES, &with("count: 4"), &[]), ["unknown"]);
}

#[test]
fn what_is_not_to_be_seen_is_unknown() {
    let plain = web(1, &template(&[""], ""));
    let tainted = dump().replace(
        "attributes:",
        "taints: [{key: broken, effect: NoSchedule}], attributes:",
    );
    let folded = Folder::with(&[("dump.yaml", &dump())])
        .run(&["nodes", "dump.yaml"])
        .stdout;
    for (nodes, manifests) in [
        (bare_nodes() + &class(), plain.clone()),
        (bare_nodes() + &slices(), plain.clone()),
        (tainted, plain),
        (
            dump().replace("resourceSliceCount: 1", "resourceSliceCount: 2"),
            web(1, &template(&["count: 4"], "")),
        ),
        (dump(), web(1, &template(&["adminAccess: true"], ""))),
        (
            dump(),
            web(1, &template(&[&selecting("model.reverse(1) == 2")], "")),
        ),
        (
            folded,
            web(1, &template(&[&selecting(r#"uuid == "a-0""#)], "")),
        ),
    ] {
        assert_eq!(
            judge(&nodes, &[&manifests], &[]),
            NONE,
            "{nodes}{manifests}"
        );
        assert_eq!(
            verdicts(&nodes, &manifests, &[]),
            ["unknown"],
            "{nodes}{manifests}"
        );
    }
}

#[test]
fn what_a_claim_names_must_exist() {
    assert_eq!(on(&dump(), &web(1, "")), ["warning missing-reference web"]);
    assert_eq!(
        on(
            &dump(),
            &web(1, &template(&[""], "").replace("Name: gpu", "Name: gpus"))
        ),
        ["error missing-reference web"]
    );
    assert_eq!(
        on(&dump(), &web(1, &template(&[&selecting("modle == 1")], ""))),
        ["warning unavailable-device web"]
    );
}

#[test]
fn a_class_serves_an_extended_resource_by_version() {
    let nodes = dump().replace(
        "spec: {selectors",
        "spec: {extendedResourceName: example.com/gpu, selectors",
    );
    let pod = replicas(
        "web",
        1,
        "containers: [{name: a, image: a, resources: {limits: {example.com/gpu: 1}}}]",
    );
    let with = |version| judge(&nodes, &[&pod], &["--kubernetes-version", version]);
    assert_eq!(with("1.33"), ["error exceeds-allocatable web"]);
    assert_eq!(with("1.34"), ["warning exceeds-allocatable web"]);
    assert_eq!(with("1.36"), NONE);
}

#[test]
fn the_api_version_must_be_served() {
    let with = |version| {
        judge(
            NODES,
            &[&template(&[""], "")],
            &["--kubernetes-version", version],
        )
    };
    assert_eq!(with("1.34"), NONE);
    assert_eq!(with("1.33"), ["error unsupported-feature gpus"]);
}

#[test]
fn a_lost_device_is_drift() {
    let folder = Folder::with(&[
        ("dump.yaml", &dump()),
        (
            "later.yaml",
            &dump().replacen("string: large", "string: small", 1),
        ),
    ]);
    folder.write("pools.yaml", folder.run(&["nodes", "dump.yaml"]).stdout);
    assert_eq!(
        folder
            .run(&["nodes", "dump.yaml", "--check", "pools.yaml"])
            .code,
        0
    );
    let run = folder.run(&["nodes", "later.yaml", "--check", "pools.yaml"]);
    assert!(
        run.stdout
            .contains("1 device of gpu.example.com as stated, and the inventory says 2"),
        "{}",
        run.stdout
    );
}
