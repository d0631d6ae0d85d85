//! What the rules all say of a conflict. The rule for its last member reports it.

use super::{Nodes, taints};
use crate::inventory::classes::{ClassId, Classes};
use crate::manifest::admission::Admitted;
use crate::manifest::admission::sizes::Side;
use crate::manifest::policies::Part;
use crate::manifest::quantity::Quantity;
use crate::manifest::workload::Form;
use crate::rules::{Finding, explain};
use crate::schedule::ClusterWorkload;
use crate::schedule::conflict::Conflict;
use crate::schedule::devices::DeviceSupply;
use crate::schedule::filter::{Constraint, Filter, Placement};
use crate::source::Span;

/// A pod that constraints keep off every node, or off nodes that its DaemonSet chose.
pub(crate) struct Blocked<'s, 'a> {
    pub classes: &'s Classes<'a>,
    pub devices: &'s DeviceSupply<'a>,
    pub admitted: &'s Admitted<'a>,
    pub placement: &'s Placement<'a>,
    pub conflict: &'s Conflict<'s, 'a>,
    /// Of a resource, on a node of a class.
    pub taken_by_daemons: &'s dyn Fn(ClassId, &str) -> Quantity,
}

impl<'a> Blocked<'_, 'a> {
    /// Marks the other members, and says why the finding is no proof if it is none.
    pub(crate) fn complete(&self, finding: Finding) -> Finding {
        let finding = self
            .conflict
            .narrowing
            .iter()
            .fold(finding, |finding, filter| self.mark(finding, filter));
        let mut caveat = self
            .conflict
            .members()
            .find_map(|filter| filter.constraint.caveat(self.admitted));
        if self.conflict.is_per_node {
            caveat = caveat.or(self
                .admitted
                .caveat_on(&[Part::NodeSelector, Part::NodeAffinity]));
        }
        let finding = explain::caveats::with(explain::on_demand::add_to(finding, self), caveat);
        if self.conflict.is_cured_by_admission(self.placement) {
            return finding.unproved_because(
                "The ExtendedResourceToleration plugin would add the toleration, so this is only a warning. \
                 `admission:` in a pool file says whether it is on.",
            );
        }
        finding.unproved_if(self.admitted.spec.per_node && !self.strands_a_pod())
    }

    /// A DaemonSet that selects no node has no pod to strand, and a pool at zero may never have one.
    fn strands_a_pod(&self) -> bool {
        let exists = |class: ClassId| self.classes.classes[class].exists();
        self.conflict.is_per_node
            && (self.conflict.left.iter().any(exists) || self.placement.fits.possible.is_empty())
    }

    pub(crate) fn left(&self) -> Nodes<'a> {
        Nodes::of(self.classes, &self.conflict.left)
    }

    pub(crate) fn consequence(&self) -> String {
        match self.admitted.spec {
            _ if self.conflict.is_per_node => format!("leaves a pod Pending on {}", self.left()),
            workload if workload.per_node => "runs on no node".to_owned(),
            workload if matches!(workload.form, Form::Fragment | Form::Values) => {
                "may not be schedulable".to_owned()
            }
            _ if self.admitted.scale.idle => "could not be scheduled if it had pods".to_owned(),
            _ => "cannot be scheduled".to_owned(),
        }
    }

    /// Whether other constraints have left only some of the nodes.
    pub(crate) fn is_narrowed(&self) -> bool {
        self.conflict.is_per_node || !self.conflict.narrowing.is_empty()
    }

    /// " that it may otherwise use", to follow "node".
    pub(crate) fn qualifier(&self) -> &'static str {
        if self.is_narrowed() {
            " that it may otherwise use"
        } else {
            ""
        }
    }

    fn mark(&self, finding: Finding, filter: &Filter<'_>) -> Finding {
        if !matches!(filter.constraint, Constraint::Taints) {
            return finding.note(
                place(self.admitted, filter),
                explain::leaves(self.classes, &filter.fits.possible),
            );
        }
        // The tainted nodes that every other member would let the pod have.
        let others = || {
            self.conflict
                .members()
                .filter(|other| !std::ptr::eq(*other, filter))
        };
        let tainted = self.classes.those(&self.classes.all(), |class| {
            others().all(|other| other.fits.possible.contains(class))
        });
        let (taints, nodes) = taints::fewest(self, &tainted);
        let names = Nodes::of(self.classes, &nodes);
        let state = taints::state(&taints);
        let finding = finding.help(format!(
            "It could use {names}, but {} {state}.",
            names.verb("that is", "those are")
        ));
        taints::with_cure(finding, self, &taints, &nodes)
    }
}

/// A note on the constraint that keeps a workload off the most nodes.
pub(crate) fn narrowest(
    classes: &Classes<'_>,
    workload: &ClusterWorkload<'_>,
) -> Option<(Span, String)> {
    let filter = workload
        .placement
        .filters
        .iter()
        .min_by_key(|filter| filter.fits.possible.len())?;
    let note = match filter.constraint {
        Constraint::Taints => "does not tolerate the other nodes' taints".to_owned(),
        _ => explain::leaves(classes, &filter.fits.possible),
    };
    Some((
        explain::own_span(workload, Some(place(workload, filter)), None),
        note,
    ))
}

/// Where a constraint is written.
pub(crate) fn place(admitted: &Admitted<'_>, filter: &Filter<'_>) -> Span {
    match filter.constraint {
        Constraint::NodeName(name) => name.span,
        Constraint::Label(requirement, _) => requirement.span,
        Constraint::Terms(selector) => selector.span,
        Constraint::Taints | Constraint::Fargate | Constraint::MinValues => explain::name(admitted),
        Constraint::Resource(total) => explain::parts(admitted, total, Side::Request).0.0,
        Constraint::Volume(mount) | Constraint::StorageCapacity(mount) => mount.span,
        Constraint::Devices(claims) => claims.claims[0].reference.name.span,
        Constraint::Attachments(attachments) => attachments.volumes[0],
        Constraint::Topology(peers) => peers.span,
    }
}
