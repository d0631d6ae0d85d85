//! Builds a tree from the parser's events, within the limits on depth and alias expansion.

use std::borrow::Cow;

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};
use rustc_hash::FxHashMap;

use super::{Data, Fault, Id, Slot, Style, SyntaxError, Tree, key_bit};
use crate::source::{Source, Span};

pub(super) const MOST_DEPTH: usize = 255;
const MOST_ALIASED_VALUES: usize = 1_000_000;
/// A long string counts as several values, since each alias of it may be copied.
const BYTES_A_VALUE: usize = 32;
const MOST_VALUES: usize = 10_000_000;
/// Mappings up to this size are searched for equal keys without a hash table.
const SMALL_MAPPING: usize = 48;

/// A node's size and depth with its aliases written out.
#[derive(Clone, Copy)]
struct Extent {
    values: usize,
    depth: usize,
}

struct Open {
    is_mapping: bool,
    is_flow: bool,
    start: u32,
    end: u32,
    anchor: usize,
    first_pending: usize,
    extent: Extent,
}

struct Builder<'t> {
    tree: Tree<'t>,
    open: Vec<Open>,
    /// The children of every open collection.
    pending: Vec<Id>,
    anchors: FxHashMap<usize, (Id, Extent)>,
    aliased_values: usize,
}

/// `text` starts at `base` in `source`.
pub(super) fn tree<'t>(
    source: &'t Source,
    text: &'t str,
    base: u32,
) -> Result<Tree<'t>, SyntaxError> {
    if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        let message =
            "it has NUL bytes: it is binary, or UTF-16 without a byte-order mark".to_owned();
        let at = base as usize + at;
        return Err(SyntaxError {
            message,
            span: source.span(at..at + 1),
            fault: Fault::Invalid,
        });
    }
    let room = (text.len() / 10).min(1 << 16);
    let slots = Vec::with_capacity(room);
    let children = Vec::with_capacity(room);
    let tree = Tree {
        source,
        slots,
        children,
        root: None,
        duplicates: Vec::new(),
        ignored_tail: None,
    };
    let mut builder = Builder {
        tree,
        open: Vec::with_capacity(16),
        pending: Vec::with_capacity(128),
        anchors: FxHashMap::default(),
        aliased_values: 0,
    };
    let options = granit_parser::options! {
        block_scalar_eof_without_line_feed: true,
        bom_inside_document_as_content: true,
    };
    let mut parser = Parser::new_from_str_with_options(text, options);
    // An event is large, so it is used where it lies.
    while let Some(next) = &mut parser.next_event() {
        let (event, place) = match next {
            Ok(next) => next,
            Err(error) => return Err(SyntaxError::from_scanner(error, source, text, base)),
        };
        let range = place.byte_range().unwrap_or_default();
        let span = source.span(base as usize + range.start..base as usize + range.end);
        if matches!(event, Event::DocumentEnd { .. }) {
            let marked = text
                .get(range.start..)
                .and_then(|rest| rest.strip_prefix("..."));
            let mut lines = marked.unwrap_or_default().lines().map(str::trim);
            let tail = lines
                .find(|line| !line.is_empty() && !line.starts_with(['#', '%']) && *line != "...");
            builder.tree.ignored_tail = tail.map(|line| {
                let start = base as usize + (line.as_ptr().addr() - text.as_ptr().addr());
                source.span(start..start + line.len())
            });
            break;
        }
        builder.take(event, span, |span| {
            &text[(span.start - base) as usize..(span.end - base) as usize]
        })?;
    }
    Ok(builder.tree)
}

