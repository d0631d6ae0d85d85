//! What an instance type says of a node.

mod reserved;
mod table;

pub(super) use reserved::Estimator;
use reserved::mebibytes;
pub(super) use table::{Cloud, InstanceType};

use super::pool::{Labels, Machine, NodeLabel, Pool, Size, Sizes};
use super::sizing::Kubelet;
use crate::manifest::names::{self, ARCH, INSTANCE_TYPE};
use crate::manifest::quantity::Quantity;
use crate::source::Span;
use crate::yaml::Text;

/// Devices that the tables do not count, by the start of a type's name.
const UNCOUNTED: [(&str, &str); 7] = [
    ("dl1.", "habana.ai/*"),
    ("Standard_DC", "*/sgx*"),
    ("Standard_DC", "sgx.intel.com/*"),
    ("Standard_H", "rdma/*"),
    ("Standard_ND", "rdma/*"),
    ("Standard_NP", "xilinx.com/*"),
    ("vt1.", "xilinx.com/*"),
];

impl InstanceType {
    pub(super) fn labels(&self, span: Span) -> Labels {
        let labels = [(INSTANCE_TYPE, self.name), (ARCH, self.arch)];
        labels
            .map(|(key, value)| (key.to_owned(), NodeLabel::is(value, span)))
            .into()
    }

    /// What is advertised bounds each size, and the kubelet's settings give the estimate.
    pub(super) fn sizes(&self, kubelet: &Kubelet, estimator: Estimator, span: Span) -> Sizes {
        let most_memory = mebibytes(self.mebibytes + if self.is_rounded { 1023 } else { 0 });
        let mut sizes = Sizes::new();
        let mut add = |resource: &str, likely, most| {
            sizes.insert(resource.to_owned(), Size { likely, most, span });
        };
        add(
            "cpu",
            self.likely_cpu(kubelet),
            Some(Quantity::from_units(self.cores)),
        );
        add(
            "memory",
            self.likely_memory(kubelet, estimator),
            Some(most_memory),
        );
        if let Some(pods) = self.likely_pods(kubelet) {
            add(
                "pods",
                Quantity::from_units(pods),
                kubelet.max_pods.map(Quantity::from_units),
            );
        }
        if let Some(disk) = self.likely_disk(kubelet) {
            add("ephemeral-storage", disk, None);
        }
        for (device, count) in self.devices() {
            let count = Quantity::from_units(count);
            add(device, count, Some(count));
        }
        sizes
    }

    /// Patterns for the resources that it may have besides those of its machine.
    pub(super) fn uncounted(&self) -> impl Iterator<Item = &'static str> {
        let by_name = UNCOUNTED
            .iter()
            .filter(|(start, _)| self.name.starts_with(start))
            .map(|&(_, pattern)| pattern);
        let slices = self
            .number("nvidia.com/gpu")
            .map(|_| ["nvidia.com/mig-*", "nvidia.com/gpu.*"]);
        let older_name = self
            .number("aws.amazon.com/neuron")
            .map(|_| "aws.amazon.com/neurondevice");
        by_name
            .chain(slices.into_iter().flatten())
            .chain(older_name)
    }
}

impl Pool {
    /// Gives it a machine of each type. With none, or with one that is not spelt out, nothing is known of its machine.
    pub(super) fn set_types(&mut self, types: &[Text], max_pods: Option<i128>) {
        let mut kubelet = self.sizing.kubelet.clone();
        kubelet.max_pods = max_pods.filter(|&pods| pods > 0).or(kubelet.max_pods);
        if types.is_empty() || !types.iter().all(|name| names::is_label_value(name)) {
            self.machines = vec![Machine::new(
                Labels::new(),
                unlisted_sizes(&kubelet, self.span),
            )];
            return self.doubt_resources(["*/*"]);
        }
        for name in types {
            let Some(listed) = InstanceType::find(name) else {
                let label = (
                    INSTANCE_TYPE.to_owned(),
                    NodeLabel::is(name.as_str(), name.span),
                );
                self.machines.push(Machine::new(
                    [label].into(),
                    unlisted_sizes(&kubelet, name.span),
                ));
                self.doubt_resources(["*/*"]);
                continue;
            };
            let mut labels = listed.labels(name.span);
            // What the pool states is better than what a table says.
            labels.retain(|key, _| key == INSTANCE_TYPE || !self.labels.contains_key(key));
            let sizes = listed.sizes(&kubelet, Estimator::Cloud, name.span);
            self.machines.push(Machine::new(labels, sizes));
            self.doubt_resources(listed.uncounted());
        }
    }
}

/// What is known of a type that no table lists.
pub(super) fn unlisted_sizes(kubelet: &Kubelet, span: Span) -> Sizes {
    let size = |pods| {
        (
            "pods".to_owned(),
            Size::exactly(Quantity::from_units(pods), span),
        )
    };
    kubelet.max_pods.map(size).into_iter().collect()
}

impl Machine {
    pub(super) fn type_name(&self) -> Option<&str> {
        self.labels.get(INSTANCE_TYPE)?.only()
    }
}
