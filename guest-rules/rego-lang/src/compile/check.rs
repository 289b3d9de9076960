//! Stage 9: what can be seen only in the whole program.

use std::collections::BTreeSet;

use super::UnusableData;
use crate::builtins::Nature;
use crate::error::{Error, Problem, Result};
use crate::machine::program::{Address, Callee, DocumentId, Kind, Op, Operand, Path, Program, StandIn, Target, dotted};
use crate::value::Value;

/// Calls `visit` with each rule or function that evaluating this one may evaluate, and where.
pub fn each_dependency(program: &Program, id: DocumentId, visit: &mut dyn FnMut(DocumentId, Option<Address>)) {
    program.document(id).children.values().for_each(|child| visit(*child, None));
    for (address, op) in program.code_of(id) {
        let mut visit = |id| visit(id, Some(address));
        match op {
            Op::Rule { rule: id, .. } | Op::Call { function: id, .. } => visit(id),
            Op::Package { package, keys, .. } => each_rule(program, package, keys, &mut visit),
            Op::Enter { replacements, .. } => {
                for (_, stand_in) in replacements {
                    if let StandIn::Callee(Callee::Function(id)) = stand_in {
                        visit(*id);
                    }
                }
            }
            _ => {}
        }
    }
}

/// Visits each rule at or below a document that these keys may lead to.
pub fn each_rule(program: &Program, id: DocumentId, keys: &[Option<Operand>], visit: &mut dyn FnMut(DocumentId)) {
    let document = program.document(id);
    let further = keys.get(1..).unwrap_or_default();
    match (document.kind, keys.first()) {
        (Kind::Package, Some(Some(Operand::Constant(key)))) => {
            document.children.get(key).into_iter().for_each(|child| each_rule(program, *child, further, visit));
        }
        (Kind::Package, _) => document.children.values().for_each(|child| each_rule(program, *child, further, visit)),
        (Kind::Function(_), _) => {}
        _ => visit(id),
    }
}

/// A rule or function that another may evaluate, and where.
type Dependency = (DocumentId, Option<Address>);

/// All that the roots depend on, each after its own dependencies. Refuses a rule that depends on itself.
pub fn dependency_order(program: &Program, roots: &[DocumentId]) -> Result<Vec<DocumentId>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unseen,
        Open,
        Done,
    }
    let mut states = vec![State::Unseen; program.documents.len()];
    let mut order = Vec::new();
    // Not by recursion, as a chain of rules can be long. `left` has the roots, and then what each open rule needs.
    let mut open: Vec<Dependency> = Vec::new();
    let mut left: Vec<Vec<Dependency>> = vec![roots.iter().map(|root| (*root, None)).collect()];
    while let Some(waiting) = left.last_mut() {
        let Some((next, address)) = waiting.pop() else {
            order.extend(open.pop().map(|(done, _)| done).inspect(|done| states[*done as usize] = State::Done));
            left.pop();
            continue;
        };
        match states[next as usize] {
            State::Done => {}
            State::Unseen => {
                states[next as usize] = State::Open;
                let mut dependencies = Vec::new();
                each_dependency(program, next, &mut |id, address| dependencies.push((id, address)));
                open.push((next, address));
                left.push(dependencies);
            }
            State::Open => {
                let others = open.rsplit(|(id, _)| *id == next).next().unwrap_or_default();
                let circle = [others, &[(next, address)]].concat();
                if !may_end(program, &circle) {
                    let ids = [next].into_iter().chain(circle.iter().map(|(id, _)| *id));
                    let names: Vec<_> = ids.map(|id| dotted(program.document(id).path)).collect();
                    return Err(error(program, Problem::Recursion(names.join(" → ")), address));
                }
            }
        }
    }
    Ok(order)
}

/// OPA refuses every circle. Rules that were written for Pointsman have these two kinds, so they are left to the
/// limit on the stack: functions that call each other, and a computed key, as in `data[name]`.
fn may_end(program: &Program, circle: &[Dependency]) -> bool {
    let is_computed = |address: Address| match program.code[address as usize].op {
        Op::Package { keys, .. } => keys.iter().any(|key| matches!(key, Some(Operand::Slot(_)))),
        _ => false,
    };
    circle.iter().all(|(id, _)| matches!(program.document(*id).kind, Kind::Function(_)))
        || circle.iter().any(|(_, address)| address.is_some_and(is_computed))
}

/// What some `with` in these rules replaces, and so is not the same in every world.
#[derive(Default)]
pub struct Replaced {
    pub callees: BTreeSet<Callee>,
    paths: BTreeSet<Path>,
}

impl Replaced {
    pub fn new(program: &Program, used: &[DocumentId]) -> Self {
        let mut replaced = Self::default();
        for (_, op) in used.iter().flat_map(|id| program.code_of(*id)) {
            let Op::Enter { replacements, .. } = op else { continue };
            for (target, _) in replacements {
                match target {
                    Target::Callee(callee) => _ = replaced.callees.insert(*callee),
                    Target::Data(path) => _ = replaced.paths.insert(path),
                    Target::Input(_) => {}
                }
            }
        }
        replaced
    }

    pub fn touches(&self, path: &[Value]) -> bool {
        self.paths.iter().any(|replaced| overlap(replaced, path))
    }
}

/// Refuses a builtin that the sandbox lacks, unless a `with` stands in for it.
pub fn builtins(program: &Program, used: &[DocumentId], replaced: &Replaced) -> Result<()> {
    for (address, op) in used.iter().flat_map(|id| program.code_of(*id)) {
        if let Op::Builtin { builtin, .. } = op
            && builtin.nature == Nature::Missing
            && !replaced.callees.contains(&Callee::Builtin(builtin))
        {
            return Err(error(program, Problem::UnsupportedFunction(builtin.name), Some(address)));
        }
    }
    Ok(())
}

/// Refuses to read where a file's data should have been.
pub fn data(program: &Program, used: &[DocumentId], unusable: &[UnusableData]) -> Result<()> {
    for (address, op) in used.iter().filter(|_| !unusable.is_empty()).flat_map(|id| program.code_of(*id)) {
        let Op::Data { path, .. } = op else { continue };
        if let Some(file) = unusable.iter().find(|file| overlap(&file.path, path)) {
            let problem = Problem::UnusableData { path: dotted(path), why: file.why.clone() };
            return Err(error(program, problem, Some(address)));
        }
    }
    Ok(())
}

fn overlap(left: &[Value], right: &[Value]) -> bool {
    left.iter().zip(right).all(|(left, right)| left == right)
}

fn error(program: &Program, problem: Problem, address: Option<Address>) -> Error {
    Error { problem: Box::new(problem), place: address.and_then(|address| program.place(address)) }
}
