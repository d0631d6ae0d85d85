//! The ports that a pod takes on its node.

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

impl HostPort<'_> {
    pub(crate) fn clashes(self, other: Self) -> bool {
        let shares_address = self
            .address
            .zip(other.address)
            .is_none_or(|(own, theirs)| own == theirs);
        self.number.value == other.number.value && self.protocol == other.protocol && shares_address
    }
}
