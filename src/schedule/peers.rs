//! Which pods an affinity term or a spread constraint selects, found through an index of labels.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::fit::Fit;
use crate::manifest::Body;
use crate::manifest::catalog::{Catalog, Deployed};
use crate::manifest::labels::{Operator, Value};
use crate::manifest::pod::{Peers, Pod, REVISION_LABELS};
use crate::manifest::policy::Namespace;
use crate::manifest::references::Target;
use crate::yaml::is_placeholder;

index_vec::define_index_type! {
    /// A workload, by its place in a [`PodIndex`] and in the cluster that the index was made for.
    pub(crate) struct WorkloadId = u32;
}

pub(crate) struct PodIndex<'a> {
    pub members: IndexVec<WorkloadId, (Deployed<'a>, &'a Pod)>,
    catalog: &'a Catalog<'a>,
    by_label: FxHashMap<(&'a str, &'a str), Vec<WorkloadId>>,
    by_namespace: FxHashMap<&'a str, Vec<WorkloadId>>,
    /// Members with a label or namespace that is not known, which any selector might match.
    vague: Vec<WorkloadId>,
}

/// Whether two are one workload, or definitions of it.
pub(crate) fn is_same(a: Deployed<'_>, b: Deployed<'_>) -> bool {
    a.namespace == b.namespace && a.object.identity() == b.object.identity()
}

/// Whether the term counts only the pods of its own pod's revision.
pub(crate) fn is_per_revision(peers: &Peers) -> bool {
    peers
        .match_keys
        .iter()
        .any(|key| REVISION_LABELS.contains(&key.as_str()))
}

impl<'a> PodIndex<'a> {
    pub(crate) fn new(
        workloads: impl Iterator<Item = Deployed<'a>>,
        catalog: &'a Catalog<'a>,
    ) -> Self {
        let members = workloads
            .filter_map(|deployed| Some((deployed, &deployed.object.workload()?.pod)))
            .collect();
        let mut index = Self {
            members,
            catalog,
            by_label: FxHashMap::default(),
            by_namespace: FxHashMap::default(),
            vague: Vec::new(),
        };
        for (place, &(deployed, pod)) in index.members.iter_enumerated() {
            if pod.labels_open
                || is_placeholder(deployed.namespace)
                || pod.labels.iter().any(|label| label.value.known().is_none())
            {
                index.vague.push(place);
                continue;
            }
            index
                .by_namespace
                .entry(deployed.namespace)
                .or_default()
                .push(place);
            for label in &pod.labels {
                index
                    .by_label
                    .entry((&label.key, &label.value))
                    .or_default()
                    .push(place);
            }
        }
        index
    }

