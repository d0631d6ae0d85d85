//! Follows a place in rendered text back to the line that a person must edit.

mod helm;
mod kustomize;
mod template;
mod variables;
mod wanted;

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use kustomize::Inputs;
use rustc_hash::FxHashMap;
use wanted::Wanted;

use super::Repo;
use super::flux::substitute::Replacement;
use super::install::Install;
use super::units::Member;
use super::values::Layer;
use crate::source::{FileId, Sources, Span, filled_lines, split};
use crate::yaml::Tree;

/// What a rendered text was made from.
#[derive(Debug)]
pub(crate) struct Origin {
    /// The file that deploys it.
    pub root: FileId,
    /// The declaration, for what cannot be traced to any other line.
    pub(super) place: Span,
    pub(super) made: Made,
    /// It is a release, and a file that was asked about is its chart, its source or its values.
    pub is_affected: bool,
}

#[derive(Debug)]
pub(super) enum Made {
    Built(Built),
    Chart {
        install: Box<Install>,
        folder: PathBuf,
    },
    Substituted {
        from: FileId,
        replacements: Vec<Replacement>,
    },
    /// Of the parameters, those that win come last.
    Filled {
        template: Layer,
        parameters: Vec<Layer>,
    },
}

/// What kustomize read.
#[derive(Debug)]
pub(super) struct Built {
    pub members: Vec<Member>,
    pub data: Vec<FileId>,
    /// The document of the Flux or Argo CD object that adds changes of its own.
    pub declaration: Option<Span>,
    /// The values of its `helmCharts`.
    pub layers: Vec<Layer>,
}

pub(crate) type Origins = FxHashMap<FileId, Origin>;

impl Origin {
    pub(super) fn new(root: FileId, place: Span, made: Made) -> Self {
        Self {
            root,
            place,
            made,
            is_affected: false,
        }
    }
}

/// Where a value is written.
#[derive(Default)]
pub(crate) struct Traced {
    pub span: Span,
    /// The templates that put it in its place.
    pub used_at: Vec<Span>,
    /// If no line that the user can edit holds it, `span` is the declaration, and this is the rendered text.
    pub rendered: Option<Span>,
    /// If it is a chart's default, the keys by which a release overrides it.
    pub default_keys: Vec<String>,
}

/// One step back.
struct Earlier {
    span: Span,
    used_at: Option<Span>,
}

impl From<Span> for Earlier {
    fn from(span: Span) -> Self {
        Self {
            span,
            used_at: None,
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
    declarations: RefCell<FxHashMap<FileId, FileId>>,
}

impl<'a> Tracer<'a> {
    pub(crate) fn new(sources: &'a Sources, repo: &'a Repo, origins: &'a Origins) -> Self {
        Self {
            sources,
            repo,
            origins,
            indexes: RefCell::default(),
            declarations: RefCell::default(),
        }
    }

    /// Where an object's name, or the like, is written. A variable in it is not followed.
    pub(crate) fn place(&self, span: Span) -> Span {
        self.name(span).span
    }

    /// The file that declares a rendered text. Any other is its own.
    pub(crate) fn declaration_of(&self, file: FileId) -> FileId {
        let Some(origin) = self.origins.get(&file) else {
            return file;
        };
        *self
            .declarations
            .borrow_mut()
            .entry(file)
            .or_insert_with(|| self.place(origin.place).file)
    }

    pub(crate) fn name(&self, span: Span) -> Traced {
        self.follow(span, false)
    }

    pub(crate) fn value(&self, span: Span) -> Traced {
        self.follow(span, true)
    }

    fn follow(&self, span: Span, to_definitions: bool) -> Traced {
        let mut traced = Traced {
            span,
            ..Traced::default()
        };
        let mut last = None;
        // A chart's values may themselves have been rendered.
        while let Some(origin) = self.origins.get(&traced.span.file) {
            last = Some((traced.span, origin));
            let Some(earlier) = self.one_step(origin, traced.span, to_definitions) else {
                break;
            };
            traced.span = earlier.span;
            traced
                .used_at
                .extend(earlier.used_at.map(|span| self.place(span)));
        }
        let Some((rendered, origin)) = last else {
            return traced;
        };
        traced.default_keys = self.default_keys(origin, traced.span);
        let is_fetched = self.sources[traced.span.file]
            .path
            .as_ref()
            .is_some_and(|path| self.repo.is_fetched(path));
        if is_fetched || traced.span == rendered {
            traced.span = self.place(origin.place);
            traced.rendered = Some(rendered);
        }
        traced
    }

    /// For a place that cannot be traced, the files that may have put it there.
    pub(crate) fn suspects(&self, span: Span) -> Vec<FileId> {
        let Some(origin) = self.origins.get(&span.file) else {
            return Vec::new();
        };
        let mut files = Vec::new();
        match &origin.made {
            Made::Built(built) => files.extend(built.layers.iter().map(|layer| layer.node.file)),
            Made::Chart { install, folder } => {
                files.extend(install.layers().iter().map(|layer| layer.node.file));
                files.extend(
                    self.document(span)
                        .and_then(|document| self.template(folder, document)),
                );
            }
            Made::Substituted { .. } | Made::Filled { .. } => {}
        }
        files
    }

    /// All that kustomize read for a rendered text. A replacement can carry a value from any of them.
    pub(crate) fn built_from(&self, span: Span) -> Vec<FileId> {
        let built = match self.origins.get(&span.file).map(|origin| &origin.made) {
            Some(Made::Built(built)) => built,
            Some(Made::Substituted { from, .. }) => return self.built_from(Span::new(*from, 0..0)),
            _ => return Vec::new(),
        };
        let mut files: Vec<_> = built.members.iter().map(|member| member.file).collect();
        for member in &built.members {
            let Some(kustomization) = self.repo.kustomization_in(member.file) else {
                continue;
            };
            let named = kustomization.named_paths();
            files.extend(named.filter_map(|path| self.repo.file(&path)));
        }
        files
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

    fn one_step(&self, origin: &Origin, span: Span, to_definitions: bool) -> Option<Earlier> {
        if let Made::Substituted { from, replacements } = &origin.made {
            return Some(variables::before_substitution(
                span,
                *from,
                replacements,
                to_definitions,
            ));
        }
        let document = self.document(span)?;
        let wanted = Wanted::new(&Tree::parse(&self.sources[span.file], document).ok()?, span);
        match &origin.made {
            Made::Built(built) => {
                let index = self.index(span.file);
                let inputs = index
                    .inputs
                    .get_or_init(|| Inputs::new(built, self.sources));
                inputs
                    .find(&wanted, self.sources)
                    .or_else(|| self.in_values(&wanted, &built.layers, || None))
                    .map(Earlier::from)
            }
            Made::Chart { install, folder } => self
                .in_chart(install, folder, &wanted, document, span)
                .map(Earlier::from),
            Made::Filled {
                template,
                parameters,
            } => self.before_filling(*template, parameters, &wanted, span),
            Made::Substituted { .. } => None,
        }
    }

    /// The one line of a template that is just as it was rendered.
    fn same_line(&self, template: Span, span: Span) -> Option<Span> {
        let source = &self.sources[template.file];
        let rendered = &self.sources[span.file];
        let line = rendered.line(rendered.line_number(span.start))?;
        let part = rendered.slice(span);
        let mut equal =
            filled_lines(source.slice(template)).filter(|own| own.trim() == line.trim());
        let (Some(own), None) = (equal.next(), equal.next()) else {
            return None;
        };
        let at = own.rfind(part)?;
        Some(source.span_of(&own[at..at + part.len()]))
    }
}
