//! The types of the rules and functions that have been checked so far.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::shape::Type;
use super::signatures::{self, Signature};
use crate::machine::program::{Callee, DocumentId, Kind, Program};

pub struct Known {
    /// The signature of each document. A rule is a function of no parameters.
    documents: Vec<Option<Rc<Signature>>>,
    /// Whether all the definitions of each document are in.
    pub is_complete: Vec<bool>,
    builtins: BTreeMap<&'static str, Option<Rc<Signature>>>,
}

impl Known {
    pub fn new(documents: usize) -> Self {
        Self { documents: vec![None; documents], is_complete: vec![false; documents], builtins: BTreeMap::new() }
    }

    /// A callee's signature. There is none if it takes and gives anything, as far as is known.
    pub fn signature(&mut self, callee: Callee) -> Option<Rc<Signature>> {
        match callee {
            Callee::Function(id) => self.complete(id).cloned(),
            Callee::Builtin(builtin) => {
                self.builtins.entry(builtin.name).or_insert_with(|| signatures::of(builtin.name).map(Rc::new)).clone()
            }
        }
    }

    fn complete(&self, id: DocumentId) -> Option<&Rc<Signature>> {
        self.documents[id as usize].as_ref().filter(|_| self.is_complete[id as usize])
    }

    pub fn value(&self, id: DocumentId) -> Type {
        self.complete(id).map_or(Type::Any, |rule| rule.result.clone())
    }

    pub fn package(&self, program: &Program, id: DocumentId) -> Type {
        let members =
            program.document(id).children.iter().filter_map(|(name, child)| match program.document(*child).kind {
                Kind::Function(_) => None,
                Kind::Package => Some((*name, self.package(program, *child))),
                _ => Some((*name, self.value(*child))),
            });
        Type::object(members.collect(), Some((Type::String, Type::Any)))
    }

    /// Takes in what one more branch gives. `head` has its keys, and then its value.
    pub fn add(
        &mut self,
        program: &Program,
        id: DocumentId,
        contains: bool,
        parameters: Vec<Type>,
        mut head: Vec<Type>,
    ) {
        let document = program.document(id);
        let value = head.pop().unwrap_or(Type::Any);
        let result = match document.kind {
            Kind::Set => Type::set(value),
            Kind::Keyed if !document.children.is_empty() => Type::object(Vec::new(), None),
            _ => {
                let value = if contains { Type::set(value) } else { value };
                head.into_iter().rfold(value, |value, key| Type::object(Vec::new(), Some((key, value))))
            }
        };
        let known = &mut self.documents[id as usize];
        *known = Some(Rc::new(match known.take().map(Rc::unwrap_or_clone) {
            None => Signature { parameters, result },
            Some(earlier) if parameters.is_empty() => Signature { parameters, result: earlier.result.merged(&result) },
            Some(earlier) => Signature {
                parameters: earlier
                    .parameters
                    .into_iter()
                    .zip(&parameters)
                    .map(|(earlier, own)| earlier.or(own))
                    .collect(),
                result: earlier.result.or(&result),
            },
        }));
    }
}
