//! A chart repository and an OCI registry on loopback, both with version 1.0.0 of the chart `web`.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::with_chart;

const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

pub struct Server {
    /// The address and the port.
    pub host: String,
    requests: Arc<AtomicUsize>,
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .fold("sha256:".to_owned(), |text, byte| {
            format!("{text}{byte:02x}")
        })
}

/// Each path with its contents.
fn pages() -> Vec<(String, Vec<u8>)> {
    let folder = with_chart(&[]);
    assert!(
        Command::new("helm")
            .args(["package", "web"])
            .current_dir(folder.root())
            .output()
            .unwrap()
            .status
            .success()
    );
    let chart = std::fs::read(folder.path("web-1.0.0.tgz")).unwrap();
    let entry =
        json!({"apiVersion": "v2", "name": "web", "version": "1.0.0", "urls": ["web-1.0.0.tgz"]});
    let index = json!({"apiVersion": "v1", "entries": {"web": [entry]}});
    let config = entry.to_string().into_bytes();
    let blob = |kind: &str, bytes: &[u8]| json!({"mediaType": format!("application/vnd.cncf.helm.{kind}"), "digest": digest(bytes), "size": bytes.len()});
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": blob("config.v1+json", &config),
        "layers": [blob("chart.content.v1.tar+gzip", &chart)],
    });
    let manifest = manifest.to_string().into_bytes();
    vec![
        ("/index.yaml".to_owned(), index.to_string().into_bytes()),
        ("/web-1.0.0.tgz".to_owned(), chart.clone()),
        (
            "/v2/charts/web/tags/list".to_owned(),
            br#"{"tags": ["1.0.0"]}"#.to_vec(),
        ),
        (
            "/v2/charts/web/manifests/1.0.0".to_owned(),
            manifest.clone(),
        ),
        (
            format!("/v2/charts/web/manifests/{}", digest(&manifest)),
            manifest,
        ),
        (format!("/v2/charts/web/blobs/{}", digest(&config)), config),
        (format!("/v2/charts/web/blobs/{}", digest(&chart)), chart),
    ]
}

fn answer(mut stream: &TcpStream, pages: &[(String, Vec<u8>)]) -> std::io::Result<()> {
    let head: Vec<_> = BufReader::new(stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let words: Vec<_> = head
        .iter()
        .take(1)
        .flat_map(|line| line.split(' '))
        .collect();
    let page = pages
        .iter()
        .find(|(path, _)| words.get(1) == Some(&path.as_str()));
    let (status, body) = page.map_or(("404 Not Found", &[][..]), |(_, body)| ("200 OK", body));
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Type: {MANIFEST_TYPE}\r\nDocker-Content-Digest: {}\r\n",
        digest(body)
    )?;
    write!(
        stream,
        "Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    )?;
    stream.write_all(if words.first() == Some(&"HEAD") {
        &[]
    } else {
        body
    })
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let pages = pages();
        let server = Self {
            host: listener.local_addr().unwrap().to_string(),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                requests.fetch_add(1, Ordering::SeqCst);
                // A client may hang up early.
                let _ = answer(&stream, &pages);
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.host)
    }

    /// How many requests have come since the last call.
    pub fn take_requests(&self) -> usize {
        self.requests.swap(0, Ordering::SeqCst)
    }
}
