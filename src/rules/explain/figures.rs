//! A pod's requests and limits in words: the sum, and where each figure came from.

use super::{name, object, own_span};
use crate::manifest::admission::Admitted;
use crate::manifest::admission::sizes::{Figure, Origin, Side, Total};
use crate::manifest::pod::Container;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::{self, described};
use crate::source::Span;
use crate::words;

/// A quantity that reads well alone: "1930m", "4 CPU", "1 pod slot", "16069552Ki (15.3Gi)".
pub(crate) fn amount(quantity: Quantity, resource: &str) -> String {
    let shown = quantity.show(resource);
    match resource {
        "pods" => words::count(quantity.holds(Quantity::ONE), "pod slot"),
        _ if resources::which_devices(resource).is_some() => {
            words::count(quantity.holds(Quantity::ONE), "such device")
        }
        _ if shown.ends_with(char::is_alphabetic) => shown + &in_gibibytes(quantity, resource),
        _ => named_amount(quantity, resource),
    }
}

/// "1930m CPU", "17920Mi memory (17.5Gi)".
pub(crate) fn named_amount(quantity: Quantity, resource: &str) -> String {
    described(quantity, resource) + &in_gibibytes(quantity, resource)
}

/// " (15.3Gi)" for a size whose exact spelling is too long to compare at a glance.
fn in_gibibytes(quantity: Quantity, resource: &str) -> String {
    let digits = quantity
        .show(resource)
        .bytes()
        .take_while(u8::is_ascii_digit)
        .count();
    match quantity.millis() / (100 << 30) {
        tenths @ 10.. if resources::is_bytes(resource) && digits > 4 => {
            format!(" ({}.{}Gi)", tenths / 10, tenths % 10)
        }
        _ => String::new(),
    }
}

/// How to need less of a resource, or to have more of it on a node. `usual` is for a request.
pub(crate) fn lever(resource: &str, usual: &'static str) -> &'static str {
    match resource {
        "pods" => "raise the kubelet's `maxPods`",
        _ if resources::attached_by(resource).is_some() => "mount fewer volumes",
        _ if resources::which_devices(resource).is_some() => "ask for fewer devices",
        _ => usual,
    }
}

pub(crate) fn side(side: Side) -> &'static str {
    if side == Side::Request {
        "request"
    } else {
        "limit"
    }
}

pub(crate) fn holder(container: Option<&Container>) -> String {
    container.map_or("the pod".to_owned(), Container::described)
}

/// A note that says where a figure came from.
pub(crate) fn origin(figure: &Figure<'_>, of: Side) -> (Span, String) {
    let who = holder(figure.container);
    let what = side(of);
    let amount = figure
        .quantity
        .map_or("an unknown amount".to_owned(), |quantity| {
            described(quantity, figure.resource)
        });
    let text = match figure.origin {
        Origin::Stated => format!("the {what} of {who}"),
        Origin::Limit => format!("{who} has no request, so this limit counts as one"),
        Origin::LimitRange(range) => format!("{} gives {who} a {what} of {amount}", object(range)),
        Origin::Containers => format!("the pod's {what} of {amount} is taken from its containers"),
        Origin::Overhead => format!("the RuntimeClass adds {amount} of overhead"),
        Origin::OperatorDefault => format!("states no {what}, so the operator asks for {amount}"),
        Origin::Derived => {
            format!("in the operator's units and with any overhead, a {what} of {amount}")
        }
    };
    (figure.span, text)
}

/// "2500m CPU (init container warm-cache)", "600m CPU (500m for container app + 100m for sidecar proxy)".
pub(crate) fn sum(total: &Total<'_>) -> String {
    let source = |part: &Figure<'_>| match part.origin {
        Origin::Overhead => "overhead".to_owned(),
        Origin::LimitRange(range) => format!("{}, from {}", holder(part.container), object(range)),
        Origin::Limit => format!("{}, from its limit", holder(part.container)),
        _ => holder(part.container),
    };
    let term = |part: &Figure<'_>| {
        let link = if matches!(part.origin, Origin::Overhead) {
            "of"
        } else {
            "for"
        };
        format!(
            "{} {link} {}",
            part.quantity.unwrap_or_default().show(total.resource),
            source(part)
        )
    };
    let parts = match &total.parts[..] {
        [only]
            if only
                .container
                .is_some_and(|container| container.name.is_empty()) =>
        {
            return described(total.quantity, total.resource);
        }
        [only] => source(only),
        parts => parts
            .iter()
            .filter(|part| part.quantity.is_some())
            .map(term)
            .collect::<Vec<_>>()
            .join(" + "),
    };
    format!("{} ({parts})", described(total.quantity, total.resource))
}

/// The largest part of a request, as the place for a finding, and notes on every part.
pub(crate) fn parts(
    admitted: &Admitted<'_>,
    total: &Total<'_>,
    of: Side,
) -> ((Span, String), Vec<(Span, String)>) {
    let notes = total
        .parts
        .iter()
        .take(8)
        .map(|part| origin(part, of))
        .collect();
    let Some(largest) = total.parts.iter().rev().max_by_key(|part| part.quantity) else {
        return ((name(admitted), String::new()), notes);
    };
    let span = own_span(admitted, Some(largest.span), largest.container);
    let note = if span == largest.span {
        origin(largest, of).1
    } else {
        format!("states no {} {}", total.resource, side(of))
    };
    ((span, note), notes)
}

/// The line that sets most of a pod's request, a note for it, and the request in words.
pub(crate) fn request(admitted: &Admitted<'_>, resource: &str) -> (Span, String, String) {
    if let Some(attachments) = admitted
        .attachments
        .iter()
        .find(|own| own.resource == resource)
    {
        let needed = described(Quantity::ONE.times(attachments.unshared), resource);
        return (
            attachments.volumes[0],
            "is attached to the pod's node".to_owned(),
            needed,
        );
    }
    if let Some(need) = admitted
        .devices
        .needs
        .iter()
        .find(|need| need.set.resource == resource)
    {
        return (
            need.span,
            "claims devices for each pod".to_owned(),
            described(Quantity::ONE.times(need.count), resource),
        );
    }
    match admitted
        .sizes
        .requests
        .iter()
        .find(|total| total.resource == resource)
    {
        Some(total) => {
            let (span, note) = parts(admitted, total, Side::Request).0;
            (span, note, sum(total))
        }
        None => (
            name(admitted),
            "each pod takes a slot".to_owned(),
            "a pod slot".to_owned(),
        ),
    }
}
