//! Claims, volumes and storage classes.

use super::labels::{Label, LabelSelector, NodeSelector, Operator, Requirement, Term, Value};
use super::names::{BETA_LABELS, REGION, ZONE};
use super::quantity::Quantity;
use super::resources::{self, Amount};
use crate::fit::Fit;
use crate::yaml::{Node, Text};

const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// In-tree provisioners whose work Kubernetes hands to a CSI driver.
const MIGRATED: [(&str, &str); 7] = [
    ("kubernetes.io/aws-ebs", "ebs.csi.aws.com"),
    ("kubernetes.io/azure-disk", "disk.csi.azure.com"),
    ("kubernetes.io/azure-file", "file.csi.azure.com"),
    ("kubernetes.io/cinder", "cinder.csi.openstack.org"),
    ("kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    ("kubernetes.io/portworx-volume", "pxd.portworx.com"),
    ("kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com"),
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
    /// The name of the claim that it is kept for.
    pub kept_for: Option<Text>,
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
        let affinity = NodeSelector::read(spec.at("nodeAffinity.required"));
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
            kept_for: spec.at("claimRef.name").text(),
            reach: affinity
                .into_iter()
                .chain(labels.iter().filter_map(zone_reach))
                .collect(),
            labels,
        }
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
        Self {
            provisioner: root.get("provisioner").text_or_empty(),
            is_default: root.at("metadata.annotations").entries().any(is_default),
            waits: root.get("volumeBindingMode").is("WaitForFirstConsumer"),
            topologies: (!terms.is_empty()).then(|| NodeSelector {
                terms,
                span: allowed.place(),
            }),
        }
    }

    /// A CSI driver's name has no slash. Other provisioners, such as rancher.io/local-path, register none.
    pub(crate) fn csi_driver(&self) -> Option<&str> {
        let migrated = MIGRATED
            .into_iter()
            .find(|&(in_tree, _)| self.provisioner == in_tree)
            .map(|(_, driver)| driver);
        migrated.or(
            (self.provisioner.contains('.') && !self.provisioner.contains('/'))
                .then_some(&self.provisioner),
        )
    }

    pub(crate) fn provisions(&self) -> bool {
        self.provisioner != "kubernetes.io/no-provisioner"
    }
}
