//! Compares podlint's findings with what became of each scenario.

use std::collections::BTreeMap;
use std::fmt;

use crate::recording::{Observation, Outcome, Recordings};

/// The share of failing scenarios that podlint may miss.
const MISS_RATE: f64 = 0.05;
/// From this many scenarios on, the measured share itself must meet the target.
const LONG_RUN: usize = 300;
/// How seldom a short run may blame a podlint that meets the target.
const BAD_LUCK: f64 = 0.01;

/// Words in Kubernetes' messages, and the cause that they show.
const CAUSES: [(&str, &str); 16] = [
    ("allocate all claims", "devices"),
    ("max volume count", "attach limit"),
    ("quota", "quota"),
    ("Insufficient", "resources"),
    ("Too many pods", "pod slots"),
    ("free ports", "host ports"),
    ("match pod anti-affinity", "own anti-affinity"),
    ("existing pods anti-affinity", "another's anti-affinity"),
    ("pod affinity", "pod affinity"),
    ("topology spread", "spread"),
    ("ReadWriteOncePod", "single-writer claim"),
    ("volumes to bind", "no volume"),
    ("PersistentVolume's node affinity", "volume topology"),
    ("is invalid", "invalid pod"),
    // Most refusals name these two for some nodes, so they count only where nothing else does.
    ("untolerated taint", "taint"),
    ("node affinity/selector", "selector"),
];
const TELLING_CAUSES: usize = CAUSES.len() - 2;

#[derive(Default)]
pub struct Score {
    /// Scenarios that install in full and whose rollouts complete.
    sound: usize,
    /// Scenarios that install in full and come to harm in a rollout.
    fail_in_rollout: usize,
    fail_in_install: usize,
    false_errors: Vec<String>,
    /// Sound scenarios with a warning, by its rule.
    warned: BTreeMap<String, Vec<String>>,
    /// Failing scenarios with neither error nor warning, by kind of failure.
    missed: BTreeMap<String, Vec<String>>,
}

impl Score {
    pub fn measure(recordings: &Recordings) -> Self {
        let mut score = Self::default();
        for (name, observed, report) in recordings.linted() {
            let failures: Vec<_> = observed
                .values()
                .filter(|seen| seen.outcome != Outcome::Runs)
                .collect();
            let installs = failures
                .iter()
                .all(|seen| matches!(seen.outcome, Outcome::RolloutStuck | Outcome::Displaced));
            let error = report.first("error");
            let warning = report.first("warning");
            // A Job of which some pods run gets through in waves.
            let gets_through = |(id, seen): (&String, &Observation)| {
                seen.outcome == Outcome::Runs || (id.starts_with("Job/") && seen.running > 0)
            };
            if let Some(error) = error
                && (installs || observed.iter().all(gets_through))
            {
                score
                    .false_errors
                    .push(format!("{name}: {}: {}", error.rule, error.message));
            }
            let Some(failure) = failures.first() else {
                score.sound += 1;
                if let Some(warning) = warning {
                    score
                        .warned
                        .entry(warning.rule.clone())
                        .or_default()
                        .push(name.to_owned());
                }
                continue;
            };
            *(if installs {
                &mut score.fail_in_rollout
            } else {
                &mut score.fail_in_install
            }) += 1;
            if error.or(warning).is_none() {
                score
                    .missed
                    .entry(kind_of(failure))
                    .or_default()
                    .push(name.to_owned());
            }
        }
        score
    }

    pub fn has_no_false_error(&self) -> bool {
        self.false_errors.is_empty()
    }

    pub fn catches_enough(&self) -> bool {
        total(&self.missed) <= self.misses_allowed()
    }

    fn failing(&self) -> usize {
        self.fail_in_install + self.fail_in_rollout
    }

    /// Among 30 failures, two misses are over 5% and yet no evidence of anything. So a short run is a one-sided
    /// binomial test: it fails on a number of misses that a true rate of 5% reaches in under 1% of runs.
    fn misses_allowed(&self) -> usize {
        let trials = self.failing() as f64;
        if self.sound + self.failing() >= LONG_RUN {
            return (trials * MISS_RATE) as usize;
        }
        let mut misses = 0.0;
        let mut exactly = (1.0 - MISS_RATE).powf(trials);
        let mut more = 1.0 - exactly;
        while more >= BAD_LUCK {
            exactly *= (trials - misses) / (misses + 1.0) * MISS_RATE / (1.0 - MISS_RATE);
            more -= exactly;
            misses += 1.0;
        }
        misses as usize
    }
}

fn total(groups: &BTreeMap<String, Vec<String>>) -> usize {
    groups.values().map(Vec::len).sum()
}

fn kind_of(failure: &Observation) -> String {
    // What follows is about the pods that preemption might remove.
    let message = failure
        .message
        .split("preemption:")
        .next()
        .unwrap_or_default();
    let named = |causes: &[(&str, &'static str)]| -> Vec<_> {
        causes
            .iter()
            .filter(|(words, _)| message.contains(words))
            .map(|(_, cause)| *cause)
            .collect()
    };
    let telling = named(&CAUSES[..TELLING_CAUSES]);
    let causes = if telling.is_empty() {
        named(&CAUSES)
    } else {
        telling
    };
    format!("{:?} ({})", failure.outcome, causes.join(", "))
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            sound,
            fail_in_rollout,
            fail_in_install,
            ..
        } = self;
        let failing = self.failing();
        let installed = sound + fail_in_rollout;
        let caught = failing - total(&self.missed);
        let share = 100.0 * caught as f64 / failing.max(1) as f64;
        let groups =
            |f: &mut fmt::Formatter<'_>, label: &str, groups: &BTreeMap<String, Vec<String>>| {
                groups.iter().try_for_each(|(key, names)| {
                    writeln!(f, "  {label} {key}: {}", names.join(" "))
                })
            };

        write!(f, "{} scenarios: {sound} run in full, ", sound + failing)?;
        writeln!(
            f,
            "{fail_in_install} fail to install, {fail_in_rollout} fail in a rollout"
        )?;
        writeln!(
            f,
            "errors on those that install in full: {} of {installed}",
            self.false_errors.len()
        )?;
        self.false_errors
            .iter()
            .try_for_each(|error| writeln!(f, "  {error}"))?;
        write!(
            f,
            "errors or warnings on those that fail: {caught} of {failing} ({share:.1}%); "
        )?;
        writeln!(f, "at least {} needed", failing - self.misses_allowed())?;
        groups(f, "missed", &self.missed)?;
        writeln!(
            f,
            "warnings on those that run in full: {} of {sound}",
            total(&self.warned)
        )?;
        groups(f, "first warning", &self.warned)
    }
}
