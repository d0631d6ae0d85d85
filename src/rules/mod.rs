//! One file a rule. A rule chooses what to say of what `manifest` and `schedule` have found.
//!
//! A message starts with its verb, since the pipeline puts the object's name first.

pub(crate) mod anti_affinity_conflict;
pub(crate) mod colocated_replicas;
pub(crate) mod dead_preference;
pub(crate) mod deprecated_label;
pub(crate) mod duplicate_key;
pub(crate) mod early_hook;
pub(crate) mod exceeds_allocatable;
pub(crate) mod fragile_placement;
pub(crate) mod host_port_conflict;
pub(crate) mod impossible_affinity;
pub(crate) mod insufficient_capacity;
pub(crate) mod invalid_value;
pub(crate) mod invalid_yaml;
pub(crate) mod limit_range;
pub(crate) mod missing_reference;
pub(crate) mod missing_topology_key;
pub(crate) mod pod_security;
pub(crate) mod redundant_constraint;
pub(crate) mod render_failed;
pub(crate) mod required_selector;
pub(crate) mod resource_quota;
pub(crate) mod rollout_deadlock;
pub(crate) mod suspicious_quantity;
pub(crate) mod too_many_replicas;
pub(crate) mod too_many_volumes;
pub(crate) mod unavailable_device;
pub(crate) mod unbindable_volume;
pub(crate) mod unknown_field;
pub(crate) mod unknown_node;
pub(crate) mod unknown_scheduler;
pub(crate) mod unpinned_os;
pub(crate) mod unsatisfiable_pod_affinity;
pub(crate) mod unsatisfiable_selector;
pub(crate) mod unsupported_feature;
pub(crate) mod untolerated_taint;
pub(crate) mod unused_ignore;
pub(crate) mod volume_node_conflict;

pub(crate) mod explain;
mod finding;
mod rule;
pub(crate) mod run;

pub(crate) use finding::{Finding, Note};
pub(crate) use rule::{Check, PodContext, Rule, Scope, Written};

use crate::words;

/// The registry, in the order of the manual.
pub(crate) static ALL: &[&Rule] = &[
    &invalid_yaml::RULE,
    &render_failed::RULE,
    &duplicate_key::RULE,
    &unknown_field::RULE,
    &invalid_value::RULE,
    &unsupported_feature::RULE,
    &suspicious_quantity::RULE,
    &impossible_affinity::RULE,
    &unsatisfiable_selector::RULE,
    &unknown_node::RULE,
    &untolerated_taint::RULE,
    &exceeds_allocatable::RULE,
    &unavailable_device::RULE,
    &volume_node_conflict::RULE,
    &too_many_volumes::RULE,
    &missing_topology_key::RULE,
    &limit_range::RULE,
    &resource_quota::RULE,
    &pod_security::RULE,
    &missing_reference::RULE,
    &early_hook::RULE,
    &unbindable_volume::RULE,
    &unknown_scheduler::RULE,
    &too_many_replicas::RULE,
    &insufficient_capacity::RULE,
    &anti_affinity_conflict::RULE,
    &host_port_conflict::RULE,
    &unsatisfiable_pod_affinity::RULE,
    &rollout_deadlock::RULE,
    &unpinned_os::RULE,
    &required_selector::RULE,
    &fragile_placement::RULE,
    &colocated_replicas::RULE,
    &dead_preference::RULE,
    &redundant_constraint::RULE,
    &deprecated_label::RULE,
    &unused_ignore::RULE,
];

/// The rule with this id, or a message that gives the near miss.
pub(crate) fn find(id: &str) -> Result<&'static Rule, String> {
    ALL.iter()
        .copied()
        .find(|rule| rule.id == id)
        .ok_or_else(|| {
            let guess = words::did_you_mean(id, ALL.iter().map(|rule| rule.id));
            format!(
                "there is no rule `{id}`. {}",
                if guess.is_empty() {
                    "`podlint rules` lists them."
                } else {
                    &guess
                }
            )
        })
}
