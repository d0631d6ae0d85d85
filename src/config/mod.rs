//! Finds `podlint.yaml`, and checks what it says.

mod file;
mod mutations;
mod patterns;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use file::{ChartEntry, IgnoreEntry, Paths};
pub(crate) use file::{ConfigFile, SelectorPolicy};
pub(crate) use patterns::Patterns;
use serde_saphyr::Spanned;
use wildmatch::WildMatch;

use crate::fatal::{Fatal, Result};
use crate::manifest::ObjectId;
use crate::manifest::custom::CustomResources;
use crate::manifest::mutation::Mutation;
use crate::manifest::version::Version;
use crate::severity::Severity;
use crate::source::{FileSystem, Source, Sources, Span, paths};
use crate::yaml::{Text, typed};

pub(crate) const NAMES: [&str; 2] = ["podlint.yaml", "podlint.yml"];
const RENDER_SECONDS: u32 = 120;

#[derive(Default)]
pub(crate) struct Config {
    /// Absolute. Nothing, if there is no config.
    pub path: Option<PathBuf>,
    /// The one without a name, which takes what no other claims, comes last.
    pub clusters: Vec<Cluster>,
    pub exclude: Patterns,
    pub levels: BTreeMap<&'static str, Severity>,
    pub ignores: Vec<Ignore>,
    pub selector_policies: Vec<SelectorPolicy>,
    pub custom: CustomResources,
    pub charts: Vec<ConfiguredChart>,
    pub version: Option<Version>,
    /// Those of every cluster.
    pub mutations: Vec<Mutation>,
    pub render: bool,
    /// Absolute, with where it is written. The file need not exist yet.
    pub baseline: Option<(PathBuf, Span)>,
    render_seconds: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Cluster {
    pub name: Option<String>,
    /// As they are to be shown.
    pub nodes: Vec<PathBuf>,
    pub paths: Patterns,
    pub complete: bool,

    pub destinations: Vec<String>,

    pub labels: BTreeMap<String, String>,

    pub variables: BTreeMap<String, Text>,

    pub mutations: Vec<Mutation>,
    pub version: Option<Version>,
}

/// How `--render` installs a chart in the repository.
#[derive(Clone)]
pub(crate) struct ConfiguredChart {
    pub folder: PathBuf,
    pub values: Vec<PathBuf>,
    pub release: Option<String>,
    pub namespace: Option<Text>,
}

/// Gives the id of an existing rule, or else a message.
pub(crate) type FindRule = fn(&str) -> std::result::Result<&'static str, String>;

pub(crate) struct Ignore {
    pub rule: &'static str,
    pub span: Span,
    /// Patterns for the kind, the namespace, the name and the cluster.
    fields: [Option<WildMatch>; 4],
    path: Option<Patterns>,
}

/// The nearest config at or above an absolute path. One outside the path's checkout belongs to something else.
pub(crate) fn find(fs: &FileSystem, start: &Path) -> Option<PathBuf> {
    for folder in start.ancestors() {
        let found = NAMES
            .iter()
            .map(|name| folder.join(name))
            .find(|path| fs.is_file(path));
        if found.is_some() || fs.is_folder(&folder.join(".git")) {
            return found;
        }
    }
    None
}

impl Config {
    pub(crate) fn load(path: &Path, sources: &mut Sources, find_rule: FindRule) -> Result<Self> {
        let id = sources.open(&sources.fs.relative(path))?;
        let reader = Reader {
            fs: &sources.fs,
            find_rule,
            source: &sources[id],
            folder: paths::folder(path),
        };
        let file: ConfigFile = typed::read::<Option<_>>(reader.source)?.unwrap_or_default();
        let mut clusters = Vec::new();
        for (name, entry) in &file.clusters {
            clusters.push(reader.cluster(name, entry)?);
        }
        if let Some(nodes) = &file.nodes {
            clusters.push(Cluster {
                nodes: reader.inventory(nodes)?,
                complete: file.complete,
                ..Cluster::default()
            });
        }
        for pattern in &file.exclude {
            reader.patterns([pattern.value.as_str()], false, reader.span(pattern))?;
        }
        for entry in &file.custom_resources {
            entry
                .value
                .check()
                .map_err(|fault| Fatal::at(reader.span(entry), fault))?;
        }
        let level = |(id, level): (&String, &Spanned<Severity>)| {
            Ok((reader.rule(id, reader.span(level))?, level.value))
        };
        Ok(Self {
            path: Some(path.to_owned()),
            clusters,
            exclude: reader.patterns(
                file.exclude.iter().map(|pattern| pattern.value.as_str()),
                false,
                reader.source.span(0..0),
            )?,
            levels: file.rules.iter().map(level).collect::<Result<_>>()?,
            ignores: file
                .ignore
                .iter()
                .map(|entry| reader.ignore(entry))
                .collect::<Result<_>>()?,
            selector_policies: file.policy.require_node_selector,
            custom: CustomResources::new(
                file.custom_resources
                    .iter()
                    .map(|entry| entry.value.clone()),
            ),
            charts: file
                .charts
                .iter()
                .map(|entry| reader.chart(entry))
                .collect::<Result<_>>()?,
            version: reader.version(&file.kubernetes_version)?,
            mutations: mutations::read(reader.source, &file.mutations)?,
            render: file.render,
            baseline: file
                .baseline
                .as_ref()
                .map(|path| (paths::join(reader.folder, &path.value), reader.span(path))),
            render_seconds: file.render_timeout.map(u32::from),
        })
    }

