//! Volumes: a pod must run where each of its claims can be served, on a node that attaches that many.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::fit::Fit;
use crate::inventory::classes::{Classes, Mode};
use crate::manifest::admission::Admitted;
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::admission::volume_index::{VolumeId, VolumeIndex, Volumes};
use crate::manifest::storage::StorageCapacity;
use crate::schedule::fits::Fits;
use crate::source::Span;

/// The nodes that volumes can be reached from, worked out once for all claims.
pub(crate) struct VolumeReach {
    /// For each run of volumes, by its end: the nodes near its last volume, its last two, and so on.
    runs: FxHashMap<VolumeId, (usize, OnceLock<Vec<Fits>>)>,
    /// For each class: the nodes near its largest capacity, its two largest, and so on.
    capacities: FxHashMap<String, OnceLock<Vec<Fits>>>,
}

/// Each item is the union of those up to it.
fn running_union(classes: &Classes<'_>, each: impl Iterator<Item = Fits>) -> Vec<Fits> {
    let mut any = Fits::everywhere(classes, Fit::No);
    let add = |next: Fits| {
        any = next.or(&any);
        any.clone()
    };
    each.map(add).collect()
}

pub(crate) fn near_capacity(classes: &Classes<'_>, capacity: &StorageCapacity) -> Fits {
    let Some(selector) = &capacity.nodes else {
        return Fits::everywhere(classes, Fit::No);
    };
    let each = selector
        .requirements
        .iter()
        .map(|requirement| Fits::of_requirement(classes, requirement));
    each.fold(Fits::everywhere(classes, Fit::Yes), |all, next| {
        all.and(&next)
    })
}

impl VolumeReach {
    pub(crate) fn new(index: &VolumeIndex<'_>) -> Self {
        let runs = index.runs().map(|run| {
            (
                run.end,
                (run.end.index() - run.start.index(), OnceLock::new()),
            )
        });
        let capacities = index
            .capacities
            .keys()
            .map(|&class| (class.to_owned(), OnceLock::new()));
        Self {
            runs: runs.collect(),
            capacities: capacities.collect(),
        }
    }

    pub(crate) fn near_any(&self, classes: &Classes<'_>, volumes: &Volumes<'_>) -> Fits {
        let near = |id: VolumeId| Fits::of_all(classes, &volumes.get(id).1.reach);
        let mut any = Fits::everywhere(classes, Fit::No);
        for range in &volumes.ranges {
            let count = range.end.index() - range.start.index();
            any = match self.runs.get(&range.end) {
                Some((length, unions)) => {
                    let from_the_end = (1..=*length).map(|back| near(range.end - back));
                    any.or(&unions.get_or_init(|| running_union(classes, from_the_end))[count - 1])
                }
                None => any.or(&near(range.start)),
            };
        }
        any
    }

    pub(crate) fn filter(&self, classes: &Classes<'_>, mount: &Mount<'_>) -> Option<Fits> {
        match &mount.supply {
            Supply::Bound((_, volume)) => Some(Fits::of_all(classes, &volume.reach)),
            Supply::Provisioned(spare) => Some(
                Fits::of_selector(classes, mount.class?.1.topologies.as_ref()?)
                    .or(&self.near_any(classes, spare)),
            ),
            Supply::Existing { volumes, .. }
                if classes.mode == Mode::Likely && !volumes.is_empty() =>
            {
                Some(self.near_any(classes, volumes))
            }
            // Volumes may exist outside the input.
            Supply::Existing { .. } => Some(Fits::everywhere(classes, Fit::Unknown)),
            Supply::MissingClass | Supply::Unknown => None,
        }
    }

    /// Where the claim's driver has room for it. That changes by the hour, so it is never a proof.
    pub(crate) fn by_capacity(&self, classes: &Classes<'_>, mount: &Mount<'_>) -> Option<Fits> {
        let capacities = mount.capacities?;
        let Supply::Provisioned(spare) = &mount.supply else {
            return None;
        };
        if classes.mode == Mode::Proof {
            return None;
        }
        let large_enough =
            capacities.partition_point(|capacity| capacity.size() >= mount.claim.quantity());
        let near_spare = self.near_any(classes, spare);
        if large_enough == 0 {
            return Some(near_spare);
        }
        let each = capacities
            .iter()
            .map(|capacity| near_capacity(classes, capacity));
        let unions = self
            .capacities
            .get(mount.class_name?)?
            .get_or_init(|| running_union(classes, each));
        Some(near_spare.or(&unions[large_enough - 1]))
    }
}

/// The claims that all of a workload's pods share and that have only this access mode, each with
/// the place where the mode is written.
pub(crate) fn shared_with_mode<'a>(
    workload: &'a Admitted<'a>,
    mode: &'a str,
) -> impl Iterator<Item = (&'a Mount<'a>, Span)> {
    let shared = workload.mounts.iter().filter(|mount| mount.is_shared);
    shared.filter_map(move |mount| Some((mount, mount.claim.only_mode(mode)?.span)))
}
