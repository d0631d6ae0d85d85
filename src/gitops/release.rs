//! A chart with its values, as a HelmRelease, an Application, a helmfile or `helmCharts` declares it.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::charts::{Chart, ChartSource};
use super::doubt::Doubt;
use super::location::{Destination, Reference, SourceRef};
use super::values::Layer;
use crate::manifest::Meta;
use crate::manifest::version::Version;
use crate::source::Span;
use crate::yaml::{Node, Text};

#[derive(Clone, Debug)]
pub(crate) struct Release {
    pub meta: Meta,
    pub name: String,
    pub namespace: Option<Text>,
    pub chart: ChartSource,
    pub destination: Destination,
    /// Which of an Application's sources, or which of a helmfile's environments, it is for.
    pub position: usize,
    /// If there are any, they take the place of the chart's `values.yaml`.
    pub defaults: Vec<File>,
    /// Later ones override earlier ones.
    pub values: Vec<Values>,
    /// These override all of the values.
    pub parameters: Vec<Parameter>,
    /// The files that a helmfile's templates read for it.
    pub inputs: Vec<PathBuf>,
    pub post_renderers: Option<PostRenderers>,
    pub apis: Vec<String>,
    pub version: Option<Version>,
    pub doubt: Option<Doubt>,
}

/// Flux passes a chart's output through kustomize, even if it has no patch for it.
#[derive(Clone, Debug)]
pub(crate) struct PostRenderers {
    /// The document that declares them.
    pub document: Span,
    /// Each as the fields of a kustomization.
    pub steps: Vec<Map<String, Value>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Values {
    Inline(Layer),
    File(File),
    Stored(Stored),
}

#[derive(Clone, Debug)]
pub(crate) struct File {
    pub start: Start,
    pub path: Text,
    pub is_optional: bool,
}

/// What the path of a file starts from.
#[derive(Clone, Debug)]
pub(crate) enum Start {
    Folder(PathBuf),
    Chart,
    Source(SourceRef),
}

/// A key of a ConfigMap or Secret.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub object: Reference,
    pub key: String,
    /// The one value that it sets, if it is no mapping of values.
    pub target: Option<(Text, Syntax)>,
    pub is_optional: bool,
}

/// One value, as `helm --set` takes it.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: Text,
    pub value: ParameterValue,
}

#[derive(Clone, Debug)]
pub(crate) enum ParameterValue {
    Given(Text, Syntax),
    File(File),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Syntax {
    /// Helm reads numbers, booleans, null and `{a,b}` as such.
    Typed,
    String,
}

/// A chart's name may have characters that a release's may not.
pub(super) fn name_for(chart: &str) -> String {
    chart
        .to_lowercase()
        .replace(|next: char| !next.is_ascii_alphanumeric(), "-")
        .trim_matches('-')
        .to_owned()
}

impl File {
    pub(super) fn in_folder(folder: &Path, path: Text) -> Self {
        Self {
            start: Start::Folder(folder.to_owned()),
            path,
            is_optional: false,
        }
    }
}

impl Values {
    pub(super) fn inline(node: Node<'_>, document: Span) -> Option<Self> {
        node.present().map(|node| {
            Self::Inline(Layer {
                document,
                node: node.span(),
            })
        })
    }
}

impl Release {
    pub(super) fn new(meta: Meta, name: String, chart: ChartSource) -> Self {
        Self {
            meta,
            name,
            namespace: None,
            chart,
            destination: None,
            position: 0,
            defaults: Vec::new(),
            values: Vec::new(),
            parameters: Vec::new(),
            inputs: Vec::new(),
            post_renderers: None,
            apis: Vec::new(),
            version: None,
            doubt: None,
        }
    }

    /// A chart in a folder, with its default values.
    pub(super) fn of_chart(chart: &Chart) -> Self {
        let name = &chart.name;
        let meta = Meta {
            kind: Text::new("Chart", name.span),
            name: name.clone(),
            namespace: None,
            extent: name.span,
        };
        Self::new(
            meta,
            name_for(name),
            ChartSource::Folder(chart.folder.clone()),
        )
    }

    /// The other objects that must be known before it is installed.
    pub(super) fn references(&self) -> impl Iterator<Item = &Reference> {
        let stored = self.values.iter().filter_map(|values| match values {
            Values::Stored(stored) => Some(&stored.object),
            _ => None,
        });
        self.chart.reference().into_iter().chain(stored)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &File> {
        let values = self.values.iter().filter_map(|values| match values {
            Values::File(file) => Some(file),
            _ => None,
        });
        let parameters = self
            .parameters
            .iter()
            .filter_map(|parameter| match &parameter.value {
                ParameterValue::File(file) => Some(file),
                ParameterValue::Given(..) => None,
            });
        self.defaults.iter().chain(values).chain(parameters)
    }
}
