//! A plan with every rule compiled.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use pointsman_base::room::{self, Loan};
use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::Run;
use pointsman_flow::run::{Answer, Evaluate, OpenWait, Reader, State, Wait};
use pointsman_flow::{Body, Node, Plan, Problem, Problems, drafts};
use pointsman_hooks::{RuleKey, load_inline_rule};

use pointsman_rules::{Call, Ceilings, ContextReader, Evaluation, Limits, Lookup, Rule, Sandbox};

use crate::fingerprint::fingerprint;
use crate::meter::{Given, Meter};

const LONGEST_MESSAGE: usize = 2 << 10;

/// A flow that is ready to run any number of times. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct LoadedFlow {
    pub(crate) plan: Arc<Plan>,
    /// Each node's rule, by the node's number.
    rules: Arc<[Option<NodeRule>]>,
    /// The limits that hold in place of those that its rules were loaded under.
    pub(crate) limits: Option<Arc<Limits>>,
    /// The memory of its plan, where a host counts that.
    #[cfg_attr(not(feature = "live"), allow(dead_code, reason = "only a host reads it"))]
    pub(crate) loan: Arc<Loan>,
}

#[derive(Debug)]
struct NodeRule {
    rule: Rule,
    /// A palette's rules see their scope and nothing more.
    reads_context: bool,
    writes: Writes,
}

/// What a contract puts under its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Writes {
    Tags,
    /// Its rule's result if that is an object, and else its tags.
    Outputs,
    Value,
}

impl Writes {
    fn of(node: &Node, rule: &Rule) -> Self {
        match node.meta.get("write_outputs").and_then(|stated| json::boolean_or_text(stated).ok()) {
            _ if node.key.is_empty() => Self::Tags,
            Some(true) => Self::Value,
            None if rule.has_one_result() => Self::Outputs,
            _ => Self::Tags,
        }
    }
}

/// Why a node has no rule.
struct Unloaded {
    error: Error,
    /// A draft may have its author's mistakes. It gets no leave for trust, a limit or an outage.
    is_mistake: bool,
}

pub(crate) struct Evaluated {
    pub(crate) answer: Answer,
    pub(crate) fuel: u64,
    pub(crate) logs: Vec<String>,
    /// If the clock ended it, which is the one outcome that does not repeat: a digest of what was asked.
    pub(crate) timed_out_on: Option<String>,
}

impl Evaluated {
    pub(crate) fn failed(why: String, fuel: u64) -> Self {
        Self { answer: Answer::Failed(why), fuel, logs: Vec::new(), timed_out_on: None }
    }
}

impl LoadedFlow {
    /// Compiles each distinct rule once. `package` is given a flow's id and the name in a `wasm` node.
    ///
    /// The error has a finding for each node whose rule does not load. Its kind is that of a transient failure if
    /// there is one, and else that of the first.
    pub fn load(
        mut plan: Plan,
        sandbox: &Sandbox,
        package: &mut dyn FnMut(&str, &str) -> Result<Rule, Error>,
    ) -> Result<Self, Error> {
        let mut mistakes = Vec::new();
        let mut refusals = Vec::new();
        let mut kinds = Vec::new();
        let mut known = HashMap::new();
        let mut load = |flow, node: &Node, body| {
            let Body::Rule(body) = body else { return None };
            // Work that is void stops at the first rule that shows it.
            if !kinds.is_empty() && room::is_void() {
                return None;
            }
            let loaded = known.entry(RuleKey::new(flow, node.kind, body)).or_insert_with(|| {
                match load_inline_rule(sandbox, node.kind, body) {
                    Some(inline) => inline.map_err(|error| Unloaded {
                        is_mistake: matches!(error.kind, ErrorKind::Compile | ErrorKind::Exception),
                        error,
                    }),
                    None => package(flow, &body.logic_rule)
                        .map_err(|error| Unloaded { is_mistake: !error.is_transient(), error }),
                }
            });
            match loaded {
                Ok(rule) => Some(NodeRule {
                    rule: rule.clone(),
                    reads_context: !node.meta.contains_key("palette"),
                    writes: Writes::of(node, rule),
                }),
                Err(Unloaded { error, is_mistake }) => {
                    // Any number of nodes may have the same rule.
                    let mut why = error.to_string();
                    why.truncate(why.floor_char_boundary(LONGEST_MESSAGE));
                    let problem = Problem::new("rule-does-not-compile", flow, why);
                    let problems = if *is_mistake { &mut mistakes } else { &mut refusals };
                    problems.push(problem.at(&node.uuid, &node.title));
                    kinds.push(error.kind);
                    None
                }
            }
        };
        let rules: Arc<[_]> = plan.nodes().map(|(flow, node)| load(flow, node, node.body())).collect();
        if let Some(kind) = kinds.iter().find(|kind| kind.is_transient()).or(kinds.first()) {
            let mut flows = plan.flows().to_vec();
            refusals.splice(..0, flows.iter_mut().fold(mistakes, |left, flow| drafts::set_aside_for(flow, left)));
            if !refusals.is_empty() {
                return Err(Error::from(Problems(refusals)).with_kind(*kind));
            }
            plan = Plan::of_stored(flows)?;
        }
        for (number, node) in rules.iter().enumerate() {
            node.iter()
                .for_each(|node| plan.set_language(number, &node.rule.language(), node.rule.keeps_long_integers()));
        }
        Ok(Self { plan: Arc::new(plan), rules, limits: None, loan: Arc::default() })
    }

