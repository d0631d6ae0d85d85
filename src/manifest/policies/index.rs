//! Looks up the policies and the stated mutations that may apply to a workload.

use rustc_hash::{FxHashMap, FxHashSet};
use wildmatch::WildMatch;

use super::{Effect, PolicyRule};
use crate::manifest::catalog::Deployed;
use crate::manifest::mutation::Mutation;
use crate::manifest::pod::Pod;
use crate::manifest::policy::Namespace;
use crate::manifest::{Body, Object};
use crate::yaml::is_placeholder;

#[derive(Default)]
pub(crate) struct Policies<'a> {
    rules: ByNamespace<(&'a Object, &'a PolicyRule)>,
    mutations: ByNamespace<&'a Mutation>,
}

/// Items by the namespaces that they name, so that a workload meets only a few of them.
struct ByNamespace<T> {
    items: Vec<T>,
    named: FxHashMap<String, Vec<usize>>,
    /// Those with a pattern, or with no list of namespaces.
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
                policies.rules.add((object, rule), &namespaces);
            }
        }
        for mutation in mutations {
            policies
                .mutations
                .add(mutation, &Vec::from_iter(&mutation.namespaces));
        }
        policies
    }

    pub(crate) fn mutations(&self, namespace: &str) -> Vec<&'a Mutation> {
        self.mutations.candidates(namespace)
    }

    /// The rules that may match the workload or its pods.
    pub(crate) fn matching(
        &self,
        deployed: Deployed<'_>,
        pod: &Pod,
        namespace: Option<&Namespace>,
    ) -> Vec<(&'a Object, &'a PolicyRule)> {
        let mut rules = self.rules.candidates(deployed.namespace);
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

impl<T> Default for ByNamespace<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            named: FxHashMap::default(),
            others: Vec::new(),
        }
    }
}

impl<T: Copy> ByNamespace<T> {
    fn add(&mut self, item: T, namespaces: &[&WildMatch]) {
        let place = self.items.len();
        self.items.push(item);
        let names: FxHashSet<_> = namespaces.iter().map(ToString::to_string).collect();
        if names.is_empty()
            || names
                .iter()
                .any(|name| name.contains(['*', '?']) || is_placeholder(name))
        {
            return self.others.push(place);
        }
        for name in names {
            self.named.entry(name).or_default().push(place);
        }
    }

    /// In the order in which they were added.
    fn candidates(&self, namespace: &str) -> Vec<T> {
        if self.items.is_empty() || is_placeholder(namespace) {
            return self.items.clone();
        }
        let mut places = self.others.clone();
        places.extend(self.named.get(namespace).into_iter().flatten());
        places.sort_unstable();
        places.into_iter().map(|place| self.items[place]).collect()
    }
}
