//! Runs the rules for pods that share the nodes: the bounds first, and a trial for what they cannot see.

use rayon::prelude::*;

use crate::inventory::classes::Outlook;
use crate::manifest::workload::Form;
use crate::rules::*;
use crate::schedule::room::Room;
use crate::schedule::{Scene, Tenant, capacity, exclusion, simulation};
use crate::severity::Severity;

/// Each with the place of the tenant that it is about.
type Findings = Vec<(usize, Finding)>;

/// The findings, and that of the trial. With `is_explained`, some pod is known to wait already, and a trial would only say so again.
pub(crate) fn check(
    scene: &mut Scene<'_>,
    has_blind_spots: bool,
    is_explained: bool,
) -> (Findings, Option<(usize, Finding)>) {
    let mut findings = Findings::new();
    let bounds: [fn(&Scene<'_>) -> Findings; 5] = [
        crowded_daemons,
        replicas,
        too_many_replicas::sharing_a_claim,
        exclusions,
        shortages,
    ];
    for bound in bounds {
        // A workload that has been blamed takes no further part, so that one cause gives one finding.
        for (place, finding) in bound(scene) {
            scene.tenants[place].runs &= finding.severity != Severity::Error;
            findings.push((place, finding));
        }
    }
    let warnings = || {
        each_running(scene, |place, tenant| {
            let company = || unsatisfiable_pod_affinity::check(scene, tenant, has_blind_spots);
            is_whole(tenant)
                .then(|| company().or_else(|| rollout_deadlock::check(scene, tenant)))
                .flatten()
                .map(|finding| (place, finding))
        })
    };
    let is_likely = scene.classes.outlook == Outlook::Likely;
    let likely = if is_likely {
        warnings()
    } else {
        Findings::new()
    };
    let has_error = findings
        .iter()
        .any(|(_, finding)| finding.severity == Severity::Error);
    let is_worth_a_trial = !is_explained
        && if is_likely {
            findings.is_empty()
        } else {
            !has_error
        };
    let mut failure = is_worth_a_trial
        .then(|| simulation::first_failure(scene))
        .flatten();
    if let Some(proved) = failure.take_if(|failure| failure.is_proved) {
        findings.extend(trial::finding(scene, &proved).map(|finding| (proved.tenant, finding)));
    }
    let tried = failure.filter(|_| findings.is_empty()).and_then(|failure| {
        let says_it = |(_, finding): &(usize, Finding)| {
            failure.in_rollout || finding.rule != &rollout_deadlock::RULE
        };
        let is_said = if is_likely {
            likely.iter().any(says_it)
        } else {
            warnings().iter().any(says_it)
        };
        trial::finding(scene, &failure)
            .filter(|_| !is_said)
            .map(|finding| (failure.tenant, finding))
    });
    if is_likely {
        findings.extend(likely);
        findings.extend(each_running(scene, |place, tenant| {
            advice(scene, tenant)
                .into_iter()
                .map(move |finding| (place, finding))
        }));
    }
    (findings, tried)
}

fn each_running<'a, I: IntoIterator<Item = (usize, Finding)>>(
    scene: &Scene<'a>,
    check: impl Fn(usize, &Tenant<'a>) -> I + Sync,
) -> Findings {
    let running = scene
        .tenants
        .par_iter()
        .enumerate()
        .with_min_len(16)
        .filter(|(_, tenant)| tenant.runs && !tenant.placement.has_no_node());
    running
        .flat_map_iter(|(place, tenant)| check(place, tenant))
        .collect()
}

fn is_whole(tenant: &Tenant<'_>) -> bool {
    matches!(tenant.workload.form, Form::Whole | Form::Custom)
}

fn crowded_daemons(scene: &Scene<'_>) -> Findings {
    const MOST: usize = 8;
    let crowded = &scene.daemons.crowded_out;
    let rest = crowded.len().saturating_sub(MOST);
    let others = if rest == 0 {
        String::new()
    } else {
        format!(
            "The same goes for {}.",
            crate::words::count(rest, "further DaemonSet")
        )
    };
    let finding = |(place, lost): &(usize, _)| {
        Some((
            *place,
            exceeds_allocatable::crowded_out(scene, *place, lost)?.help(&others),
        ))
    };
    crowded.iter().take(MOST).filter_map(finding).collect()
}

fn replicas(scene: &Scene<'_>) -> Findings {
    each_running(scene, |place, tenant| match tenant.workload.per_node {
        _ if !is_whole(tenant) => None,
        true => too_many_replicas::per_node(scene, tenant).map(|finding| (place, finding)),
        false => {
            let room = Room::new(scene, tenant);
            let stranded =
                volume_node_conflict::of_one_ordinal(scene, tenant).map(|finding| (place, finding));
            stranded
                .or_else(|| exceeds_allocatable::beside_daemons(scene, place, &room))
                .or_else(|| {
                    let finding = too_many_replicas::check(scene, tenant, &room)?;
                    Some(
                        insufficient_capacity::displacing_a_daemon(scene, tenant)
                            .unwrap_or((place, finding)),
                    )
                })
        }
    })
}

fn exclusions(scene: &Scene<'_>) -> Findings {
    let finding = |exclusion| {
        anti_affinity_conflict::check(scene, &exclusion)
            .or_else(|| host_port_conflict::check(scene, &exclusion))
            .map(|finding| (exclusion.loser, finding))
    };
    exclusion::exclusions(scene)
        .into_iter()
        .filter_map(finding)
        .collect()
}

fn shortages(scene: &Scene<'_>) -> Findings {
    capacity::shortages(scene)
        .iter()
        .map(|shortage| insufficient_capacity::check(scene, shortage))
        .collect()
}

fn advice<'a>(scene: &Scene<'a>, tenant: &Tenant<'a>) -> Vec<Finding> {
    let mut findings = dead_preference::check(scene, tenant);
    findings.extend(
        unpinned_os::check(scene, tenant)
            .into_iter()
            .chain(fragile_placement::check(scene, tenant)),
    );
    findings
}
