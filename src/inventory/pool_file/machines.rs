//! The fields of a pool that say which machines it has: types, Karpenter's choice, Fargate, and the kubelet's settings.

use std::collections::BTreeMap;

use super::format::{Entry, Karpenter};
use super::quantities;
use super::write::{self, flow, flow_mapping};
use crate::fatal::{Fatal, Result};
use crate::inventory::dump::bad_quantity;
use crate::inventory::instances::InstanceType;
use crate::inventory::on_demand::{FargateSelector, Offering, Overlay};
use crate::inventory::pool::{Machine, Pool};
use crate::inventory::sizing::{Kubelet, Sizing, Threshold};
use crate::inventory::{Inventory, fargate};
use crate::manifest::labels::Requirement;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;
use crate::source::Source;
use crate::yaml::{Node, quoted, typed};

impl Entry {
    pub(super) fn add_machines(
        &self,
        pool: &mut Pool,
        source: &Source,
        written: Node<'_>,
        inventory: &mut Inventory,
    ) -> Result<()> {
        let types = self.instance_type.iter().chain(&self.instance_types);
        let types: Vec<_> = types.map(|name| typed::text(source, name)).collect();
        let ways = [
            self.instance_type.is_some(),
            !self.instance_types.is_empty(),
            self.karpenter.is_some(),
            !self.fargate.is_empty(),
        ];
        if ways.into_iter().filter(|&is_used| is_used).count() > 1 {
            let message = format!(
                "{pool} has more than one of `instanceType`, `instanceTypes`, `karpenter` and `fargate`"
            );
            return Err(Fatal::at(pool.span, message).help("Keep one of them."));
        }
        let mut sizes = quantities(source, &self.allocatable)?;
        pool.sizing = self.sizing(source, written.get("kubelet"))?;
        if (self.karpenter.is_some() || !types.is_empty())
            && let Some((pods, span)) = sizes.remove("pods")
        {
            pool.sizing.set_max_pods(pods.millis() / 1000, span);
        }
        if let Some(Karpenter { provider, .. }) = &self.karpenter {
            let mut offering = Offering::read(*provider, written.at("karpenter.requirements"))?;
            let overlays = written.at("karpenter.overlays").items();
            offering.overlays = overlays.map(Overlay::read).collect::<Result<_>>()?;
            offering.apply_to(pool, &mut inventory.karpenter.tables);
        } else if !self.fargate.is_empty() {
            let selectors = fargate::selectors(written.get("fargate")).ok_or_else(|| {
                Fatal::at(
                    written.get("fargate").place(),
                    "these selectors have a placeholder",
                )
            })?;
            let mut profile = Pool::of_fargate(&typed::text(source, &self.name), selectors);
            pool.labels.append(&mut profile.labels);
            pool.machines = profile.machines;
            pool.fargate_selectors = profile.fargate_selectors;
        } else if types.is_empty() {
            pool.machines.push(Machine::default());
        } else {
            pool.set_types(&types, None);
        }
        // What the pool calls unknown is so whatever its type has, as when GPUs are shared.
        for name in &self.unknown_resources {
            if resources::is_extended(name) || name == "pods" {
                pool.forget_size(name);
            }
        }
        for (resource, (quantity, span)) in sizes {
            pool.set_size(&resource, quantity, span);
            pool.sizing.lines.remove(resource.as_str());
        }
        Ok(())
    }

    fn sizing(&self, source: &Source, written: Node<'_>) -> Result<Sizing> {
        let mut sizing = Sizing::read(written);
        if let Some(kubelet) = &self.kubelet {
            quantities(source, &kubelet.kube_reserved)?;
            quantities(source, &kubelet.system_reserved)?;
            let mut thresholds = kubelet
                .eviction_hard
                .values()
                .map(|text| typed::text(source, text));
            if let Some(text) = thresholds.find(|text| Threshold::parse(text).is_none()) {
                return Err(bad_quantity(&text, text.span));
            }
        }
        if let Some(text) = &self.disk {
            let text = typed::text(source, text);
            let size = Quantity::parse(&text).ok_or_else(|| bad_quantity(&text, text.span))?;
            sizing.set_disk(size, text.span);
        }
        sizing.kubelet.uses_local_disks = self.local_disks;
        Ok(sizing)
    }
}

pub(super) fn lines(pool: &Pool) -> Vec<String> {
    let types: Vec<_> = pool
        .machines
        .iter()
        .filter_map(Machine::type_name)
        .collect();
    let mut lines = match (&pool.offering, &types[..]) {
        (Some(offering), _) => karpenter(offering),
        (None, []) => fargate(&pool.fargate_selectors),
        (None, [only]) => vec![format!("instanceType: {}", quoted(only))],
        (None, types) => write::list("instanceTypes", types),
    };
    lines.extend(write::quantities("allocatable", stated_sizes(pool)));
    lines.extend(kubelet(&pool.sizing.kubelet));
    lines
}

