//! The loop that runs one definition.

use super::program::{Address, Instruction, Once, Op, Operand, Orderings};
use super::{Machine, Watch};
use crate::error::{Error, Problem, Result};
use crate::syntax::ast::Collection;
use crate::value::{self, NULL, Node, Value};

/// The most arguments that a builtin has.
const BUILTIN_ARGUMENTS: usize = 4;

/// What a slot holds.
#[derive(Clone, Copy)]
pub struct Register {
    pub value: Value,
    /// How far a loop has come, what it has worked out [`Once`], where a comprehension's results start, or which world a `with` made.
    position: usize,
}

impl Register {
    pub const BLANK: Self = Self { value: NULL, position: 0 };
}

/// Room for a definition's slots. Most have few, and then nothing is allocated.
pub struct Frame {
    few: [Register; 12],
    many: Vec<Register>,
}

impl Frame {
    #[inline(always)]
    pub fn new() -> Self {
        Self { few: [Register::BLANK; _], many: Vec::new() }
    }

    #[inline(always)]
    pub fn sized(&mut self, slots: u32) -> &mut [Register] {
        if slots as usize <= self.few.len() {
            return &mut self.few;
        }
        self.many.resize(slots as usize, Register::BLANK);
        &mut self.many
    }
}

#[inline(always)]
pub fn read(frame: &[Register], operand: &Operand) -> Value {
    match operand {
        Operand::Slot(slot) => frame[*slot as usize].value,
        Operand::Constant(value) => value,
    }
}

