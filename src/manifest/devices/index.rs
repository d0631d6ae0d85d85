//! Sorts devices into models that no claim in the input can tell apart, and evaluates each selector
//! once for each model.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::claim::{Alternative, DeviceClaim, DeviceClass};
use super::selector::{Answer, Names, Selector};
use super::{Attribute, Availability, Device, DeviceGroup};
use crate::fit::Fit;
use crate::manifest::catalog::{Catalog, Deployed};
use crate::manifest::references::Target;
use crate::manifest::{Body, Object, resources};
use crate::yaml::Text;

/// An attribute with more values than this, such as a serial number, is taken as unknown.
const MOST_VALUES: usize = 128;
/// Further sets are not counted, so a shortage in one is missed.
const MOST_SETS: usize = 64;

index_vec::define_index_type! {
    pub(crate) struct ModelId = u32;
}

pub(crate) type Answers = IndexVec<ModelId, Answer>;

#[derive(Default)]
pub(crate) struct DeviceIndex<'a> {
    /// Without claims, nothing else is filled in.
    pub has_claims: bool,
    pub models: IndexVec<ModelId, Device>,
    /// Those that some class or request selects.
    pub sets: Vec<ModelSet>,
    ids: FxHashMap<Device, ModelId>,
    names: Names<'a>,
    too_varied: FxHashSet<&'a str>,
    /// The attributes and capacities that each driver's devices have.
    fields: FxHashMap<&'a str, BTreeSet<&'a str>>,
    answers: FxHashMap<&'a str, Answers>,
    /// Extended resources that a DeviceClass serves.
    served: FxHashSet<&'a str>,
    /// How many workloads name each ResourceClaim, by its namespace and name.
    users: FxHashMap<(&'a str, &'a str), usize>,
}

/// The devices of some models, which are counted on a node as a resource is.
pub(crate) struct ModelSet {
    /// See [`resources::devices`].
    pub resource: String,
    pub models: FixedBitSet,
}

/// What one alternative of a request selects.
pub(crate) struct Selection<'a> {
    pub alternative: &'a Alternative,
    /// Its class's selectors and then its own, in the order in which they are evaluated.
    pub selectors: Vec<(&'a Text, &'a Answers)>,
    pub class: Option<(&'a Object, &'a DeviceClass)>,
    pub fits: IndexVec<ModelId, Fit>,
    /// The first selector that could not be evaluated on a device that it got to see.
    pub failure: Option<(&'a Text, ModelId, &'a Answer)>,
}

impl<'a> DeviceIndex<'a> {
    pub(crate) fn new(
        objects: impl Iterator<Item = Deployed<'a>>,
        groups: impl Iterator<Item = &'a DeviceGroup> + Clone,
        everything: &Catalog<'a>,
    ) -> Self {
        let mut index = Self::default();
        let mut claims = Vec::new();
        let mut expressions = FxHashSet::default();
        for deployed in objects {
            match &deployed.object.body {
                Body::DeviceClaim(claim) => {
                    claims.push((deployed, &**claim));
                    expressions.extend(
                        alternatives(claim)
                            .flat_map(|each| &each.selectors)
                            .map(Text::as_str),
                    );
                    claim
                        .constraints
                        .iter()
                        .for_each(|constraint| index.names.add(&constraint.attribute));
                }
                Body::DeviceClass(class) => {
                    expressions.extend(class.selectors.iter().map(Text::as_str));
                    index.served.extend(class.serves.as_deref());
                }
                Body::Workload(workload) => {
                    for reference in &workload.pod.device_claims {
                        *index
                            .users
                            .entry((deployed.namespace, &reference.name))
                            .or_default() += 1;
                    }
                }
                _ => {}
            }
        }
        if claims.is_empty() {
            return index;
        }
        index.has_claims = true;
        expressions
            .iter()
            .for_each(|expression| index.names.add(expression));
        index.add_models(groups);
        let evaluate = |expression| {
            let selector = Selector::new(expression);
            (
                expression,
                index
                    .models
                    .iter()
                    .map(|model| selector.answer(model))
                    .collect(),
            )
        };
        if !index.models.is_empty() {
            index.answers = expressions.into_par_iter().map(evaluate).collect();
            index.sets = index.selected_sets(&claims, everything);
        }
        index
    }

    fn add_models(&mut self, groups: impl Iterator<Item = &'a DeviceGroup> + Clone) {
        let mut values = FxHashMap::<&str, FxHashSet<&Attribute>>::default();
        for (name, value) in groups.clone().flat_map(|group| &group.device.attributes) {
            if self.names.may_read(name) {
                values.entry(name).or_default().insert(value);
            }
        }
        self.too_varied = values
            .into_iter()
            .filter(|(_, values)| values.len() > MOST_VALUES)
            .map(|(name, _)| name)
            .collect();
        for group in groups {
            let device = &group.device;
            self.fields.entry(&device.driver).or_default().extend(
                device
                    .attributes
                    .keys()
                    .chain(device.capacity.keys())
                    .map(String::as_str),
            );
            let model = self.reduced(device);
            self.ids
                .entry(model)
                .or_insert_with_key(|model| self.models.push(model.clone()));
        }
    }

