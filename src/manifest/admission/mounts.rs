//! Where each of a pod's claims gets its volume from.

use rustc_hash::FxHashSet;

use super::Context;
use super::volume_index::{KnownVolume, VolumeId, Volumes};
use crate::fit::Fit;
use crate::manifest::catalog::Deployed;
use crate::manifest::pod::Pod;
use crate::manifest::references::Target;
use crate::manifest::storage::{Claim, Medium, StorageCapacity, StorageClass, Volume};
use crate::manifest::workload::Workload;
use crate::manifest::{Body, Object};
use crate::source::Span;
use crate::yaml::is_placeholder;

/// What Kubernetes' documentation calls the classes of volumes that are made by hand.
const HAND_MADE: [&str; 2] = ["manual", "local-storage"];

/// The volumes of a class that are looked at for one that a claim was meant to bind to.
const MOST_COMPARED: usize = 64;

pub(crate) struct Mount<'a> {
    pub claim: &'a Claim,
    /// Where the workload names the claim.
    pub span: Span,
    /// Every replica mounts this same claim. Otherwise each gets its own.
    pub is_shared: bool,
    /// The cluster has the claim already, so admission does not judge it again.
    pub exists: bool,
    /// What its driver says it has room for, if the scheduler looks at that.
    pub capacities: Option<&'a [&'a StorageCapacity]>,
    /// The scheduler looks at that, and it is not to be seen.
    pub has_unknown_capacity: bool,
    pub class_name: Option<&'a str>,
    pub class: Option<(&'a Object, &'a StorageClass)>,
    pub supply: Supply<'a>,
    /// A volume that seems meant for the claim, and why it cannot bind.
    pub misfit: Option<(&'a Object, &'static str)>,
}

pub(crate) enum Supply<'a> {
    Bound(KnownVolume<'a>),
    /// A new volume is made, unless one of these is free.
    Provisioned(Volumes<'a>),
    /// It binds to one of these volumes. `only` if nothing makes more.
    Existing {
        volumes: Volumes<'a>,
        only: bool,
    },
    MissingClass,
    Unknown,
}

impl Mount<'_> {
    /// Whether nothing in the input could serve the claim.
    pub(crate) fn has_no_volume(&self) -> bool {
        matches!(&self.supply, Supply::Existing { volumes, only: true } if volumes.is_empty())
    }

    pub(crate) fn is_provisioned(&self) -> bool {
        matches!(self.supply, Supply::Provisioned(_))
    }

    pub(crate) fn medium(&self) -> Medium {
        match (&self.supply, self.class) {
            (Supply::Bound((_, volume)), _) => volume.medium,
            (Supply::Existing { volumes, .. }, _) if let Some((_, first)) = volumes.first() => {
                first.medium
            }
            (_, Some((_, class))) => Medium::named(&class.provisioner),
            _ => Medium::named(self.class_name.unwrap_or_default()),
        }
    }
}

/// A claim that is not in the input has no mount.
pub(super) fn resolve<'a>(
    deployed: Deployed<'a>,
    workload: &'a Workload,
    context: Context<'a>,
) -> Vec<Mount<'a>> {
    let resolver = Resolver {
        deployed,
        first_ordinal: workload.first_ordinal,
        context,
    };

    let named = workload.pod.claim_names.iter().filter_map(|name| {
        match &context
            .catalog
            .find(Target::PersistentVolumeClaim, name, deployed)?
            .body
        {
            Body::Claim(claim) => Some(resolver.mount(claim, name.span, true)),
            _ => None,
        }
    });
    let own = workload
        .claim_templates
        .iter()
        .chain(&workload.pod.ephemeral_claims);
    named
        .chain(own.map(|claim| resolver.mount(claim, claim.name.span, false)))
        .collect()
}

/// A StatefulSet names its claims by template and ordinal, and takes any that exist already.
pub(super) fn premade<'a>(
    deployed: Deployed<'a>,
    workload: &'a Workload,
    replicas: u64,
    context: Context<'a>,
) -> Vec<(u64, Mount<'a>)> {
    let resolver = Resolver {
        deployed,
        first_ordinal: workload.first_ordinal,
        context,
    };
    let mut found = Vec::new();
    for template in &workload.claim_templates {
        let stem = template.stem_in(&deployed.object.meta.name);
        let claim = |ordinal| {
            let name = format!("{stem}{ordinal}");
            match &context
                .catalog
                .find(Target::PersistentVolumeClaim, &name, deployed)?
                .body
            {
                Body::Claim(claim) => {
                    Some((ordinal, resolver.mount(claim, template.name.span, true)))
                }
                _ => None,
            }
        };
        let first = workload.first_ordinal;
        found.extend((first..first.saturating_add(replicas)).map_while(claim));
    }
    found
}

