//! A cursor into a resource's values that knows which of them are unknown until apply, or sensitive.

use super::cli::Names;
use crate::inventory::pool::Pool;
use crate::manifest::taint::Taint;
use crate::source::Span;
use crate::yaml::{Kind, Node, Text};

/// A plan calls these unknown when they are left out, although the cloud then takes its default. No block is among
/// them, since a plan's configuration does not show the `dynamic` ones.
const DEFAULTED: [&str; 8] = [
    "ami_type",
    "capacity_type",
    "image_type",
    "instance_types",
    "labels",
    "machine_type",
    "node_count",
    "node_labels",
];

#[derive(Clone, Copy)]
pub(super) struct Attribute<'a> {
    value: Node<'a>,
    /// Trees of the same shape, in which `true` hides a value and all below it.
    masks: [Node<'a>; 2],
    /// What a plan's configuration has in this place.
    expressions: Node<'a>,
    /// If it is part of what a cloud's own program prints, the names that it has there.
    names: Option<Names>,
}

impl<'a> Attribute<'a> {
    pub(super) fn new(value: Node<'a>, unknown: Node<'a>, sensitive: Node<'a>) -> Self {
        let attribute = Self {
            value,
            masks: [unknown, sensitive],
            expressions: value.absent(),
            names: None,
        };
        Self {
            value: if attribute.is_unknown() {
                value.absent()
            } else {
                value
            },
            ..attribute
        }
    }

    pub(super) fn of_output(value: Node<'a>, names: Names) -> Self {
        Self {
            value,
            masks: [value.absent(); 2],
            expressions: value.absent(),
            names: Some(names),
        }
    }

    pub(super) fn written_as(self, expressions: Node<'a>) -> Self {
        Self {
            expressions,
            ..self
        }
    }

    /// One attribute of a resource or of a block, which is a list of one.
    fn field(self, name: &str) -> Self {
        let inside = |node: Node<'a>| node.items().next().unwrap_or(node);
        let mut field = self.step(|node| inside(node).get(name));
        let is_left_out =
            inside(self.expressions).kind() == Kind::Mapping && !field.expressions.exists();
        if is_left_out && DEFAULTED.contains(&name) && !self.is_unknown() {
            field.masks[0] = self.value.absent();
        }
        field
    }

    fn step(self, step: impl Fn(Node<'a>) -> Node<'a>) -> Self {
        let [unknown, sensitive] = self
            .masks
            .map(|mask| if mask.is_true() { mask } else { step(mask) });
        Self {
            names: self.names,
            expressions: step(self.expressions),
            ..Self::new(step(self.value), unknown, sensitive)
        }
    }

    /// Follows names joined by dots. A block is a list of one.
    pub(super) fn get(self, path: &str) -> Self {
        if let Some(names) = self.names {
            return self.step(|node| in_output(node, path, names));
        }
        path.split('.').fold(self, Self::field)
    }

    pub(super) fn is_unknown(self) -> bool {
        self.masks.iter().any(|mask| mask.is_true())
    }

    /// It has a value that is not empty, or may get one.
    pub(super) fn is_set(self) -> bool {
        self.is_unknown() || self.text().is_some() || self.value.children().next().is_some()
    }

    /// True of an empty one too, which a cloud's own program leaves out.
    pub(super) fn is_list(self) -> bool {
        self.value.kind() == Kind::Sequence || self.names.is_some()
    }

    /// For an attribute that has had two names.
    pub(super) fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        (0..self.value.items().count())
            .map(move |at| self.step(|node| node.items().nth(at).unwrap_or(node.absent())))
    }

    pub(super) fn text(self) -> Option<Text> {
        self.value
            .text()
            .map(|text| Text::new(text.as_str(), self.value.place()))
    }

    /// With the provider's default for a value that is left out.
    pub(super) fn text_or(self, default: &str, span: Span) -> Option<Text> {
        self.text()
            .or_else(|| (!self.is_unknown()).then(|| Text::new(default, span)))
    }

    /// Empty, unless every item is known.
    pub(super) fn texts(self) -> Vec<Text> {
        self.items()
            .map(Self::text)
            .collect::<Option<_>>()
            .unwrap_or_default()
    }

    pub(super) fn is(self, text: &str) -> bool {
        self.value.is(text)
    }

    pub(super) fn has_key(self, key: &str) -> bool {
        self.value.get(key).exists()
    }

    /// Nothing, unless every entry is known.
    pub(super) fn strings(self) -> Option<std::collections::BTreeMap<String, String>> {
        let mut masks = self.masks.iter().flat_map(|mask| mask.entries());
        if self.is_unknown() || masks.any(Node::is_true) {
            return None;
        }
        let entries = self.value.entries();
        entries
            .map(|entry| Some((entry.name().to_owned(), entry.str()?.to_owned())))
            .collect()
    }

    pub(super) fn may_be_true(self) -> bool {
        self.value.is_true() || self.is_unknown()
    }

    pub(super) fn count(self) -> Option<u64> {
        self.number()?.0.try_into().ok()
    }

    pub(super) fn number(self) -> Option<(i128, Span)> {
        Some((
            self.value
                .integer()
                .or_else(|| self.value.str()?.parse().ok())?,
            self.value.place(),
        ))
    }

    pub(super) fn add_labels(self, pool: &mut Pool) {
        pool.doubt_labels(self.is_unknown().then_some("*"));
        for entry in self
            .value
            .entries()
            .filter(|entry| entry.kind() == Kind::String)
        {
            if !self
                .masks
                .iter()
                .any(|mask| mask.get(entry.name()).is_true())
            {
                pool.choose_label(entry.name(), entry.str(), entry.place());
            }
        }
        for hidden in self
            .masks
            .iter()
            .flat_map(|mask| mask.entries())
            .filter(|entry| entry.is_true())
        {
            pool.set_label(hidden.name(), None);
        }
    }

    /// Blocks with effects such as `NO_SCHEDULE`, or Azure's strings.
    pub(super) fn add_taints(self, pool: &mut Pool) {
        pool.taints_open |= self.is_unknown();
        for item in self.items() {
            match item.taint() {
                Some(taint) => pool.add_taint(taint),
                None => pool.taints_open = true,
            }
        }
    }

    fn taint(self) -> Option<Taint> {
        if let Some(text) = self.text() {
            return Taint::parse(&text, text.span);
        }
        let effect = match self.get("effect").text()?.as_str() {
            "NO_SCHEDULE" => "NoSchedule",
            "NO_EXECUTE" => "NoExecute",
            "PREFER_NO_SCHEDULE" => "PreferNoSchedule",
            _ => return None,
        };
        let key = self.get("key").text()?;
        Taint::new(
            &key,
            &self.get("value").text_or("", key.span)?,
            effect,
            key.span,
        )
    }
}

fn in_output<'a>(node: Node<'a>, path: &str, names: Names) -> Node<'a> {
    let renamed = |name: &str| names.iter().find(|row| row.0 == name).map(|row| row.1);
    let first = |node: Node<'a>| node.items().next().unwrap_or(node);
    if let Some(own) = renamed(path) {
        return first(node).at(own);
    }
    if let Some((name, rest)) = path.split_once('.') {
        return in_output(in_output(node, name, names), rest, names);
    }
    let wanted = path.replace('_', "");
    let found = first(node)
        .entries()
        .find(|entry| entry.name().eq_ignore_ascii_case(&wanted));
    found.unwrap_or(node.absent())
}
