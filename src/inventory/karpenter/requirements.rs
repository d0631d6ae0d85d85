//! A NodePool's requirements, as Karpenter reads them.

use crate::fatal::{Fatal, Result};
use crate::fit::Fit;
use crate::inventory::on_demand::MinValues;
use crate::inventory::pool::{Labels, NodeLabel};
use crate::manifest::labels::{Operator, Requirement, Value};
use crate::manifest::names::{self, BETA_LABELS};
use crate::source::Span;
use crate::yaml::{Node, Text};

/// With today's keys for retired ones, and with `Gte` and `Lte`.
pub(super) fn read(list: Node<'_>) -> Result<Vec<Requirement>> {
    list.items().map(read_one).collect()
}

fn read_one(item: Node<'_>) -> Result<Requirement> {
    let mut read = Requirement::read(item);
    read.key = Text::new(current_key(&read.key), read.key.span);
    let bound = read
        .values
        .first()
        .and_then(|value| value.parse::<i64>().ok());
    let strict = match (read.operator.as_str(), bound) {
        ("Gte", Some(bound)) => Some((Operator::Gt, bound.saturating_sub(1))),
        ("Lte", Some(bound)) => Some((Operator::Lt, bound.saturating_add(1))),
        _ => None,
    };
    if let Some((operator, bound)) = strict {
        read = new(&read.key, operator, &[&bound.to_string()], read.span);
    }
    if (read.test.is_none() || read.has_no_integer()) && item.placeholder().is_none() {
        return Err(Fatal::at(read.span, "this is no valid requirement").help(
            "It needs a label key and an operator: In or NotIn with values, Exists or DoesNotExist without, \
             or Gt, Lt, Gte or Lte with one whole number.",
        ));
    }
    Ok(read)
}

fn current_key(key: &str) -> &str {
    let retired = BETA_LABELS.iter().find(|(beta, _)| *beta == key);
    retired.map_or(key, |(_, successor)| successor)
}

pub(super) fn min_values(list: Node<'_>) -> Vec<MinValues> {
    let read = |item: Node<'_>| {
        let least = item.get("minValues");
        Some(MinValues {
            key: current_key(item.get("key").str()?).to_owned(),
            least: least.integer()?.try_into().ok()?,
            span: least.place(),
        })
    };
    list.items().filter_map(read).collect()
}

pub(super) fn new(key: &str, operator: Operator, values: &[&str], span: Span) -> Requirement {
    let values = values.iter().map(|&value| Text::new(value, span));
    Requirement::new(Text::new(key, span), operator, values.collect(), span)
}

pub(super) fn value<'a>(labels: &'a Labels, key: &str) -> Value<'a> {
    labels.get(key).map_or(Value::Absent, |label| {
        label.only().map_or(Value::Unknown, Value::Is)
    })
}

pub(super) fn may_hold(requirement: &Requirement, labels: &Labels) -> bool {
    requirement.admits(value(labels, &requirement.key)) != Fit::No
}

/// Leaves the values that the requirement allows. Returns whether a node can still be made.
pub(super) fn narrow(label: &mut NodeLabel, requirement: &Requirement) -> bool {
    label.span = requirement.span;
    if !label.values.is_empty() {
        label
            .values
            .retain(|value| requirement.admits(Value::Is(value)) != Fit::No);
        return !label.values.is_empty();
    }
    if requirement.test == Some(Operator::In)
        && requirement
            .values
            .iter()
            .all(|value| names::is_label_value(value))
    {
        label.values = requirement.values.iter().map(ToString::to_string).collect();
        label.values.sort();
        label.values.dedup();
    }
    true
}
