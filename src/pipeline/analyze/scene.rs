//! Plays one set of objects under one outlook: admission first, then each pod alone, then all together.

use std::cell::LazyCell;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{table, together};
use crate::inventory::classes::{Classes, Outlook};
use crate::manifest::admission::{Admitted, Context};
use crate::manifest::catalog::{Catalog, Deployed};
use crate::manifest::lifetime::{Lifetime, Phase};
use crate::manifest::references::Target;
use crate::manifest::workload::Form;
use crate::pipeline::analyze::Instance;
use crate::pipeline::analyze::alone::{Alone, Bench};
use crate::pipeline::analyze::table::Columns;
use crate::pipeline::outcome::Verdict;
use crate::pipeline::project::Project;
use crate::pipeline::table::Table;
use crate::rules::resource_quota::{self, Consumer};
use crate::rules::{
    Finding, anti_affinity_conflict, required_selector, rollout_deadlock, unbindable_volume,
};
use crate::schedule::peers::PodIndex;
use crate::schedule::{Scene, Tenant};
use crate::severity::Severity;

/// What all scenes of a group share.
pub(crate) struct Stage<'a> {
    pub project: &'a Project<'a>,
    pub instances: &'a [Instance<'a>],
    /// What the cluster has already.
    pub beneath: &'a Catalog<'a>,
    /// With every object of the group.
    pub context: Context<'a>,
    pub everyone: &'a PodIndex<'a>,
    /// Something that was not rendered may hold what seems to be missing.
    pub has_blind_spots: bool,
    pub columns: Option<&'a Columns>,
}

#[derive(Default)]
pub(crate) struct Played {
    /// Each with the place of its instance.
    pub findings: Vec<(usize, Finding)>,
    /// What a simulated deployment came to.
    pub tried: Option<(usize, Finding)>,
    pub verdicts: Vec<PlayedVerdict>,
    pub table: Option<Table>,
}

pub(crate) struct PlayedVerdict {
    pub place: usize,
    pub verdict: Verdict,
    pub nodes: Vec<String>,
    pub doubt: Option<&'static str>,
}

pub(crate) fn play(
    stage: &Stage<'_>,
    members: &[usize],
    classes: Option<&Classes<'_>>,
    outlook: Outlook,
) -> Played {
    let instances = stage.instances;
    let is_likely = outlook == Outlook::Likely;
    let certain = (!is_likely).then(|| {
        Catalog::new(
            members.iter().map(|&place| instances[place].deployed),
            Some(stage.beneath),
            false,
        )
    });
    let context = Context {
        catalog: certain.as_ref().unwrap_or(stage.context.everything),
        is_for_proof: !is_likely,
        ..stage.context
    };
    let (places, workloads): (Vec<_>, Vec<_>) = members
        .iter()
        .filter_map(|&place| Some((place, instances[place].entry.object.workload()?)))
        .unzip();
    let admit = |(&place, workload): (&usize, _)| {
        Admitted::new(instances[place].deployed, workload, context)
    };
    let admitted: Vec<_> = places
        .par_iter()
        .zip(workloads)
        .with_min_len(16)
        .map(admit)
        .collect();
    let index = PodIndex::new(
        admitted.iter().map(|admitted| admitted.deployed),
        stage.context.everything,
    );
    let bench = Bench {
        stage,
        context,
        classes,
        index: &index,
    };
    let alone: Vec<_> = places
        .par_iter()
        .zip(&admitted)
        .with_min_len(16)
        .map(|(&place, admitted)| bench.judge(&instances[place], admitted))
        .collect();
    let is_distinct = distinct(instances, &places, &admitted, outlook);

    let mut played = Played::default();
    let mut findings = Vec::new();
    let mut tenants = Vec::new();
    let mut consumers = Vec::new();
    for (
        own,
        (
            Alone {
                findings: found,
                verdict,
                placement,
            },
            admitted,
        ),
    ) in alone.into_iter().zip(&admitted).enumerate()
    {
        findings.extend(found.into_iter().map(|finding| (own, finding)));
        let placed = placement.as_ref().zip(classes);
        if admitted.workload.form != Form::Values {
            let listed = placed.filter(|_| stage.project.options.list_nodes && is_likely);
            let nodes = listed
                .map(|(placement, classes)| classes.names(&placement.fits.sure))
                .unwrap_or_default();
            played.verdicts.push(PlayedVerdict {
                place: places[own],
                verdict,
                nodes,
                doubt: admitted.doubt,
            });
        }
        if is_distinct[own] && verdict != Verdict::Rejected && admitted.scale.least > 0 {
            // Counting nodes takes a look at every class, and only quotas and volumes need the count.
            let is_counted = || {
                !admitted.mounts.is_empty()
                    || !context
                        .catalog
                        .names(Target::ResourceQuota, admitted.deployed.namespace)
                        .is_empty()
            };
            let on_nodes = || {
                placed
                    .filter(|_| is_counted())
                    .map_or(0, |(placement, classes)| {
                        classes.sure_nodes(&placement.selected.sure)
                    })
            };
            consumers.push(Consumer {
                place: own,
                admitted,
                pods: if admitted.workload.per_node {
                    on_nodes()
                } else {
                    admitted.scale.least
                },
            });
        }
        tenants.extend(placement.map(|placement| Tenant {
            admitted,
            placement,
            runs: !verdict.is_failure(),
            is_distinct: is_distinct[own],
        }));
    }
    let accounts = resource_quota::accounts(&consumers, context);
    findings.extend(accounts.iter().filter_map(resource_quota::totals));
    let unbound = unbindable_volume::check(
        consumers
            .iter()
            .map(|consumer| (consumer.place, consumer.admitted, consumer.pods)),
    );
    if let Some(classes) = classes {
        let mut scene = Scene::new(classes, tenants, index, stage.everyone);
        let tabulate = |columns| {
            table::tabulate(
                &scene,
                columns,
                places.iter().map(|&place| &instances[place]),
                &played.verdicts,
            )
        };
        played.table = stage.columns.filter(|_| is_likely).map(tabulate);
        let (found, tried) =
            together::check(&mut scene, stage.has_blind_spots, !unbound.is_empty());
        findings.extend(found);
        played.tried = tried.map(|(own, finding)| (places[own], finding));
    }
    findings.extend(unbound);
    let failed: FxHashSet<_> = findings
        .iter()
        .filter(|(_, finding)| finding.severity == Severity::Error)
        .map(|&(own, _)| own)
        .collect();
    findings.extend(
        accounts
            .iter()
            .flat_map(rollout_deadlock::by_quota)
            .filter(|(own, _)| !failed.contains(own)),
    );

    // Kustomize's labels go into the selectors of anti-affinity too, which may then select fewer pods.
    if !is_likely && places.iter().any(|&place| instances[place].is_relabelled) {
        findings.retain(|(_, finding)| finding.rule != &anti_affinity_conflict::RULE);
    }
    findings.retain(|&(own, _)| admitted[own].workload.phase != Phase::Finished);
    played.findings = findings
        .into_iter()
        .map(|(own, finding)| (places[own], capped(finding, &admitted[own])))
        .collect();
    played
}

