//! The objects that declarations refer to: ConfigMaps, Secrets, Flux's sources, CRDs and Argo CD's clusters.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ClusterId, Context, Declared, Expansion, Files, Request, TopId, destination};
use crate::gitops::Declaration;
use crate::gitops::argo::plugins::Plugins;
use crate::gitops::argo::settings::{self, RegisteredCluster};
use crate::gitops::flux::sources::FluxSource;
use crate::gitops::location::Reference;
use crate::gitops::store::Store;
use crate::gitops::units::{Unit, UnitId};
use crate::manifest::references::Target;
use crate::manifest::{Body, Meta};
use crate::source::{FileId, Sources};
use crate::yaml::Text;

/// A kind and a name.
pub(super) type Name = (String, String);

pub(super) struct Known {
    /// Something in the repository installs or applies something.
    pub is_needed: bool,
    clusters: FxHashMap<Option<ClusterId>, InCluster>,
    /// In every file, as it is written, for when nothing that is deployed has it.
    written: Index,
    by_unit: FxHashMap<(UnitId, Name), Vec<Candidate>>,
    pub lifts_load_restrictions: bool,
    pub plugins: Plugins,
    pub has_flux: bool,
    pub destinations: FxHashMap<String, ClusterId>,
    /// The folders of the charts that other charts depend on.
    pub dependencies: FxHashSet<PathBuf>,
}

#[derive(Default)]
pub(super) struct InCluster {
    objects: Index,
    pub apis: BTreeSet<String>,
    pub registered: Vec<Arc<RegisteredCluster>>,
}

/// By name, and then by namespace if that is known.
#[derive(Default)]
struct Index(FxHashMap<Name, BTreeMap<Option<String>, Vec<Candidate>>>);

#[derive(Clone)]
pub(super) struct Candidate {
    pub meta: Meta,
    /// Nothing for a ConfigMap or a Secret.
    pub source: Option<Arc<FluxSource>>,
    namespace: Option<String>,
    /// Nothing for one that is only written.
    top: Option<TopId>,
    /// The file that deploys it.
    root: FileId,
}

impl Reference {
    pub(super) fn key(&self) -> Name {
        (self.kind.clone(), self.name.clone())
    }
}

/// The objects in a file to which something may refer.
pub(super) fn referable(
    files: &dyn Files,
    file: FileId,
) -> Vec<(Name, &Meta, Option<&Arc<FluxSource>>)> {
    let mut found = Vec::new();
    for object in files.objects(file) {
        if let Body::Named(target @ (Target::ConfigMap | Target::Secret), name) = &object.body {
            found.push((
                (format!("{target:?}"), name.to_string()),
                &object.meta,
                None,
            ));
        }
    }
    for declaration in files.repo().declared_in(file) {
        if let Declaration::Source(source) = declaration {
            found.push((
                (source.meta.kind.to_string(), source.meta.name.to_string()),
                &source.meta,
                Some(source),
            ));
        }
    }
    found
}

fn known_text(text: Option<&Text>) -> Option<String> {
    text?.known().map(str::to_owned)
}

impl Index {
    fn add(&mut self, name: Name, candidate: Candidate) {
        self.0
            .entry(name)
            .or_default()
            .entry(candidate.namespace.clone())
            .or_default()
            .push(candidate);
    }

    fn get(&self, name: &Name, namespace: Option<&String>) -> Vec<&Candidate> {
        let Some(by_namespace) = self.0.get(name) else {
            return Vec::new();
        };
        match namespace {
            Some(_) => [namespace.cloned(), None]
                .iter()
                .filter_map(|key| by_namespace.get(key))
                .flatten()
                .collect(),
            None => by_namespace.values().flatten().collect(),
        }
    }
}

