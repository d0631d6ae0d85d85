//! A workload's pod as the scheduler gets it: after defaulting, and after what admission adds.

mod additions;
pub(crate) mod attachments;
pub(crate) mod caveats;
pub(crate) mod devices;
pub(crate) mod limit_range;
pub(crate) mod mounts;
pub(crate) mod platform;
pub(crate) mod quota;
pub(crate) mod scale;
pub(crate) mod sizes;
pub(crate) mod volume_index;

use additions::Additions;
pub(crate) use additions::{Added, AddedBy};
use attachments::Attachments;
use caveats::Caveat;
use mounts::Mount;
use scale::Scale;
use sizes::Sizes;
use volume_index::VolumeIndex;

use super::catalog::{Catalog, Deployed};
use super::labels::Requirement;
use super::lifetime::Lifetime;
use super::pod::Pod;
use super::policies::{self, Part, Policies};
use super::policy::{LimitRange, Namespace, PriorityClass, RuntimeClass};
use super::references::Target;
use super::taint::Toleration;
use super::version::Release;
use super::workload::{Form, Workload};
use super::{Body, Object, ObjectId};
use crate::manifest::admission::devices::{DeviceClaims, KnownDevices};
use crate::manifest::devices::index::DeviceIndex;
use crate::manifest::names;

/// What a workload is admitted among.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    /// What may be relied on.
    pub catalog: &'a Catalog<'a>,
    /// All that was seen, to tell whether something is missing.
    pub everything: &'a Catalog<'a>,
    /// The volumes among all that was seen.
    pub volumes: &'a VolumeIndex<'a>,
    pub policies: &'a Policies<'a>,
    pub devices: &'a DeviceIndex<'a>,
    pub known_devices: KnownDevices,
    /// The kinds of which the cluster has none but those in `everything`.
    pub listed: &'a [Target],
    pub plugins: Plugins,
    pub platform: Option<&'a platform::Platform>,
    pub release: Release<'a>,
    /// Some node attaches only so many volumes.
    pub has_volume_limits: bool,
    /// Whatever is open must be read in the pods' favour.
    pub is_for_proof: bool,
}

/// Admission plugins that are off upstream and often on: whether each is on, if that is known.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Plugins {
    pub extended_resource_toleration: Option<bool>,
    pub pod_node_selector: Option<bool>,
    pub pod_toleration_restriction: Option<bool>,
    /// The ResourceQuota plugin admits a pod of a system PriorityClass only under a quota for that class, as on GKE.
    pub limits_critical_pods: bool,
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

