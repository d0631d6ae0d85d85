//! Evaluates a CEL selector on a device, with the variables that the scheduler gives it.

use std::collections::HashMap;

use cel::{ExecutionError, Program, Value};
use rustc_hash::FxHashSet;

use super::{Attribute, Availability, Device};
use crate::manifest::expressions::{self, library, words};

/// With these, an expression can read an attribute without naming it.
const ITERATING: [&str; 6] = ["all", "exists", "exists_one", "map", "filter", "size"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Answer {
    Passes,
    Fails,
    /// It reads an attribute or a capacity that the device lacks, which is an error in the scheduler.
    Lacks(String),
    Unknown,
}

/// The names that some expressions could read.
#[derive(Default)]
pub(crate) struct Names<'a> {
    words: FxHashSet<&'a str>,
    /// They could read any.
    is_open: bool,
}

impl<'a> Names<'a> {
    pub(crate) fn add(&mut self, expression: &'a str) {
        let mut code = expression.split(['"', '\'']).step_by(2);
        self.is_open |= code
            .any(|code| code.contains('+') || words(code).any(|word| ITERATING.contains(&word)));
        self.words.extend(words(expression));
    }

    pub(crate) fn may_read(&self, name: &str) -> bool {
        self.is_open || self.mentions(name)
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        words(name.rsplit('/').next().unwrap_or(name)).all(|word| self.words.contains(word))
    }
}

/// The strings in an expression.
pub(crate) fn literals(expression: &str) -> impl Iterator<Item = &str> {
    expression.split(['"', '\'']).skip(1).step_by(2)
}

pub(super) struct Selector<'a> {
    expression: &'a str,
    program: Option<Program>,
    names: Names<'a>,
}

impl<'a> Selector<'a> {
    pub(super) fn new(expression: &'a str) -> Self {
        let program = expressions::compile(expression);
        let mut names = Names::default();
        names.add(expression);
        Self {
            expression,
            program,
            names,
        }
    }

    pub(super) fn answer(&self, device: &Device) -> Answer {
        let (Some(program), Some(root)) = (&self.program, expressions::root()) else {
            return Answer::Unknown;
        };
        let mut attributes = Vec::new();
        for (name, attribute) in device
            .attributes
            .iter()
            .filter(|(name, _)| self.names.may_read(name))
        {
            let Some(value) = value_of(attribute) else {
                return Answer::Unknown;
            };
            attributes.push((name, value));
        }
        let capacity = device
            .capacity
            .iter()
            .map(|(name, &quantity)| (name, library::quantity(quantity)));
        let fields = HashMap::from([
            ("driver", Value::from(device.driver.as_str())),
            (
                "allowMultipleAllocations",
                Value::Bool(device.availability == Availability::Shareable),
            ),
            ("attributes", self.by_domain(device, attributes)),
            ("capacity", self.by_domain(device, capacity)),
        ]);
        let mut scope = root.new_inner_scope();
        scope.add_variable_from_value("device", fields);
        match program.execute(&scope) {
            Ok(Value::Bool(true)) => Answer::Passes,
            Ok(Value::Bool(false)) => Answer::Fails,
            Err(ExecutionError::NoSuchKey(key)) => Answer::Lacks(key.to_string()),
            _ => Answer::Unknown,
        }
    }

    /// In the scheduler, looking up a domain that the device lacks gives an empty map. So each
    /// domain that the expression looks up is added.
    fn by_domain<'d>(
        &self,
        device: &Device,
        values: impl IntoIterator<Item = (&'d String, Value)>,
    ) -> Value {
        let mut domains = HashMap::<String, HashMap<String, Value>>::new();
        let lookups = self
            .expression
            .split('[')
            .skip(1)
            .filter_map(|rest| literals(rest.split(']').next()?).next());
        for domain in lookups.chain([device.driver.as_str()]) {
            domains.entry(domain.to_owned()).or_default();
        }
        for (name, value) in values {
            let (domain, id) = name.split_once('/').unwrap_or((&device.driver, name));
            domains
                .entry(domain.to_owned())
                .or_default()
                .insert(id.to_owned(), value);
        }
        domains.into()
    }
}

fn value_of(attribute: &Attribute) -> Option<Value> {
    match attribute {
        Attribute::Bool(value) => Some(Value::Bool(*value)),
        Attribute::Int(value) => Some(Value::Int(*value)),
        Attribute::String(text) => Some(text.as_str().into()),
        Attribute::Version(text) => library::semver(text),
        Attribute::Unknown => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::quantity::Quantity;

    fn answer(expression: &str) -> Answer {
        let attributes = [
            ("model", Attribute::String("A100".to_owned())),
            ("numa", Attribute::Int(1)),
            ("cuda", Attribute::Version("12.4.0".to_owned())),
            ("uuid", Attribute::Unknown),
            ("pci.example.com/root", Attribute::Bool(true)),
        ];
        let device = Device {
            driver: "gpu.example.com".to_owned(),
            attributes: attributes
                .map(|(name, value)| (name.to_owned(), value))
                .into(),
            capacity: [("memory".to_owned(), Quantity::parse("40Gi").unwrap())].into(),
            ..Device::default()
        };
        let expression = expression
            .replace("OWN", "device.attributes['gpu.example.com']")
            .replace("MEMORY", "device.capacity['gpu.example.com'].memory");
        Selector::new(&expression).answer(&device)
    }

    #[test]
    fn has_the_schedulers_variables_and_functions() {
        for holds in [
            "device.driver == 'gpu.example.com' && OWN.numa in [0, 1]",
            "OWN.model.lowerAscii().matches('^a1[0-9]+$')",
            "device.attributes['pci.example.com'].root",
            "!has(device.attributes['other.example.com'].model)",
            "!('other.example.com' in device.attributes)",
            "OWN.?cores.orValue(0) == 0",
            "cel.bind(own, OWN, own.numa > 0)",
            "MEMORY == quantity('40960Mi') && MEMORY.isGreaterThan(quantity('40G'))",
            "MEMORY.sub(quantity('39Gi')).add(1).asInteger() == 1073741825",
            "OWN.cuda.compareTo(semver('12.10.0')) < 0 && OWN.cuda.minor() == 4",
            "OWN.cuda.isGreaterThan(semver('12.4.0-rc.1'))",
            "OWN.cores > 4 || true",
        ] {
            assert_eq!(answer(holds), Answer::Passes, "{holds}");
            assert_eq!(answer(&format!("!({holds})")), Answer::Fails, "{holds}");
        }
    }

    #[test]
    fn what_cannot_be_evaluated_is_not_false() {
        assert_eq!(answer("OWN.cores > 4"), Answer::Lacks("cores".to_owned()));
        let nested = format!("{}true{}", "(".repeat(1000), ")".repeat(1000));
        let chained = format!("1{} > 0", "*x".repeat(1000));
        for expression in [
            "OWN.uuid == 'a'",
            "OWN.numa",
            "OWN.numa ==",
            "MEMORY > 4",
            "url('a') == 1",
            "",
            "'a' + 'a' + 'a' + 'a' + 'a' == ''",
            &nested,
            &chained,
        ] {
            assert_eq!(answer(expression), Answer::Unknown, "{expression}");
        }
    }
}