impl Known {
    pub(super) fn new(request: &Request<'_>, files: &dyn Files) -> Self {
        let repo = files.repo();
        let has = |test: fn(&Declaration) -> bool| {
            repo.declarations()
                .any(|(_, declaration)| test(declaration))
        };
        let mut known = Self {
            is_needed: has(|declaration| {
                declaration.applies_files()
                    || !declaration.releases().is_empty()
                    || matches!(declaration, Declaration::Chart(_))
            }),
            clusters: FxHashMap::default(),
            written: Index::default(),
            by_unit: FxHashMap::default(),
            destinations: destination::by_name(request),
            dependencies: FxHashSet::default(),
            plugins: Plugins::default(),
            lifts_load_restrictions: has(|declaration| {
                matches!(declaration, Declaration::NoLoadRestrictions)
            }),
            has_flux: has(
                |declaration| matches!(declaration, Declaration::Sync(sync) if sync.is_flux()),
            ),
        };
        if !known.is_needed {
            // What kustomize prints may still declare something.
            known.is_needed = request.renderer.is_some();
            return known;
        }
        for file in repo.starting_with(PathBuf::new()) {
            known.plugins.add_file(&files.sources()[file]);
            known.lifts_load_restrictions |= request.renderer.is_some()
                && settings::text_lifts_restrictions(files.sources()[file].text());
            if let [Declaration::Chart(chart)] = repo.declared_in(file) {
                known.dependencies.extend(chart.local_dependencies());
            }
            for (name, meta, source) in referable(files, file) {
                let namespace = known_text(meta.namespace.as_ref());
                known.written.add(
                    name,
                    Candidate {
                        meta: meta.clone(),
                        source: source.cloned(),
                        namespace,
                        top: None,
                        root: file,
                    },
                );
            }
        }
        for (id, cluster) in request.clusters.iter_enumerated() {
            for &file in &cluster.files {
                known.add_settings(repo.declared_in(file), Some(id));
            }
        }
        known
    }

    pub(super) fn add(&mut self, files: &dyn Files, unit: &Unit, id: UnitId, context: &Context) {
        for member in &unit.members {
            for (name, meta, source) in referable(files, member.file) {
                let namespace = known_text(member.scope.namespace_of(meta));
                let candidate = Candidate {
                    meta: meta.clone(),
                    source: source.cloned(),
                    namespace,
                    top: Some(context.top),
                    root: context.root,
                };
                self.by_unit
                    .entry((id, name.clone()))
                    .or_default()
                    .push(candidate.clone());
                self.clusters
                    .entry(context.cluster)
                    .or_default()
                    .objects
                    .add(name, candidate);
            }
            // A chart's CRDs would reach only the charts that happen to be rendered after it.
            if unit.declared_by.is_none()
                || files
                    .repo()
                    .declared_in(member.file)
                    .iter()
                    .all(Declaration::needs_its_text)
            {
                self.add_settings(files.repo().declared_in(member.file), context.cluster);
            }
        }
    }

    pub(super) fn add_settings(
        &mut self,
        declarations: &[Declaration],
        cluster: Option<ClusterId>,
    ) {
        for declaration in declarations {
            match declaration {
                Declaration::Apis(apis) => self
                    .clusters
                    .entry(cluster)
                    .or_default()
                    .apis
                    .extend(apis.iter().cloned()),
                Declaration::NoLoadRestrictions => self.lifts_load_restrictions = true,
                Declaration::Cluster(new) => {
                    let registered = &mut self.clusters.entry(cluster).or_default().registered;
                    // What is deployed comes after what is only written, and replaces it.
                    registered.retain(|old| old.name != new.name);
                    registered.push(new.clone());
                }
                _ => {}
            }
        }
    }

    pub(super) fn cluster(&self, cluster: Option<ClusterId>) -> &InCluster {
        static EMPTY: LazyLock<InCluster> = LazyLock::new(InCluster::default);
        self.clusters.get(&cluster).unwrap_or(&EMPTY)
    }

    /// Whether the declaration's own top deploys it, so that waiting would find no better one.
    pub(super) fn has_own<T>(&self, reference: &Reference, from: &Declared<T>) -> bool {
        !self.in_unit(reference, from).is_empty()
            || self
                .in_cluster(reference, from)
                .iter()
                .any(|candidate| candidate.top == Some(from.context.top))
    }

    pub(super) fn in_unit<T>(&self, reference: &Reference, from: &Declared<T>) -> Vec<&Candidate> {
        let wanted = namespace_of(reference, from);
        let candidates = self
            .by_unit
            .get(&(from.unit, reference.key()))
            .into_iter()
            .flatten();
        candidates
            .filter(|candidate| {
                wanted.is_none() || candidate.namespace.is_none() || candidate.namespace == wanted
            })
            .collect()
    }

