//! What the API server's validation refuses in the parts of a workload that scheduling does not
//! read: names, volumes, probes, security contexts, and each controller's own fields.
//!
//! It follows pkg/apis/{core,apps,batch}/validation. A value of the wrong type is left to
//! [`super::schema`], and a placeholder passes every check.

mod container;
mod controller;
mod cron;
mod environment;
mod formats;
mod job;
mod metadata;
mod pod;
mod probes;
mod security_context;
mod volumes;

use std::ops::RangeInclusive;

use formats::Format;

use super::features::{Condition, Feature};
use super::{Head, workload};
use crate::manifest::features;
use crate::source::Span;
use crate::words;
use crate::yaml::{Kind, Node};

/// More than this in one workload help nobody.
const MOST: usize = 50;
const NOT_NEGATIVE: RangeInclusive<i128> = 0..=i128::MAX;
const POSITIVE: RangeInclusive<i128> = 1..=i128::MAX;

/// One reason why the API server refuses an object or its pods.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub span: Span,
    pub what: String,
    pub cure: String,
    /// Another place that has a part in it, with a few words on it.
    pub related: Option<(Span, &'static str)>,
    pub basis: Basis,
    pub condition: Option<Condition>,
}

/// What a refusal rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Basis {
    /// One value, whatever stands beside it.
    Value,
    /// The rest of the object too, so a patch that adds something could cure it.
    WholeObject,
    /// A value such as `APP_NAME`, which may be a blank to fill in.
    PossibleBlank,
    /// A hash that a controller works out.
    Chance,
}

#[derive(Debug, Default)]
pub(crate) struct Validation {
    pub refusals: Vec<Refusal>,
    /// Why some part was not validated, if any was not.
    pub unjudged: Option<&'static str>,
}

/// Validates a workload of a built-in kind.
pub(super) fn of_workload(head: Head<'_>, template: Node<'_>) -> Validation {
    let mut validator = Validator {
        is_of_stateful_set: head.kind == "StatefulSet",
        ..Validator::default()
    };
    validator.object_metadata(head);
    validator.rare_metadata(head.root);
    validator.rare_metadata(template);
    validator.controller(head, template);
    if head.kind != "Pod" {
        validator.annotations(template.at("metadata.annotations"));
    }
    validator.pod(template, head.root.at("spec.volumeClaimTemplates"));
    if !workload::is_live(head.root) {
        validator.on_creation(template.get("spec"));
    }
    validator.found
}

/// Validates a pod template that a custom resource makes its pods from unchanged.
pub(crate) fn of_template(template: Node<'_>, claim_templates: Node<'_>) -> Validation {
    let mut validator = Validator::default();
    validator.annotations(template.at("metadata.annotations"));
    validator.pod(template, claim_templates);
    validator.found
}

#[derive(Default)]
struct Validator {
    found: Validation,
    /// Holds for whatever is found at present.
    condition: Option<Condition>,
    is_of_stateful_set: bool,
}

/// The text of a string that is no placeholder.
fn string(node: Node<'_>) -> Option<&str> {
    let text = node.str()?;
    if node.kind() != Kind::String || node.is_placeholder() {
        return None;
    }
    Some(text)
}

/// As Go sees a field that is no pointer: absent, null and empty are all the same.
fn is_set(node: Node<'_>) -> bool {
    match node.kind() {
        Kind::Null => false,
        Kind::String => !node.is(""),
        Kind::Sequence => node.items().next().is_some(),
        _ => true,
    }
}

/// Whether `field` may be there after all, misspelt or behind a placeholder or a patch directive.
fn may_hold(parent: Node<'_>, field: &str) -> bool {
    let keys = parent.entries().map(Node::name);
    !matches!(parent.kind(), Kind::Mapping | Kind::Null)
        || parent
            .entries()
            .any(|entry| entry.key().is_placeholder() || entry.name().starts_with('$'))
        || words::near_misses(field, keys)
            .iter()
            .any(|key| !super::schema::is_field_name(key))
}

/// Whether the text has a word in capitals, such as `RELEASE-NAME` or `PULL_POLICY`.
fn may_be_a_blank(text: &str) -> bool {
    let is_capital = |next: char| next.is_ascii_uppercase() || next.is_ascii_digit() || next == '_';
    let mut parts = text.split(['-', '.', '/']);
    parts.any(|part| {
        part.len() > 2
            && part.starts_with(|first: char| first.is_ascii_uppercase())
            && part.chars().all(is_capital)
    })
}

/// "`mountPath`", or for an item of a list "this item".
fn label(node: Node<'_>) -> String {
    if node.key().exists() {
        format!("`{}`", node.name())
    } else {
        "this item".to_owned()
    }
}

impl Validator {
    fn push(&mut self, basis: Basis, span: Span, what: impl Into<String>, cure: impl Into<String>) {
        if self.found.refusals.len() < MOST {
            self.found.refusals.push(Refusal {
                span,
                what: what.into(),
                cure: cure.into(),
                related: None,
                basis,
                condition: self.condition,
            });
        }
    }

    fn refuse(&mut self, node: Node<'_>, what: impl Into<String>, cure: impl Into<String>) {
        self.push(Basis::Value, node.place(), what, cure);
    }

    /// For a fault that lies in what else the object has or lacks.
    fn refuse_here(&mut self, node: Node<'_>, what: impl Into<String>, cure: impl Into<String>) {
        self.push(Basis::WholeObject, node.place(), what, cure);
    }

