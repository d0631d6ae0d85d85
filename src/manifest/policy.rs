//! Objects that change, limit or scale the pods of others.

use super::labels::{Label, Requirement, Value};
use super::pod::Number;
use super::resources::Amount;
use super::taint::Toleration;
use crate::yaml::{Node, Text};

#[derive(Debug)]
pub(crate) struct Namespace {
    pub labels: Vec<Label>,
    /// From the annotation that Kubernetes' PodNodeSelector plugin reads.
    pub node_selector: Vec<Requirement>,
    /// From OpenShift's annotation, which its DaemonSet controller honours too.
    pub project_selector: Vec<Requirement>,
    /// From the annotation that the PodTolerationRestriction plugin reads.
    pub default_tolerations: Vec<Toleration>,
    /// It has that plugin's list of the tolerations that are allowed.
    pub restricts_tolerations: bool,
}

impl Namespace {
    /// The API server gives every namespace its name under this key.
    pub(crate) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

    /// A label of the namespace called `name`, whose object may not be to be seen.
    pub(crate) fn label<'a>(namespace: Option<&'a Self>, name: &'a str, key: &str) -> Value<'a> {
        match namespace {
            _ if crate::yaml::is_placeholder(name) => Value::Unknown,
            _ if key == Self::NAME_LABEL => Value::Is(name),
            Some(namespace) => Value::of(&namespace.labels, key),
            None => Value::Unknown,
        }
    }