    fn in_cluster<T>(&self, reference: &Reference, from: &Declared<T>) -> Vec<&Candidate> {
        self.cluster(from.context.cluster)
            .objects
            .get(&reference.key(), namespace_of(reference, from).as_ref())
    }

    /// Of the sources that are written anywhere, the likeliest for a declaration in `file`.
    pub(super) fn written_source(
        &self,
        reference: &Reference,
        namespace: Option<&String>,
        file: FileId,
        sources: &Sources,
    ) -> Option<Arc<FluxSource>> {
        let mut candidates = self.written.get(&reference.key(), namespace);
        if candidates.is_empty() {
            // A layer above may put it into the namespace.
            candidates.extend(
                self.written
                    .0
                    .get(&reference.key())?
                    .values()
                    .flatten()
                    .take(MOST_COMPARED),
            );
        }
        nearest(candidates, file, sources).first()?.source.clone()
    }
}

/// Of more namesakes than this in other namespaces, none is a good guess.
const MOST_COMPARED: usize = 50;

fn namespace_of<T>(reference: &Reference, from: &Declared<T>) -> Option<String> {
    known_text(reference.namespace.as_ref().or(from.namespace.as_ref()))
}

/// Those whose file shares the most folders with `file`.
fn nearest<'c>(
    mut candidates: Vec<&'c Candidate>,
    file: FileId,
    sources: &Sources,
) -> Vec<&'c Candidate> {
    let shared = |candidate: &Candidate| match (&sources[file].path, &sources[candidate.root].path)
    {
        (Some(own), Some(other)) => own.iter().zip(other).take_while(|(a, b)| a == b).count(),
        _ => 0,
    };
    let most = candidates.iter().map(|candidate| shared(candidate)).max();
    candidates.retain(|candidate| Some(shared(candidate)) == most);
    candidates
}

impl Expansion<'_> {
    /// The objects that are likeliest to be meant, if they are deployed outside the declaration's unit.
    fn deployed<T>(&self, reference: &Reference, from: &Declared<T>) -> Vec<&Candidate> {
        let tops = &self.reach.tops;
        let own = from.context.top;
        let mut candidates = self.known.in_cluster(reference, from);
        if candidates
            .iter()
            .any(|candidate| candidate.top == Some(own))
        {
            candidates.retain(|candidate| candidate.top == Some(own));
        } else if tops[own].applies_itself {
            // Two roots that each apply themselves are two clusters.
            candidates
                .retain(|candidate| candidate.top.is_some_and(|top| !tops[top].applies_itself));
        }
        nearest(candidates, from.context.root, self.files.sources())
    }

    pub(super) fn flux_source<T>(
        &self,
        reference: &Reference,
        from: &Declared<T>,
    ) -> Option<Arc<FluxSource>> {
        let in_unit = self.known.in_unit(reference, from);
        // A patch for a source comes first in its unit, and is only a part of it.
        match in_unit
            .last()
            .copied()
            .or_else(|| self.deployed(reference, from).first().copied())
        {
            Some(found) => found.source.clone(),
            None => self.known.written_source(
                reference,
                namespace_of(reference, from).as_ref(),
                from.context.root,
                self.files.sources(),
            ),
        }
    }

    /// Nothing, if the repository does not have it.
    pub(super) fn store<T>(&self, reference: &Reference, from: &Declared<T>) -> Option<Store> {
        let sources = self.files.sources();
        let read = |candidate: &Candidate| Store::read(self.files.repo(), sources, &candidate.meta);
        // In a unit that was not built, patches and outer generators come first and add to the others.
        let in_unit = self
            .known
            .in_unit(reference, from)
            .into_iter()
            .rev()
            .map(read);
        if let Some(merged) = in_unit.reduce(Store::overridden_by) {
            return Some(merged);
        }
        let mut candidates = self.deployed(reference, from);
        if candidates.is_empty() {
            candidates = self
                .known
                .written
                .get(&reference.key(), namespace_of(reference, from).as_ref());
            candidates.retain(|candidate| self.may_yet_be_applied(candidate.root, &from.context));
            candidates = nearest(candidates, from.context.root, sources);
        }
        let first = read(candidates.first()?);
        // Of several that differ, none is known to be the one.
        Some(
            if candidates[1..].iter().all(|other| read(other) == first) {
                first
            } else {
                Store::hidden()
            },
        )
    }
}
