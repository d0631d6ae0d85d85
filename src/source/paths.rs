//! Paths as podlint compares them and as it shows them.

use std::path::{Component, Path, PathBuf};

/// The one name of a path. A link that is the last part keeps its own name, since that places it in its project.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    let full = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = match (full.parent(), full.file_name()) {
        (Some(parent), Some(name)) if !full.is_dir() => {
            dunce::canonicalize(parent).map(|parent| parent.join(name))
        }
        _ => dunce::canonicalize(&full),
    };
    resolved.unwrap_or(full)
}

/// `relative` from `folder`, with `.` and `..` worked out.
pub(crate) fn join(folder: &Path, relative: impl AsRef<Path>) -> PathBuf {
    let mut joined = PathBuf::new();
    for part in folder.join(relative).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if joined.file_name().is_some() => drop(joined.pop()),
            other => joined.push(other),
        }
    }
    joined
}

/// Forward slashes, and no leading `./`.
pub(crate) fn display(path: &Path) -> String {
    let shown = path.strip_prefix(".").unwrap_or(path).to_string_lossy();
    if shown.is_empty() {
        ".".to_owned()
    } else {
        shown.replace(std::path::MAIN_SEPARATOR, "/")
    }
}

pub(crate) fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// The top of the git checkout that holds `path`.
pub(crate) fn checkout(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The working directory.
pub(crate) fn here() -> &'static Path {
    static HERE: std::sync::LazyLock<PathBuf> =
        std::sync::LazyLock::new(|| absolute(Path::new(".")));
    &HERE
}

/// An absolute path as seen from `folder`.
pub(crate) fn relative(folder: &Path, path: &Path) -> PathBuf {
    let shared = folder
        .ancestors()
        .enumerate()
        .find_map(|(up, shared)| Some((up, path.strip_prefix(shared).ok()?)));
    shared.map_or(path.to_owned(), |(up, rest)| {
        std::iter::repeat_n(Path::new(".."), up)
            .chain([rest])
            .collect()
    })
}

/// An absolute path as seen from the working directory, unless the two share nothing but the root of the disk.
pub(crate) fn from_here(path: &Path) -> PathBuf {
    let is_near = here()
        .ancestors()
        .any(|shared| shared.parent().is_some() && path.starts_with(shared));
    if is_near {
        relative(here(), path)
    } else {
        path.to_owned()
    }
}
