//! Fetches charts, repositories and files into the cache, if the user allows it.

use crate::gitops::render::Reach;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::scratch::Scratch;
use super::{Failure, Rendered, Renderer, scratch};
use crate::gitops::charts::Remote;
use crate::gitops::gap;
use crate::gitops::kustomize::remote;
use crate::gitops::kustomize::remote::Address;
use crate::gitops::location::Revision;
use crate::gitops::template::data;
use crate::source::paths;
use crate::yaml::is_placeholder;

/// Git's variables, as in a hook, would lead it to the user's own repository.
const GIT_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];
const DOWNLOADED_FILE: &str = "download.yaml";

/// One thing to fetch.
struct Download<'a> {
    /// Equal only for the same thing.
    identity: String,
    /// It will be the same tomorrow, so the cache need not be refreshed.
    is_fixed: bool,
    /// Why it goes unchecked if it is not in the cache.
    reason: &'a str,
}

impl Renderer {
    /// The chart's folder.
    pub(crate) fn fetch_chart(&self, remote: &Remote) -> Result<PathBuf, Failure> {
        let Remote {
            url,
            name,
            version,
            plain_http,
        } = remote;
        if [url, name, version]
            .into_iter()
            .any(|text| text.contains("${") || text.contains("{{"))
        {
            return Err(Failure::unavailable(gap::PLACEHOLDER));
        }
        let is_fixed = is_exact(version) || url.contains("@sha256:");
        let url = url.trim_end_matches('/');
        let download = Download {
            identity: format!("chart {:?}", [url, name, version]),
            is_fixed,
            reason: gap::CHART_NOT_FETCHED,
        };
        let folder = self.fetch(download, |folder| {
            if !is_chart_address(remote) {
                return Err(refused(
                    "helm",
                    format!("`{name}` at `{url}` is no chart in an http, https or oci repository"),
                ));
            }
            let mut command = Command::new(self.tool("helm")?.path);
            command
                .args(["pull", "--untar", "--destination"])
                .arg(folder)
                .args(plain_http.then_some("--plain-http"));
            command.args((!version.is_empty()).then(|| format!("--version={version}")));
            if url.starts_with("oci://") {
                command
                    .arg("--")
                    .arg(format!("{url}/{name}").trim_end_matches('/'));
            } else {
                command.arg(format!("--repo={url}")).arg("--").arg(name);
            }
            self.download("helm", &mut command).map(drop)
        })?;
        let mut entries = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        entries
            .find(|path| path.join("Chart.yaml").is_file())
            .ok_or_else(|| refused("helm", format!("{url} gave no chart")))
    }

    /// The folder of its files.
    pub(crate) fn fetch_repository(
        &self,
        revision: &Revision,
        reason: &str,
    ) -> Result<PathBuf, Failure> {
        let Revision {
            url,
            name,
            is_pinned,
        } = revision;
        if is_placeholder(url) || is_placeholder(name) {
            return Err(Failure::unavailable(gap::PLACEHOLDER));
        }
        if name.contains(['*', '^', '~', '>', '<', '=', ' ']) || name.ends_with(".x") {
            return Err(Failure::unavailable(gap::RANGE_OF_TAGS));
        }
        let identity = format!(
            "git {:?}",
            [url.trim_end_matches('/').trim_end_matches(".git"), name]
        );
        self.fetch(
            Download {
                identity,
                is_fixed: *is_pinned,
                reason,
            },
            |folder| {
                if name.starts_with(['-', '+'])
                    || name.contains(':')
                    || url.starts_with('-')
                    || !remote::is_address(url)
                    || url.starts_with("file:")
                {
                    return Err(refused(
                        "git",
                        format!("`{name}` at `{url}` is no revision of a remote repository"),
                    ));
                }
                let name = if name.is_empty() { "HEAD" } else { name };
                self.git(folder, &["init", "--quiet", "--template="])?;
                // Not every server gives one commit by itself.
                let commit = match self.git(folder, &["fetch", "--depth=1", "--", url, name]) {
                    Ok(()) => "FETCH_HEAD",
                    Err(_) if self.git(folder, &["fetch", "--", url, name]).is_ok() => "FETCH_HEAD",
                    Err(failure) if !is_pinned => return Err(failure),
                    Err(_) => self
                        .git(
                            folder,
                            &[
                                "fetch",
                                "--tags",
                                "--",
                                url,
                                "refs/heads/*:refs/remotes/origin/*",
                            ],
                        )
                        .map(|()| name)?,
                };
                self.git(folder, &["checkout", "--quiet", "--detach", commit])?;
                Ok(fs::remove_dir_all(folder.join(".git"))?)
            },
        )
    }

