//! Follows a place in rendered text back to the line that a person must edit.

mod helm;
mod kustomize;
mod wanted;

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use kustomize::Inputs;
use rustc_hash::FxHashMap;
use wanted::Wanted;

use super::Repo;
use super::install::Install;
use super::release::Parameter;
use super::units::Unit;
use super::values::Layer;
use crate::source::{FileId, Sources, Span, split};
use crate::yaml::Tree;

/// What a rendered text was made from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// The file that deploys it.
    pub root: FileId,
    /// What kustomize built.
    unit: Unit,
    /// The name of the release that helm rendered.
    release: Option<Span>,
    /// Helm values: those that win come last.
    layers: Vec<Layer>,
    parameters: Vec<Parameter>,
    /// The folder of a chart in the repository.
    chart: Option<PathBuf>,
}

pub(crate) type Origins = FxHashMap<FileId, Origin>;

impl Origin {
    pub(crate) fn of_build(unit: &Unit, charts: impl Iterator<Item = Install>) -> Self {
        let layers = charts.flat_map(|install| install.layers).collect();
        Self {
            root: unit.root,
            unit: unit.clone(),
            layers,
            ..Self::default()
        }
    }

    pub(crate) fn of_install(install: &Install) -> Self {
        Self {
            root: install.root,
            unit: Unit::default(),
            release: Some(install.release.meta.name.span),
            layers: install.layers.clone(),
            parameters: install.release.parameters.clone(),
            chart: install.release.source.folder().cloned(),
        }
    }
}

/// What is worked out once for a rendered text, however many places in it are traced.
struct Index {
    documents: Vec<Span>,
    inputs: OnceCell<Inputs>,
}

pub(crate) struct Tracer<'a> {
    sources: &'a Sources,
    repo: &'a Repo,
    origins: &'a Origins,
    indexes: RefCell<FxHashMap<FileId, Rc<Index>>>,
}

impl<'a> Tracer<'a> {
    pub(crate) fn new(sources: &'a Sources, repo: &'a Repo, origins: &'a Origins) -> Self {
        Self {
            sources,
            repo,
            origins,
            indexes: RefCell::default(),
        }
    }

    /// The span itself, if it is not in rendered text or cannot be traced.
    pub(crate) fn trace(&self, span: Span) -> Span {
        // A chart's values may themselves have been rendered.
        std::iter::successors(Some(span), |&span| self.one_step(span))
            .last()
            .unwrap_or(span)
    }

    /// For a place that is still in rendered text, the files that may have put it there.
    pub(crate) fn suspects(&self, span: Span) -> Vec<FileId> {
        let Some(origin) = self.origins.get(&span.file) else {
            return Vec::new();
        };
        let values = origin.layers.iter().map(|layer| layer.node.file);
        let release = origin.release.map(|name| self.trace(name).file);
        let template = self
            .document(span)
            .and_then(|document| self.template(origin, document));
        values
            .chain(release)
            .chain(template)
            .chain([origin.root])
            .collect()
    }

    fn index(&self, file: FileId) -> Rc<Index> {
        let index = || {
            let documents = split::documents(&self.sources[file])
                .into_iter()
                .map(|document| document.span)
                .collect();
            Rc::new(Index {
                documents,
                inputs: OnceCell::new(),
            })
        };
        self.indexes
            .borrow_mut()
            .entry(file)
            .or_insert_with(index)
            .clone()
    }

    fn document(&self, span: Span) -> Option<Span> {
        let documents = &self.index(span.file).documents;
        documents
            .get(documents.partition_point(|document| document.end < span.end))
            .copied()
    }

    fn one_step(&self, span: Span) -> Option<Span> {
        let origin = self.origins.get(&span.file)?;
        let index = self.index(span.file);
        let document = self.document(span)?;
        let wanted = Wanted::new(&Tree::parse(&self.sources[span.file], document).ok()?, span);
        let inputs = index
            .inputs
            .get_or_init(|| Inputs::new(&origin.unit, self.sources));
        let found = inputs
            .find(&wanted, self.sources)
            .or_else(|| self.in_chart(origin, &wanted, document, span))?;
        if !origin.layers.iter().any(|layer| layer.node == found) {
            return Some(found);
        }
        // Kustomize puts some values into a quoted string, which has no lines to point at. Its source has.
        let node = self.trace(found);
        helm::best_in_values(
            &wanted,
            &[Layer {
                document: self.document(node)?,
                node,
            }],
            self.sources,
        )
        .or(Some(node))
    }
}
