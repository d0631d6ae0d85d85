//! Lists the files below a folder that may hold manifests.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use super::paths::file_name;
use super::{FileKind, FileSystem};
use crate::source::paths;

const DATA: [&str; 3] = ["yaml", "yml", "json"];
const TEMPLATES: [&str; 6] = ["j2", "jinja", "jinja2", "gotmpl", "tmpl", "tpl"];

#[derive(Clone, Debug, Default)]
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

/// Honours `.gitignore`, skips hidden folders and does not follow links to folders. A link to a file
/// must stay in the `checkout`.
pub(crate) fn walk(
    fs: &FileSystem,
    checkout: &FileSystem,
    root: &Path,
    depth: Option<usize>,
) -> Listing {
    walk_for(fs, checkout, root, depth, is_wanted)
}

/// As [`walk`], for the files that pass another test.
pub(crate) fn walk_for(
    fs: &FileSystem,
    checkout: &FileSystem,
    root: &Path,
    depth: Option<usize>,
    is_wanted: fn(&Path) -> bool,
) -> Listing {
    Walker {
        fs,
        checkout,
        is_wanted,
        enters_hidden: false,
        is_in_git: fs.git_top(root).is_some(),
    }
    .start(root, depth)
}

/// Every file below a folder that a commit would hold, hidden ones too, in order.
pub(crate) fn all_files(fs: &FileSystem, root: &Path) -> Vec<PathBuf> {
    let walker = Walker {
        fs,
        checkout: fs,
        is_wanted: |_| true,
        enters_hidden: true,
        is_in_git: fs.git_top(root).is_some(),
    };
    let mut files = walker.start(root, None).files;
    files.sort();
    files
}

pub(crate) fn is_glob(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// The file that a path names from `folder`, or those that a pattern with `*` matches, in order.
pub(crate) fn matching(fs: &FileSystem, folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let parts: Vec<_> = pattern.split('/').collect();
    let (fixed, rest) = parts.split_at(parts.iter().take_while(|part| !is_glob(part)).count());
    let start = paths::join(folder, fixed.join("/"));
    if rest.is_empty() {
        return if fs.is_file(&start) {
            vec![start]
        } else {
            Vec::new()
        };
    }
    let Ok(glob) = globset::GlobBuilder::new(&rest.join("/"))
        .literal_separator(true)
        .build()
    else {
        return Vec::new();
    };
    let glob = glob.compile_matcher();
    let mut files = all_files(fs, &start);
    files.retain(|file| {
        file.strip_prefix(&start)
            .is_ok_and(|path| glob.is_match(path))
    });
    files
}

/// The patterns of a file in the format of `.gitignore`. As in git, a bad line is passed over.
pub(crate) fn ignore_file(fs: &FileSystem, path: &Path) -> Option<Gitignore> {
    if !fs.is_file(path) {
        return None;
    }
    let mut builder = GitignoreBuilder::new(path.parent()?);
    for line in fs.read(path).ok()?.text.lines() {
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}

struct Walker<'a> {
    fs: &'a FileSystem,
    checkout: &'a FileSystem,
    is_wanted: fn(&Path) -> bool,
    enters_hidden: bool,
    is_in_git: bool,
}

impl Walker<'_> {
    fn start(&self, root: &Path, depth: Option<usize>) -> Listing {
        let top = self.fs.git_top(root);
        let above = root
            .ancestors()
            .skip(1)
            .take_while(|folder| top.is_none_or(|top| folder.starts_with(top)));
        let ignores: Vec<_> = above
            .filter_map(|folder| ignore_file(self.fs, &folder.join(".gitignore")))
            .collect();
        self.list(root, depth.unwrap_or(usize::MAX), &Vec::from_iter(&ignores))
    }

    fn enters(&self, folder: &Path) -> bool {
        let name = file_name(folder);
        !name.starts_with('.') || (self.enters_hidden && name != ".git")
    }
    /// `outer` has the `.gitignore` files above the folder, the nearest first.
    fn list(&self, folder: &Path, depth: usize, outer: &[&Gitignore]) -> Listing {
        let mut listing = Listing::default();
        let entries = self.fs.list(folder).unwrap_or_else(|error| {
            listing
                .unreadable
                .push((folder.to_owned(), error.to_string()));
            Vec::new()
        });
        let entry_named = |name| entries.iter().find(|(path, _)| path.ends_with(name));
        let own = entry_named(".gitignore").and_then(|(path, _)| ignore_file(self.checkout, path));
        if own.is_none()
            && let Some((path, FileKind::Special)) = entry_named(".gitignore")
        {
            listing
                .unreadable
                .push((path.clone(), super::NOT_REGULAR.to_owned()));
        }
        let mut ignores = Vec::from_iter(&own);
        // A checkout inside another is not bound by the outer one's patterns.
        if !(self.is_in_git && entry_named(".git").is_some()) {
            ignores.extend(outer);
        }

        let mut folders = Vec::new();
        for (path, kind) in entries {
            if kind != FileKind::Folder {
                if (self.is_wanted)(&path) && !is_ignored(&ignores, &path, false) {
                    self.add_file(path, kind, &mut listing);
                }
            } else if depth > 1 && self.enters(&path) && !is_ignored(&ignores, &path, true) {
                folders.push(path);
            }
        }
        let inner = folders
            .par_iter()
            .map(|folder| self.list(folder, depth - 1, &ignores));
        for mut below in inner.collect::<Vec<_>>() {
            listing.files.append(&mut below.files);
            listing.unreadable.append(&mut below.unreadable);
        }
        listing
    }

    /// Opening a named pipe would wait for ever.
    fn add_file(&self, path: PathBuf, kind: FileKind, listing: &mut Listing) {
        let target = if kind == FileKind::Link {
            self.checkout.kind(&path)
        } else {
            Ok(kind)
        };
        match target {
            Ok(FileKind::File) => listing.files.push(path),
            Ok(_) => listing
                .unreadable
                .push((path, super::NOT_REGULAR.to_owned())),
            Err(error) => listing.unreadable.push((path, error.to_string())),
        }
    }
}

fn is_ignored(ignores: &[&Gitignore], path: &Path, is_folder: bool) -> bool {
    let mut answers = ignores.iter().map(|ignore| ignore.matched(path, is_folder));
    answers
        .find(|answer| !answer.is_none())
        .is_some_and(|answer| answer.is_ignore())
}

/// Where the links at or below a folder lead.
pub(crate) fn link_targets(fs: &FileSystem, folder: &Path) -> Vec<PathBuf> {
    let mut targets = Vec::new();
    for (path, kind) in fs.list(folder).unwrap_or_default() {
        if kind == FileKind::Link {
            targets.extend(fs.resolve(&path));
        } else if kind == FileKind::Folder && file_name(&path) != ".git" {
            targets.extend(link_targets(fs, &path));
        }
    }
    targets
}
