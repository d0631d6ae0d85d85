//! Whether an inventory has all the NodePools of its cluster, and all the nodes beside them.

use super::{POOL_LABEL, Presence};
use crate::inventory::Inventory;
use crate::inventory::pool::Pool;
use crate::source::Span;

impl Inventory {
    /// It may be called again as more is learnt.
    pub(in crate::inventory) fn settle_openness(&mut self) {
        if !self.open || self.karpenter.leaves_open {
            self.open = self.lacks_node_pools();
            self.karpenter.leaves_open = self.open;
        }
    }

    /// It would be closed if it had all the NodePools.
    pub(crate) fn is_open_for_node_pools(&self) -> bool {
        self.karpenter.leaves_open
    }

    /// Karpenter may launch nodes of a NodePool that is not given.
    fn lacks_node_pools(&self) -> bool {
        let karpenter = &self.karpenter;
        let any = |test: fn(&Pool) -> bool| self.pools.iter().any(test);
        let has_own = any(|pool| pool.offering.is_some() && !pool.is_built_in());
        let has_strays = any(|pool| pool.offering.is_none() && pool.is_of_karpenter());
        let lacks_built_in =
            any(Pool::is_of_auto_mode) && !any(Pool::is_built_in) && karpenter.built_in.is_none();
        lacks_built_in
            || (self.runs_karpenter() && (has_strays || !(has_own || karpenter.has_deletions)))
    }

    pub(in crate::inventory) fn runs_karpenter(&self) -> bool {
        self.karpenter.presence == Presence::Shown
            || self
                .pools
                .iter()
                .any(|pool| pool.is_node && pool.is_of_karpenter())
    }

    /// Karpenter itself runs somewhere else, so the cluster has nodes that the inventory lacks.
    pub(crate) fn has_only_node_pools(&self) -> bool {
        let is_node_pool = |pool: &Pool| pool.offering.is_some() && !pool.is_of_auto_mode();
        let lost = self.lost.iter().flat_map(|lost| &lost.pools);
        !self.pools.is_empty() && self.pools.iter().chain(lost).all(is_node_pool)
    }

    /// The cluster's manifests install it. A pool file that describes its nodes is taken at its word.
    pub(crate) fn note_karpenter(&mut self) {
        if self.karpenter.presence == Presence::NotShown
            && !self.pools.iter().any(Pool::is_of_karpenter)
        {
            self.karpenter.presence = Presence::Shown;
            self.settle_openness();
        }
    }

    pub(crate) fn node_pool_names(&self) -> impl Iterator<Item = &str> {
        self.offerings()
            .filter_map(|(pool, _)| pool.value(POOL_LABEL))
    }

    /// A change deletes this NodePool, and Karpenter then deletes the nodes that a dump shows of it.
    pub(crate) fn delete_node_pool(&mut self, name: &str) {
        self.pools
            .retain(|pool| pool.value(POOL_LABEL) != Some(name));
        self.karpenter.has_deletions = true;
        self.settle_openness();
    }

    /// Each NodePool that can launch no node, with the line at fault and the reason.
    pub(crate) fn idle_node_pools(&self) -> impl Iterator<Item = (&Pool, Span, &'static str)> {
        self.offerings().filter_map(|(pool, offering)| {
            offering.obstacle.map(|(span, reason)| (pool, span, reason))
        })
    }
}
