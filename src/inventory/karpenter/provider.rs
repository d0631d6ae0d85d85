//! The labels that each of Karpenter's providers knows, and the machines that it offers.

use std::sync::LazyLock;

use crate::inventory::declared::AWS_LABELS;
use crate::inventory::instances::{Cloud, InstanceType};
use crate::inventory::on_demand::Provider;
use crate::inventory::pool::{Labels, NodeLabel};
use crate::inventory::shared::Shared;
use crate::manifest::names::{ARCH, INSTANCE_TYPE, OS};
use crate::source::Span;

pub(super) const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";

/// A type, with the labels that a provider gives its nodes.
pub(super) type Labelled = (&'static InstanceType, Shared<Labels>);

/// Labels by the part after the provider's prefix. Those of a name get new values as the cloud adds types.
const AWS_OF_NAME: &[&str] = &[
    "category",
    "family",
    "generation",
    "size",
    "gpu-name",
    "accelerator-name",
];
const AWS_OF_HARDWARE: &[&str] = &[
    "cpu",
    "memory",
    "cpu-manufacturer",
    "hypervisor",
    "local-nvme",
    "network-bandwidth",
    "gpu-count",
    "gpu-manufacturer",
    "gpu-memory",
    "accelerator-count",
    "accelerator-manufacturer",
];
const AZURE_OF_NAME: &[&str] = &["name", "family", "series", "version"];
const AZURE_OF_HARDWARE: &[&str] = &["cpu", "memory", "gpu-count", "gpu-manufacturer", "gpu-name"];

impl Provider {
    pub(crate) fn name(self) -> &'static str {
        ["aws", "eks-auto", "azure", "other"][self as usize]
    }

    /// From an API group, a kind, a label key or an instance type.
    pub(super) fn shown_by(text: &str) -> Option<Self> {
        match text.split('/').next()? {
            "karpenter.k8s.aws" | "EC2NodeClass" => Some(Self::Aws),
            "eks.amazonaws.com" => Some(Self::EksAuto),
            "karpenter.azure.com" | "AKSNodeClass" => Some(Self::Azure),
            name if name.starts_with("Standard_") => Some(Self::Azure),
            name => (name.contains('.') && InstanceType::find(name).is_some()).then_some(Self::Aws),
        }
    }

    fn vocabulary(
        self,
    ) -> (
        &'static str,
        &'static [&'static str],
        &'static [&'static str],
    ) {
        match self {
            Self::Aws => ("karpenter.k8s.aws/instance-", AWS_OF_NAME, AWS_OF_HARDWARE),
            Self::EksAuto => ("eks.amazonaws.com/instance-", AWS_OF_NAME, AWS_OF_HARDWARE),
            Self::Azure => ("karpenter.azure.com/sku-", AZURE_OF_NAME, AZURE_OF_HARDWARE),
            Self::Other => ("", &[], &[]),
        }
    }

    /// Whether the label tells types apart by their names.
    pub(super) fn names_types(self, key: &str) -> bool {
        let (prefix, of_name, _) = self.vocabulary();
        key == INSTANCE_TYPE
            || key
                .strip_prefix(prefix)
                .is_some_and(|rest| of_name.contains(&rest))
    }

    /// Whether the instance type decides the label.
    pub(crate) fn is_of_machine(self, key: &str) -> bool {
        let (prefix, _, of_hardware) = self.vocabulary();
        key == ARCH
            || self.names_types(key)
            || key
                .strip_prefix(prefix)
                .is_some_and(|rest| of_hardware.contains(&rest))
    }

    /// The labels that a pod may choose a value of, unless the pool narrows them.
    pub(crate) fn choices(self) -> &'static [(&'static str, &'static [&'static str])] {
        match self {
            Self::Aws => &[(CAPACITY_TYPE, &["on-demand", "reserved", "spot"])],
            Self::EksAuto => &[
                (CAPACITY_TYPE, &["on-demand", "reserved", "spot"]),
                ("eks.amazonaws.com/compute-type", &["auto"]),
                (OS, &["linux"]),
            ],
            Self::Azure => &[(CAPACITY_TYPE, &["on-demand", "spot"]), (OS, &["linux"])],
            Self::Other => &[(CAPACITY_TYPE, &[])],
        }
    }

    /// Patterns for the labels that it sets, and that no table has the values of.
    pub(crate) fn unknown_labels(self) -> Vec<&'static str> {
        let own: &[&str] = match self {
            Self::Aws => &[
                "karpenter.k8s.aws/capacity-reservation-*",
                "karpenter.k8s.aws/ec2nodeclass",
                "karpenter.k8s.aws/instance-capability-*",
                "karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz",
                "karpenter.k8s.aws/instance-ebs-bandwidth",
                "karpenter.k8s.aws/instance-*-supported",
                "karpenter.k8s.aws/instance-pods",
                "karpenter.k8s.aws/instance-tenancy",
                "karpenter.k8s.aws/nitro-sandbox",
                "karpenter.k8s.aws/placement-group-*",
            ],
            Self::EksAuto => &[
                "eks.amazonaws.com/*",
                "topology.ebs.csi.eks.amazonaws.com/zone",
            ],
            Self::Azure => &[
                "karpenter.azure.com/aksnodeclass",
                "karpenter.azure.com/placement-scope",
                "karpenter.azure.com/sku-hyperv-generation",
                "karpenter.azure.com/sku-networking-*",
                "karpenter.azure.com/sku-storage-*",
                "karpenter.azure.com/zone",
                "kubernetes.azure.com/*",
                "topology.disk.csi.azure.com/zone",
                "agentpool",
                "storageprofile",
                "storagetier",
            ],
            Self::Other => &[
                "karpenter.*",
                "topology.*",
                "kubernetes.azure.com/*",
                "!karpenter.sh/provisioner-name",
            ],
        };
        let cloud: &[&str] = match self {
            Self::Aws | Self::EksAuto => &AWS_LABELS,
            Self::Azure | Self::Other => &[],
        };
        own.iter()
            .chain(cloud)
            .chain(&[
                "karpenter.sh/initialized",
                "karpenter.sh/registered",
                "karpenter.sh/do-not-sync-taints",
            ])
            .copied()
            .collect()
    }

    pub(super) fn types(self) -> &'static [Labelled] {
        static AWS: LazyLock<Vec<Labelled>> = LazyLock::new(|| Provider::Aws.offer(Cloud::Aws));
        static EKS_AUTO: LazyLock<Vec<Labelled>> =
            LazyLock::new(|| Provider::EksAuto.offer(Cloud::Aws));
        static AZURE: LazyLock<Vec<Labelled>> =
            LazyLock::new(|| Provider::Azure.offer(Cloud::Azure));
        match self {
            Self::Aws => &AWS,
            Self::EksAuto => &EKS_AUTO,
            Self::Azure => &AZURE,
            Self::Other => &[],
        }
    }

    fn offer(self, cloud: Cloud) -> Vec<Labelled> {
        let labelled = |listed: &'static InstanceType| {
            let mut labels = listed.labels(Span::default());
            let memory = (!listed.is_rounded).then(|| listed.mebibytes.to_string());
            let mut facts = vec![("cpu", Some(listed.cores.to_string())), ("memory", memory)];
            let stated = listed
                .facts()
                .filter(|(key, _)| AWS_OF_NAME.contains(key) || AWS_OF_HARDWARE.contains(key));
            facts.extend(stated.map(|(key, value)| (key, Some(value.to_owned()))));
            if cloud == Cloud::Azure {
                // The table counts a share of a GPU as one, and does not name the model.
                facts.push((
                    "gpu-count",
                    (listed.gpus() != 1).then(|| listed.gpus().to_string()),
                ));
                for (vendor, _) in listed
                    .devices()
                    .filter_map(|(device, _)| device.split_once('.'))
                {
                    facts.extend([
                        ("gpu-manufacturer", Some(vendor.to_owned())),
                        ("gpu-name", None),
                    ]);
                }
            }
            labels.extend(self.labelled(facts.into_iter().chain(self.read_name(listed.name))));
            (listed, labels.into())
        };
        cloud.types().iter().map(labelled).collect()
    }

    /// The labels of a type that no table lists, of which this one is known.
    pub(super) fn unlisted(self, key: &str, value: Option<&str>) -> Labels {
        let (_, of_name, of_hardware) = self.vocabulary();
        let mut labels = self.labelled(of_name.iter().chain(of_hardware).map(|&part| (part, None)));
        labels.extend([ARCH, INSTANCE_TYPE].map(|key| (key.to_owned(), label(None))));
        if let Some(name) = value
            && (key == INSTANCE_TYPE || key.ends_with("/sku-name"))
        {
            labels.extend(self.labelled(self.read_name(name)));
        }
        labels.insert(key.to_owned(), label(value.map(str::to_owned)));
        labels
    }

    fn labelled(self, facts: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Labels {
        facts
            .into_iter()
            .map(|(part, value)| (format!("{}{part}", self.vocabulary().0), label(value)))
            .collect()
    }

    fn read_name(self, name: &str) -> Vec<(&'static str, Option<String>)> {
        let parts = match self {
            Self::Aws | Self::EksAuto => aws_name(name),
            Self::Azure => azure_name(name),
            Self::Other => None,
        };
        parts.unwrap_or_default()
    }
}

