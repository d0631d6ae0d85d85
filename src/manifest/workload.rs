//! Objects that make pods: how many, for how long, and how they are replaced.

use super::Head;
use super::assumed::Assumed;
use super::custom::Operated;
use super::labels::{Label, LabelSelector, Requirement};
use super::lifetime::{Lifetime, Phase};
use super::names::is_label_value;
use super::pod::{Number, Pod, Role};
use super::resources::Basis;
use super::storage::Claim;
use super::validation::{self, Validation};
use crate::manifest::stage::Stage;
use crate::source::Span;
use crate::yaml::{Kind, Node, Text};

#[derive(Debug, Default)]
pub(crate) struct Workload {
    pub pod: Pod,
    pub form: Form,
    /// Its kind is one of Kubernetes' own, and not an operator's of the same name.
    pub is_builtin: bool,
    /// Where in its object this is, if the object can hold several.
    pub part: String,
    /// One pod for each node, as from a DaemonSet.
    pub per_node: bool,
    /// Absent means one.
    pub replicas: Option<Number>,
    pub lifetime: Lifetime,
    pub phase: Phase,
    /// It makes no pods for now: it is suspended, paused, or left to another controller.
    pub suspended: bool,
    /// A Job whose `managedBy` names another controller.
    pub is_managed_elsewhere: bool,
    /// It has the label of a Kueue queue.
    pub is_queued: bool,
    pub stage: Stage,
    /// That of a StatefulSet's first pod.
    pub first_ordinal: u64,
    /// It was read back from a cluster, and so has been through admission.
    pub is_live: bool,
    /// The kind and name of the controller that made this object.
    pub owner: Option<(Text, Text)>,
    pub selector: Option<LabelSelector>,
    pub rollout: Option<Rollout>,
    pub claim_templates: Vec<Claim>,
    /// The first thing that is missing for the API server to take it, with the place that lacks it.
    pub gap: Option<(&'static str, Span)>,
    pub validation: Validation,
    /// An `apiVersion` that is no longer served, with the one that is.
    pub retired_version: Option<(Text, &'static str)>,
    pub operated: Option<Box<Operated>>,
    pub assumed: Option<Box<Assumed>>,
}

/// How much of the final pod the manifest shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Form {
    #[default]
    Whole,
    /// An operator builds the pod, keeping what is written here.
    Custom,
    /// Something else is merged with it, and may override any of it.
    Fragment,
    /// Helm values, which the chart may use as it likes.
    Values,
}

/// A rolling update.
#[derive(Debug)]
pub(crate) struct Rollout {
    pub surge: Option<Portion>,
    pub unavailable: Option<Portion>,
    /// `rollingUpdate` is set although the strategy is `Recreate`.
    pub contradicts_recreate: Option<Span>,
}

/// A number of pods, or a percentage of them.
#[derive(Debug)]
pub(crate) struct Portion {
    pub text: Text,
    pub number: Option<u64>,
    pub is_percent: bool,
}

/// The groups that serve a kind, its current version, and the path to its pod template.
pub(crate) fn builtin(group: &str, kind: &str) -> Option<(&'static str, &'static str)> {
    match (group, kind) {
        ("", "Pod") => Some(("v1", "")),
        ("", "ReplicationController") => Some(("v1", "spec.template")),
        ("apps" | "extensions", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") => {
            Some(("apps/v1", "spec.template"))
        }
        ("batch", "Job") => Some(("batch/v1", "spec.template")),
        ("batch", "CronJob") => Some(("batch/v1", "spec.jobTemplate.spec.template")),
        _ => None,
    }
}

pub(crate) const KINDS: [&str; 8] = [
    "Pod",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ReplicationController",
    "Job",
    "CronJob",
];

/// Whether an object has containers where a built-in workload keeps them.
pub(crate) fn has_workload_shape(root: Node<'_>) -> bool {
    let specs = [
        "spec",
        "spec.template.spec",
        "spec.jobTemplate.spec.template.spec",
    ];
    root.get("metadata").exists()
        && specs
            .iter()
            .any(|path| root.at(path).get("containers").exists())
}

impl Workload {
    pub(crate) fn read(head: Head<'_>) -> Option<Self> {
        let (version, template_path) = builtin(head.group, head.kind)?;
        let root = head.root;
        let spec = head.root.get("spec");
        let template = root.at(template_path);
        let pod_spec = template.get("spec");
        let is_job = matches!(head.kind, "Job" | "CronJob");
        let job = spec.at("jobTemplate.spec").or(spec);
        let owner = root
            .at("metadata.ownerReferences")
            .items()
            .find(|owner| owner.get("controller").boolean() != Some(false));
        let is_managed_elsewhere = job
            .get("managedBy")
            .str()
            .is_some_and(|name| name != "kubernetes.io/job-controller");
        // A Job is handed to Kueue suspended, and Kueue starts it.
        let is_job_suspended = job.get("suspend").is_true() && !is_queued(root);
        let is_suspended =
            is_job_suspended || (head.kind == "CronJob" && spec.get("suspend").is_true());
        let mut workload = Self {
            pod: Pod::with_claim_templates(
                template.get("metadata"),
                |field| pod_spec.get(field),
                spec.get("volumeClaimTemplates"),
            ),
            validation: validation::of_workload(head, template),
            is_builtin: true,
            per_node: head.kind == "DaemonSet",
            replicas: if is_job {
                parallelism(job)
            } else {
                Number::read(spec.get("replicas"))
            },
            lifetime: Lifetime::read(head, pod_spec),
            phase: Phase::read(head),
            is_live: is_live(root),
            suspended: is_managed_elsewhere || spec.get("paused").is_true() || is_suspended,
            is_managed_elsewhere,
            stage: Stage::read(head),
            first_ordinal: Number::read(spec.at("ordinals.start"))
                .and_then(Number::count)
                .unwrap_or(0),
            owner: owner.and_then(|owner| owner.get("kind").text().zip(owner.get("name").text())),
            selector: selector(head.kind, spec.get("selector")),
            rollout: Rollout::read(head.kind, spec),
            claim_templates: spec
                .get("volumeClaimTemplates")
                .items()
                .map(Claim::read)
                .collect(),
            retired_version: root
                .get("apiVersion")
                .text()
                .filter(|used| used.known().is_some_and(|used| used != version))
                .zip(Some(version)),
            ..Self::default()
        };
        if head.kind == "Job" && !spec.get("manualSelector").is_true() {
            // A longer name is refused as such, and not again as a label.
            let name = root.at("metadata.name").text();
            if let Some(name) = name.filter(|name| is_label_value(name)) {
                workload.pod.name_its_job(&name);
            }
        }
        workload.pod.is_in_group |= is_job && job.get("scheduling").exists();
        workload.gap = workload.first_gap(head, pod_spec);
        if workload.gap.is_some() || has_patch_directive(root) {
            workload.merged_as(Form::Fragment);
        }
        Some(workload)
    }

