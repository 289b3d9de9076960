use pointsman_base::{Error, ErrorKind};

/// An error's status in HTTP, which NATS's service statistics use too.
pub(super) fn status_of(error: &Error) -> u16 {
    match error.kind {
        ErrorKind::Unauthorized => 401,
        ErrorKind::NotFound => 404,
        ErrorKind::Conflict => 409,
        ErrorKind::Limit => 413,
        ErrorKind::Busy | ErrorKind::Unavailable => 503,
        _ => 400,
    }
}
