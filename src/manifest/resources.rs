//! Requests and limits as they are written.

use super::quantity::Quantity;
use crate::yaml::{Kind, Node, Text};

/// In one list. The rest count as unknown, which keeps sums from costing resources times resources.
const MOST_RESOURCES: usize = 256;

/// One line of a resource list.
#[derive(Clone, Debug)]
pub(crate) struct Amount {
    pub resource: Text,
    pub text: Text,
    /// Nothing for a placeholder, or for text that is no quantity.
    pub quantity: Option<Quantity>,
    pub basis: Basis,
}

/// How an amount follows from the text at its span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Basis {
    #[default]
    Stated,
    /// An operator supplies it, since the text has none.
    OperatorDefault,
    /// An operator works it out from the text.
    Derived,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Resources {
    pub requests: Vec<Amount>,
    pub limits: Vec<Amount>,
    /// Something else may still fill in what is missing here.
    pub open: bool,
}

pub(crate) fn quantity(node: Node<'_>) -> Option<Quantity> {
    match node.kind() {
        Kind::Null => Some(Quantity::ZERO),
        Kind::Integer => node.integer().map(Quantity::from_units),
        Kind::Float => Quantity::parse(&node.str()?.replace('_', "")),
        _ => Quantity::parse(node.str()?),
    }
}

impl Amount {
    pub(crate) fn read(entry: Node<'_>) -> Self {
        Self {
            resource: entry.key().text_or_empty(),
            text: entry.text_or_empty(),
            quantity: quantity(entry),
            basis: Basis::Stated,
        }
    }

    pub(crate) fn list(node: Node<'_>) -> Vec<Self> {
        node.entries()
            .filter(|entry| !entry.key().is_placeholder())
            .take(MOST_RESOURCES)
            .map(Self::read)
            .collect()
    }
}

impl Resources {
    pub(crate) fn read(node: Node<'_>) -> Self {
        let requests = node.get("requests");
        let limits = node.get("limits");
        let open = [node, requests, limits]
            .into_iter()
            .any(|part| part.is_placeholder() || part.entries().nth(MOST_RESOURCES).is_some());
        Self {
            requests: Amount::list(requests),
            limits: Amount::list(limits),
            open,
        }
    }

    pub(super) fn remove(&mut self, resource: &str) {
        self.requests.retain(|amount| amount.resource != resource);
        self.limits.retain(|amount| amount.resource != resource);
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Amount> + Clone {
        self.requests.iter().chain(&self.limits)
    }
}

pub(crate) fn find<'a>(amounts: &'a [Amount], resource: &str) -> Option<&'a Amount> {
    amounts.iter().find(|amount| amount.resource == resource)
}

pub(crate) fn is_huge_pages(resource: &str) -> bool {
    resource.starts_with("hugepages-")
}

pub(crate) fn is_bytes(resource: &str) -> bool {
    resource.ends_with("memory") || resource.ends_with("storage") || resource.contains("hugepages-")
}

/// A resource of a device plugin or an operator, such as `nvidia.com/gpu`.
pub(crate) fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

/// Whether a request may be lower than its limit.
pub(crate) fn can_overcommit(resource: &str) -> bool {
    !is_extended(resource) && !is_huge_pages(resource)
}

/// Kubernetes' own name for the resource that counts a CSI driver's volumes on a node.
pub(crate) fn attachments_of(driver: &str) -> String {
    format!("{ATTACHMENTS}{driver}")
}

/// The driver, if the resource is one of [`attachments_of`].
pub(crate) fn attached_by(resource: &str) -> Option<&str> {
    resource.strip_prefix(ATTACHMENTS)
}

const ATTACHMENTS: &str = "attachable-volumes-csi-";

/// The name under which some of a node's devices are counted, such as those "of class gpu". No real
/// resource has a space in its name.
pub(crate) fn devices(which: &str) -> String {
    format!("{DEVICES}{which}")
}

/// Which devices, if the resource is one of [`devices`].
pub(crate) fn which_devices(resource: &str) -> Option<&str> {
    resource.strip_prefix(DEVICES)
}

const DEVICES: &str = "devices ";

/// "2500m CPU", "4Gi memory", "1 nvidia.com/gpu", "2 volumes of ebs.csi.aws.com".
pub(crate) fn described(quantity: Quantity, resource: &str) -> String {
    let count = |noun| crate::words::count(quantity.holds(Quantity::ONE), noun);
    if let Some(driver) = attached_by(resource) {
        format!("{} of {driver}", count("volume"))
    } else if let Some(which) = which_devices(resource) {
        format!("{} {which}", count("device"))
    } else {
        format!("{} {}", quantity.show(resource), noun(resource))
    }
}

pub(crate) fn noun(resource: &str) -> &str {
    match resource {
        "cpu" => "CPU",
        "pods" => "pod slots",
        other if attached_by(other).is_some() => "room for volumes",
        other => other,
    }
}

pub(crate) const OF_CONTAINERS: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// Whether a container may ask for it.
pub(crate) fn is_schedulable(resource: &str) -> bool {
    OF_CONTAINERS.contains(&resource) || is_huge_pages(resource) || resource.contains('/')
}
