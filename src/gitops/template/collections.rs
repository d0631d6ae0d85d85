//! Template functions on lists and mappings, and those that choose a value.

use serde_json::{Map, Value};

use super::{Called, Function, MOST_ITERATIONS, argument, data, number, string};
use crate::yaml::emit;

pub(super) const FUNCTIONS: &[(&str, Function)] = &[
    ("default", |all| {
        first_given(all.iter().rev())
            .or(all.first())
            .cloned()
            .ok_or_else(String::new)
    }),
    ("coalesce", |all| {
        Ok(first_given(all.iter()).cloned().into())
    }),
    ("empty", |all| Ok(is_empty(argument(all, 0)?).into())),
    ("any", |all| Ok(first_given(all.iter()).is_some().into())),
    ("all", |all| Ok((!all.iter().any(is_empty)).into())),
    ("pluck", |all| {
        Ok(all
            .iter()
            .skip(1)
            .filter_map(|mapping| mapping.get(all[0].as_str()?))
            .cloned()
            .collect())
    }),
    ("toStrings", |all| Ok(printed_items(all, 0)?.into())),
    ("ternary", |all| {
        argument(all, usize::from(is_empty(argument(all, 2)?))).cloned()
    }),
    ("required", required),
    ("fail", |all| Err(string(all, 0)?)),
    ("kindIs", |all| {
        Ok((string(all, 0)? == kind(argument(all, 1)?)).into())
    }),
    ("kindOf", |all| Ok(kind(argument(all, 0)?).into())),
    ("deepCopy", |all| argument(all, 0).cloned()),
    ("deepEqual", |all| {
        Ok((argument(all, 0)? == argument(all, 1)?).into())
    }),
    ("typeOf", |all| Ok(go_type(argument(all, 0)?).into())),
    ("typeIs", |all| {
        Ok((string(all, 0)? == go_type(argument(all, 1)?)).into())
    }),
    ("toJson", |all| Ok(argument(all, 0)?.to_string().into())),
    ("toRawJson", |all| Ok(argument(all, 0)?.to_string().into())),
    ("toPrettyJson", |all| {
        Ok(format!("{:#}", argument(all, 0)?).into())
    }),
    ("toYaml", |all| {
        Ok(emit::to_text(argument(all, 0)?)
            .trim_end_matches('\n')
            .into())
    }),
    ("fromJson", |all| emit::from_text(&string(all, 0)?)),
    ("fromYaml", |all| emit::from_text(&string(all, 0)?)),
    ("fromYamlArray", |all| emit::from_text(&string(all, 0)?)),
    ("list", |all| Ok(all.into())),
    ("tuple", |all| Ok(all.into())),
    ("until", |all| {
        Ok((0..number(all, 0)?.min(MOST_ITERATIONS as i64 + 1)).collect())
    }),
    ("first", |all| Ok(items(all, 0)?.first().cloned().into())),
    ("last", |all| Ok(items(all, 0)?.last().cloned().into())),
    ("rest", |all| {
        Ok(items(all, 0)?.iter().skip(1).cloned().collect())
    }),
    ("initial", |all| {
        Ok(items(all, 0)?
            .split_last()
            .map_or(&[][..], |(_, rest)| rest)
            .into())
    }),
    ("reverse", |all| {
        Ok(items(all, 0)?.iter().rev().cloned().collect())
    }),
    ("append", |all| {
        Ok([items(all, 0)?, &all[1..]].concat().into())
    }),
    ("prepend", |all| {
        Ok([items(all, 0)?, &all[1..]]
            .into_iter()
            .rev()
            .flatten()
            .cloned()
            .collect())
    }),
    ("concat", concat),
    ("has", |all| {
        Ok(items(all, 1)?.contains(argument(all, 0)?).into())
    }),
    ("without", |all| {
        Ok(items(all, 0)?
            .iter()
            .filter(|item| !all[1..].contains(item))
            .cloned()
            .collect())
    }),
    ("compact", |all| {
        Ok(items(all, 0)?
            .iter()
            .filter(|item| !is_empty(item))
            .cloned()
            .collect())
    }),
    ("uniq", uniq),
    ("sortAlpha", sort),
    ("join", |all| {
        Ok(printed_items(all, 1)?.join(&string(all, 0)?).into())
    }),
    ("dict", |all| {
        Ok(all
            .chunks(2)
            .map(|pair| (data::printed(&pair[0]), pair.get(1).cloned()))
            .collect())
    }),
    ("get", |all| {
        Ok(argument(all, 0)?
            .get(string(all, 1)?)
            .cloned()
            .unwrap_or("".into()))
    }),
    ("hasKey", |all| {
        Ok(argument(all, 0)?.get(string(all, 1)?).is_some().into())
    }),
    ("keys", |all| {
        Ok(entries(all)?.keys().map(String::as_str).collect())
    }),
    ("values", |all| {
        Ok(entries(all)?.values().cloned().collect())
    }),
    ("pick", |all| with_keys(all, true)),
    ("omit", |all| with_keys(all, false)),
    ("dig", dig),
    ("merge", |all| Ok(merged(all.iter().rev()))),
    ("mergeOverwrite", |all| Ok(merged(all.iter()))),
];

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(value) => !value,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
    }
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "invalid",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_f64() => "float64",
        Value::Number(_) => "int",
        Value::String(_) => "string",
        Value::Array(_) => "slice",
        Value::Object(_) => "map",
    }
}

