//! Finds each release's chart, and has helm render it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Context, Declared, Expansion, Rendering, affected};
use crate::gitops::charts::{ChartSource, Remote};
use crate::gitops::doubt::Doubt;
use crate::gitops::flux::sources::Content;
use crate::gitops::gap::Gap;
use crate::gitops::install::Install;
use crate::gitops::release::{File, Release, Values};
use crate::gitops::render::{Capabilities, Failure, Rendered};
use crate::gitops::trace::{Built, Made, Origin};
use crate::gitops::units::{Member, Role, Scope, Unit};
use crate::gitops::{gap, helmfile, render};
use crate::source::FileId;

/// In a chart's templates or a release's values, these show that it may apply further files.
const TEMPLATE_MARKS: [&str; 3] = [
    "kind: Application",
    "kustomize.toolkit.fluxcd.io/v",
    "kind: ResourceSet",
];
const VALUES_MARKS: [&str; 2] = ["repoURL", "sourceRef"];

/// A chart whose files are at hand.
pub(super) struct LocatedChart {
    pub folder: PathBuf,
    /// The `valuesFiles` of a HelmChart.
    pub defaults: Vec<File>,
    pub doubt: Option<Doubt>,
}

/// A release that is ready for helm.
struct Job {
    install: Install,
    chart: Result<LocatedChart, Failure>,
    unit: Unit,
    context: Context,
}

