//! Times the language server from a keystroke to its diagnostics, beside a full run on the same repository.

use std::fs;
use std::io::Result;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::corpus;
use crate::editor::Editor;
use crate::measure::{Call, median, milliseconds};

const EDITS: usize = 1000;
const FULL_RUNS: usize = 20;

pub fn beside_a_full_run() -> Result<()> {
    let program = env!("CARGO_BIN_EXE_podlint");
    let pod = corpus::stranded_pod(0);
    fs::write("repo/typed.yaml", &pod)?;
    fs::write("repo/podlint.yaml", "nodes: ../nodes-200.json\n")?;

    let mut command = Command::new(program);
    command.arg("--lsp").current_dir("repo");
    let mut editor = Editor::start(command, Path::new("repo"), &json!({}));
    editor.open("typed.yaml");
    let mut times = Vec::new();
    let mut full_runs = Vec::new();
    let mut memory = Vec::new();
    for edit in 1..=EDITS {
        let text = pod.replace("pool-x", &format!("pool-{}", edit % 40));
        times.push(milliseconds(|| {
            editor.replace("typed.yaml", &text);
            Ok(())
        })?);
        // There are 20 pools, so a server that did no work would be found out.
        assert_eq!(editor.problems("typed.yaml").is_empty(), edit % 40 < 20);
        // Taken in turn, both see the machine under the same load.
        if edit % (EDITS / FULL_RUNS) == 0 {
            full_runs.push(Call::new(program, &["repo"]).run()?.milliseconds);
        }
        if edit == EDITS / 10 || edit == EDITS {
            memory.extend(megabytes(editor.server.id()));
        }
    }
    let keystroke = median(times);
    let full = median(full_runs);
    println!(
        "a keystroke in 10,000 files, over a full run: {keystroke:.0} ms and {full:.0} ms, time {:.3}x",
        keystroke / full
    );
    if let [early, late] = memory[..] {
        println!(
            "memory after {EDITS} edits, over a tenth of them: {late:.0} MB and {early:.0} MB, {:.2}x",
            late / early
        );
    }
    Ok(())
}

/// What a running process holds now. Only Linux tells.
fn megabytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with("VmRSS:"))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? / 1000.0)
}
