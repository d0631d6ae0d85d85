//! Runs the built program in a folder of its own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Three equal nodes in three zones.
pub const NODES: &str = "\
version: 1
pools:
  - name: general
    count: 3
    zones: [a, b, c]
    allocatable: {cpu: 4, memory: 8Gi, pods: 110}
    labels: {kubernetes.io/os: linux, disktype: ssd}
";

pub struct Folder {
    files: TempDir,
    /// So that no test reads or fills the user's own.
    pub cache: TempDir,
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A Deployment whose pod spec has these further lines. The first of them is line 13.
pub fn deployment(name: &str, replicas: u32, pod_spec: &str) -> String {
    let lines: String = pod_spec
        .lines()
        .map(|line| format!("      {line}\n"))
        .collect();
    let containers = if pod_spec.contains("containers:") {
        ""
    } else {
        "      containers: [{name: app, image: app}]\n"
    };
    format!(
        "---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\nspec:\n  replicas: {replicas}\n  \
         selector: {{matchLabels: {{app: {name}}}}}\n  template:\n    metadata:\n      labels: {{app: {name}}}\n    \
         spec:\n{lines}{containers}"
    )
}

/// Holds a generated file of the project against what it should be. As with snapshots,
/// `INSTA_UPDATE=always` writes it.
pub fn assert_current(name: &str, wanted: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        fs::write(&path, wanted).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap().replace("\r\n", "\n") == wanted;
    assert!(
        is_current,
        "{name} is out of date: run the tests with INSTA_UPDATE=always"
    );
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self {
            files: tempfile::tempdir().unwrap(),
            cache: tempfile::tempdir().unwrap(),
        };
        files
            .iter()
            .for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn root(&self) -> &Path {
        self.files.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Without the variables that would change its output on a CI runner.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_podlint"));
        command
            .args(args)
            .current_dir(self.root())
            .env("PODLINT_CACHE_DIR", self.cache.path())
            .env_remove("COLUMNS")
            .env_remove("GIT_DIR")
            .env_remove("GIT_INDEX_FILE")
            .env_remove("GITHUB_ACTIONS")
            .env_remove("GITHUB_STEP_SUMMARY");
        command
    }

    /// Runs git in the folder, whatever hook or config the tests themselves run under.
    pub fn git(&self, args: &[&str]) -> String {
        let mut command = Command::new("git");
        command.args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ]);
        let output = command
            .args(args)
            .current_dir(self.root())
            .env_remove("GIT_DIR")
            .env_remove("GIT_INDEX_FILE")
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Commits every file, in a repository whose branch is `main`.
    pub fn commit(&self) {
        if !self.path(".git/objects").exists() {
            let _ = fs::remove_dir_all(self.path(".git"));
            self.git(&["init", "--initial-branch=main"]);
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message=Change"]);
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.pipe(args, "")
    }

    pub fn pipe(&self, args: &[&str], input: &str) -> Run {
        Run::of(&mut self.command(args), input)
    }

    /// The JSON report.
    pub fn report(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--format", "json"]].concat()).json()
    }

    /// Each error and warning, as "error rule-id file:line".
    pub fn findings(&self, args: &[&str]) -> Vec<String> {
        let report = self.report(args);
        let serious = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["severity"] != "advice");
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        serious
            .map(|each| {
                format!(
                    "{} {} {}:{}",
                    text(&each["severity"]),
                    text(&each["rule"]),
                    text(&each["file"]),
                    each["line"]
                )
            })
            .collect()
    }
}

impl Run {
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A run that fails early never reads its input.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("exit {}: {}", self.code, self.stderr))
    }
}