    /// The folder that was fetched, and the base in it.
    pub(crate) fn fetch_base(&self, written: &str) -> Result<(PathBuf, PathBuf), Failure> {
        let (top, path) = match Address::parse(written) {
            Address::Git(revision, path) => {
                (self.fetch_repository(&revision, gap::REMOTE_BASE)?, path)
            }
            Address::File(url) => (self.fetch_file(&url)?, DOWNLOADED_FILE.to_owned()),
        };
        let base = paths::join(&top, path);
        if !base.starts_with(&top) || !base.exists() {
            return Err(Failure::unavailable(gap::MISSING));
        }
        Ok((top, base))
    }

    /// Kustomize downloads it, so that podlint needs no HTTP client of its own.
    fn fetch_file(&self, url: &str) -> Result<PathBuf, Failure> {
        if is_placeholder(url) {
            return Err(Failure::unavailable(gap::PLACEHOLDER));
        }
        let download = Download {
            identity: format!("file {url}"),
            is_fixed: url.split('/').any(is_exact),
            reason: gap::REMOTE_BASE,
        };
        self.fetch(download, |folder| {
            let kustomization = folder.join("kustomization.yaml");
            fs::write(&kustomization, json!({"resources": [url]}).to_string())?;
            let (tool, verb) = self.kustomize_tool()?;
            let mut command = Command::new(tool.path);
            let text = self.download(
                "kustomize",
                command
                    .arg(verb)
                    .arg(folder)
                    .env("GIT_ALLOW_PROTOCOL", "none"),
            )?;
            fs::remove_file(kustomization)?;
            Ok(fs::write(folder.join(DOWNLOADED_FILE), text)?)
        })
    }

    fn fetch(
        &self,
        download: Download<'_>,
        fill: impl FnOnce(&Path) -> Result<(), Failure>,
    ) -> Result<PathBuf, Failure> {
        let kept = self
            .cache
            .sources
            .join(&data::sha256(download.identity.as_bytes())[..32]);
        if kept.is_dir() && (download.is_fixed || self.reach != Reach::Network) {
            return Ok(kept);
        }
        if self.reach != Reach::Network {
            return Err(Failure::unavailable(download.reason));
        }
        self.downloads.get(download.identity, || {
            scratch::create_private_folder(&self.cache.sources)?;
            let work = Scratch::new(&self.cache.sources)?;
            let new = work.path().join("new");
            fs::create_dir(&new)?;
            fill(&new)?;
            if !download.is_fixed {
                let _ = fs::rename(&kept, work.path().join("old"));
            }
            // Another run may have got there first, with the same files.
            match fs::rename(&new, &kept) {
                Err(error) if !kept.is_dir() => Err(error.into()),
                _ => Ok(kept),
            }
        })
    }

    fn git(&self, folder: &Path, arguments: &[&str]) -> Result<(), Failure> {
        let mut command = Command::new(self.tool("git")?.path);
        command
            .arg("-C")
            .arg(folder)
            .args(["-c", "core.hooksPath=.git/no-hooks"])
            .args(arguments);
        for variable in GIT_VARIABLES {
            command.env_remove(variable);
        }
        command
            .env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_LFS_SKIP_SMUDGE", "1");
        self.download("git", &mut command).map(drop)
    }

    fn download(&self, program: &'static str, command: &mut Command) -> Rendered {
        self.execute(program, command)
            .map_err(|failure| match failure {
                Failure::Failed { output, .. } => Failure::NotDownloaded { program, output },
                other => other,
            })
    }
}

fn refused(program: &'static str, output: String) -> Failure {
    Failure::Failed { program, output }
}

/// A range may mean another chart tomorrow.
fn is_exact(version: &str) -> bool {
    let core = version
        .trim_start_matches('v')
        .split(['-', '+'])
        .next()
        .unwrap_or_default();
    !version.contains(' ')
        && core.split('.').count() == 3
        && core.split('.').all(|part| part.parse::<u64>().is_ok())
}

/// Anything else could be an option, a local path, or a scheme that starts one of helm's plugins.
fn is_chart_address(Remote { url, name, .. }: &Remote) -> bool {
    let is_name = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part
                .chars()
                .all(|next| next.is_ascii_alphanumeric() || "-_.".contains(next))
    };
    match url.split_once("://") {
        Some(("oci", _)) if name.is_empty() => true,
        Some(("oci" | "http" | "https", _)) => name.split('/').all(is_name),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_version_is_exact() {
        assert_eq!(
            [
                "1.2.3",
                "v1.2.3-rc.1",
                "1.2.x",
                ">=1.0.0",
                "1.0.0 - 2.0.0",
                ""
            ]
            .map(is_exact),
            [true, true, false, false, false, false]
        );
    }
}
