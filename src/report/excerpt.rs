//! The few lines that a finding shows, cut out for miette, which would otherwise scan the whole file for each label.

use std::collections::BTreeMap;

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::{is_unsafe, visible};
use crate::rules::Note;
use crate::source::Source;

/// A longer line is clipped around its first label.
const MOST_BYTES: usize = 160;
const LEAD_BYTES: usize = 40;

pub(super) struct Excerpt {
    name: String,
    text: String,
    /// For each line of `text`: where it starts, its number in the source, and the columns that were clipped before it.
    lines: Vec<(usize, usize, usize)>,
    pub labels: Vec<LabeledSpan>,
}

impl Excerpt {
    /// The header shows the position of the first note.
    pub(super) fn new(source: &Source, notes: &[&Note]) -> Self {
        let mut anchors = BTreeMap::new();
        for note in notes {
            anchors
                .entry(source.line_number(note.span.start))
                .or_insert(note.span.start as usize);
        }
        let mut numbers: Vec<_> = anchors
            .keys()
            .flat_map(|&number| number.saturating_sub(1)..=number + 2)
            .collect();
        numbers.sort_unstable();
        numbers.dedup();
        let mut excerpt = Self {
            name: visible(&source.name).into_owned(),
            text: String::new(),
            lines: Vec::new(),
            labels: Vec::new(),
        };
        for (number, line) in numbers
            .into_iter()
            .filter_map(|number| Some((number, source.line(number)?)))
        {
            let line_start = source.span_of(line).start as usize;
            let line = line.trim_end_matches(['\n', '\r']);
            let anchor = anchors.get(&number).map_or(0, |anchor| anchor - line_start);
            let from = if line.len() > MOST_BYTES && anchor > MOST_BYTES / 2 {
                line.floor_char_boundary(anchor - LEAD_BYTES)
            } else {
                0
            };
            let shown = &line[from..line.floor_char_boundary(from + MOST_BYTES)];
            let start = excerpt.text.len();
            let skipped = source.position((line_start + from) as u32).column - 1;
            excerpt.lines.push((start, number, skipped));
            let offset = |at: u32| {
                start
                    + plain(
                        &shown[..shown
                            .floor_char_boundary((at as usize).saturating_sub(line_start + from))],
                    )
                    .len()
            };
            for (index, note) in notes
                .iter()
                .enumerate()
                .filter(|(_, note)| source.line_number(note.span.start) == number)
            {
                let range = offset(note.span.start)..offset(note.span.end);
                let text = Some(visible(&note.text).into_owned()).filter(|text| !text.is_empty());
                let is_in_view = (line_start + from..=line_start + from + shown.len())
                    .contains(&(note.span.start as usize));
                excerpt.labels.extend(is_in_view.then(|| {
                    if index == 0 {
                        LabeledSpan::new_primary_with_span(text, range)
                    } else {
                        LabeledSpan::new_with_span(text, range)
                    }
                }));
            }
            excerpt.text += &plain(shown);
            excerpt.text += if from + shown.len() < line.len() {
                "…\n"
            } else {
                "\n"
            };
        }
        excerpt
    }
}

/// One character for each, so that columns hold.
fn plain(line: &str) -> String {
    line.chars()
        .map(|next| {
            if next != '\t' && is_unsafe(next) {
                '\u{fffd}'
            } else {
                next
            }
        })
        .collect()
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let line_of = |offset: usize| {
            self.lines
                .partition_point(|&(start, ..)| start <= offset)
                .saturating_sub(1)
        };
        let first = line_of(span.offset()).saturating_sub(before);
        let last = (line_of(span.offset() + span.len()) + after).min(self.lines.len() - 1);
        let (line_start, number, skipped) = self.lines[first];
        let start = if before == 0 {
            span.offset()
        } else {
            line_start
        };
        let end = self
            .lines
            .get(last + 1)
            .map_or(self.text.len(), |&(next, ..)| next);
        let column = if before == 0 {
            skipped + self.text[line_start..start].chars().count()
        } else {
            0
        };
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            &self.text.as_bytes()[start..end],
            (start..end).into(),
            number - 1,
            column,
            last - first + 1,
        )))
    }
}
