//! The pod can land on both Linux and Windows nodes.

use super::explain::{self, Nodes};
use crate::manifest::labels::Value;
use crate::manifest::names::OS;
use crate::manifest::workload::Form;
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::{ClusterState, ClusterWorkload};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "unpinned-os",
    severity: Severity::Warning,
    scope: Scope::Cluster,
    page: include_str!("../../rules/unpinned-os.md"),
    checks: &[Check::Placed(check)],
};

fn check(cluster: &ClusterState<'_>, workload: &ClusterWorkload<'_>) -> Vec<Finding> {
    Vec::from_iter(finding(cluster, workload))
}

fn finding(cluster: &ClusterState<'_>, workload: &ClusterWorkload<'_>) -> Option<Finding> {
    let classes = cluster.classes;
    let running = |os| {
        Some(classes.column(OS).by_value.get(&Value::Is(os))? & &workload.placement.fits.sure)
            .filter(|set| !set.is_empty())
    };
    let linux = running("linux")?;
    let windows = running("windows")?;
    // An operator may pin its pods itself, and a pod that names the label has made its choice.
    if workload.spec.form != Form::Whole
        || workload
            .pod
            .node_affinity
            .iter()
            .flat_map(|affinity| affinity.requirements())
            .any(|own| own.key == OS)
    {
        return None;
    }
    let meant = workload.pod.os.as_deref().unwrap_or("linux");
    let (other, wrong) = if meant == "windows" {
        ("Linux", &linux)
    } else {
        ("Windows", &windows)
    };
    let message = format!(
        "can land on both Linux and Windows nodes; {other} runs on {}",
        Nodes::of(classes, wrong)
    );
    let finding = match &workload.pod.os {
        Some(os) => RULE.finding(message, os.span, "the scheduler does not read `os`"),
        None => RULE.finding(
            message,
            explain::name(workload),
            "nothing pins it to one system",
        ),
    };
    let example = wrong.first().map(|class| &classes.classes[class]);
    let note = example.and_then(|class| {
        Some((
            class.pool().label(class.machine, OS)?.span,
            "no taint keeps the pod off".to_owned(),
        ))
    });
    let lead = "Most images run on one system only. Add";
    let is_there = !workload.pod.node_selector.is_empty();
    Some(explain::addition(
        finding.notes(note),
        lead,
        "nodeSelector",
        is_there,
        &[format!("{OS}: {meant}")],
    ))
}
