//! The NodePools that EKS Auto Mode has of its own.
//!
//! From automode/set-builtin-node-pools.adoc in awsdocs/amazon-eks-user-guide.

use super::provider::CAPACITY_TYPE;
use super::{Draft, POOL_LABEL, requirements};
use crate::inventory::on_demand::{Offering, Provider};
use crate::inventory::pool::Pool;
use crate::manifest::labels::Operator;
use crate::manifest::names::ARCH;
use crate::manifest::taint::{NO_SCHEDULE, Taint};
use crate::yaml::Text;

pub(crate) const BUILT_IN: [&str; 2] = ["general-purpose", "system"];

pub(super) fn built_in(name: &Text) -> Draft {
    let mut pool = Pool::named(name);
    pool.set_label(POOL_LABEL, Some(name));
    let mut arches = vec!["amd64"];
    if *name == "system" {
        arches.push("arm64");
        pool.taints
            .extend(Taint::new("CriticalAddonsOnly", "", NO_SCHEDULE, name.span));
    }
    let requirement =
        |key, operator, values: &[&str]| requirements::new(key, operator, values, name.span);
    let requirements = vec![
        requirement(CAPACITY_TYPE, Operator::In, &["on-demand"]),
        requirement(
            "eks.amazonaws.com/instance-category",
            Operator::In,
            &["c", "m", "r"],
        ),
        requirement(
            "eks.amazonaws.com/instance-generation",
            Operator::Gt,
            &["4"],
        ),
        requirement(ARCH, Operator::In, &arches),
    ];
    Draft {
        pool,
        offering: Offering::new(Provider::EksAuto, requirements),
        provider: Some(Provider::EksAuto),
        class: String::new(),
    }
}

impl Pool {
    pub(super) fn is_of_auto_mode(&self) -> bool {
        self.offering
            .as_ref()
            .is_some_and(|offering| offering.provider == Provider::EksAuto)
    }

    pub(super) fn is_built_in(&self) -> bool {
        self.is_of_auto_mode() && BUILT_IN.contains(&self.name.as_str())
    }
}
