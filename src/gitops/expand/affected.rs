//! When only some files are asked about, tells what they may change, so that the rest is not rendered.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::known::Name;
use super::queue::Pending;
use super::{Context, Declared, Expansion, Files, Settled, known, queue};
use crate::gitops::Declaration;
use crate::gitops::charts::ChartSource;
use crate::gitops::flux::sources::Content;
use crate::gitops::kustomize::Kustomization;
use crate::gitops::location::Reference;
use crate::gitops::release::{File, Release, Start};
use crate::gitops::units::{Member, Role, Unit};
use crate::source::{FileId, paths, walk};
use crate::yaml::is_placeholder;

pub(super) struct Affected {
    files: FxHashSet<FileId>,
    /// Those of the files, and the folders of the charts that depend on one.
    paths: BTreeSet<PathBuf>,
    /// The declarations, ConfigMaps and Secrets that may have changed.
    names: FxHashSet<Name>,
    /// Of those, the ones that the files themselves hold.
    own_names: FxHashSet<Name>,
}

/// How much of a unit the files may change.
pub(super) enum Touch {
    All,
    /// Only the objects that the files hold.
    Members,
    /// Only what refers to objects outside it. It has these itself.
    Nothing(FxHashSet<Name>),
}

fn names_in(files: &dyn Files, file: FileId) -> impl Iterator<Item = Name> {
    let declared = files
        .repo()
        .declared_in(file)
        .iter()
        .filter_map(Declaration::meta);
    let referable = known::referable(files, file)
        .into_iter()
        .map(|(name, ..)| name);
    declared
        .map(|meta| (meta.kind.to_string(), meta.name.to_string()))
        .chain(referable)
}

/// Where a chart is, if that is here, whichever repository its source names.
pub(super) fn chart_folder(
    files: &dyn Files,
    chart: &ChartSource,
    root: FileId,
) -> Option<PathBuf> {
    match chart {
        ChartSource::Folder(folder) | ChartSource::Kustomize { folder, .. } => Some(folder.clone()),
        ChartSource::Path(_, path) => {
            from_a_top(files, path, root).find(|folder| files.repo().chart(folder).is_some())
        }
        _ => None,
    }
}

fn from_a_top<'f>(
    files: &'f dyn Files,
    path: &'f str,
    root: FileId,
) -> impl Iterator<Item = PathBuf> + use<'f> {
    files
        .repo()
        .tops(&files.sources()[root])
        .into_iter()
        .map(|top| paths::join(top, path.trim_start_matches('/')))
}

