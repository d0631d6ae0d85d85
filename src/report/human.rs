//! Findings for people, drawn by miette.

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};
use rayon::prelude::*;

use super::excerpt::Excerpt;
use super::{Report, headline, visible};
use crate::fatal::Fatal;
use crate::rules::{Finding, Note};
use crate::severity::Severity;
use crate::source::Sources;

/// A heading, the lines of one file, or both.
struct Part {
    code: Option<String>,
    message: String,
    severity: miette::Severity,
    excerpt: Option<Excerpt>,
}

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Part {}

impl Diagnostic for Part {
    fn code(&self) -> Option<Box<dyn fmt::Display + '_>> {
        self.code
            .as_ref()
            .map(|code| Box::new(code) as Box<dyn fmt::Display>)
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(self.severity)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.excerpt
            .as_ref()
            .map(|excerpt| excerpt as &dyn SourceCode)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.excerpt.as_ref()?.labels.iter().cloned()))
    }
}

struct Painter<'a> {
    handler: GraphicalReportHandler,
    sources: &'a Sources,
}

impl<'a> Painter<'a> {
    /// Lines are never wrapped, so that YAML and commands can be pasted.
    fn new(sources: &'a Sources, color: bool) -> Self {
        let theme = if color {
            GraphicalTheme::unicode()
        } else {
            GraphicalTheme::unicode_nocolor()
        };
        Self {
            handler: GraphicalReportHandler::new_themed(theme)
                .with_links(false)
                .with_wrap_lines(false),
            sources,
        }
    }

    /// miette shows one file to a diagnostic, so each further file is drawn as one without a heading.
    fn paint(
        &self,
        code: Option<String>,
        severity: miette::Severity,
        message: &str,
        notes: &[&Note],
        help: &str,
    ) -> String {
        let mut files = Vec::new();
        notes.iter().for_each(|note| {
            files.extend((!files.contains(&note.span.file)).then_some(note.span.file))
        });
        let mut excerpts = files.into_iter().map(|file| {
            Excerpt::new(
                &self.sources[file],
                &notes
                    .iter()
                    .copied()
                    .filter(|note| note.span.file == file)
                    .collect::<Vec<_>>(),
            )
        });
        let mut text = self.draw(&Part {
            code,
            message: visible(message).into_owned(),
            severity,
            excerpt: excerpts.next(),
        });
        for excerpt in excerpts {
            text.extend(
                self.draw(&Part {
                    code: None,
                    message: "-".to_owned(),
                    severity,
                    excerpt: Some(excerpt),
                })
                .split_inclusive('\n')
                .skip(1),
            );
        }
        for (index, line) in help.lines().enumerate() {
            let _ = writeln!(
                text,
                "  {} {}",
                if index == 0 { "help:" } else { "     " },
                visible(line)
            );
        }
        text
    }

    fn draw(&self, part: &Part) -> String {
        let mut text = String::new();
        let drawn = self.handler.render_report(&mut text, part);
        drawn.map_or_else(
            |_| format!("  {}\n", part.message),
            |()| {
                text.lines()
                    .filter(|line| !line.is_empty())
                    .flat_map(|line| [line.trim_end(), "\n"])
                    .collect()
            },
        )
    }

    fn finding(&self, finding: &Finding) -> String {
        let severity = match finding.severity {
            Severity::Error => miette::Severity::Error,
            Severity::Warning => miette::Severity::Warning,
            Severity::Advice | Severity::Off => miette::Severity::Advice,
        };
        let notes: Vec<_> = std::iter::once(&finding.primary)
            .chain(&finding.related)
            .collect();
        self.paint(
            Some(format!("{}[{}]", finding.severity, finding.rule.id)),
            severity,
            &headline(finding),
            &notes,
            &finding.help,
        )
    }
}

pub(super) fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let painter = Painter::new(report.sources, report.color);
    for chunk in report.outcome.findings.chunks(1024) {
        let painted: Vec<_> = chunk
            .par_iter()
            .with_min_len(16)
            .map(|finding| painter.finding(finding))
            .collect();
        painted
            .iter()
            .try_for_each(|text| writeln!(out, "{text}"))?;
    }
    report.write_summary(out)
}

pub(crate) fn fatal(fault: &Fatal, sources: &Sources, color: bool) -> String {
    let note = fault.span.map(|span| Note {
        span,
        text: "here".to_owned(),
    });
    Painter::new(sources, color).paint(
        None,
        miette::Severity::Error,
        &fault.message,
        &note.iter().collect::<Vec<_>>(),
        fault.help.as_deref().unwrap_or_default(),
    )
}
