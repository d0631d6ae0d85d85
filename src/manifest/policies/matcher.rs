//! Which workloads a policy's rule may match. A condition that is not read counts as unknown.

use wildmatch::WildMatch;

use super::conditions::Condition;
use super::demand::{Demand, Holder};
use super::subject::Subject;
use crate::fit::Fit;
use crate::manifest::catalog::Deployed;
use crate::manifest::labels::{LabelSelector, Value};
use crate::manifest::mutation::matches_any;
use crate::manifest::pod::Pod;
use crate::manifest::policy::Namespace;
use crate::yaml::Node;

#[derive(Debug, Default)]
pub(super) struct Scope {
    /// An object must match one of each list.
    required: Vec<Vec<Matcher>>,
    excluded: Vec<Matcher>,
    conditions: Vec<Condition>,
    /// It holds only in the policy's own namespace.
    pub is_namespaced: bool,
}

/// Conditions that must all hold. An empty list of patterns is no condition.
#[derive(Debug, Default)]
pub(super) struct Matcher {
    /// In lower case.
    kinds: Vec<WildMatch>,
    namespaces: Vec<WildMatch>,
    names: Vec<WildMatch>,
    selector: Option<LabelSelector>,
    namespace_selector: Option<LabelSelector>,
    /// It has further conditions, such as on the user.
    is_partial: bool,
}

/// The items of a list, or a lone value.
fn strings(node: Node<'_>) -> impl Iterator<Item = &str> {
    node.items().chain([node]).filter_map(Node::str)
}

fn patterns(node: Node<'_>) -> Vec<WildMatch> {
    strings(node).map(WildMatch::new).collect()
}

/// Kyverno writes a kind as `Pod`, `v1/Pod` or `apps/v1/Deployment`.
fn kinds<'a>(written: impl Iterator<Item = &'a str>) -> Vec<WildMatch> {
    written
        .map(|kind| WildMatch::new(&kind.rsplit('/').next().unwrap_or(kind).to_lowercase()))
        .collect()
}

impl Scope {
    pub(super) fn any_of(matchers: Vec<Matcher>) -> Self {
        Self {
            required: vec![matchers],
            ..Self::default()
        }
    }

    pub(super) fn of_kyverno(included: Node<'_>, excluded: Node<'_>) -> Self {
        let mut required: Vec<_> = included
            .get("all")
            .items()
            .map(|filter| vec![Matcher::of_kyverno(filter)])
            .collect();
        if included.get("any").exists() {
            required.push(
                included
                    .get("any")
                    .items()
                    .map(Matcher::of_kyverno)
                    .collect(),
            );
        } else if included.get("resources").exists() {
            required.push(vec![Matcher::of_kyverno(included)]);
        }
        // Several filters under `all` exclude less than any one of them, so they are passed over.
        let all = excluded.get("all");
        let only_of_all = all.items().take(usize::from(all.items().count() == 1));
        let filters = excluded
            .get("any")
            .items()
            .chain(only_of_all)
            .chain([excluded]);
        let excluded = filters
            .filter(|filter| filter.get("resources").exists())
            .map(Matcher::of_kyverno);
        Self {
            required,
            excluded: excluded.collect(),
            ..Self::default()
        }
    }

