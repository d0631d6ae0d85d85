//! What can be seen of the pods of a kind that no table describes.

use super::Head;
use crate::manifest::lifetime::Lifetime;
use crate::manifest::pod::Pod;
use crate::manifest::workload::{Form, Workload};
use crate::yaml::Node;

/// Kinds whose controller installs workloads from somewhere else, by API group.
const INSTALLERS: [(&str, &str); 14] = [
    ("operators.coreos.com", "Subscription"),
    ("olm.operatorframework.io", "ClusterExtension"),
    ("helm.cattle.io", "HelmChart"),
    ("helm.k0sproject.io", "Chart"),
    ("helm.fluxcd.io", "HelmRelease"),
    ("helm.crossplane.io", "Release"),
    ("pkg.crossplane.io", "Provider"),
    ("pkg.crossplane.io", "Function"),
    ("kappctrl.k14s.io", "App"),
    ("packaging.carvel.dev", "PackageInstall"),
    ("fleet.cattle.io", "GitRepo"),
    ("install.istio.io", "IstioOperator"),
    ("addons.cluster.x-k8s.io", "HelmChartProxy"),
    ("fluxcd.controlplane.io", "FluxInstance"),
];

/// The ends of the API groups whose objects describe, match or patch pods or nodes, and run none.
const NO_PODS: [&str; 22] = [
    ".k8s.io",
    "kyverno.io",
    "gatekeeper.sh",
    "kubewarden.io",
    "kuttl.dev",
    "apiextensions.crossplane.io",
    "kro.run",
    "toolkit.fluxcd.io",
    "karpenter.sh",
    "cluster.x-k8s.io",
    "kueue.x-k8s.io",
    "machine.openshift.io",
    "machineconfiguration.openshift.io",
    "performance.openshift.io",
    "sriovnetwork.openshift.io",
    "nmstate.io",
    "nfd.k8s-sigs.io",
    "capsule.clastix.io",
    "cilium.io",
    "metallb.io",
    "eksctl.io",
    "skaffold",
];

pub(crate) enum UnknownPods {
    /// The pod templates that it holds.
    Templates(Vec<Workload>),
    /// It says where pods go, and nothing else of them.
    Placement,
    /// It installs workloads.
    Installed,
}

/// Nothing, if there is no sign that the object runs pods.
pub(crate) fn pods_of(head: Head<'_>) -> Option<UnknownPods> {
    if INSTALLERS.contains(&(head.group, head.kind)) {
        return Some(UnknownPods::Installed);
    }
    if !head.group.contains('.') || NO_PODS.iter().any(|end| head.group.ends_with(end)) {
        return None;
    }
    let mut search = Search::default();
    for entry in head
        .root
        .entries()
        .filter(|entry| !matches!(entry.name(), "metadata" | "status"))
    {
        search.visit(entry, head.root, entry.name());
    }
    if search.templates.is_empty() {
        return search.has_placement.then_some(UnknownPods::Placement);
    }
    Some(UnknownPods::Templates(search.templates))
}

#[derive(Default)]
struct Search {
    templates: Vec<Workload>,
    has_placement: bool,
}

impl Search {
    fn visit(&mut self, node: Node<'_>, parent: Node<'_>, path: &str) {
        if is_pod_spec(node) {
            let metadata = if node.name() == "spec" && path != "spec" {
                parent.get("metadata")
            } else {
                node.absent()
            };
            let pod = Pod {
                labels_open: true,
                ..Pod::read(metadata, |field| node.get(field))
            };
            // Nothing says how many pods there are, or for how long, so they hold no room.
            let lifetime = Lifetime::Apart;
            self.templates.push(Workload {
                pod,
                form: Form::Custom,
                part: path.to_owned(),
                lifetime,
                ..Workload::default()
            });
            return;
        }
        self.has_placement |= is_placement(node);
        let has_children = |child: &Node<'_>| child.children().next().is_some();
        for entry in node.entries().filter(has_children) {
            self.visit(entry, node, &format!("{path}.{}", entry.name()));
        }
        for (index, item) in node
            .items()
            .enumerate()
            .filter(|(_, item)| has_children(item))
        {
            self.visit(item, node, &format!("{path}[{index}]"));
        }
    }
}

/// An operator may supply the image, but then the spec stands in a template.
fn is_pod_spec(node: Node<'_>) -> bool {
    let is_container = |item: Node<'_>| {
        item.get("image").str().is_some()
            || (node.name() == "spec" && item.get("name").str().is_some())
    };
    node.get("containers").items().any(is_container)
}

/// Other kinds use the same words for label selectors and the like, so the shape must be a pod's.
fn is_placement(node: Node<'_>) -> bool {
    match node.name() {
        "nodeSelector" => {
            node.entries().next().is_some() && node.entries().all(|label| label.str().is_some())
        }
        "nodeAffinity" | "podAffinity" | "podAntiAffinity" => node
            .entries()
            .any(|entry| entry.name().ends_with("DuringExecution")),
        "tolerations" => node
            .items()
            .any(|item| item.get("key").exists() || item.get("operator").exists()),
        "topologySpreadConstraints" => node.items().any(|item| item.get("topologyKey").exists()),
        _ => false,
    }
}
