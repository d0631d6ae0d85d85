//! Remote bases, paths in other repositories and a real OCI registry, all on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::gitops_support::{
    HDD, application, flux_kustomization, helm_release, object, repo, unchecked, with_nodes,
    workloads,
};
use crate::support::{Folder, deployment};
use crate::{CHART, error_at, rendered, report, with_chart};

/// A program that listens on a port of its own until it is dropped.
struct Daemon {
    child: Child,
    host: String,
}

impl Daemon {
    fn start(command: impl FnOnce(u16) -> Command) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let child = command(address.port())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let daemon = Self {
            child,
            host: address.to_string(),
        };
        let is_up = |_| {
            TcpStream::connect(address)
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(50)))
                .is_ok()
        };
        assert!((0..400).any(is_up), "nothing listens on {address}");
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn succeed(folder: &Folder, program: &str, args: &[&str]) -> String {
    let mut command = Command::new(program);
    let output = command
        .args(args)
        .current_dir(folder.root())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Version 1.0.0 has a base whose pod fits no node, and a chart. Returns its URL too.
fn upstream() -> (Folder, Daemon, String) {
    let web = deployment("web", 1, HDD);
    let folder = Folder::with(
        &[
            &CHART[..],
            &[
                ("base/kustomization.yaml", "resources: [web.yaml]"),
                ("base/web.yaml", &web),
            ],
        ]
        .concat(),
    );
    folder.commit();
    folder.git(&["tag", "v1.0.0"]);
    // `git daemon` would leave the server behind when it is ended.
    let program = format!("{}/git-daemon", folder.git(&["--exec-path"]).trim());
    let daemon = Daemon::start(|port| {
        let mut command = Command::new(program);
        command
            .args([
                "--listen=127.0.0.1",
                "--export-all",
                &format!("--port={port}"),
            ])
            .arg(format!("--base-path={}", folder.root().display()));
        command
    });
    let url = format!("git://{}/.git", daemon.host);
    (folder, daemon, url)
}

fn fetched(folder: &Folder) -> Vec<String> {
    folder.findings(&with_nodes(&["--fetch-charts"]))
}

#[test]
#[ignore = "needs helm and kustomize"]
fn another_repository_is_fetched_once_and_then_needs_no_server() {
    let (_upstream, daemon, url) = upstream();
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        "vendor",
        &format!("{{url: '{url}', ref: {{tag: v1.0.0}}}}"),
    );
    let vendor = "sourceRef: {kind: GitRepository, name: vendor}";
    let generator = format!(
        "generators: [{{git: {{repoURL: '{url}', directories: [{{path: b*}}]}}}}]\ntemplate:\n  spec:\n    source: {{repoURL: '{url}', path: '{{{{path}}}}'}}"
    );
    let cases = [
        (
            "kustomization.yaml",
            format!("resources: ['{url}//base?ref=v1.0.0']"),
            1,
        ),
        (
            "a.yaml",
            flux_kustomization("web", &format!("{vendor}\npath: base")) + &source,
            7,
        ),
        (
            "a.yaml",
            application(
                "web",
                &format!(
                    "source: {{repoURL: '{url}', path: base, directory: {{include: web.yaml}}}}"
                ),
            ),
            6,
        ),
        (
            "a.yaml",
            helm_release(
                "web",
                &format!("chart: {{spec: {{chart: web, {vendor}}}}}\nvalues: {{{HDD}}}"),
            ) + &source,
            7,
        ),
        (
            "a.yaml",
            object("argoproj.io/v1alpha1", "ApplicationSet", "all", &generator),
            9,
        ),
    ];
    let folders = cases.map(|(name, text, line)| {
        let folder = repo(&[(name, &text)]);
        assert!(
            unchecked(&report(&folder))[0].contains("--fetch-charts"),
            "{text}"
        );
        let expected = error_at(&format!("{name}:{line}"));
        assert_eq!(fetched(&folder), expected, "{text}");
        (folder, expected)
    });
    drop(daemon);
    for (folder, expected) in folders {
        assert_eq!(rendered(&folder), expected);
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_branch_is_fetched_again_and_a_failed_download_fails_the_run() {
    let (upstream, daemon, url) = upstream();
    let folder = repo(&[(
        "kustomization.yaml",
        &format!("resources: ['{url}//base?ref=main']"),
    )]);
    assert_eq!(fetched(&folder).len(), 1);
    upstream.write("base/web.yaml", deployment("web", 1, ""));
    upstream.commit();
    assert_eq!(fetched(&folder), [""; 0]);
    drop(daemon);
    assert_eq!(folder.run(&with_nodes(&["--fetch-charts"])).code, 1);
    assert_eq!(workloads(&report(&folder)), ["default/web fits"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_url_is_no_local_path_option_or_command() {
    let (upstream, _daemon, url) = upstream();
    let local = upstream.root().display().to_string();
    let touch = format!("touch {local}/ran");
    for (url, revision) in [
        (format!("file://{local}"), ""),
        (local.clone(), ""),
        (format!("ext::{touch}"), ""),
        (url, "--upload-pack"),
    ] {
        let folder = repo(&[(
            "a.yaml",
            &application(
                "web",
                &format!("source: {{repoURL: '{url}', targetRevision: '{revision}', path: base}}"),
            ),
        )]);
        assert_eq!(
            fetched(&folder),
            ["warning render-failed a.yaml:4"],
            "{url}"
        );
    }
    assert!(!upstream.path("ran").exists());
}

#[test]
#[ignore = "needs helm, kustomize and docker-registry"]
fn a_chart_comes_from_a_real_registry() {
    let store = with_chart(&[(
        "web/values.yaml",
        &format!("replicaCount: 1\ncores: 1\n{HDD}"),
    )]);
    let daemon = Daemon::start(|port| {
        let storage = store.path("storage").display().to_string();
        store.write("registry.yaml", format!("{{version: 0.1, storage: {{filesystem: {{rootdirectory: {storage}}}}}, http: {{addr: '127.0.0.1:{port}'}}}}"));
        let mut command = Command::new("docker-registry");
        command.arg("serve").arg(store.path("registry.yaml"));
        command
    });
    succeed(&store, "helm", &["package", "web"]);
    succeed(
        &store,
        "helm",
        &[
            "push",
            "--plain-http",
            "web-1.0.0.tgz",
            &format!("oci://{}/charts", daemon.host),
        ],
    );
    let source = format!(
        "{{insecure: true, url: 'oci://{}/charts/web', ref: {{semver: 1.x}}}}",
        daemon.host
    );
    let release = helm_release("web", "chartRef: {kind: OCIRepository, name: web}");
    let folder = repo(&[(
        "a.yaml",
        &(release
            + &object(
                "source.toolkit.fluxcd.io/v1",
                "OCIRepository",
                "web",
                &source,
            )),
    )]);
    assert_eq!(fetched(&folder), error_at("a.yaml:4"));
    drop(daemon);
    let help = report(&folder)["findings"][0]["help"].to_string();
    assert!(help.contains("disktype: null"), "{help}");
}
