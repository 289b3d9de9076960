//! A plan with every rule compiled.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use pointsman_flow::run::{Answer, Evaluate, Reader};
use pointsman_flow::{Body, Node, NodeType, Plan, Problem, Problems, RuleBody, drafts};
use pointsman_sandbox::{Call, Ceilings, Context, ErrorKind, Evaluation, Language, Lookup, Rule, Sandbox, Source};
use serde_json::Value;

use crate::record::fingerprint;

/// A flow that is ready to run any number of times. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct LoadedFlow {
    pub(crate) plan: Arc<Plan>,
    /// By node number.
    rules: Arc<[Option<NodeRule>]>,
}

#[derive(Debug)]
struct NodeRule {
    rule: Rule,
    /// A palette's rules see their scope and nothing more.
    reads_context: bool,
}

/// Why a node has no rule.
enum Unloaded {
    /// Its author's, which a draft may have.
    Mistake(String),
    /// The sandbox's, for trust or a limit.
    Refusal(String),
}

impl From<pointsman_sandbox::Error> for Unloaded {
    fn from(error: pointsman_sandbox::Error) -> Self {
        if error.kind == ErrorKind::Compile {
            Self::Mistake(error.to_string())
        } else {
            Self::Refusal(error.to_string())
        }
    }
}

/// Is told of every evaluation.
pub(crate) trait Meter: std::fmt::Debug + Send + Sync {
    fn evaluated(&self, fuel: u64, error: Option<ErrorKind>, time: Duration);

    /// A rule called `_get`.
    fn looked_up(&self, _path: &str, _value: &Value) {}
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
    /// The error holds every rule that does not load.
    pub fn new(
        mut plan: Plan,
        sandbox: &Sandbox,
        package: &mut dyn FnMut(&str, &str) -> Result<Rule, String>,
    ) -> Result<Self, Problems> {
        let mut mistakes = Vec::new();
        let mut refusals = Vec::new();
        let mut known = HashMap::new();
        let mut load = |flow, node: &Node, body| {
            let Body::Rule(body) = body else { return None };
            let is_code = node.kind == NodeType::Code;
            let key = (flow, is_code, &body.lang, &body.logic_rule, &body.opa_result);
            let loaded = known.entry(key).or_insert_with(|| {
                let Some(language) = Language::named(&body.lang) else {
                    return package(flow, &body.logic_rule).map_err(Unloaded::Mistake);
                };
                let source = Source::new(language, "logic_rule", &body.logic_rule).result(&body.opa_result);
                if is_code { sandbox.load_for_value(&source) } else { sandbox.load(&source) }.map_err(Unloaded::from)
            });
            let problem = |why: &str| Problem::new("rule-does-not-compile", flow, why).at(&node.uuid, &node.title);
            match loaded {
                Ok(rule) => {
                    return Some(NodeRule { rule: rule.clone(), reads_context: !node.meta.contains_key("palette") });
                }
                Err(Unloaded::Mistake(why)) => mistakes.push(problem(why)),
                Err(Unloaded::Refusal(why)) => refusals.push(problem(why)),
            }
            None
        };
        let rules: Arc<[_]> = plan.nodes().map(|(flow, node)| load(flow, node, node.body())).collect();
        if !mistakes.is_empty() || !refusals.is_empty() {
            let mut flows = plan.flows().to_vec();
            refusals.splice(..0, flows.iter_mut().fold(mistakes, |left, flow| drafts::set_aside_for(flow, left)));
            if !refusals.is_empty() {
                return Err(Problems(refusals));
            }
            plan = Plan::new(flows)?;
        }
        for (number, node) in rules.iter().enumerate() {
            node.iter().for_each(|node| plan.set_language(number, &node.rule.language()));
        }
        Ok(Self { plan: Arc::new(plan), rules })
    }

    pub(crate) fn without_rules(plan: Plan) -> Self {
        Self { plan: Arc::new(plan), rules: Arc::new([]) }
    }

    /// Its flows.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The rule of the node with this number in [`Plan::nodes`].
    pub fn rule(&self, node: usize) -> Option<&Rule> {
        self.rules.get(node)?.as_ref().map(|node| &node.rule)
    }

    /// A digest of the rule and what it is given.
    pub(crate) fn question(&self, node: usize, scope: &str, data: &str) -> String {
        fingerprint(&[self.rule(node).map_or("", Rule::digest), scope, data])
    }

    /// Consumes the work, and with it the last other reference to the context.
    pub(crate) fn evaluate(&self, work: Evaluate, instant: u64, meter: Option<&Arc<dyn Meter>>) -> Evaluated {
        let Some(Some(node)) = self.rules.get(work.node) else {
            return Evaluated::failed("the node has no rule".to_owned(), 0);
        };
        let mut ceilings = Ceilings::default();
        ceilings.fuel = work.limits.fuel;
        ceilings.memory = work.limits.memory;
        ceilings.timeout_ms = work.limits.timeout_ms;
        let instant = SystemTime::UNIX_EPOCH + Duration::from_nanos(instant);
        let mut call = Call::new(&work.scope).data(&work.data).instant(instant).seed(work.seed).ceilings(ceilings);
        if node.reads_context {
            call = call.context(Arc::new(FlowContext(work.reader, meter.cloned())));
        }
        let started = Instant::now();
        let Evaluation { outcome, fuel, logs, .. } = match work.wants_tags {
            true => node.rule.tags(&call).and_then(|tags| Ok(Answer::Tags(tags))),
            false => node.rule.value(&call).and_then(|value| Ok(Answer::Value(value))),
        };
        let error = outcome.as_ref().err().map(|error| error.kind);
        meter.inspect(|meter| meter.evaluated(fuel, error, started.elapsed()));
        let timed_out_on =
            (error == Some(ErrorKind::Timeout)).then(|| self.question(work.node, &work.scope, &work.data));
        let answer = outcome.unwrap_or_else(|error| Answer::Failed(format!("{}: {error}", error.kind)));
        Evaluated { answer, fuel, logs, timed_out_on }
    }
}

pub(crate) fn packaged_bodies(nodes: &mut [Node]) -> impl Iterator<Item = &mut RuleBody> {
    nodes.iter_mut().filter_map(packaged_body)
}

pub(crate) fn packaged_body(node: &mut Node) -> Option<&mut RuleBody> {
    rule_body(node).filter(|body| body.lang == "wasm")
}

pub(crate) fn rule_body(node: &mut Node) -> Option<&mut RuleBody> {
    match node.kind {
        NodeType::Code => node.code.as_mut(),
        NodeType::Contract => node.contract.as_mut(),
        _ => None,
    }
}

struct FlowContext(Reader, Option<Arc<dyn Meter>>);

impl Context for FlowContext {
    fn get(&self, path: &str) -> Lookup {
        match self.0.get(path) {
            Ok((value, steps)) => {
                self.1.iter().for_each(|meter| meter.looked_up(path, &value));
                Lookup::Found { json: value.to_string(), steps }
            }
            Err(error) if error.is_over_cap => Lookup::TooCostly(error.message),
            Err(error) => Lookup::BadPath(error.message),
        }
    }
}