    pub(crate) fn read(root: Node<'_>) -> Self {
        let annotations = root.at("metadata.annotations");
        let defaults = annotations
            .get("scheduler.alpha.kubernetes.io/defaultTolerations")
            .embedded();
        let selector = |annotation| {
            let node = annotations.get(annotation);
            let text = |part: &str| Text::new(part.trim(), node.span());
            let pairs = node
                .str()
                .unwrap_or_default()
                .split(',')
                .filter_map(|pair| pair.split_once('='));
            pairs
                .map(|(key, value)| {
                    Requirement::equals(Label {
                        key: text(key),
                        value: text(value),
                        span: node.place(),
                    })
                })
                .collect()
        };
        Self {
            labels: Label::sorted(root.at("metadata.labels")),
            node_selector: selector("scheduler.alpha.kubernetes.io/node-selector"),
            project_selector: selector("openshift.io/node-selector"),
            default_tolerations: defaults
                .map(|list| Toleration::list(list.root()))
                .unwrap_or_default(),
            restricts_tolerations: annotations
                .get("scheduler.alpha.kubernetes.io/tolerationsWhitelist")
                .text()
                .is_some(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct LimitRange(pub Vec<Limits>);

#[derive(Debug)]
pub(crate) struct Limits {
    /// Container, Pod or PersistentVolumeClaim.
    pub applies_to: Text,
    pub min: Vec<Amount>,
    pub max: Vec<Amount>,
    pub default: Vec<Amount>,
    pub default_request: Vec<Amount>,
    pub max_ratio: Vec<Amount>,
}

impl LimitRange {
    pub(crate) fn read(root: Node<'_>) -> Self {
        let limits = |item: Node<'_>| Limits {
            applies_to: item.get("type").text_or_empty(),
            min: Amount::list(item.get("min")),
            max: Amount::list(item.get("max")),
            default: Amount::list(item.get("default")),
            default_request: Amount::list(item.get("defaultRequest")),
            max_ratio: Amount::list(item.get("maxLimitRequestRatio")),
        };
        Self(root.at("spec.limits").items().map(limits).collect())
    }

    pub(crate) fn on<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Limits> {
        self.0
            .iter()
            .filter(move |limits| limits.applies_to == kind)
    }
}

#[derive(Debug)]
pub(crate) struct Quota {
    pub hard: Vec<Amount>,
    /// Each scope as a requirement whose key is the scope's name.
    pub scopes: Vec<Requirement>,
}

impl Quota {
    pub(crate) fn read(root: Node<'_>) -> Self {
        use super::labels::Operator;
        let spec = root.get("spec");
        let plain = spec.get("scopes").items().map(|scope| {
            Requirement::new(
                scope.text_or_empty(),
                Operator::Exists,
                Vec::new(),
                scope.span(),
            )
        });
        let selected = spec
            .at("scopeSelector.matchExpressions")
            .items()
            .map(|item| {
                let operator = item
                    .get("operator")
                    .str()
                    .and_then(Operator::parse)
                    .filter(|known| !matches!(known, Operator::Gt | Operator::Lt));
                let scope = Requirement::new(
                    item.get("scopeName").text_or_empty(),
                    Operator::In,
                    item.get("values").texts(),
                    item.place(),
                );
                Requirement {
                    test: operator,
                    ..scope
                }
            });
        Self {
            hard: Amount::list(spec.get("hard")),
            scopes: plain.chain(selected).collect(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct RuntimeClass {
    pub has_scheduling: bool,
    pub node_selector: Vec<Requirement>,
    pub tolerations: Vec<Toleration>,
    pub overhead: Vec<Amount>,
}

impl RuntimeClass {
    pub(crate) fn read(root: Node<'_>) -> Self {
        Self {
            has_scheduling: root.get("scheduling").present().is_some(),
            node_selector: Label::list(root.at("scheduling.nodeSelector"))
                .into_iter()
                .map(Requirement::equals)
                .collect(),
            tolerations: Toleration::list(root.at("scheduling.tolerations")),
            overhead: Amount::list(root.at("overhead.podFixed")),
        }
    }
}

#[derive(Debug)]
pub(crate) struct PriorityClass {
    pub value: Option<i64>,
    pub is_default: bool,
    pub preempts: bool,
}

impl PriorityClass {
    pub(crate) const BUILT_IN: [(&str, i64); 2] = [
        ("system-cluster-critical", 2_000_000_000),
        ("system-node-critical", 2_000_001_000),
    ];

    pub(crate) fn read(root: Node<'_>) -> Self {
        Self {
            value: Number::read(root.get("value")).and_then(|number| number.value),
            is_default: root.get("globalDefault").is_true(),
            preempts: !root.get("preemptionPolicy").is("Never"),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Autoscaler {
    pub target_kind: String,
    /// Whether that kind is one of Kubernetes' own, if its `apiVersion` is stated.
    pub targets_builtin: Option<bool>,
    pub target: Text,
    pub min: Number,
    pub max: Option<Number>,
    /// Whether it starts a workload that has no replicas. An HPA does not.
    pub wakes: bool,
}

impl Autoscaler {
    pub(crate) fn horizontal(root: Node<'_>) -> Self {
        Self::read(root, "minReplicas", 1, "maxReplicas")
    }

    pub(crate) fn keda(root: Node<'_>) -> Self {
        let mut scaler = Self {
            wakes: true,
            ..Self::read(root, "minReplicaCount", 0, "maxReplicaCount")
        };
        // While no trigger is active, it goes below its minimum.
        if let Some(idle) = Number::read(root.at("spec.idleReplicaCount")) {
            scaler.max = scaler.max.or(Some(scaler.min));
            scaler.min = idle;
        }
        let note = |name| root.at("metadata.annotations").get(name);
        let held = note("autoscaling.keda.sh/paused-replicas");
        if !held.exists() && !note("autoscaling.keda.sh/paused").is("true") {
            return scaler;
        }
        // Paused, it keeps the stated number, or else whatever there was.
        let min = Number {
            value: held.str().and_then(|count| count.parse().ok()),
            span: held.or(root).place(),
        };
        Self {
            min,
            max: None,
            ..scaler
        }
    }

    fn read(root: Node<'_>, min: &str, default_min: i64, max: &str) -> Self {
        let spec = root.get("spec");
        let target = root.at("spec.scaleTargetRef");
        let kind = target.get("kind").str().unwrap_or("Deployment");
        let api_version = target.get("apiVersion").text();
        let group = api_version
            .as_ref()
            .and_then(|stated| stated.known()?.split_once('/'));
        Self {
            target_kind: kind.to_owned(),
            targets_builtin: group
                .map(|(group, _)| super::workload::builtin(group, kind).is_some()),
            target: target.get("name").text_or_empty(),
            min: Number::read(spec.get(min)).unwrap_or(Number {
                value: Some(default_min),
                span: target.place(),
            }),
            max: Number::read(spec.get(max)),
            wakes: false,
        }
    }
}
