//! What a pod requests and is limited to, and where each figure came from.

use crate::manifest::Object;
use crate::manifest::pod::{Container, Pod, Role};
use crate::manifest::policy::LimitRange;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::{self, Amount, Basis, Resources};
use crate::source::Span;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Figure<'a> {
    pub resource: &'a str,
    /// Nothing for a placeholder.
    pub quantity: Option<Quantity>,
    pub span: Span,
    /// Nothing for the pod as a whole.
    pub container: Option<&'a Container>,
    pub origin: Origin<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin<'a> {
    Stated,
    /// A request that was taken from the limit.
    Limit,
    LimitRange(&'a Object),
    /// A pod's figure that was taken from its containers.
    Containers,
    Overhead,
    OperatorDefault,
    /// An operator works it out from a field of its own.
    Derived,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Request,
    Limit,
}

#[derive(Debug, Default)]
pub(crate) struct Figures<'a> {
    pub requests: Vec<Figure<'a>>,
    pub limits: Vec<Figure<'a>>,
}

/// A sum, which is a lower bound if a part is a placeholder.
#[derive(Clone, Debug)]
pub(crate) struct Total<'a> {
    pub resource: &'a str,
    pub quantity: Quantity,
    pub parts: Vec<Figure<'a>>,
}

#[derive(Debug)]
pub(crate) struct Sizes<'a> {
    pub containers: Vec<(&'a Container, Figures<'a>)>,
    pub pod: Figures<'a>,
    overhead: &'a [Amount],
    /// What the scheduler looks for on a node: every request above zero.
    pub requests: Vec<Total<'a>>,
}

/// Two figures that the API server refuses together: `greater` may not exceed `bound`, or must equal it.
pub(crate) struct Clash<'a> {
    pub greater: Total<'a>,
    pub side: Side,
    pub bound: Figure<'a>,
    pub bound_side: Side,
}

impl<'a> Figure<'a> {
    fn new(amount: &'a Amount, container: Option<&'a Container>, origin: Origin<'a>) -> Self {
        Self {
            resource: &amount.resource,
            quantity: amount.quantity,
            span: amount.text.span,
            container,
            origin: match amount.basis {
                Basis::Stated => origin,
                Basis::OperatorDefault => Origin::OperatorDefault,
                Basis::Derived => Origin::Derived,
            },
        }
    }

    pub(crate) fn limit_range(&self) -> Option<&'a Object> {
        match self.origin {
            Origin::LimitRange(object) => Some(object),
            _ => None,
        }
    }
}

impl<'a> Figures<'a> {
    fn stated(resources: &'a Resources, container: Option<&'a Container>) -> Self {
        let list = |amounts: &'a [Amount]| {
            amounts
                .iter()
                .map(|amount| Figure::new(amount, container, Origin::Stated))
                .collect()
        };
        Self {
            requests: list(&resources.requests),
            limits: list(&resources.limits),
        }
    }

    pub(crate) fn side(&self, side: Side) -> &[Figure<'a>] {
        if side == Side::Request {
            &self.requests
        } else {
            &self.limits
        }
    }

    pub(crate) fn get(&self, side: Side, resource: &str) -> Option<Figure<'a>> {
        self.side(side)
            .iter()
            .find(|figure| figure.resource == resource)
            .copied()
    }

    fn default_to(&mut self, side: Side, figure: Figure<'a>) {
        if self.get(side, figure.resource).is_none() {
            (if side == Side::Request {
                &mut self.requests
            } else {
                &mut self.limits
            })
            .push(figure);
        }
    }

    fn request_limits(&mut self) {
        for limit in self.limits.clone() {
            self.default_to(
                Side::Request,
                Figure {
                    origin: Origin::Limit,
                    ..limit
                },
            );
        }
    }
}

