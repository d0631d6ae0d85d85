//! Paths as podlint compares them and as it shows them.

use std::path::{Component, Path, PathBuf};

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
