/// Tags that one result of a rule can hold.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TagSet {
    /// The tags.
    pub tags: Vec<String>,
    /// Whether a result always holds all of these tags. If not, it may hold any few.
    pub come_together: bool,
}

impl TagSet {
    /// A set with these members.
    pub fn new(tags: Vec<String>, come_together: bool) -> Self {
        Self { tags, come_together }
    }
}
