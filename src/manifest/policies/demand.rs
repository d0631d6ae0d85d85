//! A label without which a policy cannot match, by which the policy is looked up.

use wildmatch::WildMatch;

use crate::manifest::labels::{Operator, Requirement};
use crate::manifest::policy::Namespace;
use crate::yaml::is_placeholder;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Pod,
    Namespace,
}

pub(super) struct Demand<'a> {
    pub holder: Holder,
    pub key: &'a str,
    /// The label must have one of these.
    pub values: Vec<String>,
}

impl<'a> Demand<'a> {
    /// Nothing, unless each pattern is a plain name.
    pub(super) fn of_namespaces<'p>(
        patterns: impl IntoIterator<Item = &'p WildMatch>,
    ) -> Option<Self> {
        let values: Vec<_> = patterns.into_iter().map(ToString::to_string).collect();
        let is_pattern = |name: &String| name.contains(['*', '?']) || is_placeholder(name);
        if values.is_empty() || values.iter().any(is_pattern) {
            return None;
        }
        Some(Self {
            holder: Holder::Namespace,
            key: Namespace::NAME_LABEL,
            values,
        })
    }

    /// From the first requirement that lists its values.
    pub(super) fn among(holder: Holder, requirements: &'a [Requirement]) -> Option<Self> {
        let mut lists = requirements
            .iter()
            .filter(|own| own.test == Some(Operator::In));
        lists.find_map(|own| {
            let values = own
                .values
                .iter()
                .map(|value| Some(value.known()?.to_owned()));
            Some(Self {
                holder,
                key: &own.key,
                values: values.collect::<Option<_>>()?,
            })
        })
    }
}
