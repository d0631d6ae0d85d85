//! Resources and ports.

use super::{Faults, finding, types};
use crate::manifest::admission::sizes::{Origin, Side, Sizes};
use crate::manifest::admission::{Admitted, Context};
use crate::manifest::features::{self, Condition};
use crate::manifest::pod::{Container, Pod, Port, Role};
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::{self, Amount, Resources};
use crate::manifest::version::Release;
use crate::manifest::workload::Form;
use crate::rules::{Finding, explain};
use crate::words;

/// Huge pages need a CPU or memory figure beside them. A bare Pod may get that from a LimitRange, and a template may not.
pub(crate) fn huge_pages_alone(admitted: &Admitted<'_>, context: Context<'_>) -> Option<Finding> {
    let is_pod = admitted.deployed.object.meta.kind == "Pod";
    if admitted.spec.form != Form::Whole || (is_pod && admitted.may_get_other_defaults(context)) {
        return None;
    }
    let sizes = &admitted.sizes;
    let containers = sizes
        .containers
        .iter()
        .filter(|(container, _)| !container.resources.open);
    let of_pod = context
        .release
        .surely_has(features::POD_LEVEL_RESOURCES)
        .then_some(&sizes.pod);
    containers
        .map(|(_, figures)| figures)
        .chain(of_pod)
        .find_map(|figures| {
            let mut all = figures
                .requests
                .iter()
                .chain(&figures.limits)
                .filter(|figure| is_pod || matches!(figure.origin, Origin::Stated));
            let pages = all
                .clone()
                .find(|figure| resources::is_huge_pages(figure.resource))?;
            let what = format!(
                "{} asks for huge pages, and for neither CPU nor memory",
                explain::holder(pages.container)
            );
            (!all.any(|figure| matches!(figure.resource, "cpu" | "memory")))
                .then(|| finding(pages.span, &what, "Add a CPU or memory request beside it."))
        })
}

/// Whether the API server validates the pod only after a LimitRange has filled in its limits.
fn is_defaulted_first(kind: &str, release: Release<'_>) -> bool {
    kind == "Pod"
        || (kind == "StatefulSet" && !release.surely_has(features::VALIDATED_STATEFUL_SETS))
}

/// For a pod that [`is_defaulted_first`].
pub(super) fn requests_without_limit(
    admitted: &Admitted<'_>,
    context: Context<'_>,
) -> Vec<Finding> {
    let kind = &admitted.deployed.object.meta.kind;
    if admitted.spec.form != Form::Whole || !is_defaulted_first(kind, context.release) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for (container, figures) in &admitted.sizes.containers {
        let unlimited = unlimited(&container.resources)
            .filter(|request| figures.get(Side::Limit, &request.resource).is_none());
        findings.extend(unlimited.map(needs_a_limit));
    }
    if !admitted.may_get_other_defaults(context) {
        return findings;
    }
    let in_doubt = |finding: Finding| {
        finding.unproved_because("A LimitRange may supply the limit, so this is only a warning.")
    };
    findings.into_iter().map(in_doubt).collect()
}

/// Requests for devices and huge pages that have no limit beside them.
fn unlimited(resources: &Resources) -> impl Iterator<Item = &Amount> {
    resources.requests.iter().filter(|request| {
        !resources.open
            && !resources::can_overcommit(&request.resource)
            && resources::find(&resources.limits, &request.resource).is_none()
    })
}

fn needs_a_limit(request: &Amount) -> Finding {
    let Amount { resource, text, .. } = request;
    finding(
        resource.span,
        &format!("{resource} has a request and no limit"),
        "It needs an equal limit:",
    )
    .snippet(["limits:", &format!("  {resource}: {text}")])
}

impl Faults {
    pub(super) fn containers(&mut self, pod: &Pod, kind: &str) {
        for container in &pod.containers {
            container
                .resources
                .all()
                .for_each(|amount| self.amount(amount));
            match kind {
                "Pod" => {}
                "StatefulSet" => self.under(
                    Condition::OnlyWith(features::VALIDATED_STATEFUL_SETS),
                    |this| this.limits(&container.resources),
                ),
                _ => self.limits(&container.resources),
            }
        }
        self.under(Condition::OnlyWith(features::POD_LEVEL_RESOURCES), |this| {
            this.pod_level(&pod.resources)
        });
        pod.overhead.iter().for_each(|amount| self.amount(amount));
        if let Some(overhead) = pod.overhead.first()
            && pod.runtime_class.is_none()
        {
            self.lacks(
                overhead.resource.span,
                "`overhead` is set without a RuntimeClass",
                "Remove it: admission sets it from the RuntimeClass.",
            );
        }
        let mut taken = rustc_hash::FxHashSet::default();
        for (place, container) in pod.containers.iter().enumerate() {
            // An init container's ports, a sidecar's too, are held only against each other.
            let alone = (container.role != Role::Main).then_some(place);
            self.port_names(container);
            for port in &container.ports {
                // The API server does not hold init containers to the host's network.
                self.port(port, pod.host_network && container.role == Role::Main);
                let Some(host) = port
                    .on_host(pod.host_network)
                    .filter(|host| host.value > Some(0))
                else {
                    continue;
                };
                if !taken.insert((alone, host.value, port.protocol(), port.host_ip.as_deref())) {
                    self.add(
                        host.span,
                        format!(
                            "host port {} is taken twice in one pod",
                            host.value.unwrap_or(0)
                        ),
                        "Remove one, or change its number or protocol.",
                    );
                }
            }
        }
    }

