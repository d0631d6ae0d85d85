//! Sets of node classes.

use std::ops::{BitAnd, BitOr, BitXor};

use fixedbitset::FixedBitSet;

index_vec::define_index_type! {
    /// One class of nodes among those of a [`super::Classes`].
    pub(crate) struct ClassId = u32;
}

/// Two sets can be combined only if they come from the same classes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClassSet(FixedBitSet);

impl ClassSet {
    pub(super) fn none_of(classes: usize) -> Self {
        Self(FixedBitSet::with_capacity(classes))
    }

    pub(super) fn all_of(classes: usize) -> Self {
        let mut all = Self::none_of(classes);
        all.0.insert_range(..);
        all
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = ClassId> {
        self.0.ones().map(ClassId::new)
    }

    pub(crate) fn intersection<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = ClassId> {
        self.0.intersection(&other.0).map(ClassId::new)
    }

    pub(crate) fn first(&self) -> Option<ClassId> {
        self.0.minimum().map(ClassId::new)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.count_ones(..)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.0.is_full()
    }

    pub(crate) fn contains(&self, class: ClassId) -> bool {
        self.0.contains(class.index())
    }

    pub(crate) fn is_disjoint(&self, other: &Self) -> bool {
        self.0.is_disjoint(&other.0)
    }

    pub(crate) fn is_subset(&self, other: &Self) -> bool {
        self.0.is_subset(&other.0)
    }

    pub(crate) fn insert(&mut self, class: ClassId) {
        self.0.insert(class.index());
    }

    pub(crate) fn union_with(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }

    pub(crate) fn intersect_with(&mut self, other: &Self) {
        self.0.intersect_with(&other.0);
    }

    pub(crate) fn difference_with(&mut self, other: &Self) {
        self.0.difference_with(&other.0);
    }
}

impl Default for ClassId {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Extend<ClassId> for ClassSet {
    fn extend<I: IntoIterator<Item = ClassId>>(&mut self, classes: I) {
        self.0.extend(classes.into_iter().map(ClassId::index));
    }
}

impl BitAnd for &ClassSet {
    type Output = ClassSet;

    fn bitand(self, other: Self) -> ClassSet {
        ClassSet(&self.0 & &other.0)
    }
}

impl BitOr for &ClassSet {
    type Output = ClassSet;

    fn bitor(self, other: Self) -> ClassSet {
        ClassSet(&self.0 | &other.0)
    }
}

impl BitXor for &ClassSet {
    type Output = ClassSet;

    fn bitxor(self, other: Self) -> ClassSet {
        ClassSet(&self.0 ^ &other.0)
    }
}
