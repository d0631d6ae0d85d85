//! Takes a run from paths to an [`Outcome`], in four steps:
//!
//! 1. [`load`] reads and parses the files.
//! 2. [`plan`] decides what is deployed together and to which cluster, and renders it.
//! 3. [`analyze`] gives each workload its verdict and its findings.
//! 4. [`triage`] decides which of those are shown.

mod analyze;
pub(crate) mod baseline;
pub(crate) mod compare;
mod load;
pub(crate) mod names;
mod node_files;
mod options;
pub(crate) mod outcome;
mod plan;
mod project;
pub(crate) mod table;
mod target;
#[cfg(test)]
mod tests;
mod triage;

use std::path::Path;

pub(crate) use load::cache::ParseCache;
pub(crate) use options::{Options, Why};

use crate::fatal::{Fatal, Result};
use crate::inventory::Inventory;
use crate::pipeline::outcome::Outcome;
use crate::pipeline::plan::Extent;
use crate::pipeline::project::Project;
use crate::rules;
use crate::rules::Finding;
use crate::source::Sources;

pub(crate) fn run(options: &Options, sources: &mut Sources) -> Result<Outcome> {
    let named = options.paths.iter().chain(&options.nodes);
    if named.filter(|path| *path == Path::new("-")).count() > 1 {
        return Err(Fatal::new("standard input can be read only once"));
    }
    let mut outcome = Outcome {
        can_fix: options.paths.iter().all(|path| path != Path::new("-")),
        ..Outcome::default()
    };
    for project in project::projects(options, &sources.fs.clone())? {
        let project = project.open(options, sources)?;
        outcome.can_fix &= !project.renders();
        let mut own = check(&project, sources, Extent::WhatIsAffected)?;
        if options.with_baseline
            && let Some(path) = project.baseline()?
        {
            own.sort(sources);
            baseline::apply(&path, &mut own, sources)?;
        }
        outcome.append(own);
    }
    outcome.sort(sources);
    Ok(outcome)
}

/// The inventory of the `nodes` in the options, whatever a config says.
pub(crate) fn inventory(options: &Options, sources: &mut Sources) -> Result<Inventory> {
    let project = Project::bare(options, &sources.fs);
    node_files::load(&project, None, &options.nodes, sources)
}

fn check(project: &Project<'_>, sources: &mut Sources, extent: Extent) -> Result<Outcome> {
    let loaded = load::load(project, sources)?;
    let mut plan = plan::plan(project, loaded, extent)?;
    let analysis = analyze::analyze(project, &plan);
    let alike = compare::losses::AlikeNodes::new(&analysis);
    let mut outcome = triage::triage(project, &plan, analysis);
    // A comparison decides this for both of its sides, by the findings that are new.
    let is_unsure = project.options.changed_since.is_none()
        && outcome.findings.iter().any(may_rest_on_the_unrendered);
    if extent == Extent::WhatIsAffected
        && !plan.laziness.put_off.is_empty()
        && (is_unsure || plan.has_quota())
    {
        return check(project, sources, Extent::Everything);
    }
    if let Some(label) = &project.options.without_each {
        compare::losses::add_each(&mut outcome, label, &alike, project, &mut plan)?;
    }
    outcome.settings.clone_from(&project.settings);
    for (group, _) in &plan.groups {
        outcome
            .node_pools
            .extend(plan.inventories.node_pools(group));
    }
    outcome.laziness = plan.laziness;
    if let Some(cache) = &project.options.parse_cache {
        plan.inventories.leave_in(cache);
    }
    // Freeing a large repository takes long enough to be noticed.
    let deployments: Vec<_> = plan.groups.into_iter().map(|(_, own)| own).collect();
    drop_elsewhere((plan.workspace.into_owned(), deployments));
    Ok(outcome)
}

/// With one thread, a spawned job would never get its turn.
pub(crate) fn drop_elsewhere(value: impl Send + 'static) {
    if rayon::current_num_threads() > 1 {
        rayon::spawn(move || drop(value));
    }
}

/// What seems to be missing may come from a chart that was left unrendered.
fn may_rest_on_the_unrendered(finding: &Finding) -> bool {
    [
        &rules::missing_reference::RULE,
        &rules::unknown_scheduler::RULE,
        &rules::unsatisfiable_pod_affinity::RULE,
    ]
    .contains(&finding.rule)
}
