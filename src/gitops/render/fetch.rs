//! Has helm fetch a remote chart, and keeps it by version.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use tempfile::TempDir;

use super::{Failure, Renderer, process};
use crate::gitops::charts::Remote;
use crate::source::paths;
use crate::yaml::is_placeholder;

type Fetched = Result<PathBuf, Failure>;

/// The charts of one run. Each is fetched once, however many releases install it.
pub(crate) struct Downloads {
    /// For those that the cache does not keep.
    scratch: TempDir,
    charts: Mutex<FxHashMap<Remote, Arc<OnceLock<Fetched>>>>,
}

impl Downloads {
    pub(crate) fn new() -> std::io::Result<Self> {
        Ok(Self {
            scratch: tempfile::tempdir()?,
            charts: Mutex::default(),
        })
    }
}

fn cache() -> Option<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let shared = variable("XDG_CACHE_HOME")
        .or(variable("LOCALAPPDATA"))
        .or_else(|| Some(std::env::home_dir()?.join(".cache")));
    variable("PODLINT_CACHE_DIR")
        .or(shared.map(|folder| folder.join("podlint")))
        .map(|folder| folder.join("charts"))
}

/// One path component that no other text maps to, and that cannot lead out of its folder.
fn component(text: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    format!("_{}_", text.bytes().map(escape).collect::<String>())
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

fn only_folder(parent: &Path) -> Option<PathBuf> {
    fs::read_dir(parent)
        .ok()?
        .flatten()
        .map(|entry| entry.path())
        .find(|path| path.join("Chart.yaml").is_file())
}

/// Anything else could be an option, a local path, or a scheme that starts one of helm's plugins.
fn is_address(Remote { url, name, .. }: &Remote) -> bool {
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

impl Renderer<'_> {
    /// The chart's folder.
    pub(super) fn fetch(&self, remote: &Remote) -> Fetched {
        let Remote {
            url, name, version, ..
        } = remote;
        let unavailable = |reason: &str| Failure::Unavailable(reason.to_owned());
        let downloads = self
            .downloads
            .ok_or_else(|| unavailable("it needs a remote chart (use --fetch-charts)"))?;
        if [url, name, version]
            .into_iter()
            .any(|text| is_placeholder(text))
        {
            return Err(unavailable("its chart's address has a placeholder"));
        }
        if !is_address(remote) {
            let output =
                format!("`{name}` at `{url}` is no chart in an http, https or oci repository");
            return Err(Failure::Failed {
                program: "helm",
                output,
            });
        }
        let chart = downloads
            .charts
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(remote.clone())
            .or_default()
            .clone();
        chart
            .get_or_init(|| self.pull(remote, downloads.scratch.path()))
            .clone()
    }

    fn pull(
        &self,
        Remote {
            url,
            name,
            version,
            plain_http,
        }: &Remote,
        scratch: &Path,
    ) -> Fetched {
        let kept = cache()
            .filter(|_| is_exact(version) || url.contains("@sha256:"))
            .map(|cache| {
                cache
                    .join(component(url))
                    .join(component(name))
                    .join(component(version))
            });
        if let Some(chart) = kept.as_deref().and_then(only_folder) {
            return Ok(chart);
        }
        let parent = kept.as_deref().map_or(scratch, paths::folder);
        fs::create_dir_all(parent)
            .map_err(|error| std::io::Error::other(format!("{}: {error}", parent.display())))?;
        let download = tempfile::tempdir_in(parent)?;
        let mut command = Command::new("helm");
        command
            .current_dir(download.path())
            .args(["pull", "--untar"])
            .args(plain_http.then_some("--plain-http"));
        command.args((!version.is_empty()).then(|| format!("--version={version}")));
        match url.starts_with("oci://") {
            true => command
                .arg("--")
                .arg(format!("{}/{name}", url.trim_end_matches('/')).trim_end_matches('/')),
            false => command.arg(format!("--repo={url}")).arg("--").arg(name),
        };
        process::run("helm", &mut command, self.time_limit)?;
        let folder = match kept {
            // Another run may have got there first, with the same chart.
            Some(kept) => fs::rename(download.path(), &kept)
                .or_else(|error| if kept.is_dir() { Ok(()) } else { Err(error) })
                .map(|()| kept)?,
            None => download.keep(),
        };
        only_folder(&folder).ok_or(Failure::Failed {
            program: "helm",
            output: format!("{url} gave no chart"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_leaves_the_cache() {
        assert_eq!(
            ["..", "../x", "/", ""].map(component),
            ["_.._", "_..%2Fx_", "_%2F_", "__"]
        );
    }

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
