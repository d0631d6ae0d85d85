//! Go templates, as ApplicationSets, ResourceSets and helmfiles use them.
//!
//! The functions are the common ones of Sprig. A template that calls another fails, and what it
//! would make counts as unchecked.

mod collections;
pub(super) mod data;
pub(super) mod generated;
mod text;

use std::sync::Arc;

use gotmpl::{FuncMap, MissingKey, Template};
use serde_json::Value;

/// Far more than a real template loops, and few enough to end in a moment.
const MOST_ITERATIONS: u64 = 100_000;
const MOST_BYTES: usize = 16 << 20;

/// These give another value each time, for which a placeholder stands.
const CHANGING: [&str; 8] = [
    "now",
    "date",
    "unixEpoch",
    "uuidv4",
    "randAlpha",
    "randAlphaNum",
    "randAscii",
    "randNumeric",
];

/// The result of a function, or why it has none.
pub(super) type Called = Result<Value, String>;
type Function = fn(&[Value]) -> Called;

#[derive(Clone)]
pub(crate) struct Engine {
    functions: FuncMap,
    delimiters: [&'static str; 2],
    missing_key: MissingKey,
}

/// A template's output, which refuses to grow past the limit.
#[derive(Default)]
struct Output(String);

impl Engine {
    pub(crate) fn new() -> Self {
        let engine = Self {
            functions: FuncMap::new(),
            delimiters: ["{{", "}}"],
            missing_key: MissingKey::default(),
        };
        let all = text::FUNCTIONS.iter().chain(collections::FUNCTIONS);
        let mut engine = all.fold(engine, |engine, &(name, function)| {
            // Each of these fails here, as Sprig's `must` form of it does.
            let strict_name = format!("must{}{}", name[..1].to_uppercase(), &name[1..]);
            engine.with(name, function).with(&strict_name, function)
        });
        for name in CHANGING {
            engine = engine.with(name, |_| Ok("<changing>".into()));
        }
        engine
    }

    pub(super) fn with(
        mut self,
        name: &str,
        function: impl Fn(&[Value]) -> Called + Send + Sync + 'static,
    ) -> Self {
        let call = move |arguments: &[gotmpl::Value]| {
            let arguments: Vec<_> = arguments.iter().map(to_json).collect();
            let result = function(&arguments).map_err(gotmpl::TemplateError::Exec)?;
            if result.as_str().is_some_and(|text| text.len() > MOST_BYTES) {
                return Err(gotmpl::TemplateError::Exec(
                    "the text is too long".to_owned(),
                ));
            }
            gotmpl::to_value(&result)
        };
        self.functions.insert(name.to_owned(), Arc::new(call));
        self
    }

    pub(super) fn between(self, left: &'static str, right: &'static str) -> Self {
        Self {
            delimiters: [left, right],
            ..self
        }
    }

    /// As Go's `missingkey=error`.
    pub(super) fn strict(self) -> Self {
        Self {
            missing_key: MissingKey::Error,
            ..self
        }
    }

    pub(crate) fn render(&self, template: &str, data: &Value) -> Result<String, String> {
        let [left, right] = self.delimiters;
        if !template.contains(left) {
            return Ok(template.to_owned());
        }
        // Sprig's merge also changes its first argument, and values here never change.
        if template.contains("$_ := merge") {
            return Err("it merges into a variable".to_owned());
        }
        let mut output = Output::default();
        let empty = Template::new("")
            .delims(left, right)
            .missing_key(self.missing_key)
            .max_range_iters(MOST_ITERATIONS);
        let parsed = empty.funcs(self.functions.clone()).parse(template);
        let done =
            parsed.and_then(|parsed| parsed.execute_fmt(&mut output, &gotmpl::to_value(data)?));
        done.map(|()| output.0).map_err(|error| error.to_string())
    }
}

impl std::fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        if self.0.len() + text.len() > MOST_BYTES {
            return Err(std::fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}

fn to_json(value: &gotmpl::Value) -> Value {
    match value {
        gotmpl::Value::Bool(value) => (*value).into(),
        gotmpl::Value::Int(number) => (*number).into(),
        gotmpl::Value::Uint(number) => (*number).into(),
        gotmpl::Value::Float(number) => (*number).into(),
        gotmpl::Value::String(text) => (**text).into(),
        gotmpl::Value::List(items) => items.iter().map(to_json).collect(),
        gotmpl::Value::Map(entries) => entries
            .iter()
            .map(|(key, value)| (&**key, to_json(value)))
            .collect(),
        _ => Value::Null,
    }
}

/// One argument of a function.
pub(super) fn argument(arguments: &[Value], place: usize) -> Result<&Value, String> {
    arguments
        .get(place)
        .ok_or_else(|| "a function lacks an argument".to_owned())
}

pub(super) fn string(arguments: &[Value], place: usize) -> Result<String, String> {
    argument(arguments, place).map(data::printed)
}

/// Sprig reads what is no number as zero.
fn number(arguments: &[Value], place: usize) -> Result<i64, String> {
    Ok(string(arguments, place)?.parse::<f64>().unwrap_or_default() as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_give_what_sprig_gives() {
        let data =
            serde_json::json!({"name": "Web_App", "list": ["a", "b"], "map": {"a": {"b": 1}}});
        for (template, expected) in [
            ("{{ .absent | default \"x\" | upper }}", "X"),
            (
                "{{ .name | lower | replace \"_\" \"-\" | trunc 5 | quote }}",
                "\"web-a\"",
            ),
            ("{{ trunc -3 .name }} {{ normalize .name }}", "App web-app"),
            (
                "{{ slugify 6 false \"Feat/My thing\" }} {{ slugify 10 \"Feat/My thing\" }}",
                "feat-m feat-my",
            ),
            (
                "{{ dig \"a\" \"b\" 0 .map }} {{ dig \"a\" \"c\" 7 .map }}",
                "1 7",
            ),
            (
                "{{ join \",\" (append .list \"c\") }} {{ last .list }} {{ has \"b\" .list }}",
                "a,b,c b true",
            ),
            (
                "{{ (split \"_\" .name)._1 }} {{ index (splitList \"_\" .name) 0 }}",
                "App Web",
            ),
            ("a:{{ toYaml .map | nindent 2 }}", "a:\n  a:\n    b: 1"),
            (
                "{{ merge (dict \"a\" 1) (dict \"a\" 2 \"b\" 3) | toJson }}",
                "{\"a\":1,\"b\":3}",
            ),
            (
                "{{ regexReplaceAll \"(.*)_.*\" .name \"${1}\" }} {{ ternary 1 2 false }}",
                "Web 2",
            ),
            (
                "{{ add 1 \"2\" }} {{ b64enc \"a\" | b64dec }} {{ base \"a/b\" }} {{ dir \"a/b\" }}",
                "3 a b a",
            ),
        ] {
            assert_eq!(
                Engine::new().render(template, &data).as_deref(),
                Ok(expected),
                "{template}"
            );
        }
    }

    #[test]
    fn what_cannot_be_worked_out_fails() {
        for template in [
            "{{ env \"HOME\" }}",
            "{{ $_ := set . \"a\" 1 }}",
            "{{ repeat 999999999 \"abc\" }}",
            "{{ range 999999999 }}{{ end }}",
            "{{ div 1 0 }}",
        ] {
            assert!(
                Engine::new().render(template, &Value::Null).is_err(),
                "{template}"
            );
        }
    }
}
