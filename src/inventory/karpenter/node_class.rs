//! What an EC2NodeClass or an AKSNodeClass says of its nodes.
//!
//! The defaults are from pkg/providers/amifamily in aws/karpenter-provider-aws, and from
//! pkg/apis/v1beta1/aksnodeclass.go in Azure/karpenter-provider-azure.

use super::requirements;
use crate::inventory::on_demand::{Offering, Provider};
use crate::inventory::pool::Pool;
use crate::inventory::sizing::Sizing;
use crate::manifest::labels::{Operator, Requirement};
use crate::manifest::names::{ARCH, OS};
use crate::manifest::quantity::Quantity;
use crate::manifest::{Head, resources};
use crate::source::Span;
use crate::yaml::{Node, Text, is_placeholder};

/// Each family of images by the start of its name, with the device that the kubelet writes to and its GiB.
const DISKS: [(&str, &str, i128); 4] = [
    ("al2", "/dev/xvda", 20),
    ("bottlerocket", "/dev/xvdb", 20),
    ("ubuntu", "/dev/sda1", 20),
    ("windows", "/dev/sda1", 50),
];
const CUSTOM_GIBIBYTES: i128 = 20;
const AZURE_GIBIBYTES: i128 = 128;
const WINDOWS_PODS: i128 = 110;

#[derive(Debug)]
pub(super) struct NodeClass {
    pub name: String,
    pub provider: Option<Provider>,
    /// The family of its image in lower case, unless that is a custom one.
    image: Option<Text>,
    sizing: Sizing,
    /// If only as an expression or a placeholder.
    states_max_pods: bool,
    user_data: String,
}

impl NodeClass {
    pub(super) fn read(head: Head<'_>) -> Self {
        let spec = head.root.get("spec");
        let name = head.meta().name;
        let provider = Provider::shown_by(head.group);
        let mut terms = spec.get("amiSelectorTerms").items();
        let image = spec
            .get("amiFamily")
            .text()
            .or_else(|| terms.find_map(|term| term.get("alias").text()));
        // A version may be a placeholder where the family is not.
        let family = |image: Text| {
            Text::new(
                image.split('@').next().unwrap_or_default().to_lowercase(),
                image.span,
            )
        };
        let image = image.map(family).filter(|image| *image != "custom");
        let mut sizing = Sizing::read(spec.get("kubelet"));
        sizing.read_max_pods(spec.get("maxPods"));
        let disk = match provider {
            Some(Provider::Aws) => aws_disk(spec, image.as_ref(), name.span),
            Some(Provider::Azure) => azure_disk(spec.get("osDiskSizeGB"), name.span),
            _ => None,
        };
        if let Some((size, span)) = disk {
            sizing.set_disk(size, span);
            sizing.kubelet.uses_local_disks = spec.get("instanceStorePolicy").exists();
        }
        Self {
            name: name.to_string(),
            provider,
            image,
            sizing,
            states_max_pods: spec.at("kubelet.maxPods").exists(),
            user_data: spec.get("userData").str().unwrap_or_default().to_owned(),
        }
    }

    fn is(&self, family: &str) -> bool {
        self.image
            .as_ref()
            .is_some_and(|image| image.starts_with(family))
    }

    /// What the choice of machines depends on.
    pub(super) fn prepare(&self, pool: &mut Pool, offering: &mut Offering) {
        // In v1beta1 the NodePool has the kubelet's settings.
        if pool.sizing.kubelet == Default::default() {
            pool.sizing = self.sizing.clone();
        } else if let Some(disk) = self.sizing.kubelet.disk {
            pool.sizing
                .set_disk(disk, self.sizing.lines["ephemeral-storage"]);
            pool.sizing.kubelet.uses_local_disks = self.sizing.kubelet.uses_local_disks;
        }
        let Some(image) = &self.image else { return };
        if !pool.labels.contains_key(OS) {
            pool.set_os(Some(image));
        }
        if self.is("windows") {
            let only_amd64 = requirements::new(ARCH, Operator::In, &["amd64"], image.span);
            let says_it = |own: &Requirement| {
                own.key == ARCH && own.test == only_amd64.test && own.values == only_amd64.values
            };
            if !offering.requirements.iter().any(says_it) {
                offering.requirements.push(only_amd64);
            }
            if pool.sizing.kubelet.max_pods.is_none() {
                pool.sizing.set_max_pods(WINDOWS_PODS, image.span);
            }
        }
        let kubelet = &mut pool.sizing.kubelet;
        if self.is("bottlerocket") {
            kubelet.pods_per_core = None;
        }
        // These reserve memory for the pods that the kubelet allows, and the others for the type's own limit.
        if let Some(pods) = kubelet.max_pods
            && (self.is("bottlerocket") || self.is("windows"))
        {
            let reserved = Quantity::from_units((255 + 11 * pods) << 20);
            kubelet
                .kube_reserved
                .entry("memory".to_owned())
                .or_insert(reserved);
        }
    }

    /// The pool's machines must have been set.
    pub(super) fn start(&self, pool: &mut Pool) {
        if self.states_max_pods {
            pool.doubt_max_pods();
        }
        // A script has `${X}` of its own, so only a lone placeholder stands for text that is not there.
        let text = self.user_data.trim();
        if is_placeholder(text) && !text.contains('\n') {
            pool.allow_for_unseen_user_data(self.image.as_deref());
        } else {
            pool.allow_for_user_data(text);
        }
    }
}

fn gibibytes(count: i128) -> Quantity {
    Quantity::from_units(count << 30)
}

/// `ephemeralStorage` in pkg/providers/instancetype/types.go.
fn aws_disk(spec: Node<'_>, image: Option<&Text>, class: Span) -> Option<(Quantity, Span)> {
    let mappings = spec.get("blockDeviceMappings");
    if mappings.is_placeholder() {
        return None;
    }
    let (volume, usual) = match image {
        Some(image) => {
            let &(_, device, usual) = DISKS
                .iter()
                .find(|(family, ..)| image.starts_with(family))?;
            (
                mappings
                    .items()
                    .find(|own| own.get("deviceName").is(device)),
                usual,
            )
        }
        None => (mappings.items().last(), CUSTOM_GIBIBYTES),
    };
    let root = mappings.items().find(|own| own.get("rootVolume").is_true());
    let mut sizes = root
        .into_iter()
        .chain(volume)
        .map(|own| own.at("ebs.volumeSize"));
    match sizes.find(|size| size.exists()) {
        Some(size) => Some((resources::quantity(size)?, size.place())),
        None if mappings
            .items()
            .any(|own| own.get("deviceName").is_placeholder()) =>
        {
            None
        }
        None => Some((gibibytes(usual), class)),
    }
}

fn azure_disk(size: Node<'_>, class: Span) -> Option<(Quantity, Span)> {
    if !size.exists() {
        return Some((gibibytes(AZURE_GIBIBYTES), class));
    }
    Some((
        gibibytes(i32::try_from(size.integer()?).ok()?.into()),
        size.place(),
    ))
}
