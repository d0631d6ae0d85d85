//! Holds a workload's tree against the API server's field table.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::features::{self, Feature};
use crate::yaml::{Kind, Node};

/// A field's name and type, as scripts/field_table.py writes them.
pub(crate) type Field = (&'static str, &'static str);

struct Type {
    /// Its fields as the table has them. A small run needs few of the types.
    line: &'static str,
    fields: OnceLock<Vec<Field>>,
    /// Those of them that not every release has by default.
    versioned: Vec<(&'static str, &'static Feature)>,
}

impl Type {
    fn fields(&self) -> &[Field] {
        let all = self.line.split(' ');
        self.fields
            .get_or_init(|| all.filter_map(|field| field.split_once(':')).collect())
    }
}

static TYPES: LazyLock<FxHashMap<&str, Type>> = LazyLock::new(|| {
    let mut types = FxHashMap::with_capacity_and_hasher(256, Default::default());
    for line in include_str!("fields.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
    {
        let (name, fields) = line.split_once(' ').unwrap_or((line, ""));
        types.insert(
            name,
            Type {
                line: fields,
                fields: OnceLock::new(),
                versioned: Vec::new(),
            },
        );
    }
    for &feature in features::WITH_FIELDS {
        for (name, field) in feature
            .fields
            .iter()
            .filter_map(|field| field.split_once('.'))
        {
            if let Some(own) = types.get_mut(name) {
                own.versioned.push((field, feature));
            }
        }
    }
    types
});

static FIELD_NAMES: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    TYPES
        .values()
        .flat_map(Type::fields)
        .map(|&(name, _)| name)
        .collect()
});

pub(crate) struct Mismatch<'a> {
    pub node: Node<'a>,
    /// The mapping or list that holds it.
    pub parent: Node<'a>,
    /// The fields that lead from the root to the parent.
    pub path: Vec<Field>,
    pub problem: Problem,
    /// The type of the part that was checked.
    pub root: &'static str,
    /// The path, with its final dot, to that part.
    pub base: &'a str,
}

pub(crate) enum Problem {
    UnknownField {
        known: &'static [Field],
    },
    WrongType {
        expected: &'static str,
    },
    /// It is a problem only on a cluster that lacks the feature.
    NotInEveryRelease {
        feature: &'static Feature,
    },
}

/// `base` is the path to `root` in its object, with a final dot.
pub(crate) fn check<'a>(
    root: Node<'a>,
    type_name: &'static str,
    base: &'a str,
) -> Vec<Mismatch<'a>> {
    let mut visitor = Visitor {
        root: type_name.trim_start_matches("[]"),
        base,
        path: Vec::new(),
        found: Vec::new(),
    };
    visitor.visit(root, root, type_name);
    visitor.found
}

/// The name of a type, if the table has it.
pub(crate) fn type_named(name: &str) -> Option<&'static str> {
    TYPES.get_key_value(name).map(|(name, _)| *name)
}

/// Whether any type has a field of this name.
pub(super) fn is_field_name(name: &str) -> bool {
    FIELD_NAMES.contains(name)
}

pub(super) fn has_field(type_name: &str, name: &str) -> bool {
    TYPES
        .get(type_name)
        .is_some_and(|own| own.fields().iter().any(|field| field.0 == name))
}

struct Visitor<'a> {
    root: &'static str,
    base: &'a str,
    path: Vec<Field>,
    found: Vec<Mismatch<'a>>,
}

impl<'a> Visitor<'a> {
    fn visit(&mut self, node: Node<'a>, parent: Node<'a>, expected: &'static str) {
        let kind = node.kind();
        if kind == Kind::Null || expected == "any" {
            return;
        }
        if !accepts(expected, kind, node) {
            if !node.is_placeholder() {
                self.report(node, parent, Problem::WrongType { expected });
            }
        } else if let Some(element) = expected.strip_prefix("[]").or(expected.strip_prefix("{}")) {
            for child in node.children().filter(|child| !is_foreign(*child, false)) {
                self.visit(child, node, element);
            }
        } else if kind == Kind::Mapping
            && let Some(own) = TYPES.get(expected)
        {
            let known = own.fields();
            for entry in node.entries() {
                let key = entry.name();
                if let Some(&field) = known.iter().find(|(name, _)| *name == key) {
                    if let Some(&(_, feature)) = own.versioned.iter().find(|(name, _)| *name == key)
                    {
                        self.report_use(entry, node, feature);
                    }
                    self.path.push(field);
                    self.visit(entry, node, field.1);
                    self.path.pop();
                } else if !is_foreign(entry, self.path.is_empty()) {
                    self.report(entry, node, Problem::UnknownField { known });
                }
            }
        }
    }

