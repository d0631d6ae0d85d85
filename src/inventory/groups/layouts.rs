//! Where each product writes the facts about its node groups. A new product or provider is a row here.
//!
//! A path is keys joined by dots. `[]` after a key stands for each item of a list, and what follows a `:` is one key,
//! dots and all.

use Fact::*;

use crate::inventory::declared::AWS_LABELS;
use crate::inventory::kubelet::CONTROL_PLANE;

/// The objects of some kinds. The first row that matches is the one that counts.
pub(super) struct Layout {
    pub group: &'static str,
    /// `*` stands for any text.
    pub kinds: &'static [&'static str],
    pub role: Role,
    pub facts: &'static [Fact],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// The object is a node group.
    Group,
    /// Each item at these paths is a node group.
    Groups(&'static [&'static str]),
    /// It adds to the groups that refer to it.
    Template,
    /// It adds to the group that is named at this path.
    AddsTo(&'static str),
    /// It adds to every group of its product.
    AddsToAll,
}

/// What stands at a path, or what the product does by itself. A later fact overrides an earlier one.
pub(super) enum Fact {
    Replicas(&'static str),
    Min(&'static str),
    Max(&'static str),
    /// The number of nodes is not known.
    AnyCount,
    Types(&'static str),
    Zones(&'static str),
    /// Names of subnets, which tell the zones only if they are named for them.
    Subnets(&'static str),
    /// A resource, where the machine's capacity of it stands, and the unit to put after that.
    Capacity(&'static str, &'static str, &'static str),
    MaxPods(&'static str),
    /// A mapping, or `a=b,c=d`.
    Labels(&'static str),
    /// A mapping, of which only the keys that match one of the patterns reach the node.
    LabelsLike(&'static str, &'static [&'static str]),
    /// A key, and where its value stands.
    LabelAt(&'static str, &'static str),
    Label(&'static str, &'static str),
    UnknownLabels(&'static [&'static str]),
    /// A list of mappings or of `key=value:Effect`, or those joined by commas.
    Taints(&'static str),
    Taint(&'static str),
    /// Nodes with GPUs may have a taint for them.
    MayTaintGpus,
    KubeletFlags(&'static str),
    /// Commands, files or patches, which may label or taint the node if they speak of that.
    Script(&'static str),
    /// Any label or taint is possible.
    Opaque,
    /// The `kind` and `name` of a template for the machine.
    Machine(&'static str),
    /// The same, for one that may also label or taint it.
    Setup(&'static str),
    /// The product runs its control plane on other nodes, with this label and taint.
    ControlPlaneElsewhere(&'static str),
    /// The installer makes groups with this in their names. Without one of them, the cluster has other nodes.
    UsualName(&'static str),
    /// Its machines do not join the cluster.
    NoNodes,
    /// Facts that hold if the path has one of the values, or with none listed, if it is set.
    If(&'static str, &'static [&'static str], &'static [Fact]),
    Unless(&'static str, &'static [Fact]),
    All(&'static [Fact]),
}

const CONTROL_PLANE_TAINT: Fact = Taint("node-role.kubernetes.io/control-plane:NoSchedule");
const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

/// cluster-api: docs/book/src/reference/api/metadata-propagation.md
const PASSED_ON: &[&str] = &[
    "node-role.kubernetes.io/*",
    "node-restriction.kubernetes.io/*",
    "*.node-restriction.kubernetes.io/*",
    "node.cluster.x-k8s.io/*",
    "*.node.cluster.x-k8s.io/*",
];

/// autoscaler: cluster-autoscaler/cloudprovider/clusterapi/README.md
const AUTOSCALER: Fact = All(&[
    Min("metadata.annotations:cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"),
    Max("metadata.annotations:cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"),
    Capacity(
        "cpu",
        "metadata.annotations:capacity.cluster-autoscaler.kubernetes.io/cpu",
        "",
    ),
    Capacity(
        "memory",
        "metadata.annotations:capacity.cluster-autoscaler.kubernetes.io/memory",
        "",
    ),
    Capacity(
        "ephemeral-storage",
        "metadata.annotations:capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk",
        "",
    ),
    If(
        "metadata.annotations:capacity.cluster-autoscaler.kubernetes.io/gpu-type",
        &["nvidia.com/gpu"],
        &[Capacity(
            "nvidia.com/gpu",
            "metadata.annotations:capacity.cluster-autoscaler.kubernetes.io/gpu-count",
            "",
        )],
    ),
    MaxPods("metadata.annotations:capacity.cluster-autoscaler.kubernetes.io/maxPods"),
    Labels("metadata.annotations:capacity.cluster-autoscaler.kubernetes.io/labels"),
    Taints("metadata.annotations:capacity.cluster-autoscaler.kubernetes.io/taints"),
]);

const CLUSTER_API_GROUP: Fact = All(&[
    Replicas("spec.replicas"),
    If(
        "metadata.annotations:cluster.x-k8s.io/replicas-managed-by",
        &[],
        &[AnyCount],
    ),
    LabelsLike("spec.template.metadata.labels", PASSED_ON),
    Taints("spec.template.spec.taints"),
    AUTOSCALER,
    Setup("spec.template.spec.bootstrap.configRef"),
    Unless("spec.template.spec.bootstrap", &[Opaque]),
    If(
        "spec.template.spec.bootstrap.dataSecretName",
        &[],
        &[Opaque],
    ),
    ControlPlaneElsewhere(CONTROL_PLANE),
]);

const AWS: Fact = UnknownLabels(&AWS_LABELS);
const AZURE: Fact = UnknownLabels(&["kubernetes.azure.com/*"]);

pub(super) static LAYOUTS: &[Layout] = &[
    // cluster-api: api/core, api/bootstrap/kubeadm and api/controlplane/kubeadm
    Layout {
        group: "cluster.x-k8s.io",
        kinds: &["MachineDeployment"],
        role: Role::Group,
        facts: &[
            CLUSTER_API_GROUP,
            Machine("spec.template.spec.infrastructureRef"),
        ],
    },
    Layout {
        group: "cluster.x-k8s.io",
        kinds: &["MachinePool"],
        role: Role::Group,
        facts: &[
            CLUSTER_API_GROUP,
            Setup("spec.template.spec.infrastructureRef"),
        ],
    },
    // A ClusterClass can patch anything into its templates.
    Layout {
        group: "cluster.x-k8s.io",
        kinds: &["Cluster"],
        role: Role::Groups(&[
            "spec.topology.workers.machineDeployments[]",
            "spec.topology.workers.machinePools[]",
        ]),
        facts: &[
            Replicas("replicas"),
            LabelsLike("metadata.labels", PASSED_ON),
            Taints("taints"),
            AUTOSCALER,
            Opaque,
            ControlPlaneElsewhere(CONTROL_PLANE),
        ],
    },
    Layout {
        group: "controlplane.cluster.x-k8s.io",
        kinds: &["KubeadmControlPlane"],
        role: Role::Group,
        facts: &[
            Replicas("spec.replicas"),
            Label(CONTROL_PLANE, ""),
            Label(EXCLUDED, ""),
            LabelsLike("spec.machineTemplate.metadata.labels", PASSED_ON),
            Taints("spec.machineTemplate.spec.taints"),
            KubeletFlags(
                "spec.kubeadmConfigSpec.initConfiguration.nodeRegistration.kubeletExtraArgs",
            ),
            KubeletFlags(
                "spec.kubeadmConfigSpec.joinConfiguration.nodeRegistration.kubeletExtraArgs",
            ),
            Taints("spec.kubeadmConfigSpec.initConfiguration.nodeRegistration.taints"),
            Unless(
                "spec.kubeadmConfigSpec.initConfiguration.nodeRegistration.taints",
                &[Unless(
                    "spec.kubeadmConfigSpec.joinConfiguration.nodeRegistration.taints",
                    &[CONTROL_PLANE_TAINT],
                )],
            ),
            Script("spec.kubeadmConfigSpec.preKubeadmCommands"),
            Script("spec.kubeadmConfigSpec.postKubeadmCommands"),
            Script("spec.kubeadmConfigSpec.files"),
            Machine("spec.machineTemplate.infrastructureRef"),
            Machine("spec.machineTemplate.spec.infrastructureRef"),
        ],
    },
    Layout {
        group: "controlplane.cluster.x-k8s.io",
        kinds: &[
            "TalosControlPlane",
            "RKE2ControlPlane",
            "KThreesControlPlane",
            "MicroK8sControlPlane",
        ],
        role: Role::Group,
        facts: &[Replicas("spec.replicas"), Label(CONTROL_PLANE, ""), Opaque],
    },
    Layout {
        group: "bootstrap.cluster.x-k8s.io",
        kinds: &["KubeadmConfigTemplate", "KubeadmConfig"],
        role: Role::Template,
        facts: &[
            KubeletFlags("joinConfiguration.nodeRegistration.kubeletExtraArgs"),
            Taints("joinConfiguration.nodeRegistration.taints"),
            Script("preKubeadmCommands"),
            Script("postKubeadmCommands"),
            Script("files"),
        ],
    },
    // cluster-api-provider-aws: bootstrap/eks/api, api and exp/api
    Layout {
        group: "bootstrap.cluster.x-k8s.io",
        kinds: &["EKSConfigTemplate", "EKSConfig"],
        role: Role::Template,
        facts: &[
            KubeletFlags("kubeletExtraArgs"),
            Script("preBootstrapCommands"),
            Script("postBootstrapCommands"),
            Script("files"),
        ],
    },
    Layout {
        group: "bootstrap.cluster.x-k8s.io",
        kinds: &["*Config", "*ConfigTemplate"],
        role: Role::Template,
        facts: &[Opaque],
    },
    Layout {
        group: "infrastructure.cluster.x-k8s.io",
        kinds: &["AWSMachineTemplate", "AWSMachinePool"],
        role: Role::Template,
        facts: &[
            Types("instanceType"),
            Types("awsLaunchTemplate.instanceType"),
            Types("mixedInstancesPolicy.overrides[].instanceType"),
            Zones("availabilityZones[]"),
            Min("minSize"),
            Max("maxSize"),
            AWS,
        ],
    },
    Layout {
        group: "infrastructure.cluster.x-k8s.io",
        kinds: &["AWSManagedMachinePool"],
        role: Role::Template,
        facts: &[
            Types("instanceType"),
            Types("awsLaunchTemplate.instanceType"),
            Zones("availabilityZones[]"),
            Min("scaling.minSize"),
            Max("scaling.maxSize"),
            LabelAt("eks.amazonaws.com/nodegroup", "eksNodegroupName"),
            Labels("labels"),
            Taints("taints"),
            UnknownLabels(&["eks.amazonaws.com/*"]),
            AWS,
        ],
    },
    // cluster-api-provider-azure: api and exp/api
    Layout {
        group: "infrastructure.cluster.x-k8s.io",
        kinds: &["AzureMachineTemplate", "AzureMachinePool"],
        role: Role::Template,
        facts: &[Types("vmSize"), Types("template.vmSize"), AZURE],
    },
    Layout {
        group: "infrastructure.cluster.x-k8s.io",
        kinds: &["AzureManagedMachinePool"],
        role: Role::Template,
        facts: &[
            Types("sku"),
            Min("scaling.minSize"),
            Max("scaling.maxSize"),
            MaxPods("maxPods"),
            LabelAt("kubernetes.azure.com/agentpool", "name"),
            Labels("nodeLabels"),
            Taints("taints"),
            If(
                "scaleSetPriority",
                &["Spot"],
                &[Taint(
                    "kubernetes.azure.com/scalesetpriority=spot:NoSchedule",
                )],
            ),
            UnknownLabels(&[
                "agentpool",
                "accelerator",
                "storage*",
                "kubernetes.io/role",
                "node-role.kubernetes.io/agent",
            ]),
            AZURE,
        ],
    },
    // cluster-api-provider-gcp: api and exp/api
    Layout {
        group: "infrastructure.cluster.x-k8s.io",
        kinds: &["GCPMachineTemplate", "GCPMachinePool"],
        role: Role::Template,
        facts: &[Unless("guestAccelerators", &[Types("instanceType")])],
    },
    Layout {
        group: "infrastructure.cluster.x-k8s.io",
        kinds: &["GCPManagedMachinePool"],
        role: Role::Template,
        facts: &[
            Types("machineType"),
            Types("instanceType"),
            Zones("nodeLocations[]"),
            // GKE counts nodes for each zone.
            AnyCount,
            MaxPods("maxPodsPerNode"),
            LabelAt("cloud.google.com/gke-nodepool", "nodePoolName"),
            Labels("kubernetesLabels"),
            Taints("kubernetesTaints"),
            MayTaintGpus,
            UnknownLabels(&["cloud.google.com/*", "*.gke.io/*"]),
        ],
    },
    // Other providers. The sizes are vSphere's.
    Layout {
        group: "infrastructure.cluster.x-k8s.io",
        kinds: &["*MachineTemplate"],
        role: Role::Template,
        facts: &[
            Capacity("cpu", "numCPUs", ""),
            Capacity("memory", "memoryMiB", "Mi"),
        ],
    },
    Layout {
        group: "infrastructure.cluster.x-k8s.io",
        kinds: &["*MachinePool"],
        role: Role::Template,
        facts: &[Opaque, AnyCount],
    },
    // kops: pkg/nodelabels/builder.go and upup/pkg/fi/cloudup/populate_instancegroup_spec.go
    Layout {
        group: "kops.k8s.io",
        kinds: &["InstanceGroup"],
        role: Role::Group,
        facts: &[
            Min("spec.minSize"),
            Max("spec.maxSize"),
            Types("spec.machineType"),
            Types("spec.mixedInstancesPolicy.instances[]"),
            Subnets("spec.subnets[]"),
            Zones("spec.zones[]"),
            MaxPods("spec.kubelet.maxPods"),
            LabelAt("kops.k8s.io/instancegroup", "metadata.name"),
            If(
                "spec.role",
                &["Node"],
                &[Label("node-role.kubernetes.io/node", "")],
            ),
            If(
                "spec.role",
                &["Master", "ControlPlane"],
                &[
                    Label(CONTROL_PLANE, ""),
                    Label(EXCLUDED, ""),
                    CONTROL_PLANE_TAINT,
                    UnknownLabels(&["node-role.*"]),
                ],
            ),
            If(
                "spec.role",
                &["APIServer"],
                &[
                    Label("node-role.kubernetes.io/api-server", ""),
                    Taint("node-role.kubernetes.io/api-server:NoSchedule"),
                ],
            ),
            If("spec.role", &["Bastion"], &[NoNodes]),
            Labels("spec.kubelet.nodeLabels"),
            Labels("spec.nodeLabels"),
            Taints("spec.taints"),
            Taints("spec.kubelet.taints"),
            MayTaintGpus,
            UnknownLabels(&[
                "kops.k8s.io/*",
                "kubernetes.io/role",
                "node-role.kubernetes.io/spot-worker",
            ]),
            If(
                "spec.manager",
                &["Karpenter"],
                &[AnyCount, UnknownLabels(&["karpenter.*"])],
            ),
            AWS,
            ControlPlaneElsewhere(CONTROL_PLANE),
        ],
    },
    Layout {
        group: "kops.k8s.io",
        kinds: &["Cluster"],
        role: Role::AddsToAll,
        facts: &[
            Labels("spec.kubelet.nodeLabels"),
            Taints("spec.kubelet.taints"),
            Script("spec.masterKubelet"),
            Script("spec.controlPlaneKubelet"),
        ],
    },
    // machine-api-operator: pkg/controller/nodelink. The worker role is from machine-config-operator's kubelet unit.
    Layout {
        group: "machine.openshift.io",
        kinds: &["MachineSet"],
        role: Role::Group,
        facts: &[
            Replicas("spec.replicas"),
            Min(
                "metadata.annotations:machine.openshift.io/cluster-api-autoscaler-node-group-min-size",
            ),
            Max(
                "metadata.annotations:machine.openshift.io/cluster-api-autoscaler-node-group-max-size",
            ),
            Label("node-role.kubernetes.io/worker", ""),
            Labels("spec.template.spec.metadata.labels"),
            Taints("spec.template.spec.taints"),
            If(
                "spec.template.spec.providerSpec.value.kind",
                &["AWSMachineProviderConfig"],
                &[
                    Types("spec.template.spec.providerSpec.value.instanceType"),
                    Zones("spec.template.spec.providerSpec.value.placement.availabilityZone"),
                    LabelAt(
                        "topology.kubernetes.io/region",
                        "spec.template.spec.providerSpec.value.placement.region",
                    ),
                    AWS,
                ],
            ),
            If(
                "spec.template.spec.providerSpec.value.kind",
                &["GCPMachineProviderSpec"],
                &[
                    Unless(
                        "spec.template.spec.providerSpec.value.gpus",
                        &[Types("spec.template.spec.providerSpec.value.machineType")],
                    ),
                    Zones("spec.template.spec.providerSpec.value.zone"),
                    LabelAt(
                        "topology.kubernetes.io/region",
                        "spec.template.spec.providerSpec.value.region",
                    ),
                ],
            ),
            Types("spec.template.spec.providerSpec.value.vmSize"),
            Capacity("cpu", "spec.template.spec.providerSpec.value.numCPUs", ""),
            Capacity(
                "memory",
                "spec.template.spec.providerSpec.value.memoryMiB",
                "Mi",
            ),
            UnknownLabels(&["*.openshift.io/*"]),
            UsualName("worker"),
            ControlPlaneElsewhere("node-role.kubernetes.io/master"),
        ],
    },
    Layout {
        group: "autoscaling.openshift.io",
        kinds: &["MachineAutoscaler"],
        role: Role::AddsTo("spec.scaleTargetRef.name"),
        facts: &[Min("spec.minReplicas"), Max("spec.maxReplicas")],
    },
];
