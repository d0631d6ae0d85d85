//! A comment for a pull request: the verdict in one line, then what a reviewer must see, with the rest folded.

pub(super) mod text;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use text::{block, literal, prose};

use super::{Report, changes, headline, summary};
use crate::pipeline::outcome::{Outcome, Skipped};
use crate::rules::Finding;
use crate::severity::Severity;
use crate::words;

/// What each section may take. Together they stay below GitHub's 65,536 characters.
const BYTES_OF_FINDINGS: usize = 30_000;
const BYTES_OF_A_SECTION: usize = 7_000;
const SHOWN_CHANGES: usize = 10;
const SHOWN_FINDINGS: usize = 5;
const MOST_HELP_LINES: usize = 12;

pub(super) fn comment(report: &Report<'_>) -> String {
    let outcome = report.outcome;
    let mut text = format!("### {}\n\n", verdict(outcome));
    text.extend(
        outcome
            .faults
            .iter()
            .take(2)
            .map(|fault| format!("**Could not run:** {}\n\n", literal(&fault.message))),
    );
    text += &tables(outcome);

    let mut findings: Vec<_> = outcome.findings.iter().collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let shown = findings
        .iter()
        .take(SHOWN_FINDINGS)
        .filter(|finding| finding.severity > Severity::Advice)
        .count();
    let (first, _) = within(
        findings[..shown]
            .iter()
            .map(|finding| item(report, finding)),
        BYTES_OF_FINDINGS / 2,
    );
    text += &first;
    let rest = findings[shown..]
        .iter()
        .map(|finding| item(report, finding));
    text += &folded(
        &words::count(
            rest.len(),
            if shown > 0 { "more finding" } else { "finding" },
        ),
        "",
        rest,
        BYTES_OF_FINDINGS / 2,
    );

    let cured = outcome
        .comparison
        .iter()
        .flat_map(|comparison| &comparison.cured);
    let cured: Vec<_> = cured
        .map(|finding| format!("- {}\n", prose(&headline(finding))))
        .collect();
    text += &folded(
        &format!("{} cured", words::count(cured.len(), "finding")),
        "",
        cured.into_iter(),
        BYTES_OF_A_SECTION / 2,
    );
    text + &unchecked(outcome)
}

fn verdict(outcome: &Outcome) -> String {
    let sign = match outcome
        .findings
        .iter()
        .map(|finding| finding.severity)
        .max()
    {
        _ if !outcome.faults.is_empty() => "❌",
        Some(Severity::Error) => "❌",
        Some(Severity::Warning) => "⚠️",
        _ if outcome.newly_unchecked().next().is_some() || outcome.lacks_inventory => "⚠️",
        _ if !outcome.changed_unseen().is_empty() => "⚠️",
        _ => "✅",
    };
    let counts = summary::counts(outcome);
    let Some(comparison) = &outcome.comparison else {
        return format!(
            "{sign} podlint: {}",
            counts.unwrap_or("no findings".to_owned())
        );
    };
    let unchecked = outcome.newly_unchecked().count();
    let unseen = outcome.changed_unseen();
    let parts = [
        counts.map(|counts| format!("brings {counts}")),
        (!comparison.cured.is_empty())
            .then(|| format!("cures {}", words::count(comparison.cured.len(), "finding"))),
        (unchecked > 0).then(|| format!("leaves {unchecked} more unchecked")),
        (!unseen.is_empty()).then(|| {
            format!(
                "touches {}, which went unchecked",
                literal(&words::list(unseen))
            )
        }),
    ];
    let said = match words::list(parts.into_iter().flatten()) {
        said if !said.is_empty() => said,
        _ if outcome.lacks_inventory => "was not checked against nodes".to_owned(),
        _ if comparison.changes.is_empty() => "does not affect where pods can run".to_owned(),
        _ => format!(
            "affects {}, and strands none",
            words::count(comparison.changes.len(), "workload")
        ),
    };
    format!("{sign} podlint: this change {said}")
}

/// What the change does to each workload, or what each loss of nodes does.
pub(super) fn tables(outcome: &Outcome) -> String {
    let mut text = String::new();
    if let Some(comparison) = &outcome.comparison {
        const HEADER: &str = "| Workload | Change |\n|---|---|\n";
        let row = |change: &&crate::pipeline::compare::Change| {
            format!(
                "| {} | {} |\n",
                literal(&changes::subject(
                    &change.id,
                    &change.part,
                    change.cluster.as_ref()
                )),
                literal(&changes::effect(change))
            )
        };
        let all = changes::by_weight(comparison);
        let (rows, shown) = within(all.iter().take(SHOWN_CHANGES).map(row), BYTES_OF_A_SECTION);
        if shown > 0 {
            text += &format!("{HEADER}{rows}\n");
        }
        text += &folded(
            &words::count(all.len() - shown, "more workload"),
            HEADER,
            all[shown..].iter().map(row),
            BYTES_OF_A_SECTION,
        );
    }
    if let Some(first) = outcome.losses.first() {
        let rows = changes::loss_rows(&outcome.losses)
            .into_iter()
            .map(|cells| format!("| {} |\n", cells.map(|cell| literal(&cell)).join(" | ")));
        let (rows, shown) = within(rows, BYTES_OF_A_SECTION * 2);
        text += &format!(
            "| Without {} | Strands | May strand |\n|---|---|---|\n{rows}\n",
            literal(&first.label)
        );
        text += &left_out(outcome.losses.len() - shown);
    }
    text
}

