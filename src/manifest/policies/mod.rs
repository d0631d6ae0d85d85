//! Admission policies in the input: Kyverno's, Gatekeeper's and Kubernetes' own. Podlint does not
//! evaluate them. It reads only which pods a rule may match, and which parts of them it may change.

mod changes;
mod conditions;
mod demand;
mod index;
mod matcher;
mod subject;

pub(crate) use changes::{Changes, Part};
pub(crate) use index::{Policies, may_deny};
use matcher::{Matcher, Scope};

use super::Head;
use crate::source::Span;
use crate::yaml::Node;

#[derive(Debug)]
pub(crate) struct PolicyRule {
    scope: Scope,
    pub effect: Effect,
    /// Where it says what it does.
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Effect {
    Mutates(Changes),
    /// A ValidatingAdmissionPolicy, which acts only through a binding.
    Validates,
    /// A binding that has this policy change or deny requests.
    Binds {
        kind: &'static str,
        name: String,
    },
}

/// The rules that may bear on pods. Nothing, if the object is no policy.
pub(super) fn read(head: Head<'_>) -> Vec<PolicyRule> {
    let spec = head.root.get("spec");
    let mut rules = match (head.group, head.kind) {
        ("kyverno.io", "ClusterPolicy" | "Policy") => spec
            .get("rules")
            .items()
            .map(|rule| kyverno(rule, head.kind == "Policy"))
            .collect(),
        ("mutations.gatekeeper.sh", "Assign" | "ModifySet") => vec![gatekeeper(spec)],
        ("admissionregistration.k8s.io", "MutatingAdmissionPolicy")
        | ("policies.kyverno.io", "MutatingPolicy" | "NamespacedMutatingPolicy") => {
            let mutations = spec.get("mutations");
            // An expression may take its patch from a variable.
            let changes = Changes::named_in([mutations, spec.get("variables")]);
            vec![PolicyRule {
                scope: Scope::of_policy(spec),
                effect: Effect::Mutates(changes),
                span: mutations.or(spec).place(),
            }]
        }
        ("admissionregistration.k8s.io", "ValidatingAdmissionPolicy") => {
            vec![PolicyRule {
                scope: Scope::of_policy(spec),
                effect: Effect::Validates,
                span: spec.place(),
            }]
        }
        ("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding")
            if spec
                .get("validationActions")
                .items()
                .any(|action| action.is("Deny")) =>
        {
            vec![binding("ValidatingAdmissionPolicy", spec)]
        }
        ("admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding") => {
            vec![binding("MutatingAdmissionPolicy", spec)]
        }
        _ => Vec::new(),
    };
    rules.retain(
        |rule| !matches!(&rule.effect, Effect::Mutates(changes) if changes.parts.is_empty()),
    );
    rules
}

fn binding(kind: &'static str, spec: Node<'_>) -> PolicyRule {
    let name = spec.get("policyName").str().unwrap_or_default().to_owned();
    PolicyRule {
        scope: Scope::of_constraints(spec.get("matchResources")),
        effect: Effect::Binds { kind, name },
        span: spec.place(),
    }
}

fn kyverno(rule: Node<'_>, is_namespaced: bool) -> PolicyRule {
    let mutate = rule.get("mutate");
    let targets = mutate.get("targets");
    // With targets, `match` is only the trigger, and the targets are what is changed.
    let mut scope = if targets.exists() {
        Scope::any_of(targets.items().map(Matcher::of_kyverno_target).collect())
    } else {
        Scope::of_kyverno(rule.get("match"), rule.get("exclude"))
    };
    scope.is_namespaced = is_namespaced;
    PolicyRule {
        scope,
        effect: Effect::Mutates(Changes::of_kyverno(mutate)),
        span: mutate.or(rule).place(),
    }
}

fn gatekeeper(spec: Node<'_>) -> PolicyRule {
    let location = spec.get("location");
    let changes = Changes::named_in([location, spec.at("parameters.assign.value")]);
    PolicyRule {
        scope: Scope::of_gatekeeper(spec),
        effect: Effect::Mutates(changes),
        span: location.or(spec).place(),
    }
}
