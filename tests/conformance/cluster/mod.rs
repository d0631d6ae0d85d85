//! A real control plane on loopback. Its nodes are only objects: no container is ever started.

mod api;
mod control_plane;
mod extender;
mod setup;

use std::process::Command;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::object::Object;
pub use api::Api;
pub use control_plane::ControlPlane;
pub use extender::Extender;
pub use setup::{prepare, remove};

const POLL: Duration = Duration::from_millis(20);
/// Far more than anything takes, even on a busy machine. Running out of it is never a verdict.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `look` finds something, and fails the test if it never does.
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(POLL);
    }
}

/// Why the scheduler found no node for the pod, once it has tried in earnest.
pub fn scheduler_refusal(pod: &Value) -> Option<&str> {
    let is_refusal = |condition: &&Value| {
        matches!(
            condition.text("/reason"),
            "Unschedulable" | "SchedulerError"
        )
    };
    let message = pod
        .list("/status/conditions")
        .iter()
        .find(is_refusal)?
        .text("/message");
    let is_early = [
        "waiting for ephemeral volume",
        "could not find ResourceClaim",
        "error getting PVC",
        "running Bind",
        "running PreBind",
    ]
    .iter()
    .any(|words| message.contains(words));
    if is_early { None } else { Some(message) }
}

/// The 34 of 1.34.3, for the programs on `PATH`.
pub fn minor_version() -> u32 {
    static MINOR: LazyLock<u32> = LazyLock::new(|| {
        let output = Command::new("kube-apiserver")
            .arg("--version")
            .output()
            .expect("kube-apiserver on PATH");
        let text = String::from_utf8_lossy(&output.stdout);
        text.split('.')
            .nth(1)
            .and_then(|minor| minor.parse().ok())
            .unwrap_or_else(|| panic!("no version in {text}"))
    });
    *MINOR
}

/// Whether Dynamic Resource Allocation is on by default.
pub fn has_devices() -> bool {
    minor_version() >= 34
}
