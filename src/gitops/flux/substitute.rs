//! Flux's `postBuild` substitution, which works on the text that kustomize prints.

use std::ops::Range;

use wildmatch::WildMatch;

use crate::source::{Source, Span, split};
use crate::yaml::{Text, Tree};

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";
/// Defaults may hold further variables, but not without end.
const MOST_NESTED: usize = 16;

/// What is known of a variable.
#[derive(Clone, Copy)]
pub(crate) enum Variable<'a> {
    Is(&'a Text),
    Undefined,
    /// A source that cannot be read may define it.
    Unknown,
}

/// Where a variable's value stands in the output.
#[derive(Clone, Debug)]
pub(crate) struct Replacement {
    pub input: Range<usize>,
    pub output: Range<usize>,
    /// Nothing for a default or an escape.
    pub definition: Option<Span>,
}

#[derive(Default)]
pub(crate) struct Substituted {
    pub text: String,
    pub replacements: Vec<Replacement>,
}

type Lookup<'f, 'a> = &'f dyn Fn(&str) -> Variable<'a>;

/// A variable that is unknown, or undefined with no default, stays a placeholder.
pub(crate) fn substitute<'a>(source: &Source, lookup: Lookup<'_, 'a>) -> Substituted {
    let text = source.text();
    let mut result = Substituted::default();
    let mut done = 0;
    for document in split::documents(source) {
        let range = document.span.range();
        if !is_disabled(source, document.span) {
            result.text.push_str(&text[done..range.start]);
            done = range.end;
            expand(text, range, lookup, 0, &mut result);
        }
    }
    result.text.push_str(&text[done..]);
    result
}

fn is_disabled(source: &Source, document: Span) -> bool {
    if !source.slice(document).contains(SWITCH) {
        return false;
    }
    let Ok(tree) = Tree::parse(source, document) else {
        return false;
    };
    let mut lists = ["metadata.labels", "metadata.annotations"].into_iter();
    lists.any(|list| tree.root().at(list).get(SWITCH).is("disabled"))
}

fn expand(
    text: &str,
    range: Range<usize>,
    lookup: Lookup<'_, '_>,
    depth: usize,
    result: &mut Substituted,
) {
    let mut at = range.start;
    while let Some(found) = text[at..range.end].find('$') {
        result.text.push_str(&text[at..at + found]);
        at += found;
        let rest = &text[at..range.end];
        let (length, value, definition) = if rest.starts_with("$$") {
            (2, "$".to_owned(), None)
        } else if let Some(inner) = braced(rest) {
            let (value, definition) = evaluate(inner, lookup, depth);
            (inner.len() + 3, value, definition)
        } else {
            (1, "$".to_owned(), None)
        };
        let start = result.text.len();
        result.text.push_str(&value);
        if value != rest[..length] {
            result.replacements.push(Replacement {
                input: at..at + length,
                output: start..result.text.len(),
                definition,
            });
        }
        at += length;
    }
    result.text.push_str(&text[at..range.end]);
}

/// What stands between a leading `${` and its own `}`.
fn braced(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("${")?;
    let mut open = 1;
    for (at, next) in rest.bytes().enumerate() {
        if next == b'{' && rest[..at].ends_with('$') {
            open += 1;
        } else if next == b'}' {
            open -= 1;
        }
        if open == 0 {
            return Some(&rest[..at]);
        }
        if open > MOST_NESTED {
            break;
        }
    }
    None
}

/// The value of an expression such as `POOL:=general`, and where it is defined.
fn evaluate(expression: &str, lookup: Lookup<'_, '_>, depth: usize) -> (String, Option<Span>) {
    let body = expression.strip_prefix('#').unwrap_or(expression);
    let end = body
        .find(|next: char| !next.is_alphanumeric() && next != '_')
        .unwrap_or(body.len());
    let (name, operation) = body.split_at(end);
    if name.is_empty() || depth > MOST_NESTED {
        return (format!("${{{expression}}}"), None);
    }
    let mut operand = Substituted::default();
    expand(
        operation,
        0..operation.len(),
        lookup,
        depth + 1,
        &mut operand,
    );
    // Flux takes each of these for "use the default if the value is empty".
    let mut operators = [":=", ":-", ":?", ":+", "="].into_iter();
    let default = operators.find_map(|operator| operand.text.strip_prefix(operator));
    let placeholder = || (format!("${{{name}}}"), None);
    match (lookup(name), default) {
        (Variable::Unknown, _) | (Variable::Undefined, None) => placeholder(),
        (Variable::Is(value), Some(_)) if !value.is_empty() => {
            (value.to_string(), Some(value.span))
        }
        (_, Some(default)) => (
            default.to_owned(),
            operand
                .replacements
                .iter()
                .find_map(|inner| inner.definition),
        ),
        (Variable::Is(value), None) if body != expression => {
            (value.len().to_string(), Some(value.span))
        }
        (Variable::Is(value), None) => transform(value, &operand.text)
            .map_or_else(placeholder, |changed| (changed, Some(value.span))),
    }
}

