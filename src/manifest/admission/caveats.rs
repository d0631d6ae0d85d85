//! The parts of a pod that may be changed, or judged by other rules, before it gets a node. No proof
//! rests on such a part.

use crate::fit::Fit;
use crate::manifest::Object;
use crate::manifest::features::{self, Feature};
use crate::manifest::labels::Requirement;
use crate::manifest::mutation::Mutation;
use crate::manifest::pod::{Pod, Role};
use crate::manifest::policies::{Effect, Part, PolicyRule};
use crate::manifest::version::Release;
use crate::manifest::workload::Workload;
use crate::source::Span;
use crate::yaml::Text;

/// Profiles of kube-scheduler that GKE adds. They differ only in their scores.
const LIKE_THE_DEFAULT: [&str; 2] = [
    "gke.io/optimize-utilization-scheduler",
    "gke.io/default-scheduler",
];

pub(crate) struct Caveat<'a> {
    pub parts: Vec<Part>,
    /// The keys of the nodeSelector that are meant. Nothing stands for all.
    selector_keys: Option<Vec<&'a str>>,
    pub cause: Cause<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Cause<'a> {
    /// A mutating policy, and where it says what it does.
    Policy(&'a Object, Span),
    /// A mutation in the config that may or may not apply, or that has another value for a key.
    Mutation(Span),
    Scheduler(&'a Text),
    Queue,
    /// One of GKE's, whose nodes the inventory may lack.
    ComputeClass(&'a Text),
    /// It may serve an extended resource that the pod requests.
    DeviceClass,
    /// The cluster may lack it.
    Feature(&'static Feature),
}

impl<'a> Caveat<'a> {
    pub(super) fn new(cause: Cause<'a>, parts: &[Part]) -> Self {
        Self {
            parts: parts.to_vec(),
            selector_keys: None,
            cause,
        }
    }

    pub(super) fn of_mutation(mutation: &'a Mutation) -> Option<Self> {
        let selector = mutation
            .node_selector
            .first()
            .map(|first| (Part::NodeSelector, first.span));
        let toleration = mutation
            .tolerations
            .first()
            .map(|first| (Part::Tolerations, first.span));
        let (_, span) = selector.or(toleration)?;
        Some(Self {
            parts: selector
                .into_iter()
                .chain(toleration)
                .map(|(part, _)| part)
                .collect(),
            selector_keys: Some(
                mutation
                    .node_selector
                    .iter()
                    .map(|added| added.key.as_str())
                    .collect(),
            ),
            cause: Cause::Mutation(span),
        })
    }

    /// Whether a webhook keeps the pod's own value or overwrites it is not stated.
    pub(super) fn of_key(added: &'a Requirement) -> Self {
        Self {
            selector_keys: Some(vec![&added.key]),
            ..Self::new(Cause::Mutation(added.span), &[Part::NodeSelector])
        }
    }

    pub(crate) fn covers_key(&self, key: &str) -> bool {
        self.parts.contains(&Part::NodeSelector)
            && self
                .selector_keys
                .as_ref()
                .is_none_or(|keys| keys.contains(&key))
    }

    /// Why the pod is checked only in part, if this could take a node away from it.
    pub(super) fn doubt(&self) -> Option<&'static str> {
        let only_widens = self
            .parts
            .iter()
            .all(|part| matches!(part, Part::Tolerations | Part::Security));
        match self.cause {
            Cause::Policy(..) if only_widens => None,
            Cause::Policy(..) => Some(
                "a mutating policy may change where it goes (state its effect under `mutations:`)",
            ),
            Cause::Mutation(_) => Some("it is not known what the config's `mutations` make of it"),
            Cause::Scheduler(_) => Some("another scheduler places it"),
            Cause::Queue => Some("Kueue decides when and where it runs"),
            // The finding on the field gives the reason.
            Cause::Feature(_) | Cause::ComputeClass(_) | Cause::DeviceClass => None,
        }
    }
}

/// Those that follow from the workload's own fields.
pub(super) fn of_workload<'a>(workload: &'a Workload, release: Release<'_>) -> Vec<Caveat<'a>> {
    let pod = &workload.pod;
    let mut caveats = Vec::new();
    if workload.is_queued {
        caveats.push(Caveat::new(Cause::Queue, &[Part::Replicas]));
    }
    // The kubelet still holds a pod to its selectors, its ports, and the node's CPU and memory.
    if let Some(name) = &pod.scheduler
        && pod.node_name.is_none()
        && !LIKE_THE_DEFAULT.contains(&name.as_str())
    {
        caveats.push(Caveat::new(
            Cause::Scheduler(name),
            &[
                Part::Tolerations,
                Part::OtherPods,
                Part::Devices,
                Part::Volumes,
            ],
        ));
    }
    for (feature, part, is_used) in VERSIONED {
        if release.has(feature) != Fit::Yes && is_used(pod) {
            caveats.push(Caveat::new(Cause::Feature(feature), &[part]));
        }
    }
    caveats
}

/// A feature, the part of a pod that it decides, and whether a pod uses it.
type Versioned = (&'static Feature, Part, fn(&Pod) -> bool);

const VERSIONED: [Versioned; 4] = [
    (features::POD_LEVEL_RESOURCES, Part::Resources, |pod| {
        pod.resources.all().next().is_some()
    }),
    (features::SIDECARS, Part::Resources, |pod| {
        pod.containers
            .iter()
            .any(|container| container.role == Role::Sidecar)
    }),
    (features::AFFINITY_LABEL_KEYS, Part::OtherPods, |pod| {
        pod.pod_terms
            .iter()
            .any(|term| !term.peers.match_keys.is_empty() || !term.peers.mismatch_keys.is_empty())
    }),
    (features::SIDECAR_HOST_PORTS, Part::HostPorts, |pod| {
        let sidecars = pod
            .containers
            .iter()
            .filter(|container| container.role == Role::Sidecar);
        sidecars
            .flat_map(|sidecar| &sidecar.ports)
            .any(|port| port.on_host(pod.host_network).is_some())
    }),
];

/// `stated` are the parts of which the config's `mutations` say what the policies do.
pub(super) fn of_policies<'a>(
    rules: &[(&'a Object, &'a PolicyRule)],
    stated: &[Part],
) -> Vec<Caveat<'a>> {
    let mut caveats = Vec::new();
    for &(policy, rule) in rules {
        let Effect::Mutates(changes) = &rule.effect else {
            continue;
        };
        let parts: Vec<_> = changes
            .parts
            .iter()
            .copied()
            .filter(|part| !stated.contains(part))
            .collect();
        if !parts.is_empty() {
            let selector_keys = changes
                .selector_keys
                .as_ref()
                .map(|keys| keys.iter().map(String::as_str).collect());
            caveats.push(Caveat {
                parts,
                selector_keys,
                cause: Cause::Policy(policy, rule.span),
            });
        }
    }
    caveats
}
