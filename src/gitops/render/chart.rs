//! A chart's files, with those of its dependencies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;

use super::stage::Stage;
use super::{Failure, Renderer, branches, lookup};
use crate::gitops::charts::Remote;
use crate::gitops::gap;
use crate::gitops::values::Layer;
use crate::source::{FileId, FileKind, FileSystem, Source, paths};

/// Local charts that depend on each other in a circle must end somewhere.
const MOST_NESTED_CHARTS: usize = 6;
pub(super) const SCHEMA: &str = "values.schema.json";

pub(super) struct ChartFiles {
    pub files: Stage,
    /// It asks which APIs the cluster has, or holds an archive that may.
    pub reads_apis: bool,
    /// It has a schema, or holds an archive that may.
    pub has_schema: bool,
    pub is_placed_by_lookup: bool,
}

impl ChartFiles {
    fn new(files: Stage) -> Self {
        let has_archive = files
            .files()
            .any(|(path, _)| path.extension().is_some_and(|extension| extension == "tgz"));
        let reads_apis = has_archive
            || templates(&files).any(|text| memmem::find(text, b"APIVersions").is_some());
        let has_schema = has_archive || files.files().any(|(path, _)| path.ends_with(SCHEMA));
        let is_placed_by_lookup = lookup::decides_placement(&Vec::from_iter(templates(&files)));
        Self {
            files,
            reads_apis,
            has_schema,
            is_placed_by_lookup,
        }
    }

    /// `output` is what helm said when it failed.
    pub(super) fn may_fail_by_lookup(&self, output: &str) -> bool {
        lookup::may_cause(output, &Vec::from_iter(templates(&self.files)))
    }

    /// `values` are those that are not known, as a template names them.
    pub(super) fn is_placed_by_any(&self, values: &[String]) -> bool {
        let templates = Vec::from_iter(templates(&self.files));
        values
            .iter()
            .any(|value| branches::decides_placement(value, &templates))
    }

    /// The APIs that its templates ask for by name.
    pub(super) fn apis_asked_for(&self) -> BTreeSet<String> {
        let mut apis = BTreeSet::new();
        for text in templates(&self.files).map(String::from_utf8_lossy) {
            let asked = text
                .split("APIVersions.Has \"")
                .skip(1)
                .filter_map(|rest| rest.split_once('"'));
            apis.extend(
                asked
                    .map(|(api, _)| api.to_owned())
                    .filter(|api| !api.contains([',', '\n'])),
            );
        }
        apis
    }
}

fn templates(files: &Stage) -> impl Iterator<Item = &[u8]> {
    files
        .files()
        .filter(|(path, _)| path.iter().any(|name| name == "templates"))
        .map(|(_, bytes)| bytes)
}

impl Renderer {
    pub(super) fn chart(&self, fs: &FileSystem, folder: &Path) -> Result<Arc<ChartFiles>, Failure> {
        self.charts.get(folder.to_owned(), || {
            Ok(Arc::new(ChartFiles::new(
                self.with_dependencies(fs, folder, 0)?,
            )))
        })
    }

    fn with_dependencies(
        &self,
        fs: &FileSystem,
        folder: &Path,
        depth: usize,
    ) -> Result<Stage, Failure> {
        let mut files = Stage::default();
        read_folder(
            fs,
            folder,
            Path::new(""),
            &mut vec![fs.absolute(folder)],
            &mut files,
        )?;
        for (place, dependency) in missing_dependencies(&files).into_iter().enumerate() {
            let other = match dependency.local_folder(folder) {
                Some(local)
                    if depth < MOST_NESTED_CHARTS && fs.is_file(&local.join("Chart.yaml")) =>
                {
                    self.with_dependencies(fs, &local, depth + 1)?
                }
                // Helm says what is missing.
                Some(_) => continue,
                None if !dependency.url.contains("://") => {
                    return Err(Failure::unavailable(gap::REPOSITORY_ALIAS));
                }
                None => self.fetched_chart(&dependency)?.files.clone(),
            };
            files.put_all(Path::new(&format!("charts/dependency-{place}")), &other);
        }
        Ok(files)
    }

