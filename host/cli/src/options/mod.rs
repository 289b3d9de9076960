//! Groups of flags that several commands share.

mod endpoints;
mod flows;
mod nats;
mod palette;
mod provider;
mod records;
mod rule;
mod run;
mod sandbox;
mod values;

pub(crate) use endpoints::EndpointArgs;
pub(crate) use flows::{FlowArgs, TenantArgs};
pub(crate) use nats::{NatsArgs, ServerArgs, StoreArgs};
pub(crate) use palette::PaletteArgs;
pub(crate) use provider::ProviderArgs;
pub(crate) use records::{ChangeArgs, SelectArgs, file_to_record_to, tell_of_choice};
pub(crate) use rule::{ReadArgs, RuleArgs, warn_if_outdated};
pub(crate) use run::RunLimitArgs;
pub(crate) use sandbox::{SandboxArgs, default_sandbox};
pub(crate) use values::{address, pair, percent, size};