    fn first_gap(&self, head: Head<'_>, pod_spec: Node<'_>) -> Option<(&'static str, Span)> {
        let spec = head.root.get("spec").or(head.root.get("kind"));
        let containers = &self.pod.containers;
        if containers
            .iter()
            .all(|container| container.role != Role::Main)
        {
            return Some(("containers", pod_spec.or(spec).place()));
        }
        if let Some(container) = containers.iter().find(|container| !container.has_image) {
            return Some(("image", container.name.span));
        }
        let needs_selector = head.api_version == "apps/v1" && self.selector.is_none();
        let needs_schedule = head.kind == "CronJob" && !spec.get("schedule").exists();
        needs_selector
            .then_some("selector")
            .or(needs_schedule.then_some("schedule"))
            .map(|field| (field, spec.place()))
    }

    /// Marks it as something that is merged with more. A selector key or a resource with no value then removes it.
    pub(crate) fn merged_as(&mut self, form: Form) {
        self.form = form;
        self.assumed = None;
        self.pod
            .node_selector
            .retain(|requirement| requirement.values[0].span != requirement.span);
        for container in &mut self.pod.containers {
            container
                .resources
                .requests
                .retain(|amount| !amount.text.is_empty() && amount.basis != Basis::OperatorDefault);
            container
                .resources
                .limits
                .retain(|amount| !amount.text.is_empty());
        }
    }

