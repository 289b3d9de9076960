//! `crypto.*`: hashes and HMAC.

use anyhow::Result;
use data_encoding::HEXLOWER;
use hmac::digest::core_api::BlockSizeUser;
use hmac::{Mac, SimpleHmac};
use md5::Md5;
use regorus::Value;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{Builtin, text};

pub const BUILTINS: &[Builtin] = &[
    ("crypto.md5", 1, hash::<Md5>),
    ("crypto.sha1", 1, hash::<Sha1>),
    ("crypto.sha256", 1, hash::<Sha256>),
    ("crypto.hmac.md5", 2, hmac::<Md5>),
    ("crypto.hmac.sha1", 2, hmac::<Sha1>),
    ("crypto.hmac.sha256", 2, hmac::<Sha256>),
    ("crypto.hmac.sha512", 2, hmac::<Sha512>),
    ("crypto.hmac.equal", 2, |arguments| {
        Ok(same_mac(text(&arguments[0])?.as_bytes(), text(&arguments[1])?.as_bytes()).into())
    }),
];

fn hash<D: Digest>(arguments: &[Value]) -> Result<Value> {
    Ok(HEXLOWER.encode(&D::digest(text(&arguments[0])?)).into())
}

fn hmac<D: Digest + BlockSizeUser>(arguments: &[Value]) -> Result<Value> {
    let (message, key) = (text(&arguments[0])?, text(&arguments[1])?);
    Ok(HEXLOWER.encode(&mac::<D>(key.as_bytes(), message.as_bytes())?).into())
}

pub fn mac<D: Digest + BlockSizeUser>(key: &[u8], message: &[u8]) -> Result<Vec<u8>> {
    Ok(SimpleHmac::<D>::new_from_slice(key)?.chain_update(message).finalize().into_bytes().to_vec())
}

/// In constant time, and so in constant fuel, which callers can see.
pub fn same_mac(left: &[u8], right: &[u8]) -> bool {
    p256::elliptic_curve::subtle::ConstantTimeEq::ct_eq(left, right).into()
}
