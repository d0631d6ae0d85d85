//! The node groups of an eksctl ClusterConfig, with eksctl's defaults.

use super::instances::{Cloud, InstanceType};
use super::pool::{Count, Pool};
use super::sizing::Sizing;
use super::{Inventory, fargate, karpenter};
use crate::fatal::{Fatal, Result};
use crate::manifest::names::REGION;
use crate::manifest::quantity::Quantity;
use crate::yaml::{Node, Text};

// From pkg/apis/eksctl.io/v1alpha5/types.go in eksctl-io/eksctl.
const DEFAULT_GIBIBYTES: i128 = 80;
const DEFAULT_TYPE: &str = "m5.large";
const DEFAULT_COUNT: u64 = 2;

pub(super) fn read(config: Node<'_>, inventory: &mut Inventory) -> Result<()> {
    for (list, is_managed) in [("nodeGroups", false), ("managedNodeGroups", true)] {
        inventory.open |= config.get(list).is_placeholder();
        for group in config.get(list).items() {
            inventory.pools.push(pool(config, group, is_managed)?);
        }
    }
    inventory.open |= config.get("fargateProfiles").is_placeholder();
    for profile in config.get("fargateProfiles").items() {
        match profile
            .get("name")
            .text()
            .zip(fargate::selectors(profile.get("selectors")))
        {
            Some((name, selectors)) => inventory.pools.push(Pool::of_fargate(&name, selectors)),
            None => inventory.open = true,
        }
    }
    read_auto_mode(config.get("autoModeConfig"), inventory);
    inventory.open |= config.at("remoteNetworkConfig.remoteNodeNetworks").exists();
    // Besides `karpenter:`, its own guide uses a tag, a role and a service account, and installs it with Helm.
    if mentions(config, karpenter::is_mentioned) {
        inventory.karpenter.presence = karpenter::Presence::Shown;
    }
    Ok(())
}

fn read_auto_mode(config: Node<'_>, inventory: &mut Inventory) {
    let enabled = config.get("enabled");
    let list = config.get("nodePools");
    if config.is_placeholder() || enabled.is_placeholder() || list.placeholder().is_some() {
        inventory.open = true;
    } else if enabled.is_true() && list.exists() {
        inventory.karpenter.enable_auto_mode(list.texts());
    } else if enabled.is_true() {
        let both = karpenter::BUILT_IN.map(|name| Text::new(name, enabled.place()));
        inventory.karpenter.enable_auto_mode(both.into());
    }
}

/// Whether a key or a value at or below the node passes the test. Comments do not count.
fn mentions(node: Node<'_>, test: fn(&str) -> bool) -> bool {
    test(node.name())
        || node.str().is_some_and(test)
        || node.children().any(|child| mentions(child, test))
}

fn pool(config: Node<'_>, group: Node<'_>, is_managed: bool) -> Result<Pool> {
    let name = group
        .get("name")
        .text()
        .ok_or_else(|| Fatal::at(group.place(), "this node group has no name"))?;
    let mut pool = Pool {
        count: count(group, &name, is_managed)?,
        ..Pool::named(&name)
    };
    pool.set_label(
        "alpha.eksctl.io/cluster-name",
        config.at("metadata.name").text().as_ref(),
    );
    pool.set_label("alpha.eksctl.io/nodegroup-name", Some(&name));
    pool.set_label(REGION, config.at("metadata.region").text().as_ref());
    pool.set_os(group.get("amiFamily").text().as_ref());
    // Subnets decide the zones, and their ids do not tell which.
    let has_subnets = group.get("subnets").exists() || group.get("localZones").exists();
    let inherited = if has_subnets {
        group.absent()
    } else {
        config.get("availabilityZones")
    };
    pool.set_zones(&group.get("availabilityZones").or(inherited).texts());
    if is_managed {
        let spot = group.get("spot");
        let capacity = match spot.present() {
            Some(_) if spot.is_placeholder() => None,
            _ if group.at("instanceMarketOptions.marketType").exists() => None,
            Some(_) if spot.is_true() => Some(Text::new("SPOT", spot.place())),
            stated => Some(Text::new(
                "ON_DEMAND",
                stated.map_or(name.span, Node::place),
            )),
        };
        pool.join_managed_eks(Some(&name), capacity.as_ref());
    }
    pool.doubt_labels(["alpha.eksctl.io/instance-id", "node-lifecycle"]);
    pool.read_labels(group.get("labels"));
    pool.read_taints(group.get("taints"))?;
    let scripts = [
        "overrideBootstrapCommand",
        "preBootstrapCommands",
        "bottlerocket",
    ]
    .map(|field| group.get(field));
    let user_data = scripts
        .map(|part| part.source().slice(part.span()))
        .concat();
    pool.sizing = sizing(group, &name, &user_data);
    pool.set_types(&types(group, &name), None);
    pool.join_eks();
    pool.allow_for_user_data(&user_data);
    if group.get("launchTemplate").exists() {
        pool.allow_for_unseen_user_data(group.get("amiFamily").str());
    }
    // With prefixes or another network plugin, the type's addresses do not limit its pods.
    let has_prefixes = mentions(config.get("addons"), |text| {
        text.contains("PREFIX_DELEGATION")
    });
    if has_prefixes || config.at("kubernetesNetworkConfig.ipFamily").is("IPv6") {
        pool.doubt_max_pods();
    }
    Ok(pool)
}

