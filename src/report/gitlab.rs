//! GitLab's Code Quality report.

use std::io::{self, Write};

use serde_json::json;

use super::{Report, headline, visible, write_json};
use crate::rules::Finding;
use crate::severity::Severity;

pub(super) fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let issue = |(finding, fingerprint): (&Finding, String)| {
        let at = report.locate(finding.primary.span);
        json!({
            "description": visible(&headline(finding)),
            "check_name": finding.rule.id,
            "fingerprint": fingerprint,
            "severity": match finding.severity {
                Severity::Error => "major",
                Severity::Warning => "minor",
                Severity::Advice | Severity::Off => "info",
            },
            "location": {
                "path": report.path_or_name(finding.primary.span),
                "lines": {"begin": at.line, "end": at.end_line},
            },
        })
    };
    write_json(&report.fingerprinted().map(issue).collect::<Vec<_>>(), out)
}
