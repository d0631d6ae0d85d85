//! The paths and conditions in which the table is written. `docs/operators.md` lists their forms.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::fit::Fit;
use crate::source::Span;
use crate::yaml::Node;
use crate::yaml::draft::{Draft, DraftEntry, Lists};

/// Where a row's paths start.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub root: Node<'a>,
    pub here: Node<'a>,
}

impl<'a> Scope<'a> {
    pub(super) fn top(root: Node<'a>) -> Self {
        Self { root, here: root }
    }

    /// The scopes at a path in which `[]` is each item of a list and `{}` each value of a mapping,
    /// with their own paths. With a `?` at its end, the last keys need not exist.
    pub(super) fn each(root: Node<'a>, path: &str) -> Vec<(String, Self)> {
        let mut found = vec![(String::new(), root)];
        for step in path.split_inclusive([']', '}']) {
            let keys = step.trim_end_matches(['[', ']', '{', '}', '?']);
            let mut below = Vec::new();
            for (part, node) in found {
                let node = node.at(keys);
                if step.ends_with("[]") {
                    let items = node.items().enumerate();
                    below.extend(
                        items.map(|(index, item)| (format!("{part}{keys}[{index}]"), item)),
                    );
                } else if step.ends_with("{}") {
                    let entries = node.entries();
                    below.extend(
                        entries.map(|entry| (format!("{part}{keys}.{}", entry.name()), entry)),
                    );
                } else if node.exists() || step.ends_with('?') {
                    below.push((part + keys, node));
                }
            }
            found = below;
        }
        let scope = |(part, here)| (part, Self { root, here });
        found.into_iter().map(scope).collect()
    }

    /// Where a value that the operator supplies is said to be.
    pub(super) fn place(self) -> Span {
        self.here
            .or(self.root.at("metadata.name"))
            .or(self.root)
            .place()
    }

    /// `a|b` is the first that exists, and `a+b` both, merged.
    pub(super) fn find(self, paths: &str) -> Option<Draft<'a>> {
        paths
            .split('+')
            .filter_map(|choices| choices.split('|').find_map(|path| self.one(path)))
            .reduce(|under, over| under.merged(over, Lists::Append))
    }

    pub(super) fn find_any(self, paths: Option<&String>) -> Option<Draft<'a>> {
        self.find(paths?)
    }

    /// The same, for a value that is written in one piece.
    pub(super) fn node(self, paths: Option<&String>) -> Node<'a> {
        let found = self.find_any(paths).and_then(|found| found.written());
        found.unwrap_or(self.root.absent())
    }

    fn one(self, path: &str) -> Option<Draft<'a>> {
        if path.starts_with('\'') {
            return Some(Draft::String(
                path.trim_matches('\'').to_owned(),
                self.place(),
            ));
        }
        match path.strip_prefix('/') {
            Some(path) => follow(self.root, path),
            None => follow(self.here, path),
        }
    }
}

fn follow<'a>(node: Node<'a>, path: &str) -> Option<Draft<'a>> {
    let Some((keys, rest)) = path.split_once('[') else {
        return node.at(path).present().map(Draft::Written);
    };
    let node = node.at(keys);
    let (key, rest) = rest.split_once(']')?;
    if key.is_empty() {
        let found: Vec<_> = node.items().filter_map(|item| follow(item, rest)).collect();
        return (!found.is_empty()).then(|| Draft::List(found, node.place()));
    }
    let Some(prefix) = key.strip_suffix('*') else {
        return follow(node.get(key), rest);
    };
    let shortened = |entry: Node<'a>| {
        Some(DraftEntry {
            key: entry.name().strip_prefix(prefix)?,
            key_span: entry.key().span(),
            value: Draft::Written(entry),
        })
    };
    let found: Vec<_> = node.entries().filter_map(shortened).collect();
    (!found.is_empty()).then(|| Draft::Mapping(found, node.place()))
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub(super) enum Condition {
    Fixed(bool),
    /// Each path has one of its values. `*` is any, the empty string none, and `!a` rules out `a`.
    All(BTreeMap<String, Vec<String>>),
    Any(Vec<Self>),
}

impl Default for Condition {
    fn default() -> Self {
        Self::Fixed(false)
    }
}

impl Condition {
    pub(super) fn always() -> Self {
        Self::Fixed(true)
    }

    /// Unknown if it turns on a placeholder.
    pub(super) fn holds(&self, scope: Scope<'_>) -> Fit {
        match self {
            Self::Fixed(holds) => Fit::from(*holds),
            Self::Any(conditions) => Fit::any(conditions.iter().map(|one| one.holds(scope))),
            Self::All(tests) => Fit::all(
                tests
                    .iter()
                    .map(|(paths, values)| is_among(scope.find(paths).as_ref(), values)),
            ),
        }
    }
}

fn is_among(found: Option<&Draft<'_>>, values: &[String]) -> Fit {
    let test = |value: &String| match value.strip_prefix('!') {
        Some(value) => !is(found, value),
        None => is(found, value),
    };
    if values.iter().all(|value| value.starts_with('!')) {
        Fit::all(values.iter().map(test))
    } else {
        Fit::any(values.iter().map(test))
    }
}

fn is(found: Option<&Draft<'_>>, value: &str) -> Fit {
    let Some(found) = found.filter(|found| found.str() != Some("")) else {
        return Fit::from(value.is_empty());
    };
    if value.is_empty() || value == "*" {
        return Fit::from(value == "*");
    }
    if found.is_placeholder() {
        return Fit::Unknown;
    }
    let text = found.str().unwrap_or_default();
    let boolean = found.written().and_then(Node::boolean);
    Fit::from(match value.strip_suffix('*') {
        Some(prefix) => text.starts_with(prefix),
        None => text == value || (boolean.is_some() && boolean == value.parse().ok()),
    })
}
