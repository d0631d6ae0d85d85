//! The declarations that install a chart: a HelmRelease, an Application, or an entry of `helmCharts`.

use std::path::{Path, PathBuf};

use super::charts::{Chart, ChartSource, Remote, flux_source};
use super::values::Layer;
use crate::manifest::references::Target;
use crate::manifest::{Head, Meta};
use crate::source::{Span, paths};
use crate::yaml::{Node, Text};

#[derive(Clone, Debug)]
pub(crate) struct Release {
    pub meta: Meta,
    pub name: String,
    pub namespace: Option<Text>,
    pub source: ChartSource,
    /// Later ones override earlier ones.
    pub values: Vec<Values>,
    /// These override all of the values.
    pub parameters: Vec<Parameter>,
    /// Something changes its output that podlint does not apply.
    pub is_post_processed: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Values {
    Inline(Layer),
    File(PathBuf),
    InChart(Text),
    InRepository(Text),
    /// A key of a ConfigMap or Secret.
    Stored {
        target: Target,
        name: Text,
        key: String,
        is_one_value: bool,
    },
}

/// One value, as `helm --set` takes it.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: Text,
    pub value: Text,
    pub is_string: bool,
}

/// A chart's name may have characters that a release's may not.
fn release_name(chart: &str) -> String {
    chart
        .to_lowercase()
        .replace(|next: char| !next.is_ascii_alphanumeric(), "-")
        .trim_matches('-')
        .to_owned()
}

fn inline(node: Node<'_>, document: Span) -> Option<Values> {
    node.present().map(|node| {
        Values::Inline(Layer {
            document,
            node: node.span(),
        })
    })
}

impl Release {
    /// A chart in a folder, with its default values.
    pub(crate) fn of_chart(chart: &Chart) -> Self {
        let name = &chart.name;
        let meta = Meta {
            kind: Text::new("Chart", name.span),
            name: name.clone(),
            namespace: None,
            extent: name.span,
        };
        Self::new(
            meta,
            release_name(name),
            None,
            ChartSource::Folder(chart.folder.clone()),
            Vec::new(),
        )
    }

    fn new(
        meta: Meta,
        name: String,
        namespace: Option<Text>,
        source: ChartSource,
        values: Vec<Values>,
    ) -> Self {
        Self {
            meta,
            name,
            namespace,
            source,
            values,
            parameters: Vec::new(),
            is_post_processed: false,
        }
    }

    pub(super) fn flux(head: Head<'_>, document: Span) -> Self {
        let meta = head.meta();
        let spec = head.root.get("spec");
        let chart = spec.at("chart.spec");
        let namespace = spec.get("targetNamespace").text();
        let prefixed = namespace
            .as_ref()
            .map_or(meta.name.to_string(), |namespace| {
                format!("{namespace}-{}", meta.name)
            });
        let stored = |entry: Node<'_>| Values::Stored {
            target: if entry.get("kind").is("Secret") {
                Target::Secret
            } else {
                Target::ConfigMap
            },
            name: entry.get("name").text_or_empty(),
            key: entry
                .get("valuesKey")
                .str()
                .unwrap_or("values.yaml")
                .to_owned(),
            is_one_value: entry.get("targetPath").exists(),
        };
        let source = flux_source(chart, spec.get("chartRef").or(chart.get("sourceRef")));
        let file = if matches!(source, ChartSource::InRepository(_)) {
            Values::InRepository
        } else {
            Values::InChart
        };
        let files = chart.get("valuesFiles").texts().into_iter().map(file);
        let values = files
            .chain(spec.get("valuesFrom").items().map(stored))
            .chain(inline(spec.get("values"), document))
            .collect();
        let name = spec
            .get("releaseName")
            .str()
            .map_or(prefixed, str::to_owned);
        Self {
            is_post_processed: spec.get("postRenderers").items().next().is_some(),
            ..Self::new(meta, name, namespace, source, values)
        }
    }

    pub(super) fn argo(meta: Meta, spec: Node<'_>, source: Node<'_>, document: Span) -> Self {
        let helm = source.get("helm");
        let mut remote = Remote::new(
            source.get("repoURL"),
            source.get("chart"),
            source.get("targetRevision"),
        );
        if !remote.url.contains("://") && !remote.url.starts_with("{{") {
            remote.url.insert_str(0, "oci://");
        }
        // `$name/path` is in another source's repository, which is most often this one.
        let file = |path: Text| match path.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            Some((_, rest)) => Values::InRepository(Text::new(rest, path.span)),
            None if path.starts_with('/') => Values::InRepository(path),
            None => Values::InChart(path),
        };
        // With `valuesObject`, Argo CD ignores `values`.
        let values = helm
            .get("valueFiles")
            .texts()
            .into_iter()
            .map(file)
            .chain(inline(
                helm.get("valuesObject").or(helm.get("values")),
                document,
            ));
        let parameter = |entry: Node<'_>| Parameter {
            name: entry.get("name").text_or_empty(),
            value: entry.get("value").text_or_empty(),
            is_string: entry.get("forceString").is_true(),
        };
        let chart = if source.get("chart").exists() {
            ChartSource::Remote(remote)
        } else {
            source
                .get("path")
                .text()
                .map_or(ChartSource::Unknown, ChartSource::InRepository)
        };
        let name = helm
            .get("releaseName")
            .str()
            .unwrap_or(&meta.name)
            .to_owned();
        Self {
            parameters: helm.get("parameters").items().map(parameter).collect(),
            is_post_processed: helm.get("fileParameters").exists() || source.get("plugin").exists(),
            ..Self::new(
                meta,
                name,
                spec.at("destination.namespace").text(),
                chart,
                values.collect(),
            )
        }
    }

    pub(super) fn kustomize(
        folder: &Path,
        root: Node<'_>,
        entry: Node<'_>,
        document: Span,
    ) -> Self {
        let remote = Remote::new(entry.get("repo"), entry.get("name"), entry.get("version"));
        let name = entry
            .get("name")
            .text()
            .unwrap_or(Text::new("", entry.place()));
        let mut home = paths::join(
            folder,
            root.at("helmGlobals.chartHome").str().unwrap_or("charts"),
        );
        if !remote.url.is_empty() && !remote.version.is_empty() {
            home = paths::join(&home, format!("{name}-{}", remote.version));
        }
        let file = |path: Text| Values::File(paths::join(folder, path.as_str()));
        let own_file = entry.get("valuesFile").text().map(file);
        let own = inline(entry.get("valuesInline"), document);
        let base = match entry.get("valuesMerge").str() {
            Some("merge") => [own, own_file],
            Some("replace") if own.is_some() => [own, None],
            _ => [own_file, own],
        };
        let values = base
            .into_iter()
            .flatten()
            .chain(
                entry
                    .get("additionalValuesFiles")
                    .texts()
                    .into_iter()
                    .map(file),
            )
            .collect();
        let release = entry
            .get("releaseName")
            .str()
            .map_or_else(|| release_name(&name), str::to_owned);
        let source = ChartSource::Kustomize {
            folder: paths::join(&home, name.as_str()),
            remote,
        };
        let meta = Meta {
            kind: Text::new("Chart", name.span),
            name,
            namespace: None,
            extent: entry.span(),
        };
        Self::new(meta, release, entry.get("namespace").text(), source, values)
    }
}
