//! The parts of all of a file's formulas, each kept once.

use std::collections::{BTreeSet, HashMap};

use pointsman_table_lang::book::{self, Condition, Literal, Outlet, Output, Subject};
use pointsman_table_lang::exact;
use pointsman_table_lang::formula::{Constants, DEEPEST, Function, Id, Machine, Node, Value};

use crate::mistake::Mistake;

/// The most parts of formulas and cells of ranges in one file.
const MOST_PARTS: usize = 2_000_000;
/// The host works constants out with so many steps for a file. What is left over, the engine does under fuel.
const STEPS: u64 = 5_000_000;

#[derive(Clone, Copy)]
struct Facts {
    /// Whether it reads neither the scope, the data, a table nor the clock.
    is_constant: bool,
    depth: usize,
    /// The output that it reads of the last table that it reads.
    latest: Option<Outlet>,
}

pub(crate) struct Graph {
    nodes: Vec<Node>,
    facts: Vec<Facts>,
    places: HashMap<Node, Id>,
    constants: Constants,
    parts: usize,
    steps: u64,
}

impl Graph {
    pub(super) fn new() -> Self {
        Self {
            nodes: Vec::new(),
            facts: Vec::new(),
            places: HashMap::new(),
            constants: Constants::default(),
            parts: 0,
            steps: STEPS,
        }
    }

    /// Counts parts that are about to be made.
    pub(super) fn make_room(&mut self, parts: usize) -> Result<(), Mistake> {
        self.parts = self.parts.checked_add(parts).filter(|all| *all <= MOST_PARTS).ok_or(Mistake::TooLarge)?;
        Ok(())
    }

    pub(super) fn add(&mut self, node: Node) -> Result<Id, Mistake> {
        if let Some(id) = self.places.get(&node) {
            return Ok(*id);
        }
        self.make_room(1)?;
        let parts = || node.parts().iter().map(|part| self.facts[*part]);
        let (is_constant, own) = match &node {
            Node::Field(_) | Node::Data(_) => (false, None),
            Node::Output(outlet) => (false, Some(*outlet)),
            Node::Call(function, _) => (!function.reads_the_clock(), None),
            _ => (true, None),
        };
        let facts = Facts {
            is_constant: is_constant && parts().all(|part| part.is_constant),
            depth: 1 + parts().map(|part| part.depth).max().unwrap_or(0),
            latest: parts().filter_map(|part| part.latest).chain(own).max_by_key(|outlet| outlet.table),
        };
        if facts.depth > DEEPEST {
            return Err(Mistake::TooDeep);
        }
        self.facts.push(facts);
        self.constants.add(&node);
        self.places.insert(node.clone(), self.nodes.len());
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    pub(crate) fn node(&self, id: Id) -> &Node {
        &self.nodes[id]
    }

    pub(super) fn is_constant(&self, id: Id) -> bool {
        self.facts[id].is_constant
    }

    pub(crate) fn latest_output(&self, id: Id) -> Option<Outlet> {
        self.facts[id].latest
    }

    /// A formula's value in its place, if it is a constant. Proofs can then go through it.
    pub(super) fn folded(&mut self, id: Id) -> Result<Id, Mistake> {
        if !self.is_constant(id) || matches!(self.nodes[id], Node::Value(_)) {
            return Ok(id);
        }
        let machine = Machine::new(&self.nodes, &self.constants, self.steps);
        let value = machine.value(id, &());
        self.steps = machine.steps();
        match value {
            _ if self.steps == 0 => Ok(id),
            Err(why) => Err(Mistake::Fails(why.to_string())),
            // No decimal is a third, so that stays a division.
            Ok(Value::Number(number)) if exact::of(&exact::shown(&number)) != number => {
                let (top, bottom) = number.into_raw();
                let [top, bottom] =
                    [top, bottom].map(|own| self.add(Node::Value(Literal::Number(exact::shown(&own.into())))));
                let division =
                    Function::named("/").map(|divide| Ok::<_, Mistake>(Node::Call(divide, vec![top?, bottom?])));
                division.map_or(Ok(id), |node| self.add(node?))
            }
            Ok(value) => value.literal().map_or(Ok(id), |literal| self.add(Node::Value(literal))),
        }
    }

    /// Every text that a formula can come to, if it only chooses among texts that it spells out.
    pub(crate) fn choices(&self, id: Id) -> Option<Vec<String>> {
        let (mut pending, mut seen, mut texts) = (vec![id], BTreeSet::new(), BTreeSet::new());
        while let Some(id) = pending.pop() {
            match &self.nodes[id] {
                _ if !seen.insert(id) => {}
                Node::Value(Literal::Text(text)) if !text.trim().is_empty() && !text.contains(',') => {
                    _ = texts.insert(text.clone())
                }
                Node::Cell(.., inner) => pending.push(*inner),
                Node::Call(function, parts) => match function.name() {
                    "IF" if parts.len() == 3 => pending.extend(&parts[1..]),
                    "CHOOSE" => pending.extend(&parts[1..]),
                    "IFERROR" | "IFNA" => pending.extend(parts),
                    "IFS" => pending.extend(parts.iter().skip(1).step_by(2)),
                    "SWITCH" => pending.extend(parts.iter().skip(2).step_by(2).chain(parts.last())),
                    _ => return None,
                },
                _ => return None,
            }
        }
        Some(texts.into_iter().collect())
    }

    /// The parts that these tables use, which are renumbered in them. No other cell of a workbook goes into its rule.
    pub(crate) fn into_used(self, tables: &mut [book::Table]) -> Vec<Node> {
        let mut is_used = vec![false; self.nodes.len()];
        tables.iter().flat_map(book::Table::formulas).for_each(|id| is_used[id] = true);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if is_used[id] {
                node.parts().iter().for_each(|part| is_used[*part] = true);
            }
        }
        let places = Vec::from_iter(
            is_used.iter().scan(0, |count, is_used| Some(std::mem::replace(count, *count + usize::from(*is_used)))),
        );
        let renumber = |id: &mut Id| *id = places[*id];
        for table in tables {
            for column in &mut table.columns {
                if let Subject::Formula(id) = &mut column.subject {
                    renumber(id);
                }
                let cells = column.conditions.iter_mut();
                cells
                    .filter_map(|own| if let Condition::Against(_, id) = own { Some(id) } else { None })
                    .for_each(renumber);
            }
            for row in &mut table.rows {
                let outputs = row.outputs.iter_mut().flatten();
                outputs
                    .filter_map(|own| if let Output::Formula(id) = own { Some(id) } else { None })
                    .chain(&mut row.choice)
                    .for_each(renumber);
            }
        }
        let mut used =
            Vec::from_iter(self.nodes.into_iter().zip(is_used).filter_map(|(node, is_used)| is_used.then_some(node)));
        for node in &mut used {
            match node {
                Node::Call(_, parts) | Node::Range(_, parts) => parts.iter_mut().for_each(renumber),
                Node::Cell(.., inner) => renumber(inner),
                _ => {}
            }
        }
        used
    }
}
