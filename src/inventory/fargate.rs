//! A Fargate profile as a pool that makes one node for each pod that it selects.
//!
//! The figures are from fargate-pod-configuration.adoc in awsdocs/amazon-eks-user-guide.

use super::on_demand::FargateSelector;
use super::pool::{Labels, Machine, Pool, Size};
use crate::manifest::names::{ARCH, OS};
use crate::manifest::quantity::Quantity;
use crate::yaml::{Node, Text};

pub(super) const COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";

impl Pool {
    pub(super) fn of_fargate(name: &Text, selectors: Vec<FargateSelector>) -> Self {
        let mut pool = Self::named(name);
        for (key, value) in [(COMPUTE_TYPE, "fargate"), (OS, "linux"), (ARCH, "amd64")] {
            pool.choose_label(key, [value], name.span);
        }
        // AWS has raised these before, so they prove nothing.
        let largest = [
            ("cpu", 16),
            ("memory", (120 << 30) - (256 << 20)),
            ("ephemeral-storage", 175 << 30),
            ("vpc.amazonaws.com/pod-eni", 1),
            ("pods", 1),
        ];
        let size = |units| Size {
            likely: Quantity::from_units(units),
            most: None,
            span: name.span,
        };
        let sizes = largest.map(|(resource, units)| (resource.to_owned(), size(units)));
        pool.machines = vec![Machine::new(Labels::new(), sizes.into())];
        pool.fargate_selectors = selectors;
        pool
    }

    pub(crate) fn is_fargate_profile(&self) -> bool {
        !self.fargate_selectors.is_empty()
    }

    pub(super) fn is_of_fargate(&self) -> bool {
        self.value(COMPUTE_TYPE) == Some("fargate")
    }
}

/// Nothing, unless there are some and all are spelt out.
pub(super) fn selectors(list: Node<'_>) -> Option<Vec<FargateSelector>> {
    if list.placeholder().is_some() || list.items().next().is_none() {
        return None;
    }
    let selector = |item: Node<'_>| {
        let labels = item.get("labels").entries();
        Some(FargateSelector {
            namespace: item.get("namespace").str()?.to_owned(),
            labels: labels
                .map(|label| (label.name().to_owned(), label.text_or_empty().to_string()))
                .collect(),
        })
    };
    list.items().map(selector).collect()
}
