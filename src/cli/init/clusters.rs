//! Sorts the inventories of a repository into clusters, and finds the folders that belong to each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::survey::Found;
use crate::inventory::formats::Format;
use crate::source::paths;
use crate::yaml::is_placeholder;

/// Folders whose children each stand for a cluster.
const CLUSTER_FOLDERS: [&str; 4] = ["clusters", "environments", "envs", "overlays"];
/// Folders whose inventories are of no real cluster.
const SAMPLE_FOLDERS: [&str; 10] = [
    "test", "tests", "testdata", "e2e", "fixtures", "example", "examples", "samples", "docs",
    "archive",
];

pub(super) struct Cluster {
    pub name: String,
    pub nodes: Vec<Found>,
    /// The folders whose files are deployed to it.
    pub folders: Vec<PathBuf>,
}

/// The folder of the cluster that a file is in, such as `clusters/prod`.
pub(super) fn cluster_folder(found: &Found) -> Option<&Path> {
    found
        .path
        .ancestors()
        .skip(usize::from(!found.is_folder))
        .find(|folder| CLUSTER_FOLDERS.contains(&paths::file_name(paths::folder(folder))))
}

fn environment(found: &Found) -> Option<&str> {
    cluster_folder(found).map(paths::file_name)
}

fn parts(path: &Path) -> impl Iterator<Item = &str> {
    path.iter().filter_map(|part| part.to_str())
}

fn stem(path: &Path) -> &str {
    paths::file_name(path).split('.').next().unwrap_or_default()
}

/// Takes out the samples and the kind configs for local tests, unless there is nothing else.
pub(super) fn set_aside(found: &mut Vec<Found>) -> Vec<Found> {
    let is_sample = |found: &Found| {
        let is_local = found.format == Format::Kind
            || parts(&found.path).any(|part| SAMPLE_FOLDERS.contains(&part));
        is_local && environment(found).is_none()
    };
    if found.iter().all(is_sample) {
        return Vec::new();
    }
    found.extract_if(.., |own| is_sample(own)).collect()
}

pub(super) fn sort(mut found: Vec<Found>) -> Vec<Cluster> {
    // A talconfig names its own patches, and the configs beside it are made from it.
    let talconfigs: Vec<_> = found
        .iter()
        .filter(|own| own.format == Format::Talconfig)
        .cloned()
        .collect();
    found.retain(|own| {
        let is_beside = |talconfig: &Found| own.path.starts_with(paths::folder(&talconfig.path));
        own.format == Format::Talconfig
            || !own.format.is_talos()
            || !talconfigs.iter().any(is_beside)
    });
    let (named, nameless): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|own| own.cluster.is_some());
    let (additions, mut whole): (Vec<_>, Vec<_>) = nameless
        .into_iter()
        .partition(|own| own.format == Format::OnDemand);
    let mut clusters: Vec<Cluster> = Vec::new();
    for own in named {
        let is_same = |other: &Found| other.cluster == own.cluster && !are_apart(other, &own);
        let place = clusters
            .iter()
            .position(|cluster| is_same(&cluster.nodes[0]));
        add(&mut clusters, place, own);
    }
    // A patch joins a whole config, so those come first.
    whole.sort_by_key(|own| own.format == Format::TalosPatch);
    for own in whole {
        let nearest = clusters
            .iter()
            .enumerate()
            .filter(|(_, cluster)| cluster.takes(&own));
        let place = nearest
            .max_by_key(|(_, cluster)| cluster.nearness(&own))
            .map(|(place, _)| place);
        add(&mut clusters, place, own);
    }
    merge_dump(&mut clusters);
    add_additions(&mut clusters, additions);
    for cluster in &mut clusters {
        cluster.nodes.sort_by(|a, b| a.path.cmp(&b.path));
    }
    clusters
}

fn add(clusters: &mut Vec<Cluster>, place: Option<usize>, found: Found) {
    match place {
        Some(place) => clusters[place].nodes.push(found),
        None => clusters.push(Cluster {
            name: name_for(&found),
            nodes: vec![found],
            folders: Vec::new(),
        }),
    }
}

