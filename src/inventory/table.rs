//! The table of `kubectl get nodes --show-labels`, which leaves sizes and taints unknown.

use super::describe::label;
use super::dump::Observed;
use super::pool::Pool;
use crate::fatal::{Fatal, Result};
use crate::source::{Source, filled_lines};

fn is_header(line: &str) -> bool {
    line.split_whitespace().take(2).eq(["NAME", "STATUS"])
}

/// The command that printed the table may have been saved above it.
pub(super) fn is_table(text: &str) -> bool {
    filled_lines(text).take(5).any(is_header)
}

pub(super) fn read(source: &Source, pools: &mut Vec<Pool>) -> Result<()> {
    let mut lines = filled_lines(source.text())
        .map(str::trim)
        .skip_while(|line| !is_header(line));
    if let Some(header) = lines.next().filter(|header| !header.ends_with("LABELS")) {
        let help = "Add --show-labels, or better, save `kubectl get nodes -o yaml`.";
        return Err(Fatal::at(
            source.span_of(header),
            "this table of nodes has no LABELS column",
        )
        .help(help));
    }
    for line in lines.filter(|line| !line.is_empty() && !is_header(line)) {
        let [name, status, .., labels] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(
                Fatal::at(source.span_of(line), "this is no row of the table")
                    .help("Was the output wrapped or cut short?"),
            );
        };
        let labels = labels
            .split(',')
            .filter(|&text| text != "<none>")
            .map(|text| label(source, text));
        pools.push(Pool::from(Observed {
            name: name.to_owned(),
            span: source.span_of(name),
            labels: labels.collect::<Result<_>>()?,
            cordon: status
                .contains("SchedulingDisabled")
                .then(|| source.span_of(status)),
            kubelet_version: line
                .split_whitespace()
                .skip(2)
                .find_map(|word| word.strip_prefix('v')?.parse().ok()),
            ..Observed::default()
        }));
    }
    Ok(())
}
