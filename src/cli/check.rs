//! `podlint check`: lints, fixes, reports, and decides the exit code.

use std::path::Path;

use super::args::{Check, FailOn};
use super::terminal::Terminal;
use super::{Exit, deliver};
use crate::fatal::{Fatal, Result};
use crate::fix::Edited;
use crate::pipeline::outcome::Outcome;
use crate::pipeline::{self, Options, baseline, compare};
use crate::report::visible;
use crate::severity::Severity;
use crate::source::{FileSystem, Sources};
use crate::words;

/// A fix can uncover another, such as a duplicate key once two blocks are merged.
const MOST_FIX_PASSES: usize = 20;

pub(super) fn run(check: &Check, terminal: &Terminal, sources: &mut Sources) -> Result<Exit> {
    lint(check, terminal, sources)
        .inspect_err(|fault| deliver::fault(check, fault, terminal, sources))
}

fn lint(check: &Check, terminal: &Terminal, sources: &mut Sources) -> Result<Exit> {
    let mut options = Options {
        changed: check.changed || check.hook,
        ignored: check.ignore.clone(),
        list_nodes: check.list_nodes,
        with_baseline: check.baseline.is_none() && check.write_baseline.is_none(),
        ..check.input.options()?
    };
    if check.hook {
        options.paths.clone_from(&check.input.paths);
    }
    for path in [
        &check.baseline,
        &check.write_baseline,
        &check.sarif_file,
        &check.markdown_file,
    ]
    .into_iter()
    .flatten()
    {
        if sources.fs.is_diverted(path) {
            return Err(Fatal::new(format!(
                "{} leads outside the checkout, by a link",
                path.display()
            ))
            .help("Remove the link, or name the file where it really is."));
        }
    }
    if check.fix || check.diff {
        let edited = fixes(&options, check.unsafe_fixes, terminal, sources)?;
        let tally = format!(
            "{} in {}",
            words::count(edited.fixes, "finding"),
            words::count(edited.file_count(), "file")
        );
        if check.diff {
            terminal.print_patch(&edited.diff())?;
            terminal.remark(&format!("Would fix {tally}.\n"));
            return Ok(if edited.fixes > 0 {
                Exit::Failed
            } else {
                Exit::Passed
            });
        }
        edited.write(&sources.fs)?;
        terminal.remark(&format!("Fixed {tally}.\n"));
    } else if check.unsafe_fixes {
        return Err(Fatal::new("--unsafe-fixes needs --fix or --diff"));
    }
    let mut outcome = judge(check, &options, sources)?;
    // The hook runs for every commit, and most have nothing for it.
    if check.hook
        && outcome.files == 0
        && outcome.findings.is_empty()
        && outcome.coverage() == (0, 0, 0)
        && check.format.is_none()
    {
        return Ok(Exit::Passed);
    }
    let mut accepted = check.baseline.as_ref();
    if outcome.faults.is_empty()
        && let Some(path) = &check.write_baseline
    {
        let (findings, unchecked) = baseline::write(path, &outcome, &options, sources)?;
        let unchecked = if unchecked > 0 {
            format!(" and {unchecked} that went unchecked")
        } else {
            String::new()
        };
        terminal.remark(&format!(
            "Wrote {}{unchecked} to {}.\n",
            words::count(findings, "finding"),
            visible(&path.to_string_lossy())
        ));
        accepted = Some(path);
    }
    if let Some(path) = accepted {
        baseline::apply(path, &mut outcome, sources)?;
    }
    deliver::outcome(check, &outcome, terminal, sources)?;
    let exit = exit(check, &options, &outcome, &sources.fs);
    std::mem::forget(outcome);
    Ok(exit)
}

fn judge(check: &Check, options: &Options, sources: &mut Sources) -> Result<Outcome> {
    if let Some(revision) = &check.since {
        compare::since::run(revision, options, sources)
    } else if let Some(label) = &check.without_each {
        compare::losses::run(label, options, sources)
    } else if check.hook {
        // pre-commit sets this before a push, and with `--from-ref`.
        let before = std::env::var("PRE_COMMIT_FROM_REF").unwrap_or("HEAD".to_owned());
        compare::deletions::run(&before, options, sources)
    } else {
        pipeline::run(options, sources)
    }
}

/// Fixes are made in memory, and the result is linted again, until none is left.
fn fixes(
    options: &Options,
    with_unsafe: bool,
    terminal: &Terminal,
    sources: &mut Sources,
) -> Result<Edited> {
    if options
        .paths
        .iter()
        .chain(&options.nodes)
        .any(|path| path == Path::new("-"))
    {
        return Err(Fatal::new(
            "--fix and --diff work on files, and cannot read standard input",
        ));
    }
    // Fixes go into what people wrote, which rendering would hide.
    let options = Options {
        render: Some(false),
        with_baseline: false,
        ..options.clone()
    };
    let mut edited = Edited::default();
    for _ in 0..MOST_FIX_PASSES {
        let saved = sources.fs.clone();
        sources.fs = edited.over(&saved);
        let outcome = pipeline::run(&options, sources);
        sources.fs = saved;
        let outcome = outcome?;
        let asked_about: rustc_hash::FxHashSet<_> = outcome.checked.iter().collect();
        let fixable: Vec<_> = outcome
            .findings
            .iter()
            .filter(|finding| {
                finding.fix.is_some() && asked_about.contains(&finding.primary.span.file)
            })
            .cloned()
            .collect();
        if !edited.take(&fixable, sources, with_unsafe) {
            let mut lossy: Vec<_> = fixable
                .iter()
                .map(|finding| &sources[finding.primary.span.file])
                .filter(|source| !source.decoded.is_exact())
                .map(|source| &source.name)
                .collect();
            lossy.dedup();
            lossy.into_iter().for_each(|name| {
                terminal.remark(&format!(
                    "{} was left alone: it is not valid UTF-8, so writing it would change other bytes.\n",
                    visible(name)
                ))
            });
            break;
        }
    }
    Ok(edited)
}

fn exit(check: &Check, options: &Options, outcome: &Outcome, fs: &FileSystem) -> Exit {
    let worst = outcome
        .findings
        .iter()
        .map(|finding| finding.severity)
        .max();
    let has_findings = match check.fail_on {
        FailOn::Error => worst >= Some(Severity::Error),
        FailOn::Warning => worst >= Some(Severity::Warning),
        FailOn::Never => false,
    };
    // A changed file may rightly hold no workload. A folder or a stream that holds none has not been checked.
    let saw_nothing = outcome.coverage() == (0, 0, 0)
        && outcome.laziness.put_off.is_empty()
        && options.paths.iter().any(|path| !fs.is_file(path));
    let is_unchecked =
        outcome.newly_unchecked().next().is_some() || outcome.lacks_inventory || saw_nothing;
    let download_failed = outcome
        .newly_unchecked()
        .any(|skipped| skipped.fails_the_run);
    if !outcome.faults.is_empty() {
        Exit::CouldNotRun
    } else if has_findings || download_failed || (check.fail_on_unchecked && is_unchecked) {
        Exit::Failed
    } else {
        Exit::Passed
    }
}
