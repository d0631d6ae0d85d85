//! What may run pods and was not seen. Each reason has its cure in brackets.

use crate::manifest::Meta;
use crate::source::Span;
use crate::yaml::Text;

#[derive(Clone, Debug)]
pub(crate) struct Gap {
    pub span: Span,
    /// Such as `HelmRelease web`.
    pub what: String,
    pub reason: String,
    /// A download that was asked for failed.
    pub fails_the_run: bool,
}

impl Gap {
    pub(super) fn new(span: Span, what: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            span,
            what: what.into(),
            reason: reason.into(),
            fails_the_run: false,
        }
    }

    pub(super) fn of(meta: &Meta, reason: impl Into<String>) -> Self {
        Self::new(
            meta.name.span,
            format!("{} {}", meta.kind, meta.name),
            reason,
        )
    }

    /// For a path that a kustomization names.
    pub(super) fn of_path(path: &Text, reason: impl Into<String>) -> Self {
        Self::new(path.span, path.as_str(), reason)
    }
}

pub(super) const LOCAL_CHART: &str = "it is a chart (use --render)";
pub(super) const REMOTE_CHART: &str = "it installs a chart (use --render --fetch-charts)";
pub(super) const CHART_NOT_FETCHED: &str = "it needs a remote chart (use --fetch-charts)";
pub(super) const CHART_UNKNOWN: &str =
    "its chart's source is not in the repository (add it, or accept it in a baseline)";
pub(super) const REPOSITORY_ALIAS: &str =
    "its chart names a repository by an alias (write the URL)";
pub(super) const NEEDS_A_VERSION: &str =
    "its chart is for another Kubernetes (state yours as `kubernetesVersion`)";
pub(super) const NEEDS_A_LOOKUP: &str = "its chart looks something up in the cluster (give that in its values, or accept it in a baseline)";
pub(super) const CHART_MISSING: &str = "its path holds no chart (correct the path)";
pub(super) const REMOTE_BASE: &str = "it is a remote base (use --fetch-charts)";
pub(super) const REMOTE_FILE: &str = "kustomize would download it (keep a copy in the repository)";
pub(super) const REMOTE_FILE_OF_HELMFILE: &str =
    "helmfile would download a part of it (keep a copy in the repository)";
pub(super) const OTHER_REPOSITORY: &str = "its path is in another repository (use --fetch-charts)";
pub(super) const RANGE_OF_TAGS: &str = "its revision is a range of tags (name one tag)";
pub(super) const ARTIFACT: &str =
    "its files are in an artifact or a bucket (pipe them to `podlint -`)";
pub(super) const PATH_MISSING: &str =
    "its path is not in this repository (correct it, or accept it in a baseline)";
pub(super) const NOT_IN_ITS_SOURCE: &str =
    "its path is not in the repository that it names (correct the path)";
pub(super) const PLACEHOLDER_UNRENDERED: &str =
    "its path or address has a placeholder (use --render)";
pub(super) const PLACEHOLDER: &str =
    "its path or address has a placeholder (define it under the cluster's `variables`)";
pub(super) const PLACEHOLDER_DESTINATION: &str =
    "its destination has a placeholder (define it under the cluster's `variables`)";
pub(super) const VALUES_UNKNOWN: &str = "it cannot be rendered without values that are not known (define them under the cluster's `variables`)";
pub(super) const MISSING: &str = "it is included, and does not exist (correct the path)";
pub(super) const NO_KUSTOMIZATION: &str =
    "it is included, and has no kustomization that can be read (correct it)";
pub(super) const LOOP: &str = "it includes itself (take the loop out)";
pub(super) const EMPTY: &str = "it is applied, and holds no manifests (correct the path)";
pub(super) const JSONNET: &str = "it is Jsonnet (pipe its output to `podlint -`)";
pub(super) const FAILED: &str = "it failed to render (see its `render-failed` finding)";
pub(super) const NOT_DOWNLOADED: &str =
    "it could not be downloaded (see its `render-failed` finding)";
pub(super) const TOO_DEEP: &str = "it is nested too deeply (take the loop out)";
pub(super) const FLUX_ITSELF: &str =
    "it installs workloads that are not in the repository (accept it in a baseline)";
pub(super) const ASKS_A_SERVICE: &str = "its generator asks a service (accept it in a baseline)";
pub(super) const GENERATES_NOTHING: &str =
    "its generators yield nothing here (correct them, or accept it in a baseline)";
pub(super) const NO_RESOURCES: &str =
    "it has neither `resources` nor `resourcesTemplate` (pipe its objects to `podlint -`)";
pub(super) const NO_PATH: &str = "its source names neither a path nor a chart (add one)";
pub(super) const INSTALLS_NOTHING: &str = "it installs nothing in the environments that it shows (pipe `helmfile template` to `podlint -`)";
pub(super) const NO_CLUSTER_IS_KNOWN: &str = "its generator selects clusters that are not in the repository (give each cluster its `labels`)";
pub(super) const TOO_MANY_APPLICATIONS: &str =
    "its matrix makes over 10,000 Applications (split it)";
pub(super) const NEEDS_THE_OUTSIDE: &str = "it needs a command, a secret store or the environment (pipe `helmfile template` to `podlint -`)";

pub(super) fn template_fails(fault: &str) -> String {
    format!("its template cannot be filled in: {fault} (correct it, or accept it in a baseline)")
}

pub(super) fn unreadable(cause: &str) -> String {
    format!("it is included, but {cause} (keep a copy in the repository)")
}

pub(super) fn unknown_destination(destination: &str) -> String {
    format!("it goes to another cluster (add `{destination}` to a cluster's `destinations`)")
}

pub(super) fn unknown_environment(environment: &str) -> String {
    format!("its environment belongs to no cluster (name a cluster `{environment}`)")
}

pub(super) fn lacks_api(api: &str) -> String {
    format!("its chart needs the API {api} (add that CRD to the repository)")
}

pub(super) fn unreadable_part(path: &str, cause: &str) -> String {
    format!("it needs {path}, but {cause} (keep a copy in the repository)")
}

pub(super) const NOT_SAVED: &str = "it has changed since it was rendered (save the file)";
