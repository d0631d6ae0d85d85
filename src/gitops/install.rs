//! Finds each use of a chart, with where its chart and its values really are.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::charts::{Chart, ChartSource, Remote};
use super::release::{Release, Values};
use super::units::{Member, Role, Unit};
use super::values::Layer;
use super::{Declaration, Repo};
use crate::config::ConfiguredChart;
use crate::gitops::doubt::Doubt;
use crate::manifest::Meta;
use crate::manifest::references::Target;
use crate::source::{FileId, Sources, paths};
use crate::yaml::Text;

/// A release as one unit deploys it.
#[derive(Clone, Debug)]
pub(crate) struct Install {
    pub release: Release,
    /// The file that deploys it.
    pub root: FileId,
    /// That of the declaration.
    pub own_namespace: Option<Text>,
    pub layers: Vec<Layer>,
    /// Values files inside a chart that has yet to be fetched.
    pub chart_values: Vec<String>,
    /// Why the result of rendering it may not be what is deployed.
    pub doubt: Option<Doubt>,
    /// It is only a patch for another release.
    pub is_patch: bool,
}

/// A ConfigMap or a Secret, or the generator of one.
pub(crate) struct Store<'a> {
    pub meta: &'a Meta,
    pub namespace: Option<&'a Text>,
}

pub(crate) struct Finder<'a> {
    pub repo: &'a Repo,
    pub sources: &'a Sources,
    pub configured: &'a [ConfiguredChart],
    /// The charts that are not to be installed with their default values.
    pub used: &'a FxHashSet<PathBuf>,
    /// Those that are deployed beside the releases, by name.
    pub stores: FxHashMap<(Target, &'a str), Vec<Store<'a>>>,
}

/// Where a release is declared.
struct Site<'a> {
    unit: &'a Unit,
    member: &'a Member,
    /// The files of the unit.
    near: &'a FxHashSet<FileId>,
}

impl Install {
    pub(crate) fn namespace(&self) -> Option<&Text> {
        self.release
            .namespace
            .as_ref()
            .or(self.own_namespace.as_ref())
    }
}

/// The folders of the charts that a release installs or another chart depends on.
pub(crate) fn used_charts<'a>(
    repo: &Repo,
    units: impl Iterator<Item = &'a Unit>,
) -> FxHashSet<PathBuf> {
    let mut used = FxHashSet::default();
    for file in units
        .flat_map(|unit| &unit.members)
        .map(|member| member.file)
    {
        for declaration in repo.declared_in(file) {
            used.extend(
                declaration
                    .releases()
                    .iter()
                    .filter_map(|release| repo.chart_folder(file, &release.source)),
            );
            match declaration {
                Declaration::Repository(repository) => {
                    used.extend(repo.chart_folder(file, &repository.source))
                }
                Declaration::Chart(chart) => {
                    used.extend(
                        chart
                            .dependencies
                            .iter()
                            .filter_map(|other| other.local_folder(&chart.folder)),
                    );
                }
                _ => {}
            }
        }
    }
    used
}

