//! What a declaration says of the kubelet and its disk, which decides how much of a machine is left for pods.

use std::collections::BTreeMap;
use std::fmt;

use crate::manifest::quantity::Quantity;
use crate::manifest::resources;
use crate::source::Span;
use crate::yaml::Node;

#[derive(Clone, Debug, Default)]
pub(crate) struct Sizing {
    pub kubelet: Kubelet,
    /// Where the number of pods and the disk's size are stated, by resource.
    pub lines: BTreeMap<&'static str, Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Kubelet {
    pub max_pods: Option<i128>,
    pub pods_per_core: Option<i128>,
    pub kube_reserved: BTreeMap<String, Quantity>,
    pub system_reserved: BTreeMap<String, Quantity>,
    /// By signal, such as `memory.available`.
    pub eviction_hard: BTreeMap<String, Threshold>,
    /// The volume that holds its files.
    pub disk: Option<Quantity>,
    /// A type's own disks take the place of that volume.
    pub uses_local_disks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Threshold {
    Amount(Quantity),
    Percent(Quantity),
}

impl Sizing {
    /// From the fields of a KubeletConfiguration. An expression or a placeholder leaves the default.
    pub(super) fn read(config: Node<'_>) -> Self {
        let amounts = |field| {
            let entries = config
                .get(field)
                .entries()
                .filter(|entry| matches!(entry.name(), "cpu" | "memory" | "ephemeral-storage"));
            entries
                .filter_map(|entry| Some((entry.name().to_owned(), resources::quantity(entry)?)))
                .collect()
        };
        let threshold =
            |entry: Node<'_>| Some((entry.name().to_owned(), Threshold::parse(entry.str()?)?));
        let signals = config.get("evictionHard").entries();
        let mut sizing = Self::default();
        sizing.kubelet.pods_per_core = positive(config.get("podsPerCore"));
        sizing.kubelet.kube_reserved = amounts("kubeReserved");
        sizing.kubelet.system_reserved = amounts("systemReserved");
        sizing.kubelet.eviction_hard = signals.filter_map(threshold).collect();
        sizing.read_max_pods(config.get("maxPods"));
        sizing
    }

    pub(super) fn read_max_pods(&mut self, field: Node<'_>) {
        if let Some(pods) = positive(field) {
            self.set_max_pods(pods, field.place());
        }
    }

    pub(super) fn set_max_pods(&mut self, pods: i128, span: Span) {
        self.kubelet.max_pods = Some(pods);
        self.lines.insert("pods", span);
    }

    pub(super) fn set_disk(&mut self, size: Quantity, span: Span) {
        self.kubelet.disk = Some(size);
        self.lines.insert("ephemeral-storage", span);
    }
}

fn positive(field: Node<'_>) -> Option<i128> {
    let number: i32 = field.str()?.parse().ok()?;
    (number > 0).then_some(number.into())
}

impl Kubelet {
    /// What is left of a resource's capacity, given what the image reserves unless it is told otherwise.
    pub(super) fn allocatable(
        &self,
        resource: &str,
        capacity: Quantity,
        reserved: Quantity,
        eviction: Threshold,
    ) -> Quantity {
        let signal = match resource {
            "memory" => "memory.available",
            "ephemeral-storage" => "nodefs.available",
            _ => "",
        };
        let taken = [
            self.kube_reserved
                .get(resource)
                .copied()
                .unwrap_or(reserved),
            self.system_reserved
                .get(resource)
                .copied()
                .unwrap_or_default(),
            self.eviction_hard
                .get(signal)
                .unwrap_or(&eviction)
                .of(capacity),
        ];
        (capacity - taken.into_iter().sum()).max(Quantity::ZERO)
    }
}

impl Threshold {
    pub(super) fn parse(text: &str) -> Option<Self> {
        match text.strip_suffix('%') {
            Some(share) => Quantity::parse(share).map(Self::Percent),
            None => Quantity::parse(text).map(Self::Amount),
        }
    }

    fn of(self, capacity: Quantity) -> Quantity {
        match self {
            Self::Amount(amount) => amount,
            // 100% switches the signal off.
            Self::Percent(share) if share >= Quantity::from_units(100) => Quantity::ZERO,
            Self::Percent(share) => {
                Quantity::from_units(capacity.millis() / 1000 * share.millis().max(0) / 100_000)
            }
        }
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Amount(amount) => f.write_str(&amount.show("memory")),
            Self::Percent(share) => write!(f, "{}%", share.millis() as f64 / 1000.0),
        }
    }
}
