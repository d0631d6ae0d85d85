//! Moves a finding from rendered text to the lines that a person edits.

use crate::gitops::trace::{Traced, Tracer};
use crate::rules::Finding;
use crate::source::Span;
use crate::yaml;

pub(super) fn traced(tracer: &Tracer<'_>, mut finding: Finding, subject: Option<Span>) -> Finding {
    // An object's name stays where the object is written, even if a variable gives it.
    let trace = |span: Span| {
        if Some(span) == subject {
            tracer.name(span)
        } else {
            tracer.value(span)
        }
    };
    let Traced {
        span,
        used_at,
        rendered,
        default_keys,
    } = trace(finding.primary.span);
    let related = std::mem::take(&mut finding.related);
    finding.primary.span = span;
    finding.rendered_at = rendered;
    if let Some(rendered) = rendered {
        let label = std::mem::replace(&mut finding.primary.text, "deploys it".to_owned());
        finding = finding.note(rendered, label);
    }
    finding = finding.notes(
        used_at
            .into_iter()
            .map(|span| (span, "used here".to_owned())),
    );
    for note in related {
        let traced = trace(note.span);
        finding = finding.note(traced.rendered.unwrap_or(traced.span), note.text);
    }
    let Some((last, outer)) = default_keys.split_last() else {
        return finding;
    };
    let line =
        |(depth, key): (usize, &String)| format!("{}{}:", "  ".repeat(depth), yaml::quoted(key));
    let removal = format!("{} null  # or another value", line((outer.len(), last)));
    finding
        .help("This is the chart's default. To override it, put this in the release's values:")
        .snippet(outer.iter().enumerate().map(line).chain([removal]))
}
