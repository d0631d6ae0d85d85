//! Byte offsets to the protocol's lines and characters, and back.

use ls_types::{ClientCapabilities, Position, PositionEncodingKind, Range};

use crate::source::{Source, Span};

/// What a position's `character` counts.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    /// The editor lists them by preference. Every editor knows UTF-16.
    pub(super) fn negotiate(capabilities: &ClientCapabilities) -> Self {
        let offered = capabilities
            .general
            .iter()
            .flat_map(|general| general.position_encodings.iter().flatten());
        let mut known = offered.filter_map(|kind| {
            [Self::Utf8, Self::Utf16, Self::Utf32]
                .into_iter()
                .find(|encoding| encoding.kind() == *kind)
        });
        known.next().unwrap_or(Self::Utf16)
    }

    pub(super) fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn width(self, character: char) -> u32 {
        match self {
            Self::Utf8 => character.len_utf8() as u32,
            Self::Utf16 => character.len_utf16() as u32,
            Self::Utf32 => 1,
        }
    }

    fn position(self, source: &Source, offset: u32) -> Position {
        let at = source.position(offset);
        let line = source.line(at.line).unwrap_or_default();
        let before = line.chars().take(at.column - 1);
        Position::new(at.line as u32 - 1, before.map(|own| self.width(own)).sum())
    }

    pub(super) fn range(self, source: &Source, span: Span) -> Range {
        Range::new(
            self.position(source, span.start),
            self.position(source, span.end),
        )
    }

    /// A position past the end of its line, or of the text, stands for that end.
    pub(super) fn offset(self, source: &Source, position: Position) -> usize {
        let Some(line) = source.line(position.line as usize + 1) else {
            return source.text().len();
        };
        let mut width = 0;
        let content = line.trim_end_matches(['\r', '\n']).chars();
        let before = content.take_while(|&own| {
            width += self.width(own);
            width <= position.character
        });
        source.span_of(line).start as usize + before.map(char::len_utf8).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_encoding_counts_its_own_units() {
        let source = Source::of("a\r\né😀x\n");
        let x = source.text().len() - 2;
        for (encoding, character) in [
            (Encoding::Utf8, 6),
            (Encoding::Utf16, 3),
            (Encoding::Utf32, 2),
        ] {
            let position = Position::new(1, character);
            assert_eq!(encoding.position(&source, x as u32), position);
            assert_eq!(encoding.offset(&source, position), x);
            assert_eq!(encoding.offset(&source, Position::new(0, 99)), 1);
            assert_eq!(encoding.offset(&source, Position::new(9, 0)), x + 2);
        }
    }
}
