//! podlint's own inventory format.

mod devices;
mod format;
mod machines;
mod nodes;
pub(super) mod objects;
mod security;
pub(super) mod write;

use std::collections::BTreeMap;

pub(crate) use format::PoolFile;
use format::{Entry, Quantities};
use rustc_hash::FxHashSet;
use serde_saphyr::Spanned;

use super::Inventory;
use super::dump::{bad_quantity, bad_taint};
use super::karpenter::Presence;
use super::pool::{Count, NodeLabel, Origin, Pool, STANDARD_RESOURCES};
use crate::fatal::{Fatal, Result};
use crate::manifest::admission::Plugins;
use crate::manifest::names::{self, ZONE};
use crate::manifest::quantity::Quantity;
use crate::manifest::references::Target;
use crate::manifest::taint::Taint;
use crate::manifest::version::Version;
use crate::manifest::{Body, Meta, Object, resources};
use crate::source::{Source, Span};
use crate::words::did_you_mean;
use crate::yaml::{Node, Text, typed};

const VERSION: u32 = 1;

pub(super) fn is_pool_file(root: Node<'_>) -> bool {
    let is_own = |key| {
        matches!(
            key,
            "pools"
                | "storageClasses"
                | "priorityClasses"
                | "runtimeClasses"
                | "csiDrivers"
                | "schedulers"
                | "admission"
                | "podSecurity"
                | "open"
                | "kubernetesVersion"
                | "featureGates"
                | "deviceClasses"
                | "sharedDevices"
        )
    };
    root.entries().any(|entry| is_own(entry.name()))
        || root.get("version").integer() == Some(VERSION.into())
}

pub(super) fn read(source: &Source, root: Node<'_>, inventory: &mut Inventory) -> Result<()> {
    if let Some(version) = root
        .get("version")
        .present()
        .filter(|version| !version.is(&VERSION.to_string()))
    {
        let message = format!("this podlint reads only version {VERSION} of the pool file");
        return Err(
            Fatal::at(version.place(), message).help("If a newer podlint wrote it, upgrade.")
        );
    }
    let file: PoolFile = typed::read(source)?;
    let mut names = FxHashSet::default();
    let mut node_names = FxHashSet::default();
    for (entry, written) in file.pools.iter().zip(root.get("pools").items()) {
        let mut pool = entry.pool(source, written)?;
        entry.add_machines(&mut pool, source, written, inventory)?;
        if !names.insert(&entry.name.value) {
            return Err(Fatal::at(
                pool.span,
                format!("two pools are named `{}`", pool.name),
            ));
        }
        if entry.nodes.is_empty() {
            inventory.pools.push(pool);
            continue;
        }
        for node in nodes::read(&pool, &entry.nodes, source)? {
            if !node_names.insert(node.name.clone()) {
                return Err(Fatal::at(
                    node.span,
                    format!("two nodes are named `{}`", node.name),
                ));
            }
            inventory.pools.push(node);
        }
    }
    objects::read(root.get("objects"), inventory)?;
    for (target, names) in [
        (Target::StorageClass, file.storage_classes),
        (Target::PriorityClass, file.priority_classes),
        (Target::RuntimeClass, file.runtime_classes),
        (Target::CsiDriver, file.csi_drivers),
        (Target::Scheduler, file.schedulers),
    ] {
        inventory.listed.extend(names.is_some().then_some(target));
        let in_full = inventory.class_names(target).unwrap_or_default();
        let bare = names
            .iter()
            .flatten()
            .filter(|name| !in_full.contains(name.value.as_str()));
        let bare: Vec<_> = bare
            .map(|name| named(target, typed::text(source, name)))
            .collect();
        inventory.objects.extend(bare);
    }
    inventory.version = version(source, &file.kubernetes_version)?.or(inventory.version);
    inventory.kubelet_version =
        version(source, &file.kubelet_version)?.max(inventory.kubelet_version);
    devices::read(root, inventory);
    inventory.feature_gates.extend(file.feature_gates);
    if let Some(written) = file.pod_security {
        inventory.platform.security_default = Some(security::read(source, written)?);
    }
    inventory.open |= file.open == Some(true);
    if file.runs_karpenter {
        inventory.karpenter.presence = Presence::Shown;
    } else if file.open == Some(false) && inventory.karpenter.presence == Presence::NotShown {
        inventory.karpenter.presence = Presence::Disregarded;
    }
    let earlier = inventory.plugins;
    inventory.plugins = Plugins {
        extended_resource_toleration: file
            .admission
            .extended_resource_toleration
            .or(earlier.extended_resource_toleration),
        pod_node_selector: file
            .admission
            .pod_node_selector
            .or(earlier.pod_node_selector),
        pod_toleration_restriction: file
            .admission
            .pod_toleration_restriction
            .or(earlier.pod_toleration_restriction),
        ..earlier
    };
    Ok(())
}

