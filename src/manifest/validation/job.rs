//! The fields of Jobs and CronJobs around their template.

use super::{NOT_NEGATIVE, Validator, cron, is_set, may_hold, string};
use crate::manifest::features::{JOB_MANAGED_BY, JOB_SUCCESS_POLICY};
use crate::manifest::{names, workload};
use crate::yaml::Node;

const NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];
const UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
const COUNTS: [&str; 6] = [
    "completions",
    "activeDeadlineSeconds",
    "backoffLimit",
    "ttlSecondsAfterFinished",
    "backoffLimitPerIndex",
    "maxFailedIndexes",
];

impl Validator {
    pub(super) fn job(&mut self, root: Node<'_>) {
        let spec = root.get("spec");
        let name = root.at("metadata.name");
        self.job_spec(spec);
        if spec.get("manualSelector").is_true() {
            if !spec.get("selector").exists() {
                self.refuse_here(
                    spec.get("manualSelector"),
                    "`manualSelector` is set, and there is no `selector`",
                    "Add one, or remove `manualSelector`.",
                );
            }
        } else if !workload::is_live(root) {
            self.generated_selector(spec, name);
        }
        if let Some(text) = string(name)
            && spec.get("completionMode").is("Indexed")
            && let Some(completions @ 1..) = spec.get("completions").integer()
        {
            let hostname = format!("{text}-{}", completions - 1);
            if !names::is_dns_label(&hostname) && names::is_subdomain(text) {
                self.refuse(
                    name,
                    format!("its last pod would have the hostname {hostname}"),
                    "A hostname has up to 63 characters, and no dot. Change the name.",
                );
            }
        }
    }

    pub(super) fn cron_job(&mut self, spec: Node<'_>) {
        let schedule = spec.get("schedule");
        if let Some(fault) = string(schedule).and_then(cron::fault) {
            self.refuse(schedule, format!("its schedule {fault}"), "Write five fields, for minute, hour, day, month and weekday, as in \"0 3 * * 1-5\".");
        }
        let zone = spec.get("timeZone");
        if string(zone).is_some_and(|zone| !cron::may_be_time_zone(zone)) {
            self.refuse(
                zone,
                "`timeZone` names no time zone",
                "Give a name such as Europe/Berlin or UTC, or remove it.",
            );
        }
        self.one_of(
            spec.get("concurrencyPolicy"),
            &["", "Allow", "Forbid", "Replace"],
        );
        for field in [
            "startingDeadlineSeconds",
            "successfulJobsHistoryLimit",
            "failedJobsHistoryLimit",
        ] {
            self.within(spec.get(field), NOT_NEGATIVE);
        }
        let job = spec.get("jobTemplate");
        self.labels(job.at("metadata.labels"));
        self.annotations(job.at("metadata.annotations"));
        self.rare_metadata(job);
        self.job_spec(job.get("spec"));
        self.forbidden(job.at("spec.selector"), "in a CronJob");
        if job.at("spec.manualSelector").is_true() {
            self.forbidden(job.at("spec.manualSelector"), "in a CronJob");
        }
    }

    /// The API server labels a Job's pods itself, and takes no selector or label that says otherwise.
    fn generated_selector(&mut self, spec: Node<'_>, name: Node<'_>) {
        let selector = spec.get("selector");
        let expressions = selector.get("matchExpressions").items();
        let positive =
            expressions.filter(|each| matches!(each.get("operator").str(), Some("In" | "Exists")));
        let mut keys = selector
            .get("matchLabels")
            .entries()
            .map(Node::key)
            .chain(positive.map(|each| each.get("key")));
        if keys.any(|key| {
            string(key).is_some_and(|key| !NAME_LABELS.contains(&key) && !UID_LABELS.contains(&key))
        }) {
            self.refuse_here(
                selector,
                "it has a selector of its own, and no `manualSelector`",
                "Remove the selector, or set `manualSelector: true`.",
            );
        }
        for label in spec.at("template.metadata.labels").entries() {
            let Some(value) = string(label) else { continue };
            let is_other_name = NAME_LABELS.contains(&label.name())
                && string(name).is_some_and(|name| name != value);
            if is_other_name || UID_LABELS.contains(&label.name()) {
                self.refuse_here(
                    label,
                    format!(
                        "the API server sets the label {} itself, to another value",
                        label.name()
                    ),
                    "Remove the label.",
                );
            }
        }
    }

