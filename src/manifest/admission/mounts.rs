//! Where each of a pod's claims gets its volume from.

use super::Context;
use crate::manifest::catalog::Deployed;
use crate::manifest::references::Target;
use crate::manifest::storage::{Claim, Medium, StorageClass, Volume};
use crate::manifest::workload::Workload;
use crate::manifest::{Body, Object};
use crate::source::Span;
use crate::yaml::is_placeholder;

/// What Kubernetes' documentation calls the classes of volumes that are made by hand.
const HAND_MADE: [&str; 2] = ["manual", "local-storage"];

pub(crate) type KnownVolume<'a> = (&'a Object, &'a Volume);

pub(crate) struct Mount<'a> {
    pub claim: &'a Claim,
    /// Where the workload names the claim.
    pub span: Span,
    /// Every replica mounts this same claim. Otherwise each gets its own.
    pub is_shared: bool,
    pub class_name: Option<&'a str>,
    pub class: Option<(&'a Object, &'a StorageClass)>,
    pub supply: Supply<'a>,
    /// A volume that seems meant for the claim, and why it cannot bind.
    pub misfit: Option<(&'a Object, &'static str)>,
}

pub(crate) enum Supply<'a> {
    Bound(KnownVolume<'a>),
    /// A new volume is made, unless one of these is free.
    Provisioned(Vec<KnownVolume<'a>>),
    /// It binds to one of these volumes. `only` if nothing makes more.
    Existing {
        volumes: Vec<KnownVolume<'a>>,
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
            (Supply::Existing { volumes, .. }, _) if !volumes.is_empty() => volumes[0].1.medium,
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
    let resolver = Resolver { deployed, context };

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
    let resolver = Resolver { deployed, context };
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
        found.extend((0..replicas).map_while(claim));
    }
    found
}

struct Resolver<'a> {
    deployed: Deployed<'a>,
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
                let mut defaults = self.classes().filter(|(_, class)| class.is_default);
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
        let supply = self.supply(claim, is_shared, class_name, class.map(|(_, class)| class));
        let misfit = self.misfit(claim, class_name, &supply);
        Mount {
            claim,
            span,
            is_shared,
            class_name,
            class,
            supply,
            misfit,
        }
    }

    fn misfit(
        &self,
        claim: &Claim,
        class: Option<&str>,
        supply: &Supply<'a>,
    ) -> Option<(&'a Object, &'static str)> {
        let why = |volume: &Volume| match &volume.kept_for {
            Some(name) => name
                .known()
                .filter(|name| claim.name != *name)
                .map(|_| "is kept for another claim"),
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
                let volumes = self
                    .context
                    .everything
                    .all(Target::PersistentVolume, self.deployed);
                let mut of_class = volumes
                    .into_iter()
                    .filter_map(as_volume)
                    .filter(|(_, volume)| volume.class == class.unwrap_or_default());
                of_class.find_map(|(object, volume)| Some((object, why(volume)?)))
            }
            _ => None,
        }
    }

    fn classes(&self) -> impl Iterator<Item = (&'a Object, &'a StorageClass)> {
        self.context
            .everything
            .all(Target::StorageClass, self.deployed)
            .into_iter()
            .filter_map(as_class)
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
            everything,
            ..
        } = self.context;
        if let Some(name) = &claim.volume {
            return catalog
                .find(Target::PersistentVolume, name, self.deployed)
                .and_then(as_volume)
                .map_or(Supply::Unknown, Supply::Bound);
        }
        let stem = claim.stem_in(&self.deployed.object.meta.name);
        let is_premade = !is_shared
            && everything.has(
                Target::PersistentVolumeClaim,
                self.deployed.namespace,
                &format!("{stem}0"),
            );
        if is_premade || class_name.is_some_and(is_placeholder) {
            return Supply::Unknown;
        }
        let is_own = |name: &str| {
            if is_shared {
                claim.name == name
            } else {
                name.starts_with(&stem)
            }
        };
        let mut kept = catalog
            .all(Target::PersistentVolume, self.deployed)
            .into_iter()
            .filter_map(as_volume);
        if let Some(volume) =
            kept.find(|(_, volume)| is_shared && volume.kept_for.as_deref().is_some_and(is_own))
        {
            return Supply::Bound(volume);
        }
        let mut volumes: Vec<_> = everything
            .all(Target::PersistentVolume, self.deployed)
            .into_iter()
            .filter_map(as_volume)
            .collect();
        let name = class_name.unwrap_or_default();
        volumes.retain(|(_, volume)| {
            volume
                .kept_for
                .as_deref()
                .map_or(volume.class == name, is_own)
        });
        let is_missing = !name.is_empty() && self.context.lacks(Target::StorageClass, "", name);
        if is_missing && volumes.is_empty() {
            return Supply::MissingClass;
        }
        let is_hand_made = class.is_none() && !volumes.is_empty() && HAND_MADE.contains(&name);
        volumes.retain(|(_, volume)| volume.misfit(claim).is_none());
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

    /// A class that is known only by its name might be the default.
    fn has_no_default(&self) -> bool {
        let everything = self.context.everything;
        self.context.listed.contains(&Target::StorageClass)
            && self
                .classes()
                .filter(|(_, class)| !class.is_default)
                .count()
                == everything.names(Target::StorageClass, "").len()
    }
}