impl Affected {
    pub(super) fn new(files: &dyn Files, asked_about: &[PathBuf]) -> Self {
        let repo = files.repo();
        let own: FxHashSet<_> = asked_about
            .iter()
            .filter_map(|path| repo.file(path))
            .collect();
        let names: FxHashSet<_> = own.iter().flat_map(|&file| names_in(files, file)).collect();
        let mut affected = Self {
            files: own,
            paths: asked_about.iter().cloned().collect(),
            own_names: names.clone(),
            names,
        };
        let mut link_targets = FxHashMap::default();
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (file, declaration) in repo.declarations() {
                match declaration {
                    Declaration::Chart(chart) if !affected.paths.contains(&chart.folder) => {
                        let links = link_targets
                            .entry(&chart.folder)
                            .or_insert_with(|| walk::link_targets(&repo.fs, &chart.folder));
                        if chart
                            .local_dependencies()
                            .chain(links.iter().cloned())
                            .any(|other| affected.has_path(&other))
                        {
                            has_grown |= affected.paths.insert(chart.folder.clone());
                        }
                    }
                    Declaration::Source(source) => {
                        if let Content::HelmChart(chart, defaults) = &source.content
                            && (affected.is_input(files, chart, defaults.iter(), file)
                                || chart
                                    .reference()
                                    .is_some_and(|own| affected.names.contains(&own.key())))
                        {
                            affected.names.insert((
                                source.meta.kind.to_string(),
                                source.meta.name.to_string(),
                            ));
                        }
                    }
                    _ => {}
                }
            }
        }
        affected
    }

    pub(super) fn has_file(&self, file: FileId) -> bool {
        self.files.contains(&file)
    }

    /// Whether one of the files is at or below the path.
    pub(super) fn has_path(&self, path: &Path) -> bool {
        self.paths
            .range(path.to_owned()..)
            .next()
            .is_some_and(|next| next.starts_with(path))
    }

    /// Whether one of the files is in the release's chart, or is one of its values files.
    pub(super) fn is_input_of(&self, files: &dyn Files, release: &Release, root: FileId) -> bool {
        release.inputs.iter().any(|path| self.has_path(path))
            || self.is_input(files, &release.chart, release.files(), root)
    }

    fn is_input<'f>(
        &self,
        files: &dyn Files,
        chart: &ChartSource,
        mut values: impl Iterator<Item = &'f File>,
        root: FileId,
    ) -> bool {
        let folder = chart_folder(files, chart, root);
        let is_asked_about = |file: &File| {
            // A pattern or a placeholder may stand for any file below its folder.
            let parts = file
                .path
                .split('/')
                .take_while(|part| !part.contains('*') && !is_placeholder(part));
            let path = parts.collect::<Vec<_>>().join("/");
            match &file.start {
                Start::Folder(start) => self.has_path(&paths::join(start, &path)),
                Start::Chart => folder
                    .as_ref()
                    .is_some_and(|chart| self.has_path(&paths::join(chart, &path))),
                Start::Source(_) => from_a_top(files, &path, root).any(|path| self.has_path(&path)),
            }
        };
        let may_be_any = matches!(chart, ChartSource::Path(_, path) if path.known().is_none());
        may_be_any
            || folder.as_ref().is_some_and(|chart| self.has_path(chart))
            || values.any(is_asked_about)
    }

    pub(super) fn touch(&self, files: &dyn Files, unit: &Unit, context: &Context) -> Touch {
        let repo = files.repo();
        let members = unit.as_written();
        let names_a_file = |kustomization: &Kustomization| {
            let mut named = kustomization.named_paths();
            let is_included = |path: &PathBuf| {
                kustomization
                    .included
                    .iter()
                    .any(|included| included.path() == Some(path))
            };
            named.any(|path| self.paths.contains(&path) && !is_included(&path))
                || kustomization
                    .releases
                    .iter()
                    .any(|release| self.is_input_of(files, release, unit.root))
        };
        // A prefix or a variable hides which of the built objects a file holds.
        let hides_names = |member: &Member| {
            member.role != Role::Resource
                || member.scope.renames
                || names_in(files, member.file).any(|(_, name)| is_placeholder(&name))
        };
        let mut touched = members
            .iter()
            .filter(|member| self.has_file(member.file))
            .peekable();
        let has_touched_member = touched.peek().is_some();
        if context.is_affected
            || touched.any(hides_names)
            || members
                .iter()
                .filter_map(|member| repo.kustomization_in(member.file))
                .any(names_a_file)
        {
            Touch::All
        } else if has_touched_member {
            Touch::Members
        } else {
            Touch::Nothing(
                members
                    .iter()
                    .flat_map(|member| names_in(files, member.file))
                    .collect(),
            )
        }
    }

    /// Whether the files may change what a declaration of the unit deploys.
    pub(super) fn concerns(
        &self,
        files: &dyn Files,
        touch: &Touch,
        declaration: &Declaration,
        root: FileId,
    ) -> bool {
        let is_changed = |name: Name| match touch {
            Touch::Nothing(own) if own.contains(&name) => false,
            _ => self.names.contains(&name),
        };
        let mut references: Vec<_> = declaration
            .releases()
            .iter()
            .flat_map(|release| release.references())
            .collect();
        if let Declaration::Sync(sync) = declaration {
            references.extend(sync.references());
        }
        matches!(touch, Touch::All)
            || declaration
                .meta()
                .is_some_and(|meta| is_changed((meta.kind.to_string(), meta.name.to_string())))
            || references
                .into_iter()
                .any(|reference| is_changed(reference.key()))
            || declaration
                .releases()
                .iter()
                .any(|release| self.is_input_of(files, release, root))
    }
}

pub(super) fn key_of(meta: &crate::manifest::Meta) -> String {
    format!("{} {}", meta.kind, meta.name)
}

impl Pending {
    /// The same for one build in any revision.
    pub(super) fn key(&self) -> String {
        self.build.sync.as_ref().map_or_else(
            || paths::display(&self.build.folder),
            |sync| key_of(&sync.meta),
        )
    }
}

