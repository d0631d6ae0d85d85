//! All that a run found, ready for any format.

use std::cmp::Reverse;
use std::path::PathBuf;

use serde::Serialize;

use crate::fatal::Fatal;
use crate::gitops::expand::Laziness;
use crate::manifest::ObjectId;
use crate::pipeline::table::Table;
use crate::rules::Finding;
use crate::severity::Severity;
use crate::source::{FileId, Sources, Span};

#[derive(Default)]
pub(crate) struct Outcome {
    pub findings: Vec<Finding>,
    pub workloads: Vec<Judged>,
    pub files: usize,
    pub documents: usize,
    pub skipped: Vec<Skipped>,
    /// Under `--since`, the names of those of them that the change may alter.
    pub touched: std::collections::BTreeSet<String>,
    /// Findings that an ignore silenced.
    pub ignored: usize,
    /// Findings that the baseline accepts.
    pub accepted: Vec<Finding>,
    /// Some workload was judged without an inventory.
    pub lacks_inventory: bool,
    /// The input is in files, so fixes can be applied to it.
    pub can_fix: bool,
    /// Faults that end in exit code 2, but only after the findings have been shown.
    pub faults: Vec<Fatal>,
    pub tables: Vec<Table>,
    /// Every file that findings were looked for in.
    pub checked: Vec<FileId>,
    /// Every text that helm or kustomize printed.
    pub rendered: Vec<FileId>,
    /// The files that go into something which was not rendered.
    pub unrendered_inputs: Vec<FileId>,
    /// Every file below the config was asked about.
    pub saw_whole_project: bool,
    /// The configs and the inventories.
    pub settings: Vec<PathBuf>,
    /// Those that the inventories give.
    pub node_pools: std::collections::BTreeSet<super::options::NodePoolId>,
    pub laziness: Laziness,
    /// Under `--since`.
    pub comparison: Option<Comparison>,
    /// Under `--without-each`.
    pub losses: Vec<Loss>,
}

/// How the working tree differs from a revision. The findings that it brought are the outcome's own.
pub(crate) struct Comparison {
    pub revision: String,
    pub changes: Vec<super::compare::Change>,
    pub cured: Vec<Finding>,
    /// How many findings both have.
    pub old_findings: usize,
    pub note: Option<String>,
}

/// What the loss of the nodes with one value of a label does. Each workload is given with its cluster.
pub(crate) struct Loss {
    pub label: String,
    pub value: String,
    pub stranded: std::collections::BTreeSet<(ObjectId, Option<String>)>,
    pub at_risk: std::collections::BTreeSet<(ObjectId, Option<String>)>,
}

/// One pod on an otherwise empty cluster. From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Fits,
    Unknown,
    Unschedulable,
    Rejected,
}

pub(crate) struct Judged {
    pub id: ObjectId,
    /// Where in its object it is, if that holds several workloads.
    pub part: String,
    pub span: Span,
    pub cluster: Option<String>,
    pub verdict: Verdict,
    pub nodes: std::sync::Arc<[String]>,
    /// The file of its release or kustomization, or its own.
    pub declared_in: FileId,
    /// Why it was checked only in part.
    pub partly: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Skipped {
    pub file: String,
    pub reason: String,
    /// It holds pods, or may.
    pub unchecked: bool,
    /// The chart or root that is meant, if it is not the whole file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// The baseline accepts that it goes unchecked.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub baselined: bool,
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// A download that was asked for failed, so the run fails whatever its flags.
    #[serde(skip)]
    pub fails_the_run: bool,
    /// Under `--since`, the other side does not check it either.
    #[serde(rename = "as_before", skip_serializing_if = "std::ops::Not::not")]
    pub is_old: bool,
    /// Tells apart objects of one name in one file. Nothing in rendered text.
    #[serde(skip)]
    pub offset: Option<u32>,
}

impl Skipped {
    pub(crate) fn name(&self) -> &str {
        self.object.as_ref().unwrap_or(&self.file)
    }

