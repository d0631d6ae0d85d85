//! Sorts files into units, by what includes what.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::walk::{of_root, of_sync};
use super::{Scope, Unit};
use crate::gitops::Repo;
use crate::gitops::changes::Patched;
use crate::gitops::doubt::Doubt;
use crate::gitops::kustomization::Kustomization;
use crate::source::{FileId, Sources, Span};

/// All that can be reached from some files.
#[derive(Default)]
struct Reach<'a> {
    /// One for each Flux Kustomization and Application.
    synced: Vec<Unit>,
    kustomizations: Vec<&'a Kustomization>,
    /// The files that something else includes.
    included: FxHashSet<FileId>,
}

/// The units that some files make up or bring in. A file that nothing includes is a unit of its own.
pub(crate) fn units(repo: &Repo, sources: &Sources, seeds: &[FileId]) -> Vec<Unit> {
    let Reach {
        synced: mut units,
        mut kustomizations,
        included,
    } = reach(repo, sources, seeds);
    let mut covered: FxHashSet<_> = units
        .iter()
        .flat_map(|unit| &unit.members)
        .map(|member| member.file)
        .collect();
    // Roots first. What they leave includes itself in a cycle, and is entered anywhere.
    kustomizations.sort_by_key(|kustomization| included.contains(&kustomization.span.file));
    for kustomization in kustomizations {
        if !covered.contains(&kustomization.span.file) {
            let unit = of_root(repo, sources, kustomization);
            covered.extend(unit.members.iter().map(|member| member.file));
            units.push(unit);
        }
    }
    mark_redirected(repo, &mut units);
    let scope = Arc::new(Scope::default());
    units.extend(
        seeds
            .iter()
            .filter(|file| !covered.contains(file))
            .map(|&file| Unit::of_file(file, scope.clone())),
    );
    mark_doubts(repo, sources, &mut units);
    units
}

fn mark_doubts(repo: &Repo, sources: &Sources, units: &mut [Unit]) {
    let data: FxHashSet<_> = units.iter().flat_map(|unit| &unit.data).copied().collect();
    for unit in units {
        let path = unit
            .members
            .first()
            .and_then(|member| sources[member.file].path.as_ref());
        let is_only_data = unit.build.is_none() && data.contains(&unit.root);
        unit.doubt = unit
            .doubt
            .or(is_only_data.then_some(Doubt::ONLY_DATA))
            .or_else(|| repo.other_tools.doubt_about(path?));
    }
}

fn reach<'a>(repo: &'a Repo, sources: &Sources, seeds: &[FileId]) -> Reach<'a> {
    let mut reach = Reach::default();
    let declares = |file: &FileId| !repo.declared_in(*file).is_empty();
    let mut pending: Vec<_> = seeds.iter().copied().filter(declares).collect();
    let mut seen: FxHashSet<_> = pending.iter().copied().collect();
    let mut next = 0;
    while let Some(&file) = pending.get(next) {
        next += 1;
        let mut below = Vec::new();
        if let Some(kustomization) = repo.kustomization_in(file) {
            let file_of = |path: std::path::PathBuf| {
                repo.file(&path)
                    .or_else(|| repo.kustomization(&path).map(|inner| inner.span.file))
            };
            below.extend(kustomization.included().filter_map(file_of));
            reach.kustomizations.push(kustomization);
        }
        for unit in repo
            .syncs_in(file)
            .filter_map(|sync| of_sync(repo, sources, sync))
        {
            below.extend(unit.members.iter().map(|member| member.file));
            reach.synced.push(unit);
        }
        below.retain(declares);
        reach.included.extend(&below);
        pending.extend(below.into_iter().filter(|&file| seen.insert(file)));
    }
    reach
}

/// A patch to a Flux Kustomization or an Application can change its path, its namespace and its own patches.
fn mark_redirected(repo: &Repo, units: &mut [Unit]) {
    let mut patches = FxHashMap::<Span, Span>::default();
    for unit in units.iter() {
        for member in &unit.members {
            // Flux's own folder includes the Kustomization that applies it.
            let others = repo
                .syncs_in(member.file)
                .filter(|sync| Some(sync.meta.name.span) != unit.sync);
            patches.extend(others.filter_map(|sync| {
                Some((sync.meta.name.span, member.scope.patch_of(&sync.meta)?))
            }));
        }
    }
    for unit in units {
        let Some(&patch) = unit.sync.and_then(|name| patches.get(&name)) else {
            continue;
        };
        unit.is_redirected = true;
        for member in &mut unit.members {
            Arc::make_mut(&mut member.scope)
                .patched
                .push(Patched::anything(patch));
        }
    }
}
