//! `--since`: what a change brings, cures and does to each workload.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::gitops_support::{HDD, helm_release};
use crate::support::{Folder, NODES, deployment};

const SINCE: [&str; 2] = ["--since", "main"];

fn committed(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(
        &[
            &[("podlint.yaml", "nodes: nodes.yaml"), ("nodes.yaml", NODES)],
            files,
        ]
        .concat(),
    );
    folder.commit();
    folder
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

/// Writes pools and workloads anew, each workload to any of three files.
fn write_at_random(folder: &Folder, rng: &mut Rng) {
    let pool = |name| {
        format!(
            "- {{name: {name}, count: 9, labels: {{disktype: {}}}, allocatable: {{cpu: {}}}}}\n",
            ["ssd", "hdd"][rng.usize(..2)],
            rng.usize(1..4) * 4
        )
    };
    folder.write(
        "nodes.yaml",
        format!("pools:\n{}", ["a", "b"].map(pool).concat()),
    );
    let mut files = [String::new(), String::new(), String::new()];
    for name in ["web", "api", "job", "db"] {
        let spec = [
            "",
            HDD,
            "nodeSelector: {disktype: ssd}",
            "nodeSelector: {disktype: tape}",
            "resources: {requests: {cpu: 6}}",
        ][rng.usize(..5)];
        if rng.usize(..5) > 0 {
            files[rng.usize(..3)] += &format!("---\n{}", deployment(name, 1, spec));
        }
    }
    for (place, text) in files.iter().enumerate() {
        let name = format!("apps/{place}/all.yaml");
        folder.write(&name, text);
        if text.is_empty() {
            fs::remove_dir_all(folder.path(&name).parent().unwrap()).unwrap();
        }
    }
}

/// Each finding by its rule, its workload and the text at fault.
fn faults(folder: &Folder, report: &Value) -> BTreeSet<String> {
    let fault = |finding: &Value| {
        let text = folder.read(finding["file"].as_str().unwrap());
        let line = text
            .lines()
            .nth(finding["line"].as_u64().unwrap() as usize - 1)
            .unwrap();
        format!("{} {} {line}", finding["rule"], finding["object"]["name"])
    };
    items(&report["findings"]).map(fault).collect()
}

#[test]
fn it_equals_the_difference_of_two_full_runs() {
    let folder = committed(&[]);
    let mut rng = Rng::with_seed(1);
    let mut before = folder.report(&["--list-nodes"]);
    let mut old_faults = BTreeSet::new();
    let mut brought = 0;
    for _ in 0..40 {
        write_at_random(&folder, &mut rng);
        let after = folder.report(&["--list-nodes"]);
        let since = folder.report(&SINCE);
        let new_faults = faults(&folder, &after);
        assert_eq!(faults(&folder, &since), &new_faults - &old_faults);
        assert_eq!(
            items(&since["cured"]).count(),
            (&old_faults - &new_faults).len()
        );

        let mut sides = BTreeMap::<_, [&Value; 2]>::new();
        for (side, report) in [&before, &after].into_iter().enumerate() {
            items(&report["workloads"]).for_each(|workload| {
                sides
                    .entry(workload["name"].to_string())
                    .or_insert([&Value::Null; 2])[side] = workload
            });
        }
        let only_in = |own: &Value, other: &Value| {
            let pools =
                |workload: &Value| workload["nodes"].as_array().cloned().unwrap_or_default();
            Vec::from_iter(
                pools(own)
                    .into_iter()
                    .filter(|pool| !pools(other).contains(pool)),
            )
        };
        let differing = sides.values().filter(|[old, new]| {
            (&old["verdict"], &old["nodes"]) != (&new["verdict"], &new["nodes"])
        });
        let expected: Vec<_> = differing
            .map(|[old, new]| {
                json!([
                    old["verdict"],
                    new["verdict"],
                    only_in(old, new),
                    only_in(new, old)
                ])
            })
            .collect();
        let changes: Vec<_> = items(&since["changes"])
            .map(|own| json!([own["before"], own["after"], own["lost"], own["gained"]]))
            .collect();
        assert_eq!(changes, expected);

        brought += items(&since["findings"]).count();
        folder.commit();
        (before, old_faults) = (after, new_faults);
    }
    assert!(brought > 20);
}

#[test]
fn a_finding_that_grows_more_severe_is_new() {
    let patched = "resources: [web.yaml]\nreplicas: [{name: web, count: 2}]";
    let folder = committed(&[
        ("web.yaml", &deployment("web", 1, HDD)),
        ("kustomization.yaml", patched),
    ]);
    folder.write("kustomization.yaml", "resources: [web.yaml]");
    assert_eq!(
        folder.findings(&SINCE),
        ["error unsatisfiable-selector web.yaml:13"]
    );
}

#[test]
fn only_what_newly_goes_unchecked_fails_the_gate() {
    let release = |name| helm_release(name, "chartRef: {kind: OCIRepository, name: elsewhere}");
    let folder = committed(&[
        ("old.yaml", &release("old")),
        ("web.yaml", &deployment("web", 1, "")),
    ]);
    let gate = [&SINCE[..], &["--fail-on-unchecked"]].concat();
    fs::rename(folder.path("old.yaml"), folder.path("moved.yaml")).unwrap();
    assert_eq!(folder.run(&gate).code, 0);
    folder.write("web.yaml", release("web"));
    assert_eq!(folder.run(&gate).code, 1);
    assert_eq!(folder.report(&SINCE)["changes"][0]["after"], "unknown");
}

#[test]
fn the_change_that_adopts_podlint_brings_nothing() {
    let folder = Folder::with(&[("web.yaml", &deployment("web", 1, HDD))]);
    folder.commit();
    folder.write("nodes.yaml", NODES);
    for more in [&["--nodes", "nodes.yaml"][..], &[]] {
        let run = folder.run(&[&SINCE, more].concat());
        assert!(
            run.code == 0
                && run.stdout.contains("1 from before")
                && run.stdout.contains("judged with today's"),
            "{}{}",
            run.stdout,
            run.stderr
        );
        folder.write("podlint.yaml", "nodes: nodes.yaml");
    }
}

#[test]
fn new_and_deleted_paths_and_a_piped_inventory_may_be_named() {
    let folder = committed(&[("old/web.yaml", &deployment("web", 1, ""))]);
    fs::remove_dir_all(folder.path("old")).unwrap();
    folder.write("new/api.yaml", deployment("api", 1, HDD));
    let report = folder
        .pipe(
            &[
                &SINCE[..],
                &[
                    "old/web.yaml",
                    "new/api.yaml",
                    "--nodes",
                    "-",
                    "--format",
                    "json",
                ],
            ]
            .concat(),
            NODES,
        )
        .json();
    let changes: Vec<_> = items(&report["changes"])
        .map(|own| json!([own["name"], own["before"], own["after"]]))
        .collect();
    assert_eq!(
        changes,
        [
            json!(["api", null, "unschedulable"]),
            json!(["web", "fits", null])
        ]
    );
}

#[test]
#[cfg(unix)]
fn a_link_leads_where_it_did_in_the_revision() {
    let link = |folder: &Folder, target: &str| {
        let _ = fs::remove_file(folder.path("web.yaml"));
        std::os::unix::fs::symlink(target, folder.path("web.yaml")).unwrap();
    };
    let folder = committed(&[
        ("a.txt", &deployment("web", 1, "")),
        ("b.txt", &deployment("web", 1, HDD)),
    ]);
    link(&folder, "a.txt");
    folder.commit();
    link(&folder, "b.txt");
    assert_eq!(folder.findings(&SINCE).len(), 1);
    link(&folder, "a.txt");
    folder.write("a.txt", folder.read("b.txt"));
    assert_eq!(folder.findings(&SINCE).len(), 1);
}

#[test]
fn what_git_cannot_answer_is_exit_2_with_the_cure() {
    let origin = committed(&[]);
    origin.commit();
    let clone = Folder::with(&[]);
    clone.git(&[
        "clone",
        "--depth=1",
        &format!("file://{}", origin.root().display()),
        ".",
    ]);
    for (folder, args, cure) in [
        (
            &Folder::with(&[]),
            &["--since", "main"][..],
            "Run it in a checkout",
        ),
        (&origin, &["--since=--output=out"], "Fetch it first"),
        (&origin, &["--since", "main", "-"], "Name the folder"),
        (&clone, &["--since", "HEAD~1"], "--unshallow"),
    ] {
        let run = folder.pipe(args, "kind: Pod");
        assert!(run.code == 2 && run.stderr.contains(cure), "{}", run.stderr);
    }
}

#[test]
fn the_hook_sees_what_a_deletion_breaks() {
    let class = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1}";
    let nodes = format!("{NODES}priorityClasses: []\n");
    let folder = committed(&[
        ("nodes.yaml", &nodes),
        ("class.yaml", class),
        (
            "web.yaml",
            &deployment("web", 1, "priorityClassName: urgent"),
        ),
        ("old.yaml", &deployment("old", 1, HDD)),
    ]);
    let quiet = folder.run(&["--hook", "--"]);
    assert_eq!((quiet.code, quiet.stdout.as_str()), (0, ""));
    folder.git(&["rm", "class.yaml"]);
    assert_eq!(
        folder.findings(&["--hook"]),
        ["error missing-reference web.yaml:13"]
    );
    assert!(
        folder
            .findings(&["--changed", "class.yaml"])
            .contains(&"error missing-reference web.yaml:13".to_owned())
    );
}

