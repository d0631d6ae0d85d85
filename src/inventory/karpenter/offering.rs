//! From a NodePool's requirements to every node that they allow.

use super::provider::Provider;
use crate::fatal::{Fatal, Result};
use crate::fit::Fit;
use crate::inventory::instances::InstanceType;
use crate::inventory::pool::{Count, Machine, NodeLabel, Pool};
use crate::manifest::labels::{Operator, Requirement, Value};
use crate::manifest::names::{self, BETA_LABELS, INSTANCE_TYPE, OS};
use crate::source::Span;
use crate::yaml::{Node, Text};

/// What Karpenter may choose from.
#[derive(Clone, Debug)]
pub(crate) struct Offering {
    pub provider: Provider,
    pub requirements: Vec<Requirement>,
}

/// As Karpenter reads them: with today's keys for retired ones, and with `Gte` and `Lte`.
pub(crate) fn requirements(list: Node<'_>) -> Result<Vec<Requirement>> {
    let read = |item: Node<'_>| {
        let mut read = Requirement::read(item);
        if let Some((_, key)) = BETA_LABELS.iter().find(|&&(beta, _)| read.key == beta) {
            read.key = Text::new(*key, read.key.span);
        }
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
            read = Requirement::new(
                read.key,
                operator,
                vec![Text::new(bound.to_string(), read.span)],
                read.span,
            );
        }
        if (read.test.is_none() || read.has_no_integer()) && item.placeholder().is_none() {
            return Err(Fatal::at(read.span, "this is no valid requirement").help(
                "It needs a label key and an operator: In or NotIn with values, Exists or DoesNotExist without, \
                 or Gt, Lt, Gte or Lte with one whole number.",
            ));
        }
        Ok(read)
    };
    list.items().map(read).collect()
}

/// Leaves the values that the requirement allows. Returns whether a node can still be made.
fn narrow(label: &mut NodeLabel, requirement: &Requirement) -> bool {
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

fn value<'a>(machine: &'a Machine, key: &str) -> Value<'a> {
    machine.labels.get(key).map_or(Value::Absent, |label| {
        label.only().map_or(Value::Unknown, Value::Is)
    })
}

impl Offering {
    /// Gives the pool its labels and machines. Its own labels and its limits must have been read.
    pub(crate) fn apply_to(mut self, pool: &mut Pool) {
        // To Karpenter, a label of the template is one more requirement.
        for (key, label) in pool
            .labels
            .extract_if(.., |key, _| self.provider.is_of_machine(key))
        {
            let values: Vec<_> = label
                .values
                .iter()
                .map(|value| Text::new(value.as_str(), label.span))
                .collect();
            let operator = if values.is_empty() {
                Operator::Exists
            } else {
                Operator::In
            };
            self.requirements.push(Requirement::new(
                Text::new(key, label.span),
                operator,
                values,
                label.span,
            ));
        }
        pool.doubt_labels(self.provider.unknown_labels());
        let is_possible = self.label(pool);
        self.add_machines(pool);
        if pool.machines.is_empty() || !is_possible {
            (pool.count, pool.machines) = (Count::exactly(0), vec![Machine::default()]);
        }
        pool.offering = Some(self);
    }

    /// Sets the labels that do not depend on the instance type. Returns whether any node could have them.
    pub(crate) fn label(&self, pool: &mut Pool) -> bool {
        for &(key, values) in self.provider.choices() {
            if !pool.labels.contains_key(key) {
                pool.choose_label(key, values.iter().copied(), pool.span);
            }
        }
        let mut is_possible = true;
        for requirement in self
            .requirements
            .iter()
            .filter(|own| !self.provider.is_of_machine(&own.key))
        {
            let key = requirement.key.as_str();
            if !names::is_label_key(key) {
                pool.doubt_labels(["*"]);
            } else if requirement.test != Some(Operator::DoesNotExist) {
                let unknown = NodeLabel {
                    values: Vec::new(),
                    span: requirement.span,
                };
                is_possible &= narrow(
                    pool.labels.entry(key.to_owned()).or_insert(unknown),
                    requirement,
                );
            }
        }
        is_possible
    }

    fn of_machine(&self) -> impl Iterator<Item = &Requirement> + Clone {
        self.requirements
            .iter()
            .filter(|requirement| self.provider.is_of_machine(&requirement.key))
    }

    fn allows(&self, machine: &Machine) -> bool {
        self.of_machine()
            .all(|requirement| requirement.admits(value(machine, &requirement.key)) != Fit::No)
    }

    fn is_listed(&self, key: &str, wanted: &str) -> bool {
        self.provider
            .machines()
            .iter()
            .any(|machine| value(machine, key) == Value::Is(wanted))
    }

