//! Why a document could not be read.

use granit_parser::{ErrorKind, ScanError};

use super::build::MOST_DEPTH;
use crate::source::{Source, Span};

#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub message: String,
    pub span: Span,
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// kubectl refuses it too.
    Invalid,
    /// It breaks the YAML specification in a way that kubectl lets pass.
    Tolerated,
    OverLimit,
}

impl SyntaxError {
    pub(super) fn too_deep(span: Span) -> Self {
        Self::over_limit(
            span,
            format!("it is over the limit on nesting depth, {MOST_DEPTH} levels"),
        )
    }

    pub(super) fn over_limit(span: Span, message: String) -> Self {
        Self {
            message,
            span,
            fault: Fault::OverLimit,
        }
    }

    pub(super) fn from_scanner(error: &ScanError, source: &Source, text: &str, base: u32) -> Self {
        let at = text.floor_char_boundary(error.marker().byte_offset().unwrap_or(0));
        let width = text[at..]
            .chars()
            .next()
            .filter(|next| !matches!(next, '\n' | '\r'))
            .map_or(0, char::len_utf8);
        let span = source.span(base as usize + at..base as usize + at + width);
        // The parser often gives up one line after the slip.
        let number = source.line_number(span.start);
        let has_odd_space = [number - 1, number]
            .into_iter()
            .filter_map(|number| source.line(number))
            .any(|line| line.contains(['\u{a0}', '\u{3000}']));
        let (fault, message) = match error.kind() {
            ErrorKind::RecursionLimitExceeded => return Self::too_deep(span),
            ErrorKind::CommentNotSeparated => {
                (Fault::Tolerated, "a `#` has no space before it".to_owned())
            }
            ErrorKind::PlainScalarStartsWithDashFlowIndicator => (
                Fault::Tolerated,
                "a lone `-` stands unquoted between brackets".to_owned(),
            ),
            ErrorKind::UnknownQuotedScalarEscape if only_escapes_apostrophes(&text[at..]) => (
                Fault::Tolerated,
                "`\\'` is no escape in a double-quoted string".to_owned(),
            ),
            _ if is_tab_in_flow(error.kind(), &text[..at]) => {
                (Fault::Tolerated, "a tab stands between brackets".to_owned())
            }
            ErrorKind::FlowMappingValueAdjacentCollection
            | ErrorKind::InvalidQuotedScalarIndent
            | ErrorKind::InvalidFlowScalarIndent
            | ErrorKind::InvalidMappingValueWhitespace => {
                (Fault::Tolerated, error.kind().to_string())
            }
            _ if has_odd_space => (
                Fault::Invalid,
                format!(
                    "{} (this line or the last has a no-break or wide space)",
                    error.kind()
                ),
            ),
            kind => (Fault::Invalid, kind.to_string()),
        };
        Self {
            message,
            span,
            fault,
        }
    }
}

/// Whether `\'` is the first escape from here on that YAML does not know.
fn only_escapes_apostrophes(rest: &str) -> bool {
    let mut characters = rest.chars();
    while characters.any(|character| character == '\\') {
        match characters.next() {
            Some(known) if "0abt\tnvfre \"/\\N_LPxuU\n\r".contains(known) => {}
            other => return other == Some('\''),
        }
    }
    false
}

fn is_tab_in_flow(kind: &ErrorKind, before: &str) -> bool {
    let about_a_tab = matches!(
        kind,
        ErrorKind::TabInPlainScalar
            | ErrorKind::TabInIndentation
            | ErrorKind::TabNotAllowed
            | ErrorKind::TabInBlockIndentation
    );
    about_a_tab && before.matches(['[', '{']).count() > before.matches([']', '}']).count()
}
