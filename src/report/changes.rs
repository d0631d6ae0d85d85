//! What a change does to each workload, and what the loss of some nodes does, in words.

use std::io::{self, Write};

use super::{columns, visible};
use crate::manifest::ObjectId;
use crate::pipeline::compare::Change;
use crate::pipeline::outcome::{Comparison, Loss, Verdict};
use crate::words;

/// The rest are in the JSON.
const MOST_CHANGES: usize = 50;

pub(super) fn subject(id: &ObjectId, part: &str, cluster: Option<&String>) -> String {
    let mut text = id.to_string();
    if !part.is_empty() {
        text += &format!(" ({part})");
    }
    text.extend(cluster.map(|cluster| format!(" [cluster {cluster}]")));
    text
}

/// Those that a reviewer must look at come first.
pub(super) fn by_weight(comparison: &Comparison) -> Vec<&Change> {
    let weight = |change: &&Change| match (change.before, change.after) {
        (_, Some(after)) if after.is_failure() => 0,
        (Some(Verdict::Fits), Some(Verdict::Fits)) if !change.lost.is_empty() => 1,
        (_, Some(Verdict::Unknown)) => 2,
        (Some(_), Some(_)) => 3,
        _ => 4,
    };
    let mut changes: Vec<_> = comparison.changes.iter().collect();
    changes.sort_by_key(weight);
    changes
}

fn pools(names: &[String]) -> String {
    format!(
        "{} {}",
        words::agree(names.len(), "pool", "pools"),
        words::list(names)
    )
}

/// To follow the workload's name: "loses pools general and spot, and keeps only gpu".
pub(super) fn effect(change: &Change) -> String {
    let Change {
        before,
        after,
        lost,
        gained,
        kept,
        ..
    } = change;
    let state = match after {
        None => return "is gone".to_owned(),
        Some(Verdict::Fits) if *before == Some(Verdict::Fits) => {
            return match (&lost[..], &gained[..]) {
                ([], _) => format!("gains {}", pools(gained)),
                (_, []) => format!(
                    "loses {}, and keeps only {}",
                    pools(lost),
                    words::list(kept)
                ),
                _ if kept.is_empty() => {
                    format!("moves from {} to {}", pools(lost), words::list(gained))
                }
                _ => format!("loses {}, and gains {}", pools(lost), words::list(gained)),
            };
        }
        Some(Verdict::Fits) => format!("fits {}", pools(gained)),
        Some(Verdict::Unschedulable) => "cannot be scheduled".to_owned(),
        Some(Verdict::Rejected) => "is refused by the API server".to_owned(),
        Some(Verdict::Unknown) => change.reason.map_or("is not checked".to_owned(), |reason| {
            format!("is checked only in part: {reason}")
        }),
    };
    match before {
        None => format!("is new, and {state}"),
        Some(Verdict::Fits) if after.is_some_and(Verdict::is_failure) => {
            format!("loses {}, and {state}", pools(lost))
        }
        Some(_) => format!("now {state}").replace("now is ", "is now "),
    }
}

pub(super) fn write(comparison: &Comparison, out: &mut impl Write) -> io::Result<()> {
    let changes = by_weight(comparison);
    if !changes.is_empty() || !comparison.cured.is_empty() {
        writeln!(out, "Since {}:", visible(&comparison.revision))?;
        let lines = changes.iter().map(|change| {
            format!(
                "{} {}.",
                subject(&change.id, &change.part, change.cluster.as_ref()),
                effect(change)
            )
        });
        let cured = comparison
            .cured
            .iter()
            .map(|finding| format!("Cured: {}", super::headline(finding)));
        let lines: Vec<_> = lines.chain(cured).collect();
        lines
            .iter()
            .take(MOST_CHANGES)
            .try_for_each(|line| writeln!(out, "  {}", visible(line)))?;
        if lines.len() > MOST_CHANGES {
            writeln!(
                out,
                "  And {} more, which --format json lists.",
                lines.len() - MOST_CHANGES
            )?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Each loss, with what it strands and what it may strand.
pub(super) fn loss_rows(losses: &[Loss]) -> Vec<[String; 3]> {
    let names = |workloads: &std::collections::BTreeSet<(ObjectId, Option<String>)>| {
        let names = workloads.iter().map(|(id, cluster)| {
            cluster
                .iter()
                .chain([&id.namespace, &id.name])
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join("/")
        });
        if workloads.is_empty() {
            "nothing".to_owned()
        } else {
            names.collect::<Vec<_>>().join(", ")
        }
    };
    losses
        .iter()
        .map(|loss| {
            [
                loss.value.clone(),
                names(&loss.stranded),
                names(&loss.at_risk),
            ]
        })
        .collect()
}

pub(super) fn write_losses(losses: &[Loss], width: usize, out: &mut impl Write) -> io::Result<()> {
    let Some(first) = losses.first() else {
        return Ok(());
    };
    writeln!(out, "The loss of each {}:\n", visible(&first.label))?;
    let header = ["WITHOUT", "STRANDS", "MAY STRAND"].map(str::to_owned);
    let rows = std::iter::once(header).chain(loss_rows(losses));
    columns::write(&Vec::from_iter(rows.map(Vec::from)), width, out)
}
