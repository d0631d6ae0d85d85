//! podlint says before a merge which Kubernetes pods will stay Pending, and why.
//!
//! Its interface is the command line and the JSON that it prints. This library only holds the program.

mod cli;
mod config;
mod fatal;
mod fit;
mod fix;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod gitops;
mod inventory;
mod lsp;
mod manifest;
mod pipeline;
mod report;
mod rules;
mod schedule;
mod severity;
mod source;
mod words;
mod yaml;

/// Runs podlint on the arguments of the process.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
