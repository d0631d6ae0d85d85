//! Joins what was proved with what is only likely, which is a warning at most.

use std::cmp::Reverse;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::inventory::Inventory;
use crate::inventory::pool::Pool;
use crate::pipeline::analyze::instance::{InstanceId, Instances};
use crate::pipeline::analyze::pass::{Pass, PassVerdict};
use crate::pipeline::analyze::{GroupAnalysis, Instance};
use crate::pipeline::outcome::{Judged, Verdict};
use crate::rules;
use crate::rules::Finding;
use crate::severity::Severity;
use crate::source::{FileId, Span};

pub(crate) struct Merger<'a> {
    pub instances: &'a Instances<'a>,
    pub inventory: Option<&'a Inventory>,
    pub cluster: Option<&'a String>,
}

/// What an inventory leaves open, from which the reason for a warning is told.
#[derive(Default)]
struct OpenEnds {
    is_patched: bool,
    is_open: bool,
    lacks_node_pools: bool,
    limits: FxHashSet<Span>,
    is_labelled_by_hand: bool,
    may_grow: bool,
    estimates: FxHashSet<Span>,
    files: FxHashSet<FileId>,
}

impl Merger<'_> {
    pub(crate) fn merge(&self, proved: Vec<Pass>, likely: Pass, analysis: &mut GroupAnalysis) {
        let mut findings = Vec::new();
        let mut failures = FxHashMap::default();
        let mut simulated = Vec::from_iter(likely.simulated);
        for pass in proved {
            simulated.extend(pass.simulated);
            let failed = pass
                .verdicts
                .into_iter()
                .filter(|pass| pass.verdict.is_failure());
            failures.extend(failed.map(|pass| (self.instances[pass.instance].key(), pass.verdict)));
            findings.extend(pass.findings);
        }
        findings.sort_by_key(|(_, finding)| Reverse(finding.severity));
        self.advise_by_estimates(&mut findings, &likely.findings);
        let mut seen = FxHashSet::default();
        let mut is_new = |(id, finding): &(InstanceId, Finding)| {
            // Between workloads, one cause may show at another line in another cluster.
            let span =
                (finding.rule.scope != rules::Scope::Neighbours).then_some(finding.primary.span);
            seen.insert((self.instances[*id].key(), finding.rule.id, span))
        };
        findings.retain(&mut is_new);
        let open_ends = LazyLock::new(|| self.inventory.map(OpenEnds::of).unwrap_or_default());
        for (id, finding) in likely.findings.into_iter().filter(is_new) {
            let instance = &self.instances[id];
            let finding = at_parameter(finding, instance);
            let reason = (instance.doubt.is_none() && finding.severity == Severity::Error)
                .then(|| open_ends.reason(&finding, instance));
            findings.push((
                id,
                if let Some(reason) = reason {
                    finding.unproved_because(reason)
                } else {
                    instance.in_doubt(finding)
                },
            ));
        }
        // A simulation is the weakest evidence, and speaks only of a workload of which nothing else is known to wait.
        let waits = |finding: &Finding| {
            finding.severity > Severity::Advice && finding.rule != &rules::unpinned_os::RULE
        };
        let mut explained: FxHashSet<_> = findings
            .iter()
            .filter(|(_, finding)| waits(finding))
            .map(|(id, _)| self.instances[*id].key())
            .collect();
        findings.extend(
            simulated
                .into_iter()
                .filter(|(id, _)| explained.insert(self.instances[*id].key())),
        );
        analysis.findings.extend(
            findings
                .into_iter()
                .map(|(id, finding)| self.instances[id].report(finding, self.cluster)),
        );
        for pass in likely.verdicts {
            let instance = &self.instances[pass.instance];
            if instance.is_patch {
                continue;
            }
            analysis.workloads.push((
                instance.root,
                self.judged(pass, failures.get(&instance.key()).copied()),
            ));
        }
    }

    /// A proof reckons with the most that a node can have, and a request of that size would still not fit.
    fn advise_by_estimates(
        &self,
        proved: &mut [(InstanceId, Finding)],
        likely: &[(InstanceId, Finding)],
    ) {
        let key = |id: InstanceId, finding: &Finding| {
            let is_too_large = finding.rule == &rules::exceeds_allocatable::RULE
                && finding.severity == Severity::Error;
            is_too_large.then(|| (self.instances[id].key(), finding.primary.span))
        };
        let advice: FxHashMap<_, _> = likely
            .iter()
            .filter_map(|(id, finding)| Some((key(*id, finding)?, &finding.help)))
            .collect();
        for (id, finding) in proved {
            if let Some(help) = key(*id, finding).and_then(|key| advice.get(&key)) {
                finding.help.clone_from(help);
            }
        }
    }

    /// A failure stands if it was proved, and a fit if it is likely.
    fn judged(&self, likely: PassVerdict, proved: Option<Verdict>) -> Judged {
        let instance = &self.instances[likely.instance];
        let stands = !likely.verdict.is_failure() && instance.doubt.is_none();
        let verdict = proved.unwrap_or(if stands {
            likely.verdict
        } else {
            Verdict::Unknown
        });
        let partly = likely
            .doubt
            .or(instance.doubt.map(|own| own.doubt.summary))
            .or(self.inventory.is_none().then_some("there is no inventory (give one with --nodes)"))
            .or((verdict == Verdict::Unknown).then_some("the inputs leave open whether it fits (`podlint fit --why NAME` says what is open)"));
        let nodes = if verdict == Verdict::Fits {
            likely.nodes
        } else {
            Default::default()
        };
        Judged {
            id: instance.id(),
            part: instance.entry.object.identity().2.to_owned(),
            span: instance.entry.object.meta.name.span,
            declared_in: instance.entry.object.meta.name.span.file,
            cluster: self.cluster.cloned(),
            verdict,
            nodes,
            partly,
        }
    }
}

