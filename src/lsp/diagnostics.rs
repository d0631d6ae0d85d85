//! Findings as diagnostics, and which of them the editor has yet to be told.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ls_types::notification::{Notification as _, PublishDiagnostics, ShowMessage};
use ls_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, MessageType,
    NumberOrString, PublishDiagnosticsParams, ShowMessageParams, Uri,
};
use lsp_server::Notification;

use super::documents::Documents;
use super::project::{Project, Run};
use crate::fatal::Fatal;
use crate::report::{headline, visible};
use crate::rules::{self, Finding};
use crate::severity::Severity;
use crate::source::{FileId, Source, Sources};

/// What the editor shows now.
#[derive(Default)]
pub(super) struct Published {
    files: BTreeMap<PathBuf, PublishDiagnosticsParams>,
    /// The faults that it has had a message about, and that still hold.
    faults: BTreeSet<String>,
}

impl Published {
    /// The next update includes the file, even if nothing in it differs.
    pub(super) fn forget_version(&mut self, path: &Path) {
        if let Some(published) = self.files.get_mut(path) {
            published.version = None;
        }
    }

    /// `projects` has each open file with the project that it belongs to.
    pub(super) fn update(
        &mut self,
        documents: &Documents,
        projects: &[(&PathBuf, &Project)],
    ) -> Vec<Notification> {
        let mut files = BTreeMap::new();
        let mut faults = BTreeSet::new();
        let is_typing = documents
            .open
            .values()
            .any(|document| document.is_half_typed);
        for &(path, project) in projects {
            let document = &documents.open[path];
            let is_unedited =
                |old: &&PublishDiagnosticsParams| old.version == Some(document.version);
            let mut diagnostics = match (
                project.last_run(path),
                self.files.get(path).filter(is_unedited),
            ) {
                // What the broken text defined would seem to be missing everywhere.
                (Some(_), Some(old)) if is_typing => old.diagnostics.clone(),
                (Some(run), _) => in_file(documents, run, path),
                (None, Some(old)) => old.diagnostics.clone(),
                (None, None) => {
                    Run::of_text_alone(&project.options, &documents.disk, path, document.text())
                        .map(|run| in_file(documents, &run, path))
                        .unwrap_or_default()
                }
            };
            // Faults have no rule, and are added anew below.
            diagnostics.retain(|diagnostic| diagnostic.code.is_some());
            let params = PublishDiagnosticsParams::new(
                document.uri.clone(),
                diagnostics,
                Some(document.version),
            );
            files.insert(path.clone(), params);
        }
        for (_, project) in projects {
            for (fault, sources) in project
                .checked
                .iter()
                .filter_map(|checked| checked.fault.as_deref())
            {
                if !add_fault(&mut files, documents, fault, sources) {
                    faults.insert(with_help(&fault.message, fault.help.as_deref()));
                }
            }
            for run in project.last_runs() {
                for fault in &run.outcome.faults {
                    add_fault(&mut files, documents, fault, &run.sources);
                }
            }
        }

        let mut notes = Vec::new();
        for message in faults.difference(&self.faults) {
            let params = ShowMessageParams {
                typ: MessageType::ERROR,
                message: format!("podlint: {message}"),
            };
            notes.push(Notification::new(ShowMessage::METHOD.to_owned(), params));
        }
        let gone = self
            .files
            .iter()
            .filter(|(path, _)| !files.contains_key(*path));
        let cleared = gone.map(|(_, old)| without_diagnostics(old.uri.clone()));
        let changed = files
            .iter()
            .filter(|(path, new)| self.files.get(*path) != Some(new));
        for params in cleared.chain(changed.map(|(_, new)| new.clone())) {
            notes.push(Notification::new(
                PublishDiagnostics::METHOD.to_owned(),
                params,
            ));
        }
        *self = Self { files, faults };
        notes
    }
}

fn without_diagnostics(uri: Uri) -> PublishDiagnosticsParams {
    PublishDiagnosticsParams::new(uri, Vec::new(), None)
}

/// Returns whether its file is open, so that the user sees it.
fn add_fault(
    files: &mut BTreeMap<PathBuf, PublishDiagnosticsParams>,
    documents: &Documents,
    fault: &Fatal,
    sources: &Sources,
) -> bool {
    let Some((path, location)) = place_of(documents, fault, sources) else {
        return false;
    };
    let diagnostic = Diagnostic {
        range: location.range,
        severity: Some(DiagnosticSeverity::ERROR),
        source: Some("podlint".to_owned()),
        message: with_help(&fault.message, fault.help.as_deref()),
        ..Diagnostic::default()
    };
    let file = files
        .entry(path.clone())
        .or_insert_with(|| without_diagnostics(location.uri));
    // An inventory that is a manifest too has its slip as a finding already.
    let is_the_same = |own: &Diagnostic| {
        let syntax = NumberOrString::String(rules::invalid_yaml::RULE.id.to_owned());
        *own == diagnostic
            || (own.code == Some(syntax) && own.range.start.line == diagnostic.range.start.line)
    };
    if !file.diagnostics.iter().any(is_the_same) {
        file.diagnostics.push(diagnostic);
    }
    documents.open.contains_key(path)
}

/// A fault in a file that holds keys has no span, and starts with the file's name.
fn place_of<'s>(
    documents: &Documents,
    fault: &Fatal,
    sources: &'s Sources,
) -> Option<(&'s PathBuf, Location)> {
    if let Some(span) = fault.span {
        return Some((
            sources[span.file].path.as_ref()?,
            documents.location(sources, span)?,
        ));
    }
    let is_named = |source: &&Source| {
        let rest = fault.message.strip_prefix(&source.name);
        rest.is_some_and(|rest| rest.starts_with([' ', ':']))
    };
    let path = sources
        .since(FileId::default())
        .find(is_named)?
        .path
        .as_ref()?;
    Some((path, documents.place_of_a_fault(documents.open.get(path)?)))
}

pub(super) fn findings_in<'r>(run: &'r Run, path: &Path) -> impl Iterator<Item = &'r Finding> {
    let findings = run.outcome.findings.iter();
    findings
        .filter(move |finding| run.sources[finding.primary.span.file].path.as_deref() == Some(path))
}

fn in_file(documents: &Documents, run: &Run, path: &Path) -> Vec<Diagnostic> {
    let findings = findings_in(run, path);
    findings
        .filter_map(|finding| of_finding(documents, &run.sources, finding))
        .collect()
}

pub(super) fn of_finding(
    documents: &Documents,
    sources: &Sources,
    finding: &Finding,
) -> Option<Diagnostic> {
    let related = finding.related.iter().filter_map(|note| {
        Some(DiagnosticRelatedInformation {
            location: documents.location(sources, note.span)?,
            message: visible(&note.text).into_owned(),
        })
    });
    let related: Vec<_> = related.collect();
    Some(Diagnostic {
        range: documents.location(sources, finding.primary.span)?.range,
        severity: Some(match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Advice | Severity::Off => DiagnosticSeverity::INFORMATION,
        }),
        code: Some(NumberOrString::String(finding.rule.id.to_owned())),
        source: Some("podlint".to_owned()),
        message: with_help(&headline(finding), Some(&finding.help)),
        related_information: (!related.is_empty()).then_some(related),
        ..Diagnostic::default()
    })
}

fn with_help(message: &str, help: Option<&str>) -> String {
    let message = visible(message);
    match help {
        None | Some("") => message.into_owned(),
        Some(help) => format!("{message}\n{help}"),
    }
}
