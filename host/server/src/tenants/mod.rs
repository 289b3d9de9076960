//! Whose a name is, and what its operator allows each tenant.

mod bucket;
mod fence;
mod file;
mod names;
mod roster;
mod tenant;
mod terms;

pub(crate) use file::check_name;
pub(crate) use names::{prefix_in, tenant_in};
pub(crate) use roster::Tenants;
pub(crate) use tenant::{RunPlace, Tenant};