#[test]
fn the_comment_has_the_verdict_the_changes_and_the_cures() {
    let pools = |label| {
        format!(
            "pools:\n- {{name: general, count: 3, labels: {{disktype: ssd}}}}\n- {{name: spot, count: 2, labels: {{disktype: {label}}}}}\n"
        )
    };
    let ssd = deployment("web", 1, "nodeSelector: {disktype: ssd}");
    let folder = committed(&[
        ("nodes.yaml", &pools("ssd")),
        ("web.yaml", &ssd),
        ("old.yaml", &deployment("old", 1, HDD)),
    ]);
    folder.write("nodes.yaml", pools("hdd"));
    folder.write(
        "new.yaml",
        deployment("new", 1, "nodeSelector: {disktype: nvme}")
            + &helm_release("cache", "chartRef: {kind: OCIRepository, name: cache}"),
    );
    insta::assert_snapshot!(
        folder
            .run(&[&SINCE[..], &["--format", "markdown"]].concat())
            .stdout
    );
}

#[test]
fn a_comment_keeps_text_inert_and_stays_within_the_limit() {
    let hostile = "@team #12 <b>|[a](https://x.example) www.x.example :tada: ` ``";
    let folder = committed(&[]);
    let many: String = (0..1500)
        .map(|place| {
            format!(
                "---\n{}",
                deployment(
                    &format!("app-{place}"),
                    1,
                    &format!("nodeSelector: {{a: {hostile:?}}}")
                )
            )
        })
        .collect();
    folder.write(
        "@team|.yaml",
        many.replacen("name: app-0", &format!("name: {hostile:?}"), 1),
    );
    let comment = folder
        .run(&[&SINCE[..], &["--format", "markdown"]].concat())
        .stdout;
    assert!(
        comment.chars().count() < 65_000 && comment.contains("more, which `--format json` lists")
    );
    for live in ["@team", " #12", "<b>", "](https:/", "www.x", ":tada:"] {
        assert!(!comment.contains(live), "{live}");
    }
    assert!(
        comment
            .lines()
            .filter(|line| line.starts_with('|'))
            .all(|row| row.matches('|').count() == 3)
    );
    assert_eq!(
        comment.matches("<details>").count(),
        comment.matches("</details>").count()
    );
}

