//! Reading a request's body, within its limit and its tenant's share of memory.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytesize::ByteSize;
use futures_util::StreamExt;
use pointsman_base::room::Loan;
use pointsman_base::{Error, ErrorKind, Setting};

use crate::account::Purse;
use crate::host::shared::Shared;

/// A request that is taken counts its body, and this much more, until it is answered.
pub(super) const BYTES_PER_REQUEST: usize = 8 << 10;
const WAIT_FOR_BODY: Duration = Duration::from_secs(60);

/// How large a body may be, and what sets that.
pub(in crate::doors) struct Largest(pub(super) usize, &'static str);

impl Largest {
    pub(in crate::doors) fn call(host: &Shared) -> Self {
        Self(host.config.largest_body, Setting::BodySize.flag())
    }

    /// The largest package, in base64.
    pub(super) fn upload(host: &Shared) -> Self {
        let package = host.tenants.operator.terms().limits.component;
        Self((package / 2).saturating_mul(3), Setting::ComponentSize.flag())
    }

    fn check(&self, bytes: usize) -> Result<(), Error> {
        let passed = || format!("the body is larger than the limit of {} ({})", ByteSize(self.0 as u64), self.1);
        if bytes <= self.0 { Ok(()) } else { Err(Error::of(ErrorKind::Limit, passed())) }
    }

    /// The length that a request states, if it does and that is within the limit.
    pub(super) fn stated(&self, body: &Body) -> Result<Option<usize>, Error> {
        let stated = body.size_hint().upper().map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        self.check(stated.unwrap_or(0)).map(|()| stated)
    }
}

/// Reads a request's body, and gives the loan for its memory too.
pub(in crate::doors) async fn read_body(
    body: Body,
    largest: &Largest,
    purse: &Purse,
) -> Result<(Vec<u8>, Loan), Error> {
    let stated = largest.stated(&body)?.unwrap_or(0);
    let mut loan = purse.admit(stated + BYTES_PER_REQUEST)?;
    let incomplete = || Error::input(format!("the body did not all come, in {WAIT_FOR_BODY:?}"));
    let read = async {
        let (mut bytes, mut pieces) = (Vec::with_capacity(stated), body.into_data_stream());
        while let Some(piece) = pieces.next().await {
            let piece = piece.map_err(|_| incomplete())?;
            let length = bytes.len() + piece.len();
            largest.check(length)?;
            if length > stated {
                purse.resize(&mut loan, length + BYTES_PER_REQUEST)?;
            }
            bytes.extend_from_slice(&piece);
        }
        Ok::<_, Error>(bytes)
    };
    let bytes = tokio::time::timeout(WAIT_FOR_BODY, read).await.map_err(|_| incomplete())??;
    Ok((bytes, loan))
}
