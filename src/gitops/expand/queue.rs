//! The work that is left, and the order in which it is done.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::known::Name;
use super::this_repo::FLUX_SYSTEM;
use super::{Context, Declared, Expansion, Settled};
use crate::gitops::location::Reference;
use crate::gitops::release::Release;
use crate::gitops::render::Failure;
use crate::gitops::sync::Sync;
use crate::gitops::units::{Build, Member, Role, Unit, UnitId};
use crate::gitops::{Declaration, Generator, Repo, gap};
use crate::source::Span;
use crate::yaml::Text;

/// Only something that declares itself under ever new names gets this deep.
const MOST_NESTED: usize = 12;

#[derive(Default)]
pub(super) struct Queue {
    pub syncs: Vec<Declared<Sync>>,
    pub builds: Vec<Pending>,
    /// Built, with variables left to substitute.
    pub substitutions: Vec<Pending>,
    pub releases: Vec<Declared<Release>>,
    pub generators: Vec<Declared<Generator>>,
    /// No file that was asked about affects these, as far as is known yet.
    pub waiting_builds: Vec<Pending>,
    pub waiting_releases: Vec<Declared<Release>>,
}

/// A folder on its way to becoming a unit.
pub(super) struct Pending {
    pub unit: Unit,
    pub build: Arc<Build>,
    /// The remote bases that are not at hand.
    pub remote: Vec<Text>,
    pub context: Context,
    /// Nothing for a root.
    pub sync: Option<Declared<Sync>>,
}

/// Takes out those that pass the test, or all of them if `is_forced` and none does.
fn take<T>(queued: &mut Vec<T>, is_forced: bool, is_first: impl Fn(&T) -> bool) -> Vec<T> {
    let taken: Vec<_> = queued.extract_if(.., |item| is_first(item)).collect();
    if taken.is_empty() && is_forced {
        std::mem::take(queued)
    } else {
        taken
    }
}

