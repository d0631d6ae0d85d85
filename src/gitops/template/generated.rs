//! What a generator makes of its template.

use std::path::PathBuf;

use crate::gitops::values::Layer;

#[derive(Default)]
pub(crate) struct Generated {
    pub texts: Vec<Filled>,
    /// Why it may make more than these.
    pub gaps: Vec<String>,
}

/// A template, filled in once.
pub(crate) struct Filled {
    pub text: String,
    pub template: Layer,
    /// Those that win come last.
    pub parameters: Vec<Given>,
}

/// Where parameters are written.
#[derive(Clone)]
pub(crate) enum Given {
    Node(Layer),
    File(PathBuf),
}
