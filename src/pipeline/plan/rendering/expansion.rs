//! Renders a group in rounds, since a result may hold further HelmReleases, Flux Kustomizations and Applications.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::fatal::Result;
use crate::gitops::charts::ChartSource;
use crate::gitops::doubt::Doubt;
use crate::gitops::install::Install;
use crate::gitops::render::Failure;
use crate::gitops::trace::Origin;
use crate::gitops::units::{Build, Role, Scope, Unit, of_sync};
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::plan::rendering::jobs::Job;
use crate::pipeline::plan::rendering::unrendered::described;
use crate::pipeline::plan::rendering::{Charts, Deployment, Jobs};
use crate::rules::render_failed;
use crate::source::{FileId, Span};

/// Only a chart that installs itself under ever new names gets this far.
const MOST_ROUNDS: usize = 8;

pub(crate) struct Expansion<'a, 'j, 'w> {
    charts: Charts<'a>,
    jobs: &'a mut Jobs<'j>,
    workspace: &'a mut Workspace<'w>,
    deployment: Deployment,
    /// The Flux and Argo CD paths that have a unit, by folder, each with its default namespace.
    applied: FxHashMap<PathBuf, Vec<(Build, Option<String>)>>,
    /// Why the root in each file was not built.
    unbuilt: FxHashMap<FileId, String>,
    /// Roots that seemed to stand alone, until something rendered turned out to deploy them.
    superseded: FxHashSet<FileId>,
    /// Roots that must stay even so, because further units hang from them.
    parents: FxHashSet<FileId>,
}

impl<'a, 'j, 'w> Expansion<'a, 'j, 'w> {
    pub(crate) fn new(
        charts: Charts<'a>,
        jobs: &'a mut Jobs<'j>,
        workspace: &'a mut Workspace<'w>,
    ) -> Self {
        let (deployment, applied, unbuilt, superseded, parents) = Default::default();
        Self {
            charts,
            jobs,
            workspace,
            deployment,
            applied,
            unbuilt,
            superseded,
            parents,
        }
    }

    pub(crate) fn run(mut self, mut units: Vec<Unit>) -> Result<Deployment> {
        let mut installed = FxHashSet::default();
        for round in 0..=MOST_ROUNDS {
            let mut built = self.build_all(units)?;
            let mut installs = self
                .charts
                .installs(self.workspace, &built, &self.deployment.units);
            if round > 0 {
                // A chart of Applications often has one for itself.
                installs.retain(|install| {
                    installed.insert((self.name(install), install.release.source.folder().cloned()))
                });
                installs
                    .iter()
                    .for_each(|install| self.supersede_chart(install));
            }
            self.deployment.units.append(&mut built);
            if round == MOST_ROUNDS {
                for install in installs.drain(..) {
                    self.deployment.note_chart(
                        self.workspace,
                        &install,
                        "it is nested too deeply".to_owned(),
                    );
                }
            }
            units = self.install(&installs)?;
        }
        let stays = |root: &FileId| !self.superseded.contains(root) || self.parents.contains(root);
        self.deployment.units.retain(|unit| stays(&unit.root));
        self.deployment.values.retain(|values| stays(&values.root));
        self.deployment
            .unrendered
            .retain(|unseen| stays(&unseen.root));
        self.deployment.failures.retain(|(root, _)| stays(root));
        Ok(self.deployment)
    }

    /// A path whose declaration is patched waits for the patched declaration, and is built as written only if none comes.
    fn build_all(&mut self, units: Vec<Unit>) -> Result<Vec<Unit>> {
        let (mut waiting, mut wave): (Vec<_>, Vec<_>) =
            units.into_iter().partition(|unit| unit.is_redirected);
        let mut built: Vec<Unit> = Vec::new();
        while !(wave.is_empty() && waiting.is_empty()) {
            if wave.is_empty() {
                let rendered: FxHashSet<_> =
                    built.iter().flat_map(|unit| &unit.rendered_from).collect();
                wave = waiting
                    .drain(..)
                    .filter(|unit| !rendered.contains(&unit.root))
                    .collect();
            }
            for unit in wave.iter().filter(|unit| unit.sync.is_some()) {
                self.apply(unit);
                self.parents.insert(unit.root);
            }
            let mut results = self.build(wave)?;
            wave = results
                .iter()
                .flat_map(|unit| self.new_paths(unit))
                .collect();
            built.append(&mut results);
        }
        Ok(built)
    }

    /// Whether no other unit applies the same path in the same way.
    fn apply(&mut self, unit: &Unit) -> bool {
        let Some(build) = &unit.build else {
            return false;
        };
        let namespace = unit.default_namespace().map(ToString::to_string);
        let known = self.applied.entry(build.folder.clone()).or_default();
        let is_new = !known
            .iter()
            .any(|(other, its_namespace)| build.is_same_as(other) && namespace == *its_namespace);
        if is_new {
            known.push((build.clone(), namespace));
        }
        is_new
    }

