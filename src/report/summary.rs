//! How much was really checked, so that green never means that nothing was seen.

use std::collections::BTreeMap;

use super::visible;
use crate::pipeline::outcome::{Outcome, Skipped};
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

/// Lines that give reasons are indented. Where much went unchecked, that comes before the findings.
pub(crate) fn lines(outcome: &Outcome) -> Vec<String> {
    let (full, partly, unchecked) = outcome.coverage();
    let all = full + partly + unchecked;
    let result = format!(
        "{} in {}.",
        found(outcome),
        words::count(outcome.files, "file")
    );
    let coverage = coverage(outcome);
    let is_much_unchecked = !outcome.lacks_inventory && (partly + unchecked) * 4 > all;
    let mut lines = vec![if all == 0 {
        format!(
            "{result} No workload {}.",
            if outcome.laziness.put_off.is_empty() {
                "was found"
            } else {
                "is affected"
            }
        )
    } else if is_much_unchecked {
        format!("Not everything was checked: {coverage}.")
    } else {
        format!("{result} Checked {coverage}.")
    }];

    let skipped = |is_wanted: fn(&Skipped) -> bool| {
        let wanted = outcome
            .skipped
            .iter()
            .filter(move |skipped| is_wanted(skipped));
        wanted.map(|skipped| (skipped.reason.as_str(), skipped.name()))
    };
    lines.extend(reasons(
        "not at all",
        skipped(|own| own.unchecked && !own.baselined && !own.is_old),
    ));
    let unseen = outcome.changed_unseen();
    if !unseen.is_empty() {
        let unseen = words::list(unseen);
        lines.push(format!(
            "The change touches {unseen}, which went unchecked."
        ));
    }
    lines.extend(reasons(
        "not at all, as before",
        skipped(|own| own.is_old && !own.baselined),
    ));
    lines.extend(reasons(
        "not at all, as the baseline accepts",
        skipped(|own| own.baselined),
    ));
    if !outcome.lacks_inventory || full > 0 {
        let partly = outcome
            .workloads
            .iter()
            .filter_map(|workload| Some((workload.partly?, workload.id.name.as_str())));
        lines.extend(reasons("in part", partly));
    }
    lines.extend(reasons("passed over", skipped(|own| !own.unchecked)));
    if is_much_unchecked {
        lines.push(result);
    }

    if let Some(comparison) = &outcome.comparison {
        lines.extend(comparison.note.clone());
        if !outcome.laziness.put_off.is_empty() {
            lines.push(
                "What the change does not affect was not rendered, and is not counted.".to_owned(),
            );
        }
    }
    for (safe, flags) in [(true, "--fix"), (false, "--fix --unsafe-fixes")] {
        let fixes = outcome
            .findings
            .iter()
            .filter_map(|finding| finding.fix.as_ref());
        let count = fixes.filter(|fix| fix.safe == safe).count();
        if count > 0 && outcome.can_fix {
            lines.push(format!(
                "{flags} would fix {}.",
                words::count(count, "finding")
            ));
        }
    }
    if outcome
        .newly_unchecked()
        .any(|skipped| skipped.fails_the_run)
    {
        lines.push("A download failed, so the run fails.".to_owned());
    }
    lines.extend(outcome.lacks_inventory.then(|| NO_INVENTORY.to_owned()));
    lines
}

pub(super) fn coverage(outcome: &Outcome) -> String {
    let (full, partly, unchecked) = outcome.coverage();
    format!(
        "{} in full, {partly} in part and {unchecked} not at all",
        words::count(full, "workload")
    )
}

/// "2 errors and 1 warning". Nothing, if there is no finding.
pub(super) fn counts(outcome: &Outcome) -> Option<String> {
    let levels = [
        (Severity::Error, "error", ""),
        (Severity::Warning, "warning", ""),
        (Severity::Advice, "piece", " of advice"),
    ];
    let counts = levels.map(|(level, noun, rest)| (outcome.count(level), noun, rest));
    let counts = counts.into_iter().filter(|&(count, ..)| count > 0);
    let text = words::list(counts.map(|(count, noun, rest)| words::count(count, noun) + rest));
    (!text.is_empty()).then_some(text)
}

/// "2 errors and 1 warning (3 ignored)".
pub(crate) fn found(outcome: &Outcome) -> String {
    let old = outcome
        .comparison
        .as_ref()
        .map(|comparison| comparison.old_findings);
    let text = counts(outcome).unwrap_or(
        if old.is_some() {
            "No new findings"
        } else {
            "No findings"
        }
        .to_owned(),
    );
    let silenced = [
        (outcome.ignored, "ignored"),
        (outcome.accepted.len(), "in the baseline"),
        (old.unwrap_or(0), "from before"),
    ];
    let silenced = silenced.into_iter().filter(|&(count, _)| count > 0);
    let silenced = words::list(silenced.map(|(count, how)| format!("{count} {how}")));
    if silenced.is_empty() {
        text
    } else {
        format!("{text} ({silenced})")
    }
}

/// The commonest reasons, each with a few examples.
fn reasons<'a>(heading: &str, cases: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    const MOST_REASONS: usize = 20;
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
