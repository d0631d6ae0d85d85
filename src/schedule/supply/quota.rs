//! Adds up what the workloads of a namespace count toward each line of its quotas.

use std::collections::BTreeMap;

use crate::manifest::Object;
use crate::manifest::admission::{Context, quota};
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::Amount;
use crate::schedule::problems::needs_surge;
use crate::schedule::supply::{Consumer, Shortfalls, Unmet};

/// One line of one quota, and what each consumer counts toward it.
pub(crate) struct Account<'s, 'a> {
    pub quota: &'a Object,
    pub hard: &'a Amount,
    pub most: Quantity,
    pub shares: Vec<(&'s Consumer<'s, 'a>, Quantity)>,
}

impl<'s, 'a> Account<'s, 'a> {
    /// Quota goes to whoever comes first, whatever their priority, so the last is blamed. Pods that
    /// end by themselves are not added to each other.
    pub(crate) fn overrun(&'s self) -> Option<(&'s Consumer<'s, 'a>, Unmet<'s, 'a>)> {
        let used = self.used();
        let (consumer, wanted) = if used > self.most {
            let (last, _) = self
                .shares
                .iter()
                .rfind(|(consumer, _)| consumer.admitted.is_lasting)?;
            (*last, used)
        } else {
            let passing = self
                .shares
                .iter()
                .filter(|(consumer, _)| !consumer.admitted.is_lasting);
            passing
                .map(|&(consumer, share)| (consumer, used + share))
                .find(|&(_, wanted)| wanted > self.most)?
        };
        Some((
            consumer,
            Unmet::Quota {
                account: self,
                wanted,
            },
        ))
    }

    /// The workloads that fit the quota, but have no room in it for a rolling update.
    pub(crate) fn overruns_at_update(&'s self) -> Shortfalls<'s, 'a> {
        let used = self.used();
        let mut stuck = Vec::new();
        for &(consumer, _) in &self.shares {
            let Some(rollout) = needs_surge(consumer.admitted) else {
                continue;
            };
            let wanted = used + quota::pod_usage(consumer.admitted, self.hard);
            if used <= self.most && wanted > self.most {
                stuck.push((
                    consumer,
                    Unmet::QuotaAtUpdate {
                        account: self,
                        rollout,
                        wanted,
                    },
                ));
            }
        }
        stuck
    }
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
                let mut share = quota::pod_usage(admitted, hard).times(consumer.pods);
                // A quota with a scope counts only pods.
                if quota.scopes.is_empty() {
                    let claims = admitted.mounts.iter().filter(|mount| {
                        !mount.is_shared || counted_claims.insert((key, mount.claim.name.span))
                    });
                    let stored = claims.map(|mount| {
                        quota::claim_usage(mount, hard).times(if mount.is_shared {
                            1
                        } else {
                            consumer.pods
                        })
                    });
                    share += stored.sum::<Quantity>() + quota::object_usage(admitted, hard);
                }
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
