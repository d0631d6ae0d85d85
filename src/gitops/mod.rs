//! Kustomizations, charts, Flux and Argo CD: what is deployed together, and rendering it.

mod application_set;
mod artifact;
mod changes;
pub(crate) mod charts;
pub(crate) mod doubt;
pub(crate) mod install;
pub(crate) mod kustomization;
mod other_tools;
pub(crate) mod release;
pub(crate) mod render;
mod repo;
pub(crate) mod sync;
pub(crate) mod trace;
pub(crate) mod units;
pub(crate) mod values;

use std::path::Path;

use application_set::ApplicationSet;
use artifact::Artifact;
use charts::{Chart, Repository};
use kustomization::Kustomization;
use release::Release;
pub(crate) use repo::Repo;
use sync::Sync;

use crate::manifest::Head;
use crate::source::{FileSystem, Span, paths};
use crate::yaml::{Node, Text};

/// Something that says what is deployed, and is not itself a workload.
#[derive(Clone, Debug)]
pub(crate) enum Declaration {
    Kustomization(Box<Kustomization>),
    Sync(Box<Sync>),
    Release(Box<Release>),
    Repository(Box<Repository>),
    Chart(Box<Chart>),
    Artifact(Box<Artifact>),
    /// The repo keeps the Applications that it generates in its place.
    ApplicationSet(Box<ApplicationSet>),
    /// A URL in the settings of a Kustomize transformer or generator.
    Download(Text),
}

impl Declaration {
    /// The charts that it installs. An Application's path may yet turn out to hold none.
    pub(crate) fn releases(&self) -> &[Release] {
        match self {
            Self::Release(release) => std::slice::from_ref(release),
            Self::Kustomization(kustomization) => &kustomization.releases,
            Self::Sync(sync) => sync.release.as_slice(),
            _ => &[],
        }
    }
}

/// What a whole file declares by its name.
pub(crate) fn of_file(
    fs: &FileSystem,
    path: &Path,
    root: Node<'_>,
    document: Span,
) -> Option<Declaration> {
    match paths::file_name(path) {
        "Chart.yaml" => Some(Declaration::Chart(Box::new(Chart::read(
            paths::folder(path),
            root,
        )?))),
        name if kustomization::NAMES.contains(&name) => Some(Declaration::Kustomization(Box::new(
            Kustomization::read(fs, paths::folder(path), root, document)?,
        ))),
        _ => None,
    }
}

/// What a Kubernetes object declares.
pub(crate) fn of_object(head: Head<'_>, document: Span) -> Vec<Declaration> {
    match (head.group, head.kind) {
        ("kustomize.toolkit.fluxcd.io", "Kustomization") => {
            vec![Declaration::Sync(Box::new(Sync::flux(head)))]
        }
        ("helm.toolkit.fluxcd.io", "HelmRelease") => {
            vec![Declaration::Release(Box::new(Release::flux(
                head, document,
            )))]
        }
        ("source.toolkit.fluxcd.io", "HelmRepository" | "OCIRepository" | "HelmChart") => {
            vec![Declaration::Repository(Box::new(Repository::read(head)))]
        }
        ("argoproj.io", "Application") => {
            sync::application(head.meta(), head.root.get("spec"), document)
        }
        ("argoproj.io", "ApplicationSet") => {
            vec![Declaration::ApplicationSet(Box::new(ApplicationSet::read(
                head, document,
            )))]
        }
        ("source.extensions.fluxcd.io", "ArtifactGenerator") => {
            let artifacts = head.root.at("spec.artifacts").items();
            artifacts
                .map(|entry| Declaration::Artifact(Box::new(Artifact::read(entry))))
                .collect()
        }
        _ if head.api_version == "builtin" => {
            let url = head
                .root
                .get("repo")
                .text()
                .or_else(|| kustomization::first_url(head.root));
            url.map(Declaration::Download).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a file is one of a chart's templates, which are no YAML until Helm has run.
pub(crate) fn is_chart_template(fs: &FileSystem, path: &Path) -> bool {
    chart_of_template(fs, path).is_some()
}

fn chart_of_template<'p>(fs: &FileSystem, path: &'p Path) -> Option<&'p Path> {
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
