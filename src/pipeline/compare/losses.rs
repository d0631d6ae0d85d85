//! `--without-each`: repeats the check without the nodes of each value of a label.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::findings;
use crate::fatal::{Fatal, Result};
use crate::inventory::classes::ClassId;
use crate::manifest::names;
use crate::pipeline::analyze::{self, Analysis};
use crate::pipeline::outcome::{Loss, Outcome};
use crate::pipeline::plan::Plan;
use crate::pipeline::project::Project;
use crate::pipeline::{self, Options, triage};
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

/// For each hostname, its class in each group that has such a node.
pub(in crate::pipeline) struct AlikeNodes(FxHashMap<String, Vec<(usize, Option<ClassId>)>>);

impl AlikeNodes {
    pub(in crate::pipeline) fn new(analysis: &Analysis) -> Self {
        let mut classes = FxHashMap::<_, Vec<_>>::default();
        for (place, group) in analysis.groups.iter().enumerate() {
            for (host, class) in &group.hosts {
                classes
                    .entry(host.clone())
                    .or_default()
                    .push((place, *class));
            }
        }
        classes.retain(|_, own| own.iter().all(|(_, class)| class.is_some()));
        Self(classes)
    }
}

/// Adds to `intact` what each loss brings. One that brings nothing speaks for the nodes that no pod
/// can tell from the lost one, so a large dump is not judged once for each node.
pub(in crate::pipeline) fn add_each(
    intact: &mut Outcome,
    label: &str,
    alike: &AlikeNodes,
    project: &Project<'_>,
    plan: &mut Plan<'_>,
) -> Result<()> {
    let mut harmless = FxHashSet::default();
    for value in plan.inventories.values_of(label)? {
        let classes = alike.0.get(&value);
        if classes.is_some_and(|classes| harmless.contains(classes)) {
            intact.losses.push(Loss {
                label: label.to_owned(),
                value,
                stranded: BTreeSet::new(),
                at_risk: BTreeSet::new(),
            });
            continue;
        }
        plan.inventories.lose_nodes(label, &value);
        let without = triage::triage(project, plan, analyze::analyze(project, plan));
        let before = intact.findings.len();
        add(
            intact,
            label,
            &value,
            without.findings,
            plan.workspace.sources,
        );
        if intact.findings.len() == before {
            harmless.extend(classes);
        }
    }
    Ok(())
}

fn add(intact: &mut Outcome, label: &str, value: &str, without: Vec<Finding>, sources: &Sources) {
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
