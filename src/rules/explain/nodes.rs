//! Sets of nodes in words, whether they come from a dump or from pools.

use std::fmt;

use crate::inventory::classes::{Class, ClassId, ClassSet, Classes};
use crate::inventory::pool::Pool;
use crate::manifest::labels::Value;
use crate::manifest::names::{HOSTNAME, NODE_NAME};
use crate::words;

/// The nodes of a dump, and the declared pools, that some classes stand for.
pub(crate) struct Nodes<'a> {
    /// Enough of them to name.
    examples: Vec<&'a Pool>,
    named: usize,
    /// Each with whether only some of its zones or machines are meant.
    pools: Vec<(&'a Pool, bool)>,
}

impl<'a> Nodes<'a> {
    pub(crate) fn of(classes: &Classes<'a>, set: &ClassSet) -> Self {
        if set.is_full() {
            return Self::all(classes);
        }
        let mut nodes = Self {
            examples: Vec::new(),
            named: 0,
            pools: Vec::new(),
        };
        for (index, class) in set.iter().map(|index| (index, &classes.classes[index])) {
            let pool = class.pool();
            if pool.is_node {
                nodes.named += class.pools.len();
                nodes.examples.extend(
                    class
                        .pools
                        .iter()
                        .take(4_usize.saturating_sub(nodes.examples.len())),
                );
                continue;
            }
            // The classes of one pool stand side by side.
            let is_left_out = |other: ClassId| {
                !set.contains(other)
                    && classes
                        .classes
                        .get(other)
                        .is_some_and(|other| std::ptr::eq(other.pool(), pool))
            };
            let is_part = is_left_out(index + 1) || (index > 0 && is_left_out(index - 1));
            match nodes.pools.last_mut() {
                Some((last, was_part)) if std::ptr::eq(*last, pool) => *was_part |= is_part,
                _ => nodes.pools.push((pool, is_part)),
            }
        }
        nodes.examples.sort_by_key(|node| &node.name);
        nodes
    }

    /// Without a look at each class, since most findings ask for this.
    fn all(classes: &Classes<'a>) -> Self {
        let pools = classes
            .classes
            .iter()
            .flat_map(|class| &class.pools)
            .copied();
        let dumped = pools.filter(|pool| pool.is_node);
        let mut examples: Vec<_> = dumped.take(classes.dumped_nodes.min(4)).collect();
        examples.sort_by_key(|node| &node.name);
        let declared = classes.declared_pools.iter();
        Self {
            examples,
            named: classes.dumped_nodes,
            pools: declared
                .map(|&class| (classes.classes[class].pool(), false))
                .collect(),
        }
    }

    pub(crate) fn is_one(&self) -> bool {
        self.named + self.pools.len() == 1
    }

    /// The verb's form for these as its subject.
    pub(crate) fn verb(&self, one: &'static str, many: &'static str) -> &'static str {
        if self.is_one() { one } else { many }
    }

    /// Names pools without saying that only a part is meant.
    pub(crate) fn whole(mut self) -> Self {
        self.pools
            .iter_mut()
            .for_each(|(_, is_part)| *is_part = false);
        self
    }

    /// As they are displayed, but "3 nodes" for several of a dump.
    pub(crate) fn brief(&self) -> String {
        if self.named > 1 && self.pools.is_empty() {
            words::count(self.named, "node")
        } else {
            self.to_string()
        }
    }
}

impl fmt::Display for Nodes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut items: Vec<_> = self.examples.iter().map(|node| node.name.clone()).collect();
        if self.named > 3 {
            items = vec![format!(
                "{} nodes ({}, ...)",
                self.named,
                items[..2].join(", ")
            )];
        }
        if self.pools.len() > 1 && self.pools.iter().all(|&(_, is_part)| !is_part) {
            items.push(format!(
                "pools {}",
                words::list(self.pools.iter().map(|(pool, _)| &pool.name))
            ));
        } else {
            let pool = |&(pool, is_part): &(&Pool, bool)| {
                format!("{}{pool}", if is_part { "part of " } else { "" })
            };
            items.extend(self.pools.iter().map(pool));
        }
        f.write_str(&if items.is_empty() {
            "no node".to_owned()
        } else {
            words::list(items)
        })
    }
}

/// "2 of 5 nodes". Pools are named instead, since they may grow.
fn share(classes: &Classes<'_>, set: &ClassSet) -> String {
    let part = Nodes::of(classes, set);
    let all = Nodes::of(classes, &classes.all());
    if all.pools.is_empty() && all.named > 1 {
        format!("{} of {} nodes", part.named, all.named)
    } else {
        part.to_string()
    }
}

/// A note for a selector, by the classes that pass it.
pub(crate) fn matches(classes: &Classes<'_>, set: &ClassSet) -> String {
    format!("matches {}", share(classes, set))
}

/// A note for a constraint that narrows the choice, by the classes that pass it.
pub(crate) fn leaves(classes: &Classes<'_>, set: &ClassSet) -> String {
    format!("leaves {}", share(classes, set))
}

/// "worker-1", or "a node of pool general".
pub(crate) fn one_node(class: &Class<'_>) -> String {
    format!(
        "{}{}",
        if class.pool().is_node {
            ""
        } else {
            "a node of "
        },
        class.pool()
    )
}

/// What a topology key groups nodes into: "node", "zone", "rack".
pub(crate) fn unit(key: &str) -> &str {
    if matches!(key, HOSTNAME | NODE_NAME) {
        "node"
    } else {
        key.rsplit('/').next().unwrap_or(key)
    }
}

/// "zone a", or the node if each is a domain.
pub(crate) fn domain(classes: &Classes<'_>, key: &str, class: ClassId) -> String {
    match classes.column(key).of_class[class] {
        Value::Is(value) if unit(key) != "node" => format!("{} {value}", unit(key)),
        _ => one_node(&classes.classes[class]),
    }
}
