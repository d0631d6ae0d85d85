//! What a Flux ArtifactGenerator makes: folders of a repository, put together under other paths.

use std::path::{Path, PathBuf};

use crate::source::paths;
use crate::yaml::Node;

#[derive(Clone, Debug)]
pub(crate) struct Artifact {
    /// Each folder of the repository, with the place of its contents in the artifact.
    copies: Vec<(PathBuf, PathBuf)>,
}

impl Artifact {
    pub(super) fn read(entry: Node<'_>) -> Self {
        // Both ends begin with an alias, as in `@repo/apps/**` and `@artifact/`.
        let path = |written: &str| written.split('/').skip(1).collect::<PathBuf>();
        let copy = |copy: Node<'_>| {
            let from = copy.get("from").str()?;
            let to = path(copy.get("to").str()?);
            match from.strip_suffix("/**") {
                Some(folder) => Some((path(folder), to)),
                // As with `cp -r`, a folder itself goes into the target.
                None => Some((path(from), to.join(path(from).file_name()?))),
            }
        };
        Self {
            copies: entry.get("copy").items().filter_map(copy).collect(),
        }
    }

    /// The paths in the repository that a path in the artifact may stand for.
    pub(crate) fn origins(&self, path: &str) -> impl Iterator<Item = PathBuf> {
        let path = paths::join(Path::new(""), path.trim_start_matches('/'));
        let mut below = self.copies.iter().filter(|(_, to)| to.starts_with(&path));
        let only_below = match [below.next(), below.next()] {
            [Some((from, _)), None] => Some(from.clone()),
            _ => None,
        };
        let within = self
            .copies
            .iter()
            .rev()
            .filter_map(move |(from, to)| Some(from.join(path.strip_prefix(to).ok()?)));
        within.chain(only_below)
    }
}
