//! CSINodes, which say which storage drivers a node has and how many volumes each attaches.

use super::Inventory;
use super::pool::VolumeLimits;
use super::pool_file::named;
use crate::manifest::references::Target;
use crate::yaml::Node;

impl Inventory {
    pub(super) fn read_csi_node(&mut self, root: Node<'_>) {
        let mut limits = VolumeLimits::new();
        for driver in root.at("spec.drivers").items() {
            let Some(name) = driver.get("name").text() else {
                continue;
            };
            let count = driver.at("allocatable.count");
            if let Some(most) = count.integer().and_then(|most| u64::try_from(most).ok()) {
                limits.insert(name.to_string(), (most, count.place()));
            }
            if self.node_drivers.insert(name.to_string()) {
                self.objects.push(named(Target::CsiDriver, name));
            }
        }
        let node = root.at("metadata.name").str().unwrap_or_default();
        self.csi_nodes.insert(node.to_owned(), limits);
    }

    /// A CSINode has the name of its node, which may come later or in another file.
    pub(super) fn give_nodes_their_limits(&mut self) {
        for node in self.pools.iter_mut().filter(|pool| pool.is_node) {
            if let Some(limits) = self.csi_nodes.remove(&node.name) {
                node.volume_limits = limits;
            }
        }
    }

    pub(crate) fn has_volume_limits(&self) -> bool {
        self.pools.iter().any(|pool| !pool.volume_limits.is_empty())
    }
}
