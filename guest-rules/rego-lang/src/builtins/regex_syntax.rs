//! From Go's syntax for regular expressions to Rust's.
//!
//! In Go, `\d`, `\w`, `\s` and `\b` know only ASCII, a class has no set operators, a stray brace is a brace, and `\Q`
//! quotes. What only Rust has is refused, as OPA refuses it.

use std::fmt::Write;

use super::{Answer, invalid};

const MOST_REPEATS: u32 = 1000;

pub fn translate(pattern: &str) -> Answer<String> {
    let mut translator = Translator { rest: pattern, out: String::new(), groups: Vec::new() };
    translator.all().ok_or_else(|| invalid(format!("the pattern `{pattern}` is malformed")))?;
    Ok(translator.out)
}

/// Adds a character so that it stands for itself, in a class or outside.
pub fn literal(out: &mut String, character: char) {
    if character.is_ascii_alphanumeric() {
        out.push(character);
    } else {
        _ = write!(out, "\\x{{{:x}}}", u32::from(character));
    }
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    /// The names so far. Go lets one be repeated.
    groups: Vec<&'a str>,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|first| self.rest = &self.rest[first.len_utf8()..])
    }

    fn take(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let before;
        (before, self.rest) = self.rest.split_once(end)?;
        Some(before)
    }

    fn all(&mut self) -> Option<()> {
        let mut was_repeat = false;
        while !self.rest.is_empty() {
            let is_repeat = self.repeat()?;
            if is_repeat && was_repeat {
                return None;
            } else if !is_repeat {
                self.atom()?;
            }
            was_repeat = is_repeat;
        }
        Some(())
    }

    /// Whether there was one.
    fn repeat(&mut self) -> Option<bool> {
        let length = match self.rest.as_bytes()[0] {
            b'*' | b'+' | b'?' => 1,
            b'{' => {
                let inside = self.rest[1..].split_once('}').map_or("", |(inside, _)| inside);
                let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
                let is_number = |digits: &str| digits.parse::<u128>().is_ok_and(|own| own.to_string() == digits);
                if !is_number(least) || !(most.is_empty() || is_number(most)) {
                    return Some(false);
                }
                let is_few =
                    |digits: &str| digits.is_empty() || digits.parse().is_ok_and(|own: u32| own <= MOST_REPEATS);
                (is_few(least) && is_few(most)).then_some(inside.len() + 2)?
            }
            _ => return Some(false),
        };
        let (repeat, rest) = self.rest.split_at(length + usize::from(self.rest[length..].starts_with('?')));
        self.out.push_str(repeat);
        self.rest = rest;
        Some(true)
    }

    fn atom(&mut self) -> Option<()> {
        for (go, rust) in [(r"\b", r"(?-u:\b)"), (r"\B", r"(?-u:\B)"), (r"\A", r"\A"), (r"\z", r"\z")] {
            if self.take(go) {
                self.out.push_str(rust);
                return Some(());
            }
        }
        if self.take(r"\Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|character| literal(&mut self.out, character));
        } else if self.take("(?") {
            self.group()?;
        } else if self.take("[") {
            self.class()?;
        } else if self.rest.starts_with(['(', ')', '|', '.', '^', '$']) {
            let sign = self.next()?;
            self.out.push(sign);
        } else if !self.named_class()? {
            let character = self.character()?;
            literal(&mut self.out, character);
        }
        Some(())
    }

    fn group(&mut self) -> Option<()> {
        if self.take("P<") || self.take("<") {
            let name = self.until(">")?;
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return None;
            }
            // Rust's names cannot start with a digit.
            self.out.push_str(&if self.groups.contains(&name) { "(".to_owned() } else { format!("(?P<_{name}>") });
            self.groups.push(name);
            return Some(());
        }
        let flags;
        (flags, self.rest) = self.rest.split_at(self.rest.find(|flag| !"imsU-".contains(flag))?);
        let end = self.next().filter(|end| [':', ')'].contains(end))?;
        if !flags.is_empty() || end == ':' {
            _ = write!(self.out, "(?{flags}{end}");
        }
        Some(())
    }

    fn class(&mut self) -> Option<()> {
        let opening = if self.take("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            if let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
                const NAMES: &str =
                    "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
                NAMES.split(' ').find(|own| *own == name.strip_prefix('^').unwrap_or(name))?;
                _ = write!(self.out, "[:{name}:]");
                self.rest = rest;
            } else if !self.named_class()? {
                let low = self.character()?;
                literal(&mut self.out, low);
                if !self.rest.starts_with("-]") && self.take("-") {
                    let high = self.character()?;
                    self.out.push('-');
                    literal(&mut self.out, high);
                }
            }
            if self.take("]") {
                self.out.push(']');
                return Some(());
            }
        }
    }

    /// Such as `\d` or `\p{Greek}`. Whether there was one.
    fn named_class(&mut self) -> Option<bool> {
        let [b'\\', letter @ (b'd' | b'D' | b'w' | b'W' | b's' | b'S' | b'p' | b'P'), ..] = *self.rest.as_bytes()
        else {
            return Some(false);
        };
        self.rest = &self.rest[2..];
        let mut is_negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9".to_owned(),
            b'w' => "0-9A-Za-z_".to_owned(),
            b's' => r"\t\n\f\r ".to_owned(),
            _ => {
                let name = if self.take("{") { self.until("}")?.to_owned() } else { self.next()?.to_string() };
                is_negated ^= name.starts_with('^');
                format!(r"\p{{{}}}", name.trim_start_matches('^'))
            }
        };
        _ = write!(self.out, "[{}{members}]", if is_negated { "^" } else { "" });
        Some(true)
    }

    fn character(&mut self) -> Option<char> {
        if !self.take("\\") {
            return self.next();
        }
        let octal = self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        let (digits, radix) = if octal > 1 || self.rest.starts_with('0') {
            (self.rest.split_at(octal), 8)
        } else if self.take("x{") {
            (self.rest.split_once('}')?, 16)
        } else if self.take("x") {
            (self.rest.split_at_checked(2)?, 16)
        } else {
            let sign = self.next()?;
            let control = "atnvfr".chars().zip("\x07\t\n\x0b\x0c\r".chars()).find(|(letter, _)| *letter == sign);
            return control
                .map(|(_, control)| control)
                .or((sign.is_ascii() && !sign.is_alphanumeric()).then_some(sign));
        };
        self.rest = digits.1;
        char::from_u32(u32::from_str_radix(digits.0, radix).ok()?)
    }
}