fn item(report: &Report<'_>, finding: &Finding) -> String {
    let place = literal(&report.place(finding.primary.span));
    let mut text = format!(
        "- **{}** at {place}: {} (`{}`)\n",
        finding.severity,
        prose(&headline(finding)),
        finding.rule.id
    );
    let help: Vec<_> = finding.help.lines().take(MOST_HELP_LINES).collect();
    // Lines that are set in are YAML to paste.
    for lines in help.chunk_by(|a, b| a.starts_with(' ') == b.starts_with(' ')) {
        if lines[0].starts_with(' ') {
            text += &block(
                &Vec::from_iter(
                    lines
                        .iter()
                        .map(|line| line.strip_prefix("  ").unwrap_or(line)),
                ),
                "  ",
            );
        } else {
            text += &format!(
                "\n  **Help:** {}\n",
                Vec::from_iter(lines.iter().map(|line| prose(line))).join(" ")
            );
        }
    }
    text + "\n"
}

/// What has newly gone unchecked is in view. The whole account is folded.
fn unchecked(outcome: &Outcome) -> String {
    let mut text = String::new();
    if outcome.comparison.is_some() {
        let mut by_reason = BTreeMap::<_, Vec<&Skipped>>::new();
        outcome
            .newly_unchecked()
            .for_each(|skipped| by_reason.entry(&skipped.reason).or_default().push(skipped));
        let line = |(reason, all): (&&String, &Vec<&Skipped>)| {
            let names = words::list(
                all.iter()
                    .map(|skipped| skipped.object.as_ref().unwrap_or(&skipped.file)),
            );
            format!(
                "**Not checked:** {}: {}\n\n",
                literal(&names),
                prose(reason)
            )
        };
        text += &within(by_reason.iter().map(line), BYTES_OF_A_SECTION / 2).0;
    }
    if outcome.lacks_inventory {
        text += &format!("{}\n\n", prose(summary::NO_INVENTORY));
    }
    text.extend(
        outcome
            .comparison
            .iter()
            .flat_map(|comparison| &comparison.note)
            .map(|note| format!("{}\n\n", prose(note))),
    );
    let mut title = format!("Checked {}", summary::coverage(outcome));
    if !outcome.laziness.put_off.is_empty() {
        title += ", of what the change affects";
    }
    let old = outcome
        .comparison
        .as_ref()
        .map_or(0, |comparison| comparison.old_findings);
    if old > 0 {
        title += &format!(". {} from before", words::count(old, "finding"));
    }
    let lines = summary::lines(outcome);
    let reasons = lines
        .iter()
        .filter(|line| line.starts_with(' ') && !line.contains(" passed over: "));
    let reasons: Vec<_> = reasons
        .map(|line| format!("- {}\n", prose(line.trim_start())))
        .collect();
    if reasons.is_empty() {
        return format!("{text}<sub>{title}.</sub>\n");
    }
    text + &folded(&title, "", reasons.into_iter(), BYTES_OF_A_SECTION)
}

/// As many of the pieces as fit, and how many that is.
fn within(pieces: impl Iterator<Item = String>, most_bytes: usize) -> (String, usize) {
    let mut text = String::new();
    let mut count = 0;
    for piece in pieces {
        if text.len() + piece.len() > most_bytes {
            break;
        }
        text += &piece;
        count += 1;
    }
    (text, count)
}

/// `title` is podlint's own text.
fn folded(
    title: &str,
    header: &str,
    pieces: impl ExactSizeIterator<Item = String>,
    most_bytes: usize,
) -> String {
    let all = pieces.len();
    if all == 0 {
        return String::new();
    }
    let (text, shown) = within(pieces, most_bytes);
    format!(
        "<details><summary>{title}</summary>\n\n{header}{text}\n{}</details>\n\n",
        left_out(all - shown)
    )
}

fn left_out(count: usize) -> String {
    if count == 0 {
        String::new()
    } else {
        format!("And {count} more, which `--format json` lists.\n\n")
    }
}
