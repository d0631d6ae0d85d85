//! Cluster API, kOps, OpenShift and kind.

use super::*;

const CLUSTER_API: &str = include_str!("../../../examples/inventories/cluster-api.yaml");
const KOPS: &str = include_str!("../../../examples/inventories/kops.yaml");
const OPENSHIFT: &str = include_str!("../../../examples/inventories/openshift.yaml");
const KIND: &str = include_str!("../../../examples/inventories/kind.yaml");

#[test]
fn a_machine_deployment_takes_its_templates_and_only_some_of_its_labels() {
    expect(
        CLUSTER_API,
        &[
            (
                selects("disk: ssd, node-role.kubernetes.io/apps: ''"),
                "fits",
            ),
            (selects("owner: shop"), "error unsatisfiable-selector"),
            (
                selects("disk: ssd") + &needs("cpu: 6"),
                "error exceeds-allocatable",
            ),
        ],
    );
    assert!(folded(CLUSTER_API).contains("min: 1\n    max: 4"));
}

#[test]
fn a_bootstrap_template_that_is_not_given_may_set_any_label() {
    let alone = CLUSTER_API.split("---").next().unwrap();
    expect(alone, &[(selects("disk: nvme"), "unknown")]);
}

#[test]
fn instance_groups_have_their_types_taints_and_zones() {
    expect(
        KOPS,
        &[
            (
                selects("kops.k8s.io/instancegroup: apps, topology.kubernetes.io/zone: eu-west-1a"),
                "fits",
            ),
            (selects("pool: batch"), "error untolerated-taint"),
        ],
    );
}

#[test]
fn machine_sets_are_a_whole_cluster_only_with_the_installers_workers() {
    assert!(folded(OPENSHIFT).contains("min: 1\n    max: 6"));
    let other = selects("tier: web");
    expect(
        OPENSHIFT,
        &[
            (selects("node-role.kubernetes.io/worker: ''"), "fits"),
            (other.clone(), "error unsatisfiable-selector"),
        ],
    );
    expect(
        &OPENSHIFT.replace("worker", "storage"),
        &[(other, "warning unsatisfiable-selector")],
    );
}

#[test]
fn kind_names_its_nodes_and_taints_the_control_plane_unless_it_is_alone() {
    expect(
        KIND,
        &[
            (selects("kubernetes.io/hostname: lab-worker2"), "fits"),
            (selects("edge: 'true'"), "error untolerated-taint"),
        ],
    );
    expect(
        KIND.split("  - role: worker").next().unwrap(),
        &[(selects("edge: 'true'"), "fits")],
    );
}

#[test]
fn a_document_that_is_not_understood_is_refused_or_said() {
    let with = |extra: &str| Folder::with(&[]).pipe(&["nodes"], &format!("{KOPS}---\n{extra}"));
    for (extra, code, said) in [
        (
            "apiVersion: karpenter.sh/v1\nkind: NodePol\n",
            2,
            "Did you mean `NodePool`?",
        ),
        (
            "apiVersion: kops.k8s.io/v1alpha2\nkind: Instancegroup\n",
            2,
            "`InstanceGroup`",
        ),
        (
            "apiversion: karpenter.sh/v1\nkind: NodePool\n",
            2,
            "has no `apiVersion`",
        ),
        (
            "apiVersion: karpentr.sh/v1\nkind: NodePool\n",
            0,
            "the inventory is open",
        ),
        (
            "apiVersion: v1\nkind: Service\n",
            0,
            "its Service is no part",
        ),
        ("name: batch\n", 0, "is none that podlint reads"),
    ] {
        let run = with(extra);
        assert!(
            run.code == code && run.stderr.contains(said),
            "{extra}\n{}",
            run.stderr
        );
    }
}