impl Finder<'_> {
    pub(crate) fn installs(&self, unit: &Unit) -> Vec<Install> {
        let declared = |member| {
            self.releases(member)
                .into_iter()
                .map(move |release| (member, release))
        };
        let releases: Vec<_> = unit.members.iter().flat_map(declared).collect();
        if releases.is_empty() {
            return Vec::new();
        }
        let near = &unit.files().collect();
        releases
            .into_iter()
            .map(|(member, release)| self.install(release, &Site { unit, member, near }))
            .collect()
    }

    fn releases(&self, member: &Member) -> Vec<Release> {
        let of_declaration = |declaration: &Declaration| match declaration {
            Declaration::Chart(chart) => self.of_chart(chart),
            Declaration::Sync(sync) => {
                let is_chart = |release: &&Release| match self.repo.folder_of(sync) {
                    Some(folder) => self.repo.chart(&folder).is_some(),
                    None => !release.values.is_empty(),
                };
                sync.release.iter().filter(is_chart).cloned().collect()
            }
            other => other.releases().to_vec(),
        };
        self.repo
            .declared_in(member.file)
            .iter()
            .flat_map(of_declaration)
            .collect()
    }

    /// A chart is installed as the config says. If nothing installs it, it is installed with its default values.
    fn of_chart(&self, chart: &Chart) -> Vec<Release> {
        let plain = Release::of_chart(chart);
        let as_configured = |entry: &ConfiguredChart| Release {
            name: entry.release.clone().unwrap_or(plain.name.clone()),
            namespace: entry.namespace.clone(),
            values: entry.values.iter().cloned().map(Values::File).collect(),
            ..plain.clone()
        };
        let releases: Vec<_> = self
            .configured
            .iter()
            .filter(|entry| entry.folder == chart.folder)
            .map(as_configured)
            .collect();
        let parent = paths::folder(&chart.folder);
        let is_subchart =
            parent.ends_with("charts") && self.repo.chart(paths::folder(parent)).is_some();
        let stands_alone = !(is_subchart || chart.is_library || self.used.contains(&chart.folder));
        if releases.is_empty() && stands_alone {
            vec![plain]
        } else {
            releases
        }
    }

    fn install(&self, mut release: Release, site: &Site<'_>) -> Install {
        let Site { unit, member, .. } = site;
        let own_namespace = member.scope.namespace_of(&release.meta).cloned();
        release.source = self.resolve(&release.source, site, own_namespace.as_ref());
        let folder = release
            .source
            .folder()
            .map(PathBuf::as_path)
            .filter(|folder| self.repo.fs.is_folder(folder));
        let mut layers =
            Vec::from_iter(folder.and_then(|folder| self.file_layer(&folder.join("values.yaml"))));
        let mut chart_values = Vec::new();
        let mut is_incomplete = false;
        for values in &release.values {
            let layer = match values {
                Values::InChart(path) if folder.is_none() => {
                    chart_values.push(path.to_string());
                    continue;
                }
                Values::Inline(layer) => Some(*layer),
                Values::Stored {
                    is_one_value: true, ..
                } => None,
                Values::Stored {
                    target, name, key, ..
                } => self.stored_layer((*target, name), key, site, own_namespace.as_ref()),
                _ => self
                    .repo
                    .values_file(member.file, values, folder)
                    .and_then(|path| self.file_layer(&path)),
            };
            is_incomplete |= layer.is_none();
            layers.extend(layer);
        }
        let doubts = [
            (is_incomplete, Doubt::INCOMPLETE_VALUES),
            (release.is_post_processed, Doubt::POST_PROCESSED),
            (
                member.scope.patch_of(&release.meta).is_some(),
                Doubt::PATCH_NOT_APPLIED,
            ),
            (
                layers
                    .iter()
                    .any(|layer| layer.has_open_switch(self.sources)),
                Doubt::OPEN_SWITCH,
            ),
            (
                folder.is_some_and(|folder| self.may_get_other_values(member, folder)),
                Doubt::DEFAULT_VALUES,
            ),
        ];
        let doubt = doubts
            .into_iter()
            .find(|&(holds, _)| holds)
            .map(|(_, doubt)| doubt)
            .or(unit.doubt);
        let doubt = doubt.or_else(|| self.repo.other_tools.doubt_about(folder?));
        let is_patch = member.role == Role::Patch;
        Install {
            release,
            root: unit.root,
            own_namespace,
            layers,
            chart_values,
            doubt,
            is_patch,
        }
    }

    /// Whether the chart gets its defaults only because podlint cannot follow what installs it.
    fn may_get_other_values(&self, member: &Member, folder: &Path) -> bool {
        matches!(self.repo.declared_in(member.file), [Declaration::Chart(_)])
            && self.configured.iter().all(|entry| entry.folder != folder)
            && (self.repo.other_tools.may_install_charts()
                || self.repo.may_be_generated_for(folder))
    }

    /// Follows Flux's references to a folder or a URL.
    fn resolve(
        &self,
        source: &ChartSource,
        site: &Site<'_>,
        namespace: Option<&Text>,
    ) -> ChartSource {
        let (kind, name, namespace, chart) = match source {
            ChartSource::InRepository(_) => {
                return self
                    .repo
                    .chart_folder(site.member.file, source)
                    .map_or(ChartSource::Unknown, ChartSource::Folder);
            }
            ChartSource::Flux {
                kind,
                source,
                namespace: own,
                chart,
            } => (kind, source, own.as_ref().or(namespace), chart),
            other => return other.clone(),
        };
        let named =
            self.repo
                .flux_sources(name)
                .filter_map(|(file, declaration)| match declaration {
                    Declaration::Repository(repository)
                        if repository.meta.kind == kind.as_str() =>
                    {
                        Some((file, repository))
                    }
                    _ => None,
                });
        let nearest = named.min_by_key(|(file, repository)| {
            (
                !site.near.contains(file),
                repository.meta.namespace.as_ref() != namespace,
            )
        });
        match nearest.map(|(_, repository)| &repository.source) {
            Some(ChartSource::Remote(remote)) if kind == "HelmRepository" => {
                ChartSource::Remote(Remote {
                    url: remote.url.clone(),
                    plain_http: remote.plain_http,
                    ..chart.clone()
                })
            }
            // A HelmChart that refers to another would never end.
            Some(ChartSource::Flux { kind, .. }) if kind == "HelmChart" => ChartSource::Unknown,
            Some(other) => self.resolve(other, site, namespace),
            None => ChartSource::Unknown,
        }
    }

    fn file_layer(&self, path: &Path) -> Option<Layer> {
        Some(Layer::of_file(&self.sources[self.repo.file(path)?]))
    }

    /// The unit's own definition comes first. Of several elsewhere, none is known to be the one.
    fn stored_layer(
        &self,
        name: (Target, &str),
        key: &str,
        site: &Site<'_>,
        namespace: Option<&Text>,
    ) -> Option<Layer> {
        let may_be_meant = |store: &&Store<'_>| {
            store
                .namespace
                .zip(namespace)
                .is_none_or(|(own, wanted)| own == wanted)
        };
        let (near, far): (Vec<_>, Vec<_>) = self
            .stores
            .get(&name)?
            .iter()
            .filter(may_be_meant)
            .partition(|store| site.near.contains(&store.meta.extent.file));
        let layer = |store: &Store<'_>| {
            let Some(kustomization) = self.repo.kustomization_in(store.meta.extent.file) else {
                return Layer::stored(self.sources, store.meta.extent, key);
            };
            let generated = kustomization
                .generated
                .iter()
                .find(|made| made.name.span == store.meta.name.span)?;
            self.file_layer(&generated.files.iter().find(|(own, _)| own == key)?.1)
        };
        let only = far.first().filter(|first| {
            far.iter()
                .all(|other| other.meta.extent == first.meta.extent)
        });
        near.into_iter().chain(only.copied()).find_map(layer)
    }
}
