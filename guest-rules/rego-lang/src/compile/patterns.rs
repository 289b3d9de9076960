//! Stage 14: regular expressions and globs that can be foreseen are compiled now.
//!
//! A pattern often comes from a list, or through a function's argument, so this follows each back to the constants
//! that it may be made from. It may guess too much or too little: a call compiles what it does not find.

use std::collections::{BTreeMap, BTreeSet};

use crate::builtins::patterns;
use crate::machine::program::{Address, DocumentId, Op, Operand, Program, Slot};
use crate::value::Value;

const MOST_CANDIDATES: usize = 512;
const DEEPEST: usize = 24;
const BUDGET: usize = 200_000;

pub fn prepare(program: &Program, used: &[DocumentId]) {
    let mut finder = Finder { program, callers: BTreeMap::new(), budget: BUDGET };
    let code = || used.iter().flat_map(|id| program.code_of(*id).map(|(address, op)| ((*id, address), op)));
    for (position, op) in code() {
        if let Op::Call { function, arguments, .. } = op {
            finder.callers.entry(function).or_default().push((position, arguments));
        }
    }
    let mut sources = BTreeSet::new();
    for (position, op) in code() {
        if let Op::Builtin { builtin, arguments, .. } = op
            && let Some(deciding) = patterns::deciding_arguments(builtin.name)
        {
            let choices = finder.combinations(position, &arguments[deciding], DEEPEST);
            sources.extend(choices.iter().filter_map(|choice| patterns::source(choice)));
        }
    }
    patterns::prepare(sources);
}

/// An instruction, with the rule that it is in.
type Position = (DocumentId, Address);

struct Finder<'a> {
    program: &'a Program,
    callers: BTreeMap<DocumentId, Vec<(Position, &'static [Operand])>>,
    budget: usize,
}

impl Finder<'_> {
    fn spend(&mut self, cost: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(cost)?;
        Some(())
    }

    fn combinations(&mut self, position: Position, operands: &[Operand], depth: usize) -> Vec<Vec<Value>> {
        let mut choices = vec![Vec::new()];
        for operand in operands {
            let values = self.candidates(position, *operand, depth);
            let longer = choices.iter().flat_map(|choice| values.iter().map(|value| [&choice[..], &[*value]].concat()));
            choices = longer.take(MOST_CANDIDATES).collect();
            if self.spend(choices.len()).is_none() {
                return Vec::new();
            }
        }
        choices
    }

    fn candidates(&mut self, position: Position, operand: Operand, depth: usize) -> Vec<Value> {
        let mut found = match (operand, depth.checked_sub(1)) {
            (Operand::Constant(value), _) => vec![value],
            (Operand::Slot(slot), Some(depth)) => self.in_slot(position, slot, depth).unwrap_or_default(),
            _ => Vec::new(),
        };
        found.truncate(MOST_CANDIDATES);
        found
    }

    fn in_slot(&mut self, (id, address): Position, slot: Slot, depth: usize) -> Option<Vec<Value>> {
        let program = self.program;
        let definitions = &program.document(id).definitions;
        let start = definitions[..definitions.partition_point(|own| own.code.start <= address)].last()?.code.start;
        for address in (start..address).rev() {
            self.spend(1)?;
            let position = (id, address);
            return Some(match program.code[address as usize].op {
                Op::Copy { from, to } if to == slot => self.candidates(position, from, depth),
                Op::Data { packaged, to, .. } if to == slot => vec![packaged?],
                Op::Rule { rule: other, to } | Op::Call { function: other, to, .. } if to == slot => {
                    self.results(other, depth)
                }
                Op::Get { from, key, to } | Op::GetStored { from, key, to } if to == slot => {
                    let collections = self.candidates(position, from, depth);
                    match key {
                        Operand::Constant(key) => collections.iter().filter_map(|own| own.get(key)).collect(),
                        Operand::Slot(_) => members(&collections, false),
                    }
                }
                Op::Begin { over, cursor, .. } if (cursor + 1..=cursor + 2).contains(&slot) => {
                    members(&self.candidates(position, over, depth), slot == cursor + 2)
                }
                Op::Build { collection, items, to, .. } if to == slot => {
                    self.combinations(position, items, depth).iter().map(|items| collection.of(items)).collect()
                }
                Op::Builtin { builtin, arguments, to, .. } if to == slot && builtin.is_foldable() => {
                    let choices = self.combinations(position, arguments, depth);
                    let run = |own: &Vec<Value>| self.spend(builtin.cost(own)).and_then(|()| (builtin.run)(own).ok());
                    choices.iter().filter_map(run).collect()
                }
                _ => continue,
            });
        }
        // Nothing that is followed here wrote it, so it may be an argument.
        self.spend(self.callers.get(&id)?.len())?;
        let callers = self.callers.get(&id)?.clone();
        let given = callers.into_iter().filter_map(|(position, all)| Some((position, *all.get(slot as usize)?)));
        Some(given.flat_map(|(position, operand)| self.candidates(position, operand, depth)).collect())
    }

    fn results(&mut self, id: DocumentId, depth: usize) -> Vec<Value> {
        let program = self.program;
        if let Some(constant) = program.document(id).constant.get() {
            return Vec::from_iter(constant.value);
        }
        let mut results = Vec::new();
        for (address, op) in program.code_of(id) {
            if self.spend(1).is_none() {
                break;
            }
            if let Op::Push(operand) = op {
                results.extend(self.candidates((id, address), operand, depth));
            }
        }
        results
    }
}

fn members(collections: &[Value], keys: bool) -> Vec<Value> {
    let entries = collections.iter().flat_map(|collection| collection.entries());
    entries.map(|(key, value)| if keys { key } else { value }).take(MOST_CANDIDATES).collect()
}
