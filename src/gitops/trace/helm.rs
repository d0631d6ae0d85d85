//! Finds a rendered value in a chart's values or templates. A chart moves its values about, so paths agree only in part.

use std::path::Path;

use super::wanted::{Candidate, Wanted, keys};
use super::{Made, Origin, Tracer};
use crate::gitops::install::{Install, Setting};
use crate::gitops::values::Layer;
use crate::source::{FileId, Source, Sources, Span, paths, split};
use crate::yaml::Node;

impl Tracer<'_> {
    pub(super) fn in_chart(
        &self,
        install: &Install,
        chart: &Path,
        wanted: &Wanted,
        document: Span,
        span: Span,
    ) -> Option<Span> {
        let is_it = |name: &str| {
            let unescaped = name.replace("\\.", "\0");
            let keys: Vec<_> = unescaped
                .split('.')
                .map(|key| key.replace('\0', "."))
                .collect();
            score(wanted, &keys.iter().map(String::as_str).collect::<Vec<_>>()).is_some()
        };
        let equal = || {
            install
                .settings
                .iter()
                .filter(|setting| wanted.is_value(Some(&setting.value)))
        };
        if let Some(setting) = equal().rfind(|setting| is_it(&setting.name)) {
            return Some(setting.value.span);
        }
        let in_template = || {
            let template = &self.sources[self.template(chart, document)?];
            self.same_line(template.whole(), span)
                .or_else(|| self.same_line(only_object_of(template, &wanted.kind)?, span))
        };
        // A chart may take a value under a key of its own, as in `pool: {{ .Values.pool }}`.
        let shares_the_key = |setting: &&Setting| {
            wanted
                .keys()
                .last()
                .is_some_and(|key| setting.name.to_lowercase().ends_with(&key.to_lowercase()))
        };
        let in_settings = || {
            equal()
                .rfind(shares_the_key)
                .map(|setting| setting.value.span)
        };
        let in_decoded = || {
            install.decoded.iter().rfind(|(_, text)| {
                wanted
                    .value
                    .as_ref()
                    .is_some_and(|value| value.len() > 2 && text.contains(value))
            })
        };
        self.in_values(wanted, &install.layers(), || {
            in_template().or_else(in_settings)
        })
        .or_else(|| Some(in_decoded()?.1.span))
    }

    /// `elsewhere` is tried before a value whose keys say little.
    pub(super) fn in_values(
        &self,
        wanted: &Wanted,
        layers: &[Layer],
        elsewhere: impl FnOnce() -> Option<Span>,
    ) -> Option<Span> {
        let found = best_in_values(wanted, layers, self.sources)
            .or_else(elsewhere)
            .or_else(|| only_in_values(wanted, layers, self.sources))?;
        if !layers.iter().any(|layer| layer.node == found) {
            return Some(found);
        }
        // Kustomize puts some values into a quoted string, which has no lines to point at. Its source has.
        let node = self.place(found);
        best_in_values(
            wanted,
            &[Layer {
                document: self.document(node)?,
                node,
            }],
            self.sources,
        )
        .or(Some(node))
    }

    /// The template of a rendered document, if it has been read.
    pub(super) fn template(&self, chart: &Path, document: Span) -> Option<FileId> {
        let (_, path) =
            split::helm_template(self.sources[document.file].slice(document))?.split_once('/')?;
        self.repo.file(&paths::join(chart, path))
    }

    /// If a place is in a chart's `values.yaml` and something can override it, its keys, down to the first list.
    pub(super) fn default_keys(&self, origin: &Origin, span: Span) -> Vec<String> {
        let source = &self.sources[span.file];
        let is_default = source.path.as_ref().is_some_and(|path| {
            path.ends_with("values.yaml") && self.repo.chart(paths::folder(path)).is_some()
        });
        let stands_alone = matches!(&origin.made, Made::Chart { install, .. } if install.release.meta.kind == "Chart" && install.values.is_empty());
        if !is_default || stands_alone {
            return Vec::new();
        }
        let keys = |root: Node<'_>| {
            let steps = root.ancestors_of(span.start..span.end).into_iter().skip(1);
            steps
                .take_while(|node| node.key().exists())
                .map(|node| node.name().to_owned())
                .collect()
        };
        Layer::of_file(source)
            .with_node(self.sources, keys)
            .unwrap_or_default()
    }
}

/// The objects of one template often share lines, such as their labels. Their kinds tell them apart.
fn only_object_of(template: &Source, kind: &str) -> Option<Span> {
    let states_the_kind = |line: &str| line.strip_prefix("kind:").map(str::trim) == Some(kind);
    let mut objects = split::documents(template)
        .into_iter()
        .filter(|object| template.slice(object.span).lines().any(states_the_kind));
    match (objects.next(), objects.next()) {
        (Some(object), None) => Some(object.span),
        _ => None,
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
    let scored = all.filter_map(|found| {
        let keys = keys(&found.steps);
        // An app of apps has an entry for each Application, and many hold the same value.
        let is_own_entry = wanted.kind == "Application"
            && found.steps.iter().any(|step| step.is_named(&wanted.name))
            && keys.last() == wanted.keys().last();
        let score = score(wanted, &keys);
        (is_own_entry || score.is_some()).then_some(((is_own_entry, score), found.span))
    });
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
