//! Calling functions and builtins, and `with`, which can stand in for either.

use super::instructions::{Frame, Register, read};
use super::program::{Address, Callee, DocumentId, Operand, Replacement, StandIn, Target};
use super::{Machine, Remembered, World};
use crate::builtins::{Builtin, Fault};
use crate::error::{Problem, Result};
use crate::value::{NULL, Value};

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn builtin(
        &mut self,
        builtin: &'static Builtin,
        values: &[Value],
        at: Address,
    ) -> Result<Option<Value>> {
        if let Some(stand_in) = self.stand_in(Callee::Builtin(builtin)) {
            return self.call_instead(stand_in, values, at);
        }
        (builtin.run)(values).map(Some).or_else(|fault| self.failed(builtin, fault, at))
    }

    #[inline(never)]
    pub(super) fn failed(&self, builtin: &Builtin, fault: Fault, at: Address) -> Result<Option<Value>> {
        let is_error = match fault {
            Fault::Undefined => false,
            Fault::Fatal(_) => true,
            _ => self.program.is_strict,
        };
        if is_error { Err(self.error(Problem::Builtin { name: builtin.name, fault }, at)) } else { Ok(None) }
    }

    #[inline(never)]
    pub(super) fn call_in(
        &mut self,
        function: DocumentId,
        arguments: &[Operand],
        caller: &[Register],
        at: Address,
    ) -> Result<Option<Value>> {
        self.call(function, arguments.iter().map(|argument| read(caller, argument)), at)
    }

    #[inline(always)]
    fn call(
        &mut self,
        id: DocumentId,
        arguments: impl Iterator<Item = Value> + Clone,
        at: Address,
    ) -> Result<Option<Value>> {
        if let Some(stand_in) = self.stand_in(Callee::Function(id)) {
            return self.call_instead(stand_in, &Vec::from_iter(arguments), at);
        }
        let function = self.program.document(id);
        let last = &self.memory.results[id as usize];
        // The very same values, as `1` and `1.0` are equal but can give different results.
        if last.stamp == self.world.stamp
            && arguments.clone().zip(last.arguments).all(|(new, old)| std::ptr::eq(new, *old))
        {
            return Ok(last.value);
        }
        let mut frame = Frame::new();
        let frame = frame.sized(function.slots);
        frame.iter_mut().zip(arguments.clone()).for_each(|(register, value)| register.value = value);
        let value = self.single(function, frame)?;
        if function.is_remembered {
            let arguments = Vec::from_iter(arguments).leak();
            self.memory.results[id as usize] = Remembered { stamp: self.world.stamp, arguments, value };
        }
        Ok(value)
    }

    #[inline(always)]
    fn stand_in(&self, callee: Callee) -> Option<StandIn<Value>> {
        self.world.stand_ins.iter().rev().find(|(own, _)| *own == callee).map(|(_, stand_in)| *stand_in)
    }

    /// A function that stands in calls the real ones.
    #[inline(never)]
    fn call_instead(&mut self, stand_in: StandIn<Value>, values: &[Value], at: Address) -> Result<Option<Value>> {
        let callee = match stand_in {
            StandIn::Value(value) => return Ok(Some(value)),
            StandIn::Callee(callee) => callee,
        };
        let world = World { stamp: self.memory.stamp(), stand_ins: &[], ..self.world };
        self.go_into(world);
        let result = match callee {
            Callee::Builtin(builtin) => self.builtin(builtin, values, at),
            Callee::Function(function) => self.call(function, values.iter().copied(), at),
        };
        self.leave();
        result
    }

    /// Returns the new world's number.
    #[inline(never)]
    pub(super) fn enter(&mut self, replacements: &[Replacement], frame: &[Register]) -> usize {
        let mut world = World { stamp: self.memory.stamp(), ..self.world };
        for (target, stand_in) in replacements {
            let stand_in = match stand_in {
                StandIn::Value(operand) => StandIn::Value(read(frame, operand)),
                StandIn::Callee(callee) => StandIn::Callee(*callee),
            };
            match (*target, stand_in) {
                (Target::Input(path), StandIn::Value(value)) => {
                    world.input = Some(world.input.unwrap_or(NULL).with(path, value));
                }
                (Target::Data(path), StandIn::Value(value)) => {
                    let all = world.data.unwrap_or_else(|| self.program.data.merged(self.data));
                    world.data = Some(all.with(path, value));
                    world.replaced = [world.replaced, &[path]].concat().leak();
                }
                (Target::Callee(callee), _) => {
                    world.stand_ins = [world.stand_ins, &[(callee, stand_in)]].concat().leak()
                }
                // Resolving lets a function stand in only for another.
                (_, StandIn::Callee(_)) => {}
            }
        }
        self.go_into(world);
        self.entered_worlds.push(world);
        self.entered_worlds.len() - 1
    }

    #[inline(never)]
    pub(super) fn go_into(&mut self, world: World) {
        self.outer_worlds.push(std::mem::replace(&mut self.world, world));
    }

    #[inline(never)]
    pub(super) fn leave(&mut self) {
        self.world = self.outer_worlds.pop().unwrap_or(self.world);
    }
}
