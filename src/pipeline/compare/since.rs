//! `--since`: judges the merge base and the working tree, and keeps what the change brought.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::{findings, moves, workloads};
use crate::fatal::{Fatal, Result};
use crate::manifest::ObjectId;
use crate::pipeline::options::Changed;
use crate::pipeline::outcome::{Comparison, Outcome, Verdict};
use crate::pipeline::{self, Options};
use crate::rules::{Finding, Scope};
use crate::source::git::{Differences, Git, GitFault};
use crate::source::{Sources, paths};

/// Each side may find more that the other must render too, though seldom more than once.
const MOST_ROUNDS: usize = 3;

pub(crate) fn run(revision: &str, options: &Options, sources: &mut Sources) -> Result<Outcome> {
    let options = super::with_pipes_read(options, sources, "--since")?;
    let first = options
        .paths
        .first()
        .map(|path| sources.fs.absolute(path))
        .unwrap_or_default();
    let start = first
        .ancestors()
        .find(|folder| sources.fs.is_folder(folder))
        .unwrap_or(sources.fs.working_folder());
    let git = Git::around(start).map_err(|fault| explained(&fault, false))?;
    let differences = git
        .merge_base(revision)
        .and_then(|commit| git.differences(&commit, &sources.fs));
    let differences = differences.map_err(|fault| explained(&fault, git.is_shallow()))?;
    compare(revision, differences, &options, sources)
}

fn explained(fault: &GitFault, is_shallow: bool) -> Fatal {
    let help = match fault {
        GitFault::NoGit(_) => "--since needs git on PATH.",
        GitFault::NoRepository(_) => {
            "--since compares with a commit. Run it in a checkout, or leave it out."
        }
        _ if is_shallow => {
            "The clone is shallow. Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`, or set GitLab's GIT_DEPTH to 0."
        }
        GitFault::UnknownRevision(_) => {
            "Fetch it first, or name it as your clone does, such as `origin/main`."
        }
        GitFault::NoMergeBase(_) => "Name the branch that this one is to be merged into.",
        GitFault::Failed(_) => "If the clone is partial, clone it without `--filter`.",
    };
    Fatal::new(fault.to_string()).help(help)
}

pub(super) fn compare(
    revision: &str,
    mut differences: Differences,
    options: &Options,
    sources: &mut Sources,
) -> Result<Outcome> {
    let mut changed = Some(Changed {
        paths: differences.keys().cloned().collect(),
        ..Changed::default()
    });
    let mut note = None;
    let mut touched = std::collections::BTreeSet::new();
    let mut rounds = 0;
    loop {
        rounds += 1;
        let of = |changed: &Option<Changed>| Options {
            list_nodes: true,
            changed_since: changed.clone(),
            ..options.clone()
        };
        let mut after = working_tree(&of(&changed), &differences, sources)?;
        if let Some(changed) = &mut changed {
            changed
                .also_rendered
                .extend(after.laziness.rendered.iter().cloned());
        }
        let before = match revision_before(&of(&changed), &differences, sources) {
            Ok(before) if !before.lacks_inventory || after.lacks_inventory => before,
            // The change that brings podlint in, or mends its config, has nothing else to be held against.
            _ => {
                differences.retain(|path, _| !after.settings.contains(path));
                note = Some(format!(
                    "{revision} has no config or inventory that can be used, so it was judged with today's."
                ));
                revision_before(&of(&None), &differences, sources).map_err(|fault| Fatal {
                    message: format!("at {revision}, {}", fault.message),
                    ..fault
                })?
            }
        };
        let deleted_node_pools = Vec::from_iter(&before.node_pools - &after.node_pools);
        if !deleted_node_pools.is_empty() {
            let options = Options {
                deleted_node_pools,
                ..of(&changed)
            };
            after = working_tree(&options, &differences, sources)?;
        }
        for skipped in &after.skipped {
            let path = skipped.path.as_ref();
            if path.is_some_and(|path| differences.contains_key(path)) {
                touched.insert(skipped.name().to_owned());
            }
        }
        // A round that renders everything cannot tell.
        touched.append(&mut after.touched);
        after.touched.clone_from(&touched);
        let is_partial = !before.laziness.put_off.is_empty() || !after.laziness.put_off.is_empty();
        let is_lopsided = !before
            .laziness
            .rendered
            .is_disjoint(&after.laziness.put_off);
        let shares_the_same = before.laziness.shared == after.laziness.shared;
        let rendered_before = before.laziness.rendered.clone();
        keep_the_difference(before, &mut after, revision, sources);
        match &mut changed {
            Some(changed) if is_lopsided && rounds < MOST_ROUNDS => {
                changed.also_rendered.extend(rendered_before)
            }
            Some(_)
                if is_partial
                    && (is_lopsided
                        || !shares_the_same
                        || after
                            .findings
                            .iter()
                            .any(pipeline::may_rest_on_the_unrendered)) =>
            {
                changed = None
            }
            _ => {
                after
                    .comparison
                    .iter_mut()
                    .for_each(|comparison| comparison.note.clone_from(&note));
                if !options.list_nodes {
                    after
                        .workloads
                        .iter_mut()
                        .for_each(|workload| workload.nodes = Default::default());
                }
                return Ok(after);
            }
        }
    }
}

