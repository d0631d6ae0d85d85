//! `helm template`.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::stage::{STAGE, Stage};
use super::{Failure, Renderer, branches};
use crate::gitops::doubt::Doubt;
use crate::gitops::gap;
use crate::gitops::install::{Install, Setting};
use crate::gitops::release::{Release, Syntax};
use crate::gitops::template::data;
use crate::gitops::values::Layer;
use crate::manifest::names;
use crate::manifest::version::Version;
use crate::source::{FileSystem, Sources, Span};
use crate::yaml::{emit, is_placeholder};

/// In a cluster a chart also sees each built-in API with its kind. From `kubectl api-resources`.
const BUILT_IN_KINDS: [(&str, &str); 12] = [
    (
        "v1",
        "ConfigMap Namespace PersistentVolumeClaim Pod Secret Service ServiceAccount",
    ),
    (
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingWebhookConfiguration",
    ),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ("apiregistration.k8s.io/v1", "APIService"),
    ("apps/v1", "DaemonSet Deployment ReplicaSet StatefulSet"),
    ("autoscaling/v2", "HorizontalPodAutoscaler"),
    ("batch/v1", "CronJob Job"),
    ("networking.k8s.io/v1", "Ingress IngressClass NetworkPolicy"),
    ("policy/v1", "PodDisruptionBudget"),
    (
        "rbac.authorization.k8s.io/v1",
        "ClusterRole ClusterRoleBinding Role RoleBinding",
    ),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("storage.k8s.io/v1", "CSIDriver StorageClass"),
];

/// What a chart can learn of its cluster.
pub(crate) struct Capabilities<'a> {
    /// Nothing, if none is stated.
    pub version: Option<Version>,
    /// Each as `group/version/Kind`.
    pub apis: &'a BTreeSet<String>,
    /// For a release that names none.
    pub namespace: &'a str,
}

/// Helm takes these as arguments, and kustomize hands them on unchecked.
pub(super) fn check_names(release: &Release) -> Result<(), Failure> {
    let mut names = [Some(release.name.as_str()), release.namespace.as_deref()]
        .into_iter()
        .flatten();
    match names
        .find(|name| name.starts_with('-') || !(names::is_subdomain(name) || is_placeholder(name)))
    {
        Some(name) => Err(failed(format!(
            "`{name}` is no name for a release or a namespace"
        ))),
        None => Ok(()),
    }
}

fn failed(output: String) -> Failure {
    Failure::Failed {
        program: "helm",
        output,
    }
}

impl Renderer {
    /// What the chart prints, and why that may not be what it deploys.
    pub(crate) fn helm(
        &self,
        fs: &FileSystem,
        sources: &Sources,
        folder: &Path,
        install: &Install,
        cluster: &Capabilities<'_>,
    ) -> Result<(String, Option<Doubt>), Failure> {
        let release = &install.release;
        check_names(release)?;
        let chart = self.chart(fs, folder)?;
        let mut stage = Stage::default();
        stage.put_all(Path::new("chart"), &chart.files);
        let version = release.version.or(cluster.version);
        let namespace = install
            .namespace()
            .map_or(cluster.namespace, |namespace| namespace.as_str());
        // A chart's tests are no part of what is deployed.
        let mut options = vec![
            "--skip-tests".to_owned(),
            format!("--kube-version={}.0", version.unwrap_or(Version::DEFAULT)),
            format!("--namespace={namespace}"),
        ];
        // Helm would download a schema that another refers to, and a placeholder fits none.
        options.extend(
            chart
                .has_schema
                .then(|| "--skip-schema-validation".to_owned()),
        );
        options.extend(values(sources, install, &mut stage)?);
        let apis = if chart.reads_apis {
            all_apis(cluster.apis.iter().chain(&release.apis))
        } else {
            BTreeSet::new()
        };
        let run = |apis: &BTreeSet<String>| {
            let mut arguments = vec!["template".to_owned()];
            arguments.extend_from_slice(&options);
            arguments.extend(apis.iter().map(|api| format!("--api-versions={api}")));
            arguments.extend([
                "--".to_owned(),
                release_name(&release.name).to_owned(),
                format!("{STAGE}/chart"),
            ]);
            self.run("helm", &[self.tool("helm")?], &arguments, &stage)
        };
        let output = match run(&apis) {
            Ok(text) if chart.is_placed_by_lookup => return Ok((text, Some(Doubt::LOOKUP))),
            Ok(text) => {
                let is_open = chart.is_placed_by_any(&branches::unknown_values(install, sources));
                return Ok((text, is_open.then_some(Doubt::OPEN_SWITCH)));
            }
            Err(Failure::Failed {
                program: "helm",
                output,
            }) if output.contains("Error") => output,
            Err(other) => return Err(other),
        };
        if version.is_none() && output.contains("chart requires kubeVersion") {
            return Err(Failure::unavailable(gap::NEEDS_A_VERSION));
        }
        let asked_for = chart.apis_asked_for();
        let lacking: Vec<_> = asked_for
            .difference(&apis)
            .filter(|api| api.contains('.') && !api.contains("k8s.io/v1beta"))
            .collect();
        if !lacking.is_empty()
            && run(&apis
                .iter()
                .chain(lacking.iter().copied())
                .cloned()
                .collect())
            .is_ok()
        {
            let named = lacking.iter().find(|api| {
                api.split('/')
                    .any(|part| part.len() > 8 && output.contains(part))
            });
            return Err(Failure::Unavailable(gap::lacks_api(
                named.unwrap_or(&lacking[0]),
            )));
        }
        if install.is_incomplete || install.has_placeholder(sources) {
            return Err(Failure::unavailable(gap::VALUES_UNKNOWN));
        }
        if chart.may_fail_by_lookup(&output) {
            return Err(Failure::unavailable(gap::NEEDS_A_LOOKUP));
        }
        Err(failed(output))
    }
}

