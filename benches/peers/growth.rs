//! Times podlint on an input and on one that is ten times as large, along one axis at a time.

use std::fs;
use std::io::Result;

use crate::measure::{Call, side_by_side};

const SMALL: usize = 300;
const POOLS: &str = "version: 1\npools: [{name: general, labels: {pool: general}}]\n";

/// A name, and what it adds to one file for each step of growth. `#` stands for the step's number.
struct Axis {
    name: &'static str,
    file: &'static str,
    start: &'static str,
    each: &'static str,
    /// Further manifests for each step.
    users: &'static str,
}

const POD: &str = "---\n{apiVersion: v1, kind: Pod, metadata: {name: p-#, namespace: n-#}, \
    spec: {containers: [{name: a, image: a}]}}\n";

const AXES: [Axis; 9] = [
    Axis {
        name: "elements of an ApplicationSet",
        file: "set.yaml",
        start: "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: set}\nspec:\n  \
            template: {metadata: {name: '{{n}}'}, spec: {source: {repoURL: 'https://charts.example', chart: web}, \
            destination: {name: in-cluster, namespace: '{{n}}'}}}\n  generators:\n  - list:\n      elements:\n",
        each: "      - {n: app-#}\n",
        users: "",
    },
    Axis {
        name: "releases of a helmfile",
        file: "helmfile.yaml",
        start: "repositories: [{name: shop, url: 'https://charts.example'}]\nreleases:\n",
        each: "- {name: web-#, chart: shop/web, values: [{nodeSelector: {pool: general}}]}\n",
        users: "",
    },
    Axis {
        name: "HelmReleases with values from ConfigMaps",
        file: "values.yaml",
        start: "",
        each: "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: v-#}, data: {values.yaml: 'nodeSelector: {pool: general}'}}\n",
        users: "---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: r-#}, \
            spec: {chart: {spec: {chart: web}}, valuesFrom: [{kind: ConfigMap, name: v-#}]}}\n",
    },
    Axis {
        name: "claims on devices",
        file: "devices.yaml",
        start: "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}\n---\n\
            {apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: all}, spec: {driver: gpu.example, allNodes: true, \
            pool: {name: all, generation: 1, resourceSliceCount: 1}, devices: [{name: a}]}}\n",
        each: "---\n{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: t-#}, \
            spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu}}]}}}}\n",
        users: "---\n{apiVersion: v1, kind: Pod, metadata: {name: p-#}, spec: {containers: [{name: a, image: a}], \
            resourceClaims: [{name: a, resourceClaimTemplateName: t-#}]}}\n",
    },
    Axis {
        name: "mutating policies",
        file: "policies.yaml",
        start: "",
        each: "---\n{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: k-#, namespace: n-#}, spec: {rules: [{name: a, \
            match: {any: [{resources: {kinds: [Pod]}}]}, mutate: {patchStrategicMerge: {spec: {tolerations: [{operator: Exists}]}}}}]}}\n",
        users: POD,
    },
    Axis {
        name: "ScaledObjects",
        file: "scalers.yaml",
        start: "",
        each: "---\n{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: s-#}, \
            spec: {scaleTargetRef: {name: d-#}, minReplicaCount: 2}}\n",
        users: "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: d-#}, spec: {selector: {matchLabels: {a: d-#}}, \
            template: {metadata: {labels: {a: d-#}}, spec: {containers: [{name: a, image: a}]}}}}\n",
    },
    Axis {
        name: "clusters of an operator",
        file: "databases.yaml",
        start: "",
        each: "---\n{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: c-#}, \
            spec: {instances: 3, affinity: {podAntiAffinityType: required}}}\n",
        users: "",
    },
    Axis {
        name: "nodes with attach limits",
        file: "nodes.yaml",
        start: "",
        each: "---\n{apiVersion: v1, kind: Node, metadata: {name: n-#}, status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}}\n\
            ---\n{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n-#}, \
            spec: {drivers: [{name: disk.example, nodeID: n-#, allocatable: {count: 8}}]}}\n",
        users: POD,
    },
    Axis {
        name: "kOps InstanceGroups",
        file: "nodes.yaml",
        start: "",
        each: "---\n{apiVersion: kops.k8s.io/v1alpha2, kind: InstanceGroup, metadata: {name: g-#}, \
            spec: {role: Node, machineType: m5.large, minSize: 1, maxSize: 3, nodeLabels: {pool: g-#}}}\n",
        users: POD,
    },
];

pub fn at_ten_times_the_input() -> Result<()> {
    for (place, axis) in AXES.iter().enumerate() {
        let calls = [write(axis, place, SMALL * 10)?, write(axis, place, SMALL)?];
        let costs = side_by_side(&calls, 3)?;
        println!(
            "ten times the {}: {:.0} ms and {:.0} ms, time {:.1}x",
            axis.name,
            costs[0].milliseconds,
            costs[1].milliseconds,
            costs[0].milliseconds / costs[1].milliseconds
        );
    }
    Ok(())
}

fn write(axis: &Axis, place: usize, steps: usize) -> Result<Call> {
    let folder = format!("axis-{place}-{steps}");
    let repeated = |text: &str| -> String {
        let numbered = (0..steps).map(|step| text.replace('#', &step.to_string()));
        numbered.collect()
    };
    fs::create_dir(&folder)?;
    for (name, text) in [
        ("podlint.yaml", "nodes: nodes.yaml\n".to_owned()),
        ("nodes.yaml", POOLS.to_owned()),
        ("users.yaml", repeated(axis.users)),
        (axis.file, axis.start.to_owned() + &repeated(axis.each)),
    ] {
        fs::write(format!("{folder}/{name}"), text)?;
    }
    let program = env!("CARGO_BIN_EXE_podlint");
    Ok(Call::new(program, &["--jobs=1", &folder]))
}
