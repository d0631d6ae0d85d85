//! Checks that a fix changes the parsed document in the one way that it means to. An anchor, a
//! merge key or odd layout can make an edit do more.

use serde_json::Value;

use super::{Fix, Intent, apply};
use crate::source::{Source, Span, split};
use crate::yaml::{Node, Tree};

impl Fix {
    /// `documents` are those of the fix's file.
    pub(crate) fn does_only_what_it_means(
        &self,
        source: &Source,
        documents: &[split::Document],
    ) -> bool {
        let after =
            documents.partition_point(|document| document.span.start <= self.edits[0].span.start);
        after
            .checked_sub(1)
            .and_then(|at| self.verify(source, documents[at].span))
            .is_some()
    }

    fn verify(&self, source: &Source, document: Span) -> Option<()> {
        // The last line's end belongs to no document if a separator follows.
        let end = self.edits.iter().map(|edit| edit.span.end).max()?;
        let document = Span {
            end: end.max(document.end),
            ..document
        };
        let text = apply(source, document, &self.edits);
        let edited = Source::new(source.id, String::new(), None, text.into());
        let old = Tree::parse(source, document).ok()?;
        let new = Tree::parse(&edited, edited.whole()).ok()?;
        self.compare(old.root(), new.root())
    }

    fn compare(&self, old: Node<'_>, new: Node<'_>) -> Option<()> {
        let mut expected = old.to_json();
        let mut found = new.to_json();
        let (Intent::Rename { key: target, .. }
        | Intent::SetString { value: target, .. }
        | Intent::Placement { key: target }) = self.intent
        else {
            return (expected == found).then_some(());
        };
        let way = old.ancestors_of(target.start..target.end);
        let [.., parent, entry] = way[..] else {
            return None;
        };
        let steps = steps(&way)?;
        let to_parent = &steps[..steps.len() - 1];
        if entry.span() != target && entry.key().span() != target {
            // Helm values may be YAML inside a string.
            let edited = steps
                .iter()
                .try_fold(new, |node, &(place, _)| node.children().nth(place))?;
            self.compare(entry.embedded()?.root(), edited.embedded()?.root())?;
            *at(&mut expected, &steps)? = edited.to_json();
            return (expected == found).then_some(());
        }
        match &self.intent {
            Intent::Rename { to, .. } if !parent.get(to).key().exists() => {
                let fields = at(&mut expected, to_parent)?.as_object_mut()?;
                let value = fields.remove(entry.name())?;
                fields.insert(to.clone(), value);
            }
            Intent::SetString { to, .. } => *at(&mut expected, &steps)? = to.as_str().into(),
            Intent::Placement { .. } => {
                for document in [&mut expected, &mut found] {
                    let spec = at(document, to_parent)?.as_object_mut()?;
                    spec.retain(|key, _| key != "nodeSelector" && key != "affinity");
                }
            }
            _ => return None,
        }
        (expected == found).then_some(())
    }
}

/// For each node after the first, its place among its parent's children, and its key.
fn steps<'a>(way: &[Node<'a>]) -> Option<Vec<(usize, &'a str)>> {
    let step = |pair: &[Node<'a>]| {
        let is_it =
            |child: Node<'_>| child.span() == pair[1].span() && child.name() == pair[1].name();
        Some((pair[0].children().position(is_it)?, pair[1].name()))
    };
    way.windows(2).map(step).collect()
}

fn at<'v>(root: &'v mut Value, steps: &[(usize, &str)]) -> Option<&'v mut Value> {
    steps
        .iter()
        .try_fold(root, |value, &(place, key)| match value {
            Value::Array(items) => items.get_mut(place),
            other => other.get_mut(key),
        })
}