impl<'a> Total<'a> {
    pub(crate) fn of(resource: &'a str, parts: Vec<Figure<'a>>) -> Self {
        Self {
            resource,
            quantity: parts.iter().filter_map(|part| part.quantity).sum(),
            parts,
        }
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.parts.iter().all(|part| part.quantity.is_some())
    }
}

impl<'a> Sizes<'a> {
    /// The API server fills in its own defaults first, and a LimitRange's after them.
    pub(crate) fn new(
        pod: &'a Pod,
        limit_ranges: &[(&'a Object, &'a LimitRange)],
        overhead: &'a [Amount],
    ) -> Self {
        let size = |container: &'a Container| {
            let mut figures = Figures::stated(&container.resources, Some(container));
            if !container.resources.open {
                figures.request_limits();
            }
            (container, figures)
        };
        let containers = pod.containers.iter().map(size).collect();
        let mut sizes = Self {
            containers,
            pod: Figures::stated(&pod.resources, None),
            overhead,
            requests: Vec::new(),
        };
        sizes.default_pod_level();
        for &(object, range) in limit_ranges {
            sizes.default_containers(object, range);
        }
        let totals = sizes
            .resources()
            .into_iter()
            .filter_map(|resource| sizes.with_overhead(Side::Request, resource));
        let scheduled = |total: Total<'a>| Total {
            quantity: total.quantity.as_scheduled(total.resource),
            ..total
        };
        sizes.requests = totals
            .map(scheduled)
            .filter(|total| total.quantity > Quantity::ZERO)
            .collect();
        sizes
    }

    fn default_pod_level(&mut self) {
        if self.pod.requests.is_empty() && self.pod.limits.is_empty() {
            return;
        }
        let from_containers = |sizes: &Self, side, resource| {
            let total = sizes.of_containers(side, resource)?;
            let quantity = total.is_exact().then_some(total.quantity);
            Some(Figure {
                quantity,
                container: None,
                origin: Origin::Containers,
                ..*total.parts.first()?
            })
        };
        for resource in self
            .resources()
            .into_iter()
            .filter(|resource| resources::is_huge_pages(resource))
        {
            if let (None, Some(figure)) = (
                self.pod.get(Side::Request, resource),
                from_containers(self, Side::Limit, resource),
            ) {
                self.pod.default_to(Side::Limit, figure);
            }
        }
        if !self.pod.limits.is_empty() {
            for figure in ["cpu", "memory"]
                .map(|resource| from_containers(self, Side::Request, resource))
                .into_iter()
                .flatten()
            {
                self.pod.default_to(Side::Request, figure);
            }
            self.pod.request_limits();
        }
    }

    /// A LimitRange has defaults of its own: `max` for the limit, and the limit or else `min` for the request.
    fn default_containers(&mut self, object: &'a Object, range: &'a LimitRange) {
        for limits in range.on("Container") {
            for (container, figures) in self
                .containers
                .iter_mut()
                .filter(|(container, _)| !container.resources.open)
            {
                let figure =
                    |amount| Figure::new(amount, Some(container), Origin::LimitRange(object));
                let default_limits = limits.default.iter().chain(&limits.max);
                default_limits
                    .clone()
                    .for_each(|amount| figures.default_to(Side::Limit, figure(amount)));
                let default_requests = limits
                    .default_request
                    .iter()
                    .chain(default_limits)
                    .chain(&limits.min);
                default_requests
                    .for_each(|amount| figures.default_to(Side::Request, figure(amount)));
            }
        }
    }

    fn resources(&self) -> Vec<&'a str> {
        let figures = self
            .containers
            .iter()
            .map(|(_, figures)| figures)
            .chain([&self.pod]);
        let named = figures
            .flat_map(|figures| figures.requests.iter().chain(&figures.limits))
            .map(|figure| figure.resource);
        let mut resources: Vec<_> = named
            .chain(self.overhead.iter().map(|amount| amount.resource.as_str()))
            .collect();
        resources.sort_by_key(|&resource| (resource != "cpu", resource != "memory", resource));
        resources.dedup();
        resources
    }

    /// The most that runs at once: an init container beside the sidecars before it, or all that stay running.
    pub(crate) fn of_containers(&self, side: Side, resource: &'a str) -> Option<Total<'a>> {
        let mut running = Vec::new();
        let mut sum = Quantity::ZERO;
        let mut peak: Option<(Quantity, usize, Figure<'a>)> = None;
        for (container, figures) in &self.containers {
            let Some(figure) = figures.get(side, resource) else {
                continue;
            };
            let together = sum + figure.quantity.unwrap_or_default();
            if container.role != Role::Init {
                running.push(figure);
                sum = together;
            } else if peak.is_none_or(|(most, ..)| together > most) {
                peak = Some((together, running.len(), figure));
            }
        }
        if let Some((_, sidecars, init)) =
            peak.filter(|&(most, ..)| most > sum || running.is_empty())
        {
            running.truncate(sidecars);
            running.push(init);
        }
        (!running.is_empty()).then(|| Total::of(resource, running))
    }

    pub(crate) fn of_pod(&self, side: Side, resource: &'a str) -> Option<Total<'a>> {
        let own = self
            .pod
            .get(side, resource)
            .map(|figure| Total::of(resource, vec![figure]));
        own.or_else(|| self.of_containers(side, resource))
    }

    /// Overhead adds to a limit only where there is one.
    pub(crate) fn with_overhead(&self, side: Side, resource: &'a str) -> Option<Total<'a>> {
        let total = self.of_pod(side, resource);
        let counts = side == Side::Request
            || total
                .as_ref()
                .is_some_and(|total| total.quantity > Quantity::ZERO);
        let overhead = match resources::find(self.overhead, resource) {
            Some(overhead) if counts => overhead,
            _ => return total,
        };
        let mut parts = total.map(|total| total.parts).unwrap_or_default();
        parts.push(Figure::new(overhead, None, Origin::Overhead));
        Some(Total::of(resource, parts))
    }

    pub(crate) fn clashes(&self) -> Vec<Clash<'a>> {
        let mut found = Vec::new();
        let mut compare =
            |greater: Option<Total<'a>>, side, bound: Figure<'a>, bound_side, must_equal: bool| {
                let breaks = |total: &Total<'_>| {
                    bound.quantity.is_some_and(|most| {
                        total.quantity > most
                            || (must_equal && total.is_exact() && total.quantity != most)
                    })
                };
                found.extend(greater.filter(breaks).map(|greater| Clash {
                    greater,
                    side,
                    bound,
                    bound_side,
                }));
            };
        let alone = |figure: Option<Figure<'a>>| {
            figure.map(|figure| Total::of(figure.resource, vec![figure]))
        };
        for figures in self
            .containers
            .iter()
            .map(|(_, figures)| figures)
            .chain([&self.pod])
        {
            for &limit in &figures.limits {
                let request = alone(figures.get(Side::Request, limit.resource));
                compare(
                    request,
                    Side::Request,
                    limit,
                    Side::Limit,
                    !resources::can_overcommit(limit.resource),
                );
            }
        }
        for &request in &self.pod.requests {
            compare(
                self.of_containers(Side::Request, request.resource),
                Side::Request,
                request,
                Side::Request,
                false,
            );
        }
        for &limit in &self.pod.limits {
            for (_, figures) in self
                .containers
                .iter()
                .filter(|(container, _)| container.role == Role::Main)
            {
                compare(
                    alone(figures.get(Side::Limit, limit.resource)),
                    Side::Limit,
                    limit,
                    Side::Limit,
                    false,
                );
            }
        }
        found
    }
}

impl Clash<'_> {
    pub(crate) fn limit_range(&self) -> Option<&Object> {
        self.greater
            .parts
            .iter()
            .chain([&self.bound])
            .find_map(Figure::limit_range)
    }
}
