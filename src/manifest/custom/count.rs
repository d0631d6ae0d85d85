//! The number of pods that a row stands for.

use super::layout::Layout;
use super::path::Scope;
use crate::manifest::pod::Number;
use crate::yaml::Node;
use crate::yaml::draft::Draft;

#[derive(Default)]
pub(super) struct Count {
    /// Absent means one.
    pub number: Option<Number>,
    /// The key under which that very number is written.
    pub field: Option<String>,
}

/// Spark and Flink keep numbers in maps of strings.
fn number(found: &Draft<'_>) -> Number {
    let written = found.written().and_then(Number::read);
    Number {
        value: written
            .and_then(|number| number.value)
            .or_else(|| found.str()?.parse().ok()),
        span: found.place(),
    }
}

impl Count {
    pub(super) fn read(layout: &Layout, scope: Scope<'_>) -> Self {
        let mut found = scope.find_any(layout.replicas.as_ref());
        if let Some(most) = scope.find_any(layout.most_replicas.as_ref())
            && let Some(stated) = &found
            && number(&most).value.is_some()
            && number(&most).value < number(stated).value
        {
            found = Some(most);
        }
        let mut count = Self {
            number: found.as_ref().map(number),
            field: found
                .and_then(|found| found.written())
                .map(|node| Node::name(node).to_owned()),
        };
        if let Some(times) = scope.find_any(layout.times.as_ref()) {
            count.change(number(&times), |count, times| {
                count.checked_mul(times.checked_sub(layout.times_less)?.max(0))
            });
        }
        if let Some(per) = scope.find_any(layout.per.as_ref()) {
            count.change(number(&per), |count, per| {
                count.checked_add(per.checked_sub(1)?)?.checked_div(per)
            });
        }
        if layout.on_demand
            && let Some(number) = &mut count.number
        {
            number.value = number.value.map(|value| value.max(1));
        }
        count
    }

    fn change(&mut self, by: Number, how: impl Fn(i64, i64) -> Option<i64>) {
        let before = self.number.map_or(Some(1), |number| number.value);
        let value = before.zip(by.value).and_then(|(count, by)| how(count, by));
        if value == before {
            return;
        }
        let span = match self.number {
            Some(number) if before != Some(1) => number.span,
            _ => by.span,
        };
        *self = Self {
            number: Some(Number { value, span }),
            field: None,
        };
    }
}
