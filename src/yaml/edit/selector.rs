//! Turns a nodeSelector key that is listed twice into an `In` expression.

use super::entries::Layout;
use crate::source::Span;
use crate::yaml::edit::{Edit, Fix};
use crate::yaml::{Node, Tree, quoted};

/// The way from a pod's spec to its list of expressions, with how far each step is indented from the last.
const WAY: [(&str, usize); 5] = [
    ("affinity:", 2),
    ("nodeAffinity:", 2),
    ("requiredDuringSchedulingIgnoredDuringExecution:", 2),
    ("nodeSelectorTerms:", 2),
    ("- matchExpressions:", 4),
];

/// A key that is repeated more often than this is no list of choices.
const MOST_REPEATS: usize = 32;

/// The lines of required affinity for any of some values, less the first `existing` steps of the way there.
pub(crate) fn either_value(existing: usize, key: &str, values: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut indent = String::new();
    for (step, deeper) in &WAY[existing..] {
        lines.push(format!("{indent}{step}"));
        indent += &" ".repeat(*deeper);
    }
    lines.extend(
        [
            format!("- key: {}", quoted(key)),
            "  operator: In".to_owned(),
            format!("  values: [{}]", values.join(", ")),
        ]
        .map(|line| format!("{indent}{line}")),
    );
    lines
}

/// `around` leads from the root to the nodeSelector. Nothing, unless all that is touched is in block style.
pub(crate) fn selector_to_affinity(tree: &Tree<'_>, around: &[Node<'_>], key: &str) -> Option<Fix> {
    let [.., spec, selector] = *around else {
        return None;
    };
    let repeats = tree.duplicates().filter(|duplicate| {
        duplicate.last.name() == key && selector.span().contains(duplicate.last.key().span())
    });
    let mut entries: Vec<_> = repeats
        .take(MOST_REPEATS + 1)
        .flat_map(|duplicate| [duplicate.first, duplicate.last])
        .collect();
    if entries.len() > 2 * MOST_REPEATS {
        return None;
    }
    entries.dedup_by_key(|entry| entry.key().span());
    let mut values = Vec::new();
    for value in entries
        .iter()
        .map(|entry| quoted(entry.str().unwrap_or_default()))
    {
        values.extend((!values.contains(&value)).then_some(value));
    }
    // Only a pod's own spec is sure to take an affinity beside its selector.
    let own =
        Layout::of(selector).filter(|own| own.is_alone() && spec.get("containers").exists())?;
    let is_emptied = selector.entries().count() == 1;
    let mut edits = vec![insertion(spec, &own, key, &values)?];
    if selector.is_flow() {
        if !is_emptied {
            return None;
        }
        edits.push(own.removal()?);
        return Some(Fix::of_placement(selector, edits));
    }
    if is_emptied {
        edits.push(header_removal(selector)?);
    }
    for entry in entries {
        edits.push(Layout::of(entry)?.removal()?);
    }
    Some(Fix::of_placement(selector, edits))
}

/// Takes out `nodeSelector:`, and keeps a comment after it.
fn header_removal(selector: Node<'_>) -> Option<Edit> {
    let source = selector.source();
    let key = selector.key().span();
    let line = source.line(source.line_number(key.start))?;
    let rest = line.split_once(':')?.1.trim_start();
    let span = if rest.is_empty() {
        source.span_of(line)
    } else {
        Span {
            end: source.span_of(rest).start,
            ..key
        }
    };
    (rest.is_empty() || rest.starts_with('#')).then(|| Edit {
        span,
        text: String::new(),
    })
}

/// Adds what is missing of the way, at the deepest step that exists.
fn insertion(spec: Node<'_>, selector: &Layout<'_>, key: &str, values: &[String]) -> Option<Edit> {
    let affinity = spec.get("affinity");
    let node_affinity = spec.at("affinity.nodeAffinity");
    let terms =
        node_affinity.at("requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    let lines = |existing, indent: &str| {
        either_value(existing, key, values)
            .iter()
            .map(|line| format!("{indent}{line}"))
            .collect::<Vec<_>>()
    };
    if !affinity.key().exists() {
        return Some(selector.insert_before(&lines(0, selector.before)));
    }
    let (existing, parent) = match terms.items().collect::<Vec<_>>()[..] {
        [term] => (5, term.get("matchExpressions").items().next()?),
        [] if !node_affinity.key().exists() => (1, affinity),
        [] if !node_affinity
            .entries()
            .any(|entry| entry.name().starts_with("required")) =>
        {
            (2, node_affinity)
        }
        _ => return None,
    };
    if parent.is_flow() || Layout::of(affinity).is_none() {
        return None;
    }
    let first = Layout::of(parent.entries().next()?)?;
    let indent = if existing == 5 {
        first.before.trim_end().strip_suffix('-')?
    } else {
        first.before
    };
    indent
        .trim()
        .is_empty()
        .then(|| first.insert_before(&lines(existing, indent)))
}
