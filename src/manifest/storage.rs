//! Claims, volumes and storage classes.

use super::labels::{Label, LabelSelector, NodeSelector, Operator, Requirement, Term, Value};
use super::names;
use super::names::{BETA_LABELS, REGION, ZONE};
use super::provisioners::Locality;
use super::quantity::Quantity;
use super::resources::{self, Amount};
use crate::fit::Fit;
use crate::yaml::{Node, Text, is_placeholder};

const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// An in-tree plugin whose work Kubernetes hands to a CSI driver.
struct Migrated {
    provisioner: &'static str,
    /// Its field in a volume.
    source: &'static str,
    driver: &'static str,
    /// The label that the scheduler looks for in place of a volume's zone label.
    zone_key: Option<&'static str>,
}

const fn migrated(
    provisioner: &'static str,
    source: &'static str,
    driver: &'static str,
    zone_key: Option<&'static str>,
) -> Migrated {
    Migrated {
        provisioner,
        source,
        driver,
        zone_key,
    }
}

const MIGRATED: [Migrated; 7] = [
    migrated(
        "kubernetes.io/aws-ebs",
        "awsElasticBlockStore",
        "ebs.csi.aws.com",
        Some("topology.ebs.csi.aws.com/zone"),
    ),
    migrated(
        "kubernetes.io/azure-disk",
        "azureDisk",
        "disk.csi.azure.com",
        None,
    ),
    migrated(
        "kubernetes.io/azure-file",
        "azureFile",
        "file.csi.azure.com",
        None,
    ),
    migrated(
        "kubernetes.io/cinder",
        "cinder",
        "cinder.csi.openstack.org",
        Some("topology.cinder.csi.openstack.org/zone"),
    ),
    migrated(
        "kubernetes.io/gce-pd",
        "gcePersistentDisk",
        "pd.csi.storage.gke.io",
        Some("topology.gke.io/zone"),
    ),
    migrated(
        "kubernetes.io/portworx-volume",
        "portworxVolume",
        "pxd.portworx.com",
        None,
    ),
    migrated(
        "kubernetes.io/vsphere-volume",
        "vsphereVolume",
        "csi.vsphere.vmware.com",
        Some("topology.csi.vmware.com/zone"),
    ),
];

/// What a volume is, as far as that decides whether ReadWriteOnce keeps a second node from mounting it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Medium {
    /// Nothing attaches it, so nothing enforces the access mode.
    Network,
    NodeLocal,
    ZonalDisk,
    Other,
}

impl Medium {
    /// From the name of a provisioner, a driver or a class.
    pub(crate) fn named(name: &str) -> Self {
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let kinds: [(_, &[_]); 3] = [
            (Self::Network, &["nfs", "efs", "smb", "cephfs", "file"]),
            (Self::NodeLocal, &["local", "hostpath", "lvm", "zfs"]),
            (Self::ZonalDisk, &["ebs.csi", "aws-ebs", "pd.csi", "gce-pd"]),
        ];
        kinds
            .into_iter()
            .find(|(_, words)| has(words))
            .map_or(Self::Other, |(medium, _)| medium)
    }
}

#[derive(Debug)]
pub(crate) struct Claim {
    pub name: Text,
    /// Of one that was read back from a cluster.
    pub uid: Option<Text>,
    /// Absent means the default class, and empty means none.
    pub class: Option<Text>,
    pub volume: Option<Text>,
    pub modes: Vec<Text>,
    pub size: Option<Amount>,
    pub is_block: bool,
    pub selector: Option<LabelSelector>,
}

#[derive(Debug)]
pub(crate) struct Volume {
    pub class: Text,
    pub modes: Vec<Text>,
    pub size: Option<Quantity>,
    pub is_block: bool,
    pub medium: Medium,
    pub labels: Vec<Label>,
    pub kept_for: Option<ClaimRef>,
    /// The resource that it counts toward on a node.
    pub attachments: Option<String>,
    /// A node must match each of these to mount it.
    pub reach: Vec<NodeSelector>,
}

