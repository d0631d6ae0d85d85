//! No node has the devices that a pod's claims ask for.

use std::collections::BTreeSet;

use crate::fit::Fit;
use crate::manifest::admission::devices::{Claimed, DeviceClaims};
use crate::manifest::devices::claim::{Amount, MOST_DEVICES, MatchAttribute};
use crate::manifest::devices::index::Selection;
use crate::manifest::devices::selector::{self, Answer, Names};
use crate::manifest::devices::{Attribute, DeviceGroup};
use crate::rules::explain::blocked::Blocked;
use crate::rules::explain::{self, blocked};
use crate::rules::{Check, Finding, PodContext, Rule, Scope};
use crate::schedule::devices::Offer;
use crate::schedule::devices::shortfall::{Lack, Shortfall};
use crate::schedule::filter::Constraint;
use crate::severity::Severity;
use crate::source::Span;
use crate::words;
use crate::yaml::Text;

pub(crate) static RULE: Rule = Rule {
    id: "unavailable-device",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/unavailable-device.md"),
    checks: &[Check::Startup(failing_selector), Check::Conflict(check)],
};

/// One reason why a claim is not met.
struct Fault {
    cause: String,
    span: Span,
    note: String,
    example: Option<(Span, String)>,
    help: Vec<String>,
}

fn check(blocked: &Blocked<'_, '_>) -> Option<Finding> {
    let Constraint::Devices(claims) = blocked.conflict.last.constraint else {
        return None;
    };
    let node = if blocked.conflict.is_per_node {
        "such node".to_owned()
    } else {
        format!("node{}", blocked.qualifier())
    };
    let (claimed, faults) = match blocked.devices.shortfall(claims, &blocked.conflict.left) {
        Shortfall::Request(claimed, lacks) => (
            claimed,
            lacks
                .iter()
                .map(|(selection, lack)| of_request(selection, lack, &node))
                .collect(),
        ),
        Shortfall::Constraint(claimed, constraint) => {
            (claimed, vec![of_constraint(blocked, constraint, &node)])
        }
        Shortfall::Together => return Some(together(blocked, claims, &node)),
    };
    let first: &Fault = faults.first()?;
    let cause = match faults.len() {
        1 => first.cause.clone(),
        count => format!(
            "no {node} can serve any of the {count} alternatives in {}",
            explain::object(claimed.object)
        ),
    };

    let reference = (
        claimed.reference.name.span,
        "the pod waits for this claim".to_owned(),
    );
    let (span, note) = if claimed.is_in_cluster {
        reference.clone()
    } else {
        (first.span, first.note.clone())
    };
    let mut finding = RULE
        .finding(format!("{}: {cause}", blocked.consequence()), span, note)
        .notes([reference]);
    for fault in faults.iter().take(4) {
        finding = finding
            .note(fault.span, &fault.note)
            .notes(fault.example.clone());
        finding = fault.help.iter().fold(finding, Finding::help);
    }
    Some(finding)
}

fn of_request(selection: &Selection<'_>, lack: &Lack<'_>, node: &str) -> Fault {
    let alternative = selection.alternative;
    let class = &alternative.class;
    let wanted = words::count(alternative.amount.least(), "device");
    let is_own = |selector: &Text| {
        alternative
            .selectors
            .iter()
            .any(|own| std::ptr::eq(own, selector))
    };
    match lack {
        Lack::Selector(selector, devices) if is_own(selector) => {
            let mut help = values_read(
                selector,
                devices,
                &format!("The devices of class {class} there"),
            );
            help.push(
                "Select a device that the cluster has, or add a node with such a device."
                    .to_owned(),
            );
            Fault {
                cause: format!("no {node} has a device of class {class} that passes its selector"),
                span: selector.span,
                note: "passes no device".to_owned(),
                example: devices
                    .first()
                    .map(|group| (group.span, "does not pass it".to_owned())),
                help,
            }
        }
        Lack::Selector(..) | Lack::NoDevices => {
            let mut fault = Fault {
                cause: format!("no {node} has a device of class {class}"),
                span: class.span,
                note: "has no device there".to_owned(),
                example: None,
                help: Vec::new(),
            };
            if let Lack::Selector(selector, devices) = lack {
                fault.example = Some((
                    selector.span,
                    "the class's selector passes no device".to_owned(),
                ));
                fault.help = values_read(selector, devices, "The devices there");
            }
            fault.help.push(
                "Use another class, let the pod use the nodes that have such devices, or add some."
                    .to_owned(),
            );
            fault
        }
        Lack::Count(most, example) => Fault {
            cause: format!(
                "it asks for {wanted} of class {class}, and no {node} has more than {most} that suit"
            ),
            span: alternative.span,
            note: "must all come from one node".to_owned(),
            example: Some((example.span, format!("one of {most} on its node"))),
            help: vec![format!(
                "Lower the count of request {} to {most}, or add a node with more such devices.",
                alternative.name
            )],
        },
        Lack::OverLimit => Fault {
            cause: format!(
                "it asks for more than the {MOST_DEVICES} devices that one claim can get"
            ),
            span: alternative.span,
            note: if alternative.amount == Amount::All {
                "selects too many"
            } else {
                "too many"
            }
            .to_owned(),
            example: None,
            help: vec!["Ask for fewer, or split the request over several claims.".to_owned()],
        },
    }
}

