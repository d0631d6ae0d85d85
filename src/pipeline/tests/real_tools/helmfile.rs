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
    let environments = format!(
        "values: [{{pool: default, optional: {{enabled: false}}}}]\nenvironments:\n  live:\n    values: {values}\n"
    );
    case.add("environments.yaml", environments.as_str());
    let mut text =
        one_of(rng, &[&environments, "bases: [environments.yaml]\n"]).to_owned() + "---\n";
    if rng.usize(..4) == 0 {
        text += "releases: [{name: early, chart: ./chart, namespace: early}]\n---\n";
    }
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
        let mut helmfile = Command::new("helmfile");
        helmfile.args([
            "--environment",
            "live",
            "template",
            "--skip-deps",
            "--skip-refresh",
        ]);
        case(&mut rng).compare("helmfile.yaml.gotmpl", &mut helmfile);
    }
}
