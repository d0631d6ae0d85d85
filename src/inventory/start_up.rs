//! What changes on a node as it starts: taints that an agent takes off, and what its user data may add.

use super::pool::Pool;
use crate::manifest::taint::Taint;

/// Taints that are put on a new node for an agent to take off once it is ready, by a part of their keys.
const STARTUP_TAINTS: [&str; 7] = [
    // Cilium's Documentation/installation/taints.rst, and the guides of the EBS, EFS, FSx and S3 drivers.
    "/agent-not-ready",
    // Istio's untaint controller.
    "cni.istio.io/not-ready",
    // The Node Readiness Controller, as in Karpenter's pkg/scheduling/taints.go.
    "readiness.k8s.io/",
    // Cluster Autoscaler's FAQ.md.
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    // Removed by the cloud controller manager, and by Cluster API.
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cluster.x-k8s.io/uninitialized",
];

/// What a word in a node's user data may set, in any case of letters.
type Setting = (&'static [&'static str], fn(&mut Pool));

/// The kubelet's flags and fields, and the settings of Bottlerocket.
const SETTINGS: [Setting; 5] = [
    (&["node-labels"], |pool| pool.doubt_labels(["*"])),
    (
        &["register-with-taints", "registerwithtaints", "node-taints"],
        |pool| pool.taints_open = true,
    ),
    (&["hugepage"], |pool| pool.doubt_resources(["hugepages-*"])),
    (&["max-pods", "maxpods"], Pool::doubt_max_pods),
    (
        &[
            "device-sharing-strategy",
            "device-partitioning-strategy",
            "time-slicing",
            "timeslicing",
        ],
        Pool::doubt_gpu_count,
    ),
];

impl Taint {
    pub(crate) fn is_for_startup(&self) -> bool {
        STARTUP_TAINTS.iter().any(|part| self.key.contains(part))
    }
}

impl Pool {
    /// Its machines must have been set.
    pub(super) fn allow_for_user_data(&mut self, user_data: &str) {
        let text = user_data.to_lowercase();
        for (words, doubt) in SETTINGS {
            if words.iter().any(|word| text.contains(word)) {
                doubt(self);
            }
        }
    }

    /// Its machines and its image must have been set.
    pub(super) fn allow_for_unseen_user_data(&mut self, image: Option<&str>) {
        self.doubt_labels(["*"]);
        self.doubt_resources(["hugepages-*"]);
        // Only this image runs NVIDIA's device plugin itself, as its user data says.
        if image.is_some_and(|image| image.to_lowercase().starts_with("bottlerocket")) {
            self.doubt_gpu_count();
        }
    }

    pub(super) fn doubt_max_pods(&mut self) {
        if self.sizing.kubelet.max_pods.is_none() {
            self.forget_size("pods");
        }
    }

    /// Time-slicing and partitioning make several of each GPU.
    pub(super) fn doubt_gpu_count(&mut self) {
        if self.has_resource("nvidia.com/gpu") {
            self.forget_size("nvidia.com/gpu");
        }
    }
}
