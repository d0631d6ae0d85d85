//! Looks up the objects that a workload depends on, among those deployed with it and those the cluster has.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::references::Target;
use super::{Body, Object};
use crate::manifest::name_index::NameIndex;
use crate::source::FileId;

index_vec::define_index_type! {
    /// A file, a stream or a rendered root, among those that are judged together.
    pub(crate) struct UnitId = u32;
}

/// An object as it is deployed: into a namespace, as part of a file, a stream or a rendered root.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deployed<'a> {
    pub object: &'a Object,
    pub namespace: &'a str,
    /// Nothing for what the cluster has already.
    pub unit: Option<UnitId>,
}

impl<'a> Deployed<'a> {
    /// The kind and name under which it is looked up. An autoscaler goes by the name of what it scales.
    pub(crate) fn address(self) -> Option<(Target, &'a str)> {
        let target = match &self.object.body {
            Body::Workload(_)
            | Body::Policy(_)
            | Body::StorageCapacity(_)
            | Body::Slice(_)
            | Body::Other => {
                return None;
            }
            Body::Staged(_, name, _) => return Some((Target::Stage, name)),
            Body::CsiDriver(_) => Target::CsiDriver,
            Body::DeviceClass(_) => Target::DeviceClass,
            Body::DeviceClaim(claim) => claim.target,
            Body::Named(target, name) => return Some((*target, name)),
            Body::Autoscaler(scaler) => return Some((Target::Autoscaler, &scaler.target)),
            Body::Namespace(_) => Target::Namespace,
            Body::LimitRange(_) => Target::LimitRange,
            Body::Quota(_) => Target::ResourceQuota,
            Body::RuntimeClass(_) => Target::RuntimeClass,
            Body::PriorityClass(_) => Target::PriorityClass,
            Body::StorageClass(_) => Target::StorageClass,
            Body::Volume(_) => Target::PersistentVolume,
            Body::Claim(_) => Target::PersistentVolumeClaim,
        };
        Some((target, &self.object.meta.name))
    }

    fn file(self) -> FileId {
        self.object.meta.extent.file
    }
}

#[derive(Debug, Default)]
pub(crate) struct Catalog<'a> {
    definitions: FxHashMap<(Target, &'a str, &'a str), Vec<Deployed<'a>>>,
    names: FxHashMap<(Target, &'a str), Names<'a>>,
    /// A bit for each kind that it has, since most repositories lack most kinds that a pod looks for.
    targets: u64,
    /// What the cluster has already. A manifest replaces it.
    existing: Option<&'a Catalog<'a>>,
    /// Whether to pick one of several definitions, which a proof may not.
    guesses: bool,
}

#[derive(Debug, Default)]
struct Names<'a> {
    in_order: Vec<&'a str>,
    /// Those of classes that are the default in some definition, or are known by their name alone.
    possible_defaults: Vec<&'a str>,
    index: OnceLock<NameIndex>,
}

fn scope(target: Target, namespace: &str) -> &str {
    if target.is_namespaced() {
        namespace
    } else {
        ""
    }
}

