//! The studio's files, with the headers that keep other sites away from it.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::body::Bytes;
use axum::extract::Path;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use flate2::write::GzEncoder;
use pointsman_base::{Error, Setting};
use serde_json::json;

use super::sign_in;
use crate::doors::origins;
use crate::host::shared::Shared;

const PAGE: &str = "index.html";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      font-src 'self'; base-uri 'none'; form-action 'none'";

/// Each file by its name, as it is and gzipped.
static FILES: LazyLock<HashMap<&str, [Bytes; 2]>> = LazyLock::new(|| {
    let gzipped = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap_or_default()
    };
    pointsman_studio::FILES
        .iter()
        .map(|(name, bytes)| (*name, [Bytes::from_static(bytes), gzipped(bytes).into()]))
        .collect()
});

fn file(name: &str, asked: &HeaderMap) -> Response {
    let Some([plain, gzipped]) = FILES.get(name) else { return StatusCode::NOT_FOUND.into_response() };
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        Some("woff2") => "font/woff2",
        _ => "text/javascript",
    };
    // All other names have their content's hash in them.
    let keeping = if name == PAGE { "no-cache" } else { "public, max-age=31536000, immutable" };
    let headers = [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, keeping), (header::VARY, "accept-encoding")];
    match asked.get(header::ACCEPT_ENCODING).and_then(|own| own.to_str().ok()).is_some_and(|own| own.contains("gzip")) {
        true => (headers, [(header::CONTENT_ENCODING, "gzip")], gzipped.clone()).into_response(),
        false => (headers, plain.clone()).into_response(),
    }
}

pub(in crate::doors) fn routes(host: &Arc<Shared>) -> Result<Router<Arc<Shared>>, Error> {
    let framers = origins::read(&host.config.frame_origins, Setting::FrameOrigins)?;
    let ancestors = if framers.is_empty() { "'none'".to_owned() } else { framers.join(" ") };
    let policy = HeaderValue::try_from(format!("{POLICY}; frame-ancestors {ancestors}")).map_err(Error::input)?;
    let sign_in = sign_in::routes(host);
    let settings = json!({"frameOrigins": framers, "signsIn": sign_in.is_some()}).to_string();
    let guard = move |mut response: Response| {
        response.headers_mut().extend([
            (header::CONTENT_SECURITY_POLICY, policy.clone()),
            (header::REFERRER_POLICY, HeaderValue::from_static("no-referrer")),
            (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
        ]);
        response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
        std::future::ready(response)
    };
    let router = Router::new()
        .route("/", get(async || Redirect::temporary("studio/")))
        .route("/studio", get(async || Redirect::temporary("studio/")))
        .route("/studio/", get(async |asked: HeaderMap| file(PAGE, &asked)))
        .route("/studio/settings.json", get(async move || ([(header::CONTENT_TYPE, "application/json")], settings)))
        .route("/studio/{name}", get(async |Path(name): Path<String>, asked: HeaderMap| file(&name, &asked)));
    Ok(router.merge(sign_in.unwrap_or_default()).layer(map_response(guard)))
}