    pub(crate) fn folder(&self) -> Option<&Path> {
        self.path.as_deref().map(paths::folder)
    }

    pub(crate) fn claims(&self, cluster: &Cluster, file: &Path) -> bool {
        self.folder()
            .is_some_and(|home| cluster.paths.matches(home, file))
    }

    /// The text with which each path starts that the cluster claims.
    pub(crate) fn starts_of<'a>(&'a self, cluster: &'a Cluster) -> impl Iterator<Item = PathBuf> {
        cluster
            .paths
            .starts
            .iter()
            .filter_map(|start| Some(self.folder()?.join(start)))
    }

    /// An entry goes with the last of its values files that any cluster claims, or else with its chart.
    /// Without a cluster, those that none claims.
    pub(crate) fn charts_of(&self, cluster: Option<&Cluster>) -> Vec<ConfiguredChart> {
        let is_claimed = |file: &&PathBuf| {
            self.clusters
                .iter()
                .any(|cluster| self.claims(cluster, file))
        };
        let belongs = |entry: &&ConfiguredChart| {
            let chart = entry.folder.join("Chart.yaml");
            match (
                entry.values.iter().rev().chain([&chart]).find(is_claimed),
                cluster,
            ) {
                (Some(file), Some(cluster)) => self.claims(cluster, file),
                (file, cluster) => file.is_none() && cluster.is_none(),
            }
        };
        self.charts.iter().filter(belongs).cloned().collect()
    }

    pub(crate) fn render_time_limit(&self) -> Duration {
        Duration::from_secs(self.render_seconds.unwrap_or(RENDER_SECONDS).into())
    }
}

impl Ignore {
    /// The name of its object, if it states one that is no pattern.
    pub(crate) fn exact_name(&self) -> Option<String> {
        let [_, _, name, _] = &self.fields;
        let name = name.as_ref()?.to_string();
        (!name.contains(['*', '?'])).then_some(name)
    }

    /// Whether all that it states besides the rule matches. `folder` is the config's.
    pub(crate) fn covers(
        &self,
        object: Option<&ObjectId>,
        cluster: Option<&String>,
        folder: &Path,
        file: Option<&Path>,
    ) -> bool {
        let values = [
            object.map(|id| &id.kind),
            object.map(|id| &id.namespace),
            object.map(|id| &id.name),
            cluster,
        ];
        let agrees = |(pattern, value): (&Option<WildMatch>, Option<&String>)| {
            pattern
                .as_ref()
                .is_none_or(|pattern| value.is_some_and(|value| pattern.matches(value)))
        };
        self.fields.iter().zip(values).all(agrees)
            && self
                .path
                .as_ref()
                .is_none_or(|patterns| file.is_some_and(|file| patterns.matches(folder, file)))
    }
}

