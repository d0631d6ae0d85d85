//! Resources: the requests of the pods on a node may not exceed what it offers.

use crate::fit::Fit;
use crate::inventory::classes::Classes;
use crate::manifest::admission::Admitted;
use crate::manifest::admission::sizes::Total;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;
use crate::schedule::fits::Fits;

/// What a pod needs of a node: its requests, and one pod slot.
pub(crate) fn needs<'a>(admitted: &Admitted<'a>) -> impl Iterator<Item = (&'a str, Quantity)> {
    let requests = admitted
        .sizes
        .requests
        .iter()
        .filter(|total| resources::is_schedulable(total.resource));
    requests
        .map(|total| (total.resource, total.quantity))
        .chain([("pods", Quantity::ONE)])
}

pub(crate) fn need_of(admitted: &Admitted<'_>, resource: &str) -> Option<Quantity> {
    needs(admitted)
        .find(|&(own, _)| own == resource)
        .map(|(_, need)| need)
}

pub(crate) fn filter(classes: &Classes<'_>, total: &Total<'_>) -> Fits {
    let room = classes.room(total.resource);
    let all = Fits::everywhere(classes, Fit::Yes);
    if room.least.is_some_and(|least| least >= total.quantity) {
        return all;
    }
    let possible = classes.those(&all.sure, |class| {
        room.of_class[class].is_none_or(|room| room >= total.quantity)
    });
    Fits {
        sure: classes.those(&possible, |class| room.of_class[class].is_some()),
        possible,
    }
}