impl<'t> Builder<'t> {
    fn take(
        &mut self,
        event: &mut Event<'t>,
        span: Span,
        slice: impl Fn(Span) -> &'t str,
    ) -> Result<(), SyntaxError> {
        match *event {
            Event::Scalar {
                ref mut value,
                ref style,
                anchor_id,
                ref tag,
                ..
            } => {
                let typed_by_tag = tag.as_ref().map(|tag| {
                    matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null"))
                });
                let style = match style {
                    ScalarStyle::Literal { .. } => Style::Literal,
                    _ if typed_by_tag.unwrap_or(matches!(style, ScalarStyle::Plain { .. })) => {
                        Style::Plain
                    }
                    _ => Style::String,
                };
                let extent = Extent {
                    values: 1 + value.len() / BYTES_A_VALUE,
                    depth: 0,
                };
                let id = self.add(Data::Scalar(std::mem::take(value), style), span)?;
                self.finish(id, extent, anchor_id, span.end);
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, span)?,
            Event::SequenceStart {
                style, anchor_id, ..
            } => self.begin(false, style, anchor_id, span)?,
            Event::MappingStart {
                style, anchor_id, ..
            } => self.begin(true, style, anchor_id, span)?,
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(span, slice)?,
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn add(&mut self, data: Data<'t>, span: Span) -> Result<Id, SyntaxError> {
        if self.tree.slots.len() == MOST_VALUES {
            return Err(too_many_values(span));
        }
        self.tree.slots.push(Slot {
            data,
            start: span.start,
            end: span.end,
        });
        Ok(self.tree.slots.len() as Id - 1)
    }

    fn finish(&mut self, id: Id, extent: Extent, anchor: usize, end: u32) {
        if anchor != 0 {
            self.anchors.insert(anchor, (id, extent));
        }
        let Some(parent) = self.open.last_mut() else {
            self.tree.root = Some(id);
            return;
        };
        parent.extent.values += extent.values;
        parent.extent.depth = parent.extent.depth.max(extent.depth + 1);
        parent.end = parent.end.max(end);
        self.pending.push(id);
    }

    fn alias(&mut self, anchor: usize, span: Span) -> Result<(), SyntaxError> {
        let Some(&(id, extent)) = self.anchors.get(&anchor) else {
            let message = "an alias stands inside its own anchor".to_owned();
            return Err(SyntaxError {
                message,
                span,
                fault: Fault::Invalid,
            });
        };
        self.aliased_values += extent.values;
        if self.aliased_values > MOST_ALIASED_VALUES {
            let message =
                format!("it is over the limit on alias expansion, {MOST_ALIASED_VALUES} values");
            return Err(SyntaxError::over_limit(span, message));
        }
        if self.open.len() + extent.depth > MOST_DEPTH {
            return Err(SyntaxError::too_deep(span));
        }
        self.finish(id, extent, 0, span.end);
        Ok(())
    }

    fn begin(
        &mut self,
        is_mapping: bool,
        style: StructureStyle,
        anchor: usize,
        span: Span,
    ) -> Result<(), SyntaxError> {
        if self.open.len() == MOST_DEPTH {
            return Err(SyntaxError::too_deep(span));
        }
        let is_flow = style == StructureStyle::Flow;
        let first_pending = self.pending.len();
        let extent = Extent {
            values: 1,
            depth: 1,
        };
        self.open.push(Open {
            is_mapping,
            is_flow,
            start: span.start,
            end: span.start,
            anchor,
            first_pending,
            extent,
        });
        Ok(())
    }

    fn end(&mut self, closer: Span, slice: impl Fn(Span) -> &'t str) -> Result<(), SyntaxError> {
        let Some(open) = self.open.pop() else {
            return Ok(());
        };
        let span = Span {
            start: open.start,
            end: if open.is_flow {
                closer.end.max(open.end)
            } else {
                open.end
            },
            ..closer
        };
        let first = self.tree.children.len() as u32;
        let data = if open.is_mapping && open.is_flow && slice(span).starts_with("{{") {
            // `{{ x }}` is a mapping to the parser, and a template's hole to its author.
            Data::Scalar(Cow::Borrowed(slice(span)), Style::String)
        } else if open.is_mapping {
            let keys = self.store_entries(open.first_pending);
            Data::Mapping {
                keys,
                first,
                length: self.tree.children.len() as u32 - first,
            }
        } else {
            self.tree
                .children
                .extend_from_slice(&self.pending[open.first_pending..]);
            Data::Sequence {
                first,
                length: self.tree.children.len() as u32 - first,
            }
        };
        self.pending.truncate(open.first_pending);
        let id = self.add(data, span)?;
        self.finish(id, open.extent, open.anchor, span.end);
        Ok(())
    }

    /// Returns the bits of the keys.
    fn store_entries(&mut self, first_pending: usize) -> u64 {
        let written = &self.pending[first_pending..];
        let key = |at: usize| self.tree.slots[written[at * 2] as usize].scalar();
        let size = written.len() / 2;
        // A bit for each key, so that most keys are compared with no other.
        let mut seen = 0;
        let is_plain = |at| {
            let own = key(at);
            let bit = key_bit(own.unwrap_or_default().as_bytes());
            let is_new = seen & bit == 0 || (0..at).all(|earlier| key(earlier) != own);
            seen |= bit;
            is_new && own != Some("<<")
        };
        if size <= SMALL_MAPPING && (0..size).all(is_plain) {
            self.tree.children.extend_from_slice(written);
            return seen;
        }
        let (entries, duplicates) = resolve_entries(&self.tree, written);
        self.tree.children.extend(entries.into_iter().flatten());
        self.tree.duplicates.extend(duplicates);
        u64::MAX
    }
}

#[cold]
fn too_many_values(span: Span) -> SyntaxError {
    let message = format!("it is over the limit of {MOST_VALUES} values a document");
    SyntaxError::over_limit(span, message)
}

/// kubectl assigns entries in the order written, so the last wins even if a merge key brings it.
fn resolve_entries(tree: &Tree<'_>, written: &[Id]) -> (Vec<[Id; 2]>, Vec<[Id; 4]>) {
    let slot = |id: Id| &tree.slots[id as usize];
    let children =
        |first: u32, length: u32| &tree.children[first as usize..(first + length) as usize];
    let mut entries = Vec::<[Id; 2]>::new();
    let mut duplicates = Vec::new();
    let mut places = FxHashMap::default();
    let mut spelt_out = FxHashMap::default();
    let mut assign = |entry: [Id; 2]| {
        let place = slot(entry[0])
            .scalar()
            .map(|key| *places.entry(key).or_insert(entries.len()));
        match place.and_then(|place| entries.get_mut(place)) {
            Some(earlier) => *earlier = entry,
            None => entries.push(entry),
        }
    };
    for &[key, value] in written.as_chunks().0 {
        if matches!(&slot(key).data, Data::Scalar(text, Style::Plain) if text == "<<") {
            let merged = match slot(value).data {
                Data::Sequence { first, length } => children(first, length),
                _ => &[value],
            };
            for &mapping in merged.iter().rev() {
                if let Data::Mapping { first, length, .. } = slot(mapping).data {
                    children(first, length)
                        .as_chunks()
                        .0
                        .iter()
                        .copied()
                        .for_each(&mut assign);
                }
            }
            continue;
        }
        if let Some([lost_key, lost]) = slot(key)
            .scalar()
            .and_then(|text| spelt_out.insert(text, [key, value]))
        {
            duplicates.push([lost_key, lost, key, value]);
        }
        assign([key, value]);
    }
    (entries, duplicates)
}
