//! A config that Jinja or a Go template fills in. What stands in an `if` or a loop may or may not apply.

use super::changes::{Change, Changes, Setting};
use crate::source::{Source, Span, filled_lines};

const OPENERS: [&str; 5] = ["if", "for", "range", "with", "define"];

/// Whether a line is a statement, such as `{% if x %}`.
pub(super) fn is_statement(line: &str) -> bool {
    let line = line.trim();
    ["{%", "{#", "#%"]
        .iter()
        .any(|start| line.starts_with(start))
        || (line.starts_with("{{") && line.ends_with("}}") && !line.contains("}}:"))
}

pub(super) fn has_statements(text: &str) -> bool {
    filled_lines(text).any(is_statement)
}

/// What follows from the words of a template that is no YAML yet.
pub(super) fn doubts(text: &str) -> Vec<Change> {
    let mut changes = Changes::default();
    changes.doubt_what_is_mentioned(text);
    if text.contains("hostname:") {
        changes.list.push(Change::Unknown(Setting::Hostname));
    }
    changes.list
}

/// The lines between a statement that opens a block and its end.
pub(super) fn blocks(source: &Source) -> Vec<Span> {
    let mut depth = 0_usize;
    let mut lines = Vec::new();
    for line in filled_lines(source.text()) {
        if is_statement(line) {
            for tag in line.split(['{', '%']) {
                let word = tag
                    .trim_start_matches(['-', '+', ' '])
                    .split(' ')
                    .next()
                    .unwrap_or_default();
                if OPENERS.contains(&word) {
                    depth += 1;
                } else if ["end", "endif", "endfor"].contains(&word.trim_end_matches(['}', '-'])) {
                    depth = depth.saturating_sub(1);
                }
            }
        } else if depth > 0 {
            lines.push(source.span_of(line));
        }
    }
    lines
}

pub(super) fn weaken(changes: Vec<Change>, conditional: &[Span]) -> Vec<Change> {
    let is_conditional = |change: &Change| match change.span() {
        Some(span) => conditional
            .iter()
            .any(|line| line.start < span.end && span.start < line.end),
        None => !conditional.is_empty(),
    };
    let weakened = |change: Change| {
        if is_conditional(&change) {
            change.weakened()
        } else {
            Some(change)
        }
    };
    changes.into_iter().filter_map(weakened).collect()
}