/// Bash's operations on strings. Nothing, if it is none of them.
fn transform(value: &str, operation: &str) -> Option<String> {
    let (first, rest) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    let cuts = || value.char_indices().map(|(at, _)| at).chain([value.len()]);
    let mut operators = [
        "##", "#", "%%", "%", "//", "/#", "/%", "/", ":", ",,", ",", "^^", "^", "",
    ]
    .into_iter();
    let (operator, operand) =
        operators.find_map(|operator| Some((operator, operation.strip_prefix(operator)?)))?;
    let pattern = WildMatch::new(operand);
    let mut prefixes = cuts().filter(|&at| pattern.matches(&value[..at]));
    let mut suffixes = cuts().filter(|&at| pattern.matches(&value[at..]));
    let operand = operand.replace("\\/", "\0");
    let (old, new) = operand.split_once('/').unwrap_or((&operand, ""));
    let old = old.replace('\0', "/");
    let new = new.replace('\0', "/");
    Some(match operator {
        "#" => value[prefixes.next().unwrap_or(0)..].to_owned(),
        "##" => value[prefixes.next_back().unwrap_or(0)..].to_owned(),
        "%" => value[..suffixes.next_back().unwrap_or(value.len())].to_owned(),
        "%%" => value[..suffixes.next().unwrap_or(value.len())].to_owned(),
        "/" => value.replacen(&old, &new, 1),
        "//" => value.replace(&old, &new),
        "/#" => value
            .strip_prefix(&old)
            .map_or(value.to_owned(), |rest| format!("{new}{rest}")),
        "/%" => value
            .strip_suffix(&old)
            .map_or(value.to_owned(), |rest| format!("{rest}{new}")),
        ":" => substring(value, &operand)?,
        _ if !operand.is_empty() => return None,
        ",," => value.to_lowercase(),
        "^^" => value.to_uppercase(),
        "," => first.to_lowercase() + rest,
        "^" => first.to_uppercase() + rest,
        _ => value.to_owned(),
    })
}

/// By `position` or `position:length`.
fn substring(value: &str, operand: &str) -> Option<String> {
    let (position, length) = match operand.split_once(':') {
        Some((position, length)) => (position, length.parse().ok()?),
        None => (operand, usize::MAX),
    };
    Some(
        value
            .chars()
            .skip(position.parse().ok()?)
            .take(length)
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn substituted(text: &str) -> String {
        let zone = Text::new("eu-west-1a", Span::default());
        let empty = Text::default();
        let lookup = |name: &str| match name {
            "ZONE" => Variable::Is(&zone),
            "EMPTY" => Variable::Is(&empty),
            "SECRET" => Variable::Unknown,
            _ => Variable::Undefined,
        };
        substitute(&Source::of(text), &lookup).text
    }

    #[test]
    fn expressions_give_what_flux_gives() {
        for (text, expected) in [
            (
                "${ZONE} $ZONE $${ZONE} $(ZONE)",
                "eu-west-1a $ZONE ${ZONE} $(ZONE)",
            ),
            (
                "${A:=x} ${EMPTY:-y} ${ZONE:=z} ${A:=${ZONE}} ${A:=}",
                "x y eu-west-1a eu-west-1a ",
            ),
            (
                "${ZONE#*-} ${ZONE##*-} ${ZONE%-*} ${ZONE%%-*}",
                "west-1a 1a eu-west eu",
            ),
            (
                "${ZONE/-/.} ${ZONE//-/.} ${ZONE/#eu/us} ${ZONE/%a/b}",
                "eu.west-1a eu.west.1a us-west-1a eu-west-1b",
            ),
            (
                "${ZONE:3} ${ZONE:3:4} ${#ZONE} ${ZONE^} ${ZONE^^}",
                "west-1a west 10 Eu-west-1a EU-WEST-1A",
            ),
        ] {
            assert_eq!(substituted(text), expected);
        }
    }

    #[test]
    fn what_is_not_known_stays_a_placeholder() {
        assert_eq!(
            substituted("${SECRET:=x} ${A} ${A-x} ${ZONE[0]} ${} ${open"),
            "${SECRET} ${A} ${A} ${ZONE} ${} ${open"
        );
    }

    #[test]
    fn an_object_can_opt_out() {
        let kept = format!("metadata: {{labels: {{{SWITCH}: disabled}}}}\na: ${{ZONE}}\n");
        assert_eq!(
            substituted(&format!("{kept}---\nb: ${{ZONE}}\n")),
            format!("{kept}---\nb: eu-west-1a\n")
        );
    }
}
