use pointsman_base::{Error, ErrorKind};

/// An error's status on the backend's routes, which NATS's service statistics use too.
pub(super) fn status_of(error: &Error) -> u16 {
    match error.kind {
        ErrorKind::Unauthorized => 401,
        ErrorKind::Forbidden => 403,
        ErrorKind::NotFound => 404,
        ErrorKind::Conflict => 409,
        ErrorKind::Limit => 413,
        ErrorKind::Quota => 429,
        ErrorKind::Busy | ErrorKind::Unavailable => 503,
        _ => 400,
    }
}
