//! The ApplicationSet generator that makes a row of each matching folder or file of a repository.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde_json::{Value, json};

use super::generators::{Generators, Row, Rows, items};
use super::set::Dialect;
use crate::gitops::gap;
use crate::gitops::location::Revision;
use crate::gitops::template::data;
use crate::gitops::template::generated::Given;
use crate::source::{FileSystem, paths, walk};
use crate::yaml::emit;

pub(super) fn rows(settings: &Value, generators: &Generators<'_>) -> Rows {
    let revision = Revision::guessed(
        &data::printed(&settings["repoURL"]),
        &data::printed(&settings["revision"]),
    );

    let is_for_files = items(&settings["directories"]).is_empty();
    let patterns = items(&settings[if is_for_files { "files" } else { "directories" }]);
    let surroundings = generators.surroundings;
    let has_matches =
        |top: &Path| !matching(surroundings.fs, top, patterns, is_for_files).is_empty();
    let (fs, top) = (surroundings.checkout_of)(&revision, &has_matches)?;
    let mut rows = Vec::new();
    for path in matching(&fs, &top, patterns, is_for_files) {
        let mut own = path_parameters(&path, is_for_files, generators.dialect);
        if let Some(prefix) = settings["pathParamPrefix"]
            .as_str()
            .filter(|prefix| !prefix.is_empty())
        {
            own = generators.dialect.shaped(json!({prefix: own}));
        }
        if !is_for_files {
            rows.push(Row {
                values: own,
                given: Vec::new(),
            });
            continue;
        }
        let file = top.join(&path);
        let content = fs
            .read(&file)
            .map_err(|error| error.to_string())
            .and_then(|read| emit::from_text(&read.text));
        // A file holds one set of parameters, or a list of them.
        let sets = match content
            .map_err(|fault| gap::template_fails(&format!("{}: {fault}", paths::display(&path))))?
        {
            Value::Array(sets) => sets,
            Value::Null => vec![json!({})],
            set => vec![set],
        };
        for set in sets {
            let mut values = generators.dialect.shaped(set);
            data::merge(&mut values, &own);
            rows.push(Row {
                values,
                given: vec![Given::File(file.clone())],
            });
        }
    }
    Ok(rows)
}

/// In order, and given from the top.
fn matching(fs: &FileSystem, top: &Path, patterns: &[Value], is_for_files: bool) -> Vec<PathBuf> {
    let written = |excludes: bool| {
        let entries = patterns
            .iter()
            .filter(move |entry| (entry["exclude"] == true) == excludes);
        entries
            .filter_map(|entry| entry["path"].as_str())
            .map(|pattern| pattern.trim_start_matches("./"))
    };
    let included = globs(written(false), is_for_files);
    let excluded = globs(written(true), is_for_files);
    let mut found = BTreeSet::new();
    for pattern in written(false) {
        let fixed: PathBuf = pattern
            .split('/')
            .take_while(|part| !part.contains(['*', '?', '[']))
            .collect();
        let start = paths::join(top, fixed);
        let files = if fs.is_file(&start) {
            vec![start]
        } else {
            walk::all_files(fs, &start)
        };
        // Git knows a folder only by the files in it.
        for file in files.iter().filter_map(|file| file.strip_prefix(top).ok()) {
            if is_for_files {
                found.insert(file.to_owned());
            } else {
                let is_visible = |folder: &&Path| {
                    folder.parent().is_some()
                        && folder
                            .iter()
                            .all(|name| !name.as_encoded_bytes().starts_with(b"."))
                };
                found.extend(
                    file.ancestors()
                        .skip(1)
                        .filter(is_visible)
                        .map(Path::to_owned),
                );
            }
        }
    }
    found
        .into_iter()
        .filter(|path| included.is_match(path) && !excluded.is_match(path))
        .collect()
}

/// Argo CD asks git for files, where `*` takes in `/` too, and matches folders name by name.
fn globs<'a>(patterns: impl Iterator<Item = &'a str>, is_for_files: bool) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = if is_for_files {
            pattern.to_owned()
        } else {
            pattern.replace("**", "*")
        };
        if let Ok(glob) = GlobBuilder::new(&pattern)
            .literal_separator(!is_for_files)
            .build()
        {
            set.add(glob);
        }
    }
    set.build().unwrap_or_default()
}

fn path_parameters(path: &Path, is_file: bool, dialect: &Dialect) -> Value {
    let folder = paths::display(if is_file { paths::folder(path) } else { path });
    let segments: Vec<_> = folder.split('/').collect();
    let name = segments.last().copied().unwrap_or_default();
    let mut names = json!({"basename": name, "basenameNormalized": data::normalized(name)});
    if is_file {
        names["filename"] = paths::file_name(path).into();
        names["filenameNormalized"] = data::normalized(paths::file_name(path)).into();
    }
    if let Dialect::Go(_) = dialect {
        names["path"] = folder.as_str().into();
        names["segments"] = segments.into();
        return json!({"path": names});
    }
    let mut flat = data::flattened(&json!({"path": names}));
    flat.extend(
        segments
            .iter()
            .enumerate()
            .map(|(place, segment)| (format!("path[{place}]"), (*segment).into())),
    );
    flat.insert("path".to_owned(), folder.into());
    flat.into()
}
