//! Stage 11: a rule with many definitions gets a table that picks those that can apply.

use std::collections::{BTreeMap, BTreeSet};

use crate::machine::program::{Definition, DocumentId, Index, Kind, Op, Operand, Orderings, Program, Subject};
use crate::value::Value;

/// With fewer definitions than this, trying each is as quick as an index.
const FEWEST_DEFINITIONS: usize = 4;

pub fn index(program: &Program, id: DocumentId) -> Option<Index> {
    let document = Some(program.document(id)).filter(|document| document.definitions.len() >= FEWEST_DEFINITIONS)?;
    let arity = if let Kind::Function(arity) = document.kind { arity } else { 0 };
    let guards: Vec<_> = document.definitions.iter().map(|definition| guards(program, definition, arity)).collect();

    let mut values: BTreeMap<Subject, BTreeSet<Value>> = BTreeMap::new();
    guards.iter().flatten().for_each(|(subject, value)| _ = values.entry(*subject).or_default().insert(value));
    let (subject, values) = values.into_iter().max_by_key(|(_, values)| values.len())?;
    let mut index = Index { subject, by_value: BTreeMap::new(), others: Vec::new() };
    for (nth, guards) in (0..).zip(&guards) {
        match guards.get(&subject) {
            Some(value) => index.by_value.entry(value).or_default().push(nth),
            None => index.others.push(nth),
        }
    }
    (values.len() > 1).then_some(index)
}

/// What must equal which constant for a definition to have any result, as far as its opening shows.
fn guards(program: &Program, definition: &Definition, arity: usize) -> BTreeMap<Subject, Value> {
    let mut subjects: BTreeMap<_, _> = (0..arity as u32).map(|slot| (slot, Subject::Argument(slot))).collect();
    let mut guards = BTreeMap::new();
    let exit = definition.code.end - 1;
    let code = &program.code[definition.code.start as usize..exit as usize];
    for instruction in code.iter().take_while(|instruction| instruction.fail == exit) {
        match instruction.op {
            Op::Input { path, to } => _ = subjects.insert(to, Subject::Input(path)),
            Op::Compare { left: Operand::Slot(slot), right: Operand::Constant(value), holds_if: Orderings::EQUAL }
            | Op::Compare { left: Operand::Constant(value), right: Operand::Slot(slot), holds_if: Orderings::EQUAL } => {
                guards.extend(subjects.get(&slot).map(|subject| (*subject, value)));
            }
            Op::Fail | Op::Return | Op::Open { .. } | Op::Enter { .. } | Op::Begin { .. } => break,
            _ => {}
        }
    }
    guards
}
