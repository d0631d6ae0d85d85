//! Compares podlint's verdict on each single pod with the cluster's.

use std::collections::HashMap;
use std::fmt;

use serde_json::json;

use crate::podlint::Workload;
use crate::recording::{Observation, Outcome, Recordings};

const SHOWN: usize = 40;

#[derive(Default)]
pub struct Agreement {
    outcomes: Vec<Outcome>,
    differences: Vec<String>,
}

impl Agreement {
    pub fn measure(recordings: &Recordings) -> Self {
        let mut agreement = Self::default();
        for (name, observed, report) in recordings.linted() {
            let by_id = |workload: Workload| {
                (
                    format!("{}/{}/{}", workload.kind, workload.namespace, workload.name),
                    workload,
                )
            };
            let mut answers: HashMap<_, _> = report.workloads.into_iter().map(by_id).collect();
            for (id, seen) in observed {
                agreement.outcomes.push(seen.outcome);
                let difference = difference(&seen, answers.remove(&id));
                agreement
                    .differences
                    .extend(difference.map(|text| format!("{name} {id}\n{text}")));
            }
        }
        agreement
    }

    pub fn is_total(&self) -> bool {
        self.differences.is_empty()
    }
}

fn difference(seen: &Observation, answer: Option<Workload>) -> Option<String> {
    let (verdict, mut nodes) = answer.map_or(("no verdict".into(), Vec::new()), |a| {
        (a.verdict, a.nodes.unwrap_or_default())
    });
    nodes.sort();
    let expected = json!(seen.outcome);
    (expected != verdict || nodes != seen.nodes).then(|| {
        format!(
            "    cluster: {expected} {:?} {}\n    podlint: {verdict:?} {nodes:?}",
            seen.nodes, seen.message
        )
    })
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pods = self.outcomes.len();
        let [fit, unschedulable, rejected] =
            [Outcome::Fits, Outcome::Unschedulable, Outcome::Rejected].map(|outcome| {
                self.outcomes
                    .iter()
                    .filter(|seen| **seen == outcome)
                    .count()
            });
        writeln!(
            f,
            "{pods} single pods: {fit} fit, {unschedulable} are unschedulable, {rejected} are rejected"
        )?;
        writeln!(
            f,
            "same verdict and nodes: {} of {pods}",
            pods - self.differences.len()
        )?;
        self.differences
            .iter()
            .take(SHOWN)
            .try_for_each(|difference| writeln!(f, "  {difference}"))
    }
}