fn name_for(found: &Found) -> String {
    let mut names = parts(&found.path).collect::<Vec<_>>();
    names.pop();
    let is_plain = [
        "nodes",
        "cluster",
        "config",
        "pools",
        "talconfig",
        "eksctl",
        "kind",
    ]
    .contains(&stem(&found.path));
    let own = match names.last() {
        Some(folder) if is_plain || found.format.is_talos() => folder,
        _ => stem(&found.path),
    };
    environment(found)
        .or(found
            .cluster
            .as_deref()
            .filter(|name| !is_placeholder(name)))
        .unwrap_or(own)
        .to_owned()
}

/// A kind config or a talconfig lists all of its cluster's nodes.
fn are_apart(a: &Found, b: &Found) -> bool {
    let is_alone = |own: &Found| matches!(own.format, Format::Kind | Format::Talconfig);
    let environments = environment(a).zip(environment(b));
    (is_alone(a) && is_alone(b)) || environments.is_some_and(|(a, b)| a != b)
}

/// People keep the patches of one cluster in folders below one that is named for Talos.
pub(super) fn talos_folder(found: &Found) -> &Path {
    let mut above = found.path.ancestors().skip(1);
    let named = above.find(|folder| paths::file_name(folder).to_lowercase().contains("talos"));
    named.unwrap_or(paths::folder(&found.path))
}

/// A dump or a pool file may describe the same cluster as any declaration.
fn is_snapshot(found: &Found) -> bool {
    matches!(found.format, Format::Dump | Format::PoolFile)
}

impl Cluster {
    /// Whether a file that names no cluster may be part of this one.
    fn takes(&self, found: &Found) -> bool {
        let goes_with = |own: &Found| {
            if own.format.is_talos() && found.format.is_talos() {
                return talos_folder(own) == talos_folder(found);
            }
            let folder = paths::folder(&own.path);
            let is_beside = folder == paths::folder(&found.path);
            let shares_environment =
                environment(own).is_some() && environment(own) == environment(found);
            if own.format == found.format {
                let is_below = own.format == Format::Groups && found.path.starts_with(folder);
                return own.format != Format::Dump
                    && !own.is_folder
                    && (is_beside || is_below || shares_environment);
            }
            shares_environment || (is_beside && (is_snapshot(own) || is_snapshot(found)))
        };
        let is_second_dump =
            |own: &Found| own.format == Format::Dump && found.format == Format::Dump;
        self.nodes.iter().any(goes_with)
            && !self
                .nodes
                .iter()
                .any(|own| are_apart(own, found) || is_second_dump(own))
    }

    /// Being named in the path counts for more than any shared folder.
    fn nearness(&self, found: &Found) -> (bool, usize) {
        let shared = |own: &Found| {
            parts(&own.path)
                .zip(parts(&found.path))
                .take_while(|(a, b)| a == b)
                .count()
        };
        let is_named = |name: &str| {
            parts(&found.path)
                .chain(stem(&found.path).split(['-', '_']))
                .any(|part| part == name)
        };
        let first = &self.nodes[0];
        (
            is_named(&self.name) || first.cluster.as_deref().is_some_and(is_named),
            self.nodes.iter().map(shared).max().unwrap_or(0),
        )
    }
}

/// One snapshot at the top and one declaration are of the same cluster.
fn merge_dump(clusters: &mut Vec<Cluster>) {
    let is_at_the_top = |own: &Found| is_snapshot(own) && parts(&own.path).count() == 1;
    if clusters.len() == 2
        && let Some(place) = clusters
            .iter()
            .position(|cluster| cluster.nodes.iter().all(is_at_the_top))
        && !clusters[1 - place].nodes.iter().any(is_snapshot)
    {
        let mut snapshot = clusters.remove(place);
        clusters[0].nodes.append(&mut snapshot.nodes);
    }
}

