//! A cluster's PersistentVolumes, sorted so that a claim finds those that suit it without a look at each.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::manifest::catalog::Deployed;
use crate::manifest::labels::{LabelSelector, Operator};
use crate::manifest::storage::{Claim, StorageCapacity, Volume};
use crate::manifest::{Body, Object};

pub(crate) type KnownVolume<'a> = (&'a Object, &'a Volume);

index_vec::define_index_type! {
    /// A volume, by its place in a [`VolumeIndex`].
    pub(crate) struct VolumeId = u32;
}

#[derive(Default)]
pub(crate) struct VolumeIndex<'a> {
    /// Volumes that differ at most in size, labels and place stand together, smallest first.
    pub volumes: index_vec::IndexVec<VolumeId, KnownVolume<'a>>,
    /// The runs of such volumes that are kept for no claim, by class.
    free: FxHashMap<&'a str, Vec<Range<VolumeId>>>,
    /// Those volumes by class and label. A value that is not known is left out of the key.
    by_label: FxHashMap<(&'a str, &'a str, Option<&'a str>), Vec<VolumeId>>,
    /// By the name of the claim that they are kept for.
    kept: FxHashMap<&'a str, Vec<VolumeId>>,
    /// The same, by that name less any digits at its end.
    kept_by_stem: FxHashMap<&'a str, Vec<VolumeId>>,
    /// In the order of the input.
    by_class: FxHashMap<&'a str, Vec<KnownVolume<'a>>>,
    /// By class, largest first.
    pub capacities: FxHashMap<&'a str, Vec<&'a StorageCapacity>>,
    /// How many workloads name each claim.
    users: FxHashMap<(&'a str, &'a str), usize>,
    /// The start of the names of the claims that StatefulSets make, with the namespace.
    made: FxHashSet<(&'a str, String)>,
}

/// The volumes that suit a claim.
#[derive(Clone, Default)]
pub(crate) struct Volumes<'a> {
    all: &'a [KnownVolume<'a>],
    /// Each is one volume, or reaches to the end of its run.
    pub ranges: Vec<Range<VolumeId>>,
}

fn stem(claim: &str) -> &str {
    claim.trim_end_matches(|last: char| last.is_ascii_digit())
}

fn ids(range: &Range<VolumeId>) -> impl DoubleEndedIterator<Item = VolumeId> + use<> {
    (range.start.index()..range.end.index()).map(VolumeId::new)
}

impl<'a> VolumeIndex<'a> {
    /// The manifests come first, since a volume there replaces one that the cluster has.
    pub(crate) fn new(objects: impl Iterator<Item = Deployed<'a>>) -> Self {
        let mut index = Self::default();
        let mut in_manifests = FxHashSet::default();
        let mut seen = FxHashSet::default();
        for deployed in objects {
            let object = deployed.object;
            match &object.body {
                Body::Volume(volume) if seen.insert(std::ptr::from_ref(object)) => {
                    let name = object.meta.name.as_str();
                    if deployed.unit.is_some() {
                        in_manifests.insert(name);
                    } else if in_manifests.contains(name) {
                        continue;
                    }
                    index.volumes.push((object, volume));
                    index
                        .by_class
                        .entry(&volume.class)
                        .or_default()
                        .push((object, volume));
                }
                Body::StorageCapacity(capacity) => index
                    .capacities
                    .entry(&capacity.class)
                    .or_default()
                    .push(capacity),
                Body::Workload(workload) => {
                    for name in &workload.pod.claim_names {
                        *index.users.entry((deployed.namespace, name)).or_default() += 1;
                    }
                    let stems = workload
                        .claim_templates
                        .iter()
                        .map(|template| template.stem_in(&object.meta.name));
                    index
                        .made
                        .extend(stems.map(|stem| (deployed.namespace, stem)));
                }
                _ => {}
            }
        }
        index.sort_volumes();
        for capacities in index.capacities.values_mut() {
            capacities.sort_by_key(|capacity| std::cmp::Reverse(capacity.size()));
        }
        index
    }