impl Expansion<'_> {
    /// A step waits while a ConfigMap or a source that it names may yet be built. It is forced only
    /// when nothing else can be done, and then takes such objects as they are written.
    pub(super) fn finish_queue(&mut self) {
        while self.missing_program.is_none()
            && (self.build_queued()
                || self.open_queued(false)
                || self.substitute_queued(false)
                || self.resume_waiting()
                || self.open_queued(true)
                || self.substitute_queued(true)
                || self.generate_queued()
                || self.install_queued(false)
                || self.install_queued(true))
        {}
    }

    /// What the queued work refers to and has yet to find.
    pub(super) fn unmet_references(&self) -> FxHashSet<Name> {
        let mut unmet = FxHashSet::default();
        let substituted = self
            .queue
            .substitutions
            .iter()
            .filter_map(|pending| pending.sync.as_ref());
        for sync in self.queue.syncs.iter().chain(substituted) {
            unmet.extend(
                sync.item
                    .references()
                    .filter(|object| !self.known.has_own(object, sync))
                    .map(Reference::key),
            );
        }
        for release in &self.queue.releases {
            unmet.extend(
                release
                    .item
                    .references()
                    .filter(|object| !self.known.has_own(object, release))
                    .map(Reference::key),
            );
        }
        unmet
    }

    fn build_queued(&mut self) -> bool {
        let builds = std::mem::take(&mut self.queue.builds);
        let has_work = !builds.is_empty();
        self.build_all(builds);
        has_work
    }

    fn open_queued(&mut self, is_forced: bool) -> bool {
        // Flux's own source is this repository, whether or not a file declares it.
        let is_ready = |sync: &Declared<Sync>| {
            sync.item
                .source
                .reference()
                .is_none_or(|source| source.name == FLUX_SYSTEM || self.known.has_own(source, sync))
        };
        let syncs = take(&mut self.queue.syncs, is_forced, is_ready);
        let has_work = !syncs.is_empty();
        self.open_all(syncs);
        has_work
    }

    fn substitute_queued(&mut self, is_forced: bool) -> bool {
        let goes_first = |pending: &Pending| match &pending.sync {
            Some(sync) if !is_forced => {
                let mut sources = sync
                    .item
                    .post_build()
                    .into_iter()
                    .flat_map(|post_build| &post_build.sources);
                sources.all(|source| self.known.has_own(&source.object, sync))
            }
            // What it applies may hold the variables of the others.
            _ => applies_files(self.files.repo(), &pending.unit.rendered_from),
        };
        let units = take(&mut self.queue.substitutions, is_forced, goes_first);
        let has_work = !units.is_empty();
        self.substitute_all(units);
        has_work
    }

    fn generate_queued(&mut self) -> bool {
        let generators = std::mem::take(&mut self.queue.generators);
        let has_work = !generators.is_empty();
        for generator in generators {
            self.generate(&generator);
        }
        has_work
    }

    fn install_queued(&mut self, is_forced: bool) -> bool {
        let is_ready = |release: &Declared<Release>| {
            release
                .item
                .references()
                .all(|object| object.name == FLUX_SYSTEM || self.known.has_own(object, release))
        };
        let releases = take(&mut self.queue.releases, is_forced, is_ready);
        let has_work = !releases.is_empty();
        self.install_all(releases);
        has_work
    }

    /// Finishes a unit, and queues what it declares.
    pub(super) fn settle(
        &mut self,
        unit: Unit,
        context: &Context,
        source_of: Option<(Span, Option<usize>)>,
    ) {
        let id = self.units.next_idx();
        if self.known.is_needed {
            self.known.add(&*self.files, &unit, id, context);
            self.queue_declarations(&unit, id, context);
        }
        let is_root =
            context.above.is_empty() && unit.declared_by.is_none() && !unit.members.is_empty();
        self.units.push(Settled {
            unit,
            top: context.top,
            cluster: context.cluster,
            is_root,
            source_of,
        });
    }

    fn queue_declarations(&mut self, unit: &Unit, id: UnitId, context: &Context) {
        let mut declarations = self.declarations_of(unit, id, context);
        // A root that is applied by something that it declares will be seen again, as it is deployed.
        if context.above.is_empty() {
            let root = self.reach.tops[context.top].root;
            let own: Vec<_> = declarations
                .extract_if(.., |declared| {
                    self.applies(&declared.item, declared.context.root, root)
                })
                .collect();
            if !own.is_empty() {
                self.reach.tops[context.top].applies_itself = true;
                declarations = own;
            }
        }
        for declared in declarations {
            match &*declared.item {
                Declaration::Release(release) if declared.is_patch => {
                    self.queue.releases.push(declared.with(release.clone()))
                }
                _ if declared.is_patch => {}
                declaration if context.above.len() >= MOST_NESTED => {
                    if let Some(meta) = declaration.meta() {
                        self.settle_unseen(
                            meta,
                            &declared.context,
                            Failure::unavailable(gap::TOO_DEEP),
                        );
                    }
                }
                Declaration::Sync(sync) => self.queue.syncs.push(declared.with(sync.clone())),
                Declaration::Generator(generator) => {
                    self.queue.generators.push(declared.with(generator.clone()))
                }
                other => {
                    for release in other.releases() {
                        self.queue_release(declared.with(release.clone()));
                    }
                }
            }
        }
    }

    fn declarations_of(
        &self,
        unit: &Unit,
        id: UnitId,
        context: &Context,
    ) -> Vec<Declared<Declaration>> {
        let repo = self.files.repo();
        let is_followed = |declaration: &&Declaration| {
            declaration.applies_files() || !declaration.releases().is_empty()
        };
        let mut all = Vec::new();
        for member in &unit.members {
            all.extend(
                repo.declared_in(member.file)
                    .iter()
                    .filter(is_followed)
                    .map(|declaration| (member, declaration)),
            );
        }
        if all.is_empty() {
            return Vec::new();
        }
        let mut written_in = FxHashMap::default();
        for member in unit
            .rendered_from
            .iter()
            .filter(|member| member.role == Role::Resource)
        {
            for meta in repo
                .declared_in(member.file)
                .iter()
                .filter_map(Declaration::meta)
            {
                written_in
                    .entry((meta.kind.as_str(), meta.name.as_str()))
                    .or_insert(member.file);
            }
        }
        let touch = self
            .affected
            .as_ref()
            .map(|affected| affected.touch(&*self.files, unit, context));
        let declared = |(member, declaration): (&Member, &Declaration)| {
            let meta = declaration.meta();
            let file = meta
                .and_then(|meta| written_in.get(&(meta.kind.as_str(), meta.name.as_str())))
                .copied()
                .unwrap_or(member.file);
            let is_editable = self.files.sources()[file]
                .path
                .as_ref()
                .is_some_and(|path| !repo.is_fetched(path));
            let root = if is_editable && !self.request.walked.contains(&context.root) {
                file
            } else {
                context.root
            };
            let is_affected = match (&self.affected, &touch) {
                (Some(affected), Some(touch)) => {
                    self.is_asked_about(root)
                        || affected.concerns(&*self.files, touch, declaration, root)
                }
                _ => true,
            };
            Declared {
                item: Arc::new(declaration.clone()),
                context: Context {
                    root,
                    doubt: unit.doubt,
                    is_affected,
                    ..context.clone()
                },
                unit: id,
                namespace: meta
                    .and_then(|meta| member.scope.namespace_of(meta))
                    .cloned(),
                patch: meta.and_then(|meta| member.scope.patch_of(meta)),
                is_patch: member.role == Role::Patch
                    || (context.above.is_empty()
                        && unit.build.is_none()
                        && declaration.is_fragment()),
            }
        };
        all.into_iter().map(declared).collect()
    }
}

/// Whether any of these files holds a declaration that may apply further files.
pub(super) fn applies_files(repo: &Repo, members: &[Member]) -> bool {
    let resources = members
        .iter()
        .filter(|member| member.role == Role::Resource);
    resources
        .flat_map(|member| repo.declared_in(member.file))
        .any(Declaration::applies_files)
}
