//! Writes pools as a pool file that reads back as the same pools.

use std::collections::{BTreeMap, BTreeSet};

use super::{VERSION, machines, nodes, objects};
use crate::inventory::fold::Folded;
use crate::inventory::karpenter::Presence;
use crate::inventory::on_demand::Offering;
use crate::inventory::pool::{Count, NodeLabel, Origin, Pool, is_set_by_kubelet};
use crate::inventory::{Inventory, dump};
use crate::manifest::Body;
use crate::manifest::names::ZONE;
use crate::manifest::quantity::Quantity;
use crate::manifest::references::Target;
use crate::source::Span;
use crate::yaml::quoted;

/// The longest list that stays on one line.
const WIDTH: usize = 90;
pub(crate) const CLASS_FIELDS: [(Target, &str); 5] = [
    (Target::StorageClass, "storageClasses"),
    (Target::PriorityClass, "priorityClasses"),
    (Target::RuntimeClass, "runtimeClasses"),
    (Target::CsiDriver, "csiDrivers"),
    (Target::Scheduler, "schedulers"),
];

impl Inventory {
    pub(crate) fn to_pool_file(&self) -> String {
        text(self, &self.folded())
    }

    /// Nothing, if the inventory does not list that kind of class.
    pub(crate) fn class_names(&self, target: Target) -> Option<BTreeSet<&str>> {
        let names = self
            .objects
            .iter()
            .filter_map(|object| match (&object.body, target) {
                (Body::Named(own, name), _) if *own == target => Some(name.as_str()),
                (Body::StorageClass(_), Target::StorageClass)
                | (Body::CsiDriver(_), Target::CsiDriver)
                | (Body::PriorityClass(_), Target::PriorityClass)
                | (Body::RuntimeClass(_), Target::RuntimeClass) => Some(object.meta.name.as_str()),
                // A claim may name the class of a volume, for which no StorageClass need exist.
                (Body::Volume(volume), Target::StorageClass) if !volume.class.is_empty() => {
                    Some(volume.class.as_str())
                }
                _ => None,
            });
        self.listed.contains(&target).then(|| names.collect())
    }
}

