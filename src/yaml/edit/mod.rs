//! Edits to YAML text that leave every other byte as it was.

mod entries;
mod selector;
mod verify;

pub(crate) use entries::{merge_mappings, remove_entry};
pub(crate) use selector::{either_value, selector_to_affinity};

use crate::source::{FileId, Source, Span};
use crate::yaml::Node;

/// Edits that belong together.
#[derive(Clone, Debug)]
pub(crate) struct Fix {
    /// Whether the intent is certain. An unsafe fix changes where pods go.
    pub safe: bool,
    pub edits: Vec<Edit>,
    pub intent: Intent,
}

/// What a fix is meant to do to the parsed document. It is not applied if it does anything else.
#[derive(Clone, Debug)]
pub(crate) enum Intent {
    /// It removes what kubectl drops anyway.
    Nothing,
    Rename {
        key: Span,
        to: String,
    },
    SetString {
        value: Span,
        to: String,
    },
    /// It rewrites the `nodeSelector` and `affinity` of the mapping that has this key.
    Placement {
        key: Span,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Edit {
    pub span: Span,
    pub text: String,
}

impl Fix {
    pub(crate) fn rename(safe: bool, key: Node<'_>, to: &str) -> Self {
        let span = key.span();
        let text = key
            .source()
            .slice(span)
            .replace(key.str().unwrap_or_default(), to);
        Self {
            safe,
            edits: vec![Edit { span, text }],
            intent: Intent::Rename {
                key: span,
                to: to.to_owned(),
            },
        }
    }

    /// `written` is the string `to` as it is to stand in the file.
    pub(crate) fn set_string(safe: bool, value: Span, to: &str, written: String) -> Self {
        Self {
            safe,
            edits: vec![Edit {
                span: value,
                text: written,
            }],
            intent: Intent::SetString {
                value,
                to: to.to_owned(),
            },
        }
    }

    fn of_placement(selector: Node<'_>, edits: Vec<Edit>) -> Self {
        Self {
            safe: false,
            edits,
            intent: Intent::Placement {
                key: selector.key().span(),
            },
        }
    }

    pub(crate) fn file(&self) -> FileId {
        self.edits[0].span.file
    }
}

/// The text of `part` with these edits, which lie within it and do not overlap.
pub(crate) fn apply<'e>(
    source: &Source,
    part: Span,
    edits: impl IntoIterator<Item = &'e Edit>,
) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|edit| edit.span);
    let mut text = String::new();
    let mut start = part.start;
    for edit in edits {
        text += source.slice(Span {
            start,
            end: edit.span.start,
            ..part
        });
        text += &edit.text;
        start = edit.span.end;
    }
    text + source.slice(Span { start, ..part })
}
