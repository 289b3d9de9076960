//! What each column is for.

use std::collections::BTreeMap;

use pointsman_table_lang::book::{Comparison, Spot, Subject};
use pointsman_table_lang::path::FieldPath;
use pointsman_table_lang::text::{bare_name, plain};

use super::cell::CellReader;
use super::conditions::SIGNS;
use crate::file::{Content, trim};
use crate::mistake::Mistake;
use crate::pattern::{Pattern, pattern};
use crate::values::Value;

/// What would be taken for a field's name, though it surely is none.
static NO_NAME: Pattern = Pattern::new(|| {
    pattern(
        r#"(?i)^(?:then(?:$|[-_.]|tags$)|(?:if|when)\s|unnamed\b)|^[^\["']*(?:[;<>=*\t]| [+/-] .*\.|\. .* [+/-] | \+ |^\w+\()"#,
    )
});
static NOTES: Pattern = Pattern::new(|| {
    pattern(
        r"^(?:notes?|comments?|remarks?|annotations?|explanations?|rationale|todo|notiz(?:en)?|kommentare?|(?:be|an)merkung(?:en)?|remarques?|commentaires?|notas?)$",
    )
});
static MAYBE_NOTES: Pattern =
    Pattern::new(|| pattern(r"^(?:description|why|justification|rule(?:name|description)?)$"));
static NUMBERING: Pattern =
    Pattern::new(|| pattern(r"^(?:(?:rule|row|line)(?:id|no\.?|nr\.?|number|#)?|no\.?|nr\.?|№)$"));
/// The words that make a column one end of a range.
const ENDS: [(&str, Comparison); 5] = [
    (" from", Comparison::AT_LEAST),
    (" at least", Comparison::AT_LEAST),
    (" up to", Comparison::AT_MOST),
    (" to", Comparison::AT_MOST),
    (" at most", Comparison::AT_MOST),
];

/// The headings, by column.
pub(super) type Headings = BTreeMap<u32, Heading>;

#[derive(Clone, PartialEq)]
pub(crate) enum Heading {
    /// A column of tests, and how its cells compare if they are the ends of a range.
    Test(Subject, Option<Limit>),
    Tags,
    Output(String),
    Notes,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Limit {
    pub(super) comparison: Comparison,
    /// Whether the heading says `to`, so that a date includes all of its day.
    pub(super) takes_whole_days: bool,
}

impl Heading {
    /// Reads a heading that is no test's.
    pub(crate) fn plain(content: &Content) -> Option<Self> {
        match content.output_name() {
            Some(name) if name.eq_ignore_ascii_case("tags") => Some(Self::Tags),
            Some(name) => Some(Self::Output(name.to_owned())),
            None => content.text().starts_with(['#', '＃']).then_some(Self::Notes),
        }
    }

