//! Selectors, affinity and spread constraints.

use super::Faults;
use crate::manifest::features::{self, Condition};
use crate::manifest::labels::{self, LabelSelector, Operator, Requirement};
use crate::manifest::pod::{Peers, Pod, Spread};
use crate::yaml::Text;

impl Faults {
    pub(super) fn placement(&mut self, pod: &Pod) {
        self.name("node name", pod.node_name.as_ref());
        self.name("PriorityClass name", pod.priority_class.as_ref());
        self.name("RuntimeClass name", pod.runtime_class.as_ref());
        self.one_of("operating system", pod.os.as_ref(), &["linux", "windows"]);
        pod.node_selector.iter().for_each(|requirement| {
            self.requirement(requirement, &Operator::NAMES);
            self.values(requirement);
        });
        if let Some(affinity) = &pod.node_affinity {
            if affinity.terms.is_empty() {
                self.lacks(
                    affinity.span,
                    "required node affinity has no term",
                    "List one under `nodeSelectorTerms`, or remove the affinity.",
                );
            }
            for requirement in affinity.requirements() {
                self.requirement(requirement, &Operator::NAMES);
                self.under(
                    Condition::RefusedWith(features::VALIDATED_AFFINITY_VALUES),
                    |this| this.values(requirement),
                );
            }
        }
        for preference in &pod.preferences {
            self.within("weight", Some(preference.weight), 1..=100);
            preference
                .term
                .requirements
                .iter()
                .for_each(|requirement| self.requirement(requirement, &Operator::NAMES));
        }
        for term in &pod.pod_terms {
            self.within("weight", term.weight, 1..=100);
            self.peers(&term.peers);
            self.under(Condition::OnlyWith(features::AFFINITY_LABEL_KEYS), |this| {
                this.label_keys(&term.peers)
            });
            if !term.peers.topology_key.is_empty() {
                self.label_key(&term.peers.topology_key);
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        for spread in &pod.spread {
            self.spread(spread);
            if !seen.insert((
                spread.peers.topology_key.as_str(),
                spread.when_unsatisfiable.as_str(),
            )) {
                self.add(
                    spread.peers.span,
                    "two spread constraints have the same topologyKey and whenUnsatisfiable",
                    "Remove one of them.",
                );
            }
        }
    }

    fn requirement(&mut self, requirement: &Requirement, operators: &[&str]) {
        let span = requirement.span;
        let values = &requirement.values;
        if requirement.is_field {
            self.one_of(
                "field that nodes are selected by",
                Some(&requirement.key),
                &["metadata.name"],
            );
            self.one_of("operator", Some(&requirement.operator), &operators[..2]);
            if values.len() != 1 {
                self.add(
                    span,
                    "an entry of `matchFields` must have exactly one value",
                    "Give each name a term of its own.",
                );
            }
            return values
                .iter()
                .for_each(|value| self.name("node name", Some(value)));
        }
        self.label_key(&requirement.key);
        self.one_of("operator", Some(&requirement.operator), operators);
        if let Some(operator) = Operator::parse(&requirement.operator)
            .filter(|&operator| !labels::takes(operator, values.len()))
        {
            let (fault, cure) = match operator {
                Operator::In | Operator::NotIn => (
                    "needs at least one value",
                    "List them under `values`, or use Exists or DoesNotExist.",
                ),
                Operator::Exists | Operator::DoesNotExist => {
                    ("takes no values", "Remove `values`, or use In or NotIn.")
                }
                Operator::Gt | Operator::Lt => (
                    "needs exactly one value",
                    "Give it one whole number, in quotes.",
                ),
            };
            self.add(
                requirement.operator.span,
                format!("the operator {} {fault}", requirement.operator),
                cure,
            );
        }
    }

    fn values(&mut self, requirement: &Requirement) {
        if !requirement.is_field {
            requirement
                .values
                .iter()
                .for_each(|value| self.label_value(value));
        }
    }

    pub(super) fn label_selector(&mut self, selector: &LabelSelector) {
        for requirement in &selector.requirements {
            self.requirement(requirement, &Operator::NAMES[..4]);
            self.values(requirement);
        }
    }

    fn peers(&mut self, peers: &Peers) {
        if peers.topology_key.is_empty() {
            self.lacks(
                peers.span,
                "`topologyKey` is missing",
                "Name the node label to group by, such as kubernetes.io/hostname.",
            );
        }
        peers
            .selector
            .iter()
            .chain(&peers.namespace_selector)
            .for_each(|selector| self.label_selector(selector));
        peers
            .namespaces
            .iter()
            .for_each(|namespace| self.name("namespace", Some(namespace)));
    }

    fn label_keys(&mut self, peers: &Peers) {
        for key in peers.match_keys.iter().chain(&peers.mismatch_keys) {
            self.label_key(key);
        }
        if peers.selector.is_none()
            && let Some(key) = peers.match_keys.first().or(peers.mismatch_keys.first())
        {
            self.lacks(
                key.span,
                "label keys are listed without a `labelSelector`",
                "Add one that selects the pods.",
            );
        }
        if let Some(key) = peers
            .match_keys
            .iter()
            .find(|key| peers.mismatch_keys.contains(key))
        {
            self.add(
                key.span,
                format!("`{key}` is in both matchLabelKeys and mismatchLabelKeys"),
                "Remove it from one.",
            );
        }
    }

    /// The API server adds the pod's own value to the selector, and then finds the key there twice.
    /// Before it did that for spread constraints, it refused any key that was in both.
    pub(super) fn keys_selected_twice(&mut self, pod: &Pod) {
        let has_label = |key: &Text| labels::find(&pod.labels, key).is_some();
        for term in &pod.pod_terms {
            self.under(Condition::OnlyWith(features::AFFINITY_LABEL_KEYS), |this| {
                this.key_in_selector(&term.peers, has_label)
            });
        }
        for spread in &pod.spread {
            self.key_in_selector(&spread.peers, has_label);
            self.under(Condition::Unless(features::SPREAD_SELECTOR_MERGE), |this| {
                this.key_in_selector(&spread.peers, |key| !has_label(key))
            });
        }
    }

    fn key_in_selector(&mut self, peers: &Peers, counts: impl Fn(&Text) -> bool) {
        let is_selected = |key: &Text| {
            peers
                .selector
                .iter()
                .flat_map(|selector| &selector.requirements)
                .any(|own| own.key == *key)
        };
        if let Some(key) = peers
            .match_keys
            .iter()
            .find(|key| is_selected(key) && counts(key))
        {
            self.add(
                key.span,
                format!("`{key}` is in both `matchLabelKeys` and the `labelSelector`"),
                "Remove it from one.",
            );
        }
    }

    fn spread(&mut self, spread: &Spread) {
        self.peers(&spread.peers);
        self.label_keys(&spread.peers);
        self.within("maxSkew", Some(spread.max_skew), 1..=i64::MAX);
        self.within("minDomains", spread.min_domains, 1..=i64::MAX);
        self.one_of(
            "value of whenUnsatisfiable",
            Some(&spread.when_unsatisfiable),
            &["DoNotSchedule", "ScheduleAnyway"],
        );
        for policy in [&spread.affinity_policy, &spread.taints_policy] {
            self.one_of("node policy", policy.as_ref(), &["Honor", "Ignore"]);
        }
        if let Some(least) = spread.min_domains
            && spread.when_unsatisfiable == "ScheduleAnyway"
        {
            self.add(
                least.span,
                "`minDomains` needs `whenUnsatisfiable: DoNotSchedule`",
                "Remove it, or change `whenUnsatisfiable`.",
            );
        }
    }
}
