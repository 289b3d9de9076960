//! Compiled regular expressions and globs.
//!
//! One that is known at load gets a full automaton, which a call only reads. Any other is compiled when it is met,
//! and at first only for the characters in the texts that it is tried on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson::backtrack::BoundedBacktracker;
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{self, NFA};
use regex_automata::util::captures::Captures;
use regex_automata::{Input, hybrid};

use super::narrowing::Alphabet;
use super::{Answer, Fault, glob_syntax, invalid, regex_syntax};
use crate::value::Value;

const LARGEST_PATTERN: usize = 4 << 20;
/// Backtracking clears a table as long as the text for each search.
const LONGEST_TO_BACKTRACK: usize = 512;
/// For what is compiled at load: bytes of one pattern, bytes of its automaton, and a measure of all the work.
const LARGEST_PREPARED: usize = 128 << 10;
const LARGEST_AUTOMATON: usize = 128 << 10;
const BUDGET: usize = 3 << 20;
/// A pattern whose texts keep bringing new characters is compiled whole after this many tries.
const MOST_NARROWINGS: u32 = 16;
/// Gathering the characters of a longer text would cost more than narrowing saves.
const LONGEST_TO_NARROW_FOR: usize = 4 << 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Regex(&'static str),
    /// A glob, with its delimiters.
    Glob(&'static str, Value),
}

pub struct Pattern {
    general: PikeVM,
    for_short_texts: BoundedBacktracker,
    automaton: Option<dense::DFA<Vec<u32>>>,
}

/// A pattern that is good only for texts in an alphabet.
struct Narrowed {
    pattern: &'static Pattern,
    alphabet: Alphabet,
    tries: u32,
}

thread_local! {
    /// Its tables cost more to make than most patterns do.
    static COMPILER: RefCell<thompson::Compiler> = RefCell::new(NFA::compiler());
    static NARROWED: RefCell<BTreeMap<Source, &'static Narrowed>> = const { RefCell::new(BTreeMap::new()) };
    static COMPILED: RefCell<BTreeMap<Source, &'static Pattern>> = const { RefCell::new(BTreeMap::new()) };
}

/// The arguments of a builtin that its pattern is made from.
pub fn deciding_arguments(builtin: &str) -> Option<Range<usize>> {
    match builtin {
        "regex.match" | "re_match" | "regex.split" | "regex.find_n" | "regex.find_all_string_submatch_n" => Some(0..1),
        "regex.replace" => Some(1..2),
        "glob.match" => Some(0..2),
        _ => None,
    }
}

pub fn source(deciding: &[Value]) -> Option<Source> {
    let text = deciding.first()?.as_text()?;
    Some(deciding.get(1).map_or(Source::Regex(text), |delimiters| Source::Glob(text, delimiters)))
}

pub fn prepare(sources: impl IntoIterator<Item = Source>) {
    let mut budget = BUDGET;
    let mut patterns = Vec::new();
    for source in sources {
        let Some(left) = budget.checked_sub(LARGEST_PREPARED) else { break };
        let Ok(pattern) =
            translate(source).and_then(|translated| compile(&mut NFA::compiler(), &translated, LARGEST_PREPARED))
        else {
            budget = left + LARGEST_PREPARED / 2;
            continue;
        };
        budget = budget.saturating_sub(2_048 + 4 * pattern.nfa().memory_usage());
        patterns.push((source, pattern));
    }
    for (source, mut pattern) in patterns {
        if budget > 2 * LARGEST_AUTOMATON {
            let limits = dense::Config::new()
                .start_kind(StartKind::Unanchored)
                .dfa_size_limit(Some(LARGEST_AUTOMATON))
                .determinize_size_limit(Some(LARGEST_AUTOMATON / 2));
            pattern.automaton = dense::Builder::new().configure(limits).build_from_nfa(pattern.nfa()).ok();
            budget -= pattern.automaton.as_ref().map_or(2 * LARGEST_AUTOMATON, |own| own.memory_usage().min(budget));
        }
        COMPILED.with_borrow_mut(|compiled| compiled.insert(source, Box::leak(Box::new(pattern))));
    }
}

/// The pattern, which may be tried only on this text.
pub fn get(source: Source, text: &str) -> Answer<&'static Pattern> {
    if let Some(pattern) = COMPILED.with_borrow(|compiled| compiled.get(&source).copied()) {
        return Ok(pattern);
    }
    let known = NARROWED.with_borrow(|narrowed| narrowed.get(&source).copied());
    if let Some(known) = known.filter(|known| known.alphabet.covers(text)) {
        return Ok(known.pattern);
    }
    let translated = translate(source)?;
    let tries = known.map_or(0, |known| known.tries) + 1;
    let is_plain = text.len() <= LONGEST_TO_NARROW_FOR || text.is_ascii();
    if tries > MOST_NARROWINGS || !is_plain || !translated.contains(r"\p{") {
        let pattern = compile_in_a_call(&translated)?;
        COMPILED.with_borrow_mut(|compiled| compiled.insert(source, pattern));
        return Ok(pattern);
    }
    let mut alphabet = known.map_or_else(Alphabet::ascii, |known| known.alphabet.clone());
    alphabet.widen(text);
    let pattern = compile_in_a_call(&alphabet.narrow(&translated))?;
    NARROWED.with_borrow_mut(|narrowed| {
        narrowed.insert(source, Box::leak(Box::new(Narrowed { pattern, alphabet, tries })))
    });
    Ok(pattern)
}

