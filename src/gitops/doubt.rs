//! Reasons why what podlint sees may not be what is deployed. Each turns errors into warnings.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Doubt {
    /// For the help of a finding.
    pub help: &'static str,
    /// For the summary, with the cure in brackets.
    pub summary: &'static str,
}

impl Doubt {
    pub(crate) const PATCHED: Self = Self {
        help: "A patch may change this, so it is only a warning. With --render, the patched result is judged.",
        summary: "it is patched (use --render)",
    };
    pub(crate) const PATCH_NOT_APPLIED: Self = Self {
        help: "A patch that could not be applied may change this, so it is only a warning.",
        summary: "it is patched, and that could not be rendered (see what was not checked at all)",
    };
    pub(crate) const VALUES: Self = Self {
        help: "The chart decides what becomes of its values, so this is only a warning. To judge the result, use --render, and --fetch-charts if the chart is remote.",
        summary: "only its values were seen (use --render)",
    };
    pub(crate) const VALUES_NOT_RENDERED: Self = Self {
        help: "The chart could not be rendered, and it decides what becomes of its values, so this is only a warning. The summary says why.",
        summary: "only its values were seen (see what was not checked at all)",
    };
    pub(crate) const UNKNOWN_KIND: Self = Self {
        help: "podlint does not know what the operator of this kind adds, so this is only a warning.",
        summary: "podlint does not know its kind (describe it under `customResources`)",
    };
    pub(crate) const NOT_APPLIED: Self = Self {
        help: "Nothing in this repository applies the file, so this is only a warning. If it is applied, claim it with a cluster's `paths`; if not, list it under `exclude`.",
        summary: "nothing applies it (claim it with a cluster's `paths`, or list it under `exclude`)",
    };
    pub(crate) const ONLY_DATA: Self = Self {
        help: "A generator reads this file as data, and nothing applies it, so this is only a warning.",
        summary: "only a generator reads it (list it under `exclude`)",
    };
    pub(crate) const PLUGIN: Self = Self {
        help: "A plugin of Argo CD may change these manifests, so this is only a warning.",
        summary: "a plugin of Argo CD makes it (pipe its output to `podlint -`)",
    };
    pub(crate) const ARGO_CD_OVERRIDES: Self = Self {
        help: "An .argocd-source file may override this, so it is only a warning.",
        summary: "an .argocd-source file may override it (move the overrides into the Application)",
    };
    pub(crate) const FLEET: Self = Self {
        help: "A fleet.yaml may customize this, so it is only a warning.",
        summary: "Fleet may customize it (pipe its output to `podlint -`)",
    };
    pub(crate) const YTT: Self = Self {
        help: "A ytt overlay may change this, so it is only a warning.",
        summary: "a ytt overlay may change it (pipe its output to `podlint -`)",
    };
    pub(crate) const INCOMPLETE_VALUES: Self = Self {
        help: "Some of the release's values are not in the repository, so this is only a warning.",
        summary: "some of its values cannot be read (keep what places pods in plain values)",
    };
    pub(crate) const POST_PROCESSED: Self = Self {
        help: "Something that podlint does not apply changes this chart, so this is only a warning.",
        summary: "something that podlint does not run changes it (pipe its output to `podlint -`)",
    };
    pub(crate) const DEFAULT_VALUES: Self = Self {
        help: "These are the chart's defaults, which something that podlint cannot follow may override, so this is only a warning. Give the real values under `charts:` in podlint.yaml.",
        summary: "only its chart's defaults are known (give the real values under `charts`)",
    };
    pub(crate) const PINNED: Self = Self {
        help: "The app is pinned to a tag or a commit, which may differ from the working tree, so this is only a warning.",
        summary: "it is pinned to a tag or a commit (check that revision out to prove it)",
    };
    pub(crate) const OTHER_BRANCH: Self = Self {
        help: "The app follows another branch, which may differ from the working tree, so this is only a warning.",
        summary: "it follows another branch (check that branch out to prove it)",
    };
    pub(crate) const SEVERAL_DOCUMENTS: Self = Self {
        help: "A values file has several documents, of which Helm 4 reads all and Helm 3 the first, so this is only a warning.",
        summary: "one of its values files has several documents (merge them into one)",
    };
    pub(crate) const LOOKUP: Self = Self {
        help: "The chart places its pods by what `lookup` finds in the cluster, so this is only a warning.",
        summary: "its chart places it by `lookup` (set its placement in the values)",
    };
    pub(crate) const MAY_GO_ELSEWHERE: Self = Self {
        help: "An ApplicationSet that could not be expanded may send this to another cluster, so it is only a warning.",
        summary: "its cluster is not known (claim it with a cluster's `paths`)",
    };
    pub(crate) const CLUSTER_ANNOTATIONS: Self = Self {
        help: "The ApplicationSet reads the annotations of a cluster whose Secret is not in the repository, so this is only a warning.",
        summary: "its template reads a cluster's annotations (keep that cluster's Secret in the repository)",
    };
    pub(crate) const FROM_OUTSIDE: Self = Self {
        help: "A command or the environment decides a part of the helmfile, so this is only a warning.",
        summary: "its helmfile asks a command or the environment (pipe `helmfile template` to `podlint -`)",
    };
    pub(crate) const BASE: Self = Self {
        help: "An overlay changes this where it is deployed, so it is only a warning. It holds if the base is applied by itself.",
        summary: "it is a base (name an overlay)",
    };
    pub(crate) const OPEN_SWITCH: Self = Self {
        help: "A placeholder in the values turns a part of the chart on or off, so this is only a warning.",
        summary: "a placeholder in its values switches parts of it (define it under the cluster's `variables`)",
    };
}

impl Doubt {
    pub(crate) fn is_unapplied(self) -> bool {
        self == Self::NOT_APPLIED || self == Self::ONLY_DATA
    }
}
