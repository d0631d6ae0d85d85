//! Claims whose volumes were bound before an outage, and stay with the nodes that it took.

use crate::fit::Fit;
use crate::inventory::classes::{ClassId, ClassSet, Classes};
use crate::manifest::Object;
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::admission::volume_index::{KnownVolume, Volumes};
use crate::manifest::labels::{NodeSelector, Operator, Requirement, Term, Value};
use crate::manifest::names::{HOSTNAME, ZONE};
use crate::manifest::provisioners::Locality;
use crate::schedule::constraints::spread::is_gone;
use crate::schedule::filter::Placement;
use crate::schedule::fits::Fits;
use crate::schedule::{ClusterState, ClusterWorkload};

pub(crate) struct LostVolume<'a> {
    pub mount: &'a Mount<'a>,
    /// Nothing, if it was provisioned.
    pub volume: Option<&'a Object>,
    /// The key of the domain that it is in, and a class of the lost nodes there.
    pub key: &'static str,
    pub class: ClassId,
    /// Otherwise the claim may have a volume elsewhere.
    pub is_certain: bool,
}

/// The nodes that one workload could use, on both sides of an outage.
struct Outage<'s, 'a> {
    workload: &'s ClusterWorkload<'a>,
    left: &'s Classes<'a>,
    lost: &'s Classes<'a>,
    usable_left: &'s ClassSet,
    usable_lost: ClassSet,
}

pub(super) fn lost_volume<'a>(
    cluster: &ClusterState<'a>,
    workload: &ClusterWorkload<'a>,
) -> Option<LostVolume<'a>> {
    let lost = cluster.lost?;
    let admitted = workload.admitted;
    if admitted.mounts.is_empty() || admitted.scale.least == 0 {
        return None;
    }
    let outage = Outage {
        workload,
        left: cluster.classes,
        lost: &lost.classes,
        usable_left: &workload.placement.room,
        usable_lost: Placement::new(admitted, lost).room,
    };
    // An ephemeral volume goes with its pod, and the next pod gets a new one.
    let is_lasting = |mount: &&Mount<'_>| {
        !admitted
            .pod
            .ephemeral_claims
            .iter()
            .any(|claim| std::ptr::eq(claim, mount.claim))
    };
    let premade = admitted.premade.iter().map(|(_, mount)| mount);
    let mounts = admitted.mounts.iter().filter(is_lasting).chain(premade);
    mounts
        .filter_map(|mount| outage.of_mount(mount))
        .min_by_key(|found| !found.is_certain)
}

