//! A release with its chart and its values looked up.

use std::sync::Arc;

use super::doubt::Doubt;
use super::release::{Release, Syntax};
use super::values::Layer;
use crate::manifest::Meta;
use crate::source::Sources;
use crate::yaml::Text;

#[derive(Clone, Debug)]
pub(crate) struct Install {
    pub release: Arc<Release>,
    /// That of the declaration.
    pub own_namespace: Option<Text>,
    /// The chart's `values.yaml`, or the files that take its place.
    pub defaults: Vec<Layer>,
    pub replaces_defaults: bool,
    /// Later ones override earlier ones.
    pub values: Vec<Layer>,
    /// Values that have no lines to point at, each with how many of `values` it overrides.
    pub decoded: Vec<(usize, Text)>,
    pub settings: Vec<Setting>,
    /// Some of its values could not be read.
    pub is_incomplete: bool,
    /// Why a values file may not be used as it stands in the working tree.
    pub doubt: Option<Doubt>,
}

/// One value that overrides all the others.
#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub name: Text,
    pub value: Text,
    pub syntax: Syntax,
}

impl Install {
    pub(crate) fn meta(&self) -> &Meta {
        &self.release.meta
    }

    pub(crate) fn namespace(&self) -> Option<&Text> {
        self.release
            .namespace
            .as_ref()
            .or(self.own_namespace.as_ref())
    }

    /// Those that win come last.
    pub(crate) fn layers(&self) -> Vec<Layer> {
        [&self.defaults[..], &self.values].concat()
    }

    /// The text of all that the release itself sets.
    pub(super) fn texts<'a>(&'a self, sources: &'a Sources) -> impl Iterator<Item = &'a str> {
        let own_defaults = if self.replaces_defaults {
            &self.defaults[..]
        } else {
            &[]
        };
        let layers = own_defaults
            .iter()
            .chain(&self.values)
            .map(|layer| sources[layer.node.file].slice(layer.node));
        let settings = self
            .settings
            .iter()
            .flat_map(|setting| [&setting.name, &setting.value]);
        layers.chain(
            self.decoded
                .iter()
                .map(|(_, text)| text)
                .chain(settings)
                .map(Text::as_str),
        )
    }

    /// Equal for two that install one chart in the same way.
    pub(super) fn effect(&self, sources: &Sources) -> String {
        let release = &self.release;
        let steps = release.post_renderers.as_ref().map(|own| &own.steps);
        let names = (
            release.meta.name.as_str(),
            &release.name,
            self.namespace().map(Text::as_str),
            release.position,
        );
        format!(
            "{names:?} {:?} {steps:?}",
            Vec::from_iter(self.texts(sources))
        )
    }

    pub(super) fn has_placeholder(&self, sources: &Sources) -> bool {
        self.release.name.contains("${")
            || self
                .texts(sources)
                .any(|text| text.contains("${") || text.contains("ENC["))
    }
}
