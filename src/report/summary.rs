//! How much was really checked, so that green never means that nothing was seen.

use std::collections::BTreeMap;

use super::visible;
use crate::pipeline::outcome::Outcome;
use crate::severity::Severity;
use crate::words;

pub(crate) const NO_INVENTORY: &str = "No inventory, so nothing was checked against nodes. \
    Make one with `kubectl get nodes,storageclasses -o yaml > nodes.yaml`, and give it with --nodes.";

pub(crate) fn text(outcome: &Outcome) -> String {
    lines(outcome)
        .iter()
        .map(|line| format!("{}\n", visible(line)))
        .collect()
}

/// The first line is the result. Those that give reasons are indented.
pub(crate) fn lines(outcome: &Outcome) -> Vec<String> {
    let (full, partly, unchecked) = outcome.coverage();
    let advice = outcome.count(Severity::Advice);
    let counts = [
        (
            outcome.count(Severity::Error),
            words::count(outcome.count(Severity::Error), "error"),
        ),
        (
            outcome.count(Severity::Warning),
            words::count(outcome.count(Severity::Warning), "warning"),
        ),
        (
            advice,
            format!("{} of advice", words::count(advice, "piece")),
        ),
    ];
    let found = Some(words::list(
        counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(_, text)| text),
    ))
    .filter(|found| !found.is_empty());
    let silenced = [
        (outcome.ignored, "ignored"),
        (outcome.accepted, "in the baseline"),
    ]
    .into_iter()
    .filter(|&(count, _)| count > 0);
    let silenced = Some(words::list(
        silenced.map(|(count, how)| format!("{count} {how}")),
    ))
    .filter(|text| !text.is_empty())
    .map(|text| format!(" ({text})"));
    let coverage = match full + partly + unchecked {
        0 => "No workload was found".to_owned(),
        _ => format!(
            "Checked {} in full, {partly} in part and {unchecked} not at all",
            words::count(full, "workload")
        ),
    };
    let mut lines = vec![format!(
        "{}{} in {}. {coverage}.",
        found.unwrap_or("No findings".to_owned()),
        silenced.unwrap_or_default(),
        words::count(outcome.files, "file")
    )];
    let partly = outcome
        .workloads
        .iter()
        .filter_map(|workload| Some((workload.partly?, workload.id.name.as_str())));
    lines.extend(reasons(
        "in part",
        partly.filter(|_| !outcome.lacks_inventory || full > 0),
    ));
    let skipped = |unchecked| {
        outcome
            .skipped
            .iter()
            .filter(move |skipped| skipped.unchecked == unchecked)
    };
    lines.extend(reasons(
        "not at all",
        skipped(true).map(|skipped| {
            (
                skipped.reason.as_str(),
                skipped.object.as_ref().unwrap_or(&skipped.file).as_str(),
            )
        }),
    ));
    lines.extend(reasons(
        "passed over",
        skipped(false).map(|skipped| (skipped.reason.as_str(), skipped.file.as_str())),
    ));
    let fixable = |safe| {
        outcome
            .findings
            .iter()
            .filter(|finding| finding.fix.as_ref().is_some_and(|fix| fix.safe == safe))
            .count()
    };
    let fixes = [
        (fixable(true), "--fix"),
        (fixable(false), "--fix --unsafe-fixes"),
    ]
    .into_iter()
    .filter(|&(count, _)| count > 0 && outcome.can_fix);
    lines
        .extend(fixes.map(|(count, flags)| {
            format!("{flags} would fix {}.", words::count(count, "finding"))
        }));
    lines.extend(outcome.lacks_inventory.then(|| NO_INVENTORY.to_owned()));
    lines
}

/// The commonest reasons, each with a few examples.
fn reasons<'a>(heading: &str, cases: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    const MOST_REASONS: usize = 6;
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    cases.for_each(|(reason, example)| by_reason.entry(reason).or_default().push(example));
    let mut by_reason: Vec<_> = by_reason.into_iter().collect();
    by_reason.sort_by_key(|(_, examples)| std::cmp::Reverse(examples.len()));
    let rest: usize = by_reason
        .iter()
        .skip(MOST_REASONS)
        .map(|(_, examples)| examples.len())
        .sum();
    let line = |(reason, examples): &(&str, Vec<&str>)| {
        format!(
            "  {} {heading}: {reason}: {}{}",
            examples.len(),
            examples[0],
            if examples.len() > 1 { ", ..." } else { "" }
        )
    };
    by_reason
        .iter()
        .take(MOST_REASONS)
        .map(line)
        .chain(
            (rest > 0).then(|| {
                format!("  {rest} {heading} for other reasons, which --format json lists")
            }),
        )
        .collect()
}