#[derive(Debug)]
pub(crate) struct StorageClass {
    pub provisioner: Text,
    pub is_default: bool,
    /// Binding waits for a pod, and so takes the pod's nodes into account.
    pub waits: bool,
    pub topologies: Option<NodeSelector>,
    pub locality: Option<Locality>,
    /// The resource that each of its volumes counts toward on a node.
    pub attachments: Option<String>,
}

/// The claim that a volume is kept for.
#[derive(Debug)]
pub(crate) struct ClaimRef {
    pub name: Text,
    namespace: Option<Text>,
    uid: Option<Text>,
    is_bound: bool,
    /// That claim is gone, and no new one of its name takes its place.
    pub is_released: bool,
}

#[derive(Debug)]
pub(crate) struct CsiDriver {
    pub publishes_capacity: bool,
}

/// What a driver says that it could still make of one class, for some nodes.
#[derive(Debug)]
pub(crate) struct StorageCapacity {
    pub class: Text,
    /// With none, no node reaches it.
    pub nodes: Option<LabelSelector>,
    pub largest_volume: Option<Amount>,
}

fn class_of(root: Node<'_>) -> Option<Text> {
    let node = root
        .at("metadata.annotations")
        .get(CLASS_ANNOTATION)
        .or(root.at("spec.storageClassName"));
    node.present().map(Node::text_or_empty)
}

impl Claim {
    /// A StatefulSet names the claims of this template by this and the pod's ordinal.
    pub(crate) fn stem_in(&self, set: &Text) -> String {
        format!("{}-{set}-", self.name)
    }

    pub(crate) fn read(root: Node<'_>) -> Self {
        let spec = root.get("spec");
        Self {
            name: root
                .at("metadata.name")
                .text()
                .unwrap_or(Text::new("", root.place())),
            uid: root.at("metadata.uid").text(),
            class: class_of(root),
            volume: spec.get("volumeName").text(),
            modes: spec.get("accessModes").texts(),
            size: spec
                .at("resources.requests.storage")
                .present()
                .map(Amount::read),
            is_block: spec.get("volumeMode").is("Block"),
            selector: LabelSelector::read(spec.get("selector")),
        }
    }

    pub(crate) fn quantity(&self) -> Quantity {
        self.size
            .as_ref()
            .and_then(|size| size.quantity)
            .unwrap_or_default()
    }

    /// Its access mode, if that is `mode` and no other.
    pub(crate) fn only_mode(&self, mode: &str) -> Option<&Text> {
        if self.modes.iter().any(|own| *own != mode) {
            return None;
        }
        self.modes.first()
    }
}

impl Volume {
    pub(crate) fn read(root: Node<'_>) -> Self {
        let spec = root.get("spec");
        let labels = Label::sorted(root.at("metadata.labels"));
        let migrated = MIGRATED
            .iter()
            .find(|plugin| spec.get(plugin.source).exists());
        let mut affinity = NodeSelector::read(spec.at("nodeAffinity.required"));
        if let Some(affinity) = &mut affinity
            && let Some(key) = migrated.and_then(|plugin| plugin.zone_key)
        {
            add_translated_terms(affinity, key);
        }
        let driver = spec
            .at("csi.driver")
            .str()
            .or(migrated.map(|plugin| plugin.driver));
        Self {
            class: class_of(root).unwrap_or_default(),
            modes: spec.get("accessModes").texts(),
            size: spec
                .at("capacity.storage")
                .present()
                .and_then(resources::quantity),
            is_block: spec.get("volumeMode").is("Block"),
            // A hostPath is another folder on each node, so it ties a pod to none.
            medium: match ["nfs", "cephfs", "hostPath"]
                .iter()
                .any(|source| spec.get(source).exists())
            {
                true => Medium::Network,
                false => Medium::named(spec.at("csi.driver").str().unwrap_or_default()),
            },
            kept_for: ClaimRef::read(root),
            attachments: driver.map(resources::attachments_of),
            reach: affinity
                .into_iter()
                .chain(labels.iter().filter_map(zone_reach))
                .collect(),
            labels,
        }
    }

