//! Tells which workloads have another verdict, or other pools, in a second run.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::manifest::ObjectId;
use crate::pipeline::outcome::{Judged, Outcome, Verdict};
use crate::source::Sources;

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Change {
    #[serde(flatten)]
    pub id: ObjectId,
    /// Where in its object it is, if that holds several workloads.
    #[serde(skip)]
    pub part: String,
    pub cluster: Option<String>,
    /// Nothing for a workload that is new.
    pub before: Option<Verdict>,
    /// Nothing for one that is gone.
    pub after: Option<Verdict>,
    pub lost: Vec<String>,
    pub gained: Vec<String>,
    #[serde(skip)]
    pub kept: Vec<String>,
    /// Why the verdict after it is unknown.
    #[serde(skip)]
    pub reason: Option<&'static str>,
}

/// Gives a cluster of `before` its new name, if another has taken its place with the same workloads on the same pools.
pub(super) fn follow_renamed_clusters(before: &mut Outcome, after: &Outcome) {
    let [old, mut new] = [&*before, after].map(|outcome| {
        let mut clusters = BTreeMap::<_, BTreeSet<_>>::new();
        for own in &outcome.workloads {
            let held = clusters.entry(&own.cluster).or_default();
            held.insert((&own.id, &own.part, own.verdict, &own.nodes));
        }
        clusters
    });
    let gone: Vec<_> = old
        .iter()
        .filter(|(name, _)| !new.contains_key(*name))
        .collect();
    new.retain(|name, _| !old.contains_key(name));
    let mut renamed = BTreeMap::new();
    for (&former, held) in gone {
        if let Some((&name, _)) = new.iter().find(|(_, own)| *own == held) {
            new.remove(name);
            renamed.insert(former.clone(), name.clone());
        }
    }
    // Some findings name no cluster, even where there is one.
    let unnamed = after.findings.iter().filter(|own| own.cluster.is_none());
    let unnamed: FxHashSet<_> = unnamed.map(|own| (own.rule.id, &own.object)).collect();
    let findings = before
        .findings
        .iter_mut()
        .filter(|own| own.cluster.is_some() || !unnamed.contains(&(own.rule.id, &own.object)));
    let clusters = before.workloads.iter_mut().map(|own| &mut own.cluster);
    for cluster in clusters.chain(findings.map(|own| &mut own.cluster)) {
        if let Some(name) = renamed.get(cluster) {
            cluster.clone_from(name);
        }
    }
}

/// In the order of their clusters and names.
pub(super) fn changes(before: &Outcome, after: &Outcome, sources: &Sources) -> Vec<Change> {
    let mut by_name = BTreeMap::<_, [Vec<&Judged>; 2]>::new();
    for (side, outcome) in [before, after].into_iter().enumerate() {
        for workload in &outcome.workloads {
            // An operator's groups of pods are the same in any order.
            let part = workload.part.replace(|own: char| own.is_ascii_digit(), "");
            by_name
                .entry((&workload.cluster, &workload.id, part))
                .or_default()[side]
                .push(workload);
        }
    }
    // A workload is not gone where its chart or its file has only gone unchecked.
    let unchecked = [before, after].map(|outcome| {
        let skipped = outcome
            .skipped
            .iter()
            .filter(|skipped| skipped.unchecked && !skipped.is_old);
        skipped
            .filter_map(|skipped| skipped.path.as_ref())
            .collect::<FxHashSet<_>>()
    });
    let verdict = |side: usize, own: Option<&Judged>, other: Option<&Judged>| {
        let is_hidden = || {
            other
                .and_then(|other| sources[other.declared_in].path.as_ref())
                .is_some_and(|path| unchecked[side].contains(path))
        };
        own.map(|own| own.verdict)
            .or_else(|| is_hidden().then_some(Verdict::Unknown))
    };
    let mut changes = Vec::new();
    for ((cluster, id, _), [mut old, mut new]) in by_name {
        // Two overlays may each deploy a workload of one name.
        old.retain(|old| {
            let equal = new
                .iter()
                .position(|new| (old.verdict, &old.nodes) == (new.verdict, &new.nodes));
            equal.map(|place| new.remove(place)).is_none()
        });
        for place in 0..old.len().max(new.len()) {
            let old = old.get(place).copied();
            let new = new.get(place).copied();
            let [had, has] = [old, new].map(|side| {
                side.iter()
                    .flat_map(|own| own.nodes.iter())
                    .cloned()
                    .collect::<BTreeSet<_>>()
            });
            let change = Change {
                id: id.clone(),
                part: new.or(old).map(|own| own.part.clone()).unwrap_or_default(),
                cluster: cluster.clone(),
                before: verdict(0, old, new),
                after: verdict(1, new, old),
                lost: had.difference(&has).cloned().collect(),
                gained: has.difference(&had).cloned().collect(),
                kept: has.intersection(&had).cloned().collect(),
                reason: new.and_then(|new| new.partly),
            };
            changes.extend((change.before != change.after || had != has).then_some(change));
        }
    }
    changes
}
