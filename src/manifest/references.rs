//! Names that pods refer to, and the objects that declare them.

use super::Head;
use crate::yaml::{Node, Text};

/// A kind of thing that is looked up by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Target {
    Namespace,
    LimitRange,
    ResourceQuota,
    RuntimeClass,
    PriorityClass,
    StorageClass,
    PersistentVolume,
    PersistentVolumeClaim,
    Autoscaler,
    ConfigMap,
    Secret,
    ServiceAccount,
    CsiDriver,
    DeviceClass,
    ResourceClaim,
    ResourceClaimTemplate,
    Scheduler,
    /// When something of that name is made in a sync.
    Stage,
}

impl Target {
    pub(crate) fn is_namespaced(self) -> bool {
        use Target::*;
        matches!(
            self,
            LimitRange
                | ResourceQuota
                | PersistentVolumeClaim
                | Autoscaler
                | ConfigMap
                | Secret
                | ServiceAccount
                | ResourceClaim
                | ResourceClaimTemplate
                | Stage
        )
    }
}

/// A ConfigMap, Secret or ServiceAccount without which a pod cannot start.
#[derive(Debug)]
pub(crate) struct Reference {
    pub target: Target,
    pub name: Text,
}

pub(super) fn used<'a>(
    volumes: impl Iterator<Item = Node<'a>> + Clone,
    containers: impl Iterator<Item = Node<'a>>,
) -> Vec<Reference> {
    let projected = volumes
        .clone()
        .flat_map(|volume| volume.at("projected.sources").items());
    let variables = containers.flat_map(|container| {
        container
            .get("env")
            .items()
            .map(|variable| variable.get("valueFrom"))
            .chain(container.get("envFrom").items())
    });
    let sources = volumes
        .chain(projected)
        .chain(variables)
        .flat_map(Node::entries);
    let reference = |source: Node<'_>| {
        let target = match source.name() {
            "configMap" | "configMapRef" | "configMapKeyRef" => Target::ConfigMap,
            "secret" | "secretRef" | "secretKeyRef" => Target::Secret,
            _ => return None,
        };
        let optional = source.get("optional");
        let name = source.get("name").or(source.get("secretName")).text()?;
        (!optional.is_true() && !optional.is_placeholder()).then_some(Reference { target, name })
    };
    sources.filter_map(reference).collect()
}

/// The names that an object brings into being, itself or through its controller.
pub(super) fn declared(head: Head<'_>) -> Vec<(Target, Text)> {
    let root = head.root;
    let own = head.root.at("metadata.name");
    let named = match (head.group, head.kind) {
        ("", "ConfigMap") | ("trust.cert-manager.io", "Bundle") => Some((Target::ConfigMap, own)),
        ("", "Secret") | ("bitnami.com", "SealedSecret") => Some((Target::Secret, own)),
        ("external-secrets.io", "ExternalSecret") => {
            Some((Target::Secret, root.at("spec.target.name").or(own)))
        }
        ("cert-manager.io", "Certificate") => Some((Target::Secret, root.at("spec.secretName"))),
        ("", "ServiceAccount") => Some((Target::ServiceAccount, own)),
        _ => None,
    };
    let mut names: Vec<_> = named
        .and_then(|(target, name)| Some((target, name.text()?)))
        .into_iter()
        .collect();
    names.extend(
        schedulers(head)
            .into_iter()
            .map(|name| (Target::Scheduler, name)),
    );
    names
}

/// A scheduler shows in its configuration, or in the flag and name of the workload that runs it.
fn schedulers(head: Head<'_>) -> Vec<Text> {
    let root = head.root;
    let profiles = |config: Node<'_>| -> Vec<Text> {
        config
            .get("profiles")
            .items()
            .filter_map(|profile| profile.get("schedulerName").text())
            .collect()
    };
    match head.kind {
        "KubeSchedulerConfiguration" => profiles(root),
        "ConfigMap" => {
            let is_config = |file: &Node<'_>| {
                file.str()
                    .is_some_and(|text| text.contains("KubeSchedulerConfiguration"))
            };
            root.get("data")
                .entries()
                .filter(is_config)
                .filter_map(Node::embedded)
                .flat_map(|tree| profiles(tree.root()))
                .collect()
        }
        "Deployment" | "StatefulSet" => {
            let containers = root.at("spec.template.spec.containers").items();
            let words = containers.flat_map(|container| {
                container
                    .get("command")
                    .items()
                    .chain(container.get("args").items())
            });
            let flagged = words.filter_map(|word| {
                Some(Text::new(
                    word.str()?.strip_prefix("--scheduler-name=")?,
                    word.span(),
                ))
            });
            let own = root
                .at("metadata.name")
                .text()
                .filter(|name| name.ends_with("scheduler"));
            let short = own
                .as_ref()
                .and_then(|name| Some(Text::new(name.strip_suffix("-scheduler")?, name.span)));
            flagged.chain(own).chain(short).collect()
        }
        _ => Vec::new(),
    }
}
