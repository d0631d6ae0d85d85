//! A class, CSI driver, claim, ConfigMap, Secret or ServiceAccount does not exist.

use super::explain;
use crate::manifest::admission::Context;
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::devices::claim::ClaimReference;
use crate::manifest::policies::Part;
use crate::manifest::policy::PriorityClass;
use crate::manifest::references::Target;
use crate::rules::explain::caveats;
use crate::rules::{Check, Finding, PodContext, Rule, Scope};
use crate::severity::Severity;
use crate::words;
use crate::yaml::Text;

pub(crate) static RULE: Rule = Rule {
    id: "missing-reference",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/missing-reference.md"),
    checks: &[
        Check::Admission(classes),
        Check::Startup(storage),
        Check::Startup(devices),
        Check::Pod(in_namespace),
    ],
};

/// ConfigMaps that a control plane puts in every namespace.
const PUBLISHED: [&str; 2] = ["kube-root-ca.crt", "openshift-service-ca.crt"];

fn what_exists(context: Context<'_>, target: Target, name: &str, built_in: &[&str]) -> String {
    let mut names = context.everything.names(target, "");
    names.extend(
        built_in
            .iter()
            .filter(|name| !context.everything.has(target, "", name)),
    );
    let kind = if target == Target::CsiDriver {
        "CSI driver".to_owned()
    } else {
        format!("{target:?}")
    };
    if names.is_empty() {
        format!("The cluster has no {kind}.")
    } else {
        let plural = words::agree(
            names.len(),
            "",
            if target == Target::CsiDriver {
                "s"
            } else {
                "es"
            },
        );
        let mut near = context.everything.names_near(target, "", name);
        near.extend(built_in);
        let guess = words::did_you_mean(name, near);
        format!(
            "The cluster has the {kind}{plural} {}. {guess}",
            words::list(&names)
        )
    }
}

/// Admission refuses a pod whose PriorityClass or RuntimeClass is missing.
fn classes(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    let PodContext {
        admitted, context, ..
    } = *pod;
    let priorities = PriorityClass::BUILT_IN.map(|(name, _)| name);
    let named = [
        (
            Target::PriorityClass,
            &admitted.pod.priority_class,
            &priorities[..],
        ),
        (Target::RuntimeClass, &admitted.pod.runtime_class, &[]),
    ];
    let missing = |(target, name, built_in): (Target, &Option<Text>, &[&str])| {
        let name = name
            .as_ref()
            .filter(|name| context.lacks(target, "", name) && !built_in.contains(&name.as_str()))?;
        let finding = RULE.finding(
            format!(
                "{}: {target:?} {name} does not exist",
                explain::refused(admitted)
            ),
            name.span,
            "not in the inventory or the manifests",
        );
        Some(
            finding
                .help(what_exists(context, target, name, built_in))
                .help("Use one that exists, or add this one to the manifests."),
        )
    };
    named
        .into_iter()
        .filter_map(missing)
        .map(|finding| pod.unless_unrendered(finding))
        .collect()
}

/// A claim never binds if its class, or that class's driver, is missing.
fn storage(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    let PodContext {
        admitted, context, ..
    } = *pod;
    let missing = |mount: &Mount<'_>| {
        let finding = |what: String, span| {
            let message = format!(
                "cannot be scheduled: claim {} needs {what}, which does not exist",
                mount.claim.name
            );
            RULE.finding(message, span, "not in the inventory or the manifests")
                .note(mount.span, "the pod waits for this claim")
        };
        match (&mount.supply, &mount.claim.class, mount.class) {
            (Supply::MissingClass, Some(class), _) => Some(
                finding(format!("StorageClass {class}"), class.span)
                    .help(what_exists(context, Target::StorageClass, class, &[]))
                    .help("Name one that exists, or remove `storageClassName` if the cluster has a default."),
            ),
            (Supply::Provisioned(spare), _, Some((object, class))) if spare.is_empty() => {
                let driver = class.csi_driver()?;
                let is_proved = context.lacks(Target::CsiDriver, "", driver);
                let everything = context.everything;
                let is_likely = everything.has_any_in_cluster(Target::CsiDriver) && !everything.has(Target::CsiDriver, "", driver);
                if !is_proved && !is_likely {
                    return None;
                }
                let finding = finding(format!("the CSI driver {driver} of {}", explain::object(object)), class.provisioner.span)
                    .help(what_exists(context, Target::CsiDriver, driver, &[]))
                    .help("Install the driver, or use a class whose driver the cluster has.");
                Some(if is_proved { finding } else { finding.unproved_because("A driver needs no CSIDriver object, and may be on nodes that are not running now, so this is only a warning.") })
            }
            _ => None,
        }
    };
    admitted
        .mounts
        .iter()
        .filter_map(missing)
        .map(|finding| pod.unless_unrendered(finding))
        .collect()
}

