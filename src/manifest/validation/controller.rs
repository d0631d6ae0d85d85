//! The fields of Deployments, StatefulSets, DaemonSets and ReplicaSets around their template.

use super::formats::{DNS_LABEL, SUBDOMAIN};
use super::{NOT_NEGATIVE, Validator, is_set, string};
use crate::manifest::Head;
use crate::manifest::features::STATEFUL_SET_MAX_UNAVAILABLE;
use crate::yaml::Node;

const DEFAULT_PROGRESS_DEADLINE: i128 = 600;

impl Validator {
    pub(super) fn controller(&mut self, head: Head<'_>, template: Node<'_>) {
        let spec = head.root.get("spec");
        match head.kind {
            "Pod" => return,
            "Job" => return self.job(head.root),
            "CronJob" => return self.cron_job(spec),
            "Deployment" => self.deployment(spec),
            "StatefulSet" => self.stateful_set(spec),
            "DaemonSet" => self.one_of(
                spec.at("updateStrategy.type"),
                &["", "RollingUpdate", "OnDelete"],
            ),
            _ => {}
        }
        self.within(spec.get("minReadySeconds"), NOT_NEGATIVE);
        if head.kind != "StatefulSet" {
            self.within(spec.get("revisionHistoryLimit"), NOT_NEGATIVE);
        }
        let restart = template.at("spec.restartPolicy");
        if let Some(policy @ ("Never" | "OnFailure")) = string(restart) {
            self.refuse(
                restart,
                format!("a {} cannot have `restartPolicy: {policy}`", head.kind),
                "Remove it, or make this a Job if its pods are meant to end.",
            );
        }
        self.forbidden(
            template.at("spec.activeDeadlineSeconds"),
            &format!("in the template of a {}", head.kind),
        );
    }

    fn deployment(&mut self, spec: Node<'_>) {
        self.one_of(spec.at("strategy.type"), &["", "RollingUpdate", "Recreate"]);
        let stated = spec.get("progressDeadlineSeconds");
        let ready = spec.get("minReadySeconds");
        let deadline = if stated.exists() {
            stated.integer()
        } else {
            Some(DEFAULT_PROGRESS_DEADLINE)
        };
        if let Some(deadline) = deadline
            && deadline <= ready.integer().unwrap_or(0)
        {
            self.refuse_here(
                stated.or(ready),
                format!(
                    "`progressDeadlineSeconds` is {deadline}, and must exceed `minReadySeconds`"
                ),
                "Raise the first, or lower the second.",
            );
        }
    }

    fn stateful_set(&mut self, spec: Node<'_>) {
        // It becomes each pod's subdomain.
        self.format(spec.get("serviceName"), DNS_LABEL);
        self.one_of(
            spec.get("podManagementPolicy"),
            &["", "OrderedReady", "Parallel"],
        );
        self.within(spec.at("ordinals.start"), NOT_NEGATIVE);
        for policy in spec.get("persistentVolumeClaimRetentionPolicy").entries() {
            self.one_of(policy, &["", "Retain", "Delete"]);
        }
        let strategy = spec.get("updateStrategy");
        let rolling = strategy.get("rollingUpdate");
        self.one_of(strategy.get("type"), &["", "RollingUpdate", "OnDelete"]);
        if strategy.get("type").is("OnDelete") {
            self.forbidden(rolling, "with the strategy OnDelete");
        }
        self.within(rolling.get("partition"), NOT_NEGATIVE);
        self.only_with(STATEFUL_SET_MAX_UNAVAILABLE, |this| {
            this.within(rolling.get("maxUnavailable"), super::POSITIVE)
        });
        for claim in spec.get("volumeClaimTemplates").items() {
            let metadata = self.required(claim, "metadata");
            if is_set(metadata) {
                // It becomes the name of a volume.
                self.required_format(metadata, "name", DNS_LABEL);
            }
            self.claim_template(claim);
        }
    }

    /// Of a StatefulSet, or of an ephemeral volume.
    pub(super) fn claim_template(&mut self, claim: Node<'_>) {
        self.labels(claim.at("metadata.labels"));
        self.annotations(claim.at("metadata.annotations"));
        self.rare_metadata(claim);
        let spec = self.required(claim, "spec");
        if !spec.exists() {
            return;
        }
        let modes = self.required(spec, "accessModes");
        for mode in modes.items() {
            self.one_of(
                mode,
                &[
                    "ReadWriteOnce",
                    "ReadOnlyMany",
                    "ReadWriteMany",
                    "ReadWriteOncePod",
                ],
            );
        }
        if let Some(alone) = modes.items().find(|mode| mode.is("ReadWriteOncePod"))
            && modes.items().any(|mode| !mode.is("ReadWriteOncePod"))
        {
            self.refuse(
                alone,
                "ReadWriteOncePod stands beside another access mode",
                "Keep one of them.",
            );
        }
        let mut size = spec;
        for field in ["resources", "requests", "storage"] {
            size = self.required(size, field);
            if !is_set(size) {
                break;
            }
        }
        if size.name() == "storage"
            && size.exists()
            && crate::manifest::resources::quantity(size).is_some_and(|size| size.millis() <= 0)
        {
            self.refuse(size, "a claim asks for no storage", "Ask for more than 0.");
        }
        self.format(spec.get("storageClassName"), SUBDOMAIN);
        self.one_of(spec.get("volumeMode"), &["Filesystem", "Block"]);
        if [
            "selector",
            "dataSource",
            "dataSourceRef",
            "volumeAttributesClassName",
        ]
        .iter()
        .any(|field| is_set(spec.get(field)))
        {
            self.found.unjudged =
                Some("a claim template has a selector, a data source or an attributes class");
        }
    }
}
