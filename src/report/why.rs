//! The output of `podlint fit --why`: each pool's answer to one workload, and every reason for it.

use std::io::{self, Write};

use super::{Report, columns, fit_table};
use crate::pipeline::table::{Cell, Row, Table};
use crate::rules::explain::blockers::Reach;
use crate::severity::Severity;
use crate::words;

/// A heading, and the lines below it.
pub(crate) type Section = (String, Vec<String>);

pub(crate) fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    for table in &report.outcome.tables {
        for row in &table.rows {
            let mut paragraph =
                |text: &str, indent| columns::paragraph(text, indent, report.width, out);
            paragraph(&heading(report, table, row), 0)?;
            for (heading, lines) in sections(report, table, row) {
                paragraph(&heading, 2)?;
                lines.iter().try_for_each(|line| paragraph(line, 6))?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}

pub(crate) fn heading(report: &Report<'_>, table: &Table, row: &Row) -> String {
    let wants = row
        .replicas
        .map_or("a pod on each node".to_owned(), |replicas| {
            words::count(replicas, "pod")
        });
    let answer = match &row.total {
        Cell::Fits { room: Some(room) } => format!("there is room for {room}"),
        Cell::Fits { room: None } => "it fits".to_owned(),
        Cell::Unknown => "it is not known whether it fits".to_owned(),
        Cell::Unschedulable { .. } => "no node takes it".to_owned(),
        Cell::Rejected => "the API server refuses it".to_owned(),
    };
    format!(
        "{} ({}) wants {wants}, and {answer}.",
        super::changes::subject(&row.id, &row.part, table.cluster.as_ref()),
        report.place(row.span)
    )
}

/// The pools that give one answer share a section. What holds on any pool comes last.
pub(crate) fn sections(report: &Report<'_>, table: &Table, row: &Row) -> Vec<Section> {
    let answer = |place: usize| {
        let line = |blocker: &crate::rules::explain::blockers::Blocker| {
            let reach = match blocker.reach {
                Reach::All => "",
                Reach::Some => "on some nodes, ",
                Reach::Unknown => "open: ",
            };
            format!(
                "{reach}{} ({})",
                blocker.message,
                report.place(blocker.span)
            )
        };
        let blockers = row.blockers.get(place).map_or(&[][..], Vec::as_slice);
        let mut lines: Vec<_> = blockers.iter().map(line).collect();
        let (sign, state) = match &row.cells[place] {
            Cell::Fits { room: Some(room) } => ("✓", format!(": room for {room}")),
            Cell::Fits { room: None } => ("✓", String::new()),
            Cell::Unknown => ("?", String::new()),
            Cell::Unschedulable { reason } if lines.is_empty() => {
                lines.push(format!("there is too little {reason}"));
                ("✗", String::new())
            }
            Cell::Unschedulable { .. } => ("✗", String::new()),
            Cell::Rejected => ("✗", ": refused".to_owned()),
        };
        (sign, state, lines)
    };
    let mut answers = fit_table::by_answer(table, answer);
    answers.sort_by_key(|((sign, ..), _)| *sign != "✓");
    let mut sections: Vec<_> = answers
        .into_iter()
        .map(|((sign, state, lines), names)| (format!("{sign} {}{state}", names.join(", ")), lines))
        .collect();

    let is_own = |id, cluster: &Option<String>| {
        id == Some(&row.id) && (cluster.is_none() || *cluster == table.cluster)
    };
    let others = table
        .rows
        .iter()
        .filter(|other| other.id == row.id && other.part != row.part);
    let others: Vec<_> = others
        .map(|other| format!("{} ({})", other.id, other.part))
        .collect();
    let findings = report.outcome.findings.iter().filter(|finding| {
        finding.severity > Severity::Advice
            && is_own(finding.object.as_ref(), &finding.cluster)
            && !others
                .iter()
                .any(|other| finding.message.starts_with(other))
    });
    let mut lines: Vec<_> = findings
        .map(|finding| {
            format!(
                "{}[{}] {} ({})",
                finding.severity,
                finding.rule.id,
                finding.message,
                report.place(finding.primary.span)
            )
        })
        .collect();
    let workloads = report.outcome.workloads.iter().filter(|workload| {
        is_own(Some(&workload.id), &workload.cluster) && workload.part == row.part
    });
    let reason = workloads
        .filter_map(|workload| workload.partly)
        .find(|reason| !reason.contains("--why"));
    lines.extend(reason.map(|reason| format!("It is checked only in part: {reason}")));
    sections.extend((!lines.is_empty()).then(|| ("Findings".to_owned(), lines)));
    sections
}