/// What the devices have in the fields that a selector names, and the value that it may be meant for.
fn values_read(selector: &Text, devices: &[&DeviceGroup], subject: &str) -> Vec<String> {
    let mut names = Names::default();
    names.add(selector);
    let mut values = std::collections::BTreeMap::<&str, BTreeSet<String>>::new();
    let mut strings = BTreeSet::new();
    for DeviceGroup { device, .. } in devices {
        if names.mentions("driver") {
            values
                .entry("driver")
                .or_default()
                .insert(format!("{:?}", device.driver));
            strings.insert(device.driver.as_str());
        }
        for (name, value) in device
            .attributes
            .iter()
            .filter(|(name, _)| names.mentions(name))
        {
            values.entry(name).or_default().insert(value.to_string());
            if let Attribute::String(text) = value {
                strings.insert(text);
            }
        }
        for (name, quantity) in device
            .capacity
            .iter()
            .filter(|(name, _)| names.mentions(name))
        {
            values.entry(name).or_default().insert(quantity.show(name));
        }
    }
    let mut lines: Vec<_> = values
        .iter()
        .take(4)
        .map(|(name, values)| format!("{subject} have {name} {}.", words::either(values)))
        .collect();
    let unknown = selector::literals(selector).filter(|literal| !strings.contains(literal));
    lines.extend(
        unknown
            .map(|literal| words::did_you_mean(literal, strings.iter().copied()))
            .find(|guess| !guess.is_empty()),
    );
    lines
}

fn of_constraint(blocked: &Blocked<'_, '_>, constraint: &MatchAttribute, node: &str) -> Fault {
    let attribute = &constraint.attribute;
    let mut most = 0;
    for offers in blocked.devices.offers_among(&blocked.conflict.left) {
        let value_of =
            |offer: &Offer<'_>| blocked.devices.index.models[offer.model].attribute(attribute);
        for value in offers.iter().filter_map(value_of) {
            most = most.max(
                offers
                    .iter()
                    .filter(|offer| value_of(offer) == Some(value))
                    .map(|offer| offer.count)
                    .sum(),
            );
        }
    }
    let fact = match most {
        0 => "No device there has that attribute.".to_owned(),
        most => format!(
            "On one node, at most {} {} the same value.",
            words::count(most, "device"),
            words::agree(most, "has", "have")
        ),
    };
    Fault {
        cause: format!("no {node} has enough suitable devices with the same {attribute}"),
        span: attribute.span,
        note: "the requests could be met without this".to_owned(),
        example: None,
        help: vec![
            fact,
            "Ask for fewer devices, or remove the constraint.".to_owned(),
        ],
    }
}

fn together(blocked: &Blocked<'_, '_>, claims: &DeviceClaims<'_>, node: &str) -> Finding {
    let requests = || claims.claims.iter().flat_map(|claimed| &claimed.requests);
    let message = format!(
        "{}: no {node} has the devices for all of its {} requests at once",
        blocked.consequence(),
        requests().count()
    );
    let note = |selection: &Selection<'_>| {
        let alternative = selection.alternative;
        let amount = match alternative.amount {
            Amount::Exactly(count) => words::count(count, "device"),
            Amount::All => "every suitable device".to_owned(),
        };
        (
            alternative.span,
            format!("takes {amount} of class {}", alternative.class),
        )
    };
    let is_wanted = |offer: &&Offer<'_>| {
        claims
            .selections()
            .any(|selection| selection.fits[offer.model] != Fit::No)
    };
    let counts = blocked
        .devices
        .offers_among(&blocked.conflict.left)
        .map(|offers| {
            offers
                .iter()
                .filter(is_wanted)
                .map(|offer| offer.count)
                .sum::<u64>()
        });
    RULE.finding(
        message,
        blocked::place(blocked.admitted, blocked.conflict.last),
        "all of a pod's devices come from one node",
    )
    .notes(
        requests()
            .take(6)
            .filter_map(|request| request.first())
            .map(note),
    )
    .help(format!(
        "A node has at most {} that any of them could use.",
        words::count(counts.max().unwrap_or(0), "device")
    ))
    .help("Ask for fewer devices, split the pod, or add a node with more.")
}

/// The scheduler gives up on a pod whose selector fails, unless it finds its devices first.
fn failing_selector(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    let finding = |claimed: &Claimed<'_>| {
        claimed.requests.iter().flatten().find_map(|selection| {
            let (selector, model, Answer::Lacks(key)) = selection.failure? else { return None };
            selection.class?;
            let driver = &pod.context.devices.models[model].driver;
            let others = pod.context.devices.fields_of(driver).filter(|name| name != key);
            let known = if others.clone().next().is_some() { words::list(others.clone()) } else { "no other attributes".to_owned() };
            let message = format!("may not be schedulable: a selector of {} reads `{key}`, which a device of {driver} lacks", explain::object(claimed.object));
            let finding = RULE
                .finding(message, selector.span, "stops the scheduler with an error on that device")
                .note(claimed.reference.name.span, "the pod waits for this claim")
                .help(format!("Devices of {driver} have {known}. {}", words::did_you_mean(key, others.clone())))
                .help("Correct the name, or test for it with `has()` first.");
            Some(finding.unproved())
        })
    };
    pod.admitted
        .devices
        .claims
        .iter()
        .filter_map(finding)
        .collect()
}
