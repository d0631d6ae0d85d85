//! What Kustomize, Helm, Flux, Argo CD and Helmfile deploy, and rendering it.
//!
//! Each tool's folder reads its objects into a [`Declaration`]. [`expand`] follows those from the
//! roots down, and gives a [`units::Unit`] for each thing that is deployed. [`trace`] leads from
//! rendered text back to the line that a person edits.

mod argo;
pub(crate) mod charts;
pub(crate) mod doubt;
pub(crate) mod expand;
pub(crate) mod flux;
pub(crate) mod gap;
mod helmfile;
pub(crate) mod install;
pub(crate) mod kustomize;
mod location;
pub(crate) mod other_tools;
mod release;
pub(crate) mod render;
mod repo;
mod store;
mod sync;
pub(crate) mod template;
pub(crate) mod trace;
pub(crate) mod units;
pub(crate) mod values;

use std::path::Path;
use std::sync::Arc;

use argo::settings::RegisteredCluster;
use charts::{Chart, ChartSource};
pub(crate) use flux::folder::SOURCE_IGNORE;
use flux::sources::FluxSource;
pub(crate) use helmfile::of_helmfile;
use kustomize::Kustomization;
use release::Release;
pub(crate) use repo::Repo;
use sync::Sync;
use values::Layer;

use crate::manifest::{Head, Meta};
use crate::source::{FileSystem, Span, paths};
use crate::yaml::{Node, Text};

/// Something that says what is deployed, and is not itself a workload.
#[derive(Clone, Debug)]
pub(crate) enum Declaration {
    Kustomization(Arc<Kustomization>),
    Chart(Arc<Chart>),
    Sync(Arc<Sync>),
    Release(Arc<Release>),
    Generator(Arc<Generator>),
    Source(Arc<FluxSource>),
    /// What Argo CD is told of a cluster.
    Cluster(Arc<RegisteredCluster>),
    /// Argo CD's `kustomize.buildOptions` let a kustomization read files outside its folder.
    NoLoadRestrictions,
    /// What a CustomResourceDefinition adds, each as `group/version/Kind`.
    Apis(Vec<String>),
    /// A URL in the settings of a Kustomize transformer or generator.
    Download(Text),
}

/// A template for further objects. Its text is read again when it is expanded.
#[derive(Debug)]
pub(crate) struct Generator {
    pub kind: GeneratorKind,
    pub meta: Meta,
    pub place: Layer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum GeneratorKind {
    ApplicationSet,
    /// An Application's `managedNamespaceMetadata`.
    Namespace,
    /// An Application with a source that does not say what to take from its repository.
    WithoutPath,
    ResourceSet,
    /// The Flux Operator's, which installs controllers that no file shows.
    FluxInstance,
    Helmfile,
}

impl Generator {
    fn declared(kind: GeneratorKind, head: Head<'_>, document: Span) -> Declaration {
        let place = Layer {
            document,
            node: head.root.span(),
        };
        Declaration::Generator(Arc::new(Self {
            kind,
            meta: head.meta(),
            place,
        }))
    }
}

impl Declaration {
    /// The charts that it installs. An Application's path may yet turn out to hold none.
    fn releases(&self) -> &[Arc<Release>] {
        match self {
            Self::Release(release) => std::slice::from_ref(release),
            Self::Kustomization(kustomization) => &kustomization.releases,
            Self::Sync(sync) => sync.release().map_or(&[], std::slice::from_ref),
            _ => &[],
        }
    }

    fn meta(&self) -> Option<&Meta> {
        match self {
            Self::Sync(sync) => Some(&sync.meta),
            Self::Release(release) => Some(&release.meta),
            Self::Generator(generator) => Some(&generator.meta),
            Self::Source(source) => Some(&source.meta),
            _ => None,
        }
    }

    /// A HelmRelease that names no chart can only be a patch for another.
    fn is_fragment(&self) -> bool {
        matches!(self, Self::Release(release) if matches!(release.chart, ChartSource::Unknown))
    }

    /// Whether it may apply other files of the repository.
    fn applies_files(&self) -> bool {
        matches!(self, Self::Sync(_) | Self::Generator(_))
    }

    /// Whether what runs pods is counted by way of it.
    pub(crate) fn deploys(&self) -> bool {
        self.meta().is_some()
    }

