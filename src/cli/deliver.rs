//! Sends the reports of `podlint check` to standard output and to files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::args::{Check, FailOn};
use super::terminal::{self, Terminal};
use crate::fatal::{Fatal, Result};
use crate::pipeline::outcome::Outcome;
use crate::report::{Format, Report, github, job_summary, summary};
use crate::severity::Severity;
use crate::source::{Sources, paths};

pub(super) fn outcome(
    check: &Check,
    outcome: &Outcome,
    terminal: &Terminal,
    sources: &Sources,
) -> Result<()> {
    let report = report(check, outcome, terminal, sources);
    let format = format(check);
    if format == Format::Github {
        terminal.print_with_commands(|out| report.write(format, out))?;
        add_to_job_summary(&job_summary::text(&report), terminal);
    } else {
        terminal.print(|out| report.write(format, out))?;
    }
    match format {
        Format::Human | Format::Github => {}
        Format::Short => {
            let mut text = Vec::new();
            // Memory takes any write.
            let _ = report.write_summary(&mut text);
            terminal.remark(&String::from_utf8_lossy(&text));
        }
        _ if outcome.lacks_inventory => terminal.remark(&format!("{}\n", summary::NO_INVENTORY)),
        _ => {}
    }
    outcome
        .faults
        .iter()
        .for_each(|fault| terminal.fault(fault, sources));
    for (path, format) in [
        (&check.sarif_file, Format::Sarif),
        (&check.markdown_file, Format::Markdown),
    ] {
        if let Some(path) = path {
            write_file(path, &report, format)
                .map_err(|error| Fatal::new(format!("cannot write {}: {error}", path.display())))?;
        }
    }
    Ok(())
}

/// On GitHub, the reason for a run that ended early belongs on the pull request too.
pub(super) fn fault(check: &Check, fault: &Fatal, terminal: &Terminal, sources: &Sources) {
    // Otherwise the comment of an earlier run would stay, and say that all is well.
    if let Some(path) = check
        .markdown_file
        .as_ref()
        .filter(|path| !sources.fs.is_diverted(path))
    {
        let _ = fs::write(path, job_summary::of_fault(fault));
    }
    if format(check) == Format::Github && !check.diff {
        let nothing = Outcome::default();
        let report = report(check, &nothing, terminal, sources);
        // The fault goes to standard error next, whether or not this can be printed.
        let _ = terminal.print_with_commands(|out| github::annotate_fault(&report, fault, out));
        add_to_job_summary(&job_summary::of_fault(fault), terminal);
    }
}

fn format(check: &Check) -> Format {
    check.format.unwrap_or(if terminal::is_github_actions() {
        Format::Github
    } else {
        Format::Human
    })
}

fn report<'a>(
    check: &Check,
    outcome: &'a Outcome,
    terminal: &Terminal,
    sources: &'a Sources,
) -> Report<'a> {
    let failing = if check.fail_on == FailOn::Warning {
        Severity::Warning
    } else {
        Severity::Error
    };
    Report {
        outcome,
        sources,
        color: terminal.color(),
        width: terminal.width(),
        failing,
    }
}

fn write_file(path: &Path, report: &Report<'_>, format: Format) -> io::Result<()> {
    fs::create_dir_all(paths::folder(path))?;
    let mut file = BufWriter::new(File::create(path)?);
    report.write(format, &mut file)?;
    file.flush()
}

/// A container may be given the variable without the file, and that says nothing about the manifests.
fn add_to_job_summary(text: &str, terminal: &Terminal) {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return;
    };
    let file = File::options().append(true).create(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
        terminal.remark(&format!("The job summary was not written: {error}\n"));
    }
}