pub(super) fn is_any_unknown(pod: &Pod, mounts: &[Mount<'_>]) -> bool {
    mounts.iter().filter(|mount| mount.is_shared).count() < pod.claim_names.len()
        || mounts
            .iter()
            .any(|mount| matches!(mount.supply, Supply::Unknown))
}

/// Whether two claims of one pod draw on the same volumes, which not every node reaches.
pub(super) fn compete_for_volumes(mounts: &[Mount<'_>]) -> bool {
    let mut classes = FxHashSet::default();
    mounts.iter().any(|mount| match &mount.supply {
        Supply::Existing {
            volumes,
            only: true,
        } => {
            volumes
                .first()
                .is_some_and(|(_, first)| !first.reach.is_empty())
                && !classes.insert(mount.class_name)
        }
        _ => false,
    })
}

struct Resolver<'a> {
    deployed: Deployed<'a>,
    first_ordinal: u64,
    context: Context<'a>,
}

fn as_class(object: &Object) -> Option<(&Object, &StorageClass)> {
    match &object.body {
        Body::StorageClass(class) => Some((object, class)),
        _ => None,
    }
}

fn as_volume(object: &Object) -> Option<KnownVolume<'_>> {
    match &object.body {
        Body::Volume(volume) => Some((object, volume)),
        _ => None,
    }
}

impl<'a> Resolver<'a> {
    fn mount(&self, claim: &'a Claim, span: Span, is_shared: bool) -> Mount<'a> {
        let catalog = self.context.catalog;
        let class = match &claim.class {
            Some(name) => catalog
                .find(Target::StorageClass, name, self.deployed)
                .and_then(as_class),
            None => {
                let classes = self.possible_defaults().filter_map(as_class);
                let mut defaults = classes.filter(|(_, class)| class.is_default);
                match (defaults.next(), defaults.next()) {
                    (only, None) => only,
                    _ => None,
                }
            }
        };
        let class_name = claim
            .class
            .as_deref()
            .or(class.map(|(object, _)| object.meta.name.as_str()));
        let name = if is_shared {
            claim.name.to_string()
        } else {
            format!(
                "{}{}",
                claim.stem_in(&self.deployed.object.meta.name),
                self.first_ordinal
            )
        };
        let Context {
            everything,
            volumes,
            ..
        } = self.context;
        let namespace = self.deployed.namespace;
        let is_premade =
            !is_shared && everything.has(Target::PersistentVolumeClaim, namespace, &name);
        let exists = claim.uid.is_some()
            || everything.is_in_cluster(Target::PersistentVolumeClaim, namespace, &name);
        let supply = if is_premade && claim.volume.is_none() {
            Supply::Unknown
        } else {
            self.supply(claim, is_shared, class_name, class.map(|(_, class)| class))
        };
        let needs_capacity = !exists
            && matches!(supply, Supply::Provisioned(_))
            && class.is_some_and(|(_, class)| self.tracks_capacity(class));
        let capacities = class_name
            .and_then(|name| volumes.capacities.get(name))
            .map_or(&[][..], Vec::as_slice);
        let is_published = !volumes.capacities.is_empty();
        let misfit = self.misfit(claim, class_name, &supply);
        Mount {
            claim,
            span,
            is_shared,
            exists,
            capacities: (needs_capacity && is_published).then_some(capacities),
            has_unknown_capacity: needs_capacity && !is_published,
            class_name,
            class,
            supply,
            misfit,
        }
    }

    /// Whether the scheduler holds a new volume of the class against CSIStorageCapacity objects.
    fn tracks_capacity(&self, class: &StorageClass) -> bool {
        let is_object = |body: &Body| matches!(body, Body::CsiDriver(_));
        let driver = self.context.catalog.find_where(
            Target::CsiDriver,
            &class.provisioner,
            self.deployed,
            is_object,
        );
        class.waits
            && driver.is_some_and(
                |driver| matches!(&driver.body, Body::CsiDriver(own) if own.publishes_capacity),
            )
    }

    fn misfit(
        &self,
        claim: &Claim,
        class: Option<&str>,
        supply: &Supply<'a>,
    ) -> Option<(&'a Object, &'static str)> {
        let why = |volume: &Volume| match &volume.kept_for {
            Some(kept) if kept.is_for(claim, self.deployed.namespace) != Fit::No => None,
            Some(kept) if kept.is_released => {
                Some("is Released, and still refers to the claim that it had")
            }
            Some(_) => Some("is kept for another claim"),
            None => volume.misfit(claim),
        };
        match supply {
            Supply::Bound((object, volume)) => {
                let is_known =
                    |class: &&str| !is_placeholder(class) && volume.class.known().is_some();
                let differs = volume.kept_for.is_none()
                    && class
                        .filter(is_known)
                        .is_some_and(|own| volume.class != own);
                Some((
                    object,
                    why(volume).or(differs.then_some("is of another class"))?,
                ))
            }
            Supply::Existing { only: true, .. } => {
                let mut of_class = self
                    .context
                    .volumes
                    .of_class(class.unwrap_or_default())
                    .iter()
                    .take(MOST_COMPARED);
                of_class.find_map(|&(object, volume)| Some((object, why(volume)?)))
            }
            _ => None,
        }
    }

    fn possible_defaults(&self) -> impl Iterator<Item = &'a Object> {
        let everything = self.context.everything;
        everything
            .possible_defaults(Target::StorageClass, self.deployed)
            .into_iter()
    }

