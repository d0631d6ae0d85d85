//! `kustomize build`, or `kubectl kustomize`. Plugins stay off, as they are by default.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::helm::check_names;
use super::{Failure, Rendered, Renderer, process};
use crate::gitops::charts::ChartSource;
use crate::gitops::kustomization::Kustomization;
use crate::gitops::units::{Build, Unit};
use crate::source::{filled_lines, paths};

/// Where `path` is in a copy of the file system below `mirror`.
fn mirrored(mirror: &Path, path: &Path) -> PathBuf {
    mirror.join(
        path.components()
            .filter(|part| matches!(part, Component::Normal(_)))
            .collect::<PathBuf>(),
    )
}

/// Kustomize wraps its message once for each layer on the way, the temporary ones too.
fn innermost(message: &str) -> String {
    message
        .rsplit_once("recursed accumulation of path ")
        .map_or(message.to_owned(), |(_, rest)| format!("in {rest}"))
}

impl Renderer<'_> {
    pub(crate) fn kustomize(&self, unit: &Unit, build: &Build) -> Rendered {
        if !unit.remote.is_empty() {
            return Err(Failure::Unavailable(
                "its kustomization needs a remote base".to_owned(),
            ));
        }
        let scratch = tempfile::tempdir()?;
        let home = self.repo.fs.absolute(scratch.path());
        let kustomizations: Vec<_> = unit
            .members
            .iter()
            .filter_map(|member| self.repo.kustomization_in(member.file))
            .collect();
        let mirror = self.with_charts(unit, &kustomizations, home.join("mirror"))?;
        let placed = |path: &Path| {
            mirror
                .as_ref()
                .map_or(path.to_owned(), |mirror| mirrored(mirror, path))
        };
        let root = match &build.resources[..] {
            [folder]
                if self.repo.fs.is_folder(folder)
                    && build.overlay.is_empty()
                    && build.components.is_empty() =>
            {
                placed(folder)
            }
            _ => self.write_overlay(build, home.join("overlay"), placed)?,
        };
        let has_charts = kustomizations
            .iter()
            .any(|kustomization| !kustomization.releases.is_empty());
        let has_loose_files = build
            .resources
            .iter()
            .any(|path| self.repo.fs.is_file(path));
        let build_with = |program: &str, verb: &str| {
            let mut command = Command::new(program);
            command
                .arg(verb)
                .args(
                    (build.is_flux || has_loose_files)
                        .then_some("--load-restrictor=LoadRestrictionsNone"),
                )
                .args(has_charts.then_some("--enable-helm"));
            process::run("kustomize", command.arg(&root), self.time_limit)
        };
        let built = match build_with("kustomize", "build") {
            Err(Failure::MissingProgram(_)) => build_with("kubectl", "kustomize"),
            built => built,
        };
        built.map_err(|failure| match failure {
            Failure::Failed { program, output } => Failure::Failed {
                program,
                output: innermost(&output),
            },
            other => other,
        })
    }

    /// A kustomization that does what the Flux Kustomization or the Application would.
    fn write_overlay(
        &self,
        build: &Build,
        folder: PathBuf,
        placed: impl Fn(&Path) -> PathBuf,
    ) -> std::io::Result<PathBuf> {
        // Kustomize takes no absolute path to a folder.
        let entry = |path: &PathBuf| paths::display(&paths::relative(&folder, &placed(path)));
        let mut fields = build.overlay.clone();
        fields.insert(
            "resources".to_owned(),
            build
                .resources
                .iter()
                .filter(|path| self.is_resource(path))
                .map(entry)
                .collect(),
        );
        fields.insert(
            "components".to_owned(),
            build.components.iter().map(entry).collect(),
        );
        fs::create_dir(&folder)?;
        fs::write(
            folder.join("kustomization.yaml"),
            Value::Object(fields).to_string(),
        )?;
        Ok(folder)
    }

    /// Flux passes over the files of a plain folder that are no manifests.
    fn is_resource(&self, path: &Path) -> bool {
        let is_manifest = |file| {
            self.sources[file].text().is_empty()
                || filled_lines(self.sources[file].text()).any(|line| line.starts_with("kind:"))
        };
        self.repo.file(path).is_none_or(is_manifest)
    }

    /// Kustomize would download a chart into the repository, so it gets a copy in which the chart is there already.
    fn with_charts(
        &self,
        unit: &Unit,
        kustomizations: &[&Kustomization],
        mirror: PathBuf,
    ) -> Result<Option<PathBuf>, Failure> {
        let releases = kustomizations
            .iter()
            .flat_map(|kustomization| &kustomization.releases);
        let mut local = Vec::new();
        for release in releases {
            check_names(release)?;
            match &release.source {
                ChartSource::Kustomize { folder, remote }
                    if !self.repo.fs.is_folder(folder) && !remote.url.is_empty() =>
                {
                    self.copy_folder(&self.fetch(remote)?, &mirrored(&mirror, folder))?
                }
                ChartSource::Kustomize { folder, .. } => local.push(folder),
                _ => {}
            }
        }
        if !mirror.exists() {
            return Ok(None);
        }
        for folder in kustomizations
            .iter()
            .map(|kustomization| &kustomization.folder)
            .chain(local)
        {
            self.copy_folder(folder, &mirrored(&mirror, folder))?;
        }
        for path in unit
            .files()
            .filter_map(|file| self.sources[file].path.as_ref())
        {
            let copy = mirrored(&mirror, path);
            fs::create_dir_all(paths::folder(&copy))?;
            fs::write(copy, self.repo.fs.read_bytes(path)?)?;
        }
        Ok(Some(mirror))
    }
}
