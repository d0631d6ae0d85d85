//! Finds the folder of each Flux Kustomization and Application, and what is applied from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::locate::Located;
use super::{Declared, Expansion, affected};
use crate::gitops::argo::{Directory, SourceType};
use crate::gitops::doubt::Doubt;
use crate::gitops::kustomize::{Found, Included};
use crate::gitops::sync::{Sync, Tool};
use crate::gitops::units::{Build, Input};
use crate::gitops::{argo, flux, kustomize, units};
use crate::source::{Span, paths, walk};
use crate::yaml::Text;

impl Expansion<'_> {
    pub(super) fn open_all(&mut self, syncs: Vec<Declared<Sync>>) {
        let wanted = syncs
            .iter()
            .filter(|sync| self.is_rendered_for(&sync.context));
        self.fetch_ahead(
            wanted
                .filter_map(|sync| {
                    self.other_repository(&sync.item.source, &sync.item.path, sync)
                        .ok()
                })
                .collect(),
        );
        for sync in syncs {
            self.open(sync);
        }
    }

    fn open(&mut self, declared: Declared<Sync>) {
        let sync = declared.item.clone();
        let has_values = sync
            .release()
            .filter(|release| !release.values.is_empty() || !release.parameters.is_empty());
        let is_wanted = self.is_rendered_for(&declared.context)
            || self.is_rendered_on_the_other_side(&affected::key_of(&sync.meta));
        if self.request.renderer.is_some()
            && self
                .other_repository(&sync.source, &sync.path, &declared)
                .is_ok()
        {
            let names = if is_wanted {
                &mut self.laziness.rendered
            } else {
                &mut self.laziness.put_off
            };
            names.insert(affected::key_of(&sync.meta));
            if !is_wanted {
                return;
            }
        }
        if sync.path.known().is_none() {
            self.reach.has_open_paths = true;
            let start = sync
                .path
                .split(['{', '$'])
                .next()
                .unwrap_or_default()
                .trim_start_matches("./");
            self.reach.may_be_generated.extend(
                sync.release()
                    .map(|_| (start.to_owned(), Doubt::DEFAULT_VALUES)),
            );
        }
        let located = match (self.locate(&sync.source, &sync.path, &declared), has_values) {
            (Ok(located), _) => located,
            // It must be a chart, and its values can be judged without it.
            (Err(_), Some(release)) => return self.queue_release(declared.with(release.clone())),
            (Err(failure), None) => {
                return self.settle_unseen(&sync.meta, &declared.context, failure);
            }
        };
        self.apply(declared, located);
    }

    pub(super) fn apply(&mut self, mut declared: Declared<Sync>, located: Located) {
        let sync = declared.item.clone();
        let step = (sync.meta.name.to_string(), located.path.clone());
        let effect = format!(
            "{:?} {} {:?}",
            located.path,
            sync.effect(declared.namespace.as_ref()),
            declared.patch
        );
        if declared.context.above.contains(&step)
            || !self
                .followed
                .insert((declared.context.top, declared.context.cluster, effect))
        {
            return;
        }
        let build = self.build_of(&sync, &located, declared.patch);
        let is_plugin = self.is_made_by_plugin(&sync, &located, build.as_ref());
        if is_plugin {
            declared.context.doubt.get_or_insert(Doubt::PLUGIN);
        }
        let Some(build) = build else {
            return sync
                .release()
                .into_iter()
                .for_each(|release| self.queue_release(declared.with(release.clone())));
        };
        let mut context = self
            .arriving(&sync.destination, &sync.meta, &declared.context)
            .below(&step.0, &step.1);
        let of_other_tool = self.files.repo().other_tools.doubt_about(&located.path);
        context.doubt = context.doubt.or(located.doubt).or(of_other_tool);
        if !self.files.repo().is_fetched(&located.path) {
            self.reach.has_roots = true;
            // A plugin may read any file, and a patch may name another path.
            let may_move = |patch: Span| {
                ["/spec/path", "source/path", "/0/path"]
                    .iter()
                    .any(|path| self.files.sources()[patch.file].text().contains(path))
            };
            self.reach.has_open_paths |= is_plugin || declared.patch.is_some_and(may_move);
            if !matches!(build.input, Input::Files(_)) {
                self.reach
                    .built_folders
                    .entry(located.path)
                    .or_default()
                    .insert(context.top);
            }
        }
        let contents = units::contents(self.files.repo(), self.files.sources(), &build);
        self.reach
            .mark_applied(contents.members.iter().map(|member| member.file), &context);
        self.queue_build(Arc::new(build), contents, context, Some(declared));
    }

    /// Whether a plugin of Argo CD does more with the path than podlint can do in its place.
    fn is_made_by_plugin(&self, sync: &Sync, located: &Located, build: Option<&Build>) -> bool {
        let Some(argo) = sync.argo() else {
            return false;
        };
        let plugins = &self.known.plugins;
        let has_kustomization =
            build.is_some_and(|build| matches!(build.input, Input::Kustomization));
        let does_more = |name: &str| !has_kustomization || !plugins.is_kustomize(name);
        match argo.renderer {
            Some(SourceType::Plugin) => argo.plugin.as_deref().is_none_or(does_more),
            Some(_) => false,
            None => {
                let found = plugins.discovering(&self.files.repo().fs, &located.path);
                found.iter().any(|name| does_more(name))
            }
        }
    }

    /// Reads the folder's files. Nothing, if it holds a chart that Argo CD installs.
    pub(super) fn build_of(
        &mut self,
        sync: &Arc<Sync>,
        located: &Located,
        patch: Option<Span>,
    ) -> Option<Build> {
        let folder = &located.path;
        self.files.read(vec![folder.clone()]);
        let repo = self.files.repo();
        let has_kustomization = repo.kustomization(folder).is_some();
        let is_chart = repo.chart(folder).is_some();
        let input = match (&sync.tool, sync.argo().and_then(|argo| argo.renderer)) {
            (_, Some(SourceType::Helm)) if is_chart => return None,
            (_, renderer) if has_kustomization && renderer != Some(SourceType::Directory) => {
                Input::Kustomization
            }
            (Tool::ArgoCd(_), _) if is_chart => return None,
            (Tool::ArgoCd(argo), _) => Input::Files(self.taken_by_argo(folder, &argo.directory)),
            (Tool::Flux(_), _) => Input::Generated(self.taken_by_flux(located)),
        };
        let component =
            |written: &Text| Included::new(&self.files.repo().fs, folder, written.clone());
        let mut components: Vec<_> = sync.changes.components.iter().map(component).collect();
        if sync.ignores_missing_components {
            components.retain(|component| !matches!(component.found, Found::Nothing(_)));
        }
        self.files.read(
            components
                .iter()
                .filter_map(Included::path)
                .cloned()
                .collect(),
        );
        Some(Build {
            span: sync.path.span,
            folder: folder.clone(),
            input,
            sync: Some(sync.clone()),
            components,
            patch,
        })
    }

    fn listing(&mut self, folder: &Path) -> Arc<Vec<PathBuf>> {
        let fs = &self.files.repo().fs;
        self.listings
            .entry(folder.to_owned())
            .or_insert_with(|| Arc::new(walk::all_files(fs, folder)))
            .clone()
    }

    fn taken_by_flux(&mut self, located: &Located) -> Vec<PathBuf> {
        let files = self.listing(&located.path);
        let mut resources = flux::folder::resources(
            &self.files.repo().fs,
            &located.path,
            &files,
            &located.top,
            &located.ignored,
        );
        self.files.read(resources.clone());
        // Flux passes over the files of a plain folder that are no manifests.
        let is_manifest = |text: &str| {
            text.is_empty()
                || text.contains("kind:") && text.contains("apiVersion:")
                || text.contains("\"kind\"")
        };
        resources.retain(|path| {
            self.files
                .repo()
                .file(path)
                .is_none_or(|file| is_manifest(self.files.sources()[file].text()))
        });
        resources
    }

    fn taken_by_argo(&mut self, folder: &Path, directory: &Directory) -> Vec<PathBuf> {
        let is_taken = |file: &&PathBuf| {
            file.strip_prefix(folder)
                .is_ok_and(|path| directory.takes(path))
                && !kustomize::NAMES.contains(&paths::file_name(file))
        };
        let mut taken: Vec<_> = self
            .listing(folder)
            .iter()
            .filter(is_taken)
            .cloned()
            .collect();
        self.files.read(
            taken
                .iter()
                .filter(|file| !is_jsonnet(file))
                .cloned()
                .collect(),
        );
        let is_skipped = |file| self.files.sources()[file].text().contains(argo::SKIP_MARK);
        taken.retain(|path| !self.files.repo().file(path).is_some_and(is_skipped));
        taken
    }
}

pub(super) fn is_jsonnet(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "jsonnet")
}
