//! What each column is for.

use super::mistake::Mistake;
use super::sheet::Content;
use crate::path::FieldPath;
use crate::pattern::{Pattern, pattern};

/// What the palette would take for a field's name, though it surely is none. Its column would fit nothing.
static NO_NAME: Pattern = Pattern::new(|| {
    pattern(r#"(?i)^(?:then(?:$|[-_.]|tags$)|(?:if|when)\s|unnamed\b)|^[^\["']*(?:[(),;<>=?%*\t\n]|\s\.|\.\s)"#)
});

#[derive(PartialEq)]
pub(super) enum Heading {
    Field(FieldPath),
    Tags,
    Output(String),
    Notes,
}

impl Heading {
    pub(super) fn read(content: &Content) -> Result<Self, Mistake> {
        match (content.output_name(), content.text()) {
            (Some(name), _) if name.eq_ignore_ascii_case("tags") => Ok(Self::Tags),
            (Some(name), _) if name.eq_ignore_ascii_case("tag") => Err(Mistake::NearlyTags),
            (Some(name), _) => Ok(Self::Output(name.to_owned())),
            (None, text) if text.starts_with('#') => Ok(Self::Notes),
            (None, text) => {
                FieldPath::parse(text).filter(|_| !NO_NAME.is_match(text)).map(Self::Field).ok_or(Mistake::BadHeading)
            }
        }
    }

    pub(super) fn is_output(&self) -> bool {
        matches!(self, Self::Tags | Self::Output(_))
    }
}
