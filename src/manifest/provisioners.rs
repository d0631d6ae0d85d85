//! Where the volumes of a StorageClass stay once they are made.

use super::names::{HOSTNAME, ZONE};
use super::storage::Medium;
use crate::yaml::Node;

/// The domain that a volume is made in, and outside which no pod can mount it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Locality {
    pub key: &'static str,
    /// Otherwise it is a guess, from a name or from how the class binds.
    pub is_certain: bool,
}

/// Each provisioner with the key of its volumes' domain, or none if every node can attach them.
/// From the topology section of each driver's documentation.
const PROVISIONERS: [(&str, Option<&str>); 16] = [
    ("ebs.csi.aws.com", Some(ZONE)),
    ("ebs.csi.eks.amazonaws.com", Some(ZONE)),
    ("kubernetes.io/aws-ebs", Some(ZONE)),
    ("pd.csi.storage.gke.io", Some(ZONE)),
    ("kubernetes.io/gce-pd", Some(ZONE)),
    ("disk.csi.azure.com", Some(ZONE)),
    ("kubernetes.io/azure-disk", Some(ZONE)),
    ("rancher.io/local-path", Some(HOSTNAME)),
    ("openebs.io/local", Some(HOSTNAME)),
    ("local.csi.openebs.io", Some(HOSTNAME)),
    ("zfs.csi.openebs.io", Some(HOSTNAME)),
    ("topolvm.io", Some(HOSTNAME)),
    ("microk8s.io/hostpath", Some(HOSTNAME)),
    ("directpv-min-io", Some(HOSTNAME)),
    ("driver.longhorn.io", None),
    ("rbd.csi.ceph.com", None),
];

/// How the value of a parameter ends that asks Google or Azure for a disk in several zones.
const REPLICATED: [&str; 3] = ["regional-pd", "-high-availability", "_zrs"];

impl Locality {
    pub(super) fn of_class(class: Node<'_>) -> Option<Self> {
        let is_replicated = |parameter: Node<'_>| {
            let value = parameter.str().unwrap_or_default().to_lowercase();
            REPLICATED.iter().any(|end| value.ends_with(end))
        };
        if class.get("parameters").entries().any(is_replicated) {
            return None;
        }
        let provisioner = class.get("provisioner").str().unwrap_or_default();
        // Rook puts its namespace before the driver's name.
        if let Some(&(_, key)) = PROVISIONERS
            .iter()
            .find(|(name, _)| provisioner.ends_with(name))
        {
            return Some(Self {
                key: key?,
                is_certain: true,
            });
        }
        let has_topology = class.get("volumeBindingMode").is("WaitForFirstConsumer")
            || class.get("allowedTopologies").exists();
        Self::guess(provisioner).filter(|guess| has_topology || guess.key == HOSTNAME)
    }

    /// From the name of a provisioner or a class.
    pub(crate) fn guess(name: &str) -> Option<Self> {
        let key = match Medium::named(name) {
            Medium::Network => return None,
            Medium::NodeLocal => HOSTNAME,
            Medium::ZonalDisk | Medium::Other => ZONE,
        };
        Some(Self {
            key,
            is_certain: false,
        })
    }
}