    pub(super) fn is_output(&self) -> bool {
        matches!(self, Self::Tags | Self::Output(_))
    }
}

/// A heading without the word or the sign that makes its cells the ends of a range.
fn limit_in(text: &str) -> Option<(&str, Limit, bool)> {
    let without = |ending: &str| {
        let (name, own) = text.split_at_checked(text.len().checked_sub(ending.len())?)?;
        Some(trim(name)).filter(|name| own.eq_ignore_ascii_case(ending) && !name.is_empty())
    };
    let signed = SIGNS.iter().find_map(|(sign, comparison)| {
        Some((without(sign)?, Limit { comparison: *comparison, takes_whole_days: false }, true))
    });
    signed.or_else(|| {
        ENDS.iter().find_map(|(word, comparison)| {
            Some((
                without(word)?,
                Limit { comparison: *comparison, takes_whole_days: *comparison == Comparison::AT_MOST },
                false,
            ))
        })
    })
}

/// How the cells below a heading compare, if it is written like that of one end of a range.
pub(crate) fn end_in_heading(heading: &str) -> Option<Comparison> {
    limit_in(&plain(heading).replace('\n', " ")).map(|(_, limit, _)| limit.comparison)
}

impl CellReader<'_, '_> {
    /// `cells` are those below the heading, and `is_late` is whether tests and then outputs stand before it.
    pub(super) fn heading(
        &mut self,
        spot: Spot,
        content: &Content,
        cells: &[&Content],
        is_late: bool,
    ) -> Result<Heading, Mistake> {
        match Heading::plain(content) {
            Some(Heading::Notes) => return Ok(Heading::Notes),
            _ if let Err(why) = content.check() => return Err(why),
            Some(Heading::Output(name)) if name.eq_ignore_ascii_case("tag") => return Err(Mistake::NearlyTags),
            Some(Heading::Output(name))
                if content.text().starts_with("THEN") && name.to_lowercase() != name && name.to_uppercase() == name =>
            {
                return Err(Mistake::Capitals);
            }
            Some(heading) => return Ok(heading),
            None => {}
        }
        let written =
            if content.is_formula() { content.text().to_owned() } else { plain(content.text()).replace('\n', " ") };
        let value = |cell: &&Content| self.notation.value(cell.text());
        let is_an_end = |cell: &&Content| {
            cell.is_formula()
                || !matches!(value(cell), Ok(Value::Word(_) | Value::Quoted(_) | Value::Boolean(_) | Value::Null))
        };
        // With words below it, `ship to` is a field's name.
        let limit = limit_in(&written).filter(|(_, _, is_sign)| {
            *is_sign || cells.iter().any(is_an_end) || cells.iter().all(|own| own.text() == "-")
        });
        let (name, limit) = limit.map_or((&*written, None), |(name, limit, _)| (name, Some(limit)));
        if content.is_formula() {
            let formula = match limit {
                None => self.formulas.of_content(self.sheet, content, 0)?,
                Some(_) => self.formulas.of_text(self.sheet, name.trim_start_matches('='))?,
            };
            self.check_order(formula)?;
            return Ok(Heading::Test(self.formulas.as_heading(spot, name, formula)?, limit));
        }
        let bare = bare_name(name);
        let is_a_note =
            |word: &str| word.len() > 1 && !word.eq_ignore_ascii_case("missing") && !word.starts_with("not(");
        let has_words = || cells.iter().any(|cell| matches!(value(cell), Ok(Value::Word(word)) if is_a_note(&word)));
        let counts_up =
            cells.iter().zip(1..).all(|(cell, count)| cell.text().trim_start_matches(['R', '#']) == count.to_string());
        let is_sentence = |cell: &&Content| {
            !cell.is_formula()
                && cell.text().starts_with(char::is_alphabetic)
                && cell.text().split(',').any(|own| own.split_whitespace().count() > 2)
        };
        let has_notes =
            (is_late && !name.starts_with('$') || MAYBE_NOTES.is_match(&bare)) && cells.iter().any(is_sentence);
        if has_notes
            || NOTES.is_match(&bare) && has_words()
            || NUMBERING.is_match(&bare) && counts_up && cells.len() > 1
        {
            return Err(Mistake::NotesHeading(name.to_owned()));
        } else if NO_NAME.is_match(name) {
            return Err(Mistake::BadHeading);
        }
        // A key is kept as it was written, so that the very same in a scope is always found.
        let name = if limit.is_none() && !content.text().contains('\n') && !name.contains(['.', '[']) {
            content.text()
        } else {
            name
        };
        let is_prose = name.contains(". ") || name.ends_with('.');
        let path = if is_prose { Some(FieldPath(vec![name.to_owned()])) } else { FieldPath::parse(name) }
            .ok_or(Mistake::BadHeading)?;
        self.names.add(&path);
        let outlet = if name.starts_with('$') { None } else { self.formulas.outlet(self.sheet, &path)? };
        Ok(Heading::Test(outlet.map_or(Subject::Field(path), Subject::Output), limit))
    }
}

/// Gives the two ends of a range one field, however each spells it.
pub(super) fn unite_ends(headings: &mut Headings) {
    let mut known = BTreeMap::new();
    for heading in headings.values_mut() {
        if let Heading::Test(Subject::Field(path), Some(_)) = heading {
            let bare = Vec::from_iter(path.bare_keys().into_iter().map(String::from));
            *path = known.entry(bare).or_insert_with(|| path.clone()).clone();
        }
    }
}