    pub(crate) fn new(file: &str, reason: String, unchecked: bool) -> Self {
        Self {
            file: file.to_owned(),
            reason,
            unchecked,
            object: None,
            baselined: false,
            path: None,
            fails_the_run: false,
            offset: None,
            is_old: false,
        }
    }
}

impl Verdict {
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Unschedulable | Self::Rejected)
    }
}

impl Outcome {
    /// Adds the outcome of another project.
    pub(crate) fn append(&mut self, mut other: Self) {
        self.findings.append(&mut other.findings);
        self.workloads.append(&mut other.workloads);
        self.files += other.files;
        self.documents += other.documents;
        self.skipped.append(&mut other.skipped);
        self.touched.append(&mut other.touched);
        self.ignored += other.ignored;
        self.accepted.append(&mut other.accepted);
        self.settings.append(&mut other.settings);
        self.node_pools.append(&mut other.node_pools);
        self.laziness.append(other.laziness);
        self.losses.append(&mut other.losses);
        self.lacks_inventory |= other.lacks_inventory;
        self.faults.append(&mut other.faults);
        self.tables.append(&mut other.tables);
        self.checked.append(&mut other.checked);
        self.rendered.append(&mut other.rendered);
        self.unrendered_inputs.append(&mut other.unrendered_inputs);
        self.saw_whole_project |= other.saw_whole_project;
    }
    pub(crate) fn sort(&mut self, sources: &Sources) {
        let place = |span: Span| (&sources[span.file].name, span.start);
        let order = |finding: &'_ Finding| {
            (
                place(finding.primary.span),
                finding.rule.id,
                std::cmp::Reverse(finding.severity),
            )
        };
        self.findings.sort_by(|a, b| {
            order(a)
                .cmp(&order(b))
                .then_with(|| (&a.cluster, &a.message).cmp(&(&b.cluster, &b.message)))
        });
        self.findings.dedup_by(|a, b| {
            order(a) == order(b) && (&a.cluster, &a.message) == (&b.cluster, &b.message)
        });
        // Where overlays deploy one base, it is listed once, with the worst of its verdicts.
        self.workloads.sort_by(|a, b| {
            (
                place(a.span),
                &a.cluster,
                &a.id,
                &a.part,
                Reverse(a.verdict),
            )
                .cmp(&(
                    place(b.span),
                    &b.cluster,
                    &b.id,
                    &b.part,
                    Reverse(b.verdict),
                ))
        });
        self.workloads.dedup_by(|a, b| {
            (place(a.span), &a.cluster, &a.id, &a.part)
                == (place(b.span), &b.cluster, &b.id, &b.part)
        });
        self.skipped.sort();
        self.skipped.dedup_by(|a, b| a.object.is_some() && a == b);
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    /// What went unchecked, unless a baseline accepts that, or the revision before had it too.
    pub(crate) fn newly_unchecked(&self) -> impl Iterator<Item = &Skipped> {
        self.skipped.iter().filter(|skipped| {
            skipped.unchecked && !skipped.baselined && (!skipped.is_old || skipped.fails_the_run)
        })
    }

    /// What the change may alter, and is checked neither before nor after it.
    pub(crate) fn changed_unseen(&self) -> std::collections::BTreeSet<&str> {
        let old = self.skipped.iter().filter(|skipped| skipped.is_old);
        old.map(Skipped::name)
            .filter(|name| self.touched.contains(*name))
            .collect()
    }

    /// How many workloads were checked in full and in part, and how many things not at all.
    pub(crate) fn coverage(&self) -> (usize, usize, usize) {
        let partly = self
            .workloads
            .iter()
            .filter(|workload| workload.partly.is_some())
            .count();
        (
            self.workloads.len() - partly,
            partly,
            self.skipped
                .iter()
                .filter(|skipped| skipped.unchecked)
                .count(),
        )
    }
}
