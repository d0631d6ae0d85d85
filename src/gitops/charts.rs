//! Charts, and the places that they come from.

use std::path::{Path, PathBuf};

use crate::manifest::{Head, Meta};
use crate::source::paths;
use crate::yaml::{Node, Text};

/// A `Chart.yaml`.
#[derive(Clone, Debug)]
pub(crate) struct Chart {
    pub folder: PathBuf,
    pub name: Text,
    pub is_library: bool,
    pub dependencies: Vec<Remote>,
}

/// A chart in a chart repository or an OCI registry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Remote {
    pub url: String,
    /// Empty, if the URL names the chart itself.
    pub name: String,
    pub version: String,
    pub plain_http: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum ChartSource {
    Folder(PathBuf),
    /// A path from the top of the repository.
    InRepository(Text),
    Remote(Remote),
    /// A Flux source of this kind and name, with the chart's name and version.
    Flux {
        kind: String,
        source: String,
        namespace: Option<Text>,
        chart: Remote,
    },
    /// Kustomize runs Helm itself, and looks in this folder before it downloads.
    Kustomize {
        folder: PathBuf,
        remote: Remote,
    },
    Unknown,
}

/// A Flux HelmRepository, OCIRepository or HelmChart.
#[derive(Clone, Debug)]
pub(crate) struct Repository {
    pub meta: Meta,
    pub source: ChartSource,
}

fn string(node: Node<'_>) -> String {
    node.str().unwrap_or_default().to_owned()
}

impl Remote {
    /// The folder of a dependency that is named by `file://`.
    pub(super) fn local_folder(&self, chart: &Path) -> Option<PathBuf> {
        self.url
            .strip_prefix("file://")
            .map(|path| paths::join(chart, path))
    }

    pub(super) fn new(url: Node<'_>, name: Node<'_>, version: Node<'_>) -> Self {
        Self {
            url: string(url),
            name: string(name),
            version: string(version),
            plain_http: false,
        }
    }
}

impl Chart {
    pub(super) fn read(folder: &Path, root: Node<'_>) -> Option<Self> {
        let dependency = |entry: Node<'_>| {
            Remote::new(
                entry.get("repository"),
                entry.get("name"),
                entry.get("version"),
            )
        };
        Some(Self {
            folder: folder.to_owned(),
            name: root.get("name").text()?,
            is_library: root.get("type").is("library"),
            dependencies: root.get("dependencies").items().map(dependency).collect(),
        })
    }
}

impl ChartSource {
    /// Where the chart is on disk, or would be.
    pub(crate) fn folder(&self) -> Option<&PathBuf> {
        match self {
            Self::Folder(folder) | Self::Kustomize { folder, .. } => Some(folder),
            _ => None,
        }
    }
}

impl Repository {
    pub(super) fn read(head: Head<'_>) -> Self {
        let spec = head.root.get("spec");
        let mut remote = Remote {
            plain_http: spec.get("insecure").is_true(),
            ..Remote::new(
                spec.get("url"),
                spec.absent(),
                spec.at("ref.semver").or(spec.at("ref.tag")),
            )
        };
        if let Some(digest) = spec.at("ref.digest").str() {
            (remote.url, remote.version) = (format!("{}@{digest}", remote.url), String::new());
        }
        Self {
            meta: head.meta(),
            source: if head.kind == "HelmChart" {
                flux_source(spec, spec.get("sourceRef"))
            } else {
                ChartSource::Remote(remote)
            },
        }
    }
}

pub(super) fn flux_source(chart: Node<'_>, reference: Node<'_>) -> ChartSource {
    match (reference.get("kind").str(), chart.get("chart").text()) {
        (Some("GitRepository" | "Bucket"), Some(path)) => ChartSource::InRepository(path),
        (Some(kind), _) => ChartSource::Flux {
            kind: kind.to_owned(),
            source: string(reference.get("name")),
            namespace: reference.get("namespace").text(),
            chart: Remote::new(chart.absent(), chart.get("chart"), chart.get("version")),
        },
        (None, _) => ChartSource::Unknown,
    }
}
