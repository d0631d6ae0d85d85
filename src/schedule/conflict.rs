//! The smallest sets of constraints that together exclude every node.
//!
//! A conflict is a proof, since it intersects the classes where each filter *may* pass. A class on
//! which an answer is unknown stays in.

use super::filter::{Constraint, Filter, Placement};
use crate::inventory::classes::{ClassSet, Classes};
use crate::manifest::admission::Admitted;
use crate::schedule::contradiction::Contradiction;

/// More causes than this on one pod help nobody.
const MOST_CONFLICTS: usize = 16;
/// Up to this many constraints, every pair and triple is tried.
const EXHAUSTIVE: usize = 24;

pub(crate) struct Conflict<'p, 'a> {
    /// All but the last member.
    pub narrowing: Vec<&'p Filter<'a>>,
    /// The member that the conflict is named for.
    pub last: &'p Filter<'a>,
    /// The classes that the narrowing members leave, and the last excludes.
    pub left: ClassSet,
    /// It is about the nodes that a DaemonSet made a pod for, and not about all.
    pub is_per_node: bool,
}

impl<'p, 'a> Conflict<'p, 'a> {
    pub(crate) fn members(&self) -> impl Iterator<Item = &'p Filter<'a>> {
        self.narrowing.iter().copied().chain([self.last])
    }

    /// Whether it would be gone if ExtendedResourceToleration were on.
    pub(crate) fn is_cured_by_admission(&self, placement: &Placement<'_>) -> bool {
        let Some(lenient) = &placement.taints_if_admitted else {
            return false;
        };
        let others: Vec<_> = self
            .members()
            .filter(|filter| !matches!(filter.constraint, Constraint::Taints))
            .collect();
        !self.is_per_node && !passing(lenient, &others).is_empty()
    }
}

fn passing(start: &ClassSet, filters: &[&Filter<'_>]) -> ClassSet {
    let mut left = start.clone();
    filters
        .iter()
        .for_each(|filter| left.intersect_with(&filter.fits.possible));
    left
}

/// What keeps the pod off every node, less what its contradiction says already.
pub(crate) fn of_pod<'p, 'a>(
    classes: &Classes<'_>,
    admitted: &Admitted<'_>,
    placement: &'p Placement<'a>,
    contradiction: Option<&Contradiction<'_>>,
) -> Vec<Conflict<'p, 'a>> {
    let is_new =
        |filter: &Filter<'_>| !contradiction.is_some_and(|found| found.covers(filter.constraint));
    let filters = placement.filters.iter().filter(|filter| is_new(filter));
    if !admitted.spec.per_node {
        return conflicts(classes, filters);
    }
    let mut found = conflicts(classes, filters.filter(|filter| filter.foreseen));
    found.extend(
        per_node(classes, placement)
            .into_iter()
            .filter(|conflict| is_new(conflict.last)),
    );
    found
}

/// Each independent cause once: the smallest conflict is found, set aside, and the search goes on.
fn conflicts<'p, 'a>(
    classes: &Classes<'_>,
    filters: impl Iterator<Item = &'p Filter<'a>>,
) -> Vec<Conflict<'p, 'a>> {
    let all = classes.all();
    let mut filters: Vec<_> = filters
        .filter(|filter| filter.fits.possible != all)
        .collect();
    let mut found = Vec::new();
    while found.len() < MOST_CONFLICTS && passing(&all, &filters).is_empty() {
        let mut narrowing = smallest(&all, &filters);
        filters.retain(|&filter| !narrowing.iter().any(|&member| std::ptr::eq(member, filter)));
        let Some(last) = narrowing.pop() else { break };
        found.push(Conflict {
            left: passing(&all, &narrowing),
            narrowing,
            last,
            is_per_node: false,
        });
    }
    found
}

fn smallest<'p, 'a>(all: &ClassSet, filters: &[&'p Filter<'a>]) -> Vec<&'p Filter<'a>> {
    let excludes_all = |chosen: &[&Filter<'_>]| passing(all, chosen).is_empty();
    let most = if filters.len() <= EXHAUSTIVE { 3 } else { 1 };
    if let Some(found) =
        (1..=most).find_map(|size| choose(filters, size, &mut Vec::new(), &excludes_all))
    {
        return found;
    }
    // Otherwise a set from which no member can be dropped.
    let mut left = all.clone();
    let narrows = |filter: &&Filter<'_>| {
        let is_narrower = !left.is_subset(&filter.fits.possible);
        left.intersect_with(&filter.fits.possible);
        is_narrower
    };
    let mut chosen: Vec<_> = filters.iter().copied().filter(narrows).collect();
    for index in (0..chosen.len()).rev() {
        let member = chosen.remove(index);
        if !excludes_all(&chosen) {
            chosen.insert(index, member);
        }
    }
    chosen
}

fn choose<T: Copy>(
    from: &[T],
    size: usize,
    chosen: &mut Vec<T>,
    accepts: &impl Fn(&[T]) -> bool,
) -> Option<Vec<T>> {
    if chosen.len() == size {
        return accepts(chosen).then(|| chosen.clone());
    }
    from.iter().enumerate().find_map(|(index, &next)| {
        chosen.push(next);
        let found = choose(&from[index + 1..], size, chosen, accepts);
        chosen.pop();
        found
    })
}

/// The filters that fail a DaemonSet's pods on nodes that its controller makes them for.
fn per_node<'p, 'a>(classes: &Classes<'_>, placement: &'p Placement<'a>) -> Vec<Conflict<'p, 'a>> {
    let conflict = |last: &'p Filter<'a>| {
        let left = stranded(classes, &placement.selected.sure, &last.fits.possible);
        (!left.is_empty()).then_some(Conflict {
            narrowing: Vec::new(),
            last,
            left,
            is_per_node: true,
        })
    };
    placement
        .filters
        .iter()
        .filter(|filter| !filter.foreseen)
        .filter_map(conflict)
        .take(MOST_CONFLICTS)
        .collect()
}

/// The selected classes that fail. A pool that can choose among machines only fails if all of them do.
pub(crate) fn stranded(classes: &Classes<'_>, selected: &ClassSet, passing: &ClassSet) -> ClassSet {
    let mut has_choice = vec![false; classes.groups.len()];
    for class in selected
        .intersection(passing)
        .map(|class| &classes.classes[class])
    {
        has_choice[class.group] = class.pool().machines.len() > 1;
    }
    classes.those(selected, |class| {
        !passing.contains(class) && !has_choice[classes.classes[class].group]
    })
}
