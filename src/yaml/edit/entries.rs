//! Removes and moves the entries of a mapping.

use crate::source::{Source, Span};
use crate::yaml::Node;
use crate::yaml::edit::{Edit, Fix, Intent};

/// An entry's text and what surrounds it on its lines.
pub(super) struct Layout<'a> {
    source: &'a Source,
    /// From the key to the end of the value.
    pub body: &'a str,
    /// What stands before the key on its line.
    pub before: &'a str,
    /// The rest of the value's last line, with its line end.
    after: &'a str,
}

impl<'a> Layout<'a> {
    /// Nothing for an entry whose value is an alias, and so stands elsewhere.
    pub(super) fn of(entry: Node<'a>) -> Option<Self> {
        let source = entry.source();
        let key = entry.key().span();
        let value = entry.span();
        let end = if entry.exists() {
            value.end
        } else {
            value.end.max(key.end + 1)
        };
        if entry.exists() && value.start < key.end {
            return None;
        }
        let body = source
            .text()
            .get(key.start as usize..end as usize)?
            .trim_end();
        let body_end = source.span_of(body).end;
        let first = source.line(source.line_number(key.start))?;
        let last = source.line(source.line_number(body_end))?;
        let before = &first[..(key.start - source.span_of(first).start) as usize];
        Some(Self {
            source,
            body,
            before,
            after: &last[(body_end - source.span_of(last).start) as usize..],
        })
    }

    /// Whether it has its lines to itself, but for a comment.
    pub(super) fn is_alone(&self) -> bool {
        self.before.trim().is_empty()
            && (self.after.trim().is_empty() || self.after.trim_start().starts_with('#'))
    }

    pub(super) fn lines(&self) -> Span {
        Span {
            end: self.source.span_of(self.after).end,
            ..self.source.span_of(self.before)
        }
    }

    pub(super) fn line_end(&self) -> &'static str {
        let text = self.source.text();
        let own = if self.after.ends_with(['\n', '\r']) {
            self.after
        } else {
            &text[..self.lines().start as usize]
        };
        ["\r\n", "\r"]
            .into_iter()
            .find(|end| own.ends_with(end))
            .unwrap_or("\n")
    }

    /// Puts lines, each without its line end, before the entry's first line.
    pub(super) fn insert_before(&self, lines: &[String]) -> Edit {
        let start = self.lines().start;
        Edit {
            span: Span {
                end: start,
                ..self.lines()
            },
            text: lines
                .iter()
                .map(|line| format!("{line}{}", self.line_end()))
                .collect(),
        }
    }

    /// Takes the entry out. A comment after it stays, and one inside it, or an anchor, makes that impossible.
    pub(super) fn removal(&self) -> Option<Edit> {
        let body = self.source.span_of(self.body);
        let span = match self.is_alone() {
            _ if self.body.contains(" #") || self.body.contains(" &") => return None,
            true if self.after.trim().is_empty() && !self.is_in_flow() => self.lines(),
            true if !self.is_in_flow() => Span {
                end: self.source.span_of(self.after.trim_start()).start,
                ..body
            },
            _ => {
                let earlier = self.source.text()[..body.start as usize]
                    .trim_end()
                    .strip_suffix(',')?;
                let line = earlier.rsplit(['\n', '\r']).next().unwrap_or_default();
                if line.contains('#') {
                    return None;
                }
                Span {
                    start: earlier.len() as u32,
                    ..body
                }
            }
        };
        Some(Edit {
            span,
            text: String::new(),
        })
    }

    /// The last entry of a JSON object is alone on its line too, but follows a comma.
    fn is_in_flow(&self) -> bool {
        let text = self.source.text();
        let body = self.source.span_of(self.body);
        text[body.end as usize..].trim_start().starts_with('}')
    }
}

pub(crate) fn remove_entry(entry: Node<'_>) -> Option<Fix> {
    Some(Fix {
        safe: true,
        edits: vec![Layout::of(entry)?.removal()?],
        intent: Intent::Nothing,
    })
}

/// Moves the entries of `last` to the end of `first`, comments and all where both are blocks.
pub(crate) fn merge_mappings(first: Node<'_>, last: Node<'_>) -> Option<Fix> {
    let from = Layout::of(last)?;
    let into = Layout::of(first)?;
    let moved: Vec<_> = last.entries().map(Layout::of).collect::<Option<_>>()?;
    if moved
        .iter()
        .any(|entry| !last.span().contains(last.source().span_of(entry.body)))
    {
        return None;
    }
    let end = |span: Span| Span {
        start: span.end,
        ..span
    };
    if first.is_flow() {
        let closer = Span {
            start: first.span().end - 1,
            end: first.span().end - 1,
            ..first.span()
        };
        let inside = first.source().text()[..closer.start as usize].trim_end();
        let comma = if inside.ends_with(['{', ',']) || moved.is_empty() {
            ""
        } else {
            ", "
        };
        let text = format!(
            "{comma}{}",
            moved
                .iter()
                .map(|entry| entry.body)
                .collect::<Vec<_>>()
                .join(", ")
        );
        return Some(Fix::of_placement(
            last,
            vec![Edit { span: closer, text }, from.removal()?],
        ));
    }
    let indent = Layout::of(first.entries().next()?)?.before;
    let line_end = into.line_end();
    let (removal, lines): (_, Vec<_>) = if last.is_flow() {
        (
            from.removal()?,
            moved.iter().map(|entry| entry.body).collect(),
        )
    } else {
        let mut lines = last.source().slice(from.lines()).lines().map(str::trim);
        let comment = lines
            .next()?
            .split_once(':')
            .map(|(_, rest)| rest.trim())
            .filter(|rest| !rest.is_empty());
        let is_movable = from.is_alone() && comment.is_none_or(|comment| comment.starts_with('#'));
        (
            is_movable.then(|| Edit {
                span: from.lines(),
                text: String::new(),
            })?,
            comment.into_iter().chain(lines).collect(),
        )
    };
    let text = lines
        .iter()
        .map(|line| {
            format!(
                "{}{line}{line_end}",
                if line.is_empty() { "" } else { indent }
            )
        })
        .collect();
    indent.trim().is_empty().then(|| {
        Fix::of_placement(
            last,
            vec![
                Edit {
                    span: end(into.lines()),
                    text,
                },
                removal,
            ],
        )
    })
}
