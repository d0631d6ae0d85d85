//! One file a format. Lines and columns are worked out here.

mod changes;
mod columns;
mod excerpt;
pub(crate) mod fit_table;
pub(crate) mod github;
mod gitlab;
pub(crate) mod human;
pub(crate) mod job_summary;
mod json;
mod junit;
mod markdown;
mod repository;
mod sarif;
mod short;
pub(crate) mod summary;
pub(crate) mod why;

use std::io::{self, Write};

use serde::Serialize;

use crate::pipeline::outcome::Outcome;
use crate::rules::Finding;
use crate::severity::Severity;
use crate::source::{Sources, Span};
use crate::words::is_unsafe;
pub(crate) use crate::words::visible;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Each finding with its lines, the cause and the cure
    Human,
    /// One line a finding
    Short,
    /// Findings, verdicts and the summary, for scripts
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations and a job summary for GitHub Actions, beside the readable output
    Github,
    /// GitLab's Code Quality report
    Gitlab,
    /// JUnit XML
    Junit,
    /// A comment for a pull request
    Markdown,
}

pub(crate) struct Report<'a> {
    pub outcome: &'a Outcome,
    pub sources: &'a Sources,
    pub color: bool,
    /// How many columns a table may take.
    pub width: usize,
    /// The least level that a test report counts as a failure.
    pub failing: Severity,
}

impl Report<'_> {
    pub(crate) fn write(&self, format: Format, out: &mut impl Write) -> io::Result<()> {
        match format {
            Format::Human => human::write(self, out),
            Format::Short => short::write(self, out),
            Format::Json => json::write(self, out),
            Format::Sarif => sarif::write(self, out),
            Format::Github => github::write(self, out),
            Format::Gitlab => gitlab::write(self, out),
            Format::Junit => junit::write(self, out),
            Format::Markdown => out.write_all(markdown::comment(self).as_bytes()),
        }
    }

    /// All of a finding as plain lines, for formats that cannot show the source.
    fn details(&self, finding: &Finding) -> String {
        let places = std::iter::once(&finding.primary)
            .chain(&finding.related)
            .map(|note| {
                format!(
                    "{}:{}: {}",
                    self.path_or_name(note.span),
                    self.locate(note.span).line,
                    note.text
                )
            });
        let lines = std::iter::once(headline(finding))
            .chain(places)
            .chain(finding.help.lines().map(str::to_owned));
        lines
            .map(|line| visible(&line).into_owned())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// `file:line`.
    fn place(&self, span: Span) -> String {
        format!("{}:{}", self.path_or_name(span), self.locate(span).line)
    }

    /// What a change or each loss of nodes does, and then how much was checked.
    pub(crate) fn write_summary(&self, out: &mut impl Write) -> io::Result<()> {
        self.outcome
            .comparison
            .iter()
            .try_for_each(|comparison| changes::write(comparison, out))?;
        changes::write_losses(&self.outcome.losses, self.width, out)?;
        write!(out, "{}", summary::text(self.outcome))
    }

    fn locate(&self, span: Span) -> Location<'_> {
        let source = &self.sources[span.file];
        let start = source.position(span.start);
        let end = source.position(span.end);
        Location {
            file: &source.name,
            line: start.line,
            column: start.column,
            end_line: end.line,
            end_column: end.column,
        }
    }
}

/// Counted from 1, columns in characters. The end is the first character after the place.
#[derive(Serialize)]
struct Location<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

/// The message with its cluster and template, for formats that have no field for those.
pub(crate) fn headline(finding: &Finding) -> String {
    let cluster = finding
        .cluster
        .iter()
        .map(|cluster| format!(" [cluster {cluster}]"));
    let template = finding
        .template
        .iter()
        .map(|template| format!(" [template {template}]"));
    std::iter::once(finding.message.clone())
        .chain(cluster)
        .chain(template)
        .collect()
}

/// JSON itself escapes only the first 32 control characters, and a terminal obeys others too.
fn write_json(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    let text = serde_json::to_string_pretty(value)?;
    let mut written = 0;
    for (at, found) in text.match_indices(|next| next > '~' && is_unsafe(next)) {
        out.write_all(&text.as_bytes()[written..at])?;
        found
            .encode_utf16()
            .try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
        written = at + found.len();
    }
    writeln!(out, "{}", &text[written..])
}
