//! A server for HTTP on loopback, whose replies a test writes byte by byte.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

use super::{Output, Scratch, eventually};

/// One request that it got.
#[derive(Debug, Clone)]
pub(crate) struct Asked {
    /// Its method and path.
    pub(crate) line: String,
    /// Their names are in lower case.
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Value,
    /// The number of its connection.
    pub(crate) connection: usize,
    /// How many requests came before it.
    pub(crate) number: usize,
    pub(crate) at: Instant,
}

pub(crate) struct Endpoint {
    pub(crate) url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

/// A whole reply. Each of the `headers` ends with its line break.
pub(crate) fn reply(status: u16, headers: &str, body: impl ToString) -> Vec<u8> {
    let body = body.to_string();
    format!("HTTP/1.1 {status} Said\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

/// A port on which nothing listens.
pub(crate) fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

/// Writes a new certificate for 127.0.0.1, which is its own authority, and its key.
pub(crate) fn certificate(scratch: &Scratch, certificate: &str, key: &str) {
    let arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {key} -out {certificate} -days 2 \
         -subj /CN={certificate} -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    );
    Output::of(Command::new("openssl").args(arguments.split_whitespace()).current_dir(scratch.path(""))).expect(0, &[]);
}

fn read_request(reader: &mut BufReader<TcpStream>, connection: usize) -> Option<Asked> {
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let line = lines.next()?.strip_suffix(" HTTP/1.1")?.to_owned();
    let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    Some(Asked {
        line,
        headers,
        body: serde_json::from_slice(&body).unwrap(),
        connection,
        number: 0,
        at: Instant::now(),
    })
}

impl Endpoint {
    /// Sends what `answer` gives.
    pub(crate) fn start(answer: impl Fn(&Asked) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::writing(move |asked, stream| stream.write_all(&answer(asked)))
    }

    /// Closes the connection if `answer` fails.
    pub(crate) fn writing(
        answer: impl Fn(&Asked, &mut TcpStream) -> std::io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
        let endpoint = Self { url: format!("http://{}", listener.local_addr().unwrap()), asked: Arc::default() };
        let all = Arc::clone(&endpoint.asked);
        let converse = move |(connection, stream): (usize, TcpStream)| {
            let (mut reader, all, answer) = (BufReader::new(stream), Arc::clone(&all), Arc::clone(&answer));
            std::thread::spawn(move || {
                while let Some(mut asked) = read_request(&mut reader, connection) {
                    let mut all = all.lock().unwrap();
                    asked.number = all.len();
                    all.push(asked.clone());
                    drop(all);
                    if answer(&asked, reader.get_mut()).is_err() {
                        return;
                    }
                }
            });
        };
        std::thread::spawn(move || listener.incoming().flatten().enumerate().for_each(converse));
        endpoint
    }

    pub(crate) fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    /// Waits for a request that fits, and gives the first.
    pub(crate) async fn hears(&self, fits: impl Fn(&Asked) -> bool) -> Asked {
        eventually("the endpoint is asked", async || self.asked().iter().any(&fits)).await;
        self.asked().into_iter().find(fits).unwrap()
    }
}
