//! The order of English text, as ICU has it, for ASCII and for Latin letters with accents.
//!
//! Texts are compared by their letters, then by their accents, and then by case.

use std::cmp::Ordering;

use javy::quickjs::Result;

use super::options::Options;

const SIGNS: &str = "\t\n\u{b}\u{c}\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
const ACCENTS: &str = "\u{301}\u{300}\u{306}\u{302}\u{30c}\u{30a}\u{308}\u{30b}\u{303}\u{307}\u{338}\u{327}\u{328}\u{304}\
                       \u{309}\u{31b}\u{323}\u{326}\u{335}";
/// Letters that Unicode does not decompose, but sorts as if it did.
const STROKED: [(char, char, char); 3] = [('ø', 'o', '\u{338}'), ('ł', 'l', '\u{335}'), ('đ', 'd', '\u{335}')];
const LIGATURES: [(char, [char; 2]); 3] = [('ß', ['s', 's']), ('æ', ['a', 'e']), ('œ', ['o', 'e'])];
/// Above the weight of every sign. A digit or a letter adds its code point to it.
const AFTER_SIGNS: u32 = 100;

pub struct Collator {
    is_numeric: bool,
    minds_accents: bool,
    minds_case: bool,
    upper_first: bool,
    /// Without a locale or options, other characters follow the Latin letters by code point, so that it never fails.
    refuses_others: bool,
}

#[derive(Default)]
struct Weights {
    letters: Vec<u32>,
    accents: Vec<usize>,
    cases: Vec<bool>,
}

impl Weights {
    fn letter(&mut self, weight: u32, is_second_case: bool) {
        self.letters.push(weight);
        self.accents.push(0);
        self.cases.push(is_second_case);
    }
}

fn accent_weight(accent: char) -> Option<usize> {
    ACCENTS.chars().position(|own| own == accent).map(|index| index + 1)
}

impl Collator {
    pub fn new(options: &Options, refuses_others: bool) -> Result<Self> {
        let known = ["numeric", "sensitivity", "caseFirst", "usage", "ignorePunctuation", "localeMatcher"];
        options.check_names(&known, &["collation"])?;
        options.check_common()?;
        options.choice("usage", &["sort"])?;
        options.choice("ignorePunctuation", &["false"])?;
        let sensitivity = options.choice("sensitivity", &["base", "accent", "case", "variant"])?.unwrap_or(3);
        Ok(Self {
            is_numeric: options.get("numeric")?.unwrap_or(false),
            minds_accents: sensitivity % 2 == 1,
            minds_case: sensitivity >= 2,
            upper_first: options.choice("caseFirst", &["upper", "lower", "false"])? == Some(0),
            refuses_others,
        })
    }

    /// Compares two texts in normal form D. The error is a character whose place in the order we do not know.
    pub fn compare(&self, left: &str, right: &str) -> std::result::Result<Ordering, char> {
        let [left, right] = [self.weights(left)?, self.weights(right)?];
        let by_accents = if self.minds_accents { left.accents.cmp(&right.accents) } else { Ordering::Equal };
        let by_case = if self.minds_case { left.cases.cmp(&right.cases) } else { Ordering::Equal };
        Ok(left.letters.cmp(&right.letters).then(by_accents).then(by_case))
    }

    fn weights(&self, text: &str) -> std::result::Result<Weights, char> {
        let mut weights = Weights::default();
        let mut rest = text;
        while let Some(character) = rest.chars().next() {
            let mut length = character.len_utf8();
            if self.is_numeric && character.is_ascii_digit() {
                length = rest.bytes().take_while(u8::is_ascii_digit).count();
                let digits = rest[..length].trim_start_matches('0');
                weights.letter(AFTER_SIGNS + u32::from('0'), self.upper_first);
                weights.letters.extend([digits.len() as u32].into_iter().chain(digits.chars().map(u32::from)));
            } else {
                self.weigh(character, &mut weights)?;
            }
            rest = &rest[length..];
        }
        Ok(weights)
    }

    fn weigh(&self, character: char, weights: &mut Weights) -> std::result::Result<(), char> {
        let lower = character.to_lowercase().next().unwrap_or(character);
        let is_second_case = (lower != character) != self.upper_first;
        let weight = |letter: char| AFTER_SIGNS + u32::from(letter);
        if lower.is_ascii_alphanumeric() {
            weights.letter(weight(lower), is_second_case);
        } else if let Some(index) = SIGNS.find(character) {
            weights.letter(index as u32, is_second_case);
        } else if let Some(accent) = accent_weight(character) {
            weights.accents.push(accent);
        } else if let Some((_, letter, stroke)) = STROKED.into_iter().find(|own| own.0 == lower) {
            weights.letter(weight(letter), is_second_case);
            weights.accents.extend(accent_weight(stroke));
        } else if let Some((_, [first, second])) = LIGATURES.into_iter().find(|own| own.0 == lower) {
            weights.letter(weight(first), is_second_case);
            weights.accents.push(usize::MAX);
            weights.letter(weight(second), is_second_case);
        } else if self.refuses_others {
            return Err(character);
        } else {
            weights.letter(weight(lower) + u32::from(b'z'), is_second_case);
        }
        Ok(())
    }
}