fn label(value: Option<String>) -> NodeLabel {
    NodeLabel {
        values: value.into_iter().collect(),
        span: Span::default(),
    }
}

fn run(text: &str, test: impl Fn(&char) -> bool) -> String {
    text.chars().take_while(test).collect()
}

/// `m7gd.large` is of category m and generation 7. In `u-6tb1.metal` the generation follows the memory.
fn aws_name(name: &str) -> Option<Vec<(&'static str, Option<String>)>> {
    let (family, size) = name.split_once('.')?;
    let category = run(family, char::is_ascii_lowercase);
    let rest = &family[category.len()..];
    let generation = run(
        rest.strip_prefix('-')
            .and_then(|rest| rest.split("tb").nth(1))
            .unwrap_or(rest),
        char::is_ascii_digit,
    );
    let is_regular = !generation.is_empty();
    Some(vec![
        ("category", is_regular.then_some(category)),
        ("generation", is_regular.then_some(generation)),
        ("family", Some(family.to_owned())),
        ("size", Some(size.to_owned())),
    ])
}

/// `Standard_D4pls_v6` is of family D, series Dpls_v6 and version 6.
fn azure_name(name: &str) -> Option<Vec<(&'static str, Option<String>)>> {
    let parts: Vec<_> = name.strip_prefix("Standard_")?.split('_').collect();
    let letters: String = parts[0].chars().filter(char::is_ascii_alphabetic).collect();
    let version = parts[1..].iter().find_map(|part| part.strip_prefix('v'));
    let series = version.map(|version| format!("{letters}_v{version}"));
    Some(vec![
        ("name", Some(name.to_owned())),
        ("family", Some(letters.get(..1)?.to_owned())),
        ("series", series),
        ("version", Some(version.unwrap_or("1").to_owned())),
    ])
}
