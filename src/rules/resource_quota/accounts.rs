//! Adds up what the workloads of a namespace count toward each line of its quotas.

use std::collections::BTreeMap;

use crate::manifest::Object;
use crate::manifest::admission::{Admitted, Context, quota};
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::Amount;

/// A workload whose pods are made, and how many of them.
pub(crate) struct Consumer<'s, 'a> {
    pub place: usize,
    pub admitted: &'s Admitted<'a>,
    pub pods: u64,
}

/// One line of one quota, and what each consumer counts toward it.
pub(crate) struct Account<'s, 'a> {
    pub quota: &'a Object,
    pub hard: &'a Amount,
    pub most: Quantity,
    pub shares: Vec<(&'s Consumer<'s, 'a>, Quantity)>,
}

impl Account<'_, '_> {
    /// What lasting pods use.
    pub(crate) fn used(&self) -> Quantity {
        self.shares
            .iter()
            .filter(|(consumer, _)| consumer.admitted.is_lasting)
            .map(|&(_, share)| share)
            .sum()
    }
}

pub(crate) fn accounts<'s, 'a>(
    consumers: &'s [Consumer<'s, 'a>],
    context: Context<'a>,
) -> Vec<Account<'s, 'a>> {
    let mut accounts = BTreeMap::new();
    let mut counted_claims = rustc_hash::FxHashSet::default();
    for consumer in consumers {
        let admitted = consumer.admitted;
        for (object, quota) in quota::applying(admitted, context) {
            for (hard, most) in quota
                .hard
                .iter()
                .filter_map(|hard| Some((hard, hard.quantity?)))
            {
                let key = (admitted.deployed.namespace, hard.text.span);
                let claims = admitted.mounts.iter().filter(|mount| {
                    !mount.is_shared || counted_claims.insert((key, mount.claim.name.span))
                });
                let stored = claims.map(|mount| {
                    quota::claim_usage(mount.claim, mount.class_name, hard)
                        .times(if mount.is_shared { 1 } else { consumer.pods })
                });
                let share = quota::pod_usage(admitted, hard).times(consumer.pods)
                    + stored.sum()
                    + quota::object_usage(admitted, hard);
                if share > Quantity::ZERO {
                    accounts
                        .entry(key)
                        .or_insert_with(|| Account {
                            quota: object,
                            hard,
                            most,
                            shares: Vec::new(),
                        })
                        .shares
                        .push((consumer, share));
                }
            }
        }
    }
    accounts.into_values().collect()
}
