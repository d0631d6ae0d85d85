//! The devices that each class of nodes can give to claims.

mod allocation;
pub(crate) mod shortfall;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::fits::Fits;
use crate::fit::Fit;
use crate::inventory::classes::{ClassSet, Classes};
use crate::inventory::pool::Pool;
use crate::manifest::admission::devices::{Claimed, DeviceClaims, KnownDevices};
use crate::manifest::devices::claim::{Alternative, Amount};
use crate::manifest::devices::index::{DeviceIndex, ModelId, ModelSet, Selection};
use crate::manifest::devices::slice::{Published, Reach};
use crate::manifest::devices::{Availability, DeviceGroup};
use crate::manifest::quantity::Quantity;

/// Stands for the requests that a shareable device can serve.
const ANY_NUMBER: u64 = u32::MAX as u64;

/// Devices of one model that a node can use.
#[derive(Clone, Copy)]
pub(crate) struct Offer<'a> {
    pub model: ModelId,
    pub count: u64,
    /// Unknown, if it is not known whether the node can reach them.
    pub is_there: Fit,
    /// Other nodes can use the same devices.
    pub is_shared: bool,
    pub example: &'a DeviceGroup,
}

/// The devices of each pool's own nodes, and those that nodes share.
pub(crate) struct PoolDevices<'a> {
    index: &'a DeviceIndex<'a>,
    /// The slices among the manifests, and the inventory's shared ones.
    published: &'a Published<'a>,
    known: KnownDevices,
}

impl<'a> PoolDevices<'a> {
    pub(crate) fn new(
        index: &'a DeviceIndex<'a>,
        published: &'a Published<'a>,
        known: KnownDevices,
    ) -> Self {
        Self {
            index,
            published,
            known,
        }
    }

    /// Nothing, if they are not known. Slices among the manifests replace those of their driver.
    fn of(&self, pool: &'a Pool) -> Option<Vec<Offer<'a>>> {
        let published = self.published;
        let mut groups = Vec::new();
        if pool.is_node {
            groups.extend(
                published
                    .on_node
                    .get(pool.name.as_str())
                    .into_iter()
                    .flatten()
                    .copied(),
            );
        }
        let is_known = pool.devices.is_some() || (pool.is_node && self.known == KnownDevices::Some);
        if !is_known || published.incomplete.contains(pool.name.as_str()) {
            return None;
        }
        let kept = pool.devices.iter().flatten().filter(|own| {
            groups
                .iter()
                .all(|new: &&DeviceGroup| new.device.driver != own.device.driver)
        });
        Some(merged(
            kept.chain(groups.iter().copied())
                .filter_map(|group| self.offer(group)),
        ))
    }

    fn offer(&self, group: &'a DeviceGroup) -> Option<Offer<'a>> {
        let is_shareable = group.device.availability == Availability::Shareable;
        Some(Offer {
            model: self.index.model_of(&group.device)?,
            count: if is_shareable {
                ANY_NUMBER
            } else {
                group.count
            },
            is_there: Fit::Yes,
            is_shared: false,
            example: group,
        })
    }

    /// Refines `apart`, which has a number for each pool or is empty, so that pools with different
    /// devices have different numbers.
    pub(crate) fn keep_apart(&self, pools: &'a [Pool], apart: &mut Vec<usize>) {
        if self.index.models.is_empty() {
            return;
        }
        apart.resize(pools.len(), 0);
        let mut numbers = FxHashMap::default();
        for (pool, number) in pools.iter().zip(apart) {
            let next = numbers.len();
            *number = *numbers
                .entry((*number, identity(self.of(pool).as_deref())))
                .or_insert(next);
        }
    }
}

/// Sorted by model, with equal offers counted together.
fn merged<'a>(offers: impl IntoIterator<Item = Offer<'a>>) -> Vec<Offer<'a>> {
    let mut merged = BTreeMap::new();
    for offer in offers {
        let key = (offer.model, offer.is_there, offer.is_shared);
        merged
            .entry(key)
            .or_insert(Offer { count: 0, ..offer })
            .count += offer.count;
    }
    merged.into_values().collect()
}

