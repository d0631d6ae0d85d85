//! Containers and their ports.

use super::{Number, mappings};
use crate::manifest::resources::Resources;
use crate::yaml::{Node, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Init,
    Sidecar,
    Main,
}

#[derive(Debug)]
pub(crate) struct Container {
    pub name: Text,
    pub role: Role,
    pub has_image: bool,
    pub resources: Resources,
    pub ports: Vec<Port>,
}

#[derive(Debug)]
pub(crate) struct Port {
    pub name: Option<Text>,
    pub container: Number,
    pub host: Option<Number>,
    pub host_ip: Option<Text>,
    pub protocol: Option<Text>,
}

impl Container {
    pub(super) fn list(list: Node<'_>, role: Role) -> impl Iterator<Item = Self> {
        mappings(list).map(move |node| Self {
            name: node
                .get("name")
                .text()
                .unwrap_or(Text::new("", node.or(list).place())),
            role: if role == Role::Init && node.get("restartPolicy").is("Always") {
                Role::Sidecar
            } else {
                role
            },
            has_image: node.get("image").text().is_some(),
            resources: Resources::read(node.get("resources")),
            ports: mappings(node.get("ports")).map(Port::read).collect(),
        })
    }

    /// The container that an operator or a chart makes, of which only the resources are known.
    pub(crate) fn sized_by(resources: Node<'_>) -> Self {
        let name = Text::new("", resources.place());
        Self {
            name,
            role: Role::Main,
            has_image: true,
            resources: Resources::read(resources),
            ports: Vec::new(),
        }
    }

    /// "init container warm-cache".
    pub(crate) fn described(&self) -> String {
        let role = match self.role {
            Role::Init => "init container",
            Role::Sidecar => "sidecar",
            Role::Main => "container",
        };
        if self.name.is_empty() {
            format!("the {role}")
        } else {
            format!("{role} {}", self.name)
        }
    }
}

impl Port {
    fn read(node: Node<'_>) -> Self {
        Self {
            name: node.get("name").text(),
            container: Number::read_or_zero(node.get("containerPort"), node),
            host: Number::read(node.get("hostPort")).filter(|port| port.value != Some(0)),
            host_ip: node.get("hostIP").text(),
            protocol: node.get("protocol").text(),
        }
    }

    pub(crate) fn protocol(&self) -> &str {
        self.protocol.as_deref().unwrap_or("TCP")
    }

    /// The port that is taken on the node. On the host's network, that is every port.
    pub(crate) fn on_host(&self, host_network: bool) -> Option<Number> {
        self.host.or(host_network.then_some(self.container))
    }
}
