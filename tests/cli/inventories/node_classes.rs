//! What node classes and NodeOverlays say of Karpenter's nodes.

use super::*;

fn with_class(types: &str, spec: &str) -> String {
    let class =
        "---\napiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: default}";
    format!("{}{class}\nspec: {{{spec}}}\n", node_pool("a", types, ""))
}

const AL2023: &str = "amiSelectorTerms: [{alias: al2023@latest}]";

#[test]
fn the_disk_is_the_volume_that_the_image_writes_to() {
    let disk = |size| needs(&format!("ephemeral-storage: {size}"));
    let volumes = "blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 50Gi}}, {deviceName: /dev/xvdb, ebs: {volumeSize: 100Gi}}]";
    for (spec, most, more) in [
        (AL2023.to_owned(), "17Gi", "18Gi"),
        (format!("{AL2023}, {volumes}"), "44Gi", "45Gi"),
        (
            format!("amiFamily: Bottlerocket, {volumes}"),
            "89Gi",
            "90Gi",
        ),
        (format!("amiFamily: Custom, {volumes}"), "89Gi", "90Gi"),
        (
            format!("{AL2023}, {volumes}, instanceStorePolicy: RAID0"),
            "2000Gi",
            "2200Gi",
        ),
    ] {
        expect(
            &with_class("i3en.xlarge", &spec),
            &[(disk(most), "fits"), (disk(more), MAYBE_TOO_LARGE)],
        );
    }
    assert_eq!(
        outcome(&[&node_pool("a", "i3en.xlarge", "")], 1, &disk("90Gi")),
        "unknown"
    );
}

#[test]
fn the_kubelets_settings_replace_what_is_reserved_by_default() {
    let kubelet = "kubelet: {kubeReserved: {cpu: 500m, memory: 1Gi}, systemReserved: {cpu: 100m}, evictionHard: {memory.available: 10%}}";
    // Karpenter sees 7577Mi of an m5.large.
    expect(
        &with_class("m5.large", &format!("{AL2023}, {kubelet}")),
        &[
            (needs("cpu: 1400m, memory: 5795Mi"), "fits"),
            (needs("cpu: 1401m"), MAYBE_TOO_LARGE),
            (needs("memory: 5796Mi"), MAYBE_TOO_LARGE),
        ],
    );
    for (image, expected) in [
        (AL2023, "fits"),
        ("amiFamily: Bottlerocket", MAYBE_TOO_LARGE),
    ] {
        expect(
            &with_class("m5.large", &format!("{image}, kubelet: {{maxPods: 110}}")),
            &[(needs("memory: 6903Mi"), expected)],
        );
    }
    let by_cores = with_class(
        "m5.large",
        &format!("{AL2023}, kubelet: {{maxPods: 110, podsPerCore: 2}}"),
    );
    let one_node = by_cores.replace("spec:\n  template", "spec:\n  replicas: 1\n  template");
    for inventory in [folded(&one_node), one_node] {
        assert_eq!(outcome(&[&inventory], 5, ""), "warning too-many-replicas");
        assert_eq!(outcome(&[&inventory], 111, ""), TOO_MANY);
    }
}

#[test]
fn user_data_may_add_huge_pages_or_slice_gpus() {
    let pages = needs("hugepages-2Mi: 1Gi, memory: 1Gi");
    let gpus = needs("nvidia.com/gpu: 2");
    for (user_data, with_pages, with_gpus) in [
        ("echo hello", TOO_LARGE, TOO_LARGE),
        ("sysctl -w vm.nr_hugepages=512", "unknown", TOO_LARGE),
        (
            "device-sharing-strategy = time-slicing",
            TOO_LARGE,
            "unknown",
        ),
        ("${USER_DATA}", "unknown", "unknown"),
    ] {
        let inventory = with_class(
            "g5.xlarge",
            &format!("amiFamily: Bottlerocket, userData: '{user_data}'"),
        );
        expect(
            &inventory,
            &[(pages.clone(), with_pages), (gpus.clone(), with_gpus)],
        );
    }
}

#[test]
fn an_overlay_gives_a_resource_to_the_types_that_it_matches() {
    let overlay = |name: &str, requirement: &str, capacity: &str| {
        format!(
            "---\napiVersion: karpenter.sh/v1alpha1\nkind: NodeOverlay\nmetadata: {{name: {name}}}\n\
             spec: {{requirements: [{{operator: In, {requirement}}}], capacity: {{{capacity}}}}}\n"
        )
    };
    let inventory = node_pool("a", "m5.large, m5.xlarge", "")
        + &overlay(
            "fuse",
            "key: karpenter.k8s.aws/instance-size, values: [xlarge]",
            "example.com/fuse: 2",
        )
        + &overlay(
            "tun",
            "key: karpenter.sh/nodepool, values: [b]",
            "example.com/tun: 1",
        );
    expect(
        &inventory,
        &[
            (needs("example.com/fuse: 2"), "fits"),
            (needs("example.com/fuse: 3"), MAYBE_TOO_LARGE),
            (
                selects("node.kubernetes.io/instance-type: m5.large")
                    + &needs("example.com/fuse: 1"),
                TOO_LARGE,
            ),
            (needs("example.com/tun: 1"), TOO_LARGE),
        ],
    );
}

#[test]
fn gpu_nodes_may_get_their_vendors_labels() {
    let present = selects("nvidia.com/gpu.present: 'true'");
    expect(
        &node_pool("a", "g5.xlarge", ""),
        &[(present.clone(), "unknown")],
    );
    expect(&node_pool("a", "m5.xlarge", ""), &[(present, SELECTOR)]);
    let azure = |types| {
        node_pool("a", types, "").replace(
            "karpenter.k8s.aws, kind: EC2",
            "karpenter.azure.com, kind: AKS",
        )
    };
    expect(
        &azure("Standard_NC6s_v3"),
        &[(selects("accelerator: nvidia"), "unknown")],
    );
    expect(
        &azure("Standard_D4s_v5"),
        &[(selects("accelerator: nvidia"), SELECTOR)],
    );
}
