//! What podlint generates from its own types: JSON Schemas and shell completions.

use crate::support::{Folder, assert_current};

#[test]
fn the_committed_schemas_are_current() {
    for name in ["config", "pools"] {
        let schema = Folder::with(&[]).run(&["schema", name]).stdout;
        assert_current(&format!("docs/schemas/{name}.json"), &schema);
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
