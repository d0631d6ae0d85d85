//! The table of `podlint fit`: workloads by pools.

use serde::Serialize;

use crate::manifest::ObjectId;
use crate::source::{FileId, Span};

#[derive(Serialize)]
pub(crate) struct Table {
    pub cluster: Option<String>,
    pub pools: Vec<PoolLoad>,
    #[serde(rename = "workloads")]
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub(crate) struct PoolLoad {
    pub name: String,
    /// At its largest. Nothing, if it has no bound.
    pub nodes: Option<u64>,
    /// The share that is requested, if its size is known.
    pub cpu: Option<f64>,
    pub memory: Option<f64>,
}

#[derive(Serialize)]
pub(crate) struct Row {
    #[serde(flatten)]
    pub id: ObjectId,
    /// Where in its object it is, if that holds several workloads.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub part: String,
    #[serde(skip)]
    pub root: FileId,
    #[serde(skip)]
    pub span: Span,
    /// Nothing for one on each node.
    pub replicas: Option<u64>,
    pub total: Cell,
    #[serde(rename = "pools")]
    pub cells: Vec<Cell>,
    /// For each pool, if they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blockers: Vec<Vec<crate::rules::explain::blockers::Blocker>>,
}

#[derive(Clone, Serialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub(crate) enum Cell {
    /// With no number if nothing bounds it.
    Fits {
        room: Option<u64>,
    },
    Unknown,
    Unschedulable {
        reason: String,
    },
    Rejected,
}
