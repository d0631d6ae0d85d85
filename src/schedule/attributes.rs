//! Collects what the input asks of nodes, which decides how finely they must be told apart.

use crate::inventory::classes::NodeAttributes;
use crate::manifest::devices::slice::Reach;
use crate::manifest::labels::{NodeSelector, Requirement};
use crate::manifest::mutation::Mutation;
use crate::manifest::names::{HOSTNAME, NODE_NAME, OS, ZONE};
use crate::manifest::resources::Amount;
use crate::manifest::{Body, Object};

pub(crate) fn used_by<'a>(
    objects: impl Iterator<Item = &'a Object>,
    mutations: impl Iterator<Item = &'a Mutation>,
) -> NodeAttributes<'a> {
    let mut attributes = NodeAttributes::default();
    attributes.keys.extend([HOSTNAME, NODE_NAME, OS, ZONE]);
    attributes.resources.extend(["cpu", "memory", "pods"]);
    attributes.test(mutations.flat_map(|mutation| &mutation.node_selector));
    let with_likely = |object: &'a Object| {
        std::iter::once(object).chain(object.assumed().map(|_| object.likely()))
    };
    for object in objects.flat_map(with_likely) {
        match &object.body {
            Body::Workload(workload) => {
                let pod = &workload.pod;
                attributes.test(pod.node_requirements());
                attributes.size(pod.amounts().chain(&pod.overhead));
                attributes
                    .keys
                    .extend(pod.all_peers().map(|peers| peers.topology_key.as_str()));
                attributes.names.extend(pod.node_name.as_deref());
            }
            Body::Namespace(namespace) => attributes.test(
                namespace
                    .node_selector
                    .iter()
                    .chain(&namespace.project_selector),
            ),
            Body::RuntimeClass(class) => {
                attributes.test(class.node_selector.iter());
                attributes.size(class.overhead.iter());
            }
            Body::LimitRange(range) => {
                let lists = range.on("Container").flat_map(|limits| {
                    [
                        &limits.min,
                        &limits.max,
                        &limits.default,
                        &limits.default_request,
                    ]
                });
                attributes.size(lists.flatten());
            }
            Body::Volume(volume) => {
                attributes.test(volume.reach.iter().flat_map(NodeSelector::requirements));
                attributes.resources.extend(volume.attachments.as_deref());
            }
            Body::StorageClass(class) => {
                attributes.test(class.topologies.iter().flat_map(NodeSelector::requirements));
                attributes.resources.extend(class.attachments.as_deref());
            }
            Body::Slice(slice) if let Reach::Selected(nodes, _) = &slice.reach => {
                attributes.test(nodes.requirements())
            }
            Body::StorageCapacity(capacity) => {
                attributes.test(capacity.nodes.iter().flat_map(|nodes| &nodes.requirements))
            }
            _ => {}
        }
    }
    attributes
}

impl<'a> NodeAttributes<'a> {
    fn test(&mut self, requirements: impl Iterator<Item = &'a Requirement>) {
        for requirement in requirements {
            self.keys.insert(requirement.column());
            if matches!(requirement.column(), HOSTNAME | NODE_NAME) {
                self.names
                    .extend(requirement.values.iter().map(|value| value.as_str()));
            }
        }
    }

    fn size(&mut self, amounts: impl Iterator<Item = &'a Amount>) {
        self.resources
            .extend(amounts.map(|amount| amount.resource.as_str()));
    }
}
