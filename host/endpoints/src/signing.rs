//! Signatures as the Standard Webhooks specification has them.

use std::str::FromStr;
use std::time::SystemTime;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use pointsman_base::Error;
use ring::hmac;

const PREFIX: &str = "whsec_";
const FEWEST_BYTES: usize = 16;
const NEW_BYTES: usize = 32;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A secret that requests are signed with. As text it is `whsec_` and then base64.
#[derive(Clone)]
pub struct WebhookSecret(hmac::Key);

/// A new secret as text, from the system's randomness.
pub fn new_webhook_secret() -> Result<String, Error> {
    let mut bytes = [0; NEW_BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|why| Error::unavailable(format!("there is no randomness for a secret: {why}")))?;
    Ok(format!("{PREFIX}{}", BASE64.encode(bytes)))
}

impl FromStr for WebhookSecret {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let bytes = BASE64.decode(text.strip_prefix(PREFIX).unwrap_or(text)).ok();
        let key =
            bytes.filter(|bytes| bytes.len() >= FEWEST_BYTES).map(|bytes| hmac::Key::new(hmac::HMAC_SHA256, &bytes));
        key.map(Self).ok_or_else(|| {
            Error::input(format!("a webhook's secret is `{PREFIX}` and then {FEWEST_BYTES} bytes or more in base64"))
        })
    }
}

/// The headers that sign a request with each of these secrets. Its id comes from its idempotency key.
pub(crate) fn headers(
    secrets: &[WebhookSecret],
    key: &str,
    body: &str,
    now: SystemTime,
) -> [(&'static str, String); 3] {
    // Dots divide the parts that are signed, and a tenant's pids have one.
    let id = key.replace('%', "%25").replace('.', "%2E");
    let time = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs().to_string();
    let sign = |secret: &WebhookSecret| {
        let mut signer = hmac::Context::with_key(&secret.0);
        [&id, ".", &time, ".", body].into_iter().for_each(|part| signer.update(part.as_bytes()));
        format!("v1,{}", BASE64.encode(signer.sign()))
    };
    let signatures = Vec::from_iter(secrets.iter().map(sign)).join(" ");
    [("webhook-id", id), ("webhook-timestamp", time), ("webhook-signature", signatures)]
}
