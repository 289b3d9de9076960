//! Lets pages from the origins that the operator lists call the API from a browser.

use std::time::Duration;

use axum::http::{HeaderValue, Method, Uri};
use pointsman_base::{Error, Setting};
use tower_http::cors::{AllowHeaders, CorsLayer};

const ASK_AGAIN_AFTER: Duration = Duration::from_secs(600);

/// An origin as a browser sends it: in lower case, with no final slash, and with no port if that is the usual one.
fn as_sent(given: &str) -> Option<HeaderValue> {
    let url: Uri = given.trim().to_ascii_lowercase().parse().ok()?;
    let (scheme, place) = (url.scheme_str()?, url.authority()?.as_str());
    let is_bare = url.path() == "/" && url.query().is_none() && !place.contains(['*', '@']);
    let usual_port = if scheme == "https" { ":443" } else { ":80" };
    let origin = format!("{scheme}://{}", place.strip_suffix(usual_port).unwrap_or(place));
    is_bare.then(|| HeaderValue::try_from(origin).ok())?
}

/// Tokens go in a header that the page sets itself, so cookies are never allowed.
pub(super) fn layer(origins: &[String]) -> Result<Option<CorsLayer>, Error> {
    let read = |given: &String| {
        let setting = Setting::Origins.flag();
        as_sent(given).ok_or_else(|| {
            Error::input(format!(
                "`{given}` is no origin like `https://app.example`, with no path or wildcard ({setting})"
            ))
        })
    };
    let origins = origins.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    Ok((!origins.is_empty()).then(|| {
        CorsLayer::new()
            .allow_origin(origins)
            .allow_methods([Method::GET, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .max_age(ASK_AGAIN_AFTER)
    }))
}
