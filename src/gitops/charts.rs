//! Charts, and the places that they come from.

use std::path::{Path, PathBuf};

use super::location::{Reference, SourceRef, string};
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
    /// A folder in a git repository.
    Path(SourceRef, Text),
    Remote(Remote),
    /// A HelmRepository, with the chart's name and version.
    Repository(Reference, Remote),
    /// An OCIRepository or a HelmChart.
    Reference(Reference),
    /// Kustomize runs Helm itself, and looks in this folder before it downloads.
    Kustomize {
        folder: PathBuf,
        remote: Remote,
    },
    Unknown,
}

impl Remote {
    pub(super) fn new(url: Node<'_>, name: Node<'_>, version: Node<'_>) -> Self {
        Self {
            url: string(url),
            name: string(name),
            version: string(version),
            plain_http: false,
        }
    }

    /// Those of a `Chart.yaml`, a `requirements.yaml` or their lock files.
    pub(super) fn dependencies(root: Node<'_>) -> Vec<Self> {
        let dependency = |entry: Node<'_>| {
            Self::new(
                entry.get("repository"),
                entry.get("name"),
                entry.get("version"),
            )
        };
        root.get("dependencies").items().map(dependency).collect()
    }

    /// The folder of a dependency that is named by `file://`.
    pub(super) fn local_folder(&self, chart: &Path) -> Option<PathBuf> {
        self.url
            .strip_prefix("file://")
            .map(|path| paths::join(chart, path))
    }
}

impl Chart {
    pub(super) fn read(folder: &Path, root: Node<'_>) -> Option<Self> {
        Some(Self {
            folder: folder.to_owned(),
            name: root.get("name").text()?,
            is_library: root.get("type").is("library"),
            dependencies: Remote::dependencies(root),
        })
    }

    pub(super) fn local_dependencies(&self) -> impl Iterator<Item = PathBuf> {
        self.dependencies
            .iter()
            .filter_map(|other| other.local_folder(&self.folder))
    }
}

impl ChartSource {
    pub(super) fn reference(&self) -> Option<&Reference> {
        match self {
            Self::Path(source, _) => source.reference(),
            Self::Repository(reference, _) | Self::Reference(reference) => Some(reference),
            _ => None,
        }
    }
}
