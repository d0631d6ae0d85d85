//! Byte offsets to lines and columns.

use std::ops::Range;

/// Counted from 1, the column in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub line: usize,
    pub column: usize,
}

/// The lines that are not empty, whichever way they end.
pub(crate) fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    let ends = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]);
    let mut start = 0;
    let lines = ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end]);
    lines.filter(|line| !line.is_empty())
}

/// Characters are tallied this often, so that a column on a very long line is quick to find.
const BLOCK: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct Lines {
    starts: Vec<u32>,
    characters_before_block: Vec<u32>,
}

fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

impl Lines {
    pub(super) fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        let tallies = bytes.chunks(BLOCK).scan(0, |sum, block| {
            *sum += characters(block) as u32;
            Some(*sum)
        });
        Self {
            starts: std::iter::once(0)
                .chain(ends.map(|at| at as u32 + 1))
                .collect(),
            characters_before_block: std::iter::once(0).chain(tallies).collect(),
        }
    }

    pub(super) fn number(&self, offset: usize) -> usize {
        self.starts
            .partition_point(|&start| start as usize <= offset)
    }

    pub(super) fn position(&self, text: &str, offset: usize) -> Position {
        let before = |at: usize| {
            self.characters_before_block[at / BLOCK] as usize
                + characters(&text.as_bytes()[at - at % BLOCK..at])
        };
        let offset = offset.min(text.len());
        let line = self.number(offset);
        Position {
            line,
            column: before(offset) - before(self.starts[line - 1] as usize) + 1,
        }
    }

    pub(super) fn range(&self, number: usize, length: usize) -> Option<Range<usize>> {
        let start = *self.starts.get(number.checked_sub(1)?)? as usize;
        Some(
            start
                ..self
                    .starts
                    .get(number)
                    .map_or(length, |&next| next as usize),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_after_any_line_end() {
        let text = format!("a\r\nb\rc\n{}x", "é".repeat(3000));
        let lines = Lines::new(&text);
        assert_eq!(lines.position(&text, 5), Position { line: 3, column: 1 });
        assert_eq!(
            lines.position(&text, text.len() - 1),
            Position {
                line: 4,
                column: 3001
            }
        );
    }
}
