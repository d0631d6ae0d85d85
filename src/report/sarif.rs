//! SARIF 2.1.0, for code scanning.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Report, headline, summary, visible, write_json};
use crate::rules;
use crate::rules::{Finding, Note, Rule};
use crate::severity::Severity;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/os/schemas/sarif-schema-2.1.0.json";
/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;
const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

pub(super) fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let mut findings: Vec<_> = report.fingerprinted().collect();
    let left_out = findings.len().saturating_sub(MOST_RESULTS);
    if left_out > 0 {
        findings.sort_by_key(|(finding, _)| Reverse(finding.severity));
        findings.truncate(MOST_RESULTS);
    }
    let results: Vec<_> = findings
        .iter()
        .map(|(finding, print)| result(report, finding, print))
        .collect();
    let notice = format!(
        "{left_out} of the least severe findings were left out, since GitHub takes only \
         {MOST_RESULTS}. --format json has them all."
    );
    let notice = (left_out > 0).then_some(("warning", notice));
    let faults = report
        .outcome
        .faults
        .iter()
        .map(|fault| ("error", visible(&fault.message).into_owned()));
    let notifications: Vec<_> = faults
        .chain(notice)
        .chain([("note", summary::text(report.outcome))])
        .map(|(level, text)| json!({"level": level, "message": message(text.trim_end())}))
        .collect();
    let run = json!({
        "tool": {"driver": {
            "name": "podlint",
            "version": env!("CARGO_PKG_VERSION"),
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules::ALL.iter().map(|each| rule(each)).collect::<Vec<_>>(),
        }},
        "invocations": [{
            "executionSuccessful": report.outcome.faults.is_empty(),
            "toolExecutionNotifications": notifications,
        }],
        "columnKind": "unicodeCodePoints",
        "results": results,
    });
    write_json(
        &json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}),
        out,
    )
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Advice | Severity::Off => "note",
    }
}

fn rule(rule: &Rule) -> Value {
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.summary()},
        "fullDescription": {"text": rule.summary()},
        "help": {"text": rule.page, "markdown": rule.page},
        "defaultConfiguration": {"enabled": rule.severity != Severity::Off, "level": level(rule.severity)},
    })
}

fn result(report: &Report<'_>, finding: &Finding, fingerprint: &str) -> Value {
    let related = |(id, note)| {
        let mut place = location(report, note);
        // The schema wants the entries to differ.
        place["id"] = json!(id);
        place
    };
    json!({
        "ruleId": finding.rule.id,
        "ruleIndex": rules::ALL.iter().position(|rule| *rule == finding.rule),
        "level": level(finding.severity),
        "message": message(format!("{}\n{}", visible(&headline(finding)), finding.help).trim_end()),
        "locations": [location(report, &finding.primary)],
        "relatedLocations": (1..).zip(&finding.related).map(related).collect::<Vec<_>>(),
        // GitHub's upload adds `primaryLocationLineHash` itself, and warns of one that it did not compute.
        "partialFingerprints": {"podlint/v1": fingerprint},
    })
}

fn location(report: &Report<'_>, note: &Note) -> Value {
    let at = report.locate(note.span);
    let mut place = json!({"physicalLocation": {
        "artifactLocation": {"uri": uri(&report.path_or_name(note.span))},
        "region": {"startLine": at.line, "startColumn": at.column, "endLine": at.end_line, "endColumn": at.end_column},
    }});
    if !note.text.is_empty() {
        place["message"] = message(&visible(&note.text));
    }
    place
}

/// In SARIF, `{0}` is a placeholder and `[text](target)` is a link.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    let may_link = text.contains("](");
    json!({"text": if may_link { text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]") } else { text }})
}

fn uri(path: &str) -> String {
    let encoded = utf8_percent_encode(path, NOT_IN_A_PATH).to_string();
    if Path::new(path).is_absolute() {
        // A drive keeps its colon.
        format!(
            "file:///{}",
            encoded.trim_start_matches('/').replacen("%3A/", ":/", 1)
        )
    } else {
        encoded
    }
}
