//! YAML to a tree with byte spans, typed as kubectl types it.

mod build;
#[cfg(test)]
mod differential;
pub(crate) mod draft;
pub(crate) mod edit;
pub(crate) mod emit;
mod error;
mod node;
mod scalar;
mod text;
pub(crate) mod typed;

use std::borrow::Cow;

pub(crate) use error::{Fault, SyntaxError};
pub(crate) use node::Node;
pub(crate) use scalar::{Kind, quoted};
pub(crate) use text::{Text, is_placeholder};

use crate::source::{Source, Span};

type Id = u32;

/// One document. Aliases share the nodes of their anchors, and merge keys are already applied.
#[derive(Debug)]
pub(crate) struct Tree<'t> {
    source: &'t Source,
    slots: Vec<Slot<'t>>,
    /// The items of sequences, and the keys and values of mappings in turn.
    children: Vec<Id>,
    root: Option<Id>,
    /// Pairs of a key and value that lost to a later equal key, and the pair that won.
    duplicates: Vec<[Id; 4]>,
    /// Text after a `...` line, which kubectl never reads.
    pub ignored_tail: Option<Span>,
}

#[derive(Debug)]
struct Slot<'t> {
    data: Data<'t>,
    start: u32,
    end: u32,
}

#[derive(Debug)]
enum Data<'t> {
    Scalar(Cow<'t, str>, Style),
    Sequence {
        first: u32,
        length: u32,
    },
    /// `keys` has the [`key_bit`] of each key, so that most absent ones need no search.
    Mapping {
        first: u32,
        length: u32,
        keys: u64,
    },
}

/// One of 64 bits, which equal keys share.
#[inline]
fn key_bit(key: &[u8]) -> u64 {
    let ends = [key.first(), key.last()].map(|end| usize::from(*end.unwrap_or(&0)));
    1 << ((key.len() * 11 + ends[0] * 5 + ends[1]) % 64)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    /// Its type follows from its text.
    Plain,
    String,
    /// A `|` block, whose lines stand in the source as they are.
    Literal,
}

/// Two equal keys in one mapping.
pub(crate) struct Duplicate<'a> {
    pub first: Node<'a>,
    pub last: Node<'a>,
}

impl<'t> Tree<'t> {
    pub(crate) fn parse(source: &'t Source, span: Span) -> Result<Self, SyntaxError> {
        build::tree(source, source.slice(span), span.start)
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node::new(self, None, self.root)
    }

    pub(crate) fn source(&self) -> &'t Source {
        self.source
    }

    pub(crate) fn duplicates(&self) -> impl Iterator<Item = Duplicate<'_>> {
        let entry = |key, value| Node::new(self, Some(key), Some(value));
        self.duplicates.iter().map(move |&[a, b, c, d]| Duplicate {
            first: entry(a, b),
            last: entry(c, d),
        })
    }

    /// Whether a `#` at this offset is part of a string, and so starts no comment.
    pub(crate) fn is_inside_scalar(&self, offset: u32) -> bool {
        self.slots.iter().any(|slot| {
            matches!(slot.data, Data::Scalar(..)) && (slot.start..slot.end).contains(&offset)
        })
    }
}

impl Slot<'_> {
    fn scalar(&self) -> Option<&str> {
        match &self.data {
            Data::Scalar(text, _) => Some(text),
            _ => None,
        }
    }
}