fn sizing(group: Node<'_>, name: &Text, user_data: &str) -> Sizing {
    let mut sizing = Sizing::read(group.get("kubeletExtraConfig"));
    sizing.read_max_pods(group.get("maxPodsPerNode"));
    // Either may put the kubelet on another disk.
    if group.get("launchTemplate").exists() || !user_data.is_empty() {
        return sizing;
    }
    let volume = group.get("volumeSize");
    let gibibytes = |count: i128| Quantity::from_units(count << 30);
    match volume.integer().and_then(|size| i32::try_from(size).ok()) {
        Some(size) if size > 0 => sizing.set_disk(gibibytes(size.into()), volume.place()),
        None if !volume.exists() => sizing.set_disk(gibibytes(DEFAULT_GIBIBYTES), name.span),
        _ => {}
    }
    sizing
}

fn count(group: Node<'_>, name: &Text, is_managed: bool) -> Result<Count> {
    let [min, desired, max] =
        ["minSize", "desiredCapacity", "maxSize"].map(|field| group.get(field));
    let number = |field: Node<'_>| match field.str().map(str::parse::<u64>) {
        Some(Ok(number)) => Ok(Some(number)),
        _ if field.placeholder().is_some() => Ok(None),
        _ if !field.exists() => Ok(Some(DEFAULT_COUNT)),
        _ => Err(Fatal::at(
            field.place(),
            format!("{} of node group {name} is no count of nodes", field.name()),
        )),
    };
    let least = number(min.or(desired))?.unwrap_or(0);
    let most = number(max.or(desired).or(min))?;
    // EKS takes no maximum of zero, so eksctl raises one that it has worked out.
    let most = most.map(|most| most.max(u64::from(is_managed && !max.exists())));
    if min.exists() && most.is_some_and(|most| most < least) {
        return Err(Fatal::at(
            min.place(),
            format!("node group {name} has a `minSize` above its greatest size"),
        ));
    }
    Ok(Count {
        min: least.min(most.unwrap_or(least)),
        max: most,
    })
}

/// Empty, if they are not known.
fn types(group: Node<'_>, name: &Text) -> Vec<Text> {
    let list = group
        .get("instanceTypes")
        .or(group.at("instancesDistribution.instanceTypes"));
    let one = group.get("instanceType");
    let selector = group.get("instanceSelector");
    match one.text().filter(|one| *one != "mixed") {
        _ if list.exists() => list.texts(),
        Some(one) => vec![one],
        None if selector.is_placeholder() || selector.entries().next().is_some() => {
            selected(selector)
        }
        None if one.exists() || group.get("launchTemplate").exists() => Vec::new(),
        // An Outpost has its own types, of which eksctl takes the smallest.
        None if group.get("outpostARN").exists() => Vec::new(),
        None => vec![Text::new(DEFAULT_TYPE, name.span)],
    }
}

/// Every type that the selector might pick, if it narrows them by size.
fn selected(selector: Node<'_>) -> Vec<Text> {
    let cores = selector.get("vCPUs").integer().filter(|&cores| cores > 0);
    let gpus = selector.get("gpus").integer();
    // The unit is GiB, however it is spelt.
    let memory = selector
        .get("memory")
        .str()
        .map(|text| text.trim_end_matches(['G', 'i', 'B', ' ']));
    let mebibytes = memory
        .and_then(Quantity::parse)
        .map(|gibibytes| gibibytes.millis() * 1024 / 1000);
    let arch = if selector.get("cpuArchitecture").is("arm64") {
        "arm64"
    } else {
        "amd64"
    };
    if selector.placeholder().is_some() || cores.or(mebibytes).is_none() {
        return Vec::new();
    }
    let is_picked = |listed: &&InstanceType| {
        listed.arch == arch
            && [
                (cores, listed.cores),
                (mebibytes, listed.mebibytes),
                (gpus, listed.gpus()),
            ]
            .iter()
            .all(|(wanted, own)| wanted.is_none_or(|wanted| wanted == *own))
    };
    Cloud::Aws
        .types()
        .iter()
        .filter(is_picked)
        .map(|listed| Text::new(listed.name, selector.place()))
        .collect()
}