    /// Once for each feature.
    fn report_use(&mut self, entry: Node<'a>, parent: Node<'a>, feature: &'static Feature) {
        let is_same = |earlier: &Mismatch<'_>| matches!(earlier.problem, Problem::NotInEveryRelease { feature: other } if other.name == feature.name);
        // Every release from 1.30 on takes these fields, and loses nothing by dropping a default.
        let is_harmless =
            feature.introduced.minor <= 30 && feature.removed.is_none() && is_default(entry);
        if !is_harmless && !self.found.iter().any(is_same) {
            self.report(entry, parent, Problem::NotInEveryRelease { feature });
        }
    }

    fn report(&mut self, node: Node<'a>, parent: Node<'a>, problem: Problem) {
        self.found.push(Mismatch {
            node,
            parent,
            path: self.path.clone(),
            problem,
            root: self.root,
            base: self.base,
        });
    }
}

/// Keys that another tool removes before the API server sees them: patch directives, placeholders and SOPS' record.
fn is_foreign(entry: Node<'_>, at_root: bool) -> bool {
    entry.name().starts_with('$')
        || entry.key().is_placeholder()
        || (at_root && entry.name() == "sops")
}

/// Whether a versioned field says what would hold without it.
fn is_default(entry: Node<'_>) -> bool {
    match entry.name() {
        "hostUsers" => entry.boolean() != Some(false),
        _ => {
            entry.children().next().is_none()
                && matches!(entry.str(), None | Some("" | "Default" | "Disabled"))
        }
    }
}

pub(crate) fn accepts(expected: &str, kind: Kind, node: Node<'_>) -> bool {
    let is_int32 = || {
        node.integer()
            .is_some_and(|number| i32::try_from(number).is_ok())
    };
    match expected {
        "string" => kind == Kind::String,
        "boolean" => kind == Kind::Boolean,
        "int32" => is_int32(),
        "int64" => node
            .integer()
            .is_some_and(|number| i64::try_from(number).is_ok()),
        "int-or-string" => kind == Kind::String || is_int32(),
        "quantity" => super::resources::quantity(node).is_some(),
        _ if expected.starts_with("[]") => kind == Kind::Sequence,
        _ => kind == Kind::Mapping,
    }
}

/// The nearest place, in steps up and down from `path`, that has a field called `name`.
pub(crate) fn home(root: &'static str, path: &[Field], name: &str) -> Option<Vec<Field>> {
    const FARTHEST: usize = 5;
    if !FIELD_NAMES.contains(name) {
        return None;
    }
    let mut ways = (0..=FARTHEST).flat_map(|steps| {
        (0..=steps.min(path.len()))
            .rev()
            .map(move |up| (up, steps - up))
    });
    ways.find_map(|(up, down)| {
        let mut way = path[..path.len() - up].to_vec();
        descend(
            way.last().map_or(root, |&(_, type_name)| type_name),
            down,
            name,
            &mut way,
        )
        .then_some(way)
    })
}

/// Extends `way` by `depth` fields and then the one called `name`, if there are such.
fn descend(type_name: &str, depth: usize, name: &str, way: &mut Vec<Field>) -> bool {
    let fields = TYPES
        .get(type_name.trim_start_matches("[]"))
        .map_or(&[][..], Type::fields);
    fields.iter().any(|&field| {
        way.push(field);
        let is_found = if depth == 0 {
            field.0 == name
        } else {
            descend(field.1, depth - 1, name, way)
        };
        way.truncate(way.len() - usize::from(!is_found));
        is_found
    })
}

/// `spec.containers[].resources`.
pub(crate) fn dotted(path: &[Field]) -> String {
    let step = |(name, type_name): &Field| {
        format!(
            "{name}{}",
            if type_name.starts_with("[]") {
                "[]"
            } else {
                ""
            }
        )
    };
    path.iter().map(step).collect::<Vec<_>>().join(".")
}
