//! Stage 8: ordered steps become instructions, and variables become slots.

use std::collections::BTreeMap;

use super::flat::{Plain, Query, Root, Statement, Step, Variable};
use crate::builtins::Builtin;
use crate::error::{Place, Problem, Result};
use crate::machine::program::{
    Address, Callee, Instruction, Kind, Op, Operand, Orderings, Program, ROOT, Site, Slot, StandIn, dotted,
};
use crate::syntax::ast::Collection;
use crate::value::{NULL, Value};

/// Stands for an address until the definition is finished.
type Label = u32;

/// One `else` of a rule, or what comes before the first.
#[derive(Clone)]
pub struct Branch {
    pub arguments: Vec<Variable>,
    pub query: Query,
    pub variables: usize,
}

pub struct Generator<'a> {
    program: &'a mut Program,
    module: u32,
    line_starts: &'a [u32],
    labels: Vec<Address>,
    /// Where to go when the next instruction fails.
    fail: Label,
    slots: Slot,
    operands: Vec<Option<Operand>>,
    /// The variables that have an operand, in order, so that a closure's can be forgotten.
    trail: Vec<Variable>,
    /// The slot of each loop's key that nothing has read so far, with the address of the loop's `Next`.
    unread_keys: BTreeMap<Slot, usize>,
    at: u32,
}

impl<'a> Generator<'a> {
    pub fn new(program: &'a mut Program, module: u32, line_starts: &'a [u32]) -> Self {
        let labels = Vec::new();
        let operands = Vec::new();
        let trail = Vec::new();
        Self {
            program,
            module,
            line_starts,
            labels,
            fail: 0,
            slots: 0,
            operands,
            trail,
            unread_keys: BTreeMap::new(),
            at: 0,
        }
    }

    /// Returns how many slots it needs. With `stops_early`, its first result is its only one.
    pub fn definition(mut self, branches: &[Branch], stops_early: bool) -> Result<Slot> {
        let start = self.program.code.len();
        self.slots = branches.first().map_or(0, |first| first.arguments.len() as Slot);
        for (index, branch) in branches.iter().enumerate() {
            self.operands = vec![None; branch.variables];
            branch.arguments.iter().zip(0..).for_each(|(argument, slot)| self.bind(*argument, Operand::Slot(slot)));
            let exhausted = self.label();
            self.solutions(&branch.query, exhausted, if stops_early { Op::Return } else { Op::Fail }, None)?;
            self.place(exhausted);
            self.emit(if index + 1 < branches.len() { Op::ReturnIfPushed } else { Op::Return });
            self.trail.clear();
        }
        self.program.code[start..].iter_mut().for_each(|own| own.fail = self.labels[own.fail as usize]);
        Ok(self.slots)
    }

    /// Pushes the head of each solution, and then does `last`. That fails to `solved` if given, and else backtracks.
    fn solutions(&mut self, query: &Query, exhausted: Label, last: Op, solved: Option<Label>) -> Result<()> {
        let outer_fail = std::mem::replace(&mut self.fail, exhausted);
        let known = self.trail.len();
        query.statements.iter().try_for_each(|statement| self.statement(statement))?;
        if !query.head.is_empty() {
            self.site(query.head_at);
        }
        for part in &query.head {
            let operand = self.value(part);
            self.emit(Op::Push(operand));
        }
        self.fail = solved.unwrap_or(self.fail);
        self.emit(last);
        self.fail = outer_fail;
        self.forget(known);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        self.site(statement.at);
        if statement.withs.is_empty() {
            return self.steps(&statement.steps);
        }
        let replacements = statement.withs.iter().map(|(target, stand_in)| match stand_in {
            StandIn::Value(value) => (*target, StandIn::Value(self.value(value))),
            StandIn::Callee(callee) => (*target, StandIn::Callee(*callee)),
        });
        let replacements = Vec::from_iter(replacements).leak();
        let slot = self.slot();
        let outer_fail = self.fail;
        let [failed, again, done] = [(); 3].map(|()| self.label());
        self.emit(Op::Enter { replacements, slot });
        self.fail = failed;
        self.steps(&statement.steps)?;
        self.emit(Op::Leave);
        self.jump(done);
        // Backtracking crosses the statement's border both ways, and the world must follow it.
        self.place(again);
        self.emit(Op::Reenter { slot });
        self.place(failed);
        self.emit(Op::Leave);
        self.jump(outer_fail);
        self.place(done);
        self.fail = again;
        Ok(())
    }

