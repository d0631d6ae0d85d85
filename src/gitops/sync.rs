//! A Flux Kustomization or a source of an Application: a path that is applied to a cluster.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::argo::ArgoSource;
use super::flux::PostBuild;
use super::kustomize::changes::Changes;
use super::location::{Destination, Reference, SourceRef};
use super::release::Release;
use crate::manifest::Meta;
use crate::source::Span;
use crate::yaml::{Node, Text};

#[derive(Debug)]
pub(crate) struct Sync {
    pub meta: Meta,
    /// The document that declares it.
    pub document: Span,
    pub source: SourceRef,
    pub path: Text,
    pub destination: Destination,
    pub changes: Changes,
    /// The same changes, as fields for the folder's kustomization.
    pub edits: Map<String, Value>,
    pub ignores_missing_components: bool,
    /// For objects that name none.
    pub default_namespace: Option<Text>,
    pub tool: Tool,
}

#[derive(Debug)]
pub(crate) enum Tool {
    Flux(PostBuild),
    ArgoCd(ArgoSource),
}

impl Sync {
    pub(super) fn post_build(&self) -> Option<&PostBuild> {
        match &self.tool {
            Tool::Flux(post_build) => Some(post_build),
            Tool::ArgoCd(_) => None,
        }
    }

    pub(super) fn argo(&self) -> Option<&ArgoSource> {
        match &self.tool {
            Tool::Flux(_) => None,
            Tool::ArgoCd(source) => Some(source),
        }
    }

    pub(super) fn is_flux(&self) -> bool {
        self.post_build().is_some()
    }

    /// How to install it, should the path hold a chart.
    pub(super) fn release(&self) -> Option<&Arc<Release>> {
        self.argo().map(|source| &source.release)
    }

    /// Every repository has a top, so that path says nothing of which one is meant.
    pub(super) fn is_at_top(&self) -> bool {
        self.path.trim_matches(['.', '/']).is_empty()
    }

    /// Equal for two that do the same with one folder. `namespace` is its own.
    pub(super) fn effect(&self, namespace: Option<&Text>) -> String {
        let components: Vec<_> = self.changes.components.iter().map(Text::as_str).collect();
        let places = [&self.destination, &self.default_namespace].map(Option::as_deref);
        let own = match &self.tool {
            Tool::Flux(post_build) => {
                let variables: Vec<_> = post_build
                    .variables
                    .iter()
                    .map(|(name, value)| (name, value.as_str()))
                    .collect();
                let sources = post_build.sources.iter().map(|source| {
                    (
                        &source.object.kind,
                        &source.object.name,
                        namespace.map(Text::as_str),
                    )
                });
                format!(
                    "{variables:?} {:?} {}",
                    Vec::from_iter(sources),
                    post_build.always
                )
            }
            // Its name is that of its release, should the folder hold a chart.
            Tool::ArgoCd(argo) => format!(
                "{} {} {}",
                self.meta.name,
                argo.position,
                argo.directory.patterns()
            ),
        };
        format!(
            "{components:?} {places:?} {} {own}",
            Value::Object(self.edits.clone())
        )
    }

    /// The other objects that must be known before it is applied.
    pub(super) fn references(&self) -> impl Iterator<Item = &Reference> {
        let variables = self
            .post_build()
            .into_iter()
            .flat_map(|post_build| &post_build.sources);
        self.source
            .reference()
            .into_iter()
            .chain(variables.map(|source| &source.object))
    }
}

impl SourceRef {
    pub(super) fn reference(&self) -> Option<&Reference> {
        match self {
            Self::Flux(reference) => Some(reference),
            Self::Url(_) => None,
        }
    }
}

/// Copies those of an object's fields that a kustomization has too.
pub(super) fn kustomize_fields(node: Node<'_>, names: &[&str]) -> Map<String, Value> {
    let fields = node
        .entries()
        .filter(|entry| names.contains(&entry.name()) && entry.exists() && !entry.is(""));
    fields
        .map(|entry| (entry.name().to_owned(), entry.to_json()))
        .collect()
}
