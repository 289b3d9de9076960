//! Keys as policies give them (PEM or JWK), and JWS signature checks.

use ed25519_dalek::Verifier;
use hmac::digest::DynDigest;
use hmac::digest::const_oid::AssociatedOid;
use hmac::digest::core_api::BlockSizeUser;
use rsa::pkcs8::DecodePublicKey;
use rsa::traits::PublicKeyParts;
use rsa::{BigUint, Pkcs1v15Sign, Pss, RsaPublicKey};
use sha2::{Digest, Sha256, Sha384, Sha512};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use super::certificates::pem_blocks;
use super::encodings::base64url;
use super::{Answer, hashes, invalid};
use crate::value::{Node, Value, bytes, json};

const LARGEST_RSA_BITS: usize = 16_384;

pub struct Key {
    pub id: Option<&'static str>,
    pub algorithm: Option<&'static str>,
    material: Material,
}

enum Material {
    Secret(Vec<u8>),
    Rsa(RsaPublicKey),
    /// A point in SEC 1 form, on the curve that the algorithm names.
    Curve(Vec<u8>),
    Ed25519(ed25519_dalek::VerifyingKey),
}

impl Key {
    pub fn secret(secret: &str) -> Self {
        Self::unnamed(Material::Secret(bytes::of_text(secret).into()))
    }

    fn unnamed(material: Material) -> Self {
        Self { id: None, algorithm: None, material }
    }

    /// Reads public keys from a PEM certificate or public key, a JWK, or a JWK set.
    pub fn public(given: &'static str) -> Answer<Vec<Self>> {
        if given.trim_start().starts_with("-----BEGIN") {
            return Ok(vec![Self::unnamed(from_pem(given.trim())?)]);
        }
        let json = json::read(given).map_err(|_| invalid("the key is neither PEM nor JWK"))?;
        let keys = json.field("keys").and_then(Node::as_items).unwrap_or(std::slice::from_ref(&json));
        let key = |jwk: &Value| {
            let [id, algorithm] = ["kid", "alg"].map(|name| jwk.field(name).and_then(Node::as_text));
            Ok(Self { id, algorithm, material: from_jwk(jwk)? })
        };
        keys.iter().map(key).collect()
    }

    /// False also when the key is not of the algorithm's kind, so a public key is never an HMAC secret.
    pub fn verifies(&self, algorithm: &str, message: &[u8], signature: &[u8]) -> Answer<bool> {
        let verified = match algorithm.split_at_checked(2) {
            Some((family @ ("HS" | "RS" | "PS"), "256")) => self.with_hash::<Sha256>(family, message, signature),
            Some((family @ ("HS" | "RS" | "PS"), "384")) => self.with_hash::<Sha384>(family, message, signature),
            Some((family @ ("HS" | "RS" | "PS"), "512")) => self.with_hash::<Sha512>(family, message, signature),
            Some(("ES", "256" | "384" | "512") | ("Ed", "DSA")) => self.on_curve(algorithm, message, signature),
            _ => return Err(invalid(format!("the algorithm `{algorithm}` is not supported"))),
        };
        Ok(verified.is_some())
    }

    fn with_hash<D>(&self, family: &str, message: &[u8], signature: &[u8]) -> Option<()>
    where
        D: Digest + DynDigest + BlockSizeUser + AssociatedOid + Send + Sync + 'static,
    {
        match (family, &self.material) {
            ("HS", Material::Secret(secret)) => {
                hashes::same_mac(&hashes::mac::<D>(secret, message).ok()?, signature).then_some(())
            }
            ("RS", Material::Rsa(key)) => key.verify(Pkcs1v15Sign::new::<D>(), &D::digest(message), signature).ok(),
            ("PS", Material::Rsa(key)) => {
                // The standard's salt is as long as the hash; Go's default is as long as will fit.
                let hash = D::digest(message);
                let longest = key.size().checked_sub(hash.len() + 2)?;
                let verify = |salt| key.verify(Pss::new_with_salt::<D>(salt), &hash, signature).ok();
                verify(hash.len()).or_else(|| verify(longest))
            }
            _ => None,
        }
    }

    fn on_curve(&self, algorithm: &str, message: &[u8], signature: &[u8]) -> Option<()> {
        macro_rules! ecdsa {
            ($curve:ident, $point:expr) => {
                $curve::ecdsa::VerifyingKey::from_sec1_bytes($point)
                    .ok()?
                    .verify(message, &$curve::ecdsa::Signature::from_slice(signature).ok()?)
            };
        }
        let verified = match (algorithm, &self.material) {
            ("ES256", Material::Curve(point)) => ecdsa!(p256, point),
            ("ES384", Material::Curve(point)) => ecdsa!(p384, point),
            ("ES512", Material::Curve(point)) => ecdsa!(p521, point),
            ("EdDSA", Material::Ed25519(key)) => key.verify(message, &signature.try_into().ok()?),
            _ => return None,
        };
        verified.ok()
    }
}

fn from_pem(given: &str) -> Answer<Material> {
    let [(label, der)] = &pem_blocks(given)?[..] else { return Err(invalid("a key is one block of PEM")) };
    let info = match *label {
        "CERTIFICATE" => Certificate::from_der(der).map_err(invalid)?.tbs_certificate.subject_public_key_info,
        "PUBLIC KEY" => Decode::from_der(der).map_err(invalid)?,
        _ => return Err(invalid(format!("a `{label}` is no certificate or public key"))),
    };
    let der = info.to_der().map_err(invalid)?;
    let rsa = RsaPublicKey::from_public_key_der(&der).map(Material::Rsa);
    let known = rsa.or_else(|_| ed25519_dalek::VerifyingKey::from_public_key_der(&der).map(Material::Ed25519));
    match known {
        Ok(material) => Ok(material),
        Err(_) if info.algorithm.oid == p256::elliptic_curve::ALGORITHM_OID => {
            Ok(Material::Curve(info.subject_public_key.raw_bytes().to_vec()))
        }
        Err(error) => Err(invalid(error)),
    }
}

fn from_jwk(jwk: Value) -> Answer<Material> {
    let text = |name| jwk.field(name).ok_or_else(|| invalid(format!("the key has no `{name}`")))?.text();
    let bytes = |name| base64url(text(name)?);
    let number = |name| bytes(name).map(|bytes| BigUint::from_bytes_be(&bytes));
    Ok(match text("kty")? {
        "RSA" => Material::Rsa(
            RsaPublicKey::new_with_max_size(number("n")?, number("e")?, LARGEST_RSA_BITS).map_err(invalid)?,
        ),
        "EC" => Material::Curve([vec![4], bytes("x")?, bytes("y")?].concat()),
        "OKP" => Material::Ed25519(bytes("x")?.as_slice().try_into().map_err(invalid)?),
        "oct" => Material::Secret(bytes("k")?),
        other => return Err(invalid(format!("the key type `{other}` is not supported"))),
    })
}