#[test]
fn a_change_to_what_cannot_be_checked_is_not_called_harmless() {
    let release = |name: &str, version: &str| {
        format!(
            "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}}}\n\
             spec: {{chart: {{spec: {{chart: web, version: {version}}}}}}}\n"
        )
    };
    let folder = committed(&[
        ("web.yaml", &release("web", "1.0.0")),
        ("db.yaml", &release("db", "1.0.0")),
        ("api.yaml", &deployment("api", 1, "")),
    ]);
    let verdict = || {
        let run = folder.run(&["--since", "main", "--format", "markdown"]);
        assert_eq!(run.code, 0);
        run.stdout.lines().next().unwrap().to_owned()
    };
    folder.write("api.yaml", deployment("api", 2, ""));
    assert!(verdict().starts_with("### ✅"), "{}", verdict());
    folder.write("web.yaml", release("web", "2.0.0"));
    assert_eq!(
        verdict(),
        "### ⚠️ podlint: this change touches HelmRelease web, which went unchecked"
    );
}

#[test]
fn a_clone_may_lack_an_old_picture_but_no_old_manifest() {
    for (name, code) in [("logo.png", 0), ("old.yaml", 2)] {
        let folder = committed(&[(name, "old: 1")]);
        let id = folder.git(&["rev-parse", &format!("main:{name}")]);
        let (first, rest) = id.trim().split_at(2);
        fs::remove_file(folder.path(&format!(".git/objects/{first}/{rest}"))).unwrap();
        folder.write(name, "new: 22");
        let run = folder.run(&SINCE);
        assert_eq!(run.code, code, "{}", run.stderr);
        assert_eq!(run.stderr.contains("the clone lacks old.yaml"), code == 2);
    }
}

