//! Sets, adds or removes one field of a workload, chosen from the API server's own schema.

use serde_json::{Map, Value, json};

use crate::cluster::Api;
use crate::dice::Dice;
use crate::object::{Object, merge};

const STRINGS: [&str; 24] = [
    "a",
    "data",
    "web-1",
    "http",
    "Upper",
    "a.b",
    "a_b",
    "1",
    "",
    " ",
    "-a",
    "a b",
    "/data",
    "data/x",
    "../x",
    "a/b/c",
    "example.com/key",
    "192.0.2.1",
    "ALL",
    "25%",
    "metadata.name",
    "kubernetes.io/hostname",
    "linux",
    "* * * * *",
];
const INTEGERS: [i64; 10] = [0, 1, 1, 2, 30, 80, 600, 1000, 70_000, -1];
const QUANTITIES: [&str; 8] = ["0", "1", "100m", "64Mi", "1Gi", "1Ti", "-1", "1x"];
const KEYS: [&str; 8] = [
    "cpu",
    "memory",
    "storage",
    "app",
    "kubernetes.io/os",
    "example.com/key",
    "hugepages-2Mi",
    "a b",
];

pub struct Schemas(Value);

impl Schemas {
    pub fn of(api: &Api) -> Self {
        let mut all = json!({});
        for group in ["api/v1", "apis/apps/v1", "apis/batch/v1"] {
            let document = api.get(&format!("/openapi/v3/{group}"));
            for (name, schema) in document["components"]["schemas"]
                .as_object()
                .expect("schemas")
            {
                all[name] = schema.clone();
            }
        }
        Self(all)
    }

    pub fn mutate(&self, dice: &Dice, workload: &mut Value) {
        let (group, pod) = match workload.kind() {
            "Pod" => ("core", ""),
            "Job" => ("batch", "/spec/template"),
            "CronJob" => ("batch", "/spec/jobTemplate/spec/template"),
            _ => ("apps", "/spec/template"),
        };
        let own = format!("{group}.v1.{}Spec", workload.kind());
        let mut words = Vec::new();
        collect_strings(workload, &mut words);
        let (pointer, definition) = match dice.number(1..=100) {
            1..=4 => return rename(dice, workload),
            5..=8 => return relabel(dice, workload.pointer_mut(pod)),
            9..=25 => ("/spec".to_owned(), own.as_str()),
            26..=55 => (format!("{pod}/spec/containers/0"), "core.v1.Container"),
            _ => (format!("{pod}/spec"), "core.v1.PodSpec"),
        };
        if let Some(target) = workload.pointer_mut(&pointer) {
            Mutator {
                schemas: &self.0,
                dice,
                words,
            }
            .change(&self.0[format!("io.k8s.api.{definition}")], target);
        }
    }
}

/// Lengths near the limits of the labels and names that controllers derive.
fn rename(dice: &Dice, workload: &mut Value) {
    let long = "n".repeat(dice.pick(&[47, 52, 53, 57, 61, 62, 63, 64, 245, 253, 254]));
    workload["metadata"]["name"] = dice
        .mostly(&[long.as_str()], 25, &["a.b", "Upper", "1"])
        .into();
}

fn relabel(dice: &Dice, pod: Option<&mut Value>) {
    let field = dice.pick(&["labels", "annotations"]);
    if let Some(pod) = pod {
        merge(
            pod,
            json!({"metadata": {field: {dice.pick(&KEYS): dice.pick(&STRINGS)}}}),
        );
    }
}

fn collect_strings(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) if text.len() < 64 => found.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, found)),
        Value::Object(fields) => fields
            .values()
            .for_each(|field| collect_strings(field, found)),
        _ => {}
    }
}

struct Mutator<'a> {
    schemas: &'a Value,
    dice: &'a Dice,
    /// The workload's own strings, so that names come to repeat and to refer to each other.
    words: Vec<String>,
}

