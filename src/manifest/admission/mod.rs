//! A workload's pod as the scheduler gets it: after defaulting, and after what admission adds.

pub(crate) mod limit_range;
pub(crate) mod mounts;
pub(crate) mod quota;
pub(crate) mod scale;
pub(crate) mod sizes;

use mounts::{Mount, Supply};
use scale::Scale;
use sizes::Sizes;

use super::catalog::{Catalog, Deployed};
use super::labels::Requirement;
use super::lifetime::Lifetime;
use super::pod::Pod;
use super::policy::{LimitRange, Namespace, PriorityClass, RuntimeClass};
use super::references::Target;
use super::workload::{Form, Workload};
use super::{Body, Object};
use crate::manifest::ObjectId;
use crate::manifest::version::Release;

/// What a workload is admitted among.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    /// What may be relied on.
    pub catalog: &'a Catalog<'a>,
    /// All that was seen, to tell whether something is missing.
    pub everything: &'a Catalog<'a>,
    /// The kinds of which the cluster has none but those in `everything`.
    pub listed: &'a [Target],
    /// Whether the PodNodeSelector plugin is on.
    pub selects_by_namespace: bool,
    pub release: Release<'a>,
    /// Whatever is open must be read in the pods' favour.
    pub is_for_proof: bool,
}

impl Context<'_> {
    /// Whether every object of the kind is to be seen in full, and not only by its name.
    pub(crate) fn knows_all(&self, target: Target) -> bool {
        self.listed.contains(&target) && !self.everything.has_bare_names(target)
    }
    pub(crate) fn lacks(&self, target: Target, namespace: &str, name: &str) -> bool {
        self.listed.contains(&target)
            && !crate::yaml::is_placeholder(name)
            && !self.everything.has(target, namespace, name)
    }
}

/// A node selector that a namespace or a RuntimeClass puts on the pod.
#[derive(Clone, Copy)]
pub(crate) struct Added<'a> {
    pub requirement: &'a Requirement,
    pub by: &'a Object,
    /// The DaemonSet controller knows of it, and makes no pod for a node that fails it.
    pub foreseen: bool,
}

pub(crate) struct Admitted<'a> {
    pub deployed: Deployed<'a>,
    /// The workload as it is written.
    pub spec: &'a Workload,
    pub pod: &'a Pod,
    pub namespace: Option<&'a Namespace>,
    pub added: Vec<Added<'a>>,
    pub runtime: Option<&'a RuntimeClass>,
    /// It may have tolerations that are not to be seen.
    pub tolerations_open: bool,
    pub limit_ranges: Vec<(&'a Object, &'a LimitRange)>,
    pub sizes: Sizes<'a>,
    /// Nothing, if its class is not known.
    pub priority: Option<i64>,
    /// The priority that admission gives it, whatever it states.
    pub given_priority: Option<i64>,
    pub priority_class: Option<&'a str>,
    pub preempts: bool,
    pub mounts: Vec<Mount<'a>>,
    /// The claims that exist already for a StatefulSet's pods, each with the pod's ordinal.
    pub premade: Vec<(u64, Mount<'a>)>,
    pub scale: Scale<'a>,
    /// Its pods hold their room for good.
    pub is_lasting: bool,
    /// Why the pod is not known in full.
    pub doubt: Option<&'static str>,
}