    /// The members, other than the owner, that the term might select.
    pub(crate) fn others<'s>(
        &'s self,
        owner: Deployed<'a>,
        peers: &'a Peers,
    ) -> impl Iterator<Item = (WorkloadId, Fit)> + 's {
        let judged = self
            .candidates(owner, peers, true)
            .map(move |place| (place, self.selects(owner, peers, self.members[place].0)));
        judged.filter(move |&(place, fit)| fit != Fit::No && !is_same(owner, self.members[place].0))
    }

    /// A member that has the labels, but is in a namespace where the term does not look.
    pub(crate) fn elsewhere(&self, owner: Deployed<'a>, peers: &'a Peers) -> Option<Deployed<'a>> {
        let mut members = self
            .candidates(owner, peers, false)
            .map(|place| self.members[place].0);
        members.find(|&other| {
            by_labels(owner, peers, other) == Fit::Yes
                && self.by_namespace(owner, peers, other) == Fit::No
        })
    }

    fn candidates<'s>(
        &'s self,
        owner: Deployed<'a>,
        peers: &'a Peers,
        in_namespace: bool,
    ) -> Box<dyn Iterator<Item = WorkloadId> + 's> {
        let Some(selector) = &peers.selector else {
            return Box::new(std::iter::empty());
        };
        let list = |found: Option<&'s Vec<WorkloadId>>| found.map_or(&[][..], Vec::as_slice);
        let exact = selector.requirements.iter().filter(|requirement| {
            let is_written = !REVISION_LABELS.contains(&requirement.key.as_str())
                && !requirement.key.contains("kubernetes.io/pod-");
            is_written
                && requirement.test == Some(Operator::In)
                && requirement
                    .values
                    .iter()
                    .all(|value| value.known().is_some())
        });
        let labelled = exact.map(|requirement| {
            requirement
                .values
                .iter()
                .map(|value| list(self.by_label.get(&(&requirement.key, value))))
                .collect()
        });
        let is_local = in_namespace
            && peers.namespaces.is_empty()
            && peers.namespace_selector.is_none()
            && !is_placeholder(owner.namespace);
        let local = is_local.then(|| vec![list(self.by_namespace.get(owner.namespace))]);
        match labelled
            .chain(local)
            .min_by_key(|lists: &Vec<&[WorkloadId]>| {
                lists.iter().map(|list| list.len()).sum::<usize>()
            }) {
            Some(lists) => Box::new(lists.into_iter().flatten().chain(&self.vague).copied()),
            None => Box::new(self.members.indices()),
        }
    }

    /// Whether `owner`'s term selects the pods of `other`, which may be the owner itself.
    pub(crate) fn selects(&self, owner: Deployed<'a>, peers: &Peers, other: Deployed<'a>) -> Fit {
        match by_labels(owner, peers, other) {
            Fit::No => Fit::No,
            fit => fit.and(self.by_namespace(owner, peers, other)),
        }
    }

    pub(crate) fn surely_selects(
        &self,
        owner: Deployed<'a>,
        peers: &Peers,
        other: Deployed<'a>,
    ) -> bool {
        self.selects(owner, peers, other) == Fit::Yes
    }

    fn by_namespace(&self, owner: Deployed<'a>, peers: &Peers, other: Deployed<'a>) -> Fit {
        let is = |name: &str| match name == other.namespace {
            false if is_placeholder(name) || is_placeholder(other.namespace) => Fit::Unknown,
            same => Fit::from(same),
        };
        if peers.namespaces.is_empty() && peers.namespace_selector.is_none() {
            return is(owner.namespace);
        }
        let label = |key: &str| {
            let object = self.catalog.find(Target::Namespace, other.namespace, other);
            let namespace = match object.map(|object| &object.body) {
                Some(Body::Namespace(namespace)) => Some(&**namespace),
                _ => None,
            };
            Namespace::label(namespace, other.namespace, key)
        };
        let selected = peers
            .namespace_selector
            .as_ref()
            .map_or(Fit::No, |selector| selector.matches(label));
        Fit::any(peers.namespaces.iter().map(|name| is(name))).or(selected)
    }
}

fn by_labels(owner: Deployed<'_>, peers: &Peers, other: Deployed<'_>) -> Fit {
    let (Some(selector), Some(own), Some(theirs)) = (
        &peers.selector,
        owner.object.workload(),
        other.object.workload(),
    ) else {
        return Fit::No;
    };
    // A key that the owner lacks is passed over.
    let shares = |key: &str| match (own.pod.label(key), theirs.pod.label(key)) {
        (Value::Absent, _) => None,
        _ if REVISION_LABELS.contains(&key) && is_same(owner, other) => Some(Fit::Yes),
        (Value::Unknown, _) | (_, Value::Unknown) => Some(Fit::Unknown),
        (own, theirs) => Some(Fit::from(own == theirs)),
    };
    let matching = peers.match_keys.iter().filter_map(|key| shares(key));
    let differing = peers.mismatch_keys.iter().filter_map(|key| shares(key));
    Fit::all(matching.chain(differing.map(|fit| !fit)))
        .and(selector.matches(|key| theirs.pod.label(key)))
}
