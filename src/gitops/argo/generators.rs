//! The parameters that an ApplicationSet's generators give, one row for each Application.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::set::Dialect;
use super::settings::{LOCAL_NAME, LOCAL_SERVER, RegisteredCluster};
use super::{git_generator, settings};
use crate::gitops::gap;
use crate::gitops::location::Revision;
use crate::gitops::template::data;
use crate::gitops::template::generated::Given;
use crate::gitops::values::Layer;
use crate::source::{FileSystem, Span};
use crate::yaml::{Node, emit};

/// A matrix multiplies, so a small one can be vast.
const MOST_ROWS: usize = 10_000;

/// Gives the files of a repository and its top folder. The test tells whether a folder has what is looked for.
type CheckoutOf<'a> =
    &'a dyn Fn(&Revision, &dyn Fn(&Path) -> bool) -> Result<(FileSystem, PathBuf), String>;

/// What generators look at, outside their own text.
pub(crate) struct Surroundings<'a> {
    pub fs: &'a FileSystem,
    pub clusters: &'a [Arc<RegisteredCluster>],
    pub checkout_of: CheckoutOf<'a>,
}

#[derive(Clone)]
pub(super) struct Row {
    pub values: Value,
    /// Those that win come last.
    pub given: Vec<Given>,
}

/// The error is the reason why there are none.
pub(super) type Rows = Result<Vec<Row>, String>;

pub(super) struct Generators<'a> {
    pub dialect: &'a Dialect,
    pub document: Span,
    pub surroundings: &'a Surroundings<'a>,
}

