//! `io.jwt.*`: reading and verifying tokens.

use super::encodings::base64url;
use super::signatures::Key;
use super::{Answer, Builtin, in_calls, invalid, time};
use crate::value::{EMPTY_OBJECT, FALSE, Node, TRUE, Value, array, boolean, bytes, json, number, string};

pub static BUILTINS: &[Builtin] = &[
    in_calls("io.jwt.decode", 1, decode),
    in_calls("io.jwt.decode_verify", 2, decode_verify),
    in_calls("io.jwt.verify_hs256", 2, |given| verify("HS256", given)),
    in_calls("io.jwt.verify_hs384", 2, |given| verify("HS384", given)),
    in_calls("io.jwt.verify_hs512", 2, |given| verify("HS512", given)),
    in_calls("io.jwt.verify_rs256", 2, |given| verify("RS256", given)),
    in_calls("io.jwt.verify_rs384", 2, |given| verify("RS384", given)),
    in_calls("io.jwt.verify_rs512", 2, |given| verify("RS512", given)),
    in_calls("io.jwt.verify_ps256", 2, |given| verify("PS256", given)),
    in_calls("io.jwt.verify_ps384", 2, |given| verify("PS384", given)),
    in_calls("io.jwt.verify_ps512", 2, |given| verify("PS512", given)),
    in_calls("io.jwt.verify_es256", 2, |given| verify("ES256", given)),
    in_calls("io.jwt.verify_es384", 2, |given| verify("ES384", given)),
    in_calls("io.jwt.verify_es512", 2, |given| verify("ES512", given)),
    in_calls("io.jwt.verify_eddsa", 2, |given| verify("EdDSA", given)),
];

const CONSTRAINTS: [&str; 6] = ["cert", "secret", "alg", "iss", "aud", "time"];
const UNDERSTOOD_HEADERS: [&str; 5] = ["alg", "kid", "typ", "cty", "crit"];

struct Token {
    signed: String,
    header: Value,
    payload: &'static str,
    signature: Vec<u8>,
}

impl Token {
    fn parse(token: &str) -> Answer<Self> {
        let [header, payload, signature] = token.split('.').collect::<Vec<_>>()[..] else {
            return Err(invalid("a token has three parts"));
        };
        let token = Self {
            signed: format!("{header}.{payload}"),
            header: object(bytes::to_text(&base64url(header)?).leak())?,
            payload: bytes::to_text(&base64url(payload)?).leak(),
            signature: base64url(signature)?,
        };
        if token.header.field("enc").is_some() { Err(invalid("encrypted tokens are not supported")) } else { Ok(token) }
    }

    fn header(&self, name: &'static str) -> Option<&'static str> {
        self.header.field(name)?.as_text()
    }

    fn nested(&self) -> Option<Answer<Self>> {
        self.header("cty")?.eq_ignore_ascii_case("JWT").then(|| Self::parse(self.payload.trim_matches(['"', '\''])))
    }

    /// A key with the token's `kid` decides alone; otherwise any key for the algorithm may.
    fn is_signed_by(&self, keys: &[Key], algorithm: &str) -> Answer<bool> {
        let named = keys.iter().find(|key| key.id.is_some() && key.id == self.header("kid"));
        let suits = |key: &&Key| key.algorithm.is_none_or(|own| own == algorithm);
        for key in named.map_or_else(|| keys.iter().filter(suits).collect(), |key| vec![key]) {
            if key.verifies(algorithm, self.signed.as_bytes(), &self.signature)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn object(json: &'static str) -> Answer {
    let value = json::read(json).map_err(invalid)?;
    value.members().map(|_| value)
}

fn decode(given: &[Value]) -> Answer {
    let mut token = Token::parse(given[0].text()?)?;
    while let Some(inner) = token.nested() {
        token = inner?;
    }
    Ok(array([token.header, object(token.payload)?, string(data_encoding::HEXLOWER.encode(&token.signature))]))
}

fn verify(algorithm: &str, given: &[Value]) -> Answer {
    let key = given[1].text()?;
    let keys = if algorithm.starts_with("HS") { vec![Key::secret(key)] } else { Key::public(key)? };
    Ok(boolean(Token::parse(given[0].text()?)?.is_signed_by(&keys, algorithm)?))
}

fn decode_verify(given: &[Value]) -> Answer {
    Ok(array(match verified(given[0].text()?, given[1])? {
        Some((header, claims)) => [TRUE, header, claims],
        None => [FALSE, EMPTY_OBJECT, EMPTY_OBJECT],
    }))
}

fn verified(token: &str, constraints: Value) -> Answer<Option<(Value, Value)>> {
    for (name, _) in constraints.members()? {
        if !CONSTRAINTS.contains(&name.text()?) {
            return Err(invalid(format!("the constraint {name} is unknown")));
        }
    }
    let keys = match (constraint(constraints, "cert")?, constraint(constraints, "secret")?) {
        (Some(public), None) => Key::public(public)?,
        (None, Some(secret)) => vec![Key::secret(secret)],
        _ => return Err(invalid("give either `cert` or `secret`")),
    };
    let mut token = Token::parse(token)?;
    loop {
        let Some(algorithm) = token.header("alg") else { return Ok(None) };
        let critical = token.header.field("crit").and_then(Node::as_items).unwrap_or_default();
        let understood = |name: &Value| name.as_text().is_some_and(|name| UNDERSTOOD_HEADERS.contains(&name));
        if !critical.iter().all(understood)
            || constraint(constraints, "alg")?.is_some_and(|wanted| wanted != algorithm)
            || !token.is_signed_by(&keys, algorithm)?
        {
            return Ok(None);
        }
        match token.nested() {
            Some(inner) => token = inner?,
            None => break,
        }
    }
    let claims = object(token.payload)?;
    Ok(claims_hold(claims, constraints)?.then_some((token.header, claims)))
}

fn constraint(constraints: Value, name: &'static str) -> Answer<Option<&'static str>> {
    Ok(constraints.field(name).map(Node::text).transpose()?.filter(|given| !given.is_empty()))
}

fn claims_hold(claims: Value, constraints: Value) -> Answer<bool> {
    let issuer = claims.field("iss").and_then(Node::as_text);
    let issuer_holds = constraint(constraints, "iss")?.is_none_or(|wanted| issuer == Some(wanted));
    let audience_holds = match (constraint(constraints, "aud")?, claims.field("aud")) {
        (Some(wanted), Some(audiences @ Node::Array(_))) => audiences.has(&Node::String(wanted)),
        (wanted, audience) => wanted.map(Node::String).as_ref() == audience,
    };
    if !issuer_holds || !audience_holds {
        return Ok(false);
    }
    let double = |given: Option<Value>| given.map(|own| own.float().map(|_| number::to_double(own))).transpose();
    let expiry = double(claims.field("exp"))?;
    let start = double(claims.field("nbf"))?;
    let now = match double(constraints.field("time"))? {
        _ if expiry.or(start).is_none() => return Ok(true),
        Some(given) => given / 1e9,
        None => time::now()? as f64 / 1e9,
    };
    Ok(expiry.is_none_or(|expiry| now < expiry) && start.is_none_or(|start| now >= start))
}