impl<'a> Admitted<'a> {
    pub(crate) fn new(
        deployed: Deployed<'a>,
        workload: &'a Workload,
        context: Context<'a>,
    ) -> Self {
        let pod = &workload.pod;
        let find = |target, name| context.catalog.find(target, name, deployed);
        let namespace =
            find(Target::Namespace, deployed.namespace).and_then(|object| match &object.body {
                Body::Namespace(namespace) => Some((object, &**namespace)),
                _ => None,
            });
        let runtime = pod
            .runtime_class
            .as_ref()
            .and_then(|name| find(Target::RuntimeClass, name))
            .and_then(|object| match &object.body {
                Body::RuntimeClass(class) => Some((object, &**class)),
                _ => None,
            });
        let unknown_runtime = pod.runtime_class.is_some() && runtime.is_none();
        let limit_ranges = limit_range::applying(deployed, workload, context);
        let overhead = runtime.map_or(&pod.overhead, |(_, class)| &class.overhead);
        let mounts = mounts::resolve(deployed, workload, context);
        let scale = Scale::new(deployed, workload, context);
        let (priority_class, class) = priority_class(deployed, pod, context);
        let built_in = PriorityClass::BUILT_IN
            .iter()
            .find(|(name, _)| Some(*name) == priority_class)
            .map(|&(_, value)| value);
        let stated = pod.priority.and_then(|priority| priority.value);
        let unknown_volume = mounts.len() < pod.claim_names.len()
            || mounts
                .iter()
                .any(|mount| matches!(mount.supply, Supply::Unknown));
        let doubts = [
            (
                workload.form == Form::Fragment,
                "only a fragment of the pod is there",
            ),
            (pod.placeholder.is_some(), "a value is a placeholder"),
            (
                pod.containers
                    .iter()
                    .any(|container| container.resources.open),
                "its resources are not known in full",
            ),
            (
                workload.validation.unjudged.is_some(),
                workload.validation.unjudged.unwrap_or_default(),
            ),
            (unknown_runtime, "its RuntimeClass is not in the input"),
            (unknown_volume, "a claim or volume is not in the input"),
        ];
        Self {
            deployed,
            spec: workload,
            pod,
            namespace: namespace.map(|(_, namespace)| namespace),
            added: added(namespace, runtime, context.selects_by_namespace),
            runtime: runtime.map(|(_, class)| class),
            tolerations_open: pod.tolerations_open
                || unknown_runtime
                || matches!(workload.form, Form::Fragment | Form::Values),
            sizes: Sizes::new(pod, &limit_ranges, overhead),
            limit_ranges,
            priority: class
                .and_then(|class| class.value)
                .or(built_in)
                .or(stated)
                .or(priority_class.is_none().then_some(0)),
            given_priority: class
                .and_then(|class| class.value)
                .or(built_in)
                .or(priority_class.is_none().then_some(0)),
            priority_class,
            preempts: class.is_none_or(|class| class.preempts),
            mounts,
            premade: mounts::premade(deployed, workload, scale.least, context),
            scale,
            is_lasting: !workload.is_transient()
                || (workload.lifetime == Lifetime::Open && !context.is_for_proof),
            doubt: doubts
                .into_iter()
                .find(|(holds, _)| *holds)
                .map(|(_, doubt)| doubt),
        }
    }

    pub(crate) fn id(&self) -> ObjectId {
        let meta = &self.deployed.object.meta;
        ObjectId {
            kind: meta.kind.to_string(),
            namespace: self.deployed.namespace.to_owned(),
            name: meta.name.to_string(),
        }
    }

    /// Two selectors on one key with different values, one of them from admission, which then refuses the pod.
    pub(crate) fn selector_clash(&self) -> Option<(&'a Requirement, Added<'a>)> {
        self.added.iter().enumerate().find_map(|(index, &added)| {
            let mut earlier = self.pod.node_selector.iter().chain(
                self.added[..index]
                    .iter()
                    .map(|earlier| earlier.requirement),
            );
            let wanted = added.requirement.values[0].known()?;
            let differs =
                |own: &&Requirement| own.values[0].known().is_some_and(|value| value != wanted);
            Some((
                earlier.find(|own| own.key == added.requirement.key && differs(own))?,
                added,
            ))
        })
    }

    /// Whether a LimitRange that may not be relied on could supply what the pod omits.
    pub(crate) fn may_get_other_defaults(&self, context: Context<'a>) -> bool {
        context
            .everything
            .names(Target::LimitRange, self.deployed.namespace)
            .len()
            > self.limit_ranges.len()
    }

    /// Whether it takes the other's place when both cannot run.
    pub(crate) fn displaces(&self, other: &Self) -> bool {
        self.preempts
            && self
                .priority
                .zip(other.priority)
                .is_some_and(|(own, theirs)| own > theirs)
    }
}

fn added<'a>(
    namespace: Option<(&'a Object, &'a Namespace)>,
    runtime: Option<(&'a Object, &'a RuntimeClass)>,
    selects_by_namespace: bool,
) -> Vec<Added<'a>> {
    let of_namespace = namespace.into_iter().flat_map(|(by, own)| {
        [
            (by, &own.node_selector, false),
            (by, &own.project_selector, true),
        ]
    });
    let lists = of_namespace
        .filter(|&(_, _, is_openshift)| is_openshift || selects_by_namespace)
        .chain(runtime.map(|(by, class)| (by, &class.node_selector, false)));
    lists
        .flat_map(|(by, list, foreseen)| {
            list.iter().map(move |requirement| Added {
                requirement,
                by,
                foreseen,
            })
        })
        .collect()
}

/// The class that the pod names, or else the global default of least value.
fn priority_class<'a>(
    deployed: Deployed<'a>,
    pod: &'a Pod,
    context: Context<'a>,
) -> (Option<&'a str>, Option<&'a PriorityClass>) {
    let class_of = |object: &'a Object| match &object.body {
        Body::PriorityClass(class) => Some((object.meta.name.as_str(), class)),
        _ => None,
    };
    if let Some(name) = &pod.priority_class {
        let class = context
            .catalog
            .find(Target::PriorityClass, name, deployed)
            .and_then(class_of);
        return (Some(name), class.map(|(_, class)| class));
    }
    let classes = context
        .catalog
        .all(Target::PriorityClass, deployed)
        .into_iter()
        .filter_map(class_of);
    classes
        .filter(|(_, class)| class.is_default)
        .min_by_key(|(_, class)| class.value)
        .unzip()
}
