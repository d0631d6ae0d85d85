//! Which root reaches which files, and what follows for the files that none reaches.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ClusterId, Context, Expansion, Settled, TopId};
use crate::gitops::doubt::Doubt;
use crate::gitops::units::{Unit, UnitId};
use crate::gitops::{Declaration, gap};
use crate::source::{FileId, paths};

#[derive(Default)]
pub(super) struct Reach {
    pub tops: IndexVec<TopId, Top>,
    /// For each file that a declaration applies, from which top and to which cluster.
    applied: FxHashMap<FileId, BTreeSet<(TopId, Option<ClusterId>)>>,
    /// The files that a root holds by itself, with the root's cluster.
    held: FxHashSet<(FileId, ClusterId)>,
    is_held: FxHashSet<FileId>,
    /// The folders that are applied through a kustomization, which may leave files out.
    pub built_folders: FxHashMap<PathBuf, BTreeSet<TopId>>,
    /// Some declaration applies a path of this repository.
    pub has_roots: bool,
    /// Some declaration may apply a path here that could not be worked out.
    pub has_open_paths: bool,
    /// Text that is in the path of what such a declaration may deploy, and the doubt that follows.
    pub may_be_generated: Vec<(String, Doubt)>,
}

pub(super) struct Top {
    pub root: FileId,
    pub cluster: ClusterId,
    /// It is written for Flux, Argo CD or Helmfile to start from.
    pub is_declaration: bool,
    pub is_chart_of_applications: bool,
    pub applies_itself: bool,
    /// The config installs it, whatever else does.
    pub is_configured: bool,
}

impl Reach {
    pub(super) fn reserve(&mut self, roots: usize) {
        self.held.reserve(roots);
        self.is_held.reserve(roots);
    }

    pub(super) fn mark_applied(&mut self, files: impl Iterator<Item = FileId>, context: &Context) {
        for file in files {
            self.applied
                .entry(file)
                .or_default()
                .insert((context.top, context.cluster));
        }
    }

    pub(super) fn mark_held(&mut self, files: impl Iterator<Item = FileId>, cluster: ClusterId) {
        for file in files {
            self.held.insert((file, cluster));
            self.is_held.insert(file);
        }
    }

    pub(super) fn is_applied(&self, file: FileId) -> bool {
        self.applied.contains_key(&file)
    }
}

