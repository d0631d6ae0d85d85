//! A workload as it is likely to be deployed, where that is more than its text proves.

use super::workload::Workload;
use super::{Body, Head, Object};
use crate::source::Span;

/// It takes the workload's place where likely outcomes are judged, and so gives warnings at most.
#[derive(Debug)]
pub(crate) struct Assumed {
    pub object: Object,
    /// Why what follows from it is no error.
    pub reason: &'static str,
    pub parameters: Vec<ParameterUse>,
}

/// A place where an OpenShift Template's parameter was given its default.
#[derive(Clone, Debug)]
pub(crate) struct ParameterUse {
    pub name: String,
    pub used: Span,
    pub default: Span,
}

impl Assumed {
    pub(super) const ALL_PODS: &str = "It may make do with fewer pods, so this is only a warning.";
    pub(super) const OPERATOR_DEFAULTS: &str = "The operator's configuration can change what it adds to the pod, so this is only a warning.";
    pub(super) const PARAMETERS: &str =
        "`oc process` can give the Template's parameters other values, so this is only a warning.";

    pub(super) fn new(head: Head<'_>, workload: Workload, reason: &'static str) -> Box<Self> {
        Box::new(Self {
            object: Object {
                meta: head.meta(),
                body: Body::Workload(Box::new(workload)),
            },
            reason,
            parameters: Vec::new(),
        })
    }
}

impl Object {
    pub(crate) fn assumed(&self) -> Option<&Assumed> {
        self.workload()?.assumed.as_deref()
    }

    /// The object as it is likely to be deployed.
    pub(crate) fn likely(&self) -> &Self {
        self.assumed()
            .map_or(self, |assumed| assumed.object.likely())
    }
}
