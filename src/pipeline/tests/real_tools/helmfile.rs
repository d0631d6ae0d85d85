//! Against `helmfile template`, with a chart that prints all of its values.

use std::process::Command;

use fastrand::Rng;

use super::{Case, one_of, seeds, some_of};

const TEMPLATE: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
spec: {{ toJson .Values }}
";

const TEMPLATED_VALUES: &str = "\
nodeSelector:
  pool: {{ .Values.pool | upper }}
  stage: {{ .Environment.Name }}-{{ .Release.Name }}
size: {{ .Values | get \"sizes.web\" \"small\" }}
{{- with .Values | getOrNil \"extra\" }}
extra: {{- toYaml . | nindent 2 }}
{{- end }}
note: {{ tpl (readFile \"note.txt\") . | quote }}
";

fn release(rng: &mut Rng, name: &str) -> String {
    let mut values = vec![
        "values/a.yaml",
        "values/b.yaml.gotmpl",
        "{nodeSelector: {pool: inline, disk: null}}",
        "'values/{{`{{ .Release.Name }}`}}.yaml'",
    ];
    rng.shuffle(&mut values);
    values.truncate(rng.usize(..=values.len()));
    let values = format!("    values: [{}]", values.join(", "));
    let switch = one_of(
        rng,
        &[
            "",
            "",
            "    condition: optional.enabled",
            "    installed: {{ .Values.optional.enabled }}",
        ],
    );
    let fields = [
        &values,
        switch,
        "    inherit: [{template: common}]",
        "    set: [{name: nodeSelector.pool, value: set}, {name: count, value: 3}, {name: list, values: [a, b]}]",
        "    setString: [{name: text, value: 4}]",
        "    valuesTemplate: [{nodeSelector: {shared: own, early: own}}]",
        "    setTemplate: [{name: count, value: 2}]",
    ];
    format!(
        "  - name: {name}\n    chart: ./chart\n    namespace: {{{{ .Values.namespace }}}}\n{}",
        some_of(rng, &fields)
    )
}

fn case(rng: &mut Rng) -> Case {
    let mut case = Case::default();
    case.add(
        "chart/Chart.yaml",
        "{apiVersion: v2, name: chart, version: 1.0.0}",
    );
    case.add("chart/values.yaml", "nodeSelector: {disk: ssd}");
    case.add("chart/templates/all.yaml", TEMPLATE);
    case.add(
        "values/a.yaml",
        "nodeSelector: {pool: a, zone: a}\nlist: [1]",
    );
    case.add("values/b.yaml.gotmpl", TEMPLATED_VALUES);
    case.add("values/note.txt", "for {{ .Values.namespace }}");
    case.add(
        "values/common.yaml",
        "nodeSelector: {pool: common, shared: here}",
    );
    for name in ["web", "api", "early"] {
        case.add(
            &format!("values/{name}.yaml"),
            format!("nodeSelector: {{pool: {name}}}"),
        );
    }
    let settings = [
        "pool: live",
        "sizes: {web: large}",
        "extra: {a: [1, {b: c}]}",
        "optional: {enabled: true}",
    ];
    case.add(
        "live.yaml",
        format!("namespace: shop\n{}", some_of(rng, &settings)),
    );
    case.add(
        "derived.yaml.gotmpl",
        "namespace: {{ .Environment.Name }}-space",
    );
    let values = one_of(
        rng,
        &[
            "[live.yaml]",
            "[live.yaml, {pool: inline}]",
            "[{pool: inline}, live.yaml, derived.yaml.gotmpl]",
        ],
    );
    let strategy = one_of(rng, &["override", "fallback"]);
    let environments = format!(
        "values: [{{pool: default, optional: {{enabled: false}}}}]\nenvironments:\n  live:\n    \
         mergeStrategy: {strategy}\n    values: {values}\n"
    );
    case.add("environments.yaml", environments.as_str());
    let mut text =
        one_of(rng, &[&environments, "bases: [environments.yaml]\n"]).to_owned() + "---\n";
    if rng.usize(..4) == 0 {
        text += "releases: [{name: early, chart: ./chart, namespace: early}]\n---\n";
    }
    text += one_of(rng, &["", "", "defaultInherit: common\n"]);
    text += "templates:\n  common:\n    values: [values/common.yaml]\n    set: [{name: count, value: 1}]\n";
    text += &format!(
        "releases:\n  - {{name: always, chart: ./chart, namespace: plain}}\n{}{}",
        release(rng, "web"),
        release(rng, "api")
    );
    case.add("helmfile.yaml.gotmpl", text);
    case
}

#[test]
#[ignore = "needs helmfile and helm"]
fn a_helmfile_deploys_what_helmfile_renders() {
    for mut rng in seeds() {
        let mut helmfile = helmfile_template();
        helmfile.args(["--environment", "live"]);
        case(&mut rng).compare("helmfile.yaml.gotmpl", &mut helmfile);
    }
}

#[test]
#[ignore = "needs helmfile and helm"]
fn nested_helmfiles_deploy_what_helmfile_renders() {
    let release = |name| {
        format!(
            "values: [{{pool: own}}]\n---\nreleases: [{{name: {name}, chart: ./chart, namespace: a, values: [{{pool: {{{{ .Values.pool }}}} }}]}}]\n"
        )
    };
    let mut case = case(&mut Rng::with_seed(0));
    case.add(
        "helmfile.yaml.gotmpl",
        "environments: {live: {}}\n---\nhelmfiles: [{path: a.yaml.gotmpl, values: [{pool: given}]}, other.yaml.gotmpl]",
    );
    case.add(
        "a.yaml.gotmpl",
        release("a") + "helmfiles: [b.yaml.gotmpl, {path: c.yaml.gotmpl, values: [{other: 1}]}]",
    );
    case.add("b.yaml.gotmpl", release("b"));
    case.add("c.yaml.gotmpl", release("c"));
    case.add(
        "other.yaml.gotmpl",
        format!("environments: {{test: {{}}}}\n{}", release("other")),
    );
    let mut helmfile = helmfile_template();
    helmfile.args(["--environment", "live"]);
    case.compare("helmfile.yaml.gotmpl", &mut helmfile);
}

fn helmfile_template() -> Command {
    let mut helmfile = Command::new("helmfile");
    helmfile.args(["template", "--skip-deps", "--skip-refresh"]);
    helmfile
}

#[test]
#[ignore = "needs helmfile and helm"]
fn functions_give_what_helmfile_gives() {
    let mut values = String::from(
        r#"{{- $m := dict "gone" 1 }}
{{- range $key := list "a" "b" }}{{ $_ := set $m $key (upper $key) }}{{ end }}
{{- $_ := unset $m "gone" }}{{ $_ := merge $m (dict "a" 0 "c" "C") }}
changed: {{ toJson $m }}
included: {{ include "outer" "x" | quote }}
called: {{ template "inner" "y" }}
got: {{ sprigGet $m "b" }}
parts: {{ splitn "-" 2 "a-b-c" | toJson }}
found: {{ regexFindAll "[0-9]+" "1a22b333" 2 | toJson }}
replaced: {{ regexReplaceAllLiteral "a(b)" "xab" "${1}" | quote }}
indexed: [{{ index "a" }}, {{ index $m "b" }}]
sums: [{{ addf 0.1 0.2 }}, {{ subf 1 0.9 }}, {{ mulf 0.7 3 1024 }}, {{ divf 1 8 }}]
rounded: [{{ floor 1.5 }}, {{ ceil 1.5 }}]
types: [{{ typeOf "a" }}, {{ typeIs "bool" true }}, {{ typeOf $m | quote }}, {{ deepEqual (list 1) (list 1) }}]
versions:
"#,
    );
    for range in [
        ">=1.25",
        ">=1.25-0",
        "<1.30.2",
        "~1.30",
        "^1.2.3",
        "1.30.x",
        "1.30",
        "!=1.30.2",
        ">1.30",
        "<=1.30",
        ">= 1.20, < 1.31",
        "<1.0 || >=v2",
        ">=1.30.2-rc.1",
        "*",
    ] {
        for version in ["1.30.2", "v1.31.0", "1.24", "2.0.0", "1.30.2-gke.1"] {
            values +=
                &format!("  '{range} {version}': {{{{ semverCompare {range:?} {version:?} }}}}\n");
        }
    }
    let mut case = case(&mut Rng::with_seed(0));
    case.add("all.yaml.gotmpl", values);
    case.add(
        "_helpers.tpl",
        r#"{{ define "inner" }}in-{{ . }}{{ end }}{{ define "outer" }}out-{{ include "inner" . }}{{ end }}"#,
    );
    case.add(
        "helmfile.yaml.gotmpl",
        "releases: [{name: web, chart: ./chart, namespace: a, values: [all.yaml.gotmpl]}]",
    );
    case.compare("helmfile.yaml.gotmpl", &mut helmfile_template());
}

#[test]
#[ignore = "needs helmfile, helm and kustomize"]
fn a_folder_in_place_of_a_chart_deploys_what_helmfile_renders() {
    let deployment = |metadata| {
        format!(
            "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{{metadata}}}\nspec: {{replicas: 1}}\n"
        )
    };
    let mut case = Case::default();
    case.add("overlay/kustomization.yaml", "resources: [a.yaml]");
    case.add("overlay/a.yaml", deployment("name: a, namespace: own"));
    case.add("plain/b.yaml", deployment("name: b"));
    case.add("plain/below/c.yml", deployment("name: c"));
    case.add(
        "plain/d.json",
        r#"{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "d"}}"#,
    );
    case.add(
        "helmfile.yaml",
        "releases:\n- {name: a, chart: ./overlay, namespace: shop}\n- {name: b, chart: ./plain, namespace: shop}\n",
    );
    case.compare("helmfile.yaml", &mut helmfile_template());
}
