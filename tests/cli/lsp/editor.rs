//! Stands in for an editor: drives `podlint --lsp` over its standard streams.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};

/// Only so that a server that hangs fails its test.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Editor {
    pub server: Child,
    root: PathBuf,
    messages: Receiver<Message>,
    versions: BTreeMap<String, i64>,
    /// The last `publishDiagnostics` for each URI.
    published: BTreeMap<String, Value>,
    /// The texts of `showMessage`.
    pub shown: Vec<String>,
}

impl Editor {
    pub fn start(command: Command, root: &Path, capabilities: &Value) -> Self {
        Self::start_as_named(command, dunce::canonicalize(root).unwrap(), capabilities)
    }

    pub fn start_as_named(mut command: Command, root: PathBuf, capabilities: &Value) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = piped.spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            // Anything but the protocol on standard output fails here.
            while let Some(message) = Message::read(&mut output).unwrap() {
                let _ = sender.send(message);
            }
        });
        let mut editor = Self {
            server,
            root,
            messages,
            versions: BTreeMap::new(),
            published: BTreeMap::new(),
            shown: Vec::new(),
        };
        let params = json!({"rootUri": editor.uri(""), "capabilities": capabilities});
        editor.request("initialize", params);
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        let uri = ls_types::Uri::from_file_path(self.root.join(name));
        uri.unwrap().as_str().to_owned()
    }

    fn send(&mut self, message: impl Into<Message>) {
        let input = self.server.stdin.as_mut().unwrap();
        message.into().write(input).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.to_owned(), params));
    }

    /// Takes one message from the server.
    fn receive(&mut self) -> Option<Response> {
        match self.messages.recv_timeout(PATIENCE).unwrap() {
            Message::Response(response) => return Some(response),
            Message::Notification(note) if note.method == "window/showMessage" => {
                self.shown.push(text(&note.params["message"]));
            }
            Message::Notification(note) if note.method == "textDocument/publishDiagnostics" => {
                self.published
                    .insert(text(&note.params["uri"]), note.params);
            }
            _ => {}
        }
        None
    }

    /// The whole response, with `result` or `error`.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(Request::new(0.into(), method.to_owned(), params));
        loop {
            if let Some(response) = self.receive() {
                return serde_json::to_value(response).unwrap();
            }
        }
    }

    pub fn ask_at(&mut self, method: &str, name: &str, line: u32, character: u32) -> Value {
        let position = json!({"line": line, "character": character});
        let params = json!({
            "textDocument": {"uri": self.uri(name)},
            "position": position,
            "range": {"start": position, "end": position},
            "context": {"diagnostics": [], "triggerKind": 1},
        });
        self.request(&format!("textDocument/{method}"), params)["result"].take()
    }

    pub fn open(&mut self, name: &str) {
        let text = std::fs::read_to_string(self.root.join(name)).unwrap();
        self.open_with(name, &text);
    }

    pub fn open_with(&mut self, name: &str, text: &str) {
        self.versions.insert(name.to_owned(), 1);
        let item = json!({"uri": self.uri(name), "languageId": "yaml", "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": item}));
        self.wait_for_version(name);
    }

    /// Does not wait for the diagnostics.
    pub fn send_change(&mut self, name: &str, change: &Value) {
        *self.versions.get_mut(name).unwrap() += 1;
        let document = json!({"uri": self.uri(name), "version": self.versions[name]});
        let params = json!({"textDocument": document, "contentChanges": [change]});
        self.notify("textDocument/didChange", params);
    }

    pub fn replace(&mut self, name: &str, text: &str) {
        self.send_change(name, &json!({"text": text}));
        self.wait_for_version(name);
    }

    pub fn save(&mut self, name: &str, text: &str) {
        self.replace(name, text);
        std::fs::write(self.root.join(name), text).unwrap();
        let params = json!({"textDocument": {"uri": self.uri(name)}});
        self.published.remove(&self.uri(name));
        self.notify("textDocument/didSave", params);
        self.wait_for_version(name);
    }

    pub fn wait_for_version(&mut self, name: &str) {
        let uri = self.uri(name);
        self.wait_until(|editor| {
            let published = editor.published.get(&uri);
            published.is_some_and(|own| own["version"] == editor.versions[name])
        });
        // The diagnostics of other files are sent before the next answer.
        self.request("$/nothing", Value::Null);
    }

    pub fn wait_until(&mut self, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            self.receive();
        }
    }

    pub fn diagnostics(&self, name: &str) -> Vec<Value> {
        let published = self.published.get(&self.uri(name));
        published.map_or_else(Vec::new, |own| {
            own["diagnostics"].as_array().unwrap().clone()
        })
    }

    /// Each error and warning as "rule-id line", with lines counted from 1.
    pub fn problems(&self, name: &str) -> Vec<String> {
        let all = self.diagnostics(name).into_iter();
        let serious = all.filter(|own| own["severity"].as_i64() <= Some(2));
        let described = |own: Value| {
            let line = own["range"]["start"]["line"].as_i64().unwrap() + 1;
            format!("{} {line}", own["code"].as_str().unwrap_or("fault"))
        };
        serious.map(described).collect()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // The end of its input ends the server.
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
