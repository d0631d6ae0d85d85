//! Runs the rules that need nothing but an object's own text.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::pipeline::analyze::instance::Instances;
use crate::pipeline::analyze::{Instance, Reported};
use crate::rules::{Finding, Written, invalid_value, run, unknown_field};
use crate::source::Sources;

/// Each place is reported once, however many units deploy it. Marks the instances that the API server refuses.
pub(crate) fn check(instances: &mut Instances<'_>, sources: &Sources) -> Vec<Reported> {
    let check_one = |instance: &mut Instance<'_>| {
        let findings = findings(instance, sources);
        instance.is_invalid = findings
            .iter()
            .any(|finding| [&invalid_value::RULE, &unknown_field::RULE].contains(&finding.rule));
        let capped = |finding| instance.in_doubt_as_written(finding);
        findings
            .into_iter()
            .map(|finding| instance.report(capped(finding), None))
            .collect::<Vec<_>>()
    };
    let mut reported: Vec<_> = instances
        .raw
        .par_iter_mut()
        .with_min_len(16)
        .flat_map_iter(check_one)
        .collect();
    let mut seen = FxHashSet::default();
    reported
        .retain(|Reported { finding, .. }| seen.insert((finding.rule.id, finding.primary.span)));
    reported
}

fn findings(instance: &Instance<'_>, sources: &Sources) -> Vec<Finding> {
    let entry = instance.entry;
    let source = &sources[instance.entry.object.meta.extent.file];
    let mut findings = instance.findings_of_its_text();
    findings.extend(run::on_written(&Written {
        object: &entry.object,
        source,
        is_rendered: entry.is_rendered,
        is_relabelled: instance.is_relabelled,
    }));
    findings
}
