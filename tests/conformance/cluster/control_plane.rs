//! Starts and stops the programs.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Api, wait_for};

/// The tests take turns, so that they compete neither for ports nor for cores.
static TURN: Mutex<()> = Mutex::new(());

pub struct ControlPlane {
    pub api: Api,
    programs: Vec<Program>,
    folder: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl ControlPlane {
    /// `extenders` go into the scheduler's configuration as they are.
    pub fn start(extenders: &[Value]) -> Self {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let [etcd, peer, secure, proxy] = unused_ports();
        let folder = TempDir::new().expect("a temporary folder");
        let mut plane = Self {
            api: Api::new(proxy),
            programs: Vec::new(),
            folder,
            _turn: turn,
        };
        plane.write_credentials(secure);
        plane.start_etcd(etcd, peer);
        plane.start_api_server(etcd, secure);
        // The API server makes its own certificate, and its clients will not start without it.
        plane.wait_until(|plane| plane.folder.path().join("apiserver.key").exists());
        plane.run(
            "kubectl",
            &format!("proxy --kubeconfig=kubeconfig --address=127.0.0.1 --port={proxy}"),
        );
        plane.wait_until(|plane| plane.api.is_ready());
        plane.start_scheduler(extenders);
        plane.start_controllers();
        plane
    }

    fn write_credentials(&self, port: u16) {
        let token: String = std::iter::repeat_with(fastrand::alphanumeric)
            .take(32)
            .collect();
        self.write(
            "tokens.csv",
            &format!("{token},conformance,conformance,system:masters\n"),
        );
        let cluster = json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": "apiserver.crt"});
        let kubeconfig = json!({
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        });
        self.write("kubeconfig", &kubeconfig.to_string());
    }

    fn start_etcd(&mut self, port: u16, peer: u16) {
        let flags = format!(
            "--name=test --data-dir=etcd --unsafe-no-fsync
             --listen-client-urls=http://127.0.0.1:{port} --advertise-client-urls=http://127.0.0.1:{port}
             --listen-peer-urls=http://127.0.0.1:{peer} --initial-advertise-peer-urls=http://127.0.0.1:{peer}
             --initial-cluster=test=http://127.0.0.1:{peer}"
        );
        self.run("etcd", &flags);
    }

    /// Admission is upstream's default, less three plugins that rely on controllers which do not run here.
    /// The two plugins that read a namespace's annotations are added.
    /// The serving key also signs service account tokens: the server insists on a key, and none is ever issued.
    fn start_api_server(&mut self, etcd: u16, port: u16) {
        let flags = format!(
            "--etcd-servers=http://127.0.0.1:{etcd} --cert-dir=. --token-auth-file=tokens.csv
             --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
             --authorization-mode=RBAC --enable-priority-and-fairness=false --allow-privileged
             --endpoint-reconciler-type=none --service-cluster-ip-range=127.1.0.0/24
             --service-account-issuer=conformance
             --service-account-key-file=apiserver.key --service-account-signing-key-file=apiserver.key
             --disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection,TaintNodesByCondition
             --enable-admission-plugins=PodNodeSelector,PodTolerationRestriction"
        );
        self.run("kube-apiserver", &flags);
    }

    fn start_scheduler(&mut self, extenders: &[Value]) {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": false},
            "clientConnection": {"kubeconfig": "kubeconfig", "qps": -1},
            "podMaxBackoffSeconds": 1,
            "extenders": extenders,
        });
        self.write("scheduler.json", &config.to_string());
        // A pod that no event wakes is then tried at the next half-minute sweep, and not after five minutes.
        self.run(
            "kube-scheduler",
            "--config=scheduler.json --secure-port=0 --pod-max-in-unschedulable-pods-duration=20s",
        );
    }

    /// The short sync periods bound the wait where a controller loses a race and does not retry by itself.
    fn start_controllers(&mut self) {
        let of_devices = if super::has_devices() {
            ",resource-claim-controller"
        } else {
            ""
        };
        let flags = format!(
            "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false --kube-api-qps=-1
             --controllers=daemonset,deployment,job,replicaset,resourcequota,statefulset
             --controllers=ephemeral-volume,horizontalpodautoscaling,persistentvolume-binder{of_devices}
             --horizontal-pod-autoscaler-sync-period=1s
             --pvclaimbinder-sync-period=1s --resource-quota-sync-period=2s"
        );
        self.run("kube-controller-manager", &flags);
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.path().join(file), text).expect("a writable temporary folder");
    }

    fn run(&mut self, name: &'static str, flags: &str) {
        let log = self.folder.path().join(format!("{name}.log"));
        let child = Command::new(name)
            .args(flags.split_whitespace())
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&log).expect("a writable temporary folder"))
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {name}; is it on PATH? {error}"));
        self.programs.push(Program { name, child, log });
    }

    fn wait_until(&mut self, done: impl Fn(&Self) -> bool) {
        wait_for("the API server", || {
            self.programs.iter_mut().for_each(Program::assert_alive);
            done(self).then_some(())
        });
    }
}

struct Program {
    name: &'static str,
    child: Child,
    log: PathBuf,
}

impl Program {
    fn assert_alive(&mut self) {
        if let Ok(Some(status)) = self.child.try_wait() {
            panic!(
                "{} ended with {status}:\n{}",
                self.name,
                fs::read_to_string(&self.log).unwrap_or_default()
            );
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // Either call fails only if the program has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The system hands out higher ports to outgoing connections, which could take one before its program does.
fn unused_ports<const N: usize>() -> [u16; N] {
    let mut free = (fastrand::u16(20_000..30_000)..)
        .filter(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok());
    std::array::from_fn(|_| free.next().expect("a free port"))
}
