//! What an instance type says of a node.

mod reserved;
mod table;

use std::collections::BTreeMap;

pub(super) use table::{Cloud, InstanceType};

use super::pool::{Machine, NodeLabel, Pool, Size};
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
    /// What is advertised bounds each size, and the cloud's formula estimates it.
    pub(super) fn machine(&self, span: Span, max_pods: Option<i128>) -> Machine {
        let mebibytes = |count: i128| Quantity::from_units(count << 20);
        let most_memory = mebibytes(self.mebibytes + if self.is_rounded { 1023 } else { 0 });
        let cpu = Quantity::from_millis(self.likely_millicores());
        let mut allocatable = BTreeMap::from([
            (
                "cpu".to_owned(),
                Size {
                    likely: cpu,
                    most: Some(Quantity::from_units(self.cores)),
                    span,
                },
            ),
            (
                "memory".to_owned(),
                Size {
                    likely: mebibytes(self.likely_mebibytes(max_pods)),
                    most: Some(most_memory),
                    span,
                },
            ),
        ]);
        if let Some(pods) = self.likely_pods() {
            allocatable.insert(
                "pods".to_owned(),
                Size {
                    likely: Quantity::from_units(pods),
                    most: None,
                    span,
                },
            );
        }
        for (device, count) in self.devices() {
            allocatable.insert(
                device.to_owned(),
                Size::exactly(Quantity::from_units(count), span),
            );
        }
        let labels = [(INSTANCE_TYPE, self.name), (ARCH, self.arch)];
        Machine {
            labels: labels
                .map(|(key, value)| (key.to_owned(), NodeLabel::is(value, span)))
                .into(),
            allocatable,
        }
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
        if types.is_empty() || !types.iter().all(|name| names::is_label_value(name)) {
            self.machines = vec![Machine::default()];
            return self.doubt_resources(["*/*"]);
        }
        for name in types {
            let listed = InstanceType::find(name);
            let mut machine = listed.map_or_else(
                || unlisted(name),
                |listed| listed.machine(name.span, max_pods),
            );
            // What the pool states is better than what a table says.
            machine
                .labels
                .retain(|key, _| key == INSTANCE_TYPE || !self.labels.contains_key(key));
            self.machines.push(machine);
            match listed {
                Some(listed) => self.doubt_resources(listed.uncounted()),
                None => self.doubt_resources(["*/*"]),
            }
        }
    }
}

fn unlisted(name: &Text) -> Machine {
    Machine {
        labels: [(
            INSTANCE_TYPE.to_owned(),
            NodeLabel::is(name.as_str(), name.span),
        )]
        .into(),
        ..Machine::default()
    }
}

impl Machine {
    pub(super) fn type_name(&self) -> Option<&str> {
        self.labels.get(INSTANCE_TYPE)?.only()
    }
}
