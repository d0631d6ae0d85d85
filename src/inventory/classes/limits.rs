//! A NodePool's limits count the whole of each node, however little of it the pods use.
//!
//! From `filterByRemainingResources` in kubernetes-sigs/karpenter.

use crate::inventory::pool::{Machine, Pool};

/// The most that the amounts add up to, over any nodes of these machines that stay within the pool's limits.
pub(super) fn most_within(pool: &Pool, amounts: &[(&Machine, u128)]) -> u128 {
    let by_limit = |resource: &str, limit: u128| {
        let mut by_ratio = None;
        let mut nodes = 0;
        let mut largest = 0;
        for &(machine, amount) in amounts {
            let capacity = u128::try_from(machine.capacity(resource)?.millis()).ok()?;
            by_ratio = by_ratio.max(Some(amount.checked_mul(limit)?.checked_div(capacity)?));
            nodes = nodes.max(limit / capacity);
            largest = largest.max(amount);
        }
        Some(by_ratio?.min(largest.saturating_mul(nodes)))
    };
    let limits = pool.limits.iter();
    let bounds = limits
        .filter_map(|(resource, (limit, _))| by_limit(resource, limit.millis().try_into().ok()?));
    bounds.min().unwrap_or(u128::MAX)
}
