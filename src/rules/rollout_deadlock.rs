//! The workload installs, and its next update hangs.

use super::bounds::{Explanation, explain};
use super::resource_quota::Account;
use super::say;
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::admission::{Admitted, quota};
use crate::manifest::names::{HOSTNAME, ZONE};
use crate::manifest::storage::Medium;
use crate::manifest::workload::Rollout;
use crate::rules::{Finding, Rule};
use crate::schedule::daemons::needs;
use crate::schedule::exclusion::host_ports;
use crate::schedule::room::{Limit, Room};
use crate::schedule::{Scene, Tenant};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule::new(
    "rollout-deadlock",
    Severity::Warning,
    include_str!("../../rules/rollout-deadlock.md"),
);

/// The rolling update of a Deployment, if no old pod may stop before a new one runs.
fn needs_surge<'a>(admitted: &Admitted<'a>) -> Option<&'a Rollout> {
    let rollout = admitted
        .workload
        .rollout
        .as_ref()
        .filter(|_| !admitted.workload.per_node && admitted.scale.at_update > 0)?;
    (rollout.allowance(admitted.scale.at_update)?.1 == 0).then_some(rollout)
}

fn let_one_stop(finding: Finding, admitted: &Admitted<'_>, rollout: &Rollout) -> Finding {
    let cost = if admitted.scale.at_update == 1 {
        ", at the cost of a short outage"
    } else {
        ""
    };
    let lead = format!("To let an old pod stop first{cost}");
    match rollout.surge.as_ref().or(rollout.unavailable.as_ref()) {
        Some(_) => finding.help(format!(
            "{lead}, set `maxUnavailable: 1` under `rollingUpdate`."
        )),
        None => finding
            .help(format!("{lead}, put this in its spec:"))
            .snippet(["strategy:", "  rollingUpdate:", "    maxUnavailable: 1"]),
    }
}

/// `verb` is "will" or "may".
fn hangs(admitted: &Admitted<'_>, rollout: &Rollout, verb: &str, cause: &str) -> Finding {
    let replicas = admitted.scale.at_update;
    let (span, note) = match &rollout.unavailable {
        Some(portion) if portion.number == Some(0) => {
            (portion.text.span, "no old pod may stop".to_owned())
        }
        Some(portion) => (
            portion.text.span,
            format!(
                "{} of {replicas} rounds down to 0, so no old pod may stop",
                portion.text
            ),
        ),
        None => (
            say::own_span(admitted, Some(admitted.scale.span), None),
            format!("maxUnavailable defaults to 25% of {replicas}, which rounds down to 0"),
        ),
    };
    RULE.finding(
        format!("{verb} hang at its next update: a new pod must start before an old one stops, but {cause}"),
        span,
        note,
    )
}

pub(crate) fn check<'a>(scene: &Scene<'a>, tenant: &Tenant<'a>) -> Option<Finding> {
    if tenant.workload.per_node {
        return per_node(scene, tenant);
    }
    let rollout = needs_surge(tenant)?;
    let Some(bound) = Room::new(scene, tenant)
        .across_revisions()
        .short_of(tenant.scale.at_update + 1, &tenant.placement.room)
    else {
        return attached_elsewhere(scene, tenant, rollout);
    };
    if bound.pods < tenant.scale.at_update {
        return None;
    }
    let Explanation { cause, notes, .. } = explain(scene, tenant, bound);
    let finding = let_one_stop(
        hangs(tenant, rollout, "will", &cause).notes(notes),
        tenant,
        rollout,
    );
    Some(match bound.limit {
        Limit::AntiAffinity(_) => finding.help(
            "Or add `matchLabelKeys: [pod-template-hash]` to the term, so that revisions may share a node. \
             Pods that run already keep the old term.",
        ),
        _ => finding,
    })
}

