//! Edits to YAML text that leave every other byte as it was.

mod entries;
mod selector;

pub(crate) use entries::{merge_mappings, remove_entry};
pub(crate) use selector::{either_value, selector_to_affinity};

use crate::source::Span;

/// Edits that belong together.
#[derive(Clone, Debug)]
pub(crate) struct Fix {
    /// Whether the intent is certain. An unsafe fix changes where pods go.
    pub safe: bool,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Edit {
    pub span: Span,
    pub text: String,
}

impl Fix {
    pub(crate) fn replace(safe: bool, span: Span, text: impl Into<String>) -> Self {
        Self {
            safe,
            edits: vec![Edit {
                span,
                text: text.into(),
            }],
        }
    }
}
