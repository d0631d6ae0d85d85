//! Hover, completion, definition and code actions.

use serde_json::Value;

use super::editor::text;
use super::{POOLS, editing, project, selecting};
use crate::support::{Folder, deployment};

/// Each item as "label (detail)", at the `|` in these lines of a pod spec.
fn offered(folder: &Folder, name: &str, pod_spec: &str) -> Vec<String> {
    let marked = deployment("web", 1, pod_spec);
    let before = marked.split('|').next().unwrap();
    let line = before.matches('\n').count() as u32;
    let character = before.rsplit('\n').next().unwrap().len() as u32;
    folder.write(name, deployment("web", 1, ""));
    let mut editor = editing(folder, &[name]);
    editor.replace(name, &marked.replace('|', ""));
    let items = editor.ask_at("completion", name, line, character);
    let described = |item: &Value| match item["detail"].as_str() {
        Some(detail) => format!("{} ({detail})", text(&item["label"])),
        None => text(&item["label"]),
    };
    items
        .as_array()
        .into_iter()
        .flatten()
        .map(described)
        .collect()
}

#[test]
fn completion_offers_what_the_cluster_has() {
    let class =
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}";
    let folder = project(&[("class.yaml", class)]);
    let terms = "affinity:\n  nodeAffinity:\n    requiredDuringSchedulingIgnoredDuringExecution:\n      \
                 nodeSelectorTerms:\n      - matchExpressions:\n        - ";
    let limits = "containers:\n- name: app\n  resources:\n    limits:\n      nv|";
    for (pod_spec, wanted) in [
        ("nodeSelector:\n  dis|", "disktype (4 nodes)"),
        ("nodeSelector: {disktype: \"|", "ssd (3 nodes)"),
        (&format!("{terms}key: |"), "disktype (4 nodes)"),
        (
            &format!("{terms}{{key: disktype, values: [|"),
            "nvme (1 node)",
        ),
        (
            "topologySpreadConstraints:\n- topologyKey: |",
            "kubernetes.io/hostname (4 nodes)",
        ),
        ("tolerations:\n- key: |", "dedicated (1 node)"),
        ("tolerations:\n- |", "dedicated=ml:NoSchedule (1 node)"),
        (limits, "nvidia.com/gpu (1 node)"),
        ("priorityClassName: |", "high"),
    ] {
        let items = offered(&folder, "web.yaml", pod_spec);
        assert!(
            items.iter().any(|item| item == wanted),
            "{pod_spec}: {items:?}"
        );
    }
    assert!(offered(&folder, "web.yaml", "hostname: |").is_empty());
}

#[test]
fn completion_takes_the_files_own_cluster() {
    let config = "clusters:\n  a: {nodes: nodes.yaml, paths: ['a/**']}\n  b: {nodes: b.yaml, paths: ['b/**']}\n";
    let other = POOLS.replace("ssd", "hdd");
    let folder = project(&[("podlint.yaml", config), ("b.yaml", &other)]);
    let values = |name| offered(&folder, name, "nodeSelector: {disktype: |");
    assert_eq!(values("a/web.yaml"), ["nvme (1 node)", "ssd (3 nodes)"]);
    assert_eq!(values("b/web.yaml"), ["hdd (3 nodes)", "nvme (1 node)"]);
}

#[test]
fn hover_says_where_it_fits_and_what_keeps_it_from_the_rest() {
    let folder = project(&[("web.yaml", &selecting("ssd"))]);
    let mut editor = editing(&folder, &["web.yaml"]);
    let on_name = editor.ask_at("hover", "web.yaml", 4, 9);
    let on_selector = editor.ask_at("hover", "web.yaml", 12, 10);
    assert_eq!(on_name["contents"], on_selector["contents"]);
    insta::assert_snapshot!(text(&on_name["contents"]["value"]));
    assert_eq!(editor.ask_at("hover", "web.yaml", 1, 3), Value::Null);
}

#[test]
fn a_label_leads_to_the_pool_that_declares_it() {
    let folder = project(&[("web.yaml", &selecting("nvme"))]);
    let mut editor = editing(&folder, &["web.yaml"]);
    let places = editor.ask_at("definition", "web.yaml", 12, 32);
    assert_eq!(places.as_array().unwrap().len(), 1);
    assert_eq!(places[0]["uri"], editor.uri("nodes.yaml"));
    assert_eq!(places[0]["range"]["start"]["line"], 9);
}

/// The text must be ASCII.
fn applied(old: &str, action: &Value, uri: &str) -> String {
    let offset = |position: &Value| {
        let number = |name: &str| position[name].as_u64().unwrap() as usize;
        let lines = old.split_inclusive('\n').take(number("line"));
        lines.map(str::len).sum::<usize>() + number("character")
    };
    let mut edits = action["edit"]["changes"][uri].as_array().unwrap().clone();
    edits.sort_by_key(|edit| offset(&edit["range"]["start"]));
    let mut new = old.to_owned();
    for edit in edits.iter().rev() {
        let range = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
        new.replace_range(range, &text(&edit["newText"]));
    }
    new
}

#[test]
fn each_action_clears_its_finding() {
    let repeated = "nodeSelector:\n  disktype: ssd\n  disktype: ssd";
    let number = "containers: [{name: app, image: app, env: [{name: A, value: 1}]}]";
    for (old, line, wanted) in [
        (deployment("web", 1, number), 12, "Change to \"1\""),
        (
            deployment("web", 1, repeated),
            14,
            "Remove the repeated key",
        ),
        (
            deployment("web", 1, "nodeselector: {disktype: ssd}").replace('\n', "\r\n"),
            12,
            "Rename to `nodeSelector`",
        ),
    ] {
        let folder = project(&[("web.yaml", &old)]);
        let mut editor = editing(&folder, &["web.yaml"]);
        assert_eq!(editor.problems("web.yaml").len(), 1);
        let actions = editor.ask_at("codeAction", "web.yaml", line, 0);
        let actions = actions.as_array().unwrap();
        let titles: Vec<_> = actions.iter().map(|own| text(&own["title"])).collect();
        assert!(
            titles.len() == 2 && titles[0].starts_with(wanted) && titles[1].starts_with("Ignore"),
            "{wanted}: {titles:?}"
        );
        for action in actions {
            let new = applied(&old, action, &editor.uri("web.yaml"));
            editor.replace("web.yaml", &new);
            assert!(editor.problems("web.yaml").is_empty(), "{new}");
        }
    }
}
