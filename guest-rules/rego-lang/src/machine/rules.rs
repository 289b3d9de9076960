//! From the results of a rule's definitions to its value.

use super::instructions::{Frame, Register};
use super::program::{Definition, Document, DocumentId, Index, Kind, Subject, dotted};
use super::{Machine, Remembered, Watch};
use crate::error::{Error, Place, Problem, Result};
use crate::syntax::ast::Collection;
use crate::value::{self, Node, Value};

/// One result of a rule with computed keys.
struct Entry {
    path: &'static [Value],
    value: Value,
    contains: bool,
    place: Place,
}

impl<'a> Machine<'a> {
    #[inline(never)]
    pub fn rule(&mut self, id: DocumentId) -> Result<Option<Value>> {
        let document = self.program.document(id);
        if let Some(constant) = document.constant.get()
            && !(constant.reads_data && self.data_overlaps)
            && !self.is_covering()
        {
            return Ok(constant.value);
        }
        let Remembered { stamp, value, .. } = self.memory.results[id as usize];
        if stamp == self.world.stamp {
            return Ok(value);
        }
        let value = match document.kind {
            _ if self.is_replaced(document.path) => self.data_at(document.path, None),
            Kind::Keyed => Some(self.keyed(document)?),
            Kind::Set => Some(self.set(document)?),
            _ => self.single(document, Frame::new().sized(document.slots))?,
        };
        self.memory.results[id as usize] = Remembered { stamp: self.world.stamp, arguments: &[], value };
        Ok(value)
    }

    fn is_covering(&self) -> bool {
        matches!(self.watch, Some(Watch::Coverage(_)))
    }

    /// The definitions that compare the index's subject with the value that it has.
    #[inline(never)]
    fn matching(&self, index: &'a Index, frame: &[Register]) -> &'a [u32] {
        let subject = match index.subject {
            Subject::Input(path) => self.world.input.and_then(|input| input.at(path)),
            Subject::Argument(slot) => Some(frame[slot as usize].value),
        };
        subject.and_then(|subject| index.by_value.get(subject)).map_or(&[], Vec::as_slice)
    }

    /// Runs each definition that can apply, for as long as `then` says to go on.
    #[inline(always)]
    fn each_definition(
        &mut self,
        document: &'a Document,
        frame: &mut [Register],
        mut then: impl FnMut(&mut Self, &Definition) -> Result<bool>,
    ) -> Result<()> {
        let index = document.index.as_ref().filter(|_| !self.is_covering());
        let chosen = index.map(|index| (self.matching(index, frame), &index.others[..]));
        for nth in 0..chosen.map_or(document.definitions.len(), |(matching, others)| matching.len() + others.len()) {
            let of_chosen = |(matching, others): (&[u32], &[u32])| {
                *matching.get(nth).unwrap_or_else(|| &others[nth - matching.len()]) as usize
            };
            let definition = &document.definitions[chosen.map_or(nth, of_chosen)];
            self.run(definition.code.start, frame)?;
            if !then(self, definition)? {
                break;
            }
        }
        Ok(())
    }

    /// Evaluates a rule that has one value. That may be a function, whose arguments are the first in the frame.
    pub(super) fn single(&mut self, document: &'a Document, frame: &mut [Register]) -> Result<Option<Value>> {
        let start = self.pushed.len();
        self.each_definition(document, frame, |machine, definition| {
            let Some((first, others)) = machine.pushed[start..].split_first() else { return Ok(true) };
            if let Some(second) = others.iter().find(|other| *other != first) {
                return Err(conflict(document, first, second, definition.place));
            }
            machine.pushed.truncate(start + 1);
            Ok(!document.has_one_value)
        })?;
        if let Some(default) = document.default.as_ref().filter(|_| self.pushed.len() == start) {
            self.run(default.code.start, frame)?;
        }
        let value = self.pushed.get(start).copied();
        self.pushed.truncate(start);
        Ok(value)
    }

    #[inline(never)]
    fn set(&mut self, document: &'a Document) -> Result<Value> {
        let start = self.pushed.len();
        self.each_definition(document, Frame::new().sized(document.slots), |_, _| Ok(true))?;
        self.close(Collection::Set, start, 0)
    }

    #[inline(never)]
    fn keyed(&mut self, document: &'a Document) -> Result<Value> {
        let mut entries = Vec::new();
        self.gather(document, document.path.len(), &mut entries)?;
        entries.sort_by_key(|entry| entry.path);
        if entries.is_empty() { Ok(value::EMPTY_OBJECT) } else { assemble(&entries, 0, document) }
    }

    /// The results of a document and of all below it, by their path from the `depth`th name on.
    fn gather(&mut self, document: &'a Document, depth: usize, entries: &mut Vec<Entry>) -> Result<()> {
        let prefix = &document.path[depth..];
        let start = self.pushed.len();
        match (document.kind, document.definitions.iter().chain(&document.default).next()) {
            (Kind::Single, Some(&Definition { place, .. })) => {
                let value = self.single(document, Frame::new().sized(document.slots))?;
                entries.extend(value.map(|value| Entry { path: prefix, value, contains: false, place }));
            }
            (Kind::Set | Kind::Keyed, _) => {
                self.each_definition(document, Frame::new().sized(document.slots), |machine, own| {
                    let results: &'static [Value] = machine.pushed.split_off(start).leak();
                    for (value, keys) in results.chunks_exact(own.keys + 1).filter_map(<[Value]>::split_last) {
                        let path = if prefix.is_empty() { keys } else { [prefix, keys].concat().leak() };
                        entries.push(Entry { path, value, contains: own.contains, place: own.place });
                    }
                    Ok(true)
                })?
            }
            _ => {}
        }
        document.children.values().try_for_each(|child| self.gather(self.program.document(*child), depth, entries))
    }
}

/// `entries` is sorted, is not empty, and agrees in the first `depth` keys.
fn assemble(entries: &[Entry], depth: usize, document: &Document) -> Result<Value> {
    let first = &entries[0];
    if first.path.len() > depth {
        let groups = entries.chunk_by(|left, right| left.path[depth] == right.path[depth]);
        let members = groups.map(|group| Ok((group[0].path[depth], assemble(group, depth + 1, document)?)));
        return Ok(Node::Object(members.collect::<Result<Vec<_>>>()?.leak()).keep());
    }
    let fits = |entry: &&Entry| {
        entry.path.len() == depth && entry.contains == first.contains && (first.contains || entry.value == first.value)
    };
    if let Some(misfit) = entries.iter().find(|entry| !fits(entry)) {
        return Err(Problem::ConflictingKey(dotted(&[document.path, first.path].concat())).at(misfit.place));
    }
    Ok(if first.contains { value::set(entries.iter().map(|entry| entry.value)) } else { first.value })
}

#[cold]
fn conflict(document: &Document, first: Value, second: Value, place: Place) -> Error {
    let [first, second] = [first, second].map(|value| value.to_string().chars().take(100).collect());
    Problem::ConflictingValues { rule: dotted(document.path), first, second }.at(place)
}
