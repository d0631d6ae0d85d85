//! Binds claims to the volumes in the input, where nothing provisions more.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::manifest::admission::mounts::Supply;
use crate::manifest::admission::volume_index::VolumeIndex;
use crate::schedule::supply::{Consumer, Shortfalls, Unmet};

/// The largest claims choose first, each the smallest volume that suits it.
pub(crate) fn unbound_claims<'s, 'a>(
    consumers: &'s [Consumer<'s, 'a>],
    index: &VolumeIndex<'_>,
) -> Shortfalls<'s, 'a> {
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
    let mut free: BTreeSet<_> = index.volumes.indices().collect();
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
        let mut bound = 0;
        while bound < wanted {
            let firsts = volumes
                .ranges
                .iter()
                .filter_map(|range| free.range(range.clone()).next().copied());
            let Some(smallest) = firsts.min_by_key(|&id| volumes.get(id).1.size) else {
                break;
            };
            free.remove(&smallest);
            bound += 1;
        }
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
