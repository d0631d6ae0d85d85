//! A pool's `nodes`: the machines that keep their names, each with what sets it apart from the others.

use super::format::NodeEntry;
use super::write::{flow_mapping, quantities};
use crate::fatal::{Fatal, Result};
use crate::inventory::noise;
use crate::inventory::pool::{Count, NodeLabel, Pool, original_of};
use crate::manifest::names::{HOSTNAME, ZONE};
use crate::manifest::taint::Taint;
use crate::source::Source;
use crate::yaml::{quoted, typed};

pub(super) fn read(pool: &Pool, entries: &[NodeEntry], source: &Source) -> Result<Vec<Pool>> {
    if pool.machines.len() > 1 || pool.offering.is_some() || pool.is_fargate_profile() {
        return Err(Fatal::at(
            pool.span,
            format!("{pool} lists its `nodes`, and leaves their type to choice"),
        )
        .help("Make a pool for each type, or take `nodes` out."));
    }
    let count = Count::exactly(entries.len() as u64);
    if pool.count != Count::default() && pool.count != count {
        return Err(Fatal::at(
            pool.span,
            format!("{pool} has a size other than that of its list of `nodes`"),
        )
        .help(format!(
            "Write `count: {}`, or leave the size out.",
            entries.len()
        )));
    }
    entries
        .iter()
        .map(|entry| node(pool, entry, source))
        .collect()
}

fn node(pool: &Pool, entry: &NodeEntry, source: &Source) -> Result<Pool> {
    let name = typed::text(source, &entry.name);
    let mut node = Pool {
        name: name.to_string(),
        span: name.span,
        is_node: true,
        listed_in: Some(pool.name.clone()),
        count: Count::exactly(1),
        ..pool.clone()
    };
    // Which of several values it has is not known, unless it says so.
    for label in node
        .labels
        .values_mut()
        .filter(|label| label.values.len() > 1)
    {
        label.values.clear();
    }
    let hostname = entry
        .hostname
        .as_ref()
        .map_or(name.clone(), |own| typed::text(source, own));
    if !hostname.is_empty() {
        node.labels.insert(
            HOSTNAME.to_owned(),
            NodeLabel::is(hostname.as_str(), hostname.span),
        );
    }
    let zone = entry.zone.iter().map(|zone| (ZONE, zone));
    for (key, value) in zone.chain(
        entry
            .labels
            .iter()
            .map(|(key, value)| (key.as_str(), value)),
    ) {
        let value = typed::text(source, value);
        node.labels.insert(
            key.to_owned(),
            NodeLabel::is(super::label_value(key, &value)?, value.span),
        );
    }
    for key in std::mem::take(&mut node.mirrored_labels) {
        if let Some(label) = node.labels.get(original_of(&key)).cloned() {
            node.labels.insert(key, label);
        }
    }
    for (resource, (quantity, span)) in super::quantities(source, &entry.allocatable)? {
        node.set_size(&resource, quantity, span);
    }
    if entry.cordoned {
        node.taints.push(Taint::cordon(name.span));
    }
    Ok(node)
}

/// One line for each node of a pool that was folded from them.
pub(super) fn lines(pool: &Pool, nodes: &[&Pool]) -> Vec<String> {
    let mut nodes = nodes.to_vec();
    nodes.sort_by_key(|node| &node.name);
    let entries = nodes
        .iter()
        .map(|node| format!("  - {{{}}}", fields(pool, node).join(", ")));
    let heading = nodes.first().map(|_| "nodes:".to_owned());
    heading.into_iter().chain(entries).collect()
}

fn fields(pool: &Pool, node: &Pool) -> Vec<String> {
    let mut fields = vec![format!("name: {}", quoted(&node.name))];
    let hostname = node.value(HOSTNAME).unwrap_or_default();
    if hostname != node.name {
        fields.push(format!("hostname: {}", quoted(hostname)));
    }
    if let Some(zone) = node.value(ZONE)
        && pool.value(ZONE).is_none()
    {
        fields.push(format!("zone: {}", quoted(zone)));
    }
    if node.taints.iter().any(Taint::is_cordon) {
        fields.push("cordoned: true".to_owned());
    }
    let usual = &pool.machines[0].allocatable;
    let sizes = noise::sizes(node)
        .filter(|(resource, size)| usual.get(*resource).is_some_and(|own| own.likely != *size));
    fields.extend(quantities(
        "allocatable",
        sizes
            .map(|(resource, size)| (resource.to_owned(), size))
            .collect(),
    ));
    let is_own = |key: &String| {
        key != HOSTNAME
            && !pool.labels.contains_key(key)
            && !pool.mirrors(key)
            && !pool.unknown_labels.contains(key)
    };
    let labels = node.labels.keys().filter(|key| is_own(key));
    fields.extend(flow_mapping(
        "labels",
        labels.filter_map(|key| Some((key, quoted(node.value(key)?)))),
    ));
    fields
}
