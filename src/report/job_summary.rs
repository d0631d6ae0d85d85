//! The Markdown that GitHub shows on a run's page.

use std::cmp::Reverse;

use super::markdown::text::literal;
use super::{Report, headline, summary};
use crate::fatal::Fatal;
use crate::rules::Finding;
use crate::words;

/// GitHub drops a step's summary of over 1 MiB, and several runs may share a step.
const MOST_BYTES: usize = 64 << 10;

const HEADING: &str = "## podlint\n\n";

pub(crate) fn text(report: &Report<'_>) -> String {
    let mut text = HEADING.to_owned();
    text.extend(report.outcome.faults.iter().map(paragraph));
    for line in summary::lines(report.outcome) {
        text += &format!(
            "{}{}\n\n",
            if line.starts_with(' ') { "- " } else { "" },
            literal(line.trim_start())
        );
    }
    text += &super::markdown::tables(report.outcome);
    let mut findings: Vec<_> = report.outcome.findings.iter().collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    if !findings.is_empty() {
        text += "| Level | Rule | Where | Finding | Help |\n|---|---|---|---|---|\n";
        let mut rows = findings.iter().map(|finding| row(report, finding));
        while text.len() < MOST_BYTES
            && let Some(row) = rows.next()
        {
            text += &row;
        }
        text += "\n";
        if rows.len() > 0 {
            text += &format!(
                "The log has {}.\n\n",
                words::count(rows.len(), "more finding")
            );
        }
    }
    text
}

/// For a run that ended before it had findings.
pub(crate) fn of_fault(fault: &Fatal) -> String {
    format!("{HEADING}{}", paragraph(fault))
}

fn paragraph(fault: &Fatal) -> String {
    format!("**Could not run:** {}\n\n", literal(&fault.message))
}

fn row(report: &Report<'_>, finding: &Finding) -> String {
    const MOST_HELP_LINES: usize = 12;
    let span = finding.primary.span;
    // Indentation is part of the YAML that the help offers.
    let help_line = |line: &str| {
        let escaped = literal(line);
        let rest = escaped.trim_start_matches(' ');
        "&nbsp;".repeat(escaped.len() - rest.len()) + rest
    };
    format!(
        "| {} | `{}` | {}:{} | {} | {} |\n",
        finding.severity,
        finding.rule.id,
        literal(&report.path_or_name(span)),
        report.locate(span).line,
        literal(&headline(finding)),
        finding
            .help
            .lines()
            .take(MOST_HELP_LINES)
            .map(help_line)
            .collect::<Vec<_>>()
            .join("<br>")
    )
}