    fn job_spec(&mut self, spec: Node<'_>) {
        for field in COUNTS {
            self.within(spec.get(field), NOT_NEGATIVE);
        }
        self.job_restart_policy(spec);
        self.completion_mode(spec);
        self.failure_policy(spec);
        let replacement = spec.get("podReplacementPolicy");
        if spec.get("podFailurePolicy").exists() {
            self.one_of(replacement, &["Failed"]);
        } else {
            self.one_of(replacement, &["TerminatingOrFailed", "Failed"]);
        }
        let manager = spec.get("managedBy");
        let is_path = |text: &str| {
            text.len() <= 63
                && text
                    .split_once('/')
                    .is_some_and(|(host, path)| names::is_subdomain(host) && !path.is_empty())
        };
        if string(manager).is_some_and(|text| !is_path(text)) {
            self.only_with(JOB_MANAGED_BY, |this| {
                this.refuse(
                    manager,
                    "`managedBy` names no controller",
                    "Write a domain and a path, as in example.com/queue.",
                )
            });
        }
    }

    fn job_restart_policy(&mut self, spec: Node<'_>) {
        const CURE: &str =
            "Set `restartPolicy: Never` or `restartPolicy: OnFailure` in the pod's spec.";
        let pod = spec.at("template.spec");
        let policy = pod.get("restartPolicy");
        if policy.is("Always") {
            self.refuse(policy, "a Job cannot have `restartPolicy: Always`", CURE);
        } else if pod.exists() && !is_set(policy) && !may_hold(pod, "restartPolicy") {
            self.refuse_here(
                pod,
                "`restartPolicy` defaults to Always, which a Job cannot have",
                CURE,
            );
        } else if policy.is("OnFailure") && spec.get("podFailurePolicy").exists() {
            self.refuse_here(
                policy,
                "`podFailurePolicy` needs `restartPolicy: Never`",
                "Change the one, or remove the other.",
            );
        }
    }

    fn completion_mode(&mut self, spec: Node<'_>) {
        const NOT_INDEXED: &str = "without `completionMode: Indexed`";
        let mode = spec.get("completionMode");
        let success = spec.get("successPolicy");
        let per_index = spec.get("backoffLimitPerIndex");
        let most_failed = spec.get("maxFailedIndexes");
        self.one_of(mode, &["NonIndexed", "Indexed"]);
        if !mode.exists() || mode.is("NonIndexed") {
            self.forbidden(per_index.or(most_failed), NOT_INDEXED);
            self.only_with(JOB_SUCCESS_POLICY, |this| {
                this.forbidden(success, NOT_INDEXED)
            });
            return;
        }
        // With neither field, both default to 1.
        if spec.get("parallelism").exists() && !spec.get("completions").exists() {
            self.required(spec, "completions");
        }
        if !per_index.exists() {
            self.forbidden(most_failed, "without `backoffLimitPerIndex`");
        }
        if !spec.get("completions").is_placeholder() {
            self.within(
                most_failed,
                0..=spec.get("completions").integer().unwrap_or(1).max(0),
            );
        }
        if success.exists() {
            self.found.unjudged = Some("its Job has a success policy");
        }
    }

    fn failure_policy(&mut self, spec: Node<'_>) {
        for rule in spec.at("podFailurePolicy.rules").items() {
            let action = self.required(rule, "action");
            self.one_of(action, &["", "FailJob", "FailIndex", "Ignore", "Count"]);
            if action.is("FailIndex") && !spec.get("backoffLimitPerIndex").exists() {
                self.refuse_here(
                    action,
                    "the action FailIndex needs `backoffLimitPerIndex`",
                    "Add that, or choose another action.",
                );
            }
            let codes = rule.get("onExitCodes");
            let conditions = rule.get("onPodConditions");
            if codes.exists() == is_set(conditions) {
                self.refuse_here(
                    rule,
                    "a rule must have one of `onExitCodes` and `onPodConditions`",
                    "Give it exactly one.",
                );
            }
            for condition in conditions.items() {
                self.required_format(condition, "type", super::formats::QUALIFIED_NAME);
                self.one_of(condition.get("status"), &["", "True", "False", "Unknown"]);
            }
            if codes.exists() {
                self.exit_codes(codes, spec.at("template.spec"));
            }
        }
    }

    fn exit_codes(&mut self, codes: Node<'_>, pod: Node<'_>) {
        let operator = self.required(codes, "operator");
        self.one_of(operator, &["", "In", "NotIn"]);
        let list = self.required(codes, "values");
        let values: Vec<_> = list.items().filter_map(Node::integer).collect();
        if !values.is_sorted_by(|a, b| a < b) {
            self.refuse(
                list,
                "the exit codes are not in rising order",
                "Sort them, and list each once.",
            );
        } else if operator.is("In") && values.contains(&0) {
            self.refuse(list, "`In` lists the exit code 0", "Remove it.");
        }
        let containers = super::pod::containers(pod).map(|container| container.get("name"));
        self.refers_to(codes.get("containerName"), "container", containers);
    }
}