impl Expansion<'_> {
    pub(super) fn last_cluster(&self) -> ClusterId {
        self.request.clusters.last_idx()
    }

    /// Such a chart is not installed with its default values too.
    pub(super) fn mark_installed(&mut self, chart: Option<PathBuf>, context: &Context) {
        let file = chart.and_then(|folder| self.files.repo().file(&folder.join("Chart.yaml")));
        self.reach.mark_applied(file.into_iter(), context);
    }

    /// The tops that apply a file in a way that leaves no need to apply it to this cluster as it is.
    fn appliers(&self, file: FileId, cluster: ClusterId) -> impl Iterator<Item = TopId> {
        let is_last = cluster == self.last_cluster();
        let all = self.reach.applied.get(&file).into_iter().flatten();
        all.filter(move |&&(top, to)| {
            is_last || to == Some(cluster) || self.reach.tops[top].cluster == cluster
        })
        .map(|&(top, _)| top)
    }

    pub(super) fn is_reached(&self, file: FileId, cluster: ClusterId) -> bool {
        let is_held = if cluster == self.last_cluster() {
            self.reach.is_held.contains(&file)
        } else {
            self.reach.held.contains(&(file, cluster))
        };
        is_held || self.appliers(file, cluster).next().is_some()
    }

    /// Whether a file that is not deployed yet is on its way to the same cluster.
    pub(super) fn may_yet_be_applied(&self, file: FileId, context: &Context) -> bool {
        let cluster = self.reach.tops[context.top].cluster;
        match self.reach.applied.get(&file) {
            Some(appliers) => appliers.iter().any(|&(top, _)| top == context.top),
            None => {
                self.reach.held.contains(&(file, cluster))
                    || self.request.clusters[cluster]
                        .files
                        .binary_search(&file)
                        .is_ok()
                        && !self.reach.is_held.contains(&file)
            }
        }
    }

    /// Drops each root that turned out to be applied by something else, and marks what nothing applies.
    pub(super) fn into_units(self) -> Vec<(UnitId, Option<ClusterId>, Unit)> {
        let mut is_dropped: IndexVec<TopId, bool> =
            index_vec::index_vec![false; self.reach.tops.len()];
        let mut applies_own_root = is_dropped.clone();
        for (id, top) in self
            .reach
            .tops
            .iter_enumerated()
            .rev()
            .filter(|(_, top)| !top.is_configured)
        {
            is_dropped[id] = self
                .appliers(top.root, top.cluster)
                .any(|other| other != id && !is_dropped[other]);
            applies_own_root[id] = self
                .appliers(top.root, top.cluster)
                .any(|other| other == id);
        }
        let appliers: FxHashSet<_> = self
            .reach
            .applied
            .values()
            .flatten()
            .map(|&(top, _)| top)
            .collect();
        let data: FxHashSet<_> = self
            .units
            .iter()
            .filter(|settled| settled.unit.declared_by.is_none())
            .flat_map(|settled| &settled.unit.data)
            .copied()
            .collect();
        // With other values than its defaults, a chart of Applications may install any other chart.
        let has_open_chart = self.reach.tops.iter_enumerated().any(|(id, top)| {
            top.is_chart_of_applications && !is_dropped[id] && !applies_own_root[id]
        });
        let doubt = |(id, top): (TopId, &Top)| {
            if applies_own_root[id] || top.is_configured {
                return None;
            }
            let is_left_out = self.is_left_out(id, &is_dropped);
            if appliers.contains(&id) || top.is_declaration {
                return (is_left_out && self.can_be_unapplied(top)).then_some(Doubt::NOT_APPLIED);
            }
            let is_chart = matches!(
                self.files.repo().declared_in(top.root),
                [Declaration::Chart(_)]
            );
            let generated = (is_chart && has_open_chart && !top.is_chart_of_applications)
                .then_some(Doubt::DEFAULT_VALUES)
                .or_else(|| self.may_be_generated(top));
            generated
                .or(data.contains(&top.root).then_some(Doubt::ONLY_DATA))
                .or(self.can_be_unapplied(top).then_some(Doubt::NOT_APPLIED))
        };
        let doubts: IndexVec<TopId, _> = self.reach.tops.iter_enumerated().map(doubt).collect();
        let chosen: FxHashSet<_> = self.request.chosen.iter().collect();
        let mut units = Vec::with_capacity(self.units.len());
        for (
            id,
            Settled {
                mut unit,
                top,
                cluster,
                is_root,
                ..
            },
        ) in self.units.into_iter_enumerated()
        {
            if is_dropped[top] || (is_root && applies_own_root[top]) {
                continue;
            }
            let is_chosen = doubts[top] == Some(Doubt::NOT_APPLIED)
                && unit.files().any(|file| chosen.contains(&file));
            if !is_chosen && let Some(doubt) = doubts[top] {
                unit.doubt = Some(doubt);
                excuse_failures(&mut unit, doubt);
            }
            units.push((id, cluster, unit));
        }
        units
    }

    /// A cluster's `paths` say that a file is applied.
    fn can_be_unapplied(&self, top: &Top) -> bool {
        let is_claimed = top.cluster != self.last_cluster();
        self.reach.has_roots
            && !self.reach.has_open_paths
            && !is_claimed
            && self.files.sources()[top.root].path.is_some()
    }

    /// Whether it lies in a folder whose kustomization does not name it, as an app that is commented out does.
    fn is_left_out(&self, id: TopId, is_dropped: &IndexVec<TopId, bool>) -> bool {
        if self.reach.built_folders.is_empty() {
            return false;
        }
        let path_of = |top: TopId| {
            self.files.sources()[self.reach.tops[top].root]
                .path
                .as_deref()
        };
        let leaves_out = |folder: &Path, other: TopId| {
            // A root that is applied by hand may lie in the folder that it applies, and so may its like.
            let holds_its_root = !self.reach.tops[other].applies_itself
                && path_of(other).is_some_and(|path| path.starts_with(folder));
            other != id && !is_dropped[other] && !holds_its_root
        };
        let mut folders = path_of(id).into_iter().flat_map(Path::ancestors);
        folders.any(|folder| {
            self.reach
                .built_folders
                .get(folder)
                .into_iter()
                .flatten()
                .any(|&other| leaves_out(folder, other))
        })
    }

    fn may_be_generated(&self, top: &Top) -> Option<Doubt> {
        if self.reach.may_be_generated.is_empty() {
            return None;
        }
        let path = paths::display(self.files.sources()[top.root].path.as_ref()?);
        let is_chart = path.ends_with("/Chart.yaml");
        let is_claimed = top.cluster != self.last_cluster();
        let holds = |doubt: Doubt| {
            if doubt == Doubt::DEFAULT_VALUES {
                is_chart
            } else {
                !is_claimed
            }
        };
        self.reach
            .may_be_generated
            .iter()
            .find(|(part, doubt)| path.contains(part) && holds(*doubt))
            .map(|&(_, doubt)| doubt)
    }
}

/// That something fails to render in a way in which nothing deploys it is worth no finding.
fn excuse_failures(unit: &mut Unit, doubt: Doubt) {
    if doubt == Doubt::MAY_GO_ELSEWHERE || unit.gaps.iter().any(|gap| gap.fails_the_run) {
        return;
    }
    unit.failures.clear();
    for gap in unit.gaps.iter_mut().filter(|gap| gap.reason == gap::FAILED) {
        gap.reason = format!("it does not render, and {}", doubt.summary);
    }
}
