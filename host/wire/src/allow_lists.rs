use pointsman_flow::run::{Cause, Input};
use pointsman_flow::subject;

/// What flows may reach, apart from the subjects that are always reserved. A list that is `None` narrows nothing.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AllowLists {
    /// Patterns for the subjects of extrinsics and of plugins' jobs.
    pub subjects: Option<Vec<String>>,
    /// Accounts other than the host's own.
    pub accounts: Option<Vec<String>>,
    /// Patterns for the services that a plugin may call through the host.
    pub plugin_actions: Option<Vec<String>>,
    /// If this is set and there are no `plugin_actions`, a plugin on the host's own connection may call nothing. A
    /// serving host always sets it.
    pub guards_own_account: bool,
    /// The only other servers that a flow may name.
    pub urls: Vec<String>,
    /// Patterns for further subjects that replies may go to, besides the inboxes that client libraries make.
    pub replies: Vec<String>,
    /// How a refusal spells the list that it goes by.
    pub spelling: pointsman_base::Spelling,
}

pub(crate) fn allow(list: Option<&Vec<String>>, subject: &str, setting: &str) -> Result<(), Input> {
    if list.is_none_or(|patterns| patterns.iter().any(|pattern| subject::matches(pattern, subject))) {
        return Ok(());
    }
    Err(Input::Failed(Cause::Refused, format!("`{subject}` is not on the operator's list ({setting})")))
}
