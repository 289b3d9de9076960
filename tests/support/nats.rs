use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::{Client, Message, Subscriber};
use futures_util::StreamExt;

use super::{Process, Scratch, venv};

/// A nats-server on loopback.
pub(crate) struct Nats {
    process: Option<Process>,
    folder: Scratch,
    environment: Vec<(String, String)>,
    pub(crate) address: String,
    pub(crate) url: String,
    log: Arc<Mutex<String>>,
}

impl Nats {
    pub(crate) fn start() -> Self {
        Self::with_config("")
    }

    pub(crate) fn with_jetstream() -> Self {
        Self::with_config("jetstream { store_dir: store }")
    }

    /// Three servers with JetStream.
    pub(crate) fn cluster() -> [Self; 3] {
        Self::cluster_of(["jetstream { store_dir: store }"; 3])
    }

    pub(crate) fn cluster_of<const N: usize>(configs: [&str; N]) -> [Self; N] {
        let listeners = [(); N].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let addresses = listeners.map(|listener| listener.local_addr().unwrap());
        let routes = addresses.map(|address| format!("\"nats://{address}\"")).join(",");
        std::array::from_fn(|index| {
            let own = addresses[index];
            let cluster = format!("cluster {{ name: c, listen: \"{own}\", routes: [{routes}] }}");
            Self::with_config(&format!("server_name: s{}\n{}\n{cluster}", own.port(), configs[index]))
        })
    }

    pub(crate) fn with_config(config: &str) -> Self {
        Self::with_environment(config, Vec::new())
    }

    pub(crate) fn with_environment(config: &str, environment: Vec<(String, String)>) -> Self {
        let address = "127.0.0.1:-1".into();
        let mut nats = Self {
            process: None,
            folder: Scratch::new(),
            environment,
            address,
            url: String::new(),
            log: Arc::default(),
        };
        nats.folder.write("nats.conf", config);
        nats.restart();
        nats
    }

    pub(crate) fn signal(&self, name: &str) {
        self.process.as_ref().unwrap().signal(name);
    }

    pub(crate) fn reconfigure(&self, config: &str) {
        self.folder.write("nats.conf", config);
        self.signal("HUP");
    }

    pub(crate) fn restart_empty(&mut self) {
        self.kill();
        std::fs::remove_dir_all(self.folder.path("store")).unwrap();
        self.restart();
    }

    pub(crate) fn kill(&mut self) {
        self.process = None;
    }

    /// Starts the server again on the same port, and with the same stored data.
    pub(crate) fn restart(&mut self) {
        self.kill();
        let mut command = Command::new("nats-server");
        command.args(["-c", "nats.conf", "-a", "127.0.0.1", "-p", self.address.rsplit(':').next().unwrap()]);
        command.envs(self.environment.clone());
        let child = command.current_dir(self.folder.path("")).stderr(Stdio::piped()).spawn();
        let mut process = Process(child.expect("nats-server is not on PATH: run the tests with `make test`"));
        let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        let listening =
            lines.find_map(|line| Some(line.split_once("Listening for client connections on ")?.1.to_owned()));
        self.address = listening.expect("nats-server did not start");
        self.url = format!("nats://{}", self.address);
        let log = Arc::clone(&self.log);
        std::thread::spawn(move || lines.for_each(|line| *log.lock().unwrap() += &format!("{line}\n")));
        self.process = Some(process);
    }

    /// What it has logged since it began to listen.
    pub(crate) fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub(crate) async fn client(&self) -> Client {
        async_nats::connect(&self.url).await.unwrap()
    }

    /// Starts a script of `tests/peers` against this server.
    pub(crate) fn python(&self, script: &str) -> Process {
        Process::ready(venv("python").arg(super::repository("tests/peers").join(script)).arg(&self.url))
    }
}

/// Subscribes, and returns once the server knows.
pub(crate) async fn listen(client: &Client, subject: &str) -> Subscriber {
    let subscriber = client.subscribe(subject.to_owned()).await.unwrap();
    client.request(client.new_inbox(), "".into()).await.unwrap_err();
    subscriber
}

pub(crate) async fn next(subscriber: &mut Subscriber) -> String {
    let message = tokio::time::timeout(Duration::from_secs(100), subscriber.next()).await.unwrap().unwrap();
    String::from_utf8(message.payload.into()).unwrap()
}

/// Handles each message on a subject in a task of its own. Returns once the server knows.
pub(crate) async fn answer<F: Future<Output = ()> + Send + 'static>(
    client: &Client,
    subject: &str,
    handle: impl Fn(Client, Message) -> F + Send + 'static,
) {
    let mut messages = client.subscribe(subject.to_owned()).await.unwrap();
    let replier = client.clone();
    tokio::spawn(async move {
        while let Some(message) = messages.next().await {
            tokio::spawn(handle(replier.clone(), message));
        }
    });
    client.request(client.new_inbox(), "".into()).await.unwrap_err();
}
