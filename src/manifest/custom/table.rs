//! The built-in table. A project's rows are read when an object of its API group is first met.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::layout::Layout;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Project {
    groups: Vec<String>,
    /// The repository and the files that the rows follow.
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "it is for those who read the table")
    )]
    source: String,
    /// Fields for each row that lacks them.
    #[serde(default)]
    common: Map<String, Value>,
    rows: Vec<Map<String, Value>>,
    #[serde(skip)]
    layouts: OnceLock<Vec<Layout>>,
}

static PROJECTS: LazyLock<Vec<Project>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../custom_resources.json")).expect("a test reads this table")
});

pub(super) fn of_group(group: &str) -> impl Iterator<Item = &'static Layout> {
    PROJECTS
        .iter()
        .filter(move |project| project.groups.iter().any(|own| own == group))
        .flat_map(Project::layouts)
}

impl Project {
    fn layouts(&self) -> &[Layout] {
        self.layouts
            .get_or_init(|| self.expand().expect("a test reads these rows"))
    }

    /// A row with `for` stands for one row an item, in which `<name>` is that item's `name`.
    fn expand(&self) -> serde_json::Result<Vec<Layout>> {
        let mut layouts = Vec::new();
        for own in &self.rows {
            let mut row = self.common.clone();
            row.extend(own.clone());
            let items: Vec<BTreeMap<String, String>> = match row.remove("for") {
                Some(items) => serde_json::from_value(items)?,
                None => vec![BTreeMap::new()],
            };
            let pattern = Value::Object(row).to_string();
            for item in items {
                let mut text = pattern.clone();
                for (name, value) in item {
                    text = text.replace(&format!("<{name}>"), &value);
                }
                layouts.push(serde_json::from_str(&text)?);
            }
        }
        Ok(layouts)
    }
}

#[cfg(test)]
mod tests {
    use super::PROJECTS;

    #[test]
    fn each_row_is_complete_and_in_the_docs() {
        let docs =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/operators.md"))
                .unwrap();
        let words: Vec<_> = docs.split(|next: char| !next.is_alphanumeric()).collect();
        for project in PROJECTS.iter() {
            assert!(project.source.contains('/'), "{:?}", project.groups);
            for layout in project.layouts() {
                assert!(!layout.kinds.is_empty(), "{layout:?}");
                assert!(!format!("{layout:?}").contains('<'), "{layout:?}");
                for kind in &layout.kinds {
                    assert!(
                        words.contains(&kind.as_str()),
                        "docs/operators.md lacks {kind}"
                    );
                }
            }
        }
    }
}
