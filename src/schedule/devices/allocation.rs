//! Whether one node's devices can meet all of a pod's requests at once.
//!
//! The scheduler backtracks over every choice, so it finds an allocation if there is one. This tries
//! each alternative and each value of a matched attribute, and then matches requests with devices.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::Offer;
use crate::fit::Fit;
use crate::manifest::admission::devices::DeviceClaims;
use crate::manifest::devices::Attribute;
use crate::manifest::devices::claim::{Amount, MOST_DEVICES, MatchAttribute};
use crate::manifest::devices::index::{DeviceIndex, Selection};

/// A search that takes more steps, or has more requests and constraints, gives no answer.
const MOST_STEPS: u32 = 2000;
const MOST_PARTS: usize = 64;

/// What one claim asks for.
pub(super) struct Asked<'s, 'a> {
    pub requests: Vec<&'s [Selection<'a>]>,
    pub constraints: &'s [MatchAttribute],
}

pub(super) fn requests<'s, 'a>(claims: &'s DeviceClaims<'a>) -> Vec<Asked<'s, 'a>> {
    let asked = claims.claims.iter().map(|claimed| Asked {
        requests: claimed.requests.iter().map(Vec::as_slice).collect(),
        constraints: &claimed.claim.constraints,
    });
    asked.collect()
}

pub(super) fn allocate(
    claims: &[Asked<'_, '_>],
    offers: &[Offer<'_>],
    index: &DeviceIndex<'_>,
) -> Fit {
    if claims
        .iter()
        .map(|claim| 1 + claim.requests.len() + claim.constraints.len())
        .sum::<usize>()
        > MOST_PARTS
    {
        return Fit::Unknown;
    }
    let search = |least| Search {
        claims,
        offers,
        index,
        least,
        steps: Cell::new(0),
    };
    if search(Fit::Yes).choose(0, &mut Vec::new(), &[]) {
        return Fit::Yes;
    }
    let hopeful = search(Fit::Unknown);
    if hopeful.choose(0, &mut Vec::new(), &[]) || hopeful.steps.get() > MOST_STEPS {
        Fit::Unknown
    } else {
        Fit::No
    }
}

struct Search<'s, 'a> {
    claims: &'s [Asked<'s, 'a>],
    offers: &'s [Offer<'s>],
    index: &'s DeviceIndex<'s>,
    /// The least answer with which a device counts as suitable.
    least: Fit,
    steps: Cell<u32>,
}

/// A number of devices, from among some of the offers.
#[derive(Clone)]
struct Need {
    count: u64,
    offers: Vec<usize>,
}

impl<'s, 'a> Search<'s, 'a> {
    /// Picks an alternative for the next request of a claim. `earlier` are the needs of the claims
    /// before it.
    fn choose(&self, claim: usize, chosen: &mut Vec<&'s Selection<'a>>, earlier: &[Need]) -> bool {
        let Some(asked) = self.claims.get(claim) else {
            return true;
        };
        if self.steps.replace(self.steps.get() + 1) >= MOST_STEPS {
            return false;
        }
        let Some(alternatives) = asked.requests.get(chosen.len()) else {
            let needs: Option<Vec<_>> = chosen
                .iter()
                .map(|selection| self.need(selection))
                .collect();
            return needs.is_some_and(|needs| {
                needs.iter().map(|need| need.count).sum::<u64>() <= MOST_DEVICES
                    && self.constrain(claim, asked.constraints, chosen, &needs, earlier)
            });
        };
        alternatives.iter().any(|selection| {
            chosen.push(selection);
            let is_met = self.choose(claim, chosen, earlier);
            chosen.pop();
            is_met
        })
    }

    /// Nothing, if it cannot be met for sure although that is asked.
    fn need(&self, selection: &Selection<'_>) -> Option<Need> {
        let fit = |offer: &Offer<'_>| selection.fits[offer.model].and(offer.is_there);
        let count = match selection.alternative.amount {
            Amount::Exactly(count) => count,
            Amount::All
                if self.least == Fit::Yes
                    && self.offers.iter().any(|offer| fit(offer) == Fit::Unknown) =>
            {
                return None;
            }
            Amount::All => self
                .offers
                .iter()
                .filter(|offer| fit(offer) == Fit::Yes)
                .map(|offer| offer.count)
                .sum(),
        };
        let offers = (0..self.offers.len())
            .filter(|&offer| fit(&self.offers[offer]) >= self.least)
            .collect();
        Some(Need {
            count: count.clamp(1, MOST_DEVICES + 1),
            offers,
        })
    }

    /// Picks a value for the first of a claim's `constraints`.
    fn constrain(
        &self,
        claim: usize,
        constraints: &[MatchAttribute],
        chosen: &[&Selection<'_>],
        needs: &[Need],
        earlier: &[Need],
    ) -> bool {
        let all = [earlier, needs].concat();
        if self.steps.replace(self.steps.get() + 1) >= MOST_STEPS || !can_be_met(&all, self.offers)
        {
            return false;
        }
        let Some((constraint, rest)) = constraints.split_first() else {
            return self.choose(claim + 1, &mut Vec::new(), &all);
        };
        let bound: Vec<_> = (0..needs.len())
            .filter(|&need| constraint.applies_to(chosen[need].alternative))
            .collect();
        if bound.is_empty() {
            return self.constrain(claim, rest, chosen, needs, earlier);
        }
        let value_of = |offer: usize| {
            self.index.models[self.offers[offer].model].attribute(&constraint.attribute)
        };
        let values: BTreeSet<_> = bound
            .iter()
            .flat_map(|&need| &needs[need].offers)
            .filter_map(|&offer| value_of(offer))
            .collect();
        values.into_iter().any(|value| {
            let has_it = |offer: &usize| match value_of(*offer) {
                Some(Attribute::Unknown) => self.least == Fit::Unknown,
                own => own == Some(value),
            };
            let mut narrowed = needs.to_vec();
            bound
                .iter()
                .for_each(|&need| narrowed[need].offers.retain(has_it));
            self.constrain(claim, rest, chosen, &narrowed, earlier)
        })
    }
}

/// Bipartite matching by augmenting paths.
fn can_be_met(needs: &[Need], offers: &[Offer<'_>]) -> bool {
    let mut holders = vec![Vec::new(); offers.len()];
    (0..needs.len()).all(|need| {
        (0..needs[need].count).all(|_| {
            give_one(
                need,
                needs,
                offers,
                &mut holders,
                &mut vec![false; offers.len()],
            )
        })
    })
}

/// `holders` has, for each offer, the need that each of its taken devices went to.
fn give_one(
    need: usize,
    needs: &[Need],
    offers: &[Offer<'_>],
    holders: &mut [Vec<usize>],
    tried: &mut [bool],
) -> bool {
    for &offer in &needs[need].offers {
        if std::mem::replace(&mut tried[offer], true) {
            continue;
        }
        if (holders[offer].len() as u64) < offers[offer].count {
            holders[offer].push(need);
            return true;
        }
        for device in 0..holders[offer].len() {
            if give_one(holders[offer][device], needs, offers, holders, tried) {
                holders[offer][device] = need;
                return true;
            }
        }
    }
    false
}
