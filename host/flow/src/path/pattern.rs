//! The regular expressions of `match` and `search`, which pay for their work as they do it.
//!
//! A match is linear in its text, but each byte can cost as much as the pattern is large. So the automaton is stepped
//! here, and charged for each transition that it has to work out.

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::syntax;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::{Hir, HirKind};

use super::budget::{BYTES_PER_STEP, Budget, Halt};

const LONGEST: usize = 16 << 10;
const AUTOMATON_BYTES: usize = 1 << 20;
const CACHE_BYTES: usize = 256 << 10;
const STEPS_PER_PATTERN: usize = 50_000;
const AUTOMATON_BYTES_PER_STEP: usize = 4;
/// Ignoring case can take a look at every character of Unicode, for each class.
const STEPS_PER_FOLDED_CLASS: usize = 100_000;
/// Transitions are paid for in arrears, so that a small pattern costs no more than its text.
const FREE_POSITIONS: usize = 1_000;

pub(super) struct Pattern {
    automaton: DFA,
    cache: Cache,
    /// How many places in the pattern a match can be at, at once.
    positions: usize,
    unpaid_positions: usize,
}

fn positions(pattern: &Hir) -> usize {
    match pattern.kind() {
        HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Capture(group) => positions(&group.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => parts.iter().map(positions).sum(),
        HirKind::Repetition(repeated) => {
            positions(&repeated.sub).saturating_mul(repeated.max.unwrap_or(repeated.min).max(1) as usize)
        }
    }
}

fn folded_classes(pattern: &str) -> usize {
    let flags = pattern.split("(?").skip(1).filter_map(|rest| rest.split([':', ')']).next());
    let ignores_case = { flags }.any(|flags| flags.contains('i'));
    if ignores_case { ["[", r"\p", r"\P"].iter().map(|start| pattern.matches(start).count()).sum() } else { 0 }
}

impl Pattern {
    /// Compiles a pattern. A malformed one gives `None`, and by RFC 9535 matches nothing.
    pub(super) fn compile(pattern: &str, budget: &mut Budget) -> Result<Option<Self>, Halt> {
        if pattern.len() > LONGEST {
            return Err(Halt::PatternTooLarge);
        }
        budget.spend(STEPS_PER_PATTERN + STEPS_PER_FOLDED_CLASS * folded_classes(pattern))?;
        let Ok(parsed) = syntax::parse_with(pattern, &syntax::Config::new().crlf(true)) else { return Ok(None) };
        let limits = thompson::Config::new().nfa_size_limit(Some(AUTOMATON_BYTES));
        let mut compiler = thompson::Compiler::new();
        compiler.configure(limits.which_captures(WhichCaptures::Implicit));
        let states = compiler.build_from_hir(&parsed).map_err(|_| Halt::PatternTooLarge)?;
        budget.spend((states.memory_usage() / AUTOMATON_BYTES_PER_STEP).saturating_sub(STEPS_PER_PATTERN))?;

        let settings = DFA::config().match_kind(MatchKind::All).unicode_word_boundary(true);
        let settings = settings.cache_capacity(CACHE_BYTES).skip_cache_capacity_check(true);
        let automaton = DFA::builder().configure(settings).build_from_nfa(states).map_err(|_| Halt::PatternTooLarge)?;
        Ok(Some(Self {
            cache: automaton.create_cache(),
            automaton,
            positions: positions(&parsed),
            unpaid_positions: 0,
        }))
    }

    pub(super) fn is_found_in(&mut self, text: &str, budget: &mut Budget) -> Result<bool, Halt> {
        if let Some(is_found) = self.step_through(text, budget)? {
            return Ok(is_found);
        }
        // The slower way cannot be broken off, so it pays for its worst case first.
        budget.spend(self.positions.saturating_mul(text.len() + BYTES_PER_STEP))?;
        let machine = PikeVM::new_from_nfa(self.automaton.get_nfa().clone()).map_err(|_| Halt::PatternTooLarge)?;
        Ok(machine.is_match(&mut machine.create_cache(), text))
    }

    /// Whether the text matches. It gives `None` where the automaton cannot tell, as at a word boundary beyond ASCII.
    fn step_through(&mut self, text: &str, budget: &mut Budget) -> Result<Option<bool>, Halt> {
        let Ok(mut state) = self.automaton.start_state_forward(&mut self.cache, &Input::new(text)) else {
            return Ok(None);
        };
        for byte in text.bytes() {
            if state.is_tagged() {
                break;
            }
            let known = self.automaton.next_state_untagged(&self.cache, state, byte);
            if !known.is_unknown() {
                state = known;
                continue;
            }
            self.pay_for_transition(budget)?;
            let Ok(next) = self.automaton.next_state(&mut self.cache, state, byte) else { return Ok(None) };
            state = next;
        }
        if state.is_tagged() {
            return Ok((!state.is_quit()).then(|| state.is_match()));
        }
        Ok(self.automaton.next_eoi_state(&mut self.cache, state).ok().map(|last| last.is_match()))
    }

    fn pay_for_transition(&mut self, budget: &mut Budget) -> Result<(), Halt> {
        self.unpaid_positions += self.positions;
        if self.unpaid_positions < FREE_POSITIONS {
            return Ok(());
        }
        budget.spend(std::mem::take(&mut self.unpaid_positions))
    }
}
