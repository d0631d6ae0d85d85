//! Follows one root down through its kustomizations, and notes what each layer does to the files below it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde_json::Map;

use super::{Build, Member, Role, Scope, Unit};
use crate::gitops::changes::{Changes, Patched};
use crate::gitops::doubt::Doubt;
use crate::gitops::kustomization::Kustomization;
use crate::gitops::sync::Sync;
use crate::gitops::{Declaration, Repo};
use crate::manifest::Head;
use crate::source::{FileId, Sources, Span, paths, split};
use crate::yaml::Tree;

struct Walk<'a> {
    repo: &'a Repo,
    sources: &'a Sources,
    unit: Unit,
}

pub(crate) fn of_root(repo: &Repo, sources: &Sources, root: &Kustomization) -> Unit {
    let build = Build {
        span: root.span,
        folder: root.folder.clone(),
        resources: vec![root.folder.clone()],
        components: Vec::new(),
        overlay: Map::new(),
        is_flux: false,
        is_needless: false,
    };
    let unit = Unit {
        root: root.span.file,
        build: (!root.is_component).then_some(build),
        ..Unit::default()
    };
    let mut walk = Walk {
        repo,
        sources,
        unit,
    };
    walk.descend(std::slice::from_ref(&root.folder), Scope::default());
    walk.unit
}

/// Nothing, if the path is not in the repository or holds a chart that Argo CD installs.
pub(crate) fn of_sync(repo: &Repo, sources: &Sources, sync: &Sync) -> Option<Unit> {
    let folder = repo
        .folder_of(sync)
        .filter(|folder| sync.is_flux() || repo.chart(folder).is_none())?;
    let resources = if repo.kustomization(&folder).is_some() {
        vec![folder.clone()]
    } else {
        contents(repo, &folder, sync)
    };
    let place = |path: &str| paths::join(&folder, path);
    let components: Vec<_> = sync
        .changes
        .components
        .iter()
        .map(|path| place(path))
        .collect();
    let remote = sync
        .changes
        .components
        .iter()
        .filter(|path| !repo.fs.exists(&place(path)))
        .cloned()
        .collect();
    let unit = Unit {
        root: sync.meta.extent.file,
        sync: Some(sync.meta.name.span),
        remote,
        ..Unit::default()
    };
    let mut walk = Walk {
        repo,
        sources,
        unit: Unit {
            doubt: sync.has_plugin.then_some(Doubt::PLUGIN),
            ..unit
        },
    };
    // Flux runs kustomize on every path.
    let outer = Scope {
        default_namespace: sync.default_namespace.clone(),
        is_kustomized: sync.is_flux(),
        ..Scope::default()
    };
    let scope = walk.changed(outer, &sync.changes, &folder);
    walk.descend(&[&components[..], &resources].concat(), scope);
    let is_needless = walk
        .unit
        .members
        .iter()
        .all(|member| member.role == Role::Resource)
        && sync.overlay.keys().all(|field| field == "namespace");
    let span = sync.path.as_ref()?.span;
    let overlay = sync.overlay.clone();
    let is_flux = sync.is_flux();
    Some(Unit {
        build: Some(Build {
            span,
            folder,
            resources,
            components,
            overlay,
            is_flux,
            is_needless,
        }),
        ..walk.unit
    })
}

/// The files of a folder that has no kustomization, with each folder below that has one in place of its files.
fn contents(repo: &Repo, folder: &Path, sync: &Sync) -> Vec<PathBuf> {
    let entry = |path: &Path| {
        let between = path
            .ancestors()
            .skip(1)
            .take_while(|&above| above != folder);
        let is_in_chart = between.clone().any(|above| repo.chart(above).is_some());
        let root = between
            .filter(|above| repo.kustomization(above).is_some())
            .last();
        (!is_in_chart && sync.takes(path.strip_prefix(folder).ok()?))
            .then(|| root.unwrap_or(path).to_owned())
    };
    let mut entries: Vec<_> = repo.below(folder).filter_map(entry).collect();
    entries.dedup();
    entries
}