impl Generators<'_> {
    /// `generator` is `node` as data, with the parameters of a matrix filled in.
    pub(super) fn rows(&self, generator: &Value, node: Node<'_>) -> Rows {
        let mut kinds = node.entries().filter(|kind| kind.name() != "selector");
        let kind = kinds.next().ok_or(gap::GENERATES_NOTHING)?;
        let settings = &generator[kind.name()];
        let mut rows = match kind.name() {
            "list" => self.list(settings, kind)?,
            "clusters" => self.clusters(settings, kind)?,
            "git" => self.with_values(git_generator::rows(settings, self)?, settings, kind)?,
            "matrix" => self.matrix(settings, kind)?,
            "merge" => self.merge(settings, kind)?,
            _ => return Err(gap::ASKS_A_SERVICE.to_owned()),
        };
        if generator["selector"].is_object() {
            rows.retain(|row| selects(&generator["selector"], &data::flattened(&row.values)));
        }
        Ok(rows)
    }

    fn given(&self, node: Node<'_>) -> Given {
        Given::Node(Layer {
            document: self.document,
            node: node.span(),
        })
    }

    fn list(&self, settings: &Value, node: Node<'_>) -> Rows {
        let row = |element: &Value, node| Row {
            values: self.dialect.shaped(element.clone()),
            given: vec![self.given(node)],
        };
        let mut rows: Vec<_> = items(&settings["elements"])
            .iter()
            .zip(node.get("elements").items())
            .map(|(element, node)| row(element, node))
            .collect();
        if let Some(text) = settings["elementsYaml"].as_str() {
            let elements = emit::from_text(text).map_err(|fault| gap::template_fails(&fault))?;
            rows.extend(
                items(&elements)
                    .iter()
                    .map(|element| row(element, node.get("elementsYaml"))),
            );
        }
        Ok(rows)
    }

    fn clusters(&self, settings: &Value, node: Node<'_>) -> Rows {
        let selector = &settings["selector"];
        let mut clusters: Vec<_> = self
            .surroundings
            .clusters
            .iter()
            .map(|cluster| RegisteredCluster::clone(cluster))
            .collect();
        // Argo CD's own cluster needs no Secret, and without one no selector takes it.
        if data::flattened(selector).is_empty()
            && !clusters
                .iter()
                .any(|cluster| settings::is_local(&cluster.server))
        {
            clusters.push(RegisteredCluster {
                name: LOCAL_NAME.to_owned(),
                server: LOCAL_SERVER.to_owned(),
                metadata: json!({}),
                place: None,
            });
        }
        clusters.retain(|cluster| selects(selector, &data::flattened(&cluster.metadata["labels"])));
        if self.surroundings.clusters.is_empty() && clusters.is_empty() {
            return Err(gap::NO_CLUSTER_IS_KNOWN.to_owned());
        }
        let row = |cluster: RegisteredCluster| {
            let normalized = data::normalized(&cluster.name);
            let values = json!({"name": cluster.name, "nameNormalized": normalized, "server": cluster.server, "project": "", "metadata": cluster.metadata});
            Row {
                values: self.dialect.shaped(values),
                given: Vec::from_iter(cluster.place.map(Given::Node)),
            }
        };
        let rows = self.with_values(clusters.into_iter().map(row).collect(), settings, node)?;
        if settings["flatList"] != true {
            return Ok(rows);
        }
        let given = rows.iter().flat_map(|row| row.given.clone()).collect();
        Ok(vec![Row {
            values: json!({"clusters": Vec::from_iter(rows.into_iter().map(|row| row.values))}),
            given,
        }])
    }

    /// A generator's `values` are templates too.
    fn with_values(&self, mut rows: Vec<Row>, settings: &Value, node: Node<'_>) -> Rows {
        if settings["values"].is_object() {
            for row in &mut rows {
                let values = self.dialect.fill(&settings["values"], &row.values)?;
                data::merge(
                    &mut row.values,
                    &self.dialect.shaped(json!({"values": values})),
                );
                row.given.push(self.given(node.get("values")));
            }
        }
        Ok(rows)
    }

    fn matrix(&self, settings: &Value, node: Node<'_>) -> Rows {
        let factors: Vec<_> = items(&settings["generators"])
            .iter()
            .zip(node.get("generators").items())
            .collect();
        let [(first, first_node), (second, second_node)] = factors[..] else {
            return Err(gap::template_fails("a matrix takes two generators"));
        };
        let mut rows = Vec::new();
        for left in self.rows(first, first_node)? {
            for mut row in self.rows(&self.interpolated(second, &left.values)?, second_node)? {
                data::merge(&mut row.values, &left.values);
                row.given.extend_from_slice(&left.given);
                rows.push(row);
            }
            if rows.len() > MOST_ROWS {
                return Err(gap::TOO_MANY_APPLICATIONS.to_owned());
            }
        }
        Ok(rows)
    }

    /// A matrix's second generator may use the parameters of the first. Its `values` may use its own too.
    fn interpolated(&self, generator: &Value, parameters: &Value) -> Result<Value, String> {
        let mut generator = generator.clone();
        for (_, settings) in generator.as_object_mut().into_iter().flatten() {
            for (name, field) in settings.as_object_mut().into_iter().flatten() {
                if name != "values" {
                    *field = self.dialect.fill(field, parameters)?;
                    continue;
                }
                for (_, value) in field.as_object_mut().into_iter().flatten() {
                    if let Ok(filled) = self.dialect.fill(value, parameters)
                        && !filled.to_string().contains("<no value>")
                    {
                        *value = filled;
                    }
                }
            }
        }
        Ok(generator)
    }

    /// The rows of the first generator, each overridden by later rows with the same keys.
    fn merge(&self, settings: &Value, node: Node<'_>) -> Rows {
        let key = |row: &Row| {
            let flat = data::flattened(&row.values);
            Vec::from_iter(
                items(&settings["mergeKeys"])
                    .iter()
                    .map(|key| flat.get(&data::printed(key)).map(data::printed)),
            )
        };
        let mut generators = items(&settings["generators"])
            .iter()
            .zip(node.get("generators").items());
        let (first, first_node) = generators.next().ok_or(gap::GENERATES_NOTHING)?;
        let mut rows = self.rows(first, first_node)?;
        for (generator, node) in generators {
            let overrides: FxHashMap<_, _> = self
                .rows(generator, node)?
                .into_iter()
                .map(|row| (key(&row), row))
                .collect();
            for row in &mut rows {
                if let Some(other) = overrides.get(&key(row)) {
                    data::merge(&mut row.values, &other.values);
                    row.given.extend_from_slice(&other.given);
                }
            }
        }
        Ok(rows)
    }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A label selector, held against flat parameters.
fn selects(selector: &Value, labels: &Map<String, Value>) -> bool {
    let holds = |expression: &Value| {
        let value = labels.get(&data::printed(&expression["key"]));
        let is_listed = items(&expression["values"])
            .iter()
            .any(|listed| value.is_some_and(|value| *value == data::printed(listed)));
        match expression["operator"].as_str() {
            Some("In") => is_listed,
            Some("NotIn") => !is_listed,
            Some("Exists") => value.is_some(),
            _ => value.is_none(),
        }
    };
    let wanted = data::flattened(&selector["matchLabels"]);
    wanted
        .iter()
        .all(|(key, value)| labels.get(key) == Some(value))
        && items(&selector["matchExpressions"]).iter().all(holds)
}
