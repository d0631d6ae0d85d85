//! Leads from text in which Flux has substituted variables to their definitions, or to the text before.

use super::Earlier;
use crate::gitops::flux::substitute::Replacement;
use crate::source::{FileId, Span};

pub(super) fn before_substitution(
    span: Span,
    from: FileId,
    replacements: &[Replacement],
    to_definitions: bool,
) -> Earlier {
    let range = span.range();
    let first = replacements.partition_point(|replacement| replacement.output.end <= range.start);
    let end = replacements
        .partition_point(|replacement| replacement.output.start < range.end)
        .max(first);
    let inside = &replacements[first..end];
    // An offset after a replacement moves by as much as that one's end has.
    let moved = |offset: usize, before: Option<&Replacement>| {
        before.map_or(offset, |own| {
            (own.input.end + offset).saturating_sub(own.output.end)
        })
    };
    let start = match inside.first() {
        Some(own) if own.output.start <= range.start => own.input.start,
        _ => moved(range.start, replacements[..first].last()),
    };
    let end = match inside.last() {
        Some(own) if range.end <= own.output.end => own.input.end,
        _ => moved(range.end, replacements[..end].last()),
    };
    let written = Span::new(from, start..end.max(start));
    match inside.iter().find_map(|replacement| replacement.definition) {
        Some(definition) if to_definitions => Earlier {
            span: definition,
            used_at: Some(written),
        },
        _ => written.into(),
    }
}