/// A path that the change deletes may be named.
fn working_tree(
    options: &Options,
    differences: &Differences,
    sources: &mut Sources,
) -> Result<Outcome> {
    let fs = &sources.fs;
    let is_deleted = |path: &PathBuf| {
        !fs.exists(path)
            && differences
                .keys()
                .any(|former| former.starts_with(paths::join(fs.working_folder(), path)))
    };
    let paths = options
        .paths
        .iter()
        .filter(|path| !is_deleted(path))
        .cloned()
        .collect();
    pipeline::run(
        &Options {
            paths,
            ..options.clone()
        },
        sources,
    )
}

fn revision_before(
    options: &Options,
    differences: &Differences,
    sources: &mut Sources,
) -> Result<Outcome> {
    let now = sources.fs.clone();
    sources.fs = now.at_revision(differences.clone());
    let paths = options
        .paths
        .iter()
        .flat_map(|path| {
            let former = moves::former_path(path, differences, &sources.fs, &now);
            former
                .into_iter()
                .chain(sources.fs.exists(path).then(|| path.clone()))
        })
        .collect();
    let outcome = pipeline::run(
        &Options {
            paths,
            with_baseline: false,
            ..options.clone()
        },
        sources,
    );
    sources.fs = now;
    outcome
}

fn keep_the_difference(
    mut before: Outcome,
    after: &mut Outcome,
    revision: &str,
    sources: &Sources,
) {
    // What went unchecked is the same thing if it has the same name, or is the same file.
    let mut earlier = FxHashMap::<_, Vec<_>>::default();
    for skipped in before
        .skipped
        .iter_mut()
        .filter(|skipped| skipped.unchecked)
    {
        earlier
            .entry(skipped.name().to_owned())
            .or_default()
            .push(skipped);
    }
    for skipped in after.skipped.iter_mut().filter(|skipped| skipped.unchecked) {
        if let Some(old) = earlier.get_mut(skipped.name()).and_then(Vec::pop) {
            old.is_old = true;
            skipped.is_old = true;
        }
    }
    workloads::follow_renamed_clusters(&mut before, after);
    let changes = workloads::changes(&before, after, sources);
    let all = after.findings.len();
    let (new, gone) = findings::difference(
        before.findings,
        std::mem::take(&mut after.findings),
        sources,
    );
    let (_, mut cured) = findings::difference(gone, after.accepted.clone(), sources);
    let ignores_more = after.ignored > before.ignored;
    let is_only_hidden = |finding: &Finding| {
        let is_its = |id: &ObjectId, cluster: &Option<String>| {
            finding.object.as_ref() == Some(id) && finding.cluster == *cluster
        };
        let went_unchecked = changes.iter().any(|change| {
            is_its(&change.id, &change.cluster)
                && change.after == Some(Verdict::Unknown)
                && (change.reason.is_none()
                    || (after.lacks_inventory && finding.rule.scope != Scope::Manifests))
        });
        let still_fails = || {
            after
                .workloads
                .iter()
                .any(|own| is_its(&own.id, &own.cluster) && own.verdict.is_failure())
        };
        went_unchecked || (ignores_more && still_fails())
    };
    cured.retain(|finding| !is_only_hidden(finding));
    after.comparison = Some(Comparison {
        revision: revision.to_owned(),
        changes,
        cured,
        old_findings: all - new.len(),
        note: None,
    });
    after.findings = new;
    after.sort(sources);
}
