//! Follows one folder down through its kustomizations, and notes what each layer does to the files below it.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Build, Member, Role, Scope};
use crate::gitops::gap::Gap;
use crate::gitops::kustomize::changes::{Changes, Patched};
use crate::gitops::kustomize::{Found, Included, Kustomization};
use crate::gitops::{Declaration, Repo, gap};
use crate::manifest::Head;
use crate::source::{FileId, Sources, Span, paths, split};
use crate::yaml::{Text, Tree};

/// What goes into a build.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub members: Vec<Member>,
    pub data: Vec<FileId>,
    /// The remote bases that are not at hand.
    pub remote: Vec<Text>,
    /// Whatever else cannot be seen.
    pub gaps: Vec<Gap>,
}

struct Walk<'a> {
    repo: &'a Repo,
    sources: &'a Sources,
    contents: Contents,
}

/// A path that is yet to be looked at.
struct Step<'a> {
    path: &'a Path,
    /// Nothing for one that the build itself names.
    written: Option<&'a Text>,
    scope: Arc<Scope>,
    /// How many kustomizations lie above it.
    depth: usize,
}

pub(crate) fn contents(repo: &Repo, sources: &Sources, build: &Build) -> Contents {
    let mut walk = Walk {
        repo,
        sources,
        contents: Contents::default(),
    };
    let mut scope = Scope::with_default(build.default_namespace());
    scope.patched.extend(build.patch.map(Patched::anything));
    if let Some(sync) = &build.sync {
        // Flux runs kustomize on every path.
        scope = walk.changed(
            scope.kustomized(sync.is_flux()),
            &sync.changes,
            &build.folder,
        );
    }
    let scope = Arc::new(scope);
    let mut steps = walk.steps(&build.components, &scope, 0);
    steps.extend(build.resources().iter().map(|path| Step {
        path,
        written: None,
        scope: scope.clone(),
        depth: 0,
    }));
    walk.descend(steps);
    walk.contents
}

impl<'a> Walk<'a> {
    fn descend(&mut self, mut pending: Vec<Step<'a>>) {
        pending.reverse();
        let mut seen = FxHashSet::default();
        let mut above: Vec<&Path> = Vec::new();
        let mut is_above = FxHashSet::default();
        while let Some(Step {
            path,
            written,
            scope,
            depth,
        }) = pending.pop()
        {
            for left in above.drain(depth..) {
                is_above.remove(left);
            }
            if is_above.contains(path) {
                self.contents
                    .gaps
                    .extend(written.map(|written| Gap::of_path(written, gap::LOOP)));
                continue;
            }
            // Two overlays of one root may share a base, and each patch it in its own way.
            let namespace = scope.namespace.as_deref().map(str::to_owned);
            if !seen.insert((
                path,
                namespace,
                scope.patched.last().map(|patched| patched.span),
            )) {
                continue;
            }
            if let Some(file) = self.repo.file(path) {
                self.add_resource(file, scope);
            } else if let Some(kustomization) = self.repo.kustomization(path) {
                let scope = self.enter(kustomization, scope, written.is_none());
                above.push(path);
                is_above.insert(path);
                pending.extend(
                    self.steps(&kustomization.included, &scope, depth + 1)
                        .into_iter()
                        .rev(),
                );
            } else if let Some(written) = written {
                self.contents
                    .gaps
                    .push(Gap::of_path(written, gap::NO_KUSTOMIZATION));
            }
        }
    }

    fn steps(
        &mut self,
        included: &'a [Included],
        scope: &Arc<Scope>,
        depth: usize,
    ) -> Vec<Step<'a>> {
        let mut steps = Vec::new();
        for Included { written, found } in included {
            let path = match (found, self.repo.bases.get(written.as_str())) {
                (Found::At(path), _) | (Found::Remote, Some(path)) => path,
                (Found::Remote, None) => {
                    self.contents.remote.push(written.clone());
                    continue;
                }
                (Found::Nothing(reason), _) => {
                    self.contents.gaps.push(Gap::of_path(written, reason));
                    continue;
                }
            };
            steps.push(Step {
                path,
                written: Some(written),
                scope: scope.clone(),
                depth,
            });
        }
        steps
    }

    fn add_resource(&mut self, file: FileId, scope: Arc<Scope>) {
        for declaration in self.repo.declared_in(file) {
            if let Declaration::Download(url) = declaration {
                self.contents.gaps.push(Gap::of_path(url, gap::REMOTE_FILE));
            }
        }
        self.contents
            .members
            .push(Member::new(file, Role::Resource, scope));
    }

    /// Returns the scope of what the kustomization includes.
    fn enter(
        &mut self,
        kustomization: &Kustomization,
        outer: Arc<Scope>,
        is_outermost: bool,
    ) -> Arc<Scope> {
        self.contents.gaps.extend(
            kustomization
                .download
                .iter()
                .map(|url| Gap::of_path(url, gap::REMOTE_FILE)),
        );
        self.contents.data.extend(
            kustomization
                .data()
                .filter_map(|path| self.repo.file(&path)),
        );
        // A component's changes are in the scope already, since they reach the resources of its parent.
        let scope = if kustomization.is_component && !is_outermost {
            outer
        } else {
            let outer = Scope::clone(&outer).kustomized(true);
            Arc::new(self.changed(outer, &kustomization.changes, &kustomization.folder))
        };
        self.contents.members.push(Member::new(
            kustomization.span.file,
            Role::Kustomization,
            scope.clone(),
        ));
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
                match self.component(folder, path) {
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
        self.contents
            .members
            .extend(patches.into_iter().map(member));
        scope
    }

    fn component(&self, folder: &Path, written: &str) -> Option<&'a Kustomization> {
        let path = paths::join(folder, written);
        let elsewhere = || {
            self.repo
                .bases
                .get(written)
                .cloned()
                .unwrap_or_else(|| self.repo.fs.absolute(&path))
        };
        self.repo
            .kustomization(&path)
            .or_else(|| self.repo.kustomization(&elsewhere()))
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
