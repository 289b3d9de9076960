//! Stage 12: a loop that keeps only the members equal to a value from outside it is marked as a join.
//!
//! Grouping and matching by an id are such loops within another, and would take quadratic time.

use std::collections::BTreeMap;

use crate::machine::program::{Address, DocumentId, Join, Op, Operand, Orderings, Program, Slot};
use crate::value::Value;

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

/// It looks only as far as nothing but a test can happen, so passing over a member changes nothing else.
fn find(program: &Program, next: Address, cursor: Slot) -> Option<Join> {
    // The slot and keys that each slot's value is read from.
    let mut origins: BTreeMap<Slot, (Slot, Vec<Value>)> = BTreeMap::new();
    for instruction in program.code[next as usize + 1..].iter().take_while(|own| own.fail == next) {
        let origin = |slot: Slot| origins.get(&slot).cloned().unwrap_or((slot, Vec::new()));
        match instruction.op {
            Op::GetStored { key: Operand::Constant(key), .. } if may_be_an_index(key) => {}
            Op::Get { from: Operand::Slot(from), key: Operand::Constant(key), to }
            | Op::GetStored { from: Operand::Slot(from), key: Operand::Constant(key), to } => {
                let (root, mut path) = origin(from);
                path.push(key);
                origins.insert(to, (root, path));
            }
            Op::Compare { left: Operand::Slot(left), right: Operand::Slot(right), holds_if: Orderings::EQUAL } => {
                let mut sides = [origin(left), origin(right)];
                sides.sort();
                // Slots are numbered in the order in which they are written.
                let [(outer, outer_path), (member, member_path)] = sides;
                if outer < cursor && member == cursor + 1 {
                    return Some(Join { member_path: member_path.leak(), outer, outer_path: outer_path.leak() });
                }
            }
            Op::Input { .. } | Op::Copy { .. } | Op::Get { .. } | Op::GetStored { .. } => {}
            Op::Compare { .. } | Op::Member { .. } | Op::Holds(_) | Op::Shape { .. } => {}
            _ => break,
        }
    }
    None
}

/// Whether a key may be a list's index, which has two spellings in stored data.
fn may_be_an_index(key: Value) -> bool {
    key.as_text().is_none_or(|name| name.parse::<usize>().is_ok())
}
