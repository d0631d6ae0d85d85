//! Words what [`crate::manifest::validation`] has found.

use super::{Faults, RULE, finding};
use crate::manifest::validation::{Basis, Refusal};

impl Faults {
    pub(super) fn refusal(&mut self, refusal: &Refusal) {
        let Refusal {
            span, what, cure, ..
        } = refusal;
        let finding = match refusal.basis {
            Basis::Value => finding(*span, what, cure),
            Basis::WholeObject if self.settled.fields => finding(*span, what, cure),
            Basis::WholeObject => return,
            Basis::PossibleBlank => finding(*span, what, cure).unproved_because("It may be a blank to fill in, so this is only a warning."),
            Basis::Chance => RULE
                .finding(format!("may get no pods: {what}"), *span, "too long for most hashes")
                .help(cure)
                .unproved_because("The hash changes with the template, and a short one passes, so this is only a warning."),
        };
        let related = refusal.related.map(|(span, note)| (span, note.to_owned()));
        self.push(finding.notes(related).under(refusal.condition));
    }
}
