use std::io::{self, BufReader, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use pointsman::front_end::documents::{self, is_yaml};
use pointsman::front_end::files::{bytes_without_mark, text};
use pointsman::front_end::spread;
use pointsman::{Call, Error, Evaluation, Limits, Rule};
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::options::{RuleArgs, SandboxArgs};
use crate::terminal::{self, DIM, RuleFailure, paint, print, say};
use crate::{Exit, files};

/// The lines that have already come are evaluated together, up to this many. A value may be large, so fewer of those are held.
const BATCH_LINES: usize = 8_192;
const BATCH_LINES_FOR_VALUES: usize = 256;
/// Slow lines still come in batches that keep many cores busy.
const FEWEST_LINES: usize = 32;
/// After a batch that took longer than this, the next is smaller, so that results keep coming.
const BATCH_TIME: Duration = Duration::from_millis(100);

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
    /// The most threads that work on --each [default: one for each core]
    #[arg(long, value_name = "N", requires = "each")]
    jobs: Option<NonZeroUsize>,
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
    job.print(&answer, &mut io::stdout())?;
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
            self.rule.tags(&call).and_then(|tags| serde_json::to_string(&tags).map(Some).map_err(Error::input))
        }
    }

    /// The call checks its scope, so only a line that fails is looked at again, for an error that names it.
    fn evaluate_line(&self, number: usize, line: &[u8], limits: &Limits) -> Answer {
        let name = format_args!("line {number}");
        let scope = match limits.on_input().check(name, line.len()).and_then(|()| text(line, name)) {
            Ok(scope) => scope,
            Err(why) => return Evaluation::refused(why),
        };
        let answer = self.evaluate(scope);
        let malformed = answer.outcome.is_err().then(|| limits.check_input(&name.to_string(), scope).err());
        malformed.flatten().map_or(answer, Evaluation::refused)
    }

    fn print(&self, answer: &Answer, out: &mut impl Write) -> Result<()> {
        let Args { json, value, each, .. } = self.args;
        if !answer.logs.is_empty() && (!json || answer.outcome.is_err()) {
            out.flush()?;
            answer.logs.iter().for_each(|line| say(paint(DIM, line)));
        }
        match &answer.outcome {
            Err(error) if *json && answer.fuel > 0 => {
                writeln!(out, "{}", json!({"error": error, "seed": answer.seed}))?
            }
            Err(error) if *json || each.is_some() => writeln!(out, "{}", json!({"error": error}))?,
            Err(error) => _ = terminal::report_rule(error),
            Ok(result) if *json => {
                let result: Option<&RawValue> = result.as_deref().map(serde_json::from_str).transpose()?;
                let (tags, value) = if *value { (None, result) } else { (result, None) };
                let Evaluation { fuel, memory, seed, ref logs, .. } = *answer;
                writeln!(out, "{}", serde_json::to_string(&Report { tags, value, fuel, memory, seed, logs })?)?;
            }
            Ok(Some(result)) => writeln!(out, "{result}")?,
            Ok(None) if each.is_some() => writeln!(out)?,
            Ok(None) => say(paint(DIM, "undefined")),
        }
        Ok(())
    }

    fn each(&self, mut lines: BufReader<impl Read>, limits: &Limits) -> Result<Exit> {
        let mut out = io::BufWriter::with_capacity(64 << 10, io::stdout());
        let most_lines = if self.args.value { BATCH_LINES_FOR_VALUES } else { BATCH_LINES };
        let (mut all_passed, mut number, mut wanted) = (true, 0, FEWEST_LINES);
        loop {
            let mut batch = Vec::new();
            // No answer waits for a line that has not come, so that another program can converse with this one.
            while batch.is_empty() || batch.len() < wanted && lines.buffer().contains(&b'\n') {
                number += 1;
                let Some(line) = next_line(&mut lines, limits)? else { break };
                if !bytes_without_mark(&line).is_empty() {
                    batch.push((number, line));
                }
            }
            if batch.is_empty() {
                return Ok(Exit::passed_if(all_passed));
            }
            let started = Instant::now();
            let answers = spread(&batch, self.args.jobs, |(number, line)| self.evaluate_line(*number, line, limits));
            wanted =
                if started.elapsed() < BATCH_TIME { most_lines.min(2 * wanted) } else { FEWEST_LINES.max(wanted / 2) };
            all_passed &= answers.iter().all(|answer| answer.outcome.is_ok());
            answers.iter().try_for_each(|answer| self.print(answer, &mut out))?;
            out.flush()?;
        }
    }
}

/// The next line without the spaces at its end, or `None` at the end of the file.
fn next_line(lines: &mut impl io::BufRead, limits: &Limits) -> Result<Option<Vec<u8>>> {
    let line = limits.on_input().read_line(lines).context("cannot read the file of --each")?;
    Ok(Some(line).filter(|line| !line.is_empty()).map(|mut line| {
        line.truncate(line.trim_ascii_end().len());
        line
    }))
}