fn identity(offers: Option<&[Offer<'_>]>) -> Option<Vec<(ModelId, u64, Fit, bool)>> {
    Some(
        offers?
            .iter()
            .map(|offer| (offer.model, offer.count, offer.is_there, offer.is_shared))
            .collect(),
    )
}

pub(crate) struct DeviceSupply<'a> {
    pub index: &'a DeviceIndex<'a>,
    /// Each distinct list of offers, with the classes that have it. Nothing stands for unknown.
    stocks: Vec<(Option<Vec<Offer<'a>>>, ClassSet)>,
    shared: Vec<Offer<'a>>,
}

impl<'a> DeviceSupply<'a> {
    /// Also tells `classes` how many devices of each set a node has.
    pub(crate) fn new(pools: &PoolDevices<'a>, classes: &mut Classes<'a>) -> Self {
        let index = pools.index;
        let mut supply = Self {
            index,
            stocks: Vec::new(),
            shared: Vec::new(),
        };
        if !index.has_claims {
            return supply;
        }
        let mut reaches = Vec::new();
        for slice in &pools.published.shared {
            let reach = match &slice.reach {
                Reach::Selected(selector, _) => Fits::of_selector(classes, selector),
                _ => Fits::everywhere(classes, Fit::Yes),
            };
            let offers = merged(
                slice
                    .devices
                    .iter()
                    .filter_map(|group| pools.offer(group))
                    .map(|offer| Offer {
                        is_shared: true,
                        ..offer
                    }),
            );
            supply.shared.extend(&offers);
            reaches.push((reach, offers));
        }
        supply.shared = merged(supply.shared);
        let mut places = FxHashMap::default();
        let mut of_class = Vec::new();
        for (id, class) in classes.classes.iter_enumerated() {
            let mut stock = pools.of(class.pool());
            if let Some(offers) = &mut stock {
                for (reach, shared) in reaches
                    .iter()
                    .filter(|(reach, _)| reach.possible.contains(id))
                {
                    let is_there = if reach.sure.contains(id) {
                        Fit::Yes
                    } else {
                        Fit::Unknown
                    };
                    offers.extend(shared.iter().map(|&offer| Offer { is_there, ..offer }));
                }
                *offers = merged(offers.drain(..));
            }
            let place = *places
                .entry(identity(stock.as_deref()))
                .or_insert(supply.stocks.len());
            if place == supply.stocks.len() {
                supply.stocks.push((stock, classes.none()));
            }
            supply.stocks[place].1.insert(id);
            of_class.push(place);
        }
        for set in &index.sets {
            let counts: Vec<_> = supply
                .stocks
                .iter()
                .map(|(stock, _)| Some(Quantity::ONE.times(count_in(stock.as_ref()?, set))))
                .collect();
            classes.add_room(
                &set.resource,
                of_class.iter().map(|&place| counts[place]).collect(),
            );
        }
        supply
    }

    /// The scheduler's DynamicResources filter.
    pub(crate) fn filter(&self, classes: &Classes<'_>, claims: &DeviceClaims<'_>) -> Fits {
        let asked = allocation::requests(claims);
        let fit = |stock: &Option<Vec<Offer<'_>>>| {
            stock.as_ref().map_or(Fit::Unknown, |offers| {
                allocation::allocate(&asked, offers, self.index)
            })
        };
        Fits::of_parts(
            classes,
            self.stocks.iter().map(|(stock, part)| (fit(stock), part)),
        )
    }

    /// The offers of each kind of node among these, or nothing where they are not known.
    fn among(&self, nodes: &ClassSet) -> impl Iterator<Item = Option<&[Offer<'a>]>> {
        self.stocks
            .iter()
            .filter(|(_, part)| !part.is_disjoint(nodes))
            .map(|(stock, _)| stock.as_deref())
    }

    /// Whether these nodes are known to offer a request only devices of their own.
    fn are_local(&self, nodes: &ClassSet, request: &[Selection<'_>]) -> bool {
        let is_selected = |offer: &Offer<'_>| {
            request
                .iter()
                .any(|selection| selection.fits[offer.model] != Fit::No)
        };
        self.among(nodes).all(|stock| {
            stock.is_some_and(|offers| {
                !offers
                    .iter()
                    .any(|offer| offer.is_shared && is_selected(offer))
            })
        })
    }

    /// A claim that all pods share, and that ties them to the node of its devices.
    pub(crate) fn confining<'s>(
        &self,
        claims: &'s DeviceClaims<'a>,
        nodes: &ClassSet,
    ) -> Option<&'s Claimed<'a>> {
        claims.claims.iter().find(|claimed| {
            claimed.is_shared
                && claimed
                    .requests
                    .iter()
                    .any(|request| self.are_local(nodes, request))
        })
    }

    /// A request of each pod for all devices of its node, which leaves a second pod none.
    pub(crate) fn taking_all(
        &self,
        claims: &DeviceClaims<'a>,
        nodes: &ClassSet,
    ) -> Option<&'a Alternative> {
        let own = claims
            .claims
            .iter()
            .filter(|claimed| claimed.is_of_template());
        own.flat_map(|claimed| &claimed.requests)
            .find_map(|request| match &request[..] {
                [only]
                    if only.alternative.amount == Amount::All
                        && !only.fits.contains(&Fit::Unknown)
                        && self.are_local(nodes, request) =>
                {
                    Some(only.alternative)
                }
                _ => None,
            })
    }

    /// The devices of a set in the whole cluster, if these nodes have none of their own.
    pub(crate) fn shared_total(&self, nodes: &ClassSet, set: &ModelSet) -> Option<u64> {
        let is_own =
            |offer: &Offer<'_>| !offer.is_shared && set.models.contains(offer.model.index());
        let has_none = self
            .among(nodes)
            .all(|stock| stock.is_some_and(|offers| !offers.iter().any(is_own)));
        has_none.then(|| count_in(&self.shared, set))
    }
}

fn count_in(offers: &[Offer<'_>], set: &ModelSet) -> u64 {
    offers
        .iter()
        .filter(|offer| set.models.contains(offer.model.index()))
        .map(|offer| offer.count)
        .sum()
}
