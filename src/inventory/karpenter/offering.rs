//! From a NodePool's requirements to every node that they allow.

use rustc_hash::FxHashMap;

use super::overlay;
use super::requirements::{self, may_hold, narrow, value};
use crate::fatal::Result;
use crate::fit::Fit;
use crate::inventory::instances::{Estimator, unlisted_sizes};
use crate::inventory::on_demand::{Offering, Overlay, Provider};
use crate::inventory::pool::{Count, Labels, Machine, NodeLabel, Pool};
use crate::inventory::sizing::Kubelet;
use crate::manifest::labels::{Operator, Requirement, Value};
use crate::manifest::names::{self, INSTANCE_TYPE, OS};
use crate::source::Span;
use crate::yaml::{Node, Text};

/// A machine for each of a provider's types. NodePools with equal settings share them.
#[derive(Debug, Default)]
pub(crate) struct Tables(FxHashMap<(Provider, Kubelet, Vec<String>), Vec<Machine>>);

impl Tables {
    fn machines(&mut self, offering: &Offering, kubelet: &Kubelet) -> &[Machine] {
        let overlays = offering.overlays.iter().map(Overlay::identity).collect();
        let key = (offering.provider, kubelet.clone(), overlays);
        self.0.entry(key).or_insert_with(|| {
            let mut machines = Vec::new();
            for (listed, labels) in offering.provider.types() {
                let mut sizes = listed.sizes(kubelet, Estimator::Karpenter, Span::default());
                overlay::add(&offering.overlays, labels, &mut sizes);
                machines.push(Machine {
                    labels: labels.clone(),
                    allocatable: sizes.into(),
                });
            }
            machines
        })
    }
}

impl Offering {
    pub(super) fn new(provider: Provider, requirements: Vec<Requirement>) -> Self {
        Self {
            provider,
            requirements,
            min_values: Vec::new(),
            overlays: Vec::new(),
            choice: Span::default(),
            limit: None,
            obstacle: None,
        }
    }

    pub(crate) fn read(provider: Provider, list: Node<'_>) -> Result<Self> {
        Ok(Self {
            min_values: requirements::min_values(list),
            ..Self::new(provider, requirements::read(list)?)
        })
    }

    /// Gives the pool its labels and machines. Its own labels, its limits and its sizing must have been read.
    pub(crate) fn apply_to(mut self, pool: &mut Pool, tables: &mut Tables) {
        let provider = self.provider;
        // To Karpenter, a label of the template is one more requirement.
        for (key, label) in pool
            .labels
            .extract_if(.., |key, _| provider.is_of_machine(key))
        {
            let values: Vec<_> = label.values.iter().map(String::as_str).collect();
            let operator = if values.is_empty() {
                Operator::Exists
            } else {
                Operator::In
            };
            self.requirements
                .push(requirements::new(&key, operator, &values, label.span));
        }
        // A pod narrows the types, but not the zones or capacity types that each of them is offered in.
        self.min_values
            .retain(|own| provider.is_of_machine(&own.key));
        pool.doubt_labels(provider.unknown_labels());
        let clash = self.label(pool);
        let overlays = std::mem::take(&mut self.overlays).into_iter();
        self.overlays = overlays
            .filter_map(|overlay| overlay.within(pool, provider))
            .collect();
        let by_name = self.of_machine().find(|own| provider.names_types(&own.key));
        self.choice = by_name
            .or(self.of_machine().last())
            .map_or(pool.span, |own| own.span);
        self.add_machines(pool, tables);
        self.obstacle = match (clash, self.limit) {
            (Some(span), _) => Some((span, "no node can meet this requirement")),
            _ if !pool.machines.is_empty() => None,
            (None, Some(span)) => Some((
                span,
                "every instance type that it allows exceeds this limit",
            )),
            (None, None) => Some((
                self.choice,
                "no instance type meets all of its requirements",
            )),
        };
        if self.obstacle.is_some() {
            pool.count = Count::exactly(0);
            pool.machines = vec![Machine::default()];
        }
        if pool.labels.get(OS).and_then(NodeLabel::only) != Some("linux") {
            pool.doubt_resources(["vpc.amazonaws.com/PrivateIPv4Address"]);
        }
        // AKS labels its GPU nodes so, and lets no NodePool declare it.
        if provider == Provider::Azure
            && (pool.has_resource("nvidia.com/gpu") || pool.may_have_resource("nvidia.com/gpu"))
        {
            pool.doubt_labels(["accelerator"]);
        }
        pool.doubt_device_labels();
        pool.offering = Some(self);
    }

