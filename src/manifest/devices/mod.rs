//! Dynamic Resource Allocation: the devices that drivers publish, and the claims that select them.

pub(crate) mod claim;
pub(crate) mod index;
pub(crate) mod selector;
pub(crate) mod slice;

use std::collections::BTreeMap;
use std::fmt;

use super::features::{self, Feature};
use super::quantity::Quantity;
use super::{Head, resources};
use crate::source::Span;
use crate::yaml::{Kind, Node};

/// A device without its name. An attribute or capacity in the driver's own domain has no prefix.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Device {
    pub driver: String,
    pub attributes: BTreeMap<String, Attribute>,
    pub capacity: BTreeMap<String, Quantity>,
    pub availability: Availability,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Attribute {
    Bool(bool),
    Int(i64),
    String(String),
    Version(String),
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Availability {
    /// Any one request that selects it gets it.
    #[default]
    Exclusive,
    /// Its taints, counters or binding conditions may keep it from a request.
    Conditional,
    /// Several requests may get it, as far as its capacity goes.
    Shareable,
}

/// Equal devices in one place.
#[derive(Clone, Debug)]
pub(crate) struct DeviceGroup {
    pub device: Device,
    pub count: u64,
    pub span: Span,
}

impl DeviceGroup {
    /// A device of a ResourceSlice, or an entry of a pool file, which may leave out a value's type.
    pub(crate) fn read(driver: &str, written: Node<'_>) -> Self {
        // Up to v1beta1, the fields are one level down.
        let fields = written.get("basic").or(written);
        let mut device = Device {
            driver: driver.to_owned(),
            ..Device::default()
        };
        for entry in fields.get("attributes").entries() {
            device.attributes.insert(
                device.short_name(entry.name()).to_owned(),
                Attribute::read(entry),
            );
        }
        for entry in fields.get("capacity").entries() {
            if let Some(quantity) = resources::quantity(entry.get("value").or(entry)) {
                device
                    .capacity
                    .insert(device.short_name(entry.name()).to_owned(), quantity);
            }
        }
        let has_conditions = ["taints", "consumesCounters", "bindingConditions"]
            .iter()
            .any(|field| fields.get(field).items().next().is_some());
        if fields.get("allowMultipleAllocations").is_true() {
            device.availability = Availability::Shareable;
        } else if has_conditions || fields.get("conditional").is_true() {
            device.availability = Availability::Conditional;
        }
        let count = written
            .get("count")
            .integer()
            .and_then(|count| u32::try_from(count).ok());
        Self {
            device,
            count: count.unwrap_or(1).into(),
            span: written
                .get("name")
                .or(written.get("driver"))
                .or(written)
                .place(),
        }
    }
}

impl Device {
    pub(crate) fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.get(self.short_name(name))
    }

    fn short_name<'n>(&self, name: &'n str) -> &'n str {
        match name.split_once('/') {
            Some((domain, id)) if domain == self.driver => id,
            _ => name,
        }
    }
}

impl Attribute {
    fn read(written: Node<'_>) -> Self {
        let typed = written.entries().next();
        let value = typed.unwrap_or(written);
        let kind = match (typed, value.kind()) {
            (Some(typed), _) => typed.name(),
            (None, Kind::Integer) => "int",
            (None, _) if value.boolean().is_some() => "bool",
            (None, _) => "string",
        };
        let known = match kind {
            _ if value.is_placeholder() || !value.exists() => None,
            "bool" => value.boolean().map(Self::Bool),
            "int" => value
                .integer()
                .and_then(|number| number.try_into().ok())
                .map(Self::Int),
            "string" => value.str().map(|text| Self::String(text.to_owned())),
            "version" => value.str().map(|text| Self::Version(text.to_owned())),
            _ => None,
        };
        known.unwrap_or(Self::Unknown)
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::String(text) => write!(f, "{text:?}"),
            Self::Version(text) => f.write_str(text),
            Self::Unknown => f.write_str("an unknown value"),
        }
    }
}

/// The version of `resource.k8s.io` that an object is written in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ApiVersion {
    pub feature: &'static Feature,
    pub span: Span,
}

impl ApiVersion {
    fn of(head: Head<'_>) -> Option<Self> {
        let feature = features::DEVICE_APIS
            .into_iter()
            .find(|api| api.name == head.api_version)?;
        Some(Self {
            feature,
            span: head.root.get("apiVersion").place(),
        })
    }
}
