//! A real control plane on loopback. Its nodes are only objects: no container is ever started.

mod api;
mod control_plane;
mod setup;

use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use api::Api;
pub use control_plane::ControlPlane;
pub use setup::{prepare, remove};

use crate::object::Object;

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

/// Why the scheduler found no node for the pod, once it has tried.
pub fn scheduler_refusal(pod: &Value) -> Option<&str> {
    let refusal = pod
        .list("/status/conditions")
        .iter()
        .find(|condition| condition["reason"] == "Unschedulable")?;
    Some(refusal.text("/message"))
}