    pub(super) fn of_gatekeeper(spec: Node<'_>) -> Self {
        let criteria = spec.get("match");
        let of_kinds = |list: Node<'_>| Matcher {
            kinds: kinds(list.items().flat_map(|item| strings(item.get("kinds")))),
            ..Matcher::default()
        };
        let rest = Matcher {
            namespaces: patterns(criteria.get("namespaces")),
            names: patterns(criteria.get("name")),
            selector: LabelSelector::read(criteria.get("labelSelector")),
            namespace_selector: LabelSelector::read(criteria.get("namespaceSelector")),
            ..of_kinds(criteria.get("kinds"))
        };
        let excluded = strings(criteria.get("excludedNamespaces")).map(|pattern| Matcher {
            namespaces: vec![WildMatch::new(pattern)],
            ..Matcher::default()
        });
        Self {
            required: vec![vec![rest], vec![of_kinds(spec.get("applyTo"))]],
            excluded: excluded.collect(),
            ..Self::default()
        }
    }

    /// Of a policy in the form of Kubernetes' own.
    pub(super) fn of_policy(spec: Node<'_>) -> Self {
        Self {
            conditions: Condition::list(spec),
            ..Self::of_constraints(spec.get("matchConstraints"))
        }
    }

    /// The `matchConstraints` or `matchResources` of Kubernetes' admission policies.
    pub(super) fn of_constraints(constraints: Node<'_>) -> Self {
        let on_creation = constraints.get("resourceRules").items().filter(|rule| {
            strings(rule.get("operations")).any(|operation| matches!(operation, "CREATE" | "*"))
        });
        // Each kind of workload makes its plural with an s.
        let resources = on_creation.flat_map(|rule| strings(rule.get("resources")));
        let kinds: Vec<_> = resources
            .map(|plural| WildMatch::new(plural.trim_end_matches("/*").trim_end_matches('s')))
            .collect();
        if kinds.is_empty() && constraints.get("resourceRules").items().next().is_some() {
            return Self::any_of(Vec::new());
        }
        Self::any_of(vec![Matcher {
            kinds,
            selector: LabelSelector::read(constraints.get("objectSelector")),
            namespace_selector: LabelSelector::read(constraints.get("namespaceSelector")),
            ..Matcher::default()
        }])
    }

    pub(super) fn demand(&self) -> Option<Demand<'_>> {
        self.required.iter().find_map(|list| match &list[..] {
            [only] => only.demand(),
            _ if list.iter().any(|matcher| matcher.namespaces.is_empty()) => None,
            _ => Demand::of_namespaces(list.iter().flat_map(|matcher| &matcher.namespaces)),
        })
    }

    pub(super) fn may_match(
        &self,
        deployed: Deployed<'_>,
        pod: &Pod,
        namespace: Option<&Namespace>,
    ) -> bool {
        let subjects = Subject::all(deployed, pod, namespace);
        subjects.iter().any(|subject| self.may_match_one(subject))
    }

    fn may_match_one(&self, subject: &Subject<'_>) -> bool {
        let has_one = |list: &Vec<Matcher>| {
            list.iter()
                .any(|matcher| matcher.matches(subject) != Fit::No)
        };
        self.required.iter().all(has_one)
            && !self
                .excluded
                .iter()
                .any(|matcher| matcher.matches(subject) == Fit::Yes)
            && !self
                .conditions
                .iter()
                .any(|condition| condition.rules_out(subject))
    }
}

impl Matcher {
    fn of_kyverno(filter: Node<'_>) -> Self {
        const READ: [&str; 6] = [
            "kinds",
            "namespaces",
            "name",
            "names",
            "selector",
            "namespaceSelector",
        ];
        let resources = filter.get("resources");
        // Kyverno takes patterns in a selector too.
        let selector = |field: &str| {
            let mut selector = LabelSelector::read(resources.get(field))?;
            let count = selector.requirements.len();
            selector.requirements.retain(|each| {
                !each
                    .values
                    .iter()
                    .chain([&each.key])
                    .any(|text| text.contains(['*', '?']))
            });
            selector.open |= selector.requirements.len() < count;
            Some(selector)
        };
        Self {
            kinds: kinds(strings(resources.get("kinds"))),
            namespaces: patterns(resources.get("namespaces")),
            names: patterns(resources.get("names").or(resources.get("name"))),
            selector: selector("selector"),
            namespace_selector: selector("namespaceSelector"),
            is_partial: filter.entries().count() > 1
                || resources
                    .entries()
                    .any(|entry| !READ.contains(&entry.name())),
        }
    }

    pub(super) fn of_kyverno_target(target: Node<'_>) -> Self {
        Self {
            kinds: kinds(strings(target.get("kind"))),
            namespaces: patterns(target.get("namespace")),
            ..Self::default()
        }
    }

    fn demand(&self) -> Option<Demand<'_>> {
        let of_namespace = Demand::of_namespaces(&self.namespaces).or_else(|| {
            Demand::among(
                Holder::Namespace,
                &self.namespace_selector.as_ref()?.requirements,
            )
        });
        // A controller's own labels are not read, so a selector rules out only pods.
        if of_namespace.is_some() || self.kinds != [WildMatch::new("pod")] {
            return of_namespace;
        }
        Demand::among(Holder::Pod, &self.selector.as_ref()?.requirements)
    }

    fn matches(&self, subject: &Subject<'_>) -> Fit {
        let by_name = match subject.name {
            Some(name) => matches_any(&self.names, name),
            None if self.names.is_empty() => Fit::Yes,
            None => Fit::Unknown,
        };
        let label = |key: &str| subject.pod.map_or(Value::Unknown, |pod| pod.label(key));
        let namespace_label =
            |key: &str| Namespace::label(subject.namespace, subject.namespace_name, key);
        Fit::all([
            matches_any(&self.kinds, &subject.kind),
            matches_any(&self.namespaces, subject.namespace_name),
            by_name,
            self.selector
                .as_ref()
                .map_or(Fit::Yes, |selector| selector.matches(label)),
            self.namespace_selector
                .as_ref()
                .map_or(Fit::Yes, |selector| selector.matches(namespace_label)),
            if self.is_partial {
                Fit::Unknown
            } else {
                Fit::Yes
            },
        ])
    }
}