/// Moves a finding from the use of a Template's parameter to its default, which is the line to edit.
fn at_parameter(mut finding: Finding, instance: &Instance<'_>) -> Finding {
    let assumed = instance.entry.object.assumed();
    let mut uses = assumed.into_iter().flat_map(|own| &own.parameters);
    let Some(parameter) = uses.find(|own| finding.primary.span.contains(own.used)) else {
        return finding;
    };
    finding.primary.span = parameter.default;
    finding.note(
        parameter.used,
        format!("uses the parameter {}", parameter.name),
    )
}

impl OpenEnds {
    fn of(inventory: &Inventory) -> Self {
        Self {
            lacks_node_pools: inventory.is_open_for_node_pools(),
            limits: inventory
                .pools
                .iter()
                .flat_map(|pool| pool.limits.values())
                .map(|&(_, span)| span)
                .collect(),
            is_patched: inventory.is_patched,
            is_open: inventory.open,
            is_labelled_by_hand: inventory.pools.iter().any(|pool| pool.is_labelled_by_hand),
            may_grow: inventory
                .pools
                .iter()
                .any(|pool| pool.is_node && pool.count.max.is_none()),
            estimates: inventory
                .pools
                .iter()
                .flat_map(Pool::estimated_at)
                .collect(),
            files: inventory.pools.iter().map(|pool| pool.span.file).collect(),
        }
    }

    /// Why a finding that would be an error was not proved.
    fn reason(&self, finding: &Finding, instance: &Instance<'_>) -> &'static str {
        let own_file = instance.entry.object.meta.extent.file;
        let workload = instance.entry.object.workload();
        let is_local = finding
            .spans()
            .all(|span| span.file == own_file || self.files.contains(&span.file));
        if self.is_patched {
            "An overlay patches the node pools, so this is only a warning. Give the overlay's folder as the inventory, with --render."
        } else if self.lacks_node_pools {
            "Karpenter may launch other nodes, so this is only a warning. Give all of the cluster's NodePools as inventory to settle it."
        } else if self.is_open {
            "Other nodes may appear in this cluster, so this is only a warning."
        } else if finding.rule.scope == rules::Scope::Neighbours
            && finding.spans().any(|span| self.limits.contains(&span))
        {
            "A limit counts the whole of each node. Karpenter can overrun it in a fast scale-out, so this is only a warning."
        } else if finding.spans().any(|span| self.estimates.contains(&span)) {
            "The node's size is an estimate, so this is only a warning. State `allocatable` in a pool file to settle it."
        } else if let Some(assumed) = instance.entry.object.assumed() {
            assumed.reason
        } else if is_local && finding.rule == &rules::volume_node_conflict::RULE {
            "Other volumes may exist in the cluster, so this is only a warning."
        } else if is_local && self.is_labelled_by_hand {
            "A node may have been labelled with kubectl, so this is only a warning. Add a dump of the nodes to settle it."
        } else if is_local && self.may_grow {
            "The cloud may add nodes to these node groups, so this is only a warning. State their sizes in a pool file to settle it."
        } else if is_local && !self.estimates.is_empty() {
            "The nodes' sizes are estimates, so this is only a warning. State `allocatable` in a pool file to settle it."
        } else if is_local && workload.is_some_and(|workload| workload.owner.is_some()) {
            "Its owner decides how many pods there are, so this is only a warning."
        } else if is_local && workload.is_some_and(|workload| workload.lifetime.runs_once()) {
            "It runs once, and could finish before the others start, so this is only a warning."
        } else {
            "This rests on objects that are patched or not known to be deployed together, so it is only a warning. \
             `nodes:` or `clusters:` in podlint.yaml says what is."
        }
    }
}
