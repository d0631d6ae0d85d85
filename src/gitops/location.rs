//! How a declaration names where its files come from, and the cluster that they go to.

use crate::yaml::{Node, Text};

/// A git repository or an OCI artifact, at one revision.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Revision {
    pub url: String,
    /// A branch, a tag or a commit. Empty for the default branch.
    pub name: String,
    /// It is a tag or a commit, and so not what a merge changes.
    pub is_pinned: bool,
}

/// Another object, by the kind and name that a Flux object gives.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub kind: String,
    pub name: String,
    /// Nothing for that of the object that refers to it.
    pub namespace: Option<Text>,
}

/// What a path starts from.
#[derive(Clone, Debug)]
pub(crate) enum SourceRef {
    Flux(Reference),
    Url(Revision),
}

/// An Argo CD server or cluster name, or the Secret of a Flux `kubeConfig`. Nothing means the
/// cluster that holds the declaration.
pub(crate) type Destination = Option<Text>;

impl Revision {
    /// Where one field takes a branch, a tag or a commit, only its looks tell which it is.
    pub(crate) fn guessed(url: &str, name: &str) -> Self {
        let name = if name == "HEAD" { "" } else { name };
        let is_commit = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let version = name.trim_start_matches(['v', '^', '~', '>', '=']);
        let is_version =
            version.starts_with(|first: char| first.is_ascii_digit()) && version.contains('.');
        // A repository of many apps has tags such as `web-v1.2.0`. Git flow names branches so too.
        let end = name.rsplit(['-', '/', '@', '_']).next().unwrap_or(name);
        let is_tag_of_an_app = semver::Version::parse(end.trim_start_matches('v')).is_ok()
            && !["release", "hotfix"]
                .iter()
                .any(|flow| name.starts_with(flow));
        Self {
            url: url.to_owned(),
            name: name.to_owned(),
            is_pinned: is_commit
                || is_version
                || is_tag_of_an_app
                || name.starts_with("refs/tags/"),
        }
    }
}

impl Reference {
    pub(crate) fn read(node: Node<'_>) -> Self {
        Self {
            kind: string(node.get("kind")),
            name: string(node.get("name")),
            namespace: node.get("namespace").text(),
        }
    }
}

pub(super) fn string(node: Node<'_>) -> String {
    node.str().unwrap_or_default().to_owned()
}

/// Equal for the ssh, https and `.git` forms of one repository's URL.
pub(super) fn repository_of(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let rest = match url.split_once("://") {
        Some((_, rest)) => rest.to_owned(),
        None => url.replacen(':', "/", 1),
    };
    let (authority, path) = rest.split_once('/').unwrap_or((&rest, ""));
    let host = authority.rsplit('@').next().unwrap_or(authority);
    // ssh often has a port and a host name of its own.
    let host = host
        .split(':')
        .next()
        .unwrap_or(host)
        .trim_start_matches("ssh.");
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forms_of_a_url_are_one_repository() {
        for url in [
            "https://git.example/Acme/fleet/",
            "git@git.example:acme/fleet.git",
            "ssh://git@git.example:22/acme/fleet",
        ] {
            assert_eq!(repository_of(url), "git.example/acme/fleet");
        }
    }

    #[test]
    fn tags_and_commits_are_pinned() {
        let is_pinned = |name| Revision::guessed("", name).is_pinned;
        assert_eq!(
            ["v1.2.0", "1.2.*", "0a1b2c3d", "HEAD", "main", "release-1.2"].map(is_pinned),
            [true, true, true, false, false, false]
        );
        assert_eq!(
            ["web-v1.2.0", "web/1.2.0", "release/1.2.0"].map(is_pinned),
            [true, true, false]
        );
    }
}
