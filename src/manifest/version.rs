//! A release of Kubernetes, as far as its patch releases agree.

use std::fmt;
use std::str::FromStr;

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
