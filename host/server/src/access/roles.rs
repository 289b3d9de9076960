use serde::{Deserialize, Serialize};

/// One kind of thing that a token may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// Call rules, start runs, and read and stop a run by its pid.
    Call,
    /// Send signals.
    Signal,
    /// Read the registry, runs, history and the audit trail.
    View,
    /// Store a version that is held, and work on drafts.
    Edit,
    /// Release, roll back and remove, and check and test what is to be released.
    Release,
    /// Revoke tokens, and erase.
    Manage,
}

impl Role {
    pub(crate) const ALL: [Self; 6] = [Self::Call, Self::Signal, Self::View, Self::Edit, Self::Release, Self::Manage];
}

impl std::str::FromStr for Role {
    type Err = pointsman_base::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let why = "a role is `call`, `signal`, `view`, `edit`, `release` or `manage`";
        serde_json::from_value(name.into()).map_err(|_| Self::Err::input(why))
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
