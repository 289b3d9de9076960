//! Runs a compiled program.

mod calls;
mod documents;
mod instructions;
mod joins;
pub mod program;
mod rules;

use std::collections::BTreeMap;

use crate::error::{Problem, Result};
use crate::value::{Node, Value};
use program::{Callee, Kind, Path, Program, ROOT, StandIn, dotted};

/// What a program's calls share. Nothing in it is valid beyond the world that it is stamped with.
pub struct Memory {
    last_stamp: u32,
    results: Vec<Remembered>,
}

/// The last result of a rule or function.
#[derive(Clone, Copy, Default)]
struct Remembered {
    stamp: u32,
    arguments: &'static [Value],
    value: Option<Value>,
}

impl Memory {
    pub fn new(program: &Program) -> Self {
        Self { last_stamp: 0, results: vec![Remembered::default(); program.documents.len()] }
    }

    fn stamp(&mut self) -> u32 {
        self.last_stamp += 1;
        self.last_stamp
    }
}

/// All that `with` can change.
#[derive(Clone, Copy)]
struct World {
    stamp: u32,
    input: Option<Value>,
    /// All of the data, once some of it is replaced.
    data: Option<Value>,
    replaced: &'static [Path],
    stand_ins: &'static [(Callee, StandIn<Value>)],
}

/// What is done beside evaluating, at a cost to every instruction.
pub enum Watch {
    /// Whether each address was reached. Nothing that was worked out at load is used.
    Coverage(Vec<bool>),
    /// At load: how much more work may be done before the rest is left for the call.
    Budget(usize),
}

pub struct Machine<'a> {
    program: &'a Program,
    memory: &'a mut Memory,
    /// The call's own data.
    data: Value,
    /// Whether that adds to an object of the data files.
    data_overlaps: bool,
    world: World,
    outer_worlds: Vec<World>,
    /// Each world that was entered, for loops that go back into one.
    entered_worlds: Vec<World>,
    /// The results of all the rules and comprehensions that are under way.
    pushed: Vec<Value>,
    joins: BTreeMap<program::Address, joins::Scanned>,
    pub cases: Vec<Value>,
    pub watch: Option<Watch>,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, memory: &'a mut Memory, input: Option<Value>, data: Value) -> Result<Self> {
        let members = data.as_members().ok_or(Problem::DataIsNoObject)?;
        check_beside_rules(program, ROOT, data)?;
        let data_overlaps = members.iter().any(|(name, _)| program.data.get(name).is_some());
        if data_overlaps {
            check_beside_data(program.data, data, &mut Vec::new())?;
        }
        let world = World { stamp: memory.stamp(), input, data: None, replaced: &[], stand_ins: &[] };
        Ok(Self {
            program,
            memory,
            data,
            data_overlaps,
            world,
            outer_worlds: Vec::new(),
            entered_worlds: Vec::new(),
            pushed: Vec::with_capacity(32),
            joins: BTreeMap::new(),
            cases: Vec::new(),
            watch: None,
        })
    }
}

/// Data at a rule's own path would answer in its place.
pub fn check_beside_rules(program: &Program, id: program::DocumentId, data: Value) -> Result<()> {
    let document = program.document(id);
    let Some(members) = data.as_members().filter(|_| document.kind == Kind::Package) else {
        let mut rule = document;
        while let (Kind::Package, Some(child)) = (rule.kind, rule.children.values().next()) {
            rule = program.document(*child);
        }
        return Err(Problem::DataAtRule(dotted(rule.path)).into());
    };
    let mut shared = members.iter().filter_map(|(name, inner)| Some((*document.children.get(name)?, *inner)));
    shared.try_for_each(|(child, inner)| check_beside_rules(program, child, inner))
}

fn check_beside_data(packaged: Value, given: Value, path: &mut Vec<Value>) -> Result<()> {
    let (Node::Object(_), Node::Object(members)) = (packaged, given) else {
        return if packaged == given { Ok(()) } else { Err(Problem::DataAtData(dotted(path)).into()) };
    };
    for (name, inner) in *members {
        if let Some(own) = packaged.get(name) {
            path.push(name);
            check_beside_data(own, inner, path)?;
            path.pop();
        }
    }
    Ok(())
}