    fn steps(&mut self, steps: &[Step]) -> Result<()> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Read { root, keys, into } => {
                let (mut value, used) = self.root(*root, keys)?;
                let last = self.program.code.last().filter(|_| matches!(root, Root::Data));
                let is_stored = last.is_some_and(|last| matches!(last.op, Op::Data { .. }));
                for key in &keys[used..] {
                    value = self.member(value, key, is_stored);
                }
                self.bind(*into, value);
            }
            Step::Collect { collection, query, into } => {
                let to = self.slot();
                let exhausted = self.label();
                let at = self.at;
                self.emit(Op::Open { to });
                self.solutions(query, exhausted, Op::Fail, None)?;
                self.place(exhausted);
                self.site(at);
                self.emit(Op::Close { collection: *collection, to });
                self.bind(*into, Operand::Slot(to));
            }
            Step::Unify(pairs) => pairs.iter().for_each(|(pattern, value)| {
                let value = self.value(value);
                self.pattern(pattern, value);
            }),
            Step::Call { callee, arguments, into } => self.call(*callee, arguments, *into),
            Step::Holds(Plain::Constant(value)) if !value.is_false() => {}
            Step::Holds(value) => {
                let operand = self.value(value);
                self.emit(Op::Holds(operand));
            }
            Step::Not(steps) => {
                let holds = self.label();
                let known = self.trail.len();
                let outer_fail = std::mem::replace(&mut self.fail, holds);
                self.steps(steps)?;
                self.jump(outer_fail);
                self.place(holds);
                self.fail = outer_fail;
                self.forget(known);
            }
            Step::NoSolution(query) => {
                let holds = self.label();
                self.solutions(query, holds, Op::Fail, Some(self.fail))?;
                self.place(holds);
            }
            Step::Every { key, value, collection, query } => {
                let outer_fail = self.fail;
                let done = self.label();
                let known = self.trail.len();
                let over = self.value(collection);
                let [own_key, own_value] = self.begin_loop(over, done);
                self.bind(*key, own_key);
                self.bind(*value, own_value);
                self.solutions(query, outer_fail, Op::Fail, Some(self.fail))?;
                self.place(done);
                self.fail = outer_fail;
                self.forget(known);
            }
            Step::Case(keys) => {
                let keys = self.value(keys);
                self.emit(Op::Case(keys));
            }
        }
        Ok(())
    }

    /// What a reference starts from, and how many of its keys that takes care of.
    fn root(&mut self, root: Root, keys: &[Plain]) -> Result<(Operand, usize)> {
        let fixed = keys.iter().map_while(Plain::constant);
        let path: Vec<Value> = match root {
            Root::Variable(variable) => return Ok((self.value(&Plain::Variable(variable)), 0)),
            Root::Input | Root::Data => fixed.collect(),
        };
        let to = self.slot();
        let length = path.len();
        let (id, used) = self.program.locate(&path);
        let (op, used) = match (root, self.program.document(id).kind) {
            (Root::Input, _) => (Op::Input { path: path.leak(), to }, length),
            (_, Kind::Function(_)) => {
                return Err(
                    Problem::NotCalled(dotted(&path[..used])).at(Place { module: self.module, offset: self.at })
                );
            }
            (_, Kind::Package) if used < length => {
                (Op::Data { packaged: self.program.data.at_stored(&path), path: path.leak(), to }, length)
            }
            // All of `data` would hold the very rule that reads it, so OPA refuses this. Here it is a rule's settings.
            (_, Kind::Package) if id == ROOT && !keys.iter().any(|key| self.has_value(key)) => {
                (Op::Data { packaged: Some(self.program.data), path: &[], to }, 0)
            }
            (_, Kind::Package) => {
                let known = keys[used..].iter().map(|key| self.has_value(key).then(|| self.value(key)));
                (Op::Package { package: id, keys: Vec::from_iter(known).leak(), to }, used)
            }
            _ => (Op::Rule { rule: id, to }, used),
        };
        self.emit(op);
        Ok((Operand::Slot(to), used))
    }

    fn member(&mut self, from: Operand, key: &Plain, is_stored: bool) -> Operand {
        if self.has_value(key) {
            let key = self.value(key);
            let to = self.slot();
            self.emit(if is_stored { Op::GetStored { from, key, to } } else { Op::Get { from, key, to } });
            return Operand::Slot(to);
        }
        let [own_key, value] = self.begin_loop(from, self.fail);
        self.pattern(key, own_key);
        value
    }

    /// Returns the key and the value. From here on, failing tries the next of them.
    fn begin_loop(&mut self, over: Operand, exhausted: Label) -> [Operand; 2] {
        let [cursor, value, key] = [(); 3].map(|()| self.slot());
        let next = self.label();
        self.emit(Op::Begin { over, cursor, join: None });
        self.place(next);
        self.fail = exhausted;
        self.unread_keys.insert(key, self.program.code.len());
        self.emit(Op::Next { cursor, gives_key: false });
        self.fail = next;
        [key, value].map(Operand::Slot)
    }

    fn call(&mut self, callee: Callee, arguments: &[Plain], into: Option<Variable>) {
        let arguments: Vec<_> = arguments.iter().map(|argument| self.value(argument)).collect();
        if let (Callee::Builtin(Builtin { name, .. }), None, &[left, right]) = (callee, into, &arguments[..]) {
            if let Some(holds_if) = Orderings::of_builtin(name) {
                return self.emit(Op::Compare { left, right, holds_if });
            } else if *name == "internal.member_2" {
                return self.emit(Op::Member { item: left, of: right });
            }
        }
        let arguments = arguments.leak();
        let to = self.slot();
        self.emit(match callee {
            Callee::Builtin(builtin) => Op::Builtin { builtin, arguments, to, once: None },
            Callee::Function(function) => Op::Call { function, arguments, to },
        });
        match into {
            Some(into) => self.bind(into, Operand::Slot(to)),
            None => self.emit(Op::Holds(Operand::Slot(to))),
        }
    }

    fn pattern(&mut self, pattern: &Plain, value: Operand) {
        if !matches!(pattern, Plain::Variable(_)) {
            self.note_read(value);
        }
        match pattern {
            Plain::Variable(variable) => self.bind(*variable, value),
            Plain::Collection(collection @ Collection::Array, items) if !self.has_value(pattern) => {
                self.emit(Op::Shape { of: value, collection: *collection, size: items.len() as u32 });
                for (index, item) in items.iter().enumerate() {
                    let own = self.member(value, &Plain::Constant(crate::value::size(index)), false);
                    self.pattern(item, own);
                }
            }
            Plain::Collection(collection @ Collection::Object, items) if !self.has_value(pattern) => {
                self.emit(Op::Shape { of: value, collection: *collection, size: items.len() as u32 / 2 });
                for [key, item] in items.as_chunks().0 {
                    let own = self.member(value, key, false);
                    self.pattern(item, own);
                }
            }
            _ => {
                let left = self.value(pattern);
                self.emit(Op::Compare { left, right: value, holds_if: Orderings::EQUAL });
            }
        }
    }

    /// A variable is only another name for its operand, so this costs nothing unless it has one already.
    fn bind(&mut self, variable: Variable, value: Operand) {
        match self.operands[variable as usize] {
            Some(left) => {
                let left = self.note_read(left);
                let right = self.note_read(value);
                self.emit(Op::Compare { left, right, holds_if: Orderings::EQUAL });
            }
            None => {
                self.operands[variable as usize] = Some(value);
                self.trail.push(variable);
            }
        }
    }

    fn has_value(&self, plain: &Plain) -> bool {
        let mut has_value = true;
        plain.each_variable(&mut |variable| has_value &= self.operands[variable as usize].is_some());
        has_value
    }

    /// Ordering has seen to it that each variable in it has a value.
    fn value(&mut self, plain: &Plain) -> Operand {
        match plain {
            Plain::Constant(value) => Operand::Constant(value),
            Plain::Variable(variable) => {
                let operand = self.operands[*variable as usize];
                assert!(operand.is_some(), "a variable is read before it has a value");
                self.note_read(operand.unwrap_or(Operand::Constant(NULL)))
            }
            Plain::Collection(collection, items) => {
                let items = Vec::from_iter(items.iter().map(|item| self.value(item))).leak();
                let to = self.slot();
                self.emit(Op::Build { collection: *collection, items, to, once: None });
                Operand::Slot(to)
            }
        }
    }

    fn note_read(&mut self, operand: Operand) -> Operand {
        if let Operand::Slot(slot) = operand
            && let Some(address) = self.unread_keys.remove(&slot)
            && let Op::Next { gives_key, .. } = &mut self.program.code[address].op
        {
            *gives_key = true;
        }
        operand
    }

    fn forget(&mut self, known: usize) {
        self.trail.drain(known..).for_each(|variable| self.operands[variable as usize] = None);
    }

    fn slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    fn label(&mut self) -> Label {
        self.labels.push(0);
        self.labels.len() as Label - 1
    }

    fn place(&mut self, label: Label) {
        self.labels[label as usize] = self.program.code.len() as Address;
    }

    fn jump(&mut self, label: Label) {
        self.program.code.push(Instruction { op: Op::Fail, fail: label });
    }

    fn emit(&mut self, op: Op) {
        self.program.code.push(Instruction { op, fail: self.fail });
    }

    fn site(&mut self, offset: u32) {
        self.at = offset;
        let line = self.line_starts.partition_point(|start| *start <= offset) as u32;
        let address = self.program.code.len() as Address;
        self.program.sites.push(Site { address, place: Place { module: self.module, offset }, line });
    }
}
