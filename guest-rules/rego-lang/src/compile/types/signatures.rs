//! What each builtin takes and gives, as OPA 1.17 declares it in its capabilities.
//!
//! `signatures.txt` is sorted by name. `a|b` is either type, and `...` stands before the type of all further items or members.

use std::sync::LazyLock;

use super::shape::Type;
use crate::value::text;

#[derive(Debug, Clone)]
pub struct Signature {
    pub parameters: Vec<Type>,
    pub result: Type,
}

/// Each name, and the rest of its line.
pub static LINES: LazyLock<Vec<(&str, &str)>> =
    LazyLock::new(|| include_str!("signatures.txt").lines().filter_map(|line| line.split_once('(')).collect());

/// A builtin's signature. The compiler's own builtins have none, as they take and give anything.
pub fn of(name: &str) -> Option<Signature> {
    let mut reader = Reader(LINES[LINES.binary_search_by_key(&name, |(name, _)| name).ok()?].1);
    let mut parameters = Vec::new();
    while !reader.take(") ") {
        parameters.push(reader.either()?);
    }
    Some(Signature { parameters, result: reader.either()? })
}

struct Reader(&'static str);

impl Reader {
    fn take(&mut self, start: &str) -> bool {
        self.0.strip_prefix(start).inspect(|rest| self.0 = rest).is_some()
    }

    /// Reads one type, and the comma after it.
    fn either(&mut self) -> Option<Type> {
        let mut whole = self.single()?;
        while self.take("|") {
            whole = whole.or(&self.single()?);
        }
        self.take(", ");
        Some(whole)
    }

    fn single(&mut self) -> Option<Type> {
        if self.take("set<") {
            return self.either().filter(|_| self.take(">")).map(Type::set);
        } else if self.take("[") {
            return self.array();
        } else if self.take("{") {
            return self.object();
        }
        let named = [
            ("any", Type::Any),
            ("string", Type::String),
            ("number", Type::Number),
            ("boolean", Type::Boolean),
            ("null", Type::Null),
        ];
        named.into_iter().find(|(name, _)| self.take(name)).map(|(_, single)| single)
    }

    fn array(&mut self) -> Option<Type> {
        let (mut fixed, mut rest) = (Vec::new(), None);
        while !self.take("]") {
            match self.take("...") {
                true => rest = Some(self.either()?),
                false => fixed.push(self.either()?),
            }
        }
        Some(Type::array(fixed, rest))
    }

    fn object(&mut self) -> Option<Type> {
        let (mut fixed, mut rest) = (Vec::new(), None);
        while !self.take("}") {
            if self.take("...") {
                rest = Some((self.either().filter(|_| self.take(": "))?, self.either()?));
            } else {
                let name;
                (name, self.0) = self.0.strip_prefix('"')?.split_once("\": ")?;
                fixed.push((text(name), self.either()?));
            }
        }
        Some(Type::object(fixed, rest))
    }
}
