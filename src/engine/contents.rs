//! What is kept of a file once it has been parsed. No tree outlives its document.

use rayon::prelude::*;

use super::document;
use super::ignores::Mark;
use crate::finding::Finding;
use crate::gitops::{self, Declaration};
use crate::manifest::Object;
use crate::manifest::custom::CustomResources;
use crate::source::{Source, split, walk};

#[derive(Debug, Default)]
pub(super) struct Contents {
    pub entries: Vec<Entry>,
    pub declarations: Vec<Declaration>,
    /// Those that belong to no object.
    pub findings: Vec<Finding>,
    pub marks: Vec<Mark>,
    /// Kubernetes documents.
    pub documents: usize,
    /// Each reason, with whether pods went unchecked.
    pub skipped: Vec<(String, bool)>,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub object: Object,
    /// What its text shows by itself.
    pub findings: Vec<Finding>,
    /// The Helm template that it came from.
    pub template: Option<Box<str>>,
    pub is_rendered: bool,
}

impl Contents {
    pub(super) fn read(source: &Source, custom: &CustomResources, is_rendered: bool) -> Self {
        match source.path.as_deref() {
            Some(path) if gitops::is_chart_template(path) => {
                Self::skipped("a chart's template", false)
            }
            Some(path) if walk::is_template(path) => {
                Self::skipped("a template", document::names_a_workload(source.text()))
            }
            _ => {
                let read = |piece| document::read(source, piece, custom, is_rendered);
                let mut contents = split::documents(source)
                    .into_par_iter()
                    .with_min_len(4)
                    .map(read)
                    .reduce(Self::default, Self::join);
                // A stray separator matters only where kubectl will meet it.
                if contents.documents == 0 {
                    contents.findings.clear();
                }
                contents.entries.shrink_to_fit();
                contents
            }
        }
    }

    pub(super) fn skipped(reason: impl Into<String>, unchecked: bool) -> Self {
        Self {
            skipped: vec![(reason.into(), unchecked)],
            ..Self::default()
        }
    }

    fn join(mut self, mut other: Self) -> Self {
        self.entries.append(&mut other.entries);
        self.declarations.append(&mut other.declarations);
        self.findings.append(&mut other.findings);
        self.marks.append(&mut other.marks);
        self.skipped.append(&mut other.skipped);
        self.documents += other.documents;
        self
    }

    /// Whether no later step can point into the file's text, or read it again.
    pub(super) fn is_spent(&self) -> bool {
        self.documents > 0
            && self.entries.is_empty()
            && self.declarations.is_empty()
            && self.findings.is_empty()
            && self.marks.is_empty()
            && self.skipped.is_empty()
    }
}
