//! Cuts a pattern's Unicode classes down to the characters that it is going to meet.
//!
//! A class such as `\pL` has hundreds of ranges, and compiling it costs many times what the rest of a pattern does.

use std::fmt::Write;

use ::regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

/// Stands for a class of which nothing is left.
const NOTHING: &str = r"[^\x{0}-\x{10ffff}]";

/// ASCII, some other characters, and all their other cases. So ignoring case leads to no character outside it.
#[derive(Clone)]
pub struct Alphabet(ClassUnicode);

impl Alphabet {
    pub fn ascii() -> Self {
        let mut class = ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]);
        class.case_fold_simple();
        Self(class)
    }

    /// Adds the characters of a text.
    pub fn widen(&mut self, text: &str) {
        let others = text.chars().filter(|own| !own.is_ascii());
        let mut class = ClassUnicode::new(others.map(|own| ClassUnicodeRange::new(own, own)));
        class.case_fold_simple();
        self.0.union(&class);
    }

    pub fn covers(&self, text: &str) -> bool {
        let ranges = self.0.ranges();
        let has = |own: char| {
            ranges.get(ranges.partition_point(|range| range.end() < own)).is_some_and(|range| range.start() <= own)
        };
        text.is_ascii() || text.chars().all(has)
    }

    /// A pattern that matches as the translated one does, in any text that this covers. Each `\p{…}` there is within brackets.
    pub fn narrow(&self, translated: &str) -> String {
        let mut narrowed = String::new();
        let mut rest = translated;
        while let Some(class) = rest.find(r"\p{").and_then(|start| Some(start..start + rest[start..].find('}')? + 1)) {
            narrowed.push_str(&rest[..class.start]);
            match self.members(&rest[class.clone()]) {
                Some(members) if members.ranges().is_empty() => narrowed.push_str(NOTHING),
                Some(members) => members.iter().for_each(|range| {
                    _ = write!(narrowed, r"\x{{{:x}}}-\x{{{:x}}}", u32::from(range.start()), u32::from(range.end()));
                }),
                None => narrowed.push_str(&rest[class.clone()]),
            }
            rest = &rest[class.end..];
        }
        narrowed + rest
    }

    /// It leaves alone a name that is unknown, and one with `!=`, which is negated only after case is ignored.
    fn members(&self, class: &str) -> Option<ClassUnicode> {
        let parsed = ::regex_syntax::parse(class).ok().filter(|_| !class.contains('!'))?;
        let HirKind::Class(Class::Unicode(mut members)) = parsed.into_kind() else { return None };
        members.intersect(&self.0);
        Some(members)
    }
}

#[cfg(test)]
mod tests {
    use regex_automata::nfa::thompson::pikevm::PikeVM;

    use super::*;
    use crate::builtins::regex_syntax::translate;

    #[test]
    fn a_narrowed_pattern_finds_what_the_whole_one_does() {
        let parts = r"\pL \PL \p{Lu} \p{^Ll} \p{Greek} \pN \p{Han} \p{Zl} [\p{Lu}\d] [^\p{Ll}k] [\P{Lu}ß] [^\p{Han}] . k ſ σ \b (?i) (?-i) + ? |";
        let parts = Vec::from_iter(parts.split(' '));
        let signs = Vec::from_iter("aAkK\u{212a}sSſßẞσςΣé漢1٣ -\u{2028}".chars());
        let mut random = fastrand::Rng::with_seed(1);
        let mut matches = 0;
        for _ in 0..300 {
            let start = ["", "(?i)"][random.usize(..2)];
            let pattern =
                (0..random.usize(1..4)).fold(start.to_owned(), |so_far, _| so_far + parts[random.usize(..parts.len())]);
            let Ok(translated) = translate(&pattern) else { continue };
            let whole = PikeVM::new(&translated).ok();
            for _ in 0..8 {
                let text = String::from_iter((0..random.usize(..5)).map(|_| signs[random.usize(..signs.len())]));
                let mut alphabet = Alphabet::ascii();
                alphabet.widen(&text);
                assert!(alphabet.covers(&text) && !alphabet.covers("ж"));
                let find = |own: &PikeVM| Vec::from_iter(own.find_iter(&mut own.create_cache(), &text));
                let found = whole.as_ref().map(find);
                assert_eq!(
                    PikeVM::new(&alphabet.narrow(&translated)).ok().as_ref().map(find),
                    found,
                    "{pattern} in {text}"
                );
                matches += found.map_or(0, |found| found.len());
            }
        }
        assert!(matches > 1_000, "{matches}");
    }
}