    fn amount(&mut self, amount: &Amount) {
        let name = &amount.resource;
        let text = &amount.text;
        if !resources::is_schedulable(name) || !crate::manifest::names::is_label_key(name) {
            let guess = words::did_you_mean(
                name,
                resources::OF_CONTAINERS
                    .into_iter()
                    .chain(["nvidia.com/gpu"]),
            );
            let cure = format!(
                "A container asks for cpu, memory, ephemeral-storage, huge pages, or a name with a prefix. {guess}"
            );
            return self.add(name.span, format!("`{name}` is not a valid resource"), cure);
        }
        let page = name
            .strip_prefix("hugepages-")
            .map(|size| Quantity::parse(size).filter(|&size| size > Quantity::ZERO));
        match amount.quantity {
            None if text.known().is_some() => self.push(types::no_quantity(text.span, text)),
            Some(quantity) if quantity < Quantity::ZERO => self.add(
                text.span,
                format!("`{name}` is negative"),
                "It must be 0 or more.",
            ),
            Some(quantity) if resources::is_extended(name) && !quantity.is_whole() => {
                self.add(
                    text.span,
                    format!("`{name}` is {text}, which is not a whole number"),
                    "A device cannot be split.",
                );
            }
            Some(quantity)
                if page.is_some_and(|page| {
                    page.is_none_or(|page| {
                        quantity.as_scheduled(name).millis() % page.millis() != 0
                    })
                }) =>
            {
                self.add(
                    text.span,
                    format!("{text} is not a whole number of {name}"),
                    "Ask for a multiple of the page size.",
                );
            }
            _ => {}
        }
    }

    fn limits(&mut self, resources: &Resources) {
        if self.settled.fields {
            unlimited(resources).for_each(|request| self.push(needs_a_limit(request)));
        }
    }

    fn pod_level(&mut self, resources: &Resources) {
        self.limits(resources);
        for amount in resources.all() {
            self.amount(amount);
            let name = amount.resource.as_str();
            if resources::is_schedulable(name)
                && !matches!(name, "cpu" | "memory")
                && !resources::is_huge_pages(name)
            {
                self.add(
                    amount.resource.span,
                    format!("{name} cannot be set for the pod as a whole"),
                    "Move it to a container's `resources`.",
                );
            }
        }
    }

    pub(super) fn clashes(&mut self, pod: &Pod) {
        for clash in Sizes::new(pod, &[], &[]).clashes() {
            let resource = clash.bound.resource;
            let bound = clash.bound.quantity.unwrap_or_default();
            let side = explain::side(clash.side);
            let bound_side = explain::side(clash.bound_side);
            let Some(part) = clash.greater.parts.iter().max_by_key(|part| part.quantity) else {
                continue;
            };
            let (relation, cure) = match resources::can_overcommit(resource) {
                false if clash.side == Side::Request && clash.bound_side == Side::Limit => (
                    "differs from",
                    "For this resource the two must be equal.".to_owned(),
                ),
                _ => (
                    "exceeds",
                    format!(
                        "Lower the {side}, or raise {}'s {bound_side}.",
                        explain::holder(clash.bound.container)
                    ),
                ),
            };
            let whose = if clash.bound.container.is_some() {
                "its"
            } else {
                "the pod's"
            };
            let what = format!(
                "the {side} of {} {relation} {whose} {bound_side} of {}",
                explain::sum(&clash.greater),
                bound.show(resource)
            );
            let is_of_pod = clash.bound.container.is_none();
            let condition = is_of_pod.then_some(Condition::OnlyWith(features::POD_LEVEL_RESOURCES));
            self.push(
                finding(part.span, &what, &cure)
                    .notes([explain::origin(&clash.bound, clash.bound_side)])
                    .under(condition),
            );
        }
    }

    fn port(&mut self, port: &Port, host_network: bool) {
        self.within("containerPort", Some(port.container), 1..=65535);
        self.within("hostPort", port.host, 1..=65535);
        self.one_of("protocol", port.protocol.as_ref(), &["TCP", "UDP", "SCTP"]);
        let differs = |host: &crate::manifest::pod::Number| {
            host.value
                .zip(port.container.value)
                .is_some_and(|(host, own)| host != own)
        };
        if let Some(host) = port.host.filter(|host| host_network && differs(host)) {
            self.add(
                host.span,
                "with hostNetwork, `hostPort` must equal `containerPort`",
                "Remove `hostPort`, or make the two equal.",
            );
        }
    }

    fn port_names(&mut self, container: &Container) {
        let mut seen = rustc_hash::FxHashSet::default();
        for name in container
            .ports
            .iter()
            .filter_map(|port| port.name.as_ref())
            .filter(|name| name.known().is_some())
        {
            if !crate::manifest::names::is_port_name(name) {
                self.add(name.span, format!("`{name}` is not a valid port name"), "A port's name has up to 15 lower-case letters, digits and single hyphens, and at least one letter.");
            } else if !seen.insert(name.as_str()) {
                self.add(
                    name.span,
                    format!("two ports of {} are named {name}", container.described()),
                    "Rename one.",
                );
            }
        }
    }
}
