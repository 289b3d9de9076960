use std::fmt::Display;
use std::io::{BufRead, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use pointsman::{Call, ErrorKind, Evaluation, Limits, Rule, RuleError};
use pointsman_sandbox::hosting::yaml_to_json;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::options::{RuleArgs, SandboxArgs};
use crate::terminal::{self, DIM, paint, print, say};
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
    /// Threads for --each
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
    evaluate(args).or_else(|error| match error.downcast::<RuleError>() {
        Ok(error) if args.json => {
            print(json!({"error": error}))?;
            Ok(terminal::exit_for(&error))
        }
        Ok(error) => Ok(terminal::report_rule(&error)),
        Err(other) => Err(other),
    })
}

fn too_large(what: &str, limits: &Limits) -> RuleError {
    let limit = bytesize::ByteSize(limits.input as u64);
    RuleError::new(ErrorKind::Limit, format!("{what} is larger than the limit of {limit} (--max-input)"))
}

fn is_yaml(path: &Path) -> bool {
    files::has_extension(path, &["yaml", "yml"])
}

/// A Rego policy gets what OPA would give it.
fn read_input(path: Option<&Path>, limits: &Limits, is_for_rego: bool) -> Result<String> {
    let Some(path) = path else { return Ok("{}".to_owned()) };
    let text = files::read_up_to(path, limits.input)?.ok_or_else(|| too_large(&files::name(path), limits))?;
    let malformed = |why: &dyn Display| RuleError::new(ErrorKind::Input, format!("{}, {why}", files::name(path)));
    let text = match is_yaml(path) {
        false => text,
        true if is_for_rego => pointsman_yaml::only_to_json(&text, limits.input).map_err(|why| match why {
            pointsman_yaml::Error::TooLarge(_) => too_large(&files::name(path), limits),
            why => malformed(&why),
        })?,
        true => yaml_to_json(&text).map_err(|why| malformed(&why))?.to_string(),
    };
    limits.check_input(&files::name(path), &text)?;
    Ok(text)
}

fn evaluate(args: &Args) -> Result<Exit> {
    let sandbox = args.sandbox.start()?;
    let limits = sandbox.limits();
    let rule = args.rule.load(&sandbox)?;
    let is_for_rego = rule.language() == "rego";
    let scope = read_input(args.scope.as_deref(), limits, is_for_rego)?;
    if let Some(path) = args.scope.as_deref().filter(|path| scope == "null" && is_yaml(path)) {
        return Err(RuleError::new(ErrorKind::Input, format!("{} is empty", files::name(path))).into());
    }
    let data = read_input(args.data.as_deref(), limits, is_for_rego)?;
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
                if !line.as_ref().is_ok_and(|line| scope_in(line).is_empty()) {
                    batch.push((number, line));
                }
            }
            if batch.is_empty() {
                return Ok(Exit::passed_if(all_passed));
            }
            let evaluate = |(number, line): (usize, Result<String, RuleError>)| {
                line.map_or_else(Evaluation::refused, |scope| self.evaluate_line(number, scope_in(&scope), limits))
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

fn scope_in(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_end()
}

fn next_line(lines: &mut dyn BufRead, number: usize, limits: &Limits) -> Result<Option<Result<String, RuleError>>> {
    let mut line = Vec::new();
    let most = (limits.input as u64).saturating_add(2);
    let read = lines.take(most).read_until(b'\n', &mut line).context("cannot read the file of --each")?;
    let what = format!("line {number}");
    if read as u64 == most && !line.ends_with(b"\n") {
        lines.skip_until(b'\n')?;
        return Ok(Some(Err(too_large(&what, limits))));
    }
    let text =
        String::from_utf8(line).map_err(|_| RuleError::new(ErrorKind::Input, format!("{what} is not UTF-8 text")));
    Ok((read > 0).then_some(text))
}
