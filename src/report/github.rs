//! GitHub Actions' workflow commands: those that podlint means, and how other text is kept from being one.

use std::io::{self, Write};

use super::{Report, human, visible};
use crate::fatal::Fatal;
use crate::severity::Severity;
use crate::source::Span;

/// An annotation for each finding, and then the readable output.
pub(super) fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    for finding in &report.outcome.findings {
        let command = match finding.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Advice | Severity::Off => "notice",
        };
        let title = format!("podlint: {}", finding.rule.id);
        annotate(
            report,
            command,
            &title,
            Some(finding.primary.span),
            &report.details(finding),
            out,
        )?;
    }
    report
        .outcome
        .faults
        .iter()
        .try_for_each(|fault| annotate_fault(report, fault, out))?;
    let mut readable = Vec::new();
    human::write(report, &mut readable)?;
    out.write_all(defuse(&String::from_utf8_lossy(&readable)).as_bytes())
}

pub(crate) fn annotate_fault(
    report: &Report<'_>,
    fault: &Fatal,
    out: &mut impl Write,
) -> io::Result<()> {
    let text = format!(
        "{}\n{}",
        visible(&fault.message),
        fault.help.as_deref().unwrap_or_default()
    );
    annotate(
        report,
        "error",
        "podlint could not run",
        fault.span,
        text.trim_end(),
        out,
    )
}

fn annotate(
    report: &Report<'_>,
    command: &str,
    title: &str,
    span: Option<Span>,
    text: &str,
    out: &mut impl Write,
) -> io::Result<()> {
    write!(out, "::{command} ")?;
    if let Some((path, at)) = span.and_then(|span| Some((report.path(span)?, report.locate(span))))
    {
        // The runner decodes line ends in a property, so those alone can stay as they are.
        let file = visible(&property(&path)).into_owned();
        write!(out, "file={file},line={},endLine={},", at.line, at.end_line)?;
        // The runner drops the columns of a place that spans lines.
        if at.line == at.end_line {
            write!(out, "col={},endColumn={},", at.column, at.end_column)?;
        }
    }
    writeln!(out, "title={}::{}", property(title), data(text))
}

fn data(text: &str) -> String {
    defuse(text)
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// The runner obeys `::` at the start of a line, after any white space, and `##[` anywhere in one.
/// Each is broken with an escape that leaves the value of a JSON string as it was.
pub(crate) fn defuse(text: &str) -> String {
    let mut defused = String::with_capacity(text.len());
    for line in text
        .replace("##[", r"##\u005b")
        .split_inclusive(['\n', '\r'])
    {
        match line
            .split_once("::")
            .filter(|(indent, _)| indent.trim().is_empty())
        {
            Some((indent, rest)) => defused.extend([indent, r"\u003a:", rest]),
            None => defused.push_str(line),
        }
    }
    defused
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defuses_both_forms_and_nothing_else() {
        assert_eq!(defuse("a::b ## [c]\n"), "a::b ## [c]\n");
        assert_eq!(
            defuse("a\r\u{a0} ::b::\n:::c"),
            "a\r\u{a0} \\u003a:b::\n\\u003a::c"
        );
        assert_eq!(defuse("a ###[b]##["), r"a ###\u005bb]##\u005b");
    }
}
