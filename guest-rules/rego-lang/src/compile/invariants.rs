//! Stage 13: what a loop would work out anew for each member, from the same values, is marked to be worked out once.
//!
//! It stays in its place, so it is still evaluated only if it is reached, and any error is the same.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU16;

use crate::machine::program::{Address, DocumentId, Once, Op, Operand, Program, Slot};

/// What is known of one loop.
#[derive(Default)]
struct Loop {
    /// The slots within it that get the same value for each member.
    steady: BTreeSet<Slot>,
    marks: u8,
}

pub fn mark(program: &mut Program, id: DocumentId) {
    let code: Vec<_> = program.code_of(id).collect();
    // A `with` can give a builtin or a document another meaning for each member.
    if code.iter().any(|(_, op)| matches!(op, Op::Enter { .. })) {
        return;
    }
    let mut loops: BTreeMap<Address, Loop> = BTreeMap::new();
    for (address, op) in code {
        // An instruction fails to the loop that it is in.
        let next = program.code[address as usize].fail;
        let Some(Op::Next { cursor, .. }) =
            program.code.get(next as usize).filter(|_| next < address).map(|own| own.op)
        else {
            continue;
        };
        let known = loops.entry(next).or_default();
        // Slots are numbered in the order in which they are written.
        let is_steady = |operand: &Operand| match operand {
            Operand::Slot(slot) => *slot < cursor || known.steady.contains(slot),
            Operand::Constant(_) => true,
        };
        let to = match op {
            Op::Input { to, .. } | Op::Data { to, .. } | Op::Rule { to, .. } => to,
            Op::Copy { from, to } if is_steady(&from) => to,
            Op::Get { from, key, to } | Op::GetStored { from, key, to } if is_steady(&from) && is_steady(&key) => to,
            Op::Build { items, to, .. } if items.iter().all(is_steady) => to,
            Op::Builtin { builtin, arguments, to, .. } if builtin.is_foldable() && arguments.iter().all(is_steady) => {
                to
            }
            _ => continue,
        };
        known.steady.insert(to);
        if let Op::Build { once, .. } | Op::Builtin { once, .. } = &mut program.code[address as usize].op
            && known.marks < Once::MOST_PER_LOOP
        {
            *once = u16::try_from(cursor + 1)
                .ok()
                .and_then(NonZeroU16::new)
                .map(|member| Once { member, bit: known.marks });
            known.marks += 1;
        }
    }
}
