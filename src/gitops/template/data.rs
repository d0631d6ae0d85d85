//! What Go programs do with parameters and values.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// A scalar as Go prints it, with nothing for null.
pub(crate) fn printed(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Two mappings are merged. Anything else in `over`, null too, replaces what was there.
pub(crate) fn merge(base: &mut Value, over: &Value) {
    let (Value::Object(entries), Value::Object(others)) = (&mut *base, over) else {
        *base = over.clone();
        return;
    };
    for (key, other) in others {
        merge(entries.entry(key).or_insert(Value::Null), other);
    }
}

/// Each scalar as a string, under its keys joined by dots.
pub(crate) fn flattened(value: &Value) -> Map<String, Value> {
    let children: Vec<_> = match value {
        Value::Object(entries) => entries
            .iter()
            .map(|(key, child)| (key.clone(), child))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(place, child)| (place.to_string(), child))
            .collect(),
        _ => Vec::new(),
    };
    let mut flat = Map::new();
    for (key, child) in children {
        if child.is_object() || child.is_array() {
            flat.extend(
                flattened(child)
                    .into_iter()
                    .map(|(below, text)| (format!("{key}.{below}"), text)),
            );
        } else {
            flat.insert(key, printed(child).into());
        }
    }
    flat
}

/// The value with `fill` applied to each key and each string.
pub(crate) fn filled(
    value: &Value,
    fill: &impl Fn(&str) -> Result<String, String>,
) -> Result<Value, String> {
    match value {
        Value::String(text) => fill(text).map(Value::from),
        Value::Array(items) => items.iter().map(|item| filled(item, fill)).collect(),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, child)| Ok((fill(key)?, filled(child, fill)?)))
            .collect(),
        other => Ok(other.clone()),
    }
}

/// As Argo CD makes a name fit for DNS.
pub(crate) fn normalized(name: &str) -> String {
    let is_invalid = |next: char| !next.is_ascii_alphanumeric() && next != '-' && next != '.';
    let mut name = name.to_lowercase().replace(is_invalid, "-");
    name.truncate(253);
    name.trim_matches(['-', '.']).to_owned()
}

pub(crate) fn from_base64(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD
        .decode(text.replace(['\n', '\r'], ""))
        .ok()?;
    String::from_utf8(bytes).ok()
}

/// In hexadecimal.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
