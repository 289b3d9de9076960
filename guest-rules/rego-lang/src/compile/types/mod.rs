//! Stage 6: refuses what OPA refuses as mistyped. Such a statement is never true, so a `deny` with one never denies.
//!
//! A definition is checked once the types of all the rules that it reads are known. Most are by the time that it is
//! compiled. Only the others are kept until then, since all that is ever in memory stays in the image.

mod body;
mod declared;
mod known;
mod shape;
mod signatures;
mod variables;

use std::sync::LazyLock;

pub use declared::input_of;
pub use shape::Type;

use super::calls::Doubt;
use super::flat::{Plain, Query, Root, Step};
use super::generate::Branch;
use crate::error::{Error, Problem};
use crate::machine::program::{Callee, DocumentId, Kind, Program, ROOT, StandIn, Target, dotted};
use known::Known;

/// One definition of a rule or function, without its branches.
pub struct Heading {
    pub id: DocumentId,
    pub module: u32,
    pub contains: bool,
    /// What its annotations say of `input`.
    pub input: Type,
}

struct Waiting {
    heading: Heading,
    branches: Vec<Branch>,
    /// How many documents it still waits for.
    lacking: usize,
}

pub struct Checker {
    known: Known,
    /// How many of each document's definitions and children are not complete.
    open: Vec<u32>,
    parents: Vec<Option<DocumentId>>,
    waiting: Vec<Option<Waiting>>,
    /// Where in `waiting` the definitions are that read each document.
    readers: Vec<Vec<usize>>,
    mistake: Option<Error>,
}

/// Builds the table that every policy shares.
pub fn initialize() {
    LazyLock::force(&signatures::LINES);
}

/// The last document that the first keys of a reference to `data` name, and the other keys.
fn locate<'k>(program: &Program, mut keys: &'k [Plain]) -> (DocumentId, &'k [Plain]) {
    let mut id = ROOT;
    while let [Plain::Constant(name), rest @ ..] = keys
        && program.document(id).kind == Kind::Package
        && let Some(child) = program.document(id).children.get(name)
    {
        (id, keys) = (*child, rest);
    }
    (id, keys)
}

/// Calls `visit` with each document whose type the query needs.
fn each_needed(program: &Program, query: &Query, visit: &mut dyn FnMut(DocumentId)) {
    for statement in &query.statements {
        statement.steps.iter().for_each(|step| each_needed_by(program, step, visit));
        for with in &statement.withs {
            if let (Target::Callee(replaced), StandIn::Callee(stand_in)) = with {
                for callee in [replaced, stand_in] {
                    if let Callee::Function(id) = callee {
                        visit(*id);
                    }
                }
            }
        }
    }
}

fn each_needed_by(program: &Program, step: &Step, visit: &mut dyn FnMut(DocumentId)) {
    match step {
        Step::Read { root: Root::Data, keys, .. } => match locate(program, keys) {
            (ROOT, _) => {}
            (id, [_, ..]) if program.document(id).kind == Kind::Package => {}
            (id, _) => visit(id),
        },
        Step::Call { callee: Callee::Function(id), .. } => visit(*id),
        Step::Not(steps) => steps.iter().for_each(|step| each_needed_by(program, step, visit)),
        Step::Collect { query, .. } | Step::NoSolution(query) | Step::Every { query, .. } => {
            each_needed(program, query, visit)
        }
        _ => {}
    }
}

impl Checker {
    /// `definitions` has the document of each definition that is to come.
    pub fn new(program: &Program, definitions: impl Iterator<Item = DocumentId>) -> Self {
        let count = program.documents.len();
        let mut open: Vec<_> = program.documents.iter().map(|document| document.children.len() as u32).collect();
        definitions.for_each(|id| open[id as usize] += 1);
        let mut parents = vec![None; count];
        for (id, document) in (0..).zip(&program.documents) {
            document.children.values().for_each(|child| parents[*child as usize] = Some(id));
        }
        let empty: Vec<_> = (0..count as DocumentId).filter(|id| open[*id as usize] == 0).collect();
        let readers = vec![Vec::new(); count];
        let mut checker = Self { known: Known::new(count), open, parents, waiting: Vec::new(), readers, mistake: None };
        for package in empty {
            checker.open[package as usize] = 1;
            checker.close(package, &mut Vec::new());
        }
        checker
    }