    pub(crate) fn is_bound_to_its_claim(&self) -> bool {
        self.kept_for.as_ref().is_some_and(|claim| claim.is_bound)
    }

    /// Why size, modes or labels forbid the binding. The class is not looked at.
    pub(crate) fn misfit(&self, claim: &Claim) -> Option<&'static str> {
        let is_unselected = |selector: &LabelSelector| {
            selector.matches(|key| Value::of(&self.labels, key)) == Fit::No
        };
        let faults = [
            (self.is_block != claim.is_block, "has another volumeMode"),
            (
                self.size.is_some_and(|size| size < claim.quantity()),
                "is too small",
            ),
            (
                claim
                    .modes
                    .iter()
                    .any(|mode| mode.known().is_some() && !self.modes.contains(mode)),
                "lacks an access mode",
            ),
            // A claim that names its volume has its selector passed over.
            (
                claim.volume.is_none() && claim.selector.as_ref().is_some_and(is_unselected),
                "does not match the selector",
            ),
        ];
        faults
            .into_iter()
            .find(|&(holds, _)| holds)
            .map(|(_, fault)| fault)
    }
}

/// A volume's zone or region label binds it too, except on nodes that have no such label at all.
fn zone_reach(label: &Label) -> Option<NodeSelector> {
    let placing = BETA_LABELS
        .into_iter()
        .filter(|(_, key)| [ZONE, REGION].contains(key));
    let (_, successor) = placing
        .clone()
        .find(|&(beta, key)| label.key == beta || label.key == key)?;
    let span = label.span;
    let zones: Vec<_> = label
        .value
        .split("__")
        .map(|zone| Text::new(zone, label.value.span))
        .collect();
    let within =
        |key: &str| Requirement::new(Text::new(key, span), Operator::In, zones.clone(), span);
    let lacking = |key: &str| {
        Requirement::new(
            Text::new(key, span),
            Operator::DoesNotExist,
            Vec::new(),
            span,
        )
    };
    let unlabelled = placing
        .flat_map(|(beta, key)| [lacking(beta), lacking(key)])
        .collect();
    let terms = [
        vec![within(&label.key)],
        vec![lacking(&label.key), within(successor)],
        unlabelled,
    ];
    Some(NodeSelector {
        terms: terms
            .into_iter()
            .map(|requirements| Term::of(requirements, span))
            .collect(),
        span,
    })
}

impl StorageClass {
    pub(crate) fn read(root: Node<'_>) -> Self {
        let allowed = root.get("allowedTopologies");
        let within = |node: Node<'_>| {
            let key = node.get("key");
            let values = node.get("values");
            Requirement::new(
                key.text_or_empty(),
                Operator::In,
                values.texts(),
                key.place(),
            )
        };
        let term = |node: Node<'_>| {
            Term::of(
                node.get("matchLabelExpressions")
                    .items()
                    .map(within)
                    .collect(),
                node.place(),
            )
        };
        let terms: Vec<_> = allowed.items().map(term).collect();
        let is_default = |note: Node<'_>| {
            note.name().ends_with("kubernetes.io/is-default-class") && note.is("true")
        };
        let provisioner = root.get("provisioner").text_or_empty();
        Self {
            attachments: csi_driver(&provisioner).map(resources::attachments_of),
            provisioner,
            locality: Locality::of_class(root),
            is_default: root.at("metadata.annotations").entries().any(is_default),
            waits: root.get("volumeBindingMode").is("WaitForFirstConsumer"),
            topologies: (!terms.is_empty()).then(|| NodeSelector {
                terms,
                span: allowed.place(),
            }),
        }
    }

    pub(crate) fn csi_driver(&self) -> Option<&str> {
        csi_driver(&self.provisioner)
    }

    pub(crate) fn provisions(&self) -> bool {
        self.provisioner != "kubernetes.io/no-provisioner"
    }
}

