//! `crypto.*`: hashes and HMAC.

use data_encoding::HEXLOWER;
use hmac::digest::core_api::BlockSizeUser;
use hmac::{Mac, SimpleHmac};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{Answer, Builtin, invalid, pure};
use crate::value::{Value, boolean, bytes, string};

pub static BUILTINS: &[Builtin] = &[
    pure("crypto.md5", 1, hash::<Md5>),
    pure("crypto.sha1", 1, hash::<Sha1>),
    pure("crypto.sha256", 1, hash::<Sha256>),
    pure("crypto.hmac.md5", 2, hmac::<Md5>),
    pure("crypto.hmac.sha1", 2, hmac::<Sha1>),
    pure("crypto.hmac.sha256", 2, hmac::<Sha256>),
    pure("crypto.hmac.sha512", 2, hmac::<Sha512>),
    pure("crypto.hmac.equal", 2, |given| {
        Ok(boolean(same_mac(given[0].text()?.as_bytes(), given[1].text()?.as_bytes())))
    }),
];

fn hash<D: Digest>(given: &[Value]) -> Answer {
    Ok(string(HEXLOWER.encode(&D::digest(bytes::of_text(given[0].text()?)))))
}

fn hmac<D: Digest + BlockSizeUser>(given: &[Value]) -> Answer {
    let message = bytes::of_text(given[0].text()?);
    let key = bytes::of_text(given[1].text()?);
    Ok(string(HEXLOWER.encode(&mac::<D>(&key, &message)?)))
}

pub fn mac<D: Digest + BlockSizeUser>(key: &[u8], message: &[u8]) -> Answer<Vec<u8>> {
    Ok(SimpleHmac::<D>::new_from_slice(key).map_err(invalid)?.chain_update(message).finalize().into_bytes().to_vec())
}

/// Compares in constant time, and so in constant fuel, since callers can see the fuel.
pub fn same_mac(left: &[u8], right: &[u8]) -> bool {
    p256::elliptic_curve::subtle::ConstantTimeEq::ct_eq(left, right).into()
}
