//! Helm values, wherever they are written.

mod blocks;

pub(crate) use blocks::{Found, find};

use crate::source::{Source, Sources, Span, filled_lines, split};
use crate::yaml::{Kind, Node, Tree};

/// Values or parameters in the source: a mapping, or a string that holds one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layer {
    pub document: Span,
    pub node: Span,
}

impl Layer {
    pub(super) fn of_file(source: &Source) -> Self {
        let first = Self::all_of_file(source).next();
        first.unwrap_or(Self::of_document(source.whole()))
    }

    /// One for each document that holds anything.
    pub(super) fn all_of_file(source: &Source) -> impl Iterator<Item = Self> {
        let is_data = |line: &str| {
            let line = line.trim();
            !line.is_empty() && !line.starts_with('#') && line != "---"
        };
        split::documents(source)
            .into_iter()
            .filter(move |document| filled_lines(source.slice(document.span)).any(is_data))
            .map(|document| Self::of_document(document.span))
    }

    fn of_document(document: Span) -> Self {
        Self {
            document,
            node: document,
        }
    }

    /// A node, with the document that it stands in.
    pub(super) fn around(sources: &Sources, node: Span) -> Self {
        Self {
            document: split::document_around(&sources[node.file], node),
            node,
        }
    }

    pub(super) fn parse(self, source: &Source) -> Option<Tree<'_>> {
        Tree::parse(source, self.document).ok()
    }

    /// A tree that has the node. A long list has a layer for each item, so where the node's own
    /// lines parse by themselves, the rest of a long document is left out.
    fn parse_enough(self, source: &Source) -> Option<Tree<'_>> {
        const SHORT_DOCUMENT: usize = 2 << 10;
        let whole = self.document.range();
        let own = self.node.range();
        if whole.len() > SHORT_DOCUMENT && whole != own && self.document.contains(self.node) {
            let text = source.text();
            // From the line of its key or its dash.
            let before = text[whole.start..own.start].trim_end();
            let start = whole.start + before.rfind('\n').map_or(0, |at| at + 1);
            let after = text[own.end..whole.end].find('\n');
            let end = after.map_or(whole.end, |at| own.end + at + 1);
            if let Ok(tree) = Tree::parse(source, source.span(start..end))
                && node_at(&tree, self.node).is_some()
            {
                return Some(tree);
            }
        }
        self.parse(source)
    }

    /// Calls `read` with the node itself, even if that is a string.
    pub(super) fn with_node<T>(
        self,
        sources: &Sources,
        read: impl FnOnce(Node<'_>) -> T,
    ) -> Option<T> {
        let tree = self.parse_enough(&sources[self.document.file])?;
        let node = if self.node == self.document {
            tree.root()
        } else {
            node_at(&tree, self.node)?
        };
        Some(read(node))
    }

    /// Calls `read` with the values, if they parse.
    pub(crate) fn read<T>(self, sources: &Sources, read: impl FnOnce(Node<'_>) -> T) -> Option<T> {
        Self::read_all(&[self], sources, |values| {
            values.first().map(|&values| read(values))
        })
    }

    /// Calls `read` with the values of those that parse.
    pub(crate) fn read_all<T>(
        layers: &[Self],
        sources: &Sources,
        read: impl FnOnce(&[Node<'_>]) -> T,
    ) -> T {
        let parse =
            |layer: &Self| Some((*layer, layer.parse_enough(&sources[layer.document.file])?));
        let trees: Vec<_> = layers.iter().filter_map(parse).collect();
        let nodes = trees
            .iter()
            .filter_map(|(layer, tree)| match layer.node == layer.document {
                true => Some((tree.root(), None)),
                false => node_at(tree, layer.node).and_then(|node| match node.kind() {
                    Kind::String => Some((node, Some(node.embedded()?))),
                    _ => Some((node, None)),
                }),
            });
        let nodes: Vec<_> = nodes.collect();
        read(
            &nodes
                .iter()
                .map(|(node, inner)| inner.as_ref().map_or(*node, Tree::root))
                .collect::<Vec<_>>(),
        )
    }

    /// To a template, `enabled: ${GPU}` is true, whatever Flux will put there.
    pub(super) fn has_open_switch(self, sources: &Sources) -> bool {
        fn is_open(node: Node<'_>) -> bool {
            let key = node.name().to_lowercase();
            let is_switch = key.starts_with("enable")
                || key.ends_with("enabled")
                || key.starts_with("replica")
                || key == "create";
            (is_switch && node.is_placeholder()) || node.children().any(is_open)
        }
        let text = sources[self.node.file].slice(self.node);
        (text.contains("${") || text.contains("ENC["))
            && self.read(sources, is_open).unwrap_or(false)
    }
}

fn node_at<'a>(tree: &'a Tree<'_>, span: Span) -> Option<Node<'a>> {
    // A list may have the span of its only item.
    let on_the_way = tree
        .root()
        .ancestors_of(span.start..span.end)
        .into_iter()
        .rfind(|node| node.span() == span);
    // The text of an alias is that of its anchor, which may stand anywhere.
    on_the_way.or_else(|| anywhere(tree.root(), span))
}

fn anywhere(node: Node<'_>, span: Span) -> Option<Node<'_>> {
    if node.span() == span {
        Some(node)
    } else {
        node.children().find_map(|child| anywhere(child, span))
    }
}