struct Reader<'a> {
    fs: &'a FileSystem,
    find_rule: FindRule,
    source: &'a Source,
    folder: &'a Path,
}

impl Reader<'_> {
    fn span<T>(&self, value: &Spanned<T>) -> Span {
        typed::span(self.source, value.referenced)
    }

    fn existing(&self, written: &str, span: Span) -> Result<PathBuf> {
        let path = paths::join(self.folder, written);
        let missing = || {
            Fatal::at(span, format!("{} does not exist", self.fs.display(&path)))
                .help("A path in the config starts at the config's folder.")
        };
        if self.fs.exists(&path) {
            Ok(path)
        } else {
            Err(missing())
        }
    }

    fn inventory(&self, nodes: &Spanned<Paths>) -> Result<Vec<PathBuf>> {
        if nodes.value.as_slice().is_empty() {
            return Err(Fatal::at(self.span(nodes), "`nodes` names no file"));
        }
        nodes
            .value
            .as_slice()
            .iter()
            .map(|written| {
                let path = if crate::source::walk::is_glob(written) {
                    paths::join(self.folder, written)
                } else {
                    self.existing(written, self.span(nodes))?
                };
                Ok(self.fs.relative(&path))
            })
            .collect()
    }

    fn cluster(&self, name: &str, entry: &file::ClusterEntry) -> Result<Cluster> {
        let paths = match &entry.paths {
            Some(paths) => self.patterns(
                paths.value.as_slice().iter().map(String::as_str),
                true,
                self.span(paths),
            )?,
            None => Patterns::default(),
        };
        let variables = entry
            .variables
            .iter()
            .map(|(name, value)| (name.clone(), typed::text(self.source, value)));
        Ok(Cluster {
            name: Some(name.to_owned()),
            nodes: self.inventory(&entry.nodes)?,
            paths,
            complete: entry.complete,
            destinations: entry.destinations.clone(),
            labels: entry.labels.clone(),
            variables: variables.collect(),
            mutations: mutations::read(self.source, &entry.mutations)?,
            version: self.version(&entry.kubernetes_version)?,
        })
    }

    fn version(&self, written: &Option<Spanned<String>>) -> Result<Option<Version>> {
        let Some(text) = written else { return Ok(None) };
        let version = text
            .value
            .parse()
            .map_err(|fault: String| Fatal::at(self.span(text), fault))?;
        Ok(Some(version))
    }

    fn patterns<'p>(
        &self,
        patterns: impl IntoIterator<Item = &'p str>,
        anchored: bool,
        span: Span,
    ) -> Result<Patterns> {
        Patterns::new(patterns, anchored).map_err(|error| Fatal::at(span, error))
    }

    fn rule(&self, id: &str, span: Span) -> Result<&'static str> {
        (self.find_rule)(id).map_err(|message| Fatal::at(span, message))
    }

    fn ignore(&self, entry: &IgnoreEntry) -> Result<Ignore> {
        let span = self.span(&entry.rule);
        Ok(Ignore {
            rule: self.rule(&entry.rule.value, span)?,
            span,
            fields: [&entry.kind, &entry.namespace, &entry.name, &entry.cluster]
                .map(|pattern| pattern.as_deref().map(WildMatch::new)),
            path: entry
                .path
                .as_deref()
                .map(|pattern| self.patterns([pattern], false, span))
                .transpose()?,
        })
    }

    fn chart(&self, entry: &ChartEntry) -> Result<ConfiguredChart> {
        let manifest = self.existing(
            &format!("{}/Chart.yaml", entry.path.value),
            self.span(&entry.path),
        )?;
        let values = entry.values.iter().flat_map(|values| {
            values
                .value
                .as_slice()
                .iter()
                .map(|path| self.existing(path, self.span(values)))
        });
        Ok(ConfiguredChart {
            folder: paths::folder(&manifest).to_owned(),
            values: values.collect::<Result<_>>()?,
            release: entry.release.clone(),
            namespace: entry
                .namespace
                .as_ref()
                .map(|namespace| typed::text(self.source, namespace)),
        })
    }
}
