//! The API server refuses a workload, or the pods that it makes.

mod affinity;
mod classes;
mod containers;
mod controller;
mod refusals;
mod tolerations;
mod types;
pub(crate) use controller::misnamed;

use crate::manifest::features::Condition;
use crate::manifest::names;
use crate::manifest::pod::Number;
use crate::manifest::workload::Form;
use crate::rules::{Check, Finding, PodContext, Rule, Scope, Written};
use crate::severity::Severity;
use crate::source::Span;
use crate::words;
use crate::yaml::Text;

pub(crate) static RULE: Rule = Rule {
    id: "invalid-value",
    severity: Severity::Error,
    scope: Scope::Manifests,
    page: include_str!("../../../rules/invalid-value.md"),
    checks: &[
        Check::Field(types::check),
        Check::Written(check),
        Check::Admission(after_admission),
    ],
};

/// More than this in one workload help nobody.
const MOST: usize = 50;

/// How much of a workload is settled by the text at hand.
#[derive(Clone, Copy, Default)]
struct Settled {
    /// Nothing is merged with it, so values can be held against each other.
    pub fields: bool,
    /// Nothing adds labels to it.
    pub labels: bool,
    /// Admission drops none of its tolerations.
    pub tolerations: bool,
    /// It is a program's output, so what is missing stays missing.
    pub is_rendered: bool,
}

struct Faults {
    found: Vec<Finding>,
    settled: Settled,
    /// Holds for whatever is found at present.
    condition: Option<Condition>,
}

fn after_admission(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    let mut findings = tolerations::after_merging(pod.admitted);
    findings.extend(containers::huge_pages_alone(pod.admitted, pod.context));
    findings.extend(containers::requests_without_limit(
        pod.admitted,
        pod.context,
    ));
    findings.extend(classes::check(pod.admitted, pod.context));
    findings
}

fn check(written: &Written<'_>) -> Vec<Finding> {
    let Some(workload) = written.object.workload() else {
        return Vec::new();
    };
    let settled = Settled {
        fields: workload.form == Form::Whole || (written.is_rendered && workload.gap.is_some()),
        labels: !written.is_relabelled,
        tolerations: !tolerations::are_merged_first(written.object),
        is_rendered: written.is_rendered,
    };
    let mut faults = Faults::new(settled);
    faults.controller(workload, &written.object.meta.kind);
    for refusal in &workload.validation.refusals {
        faults.refusal(refusal);
    }
    faults.placement(&workload.pod);
    if settled.tolerations {
        workload
            .pod
            .tolerations
            .iter()
            .for_each(|toleration| faults.toleration(toleration));
    }
    if !workload.is_live {
        faults.keys_selected_twice(&workload.pod);
    }
    faults.containers(&workload.pod, &written.object.meta.kind);
    if settled.fields || workload.form == Form::Values {
        faults.clashes(&workload.pod);
    }
    faults.found
}

fn finding(span: Span, what: &str, cure: &str) -> Finding {
    RULE.finding(
        format!("is invalid: {what}"),
        span,
        "the API server refuses this",
    )
    .help(cure)
}

impl Faults {
    fn new(settled: Settled) -> Self {
        Self {
            found: Vec::new(),
            settled,
            condition: None,
        }
    }

    fn under(&mut self, condition: Condition, check: impl FnOnce(&mut Self)) {
        let outer = self.condition.replace(condition);
        check(self);
        self.condition = outer;
    }
    fn add(&mut self, span: Span, what: impl AsRef<str>, cure: impl AsRef<str>) {
        self.push(finding(span, what.as_ref(), cure.as_ref()));
    }

    fn push(&mut self, finding: Finding) {
        if self.found.len() < MOST {
            let condition = finding.condition.or(self.condition);
            self.found.push(finding.under(condition));
        }
    }

    /// A fault that a patch could cure by adding something.
    fn lacks(&mut self, span: Span, what: impl AsRef<str>, cure: impl AsRef<str>) {
        if self.settled.fields {
            self.add(span, what, cure);
        }
    }

    fn one_of(&mut self, field: &str, value: Option<&Text>, allowed: &[&str]) {
        let Some(value) =
            value.filter(|value| value.known().is_some_and(|known| !allowed.contains(&known)))
        else {
            return;
        };
        let choices = format!(
            "It must be {}. {}",
            words::either(allowed),
            words::did_you_mean(value, allowed.iter().copied())
        );
        if value.is_empty() {
            self.lacks(value.span, format!("`{field}` is missing"), choices)
        } else {
            self.add(
                value.span,
                format!("`{value}` is not a valid {field}"),
                choices,
            )
        }
    }

    fn within(
        &mut self,
        field: &str,
        number: Option<Number>,
        range: std::ops::RangeInclusive<i64>,
    ) {
        let Some((value, span)) = number
            .and_then(|number| Some((number.value?, number.span)))
            .filter(|(value, _)| !range.contains(value))
        else {
            return;
        };
        let cure = match range.end() {
            &i64::MAX => format!("It must be at least {}.", range.start()),
            most => format!("It must be from {} to {most}.", range.start()),
        };
        if value == 0 {
            self.lacks(span, format!("`{field}` is missing or 0"), cure)
        } else {
            self.add(span, format!("`{field}` is {value}"), cure)
        }
    }

    fn label_key(&mut self, key: &Text) {
        if key.known().is_some_and(|known| !names::is_label_key(known)) {
            let cure = "A key has up to 63 letters, digits, `-`, `_` and `.`, after an optional prefix such as example.com/.";
            self.add(
                key.span,
                if key.is_empty() {
                    "a label key is missing".to_owned()
                } else {
                    format!("`{key}` is not a valid label key")
                },
                cure,
            );
        }
    }

    fn label_value(&mut self, value: &Text) {
        if value
            .known()
            .is_some_and(|known| !names::is_label_value(known))
        {
            let cure = match value.contains([',', '|']) {
                true => "A label has one value. To allow several, use node affinity with `In`.",
                false => {
                    "A value has up to 63 letters, digits, `-`, `_` and `.`, and starts and ends with a letter or digit."
                }
            };
            self.add(
                value.span,
                format!("`{value}` is not a valid label value"),
                cure,
            );
        }
    }

    fn name(&mut self, field: &str, name: Option<&Text>) {
        if let Some(name) = name.filter(|name| {
            name.known()
                .is_some_and(|known| !names::is_subdomain(known))
        }) {
            self.add(
                name.span,
                format!("`{name}` is not a valid {field}"),
                "A name has lower-case letters, digits, `-` and `.`, and starts and ends with a letter or digit.",
            );
        }
    }
}
