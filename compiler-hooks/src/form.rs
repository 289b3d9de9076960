//! What the compiler and the palette both know of a node's form.

/// The fields that any node's form may hold.
pub(crate) const COMMON_FIELDS: [&str; 6] = ["title", "label", "key", "scope", "meta", "handlers"];

/// What is wrong with a form: each problem's code and message.
pub(crate) type Complaints = Vec<(&'static str, String)>;
