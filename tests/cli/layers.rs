//! Data flows one way through `src/`: a module uses only those above it in the table of
//! docs/design.md.

use std::fs;
use std::path::{Path, PathBuf};

/// The modules of each row, from the top.
fn rows() -> Vec<Vec<&'static str>> {
    let table = include_str!("../../docs/design.md")
        .split("| Under `src/` |")
        .nth(1)
        .unwrap();
    let lines = table
        .lines()
        .skip(2)
        .take_while(|line| line.starts_with('|'));
    let names = |line: &'static str| {
        line.split('|')
            .nth(1)
            .unwrap()
            .split('`')
            .skip(1)
            .step_by(2)
            .collect()
    };
    lines.map(names).collect()
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| rust_files(&entry.unwrap().path()))
            .collect(),
        Err(_) if path.extension().is_some_and(|extension| extension == "rs") => {
            vec![path.to_owned()]
        }
        Err(_) => Vec::new(),
    }
}

/// The first name of each path that starts at the crate's root, also inside `crate::{a, b::c}`.
fn modules_used(code: &str) -> Vec<&str> {
    let mut used = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let paths = match rest.strip_prefix('{') {
            Some(list) => list.split(';').next().unwrap().split(',').collect(),
            None => vec![rest],
        };
        for path in paths {
            used.extend(
                path.trim_start()
                    .split(|next: char| !next.is_alphanumeric() && next != '_')
                    .next(),
            );
        }
    }
    used
}

#[test]
fn a_module_uses_only_those_above_it() {
    let rows = rows();
    let row_of = |module: &str| rows.iter().position(|row| row.contains(&module));
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for file in rust_files(&src) {
        let top = file.strip_prefix(&src).unwrap().iter().next().unwrap();
        let own = top.to_str().unwrap().trim_end_matches(".rs");
        if matches!(own, "lib" | "main" | "fuzz") {
            continue;
        }
        assert!(row_of(own).is_some(), "{own} is not in the table");
        for used in modules_used(&fs::read_to_string(&file).unwrap()) {
            if used != own && row_of(used) >= row_of(own) {
                faults.push(format!("{} uses {used}", file.display()));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn every_form_of_import_is_seen() {
    let code = "use crate::yaml::Node; use crate::{cli, report::json}; crate::fix::run();";
    assert_eq!(modules_used(code), ["yaml", "cli", "report", "fix"]);
}