    fn supply(
        &self,
        claim: &'a Claim,
        is_shared: bool,
        class_name: Option<&str>,
        class: Option<&StorageClass>,
    ) -> Supply<'a> {
        let Context {
            catalog,
            volumes: index,
            ..
        } = self.context;
        if let Some(name) = &claim.volume {
            return catalog
                .find(Target::PersistentVolume, name, self.deployed)
                .and_then(as_volume)
                .map_or(Supply::Unknown, Supply::Bound);
        }
        if class_name.is_some_and(is_placeholder) {
            return Supply::Unknown;
        }
        let kept = self.kept_for(claim, is_shared);
        let mut bindable = kept.iter().map(|&(id, fit)| (index.volumes[id], fit));
        if is_shared
            && let Some(((object, volume), fit)) = bindable.find(|((_, volume), _)| {
                volume.is_bound_to_its_claim() || volume.misfit(claim).is_none()
            })
        {
            let relied_on =
                catalog.find(Target::PersistentVolume, &object.meta.name, self.deployed);
            let is_certain =
                fit == Fit::Yes && relied_on.is_some_and(|found| std::ptr::eq(found, object));
            return if is_certain {
                Supply::Bound((object, volume))
            } else {
                Supply::Unknown
            };
        }
        let kept: Vec<_> = kept.into_iter().map(|(id, _)| id).collect();
        let name = class_name.unwrap_or_default();
        let has_volumes = !kept.is_empty() || index.has_free(name);
        let is_missing = !name.is_empty() && self.context.lacks(Target::StorageClass, "", name);
        if is_missing && !has_volumes {
            return Supply::MissingClass;
        }
        let is_hand_made = class.is_none() && has_volumes && HAND_MADE.contains(&name);
        let volumes = index.suiting(claim, name, &kept);
        let only = is_missing
            || is_hand_made
            || class.map_or(
                class_name == Some("") || (class_name.is_none() && self.has_no_default()),
                |class| !class.provisions(),
            );
        // Without a wait, a claim is bound to a free volume before anything is provisioned.
        if only || (!volumes.is_empty() && class.is_none_or(|class| !class.waits)) {
            return Supply::Existing { volumes, only };
        }
        Supply::Provisioned(volumes)
    }

    /// The volumes whose `claimRef` may be the claim, or one that is made from it as a template.
    fn kept_for(&self, claim: &Claim, is_shared: bool) -> Vec<(VolumeId, Fit)> {
        let index = self.context.volumes;
        let namespace = self.deployed.namespace;
        let name = if is_shared {
            claim.name.to_string()
        } else {
            claim.stem_in(&self.deployed.object.meta.name)
        };
        let fit = |&id: &VolumeId| {
            let kept = index.volumes[id].1.kept_for.as_ref()?;
            let fit = if is_shared {
                kept.is_for(claim, namespace)
            } else {
                kept.may_bind_in(namespace)
            };
            (fit != Fit::No).then_some((id, fit))
        };
        let candidates = if is_shared {
            index.kept_for(&name)
        } else {
            index.kept_for_stem(&name)
        };
        candidates.iter().filter_map(fit).collect()
    }

    /// A class that is known only by its name might be the default.
    fn has_no_default(&self) -> bool {
        let is_no_default = |object| as_class(object).is_some_and(|(_, class)| !class.is_default);
        self.context.listed.contains(&Target::StorageClass)
            && self.possible_defaults().all(is_no_default)
    }
}
