//! One pass over a set of objects in one mode: admission, then each pod alone, then all together.

use std::cell::LazyCell;

use index_vec::IndexVec;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{table, together, verdict};
use crate::manifest::admission::{Admitted, Context};
use crate::manifest::lifetime::Lifetime;
use crate::manifest::policies::Part;
use crate::pipeline::analyze::instance::{InstanceId, Instances};
use crate::pipeline::analyze::table::Columns;
use crate::pipeline::analyze::together::Findings;
use crate::pipeline::analyze::verdict::{PodResult, Progress};
use crate::pipeline::analyze::written::Validity;
use crate::pipeline::analyze::{Catalog, Deployed, Form, Mode};
use crate::pipeline::outcome::Verdict;
use crate::pipeline::project::Project;
use crate::pipeline::table::Table;
use crate::rules::explain::{capped, caveats};
use crate::rules::{Finding, PodContext, Scope, anti_affinity_conflict, resource_quota, run};
use crate::schedule::adoption::{self, Adoption};
use crate::schedule::daemons::DaemonRequests;
use crate::schedule::filter::Nodes;
use crate::schedule::peers::PodIndex;
use crate::schedule::supply::{Account, Consumer, Unmet};
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId, supply};
use crate::severity::Severity;

/// The parts of a pod that decide what it takes from others.
const SHARED_PARTS: [Part; 6] = [
    Part::Resources,
    Part::Devices,
    Part::OtherPods,
    Part::HostPorts,
    Part::Volumes,
    Part::Replicas,
];

/// What all passes over a group share.
pub(crate) struct GroupContext<'a> {
    pub project: &'a Project<'a>,
    pub instances: &'a Instances<'a>,
    pub validity: &'a IndexVec<InstanceId, Validity>,
    /// What the cluster has already.
    pub existing: &'a Catalog<'a>,
    /// With every object of the group.
    pub context: Context<'a>,
    pub everyone: &'a PodIndex<'a>,
    /// Something that was not rendered may hold what seems to be missing.
    pub has_unrendered: bool,
    pub columns: Option<&'a Columns>,
}

#[derive(Default)]
pub(crate) struct Pass {
    pub findings: Vec<(InstanceId, Finding)>,
    /// The failure of a simulated deployment.
    pub simulated: Option<(InstanceId, Finding)>,
    pub verdicts: Vec<PassVerdict>,
    pub table: Option<Table>,
}

pub(crate) struct PassVerdict {
    pub instance: InstanceId,
    pub verdict: Verdict,
    pub nodes: std::sync::Arc<[String]>,
    pub doubt: Option<&'static str>,
}

/// The workloads of one pass.
struct Members<'a> {
    instances: IndexVec<WorkloadId, InstanceId>,
    admitted: IndexVec<WorkloadId, Admitted<'a>>,
}

