//! What nodes have where a pod wants a label, and which label was probably meant.

use std::collections::BTreeMap;

use super::Nodes;
use crate::inventory::classes::{ClassId, ClassSet, Classes};
use crate::manifest::labels::{Operator, Requirement, Value};
use crate::manifest::names::{self, HOSTNAME, NODE_NAME};
use crate::rules::Finding;
use crate::source::Span;
use crate::words;

/// What the inventory has in place of a label.
#[derive(Default)]
pub(crate) struct Instead {
    /// "3 nodes have disktype=ssd", if one value stands out.
    pub headline: Option<String>,
    /// The inventory's line that shows it.
    pub note: Option<(Span, String)>,
    /// What each declared pool has instead, since an edit to any of them may be the cause.
    pub pools: Vec<(Span, String)>,
    pub facts: String,
    /// Empty if nothing is near.
    pub guess: String,
}

impl Instead {
    pub(crate) fn add_to(&self, finding: Finding) -> Finding {
        finding
            .notes(self.note.clone())
            .notes(self.pools.clone())
            .help(format!("{} {}", self.facts, self.guess).trim())
    }
}

fn shown(value: &str) -> &str {
    if value.is_empty() { "\"\"" } else { value }
}

/// For a requirement that no node meets.
pub(crate) fn instead_of(classes: &Classes<'_>, requirement: &Requirement) -> Instead {
    let key = requirement.key.as_str();
    let wanted = if requirement.test == Some(Operator::In) {
        requirement.values.first()
    } else {
        None
    };
    if matches!(requirement.column(), HOSTNAME | NODE_NAME) {
        return other_name(classes, key, wanted.map_or("", |wanted| wanted.as_str()));
    }
    let column = classes.column(key);
    // Only the first few are shown, so the rest are only counted.
    let held: Vec<_> = column.values().take(6).collect();
    let count = column.count_values();
    let pools = classes
        .declared_pools
        .iter()
        .take(4)
        .map(|&class| held_by(classes, class, key))
        .collect();
    if held.is_empty() {
        return Instead {
            pools,
            ..other_key(classes, key)
        };
    }
    let near = wanted.map_or(Vec::new(), |wanted| column.values_near(wanted));
    let guesses = wanted
        .map(|wanted| words::guesses(wanted, near.iter().copied()))
        .unwrap_or_default();
    let guessed = guesses.first().and_then(|&guess| {
        let by_value: &BTreeMap<Value<'_>, _> = &column.by_value;
        Some((guess, by_value.get(&Value::Is(guess))?))
    });
    let (value, set) = guessed.unwrap_or(held[0]);
    let nodes = Nodes::of(classes, set);
    let is_demand = matches!(
        requirement.test,
        Some(Operator::In | Operator::Gt | Operator::Lt)
    );
    let headline = (is_demand && (held.len() == 1 || guesses.len() == 1)).then(|| {
        format!(
            "{} {} {key}={}",
            nodes.brief(),
            nodes.verb("has", "have"),
            shown(value)
        )
    });
    let note = set.first().map(|class| held_by(classes, class, key));
    let is_one_pool = classes.inventory.pools.len() == 1;
    let worded = held.iter().map(|(value, set)| {
        if is_one_pool {
            return shown(value).to_owned();
        }
        format!(
            "{} ({})",
            shown(value),
            Nodes::of(classes, set).whole().brief()
        )
    });
    let each = worded.chain(std::iter::repeat_n(String::new(), count - held.len()));
    let facts = if held.len() > 1 {
        format!("Nodes have {key}={}.", words::either(each))
    } else {
        String::new()
    };
    Instead {
        headline,
        note,
        // A near miss has shown the pool that was meant.
        pools: if guesses.is_empty() {
            pools
        } else {
            Vec::new()
        },
        facts,
        guess: wanted
            .map(|wanted| words::did_you_mean(wanted, near))
            .unwrap_or_default(),
    }
}

/// For a node's name, or for its hostname if that is the key.
pub(crate) fn other_name(classes: &Classes<'_>, key: &str, wanted: &str) -> Instead {
    let names = classes.inventory.node_names_near(key == HOSTNAME, wanted);
    let known = names.iter().map(|&(name, _)| name);
    match words::guesses(wanted, known.clone()).first() {
        Some(guess) => Instead {
            note: names
                .iter()
                .find(|(name, _)| name == guess)
                .map(|&(_, span)| (span, "a similar name".to_owned())),
            guess: words::did_you_mean(wanted, known),
            ..Instead::default()
        },
        None => Instead {
            facts: format!("The cluster has {}.", Nodes::of(classes, &classes.all())),
            ..Instead::default()
        },
    }
}

/// For a key that a pod's nodes lack. `keyed` may have it.
pub(crate) fn without_key(classes: &Classes<'_>, key: &str, keyed: &ClassSet) -> Instead {
    if keyed.is_empty() {
        return other_key(classes, key);
    }
    Instead {
        facts: format!("The label is only on {}.", Nodes::of(classes, keyed)),
        ..Instead::default()
    }
}

/// For a key that no node has.
fn other_key(classes: &Classes<'_>, key: &str) -> Instead {
    fn last_part(key: &str) -> Option<&str> {
        key.rsplit('/').next()
    }
    let keys = classes.inventory.label_keys().iter().map(String::as_str);
    let successor =
        names::successor(key).filter(|successor| keys.clone().any(|known| known == *successor));
    let guess = successor
        .or_else(|| words::closest(key, keys.clone()))
        .or_else(|| {
            keys.clone()
                .find(|&known| known != key && last_part(known) == last_part(key))
        });
    let holder = guess.and_then(|guess| {
        classes
            .inventory
            .pools
            .iter()
            .find_map(|pool| Some((guess, pool, pool.label_span(&pool.machines[0], guess)?)))
    });
    let Some((guess, pool, span)) = holder else {
        let is_standard = |key: &str| {
            key.contains("kubernetes.io/") || key.contains("/instance-") || key.contains("/sku-")
        };
        let own = words::list(keys.filter(|known| !is_standard(known) && !is_standard(key)));
        let facts = if own.is_empty() {
            own
        } else {
            format!("Besides Kubernetes' own labels, nodes have {own}.")
        };
        return Instead {
            facts,
            ..Instead::default()
        };
    };
    Instead {
        note: Some((span, format!("{pool} has {guess}"))),
        guess: match successor {
            Some(_) => format!("Kubernetes has retired that key. Use `{guess}`."),
            None => format!("Did you mean the key `{guess}`?"),
        },
        ..Instead::default()
    }
}

/// A note on what a class has under a key, or on its lack of one.
pub(crate) fn held_by(classes: &Classes<'_>, class: ClassId, key: &str) -> (Span, String) {
    let own = &classes.classes[class];
    let value = classes.column(key).of_class[class];
    let span = own
        .pool()
        .label_span(own.machine, key)
        .unwrap_or(own.pool().span);
    match (own.pool().label(own.machine, key), value) {
        (Some(label), Value::Is(value)) => {
            let part = if label.values.len() > 1 {
                "part of "
            } else {
                ""
            };
            (
                span,
                format!("{part}{} has {key}={}", own.pool(), shown(value)),
            )
        }
        (_, Value::Absent) => (own.pool().span, format!("has no label {key}")),
        _ => (span, "does not match".to_owned()),
    }
}