fn go_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "<nil>",
        Value::Array(_) => "[]interface {}",
        Value::Object(_) => "map[string]interface {}",
        scalar => kind(scalar),
    }
}

fn first_given<'a>(mut values: impl Iterator<Item = &'a Value>) -> Option<&'a Value> {
    values.find(|value| !is_empty(value))
}

fn required(all: &[Value]) -> Called {
    let value = argument(all, 1)?;
    if value.is_null() || value == "" {
        return Err(string(all, 0)?);
    }
    Ok(value.clone())
}

fn items(all: &[Value], place: usize) -> Result<&[Value], String> {
    Ok(argument(all, place)?.as_array().map_or(&[], Vec::as_slice))
}

fn printed_items(all: &[Value], place: usize) -> Result<Vec<String>, String> {
    Ok(items(all, place)?.iter().map(data::printed).collect())
}

fn entries(all: &[Value]) -> Result<Map<String, Value>, String> {
    Ok(argument(all, 0)?.as_object().cloned().unwrap_or_default())
}

fn concat(all: &[Value]) -> Called {
    let lists = all.iter().filter_map(Value::as_array);
    if lists.clone().map(Vec::len).sum::<usize>() > MOST_ITERATIONS as usize {
        return Err("the list is too long".to_owned());
    }
    Ok(lists.flatten().cloned().collect())
}

fn uniq(all: &[Value]) -> Called {
    let mut seen = rustc_hash::FxHashSet::default();
    Ok(items(all, 0)?
        .iter()
        .filter(|item| seen.insert(item.to_string()))
        .cloned()
        .collect())
}

fn sort(all: &[Value]) -> Called {
    let mut texts = printed_items(all, 0)?;
    texts.sort();
    Ok(texts.into())
}

fn with_keys(all: &[Value], keeps_named: bool) -> Called {
    let mut entries = entries(all)?;
    entries.retain(|key, _| all[1..].iter().any(|named| named == key) == keeps_named);
    Ok(entries.into())
}

fn dig(all: &[Value]) -> Called {
    let [keys @ .., default, mapping] = all else {
        return Err("dig lacks an argument".to_owned());
    };
    let found = keys
        .iter()
        .try_fold(mapping, |value, key| value.get(key.as_str()?));
    Ok(found.unwrap_or(default).clone())
}

/// Later mappings win.
fn merged<'a>(mappings: impl Iterator<Item = &'a Value>) -> Value {
    let mut merged = Value::Object(Map::new());
    for mapping in mappings.filter(|mapping| mapping.is_object()) {
        data::merge(&mut merged, mapping);
    }
    merged
}
