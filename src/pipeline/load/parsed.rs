//! What is kept of a file once it has been parsed. It is never changed, so runs can share it.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::document;
use crate::gitops;
use crate::gitops::Declaration;
use crate::gitops::other_tools::ToolFolder;
use crate::manifest::custom::CustomResources;
use crate::manifest::workload::Form;
use crate::manifest::{Body, Object};
use crate::pipeline::load::ignore_marks::IgnoreMark;
use crate::rules::{Finding, Written, run};
use crate::source::{FileSystem, Source, Span, split, walk};

#[derive(Debug, Default)]
pub(crate) struct ParsedFile {
    pub entries: Vec<Entry>,
    pub declarations: Vec<Declaration>,
    /// Those that belong to no object.
    pub findings: Vec<Finding>,
    pub marks: Vec<IgnoreMark>,
    /// Kubernetes documents.
    pub documents: usize,
    pub skipped: Vec<Skip>,
    pub tool_folder: Option<ToolFolder>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub object: Object,
    /// What its text shows by itself.
    pub findings: Vec<Finding>,
    /// The Helm template that it came from.
    pub template: Option<Box<str>>,
    pub is_rendered: bool,
    /// It is a pod template in a kind that no table describes.
    pub is_guessed: bool,
    /// What [`Self::findings_of_its_object`] gives, without and with kustomize's labels.
    pub written: [OnceLock<Vec<Finding>>; 2],
}

/// Why a file, or a document in it, was not checked.
#[derive(Clone, Debug)]
pub(crate) enum Skip {
    /// It holds no pods.
    PassedOver(String),
    /// It holds pods, or may.
    Unchecked(String),
    /// The same for one object, such as `Subscription logging`.
    Object {
        reason: &'static str,
        what: String,
        name: Span,
    },
    /// Nothing is known of it. If the user named the file, that ends the run.
    Unreadable(String),
}

/// What a text is known to be before it is parsed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReadAs {
    Manifest,
    /// The output of helm or kustomize, in which nothing is left to fill in.
    Rendered,
    /// It is merged with a workload, even if it looks like a whole one.
    Patch,
}

impl Skip {
    pub(crate) fn new(reason: impl Into<String>, may_hold_pods: bool) -> Self {
        if may_hold_pods {
            Self::Unchecked(reason.into())
        } else {
            Self::PassedOver(reason.into())
        }
    }

    pub(crate) fn may_hold_pods(&self) -> bool {
        !matches!(self, Self::PassedOver(_))
    }

    pub(crate) fn reason(&self) -> String {
        match self {
            Self::PassedOver(reason) | Self::Unchecked(reason) => reason.clone(),
            Self::Object { reason, .. } => (*reason).to_owned(),
            Self::Unreadable(cause) => format!("not read: {cause}"),
        }
    }
}

impl From<Skip> for ParsedFile {
    fn from(skip: Skip) -> Self {
        Self {
            skipped: vec![skip],
            ..Self::default()
        }
    }
}

impl Entry {
    pub(crate) fn new(object: Object) -> Self {
        Self {
            object,
            findings: Vec::new(),
            template: None,
            is_rendered: false,
            is_guessed: false,
            written: Default::default(),
        }
    }

    /// What the rules say of the object by itself. `source` is the text that it is in.
    pub(crate) fn findings_of_its_object(
        &self,
        source: &Source,
        is_relabelled: bool,
    ) -> &[Finding] {
        self.written[usize::from(is_relabelled)].get_or_init(|| {
            run::on_written(&Written {
                object: &self.object,
                source,
                is_rendered: self.is_rendered,
                is_relabelled,
            })
        })
    }

    /// Whether any workload of its cluster may depend on it, as on a LimitRange.
    pub(crate) fn is_shared(&self) -> bool {
        !matches!(
            self.object.body,
            Body::Workload(_)
                | Body::Named(..)
                | Body::Claim(_)
                | Body::Autoscaler(_)
                | Body::Other
        )
    }

    /// A workload too incomplete to apply. In a program's output, that is a fault.
    pub(crate) fn is_fragment(&self) -> bool {
        let workload = self.object.workload();
        !self.is_rendered && workload.is_some_and(|workload| workload.gap.is_some())
    }
}

impl ParsedFile {
    pub(crate) fn read(
        fs: &FileSystem,
        source: &Source,
        custom: &CustomResources,
        read_as: ReadAs,
    ) -> Self {
        if let Some(path) = &source.path {
            if gitops::is_chart_template(fs, path) {
                return Skip::new("a chart's template", false).into();
            }
            if let Some(helmfile) = gitops::of_helmfile(path, source) {
                return Self {
                    declarations: vec![helmfile],
                    ..Self::default()
                };
            }
            if walk::is_template(path) {
                return super::unparsed::template(source.text());
            }
            if super::unparsed::is_encrypted(source.text()) {
                return Skip::new("an encrypted file", false).into();
            }
        }
        if super::unparsed::is_talos_config(source.text()) {
            return Skip::new("a Talos config", false).into();
        }
        let read = |piece| document::read(fs, source, piece, custom, read_as == ReadAs::Rendered);
        let documents = split::documents(source).into_par_iter().with_min_len(4);
        let mut parsed = documents.map(read).reduce(Self::default, Self::join);
        // A stray separator matters only where kubectl will meet it.
        if parsed.documents == 0 {
            parsed.findings.clear();
        }
        if read_as == ReadAs::Patch {
            for entry in &mut parsed.entries {
                if let Body::Workload(workload) = &mut entry.object.body {
                    workload.merged_as(Form::Fragment);
                }
            }
        }
        parsed.entries.shrink_to_fit();
        parsed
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

    pub(crate) fn has_workload(&self) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.object.workload().is_some())
    }

    /// Otherwise it holds only the likes of Services and Roles, with nothing wrong.
    pub(crate) fn has_anything_to_judge(&self) -> bool {
        !(self.entries.is_empty()
            && self.declarations.is_empty()
            && self.findings.is_empty()
            && self.skipped.is_empty())
    }

    /// Whether no later step can point into the file's text, or read it again.
    pub(crate) fn needs_no_text(&self) -> bool {
        self.documents > 0
            && self.entries.is_empty()
            && !self.declarations.iter().any(Declaration::needs_its_text)
            && self.findings.is_empty()
            && self.marks.is_empty()
            && self.skipped.is_empty()
    }
}
