//! Go templates, as ApplicationSets, ResourceSets and helmfiles use them.
//!
//! The functions are the common ones of Sprig. A template that calls another fails, and what it
//! would make counts as unchecked.

mod assignments;
mod collections;
pub(super) mod data;
pub(super) mod generated;
mod text;
mod versions;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use gotmpl::{FuncMap, MissingKey, Template};
use serde_json::Value;

/// Far more than a real template loops, and few enough to end in a moment.
const MOST_ITERATIONS: u64 = 100_000;
const MOST_BYTES: usize = 16 << 20;

const MOST_NESTED_INCLUDES: u64 = 16;

/// Stands for what only a command, a secret store or the process's environment could tell.
pub(super) const UNKNOWN: &str = "<unknown>";
const CHANGED: &str = "<changing>";

/// These give a time, a password or a digest of one. No pod is placed by those, so a placeholder stands for them.
const CHANGING: [&str; 15] = [
    "adler32sum",
    "bcrypt",
    "derivePassword",
    "genPrivateKey",
    "htpasswd",
    "randBytes",
    "sha1sum",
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
    /// Texts that define templates. Nothing, if there is no `include` either.
    helpers: Option<Vec<String>>,
}

/// A template's output, which refuses to grow past the limit.
#[derive(Default)]
struct Output(String);

impl Engine {
    pub(crate) fn new() -> Self {
        let mut engine = Self {
            functions: FuncMap::new(),
            delimiters: ["{{", "}}"],
            missing_key: MissingKey::default(),
            helpers: None,
        };
        for &(name, function) in text::FUNCTIONS {
            engine = engine.with_must_form(name, move |all| on_known_text(function, all));
        }
        for &(name, function) in collections::FUNCTIONS.iter().chain(assignments::FUNCTIONS) {
            engine = engine.with_must_form(name, function);
        }
        engine.functions.insert("index".to_owned(), Arc::new(index));
        for name in CHANGING {
            engine = engine.with(name, |all| on_known_text(|_| Ok(CHANGED.into()), all));
        }
        engine
    }

    /// Each function fails here, as Sprig's `must` form of it does.
    fn with_must_form(
        self,
        name: &str,
        function: impl Fn(&[Value]) -> Called + Copy + Send + Sync + 'static,
    ) -> Self {
        let must_name = format!("must{}{}", name[..1].to_uppercase(), &name[1..]);
        self.with(name, function).with(&must_name, function)
    }

    /// Keeps a function under a second name, as when another is about to take its own.
    pub(super) fn with_alias(mut self, alias: &str, name: &str) -> Self {
        let function = self.functions.get(name).cloned();
        self.functions
            .extend(function.map(|own| (alias.to_owned(), own)));
        self
    }

    /// Adds `include`, and the templates that these texts define.
    pub(crate) fn with_helpers(self, helpers: Vec<String>) -> Self {
        Self {
            helpers: Some(helpers),
            ..self
        }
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
        let shared = Arc::new(OnceLock::new());
        let mut engine = self.clone();
        if self.helpers.is_some() {
            engine = engine.with("include", include(Arc::downgrade(&shared)));
        }
        let mut parsed = Template::new("")
            .delims(left, right)
            .missing_key(self.missing_key)
            .max_range_iters(MOST_ITERATIONS)
            .funcs(engine.functions);
        let helpers = self.helpers.iter().flatten().map(String::as_str);
        for text in helpers.chain([template]) {
            let text = assignments::rewritten(text)?;
            parsed = parsed.parse(&text).map_err(|error| error.to_string())?;
        }
        execute(shared.get_or_init(|| parsed), None, data)
    }
}

/// Go's takes a value with no key too, and the library's does not.
fn index(all: &[gotmpl::Value]) -> gotmpl::Result<gotmpl::Value> {
    let mut keys = all.iter();
    let whole = keys.next().cloned().unwrap_or(gotmpl::Value::Nil);
    keys.try_fold(whole, |value, key| value.index(key))
}

/// With a name, only the template that is defined under it.
fn execute(template: &Template, name: Option<&str>, data: &Value) -> Result<String, String> {
    let mut output = Output::default();
    let done = gotmpl::to_value(data).and_then(|data| match name {
        Some(name) => template.execute_template_fmt(&mut output, name, &data),
        None => template.execute_fmt(&mut output, &data),
    });
    done.map(|()| output.0).map_err(|error| error.to_string())
}

/// `include NAME DATA`. The template is set once it has been parsed, which needs this function.
fn include(template: Weak<OnceLock<Template>>) -> impl Fn(&[Value]) -> Called {
    let calls = AtomicU64::new(0);
    let depth = AtomicU64::new(0);
    move |all| {
        if calls.fetch_add(1, Ordering::Relaxed) >= MOST_ITERATIONS
            || depth.fetch_add(1, Ordering::Relaxed) >= MOST_NESTED_INCLUDES
        {
            return Err("its templates include each other too often".to_owned());
        }
        let shared = template.upgrade().unwrap_or_default();
        let template = shared.get().ok_or("there is no template to include")?;
        let text = execute(template, Some(&string(all, 0)?), argument(all, 1)?);
        depth.fetch_sub(1, Ordering::Relaxed);
        // Each level would say so again.
        text.map(Value::from)
            .map_err(|fault| fault.trim_start_matches("execution error: ").to_owned())
    }
}

/// A text that is made from a placeholder is one too, even if it is encoded or cut.
fn on_known_text(function: Function, all: &[Value]) -> Called {
    let result = function(all)?;
    let Some(text) = result.as_str() else {
        return Ok(result);
    };
    let is_lost = |mark: &&str| {
        let mut given = all.iter().filter_map(Value::as_str);
        !text.contains(mark) && given.any(|own| own.contains(mark))
    };
    Ok([UNKNOWN, CHANGED]
        .into_iter()
        .find(is_lost)
        .map_or(result, Value::from))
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
    fn what_is_made_from_an_unknown_text_is_unknown() {
        let data = serde_json::json!({"a": UNKNOWN});
        let template =
            "{{ .a | b64enc }} {{ .a | upper | quote }} {{ .a | sha1sum }} {{ default .a 1 }}";
        assert_eq!(
            Engine::new().render(template, &data).as_deref(),
            Ok("<unknown> \"<unknown>\" <unknown> 1")
        );
    }

    #[test]
    fn a_template_that_includes_itself_fails() {
        let helper = "{{ define \"a\" }}{{ include \"a\" . }}{{ end }}".to_owned();
        let engine = Engine::new().with_helpers(vec![helper]);
        let fault = engine
            .render("{{ include \"a\" . }}", &Value::Null)
            .unwrap_err();
        assert!(fault.contains("include each other"), "{fault}");
    }

    #[test]
    fn what_cannot_be_worked_out_fails() {
        for template in [
            "{{ env \"HOME\" }}",
            "{{ $_ := set . \"a\" 1 }}",
            "{{ $a := dict }}{{ $b := $a }}{{ $_ := set $a \"a\" 1 }}{{ $b }}",
            "{{ $a := dict }}{{ $b := dict }}{{ $_ := set $b \"a\" $a }}{{ $_ := set $a \"a\" 1 }}",
            "{{ $a := . }}{{ $_ := merge $a (dict \"a\" 1) }}",
            "{{ $a := dict }}{{ set $a \"a\" 1 }}",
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
