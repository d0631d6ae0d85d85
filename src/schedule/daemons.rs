//! The room that DaemonSets take on each node before any other pod comes.

use std::borrow::Cow;
use std::sync::OnceLock;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::ClusterWorkload;
use super::conflict::stranded;
use super::filter::{Nodes, Placement};
use crate::inventory::classes::{ClassId, ClassSet, Classes};
use crate::manifest::admission::Admitted;
use crate::manifest::quantity::Quantity;
use crate::schedule::WorkloadId;
use crate::schedule::constraints::resources::{need_of, needs};

#[derive(Default)]
pub(crate) struct Daemons<'a> {
    taken: FxHashMap<&'a str, IndexVec<ClassId, Quantity>>,
    /// Each DaemonSet, by falling priority, with the classes on which it has its room.
    pub members: Vec<(WorkloadId, ClassSet)>,
    /// DaemonSets that fit some classes alone, but not beside those before them.
    pub crowded_out: Vec<(WorkloadId, ClassSet)>,
    /// Where that happens. It is the one cause to report there, so other pods are judged as if no DaemonSet ran.
    overfull: ClassSet,
}

/// The room for one resource that DaemonSets leave.
#[derive(Clone)]
pub(crate) struct Free<'s> {
    room: Cow<'s, crate::inventory::classes::Room>,
    taken: Option<&'s IndexVec<ClassId, Quantity>>,
    overlooked: Option<&'s ClassSet>,
}

/// What DaemonSets ask of each node, for advice that is given before the pods are judged together.
pub(crate) struct DaemonRequests<'a> {
    daemons: Vec<&'a Admitted<'a>>,
    /// Where each of them runs. Few runs need it.
    classes: OnceLock<Vec<ClassSet>>,
}

impl<'a> DaemonRequests<'a> {
    pub(crate) fn new(workloads: &'a [Admitted<'a>]) -> Self {
        Self {
            daemons: workloads.iter().filter(|own| own.spec.per_node).collect(),
            classes: OnceLock::new(),
        }
    }

    pub(crate) fn on(&self, nodes: &Nodes<'_>, class: ClassId, resource: &str) -> Quantity {
        let place = |&daemon: &&'a Admitted<'a>| {
            let placement = Placement::new(daemon, nodes);
            &placement.selected.sure & &placement.fits.possible
        };
        let classes = self
            .classes
            .get_or_init(|| self.daemons.iter().map(place).collect());
        let there = self
            .daemons
            .iter()
            .zip(classes)
            .filter(|(_, own)| own.contains(class));
        there
            .filter_map(|(daemon, _)| need_of(daemon, resource))
            .sum()
    }
}

impl Free<'_> {
    /// Nothing stands for unknown.
    pub(crate) fn on(&self, class: ClassId) -> Option<Quantity> {
        Some(self.room.of_class[class]? - self.taken(class))
    }

    pub(crate) fn taken(&self, class: ClassId) -> Quantity {
        match self.taken {
            Some(taken) if !self.overlooked.is_some_and(|set| set.contains(class)) => taken[class],
            _ => Quantity::ZERO,
        }
    }

    pub(crate) fn holds(&self, class: ClassId, each: Quantity) -> u64 {
        self.on(class).map_or(u64::MAX, |free| free.holds(each))
    }

    pub(crate) fn even_if_overfull(self) -> Self {
        Self {
            overlooked: None,
            ..self
        }
    }

    pub(crate) fn without_daemons(&self) -> Self {
        Self {
            taken: None,
            ..self.clone()
        }
    }
}

impl<'a> Daemons<'a> {
    pub(super) fn new(
        classes: &Classes<'a>,
        workloads: &IndexVec<WorkloadId, ClusterWorkload<'a>>,
    ) -> Self {
        let mut order: Vec<_> = workloads
            .indices()
            .filter(|&place| workloads[place].spec.per_node && workloads[place].holds_room())
            .collect();
        order.sort_by_key(|&place| std::cmp::Reverse(workloads[place].priority));
        let mut daemons = Self::default();
        for place in order {
            let workload = &workloads[place];
            let wanted = &workload.placement.selected.sure & &workload.placement.fits.possible;
            let free: Vec<_> = needs(workload)
                .map(|(resource, need)| (daemons.free(classes, resource), need))
                .collect();
            let held = classes.those(&wanted, |class| {
                free.iter()
                    .all(|(free, need)| free.on(class).is_none_or(|free| free >= *need))
            });
            for (resource, need) in needs(workload) {
                let taken = daemons.taken.entry(resource).or_insert_with(
                    || index_vec::index_vec![Quantity::ZERO; classes.classes.len()],
                );
                held.iter().for_each(|class| taken[class] += need);
            }
            if held != wanted {
                daemons.crowded_out.extend(
                    Some((place, stranded(classes, &wanted, &held)))
                        .filter(|(_, lost)| !lost.is_empty()),
                );
            }
            daemons.members.push((place, held));
        }
        daemons.overfull = daemons
            .crowded_out
            .iter()
            .fold(classes.none(), |all, (_, lost)| &all | lost);
        daemons
    }

    pub(crate) fn free<'s>(&'s self, classes: &'s Classes<'_>, resource: &str) -> Free<'s> {
        Free {
            room: classes.room(resource),
            taken: self.taken.get(resource),
            overlooked: Some(&self.overfull),
        }
    }

    /// Those that other pods must make do beside.
    pub(crate) fn on(&self, class: ClassId) -> impl Iterator<Item = WorkloadId> {
        (!self.overfull.contains(class))
            .then(|| self.all_on(class))
            .into_iter()
            .flatten()
    }

    pub(crate) fn all_on(&self, class: ClassId) -> impl Iterator<Item = WorkloadId> {
        self.members
            .iter()
            .filter(move |(_, held)| held.contains(class))
            .map(|&(workload, _)| workload)
    }
}
