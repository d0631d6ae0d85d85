//! Fills in the table of `podlint fit`.

use rustc_hash::FxHashMap;

use crate::inventory::classes::{ClassSet, UNBOUNDED};
use crate::inventory::pool::Pool;
use crate::inventory::{Inventory, fold};
use crate::manifest::taint::Taint;
use crate::manifest::workload::Form;
use crate::pipeline::analyze::Instance;
use crate::pipeline::analyze::pass::PassVerdict;
use crate::pipeline::outcome::Verdict;
use crate::pipeline::table::{Cell, PoolLoad, Row, Table};
use crate::rules::explain::blockers;
use crate::schedule::constraints::taints::repels;
use crate::schedule::filter::Constraint;
use crate::schedule::room::Room;
use crate::schedule::utilization::{requested_share, room_for};
use crate::schedule::{ClusterState, ClusterWorkload};

/// The pools as people think of them. A dump's nodes go by their node group, or else by being alike.
pub(crate) struct Columns {
    names: Vec<String>,
    pub of_pool: Vec<usize>,
}

pub(crate) fn columns(inventory: &Inventory) -> Columns {
    let mut members: Vec<Vec<&Pool>> = Vec::new();
    let mut places = FxHashMap::default();
    let of_pool = inventory.pools.iter().map(|pool| {
        let place = *places
            .entry(
                pool.group_name()
                    .map_or_else(|| fold::similarity_key(pool), str::to_owned),
            )
            .or_insert(members.len());
        members.resize_with(members.len().max(place + 1), Vec::new);
        members[place].push(pool);
        place
    });
    let of_pool = of_pool.collect();
    let name = |nodes: &Vec<&Pool>| match (nodes[0].group_name(), &nodes[..]) {
        (Some(name), _) => name.to_owned(),
        (None, [only]) => only.name.clone(),
        (None, _) => format!("{}+{}", nodes[0].name, nodes.len() - 1),
    };
    Columns {
        names: members.iter().map(name).collect(),
        of_pool,
    }
}

pub(crate) fn tabulate<'i>(
    cluster: &ClusterState<'_>,
    columns: &Columns,
    instances: impl Iterator<Item = &'i Instance<'i>>,
    verdicts: &[PassVerdict],
    why: Option<&crate::pipeline::options::Why>,
) -> Table {
    let classes = cluster.classes;
    let places: FxHashMap<_, _> = classes
        .inventory
        .pools
        .iter()
        .map(std::ptr::from_ref)
        .zip(&columns.of_pool)
        .collect();
    let mut sets = vec![classes.none(); columns.names.len()];
    classes
        .classes
        .iter_enumerated()
        .for_each(|(index, class)| sets[*places[&std::ptr::from_ref(class.pool())]].insert(index));
    let (names, sets): (Vec<_>, Vec<_>) = columns
        .names
        .iter()
        .zip(sets)
        .filter(|(_, set)| !set.is_empty())
        .unzip();
    let workloads = cluster
        .workloads
        .iter()
        .zip(instances)
        .filter(|(workload, _)| workload.spec.form != Form::Values);
    let row =
        |((workload, instance), pass): ((&ClusterWorkload<'_>, &Instance<'_>), &PassVerdict)| {
            let cell = |among: &ClassSet| {
                if pass.verdict == Verdict::Rejected {
                    Cell::Rejected
                } else {
                    cell(cluster, workload, among)
                }
            };
            let span = instance.entry.object.meta.name.span;
            let replicas = (!workload.spec.per_node).then_some(workload.scale.least);
            let explained = sets.iter().take_while(|_| why.is_some());
            let blockers = explained
                .map(|set| blockers::blockers(classes, workload, &workload.placement, set))
                .collect();
            Row {
                blockers,
                id: instance.id(),
                part: instance.entry.object.identity().2.to_owned(),
                root: instance.root,
                span,
                replicas,
                total: cell(&classes.all()),
                cells: sets.iter().map(cell).collect(),
            }
        };
    let cpu = requested_share(cluster, &sets, "cpu");
    let memory = requested_share(cluster, &sets, "memory");
    let pool = |index: usize| PoolLoad {
        name: names[index].clone(),
        nodes: Some(classes.most_nodes(&sets[index])).filter(|&nodes| nodes != UNBOUNDED),
        cpu: cpu[index],
        memory: memory[index],
    };
    Table {
        cluster: None,
        pools: (0..sets.len()).map(pool).collect(),
        rows: workloads
            .zip(verdicts)
            .filter(|((_, instance), _)| why.is_none_or(|why| why.takes(&instance.id())))
            .map(row)
            .collect(),
    }
}

fn cell<'a>(cluster: &ClusterState<'a>, workload: &ClusterWorkload<'a>, among: &ClassSet) -> Cell {
    let fits = &workload.placement.fits;
    if let Some((filter, example)) = workload.placement.first_blocker(among) {
        let taints = example
            .iter()
            .flat_map(|&class| &cluster.classes.classes[class].pool().taints);
        let mut taints = taints.filter(|taint| repels(workload, cluster.classes, taint));
        return Cell::Unschedulable {
            reason: reason(filter.constraint, taints.next()),
        };
    }
    if fits.sure.is_disjoint(among) || workload.doubt.is_some() {
        return Cell::Unknown;
    }
    let pods = room_for(cluster, workload, among);
    if pods == 0
        && let Some(class) = fits.possible.intersection(among).next()
    {
        let resource = short(Room::new(cluster, workload).scarcest(class));
        return Cell::Unschedulable {
            reason: format!("{resource} beside DaemonSets"),
        };
    }
    Cell::Fits {
        room: (pods != UNBOUNDED).then_some(pods),
    }
}

fn reason(constraint: Constraint<'_>, taint: Option<&Taint>) -> String {
    match constraint {
        Constraint::Fargate => "Fargate profile".to_owned(),
        Constraint::MinValues => "minValues".to_owned(),
        Constraint::NodeName(_) => "nodeName".to_owned(),
        Constraint::Label(requirement, _) => format!("label {}", short(&requirement.key)),
        Constraint::Terms(_) => "affinity".to_owned(),
        Constraint::Taints => match taint {
            Some(taint) if !taint.is_cordon() => format!("taint {}", short(&taint.key)),
            _ => "cordon".to_owned(),
        },
        Constraint::Resource(total) => short(total.resource).to_owned(),
        Constraint::Devices(_) => "devices".to_owned(),
        Constraint::Volume(_) => "volume".to_owned(),
        Constraint::StorageCapacity(_) => "storage capacity".to_owned(),
        Constraint::Attachments(_) => "volume limit".to_owned(),
        Constraint::Topology(peers) => format!("key {}", short(&peers.topology_key)),
    }
}

fn short(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}
