//! What each cloud's kubelet keeps back of a machine, by the formulas that the clouds publish.

use super::table::{Cloud, InstanceType};

const EVICTION_MEBIBYTES: i128 = 100;
const DEFAULT_PODS: i128 = 110;

/// Each step is a width and the share of it that is taken, in ten-thousandths.
fn stepped(mut amount: i128, steps: &[(i128, i128)]) -> i128 {
    let mut taken = 0;
    for &(width, share) in steps {
        taken += amount.min(width) * share;
        amount -= amount.min(width);
    }
    taken / 10_000
}

impl InstanceType {
    pub(super) fn likely_millicores(&self) -> i128 {
        let all = self.cores * 1000;
        all - match self.cloud {
            Cloud::Gcp if matches!(self.name, "e2-micro" | "e2-small" | "e2-medium") => 1060,
            Cloud::Aws | Cloud::Gcp => {
                stepped(all, &[(1000, 600), (1000, 100), (2000, 50), (all, 25)])
            }
            Cloud::Azure => stepped(all, &[(1000, 600), (1000, 400), (2000, 200), (all, 100)]),
        }
    }

    /// The kubelet sees less than is advertised: 7.5% less as Karpenter reckons on AWS, and about 2% elsewhere.
    pub(super) fn likely_mebibytes(&self, max_pods: Option<i128>) -> i128 {
        // A size that was rounded down to nothing has half a GiB.
        let all = self.mebibytes.max(512);
        let (seen, reserved) = match self.cloud {
            // The image reckons with the type's own limit on pods, whatever the kubelet's is.
            Cloud::Aws => (
                all * 925 / 1000,
                255 + 11 * self.number("pods").unwrap_or(DEFAULT_PODS),
            ),
            Cloud::Azure => (
                all * 98 / 100,
                (20 * max_pods.unwrap_or(DEFAULT_PODS) + 50).min(all / 4),
            ),
            Cloud::Gcp if all < 1024 => (all * 98 / 100, 255),
            Cloud::Gcp => (
                all * 98 / 100,
                stepped(
                    all,
                    &[
                        (4096, 2500),
                        (4096, 2000),
                        (8192, 1000),
                        (114_688, 600),
                        (all, 200),
                    ],
                ),
            ),
        };
        (seen - reserved - EVICTION_MEBIBYTES).max(0)
    }

    /// On AKS it depends on the network plugin.
    pub(super) fn likely_pods(&self) -> Option<i128> {
        if self.cloud == Cloud::Gcp {
            Some(DEFAULT_PODS)
        } else {
            self.number("pods")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_match_the_published_figures() {
        let listed = |name| InstanceType::find(name).unwrap();
        for (name, millicores) in [
            ("m5.large", 1930),
            ("n2-standard-4", 3920),
            ("e2-medium", 940),
            ("Standard_E16s_v3", 15_740),
        ] {
            assert_eq!(listed(name).likely_millicores(), millicores, "{name}");
        }
        assert_eq!(listed("m5.large").likely_mebibytes(None), 6903);
    }
}
