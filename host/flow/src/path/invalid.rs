/// Why a text is no JSONPath.
#[derive(Debug, thiserror::Error)]
pub(super) enum Invalid {
    #[error("it is longer than {bytes} bytes, or has more than {depth} levels of brackets")]
    TooLarge { bytes: usize, depth: usize },
    #[error("it must start with `$`")]
    NoRoot,
    #[error("it is malformed at character {0}")]
    MalformedAt(String),
    #[error(transparent)]
    Parser(Box<jsonpath_rust::parser::errors::JsonPathError>),
    #[error("`{0}` is no standard function")]
    UnknownFunction(String),
    #[error("`length`, `count` and `value` must be compared with something")]
    ValueAsTest,
    #[error("`match` and `search` are tests, and give no value to compare or pass on")]
    TestAsValue,
    #[error("`{0}` takes a path")]
    NeedsPath(&'static str),
    #[error("`{0}` takes one value, not a test or a path that can find several; `count` counts those")]
    NeedsOneValue(&'static str),
}
