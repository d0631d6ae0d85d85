//! Resources and ports.

use super::{Faults, finding, types};
use crate::manifest::admission::sizes::{Origin, Side, Sizes};
use crate::manifest::admission::{Admitted, Context};
use crate::manifest::pod::{Container, Pod, Port, Role};
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::{self, Amount, Resources};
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
    containers
        .map(|(_, figures)| figures)
        .chain([&sizes.pod])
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

impl Faults {
    pub(super) fn containers(&mut self, pod: &Pod) {
        pod.amounts().for_each(|amount| self.amount(amount));
        for resources in pod
            .containers
            .iter()
            .map(|container| &container.resources)
            .chain([&pod.resources])
        {
            self.resources(resources);
        }
        let is_pod_level =
            |name: &str| matches!(name, "cpu" | "memory") || resources::is_huge_pages(name);
        for amount in pod.resources.all().filter(|amount| {
            resources::is_schedulable(&amount.resource) && !is_pod_level(&amount.resource)
        }) {
            self.add(
                amount.resource.span,
                format!("{} cannot be set for the pod as a whole", amount.resource),
                "Move it to a container's `resources`.",
            );
        }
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

    fn resources(&mut self, resources: &Resources) {
        if resources.open {
            return;
        }
        let is_unlimited = |request: &&Amount| {
            !resources::can_overcommit(&request.resource)
                && resources::find(&resources.limits, &request.resource).is_none()
        };
        for Amount { resource, text, .. } in resources.requests.iter().filter(is_unlimited) {
            let what = format!("{resource} has a request and no limit");
            if self.settled.fields {
                self.push(
                    super::finding(resource.span, &what, "It needs an equal limit:")
                        .snippet(["limits:", &format!("  {resource}: {text}")]),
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
            self.push(
                finding(part.span, &what, &cure)
                    .notes([explain::origin(&clash.bound, clash.bound_side)]),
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
            let is_word = crate::manifest::names::is_subdomain(name)
                && !name.contains('.')
                && !name.contains("--");
            if !is_word || name.len() > 15 || !name.contains(char::is_alphabetic) {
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
