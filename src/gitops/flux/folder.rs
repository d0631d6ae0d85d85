//! The kustomization that Flux generates for a folder that has none.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::FxHashSet;

use crate::gitops::kustomize;
use crate::source::{FileSystem, paths, walk};

pub(crate) const SOURCE_IGNORE: &str = ".sourceignore";

/// What Flux leaves out of every source.
const LEFT_OUT: &str = "\
.git/\n.github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\nappveyor.yml\n.drone.yml\ncloudbuild.yaml\n\
codeship-services.yml\ncodeship-steps.yml\n.goreleaser.yml\n.sops.yaml\n.flux.yaml\n";

/// Its YAML files, with each folder below that has a kustomization in place of that folder's files.
/// `files` are all below it, in order. `top` is that of its source, and `ignored` the source's own patterns.
pub(crate) fn resources(
    fs: &FileSystem,
    folder: &Path,
    files: &[PathBuf],
    top: &Path,
    ignored: &str,
) -> Vec<PathBuf> {
    let folders_with = |names: &[&str]| -> FxHashSet<&Path> {
        files
            .iter()
            .filter(|file| names.contains(&paths::file_name(file)))
            .map(|file| paths::folder(file))
            .collect()
    };
    let built = folders_with(&kustomize::NAMES);
    let charts = folders_with(&["Chart.yaml"]);
    let mut with_patterns: Vec<_> = folder
        .ancestors()
        .filter(|above| above.starts_with(top))
        .chain(folders_with(&[SOURCE_IGNORE]))
        .collect();
    // The deepest file has the last word, after the source's own patterns.
    with_patterns.sort_by_key(|holder| Reverse(holder.components().count()));
    let mut ignores = vec![patterns(top, ignored)];
    ignores.extend(
        with_patterns
            .into_iter()
            .filter_map(|holder| walk::ignore_file(fs, &holder.join(SOURCE_IGNORE))),
    );
    ignores.push(patterns(top, LEFT_OUT));

    let mut resources = Vec::new();
    for file in files {
        let between = file
            .ancestors()
            .skip(1)
            .take_while(|above| *above != folder);
        if is_ignored(&ignores, file) {
            continue;
        }
        if let Some(outermost) = between.clone().filter(|above| built.contains(above)).last() {
            resources.push(outermost.to_owned());
        } else if file
            .extension()
            .is_some_and(|extension| extension == "yaml" || extension == "yml")
            && !between.clone().any(|above| charts.contains(above))
        {
            resources.push(file.clone());
        }
    }
    resources.dedup();
    resources
}

fn patterns(top: &Path, lines: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(top);
    for line in lines.lines() {
        // As in git, a bad line is passed over.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or(Gitignore::empty())
}

fn is_ignored(ignores: &[Gitignore], file: &Path) -> bool {
    let concerned = ignores
        .iter()
        .filter(|ignore| file.starts_with(ignore.path()) && !ignore.is_empty());
    let mut answers = concerned.map(|ignore| ignore.matched_path_or_any_parents(file, false));
    answers
        .find(|answer| !answer.is_none())
        .is_some_and(|answer| answer.is_ignore())
}