    pub fn add(&mut self, program: &Program, heading: Heading, branches: &[Branch]) {
        if self.mistake.is_some() {
            return;
        }
        let (place, mut lacking) = (self.waiting.len(), 0);
        let mut note = |id: DocumentId| {
            let readers = &mut self.readers[id as usize];
            if !self.known.is_complete[id as usize] && readers.last() != Some(&place) {
                readers.push(place);
                lacking += 1;
            }
        };
        branches.iter().for_each(|branch| each_needed(program, &branch.query, &mut note));
        match lacking {
            0 => self.check_all_that_follows(program, &heading, branches),
            _ => self.waiting.push(Some(Waiting { heading, branches: branches.to_vec(), lacking })),
        }
    }

    /// The first mistake. What still waits is part of a circle, in which a rule that is not complete may be anything.
    pub fn finish(mut self, program: &Program, doubts: Vec<Doubt>) -> Option<Error> {
        for place in 0..self.waiting.len() {
            if let Some(Waiting { heading, branches, .. }) = self.waiting[place].take() {
                self.check_all_that_follows(program, &heading, &branches);
            }
        }
        let doubted = doubts.into_iter().find_map(|doubt| match doubt {
            Doubt::Mistake(mistake) => Some(mistake),
            Doubt::CalledRule(id, _) if matches!(self.known.value(id), Type::Any) => None,
            Doubt::CalledRule(id, place) => Some(Problem::CalledRule(dotted(program.document(id).path)).at(place)),
        });
        doubted.or_else(|| self.function_among_keys(program)).or(self.mistake)
    }

    /// A rule with computed keys may hold other rules, but no function.
    fn function_among_keys(&self, program: &Program) -> Option<Error> {
        let mut functions = (0..).zip(&program.documents).filter(|(_, own)| matches!(own.kind, Kind::Function(_)));
        functions.find_map(|(id, function)| {
            let parents = std::iter::successors(Some(id), |id: &DocumentId| self.parents[*id as usize]);
            let keyed = parents.map(|id| program.document(id)).find(|parent| parent.kind == Kind::Keyed)?;
            let how = "both with computed keys and as a holder of functions";
            let place = function.definitions.first().or(function.default.as_ref())?.place;
            Some(Problem::ConflictingRules { rule: dotted(keyed.path), how }.at(place))
        })
    }

    fn check_all_that_follows(&mut self, program: &Program, heading: &Heading, branches: &[Branch]) {
        let mut ready = Vec::new();
        self.check(program, heading, branches, &mut ready);
        while let Some(Waiting { heading, branches, .. }) = ready.pop() {
            self.check(program, &heading, &branches, &mut ready);
        }
    }

    fn check(&mut self, program: &Program, heading: &Heading, branches: &[Branch], ready: &mut Vec<Waiting>) {
        for branch in branches {
            match body::check(program, &mut self.known, &heading.input, heading.module, branch) {
                Ok([parameters, head]) => self.known.add(program, heading.id, heading.contains, parameters, head),
                Err(mistake) => {
                    self.mistake.get_or_insert(mistake);
                    return;
                }
            }
        }
        self.close(heading.id, ready);
    }

    /// Notes that one more part of a document is complete.
    fn close(&mut self, id: DocumentId, ready: &mut Vec<Waiting>) {
        let mut next = Some(id as usize);
        while let Some(id) = next.take() {
            self.open[id] -= 1;
            if self.open[id] > 0 {
                break;
            }
            self.known.is_complete[id] = true;
            for reader in std::mem::take(&mut self.readers[id]) {
                let waiting = &mut self.waiting[reader];
                waiting.iter_mut().for_each(|waiting| waiting.lacking -= 1);
                ready.extend(waiting.take_if(|waiting| waiting.lacking == 0));
            }
            next = self.parents[id].map(|parent| parent as usize);
        }
    }
}
