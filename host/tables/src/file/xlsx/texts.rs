//! A workbook's texts, of which parts may be struck through.

use super::xml::Step;
use crate::file::sheet::{Content, trim};
use crate::mistake::Mistake;
use crate::pattern::{Pattern, pattern};

/// How a workbook spells a character that XML cannot hold.
pub(crate) static ESCAPED: Pattern = Pattern::new(|| pattern("_x([0-9A-Fa-f]{4})_"));

/// A text, which is built from the steps within its element.
#[derive(Default)]
pub(super) struct RichText {
    pub(super) text: String,
    /// Whether it has words that follow the cell's font, words that are not struck through, and words that are.
    has: [bool; 3],
    /// Which of those the present run is.
    run: usize,
    is_in_text: bool,
    /// Whether the steps are those of a hint on how to read it aloud.
    is_phonetic: bool,
}

impl RichText {
    pub(super) fn take(&mut self, step: &Step) {
        match step {
            Step::Open("r", _) | Step::Close("r") => self.run = 0,
            Step::Open("rPr", _) => self.run = 1,
            Step::Open("strike", element) if element.flag("val") != Some(false) => self.run = 2,
            Step::Open("rPh", _) | Step::Close("rPh") => self.is_phonetic = matches!(step, Step::Open(..)),
            Step::Open("t", _) | Step::Close("t") => self.is_in_text = matches!(step, Step::Open(..)),
            Step::Text(text) if self.is_in_text && !self.is_phonetic => {
                self.has[self.run] |= !trim(text).is_empty();
                self.text += text;
            }
            _ => {}
        }
    }

    /// What a cell says that has this text, and whose own font may be struck through.
    pub(super) fn content(&self, is_struck: bool) -> Option<Content> {
        let content = Content::of_text(&unescaped(&self.text))?;
        let [inherits, is_clear, is_crossed] = self.has;
        Some(match (is_crossed || inherits && is_struck, is_clear || inherits && !is_struck) {
            (false, _) => content,
            (true, false) => Content::Struck(content.text().to_owned()),
            (true, true) => Content::Doubtful(content.text().to_owned(), Box::new(Mistake::Struck)),
        })
    }
}

pub(super) fn unescaped(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.contains("_x") {
        return text.into();
    }
    ESCAPED.replace_all(text, |code: &regex_lite::Captures| {
        u32::from_str_radix(&code[1], 16).ok().and_then(char::from_u32).map_or_else(|| code[0].to_owned(), String::from)
    })
}
