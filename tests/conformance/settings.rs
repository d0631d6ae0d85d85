//! The environment variables that steer a run. The defaults take about three minutes.

use std::env;
use std::path::PathBuf;

pub struct Settings {
    /// `CONFORMANCE_SEED`: the same seed gives the same manifests.
    pub seed: u32,
    /// `CONFORMANCE_CLUSTERS`: how many clusters single pods are tried on.
    pub clusters: u32,
    /// `CONFORMANCE_PODS`: how many single pods are tried on each.
    pub pods: u32,
    /// `CONFORMANCE_MUTANTS`: how many workloads are tried with random fields changed.
    pub mutants: u32,
    /// `CONFORMANCE_CHARTS`: a folder of rendered charts, whose workloads are changed too.
    pub charts: Option<PathBuf>,
    /// `CONFORMANCE_SCENARIOS`: how many sets of workloads are deployed.
    pub scenarios: u32,
    /// `CONFORMANCE_FIRST`: the number of the first set, to go straight to one that went wrong.
    pub first: u32,
    /// `CONFORMANCE_KEEP`: a folder to leave the recordings in.
    pub keep: Option<PathBuf>,
    /// `CONFORMANCE_REPLAY`: a folder of recordings to use in place of a cluster.
    pub replay: Option<PathBuf>,
    /// `CONFORMANCE_PODLINT`: a binary to test in place of the one that cargo built.
    pub podlint: PathBuf,
}

impl Settings {
    pub fn from_env() -> Self {
        Self {
            seed: number("CONFORMANCE_SEED", 1),
            clusters: number("CONFORMANCE_CLUSTERS", 1),
            pods: number("CONFORMANCE_PODS", 500),
            mutants: number("CONFORMANCE_MUTANTS", 250),
            charts: path("CONFORMANCE_CHARTS"),
            scenarios: number("CONFORMANCE_SCENARIOS", 40),
            first: number("CONFORMANCE_FIRST", 0),
            keep: path("CONFORMANCE_KEEP"),
            replay: path("CONFORMANCE_REPLAY"),
            podlint: path("CONFORMANCE_PODLINT")
                .unwrap_or_else(|| env!("CARGO_BIN_EXE_podlint").into()),
        }
    }
}

fn number(name: &str, default: u32) -> u32 {
    env::var(name).map_or(default, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name}={text} is not a number"))
    })
}

fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
