use std::io::BufRead;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use pointsman::front_end::documents::{self, is_yaml};
use pointsman::front_end::files::text;
use pointsman::{Call, Error, Evaluation, Limits, Rule};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::options::{RuleArgs, SandboxArgs};
use crate::terminal::{self, DIM, RuleFailure, paint, print, say};
use crate::{Exit, files};

/// With several jobs, lines are read and evaluated in batches of up to this many, or this much.
const BATCH_LINES: usize = 1024;
const BATCH_BYTES: usize = 16 << 20;

/// Evaluate a rule and print its tags
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo '{\"total\": 900}' | pointsman eval gate.js --scope - --data limits.json")]
pub(crate) struct Args {
    #[command(flatten)]
    rule: RuleArgs,
    /// What the rule sees as `input`: JSON, or YAML if the file is named so [default: {}]
    #[arg(long, value_name = "FILE")]
    scope: Option<PathBuf>,
    /// What the rule sees as `data`, in the same forms [default: {}]
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// Where the rule's clock stands [default: the present]
    #[arg(long, value_name = "RFC3339", value_parser = pointsman::parse_instant)]
    now: Option<SystemTime>,
    /// What the rule's random numbers come from [default: a fresh one for each call]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Print an object with the fuel, memory, seed and logs too, or with the error
    #[arg(long)]
    json: bool,
    /// Evaluate as a code node, for a value in place of tags
    #[arg(long)]
    value: bool,
    /// Take one scope from each line, and print one result for each, in order
    #[arg(long, value_name = "FILE", conflicts_with = "scope")]
    each: Option<PathBuf>,
    /// How many threads work on --each
    #[arg(long, value_name = "N", default_value = "1", requires = "each")]
    jobs: NonZeroUsize,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    tags: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'a RawValue>,
    fuel: u64,
    memory: usize,
    seed: u64,
    logs: &'a [String],
}

/// The tags or the value, as JSON.
type Answer = Evaluation<Option<String>>;

pub(crate) fn main(args: &Args) -> Result<Exit> {
    evaluate(args).or_else(|error| match error.downcast() {
        Ok(RuleFailure(error)) if args.json => {
            print(json!({"error": error}))?;
            Ok(terminal::exit_for(&error))
        }
        Ok(RuleFailure(error)) => Ok(terminal::report_rule(&error)),
        Err(other) => Err(other),
    })
}

fn read_input(path: Option<&Path>, rule: &Rule) -> Result<String, RuleFailure> {
    let read = |path| documents::read_input(&files::all(), path, &rule.language(), rule.limits());
    path.map_or(Ok("{}".to_owned()), read).map_err(RuleFailure)
}

fn evaluate(args: &Args) -> Result<Exit> {
    let sandbox = args.sandbox.start()?;
    let limits = sandbox.limits();
    let rule = args.rule.load(&sandbox, &args.rule.read(&sandbox, &args.rule.options())?)?;
    let scope = read_input(args.scope.as_deref(), &rule)?;
    if let Some(path) = args.scope.as_deref().filter(|path| scope == "null" && is_yaml(path)) {
        return Err(RuleFailure(Error::input(format!("{} is empty", files::name(path)))).into());
    }
    let data = read_input(args.data.as_deref(), &rule)?;
    let lines = args.each.as_deref().map(files::open).transpose()?;
    let job = Job { args, rule, data, instant: args.now.unwrap_or_else(SystemTime::now) };
    if let Some(lines) = lines {
        return job.each(lines, limits);
    }
    let answer = job.evaluate(&scope);
    job.print(&answer)?;
    Ok(answer.outcome.as_ref().map_or_else(terminal::exit_for, |_| Exit::Passed))
}

struct Job<'a> {
    args: &'a Args,
    rule: Rule,
    data: String,
    instant: SystemTime,
}

impl Job<'_> {
    fn evaluate(&self, scope: &str) -> Answer {
        let call = Call::new(scope).data(&self.data).instant(self.instant);
        let call = self.args.seed.into_iter().fold(call, Call::seed);
        if self.args.value {
            self.rule.value(&call)
        } else {
            self.rule.tags(&call).and_then(|tags| Ok(Some(json!(tags).to_string())))
        }
    }

    /// The call checks its scope, so only a line that fails is scanned again, for an error that names it.
    fn evaluate_line(&self, number: usize, scope: &str, limits: &Limits) -> Answer {
        let answer = self.evaluate(scope);
        let malformed = answer.outcome.is_err().then(|| limits.check_input(&format!("line {number}"), scope).err());
        malformed.flatten().map_or(answer, Evaluation::refused)
    }

    fn print(&self, answer: &Answer) -> Result<()> {
        let Args { json, value, each, .. } = self.args;
        if !json || answer.outcome.is_err() {
            answer.logs.iter().for_each(|line| say(paint(DIM, line)));
        }
        match &answer.outcome {
            Err(error) if *json && answer.fuel > 0 => print(json!({"error": error, "seed": answer.seed}))?,
            Err(error) if *json || each.is_some() => print(json!({"error": error}))?,
            Err(error) => _ = terminal::report_rule(error),
            Ok(result) if *json => {
                let result: Option<&RawValue> = result.as_deref().map(serde_json::from_str).transpose()?;
                let (tags, value) = if *value { (None, result) } else { (result, None) };
                print(serde_json::to_string(&Report {
                    tags,
                    value,
                    fuel: answer.fuel,
                    memory: answer.memory,
                    seed: answer.seed,
                    logs: &answer.logs,
                })?)?;
            }
            Ok(Some(result)) => print(result)?,
            Ok(None) if each.is_some() => print("")?,
            Ok(None) => say(paint(DIM, "undefined")),
        }
        Ok(())
    }

    fn each(&self, mut lines: impl BufRead, limits: &Limits) -> Result<Exit> {
        let jobs = self.args.jobs.get();
        let pool =
            (jobs > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(jobs.min(256)).build()).transpose()?;
        let mut all_passed = true;
        let mut number = 0;
        loop {
            let mut batch = Vec::new();
            let mut bytes = 0;
            // One job answers each line as it comes, so that another program can converse with it.
            while batch.len() < if pool.is_some() { BATCH_LINES } else { 1 } && bytes < BATCH_BYTES {
                number += 1;
                let Some(line) = next_line(&mut lines, number, limits)? else { break };
                bytes += line.as_ref().map_or(0, String::len);
                if !line.as_ref().is_ok_and(String::is_empty) {
                    batch.push((number, line));
                }
            }
            if batch.is_empty() {
                return Ok(Exit::passed_if(all_passed));
            }
            let evaluate = |(number, line): (usize, Result<String, Error>)| {
                line.map_or_else(Evaluation::refused, |scope| self.evaluate_line(number, &scope, limits))
            };
            let answers: Vec<_> = match &pool {
                Some(pool) => pool.install(|| batch.into_par_iter().map(evaluate).collect()),
                None => batch.into_iter().map(evaluate).collect(),
            };
            all_passed &= answers.iter().all(|answer| answer.outcome.is_ok());
            answers.iter().try_for_each(|answer| self.print(answer))?;
        }
    }
}

/// The scope on the next line, or `None` at the end of the file.
fn next_line(lines: &mut impl BufRead, number: usize, limits: &Limits) -> Result<Option<Result<String, Error>>> {
    let line = limits.on_input().read_line(lines).context("cannot read the file of --each")?;
    let (scope, name) = (line.trim_ascii_end(), format!("line {number}"));
    let scope = limits.on_input().check(&name, scope.len()).and_then(|()| text(scope, &name)).map(str::to_owned);
    Ok((!line.is_empty()).then_some(scope))
}
