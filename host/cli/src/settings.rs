//! Lets each flag of `serve` come from a variable or from a TOML file too.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Arg, Command};
use pointsman::front_end::nearest;
use toml::{Table, Value};

use crate::files;

fn with_variable(flag: Arg) -> Arg {
    match flag.get_long().filter(|_| flag.get_env().is_none()) {
        Some(name) => {
            let variable = format!("POINTSMAN_{}", name.to_uppercase().replace('-', "_"));
            flag.env(variable).hide_env(true)
        }
        None => flag,
    }
}

/// The command line, with the file's values as the defaults of `serve`.
pub(crate) fn layered(command: Command) -> Result<Command> {
    let command = command.mut_subcommand("serve", |serve| serve.mut_args(with_variable));
    let first_look = command.clone().ignore_errors(true).try_get_matches().ok();
    let path =
        first_look.as_ref().and_then(|matches| matches.subcommand_matches("serve")?.get_one::<PathBuf>("config"));
    let (Some(path), Some(serve)) = (path, command.find_subcommand("serve")) else { return Ok(command) };

    let text = files::read(path)?;
    // The parser's own message quotes the line, which may hold a secret.
    let table: Table = text.parse().map_err(|error: toml::de::Error| {
        let line = text[..error.span().map_or(0, |span| span.start)].split('\n').count();
        anyhow::anyhow!("{}, line {line}: {}", files::name(path), error.message())
    })?;
    let flags: Vec<_> = serve.get_arguments().filter_map(Arg::get_long).collect();
    let mut defaults = Vec::new();
    for (key, value) in &table {
        let flag = key.replace('_', "-");
        if !flags.contains(&flag.as_str()) {
            bail!("{}: `{key}` is no flag of `serve`{}", files::name(path), nearest(&flag, flags));
        }
        let values = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .map(as_text)
            .collect::<Option<Vec<_>>>();
        defaults.push((
            flag.replace('-', "_"),
            values.with_context(|| {
                format!("{}: `{key}` must be text, a number, a boolean or a list", files::name(path))
            })?,
        ));
    }
    let apply = |serve: Command, (id, values): (String, Vec<String>)| {
        serve.mut_arg(id, |flag| flag.default_values(values).hide_default_value(true))
    };
    Ok(command.mut_subcommand("serve", |serve| defaults.into_iter().fold(serve, apply)))
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Float(number) => Some(number.to_string()),
        Value::Boolean(boolean) => Some(boolean.to_string()),
        _ => None,
    }
}
