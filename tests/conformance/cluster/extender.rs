//! Learns from the scheduler which nodes a pod fits.
//!
//! The scheduler offers an extender the nodes that its own filters leave. This one keeps the list and accepts
//! none of it, so the cluster stays empty for the next pod.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::scheduler_refusal;
use crate::object::Object;
use crate::recording::{Observation, Outcome};

/// Sorted node names by the pod's UID.
type Offers = Mutex<HashMap<String, Vec<String>>>;

pub struct Extender {
    port: u16,
    offers: Arc<Offers>,
}

impl Extender {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let extender = Self {
            port: listener.local_addr().expect("a bound port").port(),
            offers: Arc::default(),
        };
        let offers = Arc::clone(&extender.offers);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // The scheduler tries a pod again if its request breaks off.
                let _ = answer(&stream, &offers);
            }
        });
        extender
    }

    pub fn config(&self) -> Value {
        let address = format!("http://127.0.0.1:{}", self.port);
        json!({"urlPrefix": address, "filterVerb": "filter", "nodeCacheCapable": true})
    }

    /// What became of a pod, as the cluster has it now. `None` until the scheduler has tried it.
    pub fn observation(&self, pod: &Value) -> Option<Observation> {
        let message = scheduler_refusal(pod)?;
        Some(
            match self
                .offers
                .lock()
                .expect("a live extender")
                .get(pod.text("/metadata/uid"))
            {
                Some(nodes) => Observation {
                    nodes: nodes.clone(),
                    ..Observation::of_one(Outcome::Fits, "")
                },
                None => Observation::of_one(Outcome::Unschedulable, message),
            },
        )
    }
}

fn answer(mut stream: &TcpStream, offers: &Offers) -> io::Result<()> {
    let mut request = read_body(stream)?;
    let mut nodes: Vec<String> = serde_json::from_value(request["NodeNames"].take())?;
    nodes.sort();
    offers
        .lock()
        .expect("a live test")
        .insert(request.text("/Pod/metadata/uid").to_owned(), nodes);
    stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{\"NodeNames\": []}")
}

fn read_body(stream: &TcpStream) -> io::Result<Value> {
    let mut reader = BufReader::new(stream);
    let mut length = 0;
    for line in reader.by_ref().lines() {
        let line = line?;
        if line.is_empty() {
            break;
        }
        if let Some(number) = line.strip_prefix("Content-Length: ") {
            length = number.parse().map_err(io::Error::other)?;
        }
    }
    Ok(serde_json::from_reader(reader.take(length))?)
}