impl Walk<'_> {
    fn descend(&mut self, paths: &[PathBuf], scope: Scope) {
        let scope = Arc::new(scope);
        let mut pending: Vec<_> = paths
            .iter()
            .rev()
            .map(|path| (path.clone(), scope.clone()))
            .collect();
        let mut seen = FxHashSet::default();
        while let Some((path, scope)) = pending.pop() {
            // Two overlays of one root may share a base, and each patch it in its own way.
            let view = (
                scope.namespace.as_deref().map(str::to_owned),
                scope.patched.last().map(|patched| patched.span),
            );
            if !seen.insert((path.clone(), view)) {
                continue;
            }
            if let Some(file) = self.repo.file(&path) {
                self.add_resource(file, scope);
            } else if let Some(kustomization) = self.repo.kustomization(&path) {
                let scope = self.enter(kustomization, scope);
                pending.extend(
                    kustomization
                        .included()
                        .rev()
                        .map(|path| (path, scope.clone())),
                );
            }
        }
    }

    fn add_resource(&mut self, file: FileId, scope: Arc<Scope>) {
        for declaration in self.repo.declared_in(file) {
            if let Declaration::Download(url) = declaration {
                self.unit.remote.push(url.clone());
            }
        }
        self.unit
            .members
            .push(Member::new(file, Role::Resource, scope));
    }

    /// Returns the scope of what the kustomization includes.
    fn enter(&mut self, kustomization: &Kustomization, outer: Arc<Scope>) -> Arc<Scope> {
        let file = kustomization.span.file;
        self.unit.remote.extend_from_slice(&kustomization.remote);
        self.unit.missing.extend_from_slice(&kustomization.missing);
        self.unit
            .data
            .extend(kustomization.data().filter_map(|path| self.repo.file(path)));
        // A component's changes are in the scope already, since they reach the resources of its parent.
        let scope = match kustomization.is_component && self.unit.root != file {
            true => outer,
            false => {
                let outer = Scope {
                    is_kustomized: true,
                    ..Scope::clone(&outer)
                };
                Arc::new(self.changed(outer, &kustomization.changes, &kustomization.folder))
            }
        };
        self.unit
            .members
            .push(Member::new(file, Role::Kustomization, scope.clone()));
        scope
    }

    /// The scope below some changes and those of their components. Their patch files become members.
    fn changed(&mut self, mut scope: Scope, changes: &Changes, folder: &Path) -> Scope {
        let mut patches = Vec::new();
        let mut pending = vec![(changes, folder)];
        let mut seen = FxHashSet::default();
        while let Some((changes, folder)) = pending.pop() {
            scope.namespace = scope.namespace.or(changes.namespace.clone());
            scope.relabels |= changes.relabels;
            scope.renames |= changes.renames;
            scope.patched.extend_from_slice(&changes.patched);
            for (path, target) in changes.patch_files.iter().rev() {
                let file = self.repo.file(&paths::join(folder, path.as_str()));
                patches.extend(file.map(|file| (file, target.clone().map(Box::new))));
                if target.is_none() {
                    let examples = file.and_then(|file| self.examples(file, path.span));
                    scope
                        .patched
                        .extend(examples.unwrap_or_else(|| vec![Patched::anything(path.span)]));
                }
            }
            for path in &changes.components {
                match self.repo.kustomization(&paths::join(folder, path.as_str())) {
                    Some(component) if seen.insert(component.span) => {
                        pending.push((&component.changes, &component.folder))
                    }
                    Some(_) => {}
                    None => scope.patched.push(Patched::anything(path.span)),
                }
            }
        }
        let shared = Arc::new(scope.clone());
        let member = |(file, target)| Member {
            target,
            ..Member::new(file, Role::Patch, shared.clone())
        };
        self.unit.members.extend(patches.into_iter().map(member));
        scope
    }

    /// The objects that a patch file is written as. Nothing, if it does not parse.
    fn examples(&self, file: FileId, span: Span) -> Option<Vec<Patched>> {
        let source = &self.sources[file];
        let mut examples = Vec::new();
        for document in split::documents(source) {
            let tree = Tree::parse(source, document.span).ok()?;
            let heads = Head::of(tree.root()).into_iter().flat_map(Head::flatten);
            examples.extend(heads.map(|head| Patched::by_example(head, span)));
        }
        Some(examples)
    }
}
