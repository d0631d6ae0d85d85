//! Decides which units are judged with each other, and against which cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::planner::Planner;
use crate::config::{Cluster, ConfiguredChart};
use crate::fatal::{Fatal, Result};
use crate::gitops::doubt::Doubt;
use crate::gitops::expand::ClusterId;
use crate::gitops::units::{Role, Unit, UnitId};
use crate::pipeline::load::Selection;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::project::Project;
use crate::source::FileId;
use crate::words;

/// Units that may share a cluster.
pub(crate) struct Group<'a> {
    pub cluster: Option<&'a Cluster>,
    pub units: Vec<Unit>,
    /// The config says that all of them do.
    pub is_together: bool,
    /// The named files whose findings are wanted, if the group is only their context.
    pub for_files: Option<FxHashSet<FileId>>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Deployed,
    /// It goes to a cluster that the config does not know. What sends it there counts as unchecked.
    Elsewhere,
    /// Bases that were asked about, as they are written. Their overlays are what is counted.
    Bases,
}

impl<'a> Group<'a> {
    fn new(cluster: Option<&'a Cluster>, units: Vec<Unit>) -> Self {
        Self {
            cluster,
            units,
            is_together: false,
            for_files: None,
            purpose: Purpose::Deployed,
        }
    }
}

pub(super) fn groups<'a>(planner: &mut Planner<'_, 'a>) -> Result<Vec<Group<'a>>> {
    let Planner {
        project, selection, ..
    } = *planner;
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
        groups.extend(of_files(planner, default()?, vec![file], Vec::new())?);
    }
    if !selection.project.is_empty() {
        groups.extend(by_cluster(planner, chosen)?);
    } else if selection.all.len() > selection.streams.len() || !project.other_inputs.is_empty() {
        groups.extend(by_inclusion(planner, default()?)?);
    }
    if !project.options.changed {
        let bases: Vec<_> = groups
            .iter()
            .map(|group| named_bases(group, selection))
            .collect();
        groups.extend(bases);
    }
    groups.retain(|group| !group.units.is_empty());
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

/// What some files deploy to one cluster, and what they deploy elsewhere.
fn of_files<'a>(
    planner: &mut Planner<'_, 'a>,
    cluster: Option<&'a Cluster>,
    files: Vec<FileId>,
    charts: Vec<ConfiguredChart>,
) -> Result<Vec<Group<'a>>> {
    let own = planner.files_of(cluster, files, charts);
    Ok(sorted(planner.expand(vec![own], None)?, &[cluster]))
}

/// A group for each cluster, and then one for all that the config does not know.
fn sorted<'a>(
    units: Vec<(UnitId, Option<ClusterId>, Unit)>,
    clusters: &[Option<&'a Cluster>],
) -> Vec<Group<'a>> {
    let mut groups: Vec<_> = clusters
        .iter()
        .map(|&cluster| Group::new(cluster, Vec::new()))
        .collect();
    groups.push(Group {
        purpose: Purpose::Elsewhere,
        ..Group::new(None, Vec::new())
    });
    for (_, cluster, unit) in units {
        groups[cluster.map_or(clusters.len(), ClusterId::index)]
            .units
            .push(unit);
    }
    groups
}

fn by_cluster<'a>(
    planner: &mut Planner<'_, 'a>,
    chosen: Option<&'a Cluster>,
) -> Result<Vec<Group<'a>>> {
    let Planner {
        project, selection, ..
    } = *planner;
    let config = &project.config;
    let mut unclaimed: FxHashSet<_> = selection.project.iter().copied().collect();
    let in_project = unclaimed.clone();
    let mut clusters = Vec::new();
    for cluster in config
        .clusters
        .iter()
        .filter(|cluster| cluster.name.is_some())
    {
        let Workspace { repo, sources, .. } = &*planner.workspace;
        let candidates = config
            .starts_of(cluster)
            .flat_map(|start| repo.starting_with(start));
        let claims = |file: &FileId| {
            in_project.contains(file)
                && sources[*file]
                    .path
                    .as_ref()
                    .is_some_and(|path| config.claims(cluster, path))
        };
        let files: Vec<_> = candidates.filter(claims).collect();
        for file in &files {
            unclaimed.remove(file);
        }
        clusters.push(planner.files_of(Some(cluster), files, config.charts_of(Some(cluster))));
    }
    let unnamed = config
        .clusters
        .last()
        .filter(|cluster| cluster.name.is_none());
    clusters.push(planner.files_of(unnamed, Vec::from_iter(unclaimed), config.charts_of(None)));
    let own: Vec<_> = clusters.iter().map(|files| files.cluster).collect();
    let only = chosen.and_then(|chosen| {
        own.iter()
            .position(|cluster| cluster.is_some_and(|cluster| std::ptr::eq(cluster, chosen)))
    });
    let mut groups = sorted(planner.expand(clusters, only.map(ClusterId::new))?, &own);
    if let Some(only) = only {
        let files_of = |groups: &[Group<'_>]| -> FxHashSet<_> {
            groups
                .iter()
                .flat_map(|group| &group.units)
                .flat_map(Unit::files)
                .collect()
        };
        let claimed = files_of(&groups[..own.len() - 1]);
        groups = vec![groups.swap_remove(only)];
        // A path that is named together with a cluster is meant for that cluster.
        let has_already = files_of(&groups);
        let is_meant = |file: &FileId| {
            !selection.is_whole_project
                && !claimed.contains(file)
                && !selection.streams.contains(file)
        };
        let meant = selection
            .all
            .iter()
            .copied()
            .filter(is_meant)
            .chain(selection.named.iter().copied());
        let files = meant.filter(|file| !has_already.contains(file)).collect();
        let charts = if selection.is_whole_project {
            Vec::new()
        } else {
            config.charts_of(None)
        };
        groups.extend(of_files(planner, chosen, files, charts)?);
    }
    for group in &mut groups {
        group.is_together = group.cluster.is_some();
    }
    Ok(groups)
}

