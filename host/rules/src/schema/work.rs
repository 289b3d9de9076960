//! References and alternatives can make a small schema stand for a vast one, so all work on a schema is counted.

use std::cell::Cell;
use std::rc::Rc;

use serde_json::Value;

use crate::{Error, ErrorKind};

/// About a second. A step is a look at one keyword, name or choice.
const MOST_STEPS: usize = 20_000_000;

/// What is left for one use of a schema. Its clones count together.
#[derive(Clone)]
pub(super) struct Work(Rc<Cell<usize>>);

impl Work {
    pub(super) fn new() -> Self {
        Self(Rc::new(Cell::new(MOST_STEPS)))
    }

    /// Spends steps, and says whether any were left. Whatever is worked out once they are used up means nothing.
    pub(super) fn spend(&self, steps: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(steps));
        self.0.get() > 0
    }

    /// Spends the steps for keeping a copy of this value.
    pub(super) fn spend_on(&self, value: &Value) -> bool {
        const STEPS_PER_VALUE: usize = 16;
        match value {
            Value::Array(items) => items.iter().all(|item| self.spend_on(item)),
            Value::Object(members) => {
                members.iter().all(|(name, member)| self.spend(name.len() / 8) && self.spend_on(member))
            }
            Value::String(text) => self.spend(text.len() / 8),
            Value::Number(number) => self.spend(pointsman_base::json::digits(number).len() / 8),
            Value::Null | Value::Bool(_) => true,
        };
        self.spend(STEPS_PER_VALUE)
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let why = || format!("the schema takes over {MOST_STEPS} steps to work out, for what the rule reads");
        if self.spend(0) { Ok(()) } else { Err(Error::of(ErrorKind::Limit, why())) }
    }
}
