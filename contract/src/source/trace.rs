//! Follows the scope's values through a rule's variables and functions. A language says what flows where, in any order.

use std::collections::BTreeSet;

use super::{Mention, Mentions, Path, Step};

/// A value that goes past either is taken to be read whole, which ends any recursion.
const LONGEST_PATH: usize = 16;
const MOST_PATHS: usize = 64;

/// A variable or an expression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Holder(usize);

/// What flows where.
pub struct Trace {
    holders: Vec<Uses>,
    /// Members that the rule itself writes.
    written: BTreeSet<String>,
}

#[derive(Default)]
struct Uses {
    flows_to: Vec<Holder>,
    steps: Vec<Taken>,
    escapes: bool,
}

struct Taken {
    step: Step,
    to: Holder,
    module: usize,
    offset: usize,
}

/// The paths of the scope that something may hold. `None` stands for a value from anywhere else.
type Held = BTreeSet<Option<Path>>;

impl Default for Trace {
    fn default() -> Self {
        Self { holders: vec![Uses::default(), Uses::default()], written: BTreeSet::new() }
    }
}

impl Trace {
    /// Holds the scope.
    pub const SCOPE: Holder = Holder(0);
    /// Holds anything else.
    pub const OTHER: Holder = Holder(1);

    /// Makes a holder that holds nothing yet.
    pub fn holder(&mut self) -> Holder {
        self.holders.push(Uses::default());
        Holder(self.holders.len() - 1)
    }

    /// Whatever one holds, the other may.
    pub fn flow(&mut self, from: Holder, to: Holder) {
        if to != Self::OTHER {
            self.holders[from.0].flows_to.push(to);
        }
    }

    /// What the source reads at this place.
    pub fn step(&mut self, from: Holder, step: Step, module: usize, offset: usize) -> Holder {
        if from == Self::OTHER {
            return from;
        }
        let to = self.holder();
        self.holders[from.0].steps.push(Taken { step, to, module, offset });
        to
    }

    /// Notes that what the holder holds is used in a way that cannot be followed.
    pub fn escape(&mut self, holder: Holder) {
        self.holders[holder.0].escapes = true;
    }

    /// The rule gives some object a member of this name, so a schema need not have it.
    pub fn write(&mut self, name: &str) {
        self.written.insert(name.to_owned());
    }

    /// Everything that the flows lead to.
    pub fn finish(self) -> Mentions {
        let mut mentions = Mentions::default();
        let held = self.spread(&mut mentions.whole);
        for (uses, held) in self.holders.iter().zip(&held) {
            mentions.whole.extend(held.iter().flatten().filter(|_| uses.escapes).cloned());
            for Taken { step, module, offset, .. } in &uses.steps {
                let is_written = matches!(step, Step::Member(name) if self.written.contains(name));
                let paths: BTreeSet<_> = held.iter().flatten().map(|path| longer(path, step)).collect();
                let is_sure = !is_written && !held.contains(&None);
                mentions.reads.extend((!paths.is_empty()).then_some(Mention {
                    module: *module,
                    offset: *offset,
                    paths,
                    is_sure,
                }));
            }
        }
        mentions.reads.sort_by_key(|read| (read.module, read.offset));
        mentions
    }

    fn spread(&self, given_up: &mut BTreeSet<Path>) -> Vec<Held> {
        let mut held = vec![Held::new(); self.holders.len()];
        let mut arriving = std::collections::VecDeque::from([(Self::SCOPE, Some(Path::new())), (Self::OTHER, None)]);
        while let Some((Holder(at), mut value)) = arriving.pop_front() {
            if held[at].contains(&value) {
                continue;
            }
            given_up.extend(value.take_if(|path| path.len() > LONGEST_PATH || held[at].len() >= MOST_PATHS));
            if held[at].insert(value.clone()) {
                let uses = &self.holders[at];
                arriving.extend(uses.flows_to.iter().map(|to| (*to, value.clone())));
                arriving.extend(
                    uses.steps.iter().map(|taken| (taken.to, value.as_ref().map(|path| longer(path, &taken.step)))),
                );
            }
        }
        held
    }
}

fn longer(path: &Path, step: &Step) -> Path {
    path.iter().chain([step]).cloned().collect()
}