fn requirement(requirement: &Requirement, min_values: Option<usize>) -> String {
    let mut fields = vec![
        format!("key: {}", quoted(&requirement.key)),
        format!("operator: {}", quoted(&requirement.operator)),
    ];
    if !requirement.values.is_empty() {
        fields.push(format!(
            "values: {}",
            flow(requirement.values.iter().map(|value| value.as_str()))
        ));
    }
    fields.extend(min_values.map(|least| format!("minValues: {least}")));
    format!("{{{}}}", fields.join(", "))
}

fn karpenter(offering: &Offering) -> Vec<String> {
    let mut lines = vec![
        "karpenter:".to_owned(),
        format!("  provider: {}", offering.provider.name()),
    ];
    if !offering.requirements.is_empty() {
        lines.push("  requirements:".to_owned());
    }
    for own in &offering.requirements {
        let on_its_key = offering
            .min_values
            .iter()
            .filter(|least| own.key == least.key.as_str());
        lines.push(format!(
            "    - {}",
            requirement(own, on_its_key.map(|least| least.least).max())
        ));
    }
    if !offering.overlays.is_empty() {
        lines.push("  overlays:".to_owned());
    }
    for overlay in &offering.overlays {
        let requirements: Vec<_> = overlay
            .requirements
            .iter()
            .map(|own| requirement(own, None))
            .collect();
        lines.push(format!("    - requirements: [{}]", requirements.join(", ")));
        let capacity = write::quantities("capacity", write::amounts(&overlay.capacity));
        lines.extend(capacity.map(|line| format!("      {line}")));
    }
    lines
}

fn fargate(selectors: &[FargateSelector]) -> Vec<String> {
    let entry = |selector: &FargateSelector| {
        let labels = flow_mapping(
            "labels",
            selector
                .labels
                .iter()
                .map(|(key, value)| (key, quoted(value))),
        );
        let labels = labels.map_or(String::new(), |labels| format!(", {labels}"));
        format!("  - {{namespace: {}{labels}}}", quoted(&selector.namespace))
    };
    let heading = selectors.first().map(|_| "fargate:".to_owned());
    heading
        .into_iter()
        .chain(selectors.iter().map(entry))
        .collect()
}

fn kubelet(kubelet: &Kubelet) -> Vec<String> {
    let thresholds = kubelet
        .eviction_hard
        .iter()
        .map(|(signal, threshold)| (signal, quoted(&threshold.to_string())));
    let settings = [
        kubelet
            .pods_per_core
            .map(|pods| format!("podsPerCore: {pods}")),
        write::quantities("kubeReserved", kubelet.kube_reserved.clone()),
        write::quantities("systemReserved", kubelet.system_reserved.clone()),
        flow_mapping("evictionHard", thresholds),
    ];
    let mut lines: Vec<_> = settings
        .into_iter()
        .flatten()
        .map(|line| format!("  {line}"))
        .collect();
    if !lines.is_empty() {
        lines.insert(0, "kubelet:".to_owned());
    }
    lines.extend(
        kubelet
            .disk
            .map(|size| format!("disk: {}", size.show("ephemeral-storage"))),
    );
    if kubelet.uses_local_disks {
        lines.push("localDisks: true".to_owned());
    }
    lines
}

/// Those that do not follow from the instance type. Every machine of a pool has the same.
fn stated_sizes(pool: &Pool) -> BTreeMap<String, Quantity> {
    let mut sizes = BTreeMap::new();
    sizes.extend(
        pool.sizing
            .kubelet
            .max_pods
            .map(|pods| ("pods".to_owned(), Quantity::from_units(pods))),
    );
    for machine in &pool.machines {
        let listed = machine.type_name().and_then(InstanceType::find);
        for (resource, size) in machine
            .allocatable
            .iter()
            .filter(|(_, size)| !size.is_estimate())
        {
            let device =
                listed.and_then(|listed| listed.devices().find(|(device, _)| device == resource));
            // With nothing reserved, the estimate is the type's own size.
            let is_unreserved =
                pool.sizing.kubelet.kube_reserved.get(resource) == Some(&Quantity::ZERO);
            if !is_unreserved
                && device.is_none_or(|(_, count)| Quantity::from_units(count) != size.likely)
            {
                sizes.insert(resource.clone(), size.likely);
            }
        }
    }
    sizes
}
