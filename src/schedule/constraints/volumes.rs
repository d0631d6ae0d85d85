//! Volumes: a pod must run where each of its claims can be served.

use crate::fit::Fit;
use crate::inventory::classes::{Classes, Mode};
use crate::manifest::admission::Admitted;
use crate::manifest::admission::mounts::{KnownVolume, Mount, Supply};
use crate::schedule::fits::Fits;
use crate::source::Span;

pub(crate) fn near_any(classes: &Classes<'_>, volumes: &[KnownVolume<'_>]) -> Fits {
    volumes
        .iter()
        .fold(Fits::everywhere(classes, Fit::No), |any, (_, volume)| {
            any.or(&Fits::of_all(classes, &volume.reach))
        })
}

pub(crate) fn filter(classes: &Classes<'_>, mount: &Mount<'_>) -> Option<Fits> {
    match &mount.supply {
        Supply::Bound(volume) => Some(near_any(classes, &[*volume])),
        Supply::Provisioned(spare) => Some(
            Fits::of_selector(classes, mount.class?.1.topologies.as_ref()?)
                .or(&near_any(classes, spare)),
        ),
        Supply::Existing { volumes, .. } if classes.mode == Mode::Likely && !volumes.is_empty() => {
            Some(near_any(classes, volumes))
        }
        // Volumes may exist outside the input.
        Supply::Existing { .. } => Some(Fits::everywhere(classes, Fit::Unknown)),
        Supply::MissingClass | Supply::Unknown => None,
    }
}

/// The claims that all of a workload's pods share and that have only this access mode, each with
/// the place where the mode is written.
pub(crate) fn shared_with_mode<'a>(
    workload: &'a Admitted<'a>,
    mode: &'a str,
) -> impl Iterator<Item = (&'a Mount<'a>, Span)> {
    let shared = workload.mounts.iter().filter(|mount| mount.is_shared);
    shared.filter_map(move |mount| Some((mount, mount.claim.only_mode(mode)?.span)))
}