/// A pod waits for its device claims, and a claim for each DeviceClass that it names.
fn devices(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    let PodContext {
        admitted, context, ..
    } = *pod;
    let namespace = admitted.deployed.namespace;
    let mut findings = Vec::new();
    for ClaimReference { target, name } in &admitted.pod.device_claims {
        if name.known().is_some() && !context.everything.has(*target, namespace, name) {
            let message = format!(
                "may not be schedulable: {target:?} {name} is not in namespace {namespace}"
            );
            let finding = RULE
                .finding(message, name.span, "not in the inventory or the manifests")
                .help(words::did_you_mean(
                    name,
                    context.everything.names_near(*target, namespace, name),
                ))
                .help("Add it to the manifests. If the cluster has it, add it to the inventory.");
            findings.push(finding.unproved());
        }
    }

    for claimed in admitted
        .devices
        .claims
        .iter()
        .filter(|claimed| claimed.claim.unjudged.is_none())
    {
        let mut classes = claimed
            .claim
            .requests
            .iter()
            .flat_map(|request| &request.alternatives)
            .map(|alternative| &alternative.class);
        if let Some(class) = classes.find(|class| context.lacks(Target::DeviceClass, "", class)) {
            let message = format!(
                "cannot be scheduled: {} needs DeviceClass {class}, which does not exist",
                explain::object(claimed.object)
            );
            let finding = RULE
                .finding(message, class.span, "not in the inventory or the manifests")
                .note(claimed.reference.name.span, "the pod waits for this claim")
                .help(what_exists(context, Target::DeviceClass, class, &[]))
                .help("Name one that exists, or install the driver that brings this one.");
            findings.push(caveats::with(
                pod.unless_unrendered(finding),
                admitted.caveat_on(&[Part::Devices]),
            ));
        }
    }
    findings
}

/// In a cluster marked `complete`. A controller may still make them, so this proves nothing.
fn in_namespace(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    let PodContext {
        admitted, context, ..
    } = *pod;
    let pod = admitted.pod;
    let namespace = admitted.deployed.namespace;

    let claims = pod
        .claim_names
        .iter()
        .map(|name| (Target::PersistentVolumeClaim, name));
    let mut missing: Vec<_> = claims
        .chain(
            pod.references
                .iter()
                .map(|reference| (reference.target, &reference.name)),
        )
        .collect();
    missing.retain(|&(target, name)| {
        context.lacks(target, namespace, name) && !PUBLISHED.contains(&name.as_str())
    });
    missing.retain(|&(target, name)| {
        target != Target::PersistentVolumeClaim
            || !context.volumes.is_made_by_stateful_set(namespace, name)
    });
    missing.sort_by_key(|&(target, name)| (target, name.as_str()));
    missing.dedup();
    let finding = |(target, name): (Target, &Text)| {
        let message = format!("cannot start: {target:?} {name} is not in namespace {namespace}");
        RULE.finding(message, name.span, "in no manifest of this cluster")
            .help(words::did_you_mean(
                name,
                context.everything.names_near(target, namespace, name),
            ))
            .help("Add it to the manifests. If a controller makes it, ignore this finding.")
            .unproved()
    };
    missing.into_iter().map(finding).collect()
}
