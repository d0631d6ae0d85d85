//! DeviceClasses, ResourceClaims and their templates, and a pod's references to them.

use super::ApiVersion;
use crate::manifest::references::Target;
use crate::manifest::{Head, names};
use crate::source::Span;
use crate::yaml::{Node, Text};

/// The most devices that the scheduler gives one claim.
pub(crate) const MOST_DEVICES: u64 = 32;

#[derive(Debug, Default)]
pub(crate) struct DeviceClass {
    pub api: Option<ApiVersion>,
    /// CEL expressions, all of which a device must pass.
    pub selectors: Vec<Text>,
    /// The extended resource that its devices can stand in for.
    pub serves: Option<Text>,
}

/// A ResourceClaim, or what a ResourceClaimTemplate makes for each pod.
#[derive(Debug)]
pub(crate) struct DeviceClaim {
    pub api: Option<ApiVersion>,
    pub target: Target,
    pub requests: Vec<Request>,
    pub constraints: Vec<MatchAttribute>,
    /// Where it first uses `firstAvailable`.
    pub first_available: Option<Span>,
    /// Why more than `requests` and `constraints` decides whether it is met.
    pub unjudged: Option<&'static str>,
}

#[derive(Debug)]
pub(crate) struct Request {
    pub name: Text,
    /// The one under `exactly`, or those under `firstAvailable`.
    pub alternatives: Vec<Alternative>,
}

#[derive(Debug)]
pub(crate) struct Alternative {
    /// As constraints refer to it: `request` or `request/subrequest`.
    pub name: String,
    pub class: Text,
    pub selectors: Vec<Text>,
    pub amount: Amount,
    /// Where the amount is stated, or else the request's name.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Amount {
    Exactly(u64),
    /// Every device that the node has and the selectors pass, and at least one.
    All,
}

/// All devices of some requests must have the same value of an attribute.
#[derive(Debug)]
pub(crate) struct MatchAttribute {
    pub attribute: Text,
    /// With none, it is for all.
    requests: Vec<Text>,
}

/// An entry of a pod's `resourceClaims`.
#[derive(Debug)]
pub(crate) struct ClaimReference {
    pub target: Target,
    pub name: Text,
}

impl DeviceClass {
    pub(crate) fn read(head: Head<'_>) -> Self {
        let spec = head.root.get("spec");
        Self {
            api: ApiVersion::of(head),
            selectors: selectors(spec),
            serves: spec.get("extendedResourceName").text(),
        }
    }
}

fn selectors(owner: Node<'_>) -> Vec<Text> {
    let written = owner.get("selectors");
    if written.is_placeholder() {
        return vec![written.text_or_empty()];
    }
    written
        .items()
        .map(|selector| selector.at("cel.expression").text_or_empty())
        .collect()
}

impl DeviceClaim {
    pub(crate) fn read(head: Head<'_>) -> Self {
        let is_template = head.kind == "ResourceClaimTemplate";
        let devices = head.root.at(if is_template {
            "spec.spec.devices"
        } else {
            "spec.devices"
        });
        let mut claim = Self {
            api: ApiVersion::of(head),
            target: if is_template {
                Target::ResourceClaimTemplate
            } else {
                Target::ResourceClaim
            },
            requests: Vec::new(),
            constraints: Vec::new(),
            first_available: None,
            unjudged: None,
        };
        if head.root.at("status.allocation").exists() {
            claim.unjudged = Some("its ResourceClaim has its devices already");
            return claim;
        }
        claim.expect_only(devices, &["requests", "constraints", "config"]);
        if devices.get("requests").items().next().is_none() {
            claim.unjudged = Some(UNREAD);
        }
        // Before v1beta2, what is now under `exactly` stood in the request itself.
        let is_flat = matches!(
            head.api_version,
            "resource.k8s.io/v1alpha3" | "resource.k8s.io/v1beta1"
        );
        for request in devices.get("requests").items() {
            claim.add_request(request, is_flat);
        }
        for constraint in devices.get("constraints").items() {
            claim.add_constraint(constraint);
        }
        claim
    }

