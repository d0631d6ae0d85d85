//! One row of the table, and the workloads that it finds in an object.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Operated;
use super::count::Count;
use super::path::{Condition, Scope};
use super::pod::{AntiAffinity, Storage};
use super::requests::Request;
use crate::fit::Fit;
use crate::manifest::assumed::Assumed;
use crate::manifest::lifetime::Lifetime;
use crate::manifest::storage::Claim;
use crate::manifest::workload::{self, Form, Workload};
use crate::manifest::{Head, validation};
use crate::source::Span;
use crate::yaml::Node;

pub(super) const PLACEMENT: [&str; 3] = ["nodeSelector", "affinity", "tolerations"];

/// One sort of pod that a kind runs. Strings are paths, unless their comment says otherwise.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub(super) struct Layout {
    pub kinds: Vec<String>,
    /// Where the other paths start. The row applies wherever this exists. Without it they start at
    /// the last list item in `path`, or else the top, and the row needs `path` or `resources` to exist.
    pub at: Option<String>,
    pub when: Option<Condition>,
    /// From the top: an object in which no row finds pods runs none, and is not called unchecked.
    pub may_run_none: Condition,
    /// What findings call these pods, if `at` does not tell them from the kind's others.
    pub part: Option<String>,
    /// A sentence on these pods, for the help of findings.
    pub about: Option<String>,

    /// A pod template or pod spec.
    pub path: Option<String>,
    /// A template that the one at `path` is merged onto.
    pub under: Option<String>,
    /// Where placement fields come from if the pod has none.
    pub inherits: Option<String>,
    /// The names of pod fields that stand at `at` itself.
    pub takes: Vec<String>,
    /// Pod fields that stand elsewhere.
    pub fields: BTreeMap<String, String>,
    /// The labels that the user adds.
    pub pod_labels: Option<String>,
    /// The labels that the operator adds.
    pub labels: BTreeMap<String, String>,
    pub anti_affinity: Vec<AntiAffinity>,
    pub storage: Option<Storage>,

    /// The name of the operator's own container in the template. `a|*` falls back to the first.
    pub container: Option<String>,
    /// The resources of that container. Unless `container` names it, it is the pod's only one.
    pub resources: Option<String>,
    pub requests: Vec<Request>,
    /// A list of resource names, each of which is one device.
    pub devices: Option<String>,
    /// Further containers.
    pub containers: Option<String>,

    pub replicas: Option<String>,
    /// The number that the operator holds `replicas` to.
    pub most_replicas: Option<String>,
    /// Each replica is this many pods, less `timesLess`.
    pub times: Option<String>,
    pub times_less: i64,
    /// Each pod holds this many replicas.
    pub per: Option<String>,
    /// Pods come when there is work, even if `replicas` is zero.
    pub on_demand: bool,
    /// An autoscaler that targets the object scales its other pods.
    pub unscaled: bool,
    /// The work goes on with fewer pods.
    pub elastic: Condition,
    pub suspended: Condition,
    pub transient: Condition,
    pub per_node: bool,

    /// Fields, here or under `inherits`, that let something else override the pod.
    pub overridden_by: Option<String>,
    /// Fields that mark an item of the list as one that may run the others, and hand its placement down to them.
    pub callers: Option<String>,
    /// The names of the operator's own containers. One of these among the pod's `containers` is merged into it.
    pub own_containers: Vec<String>,
    /// Fields that show that something else, such as a runtime or a caller, supplies tolerations if the pod has none.
    pub tolerated_by: Option<String>,
    /// The operator's configuration can give tolerations to a pod that has none.
    pub default_tolerations: bool,
    /// The name of the scheduler that is installed with the operator.
    pub scheduler: Option<String>,
    /// The pod is made from the template and nothing else.
    pub whole: bool,
    /// What is written holds, but the pod gets further constraints or requests that the row does not give.
    pub partial: Condition,
    /// Something else may override what is written.
    pub fragment: Condition,
}

/// One place in an object to which a row applies.
struct Match<'a> {
    head: Head<'a>,
    scope: Scope<'a>,
    block: Node<'a>,
    part: String,
    /// Something else may override the pod.
    is_open: bool,
}

