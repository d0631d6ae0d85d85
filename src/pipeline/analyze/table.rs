//! Fills in the table of `podlint fit`.

use rustc_hash::FxHashMap;

use crate::inventory::classes::{ClassSet, UNBOUNDED};
use crate::inventory::pool::Pool;
use crate::inventory::{Inventory, fold};
use crate::manifest::quantity::Quantity;
use crate::manifest::workload::Form;
use crate::pipeline::analyze::{Instance, PlayedVerdict};
use crate::pipeline::outcome::Verdict;
use crate::pipeline::table::{Cell, PoolLoad, Row, Table};
use crate::schedule::daemons::needs;
use crate::schedule::filter::{Constraint, repels};
use crate::schedule::room::Room;
use crate::schedule::{Scene, Tenant};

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
                    .map_or_else(|| fold::likeness(pool), str::to_owned),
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
    scene: &Scene<'_>,
    columns: &Columns,
    instances: impl Iterator<Item = &'i Instance<'i>>,
    verdicts: &[PlayedVerdict],
) -> Table {
    let classes = scene.classes;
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
        .iter()
        .enumerate()
        .for_each(|(index, class)| sets[*places[&std::ptr::from_ref(class.pool())]].insert(index));
    let (names, sets): (Vec<_>, Vec<_>) = columns
        .names
        .iter()
        .zip(sets)
        .filter(|(_, set)| !set.is_clear())
        .unzip();
    let tenants = scene
        .tenants
        .iter()
        .zip(instances)
        .filter(|(tenant, _)| tenant.workload.form != Form::Values);
    let row = |((tenant, instance), played): ((&Tenant<'_>, &Instance<'_>), &PlayedVerdict)| {
        let cell = |among: &ClassSet| {
            if played.verdict == Verdict::Rejected {
                Cell::Rejected
            } else {
                cell(scene, tenant, among)
            }
        };
        let span = instance.entry.object.meta.name.span;
        let replicas = (!tenant.workload.per_node).then_some(tenant.scale.least);
        Row {
            id: instance.id(),
            root: instance.root,
            span,
            replicas,
            total: cell(&classes.all()),
            cells: sets.iter().map(cell).collect(),
        }
    };
    let cpu = load(scene, &sets, "cpu");
    let memory = load(scene, &sets, "memory");
    let pool = |index: usize| PoolLoad {
        name: names[index].clone(),
        nodes: Some(classes.most_nodes(&sets[index])).filter(|&nodes| nodes != UNBOUNDED),
        cpu: cpu[index],
        memory: memory[index],
    };
    Table {
        cluster: None,
        pools: (0..sets.len()).map(pool).collect(),
        rows: tenants.zip(verdicts).map(row).collect(),
    }
}

fn cell<'a>(scene: &Scene<'a>, tenant: &Tenant<'a>, among: &ClassSet) -> Cell {
    let fits = &tenant.placement.fits;
    let classes = scene.classes;
    let mut left = among.clone();
    for filter in &tenant.placement.filters {
        let example = left.minimum().map(|class| classes.classes[class].pool());
        left.intersect_with(&filter.fits.possible);
        if left.is_clear() {
            let taint = example.and_then(|pool| {
                pool.taints
                    .iter()
                    .find(|taint| repels(tenant, classes, taint))
            });
            let reason = match filter.constraint {
                Constraint::NodeName(_) => "nodeName".to_owned(),
                Constraint::Label(requirement, _) => format!("label {}", short(&requirement.key)),
                Constraint::Terms(_) => "affinity".to_owned(),
                Constraint::Taints => taint
                    .filter(|taint| !taint.is_cordon())
                    .map_or("cordon".to_owned(), |taint| {
                        format!("taint {}", short(&taint.key))
                    }),
                Constraint::Resource(total) => short(total.resource).to_owned(),
                Constraint::Volume(_) => "volume".to_owned(),
                Constraint::Topology(peers) => format!("key {}", short(&peers.topology_key)),
            };
            return Cell::Unschedulable { reason };
        }
    }
    if fits.sure.is_disjoint(among) || tenant.doubt.is_some() {
        return Cell::Unknown;
    }
    let room = Room::new(scene, tenant);
    let usable = among & &tenant.placement.room;
    // A spread constraint binds pools to each other, so it shows only in the total.
    let pods = match among.is_full() {
        _ if tenant.workload.per_node => classes.most_nodes(&left),
        true => room
            .short_of(UNBOUNDED, &usable)
            .map_or(UNBOUNDED, |bound| bound.pods),
        false => Room::new(scene, tenant)
            .without_spread()
            .short_of(UNBOUNDED, &usable)
            .map_or(UNBOUNDED, |bound| bound.pods),
    };
    match left.minimum().filter(|_| pods == 0) {
        Some(class) => Cell::Unschedulable {
            reason: format!("{} beside DaemonSets", short(room.scarcest(class))),
        },
        None => Cell::Fits {
            room: (pods != UNBOUNDED).then_some(pods),
        },
    }
}

fn short(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}

/// A workload that can use several pools is dealt out over them by their sizes.
fn load(scene: &Scene<'_>, sets: &[ClassSet], resource: &str) -> Vec<Option<f64>> {
    let classes = scene.classes;
    let free = scene
        .daemons
        .free(scene.classes, resource)
        .even_if_overfull();
    let millis = |quantity: Quantity| quantity.millis().max(0) as u128;
    let size = |set: &ClassSet| {
        classes.total(set.ones(), |class| {
            free.without_daemons().on(class).map_or(u128::MAX, millis)
        })
    };
    let mut requested: Vec<_> = sets
        .iter()
        .map(|set| classes.total(set.ones(), |class| millis(free.taken(class))) as f64)
        .collect();
    for tenant in scene
        .tenants
        .iter()
        .filter(|tenant| tenant.holds_room() && !tenant.workload.per_node)
    {
        let wanted = needs(tenant)
            .find(|&(own, _)| own == resource)
            .map_or(0, |(_, need)| millis(need.times(tenant.scale.least)));
        let usable: Vec<_> = sets
            .iter()
            .map(|set| size(&(set & &tenant.placement.room)) as f64)
            .collect();
        let all = usable.iter().sum::<f64>().max(1.0);
        requested
            .iter_mut()
            .zip(usable)
            .for_each(|(requested, usable)| *requested += wanted as f64 * usable / all);
    }
    let share = |(set, requested): (&ClassSet, f64)| {
        Some(size(set))
            .filter(|&size| size != u128::MAX && size > 0)
            .map(|size| (requested / size as f64 * 1000.0).round() / 1000.0)
    };
    sets.iter().zip(requested).map(share).collect()
}
