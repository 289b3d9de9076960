//! Stage 7: a body first reads its fixed paths of `input` and `data`, and compares them with constants.
//!
//! OPA's rule index does that before it runs a definition. So policies count on it: work, or a conflict, in a
//! definition for another kind of input must not matter. It takes those reads out of loops too.

use std::collections::BTreeMap;

use super::flat::{Plain, Query, Root, Statement, Step, Variable};
use crate::builtins::Builtin;
use crate::machine::program::{Callee, Kind, Program};

/// `query` is in order already.
pub fn lift(query: &mut Query, arguments: &[Variable], program: &Program) {
    if query.statements.iter().flat_map(|statement| &statement.steps).any(must_be_reached) {
        return;
    }
    // For each variable that is known from the start, the one that holds its value there.
    let mut known: BTreeMap<_, _> = arguments.iter().map(|argument| (*argument, *argument)).collect();
    let mut reads = BTreeMap::new();
    let mut tests = Vec::new();
    for statement in query.statements.iter_mut().filter(|statement| statement.withs.is_empty()) {
        let at = statement.at;
        let alone = |step| Statement {
            at,
            steps: vec![step],
            withs: Vec::new(),
            is_negated: false,
            is_eager: false,
            is_typed: true,
        };
        for mut step in std::mem::take(&mut statement.steps) {
            if let Some(into) = fixed_read(&step, program) {
                known.insert(into, into);
                reads.insert(into, alone(step));
            } else if let Some(tested) = tested(&mut step)
                && let Some(&holder) = known.get(tested)
            {
                *tested = holder;
                tests.extend(reads.remove(&holder).into_iter().chain([alone(step)]));
            } else {
                if let Step::Unify(pairs) = &step
                    && let [(Plain::Variable(alias), Plain::Variable(original))] = pairs[..]
                    && let Some(&holder) = known.get(&original)
                {
                    known.entry(alias).or_insert(holder);
                }
                statement.steps.push(step);
            }
        }
    }
    query.statements.splice(..0, tests.into_iter().chain(reads.into_values()));
}

/// Whoever prints wants to see how far a body gets, and a test's case counts even if it fails.
fn must_be_reached(step: &Step) -> bool {
    matches!(step, Step::Case(_) | Step::Call { callee: Callee::Builtin(Builtin { name: "print", .. }), .. })
}

/// The variable that a step reads into, if the step evaluates no rule and makes no loop.
fn fixed_read(step: &Step, program: &Program) -> Option<Variable> {
    let Step::Read { root, keys, into } = step else { return None };
    let path = keys.iter().map(Plain::constant).collect::<Option<Vec<_>>>()?;
    let (id, used) = program.locate(&path);
    let is_stored = program.document(id).kind == Kind::Package && used < path.len();
    (matches!(root, Root::Input) || matches!(root, Root::Data) && is_stored).then_some(*into)
}

/// The variable that must equal a constant, or be in one.
fn tested(step: &mut Step) -> Option<&mut Variable> {
    let sides = match step {
        Step::Unify(pairs) if pairs.len() == 1 => pairs.first_mut().map(|(left, right)| (left, right))?,
        Step::Call {
            callee: Callee::Builtin(Builtin { name: "equal" | "internal.member_2", .. }),
            arguments,
            into: None,
        } => {
            let [left, right] = &mut arguments[..] else { return None };
            (left, right)
        }
        _ => return None,
    };
    match sides {
        (Plain::Variable(variable), Plain::Constant(_)) | (Plain::Constant(_), Plain::Variable(variable)) => {
            Some(variable)
        }
        _ => None,
    }
}
