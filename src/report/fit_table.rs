//! The output of `podlint fit`.

use std::io::{self, Write};

use super::visible;
use crate::pipeline::table::{Cell, PoolLoad, Row, Table};

const BAR_WIDTH: usize = 20;

pub(crate) fn write(tables: &[Table], out: &mut impl Write) -> io::Result<()> {
    for table in tables.iter().filter(|table| !table.rows.is_empty()) {
        if let Some(cluster) = &table.cluster {
            writeln!(out, "Cluster {}\n", visible(cluster))?;
        }
        let header = ["WORKLOAD", "WANTS", "ROOM"]
            .into_iter()
            .map(str::to_owned)
            .chain(table.pools.iter().map(|pool| pool.name.clone()));
        aligned(
            std::iter::once(header.collect())
                .chain(table.rows.iter().map(row))
                .collect(),
            out,
        )?;
        let header = ["POOL", "NODES", "CPU REQUESTED", "MEMORY REQUESTED"]
            .map(str::to_owned)
            .to_vec();
        aligned(
            std::iter::once(header)
                .chain(table.pools.iter().map(pool))
                .collect(),
            out,
        )?;
    }
    Ok(())
}

pub(crate) fn write_json(tables: &[Table], out: &mut impl Write) -> io::Result<()> {
    super::write_json(&serde_json::json!({"version": 1, "tables": tables}), out)
}

fn row(row: &Row) -> Vec<String> {
    let total = match (&row.total, row.replicas) {
        (Cell::Fits { room: Some(room) }, Some(wanted)) if *room < wanted => format!("✗ {room}"),
        (Cell::Unschedulable { .. }, _) => "✗ 0".to_owned(),
        (total, _) => cell(total),
    };
    [
        row.id.to_string(),
        row.replicas
            .map_or("each".to_owned(), |replicas| replicas.to_string()),
        total,
    ]
    .into_iter()
    .chain(row.cells.iter().map(cell))
    .collect()
}

fn cell(cell: &Cell) -> String {
    match cell {
        Cell::Fits { room } => room.map_or("✓".to_owned(), |room| format!("✓ {room}")),
        Cell::Unknown => "?".to_owned(),
        Cell::Unschedulable { reason } => format!("✗ {reason}"),
        Cell::Rejected => "✗ refused".to_owned(),
    }
}

fn pool(pool: &PoolLoad) -> Vec<String> {
    let bar = |share: Option<f64>| {
        share.map_or("size unknown".to_owned(), |share| {
            let filled = ((share * BAR_WIDTH as f64).round() as usize).min(BAR_WIDTH);
            format!(
                "{}{} {:>3.0}%",
                "█".repeat(filled),
                "░".repeat(BAR_WIDTH - filled),
                share * 100.0
            )
        })
    };
    vec![
        pool.name.clone(),
        pool.nodes
            .map_or("any".to_owned(), |nodes| nodes.to_string()),
        bar(pool.cpu),
        bar(pool.memory),
    ]
}

fn aligned(rows: Vec<Vec<String>>, out: &mut impl Write) -> io::Result<()> {
    const WIDEST: usize = 120;
    let width = |column: usize| {
        rows.iter()
            .map(|row| visible(&row[column]).chars().count())
            .max()
            .unwrap_or(0)
            .min(WIDEST)
    };
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    for row in &rows {
        let line: String = row
            .iter()
            .zip(&widths)
            .map(|(text, width)| format!("{:width$}  ", visible(text)))
            .collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(out)
}
