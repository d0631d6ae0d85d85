//! The addresses that a kustomization may give in place of a path.

use crate::gitops::location::Revision;

/// What an address leads to.
#[derive(Debug, PartialEq)]
pub(crate) enum Address {
    File(String),
    /// A repository, and the path in it.
    Git(Revision, String),
}

/// Such as `github.com/org/repo//base?ref=v1` or `git@host:org/repo`.
pub(crate) fn is_address(path: &str) -> bool {
    let host = path.split('/').next().unwrap_or_default();
    path.contains("://")
        || host.contains([':', '@'])
        || (path.contains('/') && host.trim_matches('.').contains('.'))
}

pub(crate) fn is_http(path: &str) -> bool {
    let path = path.to_lowercase();
    path.starts_with("http:") || path.starts_with("https:")
}

impl Address {
    /// Kustomize ends the repository at `//`, after `.git` or `_git/name`, or else after two names.
    pub(crate) fn parse(written: &str) -> Self {
        let (address, query) = written
            .trim_start_matches("git::")
            .split_once('?')
            .unwrap_or((written.trim_start_matches("git::"), ""));
        let revision = query
            .split('&')
            .find_map(|pair| pair.strip_prefix("ref=").or(pair.strip_prefix("version=")));
        let host_end = match address.split_once("://") {
            Some((scheme, rest)) => scheme.len() + 3 + rest.find('/').unwrap_or(rest.len()),
            None => address.find([':', '/']).unwrap_or(address.len()),
        };
        let (host, path) = address.split_at(host_end);
        let names_end = |from: usize, names: usize| {
            path[from..]
                .match_indices('/')
                .nth(names - 1)
                .map_or(path.len(), |(at, _)| from + at)
        };
        let marked = path
            .find("_git/")
            .map(|at| names_end(at, 2))
            .or(path.find("//"))
            .or(path.find(".git/").map(|at| at + 4));
        let names_a_file = [".yaml", ".yml", ".json"]
            .iter()
            .any(|extension| path.ends_with(extension));
        if is_http(address)
            && marked.is_none()
            && revision.is_none()
            && (names_a_file || path.contains("/releases/"))
        {
            return Self::File(written.to_owned());
        }
        let (repository, folder) =
            path.split_at(marked.unwrap_or_else(|| names_end(path.len().min(1), 2)));
        let url = if host.contains("://") || host.contains('@') {
            format!("{host}{repository}")
        } else {
            format!("https://{host}{}", repository.replacen(':', "/", 1))
        };
        Self::Git(
            Revision::guessed(&url, revision.unwrap_or_default()),
            folder.trim_start_matches('/').to_owned(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_split_as_kustomize_splits_it() {
        for (written, url, name, folder) in [
            (
                "git.example/acme/repo/base/a?ref=v1.0",
                "https://git.example/acme/repo",
                "v1.0",
                "base/a",
            ),
            (
                "https://git.example/acme/team/repo//base?timeout=9&ref=main",
                "https://git.example/acme/team/repo",
                "main",
                "base",
            ),
            (
                "git@git.example:acme/repo.git/base",
                "git@git.example:acme/repo.git",
                "",
                "base",
            ),
            (
                "https://git.example/acme/team/_git/repo/base",
                "https://git.example/acme/team/_git/repo",
                "",
                "base",
            ),
            (
                "git::ssh://git@git.example:22/acme/repo",
                "ssh://git@git.example:22/acme/repo",
                "",
                "",
            ),
        ] {
            assert_eq!(
                Address::parse(written),
                Address::Git(Revision::guessed(url, name), folder.to_owned())
            );
        }
        let file = "https://files.example/acme/repo/v1/install.yaml";
        assert_eq!(Address::parse(file), Address::File(file.to_owned()));
    }
}
