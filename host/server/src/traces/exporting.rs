//! Where spans go, as the `OTEL_*` variables say. The SDK reads most of those, and the rest are read here.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry::{Key, KeyValue};
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use pointsman_base::Error;

use crate::access::http_agent;
use crate::monitoring::metrics::Metrics;

const USUAL_TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_ANSWER: u64 = 64 << 10;
const SERVICE_NAME: Key = Key::from_static_str("service.name");

/// The exporter has a thread of its own, on which this blocks.
struct Collector {
    agent: ureq::Agent,
    metrics: Arc<Metrics>,
    is_failing: AtomicBool,
}

impl std::fmt::Debug for Collector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Collector")
    }
}

impl Collector {
    fn post(&self, request: Request<Bytes>) -> Result<Response<Bytes>, ureq::Error> {
        let (head, body) = request.into_parts();
        let (head, body) = self.agent.run(Request::from_parts(head, &body[..]))?.into_parts();
        Ok(Response::from_parts(head, body.into_with_config().limit(LARGEST_ANSWER).read_to_vec()?.into()))
    }
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let answer = self.post(request);
        let why = match &answer {
            Ok(answer) => (!answer.status().is_success()).then(|| format!("the collector answers {}", answer.status())),
            Err(why) => Some(why.to_string()),
        };
        let was_failing = self.is_failing.swap(why.is_some(), Ordering::Relaxed);
        if let Some(why) = why {
            self.metrics.count_error("traces");
            if !was_failing {
                tracing::warn!(why, "spans are not exported");
            }
        }
        Ok(answer?)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_ascii_lowercase()).filter(|value| !value.is_empty())
}

fn of_exporter(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// It gives `None` unless the variables ask for spans.
pub(super) fn provider(host_name: &str, metrics: &Arc<Metrics>) -> Result<Option<SdkTracerProvider>, Error> {
    let endpoint = of_exporter("ENDPOINT");
    let names_otlp = |exporters: String| exporters.split(',').any(|one| one.trim() == "otlp");
    let is_wanted = variable("OTEL_TRACES_EXPORTER").map_or(endpoint.is_some(), names_otlp);
    if !is_wanted || variable("OTEL_SDK_DISABLED").as_deref() == Some("true") {
        return Ok(None);
    }
    let protocol = match of_exporter("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(other) => {
            return Err(Error::input(format!(
                "OTEL_EXPORTER_OTLP_PROTOCOL is `{other}`; set it to `http/protobuf`, for which collectors have the port 4318"
            )));
        }
    };
    let timeout =
        of_exporter("TIMEOUT").and_then(|text| text.parse().ok()).map_or(USUAL_TIMEOUT, Duration::from_millis);
    let agent = http_agent(&endpoint.unwrap_or_default()).timeout_global(Some(timeout)).build().new_agent();
    let collector = Collector { agent, metrics: Arc::clone(metrics), is_failing: AtomicBool::default() };
    let exporter = SpanExporter::builder().with_http().with_protocol(protocol).with_http_client(collector).build();
    // The library's own message may quote the endpoint, with its password.
    let exporter =
        exporter.map_err(|_| Error::input("the endpoint or the compression in OTEL_EXPORTER_OTLP_* is malformed"))?;
    Ok(Some(SdkTracerProvider::builder().with_resource(resource(host_name)).with_batch_exporter(exporter).build()))
}

/// What the variables say of this process, and our own word for what they leave out.
fn resource(host_name: &str) -> Resource {
    let stated = Resource::builder().build();
    let ours = [
        KeyValue::new(SERVICE_NAME, "pointsman"),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new("service.instance.id", host_name.to_owned()),
    ];
    let is_unstated =
        |pair: &KeyValue| stated.get(&pair.key).is_none_or(|value| value.as_str().starts_with("unknown_service"));
    Resource::builder().with_attributes(ours.into_iter().filter(is_unstated)).build()
}
