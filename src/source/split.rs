//! Splits a stream into documents as kubectl does: before any parsing, so that a fault stays in its own document.

use serde::de::IgnoredAny;

use super::{Source, Span, filled_lines};
use crate::source::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Document {
    pub span: Span,
    /// The `---` line before it, if that line has more on it than a comment.
    pub bad_separator: Option<Span>,
}

pub(crate) fn documents(source: &Source) -> Vec<Document> {
    let text = source.text();
    let mut found = Vec::new();
    let mut start = json_values(source, &mut found);
    let mut bad_separator = None;
    let mut push = |piece: &str, bad_separator| {
        // Files joined with `cat` keep their byte-order marks.
        found.push(Document {
            span: source.span_of(piece.trim_start_matches('\u{feff}')),
            bad_separator,
        });
    };
    for at in memchr::memmem::find_iter(text.as_bytes(), "---") {
        let before = text[..at].strip_suffix('\u{feff}').unwrap_or(&text[..at]);
        if before.len() < start || !(before.is_empty() || before.ends_with(['\n', '\r'])) {
            continue;
        }
        push(&text[start..before.len()], bad_separator);
        let rest = text[at + 3..]
            .split(['\n', '\r'])
            .next()
            .unwrap_or_default();
        let is_bad = !(rest.trim().is_empty() || rest.trim_start().starts_with('#'));
        bad_separator = is_bad.then(|| source.span(at..at + 3 + rest.len()));
        start = at + 3 + rest.len()
            - if is_bad {
                rest.trim_start_matches(['-', ' ']).len()
            } else {
                0
            };
    }
    push(&text[start..], bad_separator);
    found
}

/// The document that holds a span, found without splitting the rest.
pub(crate) fn document_around(source: &Source, span: Span) -> Span {
    let text = source.text();
    let Range { start, end } = span.range();
    let after_line = |at: usize| {
        text[at + 1..start]
            .find('\n')
            .map_or(start, |length| at + 1 + length)
    };
    let first = text[..start].rfind("\n---").map_or(0, after_line);
    let next = memchr::memmem::find(&text.as_bytes()[end.saturating_sub(1)..], b"\n---");
    source.span(first..next.map_or(text.len(), |at| end + at))
}

/// JSON objects may stand in a row with nothing between them. Returns where they end.
fn json_values(source: &Source, found: &mut Vec<Document>) -> usize {
    let text = source.text();
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut end = 0;
    while text[end..].trim_start().starts_with('{') && matches!(values.next(), Some(Ok(_))) {
        found.push(Document {
            span: source.span_of(text[end..values.byte_offset()].trim_start()),
            bad_separator: None,
        });
        end = values.byte_offset();
    }
    end
}

/// The template that Helm names in a comment at the head of a document.
pub(crate) fn helm_template(document: &str) -> Option<&str> {
    let head = filled_lines(document)
        .map(str::trim)
        .take_while(|line| line.is_empty() || line.starts_with('#'));
    head.filter_map(|line| line.strip_prefix("# Source: "))
        .last()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str) -> Vec<String> {
        let source = Source::of(text);
        documents(&source)
            .iter()
            .map(|document| source.slice(document.span).trim().to_owned())
            .collect()
    }

    #[test]
    fn splits_only_at_the_margin() {
        assert_eq!(
            pieces("a: |\n  ---\r\n--- # two\nb: 1\n\u{feff}---\nc: 2"),
            ["a: |\n  ---", "b: 1", "c: 2"]
        );
    }

    #[test]
    fn splits_json_objects_in_a_row() {
        assert_eq!(
            pieces("{\"a\": 1}{\"b\": \"}\"}\n"),
            ["{\"a\": 1}", "{\"b\": \"}\"}", ""]
        );
    }

    #[test]
    fn keeps_text_that_follows_a_separator() {
        let source = Source::of("---kind: Pod\n");
        let last = documents(&source)[1];
        assert_eq!(source.slice(last.span), "kind: Pod\n");
        assert_eq!(last.bad_separator, Some(source.span(0..12)));
    }
}