impl Layout {
    pub(super) fn workloads(&self, head: Head<'_>) -> Vec<Workload> {
        let path = self.path.as_deref().unwrap_or_default();
        let (at, rest) = match &self.at {
            Some(at) => (at.as_str(), path),
            None => path.split_at(path.rfind("[]").map_or(0, |list| list + 2)),
        };
        let scopes = Scope::each(head.root, at);
        let is_handed_down = |field: &&str| {
            scopes.iter().any(|&(_, scope)| {
                scope.find_any(self.callers.as_ref()).is_some() && scope.here.get(field).exists()
            })
        };
        let handed_down: Vec<_> = PLACEMENT.into_iter().filter(is_handed_down).collect();
        let mut workloads = Vec::new();
        for (part, scope) in scopes {
            let block = match (&self.path, &self.at) {
                (None, _) => head.root.absent(),
                (Some(_), Some(_)) => scope.node(self.path.as_ref()),
                (Some(_), None) => scope.here.at(rest),
            };
            let applies = self
                .when
                .as_ref()
                .map_or(Fit::Yes, |when| when.holds(scope));
            let is_there = self.at.is_some()
                || block.exists()
                || scope.find_any(self.resources.as_ref()).is_some();
            if applies == Fit::No || !is_there {
                continue;
            }
            let is_open = applies == Fit::Unknown
                || scope.here.is_placeholder()
                || handed_down
                    .iter()
                    .any(|field| !scope.here.get(field).exists());
            let part = match (&self.part, &self.at) {
                (Some(name), _) => name.clone(),
                (None, Some(_)) => part,
                (None, None) => part + rest,
            };
            let found = Match {
                head,
                scope,
                block,
                part,
                is_open,
            };
            workloads.push(self.proved_and_assumed(&found));
        }
        workloads
    }

    fn proved_and_assumed(&self, found: &Match<'_>) -> Workload {
        let (mut workload, reason) = self.workload(found, false);
        if let Some(reason) = reason {
            let (assumed, _) = self.workload(found, true);
            workload.assumed = Some(Assumed::new(found.head, assumed, reason));
        }
        workload
    }

    /// With `assume`, the workload as it is likely to be, and else only what is certain of it.
    /// The reason is there if the two differ.
    fn workload(&self, found: &Match<'_>, assume: bool) -> (Workload, Option<&'static str>) {
        let Match { head, scope, .. } = *found;
        let built = self.pod(scope, found.block, assume);
        let mut pod = built.pod;
        let mut reason = None;

        let Count { mut number, field } = Count::read(self, scope);
        if let Some(number) = &mut number
            && number.value > Some(1)
            && self.elastic.holds(scope) != Fit::No
        {
            reason = Some(Assumed::ALL_PODS);
            if !assume {
                number.value = Some(1);
            }
        }
        let may_get_tolerations = self.default_tolerations && pod.tolerations.is_empty();
        if may_get_tolerations || built.has_assumed_request {
            reason = Some(Assumed::OPERATOR_DEFAULTS);
        }
        let is_tolerated = scope.find_any(self.tolerated_by.as_ref()).is_some();
        pod.tolerations_open |=
            (is_tolerated && pod.tolerations.is_empty()) || (may_get_tolerations && !assume);

        let is_queued = workload::is_queued(head.root);
        // Kueue takes a job suspended, and starts it.
        let suspended = self.suspended.holds(scope).and(Fit::from(!is_queued));
        let is_fragment = found.is_open
            || built.resizes_own_container
            || suspended == Fit::Unknown
            || self.is_overridden(scope)
            || (self.whole && pod.containers.is_empty());
        let form = if is_fragment {
            Form::Fragment
        } else if self.whole {
            Form::Whole
        } else {
            Form::Custom
        };
        let claims = scope
            .here
            .at("spec.volumeClaimTemplates")
            .or(scope.here.get("volumeClaimTemplates"));
        let own_claim = self.storage.as_ref().and_then(|own| own.claim(scope));
        let mut workload = Workload {
            form,
            per_node: self.per_node,
            lifetime: match self.transient.holds(scope) {
                Fit::No => Lifetime::Lasting,
                _ => Lifetime::Recurring,
            },
            replicas: number,
            suspended: suspended == Fit::Yes,
            is_queued,
            claim_templates: claims.items().map(Claim::read).chain(own_claim).collect(),
            pod,
            ..Workload::default()
        };
        if self.whole {
            workload.validation = validation::of_template(found.block, claims);
        } else {
            if self.partial.holds(scope) != Fit::No {
                workload.validation.unjudged =
                    Some("its operator adds constraints or requests that are not judged");
            }
            workload.part.clone_from(&found.part);
            workload.operated = Some(Box::new(Operated {
                about: self.about.clone(),
                place: self.at.as_ref().and_then(|_| found.own_place()),
                is_unscaled: self.unscaled,
                count_field: field,
                brings_scheduler: self.scheduler.as_deref() == workload.pod.scheduler.as_deref(),
            }));
        }
        (workload, reason)
    }

    fn is_overridden(&self, scope: Scope<'_>) -> bool {
        let inherited = Scope {
            here: scope.node(self.inherits.as_ref()),
            ..scope
        };
        let paths = self.overridden_by.as_ref();
        self.fragment.holds(scope) != Fit::No
            || scope.find_any(paths).is_some()
            || inherited.find_any(paths).is_some()
    }
}

impl Match<'_> {
    /// Nothing, if the pods have no part of the object to themselves.
    fn own_place(&self) -> Option<Span> {
        let own = self.block.or(self.scope.here);
        (own.exists() && own.span() != self.head.root.get("spec").span()).then(|| own.place())
    }
}
