//! Finds the comments and annotations that accept findings.

use crate::manifest::Head;
use crate::source::Span;
use crate::yaml::{Node, Text, Tree};

const ANNOTATION: &str = "podlint/ignore";
/// In one document. Each costs a look at the whole of it.
const MOST_COMMENTS: usize = 500;

/// One rule id in a comment or an annotation.
#[derive(Debug)]
pub(crate) struct IgnoreMark {
    pub rule: Text,
    /// The text whose findings it accepts.
    pub scope: Span,
    pub is_comment: bool,
}

fn ids(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', '\n', '[', ']'])
        .filter(|id| !id.is_empty())
}

pub(crate) fn comments(tree: &Tree<'_>, document: Span) -> Vec<IgnoreMark> {
    let source = tree.source();
    let text = source.slice(document);
    let mut marks = Vec::new();
    for at in memchr::memmem::find_iter(text.as_bytes(), "podlint:").take(MOST_COMMENTS) {
        let lead = text[..at].trim_end_matches([' ', '\t']);
        let rest = text[at..]
            .split(['\n', '\r'])
            .next()
            .and_then(|line| line["podlint:".len()..].trim_start().strip_prefix("ignore"));
        let Some(rest) = rest else { continue };
        if !lead.ends_with('#') || tree.is_inside_scalar(source.span_of(lead).end - 1) {
            continue;
        }
        // Without a list there is no rule id, which is refused like an unknown one.
        let list = rest
            .trim_start()
            .strip_prefix('[')
            .and_then(|rest| rest.split(']').next())
            .filter(|list| ids(list).next().is_some());
        let scope = scope(tree, document, source.span_of(lead).end - 1);
        let named = list
            .into_iter()
            .flat_map(ids)
            .chain(list.is_none().then_some(&rest[..0]));
        marks.extend(named.map(|id| IgnoreMark {
            rule: Text::new(id, source.span_of(id)),
            scope,
            is_comment: true,
        }));
    }
    marks
}

/// A comment covers its own line, or else the next, with all that is nested below. At the top it covers the document.
fn scope(tree: &Tree<'_>, document: Span, comment: u32) -> Span {
    let source = tree.source();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = (source.line_number(comment)..)
        .map_while(|number| source.line(number))
        .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let Some(first) = lines
        .next()
        .filter(|first| source.span_of(first).start > tree.root().span().start)
    else {
        return document;
    };
    // A list may stand at the same depth as its key.
    let is_below = |line: &&str| {
        indent(line) > indent(first)
            || (indent(line) == indent(first)
                && line.trim_start().starts_with("- ")
                && !first.trim_start().starts_with("- "))
    };
    Span {
        end: source
            .span_of(lines.take_while(is_below).last().unwrap_or(first))
            .end,
        ..source.span_of(first)
    }
}

/// On the object or on its pod template.
pub(crate) fn annotations(head: Head<'_>) -> Vec<IgnoreMark> {
    let holders = [
        "metadata",
        "spec.template.metadata",
        "spec.jobTemplate.metadata",
        "spec.jobTemplate.spec.template.metadata",
    ];
    let notes = holders
        .into_iter()
        .map(|path| head.root.at(path).get("annotations").get(ANNOTATION));
    let marks = |note: Node<'_>| {
        ids(note.str().unwrap_or_default())
            .map(|id| IgnoreMark {
                rule: Text::new(id, note.span()),
                scope: head.root.span(),
                is_comment: false,
            })
            .collect::<Vec<_>>()
    };
    notes.flat_map(marks).collect()
}
