//! Room that is kept for finishing runs.
//!
//! A server does not tell its clients how much room it has, so the room is held by filling it. A write that finds the
//! store full frees a piece, and no run is accepted until all the pieces are back.

use crate::streams::{Fault, Listing, Place, Streams};

/// Piece 0 is empty, goes first and comes back last, so one small read says whether the reserve is whole.
pub const RESERVE_PIECES: usize = 33;
/// Pieces beyond those, which are written only to see that they fit.
const PROBES: usize = 8;

async fn pieces(streams: &impl Streams) -> Result<Vec<usize>, Fault> {
    Ok(streams.list(Listing::Reserve).await?.iter().filter_map(|number| number.parse().ok()).collect())
}

pub(crate) async fn is_whole(streams: &impl Streams) -> Result<bool, Fault> {
    Ok(streams.last(Place::Reserve(0)).await?.is_some())
}

/// Frees one of the reserve's first `reach` pieces. It returns false if they are all gone.
pub(crate) async fn release(streams: &impl Streams, reach: usize) -> Result<bool, Fault> {
    let Some(first) = pieces(streams).await?.into_iter().min().filter(|first| *first < reach) else { return Ok(false) };
    streams.purge(Place::Reserve(first), None).await.map(|()| true)
}

/// Fills the reserve up. It counts as whole only once there is some room beyond it, or the store would go from full to
/// not full and back at each run.
pub(crate) async fn restore(streams: &impl Streams) -> Result<(), Fault> {
    let present = pieces(streams).await?;
    let probes = if present.contains(&0) { 0 } else { PROBES };
    let piece = vec![b' '; streams.sizes().reserve_piece];
    let wanted = (1..RESERVE_PIECES).rev().chain(RESERVE_PIECES..RESERVE_PIECES + probes);
    let mut filled = Ok(());
    let mut tried = present.clone();
    for number in wanted.filter(|number| !present.contains(number)) {
        tried.push(number);
        filled = add(streams, number, &piece).await;
        if filled.is_err() {
            break;
        }
    }
    for probe in tried.into_iter().filter(|number| *number >= RESERVE_PIECES) {
        streams.purge(Place::Reserve(probe), None).await?;
    }
    filled?;
    if probes > 0 { add(streams, 0, &[]).await } else { Ok(()) }
}

async fn add(streams: &impl Streams, number: usize, bytes: &[u8]) -> Result<(), Fault> {
    match streams.append(Place::Reserve(number), 0, bytes).await {
        Ok(_) | Err(Fault::Conflict) => Ok(()),
        Err(fault) => Err(fault),
    }
}
