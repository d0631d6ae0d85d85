//! Which pods an affinity term or a spread constraint selects, found through an index of labels.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use index_vec::IndexVec;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::fit::Fit;
use crate::manifest::Body;
use crate::manifest::catalog::{Catalog, Deployed};
use crate::manifest::labels::{Operator, Requirement, Value};
use crate::manifest::pod::{Peers, Pod, REVISION_LABELS};
use crate::manifest::policy::Namespace;
use crate::manifest::references::Target;
use crate::yaml::is_placeholder;

index_vec::define_index_type! {
    /// A workload, by its place in a [`PodIndex`] and in the cluster that the index was made for.
    pub(crate) struct WorkloadId = u32;
}

/// A namespace with no more workloads than this is searched without the index of labels.
const SMALL_NAMESPACE: usize = 32;

pub(crate) struct PodIndex<'a> {
    pub members: Members<'a>,
    catalog: &'a Catalog<'a>,
    by_namespace: FxHashMap<&'a str, Vec<WorkloadId>>,
    in_unknown_namespace: Vec<WorkloadId>,
    labels: OnceLock<LabelIndex>,
}

/// It gives candidates, so a clash of hashes does no harm.
struct LabelIndex {
    by_hash: FxHashMap<u64, Vec<WorkloadId>>,
    /// The members that may have labels which are not known. Those of one list know the same keys.
    open: Vec<Vec<WorkloadId>>,
}

type Members<'a> = IndexVec<WorkloadId, (Deployed<'a>, &'a Pod)>;

impl LabelIndex {
    fn new(members: &Members<'_>) -> Self {
        let mut by_hash = FxHashMap::<_, Vec<_>>::default();
        let mut open = BTreeMap::<Vec<_>, Vec<_>>::new();
        for (place, &(_, pod)) in members.iter_enumerated() {
            let labels = pod.labels.iter();
            let known = labels.filter_map(|label| Some((label.key.as_str(), label.value.known()?)));
            for label in known.clone() {
                by_hash
                    .entry(FxBuildHasher.hash_one(label))
                    .or_default()
                    .push(place);
            }
            if pod.labels_open || known.clone().count() < pod.labels.len() {
                open.entry(known.map(|(key, _)| key).collect())
                    .or_default()
                    .push(place);
            }
        }
        Self {
            by_hash,
            open: open.into_values().collect(),
        }
    }

    /// The members that have one of the values, or may.
    fn meeting(&self, requirement: &Requirement, members: &Members<'_>) -> Vec<&[WorkloadId]> {
        let key = requirement.key.as_str();
        let hashes = requirement
            .values
            .iter()
            .map(|value| FxBuildHasher.hash_one((key, value.as_str())));
        let known = hashes.filter_map(|hash| self.by_hash.get(&hash));
        let may_have_it =
            |list: &&Vec<WorkloadId>| !matches!(members[list[0]].1.label(key), Value::Is(_));
        known
            .chain(self.open.iter().filter(may_have_it))
            .map(Vec::as_slice)
            .collect()
    }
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
            by_namespace: FxHashMap::default(),
            in_unknown_namespace: Vec::new(),
            labels: OnceLock::new(),
        };
        for (place, (deployed, _)) in index.members.iter_enumerated() {
            if is_placeholder(deployed.namespace) {
                index.in_unknown_namespace.push(place);
            } else {
                index
                    .by_namespace
                    .entry(deployed.namespace)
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
        let is_local = in_namespace
            && peers.namespaces.is_empty()
            && peers.namespace_selector.is_none()
            && !is_placeholder(owner.namespace);
        let own = self
            .by_namespace
            .get(owner.namespace)
            .map_or(&[][..], Vec::as_slice);
        let local = [own, &self.in_unknown_namespace];
        if is_local && own.len() + self.in_unknown_namespace.len() <= SMALL_NAMESPACE {
            return Box::new(local.into_iter().flatten().copied());
        }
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
        let labels = self.labels.get_or_init(|| LabelIndex::new(&self.members));
        match exact
            .map(|requirement| labels.meeting(requirement, &self.members))
            .chain(is_local.then(|| local.to_vec()))
            .min_by_key(|lists: &Vec<&[WorkloadId]>| {
                lists.iter().map(|list| list.len()).sum::<usize>()
            }) {
            Some(lists) => Box::new(lists.into_iter().flatten().copied()),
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
