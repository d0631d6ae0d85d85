//! The lists of values in a helmfile: their files, their templates and their order.

use std::path::PathBuf;

use serde_json::Value;

use super::functions::Output;
use super::state::State;
use super::{Reader, functions};
use crate::gitops::gap;
use crate::gitops::template::data;
use crate::gitops::values::Layer;
use crate::source::{FileId, Span, paths};
use crate::yaml::{Node, Text};

/// The values that templates see, and where they are written.
#[derive(Clone, Default)]
pub(super) struct StateValues {
    pub data: Value,
    pub layers: Vec<Layer>,
    /// Something from outside decided some of them, and it is not known which.
    pub is_in_doubt: bool,
}

/// Which entry of a list of values wins.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum MergeStrategy {
    /// The last.
    #[default]
    Override,
    /// The first.
    Fallback,
}

/// An item of a list of values.
pub(super) enum ValuesEntry {
    Path(Text),
    Inline(Layer),
}

impl ValuesEntry {
    pub(super) fn all(list: Node<'_>, document: Span) -> Vec<Self> {
        let entry = |node: Node<'_>| {
            node.text().map_or(
                Self::Inline(Layer {
                    document,
                    node: node.span(),
                }),
                Self::Path,
            )
        };
        list.items()
            .filter(|node| node.exists())
            .map(entry)
            .collect()
    }
}

impl StateValues {
    pub(super) fn add(&mut self, other: &Self) {
        if other.data.is_object() {
            data::merge(&mut self.data, &other.data);
            self.layers.extend_from_slice(&other.layers);
        }
        self.is_in_doubt |= other.is_in_doubt;
    }
}

impl Reader<'_> {
    /// Merges each entry into `values`, and returns the files among them.
    pub(super) fn add_values(
        &mut self,
        entries: &[ValuesEntry],
        strategy: MergeStrategy,
        state: &State,
        values: &mut StateValues,
    ) -> Result<Vec<PathBuf>, String> {
        let mut paths = Vec::new();
        let before = values.clone();
        let mut earlier = StateValues::default();
        for entry in entries {
            let mut layers = Vec::new();
            match entry {
                ValuesEntry::Inline(layer) => layers.push(*layer),
                ValuesEntry::Path(path) => {
                    for file in self.open_all(&state.folder, path, state.allows_missing_files)? {
                        let mut seen = state.values();
                        seen.add(values);
                        let (layer, output) =
                            self.values_file(file, &self.data(state, &seen), &seen)?;
                        values.is_in_doubt |= output.as_ref().is_some_and(Output::hides_an_unknown);
                        paths.extend(self.path_of(file));
                        self.environment.inputs.extend(
                            self.path_of(file)
                                .into_iter()
                                .chain(output.into_iter().flat_map(|output| output.files)),
                        );
                        layers.push(layer);
                    }
                }
            }
            for layer in layers {
                let data = layer
                    .read(self.files.sources(), |root| root.to_json())
                    .ok_or_else(|| gap::template_fails("its values are no YAML"))?;
                let mut own = StateValues {
                    data,
                    layers: vec![layer],
                    is_in_doubt: values.is_in_doubt,
                };
                if strategy == MergeStrategy::Fallback {
                    own.add(&earlier);
                    earlier = own.clone();
                    *values = before.clone();
                }
                values.add(&own);
            }
        }
        Ok(paths)
    }

    /// A file's values, and for a template what filling it in needed.
    pub(super) fn values_file(
        &mut self,
        file: FileId,
        data: &Value,
        values: &StateValues,
    ) -> Result<(Layer, Option<Output>), String> {
        let source = &self.files.sources()[file];
        let Some(path) = source.path.as_ref().filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "gotmpl")
        }) else {
            return Ok((Layer::of_file(source), None));
        };
        let template = Layer {
            document: source.whole(),
            node: source.whole(),
        };
        let output = functions::render(
            source.text(),
            data,
            &self.files.repo().fs,
            paths::folder(path),
            true,
        )?;
        Ok((
            self.keep(output.text.clone(), template, values),
            Some(output),
        ))
    }
}
