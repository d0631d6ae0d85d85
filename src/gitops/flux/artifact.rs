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
            Some((
                path(copy.get("from").str()?.strip_suffix("/**")?),
                path(copy.get("to").str()?),
            ))
        };
        Self {
            copies: entry.get("copy").items().filter_map(copy).collect(),
        }
    }

    /// The paths in the repository that a path in the artifact may stand for.
    pub(crate) fn origins(&self, path: &str) -> impl Iterator<Item = PathBuf> {
        let path = paths::join(Path::new(""), path.trim_start_matches('/'));
        self.copies
            .iter()
            .rev()
            .filter_map(move |(from, to)| Some(from.join(path.strip_prefix(to).ok()?)))
    }
}
