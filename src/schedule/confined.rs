//! Sets of nodes, each with the workloads that can run nowhere else: where to look for a shortage.

use rustc_hash::FxHashMap;

use crate::inventory::classes::ClassSet;

/// Up to this many distinct sets, the union of each overlapping pair is tried too.
const PAIRWISE: usize = 24;
/// Keeps the search from costing workloads times workloads. What is cut short is missed, never misjudged.
const MOST_COMPARISONS: usize = 2_000_000;

/// Smallest first, each with the places in `sets` of those that lie within it. Only those with two or more.
pub(super) fn groups(sets: &[&ClassSet]) -> Vec<(ClassSet, Vec<usize>)> {
    let mut distinct: Vec<(&ClassSet, Vec<usize>)> = Vec::new();
    let mut places = FxHashMap::default();
    for (member, &set) in sets.iter().enumerate() {
        let place = *places.entry(set).or_insert_with(|| {
            distinct.push((set, Vec::new()));
            distinct.len() - 1
        });
        distinct[place].1.push(member);
    }
    let mut candidates: Vec<ClassSet> = distinct.iter().map(|(set, _)| (*set).clone()).collect();
    let paired = if distinct.len() <= PAIRWISE {
        &distinct[..]
    } else {
        &[]
    };
    for (place, (set, _)) in paired.iter().enumerate() {
        candidates.extend(
            distinct[..place]
                .iter()
                .filter(|(other, _)| !set.is_disjoint(other))
                .map(|(other, _)| *set | *other),
        );
    }
    candidates.extend(
        distinct
            .iter()
            .map(|(set, _)| (*set).clone())
            .reduce(|all, set| &all | &set),
    );
    candidates.sort_by_cached_key(|set| (set.len(), set.clone()));
    candidates.dedup();

    let mut by_first_class = FxHashMap::<_, Vec<_>>::default();
    distinct.iter().for_each(|entry| {
        by_first_class
            .entry(entry.0.first())
            .or_default()
            .push(entry)
    });
    let mut found = Vec::new();
    let mut comparisons = 0;
    for candidate in candidates {
        let starting_here = candidate
            .iter()
            .filter_map(|class| by_first_class.get(&Some(class)))
            .flatten();
        let within = starting_here
            .inspect(|_| comparisons += 1)
            .filter(|(set, _)| set.is_subset(&candidate));
        let mut members: Vec<usize> = within.flat_map(|(_, members)| members).copied().collect();
        members.sort_unstable();
        comparisons += members.len() + candidate.len();
        if members.len() > 1 {
            found.push((candidate, members));
        }
        if comparisons > MOST_COMPARISONS {
            break;
        }
    }
    found
}
