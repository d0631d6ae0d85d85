//! Labels, and the selectors that match them on nodes and on pods.

use std::fmt;

use super::names::{self, NODE_NAME};
use crate::fit::Fit;
use crate::source::Span;
use crate::words;
use crate::yaml::{Node, Text};

#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub key: Text,
    pub value: Text,
    pub span: Span,
}

impl Label {
    pub(crate) fn list(node: Node<'_>) -> Vec<Self> {
        let label = |entry: Node<'_>| Self {
            key: entry.key().text_or_empty(),
            value: entry.text_or_empty(),
            span: entry.place(),
        };
        node.entries()
            .filter(|entry| entry.children().next().is_none())
            .map(label)
            .collect()
    }

    /// In the order that `find` needs.
    pub(crate) fn sorted(node: Node<'_>) -> Vec<Self> {
        let mut labels = Self::list(node);
        labels.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        labels
    }
}

/// `labels` must be sorted.
pub(crate) fn find<'a>(labels: &'a [Label], key: &str) -> Option<&'a Label> {
    labels
        .binary_search_by(|label| label.key.as_str().cmp(key))
        .ok()
        .map(|place| &labels[place])
}

/// What something has under a label key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Value<'a> {
    Absent,
    Is(&'a str),
    /// A value of its own, which no selector names.
    Unnamed,
    /// A value of its own, which a selector might name.
    Own,
    Unknown,
}

impl<'a> Value<'a> {
    pub(crate) fn of(labels: &'a [Label], key: &str) -> Self {
        find(labels, key).map_or(Self::Absent, |label| {
            label.value.known().map_or(Self::Unknown, Self::Is)
        })
    }

