//! What a rule reports: plain data, with no lines, columns or output format in it.

use std::fmt;

use crate::config::Config;
use crate::manifest::ObjectId;
use crate::manifest::features::Condition;
use crate::rules::Rule;
use crate::severity::Severity;
use crate::source::Span;
use crate::words::visible;
use crate::yaml::edit::Fix;

impl Rule {
    pub(crate) fn summary(&self) -> &'static str {
        self.page.lines().nth(2).unwrap_or_default()
    }

    /// As the config sets it.
    pub(crate) fn level(&self, config: &Config) -> Severity {
        config.levels.get(self.id).copied().unwrap_or(self.severity)
    }

    pub(crate) fn finding(
        &'static self,
        message: impl Into<String>,
        span: Span,
        note: impl Into<String>,
    ) -> Finding {
        Finding {
            rule: self,
            severity: self.severity,
            ceiling: Severity::Error,
            message: message.into(),
            help: String::new(),
            primary: Note {
                span,
                text: note.into(),
            },
            related: Vec::new(),
            object: None,
            cluster: None,
            template: None,
            fix: None,
            under_kustomize: None,
            condition: None,
            rendered_at: None,
            without: None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// The most that the evidence bears: the config cannot raise the finding above it.
    pub ceiling: Severity,
    pub message: String,
    pub help: String,
    pub primary: Note,
    pub related: Vec<Note>,
    pub object: Option<ObjectId>,
    pub cluster: Option<String>,
    /// The Helm template that the document came from.
    pub template: Option<String>,
    pub fix: Option<Fix>,
    /// Its level for a document that goes through kustomize, if that differs.
    pub under_kustomize: Option<Severity>,
    /// It holds only in some releases of Kubernetes. [`Finding::on_release`] decides.
    pub condition: Option<Condition>,
    /// Its place in rendered text, if no line of the user's holds the value and it points at the declaration.
    pub rendered_at: Option<Span>,
    /// Under `--without-each`, the label and value of the nodes whose loss brings it.
    pub without: Option<String>,
}

/// A place, and what to say of it.
#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub span: Span,
    pub text: String,
}

impl Finding {
    pub(crate) fn note(mut self, span: Span, text: impl Into<String>) -> Self {
        if span != self.primary.span && self.related.iter().all(|note| note.span != span) {
            self.related.push(Note {
                span,
                text: text.into(),
            });
        }
        self
    }

    pub(crate) fn notes(self, notes: impl IntoIterator<Item = (Span, String)>) -> Self {
        notes
            .into_iter()
            .fold(self, |finding, (span, text)| finding.note(span, text))
    }

    /// Adds a line of help. A newline in it is spelt out, since it may be part of a name.
    pub(crate) fn help(mut self, help: impl AsRef<str>) -> Self {
        let help = help.as_ref().trim_end();
        if !self.help.is_empty() && !help.is_empty() {
            self.help.push('\n');
        }
        self.help.push_str(&visible(help));
        self
    }

    /// Adds lines to paste, set in below the help.
    pub(crate) fn snippet(self, lines: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        lines
            .into_iter()
            .fold(self, |finding, line| finding.help(format!("  {line}")))
    }

    pub(crate) fn fix(self, fix: Option<Fix>) -> Self {
        Self { fix, ..self }
    }

    pub(crate) fn under(self, condition: Option<Condition>) -> Self {
        Self { condition, ..self }
    }

    pub(crate) fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Marks the finding as short of a proof.
    pub(crate) fn unproved(self) -> Self {
        Self {
            severity: self.severity.min(Severity::Warning),
            ceiling: Severity::Warning,
            ..self
        }
    }

    pub(crate) fn unproved_if(self, in_doubt: bool) -> Self {
        if in_doubt { self.unproved() } else { self }
    }

    /// As `unproved`, and says why if that takes an error away.
    pub(crate) fn unproved_because(self, reason: &str) -> Self {
        if self.severity == Severity::Error {
            self.help(reason).unproved()
        } else {
            self.unproved()
        }
    }

    pub(crate) fn spans(&self) -> impl Iterator<Item = Span> {
        std::iter::once(&self.primary)
            .chain(&self.related)
            .map(|note| note.span)
    }
}
