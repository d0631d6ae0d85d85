//! Says where the workload under the cursor fits, as `podlint fit --why` does.

use ls_types::{Hover, HoverContents, MarkupContent, MarkupKind, Position};

use super::documents::source_of;
use super::project::Run;
use super::server::Subject;
use crate::manifest::{Head, ObjectId};
use crate::pipeline::{Options, Why, names};
use crate::report::{Report, visible, why};
use crate::severity::Severity;
use crate::source::{Sources, Span, split};
use crate::yaml::Tree;

const PLACEMENT_FIELDS: [&str; 10] = [
    "affinity",
    "nodeName",
    "nodeSelector",
    "priorityClassName",
    "resourceClaims",
    "resources",
    "runtimeClassName",
    "schedulerName",
    "tolerations",
    "topologySpreadConstraints",
];

pub(super) fn at(subject: &Subject<'_>, position: Position) -> Option<Hover> {
    let offset = subject.documents.offset(subject.document, position) as u32;
    let source = source_of(subject.document.text().to_owned());
    let holds_cursor = |span: &Span| (span.start..=span.end).contains(&offset);
    let mut documents = split::documents(&source)
        .into_iter()
        .map(|document| document.span);
    let tree = Tree::parse(&source, documents.find(holds_cursor)?).ok()?;
    let path = tree.root().ancestors_of(offset..offset);
    // In a List, the object is an item.
    let depth = path
        .iter()
        .position(|node| Head::of(*node).is_some_and(|head| !head.kind.ends_with("List")));
    let object = *path.get(depth.unwrap_or(0))?;
    let keys: Vec<_> = path[depth.unwrap_or(0) + 1..]
        .iter()
        .map(|node| node.name())
        .collect();
    if keys != ["metadata", "name"] && !keys.iter().any(|key| PLACEMENT_FIELDS.contains(key)) {
        return None;
    }
    // What is no object may be a chart's values.
    let mut installed = Vec::new();
    if depth.is_none() {
        let mut sources = Sources::new(subject.documents.file_system());
        let options = subject.project.working_options(subject.path);
        installed = names::installed_with(&options, &mut sources, subject.path).ok()?;
    }

    // A release's workloads are traced to its declaration.
    let is_written_here = |sources: &Sources, span: Span| {
        sources[span.file].path.as_deref() == Some(subject.path)
            && object.span().range().contains(&span.range().start)
    };
    let last = Run::new(
        &subject.project.working_options(subject.path),
        subject.documents.file_system(),
    )
    .ok()?;
    let workloads = &last.outcome.workloads;
    let is_patch = !workloads
        .iter()
        .any(|own| is_written_here(&last.sources, own.span));
    let is_meant = |sources: &Sources, cluster: &Option<String>, id: &ObjectId, span: Span| {
        is_written_here(sources, span)
            || installed.iter().any(|own| own.is(cluster.as_deref(), id))
            || (is_patch
                && object.get("kind").is(&id.kind)
                && object.at("metadata.name").is(&id.name))
    };
    let meant = workloads
        .iter()
        .filter(|own| is_meant(&last.sources, &own.cluster, &own.id, own.span));
    let ids: Vec<_> = meant.map(|own| own.id.clone()).collect();
    if ids.is_empty() {
        return None;
    }

    let options = Options {
        tabulate: true,
        why: Some(Why::Among(ids)),
        ..subject.project.working_options(subject.path)
    };
    let Run { outcome, sources } = Run::new(&options, subject.documents.file_system()).ok()?;
    let report = Report {
        outcome: &outcome,
        sources: &sources,
        color: false,
        width: usize::MAX,
        failing: Severity::Error,
    };
    let mut lines = Vec::new();
    for table in &outcome.tables {
        for row in table
            .rows
            .iter()
            .filter(|row| is_meant(&sources, &table.cluster, &row.id, row.span))
        {
            lines.extend((!lines.is_empty()).then(String::new));
            lines.push(why::heading(&report, table, row));
            for (heading, reasons) in why::sections(&report, table, row) {
                lines.push(format!("  {heading}"));
                lines.extend(reasons.iter().map(|reason| format!("      {reason}")));
            }
        }
    }
    if lines.is_empty() {
        lines.push("podlint knows no nodes for this file. `podlint init` finds them.".to_owned());
    }
    let lines: Vec<_> = lines.iter().map(|line| visible(line)).collect();
    Some(Hover {
        // As Markdown, a name from the manifest could become a link.
        contents: HoverContents::Markup(MarkupContent {
            kind: MarkupKind::PlainText,
            value: lines.join("\n"),
        }),
        range: Some(
            subject
                .documents
                .range(subject.document, path.last()?.place().range()),
        ),
    })
}
