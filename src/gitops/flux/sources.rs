//! The objects that tell Flux where files and charts come from.

use std::sync::Arc;

use super::artifact::Artifact;
use crate::gitops::Declaration;
use crate::gitops::charts::{ChartSource, Remote};
use crate::gitops::location::{Reference, Revision, SourceRef, string};
use crate::gitops::release::{File, Start};
use crate::manifest::{Head, Meta};
use crate::yaml::{Node, Text};

#[derive(Debug)]
pub(crate) struct FluxSource {
    pub meta: Meta,
    pub content: Content,
    /// Patterns as in a `.sourceignore` at the top.
    pub ignored: String,
}

#[derive(Debug)]
pub(crate) enum Content {
    Git(Revision),
    /// Its artifact may be a chart, or files to apply.
    Oci(Revision, Remote),
    Bucket,
    HelmRepository(Remote),
    HelmChart(ChartSource, Vec<File>),
    Artifact(Artifact),
}

pub(crate) fn read(head: Head<'_>) -> Vec<Declaration> {
    let spec = head.root.get("spec");
    let declared = |meta, content| {
        Declaration::Source(Arc::new(FluxSource {
            meta,
            content,
            ignored: string(spec.get("ignore")),
        }))
    };
    let content = match head.kind {
        "GitRepository" => Content::Git(git_revision(spec)),
        "OCIRepository" => Content::Oci(
            Revision::guessed(&string(spec.get("url")), &string(oci_version(spec))),
            remote(spec),
        ),
        "Bucket" => Content::Bucket,
        "HelmRepository" => Content::HelmRepository(remote(spec)),
        "HelmChart" => {
            let (source, defaults) = chart(spec);
            Content::HelmChart(source, defaults)
        }
        "ArtifactGenerator" => {
            let artifact = |entry: Node<'_>| {
                let name = entry.get("name").text_or_empty();
                let meta = Meta {
                    kind: Text::new("ExternalArtifact", name.span),
                    name,
                    ..head.meta()
                };
                declared(meta, Content::Artifact(Artifact::read(entry)))
            };
            return spec.get("artifacts").items().map(artifact).collect();
        }
        _ => return Vec::new(),
    };
    vec![declared(head.meta(), content)]
}

impl FluxSource {
    pub(crate) fn revision(&self) -> Option<&Revision> {
        match &self.content {
            Content::Git(revision) | Content::Oci(revision, _) => Some(revision),
            _ => None,
        }
    }
}

/// Of several fields, Flux takes the first in this order.
fn git_revision(spec: Node<'_>) -> Revision {
    let mut fields = ["commit", "name", "semver", "tag", "branch"]
        .into_iter()
        .map(|field| spec.get("ref").get(field));
    let field = fields.find(|field| field.exists()).unwrap_or(spec.absent());
    let name = string(field);
    let is_pinned =
        matches!(field.name(), "commit" | "semver" | "tag") || name.starts_with("refs/tags/");
    Revision {
        url: string(spec.get("url")),
        name,
        is_pinned,
    }
}

fn oci_version(spec: Node<'_>) -> Node<'_> {
    spec.at("ref.semver").or(spec.at("ref.tag"))
}

fn remote(spec: Node<'_>) -> Remote {
    let mut remote = Remote {
        plain_http: spec.get("insecure").is_true(),
        ..Remote::new(spec.get("url"), spec.absent(), oci_version(spec))
    };
    if let Some(digest) = spec.at("ref.digest").str() {
        remote.url = format!("{}@{digest}", remote.url);
        remote.version.clear();
    }
    remote
}

/// The chart that a HelmChart's spec names, and its `valuesFiles`.
pub(super) fn chart(spec: Node<'_>) -> (ChartSource, Vec<File>) {
    let reference = Reference::read(spec.get("sourceRef"));
    let (source, start) = match spec.get("chart").text() {
        Some(path) if matches!(reference.kind.as_str(), "GitRepository" | "Bucket") => {
            let source = SourceRef::Flux(reference);
            (
                ChartSource::Path(source.clone(), path),
                Start::Source(source),
            )
        }
        Some(_) => (
            ChartSource::Repository(
                reference,
                Remote::new(spec.absent(), spec.get("chart"), spec.get("version")),
            ),
            Start::Chart,
        ),
        None => (ChartSource::Unknown, Start::Chart),
    };
    let is_optional = spec.get("ignoreMissingValuesFiles").is_true();
    let file = |path| File {
        start: start.clone(),
        path,
        is_optional,
    };
    // Older APIs have one file, which comes before the list.
    let files = spec.get("valuesFile").text().into_iter();
    (
        source,
        files
            .chain(spec.get("valuesFiles").texts())
            .map(file)
            .collect(),
    )
}
