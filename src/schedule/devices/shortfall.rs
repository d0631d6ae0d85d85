//! Which part of a pod's device claims some nodes cannot meet.

use super::allocation::{Asked, allocate};
use super::{DeviceSupply, Offer};
use crate::fit::Fit;
use crate::inventory::classes::ClassSet;
use crate::manifest::admission::devices::{Claimed, DeviceClaims};
use crate::manifest::devices::DeviceGroup;
use crate::manifest::devices::claim::{MOST_DEVICES, MatchAttribute};
use crate::manifest::devices::index::Selection;
use crate::manifest::devices::selector::Answer;
use crate::yaml::Text;

pub(crate) enum Shortfall<'s, 'a> {
    /// No alternative of one request can be met, each for a reason of its own.
    Request(&'s Claimed<'a>, Vec<(&'s Selection<'a>, Lack<'s>)>),
    Constraint(&'s Claimed<'a>, &'s MatchAttribute),
    /// Each request could be met by itself.
    Together,
}

pub(crate) enum Lack<'s> {
    NoDevices,
    /// It rules out the last of the devices, which are these.
    Selector(&'s Text, Vec<&'s DeviceGroup>),
    /// The most that one node has, and one of them.
    Count(u64, &'s DeviceGroup),
    /// It is more than one claim can get.
    OverLimit,
}

impl<'a> DeviceSupply<'a> {
    pub(crate) fn shortfall<'s>(
        &'s self,
        claims: &'s DeviceClaims<'a>,
        nodes: &ClassSet,
    ) -> Shortfall<'s, 'a> {
        let stocks: Vec<_> = self.among(nodes).flatten().collect();
        let fails = |asked: Asked<'_, '_>| {
            let asked = [asked];
            stocks
                .iter()
                .all(|offers| allocate(&asked, offers, self.index) == Fit::No)
        };
        for claimed in &claims.claims {
            if let Some(request) = claimed.requests.iter().find(|request| {
                fails(Asked {
                    requests: vec![request],
                    constraints: &[],
                })
            }) {
                return Shortfall::Request(
                    claimed,
                    request
                        .iter()
                        .map(|selection| (selection, lack(selection, &stocks)))
                        .collect(),
                );
            }
        }
        for claimed in &claims.claims {
            let under = |constraints| Asked {
                requests: claimed.requests.iter().map(Vec::as_slice).collect(),
                constraints,
            };
            let all = &claimed.claim.constraints;
            match (0..=all.len()).find(|&count| fails(under(&all[..count]))) {
                Some(count) if count > 0 => return Shortfall::Constraint(claimed, &all[count - 1]),
                _ => {}
            }
        }
        Shortfall::Together
    }

    /// Each kind of node among these, by its devices.
    pub(crate) fn offers_among(&self, nodes: &ClassSet) -> impl Iterator<Item = &[Offer<'a>]> {
        self.among(nodes).flatten()
    }
}

fn lack<'s>(selection: &'s Selection<'_>, stocks: &[&'s [Offer<'_>]]) -> Lack<'s> {
    let mut left: Vec<_> = stocks.iter().copied().flatten().collect();
    for &(selector, answers) in &selection.selectors {
        if !left.is_empty()
            && left
                .iter()
                .all(|offer| answers[offer.model] == Answer::Fails)
        {
            return Lack::Selector(selector, left.iter().map(|offer| offer.example).collect());
        }
        left.retain(|offer| answers[offer.model] != Answer::Fails);
    }
    let is_suitable = |offer: &&Offer<'_>| selection.fits[offer.model] != Fit::No;
    let on_node = |offers: &&'s [Offer<'_>]| {
        Some((
            offers
                .iter()
                .filter(is_suitable)
                .map(|offer| offer.count)
                .sum(),
            offers.iter().find(is_suitable)?.example,
        ))
    };
    match stocks
        .iter()
        .filter_map(on_node)
        .max_by_key(|&(count, _): &(u64, _)| count)
    {
        None => Lack::NoDevices,
        Some((most, _)) if most > MOST_DEVICES && most >= selection.alternative.amount.least() => {
            Lack::OverLimit
        }
        Some((most, example)) => Lack::Count(most, example),
    }
}
