//! Taints, and the tolerations that answer them.

use std::cmp::Ordering;
use std::fmt;

use crate::source::Span;
use crate::yaml::{Node, Text};

pub(crate) const NO_SCHEDULE: &str = "NoSchedule";
pub(crate) const NO_EXECUTE: &str = "NoExecute";
pub(crate) const EFFECTS: [&str; 3] = [NO_SCHEDULE, "PreferNoSchedule", NO_EXECUTE];
/// The taint that stands for a cordon.
pub(crate) const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";

#[derive(Clone, Debug)]
pub(crate) struct Taint {
    pub key: String,
    pub value: String,
    pub effect: &'static str,
    pub span: Span,
}

impl Taint {
    /// Nothing, if the effect is none of Kubernetes' three.
    pub(crate) fn new(key: &str, value: &str, effect: &str, span: Span) -> Option<Self> {
        let effect = EFFECTS.into_iter().find(|&known| known == effect)?;
        Some(Self {
            key: key.to_owned(),
            value: value.to_owned(),
            effect,
            span,
        })
    }

    /// From `key=value:Effect` or `key:Effect`.
    pub(crate) fn parse(text: &str, span: Span) -> Option<Self> {
        let (pair, effect) = text.rsplit_once(':')?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        Self::new(key.trim(), value.trim(), effect.trim(), span)
            .filter(|taint| super::names::is_label_key(&taint.key))
    }

    /// From a mapping of `key`, `value` and `effect`.
    pub(crate) fn read(node: Node<'_>) -> Option<Self> {
        let key = node.get("key");
        let value = node.get("value").str().unwrap_or_default();
        Self::new(key.str()?, value, node.get("effect").str()?, key.place())
    }

    pub(crate) fn cordon(span: Span) -> Self {
        Self {
            key: UNSCHEDULABLE.to_owned(),
            value: String::new(),
            effect: NO_SCHEDULE,
            span,
        }
    }

    /// What keeps new pods off a node that has stopped reporting.
    pub(crate) fn unreachable(span: Span) -> Self {
        Self {
            key: "node.kubernetes.io/unreachable".to_owned(),
            ..Self::cordon(span)
        }
    }

    pub(crate) fn is_cordon(&self) -> bool {
        self.key == UNSCHEDULABLE
    }

    pub(crate) fn keeps_out(&self) -> bool {
        matches!(self.effect, NO_SCHEDULE | NO_EXECUTE)
    }

    pub(crate) fn identity(&self) -> (&str, &str, &str) {
        (&self.key, &self.value, self.effect)
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}{}:{}",
            self.key,
            if self.value.is_empty() { "" } else { "=" },
            self.value,
            self.effect
        )
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Toleration {
    pub key: Option<Text>,
    pub operator: Option<Text>,
    pub value: Option<Text>,
    pub effect: Option<Text>,
    pub seconds: Option<Span>,
    pub span: Span,
}

impl Toleration {
    pub(crate) fn list(node: Node<'_>) -> Vec<Self> {
        let read = |item: Node<'_>| Self {
            key: item.get("key").text(),
            operator: item.get("operator").text(),
            value: item.get("value").text(),
            effect: item.get("effect").text(),
            seconds: item.get("tolerationSeconds").present().map(Node::place),
            span: item.place(),
        };
        node.items()
            .filter(|item| item.str().is_none())
            .map(read)
            .collect()
    }

    pub(crate) fn takes_any_value(&self) -> bool {
        self.operator.as_deref() == Some("Exists")
    }

    pub(crate) fn takes_one_value(&self) -> bool {
        self.operator
            .as_deref()
            .is_none_or(|operator| operator == "Equal")
    }

    /// Whether admission takes `other` to be redundant beside it. Of two times, it is taken to have the longer.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        // Admission defaults the operator on this side only.
        let same_value = self.takes_one_value()
            && other.operator.as_deref() == Some("Equal")
            && self.value == other.value;
        let ends_sooner = self.effect.as_deref() == Some(NO_EXECUTE)
            && self.seconds.is_some()
            && other.seconds.is_none();
        (self.key == other.key || (self.key.is_none() && self.takes_any_value()))
            && (self.effect.is_none() || self.effect == other.effect)
            && (self.takes_any_value() || same_value)
            && !ends_sooner
    }

    /// `Gt` and `Lt` compare whole numbers.
    pub(crate) fn compares(&self) -> bool {
        matches!(self.operator.as_deref(), Some("Gt" | "Lt"))
    }

    pub(crate) fn tolerates(&self, taint: &Taint) -> bool {
        self.effect
            .as_deref()
            .is_none_or(|effect| effect == taint.effect)
            && self.key.as_deref().is_none_or(|key| key == taint.key)
            && self.accepts(&taint.value)
    }

    fn accepts(&self, value: &str) -> bool {
        let own = self.value.as_deref().unwrap_or_default();
        let order = || Some(whole_number(value)?.cmp(&whole_number(own)?));
        match self.operator.as_deref() {
            Some("Exists") => true,
            Some("Gt") => order() == Some(Ordering::Greater),
            Some("Lt") => order() == Some(Ordering::Less),
            _ => own == value,
        }
    }
}

/// A number as `Gt` and `Lt` take it: with no plus sign and no leading zero.
pub(crate) fn whole_number(text: &str) -> Option<i64> {
    let number: i64 = text.parse().ok()?;
    (number.to_string() == text).then_some(number)
}