fn version(source: &Source, written: &Option<Spanned<String>>) -> Result<Option<Version>> {
    let Some(text) = written else { return Ok(None) };
    let fault = |message: String| Fatal::at(typed::span(source, text.referenced), message);
    text.value.parse().map(Some).map_err(fault)
}

pub(super) fn named(target: Target, name: Text) -> Object {
    let meta = Meta {
        kind: Text::new(format!("{target:?}"), name.span),
        name: name.clone(),
        namespace: None,
        extent: name.span,
    };
    Object {
        meta,
        body: Body::Named(target, name),
    }
}

impl Entry {
    fn pool(&self, source: &Source, written: Node<'_>) -> Result<Pool> {
        let name = typed::text(source, &self.name);
        let taint = |text| {
            let text = typed::text(source, text);
            Taint::parse(&text, text.span).ok_or_else(|| bad_taint(text.span))
        };
        let mut pool = Pool {
            name: name.to_string(),
            span: name.span,
            count: self.count(name.span)?,
            origin: if self.from_dump {
                Origin::Dump
            } else {
                Origin::Declaration
            },
            unknown_labels: self.unknown_labels.clone(),
            mirrored_labels: self.mirrored_labels.clone(),
            former_labels: self.former_labels.clone(),
            taints: self.taints.iter().map(taint).collect::<Result<_>>()?,
            unknown_resources: self.unknown_resources.clone(),
            taints_open: self.unknown_taints,
            is_labelled_by_hand: self.labelled_by_hand,
            reserved: quantities(source, &self.reserved)?,
            limits: quantities(source, &self.limits)?,
            devices: devices::of_pool(written),
            ..Pool::default()
        };
        for (driver, most) in &self.volume_limits {
            pool.volume_limits.insert(
                driver.clone(),
                (most.value.into(), typed::span(source, most.referenced)),
            );
        }
        for (key, value) in &self.labels {
            let value = Text::new(
                value.value.as_deref().unwrap_or_default(),
                typed::span(source, value.referenced),
            );
            pool.labels.insert(
                key.clone(),
                NodeLabel::is(label_value(key, &value)?, value.span),
            );
        }
        let choices = self
            .label_choices
            .iter()
            .map(|(key, values)| (key.as_str(), values));
        for (key, choices) in choices
            .chain([(ZONE, &self.zones)])
            .filter(|(_, choices)| !choices.is_empty())
        {
            let choices: Vec<_> = choices
                .iter()
                .map(|choice| typed::text(source, choice))
                .collect();
            let values = choices
                .iter()
                .map(|choice| label_value(key, choice))
                .collect::<Result<Vec<_>>>()?;
            if pool.labels.contains_key(key) {
                let field = if key == ZONE { "zones" } else { "labelChoices" };
                return Err(Fatal::at(
                    choices[0].span,
                    format!("pool {name} has both `{field}` and the label {key}"),
                )
                .help("Keep one of them."));
            }
            pool.choose_label(key, values.iter().map(String::as_str), choices[0].span);
        }
        Ok(pool)
    }

    fn count(&self, span: Span) -> Result<Count> {
        let fault = |what| {
            Err(Fatal::at(
                span,
                format!("pool {} has {what}", self.name.value),
            ))
        };
        match (self.count, self.min, self.max) {
            (Some(count), None, None) => Ok(Count::exactly(count.into())),
            (Some(_), ..) => fault("both `count` and a range of `min` and `max`"),
            (None, Some(min), Some(max)) if min > max => fault("a `min` above its `max`"),
            (None, min, max) => Ok(Count {
                min: min.unwrap_or(0).into(),
                max: max.map(u64::from),
            }),
        }
    }
}

fn label_value(key: &str, value: &Text) -> Result<String> {
    if names::is_label_key(key) && names::is_label_value(value) {
        return Ok(value.to_string());
    }
    let help = "Keys and values have at most 63 letters, digits, `-`, `_` and `.`, and a key may have a prefix such as example.com/.";
    Err(Fatal::at(
        value.span,
        format!("no node can have the label `{key}={value}`"),
    )
    .help(help))
}

fn quantities(source: &Source, written: &Quantities) -> Result<BTreeMap<String, (Quantity, Span)>> {
    let read = |(resource, text): (&String, &Spanned<String>)| {
        let text = typed::text(source, text);
        let is_known = STANDARD_RESOURCES.contains(&resource.as_str())
            || resources::is_huge_pages(resource)
            || resource.starts_with("attachable-volumes-");
        if !is_known && !resource.contains('/') {
            let help = format!(
                "{} A device has a prefix, as in nvidia.com/gpu.",
                did_you_mean(resource, STANDARD_RESOURCES)
            );
            return Err(Fatal::at(text.span, format!("`{resource}` is no resource"))
                .help(help.trim().to_owned()));
        }
        let quantity = Quantity::parse(&text).filter(|&quantity| quantity >= Quantity::ZERO);
        Ok((
            resource.clone(),
            (
                quantity.ok_or_else(|| bad_quantity(&text, text.span))?,
                text.span,
            ),
        ))
    };
    written.iter().map(read).collect()
}
