//! `io.jwt.*`: reading and verifying tokens.

use anyhow::{Context, Result, bail, ensure};
use regorus::Value;

use super::signatures::Key;
use super::{Builtin, items, text};

pub const BUILTINS: &[Builtin] = &[
    ("io.jwt.decode", 1, decode),
    ("io.jwt.decode_verify", 2, decode_verify),
    ("io.jwt.verify_hs256", 2, |arguments| verify("HS256", arguments)),
    ("io.jwt.verify_hs384", 2, |arguments| verify("HS384", arguments)),
    ("io.jwt.verify_hs512", 2, |arguments| verify("HS512", arguments)),
    ("io.jwt.verify_rs256", 2, |arguments| verify("RS256", arguments)),
    ("io.jwt.verify_rs384", 2, |arguments| verify("RS384", arguments)),
    ("io.jwt.verify_rs512", 2, |arguments| verify("RS512", arguments)),
    ("io.jwt.verify_ps256", 2, |arguments| verify("PS256", arguments)),
    ("io.jwt.verify_ps384", 2, |arguments| verify("PS384", arguments)),
    ("io.jwt.verify_ps512", 2, |arguments| verify("PS512", arguments)),
    ("io.jwt.verify_es256", 2, |arguments| verify("ES256", arguments)),
    ("io.jwt.verify_es384", 2, |arguments| verify("ES384", arguments)),
    ("io.jwt.verify_es512", 2, |arguments| verify("ES512", arguments)),
    ("io.jwt.verify_eddsa", 2, |arguments| verify("EdDSA", arguments)),
];

const CONSTRAINTS: [&str; 6] = ["cert", "secret", "alg", "iss", "aud", "time"];
const UNDERSTOOD_HEADERS: [&str; 5] = ["alg", "kid", "typ", "cty", "crit"];

pub fn base64url(encoded: &str) -> Result<Vec<u8>> {
    // Go ignores the spare bits of the last character.
    let mut lenient = data_encoding::BASE64URL_NOPAD.specification();
    lenient.check_trailing_bits = false;
    Ok(lenient.encoding()?.decode(encoded.trim_end_matches('=').as_bytes())?)
}

struct Token {
    signed: String,
    header: Value,
    payload: String,
    signature: Vec<u8>,
}

impl Token {
    fn parse(token: &str) -> Result<Self> {
        let [header, payload, signature] = token.split('.').collect::<Vec<_>>()[..] else {
            bail!("a token has three parts");
        };
        let token = Self {
            signed: format!("{header}.{payload}"),
            header: object(&String::from_utf8(base64url(header)?)?)?,
            payload: String::from_utf8_lossy(&base64url(payload)?).into_owned(),
            signature: base64url(signature)?,
        };
        ensure!(token.header["enc"] == Value::Undefined, "encrypted tokens are not supported");
        Ok(token)
    }

    fn nested(&self) -> Option<Result<Self>> {
        let is_nested = text(&self.header["cty"]).is_ok_and(|kind| kind.eq_ignore_ascii_case("JWT"));
        is_nested.then(|| Self::parse(self.payload.trim_matches(['"', '\''])))
    }

    /// A key with the token's `kid` decides alone; otherwise any key for the algorithm may.
    fn is_signed_by(&self, keys: &[Key], algorithm: &str) -> Result<bool> {
        let id = text(&self.header["kid"]).ok();
        let named = keys.iter().find(|key| id.is_some() && key.id.as_deref() == id);
        let suits = |key: &&Key| key.algorithm.as_deref().is_none_or(|own| own == algorithm);
        for key in named.map_or_else(|| keys.iter().filter(suits).collect(), |key| vec![key]) {
            if key.verifies(algorithm, self.signed.as_bytes(), &self.signature)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn object(json: &str) -> Result<Value> {
    let value = crate::json::read(json)?;
    value.as_object().context("a token's header and payload are objects")?;
    Ok(value)
}

fn decode(arguments: &[Value]) -> Result<Value> {
    let mut token = Token::parse(text(&arguments[0])?)?;
    while let Some(inner) = token.nested() {
        token = inner?;
    }
    let signature = data_encoding::HEXLOWER.encode(&token.signature);
    Ok(vec![token.header, object(&token.payload)?, signature.into()].into())
}

fn verify(algorithm: &str, arguments: &[Value]) -> Result<Value> {
    let key = text(&arguments[1])?;
    let keys = if algorithm.starts_with("HS") { vec![Key::secret(key)] } else { Key::public(key)? };
    Ok(Token::parse(text(&arguments[0])?)?.is_signed_by(&keys, algorithm)?.into())
}

fn decode_verify(arguments: &[Value]) -> Result<Value> {
    Ok(match verified(text(&arguments[0])?, &arguments[1])? {
        Some((header, claims)) => vec![true.into(), header, claims].into(),
        None => vec![false.into(), Value::new_object(), Value::new_object()].into(),
    })
}

fn verified(token: &str, constraints: &Value) -> Result<Option<(Value, Value)>> {
    for name in constraints.as_object()?.keys() {
        ensure!(CONSTRAINTS.contains(&text(name)?), "the constraint {name} is unknown");
    }
    let keys = match (constraint(constraints, "cert")?, constraint(constraints, "secret")?) {
        (Some(public), None) => Key::public(public)?,
        (None, Some(secret)) => vec![Key::secret(secret)],
        _ => bail!("give either `cert` or `secret`"),
    };
    let mut token = Token::parse(token)?;
    loop {
        let Ok(algorithm) = text(&token.header["alg"]) else { return Ok(None) };
        let critical = items(&token.header["crit"]).unwrap_or_default();
        let understood = |name: &&Value| text(name).is_ok_and(|name| UNDERSTOOD_HEADERS.contains(&name));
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
    let claims = object(&token.payload)?;
    Ok(claims_hold(&claims, constraints)?.then_some((token.header, claims)))
}

fn constraint<'a>(constraints: &'a Value, name: &str) -> Result<Option<&'a str>> {
    match &constraints[name] {
        Value::Undefined => Ok(None),
        given => Ok(Some(text(given)?).filter(|given| !given.is_empty())),
    }
}

fn claims_hold(claims: &Value, constraints: &Value) -> Result<bool> {
    let issuer_holds = constraint(constraints, "iss")?.is_none_or(|wanted| claims["iss"] == wanted.into());
    let audience_holds = match (constraint(constraints, "aud")?, &claims["aud"]) {
        (None, audience) => *audience == Value::Undefined,
        (Some(wanted), Value::Array(audiences)) => audiences.contains(&wanted.into()),
        (Some(wanted), audience) => *audience == wanted.into(),
    };
    if !issuer_holds || !audience_holds {
        return Ok(false);
    }
    let seconds = |number: &Value| match number {
        Value::Undefined => Ok(None),
        Value::Number(number) => number.format_decimal().parse::<f64>().map(Some).map_err(Into::into),
        _ => Err(anyhow::anyhow!("`exp`, `nbf` and `time` are numbers")),
    };
    let given_time = seconds(&constraints["time"])?;
    let now = || given_time.unwrap_or_else(|| guest_runtime::now() as f64) / 1e9;
    Ok(seconds(&claims["exp"])?.is_none_or(|expiry| now() < expiry)
        && seconds(&claims["nbf"])?.is_none_or(|start| now() >= start))
}