    /// Sets the labels that do not depend on the instance type. Returns a requirement that no node can meet.
    pub(crate) fn label(&self, pool: &mut Pool) -> Option<Span> {
        for &(key, values) in self.provider.choices() {
            if !pool.labels.contains_key(key) {
                pool.choose_label(key, values.iter().copied(), pool.span);
            }
        }
        let mut clash = None;
        for requirement in &self.requirements {
            let key = requirement.key.as_str();
            if self.provider.is_of_machine(key) {
                continue;
            }
            if !names::is_label_key(key) {
                pool.doubt_labels(["*"]);
            } else if requirement.test != Some(Operator::DoesNotExist) {
                let unknown = NodeLabel {
                    values: Vec::new(),
                    span: requirement.span,
                };
                if !narrow(
                    pool.labels.entry(key.to_owned()).or_insert(unknown),
                    requirement,
                ) {
                    clash = clash.or(Some(requirement.span));
                }
            }
        }
        clash
    }

    fn of_machine(&self) -> impl Iterator<Item = &Requirement> + Clone {
        let all = self.requirements.iter();
        all.filter(|requirement| self.provider.is_of_machine(&requirement.key))
    }

    fn is_listed(&self, key: &str, wanted: &str) -> bool {
        let mut types = self.provider.types().iter();
        types.any(|(_, labels)| value(labels, key) == Value::Is(wanted))
    }

    /// Types that the requirements ask for and the table lacks: they may be newer than the table.
    fn unlisted(&self) -> Vec<Labels> {
        if self.provider == Provider::Other {
            return vec![self.provider.unlisted(INSTANCE_TYPE, None)];
        }
        let mut types = Vec::new();
        for requirement in self
            .of_machine()
            .filter(|own| self.provider.names_types(&own.key))
        {
            let key = requirement.key.as_str();
            let mut listed = self.provider.types().iter();
            if requirement.test == Some(Operator::In) {
                let new = requirement
                    .values
                    .iter()
                    .filter(|wanted| !self.is_listed(key, wanted));
                types.extend(new.map(|wanted| self.provider.unlisted(key, wanted.known())));
            } else if requirement.test == Some(Operator::Gt)
                && !listed.any(|(_, labels)| requirement.admits(value(labels, key)) == Fit::Yes)
            {
                types.push(self.provider.unlisted(key, None));
            }
        }
        types
    }

    fn add_machines(&mut self, pool: &mut Pool, tables: &mut Tables) {
        let kubelet = pool.sizing.kubelet.clone();
        let unlisted: Vec<_> = self
            .unlisted()
            .into_iter()
            .map(|labels| {
                let mut sizes = unlisted_sizes(&kubelet, Span::default());
                overlay::add(&self.overlays, &labels, &mut sizes);
                Machine::new(labels, sizes)
            })
            .collect();
        let types = self
            .provider
            .types()
            .iter()
            .map(|(listed, _)| Some(*listed));
        let listed = tables.machines(self, &kubelet).iter().zip(types);
        let requirements: Vec<_> = self.of_machine().collect();
        let mut limit = None;
        for (machine, listed) in listed.chain(unlisted.iter().map(|machine| (machine, None))) {
            let Some(machine) = narrowed(machine, &requirements) else {
                continue;
            };
            if let Some(span) = broken_limit(pool, &machine) {
                limit = limit.or(Some(span));
                continue;
            }
            match listed {
                Some(listed) => pool.doubt_resources(listed.uncounted()),
                None => pool.doubt_resources(["*/*"]),
            }
            pool.machines.push(machine);
        }
        self.limit = limit;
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
            if self.is_listed(&wanted.key, name) {
                return false;
            }
            let labels = self.provider.unlisted(&wanted.key, Some(name));
            self.of_machine().all(|own| may_hold(own, &labels))
        };
        let names_its_types =
            |own: &Requirement| own.key == INSTANCE_TYPE && own.test == Some(Operator::In);
        self.provider.names_types(&wanted.key)
            && !self.requirements.iter().any(names_its_types)
            && wanted.values.iter().any(is_new)
    }
}

/// The machine, if it may meet the requirements. They also settle a label that the table leaves unknown.
fn narrowed(machine: &Machine, requirements: &[&Requirement]) -> Option<Machine> {
    if !requirements
        .iter()
        .all(|own| may_hold(own, &machine.labels))
    {
        return None;
    }
    let mut machine = machine.clone();
    for requirement in requirements {
        let key = requirement.key.as_str();
        let is_narrowed = machine.labels.get(key).is_some_and(|label| {
            label.values.len() > 1
                || (label.values.is_empty() && requirement.test == Some(Operator::In))
        });
        if is_narrowed && !narrow(machine.labels.get_mut(key)?, requirement) {
            return None;
        }
    }
    Some(machine)
}

/// Karpenter passes over a type that would by itself break a limit. Only the cores are known exactly.
fn broken_limit(pool: &Pool, machine: &Machine) -> Option<Span> {
    pool.limits.iter().find_map(|(resource, &(limit, span))| {
        let size = machine.allocatable.get(resource)?;
        let least = if resource == "cpu" {
            size.most?
        } else {
            size.likely
        };
        (least > limit).then_some(span)
    })
}
