//! The pod can land on both Linux and Windows nodes.

use super::say::{self, Nodes};
use crate::manifest::labels::Value;
use crate::manifest::names::OS;
use crate::manifest::workload::Form;
use crate::rules::{Finding, Rule};
use crate::schedule::{Scene, Tenant};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule::new(
    "unpinned-os",
    Severity::Warning,
    include_str!("../../rules/unpinned-os.md"),
);

pub(crate) fn check(scene: &Scene<'_>, tenant: &Tenant<'_>) -> Option<Finding> {
    let classes = scene.classes;
    let running = |os| {
        Some(classes.column(OS).by_value.get(&Value::Is(os))? & &tenant.placement.fits.sure)
            .filter(|set| !set.is_clear())
    };
    let linux = running("linux")?;
    let windows = running("windows")?;
    // An operator may pin its pods itself, and a pod that names the label has made its choice.
    if tenant.workload.form != Form::Whole
        || tenant
            .pod
            .node_affinity
            .iter()
            .flat_map(|affinity| affinity.requirements())
            .any(|own| own.key == OS)
    {
        return None;
    }
    let meant = tenant.pod.os.as_deref().unwrap_or("linux");
    let (other, wrong) = if meant == "windows" {
        ("Linux", &linux)
    } else {
        ("Windows", &windows)
    };
    let message = format!(
        "can land on both Linux and Windows nodes; {other} runs on {}",
        Nodes::of(classes, wrong)
    );
    let finding = match &tenant.pod.os {
        Some(os) => RULE.finding(message, os.span, "the scheduler does not read `os`"),
        None => RULE.finding(message, say::name(tenant), "nothing pins it to one system"),
    };
    let example = wrong.minimum().map(|class| &classes.classes[class]);
    let note = example.and_then(|class| {
        Some((
            class.pool().label(class.machine, OS)?.span,
            "no taint keeps the pod off".to_owned(),
        ))
    });
    let lead = "Most images run on one system only. Add";
    let is_there = !tenant.pod.node_selector.is_empty();
    Some(say::addition(
        finding.notes(note),
        lead,
        "nodeSelector",
        is_there,
        &[format!("{OS}: {meant}")],
    ))
}
