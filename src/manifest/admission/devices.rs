//! A pod's device claims, each with the devices that its requests select.

use super::Context;
use super::scale::Scale;
use crate::fit::Fit;
use crate::manifest::admission::caveats::Cause;
use crate::manifest::admission::{Caveat, Sizes};
use crate::manifest::catalog::Deployed;
use crate::manifest::devices::claim::{ClaimReference, DeviceClaim};
use crate::manifest::devices::index::{ModelSet, Selection};
use crate::manifest::devices::selector::Answer;
use crate::manifest::policies::Part;
use crate::manifest::references::Target;
use crate::manifest::workload::Workload;
use crate::manifest::{Body, Object, features};
use crate::source::Span;

/// How much is known of the devices that a cluster has.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum KnownDevices {
    None,
    /// Those of the ResourceSlices among the manifests.
    Some,
    All,
}

#[derive(Default)]
pub(crate) struct DeviceClaims<'a> {
    pub claims: Vec<Claimed<'a>>,
    pub needs: Vec<DeviceNeed<'a>>,
    /// The resources that it requests and that a DeviceClass surely serves, which is not judged.
    pub served: Vec<&'a str>,
    /// Why more than `claims` decides whether the pod gets its devices.
    pub doubt: Option<&'static str>,
}

pub(crate) struct Claimed<'a> {
    pub reference: &'a ClaimReference,
    pub object: &'a Object,
    pub claim: &'a DeviceClaim,
    /// For each request, its alternatives.
    pub requests: Vec<Vec<Selection<'a>>>,
    /// Other pods use the same devices.
    pub is_shared: bool,
    /// The claim is in the inventory, and in no manifest.
    pub is_in_cluster: bool,
}

/// The least number of a set's devices that each pod has to itself.
pub(crate) struct DeviceNeed<'a> {
    pub set: &'a ModelSet,
    pub count: u64,
    /// The pod's reference to a claim that needs them.
    pub span: Span,
}

impl<'a> DeviceClaims<'a> {
    pub(super) fn new(
        deployed: Deployed<'a>,
        workload: &'a Workload,
        scale: Scale<'_>,
        context: Context<'a>,
    ) -> Self {
        let mut found = Self::default();
        let pod = &workload.pod;
        if pod.device_claims.is_empty() {
            return found;
        }
        let has_one_pod = scale.least == 1 && scale.scaler.is_none() && !workload.per_node;
        for reference in &pod.device_claims {
            let is_template = reference.target == Target::ResourceClaimTemplate;
            let is_repeated = !is_template
                && found
                    .claims
                    .iter()
                    .any(|other| !other.is_of_template() && other.reference.name == reference.name);
            let is_shared = !(is_template
                || has_one_pod
                    && context
                        .devices
                        .has_one_user(deployed.namespace, &reference.name));
            match context
                .catalog
                .find(reference.target, &reference.name, deployed)
            {
                _ if is_repeated => {}
                Some(object) if let Body::DeviceClaim(claim) = &object.body => {
                    let requests = found.select(claim, deployed, context);
                    let is_in_cluster = context
                        .catalog
                        .definitions(reference.target, deployed.namespace, &reference.name)
                        .is_empty();
                    found.claims.push(Claimed {
                        reference,
                        object,
                        claim,
                        requests,
                        is_shared,
                        is_in_cluster,
                    });
                }
                _ => found.doubt = Some("a device claim or its template is not in the input"),
            }
        }
        let not_judged = if context.known_devices == KnownDevices::None {
            Some(
                "it claims a device, and the inventory has no ResourceSlices (add `resourceslices` and `deviceclasses` to the dump)",
            )
        } else if pod.node_name.is_some() {
            Some("it names its node, and only the scheduler allocates devices")
        } else {
            None
        };
        if not_judged.is_some() {
            found
                .claims
                .iter_mut()
                .for_each(|claimed| claimed.requests.clear());
            found.doubt = not_judged;
        }
        if has_quota(deployed, context) {
            found.doubt = found
                .doubt
                .or(Some("a ResourceQuota limits its device claims"));
        }
        found.needs = context
            .devices
            .sets
            .iter()
            .filter_map(|set| found.need_of(set))
            .collect();
        found
    }