    pub(crate) fn exists(self) -> Fit {
        if self == Self::Unknown {
            Fit::Unknown
        } else {
            Fit::from(self != Self::Absent)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

impl Operator {
    pub(crate) const NAMES: [&str; 6] = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];

    pub(crate) fn parse(name: &str) -> Option<Self> {
        let all = [
            Self::In,
            Self::NotIn,
            Self::Exists,
            Self::DoesNotExist,
            Self::Gt,
            Self::Lt,
        ];
        Self::NAMES
            .into_iter()
            .zip(all)
            .find(|&(known, _)| known == name)
            .map(|(_, operator)| operator)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub key: Text,
    pub operator: Text,
    pub values: Vec<Text>,
    pub span: Span,
    /// From `matchFields`.
    pub is_field: bool,
    /// The operator, unless the requirement is invalid or has a placeholder for its key or its list.
    pub test: Option<Operator>,
}

impl Requirement {
    pub(crate) fn new(key: Text, operator: Operator, values: Vec<Text>, span: Span) -> Self {
        let test = key.known().map(|_| operator);
        Self {
            key,
            operator: Text::new(Operator::NAMES[operator as usize], span),
            values,
            span,
            is_field: false,
            test,
        }
    }

    pub(crate) fn equals(label: Label) -> Self {
        Self::new(label.key, Operator::In, vec![label.value], label.span)
    }

    pub(crate) fn read(node: Node<'_>) -> Self {
        let span = node.get("key").or(node).place();
        let field = |name| node.get(name).text().unwrap_or(Text::new("", span));
        let key = field("key");
        let operator = field("operator");
        let list = node.get("values");
        let values = if list.is_placeholder() {
            vec![list.text_or_empty()]
        } else {
            list.texts()
        };
        let test = Operator::parse(&operator)
            .filter(|&test| takes(test, values.len()) && names::is_label_key(&key));
        Self {
            key,
            operator,
            values,
            span,
            is_field: false,
            test,
        }
    }

    fn read_field(node: Node<'_>) -> Self {
        let read = Self::read(node);
        let is_valid = read.key == "metadata.name" && read.values.len() == 1;
        let test = read
            .test
            .filter(|test| is_valid && matches!(test, Operator::In | Operator::NotIn));
        Self {
            is_field: true,
            test,
            ..read
        }
    }

    /// The label that is tested, or `NODE_NAME`.
    pub(crate) fn column(&self) -> &str {
        if self.is_field { NODE_NAME } else { &self.key }
    }

    /// The scheduler cannot parse such a requirement, and lets its whole term match nothing.
    pub(crate) fn has_no_integer(&self) -> bool {
        let is_bad = |value: &Text| {
            value
                .known()
                .is_some_and(|value| value.parse::<i64>().is_err())
        };
        matches!(self.test, Some(Operator::Gt | Operator::Lt)) && self.values.iter().any(is_bad)
    }

    pub(crate) fn admits(&self, value: Value<'_>) -> Fit {
        match self.test {
            None => Fit::Unknown,
            Some(Operator::Exists) => value.exists(),
            Some(Operator::DoesNotExist) => !value.exists(),
            Some(Operator::In) => self.lists(value),
            Some(Operator::NotIn) => !self.lists(value),
            Some(_) if self.has_no_integer() || value == Value::Absent => Fit::No,
            Some(comparison) => match (value, self.values[0].parse::<i64>()) {
                (Value::Is(text), Ok(bound)) => {
                    Fit::from(text.parse::<i64>().is_ok_and(|number| {
                        if comparison == Operator::Gt {
                            number > bound
                        } else {
                            number < bound
                        }
                    }))
                }
                _ => Fit::Unknown,
            },
        }
    }

    fn lists(&self, value: Value<'_>) -> Fit {
        match value {
            Value::Absent => Fit::No,
            Value::Own | Value::Unknown => Fit::Unknown,
            Value::Is(text) if self.values.iter().any(|listed| *listed == text) => Fit::Yes,
            _ if self.values.iter().any(|listed| listed.known().is_none()) => Fit::Unknown,
            _ => Fit::No,
        }
    }
}

/// Whether an operator goes with that many values.
pub(crate) fn takes(operator: Operator, values: usize) -> bool {
    match operator {
        Operator::In | Operator::NotIn => values > 0,
        Operator::Exists | Operator::DoesNotExist => values == 0,
        Operator::Gt | Operator::Lt => values == 1,
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        let values = words::either(self.values.iter().map(|value| {
            if value.is_empty() {
                "\"\""
            } else {
                value.as_str()
            }
        }));
        match self.test {
            Some(Operator::In) => write!(f, "{key}={values}"),
            Some(Operator::NotIn) => write!(f, "{key} other than {values}"),
            Some(Operator::Exists) => write!(f, "{key}"),
            Some(Operator::DoesNotExist) => write!(f, "no {key}"),
            Some(Operator::Gt) => write!(f, "{key} above {values}"),
            Some(Operator::Lt) => write!(f, "{key} below {values}"),
            None => write!(f, "{key} {} {values}", self.operator),
        }
    }
}

/// Requirements on a node that must all hold. An empty term matches no node.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub requirements: Vec<Requirement>,
    pub span: Span,
    /// A placeholder or a misspelt field stands where requirements may have been meant.
    pub open: bool,
}

impl Term {
    pub(crate) fn of(requirements: Vec<Requirement>, span: Span) -> Self {
        Self {
            requirements,
            span,
            open: false,
        }
    }

    pub(crate) fn read(node: Node<'_>) -> Self {
        let labels = node.get("matchExpressions").items().map(Requirement::read);
        let requirements = labels
            .chain(node.get("matchFields").items().map(Requirement::read_field))
            .collect();
        let is_odd = |entry: Node<'_>| {
            !matches!(entry.name(), "matchExpressions" | "matchFields") || entry.str().is_some()
        };
        Self {
            requirements,
            span: node.place(),
            open: node.str().is_some() || node.entries().any(is_odd),
        }
    }
}

/// Terms of which one must hold.
#[derive(Clone, Debug)]
pub(crate) struct NodeSelector {
    pub terms: Vec<Term>,
    pub span: Span,
}

impl NodeSelector {
    pub(crate) fn read(node: Node<'_>) -> Option<Self> {
        let terms = node.present()?.get("nodeSelectorTerms");
        let span = terms.or(node).place();
        (!node.is_placeholder() && !terms.is_placeholder()).then(|| Self {
            terms: terms.items().map(Term::read).collect(),
            span,
        })
    }

    pub(crate) fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.terms.iter().flat_map(|term| &term.requirements)
    }
}

/// Selects pods or namespaces. An empty one selects all.
#[derive(Clone, Debug)]
pub(crate) struct LabelSelector {
    pub requirements: Vec<Requirement>,
    pub span: Span,
    pub open: bool,
}

impl LabelSelector {
    pub(crate) fn read(node: Node<'_>) -> Option<Self> {
        let labels = Label::list(node.present()?.get("matchLabels"))
            .into_iter()
            .map(Requirement::equals);
        let requirements = labels
            .chain(node.get("matchExpressions").items().map(Requirement::read))
            .collect();
        Some(Self {
            requirements,
            span: node.place(),
            open: node.is_placeholder() || node.entries().any(Node::is_placeholder),
        })
    }

    pub(crate) fn matches<'a>(&self, value: impl Fn(&str) -> Value<'a>) -> Fit {
        let fits = self
            .requirements
            .iter()
            .map(|requirement| requirement.admits(value(&requirement.key)));
        Fit::all(fits.chain(self.open.then_some(Fit::Unknown)))
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.requirements.is_empty() {
            f.write_str("any labels")
        } else {
            f.write_str(&words::list(&self.requirements))
        }
    }
}
