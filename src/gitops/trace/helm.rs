//! Finds a rendered value in a chart's values or templates. A chart moves its values about, so paths agree only in part.

use super::wanted::{Candidate, Wanted, keys};
use super::{Origin, Tracer};
use crate::gitops::values::Layer;
use crate::source::{FileId, Sources, Span, filled_lines, paths, split};

impl Tracer<'_> {
    pub(super) fn in_chart(
        &self,
        origin: &Origin,
        wanted: &Wanted,
        document: Span,
        span: Span,
    ) -> Option<Span> {
        let in_parameters = || {
            let mut equal = origin
                .parameters
                .iter()
                .filter(|parameter| wanted.is_value(Some(&parameter.value)));
            let is_it = |name: &str| {
                let unescaped = name.replace("\\.", "\0");
                let keys: Vec<_> = unescaped
                    .split('.')
                    .map(|key| key.replace('\0', "."))
                    .collect();
                score(wanted, &keys.iter().map(String::as_str).collect::<Vec<_>>()).is_some()
            };
            equal
                .rfind(|parameter| is_it(&parameter.name))
                .map(|parameter| parameter.value.span)
        };
        in_parameters()
            .or_else(|| best_in_values(wanted, &origin.layers, self.sources))
            .or_else(|| self.in_template(self.template(origin, document)?, span))
            .or_else(|| only_in_values(wanted, &origin.layers, self.sources))
    }

    /// The template of a rendered document, if it is in the repository.
    pub(super) fn template(&self, origin: &Origin, document: Span) -> Option<FileId> {
        let (_, path) =
            split::helm_template(self.sources[document.file].slice(document))?.split_once('/')?;
        self.repo.file(&paths::join(origin.chart.as_ref()?, path))
    }

    /// A line that the template has just as it was rendered, and only once.
    fn in_template(&self, template: FileId, span: Span) -> Option<Span> {
        let template = &self.sources[template];
        let rendered = &self.sources[span.file];
        let line = rendered.line(rendered.line_number(span.start))?;
        let part = rendered.slice(span);
        let mut equal = filled_lines(template.text()).filter(|own| own.trim() == line.trim());
        let (Some(own), None) = (equal.next(), equal.next()) else {
            return None;
        };
        let at = own.rfind(part)?;
        Some(template.span_of(&own[at..at + part.len()]))
    }
}

/// Those in the layers that win come last.
fn candidates(wanted: &Wanted, layers: &[Layer], sources: &Sources) -> Vec<Vec<Candidate>> {
    Layer::read_all(layers, sources, |layers| {
        layers
            .iter()
            .map(|&values| wanted.candidates(values, Vec::new()))
            .collect()
    })
}

/// The equal value whose path agrees best.
pub(super) fn best_in_values(wanted: &Wanted, layers: &[Layer], sources: &Sources) -> Option<Span> {
    let all = candidates(wanted, layers, sources)
        .into_iter()
        .flat_map(|found| found.into_iter().rev());
    let scored = all.filter_map(|found| Some((score(wanted, &keys(&found.steps))?, found.span)));
    scored.max_by_key(|&(score, _)| score).map(|(_, span)| span)
}

/// A value under a key of the chart's own, as from `cpu: {{ .Values.cores }}`, if it can be no other.
fn only_in_values(wanted: &Wanted, layers: &[Layer], sources: &Sources) -> Option<Span> {
    let value = wanted
        .value
        .as_deref()
        .filter(|value| !["true", "false"].contains(value) && !wanted.is_name())?;
    let all: Vec<_> = candidates(wanted, layers, sources)
        .into_iter()
        .flatten()
        .collect();
    let last = all.last()?;
    let path = keys(&last.steps);
    let shares_a_word = path
        .last()
        .zip(wanted.keys().last())
        .is_some_and(|(own, other)| own.to_lowercase().contains(&other.to_lowercase()));
    // A small number may be equal by chance.
    let is_telling = shares_a_word || (value.len() > 2 && value.parse::<f64>().is_err());
    (is_telling && all.iter().all(|found| keys(&found.steps) == path)).then_some(last.span)
}

/// How well the keys of a value agree with those of the wanted place. Nothing, if too little.
fn score(wanted: &Wanted, keys: &[&str]) -> Option<usize> {
    let own = wanted.keys();
    let shared = own
        .iter()
        .rev()
        .zip(keys.iter().rev())
        .take_while(|(own, other)| own == other)
        .count();
    let is_count = own.last() == Some(&"replicas")
        && keys.last().is_some_and(|key| key.starts_with("replica"));
    // One key alone proves little, unless its name is rare.
    let is_rare = own.last().is_some_and(|key| {
        key.ends_with("Name") || key.ends_with("Port") || key.starts_with("max")
    });
    // The values of `worker` most likely belong to the object with `worker` in its name.
    let naming = keys
        .iter()
        .filter(|key| wanted.name.contains(&key.to_lowercase()))
        .count();
    let is_at_top = shared.max(usize::from(is_count)) == keys.len();
    (shared >= 2 || (shared == 1 && is_rare) || is_count)
        .then_some(shared * 4 + naming * 2 + usize::from(is_at_top))
}