#[test]
fn naming_or_renaming_a_cluster_brings_nothing() {
    let stranded = deployment("web", 1, "nodeSelector: {disktype: tape}");
    let misspelt = deployment("api", 1, "nodeselector: {a: b}");
    let named = |name| format!("clusters: {{{name}: {{nodes: nodes.yaml, paths: ['**']}}}}");
    for old in ["nodes: nodes.yaml".to_owned(), named("old")] {
        let folder = committed(&[
            ("podlint.yaml", &old),
            ("web.yaml", &stranded),
            ("api.yaml", &misspelt),
        ]);
        folder.write("podlint.yaml", named("prod"));
        let report = folder.report(&SINCE);
        assert_eq!(report["findings"], json!([]), "{old}");
        assert_eq!(report["changes"], json!([]), "{old}");
    }
}

#[test]
fn an_operators_groups_are_told_apart_in_any_order() {
    let ray = |disktypes: [&str; 2]| {
        let group = |disktype| {
            format!(
                "  - {{replicas: 1, template: {{spec: {{nodeSelector: {{disktype: {disktype}}}, containers: [{{name: a, image: a}}]}}}}}}\n"
            )
        };
        format!(
            "apiVersion: ray.io/v1\nkind: RayCluster\nmetadata: {{name: ray}}\nspec:\n  workerGroupSpecs:\n{}",
            disktypes.map(group).concat()
        )
    };
    let folder = committed(&[("ray.yaml", &ray(["ssd", "tape"]))]);
    let why = folder.run(&["fit", "--why", "ray"]).stdout;
    assert!(
        why.contains("ray (spec.workerGroupSpecs[0].template) (ray.yaml:3)"),
        "{why}"
    );
    assert_eq!(why.matches("error[").count(), 1, "{why}");
    folder.write("ray.yaml", ray(["tape", "ssd"]));
    let report = folder.report(&SINCE);
    assert_eq!(report["changes"], json!([]));
    assert_eq!(report["findings"], json!([]));
    folder.write("ray.yaml", ray(["ssd", "ssd"]));
    let said = folder.run(&SINCE).stdout;
    assert!(
        said.contains("ray (spec.workerGroupSpecs[1].template) now fits"),
        "{said}"
    );
}

#[test]
fn the_hook_counts_what_a_deletion_breaks() {
    let hdd = "pools: [{name: old, count: 1, labels: {disktype: hdd}}]";
    let ssd = "pools: [{name: new, count: 1, labels: {disktype: ssd}}]";
    let folder = committed(&[
        ("podlint.yaml", "nodes: pools"),
        ("pools/a.yaml", hdd),
        ("pools/b.yaml", ssd),
        ("web.yaml", &deployment("web", 1, HDD)),
    ]);
    folder.git(&["rm", "pools/a.yaml"]);
    let said = folder.run(&["--hook"]).stdout;
    assert!(
        said.contains("1 error") && said.contains("1 workload"),
        "{said}"
    );
}

#[test]
fn a_named_path_that_was_moved_brings_nothing() {
    let stranded = deployment("web", 1, "nodeSelector: {disktype: tape}");
    for (old, new) in [("apps", "services"), ("apps/web.yaml", "apps/shop.yaml")] {
        let folder = committed(&[("apps/web.yaml", &stranded)]);
        folder.git(&["mv", old, new]);
        let report = folder.report(&["--since", "main", new]);
        assert_eq!(report["findings"], json!([]), "{new}");
        assert_eq!(report["changes"], json!([]), "{new}");
    }
}

#[test]
fn what_is_only_ignored_or_no_longer_checked_is_not_cured() {
    let stranded = "nodeSelector: {disktype: tape}";
    let ignored = deployment(
        "web",
        1,
        &format!("{stranded} # podlint: ignore[unsatisfiable-selector]"),
    );
    let mended = deployment("web", 1, "");
    for (name, text, cured) in [
        ("web.yaml", &*ignored, 0),
        ("podlint.yaml", "exclude: [nodes.yaml]", 0),
        ("web.yaml", &*mended, 1),
    ] {
        let folder = committed(&[("web.yaml", &deployment("web", 1, stranded))]);
        folder.write(name, text);
        assert_eq!(
            items(&folder.report(&SINCE)["cured"]).count(),
            cured,
            "{text}"
        );
    }
}
