//! Stage 10: what does not depend on the call is worked out now.
//!
//! This only ever saves time. Whatever fails, or would cost too much, is left for the call, which may never need it.

use super::check::{Replaced, each_dependency};
use crate::builtins::Builtin;
use crate::machine::program::{Callee, Constant, Definition, DocumentId, Kind, Op, Operand, Program};
use crate::machine::{Machine, Memory, Watch};
use crate::value::{EMPTY_OBJECT, Value};

/// The most instructions that are run ahead of any call. What they allocate stays in the image.
const BUDGET: usize = 300_000;
/// Rules that only reshape the data files should not do so again in each call.
const BUDGET_PER_DATA_VALUE: usize = 16;

/// What a rule's value depends on, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Needs {
    Nothing,
    DataFiles,
    Call,
}

/// `used` is in the order of dependency.
pub fn fold(program: &mut Program, used: &[DocumentId], replaced: &Replaced) {
    let mut budget = rules(program, used, replaced);
    for id in used {
        for definition in program.document(*id).definitions.clone() {
            instructions(program, *id, &definition, replaced, &mut budget);
        }
    }
}

/// Returns what is left of the budget.
fn rules(program: &Program, used: &[DocumentId], replaced: &Replaced) -> usize {
    let mut needs = vec![Needs::Call; program.documents.len()];
    let mut memory = Memory::new(program);
    let mut budget = BUDGET + BUDGET_PER_DATA_VALUE * count_values(program.data);
    for &id in used {
        let document = program.document(id);
        let mut own =
            program.code_of(id).map(|(_, op)| needs_of(program, op, replaced)).max().unwrap_or(Needs::Nothing);
        each_dependency(program, id, &mut |other, _| own = own.max(needs[other as usize]));
        if replaced.touches(document.path) || replaced.callees.contains(&Callee::Function(id)) {
            own = Needs::Call;
        }
        if own < Needs::Call
            && !matches!(document.kind, Kind::Function(_) | Kind::Package)
            && let Ok(mut machine) = Machine::new(program, &mut memory, None, EMPTY_OBJECT)
        {
            machine.watch = Some(Watch::Budget(budget));
            match machine.rule(id) {
                Ok(value) => document.constant.set(Some(Constant { value, reads_data: own == Needs::DataFiles })),
                Err(_) => own = Needs::Call,
            }
            if let Some(Watch::Budget(left)) = machine.watch {
                budget = left;
            }
        }
        needs[id as usize] = own;
    }
    budget
}

fn count_values(value: Value) -> usize {
    1 + (0..).map_while(|position| value.value_at(position)).map(count_values).sum::<usize>()
}

fn needs_of(program: &Program, op: Op, replaced: &Replaced) -> Needs {
    match op {
        Op::Data { path: path @ [first, ..], .. } if program.data.get(first).is_some() && !replaced.touches(path) => {
            Needs::DataFiles
        }
        Op::Input { .. } | Op::Data { .. } | Op::Package { .. } | Op::Enter { .. } | Op::Case(_) => Needs::Call,
        Op::Builtin { builtin, .. } if !is_foldable(builtin, replaced) => Needs::Call,
        _ => Needs::Nothing,
    }
}

fn is_foldable(builtin: &'static Builtin, replaced: &Replaced) -> bool {
    builtin.is_foldable() && !replaced.callees.contains(&Callee::Builtin(builtin))
}

/// Replaces each instruction whose operands are all known by its result.
fn instructions(program: &mut Program, id: DocumentId, own: &Definition, replaced: &Replaced, budget: &mut usize) {
    let mut known: Vec<Option<Value>> = vec![None; program.document(id).slots as usize];
    for address in own.code.clone() {
        let value = |operand: &Operand| match *operand {
            Operand::Slot(slot) => known[slot as usize],
            Operand::Constant(value) => Some(value),
        };
        let values = |operands: &[Operand]| operands.iter().map(value).collect::<Option<Vec<_>>>();
        let (result, to) = match program.code[address as usize].op {
            // It stays, so that coverage can follow it.
            Op::Rule { rule, to } => {
                let constant = program.document(rule).constant.get().filter(|constant| !constant.reads_data);
                known[to as usize] = constant.and_then(|constant| constant.value);
                continue;
            }
            Op::Get { from, key, to } => (value(&from).zip(value(&key)).and_then(|(from, key)| from.get(key)), to),
            Op::Build { collection, items, to, .. } => (values(items).map(|items| collection.of(&items)), to),
            Op::Builtin { builtin, arguments, to, .. } if is_foldable(builtin, replaced) => {
                let run = |arguments: Vec<Value>| {
                    *budget = budget.checked_sub(builtin.cost(&arguments))?;
                    (builtin.run)(&arguments).ok()
                };
                (values(arguments).and_then(run), to)
            }
            _ => continue,
        };
        if let Some(result) = result {
            known[to as usize] = Some(result);
            program.code[address as usize].op = Op::Copy { from: Operand::Constant(result), to };
        }
    }
}
