//! Lets pages from the origins that the operator lists call the API from a browser.

use std::time::Duration;

use axum::http::{HeaderValue, Method};
use pointsman_base::{Error, Setting};
use tower_http::cors::{AllowHeaders, CorsLayer};

use super::origins;

const ASK_AGAIN_AFTER: Duration = Duration::from_secs(600);

/// Tokens go in a header that the page sets itself, so cookies are never allowed.
pub(super) fn layer(origins: &[String]) -> Result<Option<CorsLayer>, Error> {
    let origins = origins::read(origins, Setting::Origins)?.into_iter().map(HeaderValue::try_from);
    let origins = origins.collect::<Result<Vec<_>, _>>().map_err(Error::input)?;
    Ok((!origins.is_empty()).then(|| {
        CorsLayer::new()
            .allow_origin(origins)
            .allow_methods([Method::GET, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .max_age(ASK_AGAIN_AFTER)
    }))
}
