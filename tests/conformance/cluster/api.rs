//! A small client of the Kubernetes API, by way of `kubectl proxy`, which spares it TLS.

use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::Request;

use crate::object::{Object, api_version};

pub struct Api {
    agent: Agent,
    port: u16,
}

impl Api {
    pub fn new(port: u16) -> Self {
        let config = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false);
        Self {
            agent: config
                .timeout_global(Some(Duration::from_secs(60)))
                .build()
                .into(),
            port,
        }
    }

    pub fn is_ready(&self) -> bool {
        let answers = |path| matches!(self.exchange("GET", path, None), Ok((200, _)));
        answers("/readyz") && answers("/api/v1/namespaces/default")
    }

    /// The objects of a kind in all namespaces.
    pub fn list(&self, kind: &str) -> Vec<Value> {
        let mut list = self
            .call("GET", &collection(kind, ""), None)
            .unwrap_or_else(|why| panic!("{kind}: {why}"));
        let Value::Array(mut items) = list["items"].take() else {
            return Vec::new();
        };
        for item in &mut items {
            item["kind"] = kind.into();
        }
        items
    }

    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, None)
            .unwrap_or_else(|why| panic!("{path}: {why}"))
    }

    /// The object as the cluster has it now.
    pub fn current(&self, object: &Value) -> Value {
        self.call("GET", &address(object), None)
            .unwrap_or_else(|why| panic!("{}: {why}", object.id()))
    }

    /// Creates the object, or gives the API server's reason for refusing it.
    pub fn submit(&self, object: &Value) -> Result<Value, String> {
        self.post(object, "fieldValidation=Strict")
    }

    pub fn create(&self, object: &Value) {
        self.submit(object)
            .unwrap_or_else(|why| panic!("{} was refused: {why}", object.id()));
    }

    /// Why admission would refuse the object now, if it would. Nothing is created or charged to a quota.
    pub fn would_refuse(&self, object: &Value) -> Option<String> {
        self.post(object, "dryRun=All").err()
    }

    pub fn patch(&self, object: &Value, patch: &Value) {
        self.change("PATCH", &address(object), Some(patch));
    }

    pub fn patch_status(&self, object: &Value, patch: &Value) {
        self.change("PATCH", &format!("{}/status", address(object)), Some(patch));
    }

    /// Spares a successor of the same name, such as a StatefulSet's next pod, if the object has a UID.
    pub fn delete(&self, object: &Value) {
        let mut options = at_once();
        options["preconditions"]["uid"] = object["metadata"]["uid"].clone();
        self.change("DELETE", &address(object), Some(&options));
    }

    pub fn delete_all(&self, kind: &str, namespace: &str) {
        self.change("DELETE", &collection(kind, namespace), Some(&at_once()));
    }

    fn post(&self, object: &Value, query: &str) -> Result<Value, String> {
        self.call(
            "POST",
            &format!("{}?{query}", collection(object.kind(), object.namespace())),
            Some(object),
        )
    }

    /// A change to an object that a controller may have removed or replaced meanwhile.
    fn change(&self, method: &str, path: &str, body: Option<&Value>) {
        let (status, text) = self
            .exchange(method, path, body)
            .expect("an answer from the API server");
        assert!(
            matches!(status, 200..300 | 404 | 409),
            "{method} {path}: {status} {text}"
        );
    }

    fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value, String> {
        let (status, text) = self
            .exchange(method, path, body)
            .expect("an answer from the API server");
        // A fault of the server must not pass for a refusal of the object. Admission answers with one
        // when it looks up a class by a name that cannot be.
        assert!(
            matches!(status, 200..300 | 400 | 403 | 422) || text.contains("invalid resource name"),
            "{method} {path}: {status} {text}"
        );
        let reply: Value = serde_json::from_str(&text).expect("JSON from the API server");
        if status < 300 {
            Ok(reply)
        } else {
            Err(reply.text("/message").to_owned())
        }
    }

    fn exchange(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<(u16, String), ureq::Error> {
        let content_type = if method == "PATCH" {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let request = Request::builder()
            .method(method)
            .uri(format!("http://127.0.0.1:{}{path}", self.port))
            .header("Content-Type", content_type);
        let mut response = match body {
            Some(body) => self.agent.run(request.body(body.to_string())?)?,
            None => self.agent.run(request.body(())?)?,
        };
        let text = response
            .body_mut()
            .with_config()
            .limit(u64::MAX)
            .read_to_string()?;
        Ok((response.status().as_u16(), text))
    }
}

/// Without a garbage collector or a kubelet, any gentler deletion would never finish.
fn at_once() -> Value {
    json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"})
}

fn collection(kind: &str, namespace: &str) -> String {
    let version = api_version(kind);
    let root = if version.contains('/') { "apis" } else { "api" };
    let scope = if namespace.is_empty() {
        String::new()
    } else {
        format!("namespaces/{namespace}/")
    };
    let kind = kind.to_lowercase();
    let plural = match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => kind + "es",
        None => kind + "s",
    };
    format!("/{root}/{version}/{scope}{plural}")
}

fn address(object: &Value) -> String {
    format!(
        "{}/{}",
        collection(object.kind(), object.namespace()),
        object.name()
    )
}
