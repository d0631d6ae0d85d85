//! What the readers of declared pools share: a value that is not spelt out leaves its part of the pool unknown.

use super::dump::bad_taint;
use super::pool::{NodeLabel, Pool, Size};
use crate::fatal::Result;
use crate::manifest::names::{self, OS, ZONE};
use crate::manifest::quantity::Quantity;
use crate::manifest::taint::Taint;
use crate::source::Span;
use crate::yaml::{Node, Text};

/// What AWS's controllers and drivers put on any node.
pub(super) const AWS_LABELS: [&str; 4] = [
    "k8s.io/cloud-provider-aws",
    "topology.k8s.aws/*",
    "topology.ebs.csi.aws.com/zone",
    "vpc.amazonaws.com/*",
];

/// From NVIDIA/gpu-operator and ROCm/k8s-device-plugin.
const DEVICE_LABELS: [(&str, &str); 2] = [
    ("nvidia.com/gpu", "nvidia.com/*"),
    ("amd.com/gpu", "*amd.com/*"),
];
/// These pick a node's time-slicing or partitions.
const GPU_SHARING_LABELS: [&str; 2] = ["nvidia.com/device-plugin.config", "nvidia.com/mig.config"];

fn add_new<'a>(patterns: &mut Vec<String>, more: impl IntoIterator<Item = &'a str>) {
    for pattern in more {
        if !patterns.iter().any(|own| own == pattern) {
            patterns.push(pattern.to_owned());
        }
    }
}

impl Pool {
    pub(super) fn named(name: &Text) -> Self {
        Self {
            name: name.to_string(),
            span: name.span,
            ..Self::default()
        }
    }

    pub(super) fn doubt_labels<'a>(&mut self, patterns: impl IntoIterator<Item = &'a str>) {
        add_new(&mut self.unknown_labels, patterns);
    }

    pub(super) fn doubt_resources<'a>(&mut self, patterns: impl IntoIterator<Item = &'a str>) {
        add_new(&mut self.unknown_resources, patterns);
    }

    /// Each node has one of the values. No placeholder is a valid key or value, so those become unknown.
    pub(super) fn choose_label<'a>(
        &mut self,
        key: &str,
        values: impl IntoIterator<Item = &'a str>,
        span: Span,
    ) {
        if !names::is_label_key(key) {
            return self.doubt_labels(["*"]);
        }
        let mut values: Vec<_> = values.into_iter().map(str::to_owned).collect();
        values.sort();
        values.dedup();
        if !values.iter().all(|value| names::is_label_value(value)) {
            values.clear();
        }
        self.labels
            .insert(key.to_owned(), NodeLabel { values, span });
    }

    pub(super) fn set_label(&mut self, key: &str, value: Option<&Text>) {
        self.choose_label(
            key,
            value.map(Text::as_str),
            value.map_or(self.span, |value| value.span),
        );
    }

    pub(super) fn set_zones(&mut self, zones: &[Text]) {
        if let Some(first) = zones.first() {
            self.choose_label(ZONE, zones.iter().map(Text::as_str), first.span);
        }
    }

    /// From the name of an image or its family. Without one, the nodes run Linux.
    pub(super) fn set_os(&mut self, image: Option<&Text>) {
        let is_windows = image.is_some_and(|image| image.to_lowercase().starts_with("windows"));
        let is_known = image.is_none_or(|image| image.known().is_some());
        let os = is_known.then_some(if is_windows { "windows" } else { "linux" });
        self.choose_label(OS, os, image.map_or(self.span, |image| image.span));
    }

    pub(super) fn set_size(&mut self, resource: &str, quantity: Quantity, span: Span) {
        for machine in &mut self.machines {
            machine
                .allocatable
                .insert(resource.to_owned(), Size::exactly(quantity, span));
        }
    }

    /// It may have any amount of the resource.
    pub(super) fn forget_size(&mut self, resource: &str) {
        for machine in &mut self.machines {
            if machine.allocatable.contains_key(resource) {
                machine.allocatable.remove(resource);
            }
        }
        self.doubt_resources([resource]);
    }

    pub(super) fn set_max_pods(&mut self, max_pods: Option<(i128, Span)>) {
        if let Some((pods, span)) = max_pods.filter(|&(pods, _)| pods > 0) {
            self.set_size("pods", Quantity::from_units(pods), span);
        }
    }

    pub(super) fn add_taint(&mut self, taint: Taint) {
        if !self
            .taints
            .iter()
            .any(|own| own.key == taint.key && own.effect == taint.effect)
        {
            self.taints.push(taint);
        }
    }

    pub(super) fn read_labels(&mut self, labels: Node<'_>) {
        if labels.is_placeholder() {
            self.doubt_labels(["*"]);
        }
        for entry in labels.entries() {
            // An unquoted `{{ x }}` reads as a mapping.
            let value = entry
                .children()
                .next()
                .is_none()
                .then(|| entry.str().unwrap_or_default());
            self.choose_label(entry.name(), value, entry.place());
        }
    }

    /// A list of Kubernetes' taints, or eksctl's older mapping of keys to `value:Effect`.
    pub(super) fn read_taints(&mut self, taints: Node<'_>) -> Result<()> {
        self.taints_open |= taints.is_placeholder();
        for item in taints.children() {
            let taint = match item.str() {
                Some(rest) if rest.contains(':') => {
                    Taint::parse(&format!("{}={rest}", item.name()), item.place())
                }
                Some(effect) => Taint::new(item.name(), "", effect, item.place()),
                None => Taint::read(item),
            };
            match item.placeholder() {
                Some(_) => self.taints_open = true,
                None => self.add_taint(taint.ok_or_else(|| bad_taint(item.place()))?),
            }
        }
        Ok(())
    }

    /// What EKS adds to any node group. Its machines must have been set.
    pub(super) fn join_eks(&mut self) {
        self.doubt_labels(AWS_LABELS);
        if self.labels.get(OS).and_then(NodeLabel::only) != Some("linux") {
            self.doubt_resources(["vpc.amazonaws.com/PrivateIPv4Address"]);
        }
        self.doubt_device_labels();
    }

    /// What EKS adds to a managed node group.
    pub(super) fn join_managed_eks(&mut self, name: Option<&Text>, capacity_type: Option<&Text>) {
        self.set_label("eks.amazonaws.com/nodegroup", name);
        self.set_label("eks.amazonaws.com/capacityType", capacity_type);
        self.doubt_labels([
            "eks.amazonaws.com/nodegroup-image",
            "eks.amazonaws.com/sourceLaunchTemplate*",
        ]);
    }

    /// The vendors' operators label the nodes that have their GPUs, and take orders from labels too.
    pub(super) fn doubt_device_labels(&mut self) {
        for (device, labels) in DEVICE_LABELS {
            if self.has_resource(device) || self.may_have_resource(device) {
                self.doubt_labels([labels, "feature.node.kubernetes.io/*"]);
            }
        }
        if GPU_SHARING_LABELS
            .iter()
            .any(|&key| self.labels.contains_key(key))
        {
            self.doubt_gpu_count();
        }
    }

    pub(super) fn has_resource(&self, resource: &str) -> bool {
        self.machines
            .iter()
            .any(|machine| machine.allocatable.contains_key(resource))
    }
}
