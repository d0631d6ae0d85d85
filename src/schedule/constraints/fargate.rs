//! Fargate: a pod that a profile selects gets a node of that profile or none, and no other pod gets one.
//!
//! From fargate-profile.adoc and fargate.adoc in awsdocs/amazon-eks-user-guide.

use wildmatch::WildMatch;

use super::host_ports::host_ports;
use crate::fit::Fit;
use crate::inventory::classes::{Classes, Mode};
use crate::inventory::on_demand::FargateSelector;
use crate::inventory::pool::Pool;
use crate::manifest::admission::Admitted;
use crate::manifest::labels::Value;
use crate::manifest::security::PRIVILEGED;
use crate::schedule::fits::Fits;
use crate::yaml::is_placeholder;

fn matches(pattern: &str, text: &str) -> Fit {
    if is_placeholder(text) {
        return Fit::Unknown;
    }
    WildMatch::new(pattern).matches(text).into()
}

fn is_selected(admitted: &Admitted<'_>, selector: &FargateSelector) -> Fit {
    let pod = admitted.pod;
    let has_label = |(key, value): (&String, &String)| {
        let own = pod
            .labels
            .iter()
            .map(|label| matches(key, &label.key).and(matches(value, &label.value)));
        let unseen = (pod.label(key) == Value::Unknown).then_some(Fit::Unknown);
        Fit::any(own.chain(unseen))
    };
    matches(&selector.namespace, admitted.deployed.namespace)
        .and(Fit::all(selector.labels.iter().map(has_label)))
}

pub(crate) fn takes(profile: &Pool, admitted: &Admitted<'_>) -> Fit {
    if admitted.spec.per_node || admitted.pod.node_name.is_some() || admitted.pod.is_for_ec2 {
        return Fit::No;
    }
    Fit::any(
        profile
            .fargate_selectors
            .iter()
            .map(|selector| is_selected(admitted, selector)),
    )
}

/// What the pod has that Fargate does not run.
pub(crate) fn unsupported(admitted: &Admitted<'_>) -> Option<&'static str> {
    let pod = admitted.pod;
    let parts = [
        (pod.host_network, "the host's network"),
        (host_ports(pod).next().is_some(), "a host port"),
        (
            pod.violations.iter().any(|own| own.what == PRIVILEGED),
            PRIVILEGED,
        ),
    ];
    parts
        .into_iter()
        .find(|(is_used, _)| *is_used)
        .map(|(_, what)| what)
}

/// Nothing, in a cluster with no profile.
pub(crate) fn filter(admitted: &Admitted<'_>, classes: &Classes<'_>) -> Option<Fits> {
    if classes.fargate_profiles.is_empty() {
        return None;
    }
    let is_proof = classes.mode == Mode::Proof;
    let mut others = classes.all();
    let mut is_taken = Fit::No;
    let mut parts = Vec::new();
    for profile in &classes.fargate_profiles {
        let mut own = classes.none();
        own.extend(classes.of_pool(profile));
        others.difference_with(&own);
        let fit = takes(profile, admitted);
        is_taken = is_taken.or(fit);
        let is_refused = !is_proof && fit == Fit::Yes && unsupported(admitted).is_some();
        parts.push((if is_refused { Fit::No } else { fit }, own));
    }
    // What Fargate's webhook does is not published, so no proof keeps a pod off the other nodes.
    let elsewhere = if is_proof {
        (!is_taken).or(Fit::Unknown)
    } else {
        !is_taken
    };
    parts.push((elsewhere, others));
    Some(Fits::of_parts(
        classes,
        parts.iter().map(|(fit, part)| (*fit, part)),
    ))
}