    /// Adds a second place to the last refusal.
    fn because_of(&mut self, node: Node<'_>, note: &'static str) {
        if self.found.refusals.len() < MOST
            && let Some(last) = self.found.refusals.last_mut()
        {
            last.related = Some((node.place(), note));
        }
    }

    fn under(&mut self, condition: Condition, check: impl FnOnce(&mut Self)) {
        let outer = self.condition.replace(condition);
        check(self);
        self.condition = outer;
    }

    /// For a field that is dropped before validation while its gate is off.
    fn only_with(&mut self, feature: &'static Feature, check: impl FnOnce(&mut Self)) {
        self.under(Condition::OnlyWith(feature), check);
    }

    /// Gives the field, so that its value can be checked next.
    fn required<'a>(&mut self, parent: Node<'a>, field: &str) -> Node<'a> {
        let node = parent.get(field);
        if !is_set(node) && !may_hold(parent, field) {
            let place = if node.key().exists() { node } else { parent };
            self.refuse_here(
                place,
                format!("`{field}` is missing or empty"),
                format!("Give {} a value for `{field}`.", label(parent)),
            );
        }
        node
    }

    /// `allowed` has the empty string if that stands for the default.
    fn one_of(&mut self, node: Node<'_>, allowed: &[&str]) {
        let Some(value) = string(node) else { return };
        if allowed.contains(&value) {
            return;
        }
        let choices = allowed.iter().copied().filter(|choice| !choice.is_empty());
        let guess = words::did_you_mean(value, choices.clone());
        let basis = if guess.is_empty() && may_be_a_blank(value) {
            Basis::PossibleBlank
        } else {
            Basis::Value
        };
        let what = format!("`{value}` is not a valid value for {}", label(node));
        self.push(
            basis,
            node.place(),
            what,
            format!("It must be {}. {guess}", words::either(choices)),
        );
    }

    fn within(&mut self, node: Node<'_>, range: RangeInclusive<i128>) {
        let Some(value) = node.integer() else { return };
        if range.contains(&value) {
            return;
        }
        let cure = match *range.end() {
            i128::MAX => format!("It must be at least {}.", range.start()),
            most => format!("It must be from {} to {most}.", range.start()),
        };
        self.refuse(node, format!("{} is {value}", label(node)), cure);
    }

    /// An empty string passes, since it stands for an unset field.
    fn format(&mut self, node: Node<'_>, format: &Format) {
        if !node.is("") {
            self.strict_format(node, format);
        }
    }

    fn strict_format(&mut self, node: Node<'_>, format: &Format) {
        // Nearly every value passes, so its type is looked at only after that.
        if node.str().is_none_or(format.accepts) {
            return;
        }
        if let Some(value) = string(node) {
            let basis = if may_be_a_blank(value) {
                Basis::PossibleBlank
            } else {
                Basis::Value
            };
            self.push(
                basis,
                node.place(),
                format!("`{value}` is not a valid {}", format.name),
                format.rule,
            );
        }
    }

    fn required_format<'a>(&mut self, parent: Node<'a>, field: &str, format: &Format) -> Node<'a> {
        let node = self.required(parent, field);
        self.format(node, format);
        node
    }

    fn forbidden(&mut self, node: Node<'_>, when: &str) {
        if node.exists() {
            self.refuse_here(
                node,
                format!("{} may not be set {when}", label(node)),
                "Remove it.",
            );
        }
    }

    /// No two of the values may be equal. `what` is as in "two volumes are named".
    fn unique<'a>(&mut self, values: impl Iterator<Item = Node<'a>>, what: &str) {
        let mut named: Vec<_> = values
            .filter_map(|node| Some((node.str()?, node)))
            .collect();
        named.sort_by_key(|&(text, _)| text);
        for pair in named.windows(2) {
            let (text, second) = pair[1];
            if pair[0].0 == text && !text.is_empty() && !second.is_placeholder() {
                self.refuse_here(
                    second,
                    format!("{what} {text}"),
                    "Change or remove one of them.",
                );
                self.because_of(pair[0].1, "the other one");
            }
        }
    }

    fn at_most_one<'a>(&mut self, parent: Node<'a>, fields: &[&str]) -> Option<Node<'a>> {
        let mut present = parent
            .entries()
            .filter(|entry| fields.contains(&entry.name()) && entry.exists());
        let first = present.next()?;
        let Some(second) = present.next() else {
            return Some(first);
        };
        let refuse = |this: &mut Self| {
            this.refuse_here(
                second,
                format!("{} and {} are both set", label(first), label(second)),
                "Keep one of them.",
            );
            this.because_of(first, "the other one");
        };
        match features::of_field(first.name()).or_else(|| features::of_field(second.name())) {
            Some(feature) if self.condition.is_none() => self.only_with(feature, refuse),
            _ => refuse(self),
        }
        Some(first)
    }

    fn exactly_one(&mut self, parent: Node<'_>, fields: &[&str]) {
        if self.at_most_one(parent, fields).is_none()
            && !fields.iter().any(|field| may_hold(parent, field))
        {
            let choices = words::either(fields.iter().map(|field| format!("`{field}`")));
            self.refuse_here(
                parent,
                format!("{} has none of {choices}", label(parent)),
                "Add one of them.",
            );
        }
    }
}