/// Without a config, the folders share a group, and a named file is judged with only the units that hold it.
fn by_inclusion<'a>(
    planner: &mut Planner<'_, 'a>,
    cluster: Option<&'a Cluster>,
) -> Result<Vec<Group<'a>>> {
    let Planner {
        project, selection, ..
    } = *planner;
    let files = planner
        .workspace
        .repo
        .starting_with(PathBuf::new())
        .collect();
    let own = planner.files_of(cluster, files, project.config.charts.clone());
    let mut all = planner.expand(vec![own], None)?;

    let lone = selection
        .named
        .iter()
        .filter(|file| !selection.walked.contains(file));
    let mut holders: FxHashMap<_, BTreeSet<usize>> =
        lone.map(|&file| (file, BTreeSet::new())).collect();
    let mut releases = FxHashMap::<_, Vec<_>>::default();
    let mut affected = Vec::new();
    for (place, (_, _, unit)) in all
        .iter()
        .enumerate()
        .take_while(|_| !selection.named.is_empty())
    {
        for file in unit.files() {
            holders
                .entry(file)
                .and_modify(|places| places.extend([place]));
        }
        releases.entry(unit.declared_by).or_default().push(place);
        affected.extend(unit.is_affected.then_some(place));
    }
    // Files with the same context are judged at once.
    let mut contexts = BTreeMap::<_, FxHashSet<_>>::new();
    for (file, mut places) in holders {
        let declared: Vec<_> = places
            .iter()
            .filter_map(|&place| releases.get(&Some(all[place].0)))
            .flatten()
            .collect();
        places.extend(declared.into_iter().chain(&affected));
        contexts.entry(places).or_default().insert(file);
    }
    let mut groups = Vec::new();
    for (places, files) in contexts {
        let units = places.into_iter().map(|place| all[place].clone()).collect();
        groups.extend(sorted(units, &[cluster]).into_iter().map(|group| Group {
            for_files: Some(files.clone()),
            ..group
        }));
    }
    // The groups of named files have the affected releases already.
    let takes_affected = !selection.walked.is_empty() || selection.named.is_empty();
    let is_walked = |unit: &Unit| {
        (unit.is_affected && takes_affected)
            || unit.files().any(|file| selection.walked.contains(&file))
    };
    let walked: FxHashSet<_> = all
        .iter()
        .filter(|(_, _, unit)| is_walked(unit))
        .map(|(id, ..)| *id)
        .collect();
    all.retain(|(id, _, unit)| {
        walked.contains(id)
            || unit
                .declared_by
                .is_some_and(|parent| walked.contains(&parent))
    });
    groups.extend(sorted(all, &[cluster]));
    Ok(groups)
}

/// What an overlay cures in a base still holds for whoever applies the base by itself.
fn named_bases<'a>(group: &Group<'a>, selection: &Selection) -> Group<'a> {
    let asked_about = group.for_files.as_ref().unwrap_or(&selection.all);
    let has_named_base = |unit: &&Unit| {
        let mut members = unit
            .rendered_from
            .iter()
            .filter(|member| member.role != Role::Patch);
        let is_outermost_named = members
            .next()
            .is_none_or(|outermost| asked_about.contains(&outermost.file));
        !is_outermost_named
            && !asked_about.contains(&unit.root)
            && members.any(|member| asked_about.contains(&member.file))
    };
    let as_written = |unit: &Unit| Unit {
        root: unit.root,
        members: unit.rendered_from.clone(),
        doubt: Some(Doubt::BASE),
        ..Unit::default()
    };
    let units = group
        .units
        .iter()
        .filter(has_named_base)
        .map(as_written)
        .collect();
    let purpose = if group.purpose == Purpose::Deployed {
        Purpose::Bases
    } else {
        group.purpose
    };
    Group {
        for_files: group.for_files.clone(),
        purpose,
        ..Group::new(group.cluster, units)
    }
}