    /// Its pods end by themselves, or may.
    pub(crate) fn is_transient(&self) -> bool {
        self.lifetime != Lifetime::Lasting
    }

    /// The stated number of pods, if it is known.
    pub(crate) fn count(&self) -> Option<u64> {
        self.replicas.map_or(Some(1), Number::count)
    }
}

/// Whether the object was read back from a cluster.
pub(super) fn is_live(root: Node<'_>) -> bool {
    root.at("metadata.uid").exists() || root.get("status").entries().next().is_some()
}

pub(super) fn is_queued(root: Node<'_>) -> bool {
    let places = [
        "metadata.labels",
        "metadata.annotations",
        "spec.template.metadata.labels",
        "spec.jobTemplate.metadata.labels",
    ];
    places
        .iter()
        .any(|path| root.at(path).get("kueue.x-k8s.io/queue-name").exists())
}

/// Such as `$patch: delete`.
fn has_patch_directive(root: Node<'_>) -> bool {
    root.get("$patch").exists() || root.at("spec.$patch").exists()
}

/// A Job never runs more pods at once than it has completions.
fn parallelism(job: Node<'_>) -> Option<Number> {
    let none_wanted =
        Number::read(job.get("completions")).filter(|completions| completions.value == Some(0));
    let parallelism = Number::read(job.get("parallelism")).or(none_wanted)?;
    Some(
        Number::read(job.get("completions"))
            .filter(|completions| completions.value < parallelism.value)
            .unwrap_or(parallelism),
    )
}

fn selector(kind: &str, node: Node<'_>) -> Option<LabelSelector> {
    if kind != "ReplicationController" {
        return LabelSelector::read(node);
    }
    let requirements: Vec<_> = Label::list(node)
        .into_iter()
        .map(Requirement::equals)
        .collect();
    (!requirements.is_empty()).then(|| LabelSelector {
        requirements,
        span: node.place(),
        open: false,
    })
}

impl Rollout {
    fn read(kind: &str, spec: Node<'_>) -> Option<Self> {
        let strategy = match kind {
            "Deployment" => spec.get("strategy"),
            "DaemonSet" => spec.get("updateStrategy"),
            _ => return None,
        };
        let rolling = strategy.get("rollingUpdate");
        let contradicts_recreate =
            (strategy.get("type").is("Recreate") && rolling.exists()).then(|| rolling.place());
        let rolls = !strategy.is_placeholder()
            && strategy
                .get("type")
                .text()
                .is_none_or(|name| name == "RollingUpdate");
        (rolls || contradicts_recreate.is_some()).then(|| Self {
            surge: Portion::read(rolling.get("maxSurge")),
            unavailable: Portion::read(rolling.get("maxUnavailable")),
            contradicts_recreate,
        })
    }

    /// For a Deployment: how many extra pods may start, and how many may be missing.
    pub(crate) fn allowance(&self, replicas: u64) -> Option<(u64, u64)> {
        let hundredths = |portion: &Option<Portion>| match portion {
            None => Some(replicas.saturating_mul(25)),
            Some(portion) => Some(portion.number?.saturating_mul(if portion.is_percent {
                replicas
            } else {
                100
            })),
        };
        let surge = hundredths(&self.surge)?.div_ceil(100);
        let unavailable = hundredths(&self.unavailable)? / 100;
        // The controller lets one pod go rather than stand still.
        Some((
            surge,
            if surge == 0 {
                unavailable.max(1)
            } else {
                unavailable
            },
        ))
    }
}

impl Portion {
    fn read(node: Node<'_>) -> Option<Self> {
        let text = node.text()?;
        let is_percent = node.kind() == Kind::String;
        let number = if is_percent {
            text.strip_suffix('%')
                .and_then(|digits| digits.parse().ok())
        } else {
            Number::read(node)?.count()
        };
        Some(Self {
            text,
            number,
            is_percent,
        })
    }
}