fn capped(finding: Finding, admitted: &Admitted<'_>) -> Finding {
    if admitted.workload.form == Form::Fragment {
        finding.unproved_because(
            "This is only part of a workload, and what it is merged with may cure this.",
        )
    } else if admitted.workload.phase == Phase::Running {
        finding
            .unproved_because("It runs already, so this holds only for a pod that takes its place.")
    } else if admitted.scale.idle && finding.rule != &required_selector::RULE {
        finding.unproved_because("It has no pods at present, so this is only a warning.")
    } else {
        finding
    }
}

/// Two definitions of one workload are never added up: a proof counts neither, and a guess the first. An object that
/// has an owner counts only for a guess, and only in the owner's absence.
fn distinct(
    instances: &[Instance<'_>],
    places: &[usize],
    admitted: &[Admitted<'_>],
    outlook: Outlook,
) -> Vec<bool> {
    let names = LazyCell::new(|| {
        let mut names = FxHashMap::<_, usize>::default();
        for Admitted { deployed, .. } in admitted {
            *names
                .entry((deployed.namespace, deployed.object.meta.name.as_str()))
                .or_default() += 1;
        }
        names
    });
    // A ReplicaSet or a Job between an object and its top owner has that owner's name and a suffix.
    let is_beside = |own: Deployed<'_>, owner: &str| {
        let others = |name| {
            names
                .get(&(own.namespace, name))
                .map_or(0, |&all| all - usize::from(own.object.meta.name == name))
        };
        others(owner) > 0
            || owner
                .rsplit_once('-')
                .is_some_and(|(stem, _)| others(stem) > 0)
    };
    let mut definitions = FxHashMap::default();
    for (
        own,
        Admitted {
            workload, deployed, ..
        },
    ) in admitted.iter().enumerate()
    {
        let is_a_copy = workload
            .owner
            .as_ref()
            .is_some_and(|(_, owner)| outlook == Outlook::Proof || is_beside(*deployed, owner));
        if matches!(workload.form, Form::Whole | Form::Custom)
            && !is_a_copy
            && workload.lifetime != Lifetime::Apart
        {
            let name = (deployed.namespace, deployed.object.identity());
            definitions.entry(name).or_insert((own, 0)).1 += 1;
        }
    }
    let mut is_distinct = vec![false; admitted.len()];
    for (first, count) in definitions.into_values() {
        is_distinct[first] = if outlook == Outlook::Proof {
            count == 1
        } else {
            !instances[places[first]].is_alternative
        };
    }
    is_distinct
}
