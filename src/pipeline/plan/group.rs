//! Decides which units are judged with each other, and against which cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::config::{Cluster, ConfiguredChart};
use crate::fatal::{Fatal, Result};
use crate::gitops::units::{Unit, units};
use crate::pipeline::load::Selection;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::project::Project;
use crate::source::FileId;
use crate::words;

/// Units that may share a cluster.
pub(crate) struct Group<'a> {
    pub cluster: Option<&'a Cluster>,
    pub units: Vec<Unit>,
    /// How the config installs the charts among them.
    pub charts: Vec<ConfiguredChart>,
    /// The config says that all of them do.
    pub is_together: bool,
    /// The named files whose findings are wanted, if the group is only their context.
    pub for_files: Option<FxHashSet<FileId>>,
}

pub(crate) fn groups<'a>(
    project: &'a Project<'a>,
    workspace: &Workspace<'_>,
    selection: &Selection,
) -> Result<Vec<Group<'a>>> {
    let chosen = chosen_cluster(project)?;
    // For what no pattern of the config can claim.
    let default = || match (chosen, &project.config.clusters[..]) {
        (Some(cluster), _) | (None, [cluster]) => Ok(Some(cluster)),
        (None, [.., last]) if last.name.is_none() => Ok(Some(last)),
        (None, [_, ..]) if project.options.nodes.is_empty() => {
            let names = words::either(
                project
                    .config
                    .clusters
                    .iter()
                    .filter_map(|cluster| cluster.name.as_ref()),
            );
            Err(
                Fatal::new("the config has several clusters, and none claims this input")
                    .help(format!("Choose one with --cluster: {names}.")),
            )
        }
        _ => Ok(None),
    };
    let mut groups = Vec::new();
    for &file in &selection.streams {
        groups.push(Group {
            cluster: default()?,
            units: vec![Unit::of_file(file, Arc::default())],
            charts: Vec::new(),
            is_together: false,
            for_files: None,
        });
    }
    if !selection.project.is_empty() {
        groups.extend(by_cluster(project, workspace, selection, chosen));
    } else if selection.all.len() > selection.streams.len() {
        groups.extend(by_inclusion(
            workspace,
            selection,
            default()?,
            &project.config.charts,
        ));
    }
    Ok(groups)
}

fn chosen_cluster<'a>(project: &'a Project<'a>) -> Result<Option<&'a Cluster>> {
    let Some(name) = &project.options.cluster else {
        return Ok(None);
    };
    let names = project
        .config
        .clusters
        .iter()
        .filter_map(|cluster| cluster.name.as_deref());
    let unknown = || {
        let help = if names.clone().next().is_none() {
            "Clusters are named under `clusters:` in podlint.yaml.".to_owned()
        } else {
            format!(
                "The config has {}. {}",
                words::list(names.clone()),
                words::did_you_mean(name, names.clone())
            )
        };
        Fatal::new(format!("there is no cluster `{name}`")).help(help)
    };
    project
        .config
        .clusters
        .iter()
        .find(|cluster| cluster.name.as_ref() == Some(name))
        .map(Some)
        .ok_or_else(unknown)
}

fn by_cluster<'a>(
    project: &'a Project<'a>,
    workspace: &Workspace<'_>,
    selection: &Selection,
    chosen: Option<&'a Cluster>,
) -> Vec<Group<'a>> {
    let config = &project.config;
    let sources = &*workspace.sources;
    let group =
        |cluster: Option<&'a Cluster>, mut seeds: Vec<FileId>, charts: Vec<ConfiguredChart>| {
            seeds.sort_unstable();
            seeds.dedup();
            let units = units(&workspace.repo, sources, &seeds);
            Group {
                cluster,
                units,
                charts,
                is_together: cluster.is_some(),
                for_files: None,
            }
        };
    let chart_file =
        |entry: &ConfiguredChart| workspace.repo.file(&entry.folder.join("Chart.yaml"));
    let mut groups = Vec::new();
    for cluster in config
        .clusters
        .iter()
        .filter(|cluster| cluster.name.is_some())
    {
        let claims = |file: &FileId| {
            sources[*file]
                .path
                .as_ref()
                .is_some_and(|path| config.claims(cluster, path))
        };
        let charts = config.charts_of(Some(cluster));
        let seeds = selection
            .project
            .iter()
            .copied()
            .filter(claims)
            .chain(charts.iter().filter_map(chart_file))
            .collect();
        groups.push(group(Some(cluster), seeds, charts));
    }
    let claimed: FxHashSet<_> = groups
        .iter()
        .flat_map(|group| &group.units)
        .flat_map(Unit::files)
        .collect();
    let mut rest: Vec<_> = selection
        .project
        .iter()
        .copied()
        .filter(|file| !claimed.contains(file))
        .collect();
    let charts = config.charts_of(None);
    rest.extend(charts.iter().filter_map(chart_file));
    let mut cluster = config
        .clusters
        .last()
        .filter(|cluster| cluster.name.is_none());
    if let Some(chosen) = chosen {
        groups.retain(|group| group.cluster.is_some_and(|own| std::ptr::eq(own, chosen)));
        // A path that is named together with a cluster is meant for that cluster.
        let own: FxHashSet<_> = groups
            .iter()
            .flat_map(|group| &group.units)
            .flat_map(Unit::files)
            .collect();
        let is_meant = |file: &FileId| {
            !selection.is_whole_project
                && !claimed.contains(file)
                && !selection.streams.contains(file)
        };
        rest = selection
            .all
            .iter()
            .copied()
            .filter(is_meant)
            .chain(selection.named.iter().copied())
            .collect();
        rest.retain(|file| !own.contains(file));
        cluster = Some(chosen);
    }
    groups.push(group(cluster, rest, charts));
    groups.retain(|group| !group.units.is_empty());
    groups
}

/// Without a config, the folders share a group, and a named file is judged with only the units that hold it.
fn by_inclusion<'a>(
    workspace: &Workspace<'_>,
    selection: &Selection,
    cluster: Option<&'a Cluster>,
    charts: &[ConfiguredChart],
) -> Vec<Group<'a>> {
    let mut files: Vec<_> = workspace
        .files()
        .map(|(file, _)| file)
        .filter(|file| !selection.streams.contains(file))
        .collect();
    files.sort_unstable();
    let mut all = units(&workspace.repo, workspace.sources, &files);
    let mut holders: FxHashMap<_, BTreeSet<usize>> = selection
        .named
        .iter()
        .filter(|file| !selection.walked.contains(file))
        .map(|&file| (file, BTreeSet::new()))
        .collect();
    for (place, unit) in all
        .iter()
        .enumerate()
        .take_while(|_| !selection.named.is_empty())
    {
        for file in unit.files() {
            holders
                .entry(file)
                .and_modify(|places| places.extend([place]));
        }
    }
    // Files with the same context are judged at once.
    let mut contexts = BTreeMap::<_, FxHashSet<_>>::new();
    holders
        .into_iter()
        .for_each(|(file, places)| contexts.entry(places).or_default().extend([file]));
    let group = |units, for_files| Group {
        cluster,
        units,
        charts: charts.to_vec(),
        is_together: false,
        for_files,
    };
    let in_context = |(places, files): (BTreeSet<usize>, _)| {
        group(
            places.into_iter().map(|place| all[place].clone()).collect(),
            Some(files),
        )
    };
    let mut groups: Vec<_> = contexts.into_iter().map(in_context).collect();
    all.retain(|unit| unit.files().any(|file| selection.walked.contains(&file)));
    groups.extend((!all.is_empty()).then(|| group(all, None)));
    groups
}
