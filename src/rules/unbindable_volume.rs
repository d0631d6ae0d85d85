//! There are too few volumes for the claims, and nothing provisions more.

use rustc_hash::{FxHashMap, FxHashSet};

use super::say;
use crate::manifest::Object;
use crate::manifest::admission::Admitted;
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::resources::described;
use crate::rules::{Finding, Rule};
use crate::severity::Severity;
use crate::words;
use crate::yaml::Text;

pub(crate) static RULE: Rule = Rule::new(
    "unbindable-volume",
    Severity::Warning,
    include_str!("../../rules/unbindable-volume.md"),
);

/// Each workload with its number of pods. The largest claims choose first, each the smallest volume that suits it.
pub(crate) fn check<'s, 'a: 's>(
    workloads: impl Iterator<Item = (usize, &'s Admitted<'a>, u64)>,
) -> Vec<(usize, Finding)> {
    let mut claims: Vec<_> = workloads
        .flat_map(|(place, admitted, pods)| {
            admitted
                .mounts
                .iter()
                .map(move |mount| (place, admitted, mount, pods))
        })
        .collect();
    claims.sort_by_key(|(_, _, mount, _)| std::cmp::Reverse(mount.claim.quantity()));
    let mut taken = FxHashSet::default();
    let mut seen = FxHashSet::default();
    let mut findings = Vec::new();
    let mut named_by = FxHashMap::default();
    for (place, admitted, mount, pods) in claims {
        if mount.is_shared && !seen.insert((admitted.deployed.namespace, mount.claim.name.span)) {
            continue;
        }
        let wanted = if mount.is_shared { 1 } else { pods };
        if let (Supply::Bound((volume, _)), Some(name)) = (&mount.supply, &mount.claim.volume) {
            let own = (admitted.deployed.namespace, mount.claim.name.as_str());
            let is_shared_out =
                *named_by.entry(volume.meta.name.span).or_insert(own) != own || wanted > 1;
            let why = mount
                .misfit
                .map(|(_, why)| why)
                .or(is_shared_out.then_some("can serve only one claim"));
            findings.extend(why.map(|why| (place, named_in_vain(mount, name, volume, why))));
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
        findings.extend(
            (bound < wanted).then(|| (place, finding(mount, wanted, bound, volumes.len()))),
        );
    }
    findings
}

fn named_in_vain(mount: &Mount<'_>, name: &Text, volume: &Object, why: &str) -> Finding {
    let message = format!(
        "cannot bind claim {}: it names {}, which {why}",
        mount.claim.name,
        say::object(volume)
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
            format!("{} makes no volumes", say::object(object)),
        ),
        None if mount.class_name.is_none() => {
            finding.help("The claim names no StorageClass, and the cluster has no default.")
        }
        None => finding,
    };
    let finding = match mount.misfit {
        Some((volume, why)) => finding
            .note(volume.meta.name.span, why)
            .help(format!("{} {why}.", say::object(volume))),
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

pub(super) fn in_trial(admitted: &Admitted<'_>, message: String) -> Finding {
    let span = admitted
        .mounts
        .first()
        .map_or(say::name(admitted), |mount| mount.span);
    RULE.finding(
        message,
        span,
        "ties the pod to the nodes that reach a volume",
    )
    .help("Add a volume where there is room for the pod, or room where the volumes are.")
}
