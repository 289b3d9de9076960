//! Groups of flags that several commands share.

mod nats;
mod palette;
mod rule;
mod run;
mod sandbox;
mod table;
mod values;

pub(crate) use nats::{NatsArgs, ServerArgs};
pub(crate) use palette::PaletteArgs;
pub(crate) use rule::{RuleArgs, RuleFile, load_source, warn_if_outdated};
pub(crate) use run::RunLimitArgs;
pub(crate) use sandbox::{SandboxArgs, default_sandbox};
pub(crate) use table::{TableArgs, may_be_a_table};
pub(crate) use values::{json_path, pair, percent, size};
