//! A value that is put together from parts of a document, each of which keeps its span.

use std::borrow::Cow;

use super::{Data, Id, Kind, Node, Slot, Style, Tree, is_placeholder};
use crate::source::{Source, Span};

#[derive(Clone)]
pub(crate) enum Draft<'a> {
    Written(Node<'a>),
    String(String, Span),
    /// A scalar whose type follows from its text.
    Plain(String, Span),
    List(Vec<Self>, Span),
    Mapping(Vec<DraftEntry<'a>>, Span),
}

#[derive(Clone)]
pub(crate) struct DraftEntry<'a> {
    pub key: &'a str,
    pub key_span: Span,
    pub value: Draft<'a>,
}

/// What a merge makes of two lists.
#[derive(Clone, Copy)]
pub(crate) enum Lists {
    Append,
    /// Items in the same position are merged, unless their names differ.
    ByPosition,
}

impl<'a> Draft<'a> {
    pub(crate) fn empty(span: Span) -> Self {
        Self::Mapping(Vec::new(), span)
    }

    pub(crate) fn written(&self) -> Option<Node<'a>> {
        match self {
            Self::Written(node) => Some(*node),
            _ => None,
        }
    }

    pub(crate) fn str(&self) -> Option<&str> {
        match self {
            Self::Written(node) => node.str(),
            Self::String(text, _) | Self::Plain(text, _) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn is_placeholder(&self) -> bool {
        self.str().is_some_and(is_placeholder)
    }

    pub(crate) fn span(&self) -> Span {
        match self {
            Self::Written(node) => node.span(),
            Self::String(_, span)
            | Self::Plain(_, span)
            | Self::List(_, span)
            | Self::Mapping(_, span) => *span,
        }
    }

    /// What to underline.
    pub(crate) fn place(&self) -> Span {
        self.written().map_or(self.span(), Node::place)
    }

    pub(crate) fn items(&self) -> Option<Vec<Self>> {
        match self {
            Self::List(items, _) => Some(items.clone()),
            Self::Written(node) if node.kind() == Kind::Sequence => {
                Some(node.items().map(Self::Written).collect())
            }
            _ => None,
        }
    }

    pub(crate) fn entries(&self) -> Option<Vec<DraftEntry<'a>>> {
        let entry = |node: Node<'a>| DraftEntry {
            key: node.name(),
            key_span: node.key().span(),
            value: Self::Written(node),
        };
        match self {
            Self::Mapping(entries, _) => Some(entries.clone()),
            Self::Written(node) if node.kind() == Kind::Mapping => {
                Some(node.entries().map(entry).collect())
            }
            _ => None,
        }
    }

    /// The value of a key, unless it is null.
    pub(crate) fn get(&self, key: &str) -> Option<Self> {
        let entry = self.entries()?.into_iter().find(|entry| entry.key == key)?;
        (!entry.value.is_null()).then_some(entry.value)
    }

    fn is_null(&self) -> bool {
        self.written().is_some_and(|node| !node.exists())
    }

    /// Puts a value under these keys, and makes the mappings on the way.
    pub(crate) fn set(&mut self, keys: &[&'a str], value: Self) {
        let Some((&key, rest)) = keys.split_first() else {
            *self = value;
            return;
        };
        let key_span = match value.written() {
            Some(node) if node.key().exists() => node.key().span(),
            _ => value.span(),
        };
        let mut inner = self.get(key).unwrap_or(Self::empty(key_span));
        inner.set(rest, value);
        let mut entries = self.entries().unwrap_or_default();
        entries.retain(|entry| entry.key != key);
        entries.push(DraftEntry {
            key,
            key_span,
            value: inner,
        });
        *self = Self::Mapping(entries, self.span());
    }

    /// Lays `over` on this. Mappings are merged key by key.
    pub(crate) fn merged(self, over: Self, lists: Lists) -> Self {
        let span = over.span();
        // What a placeholder would add is not known, so it stays.
        if over.is_null() || (self.is_placeholder() && over.str().is_none()) {
            return self;
        }
        if let (Some(mut entries), Some(added)) = (self.entries(), over.entries()) {
            let places: rustc_hash::FxHashMap<_, _> =
                entries.iter().map(|entry| entry.key).zip(0..).collect();
            for mut entry in added {
                if let Some(&place) = places.get(entry.key) {
                    let under: &mut DraftEntry<'a> = &mut entries[place];
                    entry.value = under.value.clone().merged(entry.value, lists);
                    *under = entry;
                } else {
                    entries.push(entry);
                }
            }
            return Self::Mapping(entries, span);
        }
        let (Some(mut items), Some(added)) = (self.items(), over.items()) else {
            return over;
        };
        for (place, item) in added.into_iter().enumerate() {
            match (lists, items.get_mut(place)) {
                (Lists::ByPosition, Some(under)) if under.has_other_name(&item) => *under = item,
                (Lists::ByPosition, Some(under)) => *under = under.clone().merged(item, lists),
                _ => items.push(item),
            }
        }
        Self::List(items, span)
    }

    fn has_other_name(&self, other: &Self) -> bool {
        match (self.get("name"), other.get("name")) {
            (Some(own), Some(theirs)) => own.str() != theirs.str(),
            _ => false,
        }
    }

    /// `source` is the one that the parts came from.
    pub(crate) fn into_tree(self, source: &'a Source) -> Tree<'a> {
        let mut tree = Tree {
            source,
            slots: Vec::new(),
            children: Vec::new(),
            root: None,
            duplicates: Vec::new(),
            ignored_tail: None,
        };
        tree.root = Some(self.add_to(&mut tree));
        tree
    }

    fn add_to(self, tree: &mut Tree<'a>) -> Id {
        let span = self.span();
        let data = if let Some(entries) = self.entries() {
            let mut ids = Vec::new();
            for entry in entries {
                let key = Data::Scalar(Cow::Borrowed(entry.key), Style::String);
                ids.push(add(tree, key, entry.key_span));
                ids.push(entry.value.add_to(tree));
            }
            let (first, length) = add_children(tree, &ids);
            let keys = u64::MAX;
            Data::Mapping {
                first,
                length,
                keys,
            }
        } else if let Some(items) = self.items() {
            let ids: Vec<_> = items.into_iter().map(|item| item.add_to(tree)).collect();
            let (first, length) = add_children(tree, &ids);
            Data::Sequence { first, length }
        } else {
            match self {
                Self::String(text, _) => Data::Scalar(text.into(), Style::String),
                Self::Plain(text, _) => Data::Scalar(text.into(), Style::Plain),
                Self::Written(node) if node.kind() == Kind::String => {
                    Data::Scalar(node.str().unwrap_or_default().into(), Style::String)
                }
                other => {
                    let text = other.written().and_then(Node::str).unwrap_or_default();
                    Data::Scalar(text.into(), Style::Plain)
                }
            }
        };
        add(tree, data, span)
    }
}

fn add<'a>(tree: &mut Tree<'a>, data: Data<'a>, span: Span) -> Id {
    tree.slots.push(Slot {
        data,
        start: span.start,
        end: span.end,
    });
    tree.slots.len() as Id - 1
}

/// Their position and their number.
fn add_children(tree: &mut Tree<'_>, ids: &[Id]) -> (u32, u32) {
    let first = tree.children.len() as u32;
    tree.children.extend_from_slice(ids);
    (first, ids.len() as u32)
}
