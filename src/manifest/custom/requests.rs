//! The requests that an operator works out from fields of its own, or supplies by default.

use serde::Deserialize;

use super::path::{Condition, Scope};
use crate::fit::Fit;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::{self, Amount, Basis, Resources};
use crate::yaml::Text;
use crate::yaml::draft::Draft;

const MEBIBYTE: i128 = 1 << 20;

/// One request of the operator's own container. Of several for one resource, the first that has a value counts.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Request {
    /// The path to the resource's name.
    resource: String,
    /// The path to the amount.
    from: String,
    #[serde(default)]
    unit: Unit,
    #[serde(default = "Condition::always")]
    when: Condition,
    overhead: Option<Overhead>,
    #[serde(default)]
    plus: Vec<Conditional>,
    /// The operator's configuration can change it.
    #[serde(default)]
    assumed: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Unit {
    #[default]
    Quantity,
    /// Java's sizes, in which `512m` is 512Mi, and a bare number counts bytes.
    JavaBytes,
    /// The same, but a bare number counts mebibytes.
    JavaMebibytes,
}

/// What is `stated`, or else a share of the amount, in whole mebibytes and no less than `least`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Overhead {
    stated: String,
    /// The first that has a value counts.
    factors: Vec<Conditional>,
    least: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Conditional {
    from: String,
    #[serde(default)]
    unit: Unit,
    #[serde(default = "Condition::always")]
    when: Condition,
}

impl Conditional {
    fn find<'a>(&self, scope: Scope<'a>) -> Option<Draft<'a>> {
        if self.when.holds(scope) == Fit::Yes {
            scope.find(&self.from)
        } else {
            None
        }
    }
}

/// Returns whether any of them is only assumed. Those are zero unless `assume` is set.
pub(super) fn apply(
    requests: &[Request],
    scope: Scope<'_>,
    assume: bool,
    resources: &mut Resources,
) -> bool {
    let mut is_any_assumed = false;
    let mut settled = Vec::new();
    for request in requests {
        let applies = request.when.holds(scope);
        let (Some(name), Some(from)) = (scope.find(&request.resource), scope.find(&request.from))
        else {
            continue;
        };
        let resource = name.str().unwrap_or_default().to_owned();
        if applies == Fit::No || resource.is_empty() || settled.contains(&resource) {
            continue;
        }
        resources.remove(&resource);
        let is_known = applies == Fit::Yes && !name.is_placeholder();
        match request.quantity(scope, &from) {
            Some(quantity) if is_known => {
                is_any_assumed |= request.assumed;
                let quantity = if request.assumed && !assume {
                    Quantity::ZERO
                } else {
                    quantity
                };
                let resource = Text::new(resource.as_str(), name.span());
                resources.requests.push(amount(resource, quantity, &from));
            }
            _ => resources.open = true,
        }
        settled.push(resource);
    }
    is_any_assumed
}

/// Requests one device for each time that its name is listed.
pub(super) fn add_devices(names: &[Draft<'_>], resources: &mut Resources) {
    for name in names {
        let Some(resource) = name.str() else {
            continue;
        };
        if name.is_placeholder() {
            resources.open = true;
            continue;
        }
        let before = resources::find(&resources.requests, resource).and_then(|own| own.quantity);
        let quantity = before.unwrap_or_default() + Quantity::ONE;
        resources.remove(resource);
        resources
            .requests
            .push(amount(Text::new(resource, name.span()), quantity, name));
    }
}

fn amount(resource: Text, quantity: Quantity, from: &Draft<'_>) -> Amount {
    let basis = match from.written() {
        None => Basis::OperatorDefault,
        Some(node) if resources::quantity(node) == Some(quantity) => Basis::Stated,
        Some(_) => Basis::Derived,
    };
    let text = match from.str() {
        Some(text) if basis == Basis::Stated => text.to_owned(),
        _ => quantity.show(&resource),
    };
    Amount {
        resource,
        text: Text::new(text, from.span()),
        quantity: Some(quantity),
        basis,
    }
}

impl Request {
    fn quantity(&self, scope: Scope<'_>, from: &Draft<'_>) -> Option<Quantity> {
        let mut sum = self.unit.read(from)?;
        if let Some(overhead) = &self.overhead {
            sum = sum + overhead.of(sum, self.unit, scope)?;
        }
        for addend in &self.plus {
            if let Some(found) = addend.find(scope) {
                sum += addend.unit.read(&found)?;
            }
        }
        Some(sum)
    }
}

impl Overhead {
    fn of(&self, amount: Quantity, unit: Unit, scope: Scope<'_>) -> Option<Quantity> {
        if let Some(stated) = scope.find(&self.stated) {
            return unit.read(&stated);
        }
        let factor = self.factors.iter().find_map(|factor| factor.find(scope))?;
        let factor: f64 = factor.str()?.parse().ok()?;
        let mebibytes = amount.millis() / 1000 / MEBIBYTE;
        // Spark casts it to an Int.
        let share = Quantity::from_units(i128::from((factor * mebibytes as f64) as i32) * MEBIBYTE);
        Some(share.max(unit.read(&scope.find(&self.least)?)?))
    }
}

impl Unit {
    fn read(self, found: &Draft<'_>) -> Option<Quantity> {
        let text = found.str().filter(|text| !text.is_empty())?;
        let quantity = match self {
            Self::Quantity => None,
            Self::JavaBytes => java_size(text, 1),
            Self::JavaMebibytes => java_size(text, MEBIBYTE),
        };
        // Flink takes Kubernetes' spelling too.
        quantity.or_else(|| Quantity::parse(text))
    }
}

fn java_size(text: &str, bare: i128) -> Option<Quantity> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.trim_end_matches(|next: char| !next.is_ascii_digit());
    let unit = match text[digits.len()..].trim() {
        "" => bare,
        "b" => 1,
        "k" | "kb" => 1 << 10,
        "m" | "mb" => 1 << 20,
        "g" | "gb" => 1 << 30,
        "t" | "tb" => 1 << 40,
        _ => return None,
    };
    let number: u64 = digits.parse().ok()?;
    Some(Quantity::from_units(i128::from(number) * unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn java_sizes_are_binary() {
        for (java, bare, meant) in [
            ("512m", 1, "512Mi"),
            ("2 GB", 1, "2Gi"),
            ("2048", 1, "2048"),
            ("2048", MEBIBYTE, "2Gi"),
        ] {
            assert_eq!(java_size(java, bare), Quantity::parse(meant), "{java}");
        }
        for other in ["1.5g", "2Gi", "g", "${SIZE}"] {
            assert_eq!(java_size(other, 1), None, "{other}");
        }
    }
}