/// A CSI driver's name has no slash. Other provisioners, such as rancher.io/local-path, register none.
fn csi_driver(provisioner: &str) -> Option<&str> {
    let migrated = MIGRATED
        .iter()
        .find(|plugin| plugin.provisioner == provisioner);
    migrated
        .map(|plugin| plugin.driver)
        .or((provisioner.contains('.') && !provisioner.contains('/')).then_some(provisioner))
}

/// For a migrated disk, the scheduler reads the zone under the driver's key, and the region under
/// today's. The driver's key repeats a node's zone, and stands in where a node has no other.
fn add_translated_terms(affinity: &mut NodeSelector, driver_key: &str) {
    let mut translated = Vec::new();
    for term in &affinity.terms {
        let mut current = term.clone();
        for requirement in &mut current.requirements {
            if let Some(key) = names::successor(&requirement.key) {
                requirement.key = Text::new(key, requirement.key.span);
            }
        }
        let mut by_driver = current.clone();
        for requirement in by_driver
            .requirements
            .iter_mut()
            .filter(|own| own.key == ZONE)
        {
            requirement.key = Text::new(driver_key, requirement.key.span);
        }
        let lacking = |key: &str| {
            Requirement::new(
                Text::new(key, term.span),
                Operator::DoesNotExist,
                Vec::new(),
                term.span,
            )
        };
        current
            .requirements
            .push(lacking("failure-domain.beta.kubernetes.io/zone"));
        by_driver.requirements.push(lacking(ZONE));
        if !term.requirements.is_empty() {
            translated.extend([current, by_driver]);
        }
    }
    affinity.terms.extend(translated);
}

impl ClaimRef {
    fn read(root: Node<'_>) -> Option<Self> {
        let reference = root.at("spec.claimRef");
        let phase = root.at("status.phase");
        Some(Self {
            name: reference.get("name").text()?,
            namespace: reference.get("namespace").text(),
            uid: reference.get("uid").text(),
            is_bound: phase.is("Bound"),
            is_released: phase.is("Released") || phase.is("Failed"),
        })
    }

    /// Whether a claim of the right name in this namespace gets the volume.
    pub(crate) fn may_bind_in(&self, namespace: &str) -> Fit {
        match self.namespace.as_ref().and_then(Text::known) {
            _ if self.is_released => Fit::No,
            Some(own) if !is_placeholder(namespace) => Fit::from(own == namespace),
            _ => Fit::Unknown,
        }
    }

    pub(crate) fn is_for(&self, claim: &Claim, namespace: &str) -> Fit {
        let by_name = self
            .name
            .known()
            .map_or(Fit::Unknown, |name| Fit::from(claim.name == name));
        // A UID stands for one claim that existed, and not for a new one of the same name.
        let by_uid = match (&self.uid, &claim.uid) {
            (Some(own), Some(theirs)) => Fit::from(own == theirs),
            (Some(_), None) if !self.is_bound => Fit::Unknown,
            _ => Fit::Yes,
        };
        Fit::all([by_name, by_uid, self.may_bind_in(namespace)])
    }
}

impl StorageCapacity {
    pub(super) fn read(root: Node<'_>) -> Self {
        Self {
            class: root.get("storageClassName").text_or_empty(),
            nodes: LabelSelector::read(root.get("nodeTopology")),
            largest_volume: root
                .get("maximumVolumeSize")
                .or(root.get("capacity"))
                .present()
                .map(Amount::read),
        }
    }

    pub(crate) fn size(&self) -> Quantity {
        self.largest_volume
            .as_ref()
            .and_then(|size| size.quantity)
            .unwrap_or_default()
    }
}
