//! The room that DaemonSets take on each node before any other pod comes.

use rustc_hash::FxHashMap;

use super::Tenant;
use super::conflict::stranded;
use crate::inventory::classes::{ClassSet, Classes};
use crate::manifest::admission::Admitted;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;

#[derive(Default)]
pub(crate) struct Daemons<'a> {
    taken: FxHashMap<&'a str, Vec<Quantity>>,
    /// Each DaemonSet, by falling priority, with the classes on which it has its room.
    pub members: Vec<(usize, ClassSet)>,
    /// DaemonSets that fit some classes alone, but not beside those before them.
    pub crowded_out: Vec<(usize, ClassSet)>,
    /// Where that happens. It is the one cause to report there, so other pods are judged as if no DaemonSet ran.
    overfull: ClassSet,
}

/// What a pod needs of a node: its requests, and one pod slot.
pub(crate) fn needs<'a>(admitted: &Admitted<'a>) -> impl Iterator<Item = (&'a str, Quantity)> {
    let requests = admitted
        .sizes
        .requests
        .iter()
        .filter(|total| resources::is_schedulable(total.resource));
    requests
        .map(|total| (total.resource, total.quantity))
        .chain([("pods", Quantity::ONE)])
}

pub(crate) fn need_of(admitted: &Admitted<'_>, resource: &str) -> Option<Quantity> {
    needs(admitted)
        .find(|&(own, _)| own == resource)
        .map(|(_, need)| need)
}

/// The room for one resource that DaemonSets leave.
#[derive(Clone, Copy)]
pub(crate) struct Free<'s> {
    room: &'s [Option<Quantity>],
    taken: Option<&'s [Quantity]>,
    overlooked: Option<&'s ClassSet>,
}

impl Free<'_> {
    /// Nothing stands for unknown.
    pub(crate) fn on(self, class: usize) -> Option<Quantity> {
        Some(self.room[class]? - self.taken(class))
    }

    pub(crate) fn taken(self, class: usize) -> Quantity {
        let counts = !self
            .overlooked
            .is_some_and(|overlooked| overlooked.contains(class));
        self.taken
            .filter(|_| counts)
            .map_or(Quantity::ZERO, |taken| taken[class])
    }

    pub(crate) fn holds(self, class: usize, each: Quantity) -> u64 {
        self.on(class).map_or(u64::MAX, |free| free.holds(each))
    }

    pub(crate) fn even_if_overfull(self) -> Self {
        Self {
            overlooked: None,
            ..self
        }
    }

    pub(crate) fn without_daemons(self) -> Self {
        Self {
            taken: None,
            ..self
        }
    }
}

impl<'a> Daemons<'a> {
    pub(super) fn new(classes: &Classes<'a>, tenants: &[Tenant<'a>]) -> Self {
        let mut order: Vec<_> = (0..tenants.len())
            .filter(|&place| tenants[place].workload.per_node && tenants[place].holds_room())
            .collect();
        order.sort_by_key(|&place| std::cmp::Reverse(tenants[place].priority));
        let mut daemons = Self::default();
        for place in order {
            let tenant = &tenants[place];
            let wanted = &tenant.placement.selected.sure & &tenant.placement.fits.possible;
            let free: Vec<_> = needs(tenant)
                .map(|(resource, need)| (daemons.free(classes, resource), need))
                .collect();
            let held = classes.those(&wanted, |class| {
                free.iter()
                    .all(|(free, need)| free.on(class).is_none_or(|free| free >= *need))
            });
            for (resource, need) in needs(tenant) {
                let taken = daemons
                    .taken
                    .entry(resource)
                    .or_insert_with(|| vec![Quantity::ZERO; classes.classes.len()]);
                held.ones().for_each(|class| taken[class] += need);
            }
            if held != wanted {
                daemons.crowded_out.extend(
                    Some((place, stranded(classes, &wanted, &held)))
                        .filter(|(_, lost)| !lost.is_clear()),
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
            room: &classes.room(resource).of_class,
            taken: self.taken.get(resource).map(Vec::as_slice),
            overlooked: Some(&self.overfull),
        }
    }

    /// Those that other pods must make do beside.
    pub(crate) fn on(&self, class: usize) -> impl Iterator<Item = usize> {
        (!self.overfull.contains(class))
            .then(|| self.all_on(class))
            .into_iter()
            .flatten()
    }

    pub(crate) fn all_on(&self, class: usize) -> impl Iterator<Item = usize> {
        self.members
            .iter()
            .filter(move |(_, held)| held.contains(class))
            .map(|&(tenant, _)| tenant)
    }
}
