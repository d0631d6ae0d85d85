//! Takes nodes out of an inventory, to see what their loss would break.

use super::Inventory;
use super::pool::{Count, Pool};
use crate::fatal::{Fatal, Result};
use crate::words;

impl Inventory {
    /// Returns whether any node had the label.
    pub(crate) fn remove(&mut self, key: &str, value: &str) -> Result<bool> {
        let removed = self
            .pools
            .iter_mut()
            .map(|pool| pool.remove(key, value))
            .filter(|&removed| removed)
            .count();
        self.pools.retain(|pool| !pool.machines.is_empty());
        if self.pools.iter().all(|pool| pool.count.max == Some(0)) && !self.open {
            return Err(Fatal::new(format!(
                "--without {key}={value} leaves no node, so no pod could run"
            )));
        }
        Ok(removed > 0)
    }

    /// Help for a label that no node has.
    pub(crate) fn nearest_label(&self, key: &str, value: &str) -> String {
        let mut values: Vec<_> = self
            .pools
            .iter()
            .flat_map(|pool| {
                pool.machines
                    .iter()
                    .filter_map(|machine| pool.label(machine, key))
            })
            .flat_map(|label| &label.values)
            .map(String::as_str)
            .collect();
        values.sort_unstable();
        values.dedup();
        if values.is_empty() && self.pools.iter().any(|pool| pool.may_have_label(key)) {
            return format!("The inventory leaves {key} unknown, so no node is known to have it.");
        }
        if values.is_empty() {
            return words::did_you_mean(key, self.label_keys().iter().map(String::as_str));
        }
        format!(
            "Nodes have {key}={}. {}",
            words::either(&values),
            words::did_you_mean(value, values.iter().copied())
        )
    }
}

impl Pool {
    fn remove(&mut self, key: &str, value: &str) -> bool {
        let mut is_hit = false;
        self.machines.retain_mut(|machine| {
            let Some(label) = machine.labels.get_mut(key) else {
                return true;
            };
            let has_it = label.values.extract_if(.., |own| own == value).count() > 0;
            is_hit |= has_it;
            !has_it || !label.values.is_empty()
        });
        if is_hit {
            // Any number of its nodes may have been of those types.
            self.count.min = 0;
        }
        let Some(label) = self
            .labels
            .get_mut(key)
            .filter(|label| label.values.iter().any(|own| own == value))
        else {
            return is_hit;
        };
        let choices = label.values.len() as u64;
        label.values.retain(|own| own != value);
        if label.values.is_empty() {
            self.machines.clear();
        }
        // A pool of fixed size loses its even share. An autoscaled one makes up for the loss elsewhere.
        let left = self.count.min - self.count.min / choices;
        let is_fixed = self.count.max == Some(self.count.min);
        self.count = if is_fixed {
            Count::exactly(left)
        } else {
            Count {
                min: left.min(choices - 1),
                ..self.count
            }
        };
        true
    }
}
