//! The JSON report, version 1. Fields may be added, and none is removed or changed.

use std::io::{self, Write};

use serde::Serialize;

use super::{Location, Report, write_json};
use crate::manifest::ObjectId;
use crate::pipeline::outcome::{Judged, Skipped, Verdict};
use crate::rules::Finding;
use crate::severity::Severity;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    findings: Vec<FindingJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<&'a [crate::pipeline::compare::Change]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cured: Option<Vec<FindingJson<'a>>>,
    workloads: Vec<WorkloadJson<'a>>,
    summary: Summary<'a>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    rule: &'a str,
    severity: Severity,
    message: &'a str,
    help: &'a str,
    #[serde(flatten)]
    location: Location<'a>,
    label: &'a str,
    object: Option<&'a ObjectId>,
    related: Vec<Related<'a>>,
    cluster: Option<&'a str>,
    template: Option<&'a str>,
    fix: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    without: Option<&'a str>,
}

#[derive(Serialize)]
struct Related<'a> {
    #[serde(flatten)]
    location: Location<'a>,
    message: &'a str,
}

#[derive(Serialize)]
struct WorkloadJson<'a> {
    #[serde(flatten)]
    id: &'a ObjectId,
    file: &'a str,
    line: usize,
    cluster: Option<&'a str>,
    verdict: Verdict,
    nodes: &'a [String],
    /// Why it was checked only in part.
    partial: Option<&'a str>,
}

#[derive(Serialize)]
struct Summary<'a> {
    files: usize,
    documents: usize,
    checked: Checked,
    ignored: usize,
    baselined: usize,
    skipped: &'a [Skipped],
}

#[derive(Serialize)]
struct Checked {
    full: usize,
    partial: usize,
    unchecked: usize,
}

fn finding<'a>(report: &'a Report<'_>, finding: &'a Finding) -> FindingJson<'a> {
    FindingJson {
        rule: finding.rule.id,
        severity: finding.severity,
        message: &finding.message,
        help: &finding.help,
        location: report.locate(finding.primary.span),
        label: &finding.primary.text,
        object: finding.object.as_ref(),
        related: finding
            .related
            .iter()
            .map(|note| Related {
                location: report.locate(note.span),
                message: &note.text,
            })
            .collect(),
        cluster: finding.cluster.as_deref(),
        template: finding.template.as_deref(),
        without: finding.without.as_deref(),
        fix: finding
            .fix
            .as_ref()
            .map(|fix| if fix.safe { "safe" } else { "unsafe" }),
    }
}

fn workload<'a>(report: &'a Report<'_>, judged: &'a Judged) -> WorkloadJson<'a> {
    let Location { file, line, .. } = report.locate(judged.span);
    WorkloadJson {
        id: &judged.id,
        file,
        line,
        cluster: judged.cluster.as_deref(),
        verdict: judged.verdict,
        nodes: &judged.nodes,
        partial: judged.partly,
    }
}

pub(super) fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let outcome = report.outcome;
    let (full, partial, unchecked) = outcome.coverage();
    let document = Document {
        version: 1,
        changes: outcome
            .comparison
            .as_ref()
            .map(|comparison| &comparison.changes[..]),
        cured: outcome.comparison.as_ref().map(|comparison| {
            comparison
                .cured
                .iter()
                .map(|each| finding(report, each))
                .collect()
        }),
        findings: outcome
            .findings
            .iter()
            .map(|each| finding(report, each))
            .collect(),
        workloads: outcome
            .workloads
            .iter()
            .map(|each| workload(report, each))
            .collect(),
        summary: Summary {
            files: outcome.files,
            documents: outcome.documents,
            checked: Checked {
                full,
                partial,
                unchecked,
            },
            ignored: outcome.ignored,
            baselined: outcome.accepted.len(),
            skipped: &outcome.skipped,
        },
    };
    write_json(&document, out)
}
