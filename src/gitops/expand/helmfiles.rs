//! Sends each release of a helmfile to the cluster of its environment.

use std::sync::Arc;

use super::locate::Located;
use super::{ClusterId, Context, Declared, Expansion, affected};
use crate::config::Cluster;
use crate::gitops::doubt::Doubt;
use crate::gitops::release::Release;
use crate::gitops::render::Failure;
use crate::gitops::{Generator, gap, helmfile};
use crate::manifest::Meta;
use crate::yaml::Text;

impl Expansion<'_> {
    pub(super) fn read_helmfile(&mut self, declared: &Declared<Generator>, context: &Context) {
        let meta = &declared.item.meta;
        let mut environments = helmfile::environments(self.files, meta.extent.file, context.root);
        // Values from the command line may turn releases on.
        let text = self.files.sources()[meta.extent.file].text();
        let may_install_more = ["{{", "condition:", "bases:", "helmfiles:"]
            .iter()
            .any(|word| text.contains(word));
        if may_install_more
            && environments
                .iter()
                .all(|environment| environment.releases.is_empty())
        {
            environments[0]
                .fault
                .get_or_insert(gap::INSTALLS_NOTHING.to_owned());
        }
        let is_only = environments.len() == 1;
        for (position, environment) in environments.into_iter().enumerate() {
            let mut context = context.clone();
            let named = Meta {
                name: Text::new(
                    format!("{} ({})", meta.name, environment.name),
                    meta.name.span,
                ),
                ..meta.clone()
            };
            let cluster = self.cluster_of_environment(&environment, is_only, &context);
            let releases = &environment.releases;
            let is_placed_by_context = !releases.is_empty()
                && releases
                    .iter()
                    .all(|release| self.cluster_of_context(release).is_some());
            if cluster.is_none() && !is_placed_by_context {
                let reason = gap::unknown_environment(&environment.name);
                self.settle_unseen(&named, &context, Failure::Unavailable(reason));
            }
            context.cluster = cluster;
            let has_several_contexts = releases
                .iter()
                .any(|release| release.kube_context != releases[0].kube_context);
            self.reach.mark_applied(
                environment
                    .helmfiles
                    .iter()
                    .copied()
                    .filter(|&file| file != meta.extent.file),
                &context,
            );
            context.is_affected |= self.affected.as_ref().is_some_and(|affected| {
                environment
                    .helmfiles
                    .iter()
                    .any(|&file| affected.has_file(file))
                    || environment
                        .inputs
                        .iter()
                        .any(|path| affected.has_path(path))
            });
            if let Some(reason) = &environment.fault {
                self.reach.has_open_paths = true;
                self.reach
                    .may_be_generated
                    .push((String::new(), Doubt::DEFAULT_VALUES));
                self.settle_unseen(&named, &context, Failure::unavailable(reason));
            }
            for mut found in environment.releases {
                let mut context = context.clone();
                if let Some(cluster) = self.cluster_of_context(&found) {
                    context.cluster = Some(cluster);
                } else if found.has_own_context
                    && has_several_contexts
                    && self.request.has_inventory
                {
                    let reason = found.kube_context.as_deref().map(gap::unknown_destination);
                    found.unchecked = found.unchecked.or(reason);
                }
                found.release.inputs.extend_from_slice(&environment.inputs);
                let item = Arc::new(Release {
                    position,
                    ..found.release
                });
                if let Some(reason) = found.unchecked {
                    let folder = affected::chart_folder(&*self.files, &item.chart, context.root);
                    self.mark_installed(folder, &context);
                    self.settle_unseen(&item.meta, &context, Failure::Unavailable(reason));
                    continue;
                }
                let is_input = self.affected.as_ref().is_some_and(|affected| {
                    affected.is_input_of(&*self.files, &item, context.root)
                });
                let context = Context {
                    is_affected: context.is_affected || is_input,
                    ..context
                };
                self.install_listed(Declared {
                    context,
                    namespace: None,
                    patch: None,
                    ..declared.with(item)
                });
            }
        }
    }

    fn cluster_of_context(&self, release: &helmfile::ListedRelease) -> Option<ClusterId> {
        self.known
            .destinations
            .get(release.kube_context.as_ref()?)
            .copied()
    }

    /// The cluster that has its name or claims its values. With no such cluster, the helmfile's own, if that is no guess.
    fn cluster_of_environment(
        &self,
        environment: &helmfile::Environment,
        is_only: bool,
        context: &Context,
    ) -> Option<ClusterId> {
        let request = self.request;
        let claims = |cluster: &Cluster| {
            environment
                .values_files
                .iter()
                .any(|file| request.config.claims(cluster, file))
        };
        let mut claiming = request
            .clusters
            .iter_enumerated()
            .filter(|(_, files)| files.cluster.is_some_and(claims))
            .map(|(id, _)| id);
        let only_claiming = match [claiming.next(), claiming.next()] {
            [only, None] => only,
            _ => None,
        };
        let own = context.cluster?;
        let named = request
            .config
            .clusters
            .iter()
            .filter(|cluster| cluster.name.is_some())
            .count();
        let has_own_nodes = own != self.last_cluster() || request.clusters[own].cluster.is_some();
        let is_certain =
            named == 0 || (has_own_nodes && (is_only || named == 1 || own == self.last_cluster()));
        self.known
            .destinations
            .get(&environment.name)
            .copied()
            .or(only_claiming)
            .or(is_certain.then_some(own))
    }

    fn install_listed(&mut self, declared: Declared<Release>) {
        let release = &declared.item;
        let Some((path, sync)) = helmfile::folder::as_sync(release, self.files.repo()) else {
            return self.queue_release(declared);
        };
        // Helmfile turns such a release's values into edits of the kustomization.
        let has_values = !release.values.is_empty() || !release.parameters.is_empty();
        let located = Located {
            top: path.clone(),
            path,
            ignored: String::new(),
            doubt: release
                .doubt
                .or(has_values.then_some(Doubt::POST_PROCESSED)),
        };
        self.apply(declared.with(Arc::new(sync)), located);
    }
}
