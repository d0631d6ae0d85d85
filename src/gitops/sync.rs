//! A Flux Kustomization or an Argo CD Application: a path in a repository that is applied to a cluster.

use std::path::Path;

use globset::{Glob, GlobMatcher};
use serde_json::{Map, Value};

use super::Declaration;
use super::changes::Changes;
use super::release::Release;
use crate::manifest::{Head, Meta};
use crate::source::Span;
use crate::yaml::{Node, Text};

#[derive(Clone, Debug)]
pub(crate) struct Sync {
    pub meta: Meta,
    /// Nothing, if it cannot be in this repository.
    pub path: Option<Text>,
    /// The Flux artifact in which the path starts.
    pub artifact: Option<Text>,
    /// A program of the user's makes its manifests.
    pub has_plugin: bool,
    pub changes: Changes,
    /// The same changes, as the fields of a kustomization.
    pub overlay: Map<String, Value>,
    /// For objects that name none.
    pub default_namespace: Option<Text>,
    /// Nothing for Flux, which takes all the YAML below a folder that has no kustomization.
    directory: Option<Directory>,
    /// How to install it, should the path hold a chart.
    pub release: Option<Release>,
}

/// The files that Argo CD takes from a folder that has no kustomization.
#[derive(Clone, Debug)]
struct Directory {
    recurses: bool,
    include: Option<GlobMatcher>,
    exclude: Option<GlobMatcher>,
}

impl Directory {
    fn read(node: Node<'_>) -> Self {
        let glob = |field| Some(Glob::new(&node.get(field).text()?).ok()?.compile_matcher());
        Self {
            recurses: node.get("recurse").is_true(),
            include: glob("include"),
            exclude: glob("exclude"),
        }
    }
}

fn overlay(node: Node<'_>) -> Map<String, Value> {
    const FIELDS: [&str; 9] = [
        "namespace",
        "targetNamespace",
        "namePrefix",
        "nameSuffix",
        "commonLabels",
        "replicas",
        "patches",
        "patchesStrategicMerge",
        "patchesJson6902",
    ];
    let fields = node
        .entries()
        .filter(|entry| FIELDS.contains(&entry.name()) && entry.exists());
    let labels = node.at("commonMetadata.labels").present();
    fields
        .map(|entry| {
            (
                entry.name().replace("targetNamespace", "namespace"),
                entry.to_json(),
            )
        })
        .chain(labels.map(|labels| {
            (
                "labels".to_owned(),
                serde_json::json!([{"pairs": labels.to_json()}]),
            )
        }))
        .collect()
}

impl Sync {
    pub(super) fn flux(head: Head<'_>) -> Self {
        let spec = head.root.get("spec");
        let source = head.root.at("spec.sourceRef");
        let path = spec
            .get("path")
            .text()
            .unwrap_or(Text::new(".", head.root.get("kind").place()));
        let artifact = source
            .get("name")
            .text()
            .filter(|_| source.get("kind").is("ExternalArtifact"));
        // Every repository has a top, so that says nothing of which one is meant.
        let is_top = path.trim_matches(['.', '/']).is_empty();
        Self {
            meta: head.meta(),
            path: (!is_top || artifact.is_some() || source.get("name").is("flux-system"))
                .then_some(path),
            artifact,
            has_plugin: false,
            changes: Changes::read(spec),
            overlay: overlay(spec),
            default_namespace: None,
            directory: None,
            release: None,
        }
    }

    pub(super) fn is_flux(&self) -> bool {
        self.directory.is_none()
    }

    /// Whether it applies a file, given from its folder, if that has no kustomization.
    pub(super) fn takes(&self, file: &Path) -> bool {
        let Some(Directory {
            recurses,
            include,
            exclude,
        }) = &self.directory
        else {
            return file.extension().is_none_or(|extension| extension != "json");
        };
        (*recurses || file.components().count() == 1)
            && include.as_ref().is_none_or(|glob| glob.is_match(file))
            && !exclude.as_ref().is_some_and(|glob| glob.is_match(file))
    }

    /// Why what it applies cannot be seen, given that its folder was not found.
    pub(crate) fn why_unseen(&self) -> &'static str {
        match &self.path {
            Some(path) if path.known().is_none() => "its path has a placeholder",
            _ => "its path is not in this repository",
        }
    }
}

/// One declaration for each source of an Application.
pub(super) fn application(meta: Meta, spec: Node<'_>, document: Span) -> Vec<Declaration> {
    let declare = |source: Node<'_>| {
        let release = Release::argo(meta.clone(), spec, source, document);
        if source.get("chart").exists() {
            return Some(Declaration::Release(Box::new(release)));
        }
        Some(Declaration::Sync(Box::new(Sync {
            meta: meta.clone(),
            path: Some(source.get("path").text()?),
            artifact: None,
            has_plugin: source.get("plugin").exists(),
            changes: Changes::read(source.get("kustomize")),
            overlay: overlay(source.get("kustomize")),
            default_namespace: spec.at("destination.namespace").text(),
            directory: Some(Directory::read(source.get("directory"))),
            release: Some(release),
        })))
    };
    // With `sources`, Argo CD ignores `source`.
    let lone = spec
        .get("source")
        .present()
        .filter(|_| spec.get("sources").items().next().is_none());
    lone.into_iter()
        .chain(spec.get("sources").items())
        .filter_map(declare)
        .collect()
}