    /// The paths that a unit applies and that have no unit yet.
    fn new_paths(&mut self, parent: &Unit) -> Vec<Unit> {
        let mut found = Vec::new();
        for member in parent.with_role(Role::Resource) {
            self.workspace.follow(vec![member.file], &|path| {
                self.charts.project.fs.display(path)
            });
            let Workspace { repo, sources, .. } = &*self.workspace;
            let settled = repo
                .syncs_in(member.file)
                .filter(|sync| member.scope.patch_of(&sync.meta).is_none());
            found.extend(settled.filter_map(|sync| of_sync(repo, sources, sync)));
        }
        found
            .iter_mut()
            .for_each(|unit| (unit.root, unit.doubt) = (parent.root, unit.doubt.or(parent.doubt)));
        found.retain(|unit| self.apply(unit));
        self.superseded.extend(
            found
                .iter()
                .flat_map(|unit| &unit.members)
                .map(|member| member.file),
        );
        found
    }

    /// The chart was installed with its default values only because nothing else seemed to install it.
    fn supersede_chart(&mut self, install: &Install) {
        let is_configured = |folder: &&PathBuf| {
            self.charts
                .project
                .config
                .charts
                .iter()
                .any(|chart| chart.folder == **folder)
        };
        let folder = install
            .release
            .source
            .folder()
            .filter(|folder| !is_configured(folder));
        self.superseded
            .extend(folder.and_then(|folder| self.workspace.repo.file(&folder.join("Chart.yaml"))));
        self.parents.insert(install.root);
    }

    /// Each unit's result, or the unit itself where there is none.
    fn build(&mut self, units: Vec<Unit>) -> Result<Vec<Unit>> {
        fn needed(unit: &Unit) -> Option<&Build> {
            unit.build.as_ref().filter(|build| !build.is_needless)
        }
        let fs = &self.charts.project.fs;
        let shown = |build: &Build| fs.display(&build.folder);
        let finder = self.charts.finder(self.workspace);
        let jobs = units.iter().filter_map(|unit| {
            let build = needed(unit)?;
            Some(Job {
                key: format!("{build:?}"),
                name: format!("<kustomize {}>", shown(build)),
                origin: Origin::of_build(
                    unit,
                    finder.installs(unit).into_iter().filter(is_kustomized),
                ),
                render: Box::new(move |renderer| renderer.kustomize(unit, build)),
            })
        });
        let jobs: Vec<_> = jobs.collect();
        let mut outputs = self.jobs.run(self.workspace, &jobs)?.into_iter();
        drop(jobs);
        let replace =
            |unit: Unit| match needed(&unit).and_then(|build| Some((build, outputs.next()?))) {
                Some((_, Ok(file))) => Unit {
                    root: unit.root,
                    doubt: unit
                        .doubt
                        .or(unit.is_redirected.then_some(Doubt::PATCH_NOT_APPLIED)),
                    rendered_from: unit.members.iter().map(|member| member.file).collect(),
                    ..Unit::of_file(file, Scope::with_default(unit.default_namespace().cloned()))
                },
                Some((build, Err(failure))) => {
                    let reason = self.failed(unit.root, &shown(build), build.span, failure);
                    self.unbuilt.insert(unit.root, reason);
                    unit
                }
                None => unit,
            };
        Ok(units.into_iter().map(replace).collect())
    }

    /// A unit for each chart that renders.
    fn install(&mut self, installs: &[Install]) -> Result<Vec<Unit>> {
        let (others, own): (Vec<_>, Vec<_>) = installs
            .iter()
            .partition(|install| install.is_patch || is_kustomized(install));
        for install in others {
            let reason = self
                .unbuilt
                .get(&install.root)
                .map_or("its kustomization was not built", String::as_str);
            self.deployment
                .note_chart(self.workspace, install, reason.to_owned());
        }
        let jobs = own.iter().map(|&install| Job {
            key: format!(
                "{} {:?} {:?} {:?}",
                self.jobs.version,
                install.namespace(),
                install.release,
                install.layers
            ),
            name: self.name(install),
            origin: Origin::of_install(install),
            render: Box::new(move |renderer| renderer.helm(install)),
        });
        let jobs: Vec<_> = jobs.collect();
        let mut units = Vec::new();
        for (install, output) in own.iter().zip(self.jobs.run(self.workspace, &jobs)?) {
            let meta = &install.release.meta;
            let values = install.layers.iter().map(|layer| layer.node.file);
            self.workspace.understood.extend(values.clone());
            match output {
                Ok(file) => units.push(Unit {
                    root: install.root,
                    doubt: install.doubt,
                    data: values.collect(),
                    ..Unit::of_file(file, Scope::with_default(install.namespace().cloned()))
                }),
                Err(failure) => {
                    let reason =
                        self.failed(install.root, &described(meta), meta.name.span, failure);
                    self.deployment.note_chart(self.workspace, install, reason);
                }
            }
        }
        Ok(units)
    }

    fn name(&self, install: &Install) -> String {
        let namespace = install
            .namespace()
            .map_or(self.charts.project.options.namespace.as_str(), |own| own);
        format!("<helm {namespace}/{}>", install.release.name)
    }

    /// Returns why it went unrendered.
    fn failed(&mut self, root: FileId, what: &str, span: Span, failure: Failure) -> String {
        match failure {
            Failure::Unavailable(reason) => reason,
            Failure::Failed { program, output } => {
                self.deployment
                    .failures
                    .push((root, render_failed::check(program, what, span, &output)));
                "it failed to render".to_owned()
            }
            Failure::MissingProgram(program) => format!("{program} is missing"),
        }
    }
}

/// Kustomize runs helm for such a chart itself.
fn is_kustomized(install: &Install) -> bool {
    matches!(install.release.source, ChartSource::Kustomize { .. })
}
