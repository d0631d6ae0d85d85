//! There are too few volumes for the claims, and nothing provisions more.

use super::explain;
use crate::manifest::Object;
use crate::manifest::admission::mounts::Mount;
use crate::manifest::resources::described;
use crate::manifest::storage::StorageCapacity;
use crate::rules::explain::blocked::Blocked;
use crate::rules::explain::simulated::{Blame, Simulated};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::constraints::volumes;
use crate::schedule::filter::Constraint;
use crate::schedule::simulation::Obstacle;
use crate::schedule::supply::{Consumer, Unmet};
use crate::severity::Severity;
use crate::words;
use crate::yaml::Text;

pub(crate) static RULE: Rule = Rule {
    id: "unbindable-volume",
    severity: Severity::Warning,
    scope: Scope::Cluster,
    page: include_str!("../../rules/unbindable-volume.md"),
    checks: &[
        Check::Conflict(by_capacity),
        Check::Supply(check),
        Check::Simulation(simulated),
    ],
};

fn check(_: &Consumer<'_, '_>, unmet: &Unmet<'_, '_>) -> Option<Finding> {
    match *unmet {
        Unmet::NamedVolume {
            mount,
            name,
            volume,
            why,
        } => Some(named_in_vain(mount, name, volume, why)),
        Unmet::Volumes {
            mount,
            wanted,
            bound,
            suitable,
        } => Some(finding(mount, wanted, bound, suitable)),
        _ => None,
    }
}

fn by_capacity(blocked: &Blocked<'_, '_>) -> Option<Finding> {
    let Constraint::StorageCapacity(mount) = blocked.conflict.last.constraint else {
        return None;
    };
    let is_near = |capacity: &&&StorageCapacity| {
        !volumes::near_capacity(blocked.classes, capacity)
            .possible
            .is_disjoint(&blocked.conflict.left)
    };
    let largest = mount
        .capacities?
        .iter()
        .find(is_near)
        .and_then(|capacity| capacity.largest_volume.as_ref());
    let room = largest.map_or("no room".to_owned(), |size| {
        format!("room for only {}", size.text)
    });
    let message = format!(
        "{}: claim {} asks for {}, and the driver of StorageClass {} has {room} on any node{}",
        blocked.consequence(),
        mount.claim.name,
        described(mount.claim.quantity(), "storage"),
        mount.class_name?,
        blocked.qualifier()
    );
    let finding = RULE
        .finding(
            message,
            mount.span,
            "a pod stays Pending while its claim is unbound",
        )
        .notes(
            mount
                .claim
                .size
                .as_ref()
                .map(|size| (size.text.span, "asks for this much".to_owned())),
        )
        .notes(largest.map(|size| {
            (
                size.text.span,
                "the largest volume that could be made".to_owned(),
            )
        }));
    Some(
        finding
            .help("Ask for less, or add storage and refresh the inventory.")
            .unproved(),
    )
}

fn named_in_vain(mount: &Mount<'_>, name: &Text, volume: &Object, why: &str) -> Finding {
    let message = format!(
        "cannot bind claim {}: it names {}, which {why}",
        mount.claim.name,
        explain::object(volume)
    );
    RULE.finding(message, mount.span, "a pod stays Pending while its claim is unbound")
        .note(name.span, "asks for this volume")
        .note(volume.meta.name.span, why)
        .help("Give each claim a volume of its own, with the same class and volumeMode, its access modes and its size.")
}

fn finding(mount: &Mount<'_>, wanted: u64, bound: u64, suitable: usize) -> Finding {
    let claim = mount.claim;
    let supply = match (bound, suitable) {
        (_, 0) => "none suits it".to_owned(),
        (0, _) => "other claims take all that suit it".to_owned(),
        _ => format!("only {bound} {} free", words::agree(bound, "is", "are")),
    };
    let message = format!(
        "needs {} for claim {}, and {supply}",
        words::count(wanted, "PersistentVolume"),
        claim.name
    );
    let finding = RULE.finding(
        message,
        mount.span,
        "a pod stays Pending while its claim is unbound",
    );
    let finding = match mount.class {
        Some((object, class)) => finding.note(
            class.provisioner.span,
            format!("{} makes no volumes", explain::object(object)),
        ),
        None if mount.class_name.is_none() => {
            finding.help("The claim names no StorageClass, and the cluster has no default.")
        }
        None => match &claim.class {
            Some(class) if class.is_empty() => finding
                .note(class.span, "opts out of the default class")
                .help(
                    "`storageClassName: \"\"` opts out of the default StorageClass, so no volume is made. \
                     Remove the line to use the default.",
                ),
            _ => finding,
        },
    };
    let finding = match mount.misfit {
        Some((volume, why)) => finding
            .note(volume.meta.name.span, why)
            .help(format!("{} {why}.", explain::object(volume))),
        None => finding,
    };
    let class = mount
        .class_name
        .filter(|name| !name.is_empty())
        .map_or("no class".to_owned(), |name| format!("class {name}"));
    let size = described(claim.quantity(), "storage");
    let modes = words::list(&claim.modes);
    finding.help(format!(
        "Add {} with {class}, {size} and {modes}, or use a class that makes volumes.",
        words::count(wanted - bound, "PersistentVolume")
    ))
}

fn simulated(simulated: &Simulated<'_, '_>) -> Option<Finding> {
    let Blame::Obstacle(Obstacle::Volume) = simulated.blame else {
        return None;
    };
    let mounts = &simulated.workload.mounts;
    if mounts.iter().all(Mount::is_provisioned) {
        return None;
    }
    let finding = RULE.finding(
        &simulated.message,
        mounts.first()?.span,
        "ties the pod to the nodes that reach a volume",
    );
    Some(
        finding
            .help("Add a volume where there is room for the pod, or room where the volumes are."),
    )
}
