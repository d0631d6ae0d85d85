//! Looks up the policies and the stated mutations that may apply to a workload.

use rustc_hash::{FxHashMap, FxHashSet};
use wildmatch::WildMatch;

use super::{Effect, PolicyRule};
use crate::manifest::catalog::Deployed;
use crate::manifest::labels::Value;
use crate::manifest::mutation::Mutation;
use crate::manifest::pod::Pod;
use crate::manifest::policy::Namespace;
use crate::manifest::{Body, Object};
use crate::yaml::is_placeholder;

#[derive(Default)]
pub(crate) struct Policies<'a> {
    rules: Index<'a, (&'a Object, &'a PolicyRule)>,
    mutations: Index<'a, &'a Mutation>,
}

/// Items by the namespaces or the pod label that they name, so that a workload meets only a few of them.
struct Index<'a, T> {
    items: Vec<T>,
    by_namespace: FxHashMap<String, Vec<usize>>,
    /// By key, then by value.
    by_label: FxHashMap<&'a str, FxHashMap<&'a str, Vec<usize>>>,
    others: Vec<usize>,
}

impl<'a> Policies<'a> {
    pub(crate) fn new(
        objects: impl Iterator<Item = Deployed<'a>>,
        mutations: impl Iterator<Item = &'a Mutation>,
    ) -> Self {
        let mut policies = Self::default();
        let mut seen = FxHashSet::default();
        for Deployed {
            object, namespace, ..
        } in objects
        {
            let Body::Policy(rules) = &object.body else {
                continue;
            };
            if !seen.insert((std::ptr::from_ref(object), namespace)) {
                continue;
            }
            let own = WildMatch::new(namespace);
            for rule in rules {
                let namespaces = if rule.scope.is_namespaced {
                    vec![&own]
                } else {
                    rule.scope.namespaces()
                };
                policies
                    .rules
                    .add((object, rule), &namespaces, rule.scope.pod_label());
            }
        }
        for mutation in mutations {
            let label = mutation
                .pod_labels
                .first()
                .and_then(|label| Some((label.key.known()?, label.values.first()?.known()?)));
            policies
                .mutations
                .add(mutation, &Vec::from_iter(&mutation.namespaces), label);
        }
        policies
    }

    pub(crate) fn mutations(&self, namespace: &str, pod: &Pod) -> Vec<&'a Mutation> {
        self.mutations.candidates(namespace, pod)
    }

    /// The rules that may match the workload or its pods.
    pub(crate) fn matching(
        &self,
        deployed: Deployed<'_>,
        pod: &Pod,
        namespace: Option<&Namespace>,
    ) -> Vec<(&'a Object, &'a PolicyRule)> {
        let mut rules = self.rules.candidates(deployed.namespace, pod);
        rules.retain(|(_, rule)| rule.scope.may_match(deployed, pod, namespace));
        rules
    }
}

/// Whether some ValidatingAdmissionPolicy among the rules has a binding among them too.
pub(crate) fn may_deny(rules: &[(&Object, &PolicyRule)]) -> bool {
    let is_enforced = |name: &str| {
        rules
            .iter()
            .any(|(_, rule)| matches!(&rule.effect, Effect::Enforces(policy) if policy == name))
    };
    rules.iter().any(|(policy, rule)| {
        matches!(rule.effect, Effect::Validates) && is_enforced(&policy.meta.name)
    })
}

impl<T> Default for Index<'_, T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            by_namespace: FxHashMap::default(),
            by_label: FxHashMap::default(),
            others: Vec::new(),
        }
    }
}

impl<'a, T: Copy> Index<'a, T> {
    fn add(&mut self, item: T, namespaces: &[&WildMatch], label: Option<(&'a str, &'a str)>) {
        let place = self.items.len();
        self.items.push(item);
        let names: FxHashSet<_> = namespaces.iter().map(ToString::to_string).collect();
        let is_exact = |name: &String| !name.contains(['*', '?']) && !is_placeholder(name);
        if !names.is_empty() && names.iter().all(is_exact) {
            for name in names {
                self.by_namespace.entry(name).or_default().push(place);
            }
        } else if let Some((key, value)) = label {
            self.by_label
                .entry(key)
                .or_default()
                .entry(value)
                .or_default()
                .push(place);
        } else {
            self.others.push(place);
        }
    }

    /// In the order in which they were added.
    fn candidates(&self, namespace: &str, pod: &Pod) -> Vec<T> {
        if self.items.is_empty() || is_placeholder(namespace) {
            return self.items.clone();
        }
        let mut places = self.others.clone();
        places.extend(self.by_namespace.get(namespace).into_iter().flatten());
        for (key, by_value) in &self.by_label {
            match pod.label(key) {
                Value::Absent => {}
                Value::Is(value) => places.extend(by_value.get(value).into_iter().flatten()),
                _ => places.extend(by_value.values().flatten()),
            }
        }
        places.sort_unstable();
        places.into_iter().map(|place| self.items[place]).collect()
    }
}
