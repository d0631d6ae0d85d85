//! Resources: the requests of the pods on a node may not exceed what it offers.

use crate::fit::Fit;
use crate::inventory::classes::Classes;
use crate::manifest::admission::Admitted;
use crate::manifest::admission::sizes::Total;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;
use crate::schedule::fits::Fits;

/// The requests that are held against what a node lists as allocatable.
pub(crate) fn requests<'s, 'a>(admitted: &'s Admitted<'a>) -> impl Iterator<Item = &'s Total<'a>> {
    let is_listed = |resource| {
        resources::is_schedulable(resource) && !admitted.devices.served.contains(&resource)
    };
    admitted
        .sizes
        .requests
        .iter()
        .filter(move |total| is_listed(total.resource))
}

/// What each pod needs of a node: its requests, one pod slot, and volumes and devices of its own.
pub(crate) fn needs<'a>(admitted: &Admitted<'a>) -> impl Iterator<Item = (&'a str, Quantity)> {
    let attached = admitted
        .attachments
        .iter()
        .filter(|attachments| attachments.unshared > 0);
    let volumes = attached.map(|attachments| {
        (
            attachments.resource,
            Quantity::ONE.times(attachments.unshared),
        )
    });
    let devices = admitted
        .devices
        .needs
        .iter()
        .map(|need| (need.set.resource.as_str(), Quantity::ONE.times(need.count)));
    requests(admitted)
        .map(|total| (total.resource, total.quantity))
        .chain([("pods", Quantity::ONE)])
        .chain(volumes)
        .chain(devices)
}

pub(crate) fn need_of(admitted: &Admitted<'_>, resource: &str) -> Option<Quantity> {
    needs(admitted)
        .find(|&(own, _)| own == resource)
        .map(|(_, need)| need)
}

pub(crate) fn filter(classes: &Classes<'_>, resource: &str, need: Quantity) -> Fits {
    let room = classes.room(resource);
    let all = Fits::everywhere(classes, Fit::Yes);
    if room.least.is_some_and(|least| least >= need) {
        return all;
    }
    let possible = classes.those(&all.sure, |class| {
        room.of_class[class].is_none_or(|room| room >= need)
    });
    Fits {
        sure: classes.those(&possible, |class| room.of_class[class].is_some()),
        possible,
    }
}