pub(crate) struct Admitted<'a> {
    pub deployed: Deployed<'a>,
    /// The workload as it is written.
    pub spec: &'a Workload,
    pub pod: &'a Pod,
    pub namespace: Option<&'a Namespace>,
    pub added: Vec<Added<'a>>,
    pub added_tolerations: Vec<&'a Toleration>,
    /// Its namespace's defaults, if it is not known whether the plugin that adds them is on.
    pub possible_tolerations: &'a [Toleration],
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
    pub attachments: Vec<Attachments<'a>>,
    pub devices: DeviceClaims<'a>,
    /// The claims that exist already for a StatefulSet's pods, each with the pod's ordinal.
    pub premade: Vec<(u64, Mount<'a>)>,
    pub scale: Scale<'a>,
    /// Its pods hold their room for good.
    pub is_lasting: bool,
    pub caveats: Vec<Caveat<'a>>,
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
        let mut additions = Additions::default();
        let mut namespace = None;
        if let Some(object) = find(Target::Namespace, deployed.namespace)
            && let Body::Namespace(own) = &object.body
        {
            additions.add_namespace(object, own, context);
            namespace = Some(&**own);
        }
        let mut runtime = None;
        if let Some(object) = pod
            .runtime_class
            .as_ref()
            .and_then(|name| find(Target::RuntimeClass, name))
            && let Body::RuntimeClass(class) = &object.body
        {
            additions.add_runtime_class(object, class);
            runtime = Some(&**class);
        }
        additions.add_mutations(
            &context.policies.mutations(deployed.namespace, pod),
            deployed.namespace,
            pod,
        );
        let rules = context.policies.matching(deployed, pod, namespace);
        let mut caveats = caveats::of_workload(workload, context.release);
        caveats.append(&mut additions.caveats);
        caveats.extend(
            context
                .platform
                .and_then(|platform| platform.caveat(pod, namespace)),
        );
        caveats.extend(caveats::of_policies(&rules, &additions.stated));

        let limit_ranges = limit_range::applying(deployed, workload, context);
        let overhead = runtime.map_or(&pod.overhead, |class| &class.overhead);
        let mounts = mounts::resolve(deployed, workload, context);
        let scale = Scale::new(deployed, workload, context);
        let sizes = Sizes::new(pod, &limit_ranges, overhead);
        let mut devices = DeviceClaims::new(deployed, workload, scale, context);
        caveats.extend(devices.serve(&sizes, context));
        let (priority_class, class) = priority_class(deployed, pod, context);
        let built_in = PriorityClass::BUILT_IN
            .iter()
            .find(|(name, _)| Some(*name) == priority_class)
            .map(|&(_, value)| value);
        let of_class = class.and_then(|class| class.value).or(built_in);
        let without_class = priority_class.is_none().then_some(0);
        // Kueue, and whatever else lifts a gate, may add tolerations first.
        let gets_tolerations = workload.is_queued
            || pod.is_gated
            || (pod.runtime_class.is_some() && runtime.is_none());
        let mut admitted = Self {
            deployed,
            spec: workload,
            pod,
            namespace,
            added: additions.selectors,
            added_tolerations: additions.tolerations,
            possible_tolerations: additions.possible_tolerations,
            runtime,
            tolerations_open: pod.tolerations_open
                || gets_tolerations
                || matches!(workload.form, Form::Fragment | Form::Values),
            sizes,
            devices,
            limit_ranges,
            priority: of_class
                .or(pod.priority.and_then(|stated| stated.value))
                .or(without_class),
            given_priority: of_class.or(without_class),
            priority_class,
            preempts: class.is_none_or(|class| class.preempts),
            attachments: attachments::count(deployed, workload, &mounts, scale, context),
            mounts,
            premade: mounts::premade(deployed, workload, scale.least, context),
            scale,
            is_lasting: !workload.is_transient()
                || (workload.lifetime == Lifetime::Open && !context.is_for_proof),
            caveats,
            doubt: None,
        };
        let is_denied =
            policies::may_deny(&rules).then_some("a ValidatingAdmissionPolicy may refuse it");
        admitted.doubt = admitted
            .unseen()
            .or(admitted.unjudged(context))
            .or(is_denied);
        admitted
    }

    /// What of the pod is not to be seen.
    fn unseen(&self) -> Option<&'static str> {
        let pod = self.pod;
        let states_priority = pod.priority.is_some() || pod.preemption_policy.is_some();
        first_that_holds([
            (
                self.spec.form == Form::Fragment,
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
                pod.runtime_class.is_some() && self.runtime.is_none(),
                "its RuntimeClass is not in the input",
            ),
            (
                states_priority && self.given_priority.is_none() && !self.spec.is_live,
                "it states a priority, and its PriorityClass is not in the input",
            ),
            (
                mounts::is_any_unknown(pod, &self.mounts),
                "a claim or volume is not in the input",
            ),
        ])
    }

    /// What could keep the pod out, and is not judged.
    fn unjudged(&self, context: Context<'_>) -> Option<&'static str> {
        let pod = self.pod;
        let has_whitelist = self
            .namespace
            .is_some_and(|namespace| namespace.restricts_tolerations);
        let own = first_that_holds([
            (
                pod.is_gated,
                "a scheduling gate holds it until something lifts the gate",
            ),
            (
                self.spec.is_managed_elsewhere,
                "another controller manages the Job",
            ),
            (
                has_unreadable_preference(pod),
                "a preferred node affinity has a value on which the scheduler's scoring fails",
            ),
            (
                pod.is_in_group,
                "it is scheduled together with a group of pods",
            ),
            (
                has_whitelist && context.plugins.pod_toleration_restriction != Some(false),
                "its namespace allows only some tolerations",
            ),
            (
                mounts::compete_for_volumes(&self.mounts),
                "several of its claims must find existing volumes on one node",
            ),
            (
                self.mounts.iter().any(|mount| mount.has_unknown_capacity),
                "a CSI driver publishes its capacity, and the inventory has no CSIStorageCapacity",
            ),
        ]);
        self.caveats
            .iter()
            .find_map(Caveat::doubt)
            .or(own)
            .or(self.devices.doubt)
            .or(self.spec.validation.unjudged)
    }

    pub(crate) fn id(&self) -> ObjectId {
        let meta = &self.deployed.object.meta;
        ObjectId {
            kind: meta.kind.to_string(),
            namespace: self.deployed.namespace.to_owned(),
            name: meta.name.to_string(),
        }
    }

    /// The first caveat on any of these parts.
    pub(crate) fn caveat_on(&self, parts: &[Part]) -> Option<&Caveat<'a>> {
        self.caveats
            .iter()
            .find(|caveat| caveat.parts.iter().any(|part| parts.contains(part)))
    }

    /// Two selectors on one key with different values, one of them from admission, which then
    /// refuses the pod.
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

/// The API server takes such a term. Scoring then fails whenever more than one node passes the filters.
fn has_unreadable_preference(pod: &Pod) -> bool {
    let mut requirements = pod
        .preferences
        .iter()
        .flat_map(|preference| &preference.term.requirements);
    requirements.any(|requirement| {
        requirement.has_no_integer()
            || (requirement.column() != names::NODE_NAME
                && requirement
                    .values
                    .iter()
                    .any(|value| !names::is_label_value(value)))
    })
}

fn first_that_holds<const N: usize>(reasons: [(bool, &'static str); N]) -> Option<&'static str> {
    reasons
        .into_iter()
        .find(|(holds, _)| *holds)
        .map(|(_, reason)| reason)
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
        .possible_defaults(Target::PriorityClass, deployed)
        .into_iter()
        .filter_map(class_of);
    classes
        .filter(|(_, class)| class.is_default)
        .min_by_key(|(_, class)| class.value)
        .unzip()
}
