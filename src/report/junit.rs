//! JUnit XML: a suite a file, with a case for each finding and for each workload that has none.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Report, headline, summary, visible};
use crate::rules::Finding;

/// The suite of what concerns no one file.
const WHOLE_RUN: &str = "podlint";

/// Its text has been through `visible`, since XML cannot hold a control character even as a reference.
struct Case {
    name: String,
    status: Status,
}

enum Status {
    Passed,
    /// Passed, with something to say.
    Remarked(String),
    Failed {
        rule: &'static str,
        message: String,
        details: String,
    },
    Skipped(String),
    Error(String),
}

pub(super) fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let suites = suites(report);
    let mut writer = Writer::new_with_indent(&mut *out, ' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    group(
        &mut writer,
        "testsuites",
        WHOLE_RUN,
        suites.values().flatten(),
        |writer| {
            suites.iter().try_for_each(|(file, cases)| {
                group(writer, "testsuite", file, cases.iter(), |writer| {
                    cases
                        .iter()
                        .try_for_each(|case| write_case(writer, file, case))
                })
            })
        },
    )?;
    writeln!(out)
}

fn suites(report: &Report<'_>) -> BTreeMap<String, Vec<Case>> {
    let outcome = report.outcome;
    let mut suites = BTreeMap::<_, Vec<_>>::new();
    let mut add = |file: &str, name: &str, status| {
        suites
            .entry(visible(file).into_owned())
            .or_default()
            .push(Case {
                name: visible(name).into_owned(),
                status,
            })
    };
    for finding in &outcome.findings {
        let at = report.locate(finding.primary.span);
        let object = finding
            .object
            .as_ref()
            .map(|id| format!(" {id}"))
            .unwrap_or_default();
        let name = format!(
            "{} at {}:{}{object}{}",
            finding.rule.id,
            at.line,
            at.column,
            on(&finding.cluster)
        );
        add(
            &report.path_or_name(finding.primary.span),
            &name,
            status(report, finding),
        );
    }
    let faulted: BTreeSet<_> = outcome
        .findings
        .iter()
        .filter_map(|finding| finding.object.as_ref())
        .collect();
    for workload in outcome
        .workloads
        .iter()
        .filter(|workload| !faulted.contains(&workload.id))
    {
        let status = workload.partly.map_or(Status::Passed, |why| {
            Status::Remarked(format!("checked in part: {why}"))
        });
        add(
            &report.path_or_name(workload.span),
            &format!("{}{}", workload.id, on(&workload.cluster)),
            status,
        );
    }
    for skipped in outcome.skipped.iter().filter(|skipped| skipped.unchecked) {
        let name = skipped.object.as_ref().unwrap_or(&skipped.file);
        add(
            &skipped.file,
            name,
            Status::Skipped(visible(&skipped.reason).into_owned()),
        );
    }
    for fault in &outcome.faults {
        add(
            WHOLE_RUN,
            &fault.message,
            Status::Error(visible(&fault.message).into_owned()),
        );
    }
    // This case also keeps the report from being empty, which some readers take for a broken one.
    add(
        WHOLE_RUN,
        "summary",
        Status::Remarked(summary::text(outcome)),
    );
    suites
}

fn on(cluster: &Option<String>) -> String {
    cluster
        .as_ref()
        .map(|cluster| format!(" [cluster {cluster}]"))
        .unwrap_or_default()
}

fn status(report: &Report<'_>, finding: &Finding) -> Status {
    let details = format!("{}: {}", finding.severity, report.details(finding));
    if finding.severity < report.failing {
        return Status::Remarked(details);
    }
    Status::Failed {
        rule: finding.rule.id,
        message: visible(&headline(finding)).into_owned(),
        details,
    }
}

fn group<'a, W: Write>(
    writer: &mut Writer<W>,
    tag: &str,
    name: &str,
    cases: impl Iterator<Item = &'a Case> + Clone,
    inside: impl FnOnce(&mut Writer<W>) -> io::Result<()>,
) -> io::Result<()> {
    let count = |counts: fn(&Status) -> bool| {
        cases
            .clone()
            .filter(|case| counts(&case.status))
            .count()
            .to_string()
    };
    let attributes = [
        ("name", name),
        ("tests", &count(|_| true)),
        (
            "failures",
            &count(|status| matches!(status, Status::Failed { .. })),
        ),
        (
            "errors",
            &count(|status| matches!(status, Status::Error(_))),
        ),
        (
            "skipped",
            &count(|status| matches!(status, Status::Skipped(_))),
        ),
    ];
    writer
        .create_element(tag)
        .with_attributes(attributes)
        .write_inner_content(inside)
        .map(drop)
}

fn write_case<W: Write>(writer: &mut Writer<W>, file: &str, case: &Case) -> io::Result<()> {
    let link = (file != WHOLE_RUN).then_some(("file", file));
    let element = writer.create_element("testcase").with_attributes(
        [("name", &*case.name), ("classname", file)]
            .into_iter()
            .chain(link),
    );
    let (tag, attributes, text) = match &case.status {
        Status::Passed => return element.write_empty().map(drop),
        Status::Remarked(text) => ("system-out", vec![], text),
        Status::Failed {
            rule,
            message,
            details,
        } => (
            "failure",
            vec![("type", *rule), ("message", message)],
            details,
        ),
        Status::Skipped(reason) => ("skipped", vec![("message", reason.as_str())], reason),
        Status::Error(message) => ("error", vec![("message", message.as_str())], message),
    };
    let inside = |writer: &mut Writer<W>| {
        writer
            .create_element(tag)
            .with_attributes(attributes)
            .write_text_content(BytesText::new(text))
            .map(drop)
    };
    element.write_inner_content(inside).map(drop)
}
