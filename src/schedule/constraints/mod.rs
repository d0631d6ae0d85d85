//! Each of the scheduler's constraints, defined once. The filter, the proofs and the simulation all
//! ask here what a constraint means.

pub(crate) mod anti_affinity;
pub(crate) mod fargate;
pub(crate) mod host_ports;
pub(crate) mod karpenter;
pub(crate) mod pod_affinity;
pub(crate) mod resources;
pub(crate) mod spread;
pub(crate) mod taints;
pub(crate) mod volumes;
