//! What the scheduler would do, as pure functions.
//!
//! - [`constraints`] defines each constraint, once.
//! - [`devices`] allocates devices to claims.
//! - [`filter`] applies them to one pod on an empty cluster, and [`conflict`] finds the smallest
//!   set of them that leaves no node.
//! - [`problems`] finds what goes wrong when the workloads of a [`ClusterState`] share its nodes,
//!   from the upper bounds in [`room`], [`capacity`] and [`exclusion`].
//! - [`simulation`] deploys a small cluster pod by pod, for what no bound shows.
//! - [`supply`] holds workloads against quotas and existing volumes, which needs no nodes.

pub(crate) mod adoption;
pub(crate) mod attributes;
pub(crate) mod capacity;
mod cluster;
mod confined;
pub(crate) mod conflict;
pub(crate) mod constraints;
pub(crate) mod contradiction;
pub(crate) mod daemons;
pub(crate) mod devices;
pub(crate) mod exclusion;
pub(crate) mod filter;
pub(crate) mod fits;
pub(crate) mod peers;
pub(crate) mod problems;
pub(crate) mod room;
pub(crate) mod simulation;
pub(crate) mod supply;
pub(crate) mod utilization;

pub(crate) use cluster::{ClusterState, ClusterWorkload};
pub(crate) use peers::WorkloadId;