    fn sort_volumes(&mut self) {
        let kind = |volume: &'a Volume| {
            let modes: Vec<_> = volume.modes.iter().map(|mode| mode.as_str()).collect();
            (
                volume.kept_for.is_some(),
                volume.class.as_str(),
                volume.is_block,
                modes,
                volume.size.is_some(),
            )
        };
        self.volumes
            .raw
            .sort_by_cached_key(|&(_, volume)| (kind(volume), volume.size));
        let mut start = VolumeId::new(0);
        for run in self.volumes.raw.chunk_by(|a, b| kind(a.1) == kind(b.1)) {
            let range = start..start + run.len();
            start = range.end;
            if run[0].1.kept_for.is_none() {
                self.free.entry(&run[0].1.class).or_default().push(range);
            }
        }
        for (id, &(_, volume)) in self.volumes.iter_enumerated() {
            let Some(claim) = &volume.kept_for else {
                for label in &volume.labels {
                    let key = (
                        volume.class.as_str(),
                        label.key.as_str(),
                        label.value.known(),
                    );
                    self.by_label.entry(key).or_default().push(id);
                }
                continue;
            };
            self.kept.entry(&claim.name).or_default().push(id);
            self.kept_by_stem
                .entry(stem(&claim.name))
                .or_default()
                .push(id);
        }
    }

    /// The runs that a range of [`Volumes`] can reach to the end of.
    pub(crate) fn runs(&self) -> impl Iterator<Item = &Range<VolumeId>> {
        self.free.values().flatten()
    }

    pub(super) fn of_class(&self, class: &str) -> &[KnownVolume<'a>] {
        self.by_class.get(class).map_or(&[], Vec::as_slice)
    }

    pub(super) fn has_free(&self, class: &str) -> bool {
        self.free.contains_key(class)
    }

    pub(super) fn kept_for(&self, claim: &str) -> &[VolumeId] {
        self.kept.get(claim).map_or(&[], Vec::as_slice)
    }

    /// Those that are kept for the claims of a StatefulSet's template, whose names start so.
    pub(super) fn kept_for_stem(&self, stem: &str) -> &[VolumeId] {
        self.kept_by_stem.get(stem).map_or(&[], Vec::as_slice)
    }

    /// The free volumes of a class, and those of `kept`, that suit the claim.
    pub(super) fn suiting(&'a self, claim: &Claim, class: &str, kept: &[VolumeId]) -> Volumes<'a> {
        let suits = |id: &VolumeId| self.volumes[*id].1.misfit(claim).is_none();
        let mut ranges: Vec<_> = kept
            .iter()
            .copied()
            .filter(suits)
            .map(|id| id..id + 1)
            .collect();
        if let Some(selector) = &claim.selector {
            let selected = self.selectable(class, selector).into_iter().filter(suits);
            ranges.extend(selected.map(|id| id..id + 1));
        } else {
            for run in self.free.get(class).into_iter().flatten() {
                let unsuited = self.volumes[run.clone()]
                    .raw
                    .partition_point(|(_, volume)| volume.misfit(claim).is_some());
                if run.start + unsuited < run.end {
                    ranges.push(run.start + unsuited..run.end);
                }
            }
        }
        Volumes {
            all: &self.volumes.raw,
            ranges,
        }
    }

    /// The free volumes of a class that may pass the selector's narrowest list of values, in order.
    fn selectable(&self, class: &str, selector: &LabelSelector) -> Vec<VolumeId> {
        // With this shorter lifetime, the map takes a name of any.
        let by_label: &FxHashMap<(&str, &str, Option<&str>), Vec<VolumeId>> = &self.by_label;
        let mut choices = Vec::new();
        for own in &selector.requirements {
            if own.test == Some(Operator::In)
                && own.values.iter().all(|value| value.known().is_some())
            {
                let values = own.values.iter().map(|value| value.known()).chain([None]);
                let lists =
                    values.filter_map(|value| by_label.get(&(class, own.key.as_str(), value)));
                choices.push(lists.collect::<Vec<_>>());
            }
        }
        let size = |lists: &Vec<&Vec<VolumeId>>| lists.iter().map(|list| list.len()).sum::<usize>();
        let Some(lists) = choices.into_iter().min_by_key(size) else {
            return self
                .free
                .get(class)
                .into_iter()
                .flatten()
                .flat_map(ids)
                .collect();
        };
        let mut found: Vec<_> = lists.into_iter().flatten().copied().collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    pub(super) fn has_one_user(&self, namespace: &str, claim: &str) -> bool {
        // With this shorter lifetime, the map takes a name of any.
        let users: &FxHashMap<(&str, &str), usize> = &self.users;
        users.get(&(namespace, claim)) == Some(&1)
            && !self.is_made_by_stateful_set(namespace, claim)
    }

    /// A StatefulSet makes claims such as `data-db-0`.
    pub(crate) fn is_made_by_stateful_set(&self, namespace: &str, claim: &str) -> bool {
        let made: &FxHashSet<(&str, String)> = &self.made;
        made.contains(&(namespace, stem(claim).to_owned()))
    }
}

impl<'a> Volumes<'a> {
    pub(crate) fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.ranges
            .iter()
            .map(|range| range.end.index() - range.start.index())
            .sum()
    }

    pub(crate) fn get(&self, id: VolumeId) -> KnownVolume<'a> {
        self.all[id.index()]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = KnownVolume<'a>> {
        self.ranges.iter().flat_map(ids).map(|id| self.get(id))
    }

    pub(crate) fn first(&self) -> Option<KnownVolume<'a>> {
        self.iter().next()
    }
}
