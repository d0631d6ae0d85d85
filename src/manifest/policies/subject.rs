//! The objects that admission sees of a workload: itself, and those that its controllers make.

use crate::manifest::catalog::Deployed;
use crate::manifest::pod::Pod;
use crate::manifest::policy::Namespace;

pub(super) struct Subject<'a> {
    /// In lower case.
    pub kind: String,
    /// Nothing, if a controller makes it up.
    pub name: Option<&'a str>,
    /// The owner's name, if a controller names the object by that, a dash and a number.
    pub numbered_after: Option<&'a str>,
    /// The same, if the controller gives it a `generateName` that starts so.
    pub generated_after: Option<&'a str>,
    /// Nothing for a controller. Helm, Flux and Argo CD add labels to those, so they are not read.
    pub pod: Option<&'a Pod>,
    pub namespace_name: &'a str,
    pub namespace: Option<&'a Namespace>,
}

impl<'a> Subject<'a> {
    pub(super) fn all(
        deployed: Deployed<'a>,
        pod: &'a Pod,
        namespace: Option<&'a Namespace>,
    ) -> Vec<Self> {
        let meta = &deployed.object.meta;
        // Only a `generateName` can end with a dash.
        let name = meta.name.known().filter(|name| !name.ends_with('-'));
        let unnamed = |kind: &str| Self {
            kind: kind.to_lowercase(),
            name: None,
            numbered_after: None,
            generated_after: None,
            pod: (kind == "Pod").then_some(pod),
            namespace_name: deployed.namespace,
            namespace,
        };
        let own = Self {
            name,
            ..unnamed(&meta.kind)
        };
        let numbered = |kind| Self {
            numbered_after: name,
            ..unnamed(kind)
        };
        let generated = Self {
            generated_after: name,
            ..unnamed("Pod")
        };
        match meta.kind.as_str() {
            "Pod" => vec![own],
            "CronJob" => vec![own, numbered("Job"), generated],
            "StatefulSet" => vec![
                own,
                Self {
                    numbered_after: name,
                    ..generated
                },
            ],
            "Deployment" => vec![own, numbered("ReplicaSet"), generated],
            "DaemonSet" | "Job" | "ReplicaSet" => vec![own, generated],
            _ => vec![own, unnamed("Pod")],
        }
    }
}
