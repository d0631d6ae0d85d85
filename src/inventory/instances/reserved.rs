//! What each cloud's kubelet keeps back of a machine, by the formulas that the clouds publish.

use super::table::{Cloud, InstanceType};
use crate::inventory::sizing::{Kubelet, Threshold};
use crate::manifest::quantity::Quantity;

const DEFAULT_PODS: i128 = 110;

/// Whose estimate counts. Karpenter launches a node only if the pod fits by its own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Estimator {
    Cloud,
    Karpenter,
}

/// Each step is a width and the share of it that is taken, in ten-thousandths.
fn stepped(mut amount: i128, steps: &[(i128, i128)]) -> i128 {
    let mut taken = 0;
    for &(width, share) in steps {
        taken += amount.min(width) * share;
        amount -= amount.min(width);
    }
    taken / 10_000
}

pub(super) fn mebibytes(count: i128) -> Quantity {
    Quantity::from_units(count << 20)
}

impl InstanceType {
    pub(super) fn likely_cpu(&self, kubelet: &Kubelet) -> Quantity {
        let all = self.cores * 1000;
        let reserved = match self.cloud {
            Cloud::Gcp if matches!(self.name, "e2-micro" | "e2-small" | "e2-medium") => 1060,
            Cloud::Aws | Cloud::Gcp => {
                stepped(all, &[(1000, 600), (1000, 100), (2000, 50), (all, 25)])
            }
            Cloud::Azure => stepped(all, &[(1000, 600), (1000, 400), (2000, 200), (all, 100)]),
        };
        kubelet.allocatable(
            "cpu",
            Quantity::from_millis(all),
            Quantity::from_millis(reserved),
            Threshold::Amount(Quantity::ZERO),
        )
    }

    /// The kubelet sees less than is advertised: 7.5% less as Karpenter reckons, and about 2% outside AWS.
    pub(super) fn likely_memory(&self, kubelet: &Kubelet, estimator: Estimator) -> Quantity {
        // A size that was rounded down to nothing has half a GiB.
        let all = self.mebibytes.max(512);
        let by_size = stepped(
            all,
            &[
                (4096, 2500),
                (4096, 2000),
                (8192, 1000),
                (114_688, 600),
                (all, 200),
            ],
        );
        let (seen, reserved, eviction) = match self.cloud {
            // The image reckons with the type's own limit on pods, whatever the kubelet's is.
            Cloud::Aws => {
                let graviton = if self.arch == "arm64" { 64 } else { 0 };
                let pods = self.number("pods").unwrap_or(DEFAULT_PODS);
                ((all - graviton) * 925 / 1000, 255 + 11 * pods, 100)
            }
            // pkg/providers/instancetype/instancetype.go in Azure/karpenter-provider-azure.
            Cloud::Azure if estimator == Estimator::Karpenter => (all * 925 / 1000, by_size, 750),
            Cloud::Azure => {
                let pods = kubelet.max_pods.unwrap_or(DEFAULT_PODS);
                (all * 98 / 100, (20 * pods + 50).min(all / 4), 100)
            }
            Cloud::Gcp if all < 1024 => (all * 98 / 100, 255, 100),
            Cloud::Gcp => (all * 98 / 100, by_size, 100),
        };
        let eviction = Threshold::Amount(mebibytes(eviction));
        kubelet.allocatable("memory", mebibytes(seen), mebibytes(reserved), eviction)
    }

    /// On AKS it depends on the network plugin.
    pub(super) fn likely_pods(&self, kubelet: &Kubelet) -> Option<i128> {
        let usual = if self.cloud == Cloud::Gcp {
            Some(DEFAULT_PODS)
        } else {
            self.number("pods")
        };
        let pods = kubelet.max_pods.or(usual)?;
        Some(
            kubelet
                .pods_per_core
                .map_or(pods, |each| pods.min(each * self.cores)),
        )
    }

    /// As pkg/providers/instancetype/types.go in aws/karpenter-provider-aws reckons it.
    pub(super) fn likely_disk(&self, kubelet: &Kubelet) -> Option<Quantity> {
        let capacity = match self.number("local-nvme") {
            Some(gigabytes) if kubelet.uses_local_disks => {
                Quantity::from_units(gigabytes * 1_000_000_000)
            }
            // The table lacks the size of disks that are not NVMe.
            None if kubelet.uses_local_disks
                && self.facts().any(|fact| fact == ("hypervisor", "xen")) =>
            {
                return None;
            }
            _ => kubelet.disk?,
        };
        let eviction = Threshold::Percent(Quantity::from_units(10));
        let left = kubelet.allocatable("ephemeral-storage", capacity, mebibytes(1024), eviction);
        Some(mebibytes((left.millis() / 1000) >> 20))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_match_the_published_figures() {
        let listed = |name| InstanceType::find(name).unwrap();
        let usual = Kubelet::default();
        for (name, millicores) in [
            ("m5.large", 1930),
            ("n2-standard-4", 3920),
            ("e2-medium", 940),
            ("Standard_E16s_v3", 15_740),
        ] {
            assert_eq!(
                listed(name).likely_cpu(&usual).millis(),
                millicores,
                "{name}"
            );
        }
        for (name, memory) in [("m5.large", 6903), ("a1.large", 3055)] {
            assert_eq!(
                listed(name).likely_memory(&usual, Estimator::Karpenter),
                mebibytes(memory),
                "{name}"
            );
        }
    }
}
