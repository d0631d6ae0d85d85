//! A cursor into a tree. What is absent reads as null, so look-ups chain without checks.

use super::{Data, Id, Kind, Slot, Style, Text, Tree, build, is_placeholder, key_bit, scalar};
use crate::source::{Source, Span};

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    tree: &'a Tree<'a>,
    key: Option<Id>,
    value: Option<Id>,
}

impl<'a> Node<'a> {
    pub(super) fn new(tree: &'a Tree<'a>, key: Option<Id>, value: Option<Id>) -> Self {
        Self { tree, key, value }
    }

    fn slot(self) -> Option<&'a Slot<'a>> {
        self.value.map(|id| &self.tree.slots[id as usize])
    }

    fn plain(self) -> Option<&'a str> {
        match &self.slot()?.data {
            Data::Scalar(text, Style::Plain) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn source(self) -> &'a Source {
        self.tree.source
    }

    pub(crate) fn kind(self) -> Kind {
        match self.slot().map(|slot| &slot.data) {
            None => Kind::Null,
            Some(Data::Scalar(text, Style::Plain)) => scalar::kind(text),
            Some(Data::Scalar(..)) => Kind::String,
            Some(Data::Sequence { .. }) => Kind::Sequence,
            Some(Data::Mapping { .. }) => Kind::Mapping,
        }
    }

    /// Present and not null.
    pub(crate) fn exists(self) -> bool {
        self.value.is_some() && !self.plain().is_some_and(scalar::is_null)
    }

    pub(crate) fn present(self) -> Option<Self> {
        self.exists().then_some(self)
    }

    pub(crate) fn or(self, other: Self) -> Self {
        self.present().unwrap_or(other)
    }

    pub(crate) fn absent(self) -> Self {
        Self::new(self.tree, None, None)
    }

    #[inline]
    pub(crate) fn get(self, key: &str) -> Self {
        self.under(key.as_bytes())
    }

    #[inline]
    fn under(self, key: &[u8]) -> Self {
        match self.slot().map(|slot| &slot.data) {
            Some(Data::Mapping { keys, .. }) if keys & key_bit(key) != 0 => self.search(key),
            _ => self.absent(),
        }
    }

    fn search(self, key: &[u8]) -> Self {
        // Most keys differ in their length or their first byte, which spares a call.
        let is_it =
            |name: &[u8]| name.len() == key.len() && name.first() == key.first() && name == key;
        self.entries()
            .find(|entry| is_it(entry.name().as_bytes()))
            .unwrap_or(self.absent())
    }

    /// Follows keys joined by dots. An empty path leads here.
    pub(crate) fn at(self, path: &str) -> Self {
        let keys = path.as_bytes().split(|&byte| byte == b'.');
        keys.filter(|key| !key.is_empty())
            .try_fold(self, |node, key| node.value.map(|_| node.under(key)))
            .unwrap_or(self.absent())
    }

    /// The values of a mapping, each of which knows its key.
    pub(crate) fn entries(self) -> impl Iterator<Item = Self> + Clone {
        let ids = match self.slot().map(|slot| &slot.data) {
            Some(&Data::Mapping { first, length, .. }) => {
                &self.tree.children[first as usize..(first + length) as usize]
            }
            _ => &[],
        };
        ids.as_chunks()
            .0
            .iter()
            .map(move |&[key, value]| Self::new(self.tree, Some(key), Some(value)))
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> + Clone {
        let ids = match self.slot().map(|slot| &slot.data) {
            Some(&Data::Sequence { first, length }) => {
                &self.tree.children[first as usize..(first + length) as usize]
            }
            _ => &[],
        };
        ids.iter()
            .map(move |&id| Self::new(self.tree, None, Some(id)))
    }

    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        self.entries().chain(self.items())
    }

    /// The key under which this value stands.
    pub(crate) fn key(self) -> Self {
        Self::new(self.tree, None, self.key)
    }

