//! Data as block YAML, with a line for each value, so that a finding can point at it.

use serde_json::Value;

use super::scalar::needs_an_escape;
use super::{Tree, quoted};
use crate::source::{FileId, Source, split};

pub(crate) fn to_text(value: &Value) -> String {
    let mut text = String::new();
    write(value, 0, &mut text);
    text
}

/// The first document that holds something, or null. The error is the parser's message.
pub(crate) fn from_text(text: &str) -> Result<Value, String> {
    let source = Source::new(
        FileId::default(),
        String::new(),
        None,
        text.to_owned().into(),
    );
    for document in split::documents(&source) {
        let tree = Tree::parse(&source, document.span).map_err(|error| error.message)?;
        if tree.root().exists() {
            return Ok(tree.root().to_json());
        }
    }
    Ok(Value::Null)
}

/// Starts where `text` ends, and sets each further line in by `indent`.
fn write(value: &Value, indent: usize, text: &mut String) {
    let margin = " ".repeat(indent);
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            for (place, (key, value)) in entries.iter().enumerate() {
                if place > 0 {
                    text.push_str(&margin);
                }
                text.push_str(&quoted(key));
                text.push_str(&if is_nested(value) {
                    format!(":\n{margin}  ")
                } else {
                    ": ".to_owned()
                });
                write(value, indent + 2, text);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (place, item) in items.iter().enumerate() {
                if place > 0 {
                    text.push_str(&margin);
                }
                text.push_str("- ");
                write(item, indent + 2, text);
            }
        }
        Value::String(string) if indent > 0 && suits_a_block(string) => {
            text.push_str(if string.ends_with('\n') {
                "|\n"
            } else {
                "|-\n"
            });
            for line in string.lines() {
                text.push_str(&format!("{margin}{line}\n"));
            }
        }
        Value::String(string) => text.push_str(&format!("{}\n", quoted(string))),
        other => text.push_str(&format!("{other}\n")),
    }
}

fn is_nested(value: &Value) -> bool {
    value.as_object().is_some_and(|entries| !entries.is_empty())
        || value.as_array().is_some_and(|items| !items.is_empty())
}

/// A `|` block takes its margin from its first line that is not empty, and has no escapes.
fn suits_a_block(string: &str) -> bool {
    let start = string.trim_start_matches('\n');
    string.contains('\n')
        && start.starts_with(|first: char| !first.is_whitespace())
        && !string.ends_with("\n\n")
        && string
            .chars()
            .all(|next| next == '\n' || !(next.is_control() || needs_an_escape(next)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_reads_back_the_same() {
        let strings = [
            "",
            "true",
            "1.0",
            "a: b",
            "a\nb",
            "\na\n  b\n",
            " a\nb",
            "a\n\n",
            "a\r\nb",
            "a\n---\nb\n",
            "a\n ",
            "a\n\u{ffff}",
            "a\nb\u{2028}c",
        ];
        let value = serde_json::json!({"strings": strings, "on": [[1, 2.5], {}, [], null, {"a": {"b": false}, "c": "x\ny"}]});
        assert_eq!(from_text(&to_text(&value)), Ok(value));
    }
}
