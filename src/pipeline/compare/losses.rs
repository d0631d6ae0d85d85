//! `--without-each`: repeats the check without the nodes of each value of a label.

use std::collections::BTreeSet;

use super::findings;
use crate::fatal::{Fatal, Result};
use crate::manifest::names;
use crate::pipeline::outcome::{Loss, Outcome};
use crate::pipeline::{self, Options};
use crate::rules::{Finding, unused_ignore};
use crate::severity::Severity;
use crate::source::Sources;

pub(crate) fn run(label: &str, options: &Options, sources: &mut Sources) -> Result<Outcome> {
    let options = super::with_pipes_read(options, sources, "--without-each")?;
    let mut outcome = pipeline::run(
        &Options {
            without_each: Some(label.to_owned()),
            ..options
        },
        sources,
    )?;
    if outcome.losses.is_empty() && outcome.lacks_inventory {
        return Err(Fatal::new("--without-each needs an inventory").help("Give one with --nodes."));
    }
    outcome.sort(sources);
    Ok(outcome)
}

/// Adds to `intact` what the loss of the nodes with one value of the label brings.
pub(in crate::pipeline) fn add(
    intact: &mut Outcome,
    label: &str,
    value: &str,
    without: Vec<Finding>,
    sources: &Sources,
) {
    let own = intact
        .findings
        .iter()
        .filter(|finding| finding.without.is_none())
        .cloned()
        .collect();
    let (mut brought, _) = findings::difference(own, without, sources);
    // That a pod now has fewer nodes than it would like is what an outage is.
    brought.retain(|finding| {
        finding.severity > Severity::Advice && finding.rule != &unused_ignore::RULE
    });
    let named = |level| {
        let names = brought
            .iter()
            .filter(|finding| finding.severity == level)
            .filter_map(|finding| Some((finding.object.clone()?, finding.cluster.clone())));
        names.collect::<BTreeSet<_>>()
    };
    let stranded = named(Severity::Error);
    let at_risk = &named(Severity::Warning) - &stranded;
    let without = format!("{label}={value}");
    // A node without a stated hostname goes by a phrase, such as "a node of general".
    let is_phrase = label == names::HOSTNAME && !names::is_label_value(value);
    let nodes = if is_phrase { value } else { &without };
    for finding in brought {
        intact.findings.push(Finding {
            message: format!("without {nodes}, {}", finding.message),
            without: Some(without.clone()),
            ..finding
        });
    }
    intact.losses.push(Loss {
        label: label.to_owned(),
        value: value.to_owned(),
        stranded,
        at_risk,
    });
}
