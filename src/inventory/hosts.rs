//! Machines that are declared one by one, as Talos and kind do it, and whose hardware is not stated.

use super::Inventory;
use super::pool::{Count, Machine, Pool, is_set_by_kubelet};
use crate::manifest::names::{HOSTNAME, OS};
use crate::yaml::Text;

/// A pool leaves these unknown by itself. One node has to say so.
const KUBELET_LABELS: [&str; 7] = [
    "kubernetes.io/arch",
    "beta.kubernetes.io/*",
    "failure-domain.beta.kubernetes.io/*",
    "node.kubernetes.io/instance-type",
    "topology.*",
    "*/zone",
    "csi.hetzner.cloud/location",
];

impl Pool {
    /// One Linux machine of any size, with any devices.
    pub(super) fn of_any_hardware(name: &Text) -> Self {
        let mut pool = Self {
            count: Count::exactly(1),
            machines: vec![Machine::default()],
            ..Self::named(name)
        };
        pool.choose_label(OS, ["linux"], name.span);
        pool.doubt_resources(["*"]);
        pool
    }

    /// Makes it the one node that goes by its name.
    pub(super) fn into_node(mut self) -> Self {
        let name = self.name.clone();
        self.is_node = true;
        if !self.labels.contains_key(HOSTNAME) {
            self.choose_label(HOSTNAME, [name.as_str()], self.span);
        }
        self.doubt_labels(KUBELET_LABELS);
        self
    }
}

impl Inventory {
    pub(super) fn add_hosts(&mut self) {
        for host in std::mem::take(&mut self.hosts) {
            self.add_host(host);
        }
    }

    /// The declaration wins over a dump's node of the same name, and learns from it what it left open.
    fn add_host(&mut self, mut host: Pool) {
        let is_same = |node: &Pool| host.is_node && node.is_node && node.name == host.name;
        let Some(place) = self.pools.iter().position(is_same) else {
            return self.pools.push(host);
        };
        let seen = self.pools.remove(place);
        for (key, label) in seen.labels {
            if host
                .labels
                .get(&key)
                .is_some_and(|own| !own.values.is_empty())
            {
                continue;
            }
            if is_set_by_kubelet(&key) || host.may_have_label(&key) {
                host.labels.insert(key, label);
            } else {
                // A person set it, or it has just been taken out of the declaration.
                host.doubt_labels([key.as_str()]);
            }
        }
        host.is_labelled_by_hand &= seen.is_labelled_by_hand;
        host.machines = seen.machines;
        host.unknown_resources = seen.unknown_resources;
        host.kubelet_version = seen.kubelet_version;
        self.pools.insert(place, host);
    }
}
