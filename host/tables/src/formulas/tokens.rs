//! The words and signs of a formula.

use pointsman_table_lang::number::Number;
use pointsman_table_lang::path::FieldPath;
use pointsman_table_lang::text;

use super::references::{Area, LONGEST_FORMULA, is_name_character, sheet_in};
use crate::mistake::Mistake;
use crate::pattern::{Pattern, pattern};

const SIGNS: [&str; 18] = ["<=", ">=", "<>", "<", ">", "=", "&", "+", "-", "*", "/", "^", "%", "(", ")", "{", "}", ";"];

/// A spreadsheet would subtract or divide these.
static DATE: Pattern =
    Pattern::new(|| pattern(r"^(?:(?:19|20)\d\d[-/]\d\d?[-/]\d\d?|\d\d?[-/]\d\d?[-/](?:19|20)\d\d)(?:$|[^\d.])"));
static NUMBER: Pattern = Pattern::new(|| pattern(r"^(\d*)(?:([.,])(\d*))?(?:[Ee]([-+]?\d{1,3}))?"));

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token {
    Number(Number),
    Text(String),
    /// A name, with the sheet that it is said to be of.
    Name(Option<String>, FieldPath),
    /// A reference, with the sheet that it names and how it was written.
    Cells(Option<String>, Area, String),
    /// A function's name in capitals, with its opening bracket.
    Function(String),
    /// An operator, a bracket, `,` between arguments, or `;` between an array's rows.
    Sign(&'static str),
}

/// How a formula's numbers and arguments may be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// A workbook stores it, always with points and commas.
    Stored,
    /// It was typed as text.
    Typed,
    /// It was typed as text, in a file that has decimal commas or semicolons.
    Continental,
}

fn syntax(why: impl ToString) -> Mistake {
    Mistake::Syntax(why.to_string())
}

/// Splits a formula that has no `=` before it.
pub(super) fn of(formula: &str, dialect: Dialect) -> Result<Vec<Token>, Mistake> {
    if formula.chars().count() > LONGEST_FORMULA {
        return Err(Mistake::TooLarge);
    }
    // Typed in a text editor, a formula may have got curly quotes.
    let formula = if formula.contains('"') { formula.to_owned() } else { formula.replace(['“', '”', '„'], "\"") };
    let parts = formula.split('"').enumerate();
    let plain = |(place, part): (usize, &str)| match place % 2 == 1 || dialect == Dialect::Stored {
        true => part.to_owned(),
        false => text::plain(part)
            .replace('≤', "<=")
            .replace('≥', ">=")
            .replace('≠', "<>")
            .replace('×', "*")
            .replace('÷', "/"),
    };
    let parts = Vec::from_iter(parts.map(plain));
    let has = |sign: char| parts.iter().step_by(2).any(|part| part.contains(sign));
    let mut lexer = Lexer { dialect, has_semicolons: dialect != Dialect::Stored && has(';') && !has('{'), depth: 0 };
    let formula = parts.join("\"");
    let (mut rest, mut tokens) = (formula.trim_start(), Vec::new());
    while !rest.is_empty() {
        let (token, after) = lexer.next(rest)?;
        tokens.push(token);
        rest = after.trim_start();
    }
    Ok(tokens)
}

struct Lexer {
    dialect: Dialect,
    /// Whether semicolons part its arguments, so that a comma marks decimals.
    has_semicolons: bool,
    depth: i32,
}