impl<'a> Mutator<'a> {
    /// The schema, and the name of its type if it has one.
    fn resolve(&self, schema: &'a Value) -> (&'a Value, &'a str) {
        let reference = schema.pointer("/allOf/0").unwrap_or(schema).text("/$ref");
        match reference.rsplit_once('/') {
            Some((_, name)) => (&self.schemas[name], name),
            None => (schema, ""),
        }
    }

    /// Goes down one path, and changes what is at its end.
    fn change(&self, schema: &'a Value, value: &mut Value) {
        let dice = self.dice;
        let (resolved, _) = self.resolve(schema);
        match value {
            Value::Object(fields) if let Some(properties) = resolved["properties"].as_object() => {
                let present: Vec<_> = properties
                    .keys()
                    .filter(|name| fields.contains_key(*name))
                    .collect();
                let name = if !present.is_empty() && dice.percent(50) {
                    dice.pick(&present)
                } else {
                    dice.pick(&Vec::from_iter(properties.keys()))
                };
                match fields.get_mut(name) {
                    Some(_) if dice.percent(10) => drop(fields.remove(name)),
                    Some(field) => self.change(&properties[name], field),
                    None => drop(fields.insert(name.clone(), self.make(&properties[name], 0))),
                }
            }
            Value::Object(fields) if resolved["additionalProperties"].is_object() => {
                let mut keys = Vec::from_iter(fields.keys().cloned());
                keys.push(dice.pick(&KEYS).to_owned());
                fields.insert(
                    dice.pick(&keys),
                    self.make(&resolved["additionalProperties"], 0),
                );
            }
            Value::Array(items) if !items.is_empty() => {
                let place = dice.number(1..=items.len() as u32) as usize - 1;
                match dice.number(1..=20) {
                    1 => drop(items.remove(place)),
                    2 => items.push(items[place].clone()),
                    3..=7 => items.push(self.make(&resolved["items"], 0)),
                    _ => self.change(&resolved["items"], &mut items[place]),
                }
            }
            _ => *value = self.make(schema, 0),
        }
    }

    fn make(&self, schema: &'a Value, depth: u32) -> Value {
        let dice = self.dice;
        let (schema, name) = self.resolve(schema);
        let choices = schema.list("/enum");
        match schema.text("/type") {
            _ if name.ends_with(".Quantity") => dice.pick(&QUANTITIES).into(),
            _ if name.ends_with(".IntOrString") => dice.pick(&[
                json!(0),
                json!(1),
                json!(8080),
                json!("http"),
                json!("25%"),
                json!("200%"),
            ]),
            _ if !choices.is_empty() && dice.percent(90) => dice.pick(choices),
            "boolean" => dice.percent(60).into(),
            "integer" => dice.pick(&INTEGERS).into(),
            "array" => dice
                .several(2, |_| self.make(&schema["items"], depth))
                .into(),
            "object" => self.object(schema, depth),
            _ if dice.percent(20) => dice.pick(&self.words).into(),
            _ => dice.mostly(&STRINGS[..4], 40, &STRINGS).into(),
        }
    }

    /// With the fields that it must have, and a few others.
    fn object(&self, schema: &'a Value, depth: u32) -> Value {
        let dice = self.dice;
        let mut fields = Map::new();
        if let Some(properties) = schema["properties"].as_object() {
            let required = schema
                .list("/required")
                .iter()
                .filter_map(Value::as_str)
                .filter(|_| dice.percent(97));
            let names = Vec::from_iter(properties.keys().map(String::as_str));
            let optional = if depth < 5 {
                dice.subset(&names, 2)
            } else {
                Vec::new()
            };
            for name in required.chain(optional) {
                fields.insert(name.to_owned(), self.make(&properties[name], depth + 1));
            }
        } else if schema["additionalProperties"].is_object() {
            fields.insert(
                dice.pick(&KEYS).to_owned(),
                self.make(&schema["additionalProperties"], depth + 1),
            );
        }
        fields.into()
    }
}
