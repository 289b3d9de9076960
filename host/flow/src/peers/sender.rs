use serde::{Deserialize, Serialize};

/// Who sent a signal, as their token says. Stored signals hold this, so members may only be added.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sender {
    /// The token's `sub`.
    pub sub: Option<String>,
    /// The token's `groups`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
}

impl Sender {
    /// Whether nothing is known of them, as for any client of NATS.
    pub fn is_unknown(&self) -> bool {
        self.sub.is_none() && self.groups.is_empty()
    }

    /// Whether a wait's `from` names them, or one of their groups.
    pub fn is_among(&self, allowed: &[String]) -> bool {
        self.sub.iter().chain(&self.groups).any(|name| allowed.contains(name))
    }
}
