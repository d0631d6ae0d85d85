//! From which release of Kubernetes each field and behaviour holds. What has no row here is the
//! same in every release from 1.30 on.
//!
//! The figures are those of pkg/features/kube_features.go and of the API's types.

use WhenOff::{PlacedOtherwise, Refused};

use super::version::Version;

#[derive(Debug)]
pub(crate) struct Feature {
    /// Its feature gate, or else a few words for it.
    pub name: &'static str,
    /// The first release that has it, even if only behind its gate.
    pub introduced: Version,
    /// The first release that has it by default.
    pub on_by_default: Option<Version>,
    /// The first release that no longer has it.
    pub removed: Option<Version>,
    pub when_off: WhenOff,
    /// Each as `Type.field`.
    pub fields: &'static [&'static str],
}

/// What the API server does with a feature's fields while its gate is off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum WhenOff {
    /// It drops them, and the pod goes to the same nodes.
    Dropped,
    /// It drops them, and the pod may then go to other nodes or to none.
    PlacedOtherwise,
    Refused,
}

/// The releases in which a fault is one.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Condition {
    /// The fault is to use a field or an API version of this feature.
    Uses(&'static Feature),
    /// This feature allows it.
    Unless(&'static Feature),
    /// Without this feature, nothing looks at it.
    OnlyWith(&'static Feature),
    /// Without this feature it is accepted, and may still do harm.
    RefusedWith(&'static Feature),
}

impl Feature {
    const fn since(name: &'static str, minor: u32) -> Self {
        Self::gated(name, minor).on_from(minor)
    }

    const fn gated(name: &'static str, minor: u32) -> Self {
        Self {
            name,
            introduced: Version { minor },
            on_by_default: None,
            removed: None,
            when_off: WhenOff::Dropped,
            fields: &[],
        }
    }

    const fn on_from(self, minor: u32) -> Self {
        Self {
            on_by_default: Some(Version { minor }),
            ..self
        }
    }

    const fn removed_in(self, minor: u32) -> Self {
        Self {
            removed: Some(Version { minor }),
            ..self
        }
    }

    const fn when_off(self, when_off: WhenOff) -> Self {
        Self { when_off, ..self }
    }

    const fn fields(self, fields: &'static [&'static str]) -> Self {
        Self { fields, ..self }
    }

    pub(crate) fn is_on_in(&self, version: Version) -> bool {
        self.on_by_default.is_some_and(|first| first <= version)
    }

    pub(crate) fn has_gate(&self) -> bool {
        self.on_by_default != Some(self.introduced)
    }
}

// Placement.
pub(crate) const SIDECARS: &Feature = &Feature::gated("SidecarContainers", 28)
    .on_from(29)
    .when_off(PlacedOtherwise)
    .fields(&["Container.restartPolicy"]);
pub(crate) const AFFINITY_LABEL_KEYS: &Feature = &Feature::gated("MatchLabelKeysInPodAffinity", 29)
    .on_from(31)
    .when_off(PlacedOtherwise)
    .fields(&[
        "PodAffinityTerm.matchLabelKeys",
        "PodAffinityTerm.mismatchLabelKeys",
    ]);
pub(crate) const POD_LEVEL_RESOURCES: &Feature = &Feature::gated("PodLevelResources", 32)
    .on_from(34)
    .when_off(PlacedOtherwise)
    .fields(&["PodSpec.resources"]);
pub(crate) const SIDECAR_HOST_PORTS: &Feature =
    &Feature::since("counting a sidecar's host ports", 34);
pub(crate) const NUMERIC_TOLERATIONS: &Feature =
    &Feature::gated("TaintTolerationComparisonOperators", 35);

// Devices.
pub(crate) const DEVICE_CLAIMS: &Feature = &Feature::gated("DynamicResourceAllocation", 26)
    .on_from(34)
    .when_off(PlacedOtherwise)
    .fields(&["PodSpec.resourceClaims"]);
pub(crate) const PRIORITIZED_DEVICES: &Feature = &Feature::gated("DRAPrioritizedList", 33)
    .on_from(34)
    .when_off(Refused);
pub(crate) const DEVICES_AS_RESOURCES: &Feature =
    &Feature::gated("DRAExtendedResource", 34).on_from(36);

/// The versions of `resource.k8s.io`. Those before v1 are served only if they are switched on.
pub(crate) const DEVICE_APIS: [&Feature; 5] = [
    &Feature::gated("resource.k8s.io/v1alpha2", 27)
        .removed_in(31)
        .when_off(Refused),
    &Feature::gated("resource.k8s.io/v1alpha3", 31)
        .removed_in(34)
        .when_off(Refused),
    &Feature::gated("resource.k8s.io/v1beta1", 32).when_off(Refused),
    &Feature::gated("resource.k8s.io/v1beta2", 33).when_off(Refused),
    &Feature::since("resource.k8s.io/v1", 34),
];

// Validation that was relaxed or tightened.
pub(crate) const RELAXED_VARIABLE_NAMES: &Feature =
    &Feature::gated("RelaxedEnvironmentVariableValidation", 30).on_from(32);
pub(crate) const VALIDATED_AFFINITY_VALUES: &Feature =
    &Feature::since("validating the values of node affinity", 32);
pub(crate) const RELAXED_DNS_SEARCHES: &Feature =
    &Feature::gated("RelaxedDNSSearchValidation", 32).on_from(33);
pub(crate) const ZERO_SLEEP: &Feature =
    &Feature::gated("PodLifecycleSleepActionAllowZero", 32).on_from(33);
pub(crate) const SELINUX_MOUNT: &Feature = &Feature::gated("SELinuxMount", 30);
pub(crate) const SPREAD_SELECTOR_MERGE: &Feature =
    &Feature::since("MatchLabelKeysInPodTopologySpreadSelectorMerge", 34);
pub(crate) const VALIDATED_STATEFUL_SETS: &Feature =
    &Feature::since("validating a StatefulSet's templates", 34);
pub(crate) const NO_BLOCK_DEVICES_IN_USER_NAMESPACES: &Feature =
    &Feature::since("refusing block devices in a user namespace", 34);
pub(crate) const HOST_NETWORK_IN_USER_NAMESPACES: &Feature =
    &Feature::gated("UserNamespacesHostNetworkSupport", 35);

// Other fields.
pub(crate) const PROC_MOUNT: &Feature = &Feature::gated("ProcMountType", 12)
    .on_from(33)
    .fields(&["SecurityContext.procMount"]);
pub(crate) const STATEFUL_SET_MAX_UNAVAILABLE: &Feature =
    &Feature::gated("MaxUnavailableStatefulSet", 24)
        .fields(&["RollingUpdateStatefulSetStrategy.maxUnavailable"]);
pub(crate) const USER_NAMESPACES: &Feature = &Feature::gated("UserNamespacesSupport", 25)
    .on_from(33)
    .fields(&["PodSpec.hostUsers"]);
pub(crate) const RESIZE_POLICY: &Feature = &Feature::gated("InPlacePodVerticalScaling", 27)
    .on_from(33)
    .fields(&["Container.resizePolicy"]);
pub(crate) const RECURSIVE_READ_ONLY: &Feature = &Feature::gated("RecursiveReadOnlyMounts", 30)
    .on_from(31)
    .fields(&["VolumeMount.recursiveReadOnly"]);
pub(crate) const JOB_SUCCESS_POLICY: &Feature = &Feature::gated("JobSuccessPolicy", 30)
    .on_from(31)
    .fields(&["JobSpec.successPolicy"]);
pub(crate) const JOB_MANAGED_BY: &Feature = &Feature::gated("JobManagedBy", 30)
    .on_from(32)
    .when_off(PlacedOtherwise)
    .fields(&["JobSpec.managedBy"]);
pub(crate) const GROUPS_POLICY: &Feature = &Feature::gated("SupplementalGroupsPolicy", 31)
    .on_from(33)
    .fields(&["PodSecurityContext.supplementalGroupsPolicy"]);
pub(crate) const SELINUX_CHANGE_POLICY: &Feature = &Feature::gated("SELinuxChangePolicy", 32)
    .on_from(33)
    .fields(&["PodSecurityContext.seLinuxChangePolicy"]);
pub(crate) const HOSTNAME_OVERRIDE: &Feature = &Feature::gated("HostnameOverride", 34)
    .on_from(35)
    .fields(&["PodSpec.hostnameOverride"]);
pub(crate) const RESTART_RULES: &Feature = &Feature::gated("ContainerRestartRules", 34)
    .on_from(35)
    .fields(&[
        "Container.restartPolicyRules",
        "EphemeralContainer.restartPolicyRules",
    ]);

pub(crate) const IMAGE_VOLUMES: &Feature = &Feature::gated("ImageVolume", 31)
    .on_from(35)
    .fields(&["Volume.image"]);

/// Every feature that has fields.
pub(crate) static WITH_FIELDS: &[&Feature] = &[
    SIDECARS,
    AFFINITY_LABEL_KEYS,
    POD_LEVEL_RESOURCES,
    DEVICE_CLAIMS,
    PROC_MOUNT,
    STATEFUL_SET_MAX_UNAVAILABLE,
    USER_NAMESPACES,
    RESIZE_POLICY,
    RECURSIVE_READ_ONLY,
    JOB_SUCCESS_POLICY,
    JOB_MANAGED_BY,
    GROUPS_POLICY,
    SELINUX_CHANGE_POLICY,
    HOSTNAME_OVERRIDE,
    RESTART_RULES,
    &Feature::since("a claim's `source`", 26)
        .removed_in(31)
        .fields(&["PodResourceClaim.source"]),
    &Feature::gated("ClusterTrustBundleProjection", 29)
        .fields(&["VolumeProjection.clusterTrustBundle"]),
    &Feature::gated("VolumeAttributesClass", 29)
        .on_from(34)
        .fields(&["PersistentVolumeClaimSpec.volumeAttributesClassName"]),
    &Feature::since("naming a claim without `source`", 31).fields(&[
        "PodResourceClaim.resourceClaimName",
        "PodResourceClaim.resourceClaimTemplateName",
        "ResourceClaim.request",
    ]),
    IMAGE_VOLUMES,
    &Feature::gated("ContainerStopSignals", 33).fields(&["Lifecycle.stopSignal"]),
    &Feature::gated("EnvFiles", 34)
        .on_from(35)
        .when_off(Refused)
        .fields(&["EnvVarSource.fileKeyRef"]),
    &Feature::gated("PodCertificateRequest", 34).fields(&["VolumeProjection.podCertificate"]),
    &Feature::since("a pod certificate's annotations", 35)
        .fields(&["PodCertificateProjection.userAnnotations"]),
    &Feature::gated("GenericWorkload", 35)
        .removed_in(36)
        .when_off(PlacedOtherwise)
        .fields(&["PodSpec.workloadRef"]),
    &Feature::gated("GenericWorkload", 36)
        .when_off(PlacedOtherwise)
        .fields(&["PodSpec.schedulingGroup"]),
    &Feature::since("the new fields of 1.37", 37).fields(&[
        "ClusterTrustBundleProjection.user",
        "ConfigMapVolumeSource.defaultUser",
        "DownwardAPIVolumeFile.user",
        "DownwardAPIVolumeSource.defaultUser",
        "EmptyDirVolumeSource.mode",
        "GRPCAction.mode",
        "HTTPGetAction.protocol",
        "JobSpec.scheduling",
        "KeyToPath.user",
        "PodCertificateProjection.user",
        "PodSpec.evictionResponders",
        "ProjectedVolumeSource.defaultUser",
        "SecretVolumeSource.defaultUser",
        "ServiceAccountTokenProjection.user",
        "VolumeMount.bindMountOptions",
    ]),
];

/// The feature that has a field of this name, in whichever type.
pub(crate) fn of_field(name: &str) -> Option<&'static Feature> {
    let has_it = |feature: &&Feature| {
        feature
            .fields
            .iter()
            .any(|field| field.rsplit('.').next() == Some(name))
    };
    WITH_FIELDS.iter().copied().find(has_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_that_some_release_lacks_has_its_row() {
        let table = include_str!("fields.txt");
        let newest: Version = table
            .lines()
            .next()
            .unwrap()
            .rsplit(' ')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        let notes: Vec<_> = table
            .lines()
            .filter_map(|line| line.strip_prefix("#: "))
            .collect();
        assert!(notes.len() > 20);
        for note in notes {
            let words: Vec<_> = note.split(' ').collect();
            let first: Version = words[1].parse().unwrap();
            let last: Version = words[2].parse().unwrap();
            let row = WITH_FIELDS
                .iter()
                .find(|row| row.fields.contains(&words[0]));
            let row = row.unwrap_or_else(|| panic!("no row has {note}"));
            assert_eq!(row.introduced.minor.max(30), first.minor, "{note}");
            assert_eq!(
                row.removed.map_or(newest.minor, |gone| gone.minor - 1),
                last.minor,
                "{note}"
            );
        }
    }
}
