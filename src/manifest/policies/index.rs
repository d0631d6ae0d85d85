//! Looks up the policies and the stated mutations that may apply to a workload.

use rustc_hash::{FxHashMap, FxHashSet};
use wildmatch::WildMatch;

use super::demand::{Demand, Holder};
use super::matcher::Scope;
use super::{Effect, PolicyRule};
use crate::manifest::catalog::Deployed;
use crate::manifest::labels::Value;
use crate::manifest::mutation::Mutation;
use crate::manifest::pod::Pod;
use crate::manifest::policy::Namespace;
use crate::manifest::{Body, Object};

#[derive(Default)]
pub(crate) struct Policies<'a> {
    rules: Index<'a, BoundRule<'a>>,
    mutations: Index<'a, &'a Mutation>,
}

#[derive(Clone, Copy)]
struct BoundRule<'a> {
    policy: &'a Object,
    rule: &'a PolicyRule,
    binding: Option<&'a Scope>,
}

/// Items by a label that they demand, so that a workload meets only a few of them.
struct Index<'a, T> {
    items: Vec<T>,
    /// By key, then by value.
    by_label: FxHashMap<(Holder, &'a str), FxHashMap<String, Vec<usize>>>,
    others: Vec<usize>,
}

impl<'a> Policies<'a> {
    pub(crate) fn new(
        objects: impl Iterator<Item = Deployed<'a>>,
        mutations: impl Iterator<Item = &'a Mutation>,
    ) -> Self {
        let mut seen = FxHashSet::default();
        let mut rules = Vec::new();
        let mut bindings = FxHashMap::<_, Vec<_>>::default();
        for deployed in objects {
            let Body::Policy(own) = &deployed.object.body else {
                continue;
            };
            if !seen.insert((std::ptr::from_ref(deployed.object), deployed.namespace)) {
                continue;
            }
            for rule in own {
                match &rule.effect {
                    Effect::Binds { kind, name } => bindings
                        .entry((*kind, name.as_str()))
                        .or_default()
                        .push(&rule.scope),
                    _ => rules.push((deployed, rule)),
                }
            }
        }

        let mut policies = Self::default();
        for (deployed, rule) in rules {
            let meta = &deployed.object.meta;
            match bindings.get(&(meta.kind.as_str(), meta.name.as_str())) {
                Some(scopes) => {
                    for &scope in scopes {
                        policies.add_rule(deployed, rule, Some(scope));
                    }
                }
                // A mutation that is bound elsewhere could still cure an error.
                None if matches!(rule.effect, Effect::Mutates(_)) => {
                    policies.add_rule(deployed, rule, None);
                }
                None => {}
            }
        }
        for mutation in mutations {
            let demand = Demand::of_namespaces(&mutation.namespaces)
                .or_else(|| Demand::among(Holder::Pod, &mutation.pod_labels));
            policies.mutations.add(mutation, demand);
        }
        policies
    }

    fn add_rule(&mut self, policy: Deployed<'a>, rule: &'a PolicyRule, binding: Option<&'a Scope>) {
        let demand = if rule.scope.is_namespaced {
            Demand::of_namespaces([&WildMatch::new(policy.namespace)])
        } else {
            rule.scope.demand().or_else(|| binding?.demand())
        };
        let bound = BoundRule {
            policy: policy.object,
            rule,
            binding,
        };
        self.rules.add(bound, demand);
    }

    pub(crate) fn mutations(&self, namespace: &str, pod: &Pod) -> Vec<&'a Mutation> {
        self.mutations.candidates(pod, None, namespace)
    }

    /// The rules that may match the workload or its pods.
    pub(crate) fn matching(
        &self,
        deployed: Deployed<'_>,
        pod: &Pod,
        namespace: Option<&Namespace>,
    ) -> Vec<(&'a Object, &'a PolicyRule)> {
        let may_match = |scope: &Scope| scope.may_match(deployed, pod, namespace);
        let mut rules = self.rules.candidates(pod, namespace, deployed.namespace);
        rules.retain(|bound| may_match(&bound.rule.scope) && bound.binding.is_none_or(may_match));
        rules.dedup_by_key(|bound| std::ptr::from_ref(bound.rule));
        rules
            .iter()
            .map(|bound| (bound.policy, bound.rule))
            .collect()
    }
}

/// Whether a ValidatingAdmissionPolicy is among the rules.
pub(crate) fn may_deny(rules: &[(&Object, &PolicyRule)]) -> bool {
    rules
        .iter()
        .any(|(_, rule)| matches!(rule.effect, Effect::Validates))
}

impl<T> Default for Index<'_, T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            by_label: FxHashMap::default(),
            others: Vec::new(),
        }
    }
}

impl<'a, T: Copy> Index<'a, T> {
    fn add(&mut self, item: T, demand: Option<Demand<'a>>) {
        let place = self.items.len();
        self.items.push(item);
        let Some(demand) = demand else {
            self.others.push(place);
            return;
        };
        let by_value = self
            .by_label
            .entry((demand.holder, demand.key))
            .or_default();
        for value in demand.values {
            by_value.entry(value).or_default().push(place);
        }
    }

    /// In the order in which they were added.
    fn candidates(&self, pod: &Pod, namespace: Option<&Namespace>, namespace_name: &str) -> Vec<T> {
        let mut places = self.others.clone();
        for (&(holder, key), by_value) in &self.by_label {
            let value = match holder {
                Holder::Pod => pod.label(key),
                Holder::Namespace => Namespace::label(namespace, namespace_name, key),
            };
            match value {
                Value::Absent => {}
                Value::Is(value) => places.extend(by_value.get(value).into_iter().flatten()),
                _ => places.extend(by_value.values().flatten()),
            }
        }
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| self.items[place]).collect()
    }
}
