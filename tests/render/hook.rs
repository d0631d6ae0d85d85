//! A commit's file that is no manifest still shows what it breaks.

use crate::gitops_support::{HDD, flux_kustomization, helm_release, repo, with_nodes};
use crate::support::{Folder, deployment};
use crate::{rendered, with_chart};

fn assert_found_by(file: &str, folder: &Folder) {
    let all = rendered(folder);
    assert!(
        matches!(&all[..], [only] if only.starts_with("error")),
        "{all:?}"
    );
    let changed = |file| folder.findings(&with_nodes(&["--render", "--changed", file]));
    assert_eq!(changed(file), all, "{file}");
    folder.write("notes.txt", "");
    assert!(changed("notes.txt").is_empty());
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_file_that_a_helmfiles_template_reads() {
    let helper = format!("{{{{ define \"disk\" }}}}{HDD}{{{{ end }}}}");
    for (file, text, values) in [
        ("_helpers.tpl", helper.as_str(), "{{ include \"disk\" . }}"),
        ("disk.txt", HDD, "{{ readFile \"disk.txt\" }}"),
    ] {
        let folder = with_chart(&[
            (
                "helmfile.yaml",
                "releases: [{name: web, chart: ./web, values: [a.yaml.gotmpl]}]",
            ),
            ("a.yaml.gotmpl", values),
            (file, text),
        ]);
        assert_found_by(file, &folder);
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_file_that_a_replacement_takes_its_value_from() {
    let kustomization = "resources: [web.yaml]\nconfigMapGenerator: [{name: site, envs: [site.env]}]\n\
        replacements:\n- source: {kind: ConfigMap, name: site, fieldPath: data.DISK}\n  \
        targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.nodeSelector.disktype]}]";
    let folder = repo(&[
        ("app/kustomization.yaml", kustomization),
        (
            "app/web.yaml",
            &deployment("web", 1, "nodeSelector: {disktype: ssd}"),
        ),
        ("app/site.env", "DISK=hdd"),
    ]);
    assert_found_by("app/site.env", &folder);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_sourceignore() {
    let folder = repo(&[
        ("sync.yaml", &flux_kustomization("apps", "path: apps")),
        ("apps/web.yaml", &deployment("web", 1, HDD)),
        ("apps/.sourceignore", "other.yaml"),
    ]);
    assert_found_by("apps/.sourceignore", &folder);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_file_that_a_chart_links_to() {
    let release = helm_release(
        "web",
        "chart: {spec: {chart: web, sourceRef: {kind: GitRepository}}}",
    );
    let folder = with_chart(&[
        ("release.yaml", &release),
        ("shared/api.tpl", &deployment("api", 1, HDD)),
    ]);
    std::os::unix::fs::symlink(
        "../../shared/api.tpl",
        folder.path("web/templates/api.yaml"),
    )
    .unwrap();
    assert_found_by("shared/api.tpl", &folder);
}
