//! The `pointsman` command.

mod commands;
mod exit;
mod explanation;
mod files;

mod narrate;
mod options;

mod registry;
mod settings;
mod signals;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use exit::Exit;

/// A rule engine whose rules nobody has to trust.
///
/// Results go to standard output, and words for people to standard error. `-` reads standard input.
/// Exit status: 0 success; 1 a rule, node, test or check failed; 2 bad usage or an unreadable file.
#[derive(Parser)]
#[command(name = "pointsman", version, after_help = "Example:\n  pointsman init my-rules")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, once")]
enum Command {
    Init(commands::init::Args),
    Studio(commands::studio::Args),
    Eval(commands::eval::Args),
    Run(commands::run::Args),
    Test(commands::test::Args),
    Build(commands::build::Args),
    Inspect(commands::inspect::Args),
    Keygen(commands::keygen::Args),
    Compile(commands::compile::Args),
    Palette(commands::palette::Args),
    Check(commands::check::Args),
    Diff(commands::diff::Args),
    Effect(commands::effect::Args),
    Graph(commands::graph::Args),
    Explain(commands::explain::Args),
    Replay(commands::replay::Args),
    ToTest(commands::to_test::Args),
    Serve(commands::serve::Args),
    Runs(commands::runs::Args),
    Signal(commands::signal::Args),
    Push(commands::push::Args),
    Pull(commands::pull::Args),
    List(commands::list::Args),
    Release(commands::release::Args),
    Rollback(commands::rollback::Args),
    Remove(commands::remove::Args),
    Audit(commands::audit::Args),
    History(commands::history::Args),
    Erase(commands::erase::Args),
    Backup(commands::backup::Args),
    Restore(commands::restore::Args),
    Secret(commands::secret::Args),
    Token(commands::token::Args),
    Revoke(commands::revoke::Args),
    Completions(commands::completions::Args),
    Precompile(commands::precompile::Args),
}

fn main() -> ExitCode {
    ExitCode::from(run().unwrap_or_else(|error| terminal::report(&error)) as u8)
}

fn run() -> anyhow::Result<Exit> {
    match Cli::from_arg_matches(&settings::layered(Cli::command())?.get_matches())?.command {
        Command::Init(args) => commands::init::main(&args),
        Command::Studio(args) => commands::studio::main(&args),
        Command::Eval(args) => commands::eval::main(&args),
        Command::Run(args) => commands::run::main(&args),
        Command::Test(args) => commands::test::main(&args),
        Command::Build(args) => commands::build::main(&args),
        Command::Inspect(args) => commands::inspect::main(&args),
        Command::Keygen(args) => commands::keygen::main(&args),
        Command::Compile(args) => commands::compile::main(&args),
        Command::Palette(args) => commands::palette::main(&args),
        Command::Check(args) => commands::check::main(&args),
        Command::Diff(args) => commands::diff::main(&args),
        Command::Effect(args) => commands::effect::main(&args),
        Command::Graph(args) => commands::graph::main(&args),
        Command::Explain(args) => commands::explain::main(&args),
        Command::Replay(args) => commands::replay::main(&args),
        Command::ToTest(args) => commands::to_test::main(&args),
        Command::Serve(args) => commands::serve::main(&args),
        Command::Runs(args) => commands::runs::main(&args),
        Command::Signal(args) => commands::signal::main(&args),
        Command::Push(args) => commands::push::main(&args),
        Command::Pull(args) => commands::pull::main(&args),
        Command::List(args) => commands::list::main(&args),
        Command::Release(args) => commands::release::main(&args),
        Command::Rollback(args) => commands::rollback::main(&args),
        Command::Remove(args) => commands::remove::main(&args),
        Command::Audit(args) => commands::audit::main(&args),
        Command::History(args) => commands::history::main(&args),
        Command::Erase(args) => commands::erase::main(&args),
        Command::Backup(args) => commands::backup::main(&args),
        Command::Restore(args) => commands::restore::main(&args),
        Command::Secret(args) => commands::secret::main(&args),
        Command::Token(args) => commands::token::main(&args),
        Command::Revoke(args) => commands::revoke::main(&args),
        Command::Completions(args) => commands::completions::main(&args, Cli::command()),
        Command::Precompile(args) => commands::precompile::main(&args),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_has_a_flag_that_some_command_takes() {
        let cli = Cli::command();
        let flags: Vec<_> = cli.get_subcommands().flat_map(|command| command.get_arguments()).collect();
        for setting in pointsman::Setting::ALL {
            assert!(flags.iter().any(|flag| flag.get_long() == setting.flag().strip_prefix("--")), "{setting:?}");
        }
    }
}