    /// Whether any release or Application of its cluster may depend on it.
    pub(crate) fn is_shared(&self) -> bool {
        matches!(
            self,
            Self::Apis(_) | Self::Cluster(_) | Self::NoLoadRestrictions
        )
    }

    /// Whether a later step may read its text again, or point into it.
    pub(crate) fn needs_its_text(&self) -> bool {
        !matches!(self, Self::Apis(_))
    }
}

/// What a whole file declares by its name.
pub(crate) fn of_file(
    fs: &FileSystem,
    path: &Path,
    root: Node<'_>,
    document: Span,
) -> Option<Declaration> {
    let folder = paths::folder(path);
    match paths::file_name(path) {
        "Chart.yaml" => Some(Declaration::Chart(Arc::new(Chart::read(folder, root)?))),
        name if kustomize::NAMES.contains(&name) => Some(Declaration::Kustomization(Arc::new(
            Kustomization::read(fs, folder, root, document)?,
        ))),
        _ => None,
    }
}

/// What a Kubernetes object declares.
pub(crate) fn of_object(head: Head<'_>, document: Span) -> Vec<Declaration> {
    let generator = |kind| Generator::declared(kind, head, document);
    match (head.group, head.kind) {
        ("kustomize.toolkit.fluxcd.io", "Kustomization") => vec![Declaration::Sync(Arc::new(
            flux::kustomization(head, document),
        ))],
        ("helm.toolkit.fluxcd.io", "HelmRelease") => vec![Declaration::Release(Arc::new(
            flux::helm_release(head, document),
        ))],
        ("source.toolkit.fluxcd.io" | "source.extensions.fluxcd.io", _) => {
            flux::sources::read(head)
        }
        ("fluxcd.controlplane.io", "FluxInstance") => [
            vec![generator(GeneratorKind::FluxInstance)],
            flux::operator::sync_of_instance(head, document),
        ]
        .concat(),
        ("fluxcd.controlplane.io", "ResourceSet") => vec![generator(GeneratorKind::ResourceSet)],
        ("argoproj.io", "Application") => argo::application(head, document),
        ("argoproj.io", "ApplicationSet") => vec![generator(GeneratorKind::ApplicationSet)],
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            vec![Declaration::Apis(apis(head.root.get("spec")))]
        }
        (_, "ConfigMap" | "Secret" | "ExternalSecret" | "SealedSecret" | "ArgoCD") => {
            Vec::from_iter(argo::settings::read(head, document))
        }
        _ if head.api_version == "builtin" => {
            let url = head
                .root
                .get("repo")
                .text()
                .or_else(|| kustomize::first_url(head.root));
            Vec::from_iter(url.map(Declaration::Download))
        }
        _ => Vec::new(),
    }
}

fn apis(spec: Node<'_>) -> Vec<String> {
    let served = spec
        .get("versions")
        .items()
        .filter(|version| version.get("served").boolean() != Some(false));
    let api = |version: Node<'_>| {
        Some(format!(
            "{}/{}/{}",
            spec.get("group").str()?,
            version.get("name").str()?,
            spec.at("names.kind").str()?
        ))
    };
    served.filter_map(api).collect()
}

/// Whether a file is one of a chart's templates, which are no YAML until Helm has run.
pub(crate) fn is_chart_template(fs: &FileSystem, path: &Path) -> bool {
    chart_of_template(fs, path).is_some()
}

fn chart_of_template<'p>(fs: &FileSystem, path: &'p Path) -> Option<&'p Path> {
    // Taking a path apart costs more than this search, and few files are templates.
    if !path.to_string_lossy().contains("templates") {
        return None;
    }
    let mut charts = path
        .ancestors()
        .skip(1)
        .filter(|folder| folder.ends_with("templates"))
        .map(paths::folder);
    charts.find(|chart| fs.is_file(&chart.join("Chart.yaml")))
}

/// The folder of the chart of which a file is a template or the default values.
pub(crate) fn chart_of<'p>(fs: &FileSystem, path: &'p Path) -> Option<&'p Path> {
    if paths::file_name(path) == "values.yaml" && fs.is_file(&path.with_file_name("Chart.yaml")) {
        return Some(paths::folder(path));
    }
    chart_of_template(fs, path)
}
