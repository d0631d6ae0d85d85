//! NodeOverlays, which tell Karpenter of resources that some types have.

use super::requirements::{self, may_hold};
use crate::fatal::Result;
use crate::inventory::dump::bad_quantity;
use crate::inventory::on_demand::{Overlay, Provider};
use crate::inventory::pool::{Labels, Pool, Size, Sizes};
use crate::manifest::labels::Requirement;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;
use crate::source::Span;
use crate::yaml::Node;

impl Overlay {
    pub(crate) fn read(spec: Node<'_>) -> Result<Self> {
        let amount = |entry: Node<'_>| {
            // Any amount may be meant.
            let quantity = match entry.placeholder() {
                Some(_) => Some(Quantity::from_units(i64::MAX.into())),
                None => resources::quantity(entry),
            };
            let quantity = quantity
                .ok_or_else(|| bad_quantity(entry.str().unwrap_or_default(), entry.place()))?;
            Ok((entry.name().to_owned(), (quantity, entry.place())))
        };
        Ok(Self {
            requirements: requirements::read(spec.get("requirements"))?,
            capacity: spec
                .get("capacity")
                .entries()
                .map(amount)
                .collect::<Result<_>>()?,
        })
    }

    /// What is left to ask of a type once the pool's own labels are known. Nothing, if they rule it out.
    pub(super) fn within(mut self, pool: &Pool, provider: Provider) -> Option<Self> {
        let is_of_machine = |own: &Requirement| provider.is_of_machine(&own.key);
        if self.capacity.is_empty()
            || !self
                .requirements
                .iter()
                .all(|own| is_of_machine(own) || pool.may_meet(own))
        {
            return None;
        }
        self.requirements.retain(is_of_machine);
        Some(self)
    }

    /// Equal for overlays that do the same, wherever they are written.
    pub(super) fn identity(&self) -> String {
        let requirements = self.requirements.iter().map(|own| {
            let values: Vec<_> = own.values.iter().map(|value| value.as_str()).collect();
            (own.key.as_str(), own.test, values)
        });
        let capacity = self
            .capacity
            .iter()
            .map(|(resource, (quantity, _))| (resource, quantity));
        format!(
            "{:?}",
            (Vec::from_iter(requirements), Vec::from_iter(capacity))
        )
    }
}

/// A device plugin has the last word on a node, so an overlay's figure is an estimate.
pub(super) fn add(overlays: &[Overlay], labels: &Labels, sizes: &mut Sizes) {
    for overlay in overlays {
        if !overlay.requirements.iter().all(|own| may_hold(own, labels)) {
            continue;
        }
        for (resource, &(likely, _)) in &overlay.capacity {
            let size = Size {
                likely,
                most: None,
                span: Span::default(),
            };
            sizes.insert(resource.clone(), size);
        }
    }
    let pages = sizes
        .iter()
        .filter(|(resource, _)| resources::is_huge_pages(resource));
    let in_pages: Quantity = pages.map(|(_, size)| size.likely).sum();
    if let Some(memory) = sizes.get_mut("memory")
        && in_pages < memory.likely
    {
        memory.likely = memory.likely - in_pages;
    }
}
