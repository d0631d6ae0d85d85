//! Code actions: each finding's fix, and a comment that ignores it.

use ls_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionResponse, Range, TextEdit,
    WorkspaceEdit,
};

use super::diagnostics::{self, findings_in};
use super::project::Run;
use super::server::Subject;
use crate::report::visible;
use crate::rules::{self, Finding};
use crate::source::{Source, split};
use crate::yaml::Tree;
use crate::yaml::edit::{Edit, Fix, Intent};

pub(super) fn within(subject: &Subject<'_>, range: Range) -> Option<CodeActionResponse> {
    let run = subject.project.last_run(subject.path)?;
    let shown = on_lines(subject, run, range);
    // As with `--fix`, fixes go into what people wrote, which rendering hides.
    let mut as_written = None;
    if !run.outcome.rendered.is_empty() && !shown.is_empty() {
        as_written = Run::new(
            &super::project::as_written(subject.project.working_options(subject.path)),
            subject.documents.file_system(),
        )
        .ok();
    }
    let with_fixes = as_written.as_ref().unwrap_or(run);

    let mut actions = Vec::new();
    for finding in on_lines(subject, with_fixes, range) {
        let source = &with_fixes.sources[finding.primary.span.file];
        if let Some(fix) = &finding.fix
            && fix.file() == source.id
            && fix.does_only_what_it_means(source, &split::documents(source))
        {
            actions.push(CodeAction {
                is_preferred: Some(fix.safe),
                ..action(subject, with_fixes, finding, title(fix), &fix.edits)
            });
        }
    }
    for finding in shown {
        if let Some(edit) = ignore_comment(&run.sources[finding.primary.span.file], finding) {
            let title = format!("Ignore this finding ({})", finding.rule.id);
            actions.push(action(subject, run, finding, title, &[edit]));
        }
    }
    // Several clusters may have the same finding.
    actions.dedup_by(|a, b| a.edit == b.edit);
    Some(
        actions
            .into_iter()
            .map(CodeActionOrCommand::CodeAction)
            .collect(),
    )
}

fn on_lines<'r>(subject: &Subject<'_>, run: &'r Run, range: Range) -> Vec<&'r Finding> {
    let overlaps = |finding: &&Finding| {
        let own = subject
            .documents
            .range(subject.document, finding.primary.span.range());
        own.start.line <= range.end.line && range.start.line <= own.end.line
    };
    findings_in(run, subject.path).filter(overlaps).collect()
}

fn action(
    subject: &Subject<'_>,
    run: &Run,
    finding: &Finding,
    title: String,
    edits: &[Edit],
) -> CodeAction {
    let documents = subject.documents;
    let edit = |edit: &Edit| {
        TextEdit::new(
            documents.range(subject.document, edit.span.range()),
            edit.text.clone(),
        )
    };
    let changes = [(
        subject.document.uri.clone(),
        edits.iter().map(edit).collect(),
    )];
    CodeAction {
        title,
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: diagnostics::of_finding(documents, &run.sources, finding).map(|own| vec![own]),
        edit: Some(WorkspaceEdit::new(changes.into())),
        ..CodeAction::default()
    }
}

fn title(fix: &Fix) -> String {
    let title = match &fix.intent {
        Intent::Nothing => "Remove the repeated key".to_owned(),
        Intent::Rename { to, .. } => format!("Rename to `{}`", visible(to)),
        Intent::SetString { to, .. } => format!("Change to \"{}\"", visible(to)),
        Intent::Placement { .. } => "Join what is written twice".to_owned(),
    };
    if fix.safe {
        title
    } else {
        format!("{title} (may change where the pods run)")
    }
}

/// A line above the finding's. Nothing, where no comment would be read.
fn ignore_comment(source: &Source, finding: &Finding) -> Option<Edit> {
    let is_json = source.text().trim_start().starts_with('{');
    if is_json || finding.rule == &rules::unused_ignore::RULE {
        return None;
    }
    let span = finding.primary.span;
    let mut documents = split::documents(source).into_iter();
    let document = documents.find(|document| document.span.contains(span))?;
    let tree = Tree::parse(source, document.span).ok()?;
    // Within a string of several lines, it would be part of the string.
    let lines = (1..=source.line_number(span.start))
        .rev()
        .filter_map(|number| source.line(number));
    let mut starts = lines.filter(|line| !line.trim().is_empty());
    let line = starts.find(|line| {
        let first = source.span_of(line.trim_start()).start;
        let holders = tree.root().ancestors_of(first..first + 1);
        holders.last().is_none_or(|node| {
            node.str().is_none()
                || first < node.span().start
                || (first == node.span().start && node.name().is_empty())
        })
    })?;
    let indent = &line[..line.len() - line.trim_start().len()];
    let line_end = if source.text().contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    Some(Edit {
        span: source.span_of(&line[..0]),
        text: format!("{indent}# podlint: ignore[{}]{line_end}", finding.rule.id),
    })
}