impl<'a> Outage<'_, 'a> {
    fn of_mount(&self, mount: &'a Mount<'a>) -> Option<LostVolume<'a>> {
        match &mount.supply {
            Supply::Bound(volume) => self.of_bound(mount, *volume),
            Supply::Existing { volumes, only } => self.of_existing(mount, volumes, *only),
            // The claims that were made from this template are in the input, and speak for it.
            Supply::Unknown if !mount.is_shared && self.has_claim_for_each_pod() => None,
            Supply::Provisioned(_) | Supply::Unknown => self.of_provisioned(mount),
            Supply::MissingClass => None,
        }
    }

    fn has_claim_for_each_pod(&self) -> bool {
        let is_bound = |(_, mount): &&(u64, Mount<'_>)| matches!(mount.supply, Supply::Bound(_));
        let bound = self.workload.premade.iter().filter(is_bound).count() as u64;
        let templates = self.workload.spec.claim_templates.len() as u64;
        bound >= self.workload.scale.least.saturating_mul(templates)
    }

    /// The pods that mount volumes of their own for this claim.
    fn volumes_wanted(&self, mount: &Mount<'_>) -> u64 {
        if mount.is_shared {
            1
        } else {
            self.workload.scale.least
        }
    }

    /// The filters miss a volume that names its zone under its driver's key, which a pool leaves unknown.
    fn of_bound(
        &self,
        mount: &'a Mount<'a>,
        (object, volume): KnownVolume<'a>,
    ) -> Option<LostVolume<'a>> {
        let zones = volume.reach.iter().find_map(zones_of)?;
        let is_lost = |&zone: &&str| is_gone(Value::Is(zone), self.left, ZONE, self.usable_left);
        if !zones.iter().all(is_lost) {
            return None;
        }
        let is_there =
            |value: Value<'_>| Fit::from(matches!(value, Value::Is(zone) if zones.contains(&zone)));
        Some(LostVolume {
            mount,
            volume: Some(object),
            key: ZONE,
            class: Fits::of_label(self.lost, ZONE, is_there).sure.first()?,
            is_certain: true,
        })
    }

    fn of_existing(
        &self,
        mount: &'a Mount<'a>,
        volumes: &Volumes<'a>,
        is_all: bool,
    ) -> Option<LostVolume<'a>> {
        let is_reachable = |(_, volume): &KnownVolume<'_>| {
            !Fits::of_all(self.left, &volume.reach)
                .possible
                .is_disjoint(self.usable_left)
        };
        let (object, class) = volumes.iter().find_map(|known| {
            let near = Fits::of_all(self.lost, &known.1.reach).sure;
            let class = near.intersection(&self.usable_lost).next()?;
            (!is_reachable(&known)).then_some((known.0, class))
        })?;
        let last_wanted = self.volumes_wanted(mount) as usize - 1;
        let are_enough_left = volumes
            .iter()
            .filter(is_reachable)
            .nth(last_wanted)
            .is_some();
        Some(LostVolume {
            mount,
            volume: Some(object),
            key: HOSTNAME,
            class,
            is_certain: is_all && !are_enough_left,
        })
    }

    /// Replicas are taken to be spread evenly over the domains that they can use, as the scheduler tries to do.
    fn of_provisioned(&self, mount: &'a Mount<'a>) -> Option<LostVolume<'a>> {
        let Locality { key, is_certain } = match mount.class {
            Some((_, class)) => class.locality?,
            None => Locality::guess(mount.class_name.unwrap_or_default())?,
        };
        if !is_certain && mount.claim.modes.iter().any(|mode| mode.ends_with("Many")) {
            return None;
        }
        let column = self.lost.column(key);
        let gone = self.lost.those(&self.usable_lost, |class| {
            is_gone(column.of_class[class], self.left, key, self.usable_left)
        });
        let class = gone.first()?;
        let existing = self
            .lost
            .those(&gone, |class| self.lost.classes[class].sure > 0);
        let lost = if key == HOSTNAME {
            self.lost.sure_nodes(&gone)
        } else {
            domains(self.lost, key, &existing)
        };
        let all = domains(self.lost, key, &gone).saturating_add(domains(
            self.left,
            key,
            self.usable_left,
        ));
        let has_share = self.volumes_wanted(mount).saturating_mul(lost) >= all;
        let may_gather = self.workload.pod.required_affinity().next().is_some();
        Some(LostVolume {
            mount,
            volume: None,
            key,
            class,
            is_certain: is_certain && has_share && !may_gather,
        })
    }
}

/// The most domains that some classes form.
fn domains(classes: &Classes<'_>, key: &str, among: &ClassSet) -> u64 {
    if key == HOSTNAME {
        return classes.most_nodes(among);
    }
    let column = classes.column(key);
    column
        .by_value
        .values()
        .filter(|part| !part.is_disjoint(among))
        .count() as u64
}

/// The zones that a volume's node affinity allows, under whichever key. Nothing, if it allows any.
fn zones_of(reach: &NodeSelector) -> Option<Vec<&str>> {
    let names_zones =
        |own: &&Requirement| own.test == Some(Operator::In) && own.key.ends_with("/zone");
    let mut zones = Vec::new();
    for Term { requirements, .. } in &reach.terms {
        for zone in &requirements.iter().find(names_zones)?.values {
            zones.push(zone.known()?);
        }
    }
    Some(zones)
}