fn text(inventory: &Inventory, pools: &[Folded<'_>]) -> String {
    let mut lines = vec![
        format!("version: {VERSION}"),
        format!("pools:{}", if pools.is_empty() { " []" } else { "" }),
    ];
    for folded in pools {
        let mut pool = folded.pool.clone();
        pool.unknown_labels
            .retain(|key| !folded.own_labels.contains(key.as_str()));
        lines.push(format!("  - name: {}", quoted(&pool.name)));
        let all = [fields(&pool), nodes::lines(&pool, &folded.nodes)].concat();
        lines.extend(all.iter().map(|line| format!("    {line}")));
    }
    for (field, version) in [
        ("kubernetesVersion", inventory.version),
        ("kubeletVersion", inventory.kubelet_version),
    ] {
        lines.extend(version.map(|version| format!("{field}: \"{version}\"")));
    }
    lines.extend(list(
        "featureGates",
        BTreeSet::from_iter(&inventory.feature_gates),
    ));
    for (target, field) in CLASS_FIELDS {
        match inventory.class_names(target) {
            Some(names) if names.is_empty() => lines.push(format!("{field}: []")),
            names => lines.extend(list(field, names.into_iter().flatten())),
        }
    }
    lines.extend(super::devices::cluster_lines(inventory));
    let shows_cloud = pools
        .iter()
        .flat_map(|folded| &folded.pool.labels)
        .any(|(key, label)| dump::shows_cloud(key) && !label.values.is_empty());
    let plugins = [
        (
            "ExtendedResourceToleration",
            inventory
                .plugins
                .extended_resource_toleration
                .filter(|&is_on| !(is_on && shows_cloud)),
        ),
        ("PodNodeSelector", inventory.plugins.pod_node_selector),
        (
            "PodTolerationRestriction",
            inventory.plugins.pod_toleration_restriction,
        ),
    ];
    lines.extend(mapping(
        "admission",
        plugins
            .into_iter()
            .filter_map(|(name, is_on)| Some((name, is_on?.to_string()))),
    ));
    lines.extend(super::security::lines(
        inventory.platform.security_default.as_ref(),
    ));
    if inventory.runs_karpenter() {
        lines.push("runsKarpenter: true".to_owned());
    }
    if inventory.open && !inventory.is_open_for_node_pools() {
        lines.push("open: true".to_owned());
    } else if inventory.karpenter.presence == Presence::Disregarded {
        lines.push("open: false".to_owned());
    }
    lines.extend(objects::lines(inventory));
    lines.join("\n") + "\n"
}

/// The lines that follow a pool's name.
pub(crate) fn fields(pool: &Pool) -> Vec<String> {
    let mut lines = match pool.count {
        Count {
            min,
            max: Some(max),
        } if min == max => vec![format!("count: {min}")],
        Count {
            min,
            max: Some(max),
        } => vec![format!("min: {min}"), format!("max: {max}")],
        Count { min, max: None } => vec![format!("min: {min}")],
    };
    let labels: Vec<_> = pool
        .labels
        .iter()
        .filter(|(key, label)| {
            !pool
                .offering
                .as_ref()
                .is_some_and(|offering| implies(offering, key, label))
        })
        .collect();
    let (zones, labels): (Vec<_>, Vec<_>) = labels.into_iter().partition(|(key, _)| *key == ZONE);
    lines.extend(list(
        "zones",
        zones.iter().flat_map(|(_, label)| &label.values),
    ));
    lines.extend(machines::lines(pool));
    lines.extend(quantities("reserved", amounts(&pool.reserved)));
    lines.extend(quantities("limits", amounts(&pool.limits)));
    lines.extend(mapping(
        "volumeLimits",
        pool.volume_limits
            .iter()
            .map(|(driver, (most, _))| (driver, most.to_string())),
    ));
    lines.extend(mapping(
        "labels",
        labels
            .iter()
            .filter_map(|(key, label)| Some((*key, quoted(label.only()?)))),
    ));
    let choices = labels.iter().filter(|(_, label)| label.values.len() > 1);
    lines.extend(mapping(
        "labelChoices",
        choices.map(|(key, label)| (*key, flow(&label.values))),
    ));
    lines.extend(list("mirroredLabels", &pool.mirrored_labels));
    lines.extend(list("formerLabels", &pool.former_labels));
    lines.extend(list(
        "taints",
        pool.taints
            .iter()
            .map(ToString::to_string)
            .collect::<BTreeSet<_>>(),
    ));
    lines.extend(
        pool.is_labelled_by_hand
            .then(|| "labelledByHand: true".to_owned()),
    );
    lines.extend(pool.taints_open.then(|| "unknownTaints: true".to_owned()));
    let implied = pool
        .offering
        .as_ref()
        .map(|offering| offering.provider.unknown_labels())
        .unwrap_or_default();
    let patterns = pool
        .unknown_labels
        .iter()
        .filter(|pattern| !implied.contains(&pattern.as_str()));
    let unknown = labels
        .iter()
        .filter(|(key, label)| label.values.is_empty() && !is_set_by_kubelet(key));
    lines.extend(list(
        "unknownLabels",
        patterns.chain(unknown.map(|(key, _)| *key)),
    ));
    lines.extend(list("unknownResources", &pool.unknown_resources));
    lines.extend(
        pool.devices
            .as_deref()
            .into_iter()
            .flat_map(super::devices::pool_lines),
    );
    if pool.origin == Origin::Dump {
        lines.push("fromDump: true".to_owned());
    }
    lines
}

/// Whether reading the requirements back gives the pool this label.
fn implies(offering: &Offering, key: &str, label: &NodeLabel) -> bool {
    let mut bare = Pool::default();
    offering.label(&mut bare);
    bare.labels
        .get(key)
        .is_some_and(|own| own.values == label.values)
}

pub(super) fn amounts(stated: &BTreeMap<String, (Quantity, Span)>) -> BTreeMap<String, Quantity> {
    let entries = stated.iter();
    entries
        .map(|(resource, &(quantity, _))| (resource.clone(), quantity))
        .collect()
}

pub(super) fn quantities(field: &str, amounts: BTreeMap<String, Quantity>) -> Option<String> {
    flow_mapping(
        field,
        amounts
            .iter()
            .map(|(resource, amount)| (resource, amount.show(resource))),
    )
}

/// All entries on one line.
pub(super) fn flow_mapping(
    field: &str,
    entries: impl Iterator<Item = (impl AsRef<str>, String)>,
) -> Option<String> {
    let entries: Vec<_> = entries
        .map(|(key, value)| format!("{}: {value}", quoted(key.as_ref())))
        .collect();
    (!entries.is_empty()).then(|| format!("{field}: {{{}}}", entries.join(", ")))
}

/// One entry a line, so that a change is one line of a diff.
pub(super) fn mapping(
    field: &str,
    entries: impl Iterator<Item = (impl AsRef<str>, String)>,
) -> Vec<String> {
    let lines: Vec<_> = entries
        .map(|(key, value)| format!("  {}: {value}", quoted(key.as_ref())))
        .collect();
    (!lines.is_empty())
        .then(|| format!("{field}:"))
        .into_iter()
        .chain(lines)
        .collect()
}

pub(super) fn flow(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!(
        "[{}]",
        items
            .into_iter()
            .map(|item| quoted(item.as_ref()))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

pub(super) fn list(field: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let items: Vec<_> = items.into_iter().collect();
    match flow(&items) {
        _ if items.is_empty() => Vec::new(),
        line if line.len() <= WIDTH => vec![format!("{field}: {line}")],
        _ => [format!("{field}:")]
            .into_iter()
            .chain(
                items
                    .iter()
                    .map(|item| format!("  - {}", quoted(item.as_ref()))),
            )
            .collect(),
    }
}