impl Expansion<'_> {
    /// Whether all that a root deploys is wanted. In a comparison, only what differs is.
    pub(super) fn is_asked_about(&self, root: FileId) -> bool {
        self.request.also_rendered.is_none() && self.request.walked.contains(&root)
    }

    pub(super) fn is_rendered_on_the_other_side(&self, key: &str) -> bool {
        self.request
            .also_rendered
            .is_some_and(|keys| keys.contains(key))
    }
    /// Whether its result is wanted. What applies further files is rendered all the same.
    pub(super) fn is_rendered_for(&self, context: &Context) -> bool {
        context.is_affected
            && self
                .request
                .only
                .is_none_or(|only| context.cluster == Some(only))
    }

    pub(super) fn is_build_wanted(&mut self, pending: &mut Pending) -> bool {
        // Its variables may have turned out to be affected since it was declared.
        if let (Some(affected), Some(sync)) = (&self.affected, &pending.build.sync) {
            pending.context.is_affected |= sync
                .references()
                .any(|reference| affected.names.contains(&reference.key()));
        }
        let Pending { unit, context, .. } = &*pending;
        let files = &*self.files;
        let applies_files = self.is_rendered_on_the_other_side(&pending.key())
            || queue::applies_files(files.repo(), &unit.members)
            || self.may_declare_others(pending);
        let is_for_this_run = self
            .request
            .only
            .is_none_or(|only| context.cluster == Some(only));
        let Some(affected) = &mut self.affected else {
            return applies_files || is_for_this_run;
        };
        let touch = affected.touch(files, unit, context);
        if matches!(touch, Touch::All) {
            affected.names.extend(
                unit.members
                    .iter()
                    .flat_map(|member| known::referable(files, member.file))
                    .map(|(name, ..)| name),
            );
        }
        let mut declarations = unit
            .members
            .iter()
            .flat_map(|member| files.repo().declared_in(member.file));
        let is_affected = !matches!(touch, Touch::Nothing(_))
            || declarations
                .any(|declaration| affected.concerns(files, &touch, declaration, unit.root));
        applies_files || (is_for_this_run && is_affected)
    }

    /// Whether one of its releases may apply further files, or go to another cluster.
    fn may_declare_others(&self, pending: &Pending) -> bool {
        let declarations = pending
            .unit
            .members
            .iter()
            .flat_map(|member| self.files.repo().declared_in(member.file));
        declarations.flat_map(Declaration::releases).any(|release| {
            (self.request.only.is_some() && release.destination.is_some())
                || self.release_applies_files(release, pending.context.root)
        })
    }

    pub(super) fn put_off(&mut self, pending: Pending) {
        for member in &pending.unit.members {
            let declarations = self.files.repo().declared_in(member.file);
            self.known
                .add_settings(declarations, pending.context.cluster);
            let charts = declarations
                .iter()
                .flat_map(Declaration::releases)
                .filter_map(|release| {
                    chart_folder(&*self.files, &release.chart, pending.context.root)
                });
            self.reach.mark_applied(
                charts.filter_map(|folder| self.files.repo().file(&folder.join("Chart.yaml"))),
                &pending.context,
            );
        }
        self.queue.waiting_builds.push(pending);
    }

    pub(super) fn queue_release(&mut self, release: Declared<Release>) {
        let cluster = self
            .cluster_at(&release.item.destination, &release.context)
            .unwrap_or(release.context.cluster);
        let context = Context {
            cluster,
            ..release.context.clone()
        };
        let key = key_of(&release.item.meta);
        let is_wanted = self.is_rendered_for(&context) || self.is_rendered_on_the_other_side(&key);
        if self.request.renderer.is_none()
            || is_wanted
            || self.release_applies_files(&release.item, context.root)
        {
            self.laziness
                .rendered
                .extend(self.request.renderer.map(|_| key));
            return self.queue.releases.push(release);
        }
        if release.item.meta.kind != "Chart" {
            let folder = chart_folder(&*self.files, &release.item.chart, context.root);
            self.mark_installed(folder, &context);
        }
        self.queue.waiting_releases.push(release);
    }

    /// Whether one of the files is the release's chart, its source or its values.
    pub(super) fn is_input_asked_about(&self, release: &Declared<Release>) -> bool {
        let Some(affected) = &self.affected else {
            return false;
        };
        let is_written_there =
            |reference: &Reference| affected.own_names.contains(&reference.key());
        let is_declared_there = affected.has_file(release.context.root);
        release.context.is_affected
            && (is_declared_there
                || release.item.references().any(is_written_there)
                || affected.is_input_of(&*self.files, &release.item, release.context.root))
    }

    /// Queues what was put off and turns out to be affected, or to hold something that queued work needs.
    pub(super) fn resume_waiting(&mut self) -> bool {
        let needed: FxHashSet<_> = if self.queue.waiting_builds.is_empty() {
            FxHashSet::default()
        } else {
            self.unmet_references()
        };
        for mut pending in std::mem::take(&mut self.queue.waiting_builds) {
            let is_needed = pending
                .unit
                .members
                .iter()
                .flat_map(|member| known::referable(&*self.files, member.file))
                .any(|(name, ..)| needed.contains(&name));
            if self.is_build_wanted(&mut pending) || is_needed {
                self.queue.builds.push(pending);
            } else {
                self.queue.waiting_builds.push(pending);
            }
        }
        let mut has_work = !self.queue.builds.is_empty();
        let Some(affected) = &self.affected else {
            return has_work;
        };
        let is_reached = |release: &mut Declared<Release>| {
            let is_changed = |reference: &Reference| {
                affected.names.contains(&reference.key())
                    && self.known.in_unit(reference, release).is_empty()
            };
            !release.context.is_affected && release.item.references().any(is_changed)
        };
        let resumed: Vec<_> = self
            .queue
            .waiting_releases
            .extract_if(.., is_reached)
            .collect();
        for mut release in resumed {
            release.context.is_affected = true;
            self.queue_release(release);
            has_work = true;
        }
        has_work
    }

    /// What was put off still stands beside the rest, as it is written.
    pub(super) fn settle_waiting(&mut self) {
        self.laziness
            .put_off
            .extend(self.queue.waiting_builds.iter().map(Pending::key));
        self.laziness.put_off.extend(
            self.queue
                .waiting_releases
                .iter()
                .map(|release| key_of(&release.item.meta)),
        );
        for Pending {
            mut unit,
            build,
            context,
            sync,
            ..
        } in std::mem::take(&mut self.queue.waiting_builds)
        {
            unit.build = Some(build);
            unit.gaps.clear();
            unit.is_put_off = true;
            self.units.push(Settled {
                unit,
                top: context.top,
                cluster: context.cluster,
                is_root: sync.is_none(),
                source_of: None,
            });
        }
    }
}
