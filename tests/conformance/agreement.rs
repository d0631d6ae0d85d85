//! Compares podlint's verdict on each single pod with the cluster's.

use std::collections::HashMap;
use std::fmt;

use crate::podlint::{Finding, Named, Workload};
use crate::recording::{Observation, Outcome, Recordings};

const SHOWN: usize = 40;

#[derive(Default)]
pub struct Agreement {
    fit: usize,
    fail: usize,
    not_observed: usize,
    /// Observed pods that podlint calls `unknown`.
    unknown: usize,
    false_errors: Vec<String>,
    false_fits: Vec<String>,
    /// The pod fits, and on other nodes than podlint lists.
    other_nodes: Vec<String>,
}

impl Agreement {
    pub fn measure(recordings: &Recordings) -> Self {
        let mut agreement = Self::default();
        for (name, observed, report) in recordings.linted() {
            let answers: HashMap<_, _> = report
                .workloads
                .iter()
                .map(|workload| (workload.object.id(), workload))
                .collect();
            // Pods that are tried one at a time do not compete.
            let errors = report.findings.iter().filter(|finding| {
                finding.severity == "error"
                    && (observed.len() == 1 || !finding.is_between_workloads())
            });
            let errors: HashMap<_, _> = errors
                .map(|finding| (finding.object.as_ref().map(Named::id), finding))
                .collect();
            for (id, seen) in &observed {
                let answer = answers.get(id).copied();
                let error = errors.get(&Some(id.clone())).or(errors.get(&None));
                agreement.add(&format!("{name} {id}"), seen, answer, error.copied());
            }
        }
        agreement
    }

    fn add(
        &mut self,
        name: &str,
        seen: &Observation,
        answer: Option<&Workload>,
        error: Option<&Finding>,
    ) {
        // A workload that lacks an image or a selector is taken for a patch, and gets no verdict.
        let verdict = answer.map_or("unknown", |answer| &answer.verdict);
        let mut nodes = answer
            .and_then(|answer| answer.nodes.clone())
            .unwrap_or_default();
        nodes.sort();
        let said = error.map_or("", |error| &error.message);
        let text = format!(
            "{name}\n    cluster: {:?} {:?} {}\n    podlint: {verdict} {nodes:?} {said}",
            seen.outcome, seen.nodes, seen.message
        );
        match seen.outcome {
            Outcome::NotObserved => return self.not_observed += 1,
            Outcome::Fits => {
                self.fit += 1;
                if error.is_some() || matches!(verdict, "rejected" | "unschedulable") {
                    self.false_errors.push(text);
                } else if verdict == "fits" && nodes != seen.nodes {
                    self.other_nodes.push(text);
                }
            }
            _ => {
                self.fail += 1;
                if verdict == "fits" {
                    self.false_fits.push(text);
                }
            }
        }
        self.unknown += usize::from(verdict == "unknown");
    }

    /// Without a bound on `unknown`, that verdict alone would pass.
    pub fn assert_holds(&self, most_unknown_percent: usize) {
        assert!(
            self.false_errors.is_empty(),
            "podlint has an error on a pod that runs"
        );
        assert!(
            self.false_fits.is_empty(),
            "podlint says `fits` of a pod that does not run"
        );
        assert!(
            self.other_nodes.is_empty(),
            "podlint lists other nodes than the scheduler"
        );
        assert!(
            self.unknown * 100 <= (self.fit + self.fail) * most_unknown_percent,
            "too many verdicts are `unknown`"
        );
        assert!(
            self.not_observed * 5 <= self.fit + self.fail,
            "too few pods were observed"
        );
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            fit,
            fail,
            not_observed,
            unknown,
            ..
        } = self;
        writeln!(
            f,
            "{} pods: {fit} fit, {fail} do not, {not_observed} were not observed",
            fit + fail + not_observed
        )?;
        writeln!(f, "unknown: {unknown}")?;
        for (label, cases) in [
            ("false errors", &self.false_errors),
            ("false fits", &self.false_fits),
            ("other nodes", &self.other_nodes),
        ] {
            writeln!(f, "{label}: {}", cases.len())?;
            cases
                .iter()
                .take(SHOWN)
                .try_for_each(|case| writeln!(f, "  {case}"))?;
        }
        Ok(())
    }
}
