use pointsman_base::Spelling;
use pointsman_flow::run::Settings;

/// What a test's case or a record may ask for its run.
#[derive(Debug, Clone)]
pub enum RunLimits {
    /// It gets the limits that it states, as it is the user's own. Messages spell settings in this way.
    AsStated(Spelling),
    /// It gets no more than these, and its rules get the sandbox's limits, as it may come from anyone.
    AtMost(Box<Settings>),
}

impl RunLimits {
    /// Holds the settings of a run to these limits.
    pub fn apply(&self, settings: &mut Settings) {
        match self {
            Self::AsStated(spelling) => settings.caps.spelling = *spelling,
            Self::AtMost(most) => {
                settings.caps.lower_to(&most.caps);
                settings.node_limit = settings.node_limit.min(most.node_limit);
            }
        }
    }
}
