//! The text of `kubectl describe nodes`.

use std::collections::BTreeMap;

use super::dump::{Observed, bad_quantity, bad_taint};
use super::pool::{NodeLabel, Pool, Size};
use crate::fatal::{Fatal, Result};
use crate::manifest::names;
use crate::manifest::quantity::Quantity;
use crate::manifest::taint::Taint;
use crate::source::{Source, filled_lines};

pub(super) fn is_description(text: &str) -> bool {
    let starts = |heading| {
        filled_lines(text)
            .take(50)
            .any(|line| line.starts_with(heading))
    };
    starts("Name:") && starts("Labels:")
}

/// The lines under each heading of one node.
type Sections<'a> = BTreeMap<&'a str, Vec<&'a str>>;

pub(super) fn read(source: &Source, pools: &mut Vec<Pool>) -> Result<()> {
    let mut nodes: Vec<(&str, Sections<'_>)> = Vec::new();
    let mut heading = "";
    for line in filled_lines(source.text()) {
        let mut value = line;
        if !line.starts_with(char::is_whitespace) {
            (heading, value) = line.split_once(':').unwrap_or((line, ""));
        }
        let value = value.trim();
        if line.starts_with("Name:") {
            nodes.push((value, Sections::new()));
        } else if let Some((_, sections)) = nodes.last_mut() {
            sections
                .entry(heading)
                .or_default()
                .extend((!value.is_empty() && value != "<none>").then_some(value));
        }
    }
    for (name, sections) in nodes {
        pools.push(node(source, name, &sections)?.into());
    }
    Ok(())
}

fn node(source: &Source, name: &str, sections: &Sections<'_>) -> Result<Observed> {
    let span = source.span_of(name);
    if name.is_empty() || sections.contains_key("Namespace") || !sections.contains_key("Labels") {
        return Err(Fatal::at(span, "this does not describe a node")
            .help("Save the output of `kubectl describe nodes`."));
    }
    // Taints follow the labels, so without them the labels may be cut short too.
    let Some(taints) = sections.get("Taints") else {
        let message =
            format!("the description of node {name} is cut short: it ends before `Taints:`");
        return Err(
            Fatal::at(span, message).help("Save the whole output of `kubectl describe nodes`.")
        );
    };
    let lines = |heading| sections.get(heading).into_iter().flatten().copied();
    let taint = |line: &&str| {
        Taint::parse(line, source.span_of(line)).ok_or_else(|| bad_taint(source.span_of(line)))
    };
    let size = |line: &str| {
        let (resource, text) = line.split_once(':').unwrap_or((line, ""));
        let quantity =
            Quantity::parse(text).ok_or_else(|| bad_quantity(text.trim(), source.span_of(line)))?;
        Ok((
            resource.to_owned(),
            Size::exactly(quantity, source.span_of(line)),
        ))
    };
    Ok(Observed {
        name: name.to_owned(),
        span,
        labels: lines("Labels")
            .map(|line| label(source, line))
            .collect::<Result<_>>()?,
        taints: Some(taints.iter().map(taint).collect::<Result<_>>()?),
        cordon: lines("Unschedulable")
            .find(|&line| line == "true")
            .map(|line| source.span_of(line)),
        kubelet_version: lines("System Info")
            .find_map(|line| line.strip_prefix("Kubelet Version:")?.parse().ok()),
        allocatable: lines("Allocatable").map(size).collect::<Result<_>>()?,
    })
}

/// From `key=value`.
pub(super) fn label(source: &Source, text: &str) -> Result<(String, NodeLabel)> {
    let span = source.span_of(text);
    match text.split_once('=') {
        Some((key, value)) if names::is_label_key(key) && names::is_label_value(value) => {
            Ok((key.to_owned(), NodeLabel::is(value, span)))
        }
        _ => Err(Fatal::at(span, format!("`{text}` is no label"))
            .help("A label is key=value. Was the output wrapped or cut short?")),
    }
}
