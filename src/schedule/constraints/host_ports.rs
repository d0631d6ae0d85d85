//! Host ports: two pods on a node cannot have the same port, protocol and address.

use crate::manifest::pod::{Number, Pod, Role};

#[derive(Clone, Copy)]
pub(crate) struct HostPort<'a> {
    pub number: Number,
    pub protocol: &'a str,
    /// Nothing for every address.
    pub address: Option<&'a str>,
}

/// The ports that a pod holds on its node. An init container that ends holds none.
pub(crate) fn host_ports(pod: &Pod) -> impl Iterator<Item = HostPort<'_>> {
    let ports = pod
        .containers
        .iter()
        .filter(|container| container.role != Role::Init)
        .flat_map(|container| &container.ports);
    ports.filter_map(|port| {
        let number = port
            .on_host(pod.host_network)
            .filter(|number| number.value > Some(0))?;
        Some(HostPort {
            number,
            protocol: port.protocol(),
            address: port
                .host_ip
                .as_deref()
                .filter(|&address| address != "0.0.0.0"),
        })
    })
}

/// The first port of one pod that clashes with one of the other's, and that port.
pub(crate) fn first_clash<'a>(
    own: &'a Pod,
    other: &'a Pod,
) -> Option<(HostPort<'a>, HostPort<'a>)> {
    host_ports(own).find_map(|port| {
        Some((
            port,
            host_ports(other).find(|&theirs| port.clashes(theirs))?,
        ))
    })
}

impl HostPort<'_> {
    pub(crate) fn clashes(self, other: Self) -> bool {
        let shares_address = self
            .address
            .zip(other.address)
            .is_none_or(|(own, theirs)| own == theirs);
        self.number.value == other.number.value && self.protocol == other.protocol && shares_address
    }
}
