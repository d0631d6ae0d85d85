//! The parts of a pod that decide whether and where it runs, as they are written.

mod affinity;
mod container;

pub(crate) use affinity::{Peers, PodTerm, Preference, Spread};
pub(crate) use container::{Container, Port, Role};
use rustc_hash::FxHashSet;

use super::labels::{Label, NodeSelector, Requirement, Value};
use super::references::{self, Reference};
use super::resources::{Amount, Resources};
use super::security::{self, Violation};
use super::storage::Claim;
use super::taint::Toleration;
use crate::manifest::devices::claim::ClaimReference;
use crate::source::Span;
use crate::yaml::{Node, Text};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// Labels that controllers add, with one value for each revision or Job.
pub(crate) const REVISION_LABELS: [&str; 7] = [
    "pod-template-hash",
    "controller-revision-hash",
    "rollouts-pod-template-hash",
    "job-name",
    "controller-uid",
    "batch.kubernetes.io/job-name",
    "batch.kubernetes.io/controller-uid",
];
/// Labels that controllers add, with one value for each pod.
const POD_LABELS: [&str; 3] = [
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
];

#[derive(Debug, Default)]
pub(crate) struct Pod {
    pub labels: Vec<Label>,
    /// Something else adds labels.
    pub labels_open: bool,
    /// An annotation keeps Fargate's profiles from taking it.
    pub is_for_ec2: bool,
    /// Nothing, if they are not known.
    pub annotations: Option<Vec<Label>>,
    pub node_name: Option<Text>,
    pub node_selector: Vec<Requirement>,
    pub node_affinity: Option<NodeSelector>,
    pub preferences: Vec<Preference>,
    pub pod_terms: Vec<PodTerm>,
    pub spread: Vec<Spread>,
    pub tolerations: Vec<Toleration>,
    pub tolerations_open: bool,
    /// Init containers first.
    pub containers: Vec<Container>,
    pub resources: Resources,
    pub overhead: Vec<Amount>,
    pub host_network: bool,
    pub has_deadline: bool,
    pub priority: Option<Number>,
    pub priority_class: Option<Text>,
    pub preemption_policy: Option<Text>,
    pub runtime_class: Option<Text>,
    pub scheduler: Option<Text>,
    /// It has a scheduling gate.
    pub is_gated: bool,
    /// It belongs to a group of pods that is scheduled as one.
    pub is_in_group: bool,
    pub os: Option<Text>,
    pub device_claims: Vec<ClaimReference>,
    pub claim_names: Vec<Text>,
    /// Claims that are made and deleted with the pod.
    pub ephemeral_claims: Vec<Claim>,
    pub references: Vec<Reference>,
    pub violations: Vec<Violation>,
    /// The first placeholder in a field that scheduling reads.
    pub placeholder: Option<Span>,
}

/// An integer field that is present. It has no value if it holds a placeholder or another type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    pub value: Option<i64>,
    pub span: Span,
}

impl Number {
    pub(crate) fn read(node: Node<'_>) -> Option<Self> {
        let value = node
            .present()?
            .integer()
            .and_then(|value| value.try_into().ok());
        Some(Self {
            value,
            span: node.place(),
        })
    }

    /// Go reads a missing integer as zero.
    fn read_or_zero(node: Node<'_>, parent: Node<'_>) -> Self {
        Self::read(node).unwrap_or(Self {
            value: Some(0),
            span: parent.place(),
        })
    }

    pub(crate) fn count(self) -> Option<u64> {
        self.value?.try_into().ok()
    }
}

