//! What the command line asks for.

use crate::manifest::ObjectId;
use std::path::PathBuf;
use std::sync::Arc;

use super::load::cache::ParseCache;
use crate::config::Patterns;
use crate::gitops::render::Reach;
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
    pub reach: Reach,
    /// The folder for fetched sources and rendered text. Nothing keeps them for this run only.
    pub cache: Option<PathBuf>,
    /// Whether the `baseline` of a config applies.
    pub with_baseline: bool,
    pub list_nodes: bool,
    /// The outcome need not list the workloads, or count the documents.
    pub only_findings: bool,
    /// Whether to make the tables of `podlint fit`.
    pub tabulate: bool,
    /// The workloads whose rows also get every blocker. The others get no row.
    pub why: Option<Why>,
    /// The label for each of whose values the check is repeated.
    pub without_each: Option<String>,
    /// This run is one side of a comparison.
    pub changed_since: Option<Changed>,
    /// Those that the other side of a comparison has, and this side does not.
    pub deleted_node_pools: Vec<NodePoolId>,
    /// What earlier runs on the same paths have read.
    pub parse_cache: Option<Arc<ParseCache>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NodePoolId {
    pub cluster: Option<String>,
    pub name: String,
}

#[derive(Clone)]
pub(crate) enum Why {
    /// `name`, `namespace/name` or `kind/name`.
    Named(String),
    Among(Vec<ObjectId>),
}

/// What differs between the two sides of a comparison. Only what that affects is rendered.
#[derive(Clone, Default)]
pub(crate) struct Changed {
    pub paths: Vec<PathBuf>,
    /// What the other side has rendered.
    pub also_rendered: rustc_hash::FxHashSet<String>,
}

impl Why {
    pub(crate) fn takes(&self, id: &ObjectId) -> bool {
        let wanted = match self {
            Self::Named(wanted) => wanted,
            Self::Among(ids) => return ids.contains(id),
        };
        let mut parts: Vec<_> = wanted.split(['/', ' ']).collect();
        parts.pop() == Some(&id.name)
            && parts
                .iter()
                .all(|part| *part == id.namespace || part.eq_ignore_ascii_case(&id.kind))
    }
}
