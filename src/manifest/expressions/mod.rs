//! Evaluates CEL, for device selectors and for the conditions of admission policies.

pub(super) mod library;

use std::sync::{Arc, LazyLock};

use cel::{Context, Env, Program, RuntimeOptions, extensions};

/// The API server bounds an expression's cost. These bounds stand in for that, since a repo is not
/// trusted: a longer expression, or one that could build larger values, is not evaluated.
const MOST_BYTES: usize = 2048;
const MOST_ITERATIONS: u64 = 1000;
const MOST_GROWING_STEPS: usize = 3;
const GROWING: [&str; 6] = ["bind", "map", "replace", "join", "format", "split"];

/// Nothing, if the `cel` crate refuses a declaration.
static ENVIRONMENT: LazyLock<Option<(Arc<Env>, Context<'static, 'static>)>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.add_extension(extensions::bindings).ok()?;
    env.add_extension(extensions::strings).ok()?;
    env.add_extension(extensions::sets).ok()?;
    env.set_options(RuntimeOptions::default().with_max_iterations(MOST_ITERATIONS));
    let env = Arc::new(env);
    let mut context = Context::with_env(Arc::clone(&env));
    library::declare(&mut context).ok()?;
    Some((env, context))
});

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|next: char| !next.is_ascii_alphanumeric() && next != '_')
}

/// Nothing, if the expression is invalid, too costly, or holds a placeholder.
pub(super) fn compile(expression: &str) -> Option<Program> {
    let growing_steps = expression.matches('+').count()
        + words(expression)
            .filter(|word| GROWING.contains(word))
            .count();
    if expression.len() > MOST_BYTES
        || growing_steps > MOST_GROWING_STEPS
        || crate::yaml::is_placeholder(expression)
    {
        return None;
    }
    let (env, _) = ENVIRONMENT.as_ref()?;
    env.compile(expression).ok()
}

/// The functions, for a scope that adds the variables.
pub(super) fn root() -> Option<&'static Context<'static, 'static>> {
    ENVIRONMENT.as_ref().map(|(_, root)| root)
}