impl Pod {
    /// `field` gives each field of the pod's spec, wherever the object keeps it.
    pub(crate) fn read<'a>(metadata: Node<'a>, field: impl Fn(&str) -> Node<'a>) -> Self {
        Self::with_claim_templates(metadata, field, metadata.absent())
    }

    /// The pod of a StatefulSet that has these `volumeClaimTemplates`.
    pub(super) fn with_claim_templates<'a>(
        metadata: Node<'a>,
        field: impl Fn(&str) -> Node<'a>,
        claim_templates: Node<'a>,
    ) -> Self {
        let affinity = field("affinity");
        let tolerations = field("tolerations");
        let volumes = kept_volumes(field("volumes"), claim_templates);
        let labels = metadata.get("labels");
        let annotations = metadata.get("annotations");
        let node_affinity = affinity.get("nodeAffinity");
        let init = field("initContainers");
        let main = field("containers");
        let claim_names = volumes
            .clone()
            .map(|volume| volume.at("persistentVolumeClaim.claimName"));
        let ephemeral = volumes
            .clone()
            .filter_map(|volume| volume.at("ephemeral.volumeClaimTemplate").present());
        let placing = [
            "nodeName",
            "nodeSelector",
            "affinity",
            "tolerations",
            "topologySpreadConstraints",
            "resources",
        ];
        let sizes = init
            .items()
            .chain(main.items())
            .map(|container| container.get("resources"));
        let mut references = references::used(volumes.clone(), init.items().chain(main.items()));
        // Every namespace has a default account.
        let account = field("serviceAccountName")
            .text()
            .or(field("serviceAccount").text())
            .filter(|name| *name != "default");
        references.extend(account.map(|name| Reference {
            target: references::Target::ServiceAccount,
            name,
        }));
        Self {
            labels: Label::sorted(labels),
            labels_open: labels.is_placeholder()
                || labels.entries().any(|entry| entry.key().is_placeholder()),
            is_for_ec2: annotations.get("eks.amazonaws.com/compute-type").is("ec2"),
            annotations: (metadata.exists() && !annotations.is_placeholder())
                .then(|| Label::list(annotations)),
            node_name: field("nodeName").text(),
            node_selector: Label::list(field("nodeSelector"))
                .into_iter()
                .map(Requirement::equals)
                .collect(),
            node_affinity: NodeSelector::read(node_affinity.get(REQUIRED)),
            preferences: node_affinity
                .get(PREFERRED)
                .items()
                .map(Preference::read)
                .collect(),
            pod_terms: PodTerm::list(affinity.get("podAffinity"))
                .chain(PodTerm::list(affinity.get("podAntiAffinity")))
                .collect(),
            spread: mappings(field("topologySpreadConstraints"))
                .map(Spread::read)
                .collect(),
            tolerations: Toleration::list(tolerations),
            tolerations_open: tolerations.placeholder().is_some(),
            containers: Container::list(init, Role::Init)
                .chain(Container::list(main, Role::Main))
                .collect(),
            resources: Resources::read(field("resources")),
            overhead: Amount::list(field("overhead")),
            host_network: field("hostNetwork").is_true(),
            has_deadline: field("activeDeadlineSeconds").exists(),
            priority: Number::read(field("priority")),
            priority_class: field("priorityClassName").text(),
            preemption_policy: field("preemptionPolicy").text(),
            runtime_class: field("runtimeClassName").text(),
            scheduler: field("schedulerName")
                .text()
                .filter(|name| *name != "default-scheduler"),
            is_gated: field("schedulingGates").children().next().is_some(),
            is_in_group: field("schedulingGroup").or(field("workloadRef")).exists(),
            os: field("os").get("name").text(),
            device_claims: ClaimReference::list(field("resourceClaims")),
            claim_names: claim_names.filter_map(Node::text).collect(),
            ephemeral_claims: ephemeral.map(Claim::read).collect(),
            references,
            violations: security::violations(metadata, &field, volumes),
            placeholder: placing
                .into_iter()
                .map(&field)
                .chain(sizes)
                .find_map(Node::placeholder),
        }
    }

    /// Adds the labels that the API server gives a Job's template.
    pub(super) fn name_its_job(&mut self, name: &Text) {
        if name.known().is_none() {
            return;
        }
        for key in ["job-name", "batch.kubernetes.io/job-name"] {
            if let Err(place) = self
                .labels
                .binary_search_by(|label| label.key.as_str().cmp(key))
            {
                self.labels.insert(
                    place,
                    Label {
                        key: Text::new(key, name.span),
                        value: name.clone(),
                        span: name.span,
                    },
                );
            }
        }
    }

    pub(crate) fn label(&self, key: &str) -> Value<'_> {
        match Value::of(&self.labels, key) {
            Value::Absent
                if self.labels_open
                    || REVISION_LABELS.contains(&key)
                    || POD_LABELS.contains(&key) =>
            {
                Value::Unknown
            }
            value => value,
        }
    }

    pub(crate) fn required_affinity(&self) -> impl Iterator<Item = &Peers> + Clone {
        self.pod_terms
            .iter()
            .filter(|term| !term.is_anti && term.weight.is_none())
            .map(|term| &term.peers)
    }

    pub(crate) fn required_anti_affinity(&self) -> impl Iterator<Item = &Peers> + Clone {
        self.pod_terms
            .iter()
            .filter(|term| term.is_anti && term.weight.is_none())
            .map(|term| &term.peers)
    }

    pub(crate) fn required_spread(&self) -> impl Iterator<Item = &Spread> + Clone {
        self.spread
            .iter()
            .filter(|spread| spread.when_unsatisfiable == "DoNotSchedule")
    }

    pub(crate) fn all_peers(&self) -> impl Iterator<Item = &Peers> {
        self.pod_terms
            .iter()
            .map(|term| &term.peers)
            .chain(self.spread.iter().map(|spread| &spread.peers))
    }

    /// Every test of a node's labels, required or preferred.
    pub(crate) fn node_requirements(&self) -> impl Iterator<Item = &Requirement> {
        let preferred = self
            .preferences
            .iter()
            .flat_map(|preference| &preference.term.requirements);
        self.node_selector
            .iter()
            .chain(
                self.node_affinity
                    .iter()
                    .flat_map(NodeSelector::requirements),
            )
            .chain(preferred)
    }

    pub(crate) fn amounts(&self) -> impl Iterator<Item = &Amount> {
        self.containers
            .iter()
            .flat_map(|container| container.resources.all())
            .chain(self.resources.all())
    }
}

/// The items of a list, less those that are still placeholders.
fn mappings(list: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    list.items().filter(|item| item.str().is_none())
}

/// A StatefulSet's controller drops each volume that has the name of a claim template.
pub(super) fn kept_volumes<'a>(
    volumes: Node<'a>,
    claim_templates: Node<'a>,
) -> impl Iterator<Item = Node<'a>> + Clone {
    let replaced: FxHashSet<_> = claim_templates
        .items()
        .filter_map(|claim| claim.at("metadata.name").str())
        .collect();
    volumes.items().filter(move |volume| {
        replaced.is_empty()
            || !volume
                .get("name")
                .str()
                .is_some_and(|name| replaced.contains(name))
    })
}
