//! Tolerations, which a bare Pod has merged with its RuntimeClass's before they are validated.

use super::{Faults, Settled};
use crate::manifest::Object;
use crate::manifest::admission::Admitted;
use crate::manifest::features::{self, Condition};
use crate::manifest::taint::{self, NO_EXECUTE, Toleration};
use crate::manifest::workload::Form;
use crate::rules::Finding;

/// Each is held against every other.
const MOST_MERGED: usize = 256;

pub(crate) fn are_merged_first(object: &Object) -> bool {
    object.meta.kind == "Pod"
        && object
            .workload()
            .is_some_and(|own| own.form == Form::Whole && own.pod.runtime_class.is_some())
}

/// The merge drops each toleration that another covers, and any fault of it too.
pub(crate) fn after_merging(admitted: &Admitted<'_>) -> Vec<Finding> {
    if !are_merged_first(admitted.deployed.object) {
        return Vec::new();
    }
    let own = &admitted.pod.tolerations;
    let class = admitted.runtime;
    let added = class.map_or(&[][..], |class| &class.tolerations);
    let mut kept = Vec::new();
    for (place, toleration) in own.iter().enumerate().take(MOST_MERGED) {
        let mut others = kept.iter().copied().chain(&own[place + 1..]).chain(added);
        if class.is_some_and(|class| !class.has_scheduling)
            || !others.any(|other| other.covers(toleration))
        {
            kept.push(toleration);
        }
    }
    let mut faults = Faults::new(Settled {
        fields: true,
        ..Settled::default()
    });
    kept.into_iter()
        .for_each(|toleration| faults.toleration(toleration));
    let in_doubt = |finding: Finding| match class {
        Some(_) => finding,
        None => finding.unproved_because(
            "Its RuntimeClass is not in the input, and may replace this toleration.",
        ),
    };
    faults.found.into_iter().map(in_doubt).collect()
}

impl Faults {
    pub(super) fn toleration(&mut self, toleration: &Toleration) {
        let operator = |this: &mut Self| {
            this.one_of(
                "toleration operator",
                toleration.operator.as_ref(),
                &["Equal", "Exists"],
            )
        };
        if toleration.compares() {
            self.under(Condition::Unless(features::NUMERIC_TOLERATIONS), operator);
        } else {
            operator(self);
        }
        self.one_of("taint effect", toleration.effect.as_ref(), &taint::EFFECTS);
        match &toleration.key {
            Some(key) => self.label_key(key),
            None if toleration.takes_one_value() || toleration.compares() => self.add(
                toleration.span,
                "a toleration has no key",
                "Name the taint's key, or set `operator: Exists` to tolerate every taint.",
            ),
            None => {}
        }
        match &toleration.value {
            value if toleration.compares() => {
                let text = value.as_ref().map_or(Some(""), |value| value.known());
                if text.is_some_and(|text| taint::whole_number(text).is_none()) {
                    self.add(
                        toleration.span,
                        "a toleration that compares has no whole number for its value",
                        "Give it one, in quotes and with no leading zero.",
                    );
                }
            }
            Some(value) if toleration.takes_any_value() && value.known().is_some() => {
                self.add(
                    value.span,
                    "a toleration with `operator: Exists` has a value",
                    "Remove the value, or set `operator: Equal`.",
                );
            }
            Some(value) => self.label_value(value),
            None => {}
        }
        let evicts = toleration
            .effect
            .as_ref()
            .is_some_and(|effect| effect.known().is_none_or(|effect| effect == NO_EXECUTE));
        if let Some(seconds) = toleration.seconds
            && !evicts
        {
            self.add(
                seconds,
                "`tolerationSeconds` needs `effect: NoExecute`",
                "Remove it, or set that effect.",
            );
        }
    }
}
