//! Stage 12: a loop that keeps only the members that give a value from outside it is marked as a join.
//!
//! Grouping and matching by an id are such loops within another, and would take quadratic time.

use std::collections::BTreeMap;

use crate::machine::program::{Address, Derivation, DocumentId, Join, Op, Operand, Orderings, Program, Slot};

/// What a value is worked out from, as bits. A constant has neither.
type Sources = u8;
const MEMBER: Sources = 1;
const OUTSIDE: Sources = 2;
const BOTH: Sources = MEMBER | OUTSIDE;

pub fn mark(program: &mut Program, id: DocumentId) {
    let loops: Vec<_> = program.code_of(id).filter(|(_, op)| matches!(op, Op::Begin { .. })).collect();
    for (address, op) in loops {
        if let Op::Begin { over, cursor, .. } = op
            && let Some(join) = find(program, address + 1, cursor)
        {
            program.code[address as usize].op = Op::Begin { over, cursor, join: Some(Box::leak(Box::new(join))) };
        }
    }
}

/// It looks only as far as passing over a member changes nothing else. A builtin may fail the call, so each must be one
/// that the machine can try beforehand.
fn find(program: &Program, next: Address, cursor: Slot) -> Option<Join> {
    let mut known: BTreeMap<Slot, Sources> = BTreeMap::from([(cursor + 1, MEMBER)]);
    let mut steps: Vec<(Sources, Op)> = Vec::new();
    for instruction in program.code[next as usize + 1..].iter().take_while(|own| own.fail == next) {
        // Slots are numbered in the order in which they are written.
        let of = |operand: &Operand| match operand {
            Operand::Slot(slot) if *slot < cursor => OUTSIDE,
            Operand::Slot(slot) => known.get(slot).copied().unwrap_or(BOTH),
            Operand::Constant(_) => 0,
        };
        let of_all = |operands: &[Operand]| operands.iter().fold(0, |sources, operand| sources | of(operand));
        let (sources, to) = match instruction.op {
            Op::Input { to, .. } => (OUTSIDE, to),
            Op::Copy { from, to } => (of(&from), to),
            Op::Get { from, key, to } | Op::GetStored { from, key, to } => (of_all(&[from, key]), to),
            Op::Build { items, to, .. } => (of_all(items), to),
            Op::Builtin { builtin, arguments, to, .. } if builtin.is_foldable() && of_all(arguments) != BOTH => {
                (of_all(arguments), to)
            }
            Op::Compare { left, right, holds_if: Orderings::EQUAL }
                if matches!((of(&left), of(&right)), (MEMBER, OUTSIDE) | (OUTSIDE, MEMBER)) =>
            {
                let derivation = |wanted: Sources| Derivation {
                    steps: Vec::from_iter(steps.iter().filter(|(own, _)| own | wanted == wanted).map(|(_, op)| *op))
                        .leak(),
                    result: if of(&left) == wanted { left } else { right },
                };
                return Some(Join { member: cursor + 1, given: derivation(MEMBER), wanted: derivation(OUTSIDE) });
            }
            Op::Compare { .. } | Op::Member { .. } | Op::Holds(_) | Op::Shape { .. } => continue,
            _ => break,
        };
        known.insert(to, sources);
        steps.push((sources, instruction.op));
    }
    None
}
