//! Lists the files below a folder that may hold manifests.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{DirEntry, WalkBuilder, WalkState};

use super::paths::file_name;

const DATA: [&str; 3] = ["yaml", "yml", "json"];
const TEMPLATES: [&str; 6] = ["j2", "jinja", "jinja2", "gotmpl", "tmpl", "tpl"];

#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub files: Vec<PathBuf>,
    /// Paths that could not be looked at, each with the reason.
    pub unreadable: Vec<(PathBuf, String)>,
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| {
        extensions
            .iter()
            .any(|extension| own.eq_ignore_ascii_case(extension))
    })
}

/// Such as `deployment.yaml.j2`.
pub(crate) fn is_template(path: &Path) -> bool {
    has_extension(path, &TEMPLATES) && has_extension(&path.with_extension(""), &DATA)
}

pub(crate) fn is_wanted(path: &Path) -> bool {
    has_extension(path, &DATA) || is_template(path) || file_name(path) == "Kustomization"
}

/// Honours `.gitignore`, skips hidden folders and does not follow links to folders.
pub(crate) fn walk(root: &Path, depth: Option<usize>) -> Listing {
    let is_folder = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let (sender, receiver) = mpsc::channel();
    WalkBuilder::new(root)
        .standard_filters(false)
        .git_ignore(true)
        .parents(true)
        .require_git(super::paths::checkout(root).is_some())
        .max_depth(depth)
        .threads(rayon::current_num_threads())
        .filter_entry(move |entry| !(is_folder(entry) && file_name(entry.path()).starts_with('.')))
        .build_parallel()
        .run(|| {
            Box::new(|entry| {
                let found = match entry {
                    Ok(entry) if is_folder(&entry) || !is_wanted(entry.path()) => {
                        return WalkState::Continue;
                    }
                    Ok(entry) => regular_file(entry),
                    Err(error) => Err(located(error, root)),
                };
                sender
                    .send(found)
                    .map_or(WalkState::Quit, |()| WalkState::Continue)
            })
        });
    let mut listing = Listing::default();
    for found in receiver.try_iter() {
        match found {
            Ok(file) => listing.files.push(file),
            Err(fault) => listing.unreadable.push(fault),
        }
    }
    listing
}

fn located(error: ignore::Error, path: &Path) -> (PathBuf, String) {
    match error {
        ignore::Error::WithDepth { err, .. } => located(*err, path),
        ignore::Error::WithPath { path, err } => located(*err, &path),
        cause => (path.to_owned(), cause.to_string()),
    }
}

/// Opening a named pipe would wait for ever.
fn regular_file(entry: DirEntry) -> Result<PathBuf, (PathBuf, String)> {
    let plain = entry.file_type().is_some_and(|kind| kind.is_file());
    let path = entry.into_path();
    if plain {
        return Ok(path);
    }
    match path.metadata() {
        Ok(target) if target.is_file() => Ok(path),
        Ok(_) => Err((path, "it is not a regular file".to_owned())),
        Err(error) => Err((path, error.to_string())),
    }
}
