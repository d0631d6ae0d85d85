//! `helm template`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustc_hash::FxHashSet;

use super::{Failure, Rendered, Renderer, process};
use crate::gitops::charts::{ChartSource, Remote};
use crate::gitops::install::Install;
use crate::gitops::release::{Parameter, Release};
use crate::manifest::names;
use crate::source::{FileKind, FileSystem, paths};
use crate::yaml::is_placeholder;

/// Local charts that depend on each other in a circle must end somewhere.
const MOST_NESTED_CHARTS: usize = 6;

/// Helm takes these as arguments, and kustomize hands them on unchecked.
pub(super) fn check_names(release: &Release) -> Result<(), Failure> {
    let mut names = [Some(release.name.as_str()), release.namespace.as_deref()]
        .into_iter()
        .flatten();
    match names
        .find(|name| name.starts_with('-') || !(names::is_subdomain(name) || is_placeholder(name)))
    {
        Some(name) => Err(Failure::Failed {
            program: "helm",
            output: format!("`{name}` is no name for a release or a namespace"),
        }),
        None => Ok(()),
    }
}

impl Renderer<'_> {
    pub(crate) fn helm(&self, install: &Install) -> Rendered {
        let release = &install.release;
        let scratch = tempfile::tempdir()?;
        check_names(release)?;
        let chart = match &release.source {
            ChartSource::Folder(folder) if self.missing_dependencies(folder).is_empty() => {
                folder.clone()
            }
            ChartSource::Folder(folder) => {
                self.copy_whole(folder, scratch.path().join("chart"), 0)?
            }
            ChartSource::Remote(remote) => self.fetch(remote)?,
            _ => {
                return Err(Failure::Unavailable(
                    "its chart's source is not in the repository".to_owned(),
                ));
            }
        };
        let mut command = Command::new("helm");
        let namespace = install
            .namespace()
            .map_or(self.namespace, |namespace| namespace.as_str());
        // A chart's tests are no part of what is deployed.
        command
            .current_dir(scratch.path())
            .args(["template", "--skip-tests"]);
        command.arg(format!("--kube-version={}.0", self.version));
        command.arg(format!("--namespace={namespace}"));
        // Helm would download a schema that another refers to.
        command.args(
            (self.downloads.is_none() && may_refer_to_a_url(&self.repo.fs, &chart))
                .then_some("--skip-schema-validation"),
        );
        // Copies, since helm reads a name with a comma as two, and one with a scheme as a URL.
        for (index, values) in self.values(install, &chart)?.into_iter().enumerate() {
            fs::write(scratch.path().join(format!("values-{index}.yaml")), values)?;
            command.arg(format!("--values=values-{index}.yaml"));
        }
        command
            .args(release.parameters.iter().map(flag))
            .arg("--")
            .arg(release_name(&release.name))
            .arg(chart);
        process::run("helm", &mut command, self.time_limit)
    }

    /// The text of each values file, but for the chart's own, which helm reads itself.
    fn values(&self, install: &Install, chart: &Path) -> Result<Vec<Vec<u8>>, Failure> {
        let mut files = Vec::new();
        for path in install
            .chart_values
            .iter()
            .map(|path| paths::join(chart, path))
        {
            if !(path.starts_with(chart) && self.repo.fs.is_file(&path)) {
                return Err(Failure::Unavailable(
                    "a values file is not in its chart".to_owned(),
                ));
            }
            files.push(self.repo.fs.read_bytes(&path)?);
        }
        let own = install
            .release
            .source
            .folder()
            .and_then(|folder| self.repo.file(&folder.join("values.yaml")));
        let has_own = install
            .layers
            .first()
            .is_some_and(|layer| Some(layer.node.file) == own);
        for layer in &install.layers[usize::from(has_own)..] {
            let unreadable = || Failure::Failed {
                program: "helm",
                output: format!(
                    "the values in {} are not valid YAML",
                    self.sources[layer.node.file].name
                ),
            };
            let values = layer
                .read(self.sources, |values| values.to_json())
                .ok_or_else(unreadable)?;
            files.extend((!values.is_null()).then(|| values.to_string().into_bytes()));
        }
        Ok(files)
    }

    /// Those that are not in its `charts` folder, unpacked or as `name-1.2.3.tgz`.
    fn missing_dependencies(&self, folder: &Path) -> Vec<&Remote> {
        let present: Vec<_> = subcharts(&self.repo.fs, folder)
            .into_iter()
            .map(|(path, _)| path)
            .collect();
        let is_present = |name: &str| {
            let is_version = |rest: &str| {
                rest.trim_start_matches('v')
                    .starts_with(|next: char| next.is_ascii_digit())
            };
            let mut rests = present
                .iter()
                .filter_map(|path| paths::file_name(path).strip_prefix(name));
            rests.any(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_version))
        };
        let all = self
            .repo
            .chart(folder)
            .into_iter()
            .flat_map(|chart| &chart.dependencies);
        all.filter(|dependency| !dependency.url.is_empty() && !is_present(&dependency.name))
            .collect()
    }

    /// Makes a copy of a chart that has all of its dependencies.
    fn copy_whole(&self, folder: &Path, copy: PathBuf, depth: usize) -> Result<PathBuf, Failure> {
        self.copy_folder(folder, &copy)?;
        let mut seen = FxHashSet::default();
        // One chart may be named several times, under aliases.
        for (index, dependency) in self
            .missing_dependencies(folder)
            .into_iter()
            .enumerate()
            .filter(|(_, each)| seen.insert(*each))
        {
            let place = copy.join(format!("charts/dependency-{index}"));
            match dependency.local_folder(folder) {
                Some(local)
                    if depth < MOST_NESTED_CHARTS
                        && self.repo.fs.is_file(&local.join("Chart.yaml")) =>
                {
                    self.copy_whole(&local, place, depth + 1)?;
                }
                // Helm says what is missing.
                Some(_) => {}
                None => self.copy_folder(&self.fetch(dependency)?, &place)?,
            }
        }
        Ok(copy)
    }
}

/// Helm allows 53 characters. Flux shortens a longer name, too.
fn release_name(name: &str) -> &str {
    if is_placeholder(name) {
        "release"
    } else {
        name.get(..53).unwrap_or(name).trim_end_matches(['-', '.'])
    }
}

fn flag(
    Parameter {
        name,
        value,
        is_string,
    }: &Parameter,
) -> String {
    let is_list = value.starts_with('{') && value.ends_with('}');
    let value = if is_list {
        value.to_string()
    } else {
        value.replace("\\,", ",").replace(',', "\\,")
    };
    format!(
        "--set{}={name}={value}",
        if *is_string { "-string" } else { "" }
    )
}

fn subcharts(fs: &FileSystem, chart: &Path) -> Vec<(PathBuf, FileKind)> {
    fs.list(&chart.join("charts")).unwrap_or_default()
}

fn may_refer_to_a_url(fs: &FileSystem, chart: &Path) -> bool {
    let schema = fs
        .read(&chart.join("values.schema.json"))
        .map(|file| file.text)
        .unwrap_or_default();
    let may_refer = |(path, kind): &(PathBuf, FileKind)| {
        *kind == FileKind::Link
            || path.extension().is_some_and(|extension| extension == "tgz")
            || may_refer_to_a_url(fs, path)
    };
    // Each draft names itself by a URL, which helm knows without asking.
    schema
        .split("://")
        .skip(1)
        .any(|rest| !rest.starts_with("json-schema.org/"))
        || subcharts(fs, chart).iter().any(may_refer)
}