/// Each NodePool or ComputeClass goes to the nearest clusters in a cloud.
fn add_additions(clusters: &mut Vec<Cluster>, mut additions: Vec<Found>) {
    // Those of one environment may make a cluster, which the shared ones then join.
    additions.sort_by_key(|own| environment(own).is_none());
    let declared = clusters.len();
    for own in additions {
        let may_take = |&place: &usize| {
            let nodes = &clusters[place].nodes;
            let is_local = nodes[0].format == Format::Kind || nodes[0].format.is_talos();
            let is_elsewhere = are_apart(&nodes[0], &own) && !clusters[place].nearness(&own).0;
            !is_local && !is_elsewhere
        };
        let mut places: Vec<_> = (0..clusters.len()).filter(may_take).collect();
        if declared > 0 {
            let nearest = places
                .iter()
                .map(|&place| clusters[place].home_nearness(&own))
                .max();
            places.retain(|&place| Some(clusters[place].home_nearness(&own)) == nearest);
        }
        if places.is_empty() {
            add(clusters, None, own.clone());
        }
        for place in places {
            clusters[place].nodes.push(own.clone());
        }
    }
}

impl Cluster {
    /// As `nearness`, by its first file alone, so that one shared NodePool does not draw in the next.
    fn home_nearness(&self, found: &Found) -> (bool, bool) {
        let home = paths::folder(&self.nodes[0].path);
        (
            self.nearness(found).0,
            home != Path::new("") && found.path.starts_with(home),
        )
    }

    /// The highest folder that has its first file and none of another cluster's.
    fn home<'a>(&'a self, others: &[&Self]) -> Option<&'a Path> {
        let is_shared = |own: &&Found| {
            others
                .iter()
                .any(|other| other.nodes.iter().any(|theirs| theirs.path == own.path))
        };
        let first = self
            .nodes
            .iter()
            .filter(|own| !is_shared(own))
            .min_by_key(|own| own.format)?;
        if let Some(folder) = cluster_folder(first) {
            return Some(folder);
        }
        let is_own = |folder: &&Path| {
            let mut theirs = others.iter().flat_map(|other| &other.nodes);
            *folder != Path::new("") && !theirs.any(|theirs| theirs.path.starts_with(folder))
        };
        first.path.ancestors().skip(1).take_while(is_own).last()
    }
}

/// Gives each cluster a name of its own, its home, and every folder that is called as it is.
pub(super) fn give_folders(clusters: &mut [Cluster], folders: &BTreeSet<PathBuf>) {
    let mut owners: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
    let mut homes = Vec::new();
    for (place, cluster) in clusters.iter().enumerate() {
        let others: Vec<_> = clusters
            .iter()
            .filter(|other| !std::ptr::eq(*other, cluster))
            .collect();
        let home = cluster.home(&others).map(Path::to_owned);
        let stated = cluster.nodes.iter().filter(|own| own.cluster.is_some());
        let names = stated.flat_map(|own| {
            own.cluster
                .as_deref()
                .into_iter()
                .chain(home.is_none().then(|| stem(&own.path)))
        });
        for name in names
            .chain([cluster.name.as_str()])
            .chain(home.as_deref().map(paths::file_name))
        {
            owners.entry(name.to_owned()).or_default().insert(place);
        }
        homes.push(home);
    }
    let mut taken = BTreeSet::new();
    let is_sample = |folder: &PathBuf| parts(folder).any(|part| SAMPLE_FOLDERS.contains(&part));
    for (place, cluster) in clusters.iter_mut().enumerate() {
        let is_named = |folder: &&PathBuf| {
            owners
                .get(paths::file_name(folder))
                .is_some_and(|all| all.iter().eq([&place]))
        };
        let in_a_home =
            |folder: &&PathBuf| homes.iter().flatten().any(|home| folder.starts_with(home));
        cluster.folders.extend(homes[place].clone());
        for folder in folders
            .iter()
            .filter(is_named)
            .filter(|folder| !in_a_home(folder))
        {
            if !is_sample(folder) && !cluster.folders.iter().any(|own| folder.starts_with(own)) {
                cluster.folders.push(folder.clone());
            }
        }
        let numbered = (2..).map(|number| format!("{}-{number}", cluster.name));
        let name = std::iter::once(cluster.name.clone())
            .chain(numbered)
            .find(|name| taken.insert(name.clone()));
        cluster.name = name.unwrap_or_default();
    }
}