    /// A packaged chart holds its dependencies.
    pub(super) fn fetched_chart(&self, remote: &Remote) -> Result<Arc<ChartFiles>, Failure> {
        let folder = self.fetch_chart(remote)?;
        let fs = FileSystem::disk().confined_to(std::slice::from_ref(&folder));
        self.charts.get(folder.join("packaged"), || {
            let mut files = Stage::default();
            read_folder(&fs, &folder, Path::new(""), &mut Vec::new(), &mut files)?;
            Ok(Arc::new(ChartFiles::new(files)))
        })
    }
}

/// Follows links, as helm does. `linked` has the folders that a link must not lead back to.
fn read_folder(
    fs: &FileSystem,
    folder: &Path,
    staged: &Path,
    linked: &mut Vec<PathBuf>,
    files: &mut Stage,
) -> Result<(), Failure> {
    let unreadable = |path: &Path, cause: &str| {
        Failure::Unavailable(gap::unreadable_part(
            &paths::display(&staged.join(paths::file_name(path))),
            cause,
        ))
    };
    for (path, kind) in fs.list(folder)? {
        let name = paths::file_name(&path);
        let target = if kind == FileKind::Link {
            fs.kind(&path)
                .map_err(|error| unreadable(&path, &error.to_string()))?
        } else {
            kind
        };
        if name == ".git" {
            continue;
        }
        if target != FileKind::Folder {
            files.put(
                staged.join(name),
                fs.read_bytes(&path)
                    .map_err(|error| unreadable(&path, &error.to_string()))?,
            );
            continue;
        }
        if kind == FileKind::Link {
            let resolved = fs.absolute(&path);
            if linked.iter().any(|other| other.starts_with(&resolved)) {
                return Err(Failure::unavailable(gap::LOOP));
            }
            linked.push(resolved);
        }
        let before = linked.len() - usize::from(kind == FileKind::Link);
        read_folder(fs, &path, &staged.join(name), linked, files)?;
        linked.truncate(before);
    }
    Ok(())
}

/// Those that are not in its `charts` folder, unpacked or as `name-1.2.3.tgz`, each at the version that is locked.
fn missing_dependencies(files: &Stage) -> Vec<Remote> {
    let listed_in = |names: [&str; 2]| -> Vec<Remote> {
        let read = |text: String| {
            let source = Source::new(FileId::default(), String::new(), None, text.into());
            Layer::of_file(&source)
                .parse(&source)
                .map(|tree| Remote::dependencies(tree.root()))
        };
        names
            .into_iter()
            .filter_map(|name| read(files.text(name)?))
            .flatten()
            .collect()
    };
    let present: BTreeSet<_> = files
        .files()
        .filter_map(|(path, _)| path.strip_prefix("charts").ok()?.iter().next()?.to_str())
        .collect();
    let is_present = |name: &str| {
        let is_version = |rest: &str| {
            rest.trim_start_matches('v')
                .starts_with(|next: char| next.is_ascii_digit())
        };
        let mut rests = present.iter().filter_map(|entry| entry.strip_prefix(name));
        rests.any(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_version))
    };
    let locked = listed_in(["Chart.lock", "requirements.lock"]);
    let mut missing = Vec::new();
    for mut dependency in listed_in(["Chart.yaml", "requirements.yaml"]) {
        let is_range = dependency.version.contains(['*', 'x', '^', '~', '>', '<']);
        if is_range && let Some(lock) = locked.iter().find(|lock| lock.name == dependency.name) {
            dependency.version.clone_from(&lock.version);
        }
        // One chart may be named several times, under aliases.
        if !dependency.url.is_empty()
            && !is_present(&dependency.name)
            && !missing.contains(&dependency)
        {
            missing.push(dependency);
        }
    }
    missing
}
