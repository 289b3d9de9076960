use crate::{Failure, FailureKind, Place};

const SHOWN_CHARACTERS: usize = 200;

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), place: None }
    }

    pub fn at(self, place: Option<Place>) -> Self {
        Self { place, ..self }
    }
}

/// The failure for a result that is neither a list of strings, a string nor a boolean.
pub fn not_tags(shown: &str) -> Failure {
    let cut = shown.char_indices().nth(SHOWN_CHARACTERS);
    let shown = cut.map_or_else(|| shown.to_owned(), |(end, _)| format!("{}…", &shown[..end]));
    let message = format!(
        "the result is `{shown}`, but tags are a list of strings, a string or a boolean, alone or as the member `tags` of an object"
    );
    Failure::new(FailureKind::Result, message)
}

/// The line and column of a byte offset.
pub fn place_at(module: u32, source: &str, offset: usize) -> Place {
    let (line, column) = pointsman_contract::source::line_and_column(source, offset);
    Place { module, line, column }
}