fn translate(source: Source) -> Answer<String> {
    match source {
        Source::Regex(text) => regex_syntax::translate(text),
        Source::Glob(text, delimiters) => glob_syntax::translate(text, delimiters),
    }
}

fn compile_in_a_call(translated: &str) -> Answer<&'static Pattern> {
    Ok(Box::leak(Box::new(COMPILER.with_borrow_mut(|compiler| compile(compiler, translated, LARGEST_PATTERN))?)))
}

fn compile(compiler: &mut thompson::Compiler, translated: &str, most_bytes: usize) -> Answer<Pattern> {
    let nfa = compiler.configure(thompson::Config::new().nfa_size_limit(Some(most_bytes))).build(translated);
    let nfa = nfa.map_err(|error| match error.size_limit() {
        Some(limit) => Fault::Fatal(format!("the pattern needs more than {limit} bytes")),
        None => invalid("the pattern is malformed"),
    })?;
    Ok(Pattern {
        general: PikeVM::new_from_nfa(nfa.clone()).map_err(invalid)?,
        for_short_texts: BoundedBacktracker::new_from_nfa(nfa).map_err(invalid)?,
        automaton: None,
    })
}

impl Pattern {
    fn nfa(&self) -> &NFA {
        self.general.get_nfa()
    }

    /// Whether the text matches, unless only a search for the match itself can tell.
    fn quick_answer(&self, text: &str) -> Option<bool> {
        let input = Input::new(text).earliest(true);
        let found = match &self.automaton {
            Some(automaton) => automaton.try_search_fwd(&input),
            None if text.len() <= LONGEST_TO_BACKTRACK => return None,
            None => {
                let lazy = hybrid::dfa::Builder::new().build_from_nfa(self.nfa().clone()).ok()?;
                lazy.try_search_fwd(&mut lazy.create_cache(), &input)
            }
        };
        found.ok().map(|found| found.is_some())
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.quick_answer(text).unwrap_or_else(|| !self.matches(text, 1).is_empty())
    }

    /// Up to `most` matches, as Go finds them: an empty one that touches the one before is passed over.
    pub fn matches(&self, text: &str, most: usize) -> Vec<Captures> {
        let mut all: Vec<Captures> = Vec::new();
        if self.quick_answer(text) == Some(false) {
            return all;
        }
        let mut quick_cache = None;
        let mut general_cache = None;
        let mut from = 0;
        let mut last_end = None;
        while from <= text.len() && all.len() < most {
            let input = Input::new(text).range(from..);
            let mut groups = self.general.create_captures();
            let is_done = text.len() - from <= LONGEST_TO_BACKTRACK && {
                let cache = quick_cache.get_or_insert_with(|| self.for_short_texts.create_cache());
                self.for_short_texts.try_search(cache, &input, &mut groups).is_ok()
            };
            if !is_done {
                self.general.search(
                    general_cache.get_or_insert_with(|| self.general.create_cache()),
                    &input,
                    &mut groups,
                );
            }
            let Some(found) = groups.get_match() else { break };
            if !found.is_empty() || last_end != Some(found.end()) {
                all.push(groups);
            }
            last_end = Some(found.end());
            from = if found.is_empty() {
                text.ceil_char_boundary(found.end() + 1).max(found.end() + 1)
            } else {
                found.end()
            };
        }
        all
    }
}
