//! A pod fits an empty node, but not one that runs its DaemonSets.

use super::RULE;
use crate::inventory::classes::ClassSet;
use crate::rules::Finding;
use crate::rules::say::{self, Nodes, room};
use crate::schedule::daemons::needs;
use crate::schedule::room::Room;
use crate::schedule::{Scene, Tenant};

/// `lead` is the message up to what the tenant needs.
fn crowded(
    scene: &Scene<'_>,
    tenant: &Tenant<'_>,
    lead: &str,
    class: usize,
    resource: &str,
    daemons: impl Iterator<Item = usize>,
) -> Finding {
    let (span, note, needed) = say::request(tenant, resource);
    let (taken, notes) = room::daemon_share(scene, resource, daemons);
    let node = say::one_node(&scene.classes.classes[class]);
    let has = room::size(scene.classes, class, resource);
    let taken = taken
        .map(|taken| format!(", of which {taken}"))
        .unwrap_or_default();
    let message = format!("{lead} needs {needed}; {node} has {has}{taken}");
    RULE.finding(message, span, note)
        .notes(notes)
        .notes(room::size_notes(scene.classes, class, resource))
}

/// Returns the tenant that loses, which is a DaemonSet if the pod has the higher priority.
pub(crate) fn beside_daemons<'a>(
    scene: &Scene<'a>,
    place: usize,
    room: &Room<'_, 'a>,
) -> Option<(usize, Finding)> {
    let tenant = &scene.tenants[place];
    let nodes = &scene.tenants[place].placement.room;
    if nodes.ones().any(|class| room.by_resources(class) > 0) {
        return None;
    }
    let free = |class: usize| {
        scene
            .daemons
            .free(scene.classes, room.scarcest(class))
            .on(class)
            .unwrap_or_default()
    };
    let class = nodes.ones().rev().max_by_key(|&class| free(class))?;
    let resource = room.scarcest(class);
    let cure = match free(class) {
        _ if resource == "pods" => {
            "Raise the kubelet's `maxPods`, or run fewer DaemonSets.".to_owned()
        }
        left if left.millis() <= 0 => {
            "Lower the DaemonSets' requests, or add a larger node.".to_owned()
        }
        left => format!(
            "Lower the request of {} to the {} that is left, lower the DaemonSets' requests, or add a larger node.",
            tenant.deployed.object.meta.name,
            say::amount(left, resource)
        ),
    };
    let gives_way = |&daemon: &usize| {
        tenant.displaces(&scene.tenants[daemon])
            && needs(&scene.tenants[daemon]).any(|(own, _)| own == resource)
    };
    let Some(daemon) = scene.daemons.on(class).filter(gives_way).last() else {
        let finding = crowded(
            scene,
            tenant,
            "cannot be scheduled: it",
            class,
            resource,
            scene.daemons.on(class),
        );
        return Some((place, finding.help(cure)));
    };
    let (span, _, needed) = say::request(tenant, resource);
    let lead = format!(
        "loses a pod to {}, which has a higher priority: that needs {needed}, and the DaemonSet",
        tenant.id()
    );
    let others = scene.daemons.on(class).filter(|&other| other != daemon);
    let finding = crowded(
        scene,
        &scene.tenants[daemon],
        &lead,
        class,
        resource,
        others,
    );
    Some((
        daemon,
        finding
            .note(span, "displaces the DaemonSet's pod")
            .help(cure),
    ))
}

/// A DaemonSet that fits some nodes alone, but not beside the others.
pub(crate) fn crowded_out(scene: &Scene<'_>, place: usize, lost: &ClassSet) -> Option<Finding> {
    let tenant = &scene.tenants[place];
    let class = lost.minimum()?;
    let (resource, _) = needs(tenant).find(|&(resource, need)| {
        scene
            .daemons
            .free(scene.classes, resource)
            .even_if_overfull()
            .holds(class, need)
            == 0
    })?;
    let lead = format!(
        "leaves a pod Pending on {}: it",
        Nodes::of(scene.classes, lost)
    );
    let lever = if resource == "pods" {
        "Raise the kubelet's `maxPods`"
    } else {
        "Lower the DaemonSets' requests"
    };
    let finding = crowded(scene, tenant, &lead, class, resource, scene.daemons.all_on(class))
        .help(format!("{lever}, or keep a DaemonSet off those nodes. At equal priority, whichever comes last loses."));
    Some(
        finding.unproved_if(
            !lost
                .ones()
                .any(|class| scene.classes.classes[class].exists()),
        ),
    )
}