pub(crate) fn run(
    group: &GroupContext<'_>,
    objects: &[InstanceId],
    nodes: Option<&Nodes<'_>>,
    mode: Mode,
) -> Pass {
    let classes = nodes.map(|nodes| &nodes.classes);
    let instances = group.instances;
    let is_proof = mode == Mode::Proof;
    let deployed = objects.iter().map(|&id| instances[id].deployed);
    let certain = is_proof.then(|| Catalog::new(deployed, Some(group.existing), false));
    let context = Context {
        catalog: certain.as_ref().unwrap_or(group.context.everything),
        is_for_proof: is_proof,
        ..group.context
    };
    let members = Members::admit(instances, objects, context);
    let index = PodIndex::new(
        members.admitted.iter().map(|admitted| admitted.deployed),
        context.everything,
    );

    let daemons = DaemonRequests::new(&members.admitted.raw);
    let pods = members
        .instances
        .raw
        .par_iter()
        .zip(&members.admitted.raw)
        .with_min_len(16);
    let results = pods.map(|(&id, admitted)| {
        let pod = PodContext {
            admitted,
            context,
            config: &group.project.config,
            has_unrendered: group.has_unrendered,
        };
        verdict::judge(
            &instances[id],
            group.validity[id],
            &pod,
            nodes,
            &index,
            &daemons,
        )
    });
    let ((adoption, is_distinct), results) = rayon::join(
        || {
            (
                adoption::find(&members.admitted),
                distinct(instances, &members, mode),
            )
        },
        || results.collect::<Vec<_>>(),
    );

    let mut pass = Pass::default();
    let mut findings = Findings::new();
    let mut workloads = IndexVec::with_capacity(results.len());
    let mut consumers = Vec::with_capacity(results.len());
    // Most workloads have the same nodes as another, and a dump has many.
    let mut names = FxHashMap::<_, std::sync::Arc<[String]>>::default();
    for ((id, admitted), result) in members.admitted.iter_enumerated().zip(results) {
        let PodResult {
            verdict,
            progress,
            doubt,
            placement,
            ..
        } = result;
        findings.extend(result.findings.into_iter().map(|finding| (id, finding)));
        let placed = placement.as_ref().zip(classes);
        if admitted.spec.form != Form::Values && !group.project.options.only_findings {
            let nodes = match placed {
                Some((placement, classes)) if group.project.options.list_nodes && !is_proof => {
                    std::sync::Arc::clone(
                        names
                            .entry(placement.fits.sure.clone())
                            .or_insert_with_key(|set| classes.names(set).into()),
                    )
                }
                _ => Default::default(),
            };
            pass.verdicts.push(PassVerdict {
                instance: members.instances[id],
                verdict,
                nodes,
                doubt,
            });
        }
        // What may turn out otherwise is not held against its neighbours, nor they against it.
        let is_uncertain = is_proof
            && (adoption[id] == Adoption::Adopts || admitted.caveat_on(&SHARED_PARTS).is_some());
        let is_distinct = is_distinct[id] && adoption[id] != Adoption::IsAdopted && !is_uncertain;
        if is_distinct && progress != Progress::Refused && admitted.scale.least > 0 {
            consumers.push(Consumer::new(id, admitted, placed, context));
        }
        if let Some(placement) = placement {
            workloads.push(ClusterWorkload {
                admitted,
                placement,
                runs: progress == Progress::MayRun && !is_uncertain,
                is_distinct,
            });
        }
    }

    let accounts = supply::accounts(&consumers, context);
    findings.extend(worded(accounts.iter().filter_map(Account::overrun)));
    let unbound = worded(supply::unbound_claims(&consumers, context.volumes));
    if let Some(nodes) = nodes {
        let mut cluster = ClusterState::new(nodes, workloads, index, group.everyone);
        if !is_proof && let Some(columns) = group.columns {
            let rows = members.instances.iter().map(|&id| &instances[id]);
            pass.table = Some(table::tabulate(
                &cluster,
                columns,
                rows,
                &pass.verdicts,
                group.project.options.why.as_ref(),
            ));
        }
        let together = together::check(&mut cluster, group.has_unrendered, !unbound.is_empty());
        findings.extend(together.findings);
        pass.simulated = together
            .simulated
            .map(|(id, finding)| (members.instances[id], finding));
    }
    findings.extend(unbound);
    // A workload that does not install has no next update.
    let errors = findings
        .iter()
        .filter(|(_, finding)| finding.severity == Severity::Error);
    let failed: FxHashSet<_> = errors.map(|&(id, _)| id).collect();
    let at_update = accounts.iter().flat_map(Account::overruns_at_update);
    findings.extend(worded(
        at_update.filter(|(consumer, _)| !failed.contains(&consumer.id)),
    ));

    // Kustomize's labels go into the selectors of anti-affinity too, which may then select fewer
    // pods.
    if is_proof
        && members
            .instances
            .iter()
            .any(|&id| instances[id].is_relabelled)
    {
        findings.retain(|(_, finding)| finding.rule != &anti_affinity_conflict::RULE);
    }
    for (id, finding) in findings {
        let admitted = &members.admitted[id];
        // If it holds whatever the caveat, the proof has it too.
        let is_shared = !is_proof
            && (finding.rule.scope == Scope::Neighbours || finding.rule == &resource_quota::RULE);
        let caveat = admitted
            .caveats
            .iter()
            .find(|caveat| is_shared && caveat.parts != [Part::Security]);
        let finding = crate::rules::explain::which_pods(finding, admitted);
        let finding = capped(caveats::with(finding, caveat), admitted);
        pass.findings
            .extend(finding.map(|finding| (members.instances[id], finding)));
    }
    pass
}

impl<'a> Members<'a> {
    fn admit(instances: &Instances<'a>, objects: &[InstanceId], context: Context<'a>) -> Self {
        let as_workload = |&id: &InstanceId| {
            let mut deployed = instances[id].deployed;
            if !context.is_for_proof {
                deployed.object = deployed.object.likely();
            }
            Some((id, (deployed, deployed.object.workload()?)))
        };
        let (ids, workloads): (Vec<_>, Vec<_>) = objects.iter().filter_map(as_workload).unzip();
        // With a known length, each of these large values is written where it stays.
        let admitted: Vec<_> = workloads
            .into_par_iter()
            .with_min_len(16)
            .map(|(deployed, workload)| Admitted::new(deployed, workload, context))
            .collect();
        Self {
            instances: ids.into(),
            admitted: admitted.into(),
        }
    }
}

fn worded<'s, 'a: 's>(
    shortfalls: impl IntoIterator<Item = (&'s Consumer<'s, 'a>, Unmet<'s, 'a>)>,
) -> Findings {
    let mut findings = Findings::new();
    for (consumer, unmet) in shortfalls {
        findings.extend(
            run::on_supply(consumer, &unmet)
                .into_iter()
                .map(|finding| (consumer.id, finding)),
        );
    }
    findings
}

/// Two definitions of one workload are never added up: a proof counts neither, and a estimate the first. An object that
/// has an owner counts only for a estimate, and only in the owner's absence.
fn distinct(
    instances: &Instances<'_>,
    members: &Members<'_>,
    mode: Mode,
) -> IndexVec<WorkloadId, bool> {
    let admitted = &members.admitted;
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
    definitions.reserve(admitted.len());
    for (
        own,
        Admitted {
            spec: workload,
            deployed,
            ..
        },
    ) in admitted.iter_enumerated()
    {
        let is_a_copy = workload
            .owner
            .as_ref()
            .is_some_and(|(_, owner)| mode == Mode::Proof || is_beside(*deployed, owner));
        if matches!(workload.form, Form::Whole | Form::Custom)
            && !is_a_copy
            && workload.lifetime != Lifetime::Apart
        {
            let name = (deployed.namespace, deployed.object.identity());
            definitions.entry(name).or_insert((own, 0)).1 += 1;
        }
    }
    let mut is_distinct = index_vec::index_vec![false; admitted.len()];
    for (first, count) in definitions.into_values() {
        is_distinct[first] = if mode == Mode::Proof {
            count == 1
        } else {
            !instances[members.instances[first]].is_alternative
        };
    }
    is_distinct
}
