//! `podlint fit`: where each workload fits, or every reason for one of them.

use super::Exit;
use super::args::{Fit, TableFormat};
use super::terminal::Terminal;
use crate::fatal::{Fatal, Result};
use crate::pipeline::{self, Options, Why};
use crate::report::{Report, fit_table, summary, why};
use crate::severity::Severity;
use crate::source::Sources;
use crate::words;

pub(super) fn run(fit: &Fit, terminal: &Terminal, sources: &mut Sources) -> Result<Exit> {
    let options = Options {
        tabulate: true,
        why: fit.why.clone().map(Why::Named),
        ..fit.input.options()?
    };
    let outcome = pipeline::run(&options, sources)?;
    if outcome.lacks_inventory && outcome.tables.is_empty() {
        return Err(Fatal::new("`podlint fit` needs an inventory").help(summary::NO_INVENTORY));
    }
    if let Some(name) = &fit.why
        && outcome.tables.iter().all(|table| table.rows.is_empty())
    {
        let names = outcome
            .workloads
            .iter()
            .map(|workload| workload.id.name.as_str());
        let unchecked = if outcome.coverage().2 > 0 {
            "It may be in something that went unchecked, which `podlint` lists."
        } else {
            ""
        };
        let help = format!("{} {unchecked}", words::did_you_mean(name, names));
        return Err(
            Fatal::new(format!("no workload is named `{name}`")).help(help.trim().to_owned())
        );
    }
    let report = Report {
        outcome: &outcome,
        sources,
        color: terminal.color(),
        width: terminal.width(),
        failing: Severity::Error,
    };
    terminal.print(|out| match fit.format {
        TableFormat::Json => fit_table::write_json(&outcome.tables, out),
        TableFormat::Human if fit.why.is_some() => why::write(&report, out),
        TableFormat::Human => fit_table::write(&outcome.tables, report.width, out),
    })?;
    if fit.why.is_none() {
        terminal.remark(&summary::text(&outcome));
    }
    outcome
        .faults
        .iter()
        .for_each(|fault| terminal.fault(fault, sources));
    Ok(if outcome.faults.is_empty() {
        Exit::Passed
    } else {
        Exit::CouldNotRun
    })
}
