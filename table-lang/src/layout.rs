//! Number formats such as `#,##0.00 €` and `dd.mm.yyyy`, as a workbook's cells and the function `TEXT` have them.

use crate::exact::{self, Exact};

/// One part of a format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token {
    /// A character that is shown as it is.
    Shown(char),
    /// A place for a digit. The flag is true if a zero fills it.
    Digit(bool),
    /// The decimal point.
    Point,
    /// A comma, which groups thousands between digits, and divides by a thousand after them.
    Comma,
    /// A percent sign, which multiplies by a hundred.
    Percent,
    /// A run of `y`, `m`, `d`, `h` or `s`, with its length. Minutes are `n`, hours that do not wrap are `H`, and
    /// `AM/PM` is `a`.
    Time(char, usize),
    /// The value as it is, which is `General` or `@`.
    Whole,
    /// An exponent or a fraction.
    Other,
}

/// The part of a format that applies to some values.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Section {
    /// What it asks of a value, such as `<=999`.
    pub condition: Option<String>,
    /// What it shows.
    pub tokens: Vec<Token>,
}

/// Reads a format into its sections, of which there is at least one.
pub fn sections(code: &str) -> Vec<Section> {
    let mut all = Vec::new();
    let mut section = Section::default();
    let mut rest = code;
    while let Some(next) = rest.chars().next() {
        let starts_with = |word: &str| rest.get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word));
        let mut after = rest[next.len_utf8()..].chars();
        let tokens = &mut section.tokens;
        match next.to_ascii_lowercase() {
            ';' => all.push(std::mem::take(&mut section).settled()),
            '"' => tokens.extend(after.by_ref().take_while(|own| *own != '"').map(Token::Shown)),
            '\\' => tokens.extend(after.next().map(Token::Shown)),
            // These only pad a cell.
            '_' | '*' => _ = after.next(),
            '[' => section.add_bracket(&String::from_iter(after.by_ref().take_while(|own| *own != ']'))),
            '0' | '#' | '?' => tokens.push(Token::Digit(next == '0')),
            '.' => tokens.push(Token::Point),
            ',' => tokens.push(Token::Comma),
            '%' => tokens.push(Token::Percent),
            '@' => tokens.push(Token::Whole),
            _ if let Some((word, token)) = WORDS.iter().find(|(word, _)| starts_with(word)) => {
                tokens.push(*token);
                after = rest[word.len()..].chars();
            }
            '/' if matches!(tokens.last(), Some(Token::Digit(_))) => tokens.push(Token::Other),
            letter @ ('y' | 'm' | 'd' | 'h' | 's') => match tokens.last_mut() {
                Some(Token::Time(own, length)) if *own == letter => *length += 1,
                _ => tokens.push(Token::Time(letter, 1)),
            },
            _ => tokens.push(Token::Shown(next)),
        }
        rest = after.as_str();
    }
    all.push(section.settled());
    all
}

const WORDS: [(&str, Token); 5] = [
    ("general", Token::Whole),
    ("am/pm", Token::Time('a', 1)),
    ("a/p", Token::Time('a', 1)),
    ("e+", Token::Other),
    ("e-", Token::Other),
];

impl Section {
    fn add_bracket(&mut self, inner: &str) {
        match inner.to_ascii_lowercase().as_str() {
            _ if inner.starts_with(['<', '>', '=']) => self.condition = Some(inner.to_owned()),
            _ if let Some(currency) = inner.strip_prefix('$') => {
                self.tokens.extend(currency.chars().take_while(|own| *own != '-').map(Token::Shown));
            }
            "h" | "hh" | "m" | "mm" | "s" | "ss" => self.tokens.push(Token::Time('H', inner.len())),
            _ => {}
        }
    }

