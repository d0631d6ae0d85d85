//! A value in rendered text, by what survives rendering: its object, the keys that lead to it, and its text.

use crate::manifest::quantity::Quantity;
use crate::source::Span;
use crate::yaml::{Node, Tree};

pub(super) struct Wanted {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    /// Down to the first scalar at or below the place.
    steps: Vec<Step>,
    /// That scalar.
    pub value: Option<String>,
    /// How many steps above that scalar the place is.
    height: usize,
    part: Part,
    /// It is in YAML that a string holds, such as the values in a ConfigMap.
    pub is_embedded: bool,
}

/// What of an entry is underlined.
#[derive(Clone, Copy)]
enum Part {
    Key,
    Value,
    Both,
}

#[derive(Clone)]
pub(super) enum Step {
    Key(String),
    /// An item of a list, with its `name` if it has one.
    Item(Option<String>),
}

/// A scalar with the wanted value.
pub(super) struct Candidate {
    pub steps: Vec<Step>,
    /// What corresponds to the wanted place.
    pub span: Span,
}

impl Step {
    fn to(node: Node<'_>) -> Self {
        match node.key().exists() {
            true => Self::Key(node.name().to_owned()),
            false => Self::Item(node.get("name").str().map(str::to_owned)),
        }
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        matches!(self, Self::Key(own) | Self::Item(Some(own)) if own == name)
    }

    fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Key(own), Self::Key(other)) => own == other,
            (Self::Item(own), Self::Item(other)) => {
                own.is_none() || other.is_none() || own == other
            }
            _ => false,
        }
    }
}

pub(super) fn keys(steps: &[Step]) -> Vec<&str> {
    steps
        .iter()
        .filter_map(|step| {
            if let Step::Key(key) = step {
                Some(key.as_str())
            } else {
                None
            }
        })
        .collect()
}

impl Wanted {
    pub(super) fn new(tree: &Tree<'_>, span: Span) -> Self {
        let root = tree.root();
        let mut chain = root.ancestors_of(span.start..span.end).split_off(1);
        let holder = chain
            .last()
            .filter(|last| last.span() != span && last.span().contains(span));
        let inner = holder.and_then(|holder| holder.embedded());
        chain.extend(
            inner
                .iter()
                .flat_map(|inner| inner.root().ancestors_of(span.start..span.end).split_off(1)),
        );
        let place = chain.last().copied().unwrap_or(root);
        // A list item is told from others by more than its first field, which is often `key` or `effect`.
        let below: Vec<_> =
            std::iter::successors(telling_child(place), |&node| telling_child(node)).collect();
        let string = |path| root.at(path).str().map(str::to_owned);
        Self {
            kind: string("kind").unwrap_or_default(),
            name: string("metadata.name").unwrap_or_default(),
            namespace: string("metadata.namespace"),
            steps: chain.iter().chain(&below).copied().map(Step::to).collect(),
            value: below.last().unwrap_or(&place).str().map(str::to_owned),
            height: below.len(),
            part: match span {
                _ if span == place.key().span() => Part::Key,
                _ if span == place.span() => Part::Value,
                _ => Part::Both,
            },
            is_embedded: inner.is_some(),
        }
    }

    pub(super) fn keys(&self) -> Vec<&str> {
        keys(&self.steps)
    }

    pub(super) fn is_name(&self) -> bool {
        self.keys() == ["metadata", "name"]
    }

    /// Tools write `0.5` as `500m` and the like.
    pub(super) fn is_value(&self, text: Option<&str>) -> bool {
        let quantity = |text: Option<&str>| {
            Quantity::parse(text?).filter(|&quantity| quantity != Quantity::ZERO)
        };
        text == self.value.as_deref()
            || quantity(text).is_some_and(|own| Some(own) == quantity(self.value.as_deref()))
    }

    /// The place with the same path and value below `node`, which stands at `start` in its object.
    pub(super) fn at_its_path(&self, node: Node<'_>, start: Vec<Step>) -> Option<Span> {
        let has_its_path = |found: &Candidate| {
            found.steps.len() == self.steps.len()
                && self
                    .steps
                    .iter()
                    .zip(&found.steps)
                    .all(|(own, other)| own.agrees_with(other))
        };
        self.candidates(node, start)
            .into_iter()
            .find(has_its_path)
            .map(|found| found.span)
    }

    /// The scalar below `node` that stands on the wanted path, whatever it holds.
    pub(super) fn holder(&self, node: Node<'_>) -> Option<Span> {
        fn follow(node: Node<'_>, steps: &[Step]) -> Option<Span> {
            if node.str().is_some() {
                return Some(node.place());
            }
            let (step, rest) = steps.split_first()?;
            node.children()
                .filter(|&child| step.agrees_with(&Step::to(child)))
                .find_map(|child| follow(child, rest))
        }
        follow(node, &self.steps)
    }

    pub(super) fn candidates(&self, node: Node<'_>, mut start: Vec<Step>) -> Vec<Candidate> {
        let mut found = Vec::new();
        self.collect(
            node,
            &mut start,
            &mut vec![self.underline(node)],
            &mut found,
        );
        found
    }

    /// `places` has what to underline for `node` and for each node above it.
    fn collect(
        &self,
        node: Node<'_>,
        steps: &mut Vec<Step>,
        places: &mut Vec<Span>,
        found: &mut Vec<Candidate>,
    ) {
        if node.children().next().is_none() && self.is_value(node.str()) {
            found.push(Candidate {
                steps: steps.clone(),
                span: places[places.len().saturating_sub(self.height + 1)],
            });
            return;
        }
        let holds_yaml = self.is_embedded && node.str().is_some_and(|text| text.contains('\n'));
        let inner = holds_yaml.then(|| node.embedded()).flatten();
        for child in inner.as_ref().map_or(node, Tree::root).children() {
            steps.push(Step::to(child));
            places.push(self.underline(child));
            self.collect(child, steps, places, found);
            steps.pop();
            places.pop();
        }
    }

    fn underline(&self, node: Node<'_>) -> Span {
        match self.part {
            Part::Key if node.key().exists() => node.key().span(),
            Part::Value if node.str().is_some() => node.span(),
            _ => node.place(),
        }
    }
}

fn telling_child(node: Node<'_>) -> Option<Node<'_>> {
    ["values", "value", "key"]
        .into_iter()
        .find_map(|key| node.get(key).present())
        .or(node.children().next())
}