/// The scheduler does not know where a volume is attached, so the new pod may get another node and wait there.
fn attached_elsewhere(
    scene: &Scene<'_>,
    tenant: &Tenant<'_>,
    rollout: &Rollout,
) -> Option<Finding> {
    let is_alone_in_its_zone = || {
        let mut zones = scene.classes.column(ZONE).by_value.iter();
        zones.all(|(_, zone)| scene.classes.most_nodes(&(zone & &tenant.placement.room)) <= 1)
    };
    let is_attached = |mount: &&Mount<'_>| {
        let may_move = match mount.medium() {
            Medium::Network | Medium::NodeLocal => false,
            Medium::ZonalDisk => !is_alone_in_its_zone(),
            Medium::Other => true,
        };
        mount.is_shared && may_move && matches!(mount.supply, Supply::Provisioned(_))
    };
    let (mount, mode) = tenant
        .mounts
        .iter()
        .filter(is_attached)
        .find_map(|mount| Some((mount, mount.claim.only_mode("ReadWriteOnce")?)))?;
    let stays_put = tenant
        .pod
        .required_affinity()
        .any(|peers| peers.topology_key == HOSTNAME);
    (tenant.scale.at_update == 1
        && !stays_put
        && scene.classes.most_nodes(&tenant.placement.room) > 1)
        .then(|| {
            hangs(
                tenant,
                rollout,
                "may",
                &format!(
                    "on another node it cannot attach claim {}",
                    mount.claim.name
                ),
            )
            .note(mount.span, "held by the old pod")
            .note(mode.span, "one node at a time")
            .help("To stop the old pod first, make this its whole strategy:")
            .snippet(["strategy:", "  type: Recreate"])
        })
}

/// With `maxSurge`, a DaemonSet starts the new pod beside the old one.
fn per_node(scene: &Scene<'_>, tenant: &Tenant<'_>) -> Option<Finding> {
    let surge = tenant
        .workload
        .rollout
        .as_ref()?
        .surge
        .as_ref()
        .filter(|surge| surge.number > Some(0))?;
    let nodes = &tenant.placement.selected.sure & &tenant.placement.room;
    let is_full = |class| {
        needs(tenant).any(|(resource, need)| {
            scene
                .daemons
                .free(scene.classes, resource)
                .holds(class, need)
                == 0
        })
    };
    let port = host_ports(tenant.pod)
        .next()
        .map(|port| (port.number.span, "the old pod holds this port".to_owned()));
    let cause = match (
        &port,
        nodes
            .ones()
            .find(|&class| is_full(class) && scene.classes.classes[class].exists()),
    ) {
        (Some(_), _) => "both need the same host port".to_owned(),
        (None, Some(class)) => format!(
            "{} has no room for both",
            say::one_node(&scene.classes.classes[class])
        ),
        (None, None) => return None,
    };
    let finding = RULE.finding(
        format!("will hang at its next update: the new pod starts beside the old one, and {cause}"),
        surge.text.span,
        "starts the new pod first",
    );
    Some(
        finding
            .notes(port)
            .help("Set `maxSurge: 0` and `maxUnavailable: 1`."),
    )
}

pub(crate) fn by_quota(account: &Account<'_, '_>) -> Vec<(usize, Finding)> {
    let used = account.used();
    let key = &account.hard.resource;
    let stuck = account
        .shares
        .iter()
        .filter(|_| used <= account.most)
        .filter_map(|(consumer, _)| {
            let rollout = needs_surge(consumer.admitted)?;
            let more = quota::pod_usage(consumer.admitted, account.hard);
            (used + more > account.most).then(|| {
                let allowed = super::resource_quota::allowance(account.quota, account.hard);
                let needed = (used + more).show(key);
                let finding = hangs(
                    consumer.admitted,
                    rollout,
                    "will",
                    &format!("{allowed}, and one more pod makes {needed}"),
                )
                .note(account.hard.text.span, format!("{} in use", used.show(key)));
                let finding = let_one_stop(finding, consumer.admitted, rollout);
                (
                    consumer.place,
                    finding.help(format!("Or raise the quota to {needed}.")),
                )
            })
        });
    stuck.collect()
}

pub(super) fn in_trial(tenant: &Tenant<'_>, cause: &str) -> Finding {
    let finding = RULE.finding(
        format!("may hang at its next update, when a new pod finds no node: {cause}"),
        say::name(tenant),
        "installs, but leaves too little room",
    );
    match needs_surge(tenant) {
        Some(rollout) => let_one_stop(finding, tenant, rollout),
        None => finding.help("Add room, or raise `maxUnavailable`."),
    }
}