impl Machine<'_> {
    /// Pushes each result of the definition that starts at `address`.
    #[inline]
    pub(super) fn run(&mut self, address: Address, frame: &mut [Register]) -> Result<()> {
        if self.watch.is_some() { self.steps::<true>(address, frame) } else { self.steps::<false>(address, frame) }
    }

    fn steps<const WATCHED: bool>(&mut self, mut address: Address, frame: &mut [Register]) -> Result<()> {
        let code = &self.program.code[..];
        let pushed_before = self.pushed.len();
        loop {
            let Instruction { op, fail } = &code[address as usize];
            if WATCHED {
                self.note(address)?;
            }
            // An arm gives a value for a slot, or goes on by itself.
            macro_rules! go_on_if {
                ($holds:expr) => {{
                    address = if $holds { address + 1 } else { *fail };
                    continue;
                }};
            }
            let (value, to) = match op {
                Op::Input { path, to } => (self.world.input.and_then(|input| input.at(path)), to),
                Op::Data { path, packaged, to } => (self.data_at(path, *packaged), to),
                Op::Rule { rule, to } => (self.rule(*rule)?, to),
                Op::Package { package, keys, to } => (self.package_in(*package, keys, frame)?, to),
                Op::Copy { from, to } => (Some(read(frame, from)), to),
                Op::Get { from, key, to } => (read(frame, from).get_inline(read(frame, key)), to),
                Op::GetStored { from, key, to } => (read(frame, from).get_stored(read(frame, key)), to),
                Op::Begin { over, cursor, join } => {
                    let all = read(frame, over);
                    let value = join.map_or(all, |join| self.narrow(all, join, frame, address));
                    frame[*cursor as usize] = Register { value, position: 0 };
                    frame[*cursor as usize + 1].position = 0;
                    go_on_if!(value.is_collection())
                }
                Op::Next { cursor, gives_key } => go_on_if!(next(&mut frame[*cursor as usize..], *gives_key).is_some()),
                Op::Shape { of, collection, size } => go_on_if!(match (collection, read(frame, of)) {
                    (Collection::Array, Node::Array(items)) => items.len() == *size as usize,
                    (Collection::Object, Node::Object(members)) => members.len() == *size as usize,
                    _ => false,
                }),
                Op::Compare { left, right, holds_if } => {
                    let left = read(frame, left);
                    let right = read(frame, right);
                    go_on_if!(if *holds_if == Orderings::EQUAL { left == right } else { holds_if.has(left.cmp(right)) })
                }
                Op::Member { item, of } => go_on_if!(read(frame, of).has(read(frame, item))),
                Op::Holds(operand) => go_on_if!(!read(frame, operand).is_false()),
                Op::Build { collection, items, to, once } => {
                    if is_done(*once, frame) {
                        go_on_if!(true)
                    }
                    note_done(*once, frame);
                    (Some(build(*collection, items, frame)), to)
                }
                Op::Builtin { builtin, arguments, to, once } => {
                    if is_done(*once, frame) {
                        go_on_if!(true)
                    }
                    let argument = |index: usize| arguments.get(index).map_or(NULL, |operand| read(frame, operand));
                    let values: [Value; BUILTIN_ARGUMENTS] = [argument(0), argument(1), argument(2), argument(3)];
                    let values = &values[..arguments.len()];
                    if WATCHED {
                        self.charge(builtin.cost(values))?;
                    }
                    (self.builtin(builtin, values, address)?.inspect(|_| note_done(*once, frame)), to)
                }
                Op::Call { function, arguments, to } => (self.call_in(*function, arguments, frame, address)?, to),
                Op::Open { to } => {
                    frame[*to as usize].position = self.pushed.len();
                    go_on_if!(true)
                }
                Op::Push(operand) => {
                    self.pushed.push(read(frame, operand));
                    go_on_if!(true)
                }
                Op::Close { collection, to } => {
                    (Some(self.close(*collection, frame[*to as usize].position, address)?), to)
                }
                Op::Case(keys) => {
                    self.cases.push(read(frame, keys));
                    go_on_if!(true)
                }
                Op::Enter { replacements, slot } => {
                    frame[*slot as usize].position = self.enter(replacements, frame);
                    go_on_if!(true)
                }
                Op::Leave => {
                    self.leave();
                    go_on_if!(true)
                }
                Op::Reenter { slot } => {
                    self.go_into(self.entered_worlds[frame[*slot as usize].position]);
                    go_on_if!(false)
                }
                Op::Fail => go_on_if!(false),
                Op::ReturnIfPushed if self.pushed.len() == pushed_before => go_on_if!(true),
                Op::ReturnIfPushed | Op::Return => return Ok(()),
            };
            match value {
                Some(value) => {
                    frame[*to as usize].value = value;
                    address += 1;
                }
                None => address = *fail,
            }
        }
    }

    fn note(&mut self, address: Address) -> Result<()> {
        if let Some(Watch::Coverage(reached)) = &mut self.watch {
            reached[address as usize] = true;
        }
        self.charge(1)
    }

    fn charge(&mut self, cost: usize) -> Result<()> {
        if let Some(Watch::Budget(left)) = &mut self.watch {
            *left = left.checked_sub(cost).ok_or(Problem::Postponed)?;
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn close(&mut self, collection: Collection, start: usize, address: Address) -> Result<Value> {
        let items = &self.pushed[start..];
        let value = collection.of(items);
        if collection == Collection::Object {
            let pairs = items.as_chunks().0;
            if value.as_members().is_some_and(|members| members.len() < pairs.len())
                && let Some([key, _]) = pairs.iter().find(|[key, own]| value.get(key) != Some(own))
            {
                return Err(self.error(Problem::ConflictingKey(key.to_string()), address));
            }
        }
        self.pushed.truncate(start);
        Ok(value)
    }

    #[cold]
    pub(super) fn error(&self, problem: Problem, address: Address) -> Error {
        Error { problem: Box::new(problem), place: self.program.place(address) }
    }
}

#[inline(always)]
fn is_done(once: Option<Once>, frame: &[Register]) -> bool {
    once.is_some_and(|once| frame[usize::from(once.member.get())].position >> once.bit & 1 == 1)
}

#[inline(always)]
fn note_done(once: Option<Once>, frame: &mut [Register]) {
    once.inspect(|once| frame[usize::from(once.member.get())].position |= 1 << once.bit);
}

#[inline(always)]
fn next(registers: &mut [Register], gives_key: bool) -> Option<()> {
    let [cursor, value, key, ..] = registers else { return None };
    if gives_key {
        (key.value, value.value) = cursor.value.entry(cursor.position)?;
    } else {
        value.value = cursor.value.value_at(cursor.position)?;
    }
    cursor.position += 1;
    Some(())
}

#[inline(never)]
pub(super) fn build(collection: Collection, items: &[Operand], frame: &[Register]) -> Value {
    let values = items.iter().map(|item| read(frame, item));
    if collection == Collection::Array { value::array(values) } else { collection.of(&Vec::from_iter(values)) }
}
