//! Releases of Kubernetes, and what is known of the one that a cluster runs.

use std::fmt;
use std::str::FromStr;

use super::features::Feature;
use crate::fit::Fit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Version {
    pub minor: u32,
}

impl Version {
    /// The release that podlint models where none is stated.
    pub(crate) const DEFAULT: Self = Self { minor: 34 };
}

/// Takes `1.31`, and also `v1.31.4-eks-2d5f260` as a cluster prints it.
impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rest = text.trim().trim_start_matches('v').strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '-', '+']).next()?.parse().ok());
        let fault = || format!("`{text}` is no Kubernetes version; write one such as \"1.31\"");
        minor.map(|minor| Self { minor }).ok_or_else(fault)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

/// What is known of the version of a cluster's API server.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum KnownVersion {
    Stated(Version),
    /// The newest kubelet. The API server is at least that new.
    OfKubelets(Version),
    /// [`Version::DEFAULT`] or later.
    #[default]
    Unstated,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Release<'a> {
    pub version: KnownVersion,
    /// The feature gates and API versions that are known to be switched on.
    pub gates: &'a [String],
}

impl Release<'_> {
    /// The oldest version that it may be, which is also the likeliest.
    pub(crate) fn oldest(self) -> Version {
        match self.version {
            KnownVersion::Stated(version) | KnownVersion::OfKubelets(version) => version,
            KnownVersion::Unstated => Version::DEFAULT,
        }
    }

    pub(crate) fn newest(self) -> Version {
        match self.version {
            KnownVersion::Stated(version) => version,
            _ => Version { minor: u32::MAX },
        }
    }

    /// Unknown, if that depends on a feature gate or on a version that is not stated.
    pub(crate) fn has(self, feature: &Feature) -> Fit {
        let is_gone = feature
            .removed
            .is_some_and(|removed| removed <= self.oldest());
        if is_gone || self.newest() < feature.introduced {
            Fit::No
        } else if feature.is_on_in(self.oldest())
            || self.gates.iter().any(|gate| gate == feature.name)
        {
            Fit::Yes
        } else {
            Fit::Unknown
        }
    }

    pub(crate) fn surely_has(self, feature: &Feature) -> bool {
        self.has(feature) == Fit::Yes
    }
}
