//! The bounds that a namespace's LimitRanges put on containers, pods and claims.

use super::sizes::{Side, Total};
use super::{Admitted, Context};
use crate::manifest::catalog::Deployed;
use crate::manifest::pod::Container;
use crate::manifest::policy::{LimitRange, Limits};
use crate::manifest::quantity::Quantity;
use crate::manifest::references::Target;
use crate::manifest::resources::{self, Amount};
use crate::manifest::workload::{Form, Workload};
use crate::manifest::{Body, Object};

pub(crate) struct Breach<'a> {
    pub range: &'a Object,
    pub bound: &'a Amount,
    pub kind: Bound,
    /// Nothing for the pod as a whole.
    pub container: Option<&'a Container>,
    pub side: Side,
    /// Nothing if the fault is that the figure is missing.
    pub total: Option<Total<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bound {
    Min,
    Max,
    Ratio,
}

/// A pod that is not all there may state what a LimitRange would otherwise fill in, so it gets none.
pub(super) fn applying<'a>(
    deployed: Deployed<'a>,
    workload: &Workload,
    context: Context<'a>,
) -> Vec<(&'a Object, &'a LimitRange)> {
    let range = |object: &'a Object| match &object.body {
        Body::LimitRange(range) if workload.form == Form::Whole => Some((object, range)),
        _ => None,
    };
    context
        .catalog
        .all(Target::LimitRange, deployed)
        .into_iter()
        .filter_map(range)
        .collect()
}

/// Whether two LimitRanges have defaults for one resource. Kubernetes does not say which then wins.
pub(crate) fn defaults_compete(ranges: &[(&Object, &LimitRange)], resource: &str) -> bool {
    let has_default = |limits: &Limits| {
        [
            &limits.default,
            &limits.default_request,
            &limits.max,
            &limits.min,
        ]
        .iter()
        .any(|list| resources::find(list, resource).is_some())
    };
    ranges
        .iter()
        .filter(|(_, range)| range.on("Container").any(has_default))
        .count()
        > 1
}

pub(crate) fn breaches<'a>(admitted: &Admitted<'a>) -> Vec<Breach<'a>> {
    let sizes = &admitted.sizes;
    let mut found = Vec::new();
    for &(range, limits) in &admitted.limit_ranges {
        for (container, figures) in sizes
            .containers
            .iter()
            .filter(|(container, _)| !container.resources.open)
        {
            let total = |side, resource| {
                figures
                    .get(side, resource)
                    .map(|figure| Total::of(figure.resource, vec![figure]))
            };
            found.extend(
                limits
                    .on("Container")
                    .flat_map(|limits| check(range, limits, Some(container), total)),
            );
        }
        if admitted
            .pod
            .containers
            .iter()
            .all(|container| !container.resources.open)
        {
            found.extend(limits.on("Pod").flat_map(|limits| {
                check(range, limits, None, |side, resource| {
                    sizes.of_pod(side, resource)
                })
            }));
        }
    }
    found
}

fn check<'a>(
    range: &'a Object,
    limits: &'a Limits,
    container: Option<&'a Container>,
    total: impl Fn(Side, &'a str) -> Option<Total<'a>>,
) -> Vec<Breach<'a>> {
    let lists = [
        (Bound::Min, &limits.min),
        (Bound::Max, &limits.max),
        (Bound::Ratio, &limits.max_ratio),
    ];
    let breach = |(kind, bound): (Bound, &'a Amount)| {
        let request = total(Side::Request, &bound.resource);
        let limit = total(Side::Limit, &bound.resource);
        if !request.iter().chain(&limit).all(Total::is_exact) {
            return None;
        }
        let quantity = |total: &Option<Total<'_>>| total.as_ref().map(|total| total.quantity);
        let side = offending_side(kind, bound.quantity?, quantity(&request), quantity(&limit))?;
        Some(Breach {
            range,
            bound,
            kind,
            container,
            side,
            total: if side == Side::Request {
                request
            } else {
                limit
            },
        })
    };
    lists
        .into_iter()
        .flat_map(|(kind, list)| list.iter().map(move |bound| (kind, bound)))
        .filter_map(breach)
        .collect()
}

fn offending_side(
    kind: Bound,
    bound: Quantity,
    request: Option<Quantity>,
    limit: Option<Quantity>,
) -> Option<Side> {
    let millis = |quantity: Option<Quantity>| quantity.unwrap_or_default().millis();
    match kind {
        Bound::Min if request.is_none_or(|request| request < bound) => Some(Side::Request),
        Bound::Min => limit
            .is_some_and(|limit| limit < bound)
            .then_some(Side::Limit),
        Bound::Max if request.is_some_and(|request| request > bound) => Some(Side::Request),
        Bound::Max => limit
            .is_none_or(|limit| limit > bound)
            .then_some(Side::Limit),
        Bound::Ratio if millis(request) == 0 => Some(Side::Request),
        Bound::Ratio => (millis(limit) == 0
            || millis(limit) * 1000 > bound.millis().saturating_mul(millis(request)))
        .then_some(Side::Limit),
    }
}