    /// Machines for what the requirements ask for and the table lacks: it may be newer than the table.
    fn unlisted(&self) -> Vec<Machine> {
        if self.provider == Provider::Other {
            return vec![self.provider.unlisted(INSTANCE_TYPE, None)];
        }
        let mut machines = Vec::new();
        for requirement in self
            .of_machine()
            .filter(|own| self.provider.names_types(&own.key))
        {
            let key = requirement.key.as_str();
            let is_met = |machine| requirement.admits(value(machine, key)) == Fit::Yes;
            if requirement.test == Some(Operator::In) {
                let new = requirement
                    .values
                    .iter()
                    .filter(|wanted| !self.is_listed(key, wanted));
                machines.extend(new.map(|wanted| self.provider.unlisted(key, wanted.known())));
            } else if requirement.test == Some(Operator::Gt)
                && !self.provider.machines().iter().any(is_met)
            {
                machines.push(self.provider.unlisted(key, None));
            }
        }
        machines
    }

    fn add_machines(&self, pool: &mut Pool) {
        // Karpenter passes over a type that would by itself break a limit.
        let broken_limit = |machine: &Machine| {
            pool.limits.iter().find_map(|(resource, &(limit, span))| {
                let size = machine.allocatable.get(resource)?;
                (size
                    .most
                    .filter(|_| resource == "cpu")
                    .unwrap_or(size.likely)
                    > limit)
                    .then_some(span)
            })
        };
        let unlisted = self.unlisted();
        let allowed: Vec<_> = self
            .provider
            .machines()
            .iter()
            .chain(&unlisted)
            .filter(|own| self.allows(own))
            .collect();
        let by_name = self
            .of_machine()
            .find(|requirement| self.provider.names_types(&requirement.key));
        let cause = by_name
            .or(self.of_machine().last())
            .map_or(pool.span, |requirement| requirement.span);
        let limit = allowed.iter().copied().find_map(broken_limit);
        let within = allowed
            .into_iter()
            .filter(|machine| broken_limit(machine).is_none());
        let machines: Vec<_> = within
            .filter_map(|machine| self.fitted(machine, cause, limit))
            .collect();
        if machines
            .iter()
            .any(|machine| machine.allocatable.is_empty())
        {
            pool.doubt_resources(["*/*"]);
        }
        let accelerated = machines
            .iter()
            .filter(|machine| machine.allocatable.contains_key("nvidia.com/gpu"));
        if let Some(listed) = accelerated
            .filter_map(|machine| InstanceType::find(machine.type_name()?))
            .next()
        {
            pool.doubt_resources(listed.uncounted());
        }
        if pool.labels.get(OS).and_then(NodeLabel::only) != Some("linux") {
            pool.doubt_resources(["vpc.amazonaws.com/PrivateIPv4Address"]);
        }
        pool.machines = machines;
    }

    /// A copy whose every fact points at the line that decides it.
    fn fitted(&self, machine: &Machine, cause: Span, limit: Option<Span>) -> Option<Machine> {
        let mut machine = machine.clone();
        machine
            .labels
            .values_mut()
            .for_each(|label| label.span = cause);
        for (resource, size) in &mut machine.allocatable {
            let cap = self
                .of_machine()
                .find(|own| own.test != Some(Operator::Gt) && own.key.ends_with(resource));
            size.span = limit.or(cap.map(|cap| cap.span)).unwrap_or(cause);
        }
        let is_possible = self.of_machine().all(|requirement| {
            machine
                .labels
                .get_mut(requirement.key.as_str())
                .is_none_or(|label| narrow(label, requirement))
        });
        is_possible.then_some(machine)
    }

    /// For a pod's `In`: no if the pool rules out every value, and unknown if one may be newer than the table.
    pub(crate) fn answer(&self, wanted: &Requirement) -> Option<Fit> {
        let own = self.requirements.iter().filter(|own| own.key == wanted.key);
        let is_refused = |value: &Text| {
            own.clone()
                .any(|own| own.admits(Value::Is(value)) == Fit::No)
        };
        if wanted.values.iter().all(is_refused) {
            Some(Fit::No)
        } else {
            self.may_add(wanted).then_some(Fit::Unknown)
        }
    }

    /// Whether a pod's requirement names a type that the table lacks, and that this pool would make if it exists.
    fn may_add(&self, wanted: &Requirement) -> bool {
        let is_new = |name: &Text| {
            !self.is_listed(&wanted.key, name)
                && self.allows(&self.provider.unlisted(&wanted.key, Some(name)))
        };
        self.provider.names_types(&wanted.key)
            && !self
                .of_machine()
                .any(|own| own.key == INSTANCE_TYPE && own.test == Some(Operator::In))
            && wanted.values.iter().any(is_new)
    }
}
