//! The nodes that an overlay, a chart or a release declares. They are expanded apart from the manifests, since the
//! inventory is needed to render those.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::{Listing, is_dump, text_of};
use crate::config::{Cluster, Config};
use crate::fatal::{Fatal, Result};
use crate::gitops::Repo;
use crate::gitops::expand::{self, ClusterFiles, Files, Request};
use crate::gitops::render::Renderer;
use crate::gitops::units::{Role, Unit};
use crate::inventory::Inventory;
use crate::inventory::formats::{Format, POOL_KINDS};
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::project::Project;
use crate::source::{FileId, FileSystem, Sources, filled_lines, paths, walk};

const INSTALLERS: [&str; 3] = [
    "helm.toolkit.fluxcd.io/",
    "kustomize.toolkit.fluxcd.io/",
    "argoproj.io/",
];

/// Whether a text holds a Flux or Argo CD object, and no nodes of its own.
pub(super) fn only_installs(text: &str) -> bool {
    let installs = |line: &str| {
        line.starts_with("apiVersion") && INSTALLERS.iter().any(|group| line.contains(group))
    };
    !is_dump(text) && filled_lines(text).any(installs) && !declares_nodes(text)
}

fn declares_nodes(text: &str) -> bool {
    Format::of_lines(text).is_some_and(Format::is_manifest)
}

fn chart_files(fs: &FileSystem, root: &Path) -> Vec<PathBuf> {
    if root.ends_with("Chart.yaml") {
        walk::all_files(fs, paths::folder(root))
    } else {
        Vec::new()
    }
}

/// The roots of a listing that have to do with nodes, and what each is made of.
#[derive(Default)]
struct Written {
    roots: BTreeSet<PathBuf>,
    files: BTreeSet<PathBuf>,
}

fn as_written(project: &Project<'_>, listing: &Listing, sources: &mut Sources) -> Result<Written> {
    let fs = &project.fs;
    let mut written = Written::default();
    let units = expanded(project, None, &listing.roots, None, sources)?;
    let path_of = |file: FileId| sources[file].path.clone();
    for unit in units {
        let Some(root) = path_of(unit.root) else {
            continue;
        };
        let mut files: Vec<_> = unit.files().filter_map(path_of).collect();
        files.extend(chart_files(&project.files_for_nodes(&root), &root));
        if listing.is_one_root || files.iter().any(|file| declares_nodes(&text_of(fs, file))) {
            written.roots.insert(root);
            written.files.extend(files);
        }
    }
    Ok(written)
}

pub(super) fn inputs(
    project: &Project<'_>,
    listing: &Listing,
    sources: &mut Sources,
) -> BTreeSet<PathBuf> {
    let mut files = as_written(project, listing, sources)
        .unwrap_or_default()
        .files;
    files.retain(|file| !text_of(&project.fs, file).contains("containers:"));
    files
}

/// Returns the files that went into it.
pub(super) fn read(
    project: &Project<'_>,
    cluster: Option<&Cluster>,
    listing: &Listing,
    inventory: &mut Inventory,
    sources: &mut Sources,
) -> Result<BTreeSet<PathBuf>> {
    let written = as_written(project, listing, sources)?;
    if written.roots.is_empty() {
        return Ok(written.files);
    }
    let renderer = project.renderer()?;
    let mut roots = Vec::new();
    for root in written.roots {
        let name = project.fs.display(paths::folder(&root));
        if !root.ends_with("Chart.yaml") {
            roots.push(root);
        } else if renderer.is_none() {
            inventory.miss(&name, "its chart makes nodes (use --render)");
        } else if let releases @ [_, ..] = &releases_of(project, cluster, paths::folder(&root))[..]
        {
            inventory.miss(
                &name,
                "an overlay may change its release (give that overlay or release as the inventory)",
            );
            roots.extend_from_slice(releases);
        } else {
            roots.push(root);
        }
    }
    let units = expanded(project, cluster, &roots, renderer.as_ref(), sources)?;
    let mut has_nodes = false;
    for unit in &units {
        has_nodes |= read_unit(unit, inventory, sources)?;
    }
    for unit in &units {
        note_gaps(unit, has_nodes, inventory, sources)?;
    }
    Ok(written.files)
}

