//! The output of `podlint fit`.

use std::io::{self, Write};

use super::{columns, visible};
use crate::pipeline::table::{Cell, PoolLoad, Row, Table};

const BAR_WIDTH: usize = 20;
/// The count of nodes, two percentages, and the gaps.
const BESIDE_THE_BARS: usize = 21;

pub(crate) fn write(tables: &[Table], width: usize, out: &mut impl Write) -> io::Result<()> {
    for table in tables.iter().filter(|table| !table.rows.is_empty()) {
        if let Some(cluster) = &table.cluster {
            writeln!(out, "Cluster {}\n", visible(cluster))?;
        }
        let grid = with_a_column_for_each_pool(table);
        if columns::natural_width(&grid) <= width {
            columns::write(&grid, width, out)?;
        } else {
            write_a_line_for_each_answer(table, width, out)?;
        }
        let header = ["POOL", "NODES", "CPU REQUESTED", "MEMORY REQUESTED"]
            .map(str::to_owned)
            .to_vec();
        let longest = table
            .pools
            .iter()
            .map(|pool| pool.name.len())
            .max()
            .unwrap_or(0);
        let bar_width =
            (width.saturating_sub(longest + BESIDE_THE_BARS) / 2).clamp(BAR_WIDTH / 4, BAR_WIDTH);
        let pools = table.pools.iter().map(|load| pool(load, bar_width));
        columns::write(
            &Vec::from_iter(std::iter::once(header).chain(pools)),
            width,
            out,
        )?;
    }
    Ok(())
}

pub(crate) fn write_json(tables: &[Table], out: &mut impl Write) -> io::Result<()> {
    super::write_json(&serde_json::json!({"version": 1, "tables": tables}), out)
}

/// Each distinct answer, in the order of the first pool that gives it, with the names of all that do.
pub(super) fn by_answer<A: Clone + Eq + std::hash::Hash>(
    table: &Table,
    answer: impl Fn(usize) -> A,
) -> Vec<(A, Vec<&str>)> {
    let mut groups: Vec<(A, Vec<&str>)> = Vec::new();
    let mut places = rustc_hash::FxHashMap::default();
    for (place, pool) in table.pools.iter().enumerate() {
        let own = answer(place);
        let group = *places.entry(own.clone()).or_insert(groups.len());
        if group == groups.len() {
            groups.push((own, Vec::new()));
        }
        groups[group].1.push(&pool.name);
    }
    groups
}

fn header(rest: impl IntoIterator<Item = String>) -> Vec<String> {
    ["WORKLOAD", "WANTS", "ROOM"]
        .into_iter()
        .map(str::to_owned)
        .chain(rest)
        .collect()
}

/// Pools that give every workload the same answer share a column.
fn with_a_column_for_each_pool(table: &Table) -> Vec<Vec<String>> {
    let groups = by_answer(table, |place| {
        Vec::from_iter(table.rows.iter().map(|row| cell(&row.cells[place])))
    });
    let mut grid = vec![header(groups.iter().map(|(_, names)| names.join(", ")))];
    for (number, row) in table.rows.iter().enumerate() {
        grid.push(
            start(row)
                .into_iter()
                .chain(groups.iter().map(|(cells, _)| cells[number].clone()))
                .collect(),
        );
    }
    grid
}

fn write_a_line_for_each_answer(
    table: &Table,
    width: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    for row in &table.rows {
        let [name, wants, room] = start(row);
        columns::paragraph(
            &format!("{name}: wants {wants}, room {room}"),
            0,
            width,
            out,
        )?;
        let mut answers = by_answer(table, |place| cell(&row.cells[place]));
        answers.sort_by_key(|(answer, _)| answer.starts_with('✗'));
        for (answer, names) in answers {
            let names = if names.len() == table.pools.len() {
                "every pool".to_owned()
            } else {
                names.join(", ")
            };
            columns::paragraph(&format!("{answer}: {names}"), 2, width, out)?;
        }
    }
    writeln!(out)
}

fn start(row: &Row) -> [String; 3] {
    let total = match (&row.total, row.replicas) {
        (Cell::Fits { room: Some(room) }, Some(wanted)) if *room < wanted => format!("✗ {room}"),
        (Cell::Unschedulable { .. }, _) => "✗ 0".to_owned(),
        (total, _) => cell(total),
    };
    [
        super::changes::subject(&row.id, &row.part, None),
        row.replicas
            .map_or("each".to_owned(), |replicas| replicas.to_string()),
        total,
    ]
}

fn cell(cell: &Cell) -> String {
    match cell {
        Cell::Fits { room } => room.map_or("✓".to_owned(), |room| format!("✓ {room}")),
        Cell::Unknown => "?".to_owned(),
        Cell::Unschedulable { reason } => format!("✗ {reason}"),
        Cell::Rejected => "✗ refused".to_owned(),
    }
}

fn pool(pool: &PoolLoad, bar_width: usize) -> Vec<String> {
    let bar = |share: Option<f64>| {
        share.map_or("size unknown".to_owned(), |share| {
            let filled = ((share * bar_width as f64).round() as usize).min(bar_width);
            format!(
                "{}{} {:>3.0}%",
                "█".repeat(filled),
                "░".repeat(bar_width - filled),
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
