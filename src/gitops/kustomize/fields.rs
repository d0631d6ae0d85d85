//! The fields of a kustomization that name files, and how Flux and Argo CD edit the others.

use serde_json::{Map, Value};

use crate::gitops::template::data;

/// From kustomize's `types.Kustomization`. Each step goes into every item of a list.
const PATHS: [&str; 22] = [
    "resources",
    "bases",
    "components",
    "crds",
    "configurations",
    "generators",
    "transformers",
    "validators",
    "patches",
    "patches.path",
    "patchesStrategicMerge",
    "patchesJson6902.path",
    "replacements.path",
    "openapi.path",
    "configMapGenerator.files",
    "configMapGenerator.envs",
    "configMapGenerator.env",
    "secretGenerator.files",
    "secretGenerator.envs",
    "secretGenerator.env",
    "helmCharts.valuesFile",
    "helmCharts.additionalValuesFiles",
];

/// Calls `visit` with each path that the kustomization names, and puts what it returns in its place.
pub(crate) fn replace_paths<E>(
    fields: &mut Value,
    visit: &mut impl FnMut(&str) -> Result<String, E>,
) -> Result<(), E> {
    for place in PATHS {
        let steps: Vec<_> = place.split('.').collect();
        let mut strings = Vec::new();
        collect(fields, &steps, &mut strings);
        // Some of these lists also take a patch or a transformer's settings in place of a path.
        for written in strings
            .into_iter()
            .filter(|text| !text.contains('\n') && !text.starts_with('{') && !text.is_empty())
        {
            *written = match written.split_once('=') {
                Some((key, path)) if place.ends_with(".files") => format!("{key}={}", visit(path)?),
                _ => visit(written)?,
            };
        }
    }
    Ok(())
}

/// Each path as it is written.
pub(crate) fn paths(fields: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let mut note = |path: &str| {
        found.push(path.to_owned());
        Ok::<_, std::convert::Infallible>(String::new())
    };
    let Ok(()) = replace_paths(&mut fields.clone(), &mut note);
    found
}

fn collect<'v>(value: &'v mut Value, steps: &[&str], found: &mut Vec<&'v mut String>) {
    match (value, steps) {
        (Value::Array(items), _) => items
            .iter_mut()
            .for_each(|item| collect(item, steps, found)),
        (Value::String(text), []) => found.push(text),
        (Value::Object(entries), [step, rest @ ..]) => {
            if let Some(child) = entries.get_mut(*step) {
                collect(child, rest, found);
            }
        }
        _ => {}
    }
}

/// A list is added to, and anything else is replaced.
pub(crate) fn edit(fields: &mut Value, edits: &Map<String, Value>) {
    for (name, value) in edits {
        match (&mut fields[name], value) {
            (Value::Array(items), Value::Array(more)) => items.extend_from_slice(more),
            (field, _) => data::merge(field, value),
        }
    }
}