/// Returns whether it declares nodes.
fn read_unit(unit: &Unit, inventory: &mut Inventory, sources: &mut Sources) -> Result<bool> {
    let mut has_nodes = false;
    for member in unit.with_role(Role::Resource) {
        let Some(path) = sources[member.file].path.clone() else {
            has_nodes |= inventory.read_manifests(&sources[member.file])?;
            continue;
        };
        if declares_nodes(&text_of(&sources.fs, &path)) {
            // The text of a file with no workload has not been kept.
            if let Some(file) = inventory.open_once(&sources.fs.relative(&path), sources)? {
                inventory.read_manifests(&sources[file])?;
            }
            has_nodes = true;
            inventory.is_patched |= POOL_KINDS
                .iter()
                .any(|kind| member.scope.patches_kind(kind));
        }
    }
    let mut patches = unit
        .with_role(Role::Patch)
        .filter_map(|patch| sources[patch.file].path.as_ref());
    inventory.is_patched |= patches.any(|path| declares_nodes(&text_of(&sources.fs, path)));
    inventory.open |= inventory.is_patched;
    Ok(has_nodes)
}

/// Most releases beside a NodePool, such as Karpenter's own, make no nodes.
fn note_gaps(
    unit: &Unit,
    has_nodes: bool,
    inventory: &mut Inventory,
    sources: &Sources,
) -> Result<()> {
    let is_release = unit.declared_by.is_some();
    let may_hide_nodes = |file: FileId| {
        let text = sources[file]
            .text()
            .to_lowercase()
            .replace("karpenter.sh/nodepool", "");
        !has_nodes
            || !is_release
            || POOL_KINDS
                .iter()
                .any(|kind| text.contains(&kind.to_lowercase()))
    };
    if let Some(failure) = unit
        .failures
        .iter()
        .find(|failure| may_hide_nodes(failure.span.file))
    {
        let message = format!(
            "{} cannot render {}, which is part of the inventory",
            failure.program, failure.what
        );
        return Err(Fatal::new(message).help(failure.output.trim().replace('\n', " ")));
    }
    for gap in unit.gaps.iter().filter(|gap| may_hide_nodes(gap.span.file)) {
        inventory.miss(
            &sources[gap.span.file].name,
            format!("{} may make nodes, but {}", gap.what, gap.reason),
        );
    }
    Ok(())
}

/// The files whose Flux or Argo CD objects name a chart's folder, unless the config says how it is installed.
fn releases_of(project: &Project<'_>, cluster: Option<&Cluster>, chart: &Path) -> Vec<PathBuf> {
    let fs = &project.fs;
    let top = fs.git_top(chart).unwrap_or(fs.working_folder());
    if project
        .config
        .charts
        .iter()
        .any(|entry| entry.folder == chart)
        || !chart.starts_with(top)
        || chart == top
    {
        return Vec::new();
    }
    let written = paths::display(&paths::relative(top, chart));
    let names_it = |line: &str| {
        let Some((key, value)) = line.split_once(':') else {
            return false;
        };
        matches!(key.trim_start_matches([' ', '-']), "chart" | "path")
            && value.trim_matches([' ', '"', '\'', '.', '/']) == written
    };
    let mut files = project.walk(top, None).files;
    files.retain(|file| {
        let text = text_of(fs, file);
        filled_lines(&text).any(names_it) && only_installs(&text)
    });
    files.sort();
    let is_claimed =
        |file: &PathBuf| cluster.is_some_and(|cluster| project.config.claims(cluster, file));
    if files.iter().any(is_claimed) {
        files.retain(is_claimed);
    }
    files
}

fn expanded(
    project: &Project<'_>,
    cluster: Option<&Cluster>,
    roots: &[PathBuf],
    renderer: Option<&Renderer>,
    sources: &mut Sources,
) -> Result<Vec<Unit>> {
    let Some(first) = roots.first() else {
        return Ok(Vec::new());
    };
    let mut workspace = Workspace::new(sources, project);
    workspace.repo = Repo::new(project.files_for_nodes(first), project.config.folder());
    workspace.read(roots.to_vec());
    let mut charts = project.config.charts_of(cluster);
    if charts.is_empty() {
        charts = project.config.charts_of(None);
    }
    charts.retain(|entry| roots.contains(&entry.folder.join("Chart.yaml")));
    // A chart that the config installs is not installed with its defaults too.
    let is_configured = |root: &PathBuf| {
        charts
            .iter()
            .any(|entry| *root == entry.folder.join("Chart.yaml"))
    };
    let files: Vec<_> = roots
        .iter()
        .filter(|root| !is_configured(root))
        .filter_map(|root| workspace.repo.file(root))
        .collect();
    let own = ClusterFiles {
        cluster,
        files: files.clone(),
        charts,
        version: project.version(cluster, None),
    };
    let request = Request {
        config: &Config::default(),
        clusters: vec![own].into(),
        only: None,
        walked: &FxHashSet::default(),
        chosen: &files,
        asked_about: None,
        also_rendered: None,
        namespace: &project.options.namespace,
        has_inventory: false,
        renderer,
    };
    let units = expand::expand(&request, &mut workspace)?.units;
    Ok(units.into_iter().map(|(_, _, unit)| unit).collect())
}