    /// The text of the key.
    pub(crate) fn name(self) -> &'a str {
        self.key().slot().and_then(Slot::scalar).unwrap_or_default()
    }

    /// The text of any scalar but null, whatever its type.
    pub(crate) fn str(self) -> Option<&'a str> {
        self.present()?.slot()?.scalar()
    }

    pub(crate) fn is(self, text: &str) -> bool {
        self.str() == Some(text)
    }

    /// The scalar, if it is not empty: to Kubernetes an empty string is an unset field.
    pub(crate) fn text(self) -> Option<Text> {
        self.str()
            .filter(|text| !text.is_empty())
            .map(|text| Text::new(text, self.span()))
    }

    /// The scalar, where empty is a value like any other.
    pub(crate) fn text_or_empty(self) -> Text {
        self.text().unwrap_or_else(|| {
            Text::new(
                "",
                if self.exists() {
                    self.span()
                } else {
                    self.place()
                },
            )
        })
    }

    pub(crate) fn texts(self) -> Vec<Text> {
        self.items().map(Self::text_or_empty).collect()
    }

    pub(crate) fn boolean(self) -> Option<bool> {
        scalar::boolean(self.plain()?)
    }

    pub(crate) fn is_true(self) -> bool {
        self.boolean() == Some(true)
    }

    /// A whole number. `2.0` is one, as it is once kubectl has turned it into JSON.
    pub(crate) fn integer(self) -> Option<i128> {
        let plain = self.plain()?;
        match scalar::kind(plain) {
            Kind::Integer => scalar::integer(plain),
            Kind::Float => scalar::float(plain)
                .filter(|number| number.fract() == 0.0)
                .map(|number| number as i128),
            _ => None,
        }
    }

    pub(crate) fn is_placeholder(self) -> bool {
        self.str().is_some_and(is_placeholder)
    }

    /// The first key or value at or below this node that is a placeholder.
    pub(crate) fn placeholder(self) -> Option<Span> {
        let here = self.is_placeholder() || self.key().is_placeholder();
        here.then(|| self.place())
            .or_else(|| self.children().find_map(Self::placeholder))
    }

    pub(crate) fn span(self) -> Span {
        let (start, end) = self.slot().map_or((0, 0), |slot| (slot.start, slot.end));
        Span {
            file: self.tree.source.id,
            start,
            end,
        }
    }

    /// What to underline: `key: value` for a scalar, else the key, else the first thing in it.
    pub(crate) fn place(self) -> Span {
        let key = self.key().span();
        let value = self.span();
        match self.key {
            Some(_) if self.str().is_some() && key.end <= value.start => Span {
                end: value.end,
                ..key
            },
            Some(_) => key,
            None => self.entries().next().map_or(value, Self::place),
        }
    }

    /// Reads a string as YAML. Spans in a `|` block are exact; those in any other string cover the whole of it.
    pub(crate) fn embedded(self) -> Option<Tree<'a>> {
        let source = self.tree.source;
        let span = self.span();
        let Data::Scalar(text, style) = &self.slot()?.data else {
            return None;
        };
        if *style == Style::Literal {
            let start = source.text()[..span.start as usize]
                .trim_end_matches(' ')
                .len();
            let block = &source.text()[start..span.end as usize];
            return Tree::parse(source, source.span_of(first_document(block))).ok();
        }
        let mut tree = build::tree(source, text, 0).ok()?;
        tree.slots
            .iter_mut()
            .for_each(|slot| (slot.start, slot.end) = (span.start, span.end));
        Some(tree)
    }

    /// The nodes from here down whose text holds all of `range`, outermost first.
    pub(crate) fn ancestors_of(self, range: std::ops::Range<u32>) -> Vec<Self> {
        let holds = |node: &Self| {
            let key = node.key().span();
            let value = node.span();
            let start = if node.key.is_some() && key.end <= value.start {
                key.start
            } else {
                value.start
            };
            (start <= range.start && range.end <= value.end.max(key.end))
                || (node.key.is_some() && key.start == range.start && range.end <= key.end)
        };
        std::iter::successors(Some(self), |node| node.children().find(holds)).collect()
    }

    /// Whether it is written between brackets.
    pub(crate) fn is_flow(self) -> bool {
        self.source().slice(self.span()).starts_with(['{', '['])
    }

    pub(crate) fn to_json(self) -> serde_json::Value {
        let text = self.str().unwrap_or_default();
        match self.kind() {
            Kind::Null => serde_json::Value::Null,
            Kind::Boolean => self.is_true().into(),
            Kind::Integer => self
                .integer()
                .and_then(serde_json::Number::from_i128)
                .into(),
            Kind::Float => scalar::float(text).into(),
            Kind::String => text.into(),
            Kind::Sequence => self.items().map(Self::to_json).collect(),
            Kind::Mapping => self
                .entries()
                .map(|entry| (entry.name(), entry.to_json()))
                .collect(),
        }
    }

    /// Whether both hold the same data.
    pub(crate) fn same_as(self, other: Self) -> bool {
        self.kind() == other.kind()
            && self.str() == other.str()
            && self.children().count() == other.children().count()
            && self
                .children()
                .zip(other.children())
                .all(|(a, b)| a.name() == b.name() && a.same_as(b))
    }
}

/// A `---` that is set in with its block is no separator to the parser.
fn first_document(block: &str) -> &str {
    let margin = block.len() - block.trim_start_matches(' ').len();
    let mut start = 0;
    let mut at = 0;
    let mut has_content = false;
    for line in block.split_inclusive('\n') {
        let is_separator = line
            .get(margin..)
            .is_some_and(|rest| rest.starts_with("---"))
            && line
                .split('#')
                .next()
                .is_some_and(|own| own.trim() == "---");
        if is_separator && has_content {
            break;
        }
        at += line.len();
        if is_separator {
            start = at;
        } else {
            has_content |= !line.trim().is_empty() && !line.trim_start().starts_with('#');
        }
    }
    &block[start..at]
}
