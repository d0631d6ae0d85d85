//! How many pods a workload has, once an autoscaler has had its say.

use super::Context;
use crate::manifest::catalog::{Catalog, Deployed};
use crate::manifest::lifetime::Phase;
use crate::manifest::pod::Number;
use crate::manifest::references::Target;
use crate::manifest::workload::{Form, Workload};
use crate::manifest::{Autoscaler, Body, Object};
use crate::source::Span;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale<'a> {
    /// The pods that must run at all times. Zero if that is not known.
    pub least: u64,
    /// Where `least` is stated.
    pub span: Span,
    /// The pods at an update: applying a stated `replicas` sets it, as far as an autoscaler lets it stand.
    pub at_update: u64,
    /// An autoscaler and its stated maximum.
    pub scaler: Option<(&'a Object, Option<Number>)>,
    /// It has no pods, and nothing will make any.
    pub idle: bool,
}

impl<'a> Scale<'a> {
    pub(super) fn new(deployed: Deployed<'a>, workload: &Workload, context: Context<'a>) -> Self {
        let meta = &deployed.object.meta;
        let stated = workload.count();
        let idle = stated == Some(0) || workload.suspended || workload.phase == Phase::Finished;
        let is_counted = !idle && matches!(workload.form, Form::Whole | Form::Custom);
        let least = if is_counted { stated.unwrap_or(0) } else { 0 };
        let fixed = Self {
            least,
            at_update: least,
            span: workload
                .replicas
                .map_or(meta.name.span, |replicas| replicas.span),
            scaler: None,
            idle,
        };
        if workload
            .operated
            .as_ref()
            .is_some_and(|own| own.is_unscaled)
        {
            return fixed;
        }
        let is_for_it = |body: &Body| {
            let Body::Autoscaler(scaler) = body else {
                return false;
            };
            meta.kind == scaler.target_kind.as_str()
                && scaler
                    .targets_builtin
                    .is_none_or(|builtin| builtin == workload.is_builtin)
        };
        let find = |catalog: &Catalog<'a>| {
            catalog.find_where(Target::Autoscaler, &meta.name, deployed, is_for_it)
        };
        let Some(object) = find(context.catalog) else {
            // One that may not be relied on could still scale it down to one pod.
            let least = if context.is_for_proof && find(context.everything).is_some() {
                least.min(1)
            } else {
                least
            };
            return Self { least, ..fixed };
        };
        let wakes_it = |scaler: &Autoscaler| {
            scaler.wakes && !workload.suspended && workload.phase != Phase::Finished
        };
        match &object.body {
            Body::Autoscaler(scaler)
                if (!idle || wakes_it(scaler))
                    && matches!(workload.form, Form::Whole | Form::Custom) =>
            {
                let least = scaler.min.count().unwrap_or(0);
                let most = scaler.max.and_then(Number::count).unwrap_or(u64::MAX);
                Self {
                    least,
                    at_update: workload
                        .replicas
                        .and(stated)
                        .map_or(least, |stated| stated.min(most).max(least)),
                    span: scaler.min.span,
                    scaler: Some((object, scaler.max)),
                    idle: false,
                }
            }
            _ => fixed,
        }
    }

    /// An autoscaler's maximum, where that is above `least`.
    pub(crate) fn most(&self) -> Option<(u64, Span)> {
        let max = self.scaler?.1?;
        max.count()
            .filter(|&most| most > self.least)
            .zip(Some(max.span))
    }
}