fn may_be_default(deployed: &Deployed<'_>) -> bool {
    match &deployed.object.body {
        Body::PriorityClass(class) => class.is_default,
        Body::StorageClass(class) => class.is_default,
        Body::Named(target, _) => *target == Target::StorageClass,
        _ => false,
    }
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(
        objects: impl IntoIterator<Item = Deployed<'a>>,
        existing: Option<&'a Self>,
        guesses: bool,
    ) -> Self {
        let objects = objects.into_iter();
        let mut catalog = Self {
            existing,
            guesses,
            ..Self::default()
        };
        catalog.definitions.reserve(objects.size_hint().0);
        for deployed in objects {
            let Some((target, name)) = deployed.address() else {
                continue;
            };
            catalog.targets |= 1 << target as u32;
            let namespace = scope(target, deployed.namespace);
            let definitions = catalog
                .definitions
                .entry((target, namespace, name))
                .or_default();
            let names = catalog.names.entry((target, namespace)).or_default();
            if definitions.is_empty() {
                names.in_order.push(name);
            }
            if may_be_default(&deployed) && !definitions.iter().any(may_be_default) {
                names.possible_defaults.push(name);
            }
            definitions.push(deployed);
        }
        catalog
    }

    fn lacks_kind(&self, target: Target) -> bool {
        self.targets & (1 << target as u32) == 0
            && self.existing.is_none_or(|own| own.lacks_kind(target))
    }

    /// Whether the manifests have any of the kind in the namespace.
    pub(crate) fn has_any(&self, target: Target, namespace: &'a str) -> bool {
        self.names.contains_key(&(target, scope(target, namespace)))
    }

    pub(crate) fn has(&self, target: Target, namespace: &str, name: &str) -> bool {
        self.definitions
            .contains_key(&(target, scope(target, namespace), name))
            || self
                .existing
                .is_some_and(|existing| existing.has(target, namespace, name))
    }

    pub(crate) fn names(&self, target: Target, namespace: &'a str) -> Vec<&'a str> {
        let mut names = self
            .names
            .get(&(target, scope(target, namespace)))
            .map_or(Vec::new(), |names| names.in_order.clone());
        let is_new = |name: &&str| {
            !self
                .definitions
                .contains_key(&(target, scope(target, namespace), name))
        };
        names.extend(
            self.existing
                .into_iter()
                .flat_map(|existing| existing.names(target, namespace))
                .filter(is_new),
        );
        names
    }

    /// Whether some class of the kind is known by its name alone, as from a pool file.
    pub(crate) fn has_bare_names(&self, target: Target) -> bool {
        let mut names = self
            .names
            .get(&(target, ""))
            .into_iter()
            .flat_map(|names| &names.in_order);
        names.any(|name| {
            matches!(
                self.definitions[&(target, "", *name)][0].object.body,
                Body::Named(..)
            )
        }) || self
            .existing
            .is_some_and(|existing| existing.has_bare_names(target))
    }

    /// The names that `word` may be a slip for.
    pub(crate) fn names_near(&self, target: Target, namespace: &'a str, word: &str) -> Vec<&str> {
        let own = self.names.get(&(target, scope(target, namespace)));
        let index = own.map(|names| {
            names
                .index
                .get_or_init(|| NameIndex::new(names.in_order.iter().copied()))
        });
        let mut near = index.map_or(Vec::new(), |index| index.names_near(word));
        near.extend(
            self.existing
                .into_iter()
                .flat_map(|existing| existing.names_near(target, namespace, word)),
        );
        near
    }

    /// Whether the cluster has it already, whatever the manifests say.
    pub(crate) fn is_in_cluster(&self, target: Target, namespace: &str, name: &str) -> bool {
        self.existing
            .is_some_and(|existing| existing.has(target, namespace, name))
    }

    pub(crate) fn has_any_in_cluster(&self, target: Target) -> bool {
        self.existing
            .is_some_and(|existing| existing.names.contains_key(&(target, "")))
    }

    /// Every definition in the manifests.
    pub(crate) fn definitions<'s>(
        &'s self,
        target: Target,
        namespace: &'s str,
        name: &'s str,
    ) -> &'s [Deployed<'a>] {
        // With this shorter lifetime, the map takes a name of any.
        let all: &FxHashMap<(Target, &str, &str), Vec<Deployed<'a>>> = &self.definitions;
        all.get(&(target, scope(target, namespace), name))
            .map_or(&[], Vec::as_slice)
    }

    /// The definition that holds for `user`: that in its own file, else that in its own unit, else
    /// the only one.
    pub(crate) fn find(
        &self,
        target: Target,
        name: &str,
        user: Deployed<'a>,
    ) -> Option<&'a Object> {
        self.find_where(target, name, user, |_| true)
    }

    /// As [`Self::find`], among the definitions that pass a test.
    pub(crate) fn find_where(
        &self,
        target: Target,
        name: &str,
        user: Deployed<'a>,
        test: impl Fn(&Body) -> bool + Copy,
    ) -> Option<&'a Object> {
        if self.lacks_kind(target) {
            return None;
        }
        let all = self.definitions(target, user.namespace, name).iter();
        let mut definitions = all.filter(|other| test(&other.object.body));
        let distance =
            |other: &Deployed<'_>| (other.file() != user.file(), other.unit != user.unit);
        let Some(nearest) = definitions.clone().min_by_key(|other| distance(other)) else {
            return self.existing?.find_where(target, name, user, test);
        };
        let is_rival = |other: &Deployed<'_>| {
            distance(other) == distance(nearest) && !std::ptr::eq(other.object, nearest.object)
        };
        (self.guesses || !definitions.any(is_rival)).then_some(nearest.object)
    }

    /// As [`Self::all`], less the classes that no definition makes the default.
    pub(crate) fn possible_defaults(&self, target: Target, user: Deployed<'a>) -> Vec<&'a Object> {
        let catalogs = std::iter::once(self).chain(self.existing);
        let mut seen = FxHashSet::default();
        catalogs
            .filter_map(|catalog| catalog.names.get(&(target, "")))
            .flat_map(|names| &names.possible_defaults)
            .filter(|&&name| seen.insert(name))
            .filter_map(|name| self.find(target, name, user))
            .collect()
    }

    pub(crate) fn all(&self, target: Target, user: Deployed<'a>) -> Vec<&'a Object> {
        if self.lacks_kind(target) {
            return Vec::new();
        }
        self.names(target, user.namespace)
            .into_iter()
            .filter_map(|name| self.find(target, name, user))
            .collect()
    }
}