impl Expansion<'_> {
    /// A chart's source, with Flux's references followed, and the `valuesFiles` on the way.
    fn chart_source(&self, release: &Declared<Release>) -> (ChartSource, Vec<File>) {
        let mut chart = release.item.chart.clone();
        let mut defaults = Vec::new();
        if let ChartSource::Reference(reference) = &chart {
            chart = match self
                .flux_source(reference, release)
                .as_ref()
                .map(|source| &source.content)
            {
                Some(Content::Oci(_, remote)) => ChartSource::Remote(remote.clone()),
                Some(Content::HelmChart(own, files)) => {
                    defaults.clone_from(files);
                    own.clone()
                }
                _ => ChartSource::Unknown,
            };
        }
        if let ChartSource::Repository(reference, wanted) = &chart {
            chart = match self
                .flux_source(reference, release)
                .as_ref()
                .map(|source| &source.content)
            {
                Some(Content::HelmRepository(own)) => ChartSource::Remote(Remote {
                    url: own.url.clone(),
                    plain_http: own.plain_http,
                    ..wanted.clone()
                }),
                _ => ChartSource::Unknown,
            };
        }
        (chart, defaults)
    }

    pub(super) fn locate_chart(
        &mut self,
        release: &Declared<Release>,
    ) -> Result<LocatedChart, Failure> {
        let (source, defaults) = self.chart_source(release);
        let mut doubt = None;
        let folder = match source {
            ChartSource::Folder(folder) => folder,
            ChartSource::Kustomize { folder, remote }
                if remote.url.is_empty() || self.files.repo().fs.is_folder(&folder) =>
            {
                folder
            }
            ChartSource::Path(source, path) => {
                let located = self.locate(&source, &path, release)?;
                doubt = located.doubt;
                located.path
            }
            ChartSource::Remote(remote) | ChartSource::Kustomize { remote, .. } => {
                let renderer = self
                    .renderer(&release.context)
                    .ok_or(Failure::unavailable(gap::REMOTE_CHART))?;
                let folder = renderer.fetch_chart(&remote)?;
                self.files.repo_mut().allow(&folder);
                folder
            }
            _ => return Err(Failure::unavailable(gap::CHART_UNKNOWN)),
        };
        self.files.read(vec![folder.clone()]);
        if !self.files.repo().fs.is_file(&folder.join("Chart.yaml")) {
            return Err(Failure::unavailable(gap::CHART_MISSING));
        }
        Ok(LocatedChart {
            doubt: doubt.or(self.files.repo().other_tools.doubt_about(&folder)),
            folder,
            defaults,
        })
    }

    pub(super) fn chart_applies_files(&self, folder: &Path) -> bool {
        let repo = self.files.repo();
        let has_mark = |file: FileId| {
            TEMPLATE_MARKS
                .iter()
                .any(|mark| self.files.sources()[file].text().contains(mark))
        };
        let depends_on_one = repo.chart(folder).is_some_and(|chart| {
            chart
                .dependencies
                .iter()
                .any(|other| other.name == "argocd-apps")
        });
        depends_on_one || repo.starting_with(folder.join("templates/")).any(has_mark)
    }

    /// As far as that can be told without rendering it.
    pub(super) fn release_applies_files(&self, release: &Release, root: FileId) -> bool {
        let sources = self.files.sources();
        let has_mark = |values: &Values| matches!(values, Values::Inline(layer) if VALUES_MARKS.iter().any(|mark| sources[layer.node.file].slice(layer.node).contains(mark)));
        let local = affected::chart_folder(&*self.files, &release.chart, root);
        release.values.iter().any(has_mark)
            || local.is_some_and(|folder| self.chart_applies_files(&folder))
    }

    pub(super) fn install_all(&mut self, releases: Vec<Declared<Release>>) {
        self.fetch_charts_ahead(&releases);
        let jobs: Vec<_> = releases
            .iter()
            .filter_map(|release| self.job(release))
            .collect();
        let repo = self.files.repo();
        let sources = self.files.sources();
        let request = self.request;
        let known = &self.known;
        let render = |job: &Job| {
            let chart = job.chart.as_ref().map_err(Failure::clone)?;
            let (Some(renderer), Some(cluster)) = (request.renderer, job.context.cluster) else {
                return Err(Failure::unavailable(gap::LOCAL_CHART));
            };
            let capabilities = Capabilities {
                version: request.clusters[cluster].version,
                apis: &known.cluster(Some(cluster)).apis,
                namespace: request.namespace,
            };
            let (text, doubt) = renderer.helm(
                &repo.fs,
                sources,
                &chart.folder,
                &job.install,
                &capabilities,
            )?;
            let steps = job
                .install
                .release
                .post_renderers
                .as_ref()
                .map_or(&[][..], |own| &own.steps);
            let post_rendered = (!steps.is_empty() && text.contains("kind:"))
                .then(|| renderer.post_render(text.clone(), steps));
            Ok((text, doubt, post_rendered))
        };
        let results = if request.renderer.is_some() {
            render::each(&jobs, render)
        } else {
            jobs.iter().map(render).collect()
        };
        let mut rendered = Vec::new();
        let mut texts = Vec::new();
        for (mut job, result) in jobs.into_iter().zip(results) {
            match result {
                Ok((text, doubt, post_rendered)) => {
                    job.unit.doubt = job.unit.doubt.or(doubt);
                    texts.push(self.rendering(&mut job, text, post_rendered));
                    rendered.push(job);
                }
                Err(failure) => self.settle_unrendered(job, Some(failure)),
            }
        }
        for (
            Job {
                install,
                mut unit,
                context,
                ..
            },
            file,
        ) in rendered.into_iter().zip(self.files.add(texts))
        {
            let release = &install.release;
            let scope = Scope::with_default(install.namespace().cloned())
                .kustomized(release.post_renderers.is_some());
            unit.members
                .push(Member::new(file, Role::Resource, Arc::new(scope)));
            let source_of = (release.meta.kind == "Application")
                .then_some((release.meta.name.span, Some(release.position)));
            self.settle(unit, &context, source_of);
        }
    }

    fn fetch_charts_ahead(&self, releases: &[Declared<Release>]) {
        let Some(renderer) = self.request.renderer else {
            return;
        };
        let mut charts = FxHashSet::default();
        let mut repositories = FxHashSet::default();
        for release in releases.iter().filter(|release| {
            matches!(
                self.cluster_at(&release.item.destination, &release.context),
                Ok(Some(_))
            )
        }) {
            match self.chart_source(release).0 {
                ChartSource::Remote(remote) => drop(charts.insert(remote)),
                ChartSource::Path(source, path) => {
                    repositories.extend(self.other_repository(&source, &path, release))
                }
                _ => {}
            }
        }
        render::each(&Vec::from_iter(charts), |remote| {
            drop(renderer.fetch_chart(remote))
        });
        self.fetch_ahead(repositories);
    }

    /// Nothing, if there is nothing for helm to do.
    fn job(&mut self, declared: &Declared<Release>) -> Option<Job> {
        let release = &declared.item;
        let context = if declared.is_patch {
            declared.context.clone()
        } else {
            self.arriving(&release.destination, &release.meta, &declared.context)
        };
        let chart = match context.cluster {
            Some(_) => self.locate_chart(declared),
            None => affected::chart_folder(&*self.files, &release.chart, context.root)
                .map(|folder| LocatedChart {
                    folder,
                    defaults: Vec::new(),
                    doubt: None,
                })
                .ok_or(Failure::unavailable(gap::REMOTE_CHART)),
        };
        let folder = chart
            .as_ref()
            .map(|chart| chart.folder.clone())
            .unwrap_or_default();
        if release.meta.kind != "Chart" || matches!(release.chart, ChartSource::Kustomize { .. }) {
            self.mark_installed(Some(folder.clone()), &context);
        }
        if matches!(release.meta.kind.as_str(), "Application" | helmfile::KIND)
            && chart.is_ok()
            && !self.files.repo().is_fetched(&folder)
        {
            self.reach.has_roots = true;
        }
        let install = self.install_of(declared, chart.as_ref().ok());
        let effect = format!(
            "{folder:?} {} {:?}",
            install.effect(self.files.sources()),
            (declared.patch, declared.is_patch)
        );
        let is_loop = context
            .above
            .contains(&(release.name.clone(), folder.clone()))
            && context.above.len() > 1;
        if context.cluster.is_none()
            || is_loop
            || !self.followed.insert((context.top, context.cluster, effect))
        {
            return None;
        }
        let doubts = [
            install.is_incomplete.then_some(Doubt::INCOMPLETE_VALUES),
            release.doubt,
            install.doubt,
            declared.patch.map(|_| Doubt::PATCH_NOT_APPLIED),
            install
                .layers()
                .iter()
                .any(|layer| layer.has_open_switch(self.files.sources()))
                .then_some(Doubt::OPEN_SWITCH),
            context.doubt,
            chart.as_ref().ok().and_then(|chart| chart.doubt),
        ];
        let unit = Unit {
            doubt: doubts.into_iter().flatten().next(),
            data: install
                .layers()
                .iter()
                .map(|layer| layer.node.file)
                .collect(),
            declared_by: Some(declared.unit),
            is_affected: self.is_input_asked_about(declared),
            ..context.unit()
        };
        let job = Job {
            install,
            chart,
            unit,
            context: context.below(&release.name, &folder),
        };
        if declared.is_patch {
            self.settle_unrendered(job, None);
        } else if matches!(release.chart, ChartSource::Kustomize { .. })
            && self.request.renderer.is_some()
        {
            // Its kustomization, which would have run helm, says why it was not built.
            self.settle_unrendered(job, None);
        } else {
            return Some(job);
        }
        None
    }

    fn rendering(
        &mut self,
        job: &mut Job,
        text: String,
        post_rendered: Option<Rendered>,
    ) -> Rendering {
        let release = job.install.release.clone();
        let namespace = job
            .install
            .namespace()
            .map_or(self.request.namespace, |own| own);
        let name = format!("<helm {namespace}/{}>", release.name);
        let made = Made::Chart {
            install: Box::new(job.install.clone()),
            folder: job
                .chart
                .as_ref()
                .map(|chart| chart.folder.clone())
                .unwrap_or_default(),
        };
        let origin = |made| Origin {
            is_affected: job.unit.is_affected,
            ..Origin::new(job.context.root, release.meta.name.span, made)
        };
        let of_chart = Rendering {
            name: name.clone(),
            text,
            origin: origin(made),
            is_deployed: true,
        };
        match post_rendered {
            None => of_chart,
            Some(Ok(text)) => {
                let members = self
                    .files
                    .add(vec![Rendering {
                        is_deployed: false,
                        ..of_chart
                    }])
                    .into_iter();
                let members = members
                    .map(|file| Member::new(file, Role::Resource, Arc::default()))
                    .collect();
                let declaration = release.post_renderers.as_ref().map(|own| own.document);
                Rendering {
                    name,
                    text,
                    origin: origin(Made::Built(Built {
                        members,
                        data: Vec::new(),
                        declaration,
                        layers: Vec::new(),
                    })),
                    is_deployed: true,
                }
            }
            // Its workloads are still counted, in part.
            Some(Err(failure)) => {
                self.note_failure(&mut job.unit, Gap::of(&release.meta, gap::FAILED), failure);
                job.unit.gaps.clear();
                job.unit.doubt = Some(Doubt::POST_PROCESSED);
                of_chart
            }
        }
    }

    fn settle_unrendered(&mut self, job: Job, failure: Option<Failure>) {
        let Job {
            mut install,
            mut unit,
            context,
            chart,
        } = job;
        if let Some(failure) = failure {
            self.note_failure(
                &mut unit,
                Gap::of(&install.release.meta, gap::FAILED),
                failure,
            );
            let has_mark = install
                .texts(self.files.sources())
                .any(|text| VALUES_MARKS.iter().any(|mark| text.contains(mark)));
            self.reach.has_open_paths |=
                has_mark || chart.is_ok_and(|chart| self.chart_applies_files(&chart.folder));
        }
        install
            .defaults
            .retain(|layer| self.is_editable(layer.node.file));
        unit.unrendered = Some(Box::new(install));
        self.settle(unit, &context, None);
    }
}
