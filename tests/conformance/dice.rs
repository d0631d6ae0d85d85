//! Seeded random choices.

use std::cell::RefCell;
use std::ops::RangeInclusive;

/// Rolls through a shared reference, so that one choice can stand among the arguments of another.
pub struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    /// Each scenario has dice of its own, so it is the same however many others a run makes.
    pub fn new(seed: u32, scenario: u32) -> Self {
        Self(RefCell::new(fastrand::Rng::with_seed(
            u64::from(seed) << 32 | u64::from(scenario),
        )))
    }

    pub fn percent(&self, odds: u32) -> bool {
        self.number(1..=100) <= odds
    }

    pub fn number(&self, range: RangeInclusive<u32>) -> u32 {
        self.0.borrow_mut().u32(range)
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.number(0..=choices.len() as u32 - 1) as usize].clone()
    }

    /// Picks from `usual`, or with the given odds from `rare`.
    pub fn mostly<T: Clone>(&self, usual: &[T], odds: u32, rare: &[T]) -> T {
        self.pick(if self.percent(odds) { rare } else { usual })
    }

    /// Between one and `most` different choices.
    pub fn subset<T: Clone>(&self, choices: &[T], most: u32) -> Vec<T> {
        let mut chosen = choices.to_vec();
        self.0.borrow_mut().shuffle(&mut chosen);
        chosen.truncate(self.number(1..=most) as usize);
        chosen
    }

    /// Between one and `most` results of `make`.
    pub fn several<T>(&self, most: u32, make: impl Fn(&Self) -> T) -> Vec<T> {
        (0..self.number(1..=most)).map(|_| make(self)).collect()
    }
}