    fn select(
        &mut self,
        claim: &'a DeviceClaim,
        user: Deployed<'a>,
        context: Context<'a>,
    ) -> Vec<Vec<Selection<'a>>> {
        let release = context.release;
        let is_served = claim.api.is_some_and(|api| release.surely_has(api.feature))
            && (claim.first_available.is_none()
                || release.surely_has(features::PRIORITIZED_DEVICES));
        if !is_served {
            self.doubt = Some("its device claim depends on the cluster's version or feature gates");
        }
        self.doubt = self.doubt.or(claim.unjudged);
        let mut requests = Vec::new();
        for request in &claim.requests {
            let selections: Vec<_> = request
                .alternatives
                .iter()
                .map(|each| {
                    context.devices.select(
                        each,
                        context.catalog.find(Target::DeviceClass, &each.class, user),
                    )
                })
                .collect();
            self.doubt = self.doubt.or(selections
                .iter()
                .find_map(|selection| doubt(selection, context)));
            // The manifests' slices say nothing of a driver that has none among them.
            if context.known_devices == KnownDevices::Some
                && !selections.iter().all(has_devices_of_class)
            {
                self.doubt = Some("no ResourceSlice in the input has a device of its class");
                continue;
            }
            requests.push(selections);
        }
        requests
    }

    /// A request needs a set's devices if none of its alternatives can do without them.
    fn need_of(&self, set: &'a ModelSet) -> Option<DeviceNeed<'a>> {
        let least = |selection: &Selection<'_>| {
            let models = selection.possible();
            if !models.is_clear() && models.is_subset(&set.models) {
                selection.alternative.amount.least()
            } else {
                0
            }
        };
        let mut need = None;
        for claimed in self.claims.iter().filter(|claimed| !claimed.is_shared) {
            let count = claimed
                .requests
                .iter()
                .filter_map(|request| request.iter().map(least).min())
                .fold(0, u64::saturating_add);
            if count > 0 {
                let total = need.get_or_insert(DeviceNeed {
                    set,
                    count: 0,
                    span: claimed.reference.name.span,
                });
                total.count = total.count.saturating_add(count);
            }
        }
        need
    }

    /// Notes the requests that devices may stand in for. Where the cluster may lack that feature,
    /// they stay requests, under a caveat.
    pub(super) fn serve(&mut self, sizes: &Sizes<'a>, context: Context<'a>) -> Option<Caveat<'a>> {
        let requested = sizes.requests.iter().map(|total| total.resource);
        let served: Vec<_> = requested
            .filter(|resource| context.devices.serves(resource))
            .collect();
        if served.is_empty() {
            return None;
        }
        match context.release.has(features::DEVICES_AS_RESOURCES) {
            Fit::Yes => {
                self.served = served;
                self.doubt = self
                    .doubt
                    .or(Some("a DeviceClass serves a resource that it requests"));
                None
            }
            Fit::Unknown => Some(Caveat::new(Cause::DeviceClass, &[Part::Devices])),
            Fit::No => None,
        }
    }

    pub(crate) fn selections(&self) -> impl Iterator<Item = &Selection<'a>> {
        self.claims
            .iter()
            .flat_map(|claimed| &claimed.requests)
            .flatten()
    }
}

impl Claimed<'_> {
    pub(crate) fn is_of_template(&self) -> bool {
        self.claim.target == Target::ResourceClaimTemplate
    }
}

fn doubt(selection: &Selection<'_>, context: Context<'_>) -> Option<&'static str> {
    let Some((_, class)) = selection.class else {
        return Some("a DeviceClass is not in the input");
    };
    if class
        .api
        .is_some_and(|api| !context.release.surely_has(api.feature))
    {
        Some("its DeviceClass depends on the cluster's version or feature gates")
    } else if selection.failure.is_some() {
        Some("a device selector cannot be evaluated on every device")
    } else if selection.fits.contains(&Fit::Unknown) && !selection.fits.contains(&Fit::Yes) {
        Some("its devices have taints, counters or shared capacity")
    } else {
        None
    }
}

fn has_devices_of_class(selection: &Selection<'_>) -> bool {
    let Some((_, class)) = selection.class else {
        return false;
    };
    let of_class = selection.selectors.iter().take(class.selectors.len());
    selection.fits.indices().any(|model| {
        of_class
            .clone()
            .all(|(_, answers)| answers[model] == Answer::Passes)
    })
}

fn has_quota(deployed: Deployed<'_>, context: Context<'_>) -> bool {
    let limits_devices = |object: &&Object| match &object.body {
        Body::Quota(quota) => quota
            .hard
            .iter()
            .any(|limit| limit.resource.contains(".resource.k8s.io")),
        _ => false,
    };
    context
        .everything
        .all(Target::ResourceQuota, deployed)
        .iter()
        .any(limits_devices)
}
