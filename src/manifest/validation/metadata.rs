//! An object's name, labels and annotations.

use super::formats::{
    ANNOTATION_KEY, DNS_LABEL, LABEL_VALUE, NAME_PREFIX, QUALIFIED_NAME, SUBDOMAIN,
};
use super::{Basis, Validator, is_set, string};
use crate::manifest::Head;
use crate::yaml::Node;

const LONGEST_NAME: usize = 253;
const LONGEST_LABEL: usize = 63;
/// A CronJob names each Job by itself, a hyphen and the time in minutes.
const LONGEST_CRON_JOB: usize = 52;
/// A StatefulSet's hash is a 32-bit number in decimal.
const LONGEST_HASH: usize = 10;

impl Validator {
    pub(super) fn object_metadata(&mut self, head: Head<'_>) {
        let metadata = head.root.get("metadata");
        let name = metadata.get("name");
        let prefix = metadata.get("generateName");
        if !is_set(prefix) && metadata.exists() {
            self.required(metadata, "name");
        }
        self.format(prefix, NAME_PREFIX);
        let found_before = self.found.refusals.len();
        self.format(
            name,
            if head.kind == "StatefulSet" {
                DNS_LABEL
            } else {
                SUBDOMAIN
            },
        );
        if self.found.refusals.len() == found_before {
            self.name_length(head, name);
        }
        self.format(metadata.get("namespace"), DNS_LABEL);
        self.annotations(metadata.get("annotations"));
        // A Pod's labels are checked with those of templates.
        if head.kind != "Pod" {
            self.labels(metadata.get("labels"));
        }
    }

    /// Fields of `metadata` that manifests seldom have, and that are passed only in their usual form.
    pub(super) fn rare_metadata(&mut self, owner: Node<'_>) {
        let metadata = owner.get("metadata");
        let is_finalizer = |name: &str| name.contains('/') && (QUALIFIED_NAME.accepts)(name);
        let is_time = |text: &str| {
            text.replace(|next: char| next.is_ascii_digit(), "0") == "0000-00-00T00:00:00Z"
        };
        let mut times = metadata
            .entries()
            .filter(|field| field.name().ends_with("Timestamp") && field.exists());
        let is_usual = metadata
            .get("finalizers")
            .items()
            .all(|name| name.str().is_some_and(is_finalizer))
            && times.all(|time| time.str().is_some_and(is_time));
        if !is_usual {
            self.found.unjudged =
                Some("it has a finalizer or a timestamp that the API server may refuse");
        }
    }

    pub(super) fn labels(&mut self, labels: Node<'_>) {
        for label in labels
            .entries()
            .filter(|label| !label.name().starts_with('$'))
        {
            self.strict_format(label.key(), QUALIFIED_NAME);
            self.format(label, LABEL_VALUE);
        }
    }

    pub(super) fn annotations(&mut self, annotations: Node<'_>) {
        for annotation in annotations
            .entries()
            .filter(|entry| !entry.name().starts_with('$'))
        {
            self.strict_format(annotation.key(), ANNOTATION_KEY);
        }
    }

    /// A controller puts its own name into a label of each pod.
    fn name_length(&mut self, head: Head<'_>, name: Node<'_>) {
        let length = string(name).map_or(0, str::len);
        let (longest, why) = match head.kind {
            "CronJob" => (LONGEST_CRON_JOB, "its Jobs get 11 more"),
            "Job" if !head.root.at("spec.manualSelector").is_true() => {
                (LONGEST_LABEL, "it becomes a label of its pods")
            }
            "StatefulSet" => (
                LONGEST_LABEL - LONGEST_HASH - 1,
                "its pods get a label of that name, a hyphen and a hash of up to 10 characters",
            ),
            "Deployment" if length + 1 + LONGEST_HASH > LONGEST_NAME => {
                self.found.unjudged =
                    Some("older releases cannot name a ReplicaSet after so long a name");
                return;
            }
            _ => return,
        };
        if length <= longest {
            return;
        }
        let may_have_short_hash = head.kind == "StatefulSet" && length + 1 < LONGEST_LABEL;
        self.push(
            if may_have_short_hash {
                Basis::Chance
            } else {
                Basis::Value
            },
            name.place(),
            format!("its name has {length} characters, and {why}"),
            format!("A label holds {LONGEST_LABEL} characters. Shorten the name to {longest}."),
        );
    }
}
