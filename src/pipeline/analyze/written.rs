//! Runs the rules that need nothing but an object's own text and the cluster's version.

use index_vec::IndexVec;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::manifest::features::{Condition, WhenOff};
use crate::manifest::version::Release;
use crate::pipeline::analyze::instance::{InstanceId, Instances};
use crate::pipeline::analyze::{Instance, Reported};
use crate::rules::{Finding, invalid_value, unknown_field, unsupported_feature};
use crate::severity::Severity;
use crate::source::Sources;

/// Whether the API server takes an object as it is written.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum Validity {
    Valid,
    /// With the reason, for the summary.
    Unknown(&'static str),
    Invalid,
}

pub(crate) struct Checked {
    /// Each place is reported once, however many units deploy it.
    pub findings: Vec<Reported>,
    pub validity: IndexVec<InstanceId, Validity>,
}

pub(crate) fn check(
    instances: &Instances<'_>,
    sources: &Sources,
    release: Release<'_>,
    cluster: Option<&String>,
) -> Checked {
    let report = |instance: &Instance<'_>, finding: Finding| {
        // What rests on the version may hold on one cluster and not on another.
        let cluster = finding.condition.and(cluster);
        instance.report(instance.in_doubt_as_written(finding), cluster)
    };
    let check_one = |instance: &Instance<'_>| {
        let findings = findings(instance, sources, release);
        let validity = findings
            .iter()
            .map(|finding| validity(finding, release))
            .max();
        let reported: Vec<_> = findings
            .into_iter()
            .map(|finding| report(instance, finding))
            .collect();
        (reported, validity.unwrap_or(Validity::Valid))
    };
    let (reported, validity): (Vec<_>, Vec<_>) = instances
        .raw
        .par_iter()
        .with_min_len(16)
        .map(check_one)
        .unzip();
    let mut seen = FxHashSet::default();
    let mut findings: Vec<_> = reported.into_iter().flatten().collect();
    findings
        .retain(|Reported { finding, .. }| seen.insert((finding.rule.id, finding.primary.span)));
    Checked {
        findings,
        validity: validity.into(),
    }
}

fn findings(instance: &Instance<'_>, sources: &Sources, release: Release<'_>) -> Vec<Finding> {
    let entry = instance.entry;
    let source = &sources[instance.entry.object.meta.extent.file];
    let mut findings = instance.findings_of_its_text();
    findings.extend_from_slice(entry.findings_of_its_object(source, instance.is_relabelled));
    findings
        .into_iter()
        .filter_map(|finding| finding.on_release(release))
        .collect()
}

/// What one finding says of its object.
fn validity(finding: &Finding, release: Release<'_>) -> Validity {
    if ![
        &invalid_value::RULE,
        &unknown_field::RULE,
        &unsupported_feature::RULE,
    ]
    .contains(&finding.rule)
    {
        return Validity::Valid;
    }
    if finding.severity == Severity::Error {
        return Validity::Invalid;
    }
    match finding.condition {
        Some(Condition::Uses(feature))
            if feature.when_off == WhenOff::Dropped && feature.introduced <= release.oldest() =>
        {
            Validity::Valid
        }
        Some(_) => Validity::Unknown("it depends on the cluster's version or feature gates"),
        None if finding.rule == &unknown_field::RULE => {
            Validity::Unknown("it has a field that podlint does not know")
        }
        None => Validity::Unknown("the API server may refuse it"),
    }
}
