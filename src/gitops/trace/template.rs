//! Finds a value that a Go template gave: in the template itself, or among its parameters.

use super::wanted::Wanted;
use super::{Earlier, Tracer};
use crate::gitops::values::Layer;
use crate::source::{Span, filled_lines};
use crate::yaml::Node;

/// A longer document is mostly parameters, and a search of it for each of them would take long.
const MOST_SEARCHED_BYTES: usize = 8 << 10;

/// A parameter that may have given the value.
struct Parameter {
    span: Span,
    /// Its key is on the template's line.
    is_named: bool,
    /// It is all of the value, and not only a part.
    is_whole: bool,
}

impl Tracer<'_> {
    pub(super) fn before_filling(
        &self,
        template: Layer,
        parameters: &[Layer],
        wanted: &Wanted,
        span: Span,
    ) -> Option<Earlier> {
        let as_written = template
            .with_node(self.sources, |node| wanted.at_its_path(node, Vec::new()))
            .flatten();
        let region = if template.document.range().len() > MOST_SEARCHED_BYTES {
            template.node
        } else {
            template.document
        };
        if let Some(written) = as_written.or_else(|| self.same_line(region, span)) {
            return Some(written.into());
        }
        let by_path = template
            .with_node(self.sources, |node| wanted.holder(node))
            .flatten();
        let used_at = self
            .line_with_key(by_path.unwrap_or(region), wanted)
            .or(by_path);
        let line = used_at.map_or("", |span| self.sources[span.file].slice(span));
        let value = wanted.value.as_deref().unwrap_or_default().to_lowercase();
        if line.contains("{{") && !line.contains(['.', '$']) && line.contains('"') {
            // The template works it out from its own text.
            return used_at.map(Earlier::from);
        }
        let mut found = Vec::new();
        Layer::read_all(parameters, self.sources, |layers| {
            layers
                .iter()
                .for_each(|&layer| collect(layer, &value, line, &mut found))
        });
        match found
            .into_iter()
            .max_by_key(|parameter| (parameter.is_whole, parameter.is_named))
        {
            Some(parameter) => Some(Earlier {
                span: parameter.span,
                used_at,
            }),
            None => used_at.map(Earlier::from),
        }
    }

    /// The one line there that has the wanted key.
    fn line_with_key(&self, region: Span, wanted: &Wanted) -> Option<Span> {
        let source = &self.sources[region.file];
        let key = format!("{}:", wanted.keys().last()?);
        let lines = filled_lines(source.slice(region)).map(str::trim);
        let mut with_key = lines.filter(|line| {
            line.trim_start_matches("- ").starts_with(&key) || line.contains(&format!("{{{key}"))
        });
        let (Some(line), None) = (with_key.next(), with_key.next()) else {
            return None;
        };
        Some(source.span_of(line))
    }
}

fn collect(node: Node<'_>, value: &str, line: &str, found: &mut Vec<Parameter>) {
    let Some(own) = node.text() else {
        return node
            .children()
            .for_each(|child| collect(child, value, line, found));
    };
    let own = own.to_lowercase();
    let is_named = !node.name().is_empty() && line.contains(node.name());
    if own == value || (is_named && value.contains(&own)) {
        found.push(Parameter {
            span: node.place(),
            is_named,
            is_whole: own == value,
        });
    }
}