    fn add_request(&mut self, written: Node<'_>, is_flat: bool) {
        let name = written.get("name").text_or_empty();
        if !names::is_dns_label(&name) || self.requests.iter().any(|other| other.name == name) {
            self.unjudged = Some(UNREAD);
        }
        let list = written.get("firstAvailable");
        let mut alternatives = Vec::new();
        if list.exists() {
            self.first_available.get_or_insert(list.key().span());
            self.expect_only(written, &["name", "firstAvailable"]);
            for item in list.items() {
                let own = item.get("name").text_or_empty();
                alternatives.push(self.alternative(item, format!("{name}/{own}"), own.span));
            }
        } else if is_flat {
            alternatives.push(self.alternative(written, name.to_string(), name.span));
        } else {
            self.expect_only(written, &["name", "exactly"]);
            alternatives.push(self.alternative(
                written.get("exactly"),
                name.to_string(),
                name.span,
            ));
        }
        // A request that is left out can only make the claim easier to meet.
        match alternatives.into_iter().collect::<Option<Vec<_>>>() {
            Some(alternatives) if !alternatives.is_empty() => {
                self.requests.push(Request { name, alternatives })
            }
            _ => self.unjudged = Some(UNREAD),
        }
    }

    fn alternative(&mut self, written: Node<'_>, name: String, span: Span) -> Option<Alternative> {
        self.expect_only(
            written,
            &[
                "name",
                "deviceClassName",
                "selectors",
                "allocationMode",
                "count",
                "adminAccess",
                "tolerations",
            ],
        );
        // Such a request also gets devices that are in use.
        if written.get("adminAccess").is_true() {
            return None;
        }
        let mode = written.get("allocationMode");
        let count = written.get("count");
        let amount = match mode.str().unwrap_or("ExactCount") {
            "All" if !count.exists() => Amount::All,
            "ExactCount" if !count.exists() => Amount::Exactly(1),
            "ExactCount" => Amount::Exactly(u64::try_from(count.integer()?).ok()?.max(1)),
            _ => return None,
        };
        Some(Alternative {
            name,
            class: written.get("deviceClassName").text()?,
            selectors: selectors(written),
            amount,
            span: count.or(mode).present().map_or(span, Node::span),
        })
    }

    fn add_constraint(&mut self, written: Node<'_>) {
        self.expect_only(written, &["requests", "matchAttribute"]);
        let attribute = written.get("matchAttribute").text_or_empty();
        let constraint = MatchAttribute {
            attribute,
            requests: written.get("requests").texts(),
        };
        let alternatives = self
            .requests
            .iter()
            .flat_map(|request| &request.alternatives);
        let exists = |name: &Text| {
            alternatives
                .clone()
                .any(|alternative| alternative.is_called(name))
        };
        let is_qualified = constraint
            .attribute
            .known()
            .is_some_and(|name| name.contains('/'));
        if is_qualified && constraint.requests.iter().all(exists) {
            self.constraints.push(constraint);
        } else {
            self.unjudged = Some(UNREAD);
        }
    }

    fn expect_only(&mut self, written: Node<'_>, fields: &[&str]) {
        if written.is_placeholder()
            || written
                .entries()
                .any(|entry| !fields.contains(&entry.name()))
        {
            self.unjudged = Some(UNREAD);
        }
    }
}

const UNREAD: &str = "a device claim has a field or a value that podlint does not judge";

impl Alternative {
    fn is_called(&self, name: &str) -> bool {
        self.name == name || self.name.split('/').next() == Some(name)
    }
}

impl Amount {
    pub(crate) fn least(self) -> u64 {
        match self {
            Self::Exactly(count) => count,
            Self::All => 1,
        }
    }
}

impl MatchAttribute {
    pub(crate) fn applies_to(&self, alternative: &Alternative) -> bool {
        self.requests.is_empty() || self.requests.iter().any(|name| alternative.is_called(name))
    }
}

impl ClaimReference {
    pub(crate) fn list(written: Node<'_>) -> Vec<Self> {
        let read = |entry: Node<'_>| {
            // Up to 1.30, the name is one level down.
            let entry = entry.get("source").or(entry);
            match entry.get("resourceClaimName").text() {
                Some(name) => Some(Self {
                    target: Target::ResourceClaim,
                    name,
                }),
                None => Some(Self {
                    target: Target::ResourceClaimTemplate,
                    name: entry.get("resourceClaimTemplateName").text()?,
                }),
            }
        };
        written.items().filter_map(read).collect()
    }
}