    /// Tells minutes from months, and the letters of a unit such as `0 days` from those of a date.
    fn settled(mut self) -> Self {
        let first = self.tokens.iter().position(|own| matches!(own, Token::Digit(_) | Token::Whole));
        let is_number = first.is_some_and(|at| !matches!(self.tokens[..at], [.., Token::Time('s', _), Token::Point]));
        if is_number {
            let spelt = |token| match token {
                Token::Time(letter, length) => vec![Token::Shown(letter); length],
                other => vec![other],
            };
            self.tokens = self.tokens.into_iter().flat_map(spelt).collect();
        }
        let times =
            self.tokens.iter_mut().filter_map(|own| if let Token::Time(letter, _) = own { Some(letter) } else { None });
        let mut times = Vec::from_iter(times);
        for at in 0..times.len() {
            let follows_hours = at.checked_sub(1).is_some_and(|before| matches!(times[before], 'h' | 'H'));
            if *times[at] == 'm' && (follows_hours || times.get(at + 1).is_some_and(|next| **next == 's')) {
                *times[at] = 'n';
            }
        }
        self
    }

    /// Whether it shows one of these parts of a date or a time.
    pub fn has_time(&self, letters: &str) -> bool {
        self.tokens.iter().any(|own| matches!(own, Token::Time(letter, _) if letters.contains(*letter)))
    }

    /// Writes a number without its sign. It gives `None` for a format with dates, exponents or fractions.
    pub fn write(&self, value: &Exact) -> Option<String> {
        let is_digit = |own: &Token| matches!(own, Token::Digit(_));
        let count = |tokens: &[Token], such: Token| tokens.iter().filter(|own| **own == such).count();
        let (before, after) =
            self.tokens.split_at(self.tokens.iter().position(|own| *own == Token::Point).unwrap_or(self.tokens.len()));
        let past_digits = self.tokens.iter().rposition(is_digit).map_or(0, |last| last + 1);
        let thousands = self.tokens[past_digits..].iter().take_while(|own| **own == Token::Comma).count();
        let scaled =
            value * exact::ten_to(2 * count(&self.tokens, Token::Percent).min(9) as i32 - 3 * thousands.min(9) as i32);
        let rounded = exact::with_places(&scaled, after.iter().filter(|own| is_digit(own)).count() as i32).to_string();
        let unsigned = rounded.trim_start_matches(['-', '0']);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let is_grouped = count(&before[..past_digits.min(before.len())], Token::Comma) > 0;
        let mut whole = format!("{whole:0>0$}", count(before, Token::Digit(true))).into_bytes();
        let (mut backwards, mut written) = (Vec::new(), 0);
        let first = before.iter().position(is_digit);
        let other = |token: &Token| match token {
            Token::Shown(own) => Some(own.to_string()),
            Token::Percent => Some("%".to_owned()),
            Token::Point => Some(".".to_owned()),
            Token::Whole => Some(exact::shown(value).to_string().replace('-', "")),
            Token::Comma | Token::Digit(_) => Some(String::new()),
            Token::Time(..) | Token::Other => None,
        };
        // With no place before the point, the whole part still stands there.
        let implied = (first.is_none() && past_digits > 0).then_some((before.len(), &Token::Digit(false)));
        for (at, token) in before.iter().enumerate().chain(implied).rev() {
            let places = if !is_digit(token) {
                0
            } else if first.is_none_or(|first| first == at) {
                whole.len()
            } else {
                1
            };
            for digit in (0..places).map_while(|_| whole.pop()) {
                backwards.extend((is_grouped && written > 0 && written % 3 == 0).then_some(','));
                backwards.push(char::from(digit));
                written += 1;
            }
            backwards.extend(other(token)?.chars().rev());
        }
        let mut text = String::from_iter(backwards.iter().rev());
        let mut fraction = fraction.chars();
        for token in after {
            text += &other(token)?;
            if let Token::Digit(is_filled) = token {
                text.extend(fraction.next().or(is_filled.then_some('0')));
            }
        }
        Some(text)
    }
}
