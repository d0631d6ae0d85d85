//! Environment variables, and the downward API that volumes share with them.

use super::formats::{
    ANNOTATION_KEY, DATA_KEY, Format, NAME_PREFIX, PLAIN_VARIABLE_NAME, SUBDOMAIN, VARIABLE_NAME,
};
use super::{Validator, is_set, string};
use crate::manifest::features::{Condition, RELAXED_VARIABLE_NAMES};
use crate::manifest::quantity::Quantity;
use crate::manifest::{names, resources};
use crate::yaml::Node;

const SOURCES: [&str; 5] = [
    "fieldRef",
    "resourceFieldRef",
    "configMapKeyRef",
    "secretKeyRef",
    "fileKeyRef",
];

pub(super) const FIELDS_FOR_VOLUMES: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.annotations",
];
const FIELDS_FOR_VARIABLES: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

const CONTAINER_RESOURCE: &Format = &Format {
    name: "resource here",
    rule: "Write `limits.` or `requests.`, and then cpu, memory, ephemeral-storage or a size of huge pages.",
    accepts: |text| {
        let resource = text
            .strip_prefix("limits.")
            .or(text.strip_prefix("requests."));
        resource.is_some_and(|name| {
            resources::OF_CONTAINERS.contains(&name) || resources::is_huge_pages(name)
        })
    },
};

impl Validator {
    pub(super) fn variable(&mut self, variable: Node<'_>) {
        let name = self.required(variable, "name");
        self.variable_name(name);
        let from = variable.get("valueFrom");
        if !from.exists() {
            return;
        }
        self.exactly_one(from, &SOURCES);
        if is_set(variable.get("value")) && !variable.get("value").is_placeholder() {
            self.forbidden(variable.get("value"), "beside `valueFrom`");
        }
        for source in from.entries().filter(|source| source.exists()) {
            match source.name() {
                "fieldRef" => self.field_reference(source, FIELDS_FOR_VARIABLES),
                "resourceFieldRef" => self.resource_reference(source),
                "configMapKeyRef" | "secretKeyRef" => {
                    self.required_format(source, "name", SUBDOMAIN);
                    self.required_format(source, "key", DATA_KEY);
                }
                "fileKeyRef" => self.found.unjudged = Some("a variable comes from a file"),
                _ => {}
            }
        }
    }

    /// An item of `envFrom`.
    pub(super) fn variable_source(&mut self, source: Node<'_>) {
        const REFERENCES: [&str; 2] = ["configMapRef", "secretRef"];
        self.variable_name(source.get("prefix"));
        self.exactly_one(source, &REFERENCES);
        for reference in REFERENCES
            .iter()
            .filter_map(|field| source.get(field).present())
        {
            self.required_format(reference, "name", NAME_PREFIX);
        }
    }

    fn variable_name(&mut self, name: Node<'_>) {
        match name.str() {
            Some(text) if (PLAIN_VARIABLE_NAME.accepts)(text) => {}
            Some(text) if (VARIABLE_NAME.accepts)(text) => self
                .under(Condition::Unless(RELAXED_VARIABLE_NAMES), |this| {
                    this.format(name, PLAIN_VARIABLE_NAME)
                }),
            _ => self.format(name, VARIABLE_NAME),
        }
    }

    pub(super) fn field_reference(&mut self, reference: Node<'_>, allowed: &[&str]) {
        self.one_of(reference.get("apiVersion"), &["", "v1"]);
        let path = self.required(reference, "fieldPath");
        let Some(text) = string(path) else { return };
        let is_valid = match text
            .strip_suffix("']")
            .and_then(|rest| rest.split_once("['"))
        {
            Some(("metadata.labels", key)) => names::is_label_key(key),
            Some(("metadata.annotations", key)) => (ANNOTATION_KEY.accepts)(key),
            // The second is an old name for spec.nodeName.
            _ => text.is_empty() || (text == "spec.host" && allowed.contains(&"spec.nodeName")),
        };
        if !is_valid {
            self.one_of(path, allowed);
        }
    }

    pub(super) fn resource_reference(&mut self, reference: Node<'_>) {
        let resource = self.required_format(reference, "resource", CONTAINER_RESOURCE);
        let divisor = reference.get("divisor");
        let Some(quantity) = resources::quantity(divisor) else {
            return;
        };
        let (allowed, cure): (&[&str], _) =
            if resource.str().is_some_and(|name| name.ends_with(".cpu")) {
                (&["0", "1m", "1"], "It must be 1m or 1.")
            } else {
                (
                    &[
                        "0", "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti",
                        "1Pi", "1Ei",
                    ],
                    "It must be 1, or 1 with a suffix, such as 1Mi.",
                )
            };
        if string(resource).is_some()
            && !allowed
                .iter()
                .any(|text| Quantity::parse(text) == Some(quantity))
        {
            self.refuse(
                divisor,
                "this is not a valid divisor for its resource",
                cure,
            );
        }
    }
}
