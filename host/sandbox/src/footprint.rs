//! About the memory that a loaded rule takes, so that a host can count it.

use pointsman_base::json;
use pointsman_contract::shape::{MOST_PATTERN_BYTES, Shape};

use crate::{Error, ErrorKind, Manifest, Source};

const OF_ANY_RULE: usize = 4 << 10;
/// A number in a schema has a limit, since each value of a scope may be compared with it digit by digit.
const LONGEST_NUMBER: usize = 1_000;

/// What any rule takes besides its code and its source.
pub(crate) fn beside_code(manifest: Option<&Manifest>) -> usize {
    OF_ANY_RULE + json::parsed_size(&serde_json::to_vec(&manifest).unwrap_or_default())
}

pub(crate) fn of_source(source: &Source) -> Result<usize, Error> {
    let of_schema = source.scope.as_deref().map_or(Ok(0), of_shape)?;
    Ok(json::parsed_size(source.to_json()?.as_bytes()) + of_schema)
}

/// Beyond its JSON. A shape may come from a package, so it is held here to what every schema is.
fn of_shape(shape: &Shape) -> Result<usize, Error> {
    let refusal = |what: String| Error::of(ErrorKind::Limit, format!("the rule's schema has {what}"));
    let text = serde_json::to_vec(shape).unwrap_or_default();
    if text.split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() > LONGEST_NUMBER) {
        return Err(refusal(format!("a number of over {LONGEST_NUMBER} digits")));
    }
    let most = bytesize::ByteSize(MOST_PATTERN_BYTES as u64);
    let patterns = shape.compile_patterns();
    // Matching takes about as much again.
    patterns.map(|bytes| 2 * bytes).ok_or_else(|| refusal(format!("a malformed pattern, or over {most} of patterns")))
}