impl Lexer {
    fn next<'a>(&mut self, text: &'a str) -> Result<(Token, &'a str), Mistake> {
        let (sheet, bare) = sheet_in(text).map_or((None, text), |(sheet, bare)| (Some(sheet), bare));
        if let Some((area, rest)) = Area::read(bare) {
            return Ok((Token::Cells(sheet, area, text[..text.len() - rest.len()].to_owned()), rest));
        }
        let (token, rest) = match bare.chars().next().unwrap_or('#') {
            '#' => return Err(Mistake::ErrorValue),
            first if first.is_alphabetic() || first == '_' => name(sheet, bare)?,
            _ if sheet.is_some() => return Err(syntax("a sheet's name is followed by no cell")),
            '"' => quoted(&text[1..])?,
            '0'..='9' | '.' => self.number(text)?,
            ',' if self.has_semicolons => return Err(syntax("it parts its arguments with both commas and semicolons")),
            ',' => (Token::Sign(","), &text[1..]),
            ';' if self.has_semicolons => (Token::Sign(","), &text[1..]),
            '[' => {
                return Err(syntax(
                    "it refers to another workbook or to an Excel table; refer to the cells, as in `Rates!A2:B9`",
                ));
            }
            other => {
                let sign = SIGNS.into_iter().find(|sign| text.starts_with(sign));
                sign.map(|sign| (Token::Sign(sign), &text[sign.len()..]))
                    .ok_or_else(|| syntax(format!("`{other}` has no meaning there")))?
            }
        };
        self.depth += match token {
            Token::Function(_) | Token::Sign("(" | "{") => 1,
            Token::Sign(")" | "}") => -1,
            _ => 0,
        };
        Ok((token, rest))
    }

    fn number<'a>(&self, text: &'a str) -> Result<(Token, &'a str), Mistake> {
        if DATE.is_match(text) {
            return Err(syntax("it would compute with a date's digits; write a date like `DATE(2030, 1, 31)`"));
        }
        let parts = NUMBER.captures(text).ok_or_else(|| syntax("it has a stray point"))?;
        let part = |place: usize| parts.get(place).map_or("", |own| own.as_str());
        let (whole, mark, fraction) = (part(1), part(2), part(3));
        let is_doubtful = fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
        let is_continental = self.has_semicolons || self.dialect == Dialect::Continental;
        match mark {
            "," if fraction.is_empty() || self.dialect == Dialect::Stored || self.depth > 0 && !is_continental => {
                return Ok((Token::Number(Number::of_digits(false, whole, "")), &text[whole.len()..]));
            }
            "," if self.depth > 0 && !self.has_semicolons => {
                return Err(syntax(
                    "a comma between digits could mark decimals or part arguments; write `0.8`, or `0, 8`",
                ));
            }
            "," if is_doubtful && !self.has_semicolons => return Err(Mistake::DecimalsOrThousands),
            "." if is_doubtful && (is_continental || fraction == "000") && self.dialect != Dialect::Stored => {
                return Err(Mistake::DecimalsOrThousands);
            }
            "." if whole.is_empty() && fraction.is_empty() => return Err(syntax("it has a stray point")),
            _ => {}
        }
        let number = Number::of_digits(false, whole, fraction).times_ten_to(part(4).parse().unwrap_or(0));
        let number = Number::plain(&number.to_string()).ok_or_else(|| syntax("a number in it has too many digits"))?;
        Ok((Token::Number(number), &text[parts[0].len()..]))
    }
}

/// `text` follows the opening quote. Within quotes, two stand for one.
fn quoted(text: &str) -> Result<(Token, &str), Mistake> {
    let (mut inner, mut rest) = (String::new(), text);
    loop {
        let (part, after) = rest.split_once('"').ok_or(Mistake::Unclosed)?;
        inner += part;
        let Some(after) = after.strip_prefix('"') else { return Ok((Token::Text(inner), after)) };
        inner.push('"');
        rest = after;
    }
}

fn name(sheet: Option<String>, text: &str) -> Result<(Token, &str), Mistake> {
    let mut rest = text.trim_start_matches(is_name_character);
    if let Some(after) = rest.trim_start().strip_prefix('(') {
        // A workbook marks the functions that came after Excel 2007.
        let name = text[..text.len() - rest.len()].to_uppercase().replace("_XLFN.", "").replace("_XLWS.", "");
        return Ok((Token::Function(name), after));
    }
    while let Some((_, after)) = FieldPath::step(rest).filter(|_| rest.starts_with('[')) {
        rest = if after.starts_with('.') { after.trim_start_matches(is_name_character) } else { after };
    }
    let written = &text[..text.len() - rest.len()];
    let path = FieldPath::parse(written).ok_or_else(|| syntax(format!("`{written}` is no name")))?;
    Ok((Token::Name(sheet, path), rest))
}