    /// The device with only what the claims could read of it.
    fn reduced(&self, device: &Device) -> Device {
        let mut model = Device {
            driver: device.driver.clone(),
            availability: device.availability,
            ..Device::default()
        };
        for (name, value) in device
            .attributes
            .iter()
            .filter(|(name, _)| self.names.may_read(name))
        {
            let is_varied = self.too_varied.contains(name.as_str());
            model.attributes.insert(
                name.clone(),
                if is_varied {
                    Attribute::Unknown
                } else {
                    value.clone()
                },
            );
        }
        for (name, &quantity) in device
            .capacity
            .iter()
            .filter(|(name, _)| self.names.may_read(name))
        {
            model.capacity.insert(name.clone(), quantity);
        }
        model
    }

    /// Nothing, if the input has no claims.
    pub(crate) fn model_of(&self, device: &Device) -> Option<ModelId> {
        self.ids.get(&self.reduced(device)).copied()
    }

    fn selected_sets(
        &self,
        claims: &[(Deployed<'a>, &'a DeviceClaim)],
        everything: &Catalog<'a>,
    ) -> Vec<ModelSet> {
        let mut of_classes = Vec::new();
        let mut of_requests = Vec::new();
        for &(deployed, claim) in claims {
            let meta = &deployed.object.meta;
            for request in &claim.requests {
                let mut models = FixedBitSet::with_capacity(self.models.len());
                for alternative in &request.alternatives {
                    let selection = self.select(
                        alternative,
                        everything.find(Target::DeviceClass, &alternative.class, deployed),
                    );
                    models.union_with(&selection.possible());
                    if alternative.selectors.is_empty() {
                        of_classes.push((
                            format!("of class {}", alternative.class),
                            selection.possible(),
                        ));
                    }
                }
                let part = if claim.requests.len() > 1 {
                    format!("request {} of ", request.name)
                } else {
                    String::new()
                };
                of_requests.push((format!("for {part}{} {}", meta.kind, meta.name), models));
            }
        }
        let mut sets: Vec<ModelSet> = Vec::new();
        for (description, models) in of_classes.into_iter().chain(of_requests) {
            if sets.len() == MOST_SETS
                || models.is_clear()
                || sets.iter().any(|set| set.models == models)
            {
                continue;
            }
            // Claims in two namespaces may have one name.
            let mut resource = resources::devices(&description);
            if sets.iter().any(|set| set.resource == resource) {
                resource = format!("{resource} ({})", sets.len() + 1);
            }
            sets.push(ModelSet { resource, models });
        }
        sets
    }

    /// Where `class` is not to be seen, any device may be of it.
    pub(crate) fn select<'s>(
        &'s self,
        alternative: &'s Alternative,
        class: Option<&'s Object>,
    ) -> Selection<'s> {
        let class = class.and_then(|object| match &object.body {
            Body::DeviceClass(class) => Some((object, &**class)),
            _ => None,
        });
        let expressions = class
            .iter()
            .flat_map(|(_, class)| &class.selectors)
            .chain(&alternative.selectors);
        let selectors: Vec<_> = expressions
            .filter_map(|text| Some((text, self.answers.get(text.as_str())?)))
            .collect();
        let mut selection = Selection {
            alternative,
            selectors,
            class,
            fits: IndexVec::new(),
            failure: None,
        };
        for (model, device) in self.models.iter_enumerated() {
            let first_other = selection
                .selectors
                .iter()
                .find(|(_, answers)| answers[model] != Answer::Passes);
            let fit = match first_other {
                None if class.is_some() && device.availability == Availability::Exclusive => {
                    Fit::Yes
                }
                None => Fit::Unknown,
                Some((_, answers)) if answers[model] == Answer::Fails => Fit::No,
                Some(&(text, answers)) => {
                    selection
                        .failure
                        .get_or_insert((text, model, &answers[model]));
                    Fit::Unknown
                }
            };
            selection.fits.push(fit);
        }
        selection
    }

    /// Whether devices may stand in for a resource that a container asks for.
    pub(crate) fn serves(&self, resource: &str) -> bool {
        self.served.contains(resource)
            || resource.starts_with("deviceclass.resource.kubernetes.io/")
    }

    pub(crate) fn fields_of(&self, driver: &str) -> impl Iterator<Item = &'a str> + Clone {
        self.fields.get(driver).into_iter().flatten().copied()
    }

    pub(crate) fn has_one_user(&self, namespace: &str, claim: &str) -> bool {
        self.users.get(&(namespace, claim)) == Some(&1)
    }
}

fn alternatives(claim: &DeviceClaim) -> impl Iterator<Item = &Alternative> {
    claim
        .requests
        .iter()
        .flat_map(|request| &request.alternatives)
}

impl Selection<'_> {
    pub(crate) fn possible(&self) -> FixedBitSet {
        let mut models = FixedBitSet::with_capacity(self.fits.len());
        models.extend(
            self.fits
                .iter_enumerated()
                .filter(|&(_, &fit)| fit != Fit::No)
                .map(|(model, _)| model.index()),
        );
        models
    }
}
