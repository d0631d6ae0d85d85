//! Tells which field the cursor is in, even on a line that is not yet YAML.
//!
//! The word at the cursor is replaced by a marker, the line is closed in each way that it may be
//! meant, and the first text that parses shows where the marker stands.

use std::ops::Range;

use super::documents::source_of;
use crate::manifest::references::Target;
use crate::pipeline::names::Wanted;
use crate::source::split;
use crate::yaml::{Node, Tree};

const MARKER: &str = "podlint-cursor";

pub(crate) struct Cursor {
    pub wanted: Wanted,
    pub word: Range<usize>,
    /// The word is a mapping's key.
    pub is_key: bool,
}

/// Where the marker stands, if `path` leads there. An item of a list has no name.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A key of the mapping at the path.
    Key,
    Value,
}

pub(crate) fn at(text: &str, offset: usize) -> Option<Cursor> {
    let is_part = |own: char| own.is_alphanumeric() || "-_./".contains(own);
    let start = text[..offset].trim_end_matches(is_part).len();
    let end = text.len() - text[offset..].trim_start_matches(is_part).len();
    let whole = source_of(text.to_owned());
    let mut documents = split::documents(&whole)
        .into_iter()
        .map(|document| document.span.range());
    let document = documents.find(|own| own.start <= start && end <= own.end)?;

    let before = &text[document.start..start];
    let after = &text[end..document.end];
    let line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
    let later_lines = after.find(['\n', '\r']).map_or("", |at| &after[at..]);
    let (quote, brackets) = closers(line);
    let mut endings = vec![after.to_owned(), format!(": x{after}")];
    for rest in [later_lines, ""] {
        endings.extend(["", ": x"].map(|value| format!("{quote}{value}{brackets}{rest}")));
    }
    let follows_a_key = line.trim_end_matches(['"', '\'', ' ']).ends_with(':');
    let (wanted, role) = endings.into_iter().find_map(|ending| {
        let source = source_of(format!("{before}{MARKER}{ending}"));
        let tree = Tree::parse(&source, source.whole()).ok()?;
        let marker = before.len() as u32..(before.len() + MARKER.len()) as u32;
        let mut path = tree.root().ancestors_of(marker);
        let last = *path.last()?;
        let role = if last.name() == MARKER {
            path.pop();
            Role::Key
        } else if !last.is(MARKER) {
            return None;
        } else if follows_a_key || last.name().is_empty() {
            Role::Value
        } else {
            // Alone below a key, it is the start of a mapping.
            Role::Key
        };
        Some((wanted(&path, role), role))
    })?;
    Some(Cursor {
        wanted: wanted?,
        word: start..end,
        is_key: role == Role::Key,
    })
}

/// What ends the quote and the brackets that are open at the end of a line.
fn closers(line: &str) -> (String, String) {
    let mut quote = None;
    let mut brackets = Vec::new();
    for own in line.chars() {
        match (quote, own) {
            (Some(open), _) if own == open => quote = None,
            (None, '"' | '\'') => quote = Some(own),
            (None, '[') => brackets.push(']'),
            (None, '{') => brackets.push('}'),
            (None, ']' | '}') => drop(brackets.pop()),
            _ => {}
        }
    }
    (
        String::from_iter(quote),
        brackets.into_iter().rev().collect(),
    )
}

fn wanted(path: &[Node<'_>], role: Role) -> Option<Wanted> {
    let names: Vec<_> = path.iter().map(|node| node.name()).collect();
    let above = |steps: usize| path[path.len() - 1 - steps];
    let key_above = |steps| above(steps).get("key").str().map(str::to_owned);
    // Elsewhere, expressions select pods or namespaces.
    let selects_nodes = names
        .iter()
        .any(|name| matches!(*name, "nodeAffinity" | "nodeSelectorTerms"));
    Some(match (role, &names[..]) {
        (Role::Key, [.., "nodeSelector"]) | (Role::Value, [.., "topologyKey"]) => Wanted::LabelKeys,
        (Role::Value, [.., "nodeSelector", key]) => Wanted::LabelValues((*key).to_owned()),
        (Role::Value, [.., "matchExpressions", "", "key"]) if selects_nodes => Wanted::LabelKeys,
        (Role::Value, [.., "matchExpressions", "", "values", ""]) if selects_nodes => {
            Wanted::LabelValues(key_above(2)?)
        }
        (Role::Value, [.., "nodeName"] | [.., "matchFields", "", "values", ""]) => Wanted::Nodes,
        (Role::Value, [.., "tolerations", ""]) => Wanted::Taints,
        (Role::Value, [.., "tolerations", "", "key"]) => Wanted::TaintKeys,
        (Role::Value, [.., "tolerations", "", "value"]) => Wanted::TaintValues(key_above(1)),
        (Role::Value, [.., "tolerations", "", "effect"]) => Wanted::TaintEffects(key_above(1)),
        // A claim asks for storage under the same names.
        (Role::Key, [.., _, "resources", "requests" | "limits"])
            if !above(2).get("accessModes").exists() =>
        {
            Wanted::Resources
        }
        (Role::Value, [.., "priorityClassName"]) => Wanted::Classes(Target::PriorityClass),
        (Role::Value, [.., "runtimeClassName"]) => Wanted::Classes(Target::RuntimeClass),
        (Role::Value, [.., "storageClassName" | "storageClass"]) => {
            Wanted::Classes(Target::StorageClass)
        }
        (Role::Value, [.., "deviceClassName"]) => Wanted::Classes(Target::DeviceClass),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted_at(text: &str) -> Option<Wanted> {
        let offset = text.find('|')?;
        at(&text.replace('|', ""), offset).map(|cursor| cursor.wanted)
    }

    #[test]
    fn finds_the_field_in_lines_that_do_not_parse() {
        let values = || Some(Wanted::LabelValues("disk".to_owned()));
        let term = "nodeAffinity:\n  matchExpressions:\n  - ";
        for (text, expected) in [
            ("nodeSelector:\n  |", Some(Wanted::LabelKeys)),
            (
                "nodeSelector:\n  a: b\n  di|\n  c: d\nx: y",
                Some(Wanted::LabelKeys),
            ),
            ("nodeSelector:\r\n  di|sk: ssd\r\n", Some(Wanted::LabelKeys)),
            ("nodeSelector: {a: b, \"di|\nx: y", Some(Wanted::LabelKeys)),
            ("nodeSelector:\n  disk: |\nx: y", values()),
            ("a: [\n---\nnodeSelector: {disk: s|\nbroken: [", values()),
            (&format!("{term}key: disk\n    values: [a, '|\n"), values()),
            (&format!("{term}values:\n    - |\n    key: disk"), values()),
            (&format!("{term}{{key: |"), Some(Wanted::LabelKeys)),
            ("labelSelector:\n  matchExpressions:\n  - key: |", None),
            ("tolerations:\n- |\nx: y", Some(Wanted::Taints)),
            (
                "tolerations:\n- key: a\n  effect: No|",
                Some(Wanted::TaintEffects(Some("a".to_owned()))),
            ),
            (
                "resources:\n  limits:\n    cpu: 1\n    nvi|",
                Some(Wanted::Resources),
            ),
            ("nodeSelector:\n  a: b # di|", None),
            ("nodeSelector: |", None),
            ("|", None),
        ] {
            assert_eq!(wanted_at(text), expected, "{text}");
        }
    }
}
