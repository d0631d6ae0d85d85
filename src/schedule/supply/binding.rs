//! Binds claims to the volumes in the input, where nothing provisions more.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::manifest::admission::mounts::Supply;
use crate::schedule::supply::{Consumer, Shortfalls, Unmet};

/// The largest claims choose first, each the smallest volume that suits it.
pub(crate) fn unbound_claims<'s, 'a>(consumers: &'s [Consumer<'s, 'a>]) -> Shortfalls<'s, 'a> {
    let mut claims = Vec::new();
    for consumer in consumers {
        claims.extend(
            consumer
                .admitted
                .mounts
                .iter()
                .map(|mount| (consumer, mount)),
        );
    }
    claims.sort_by_key(|(_, mount)| Reverse(mount.claim.quantity()));
    let mut taken = FxHashSet::default();
    let mut seen = FxHashSet::default();
    let mut named_by = FxHashMap::default();
    let mut unbound = Vec::new();
    for (consumer, mount) in claims {
        let namespace = consumer.admitted.deployed.namespace;
        if mount.is_shared && !seen.insert((namespace, mount.claim.name.span)) {
            continue;
        }
        let wanted = if mount.is_shared { 1 } else { consumer.pods };
        if let (&Supply::Bound((volume, _)), Some(name)) = (&mount.supply, &mount.claim.volume) {
            let own = (namespace, mount.claim.name.as_str());
            let is_shared_out =
                *named_by.entry(volume.meta.name.span).or_insert(own) != own || wanted > 1;
            let misfit = mount.misfit.map(|(_, why)| why);
            if let Some(why) = misfit.or(is_shared_out.then_some("can serve only one claim")) {
                unbound.push((
                    consumer,
                    Unmet::NamedVolume {
                        mount,
                        name,
                        volume,
                        why,
                    },
                ));
            }
        }
        let Supply::Existing {
            volumes,
            only: true,
        } = &mount.supply
        else {
            continue;
        };
        let mut volumes = volumes.clone();
        volumes.sort_by_key(|(_, volume)| volume.size);
        let free = volumes
            .iter()
            .filter(|(object, _)| taken.insert(object.meta.name.as_str()));
        let bound = free.take(wanted.try_into().unwrap_or(usize::MAX)).count() as u64;
        if bound < wanted {
            unbound.push((
                consumer,
                Unmet::Volumes {
                    mount,
                    wanted,
                    bound,
                    suitable: volumes.len(),
                },
            ));
        }
    }
    unbound
}
