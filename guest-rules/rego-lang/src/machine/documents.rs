//! Reading below `data`, where rules, the data files, the call's data and `with` all meet.

use super::Machine;
use super::instructions::{Register, read};
use super::program::{DocumentId, Kind, Operand};
use crate::error::Result;
use crate::value::{self, EMPTY_OBJECT, Value};

impl Machine<'_> {
    /// The value of `data` at a path.
    pub fn document(&mut self, path: &[Value]) -> Result<Option<Value>> {
        let (id, used) = self.program.locate(path);
        let keys: Vec<_> = path[used..].iter().copied().map(Some).collect();
        Ok(self.part(id, &keys)?.and_then(|value| value.at(&path[used..])))
    }

    /// What is at a path, rules aside. `packaged` is what the data files have there.
    #[inline(never)]
    pub(super) fn data_at(&self, path: &[Value], packaged: Option<Value>) -> Option<Value> {
        match (self.world.data, packaged) {
            (Some(all), _) => all.at_stored(path),
            (None, Some(packaged)) => Some(self.data.at_stored(path).map_or(packaged, |given| packaged.merged(given))),
            (None, None) => self.data.at_stored(path),
        }
    }

    pub(super) fn is_replaced(&self, path: &[Value]) -> bool {
        self.world.replaced.iter().any(|replaced| path.starts_with(replaced))
    }

    #[inline(never)]
    pub(super) fn package_in(
        &mut self,
        id: DocumentId,
        keys: &[Option<Operand>],
        frame: &[Register],
    ) -> Result<Option<Value>> {
        self.part(id, &Vec::from_iter(keys.iter().map(|key| key.map(|key| read(frame, &key)))))
    }

    /// A document with at least what the keys lead to. No other rule is evaluated.
    fn part(&mut self, id: DocumentId, keys: &[Option<Value>]) -> Result<Option<Value>> {
        let program = self.program;
        let document = program.document(id);
        match document.kind {
            Kind::Package if self.is_replaced(document.path) => return Ok(self.data_at(document.path, None)),
            Kind::Package => {}
            Kind::Function(_) => return Ok(None),
            _ => return self.rule(id),
        }
        let stored = |machine: &Self, path: &[Value]| machine.data_at(path, program.data.at_stored(path));
        let further = keys.get(1..).unwrap_or_default();
        if let Some(&Some(key)) = keys.first() {
            let member = match document.children.get(key) {
                Some(child) => self.part(*child, further)?,
                None => stored(self, &[document.path, &[key]].concat()).map(|own| stored_part(own, further)),
            };
            return Ok(Some(value::object(member.map(|member| (key, member)))));
        }
        let mut members = stored(self, document.path).unwrap_or(EMPTY_OBJECT).as_members().unwrap_or_default().to_vec();
        for (name, child) in &document.children {
            members.extend(self.part(*child, further)?.map(|member| (*name, member)));
        }
        Ok(Some(value::object(members)))
    }
}

/// Each member that these keys lead to, under the very key that was asked for.
fn stored_part(stored: Value, keys: &[Option<Value>]) -> Value {
    let [Some(key), further @ ..] = keys else { return stored };
    value::object(stored.get_stored(key).map(|member| (*key, stored_part(member, further))))
}
