//! A compiled policy, and its calls.

use std::collections::BTreeMap;

use pointsman_contract::source::Mentions;

use crate::builtins;
use crate::compile::entry::{self, Outcome};
use crate::compile::{Compiled, Sources, Test, compile, mentions};
use crate::error::{Error, Problem, Result};
use crate::machine::{Machine, Memory, Watch};
use crate::value::{self, Node, TRUE, Value, array, boolean, json, record, string};

pub struct Policy {
    compiled: Compiled,
    memory: Memory,
    /// Whether each address was reached, once coverage is asked for.
    reached: Option<Vec<bool>>,
}

/// A line that holds a statement or a rule's head.
pub struct Line {
    pub module: u32,
    pub number: u32,
    /// Whether all of it was.
    pub is_reached: bool,
}

impl Policy {
    pub fn compile(sources: &Sources) -> Result<Self> {
        let compiled = compile(sources)?;
        Ok(Self { memory: Memory::new(&compiled.program), compiled, reached: None })
    }

    /// Why OPA would refuse it, although it can run: it is mistyped, or two imports have one name.
    pub fn objection(&self) -> Option<&Error> {
        self.compiled.objection.as_ref()
    }

    /// The result, or `None` if it is undefined.
    pub fn evaluate(&mut self, scope: &'static str, data: &'static str) -> Result<Option<Value>> {
        let input = read("the scope", scope)?;
        self.run(Some(input), data, |machine, compiled| machine.document(&compiled.result))
    }

    /// Each test as `{"name", "skipped"}`.
    pub fn tests(&self) -> Value {
        let describe = |test: &Test| record([("name", string(&test.name)), ("skipped", boolean(test.is_skipped))]);
        array(self.compiled.tests.iter().map(describe))
    }

    /// Runs one of `tests`. Returns what failed, each as `{"case", "value"}` with no `value` if that is undefined.
    pub fn test(&mut self, index: usize, data: &'static str) -> Result<Value> {
        self.run(None, data, |machine, compiled| {
            let missing = || Problem::NoSuchRule { name: format!("test {index}"), hint: String::new() };
            let test = compiled.tests.get(index).ok_or_else(missing)?;
            let result = machine.rule(test.document)?;
            let cases = Some(value::set(machine.cases.drain(..))).filter(|cases| cases.entry(0).is_some());
            let cases = cases.and_then(Node::as_items).unwrap_or(&[value::EMPTY_ARRAY]);
            let failure = |case: &Value| {
                let value = result.and_then(|result| result.at(case.as_items()?));
                (value != Some(TRUE))
                    .then(|| record([("case", *case)].into_iter().chain(value.map(|own| ("value", own)))))
            };
            Ok(array(cases.iter().filter_map(failure)))
        })
    }

    fn run<T>(
        &mut self,
        input: Option<Value>,
        data: &'static str,
        work: impl FnOnce(&mut Machine, &Compiled) -> Result<T>,
    ) -> Result<T> {
        builtins::start_call();
        let mut machine = Machine::new(&self.compiled.program, &mut self.memory, input, read("the data", data)?)?;
        machine.watch = self.reached.take().map(Watch::Coverage);
        let result = work(&mut machine, &self.compiled);
        if let Some(Watch::Coverage(reached)) = machine.watch {
            self.reached = Some(reached);
        }
        result
    }

    pub fn start_coverage(&mut self) {
        self.reached = Some(vec![false; self.compiled.program.code.len()]);
    }

    /// The policy's lines. With `only_touched`, a line of which nothing was reached is left out.
    pub fn coverage(&self, only_touched: bool) -> Vec<Line> {
        let Some(reached) = &self.reached else { return Vec::new() };
        let sites = self.compiled.program.sites.iter();
        let sites = sites.map(|site| ((site.place.module, site.line), reached[site.address as usize]));
        let mut lines = BTreeMap::from_iter(sites.clone().filter(|(_, is_reached)| *is_reached || !only_touched));
        let modules = Vec::from_iter(lines.keys().map(|(module, _)| *module));
        for (line, _) in sites.filter(|((module, _), is_reached)| !is_reached && modules.binary_search(module).is_ok())
        {
            lines.entry(line).and_modify(|is_reached| *is_reached = false);
        }
        lines.into_iter().map(|((module, number), is_reached)| Line { module, number, is_reached }).collect()
    }

    pub fn reads(&self) -> Vec<Vec<String>> {
        entry::reads(&self.compiled.program, &self.compiled.used)
    }

    /// `sources` are those that it was compiled from.
    pub fn mentions(&self, sources: &Sources) -> Option<Mentions> {
        mentions(sources, &self.compiled).ok()
    }

    pub fn outcomes(&self) -> Option<Vec<Outcome>> {
        self.compiled.outcomes.clone()
    }
}

fn read(what: &'static str, text: &'static str) -> Result<Value> {
    Ok(json::read(text).map_err(|why| Problem::Json { what, why })?)
}
