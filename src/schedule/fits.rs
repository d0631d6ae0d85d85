//! A three-valued answer for every class of nodes at once.

use crate::fit::Fit;
use crate::inventory::classes::{ClassSet, Classes};
use crate::manifest::labels::{NodeSelector, Operator, Requirement, Term, Value};

#[derive(Clone, Debug)]
pub(crate) struct Fits {
    pub sure: ClassSet,
    /// Includes the sure ones.
    pub possible: ClassSet,
}

impl Fits {
    pub(crate) fn everywhere(classes: &Classes<'_>, fit: Fit) -> Self {
        let set = |holds| if holds { classes.all() } else { classes.none() };
        Self {
            sure: set(fit == Fit::Yes),
            possible: set(fit != Fit::No),
        }
    }

    /// From one answer for each of some sets that together cover all classes.
    pub(crate) fn of_parts<'s>(
        classes: &Classes<'_>,
        parts: impl Iterator<Item = (Fit, &'s ClassSet)>,
    ) -> Self {
        let mut fits = Self::everywhere(classes, Fit::No);
        for (fit, part) in parts.filter(|&(fit, _)| fit != Fit::No) {
            fits.possible.union_with(part);
            if fit == Fit::Yes {
                fits.sure.union_with(part);
            }
        }
        fits
    }

    pub(crate) fn of_label(
        classes: &Classes<'_>,
        key: &str,
        test: impl Fn(Value<'_>) -> Fit,
    ) -> Self {
        Self::of_parts(
            classes,
            classes
                .column(key)
                .by_value
                .iter()
                .map(|(&value, part)| (test(value), part)),
        )
    }

    pub(crate) fn of_key(classes: &Classes<'_>, key: &str) -> Self {
        let is_valid = !key.is_empty() && !crate::yaml::is_placeholder(key);
        Self::of_label(classes, key, |value| {
            if is_valid {
                value.exists()
            } else {
                Fit::Unknown
            }
        })
    }

    pub(crate) fn of_requirement(classes: &Classes<'_>, requirement: &Requirement) -> Self {
        let by_value = &classes.column(requirement.column()).by_value;
        if requirement.test != Some(Operator::In)
            || requirement
                .values
                .iter()
                .any(|value| value.known().is_none())
        {
            return Self::of_label(classes, requirement.column(), |value| {
                requirement.admits(value)
            });
        }
        // A look-up, since a key such as the hostname has a value for each node.
        let listed = requirement
            .values
            .iter()
            .map(|value| (Fit::Yes, Value::Is(value)));
        let candidates = listed.chain([(Fit::Unknown, Value::Own), (Fit::Unknown, Value::Unknown)]);
        let mut fits = Self::of_parts(
            classes,
            candidates.filter_map(|(fit, value)| Some((fit, by_value.get(&value)?))),
        );
        for (pool, fit) in classes.inventory.offering_answers(requirement) {
            let mut its = classes.none();
            its.extend(classes.of_pool(pool));
            if fit == Fit::No {
                fits.possible.difference_with(&its)
            } else {
                fits.possible.union_with(&its)
            }
        }
        fits
    }

    pub(crate) fn of_term(classes: &Classes<'_>, term: &Term) -> Self {
        let start = if term.open {
            Fit::Unknown
        } else {
            Fit::from(!term.requirements.is_empty())
        };
        let each = term
            .requirements
            .iter()
            .map(|requirement| Self::of_requirement(classes, requirement));
        each.fold(Self::everywhere(classes, start), |all, next| all.and(&next))
    }

    pub(crate) fn of_selector(classes: &Classes<'_>, selector: &NodeSelector) -> Self {
        // With no terms at all it is invalid, which is reported as that.
        let start = if selector.terms.is_empty() {
            Fit::Unknown
        } else {
            Fit::No
        };
        selector
            .terms
            .iter()
            .fold(Self::everywhere(classes, start), |any, term| {
                any.or(&Self::of_term(classes, term))
            })
    }

    pub(crate) fn of_all(classes: &Classes<'_>, selectors: &[NodeSelector]) -> Self {
        selectors
            .iter()
            .fold(Self::everywhere(classes, Fit::Yes), |all, selector| {
                all.and(&Self::of_selector(classes, selector))
            })
    }

    pub(crate) fn and(mut self, other: &Self) -> Self {
        self.sure.intersect_with(&other.sure);
        self.possible.intersect_with(&other.possible);
        self
    }

    pub(crate) fn or(mut self, other: &Self) -> Self {
        self.sure.union_with(&other.sure);
        self.possible.union_with(&other.possible);
        self
    }
}
