//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum, ValueHint};

use crate::config::Patterns;
use crate::fatal::{Fatal, Result};
use crate::gitops::render::Reach;
use crate::manifest::version::Version;
use crate::pipeline::Options;
use crate::report::Format;
use crate::rules;
use crate::rules::Rule;

/// Says before the merge which Kubernetes pods will stay Pending, and why.
#[derive(Parser)]
#[command(
    name = "podlint",
    version,
    args_conflicts_with_subcommands = true,
    args_override_self = true,
    max_term_width = 110
)]
#[command(after_help = "Exit codes: 0 passed, 1 findings at the --fail-on level, 2 could not run.")]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub check: Check,
    /// Serve the Language Server Protocol on standard input and output, for an editor
    #[arg(long, conflicts_with_all = NOT_FOR_AN_EDITOR)]
    pub lsp: bool,
    /// Some editors add this to any language server's command.
    #[arg(long, hide = true, requires = "lsp")]
    stdio: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// The number of threads [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

/// The language server is told its files, writes none, and never uses the network.
const NOT_FOR_AN_EDITOR: [&str; 13] = [
    "paths",
    "fetch_charts",
    "format",
    "sarif_file",
    "markdown_file",
    "since",
    "without_each",
    "changed",
    "hook",
    "baseline",
    "write_baseline",
    "fix",
    "diff",
];

#[derive(Subcommand)]
pub(super) enum Command {
    /// Lint manifests (the default)
    Check(Box<Check>),
    /// Show where each workload fits, with how much room, and why not elsewhere
    Fit(Box<Fit>),
    /// Fold any inventory into a short pool file, or find where a cluster has drifted from one
    Nodes {
        /// Inventories: files, folders or globs, or - for standard input
        #[arg(value_name = "FILE", default_value = "-")]
        files: Vec<PathBuf>,
        /// Say how they differ from this committed inventory, and exit 1 if they do; may repeat
        #[arg(long, value_name = "FILE")]
        check: Vec<PathBuf>,
        /// Run helm or kustomize on a chart or an overlay among them
        #[arg(long)]
        render: bool,
    },
    /// Write a podlint.yaml for the repository in the working directory
    Init,
    /// List the rules, or explain one
    Rules {
        #[arg(value_parser = rules::find)]
        id: Option<&'static Rule>,
    },
    /// Print the JSON Schema of a file that podlint reads
    Schema { file: SchemaOf },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum SchemaOf {
    /// podlint.yaml
    Config,
    /// The pool file
    Pools,
}

/// What to read, and which nodes to hold it against.
#[derive(Args)]
pub(super) struct Input {
    /// Files and folders, or - for standard input [default: .]
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// A node inventory, or a folder or glob of them, in place of the config's; may repeat
    #[arg(long, value_name = "PATH")]
    nodes: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(long, short, value_name = "NAME", default_value = "default")]
    namespace: String,
    /// The config [default: the nearest podlint.yaml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Check only against this cluster of the config
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Leave out files that match, as in .gitignore; may repeat
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Leave out the nodes with this label; may repeat
    #[arg(long, value_name = "LABEL=VALUE", value_parser = label)]
    without: Vec<(String, String)>,
    /// Run helm and kustomize, and lint what they print
    #[arg(long, overrides_with = "no_render")]
    render: bool,
    /// Do not render, even if the config has `render: true`
    #[arg(long, conflicts_with = "fetch_charts")]
    no_render: bool,
    /// Render, and download the remote charts and repositories that it needs; nothing else uses the network
    #[arg(long)]
    fetch_charts: bool,
    /// The version that the cluster runs, such as 1.31, in place of the config's
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<Version>,
}

#[derive(Args)]
pub(super) struct Check {
    #[command(flatten)]
    pub input: Input,
    /// The output format [default: human, or github if GITHUB_ACTIONS is set]
    #[arg(long)]
    pub format: Option<Format>,
    /// Also write a SARIF report to this file
    #[arg(long, value_name = "FILE", conflicts_with = "diff")]
    pub sarif_file: Option<PathBuf>,
    /// Also write a comment for a pull request to this file
    #[arg(long, value_name = "FILE", conflicts_with = "diff")]
    pub markdown_file: Option<PathBuf>,
    /// Report only what differs from the merge base of this git revision and the working tree
    #[arg(long, value_name = "REV", conflicts_with_all = ["fix", "diff", "write_baseline", "hook", "without_each"])]
    pub since: Option<String>,
    /// Repeat the check without the nodes of each value of this label, such as each zone
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["fix", "diff", "hook"])]
    pub without_each: Option<String>,
    /// Take the paths as a commit's files, and pass over those that go into no manifest
    #[arg(long)]
    pub changed: bool,
    /// As --changed, and also report what the files that the commit deletes break
    #[arg(long)]
    pub hook: bool,
    /// The least level that fails the run
    #[arg(long, value_name = "LEVEL", default_value = "error")]
    pub fail_on: FailOn,
    /// Also fail if a workload or chart could not be checked
    #[arg(long)]
    pub fail_on_unchecked: bool,
    /// Add each workload's nodes to the JSON
    #[arg(long)]
    pub list_nodes: bool,
    /// Silence a rule; may repeat
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rules::find)]
    pub ignore: Vec<&'static Rule>,
    /// Accept the findings that this file lists
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Write today's findings to a baseline
    #[arg(long, value_name = "FILE", conflicts_with = "diff")]
    pub write_baseline: Option<PathBuf>,
    /// Apply the fixes whose intent is certain
    #[arg(long)]
    pub fix: bool,
    /// Print the fixes as a diff, and change nothing
    #[arg(long)]
    pub diff: bool,
    /// With --fix or --diff, add the fixes that change scheduling
    #[arg(long)]
    pub unsafe_fixes: bool,
}

#[derive(Args)]
pub(super) struct Fit {
    #[command(flatten)]
    pub input: Input,
    /// The output format
    #[arg(long, default_value = "human")]
    pub format: TableFormat,
    /// Show every blocker on every pool for this workload, given as NAME, NAMESPACE/NAME or KIND/NAME
    #[arg(long, value_name = "NAME")]
    pub why: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum TableFormat {
    Human,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum FailOn {
    Error,
    Warning,
    Never,
}

fn label(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("write it as LABEL=VALUE")
}

impl Input {
    pub(super) fn options(&self) -> Result<Options> {
        Ok(Options {
            paths: if self.paths.is_empty() {
                vec![PathBuf::from(".")]
            } else {
                self.paths.clone()
            },
            nodes: self.nodes.clone(),
            config: self.config.clone(),
            cluster: self.cluster.clone(),
            namespace: self.namespace.clone(),
            exclude: Patterns::new(self.exclude.iter().map(String::as_str), false)
                .map_err(|error| Fatal::new(format!("--exclude: {error}")))?,
            without: self.without.clone(),
            version: self.kubernetes_version,
            render: if self.render || self.fetch_charts {
                Some(true)
            } else {
                self.no_render.then_some(false)
            },
            reach: if self.fetch_charts {
                Reach::Network
            } else {
                Reach::Tools
            },
            cache: crate::gitops::render::cache_folder(),
            ..Options::default()
        })
    }
}