/// With and without the kind.
fn all_apis<'a>(custom: impl Iterator<Item = &'a String>) -> BTreeSet<String> {
    let built_in = BUILT_IN_KINDS
        .iter()
        .flat_map(|(api, kinds)| kinds.split(' ').map(move |kind| format!("{api}/{kind}")));
    let mut all = BTreeSet::new();
    for api in built_in.chain(custom.cloned()) {
        let with_kind = api
            .rsplit_once('/')
            .filter(|(_, kind)| kind.starts_with(char::is_uppercase));
        all.extend(with_kind.map(|(group_version, _)| group_version.to_owned()));
        all.insert(api);
    }
    all
}

/// Puts the values on the stage, and returns the options that name them.
fn values(sources: &Sources, install: &Install, stage: &mut Stage) -> Result<Vec<String>, Failure> {
    let unreadable = |span: Span| {
        failed(format!(
            "the values in {} are not valid YAML",
            sources[span.file].name
        ))
    };
    let read = |layer: &Layer| {
        layer
            .read(sources, |values| values.to_json())
            .ok_or_else(|| unreadable(layer.node))
    };
    if install.replaces_defaults {
        let mut defaults = json!({});
        for layer in &install.defaults {
            data::merge(
                &mut defaults,
                &Some(read(layer)?)
                    .filter(Value::is_object)
                    .unwrap_or(json!({})),
            );
        }
        stage.put("chart/values.yaml", defaults.to_string());
    }
    let mut layers = install
        .values
        .iter()
        .map(read)
        .collect::<Result<Vec<_>, _>>()?;
    for (place, text) in install.decoded.iter().rev() {
        layers.insert(
            *place,
            emit::from_text(text).map_err(|_| unreadable(text.span))?,
        );
    }
    let mut options = Vec::new();
    for (place, layer) in layers
        .iter()
        .enumerate()
        .filter(|(_, layer)| !layer.is_null())
    {
        stage.put(format!("values-{place}.yaml"), layer.to_string());
        options.push(format!("--values={STAGE}/values-{place}.yaml"));
    }
    for (
        place,
        Setting {
            name,
            value,
            syntax,
        },
    ) in install.settings.iter().enumerate()
    {
        // After one of these, helm would take the rest for the name of a file to read.
        if name.contains(['=', ',']) {
            return Err(failed(format!("`{name}` is no name of a value")));
        }
        if install.settings[place + 1..]
            .iter()
            .any(|later| later.name == *name)
        {
            continue;
        }
        if *syntax == Syntax::Typed && has_a_type(value) {
            options.push(format!("--set={name}={value}"));
            continue;
        }
        // In a file, other users cannot see it among the processes.
        let text = if *syntax == Syntax::Typed {
            value.replace("\\,", ",")
        } else {
            value.to_string()
        };
        stage.put(format!("value-{place}"), text);
        options.push(format!("--set-file={name}={STAGE}/value-{place}"));
    }
    Ok(options)
}

/// Whether `--set` reads it as anything but a string.
fn has_a_type(value: &str) -> bool {
    let is_list = value.starts_with('{') && value.ends_with('}') && !value.starts_with("{{");
    is_list
        || value.parse::<i64>().is_ok()
        || ["true", "false", "null"].contains(&value.to_lowercase().as_str())
}

/// Helm allows 53 characters.
fn release_name(name: &str) -> &str {
    if is_placeholder(name) {
        "release"
    } else {
        name.get(..53).unwrap_or(name).trim_end_matches(['-', '.'])
    }
}
