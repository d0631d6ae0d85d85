//! Kubernetes' CEL functions on quantities and semantic versions, and CEL's own `matches`.

use std::cmp::Ordering;
use std::sync::Arc;

use cel::objects::Opaque;
use cel::{Context, DeclarationError, ExecutionError, FunctionContext, Value};

use crate::manifest::quantity::Quantity;

/// Without build metadata, which no comparison looks at.
#[derive(Debug, PartialEq, Eq)]
struct Semver(semver::Version);

impl Opaque for Semver {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Semver"
    }
}

impl Opaque for Quantity {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Quantity"
    }
}

pub(crate) fn quantity(quantity: Quantity) -> Value {
    Value::Opaque(Arc::new(quantity))
}

pub(crate) fn semver(text: &str) -> Option<Value> {
    let version = semver::Version {
        build: semver::BuildMetadata::EMPTY,
        ..text.parse().ok()?
    };
    Some(Value::Opaque(Arc::new(Semver(version))))
}

/// Each takes its receiver and its arguments, and gives nothing if they are not its kind.
type Function = fn(&[Value]) -> Option<Value>;

const FUNCTIONS: [(&str, Function); 17] = [
    ("matches", matches),
    ("quantity", |values| {
        Quantity::parse(text(values)?).map(quantity)
    }),
    ("isQuantity", |values| {
        Some(Quantity::parse(text(values)?).is_some().into())
    }),
    ("semver", |values| semver(text(values)?)),
    ("isSemver", |values| {
        Some(semver(text(values)?).is_some().into())
    }),
    ("compareTo", |values| {
        Some(Value::Int(compare(values)? as i64))
    }),
    ("isGreaterThan", |values| {
        Some(compare(values)?.is_gt().into())
    }),
    ("isLessThan", |values| Some(compare(values)?.is_lt().into())),
    ("major", |values| {
        Some(Value::Int(only::<Semver>(values)?.0.major.try_into().ok()?))
    }),
    ("minor", |values| {
        Some(Value::Int(only::<Semver>(values)?.0.minor.try_into().ok()?))
    }),
    ("patch", |values| {
        Some(Value::Int(only::<Semver>(values)?.0.patch.try_into().ok()?))
    }),
    ("sign", |values| {
        Some(Value::Int(
            only::<Quantity>(values)?.millis().signum() as i64
        ))
    }),
    ("isInteger", |values| {
        Some(integer(*only(values)?).is_some().into())
    }),
    ("asInteger", |values| {
        integer(*only(values)?).map(Value::Int)
    }),
    ("asApproximateFloat", |values| {
        Some(Value::Float(
            only::<Quantity>(values)?.millis() as f64 / 1000.0,
        ))
    }),
    ("add", |values| {
        operands(values).map(|(left, right)| quantity(left + right))
    }),
    ("sub", |values| {
        operands(values).map(|(left, right)| quantity(left - right))
    }),
];

pub(super) fn declare(context: &mut Context<'_, '_>) -> Result<(), DeclarationError> {
    for (name, function) in FUNCTIONS {
        let call = move |call: &FunctionContext<'_, '_>| {
            let given = call.this.iter().chain(&call.args);
            let values: Vec<_> = given
                .map(|value| Value::try_from(value.as_ref()))
                .collect::<Result<_, _>>()?;
            function(&values)
                .ok_or_else(|| ExecutionError::function_error(name, "no such overload"))
        };
        context.add_function(name, call)?;
    }
    Ok(())
}

/// The `cel` crate's own would bring a second, and much larger, regex engine.
fn matches(values: &[Value]) -> Option<Value> {
    let [Value::String(text), Value::String(pattern)] = values else {
        return None;
    };
    Some(regex_lite::Regex::new(pattern).ok()?.is_match(text).into())
}

fn opaque<T: Opaque>(value: &Value) -> Option<&T> {
    let Value::Opaque(inner) = value else {
        return None;
    };
    inner.downcast_ref()
}

fn only<T: Opaque>(values: &[Value]) -> Option<&T> {
    let [value] = values else { return None };
    opaque(value)
}

fn text(values: &[Value]) -> Option<&str> {
    let [Value::String(text)] = values else {
        return None;
    };
    Some(text)
}

fn integer(quantity: Quantity) -> Option<i64> {
    if quantity.is_whole() {
        (quantity.millis() / 1000).try_into().ok()
    } else {
        None
    }
}

fn operands(values: &[Value]) -> Option<(Quantity, Quantity)> {
    match values {
        [left, Value::Int(right)] => Some((*opaque(left)?, Quantity::from_units((*right).into()))),
        [left, right] => Some((*opaque(left)?, *opaque(right)?)),
        _ => None,
    }
}

fn compare(values: &[Value]) -> Option<Ordering> {
    let [left, right] = values else { return None };
    match opaque::<Semver>(left) {
        Some(version) => Some(version.0.cmp(&opaque::<Semver>(right)?.0)),
        None => Some(opaque::<Quantity>(left)?.cmp(opaque(right)?)),
    }
}