    #[cfg(feature = "live")]
    pub(crate) fn without_rules(plan: Plan) -> Self {
        Self { plan: Arc::new(plan), rules: Arc::new([]), limits: None, loan: Arc::default() }
    }

    /// Its flows.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The waits for a signal that a saved run of it has, as far as they are wanted by their id and their terms.
    pub fn open_waits(&self, state: State, is_wanted: impl Fn(&str, &Wait) -> bool) -> Result<Vec<OpenWait>, Error> {
        Ok(Run::restore(Arc::clone(&self.plan), state)?.open_waits(is_wanted))
    }

    /// The rule of the node with this number in [`Plan::nodes`].
    pub fn rule(&self, node: usize) -> Option<&Rule> {
        self.rules.get(node)?.as_ref().map(|node| &node.rule)
    }

    /// A digest of the rule and what it is given.
    pub(crate) fn question(&self, node: usize, scope: &str, data: &str) -> String {
        fingerprint(&[self.rule(node).map_or("", Rule::digest), scope, data])
    }

    /// The call that some work comes to, whichever rule it is made of.
    pub(crate) fn call_for<'a>(
        &'a self,
        Evaluate { node, limits, reader, .. }: &Evaluate,
        given: Given<'a>,
        meter: Option<&Arc<dyn Meter>>,
    ) -> Call<'a> {
        let mut ceilings = Ceilings::default();
        ceilings.fuel = limits.fuel;
        ceilings.memory = limits.memory;
        ceilings.timeout_ms = limits.timeout_ms;
        let mut call = given.call().ceilings(ceilings);
        if let Some(limits) = &self.limits {
            call = call.limits(limits);
        }
        if self.rules.get(*node).and_then(Option::as_ref).is_some_and(|node| node.reads_context) {
            call = call.context(Arc::new(FlowContext(reader.clone(), meter.cloned())));
        }
        call
    }

    /// Consumes the work, and with it the last other reference to the context.
    pub(crate) fn evaluate(&self, work: Evaluate, instant: u64, meter: Option<&Arc<dyn Meter>>) -> Evaluated {
        let Some(Some(node)) = self.rules.get(work.node) else {
            return Evaluated::failed("the node has no rule".to_owned(), 0);
        };
        let given = Given { wants_outputs: node.writes != Writes::Tags, ..Given::of(&work, instant) };
        let call = self.call_for(&work, given, meter);
        let started = Instant::now();
        let evaluation = given.ask(&node.rule, &call);
        meter.inspect(|meter| meter.evaluated(&node.rule, given, &evaluation, started.elapsed()));
        let Evaluation { outcome, fuel, logs, .. } = evaluation.and_then(|answer| match answer {
            Answer::Outputs(tags, value)
                if node.writes == Writes::Outputs && !value.as_ref().is_some_and(|value| value.starts_with('{')) =>
            {
                Ok(Answer::Tags(tags))
            }
            other => Ok(other),
        });
        let error = outcome.as_ref().err().map(|error| error.kind);
        let timed_out_on =
            (error == Some(ErrorKind::Timeout)).then(|| self.question(work.node, &work.scope, &work.data));
        let answer = outcome.unwrap_or_else(|error| Answer::Failed(format!("{}: {error}", error.kind)));
        Evaluated { answer, fuel, logs, timed_out_on }
    }
}

struct FlowContext(Reader, Option<Arc<dyn Meter>>);

impl ContextReader for FlowContext {
    fn get(&self, path: &str) -> Lookup {
        match self.0.get_json(path) {
            Ok((json, steps)) => {
                self.1.iter().for_each(|meter| meter.looked_up(path, &json));
                Lookup::Found { json, steps }
            }
            Err(error) if error.is_over_cap => Lookup::TooCostly(error.message),
            Err(error) => Lookup::BadPath(error.message),
        }
    }
}
