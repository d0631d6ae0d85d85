//! What the command line asks for.

use std::path::PathBuf;

use crate::config::Patterns;
use crate::manifest::version::Version;
use crate::rules::Rule;

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub paths: Vec<PathBuf>,
    /// The paths are some of a commit's files, of any type and in any order.
    pub changed: bool,
    pub nodes: Vec<PathBuf>,
    pub config: Option<PathBuf>,
    pub cluster: Option<String>,
    pub namespace: String,
    pub exclude: Patterns,
    pub ignored: Vec<&'static Rule>,
    pub without: Vec<(String, String)>,
    pub version: Option<Version>,
    /// Nothing leaves it to the config.
    pub render: Option<bool>,
    pub fetch_charts: bool,
    /// The folder for fetched sources and rendered text. Nothing keeps them for this run only.
    pub cache: Option<PathBuf>,
    /// Whether the `baseline` of a config applies.
    pub with_baseline: bool,
    pub list_nodes: bool,
    /// Whether to make the tables of `podlint fit`.
    pub tabulate: bool,
}
