//! Decides which cluster of the config a declaration deploys to.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ClusterId, Context, Expansion, Request};
use crate::config::Cluster;
use crate::gitops::argo::settings;
use crate::gitops::argo::settings::{LOCAL_SERVER, RegisteredCluster};
use crate::gitops::gap;
use crate::gitops::location::Destination;
use crate::gitops::render::Failure;
use crate::manifest::Meta;
use crate::source::Span;
use crate::yaml::{Text, is_placeholder};

impl Expansion<'_> {
    /// The context of what it deploys. If the config does not know its cluster, that is counted.
    pub(super) fn arriving(
        &mut self,
        destination: &Destination,
        meta: &Meta,
        context: &Context,
    ) -> Context {
        match self.cluster_at(destination, context) {
            Ok(cluster) => Context {
                cluster,
                ..context.clone()
            },
            Err(reason) => {
                self.settle_unseen(meta, context, Failure::Unavailable(reason));
                Context {
                    cluster: None,
                    ..context.clone()
                }
            }
        }
    }

    /// The error is the reason why it goes unchecked.
    pub(super) fn cluster_at(
        &self,
        destination: &Destination,
        context: &Context,
    ) -> Result<Option<ClusterId>, String> {
        let (Some(destination), Some(hub)) = (destination, context.cluster) else {
            return Ok(context.cluster);
        };
        let destination = destination.trim_end_matches('/');
        let mut names = vec![destination];
        for registered in &self.known.cluster(context.cluster).registered {
            let both = [
                registered.name.as_str(),
                registered.server.trim_end_matches('/'),
            ];
            if both.contains(&destination) {
                names.extend(both);
            }
        }
        let is_local = names.iter().any(|name| settings::is_local(name));
        if is_local && hub != self.last_cluster() {
            return Ok(Some(hub));
        }
        match names
            .iter()
            .find_map(|name| self.known.destinations.get(*name))
        {
            Some(&cluster) => Ok(Some(cluster)),
            // With no nodes to hold it against, its cluster does not matter.
            None if is_local || !self.request.has_inventory => Ok(Some(hub)),
            None if is_placeholder(destination) => Err(gap::PLACEHOLDER_DESTINATION.to_owned()),
            None => Err(gap::unknown_destination(destination)),
        }
    }

    /// The clusters that a hub's ApplicationSets see: those with a Secret, and those that the config describes.
    pub(super) fn registered_clusters(&self, context: &Context) -> Vec<Arc<RegisteredCluster>> {
        let mut registered = self.known.cluster(context.cluster).registered.clone();
        let cluster_of = |own: &Arc<RegisteredCluster>| {
            self.cluster_at(
                &Some(Text::new(own.server.as_str(), Span::default())),
                context,
            )
            .ok()
            .flatten()
        };
        let with_secrets: FxHashSet<_> = registered.iter().filter_map(cluster_of).collect();
        for (id, files) in self
            .request
            .clusters
            .iter_enumerated()
            .filter(|(id, _)| !with_secrets.contains(id))
        {
            let Some(Cluster {
                name: Some(name),
                destinations,
                labels,
                ..
            }) = files.cluster
            else {
                continue;
            };
            if destinations.is_empty() && labels.is_empty() {
                continue;
            }
            let name = destinations
                .iter()
                .find(|destination| !destination.contains("://"))
                .unwrap_or(name);
            let server = destinations
                .iter()
                .find(|destination| destination.contains("://"))
                .unwrap_or(name);
            let server = if Some(id) == context.cluster {
                LOCAL_SERVER
            } else {
                server
            };
            registered.push(Arc::new(RegisteredCluster::configured(
                name, server, labels,
            )));
        }
        registered
    }
}

/// Each name by which a declaration may mean a cluster of the config.
pub(super) fn by_name(request: &Request<'_>) -> FxHashMap<String, ClusterId> {
    let clusters = || {
        request
            .clusters
            .iter_enumerated()
            .filter_map(|(id, files)| Some((id, files.cluster?)))
    };
    let mut names: FxHashMap<_, _> = clusters()
        .filter_map(|(id, cluster)| Some((cluster.name.clone()?, id)))
        .collect();
    for (id, cluster) in clusters() {
        names.extend(
            cluster
                .destinations
                .iter()
                .map(|destination| (destination.trim_end_matches('/').to_owned(), id)),
        );
    }
    names
}
