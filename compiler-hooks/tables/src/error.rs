/// Why a file is no sound table. Each message names the file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its members are")]
pub enum Error {
    #[error("cannot read `{file}`: {why}")]
    Unreadable { file: String, why: String },
    #[error("`{file}` is no table: it has no heading like `then tags`, which says what a row gives")]
    NoHeadings { file: String },
    /// One line for each, with its place.
    #[error("{}", .0.join("\n"))]
    Mistakes(Vec<String>),
    #[error("`{file}` unpacks to more than {} MiB", .limit.div_ceil(1 << 20))]
    UnpacksTooFar { file: String, limit: usize },
    #[error("`{file}` has more than {limit} {what}")]
    TooMany { file: String, limit: usize, what: &'static str },
}
