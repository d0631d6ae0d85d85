//! `podlint nodes`: folds inventories into a pool file, or holds them against a committed one.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::Exit;
use super::terminal::Terminal;
use crate::fatal::{Fatal, Result};
use crate::gitops::render::cache_folder;
use crate::inventory::{Inventory, Remark};
use crate::pipeline::{self, Options};
use crate::report::visible;
use crate::source::Sources;
use crate::words;

pub(super) fn load(paths: &[PathBuf], render: bool, sources: &mut Sources) -> Result<Inventory> {
    let options = Options {
        nodes: paths.to_vec(),
        render: Some(render),
        cache: cache_folder(),
        namespace: "default".to_owned(),
        ..Options::default()
    };
    pipeline::inventory(&options, sources)
}

pub(super) fn run(
    files: &[PathBuf],
    committed: &[PathBuf],
    render: bool,
    terminal: &Terminal,
    sources: &mut Sources,
) -> Result<Exit> {
    if files.iter().any(|file| file == Path::new("-")) && std::io::stdin().is_terminal() {
        return Err(Fatal::new("`podlint nodes` needs a file, or nodes on standard input")
            .help("For example:\n  kubectl get nodes,storageclasses -o yaml | podlint nodes > nodes.yaml"));
    }
    let mut load = |paths| -> Result<Inventory> {
        let inventory = load(paths, render, sources)?;
        for Remark { file, reason } in &inventory.remarks {
            terminal.remark(&format!("{}\n", visible(&format!("{file}: {reason}."))));
        }
        Ok(inventory)
    };
    let live = load(files)?;
    if committed.is_empty() {
        terminal.print(|out| out.write_all(live.to_pool_file().as_bytes()))?;
        for (pool, span, reason) in live.idle_node_pools() {
            let source = &sources[span.file];
            let place = format!("{}:{}", source.name, source.line_number(span.start));
            let remark = format!(
                "NodePool {} can launch nothing: {reason} ({place}).",
                pool.name
            );
            terminal.remark(&format!("{}\n", visible(&remark)));
        }
        return Ok(Exit::Passed);
    }
    let drift = load(committed)?.drift(&live);
    let name = visible(&words::list(committed.iter().map(|path| path.display()))).to_string();
    terminal.print(|out| {
        if drift.is_empty() {
            return writeln!(out, "No drift from {name}.");
        }
        writeln!(out, "The cluster has drifted from {name}:")?;
        drift
            .iter()
            .try_for_each(|line| writeln!(out, "  {}", visible(line)))
    })?;
    Ok(if drift.is_empty() {
        Exit::Passed
    } else {
        Exit::Failed
    })
}
