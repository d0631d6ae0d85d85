//! The syntax of label keys and values, and the labels that Kubernetes itself sets.

pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";
pub(crate) const OS: &str = "kubernetes.io/os";
pub(crate) const ARCH: &str = "kubernetes.io/arch";
pub(crate) const ZONE: &str = "topology.kubernetes.io/zone";
/// GKE's label and taint on the nodes of a ComputeClass.
pub(crate) const COMPUTE_CLASS: &str = "cloud.google.com/compute-class";
pub(crate) const REGION: &str = "topology.kubernetes.io/region";
pub(crate) const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
/// Stands for a node's name where a label key is expected. No label can be spelt so.
pub(crate) const NODE_NAME: &str = "node name";

/// Deprecated labels that nodes still carry, each beside its successor.
pub(crate) const BETA_LABELS: [(&str, &str); 5] = [
    ("beta.kubernetes.io/os", OS),
    ("beta.kubernetes.io/arch", ARCH),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE),
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
];

/// The label that has taken a retired one's place.
pub(crate) fn successor(key: &str) -> Option<&'static str> {
    let master = (
        "node-role.kubernetes.io/master",
        "node-role.kubernetes.io/control-plane",
    );
    BETA_LABELS
        .into_iter()
        .chain([master])
        .find(|&(old, _)| old == key)
        .map(|(_, new)| new)
}

pub(crate) fn is_label_value(value: &str) -> bool {
    let is_inner = |next: char| next.is_ascii_alphanumeric() || matches!(next, '-' | '_' | '.');
    value.len() <= 63 && value.chars().all(is_inner) && value.trim_matches(['-', '_', '.']) == value
}

pub(crate) fn is_label_key(key: &str) -> bool {
    let (prefix, name) = key
        .split_once('/')
        .map_or((None, key), |(prefix, name)| (Some(prefix), name));
    !name.is_empty() && is_label_value(name) && prefix.is_none_or(is_subdomain)
}

pub(crate) fn is_subdomain(name: &str) -> bool {
    let is_outer = |next: &u8| next.is_ascii_lowercase() || next.is_ascii_digit();
    let is_part = |part: &[u8]| {
        part.first().is_some_and(is_outer)
            && part.last().is_some_and(is_outer)
            && part.iter().all(|next| is_outer(next) || *next == b'-')
    };
    name.len() <= 253 && name.as_bytes().split(|&next| next == b'.').all(is_part)
}

/// A DNS label, as the names of containers, volumes and namespaces are.
pub(crate) fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && !name.contains('.') && is_subdomain(name)
}

pub(crate) fn is_port_name(name: &str) -> bool {
    name.len() <= 15
        && is_dns_label(name)
        && !name.contains("--")
        && name.contains(char::is_alphabetic)
}
