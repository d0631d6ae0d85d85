//! What podlint generates from its own types: JSON Schemas and shell completions.

use serde_json::Value;

use crate::support::Folder;

#[test]
fn the_committed_schemas_are_current() {
    let committed = [
        ("config", include_str!("../../docs/schemas/config.json")),
        ("pools", include_str!("../../docs/schemas/pools.json")),
    ];
    for (name, text) in committed {
        assert!(
            Folder::with(&[]).run(&["schema", name]).json()
                == serde_json::from_str::<Value>(text).unwrap(),
            "out of date: run `cargo run -- schema {name} > docs/schemas/{name}.json`"
        );
    }
}

#[test]
fn each_shell_completes_flags_and_subcommands() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Folder::with(&[]).run(&["completions", shell]).stdout;
        assert!(
            script.contains("fail-on-unchecked") && script.contains("completions"),
            "{shell}"
        );
    }
}
